//! A fold by key, into a table with a state for each. Where atomics can combine a state, they do; see `sorted` for the rest.

use super::fold::Folding;
use super::writer::{KernelId, Parameter, Writer, plain, results, word};
use super::{Planner, Steps, sorted};
use crate::ir::{BinaryOp, Keyed, SinkKind, Type};
use crate::text::code::say;

/// The neighbouring pixels that a work-item takes, whose runs of one key it folds first.
const RUN: u64 = 16;
/// The most keys whose states a group keeps in local memory.
const MAX_SLOTS: u32 = 256;

/// Adds the launches that fill the table. They get the values of [`table_parameters`].
type Gather = Box<dyn Fn(&mut Planner<'_>, [u64; 2]) + Send + Sync>;

/// Its states have one more after them, for the pixels that are dropped.
pub(super) fn table_parameters() -> Vec<Parameter> {
    vec![word("cells"), plain("u64", "table")]
}

pub(super) fn write(w: &mut Writer<'_>, sink: &Keyed) -> Steps {
    let folding = Folding { fold: &sink.reduce.fold, number: 0 };
    let (group, parts, parameters) = (w.group_for(0), folding.fold.left.len(), table_parameters());
    let own = |part| format!("table[cell * {parts} + {part}]");
    let clear = w.kernel("clear_keys", group, &parameters, |w| {
        folding.declare_state(w);
        w.each("cell", "cells", |w| folding.save(w, own));
    });
    let types = folding.fold.left.iter().map(|&part| w.graph.ty(part));
    let ops = folding.fold.monoids(w.graph).map(|ops| Vec::from_iter(ops.into_iter().zip(types)));
    let is_atomic = |&(op, ty): &(BinaryOp, Type)| {
        !ty.is_float()
            && match (op, ty.bytes()) {
                (BinaryOp::Add, _) => true,
                (BinaryOp::Min | BinaryOp::Max, 1 | 2) => !ty.is_signed(),
                (_, bytes) => bytes < 8,
            }
    };
    let gather: Gather = match ops.filter(|ops| ops.iter().all(is_atomic)) {
        Some(ops) => {
            let kernel = write_atomic(w, sink, &ops);
            Box::new(move |planner, table| {
                let runs = planner.rows * planner.cols.div_ceil(RUN);
                planner.launch(kernel, runs.min(planner.target.filling()), &table);
            })
        }
        None => Box::new(sorted::write(w, sink)),
    };
    let finish = w.kernel("finish", group, &[parameters, vec![word("across"), results("results0")]].concat(), |w| {
        folding.declare_state(w);
        w.each("cell", "cells", |w| {
            folding.restore(w, own);
            folding.finish(w, &sink.reduce, "cell", ["(u32)cell / (u32)across", "(u32)cell % (u32)across"]);
        });
    });
    let (grid, output) = (sink.grid(), sink.output());
    Box::new(move |planner| {
        let across = planner.word(grid.0 + 1);
        let cells = planner.word(grid.0) * across;
        let table = planner.plain(cells + 1, 8 * parts as u64);
        planner.launch(clear, cells, &[cells, table]);
        gather(planner, [cells, table]);
        planner.launch(finish, cells, &[cells, table, across, planner.results(output)]);
    })
}

/// Adds some parts to the words from `to` on, in a space of memory.
fn add_parts(w: &mut Writer<'_>, ops: &[(BinaryOp, Type)], (space, to): (&str, &str), part: impl Fn(usize) -> String) {
    for (index, &(op, ty)) in ops.iter().enumerate() {
        let (wide, part) = (if ty.is_signed() { "i32" } else { "u32" }, part(index));
        match ty.bytes() {
            8 => say!(w, "add_wide{}({to} + {index}, {part});", if space == "__local" { "_locally" } else { "" }),
            _ => say!(
                w,
                "atomic_{}(({space} {wide}*)({to} + {index}), ({wide}){part});",
                format!("{op:?}").to_lowercase()
            ),
        }
    }
}

/// A group keeps the keys that it meets first in local memory, so a key that many pixels have costs it one update.
fn write_atomic(w: &mut Writer<'_>, sink: &Keyed, ops: &[(BinaryOp, Type)]) -> KernelId {
    let (folding, parts) = (Folding { fold: &sink.reduce.fold, number: 0 }, ops.len());
    let slots = w.group_for(8 * parts + 4).min(MAX_SLOTS);
    let each_slot = format!("for (u32 slot = MEMBER; slot < {slots}; slot += GROUP)");
    let hand_in = |w: &mut Writer<'_>| {
        let state = |part| format!("state0_{part}");
        say!(w, "const u32 slot = held_key % {slots}, tag = atomic_cmpxchg(tags + slot, ~0u, held_key);");
        w.block("if (tag == ~0u || tag == held_key)", |w| {
            add_parts(w, ops, ("__local", &format!("slots + slot * {parts}")), state)
        });
        w.block("else", |w| add_parts(w, ops, ("__global", &format!("table + (u64)held_key * {parts}")), state));
    };
    w.kernel("keys", w.group_for(0), &table_parameters(), |w| {
        w.local("u64", "slots", slots as usize * parts);
        w.local("u32", "tags", slots as usize);
        folding.declare_state(w);
        w.block(&each_slot, |w| {
            say!(w, "tags[slot] = ~0u;");
            folding.save(w, |part| format!("slots[slot * {parts} + {part}]"));
        });
        say!(w, "barrier(CLK_LOCAL_MEM_FENCE);\nu32 held_key = ~0u;");
        let pixels = format!(
            "for (u32 row = place.row, col = place.at * {RUN}; col < min(place.at * {RUN} + {RUN}, cols); ++col)"
        );
        w.block(&format!("EACH_PLACE(place, rows, (cols + {RUN} - 1) / {RUN}) {pixels}"), |w| {
            let (key, own) = (w.one(sink.key), w.compute(&folding.fold.stepped));
            say!(w, "if ({key} >= cells) continue;");
            w.block(&format!("if ({key} != held_key)"), |w| {
                w.block("if (held_key != ~0u)", hand_in);
                say!(w, "held_key = {key};");
                folding.clear_state(w);
            });
            folding.combine(w, |part| own[part].clone());
        });
        w.block("if (held_key != ~0u)", hand_in);
        say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
        w.block(&format!("{each_slot} if (tags[slot] != ~0u)"), |w| {
            add_parts(w, ops, ("__global", &format!("table + (u64)tags[slot] * {parts}")), |part| {
                format!("slots[slot * {parts} + {part}]")
            });
        });
    })
}
