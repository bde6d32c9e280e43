//! A list. The pixels that are chosen leave their indices in order, and a last kernel computes their items.

use super::values::to_word;
use super::writer::{KernelId, Parameter, Writer, library, plain, results, word};
use super::{Planner, Steps, ranking};
use crate::ir::{ListTarget, Listing, SinkKind};
use crate::text::code::say;
use crate::text::spelling::storage;

const MAX_RANKING_GROUPS: u64 = 1024;

/// Where the chosen pixels are: their row-major indices, and two words with how many they are and the total.
#[derive(Clone, Copy)]
pub(super) struct Chosen {
    pub order: u64,
    pub counts: u64,
}

impl Chosen {
    pub fn parameters() -> [Parameter; 2] {
        [plain("u64", "order"), plain("u64", "counts")]
    }
}

/// The kernels that count the bits which are set before each word of a bitmap.
#[derive(Clone, Copy)]
pub(super) struct Ranks([KernelId; 2]);

impl Ranks {
    pub fn write(w: &mut Writer<'_>) -> Ranks {
        w.include(library!("marks.cl"));
        let parameters =
            [plain("u32", "marks"), word("count"), word("span"), plain("u64", "totals"), plain("u64", "ranks")];
        Ranks([("count_marks", ""), ("rank_marks", ", ranks")].map(|(name, more)| {
            let group = w.group_for(8);
            w.kernel(name, group, &parameters, |w| {
                w.local("u64", "lanes", group as usize);
                say!(w, "{name}(marks, count, span, totals, lanes{more});");
            })
        }))
    }

    /// Gives the offset of a rank for each of so many words, and of the total after them.
    pub fn launch(self, planner: &mut Planner<'_>, marks: u64, count: u64) -> u64 {
        let span = count.div_ceil(MAX_RANKING_GROUPS * u64::from(self.0[0].group)).max(4);
        let [totals, ranks] = [MAX_RANKING_GROUPS, count + 1].map(|len| planner.plain(len, 8));
        self.0
            .into_iter()
            .for_each(|kernel| planner.launch(kernel, count.div_ceil(span), &[marks, count, span, totals, ranks]));
        ranks
    }
}

/// Binds a listed pixel's row and column, from its `index`.
pub(super) fn locate(w: &mut Writer<'_>, sink: &Listing) {
    say!(w, "const i32 listed_row = index / cols, listed_col = index % cols;");
    sink.at.into_iter().zip(["listed_row", "listed_col"]).for_each(|(at, name)| w.bind(at, name));
}

pub(super) fn write(w: &mut Writer<'_>, sink: &Listing) -> Steps {
    let choose: Box<Choose> = match &sink.ranking {
        Some(ranking) => Box::new(ranking::write(w, sink, ranking)),
        None => Box::new(write_first(w, sink)),
    };
    let (deliver, limit, output, items) = (write_items(w, sink), sink.limit, sink.output(), sink.destination());
    Box::new(move |planner| {
        let limit = planner.word(limit).min(planner.rows * planner.cols);
        let Chosen { order, counts } = choose(planner, limit);
        let places = items.map_or(limit, |items| planner.word(items.shape().0));
        planner.launch(deliver, places.min(planner.target.filling()), &[order, counts, planner.results(output)]);
    })
}

/// Adds the launches that choose up to so many pixels.
type Choose = dyn Fn(&mut Planner<'_>, u64) -> Chosen + Send + Sync;

/// Each pixel marks a bit, and the first bits are listed.
fn write_first(w: &mut Writer<'_>, sink: &Listing) -> impl Fn(&mut Planner<'_>, u64) -> Chosen + Send + Sync + use<> {
    let group = w.group_for(4);
    let mark = w.kernel("mark", group, &[plain("u32", "marks"), word("count")], |w| {
        w.local("u32", "bits", group as usize);
        w.block("for (u64 first = get_group_id(0) * GROUP; first < count; first += get_global_size(0))", |w| {
            say!(w, "bits[MEMBER] = 0;\nbarrier(CLK_LOCAL_MEM_FENCE);\nCursor place = long_cursor(32 * first + MEMBER, GROUP, cols);");
            w.block("for (u32 at = MEMBER; at < 32 * GROUP && place.row < rows; at += GROUP, advance(&place))", |w| {
                say!(w, "const u32 row = place.row, col = place.at;");
                say!(w, "if ({}) atomic_or(bits + at / 32, 1u << at % 32);", w.one(sink.flag));
            });
            say!(w, "barrier(CLK_LOCAL_MEM_FENCE);\nif (first + MEMBER < count) marks[first + MEMBER] = bits[MEMBER];");
        });
    });
    let ranks = Ranks::write(w);
    let parameters =
        [&[plain("u32", "marks"), word("count"), plain("u64", "ranks"), word("limit")][..], &Chosen::parameters()]
            .concat();
    let list = w.kernel("list_marks", group, &parameters, |w| {
        say!(w, "list_marks(marks, count, ranks, limit, order, counts);")
    });
    move |planner, limit| {
        let count = (planner.rows * planner.cols).div_ceil(32);
        let (marks, order, counts) = (planner.plain(count, 4), planner.plain(limit, 8), planner.plain(2, 8));
        planner.launch(mark, count, &[marks, count]);
        let ranks = ranks.launch(planner, marks, count);
        planner.launch(list, count, &[marks, count, ranks, limit, order, counts]);
        Chosen { order, counts }
    }
}

fn write_items(w: &mut Writer<'_>, sink: &Listing) -> KernelId {
    let parts = sink.item.len();
    w.kernel("items", w.group_for(0), &[&Chosen::parameters()[..], &[results("results")]].concat(), |w| {
        let (head, ty, items, places) = match sink.target {
            ListTarget::Host { .. } => {
                ("results".to_owned(), "u64".to_owned(), "results + 2".to_owned(), "counts[0]".to_owned())
            }
            ListTarget::Device { items, counts } => {
                let head = format!("((__global u64*){}.data)", w.image(counts));
                (head, storage(items.ty).to_string(), w.pixel(items, ["0", "0"]), format!("{}.rows", w.image(items)))
            }
        };
        w.block("if (get_global_id(0) == 0)", |w| {
            let total = sink.total.map_or_else(|| "counts[1]".to_owned(), |total| w.one(total));
            say!(w, "{head}[0] = counts[0], {head}[1] = {total};");
        });
        w.each("place", &places, |w| {
            say!(w, "__global {ty}* const out = {items} + place * {parts};");
            say!(w, "if (place >= counts[0]) for (u32 part = 0; part < {parts}; ++part) out[part] = 0;");
            w.block("else", |w| {
                say!(w, "const u64 index = order[place];");
                locate(w, sink);
                w.put(&sink.item, |part, ty, name| format!("out[{part}] = {};", to_word(ty, name)));
            });
        });
    })
}
