//! A matcher. A work-item measures one query against a run of train rows.

use super::fold::Folding;
use super::values::to_word;
use super::writer::{KernelId, Parameter, Writer, library, plain, results, word, zeroed};
use super::{Planner, Steps};
use crate::ir::{Goal, Matching, View};
use crate::text::code::say;
use crate::text::spelling::{from_bits, register, storage};

/// A run has at least so many train rows for each match that it keeps.
const ROWS_FOR_A_MATCH: u64 = 32;

/// A transposed copy of the side on which neighbouring work-items differ, so that they read neighbouring scalars.
#[derive(Clone, Copy)]
struct Turned {
    side: usize,
    view: View,
    kernel: KernelId,
}

impl Turned {
    fn write(w: &mut Writer<'_>, sink: &Matching) -> Turned {
        let side = usize::from(matches!(sink.goal, Goal::Matrix { .. }));
        let view = sink.views[side];
        let kernel = w.kernel("turn", w.group_for(0), &[Turned::parameter(view)], |w| {
            let (image, channels) = (w.image(view), view.channels);
            w.block(&format!("EACH_PLACE(place, {image}.cols, {image}.rows)"), |w| {
                let pixel = w.pixel(view, ["place.at", "place.row"]);
                for channel in 0..channels {
                    say!(w, "turned[((u64)place.row * {channels} + {channel}) * {image}.rows + place.at] = {pixel}[{channel}];");
                }
            });
        });
        Turned { side, view, kernel }
    }

    fn parameter(view: View) -> Parameter {
        plain(&storage(view.ty).to_string(), "turned")
    }

    /// Makes the copy, and gives its place in scratch.
    fn launch(self, planner: &mut Planner<'_>) -> u64 {
        let pixels = planner.word(self.view.shape().0) * planner.word(self.view.shape().0 + 1);
        let turned = planner.plain(pixels, self.view.pixel_bytes() as u64);
        planner.launch(self.kernel, pixels, &[turned]);
        turned
    }

    /// Names the side's next pixel, from the pointer `next`.
    fn take_pixel(self, w: &mut Writer<'_>, sink: &Matching) {
        let (image, ty) = (w.image(self.view), self.view.ty);
        for channel in 0..self.view.channels {
            say!(w, "const {} own{channel} = {};\nnext += {image}.rows;", register(ty), from_bits(ty, "next[0]"));
        }
        w.bind_all(&sink.pixels[self.side], |channel, _| format!("own{channel}"));
    }
}

/// For the pair at `row` and `col`, has `take` written with the distance's name, if the pair counts.
fn measure(w: &mut Writer<'_>, sink: &Matching, turned: Turned, take: impl FnOnce(&mut Writer<'_>, &str)) {
    let folding = Folding { fold: &sink.fold, number: 0 };
    let head = format!("if ({})", w.one(sink.allowed));
    w.block(&head, |w| {
        folding.declare(w);
        say!(
            w,
            "u32 step = 0;\n__global const {}* next = turned + {};",
            storage(turned.view.ty),
            ["row", "col"][turned.side]
        );
        let columns = format!("for (i32 column = 0; column < {}.cols; ++column)", w.image(sink.views[0]));
        w.block(&columns, |w| {
            w.bind(sink.column, "column");
            turned.take_pixel(w, sink);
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
    let turned = Turned::write(w, sink);
    let copy = Turned::parameter(turned.view);
    match sink.goal {
        Goal::Nearest { k, output } => {
            let parameters = [word("span"), word("k"), plain("Match", "lists"), results("results"), copy];
            let search = w.kernel("nearest", group, &parameters, |w| {
                each_run(
                    w,
                    "__global Match* const list = lists + ((u64)run * rows + row) * k;\nclear_matches(list, k);",
                    |w| {
                        measure(w, sink, turned, |w, distance| say!(w, "offer_match(list, k, {distance}, col + 1);"));
                    },
                );
            });
            let merge = w.kernel("merge_nearest", group, &parameters, |w| {
                w.each("row", "rows", |w| say!(w, "merge_matches((__global Match*)results + row * k, k, lists + row * k, rows * k, (cols + span - 1) / span);"));
            });
            Box::new(move |planner| {
                let k = planner.word(k);
                let [span, runs] = runs(planner, ROWS_FOR_A_MATCH * k.max(1));
                let values = [
                    span,
                    k,
                    planner.plain(runs * planner.rows, 16 * k),
                    planner.results(Some(output)),
                    turned.launch(planner),
                ];
                planner.launch(search, runs * planner.rows, &values);
                planner.launch(merge, planner.rows, &values);
            })
        }
        Goal::Within { radius, limit, output } => {
            let parameters = [word("span"), zeroed("u64", "found"), results("results"), copy];
            let search = w.kernel("within", group, &parameters, |w| {
                let (radius, limit) = (w.argument(radius), w.argument(limit));
                each_run(w, "", |w| {
                    measure(w, sink, turned, |w, distance| {
                        say!(w, "if ({distance} <= as_double({radius})) list_pair(results + 1, {limit}, found, {distance}, row, col);");
                    });
                });
            });
            let finish = w.kernel("finish", 1, &parameters, |w| say!(w, "results[0] = *found, *found = 0;"));
            Box::new(move |planner| {
                let [span, runs] = runs(planner, 1);
                let values = [span, planner.zeroed(1, 8), planner.results(Some(output)), turned.launch(planner)];
                planner.launch(search, runs * planner.rows, &values);
                planner.launch(finish, 1, &values);
            })
        }
        Goal::Matrix { view, distance, stored } => {
            let kernel = w.kernel("distances", group, &[copy], |w| {
                w.block("EACH_PLACE(place, rows, cols)", |w| {
                    say!(w, "const u32 row = place.row, col = place.at;");
                    measure(w, sink, turned, |w, name| {
                        w.bind(distance, name);
                        let to = w.pixel(view, ["row", "col"]);
                        w.put(&[stored], |_, ty, name| format!("*{to} = {};", to_word(ty, name)));
                    });
                });
            });
            Box::new(move |planner| {
                let copy = turned.launch(planner);
                planner.launch(kernel, planner.rows * planner.cols, &[copy]);
            })
        }
    }
}
