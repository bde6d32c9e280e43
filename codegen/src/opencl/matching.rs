//! A matcher. A work-item measures one query against a run of train rows.

use super::fold::Folding;
use super::values::to_word;
use super::writer::{Writer, library, plain, results, word, zeroed};
use super::{Planner, Steps};
use crate::ir::{Goal, Matching};
use crate::text::code::say;

/// A run has at least so many train rows for each match that it keeps.
const ROWS_FOR_A_MATCH: u64 = 32;

/// For the pair at `row` and `col`, has `take` written with the distance's name, if the pair counts.
fn measure(w: &mut Writer<'_>, sink: &Matching, take: impl FnOnce(&mut Writer<'_>, &str)) {
    let folding = Folding { fold: &sink.fold, number: 0 };
    let head = format!("if ({})", w.one(sink.allowed));
    w.block(&head, |w| {
        folding.declare(w);
        say!(w, "u32 step = 0;");
        let columns = format!("for (i32 column = 0; column < {}.cols; ++column)", w.image(sink.views[0]));
        w.block(&columns, |w| {
            w.bind(sink.column, "column");
            folding.step_and_count(w);
        });
        folding.close_burst(w);
        w.bind_all(&sink.fold.left, |part, _| format!("state0_{part}"));
        let distance = w.one(sink.fold.finished[0]);
        take(w, &distance);
    });
}

/// Declares `row`, `run` and `col`. Neighbouring work-items have neighbouring queries, and so read the same train rows.
fn each_run(w: &mut Writer<'_>, before: &str, body: impl FnOnce(&mut Writer<'_>)) {
    w.block("EACH_PLACE(place, (cols + span - 1) / span, rows)", |w| {
        say!(w, "const u32 row = place.at, run = place.row, end = min((run + 1) * span, (u64)cols);\n{before}");
        w.block("for (u32 col = run * span; col < end; ++col)", body);
    });
}

/// The train rows in a run, and how many runs there are.
fn runs(planner: &Planner<'_>, least: u64) -> [u64; 2] {
    let span = planner.cols.div_ceil((planner.target.filling() / planner.rows).max(1)).max(least);
    [span, planner.cols.div_ceil(span)]
}

pub(super) fn write(w: &mut Writer<'_>, sink: &Matching) -> Steps {
    let group = w.group_for(0);
    w.include(library!("matching.cl"));
    match sink.goal {
        Goal::Nearest { k, output } => {
            let parameters = [word("span"), word("k"), plain("Match", "lists"), results("results")];
            let search = w.kernel("nearest", group, &parameters, |w| {
                each_run(
                    w,
                    "__global Match* const list = lists + ((u64)run * rows + row) * k;\nclear_matches(list, k);",
                    |w| {
                        measure(w, sink, |w, distance| say!(w, "offer_match(list, k, {distance}, col + 1);"));
                    },
                );
            });
            let merge = w.kernel("merge_nearest", group, &parameters, |w| {
                w.each("row", "rows", |w| say!(w, "merge_matches((__global Match*)results + row * k, k, lists + row * k, rows * k, (cols + span - 1) / span);"));
            });
            Box::new(move |planner| {
                let k = planner.word(k);
                let [span, runs] = runs(planner, ROWS_FOR_A_MATCH * k.max(1));
                let values = [span, k, planner.plain(runs * planner.rows, 16 * k), planner.results(Some(output))];
                planner.launch(search, runs * planner.rows, &values);
                planner.launch(merge, planner.rows, &values);
            })
        }
        Goal::Within { radius, limit, output } => {
            let parameters = [word("span"), zeroed("u64", "found"), results("results")];
            let search = w.kernel("within", group, &parameters, |w| {
                let (radius, limit) = (w.argument(radius), w.argument(limit));
                each_run(w, "", |w| {
                    measure(w, sink, |w, distance| {
                        say!(w, "if ({distance} <= as_double({radius})) list_pair(results + 1, {limit}, found, {distance}, row, col);");
                    });
                });
            });
            let finish = w.kernel("finish", 1, &parameters, |w| say!(w, "results[0] = *found, *found = 0;"));
            Box::new(move |planner| {
                let [span, runs] = runs(planner, 1);
                let values = [span, planner.zeroed(1, 8), planner.results(Some(output))];
                planner.launch(search, runs * planner.rows, &values);
                planner.launch(finish, 1, &values);
            })
        }
        Goal::Matrix { view, distance, stored } => {
            let kernel = w.kernel("distances", group, &[], |w| {
                w.block("EACH_PLACE(place, rows, cols)", |w| {
                    say!(w, "const u32 row = place.row, col = place.at;");
                    measure(w, sink, |w, name| {
                        w.bind(distance, name);
                        let to = w.pixel(view, ["row", "col"]);
                        w.put(&[stored], |_, ty, name| format!("*{to} = {};", to_word(ty, name)));
                    });
                });
            });
            Box::new(move |planner| planner.launch(kernel, planner.rows * planner.cols, &[]))
        }
    }
}
