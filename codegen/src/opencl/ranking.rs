//! The first pixels by a key. A radix select finds a bound that a few more than enough are within, and those are sorted.

use super::Planner;
use super::list::{Chosen, locate};
use super::values::{from_word, to_word};
use super::writer::{KernelId, Writer, library, plain, word, zeroed};
use crate::ir::{Listing, MAX_RANKED, Ranking, Suppression};
use crate::text::code::say;

/// `DIGITS` of `select.cl`.
const DIGITS: usize = 2048;
/// How many more pixels than are wanted may be sorted.
const SPARE: u64 = 1024;
/// The most work-items that find the place of one rank.
const MAX_TEAM: u32 = 32;

pub(super) fn write(
    w: &mut Writer<'_>,
    sink: &Listing,
    ranking: &Ranking,
) -> impl Fn(&mut Planner<'_>, u64) -> Chosen + Send + Sync + use<> {
    w.include(library!("marks.cl"));
    w.include(library!("select.cl"));
    let (group, key_words) = (w.group_for(8), w.graph.ty(ranking.key).bytes() as u64 / 4);
    let selecting = [
        plain("Selection", "selection"),
        zeroed("u32", "digits"),
        word("round"),
        word("wanted"),
        word("room"),
        plain("uint4", "ranks"),
    ];
    let parameters = [&selecting[..], &Chosen::parameters()].concat();
    // A key of one word is the middle one of a rank's three.
    let first_round = 3 * (2 - key_words);
    let each_rank = |w: &mut Writer<'_>, statement: &str| {
        w.block("EACH_PLACE(place, rows, cols)", |w| {
            say!(w, "const u32 row = place.row, col = place.at;");
            let (flag, key) = (w.one(sink.flag), w.one(ranking.key));
            say!(w, "const uint4 rank = (uint4)((u32)((u64){key} >> 32), (u32){key}, row * cols + col, 0);\nif ({flag}) {statement}");
        });
    };
    let bounds = format!("const Selection bounds = round > {first_round} ? *selection : every_rank();");
    let count = w.kernel("count_ranks", group, &parameters, |w| {
        w.local("u32", "table", DIGITS);
        say!(w, "{bounds}\nif (bounds.is_done) return;\nclear_digits(table);");
        each_rank(w, "count_rank(bounds, round, rank, table);");
        say!(w, "flush_digits(table, digits);");
    });
    let narrow = w.kernel("narrow", group, &parameters, |w| {
        w.local("u64", "lanes", group as usize);
        say!(w, "{bounds}\nif (!bounds.is_done) narrow(bounds, round, round == {first_round}, wanted, room, digits, selection, lanes);");
    });
    let collect = w.kernel("collect", group, &parameters, |w| {
        say!(w, "{bounds}");
        each_rank(w, "if (!precedes(bounds.high, rank)) ranks[atomic_inc(digits)] = rank;");
    });
    let team = MAX_TEAM.min(group);
    let sort = w.kernel("sort_ranks", group, &parameters, |w| {
        w.local("u32", "places", (group / team) as usize);
        say!(w, "const u32 found = digits[0], total = round > {first_round} ? selection->total : found;");
        say!(w, "sort_ranks(ranks, found, wanted, total, order, counts, {team}, places);");
    });
    let clear = w.kernel("clear_count", 1, &parameters, |w| say!(w, "digits[0] = 0;"));
    let suppress = ranking.suppression.as_ref().map(|it| (write_suppression(w, sink, it), 8 * it.traits.len() as u64));

    move |planner, limit| {
        let pixels = planner.rows * planner.cols;
        let wanted = if suppress.is_some() { MAX_RANKED.min(pixels) } else { limit };
        let (room, items) = ((wanted + SPARE).min(pixels), pixels.min(planner.target.filling()));
        let (selection, digits, ranks) =
            (planner.plain(1, 64), planner.zeroed(DIGITS as u64, 4), planner.plain(room, 16));
        let (order, counts) = (planner.plain(wanted, 8), planner.plain(2, 8));
        let values = |round| [selection, digits, round, wanted, room, ranks, order, counts];
        let end = if pixels > room { 9 } else { first_round };
        for round in first_round..end {
            planner.launch(count, items, &values(round));
            planner.launch(narrow, 1, &values(round));
        }
        [(collect, items), (sort, room * u64::from(team)), (clear, 1)]
            .into_iter()
            .for_each(|(kernel, items)| planner.launch(kernel, items, &values(end)));
        if let Some((kernel, bytes)) = suppress {
            let kept = planner.plain(limit.min(wanted), bytes);
            planner.launch(kernel, 1, &[order, counts, kept, limit]);
        }
        Chosen { order, counts }
    }
}

/// One group takes the candidates a round at a time. Each is tested against all that are kept, and then the first that
/// still stands is kept and tested against the rest, again and again. The survivors move up in `order`.
fn write_suppression(w: &mut Writer<'_>, sink: &Listing, suppression: &Suppression) -> KernelId {
    let Suppression { traits, pair: [earlier, later], suppresses } = suppression;
    let (parts, parameters) =
        (traits.len(), [&Chosen::parameters()[..], &[plain("u64", "kept"), word("limit")]].concat());
    let group = w.group_for(8 * parts);
    w.kernel("suppress", group, &parameters, |w| {
        w.local("u32", "leaders", 3);
        w.local("u64", "traits", parts * group as usize);
        say!(w, "const u32 candidates = counts[0];\nu32 len = 0, turn = 0;\nif (MEMBER == 0) leaders[0] = GROUP;");
        w.block("for (u32 first = 0; first < candidates && len < limit; first += GROUP)", |w| {
            say!(w, "bool stands = first + MEMBER < candidates;\nconst u64 index = order[min(first + MEMBER, candidates - 1)];");
            locate(w, sink);
            let own = w.compute(traits);
            w.bind_all(later, |part, _| own[part].clone());
            w.put(traits, |part, ty, name| format!("traits[{part} * GROUP + MEMBER] = {};", to_word(ty, name)));
            say!(w, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
            let test = |w: &mut Writer<'_>, head: &str, word: &dyn Fn(usize) -> String| {
                w.block(head, |w| {
                    w.bind_all(earlier, |part, ty| from_word(ty, &word(part)));
                    say!(w, "stands = !{};", w.one(*suppresses));
                });
            };
            test(w, "for (u32 other = 0; stands && other < len; ++other)", &|part| format!("kept[other * {parts} + {part}]"));
            w.block("for (; len < limit; ++len)", |w| {
                say!(w, "const u32 next = first_member_with(stands, leaders, turn++);\nif (next == GROUP) break;");
                w.block("if (MEMBER == next)", |w| {
                    w.put(traits, |part, ty, name| format!("kept[len * {parts} + {part}] = {};", to_word(ty, name)));
                    say!(w, "order[len] = index, stands = false;");
                });
                test(w, "if (stands)", &|part| format!("traits[{part} * GROUP + next]"));
            });
            say!(w, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);");
        });
        say!(w, "barrier(CLK_GLOBAL_MEM_FENCE);\nif (MEMBER == 0) counts[0] = len;");
    })
}
