//! Any fold by key, in a fixed order. The pixels are sorted stably by key, and then folded where they lie, level by level.

use super::Planner;
use super::fold::Folding;
use super::keyed::table_parameters;
use super::writer::{Writer, library, plain, word};
use crate::ir::Keyed;
use crate::text::code::say;

/// The bits of a key that one round sorts by: those of `SORT_DIGITS` in `sort.cl`.
const DIGIT_BITS: u32 = 4;
const MAX_SORTING_GROUPS: u64 = 512;
/// The entries that a work-item folds. It hands the runs at both ends on to the next level.
const SPAN: u64 = 128;

pub(super) fn write(w: &mut Writer<'_>, sink: &Keyed) -> impl Fn(&mut Planner<'_>, [u64; 2]) + Send + Sync + use<> {
    w.include(library!("sort.cl"));
    let (folding, group) = (Folding { fold: &sink.reduce.fold, number: 0 }, w.group_for(4 << DIGIT_BITS));
    let parts = folding.fold.left.len();
    let keys = w.kernel("list_keys", w.group_for(0), &[word("cells"), plain("uint2", "entries")], |w| {
        w.block("EACH_PLACE(place, rows, cols)", |w| {
            say!(w, "const u32 row = place.row, col = place.at, index = row * cols + col;");
            say!(w, "entries[index] = (uint2)(min({}, (u32)cells), index);", w.one(sink.key));
        });
    });
    let parameters =
        [plain("uint2", "from"), plain("uint2", "to"), plain("u32", "totals"), word("span"), word("shift")];
    let [count, scatter] = [("count_digits", ""), ("scatter_digits", ", to")].map(|(name, more)| {
        w.kernel(name, group, &parameters, |w| {
            w.local("u32", "counts", (group as usize + 1) << DIGIT_BITS);
            say!(w, "{name}(from, rows * cols, span, shift, totals, counts{more});");
        })
    });
    let level = [
        plain("uint2", "entries"),
        plain("u64", "states"),
        word("count"),
        plain("uint2", "next_entries"),
        plain("u64", "next_states"),
        word("is_first"),
    ];
    let fold = w.kernel("fold_runs", w.group_for(0), &[table_parameters(), level.into()].concat(), |w| {
        w.each("item", &format!("(count + {SPAN} - 1) / {SPAN}"), |w| {
            folding.declare_state(w);
            say!(w, "const u64 begin = item * {SPAN}, end = min(begin + {SPAN}, count);\nconst bool is_last = count <= {SPAN};");
            say!(w, "const u32 first_key = entries[begin].x, last_key = entries[end - 1].x;");
            w.block("if (!is_last)", |w| {
                say!(w, "next_entries[2 * item].x = first_key, next_entries[2 * item + 1].x = last_key;");
                folding.save(w, |part| format!("next_states[(2 * item + 1) * {parts} + {part}]"));
            });
            w.block("for (u64 at = begin; at < end; ++at)", |w| {
                say!(w, "const u32 key = entries[at].x;");
                w.block("if (is_first && key < cells)", |w| {
                    say!(w, "const u32 row = entries[at].y / cols, col = entries[at].y % cols;");
                    let own = w.compute(&folding.fold.stepped);
                    folding.combine(w, |part| own[part].clone());
                });
                w.block("else if (!is_first)", |w| folding.combine_words(w, |part| format!("states[at * {parts} + {part}]")));
                w.block("if (at + 1 == end || entries[at + 1].x != key)", |w| {
                    say!(w, "const bool is_whole = is_last || (key != first_key && key != last_key);");
                    say!(w, "__global u64* const to = is_whole ? table + (u64)key * {parts} : next_states + (2 * item + (key != first_key)) * {parts};");
                    folding.save(w, |part| format!("to[{part}]"));
                    folding.clear_state(w);
                });
            });
        });
    });
    move |planner, [cells, table]| {
        let mut len = planner.rows * planner.cols;
        // An index has 32 bits, so more pixels fail as an allocation.
        let room = if len > u32::MAX.into() { u64::MAX } else { len };
        let ([mut from, mut to], totals) =
            ([(); 2].map(|()| planner.plain(room, 8)), planner.plain(MAX_SORTING_GROUPS, 4 << DIGIT_BITS));
        let span = len.div_ceil(MAX_SORTING_GROUPS * u64::from(group));
        planner.launch(keys, len, &[cells, from]);
        for shift in (0..u64::BITS - cells.leading_zeros()).step_by(DIGIT_BITS as usize) {
            [count, scatter]
                .into_iter()
                .for_each(|kernel| planner.launch(kernel, len.div_ceil(span), &[from, to, totals, span, shift.into()]));
            (from, to) = (to, from);
        }
        let (mut states, mut is_first) = (0, true);
        loop {
            let items = len.div_ceil(SPAN);
            let next = [8, 8 * parts as u64].map(|bytes| planner.plain(2 * items, bytes));
            planner.launch(fold, items, &[cells, table, from, states, len, next[0], next[1], is_first.into()]);
            if items == 1 {
                break;
            }
            ([from, states], len, is_first) = (next, 2 * items, false);
        }
    }
}
