//! Finds out how much room a `radius_match` needs, by running the part of its program that changes nothing.

use std::sync::Arc;

use gridfuse_codegen::ir::{Output, OutputKind, Pass, Program, Sink, Slot};

use super::cache::Compiled;
use super::pending::Readback;
use crate::Result;
use crate::expr::Tape;

/// The first try has room for this many pairs, and for [`PAIRS_PER_QUERY`] more for each query.
const SPARE_PAIRS: u64 = 1 << 16;
const PAIRS_PER_QUERY: u64 = 2;

/// Which passes of a program are run, and which of its outputs they fill.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub includes: fn(&Program, &Pass) -> bool,
    pub fills: fn(&OutputKind) -> bool,
}

impl Part {
    pub const WHOLE: Part = Part { includes: |_, _| true, fills: |_| true };

    /// The passes that count pairs, and the intermediates that they may read.
    const COUNTING: Part = Part {
        includes: |program, pass| {
            pass.sinks.iter().all(|sink| match sink.output() {
                Some(output) => program.outputs[output].kind.counted_limit().is_some(),
                None => !changes_an_image(program, sink),
            })
        },
        fills: |kind| kind.counted_limit().is_some(),
    };
}

fn changes_an_image(program: &Program, sink: &Sink) -> bool {
    sink.destination().is_some_and(|view| program.intermediates.iter().all(|own| own.view != view))
}

/// The outputs that list pairs, each with the argument that limits them.
fn lists(program: &Program) -> impl Iterator<Item = (usize, Slot)> {
    program.outputs.iter().enumerate().filter_map(|(index, output)| Some((index, output.kind.counted_limit()?)))
}

/// Whether the size of some output is unknown until the program has run.
pub(super) fn is_needed(program: &Program) -> bool {
    lists(program).next().is_some()
}

/// Calls `visit` with each item's arguments, each of its outputs that lists pairs, that one's place among the call's,
/// and the slot of its limit.
fn each_list(compiled: &[Arc<Compiled>], tape: &mut Tape, mut visit: impl FnMut(&mut [u64], &Output, usize, usize)) {
    let mut first = 0;
    for (compiled, group) in compiled.iter().zip(tape.groups.iter_mut()) {
        let (program, words) = (&compiled.program, group.example().len());
        for arguments in group.arguments.chunks_exact_mut(words) {
            lists(program)
                .for_each(|(own, limit)| visit(arguments, &program.outputs[own], first + own, limit as usize));
            first += program.outputs.len();
        }
    }
}

/// Calls `run` once or twice. Images are written once, and every pair is listed.
pub(super) fn run_with_room(
    compiled: &[Arc<Compiled>],
    tape: &mut Tape,
    run: impl Fn(&mut Tape, Part) -> Result<Box<Readback>>,
) -> Result<Box<Readback>> {
    let can_repeat = !compiled
        .iter()
        .map(|compiled| &compiled.program)
        .any(|program| program.passes.iter().flat_map(|pass| &pass.sinks).any(|sink| changes_an_image(program, sink)));
    let items: usize = tape.groups.iter().map(|group| group.count).sum();
    each_list(compiled, tape, |arguments, output, _, limit| {
        let (queries, trains) = output.shape.get(arguments);
        let guess = (SPARE_PAIRS / items as u64 + PAIRS_PER_QUERY * queries).min(queries * trains);
        arguments[limit] = if can_repeat { guess } else { 0 };
    });
    let mut readback = run(tape, if can_repeat { Part::WHOLE } else { Part::COUNTING })?;
    readback.outputs.fetch()?;

    let mut is_final = can_repeat;
    each_list(compiled, tape, |arguments, _, output, limit| {
        let count = readback.outputs.words[readback.outputs.offsets[output]];
        is_final &= count <= std::mem::replace(&mut arguments[limit], count);
    });
    if is_final {
        return Ok(readback);
    }
    drop(readback);
    run(tape, Part::WHOLE)
}
