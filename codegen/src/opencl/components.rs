//! Connected components, by `components.cl`.

use super::Steps;
use super::list::Ranks;
use super::writer::{Writer, library, plain};
use crate::ir::Components;
use crate::text::code::say;

pub(super) fn write(w: &mut Writer<'_>, sink: &Components) -> Steps {
    w.include(library!("components.cl"));
    let (group, Components { view, flag, seed, has_diagonals }) = (w.group_for(0), sink.clone());
    let parameters = [plain("u32", "bits"), plain("u32", "parents"), plain("u32", "roots"), plain("u64", "ranks")];
    let kernel = |w: &mut Writer<'_>, name, width: &str, body: &dyn Fn(&mut Writer<'_>)| {
        w.kernel(name, group, &parameters, |w| {
            say!(w, "const Forest forest = {{bits, parents, (cols + 31) / 32, (cols + 1) / 2}};");
            w.block(&format!("EACH_PLACE(place, rows, {width})"), body);
        })
    };
    let plant = kernel(w, "find_runs", "forest.words", &|w| {
        say!(w, "u32 own = 0, seeds = 0;");
        w.block("for (u32 row = place.row, col = 32 * place.at; col < min(32 * place.at + 32, cols); ++col)", |w| {
            say!(w, "own |= (u32){} << col % 32;", w.one(flag));
            seed.into_iter().for_each(|seed| say!(w, "seeds |= (u32){} << col % 32;", w.one(seed)));
        });
        say!(w, "plant_runs(forest, place.row, place.at, own, seeds);");
    });
    let join = kernel(w, "join_runs", "forest.words", &|w| {
        say!(w, "join_runs(forest, place.row, place.at, {has_diagonals});")
    });
    let flatten = kernel(w, "find_roots", "forest.words", &|w| {
        say!(w, "roots[place.row * forest.words + place.at] = flatten_runs(forest, place.row, place.at);");
    });
    let ranks = seed.is_none().then(|| Ranks::write(w));
    let paint = kernel(w, "paint", "cols", &|w| {
        let value = if seed.is_some() {
            "is_seeded(forest, place.row, place.at)"
        } else {
            "number_at(forest, roots, ranks, place.row, place.at)"
        };
        say!(w, "*{} = {value};", w.pixel(view, ["place.row", "place.at"]));
    });
    Box::new(move |planner| {
        let (count, nodes) = (planner.rows * planner.cols.div_ceil(32), planner.rows * planner.cols.div_ceil(2) + 1);
        let [bits, parents, roots] = [count, nodes, count].map(|len| planner.plain(len, 4));
        [plant, join, flatten].into_iter().for_each(|kernel| planner.launch(kernel, count, &[bits, parents, roots, 0]));
        let ranks = ranks.map_or(0, |ranks| ranks.launch(planner, roots, count));
        planner.launch(paint, (planner.rows * planner.cols).div_ceil(4), &[bits, parents, roots, ranks]);
    })
}
