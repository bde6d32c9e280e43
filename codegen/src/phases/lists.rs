//! Lowers a list. Its items are samples of their expression, so they are computed only for the pixels that are listed.

use super::Draft;
use super::lower::add_output;
use crate::ir::{
    Bundle, Edge, Field, Graph, Grouping, ListTarget, Listing, OutputKind, Ranking, Shape, Suppression, Type, Value,
};
use crate::tape::{ListEntry, Ref, Tape};

pub(super) fn lower_list(
    tape: &Tape,
    list: ListEntry,
    (shape, flag): (Shape, Value),
    bundles: &[Bundle],
    draft: &mut Draft,
) -> Listing {
    let (graph, bundle) = (&mut draft.graph, |expression: Ref| &bundles[expression.0 as usize]);
    let at = [(); 2].map(|()| graph.var(Type::I32));
    let sample = |graph: &mut Graph, expression: Ref| {
        let field = graph.add_field(Field { values: bundle(expression).clone(), shape, edge: Edge::Replicate });
        graph.sample(field, at)
    };
    let mut item = sample(graph, list.value);
    let suppression = list.suppression.map(|(traits, test)| {
        let traits = sample(graph, traits);
        let pair = [(); 2].map(|()| Bundle::from_iter(traits.iter().map(|&part| graph.var(graph.ty(part)))));
        Suppression { suppresses: tape.call_on(test, graph, &[&pair[0], &pair[1]])[0], traits, pair }
    });
    let ranking = list.key.map(|key| Ranking { key: bundle(key)[0], suppression });
    let target = match list.views {
        Some([items, counts]) => {
            item.iter_mut().for_each(|part| *part = graph.recast_bits(*part, items.ty));
            ListTarget::Device { items, counts }
        }
        None => {
            let kind = OutputKind::Items { limit: list.limit, words: item.len() as u32 };
            ListTarget::Host { output: add_output(draft, shape, Grouping::Whole, kind) }
        }
    };
    Listing { flag, ranking, at, item, total: list.total.map(|total| bundle(total)[0]), limit: list.limit, target }
}
