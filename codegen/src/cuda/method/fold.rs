//! What all methods of folds share: which of them a fold takes, and the struct that the device helpers are written
//! against.

use super::column_fold::ColumnFold;
use super::group_fold::GroupFold;
use super::row_fold::RowFold;
use super::target::deliver;
use super::tile_fold::TileFold;
use super::warp::gather_states;
use super::warp_tile_fold::WarpTileFold;
use super::{Demand, Fused, Method};
use crate::cuda::emit::header::FOLD;
use crate::cuda::emit::spelling::{literal, register};
use crate::cuda::emit::{Emitter, commas, say};
use crate::cuda::plan::survey::words;
use crate::cuda::plan::tuning::MAX_TEAM_PIECES;
use crate::cuda::plan::{Launch, Order, Planning};
use crate::cuda::site::Chunk;
use crate::ir::{Bundle, Cells, Enclosing, Fold, Graph, Grouping, Node, Reduce, Type, Value};

impl Fused for Reduce {
    fn demand(&self, graph: &Graph) -> Demand {
        let (name, column_words) = match self.grouping {
            Grouping::Whole => ("reduce", 0),
            Grouping::Rows(_) => ("rows", 0),
            Grouping::Tiles(_) => ("tiles", words(graph, &self.fold.burst)),
        };
        let state_bytes = state_bytes(graph, &self.fold);
        let rounds = self.fold.left.iter().any(|&state| graph.ty(state).is_float());
        Demand { state_bytes, column_words, rounds, ..Demand::new(name, self.fold.stepped.clone()) }
    }

    fn registers(&self, graph: &Graph, lanes: u32, by_columns: bool) -> u32 {
        let (burst, state) = (words(graph, &self.fold.burst), words(graph, &self.fold.left));
        if by_columns && matches!(self.grouping, Grouping::Tiles(_)) {
            burst * lanes + state
        } else {
            burst + 2 * state
        }
    }

    fn method(&self, planning: &mut Planning<'_>) -> Box<dyn Method> {
        let fold = FoldCode::new(self, planning);
        match (self.grouping, planning.layout.order) {
            (Grouping::Whole, _) | (_, Order::BlockPerCell) => Box::new(GroupFold::new(fold, planning)),
            (Grouping::Rows(_), _) => Box::new(RowFold::new(fold, planning)),
            (Grouping::Tiles(slot), Order::WholeTiles { .. }) => Box::new(WarpTileFold::new(fold, slot)),
            (Grouping::Tiles(_), Order::WholeColumns { .. }) => Box::new(ColumnFold { fold }),
            (Grouping::Tiles(slot), _) => Box::new(TileFold::new(fold, slot)),
        }
    }
}

/// A fold's struct, `Fold` and its number, and the statements that step it.
#[derive(Debug)]
pub(crate) struct FoldCode {
    pub(super) number: usize,
    pub(super) sink: Reduce,
    pub(super) state_bytes: u64,
    pub(super) is_positional: bool,
    /// The statements that fold a state across a warp with no shuffles, if there are any.
    warp_reduction: Option<String>,
}

/// 64-bit parts come first, and the struct is padded to their size.
fn state_bytes(graph: &Graph, fold: &Fold) -> u32 {
    (words(graph, &fold.identity) * 4).next_multiple_of(8).max(8)
}

impl FoldCode {
    pub(super) fn new(sink: &Reduce, planning: &Planning<'_>) -> FoldCode {
        let graph = &planning.pass.graph;
        FoldCode {
            number: planning.number,
            sink: sink.clone(),
            state_bytes: state_bytes(graph, &sink.fold).into(),
            is_positional: sink.fold.is_positional(graph),
            warp_reduction: gather_states(graph, &sink.fold, "state"),
        }
    }

    /// A method's `name`, and how its states cross a warp.
    pub(super) fn techniques(&self, name: &'static str) -> Vec<&'static str> {
        vec![name, if self.shuffles() { "shuffles" } else { "warp reduction" }]
    }

    pub(super) fn shuffles(&self) -> bool {
        self.warp_reduction.is_none()
    }

    /// The size of a `Partial` of its state.
    pub(super) fn partial_bytes(&self) -> u64 {
        2 * self.state_bytes
    }

    /// What a step needs, short of anything that depends on the fold's own state.
    pub(super) fn inputs(&self, graph: &Graph) -> Bundle {
        let fold = &self.sink.fold;
        let cone = graph.cone(fold.stepped.iter().copied());
        let own = graph.dependents(&cone, |value| graph.node(value) == Node::Step || fold.burst.contains(&value));
        let mut enclosing = Enclosing::default();
        enclosing.learn(graph, &cone);
        let stateful: Bundle = fold.stepped.iter().copied().filter(|value| own.contains(value)).collect();
        enclosing.reachable(graph, &stateful, |_| false, |value| !own.contains(&value))
    }

    pub(super) fn define(&self, e: &mut Emitter<'_>) {
        let (number, Reduce { fold, grouping, target }) = (self.number, &self.sink);
        e.include(&FOLD);
        e.block_then(&format!("struct Fold{number}"), ";\n", |e| {
            define_states(e, fold);
            let swapped = memory_order(e.graph, &fold.left)
                .into_iter()
                .map(|part| format!("swap_lanes(state.part{part}, team, bit)"));
            say!(
                e,
                "static HELPER State exchange(const State& state, u32 team, u32 bit) {{\nreturn {{{}}};\n}}",
                commas(swapped)
            );
            e.block("static HELPER State across_warp(State state)", |e| match &self.warp_reduction {
                Some(statements) => say!(e, "{statements}\nreturn state;"),
                None => say!(e, "return fold_team<Fold{number}>(state, 32);"),
            });
            e.block("static HELPER void finish(const Arguments& a, const State& state, u32 row, u32 col)", |e| {
                let cell = match *grouping {
                    Grouping::Whole | Grouping::Rows(_) => "(u64)row".to_owned(),
                    Grouping::Tiles(slot) => format!("(row * {}.grid_cols + col)", e.arguments.tiling(slot)),
                };
                e.bind_parts(&fold.left, "state");
                deliver(e, number, &fold.finished, target, &format!("{cell} * {}", fold.finished.len()));
            });
        });
    }

    /// Declares the thread's one `burst` and its `state`.
    pub(super) fn begin_single(&self, e: &mut Emitter<'_>) {
        say!(e, "auto burst{0} = Fold{0}::fresh();\nauto state{0} = Fold{0}::identity();", self.number);
    }

    /// Takes pixel `x` into the thread's one burst.
    pub(super) fn step_single(&self, e: &mut Emitter<'_>) {
        self.step(e, &format!("burst{}", self.number), "(u32)x");
    }

    /// The steps of a positional fold are the lanes of one chunk, so its burst ends with that.
    pub(super) fn close_single(&self, e: &mut Emitter<'_>, chunk: &Chunk) {
        if self.is_positional {
            self.close_burst(e, chunk.index);
        }
    }

    /// Folds the thread's one burst into its state, and starts a new one.
    pub(crate) fn close_burst(&self, e: &mut Emitter<'_>, origin: &str) {
        let n = self.number;
        say!(
            e,
            "state{n} = Fold{n}::combine(state{n}, Fold{n}::promote(burst{n}, {origin}, 1));\nburst{n} = Fold{n}::fresh();"
        );
    }

    /// Declares `bursts`, one for each lane.
    pub(super) fn begin_columns(&self, e: &mut Emitter<'_>) {
        let (n, lanes) = (self.number, e.schedule.block.lanes);
        say!(e, "Fold{n}::Burst bursts{n}[{lanes}];\nUNROLL\nfor (auto& burst : bursts{n}) burst = Fold{n}::fresh();");
    }

    /// Takes pixel `x` into its column's burst, which began at `first_row`.
    pub(super) fn step_column(&self, e: &mut Emitter<'_>, chunk: &Chunk, first_row: &str) {
        self.step(
            e,
            &format!("bursts{}[x]", self.number),
            &format!("({} - {first_row})", chunk.place.coordinates()[0]),
        );
    }

    fn step(&self, e: &mut Emitter<'_>, burst: &str, step: &str) {
        let fold = &self.sink.fold;
        e.block("", |e| {
            say!(e, "const auto before = {burst};");
            e.bind_parts(&fold.burst, "before");
            e.bind_leaf(&fold.stepped, Node::Step, step);
            for (part, name) in e.compute(&fold.stepped).iter().enumerate() {
                say!(e, "{burst}.part{part} = {name};");
            }
        });
    }
}

/// The lanes that fold the pieces of one cell, each of so many rows and columns; or 0 for a whole block.
pub(super) fn finishing_team(cells: Cells, (rows, cols): (u64, u64), launch: &Launch) -> u64 {
    let (pieces, blocks) = (cells.tile.0.div_ceil(rows) * cells.tile.1.div_ceil(cols), u64::from(launch.blocks));
    if pieces > MAX_TEAM_PIECES && cells.count() <= 4 * blocks {
        return 0;
    }
    let spare = (blocks * u64::from(launch.threads) / cells.count()).max(pieces / MAX_TEAM_PIECES);
    1 << spare.min(pieces.div_ceil(4)).clamp(1, 32).ilog2()
}

/// The members that every fold's struct has.
pub(super) fn define_states(e: &mut Emitter<'_>, fold: &Fold) {
    define_struct(e, "Burst", "fresh", &fold.burst_identity);
    define_struct(e, "State", "identity", &fold.identity);
    e.block("static HELPER State promote(const Burst& burst, u64 origin, u64 stride)", |e| {
        e.bind_parts(&fold.burst, "burst");
        e.bind_leaf(&fold.promoted, Node::Origin, "origin");
        e.bind_leaf(&fold.promoted, Node::Stride, "stride");
        return_struct(e, &fold.promoted);
    });
    e.block("static HELPER State combine(const State& left, const State& right)", |e| {
        e.bind_parts(&fold.left, "left");
        e.bind_parts(&fold.right, "right");
        return_struct(e, &fold.combined);
    });
}

pub(super) fn return_struct(e: &mut Emitter<'_>, parts: &[Value]) {
    say!(e, "return {};", braced(e, parts));
}

/// Computes the parts of a struct, and gives its initialiser.
pub(super) fn braced(e: &mut Emitter<'_>, parts: &[Value]) -> String {
    let names = e.compute(parts);
    format!("{{{}}}", commas(memory_order(e.graph, parts).into_iter().map(|part| names[part].clone())))
}

/// The type of a struct's part: whole words.
fn member(ty: Type) -> Type {
    if ty == Type::Bool { Type::U32 } else { register(ty) }
}

/// The parts of a struct, widest first, so that it has no holes.
fn memory_order(graph: &Graph, parts: &[Value]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..parts.len()).collect();
    order.sort_by_key(|&part| std::cmp::Reverse(member(graph.ty(parts[part])).bytes()));
    order
}

/// The members of a struct that holds these values.
pub(super) fn declare_parts(graph: &Graph, parts: &[Value]) -> String {
    memory_order(graph, parts).iter().map(|&part| format!("{} part{part}; ", member(graph.ty(parts[part])))).collect()
}

fn define_struct(e: &mut Emitter<'_>, name: &str, constructor: &str, identity: &[Value]) {
    let (graph, order) = (e.graph, memory_order(e.graph, identity));
    let mut parts = declare_parts(graph, identity);
    // States are copied whole, so all their bytes must be written.
    if name == "State" && identity.iter().filter(|&&part| graph.ty(part).bytes() < 8).count() % 2 == 1 {
        parts += "u32 padding; ";
    }
    let constant = |&part: &usize| {
        literal(graph.ty(identity[part]), graph.as_const(identity[part]).expect("an identity is constant"))
    };
    let constants = commas(order.iter().map(constant));
    say!(e, "struct {name} {{ {parts}}};\nstatic HELPER {name} {constructor}() {{ return {{{constants}}}; }}");
}
