//! The arithmetic of a patch, unrolled over its pixels so that they share what they can.
//!
//! | Step | File | What it finds |
//! |---|---|---|
//! | A formula for one pixel | `formula` | Terms that are shifts of each other, sums, and runs of minima |
//! | Instructions for the patch | `lower`, `sums`, `extremes`, `pairs` | Running sums, dot products, shared minima, two pixels to a register |
//! | Their order | `order` | The fewest registers |
//! | Their count | `tally` | What the planner weighs |
//! | Their text | `write` | |

mod extremes;
mod formula;
mod lower;
mod order;
mod pairs;
mod program;
mod sums;
mod tally;
mod write;

pub(super) use formula::{Bounds, Formula, union};
pub(super) use pairs::Pairing;
pub(super) use tally::Tally;
pub(super) use write::as_variable;

use crate::ir::Graph;
use lower::Lowering;
use order::Sequence;
use program::{Delivery, Instruction};

/// The pixels that a thread computes at a time: `rows` chunks, one under another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shape {
    pub rows: u32,
    pub lanes: u32,
    pub pairing: Option<Pairing>,
}

impl Shape {
    pub fn size(self) -> [u32; 2] {
        [self.rows, self.lanes]
    }
}

/// Some of a formula's results, in the form in which a row of them is wanted.
#[derive(Clone, Debug)]
pub(super) enum Form {
    /// As a chunk of pixels, with these channels of so many bytes each.
    Chunk(Vec<usize>, usize),
    /// In a register for each lane.
    Lanes(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Unrolled {
    instructions: Vec<Instruction>,
    deliveries: Vec<Delivery>,
    sequence: Sequence,
    /// Whether any two pixels share a register.
    pub has_pairs: bool,
}

impl Unrolled {
    /// Each output is some forms that are wanted together. `corners` gives each plane's column at the patch's corner.
    pub fn new(
        graph: &Graph,
        formula: &Formula,
        outputs: &[Vec<Form>],
        shape: Shape,
        corners: &dyn Fn(usize) -> i64,
    ) -> Self {
        let (mut lowering, mut deliveries) = (Lowering::new(graph, formula, shape, corners), Vec::new());
        for row in 0..shape.rows {
            for (output, forms) in outputs.iter().enumerate() {
                let mut regs = Vec::new();
                for form in forms {
                    match form {
                        Form::Chunk(results, size) => {
                            let reads = Vec::from_iter(results.iter().map(|&result| formula.results[result]));
                            regs.extend(lowering.packed(&reads, *size, row as i32));
                        }
                        Form::Lanes(result) => regs.extend(
                            (0..shape.lanes).map(|x| lowering.scalar(formula.results[*result], [row as i32, x as i32])),
                        ),
                    }
                }
                deliveries.push(Delivery { output, row, regs });
            }
        }
        let step = lowering.pairs.step;
        let instructions = lowering.program.instructions;
        let sequence = Sequence::new(graph, &instructions, &deliveries);
        Unrolled { instructions, deliveries, sequence, has_pairs: step != [0, 0] }
    }

    /// The most registers that are alive at once.
    pub fn registers(&self) -> u32 {
        self.sequence.registers
    }
}
