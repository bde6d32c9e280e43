//! Each phase on a small draft that is built by hand, and the verifier on drafts that break its rules.

use super::*;
use crate::ir::BinaryOp::{Add, Max, Mul};
use crate::ir::{
    Axes, Bundle, Edge, Field, FieldId, Fold, Grouping, Integral, Node, Offset, Reduce, Shape, Sink, Store, Target,
    Type, Value, View,
};

const SHAPE: Shape = Shape(0);
const ONE_PIXEL: Shape = Shape(2);
const SRC: View = View { slot: 4, ty: Type::F32, channels: 1 };
const DST: View = View { slot: 8, ty: Type::F32, channels: 1 };
const BYTES: View = View { slot: 12, ty: Type::U8, channels: 1 };

/// Builders of one-channel IR.
impl Draft {
    fn empty() -> Draft {
        Draft { next_slot: 16, ..Draft::default() }
    }

    fn load(&mut self, view: View) -> Value {
        let here = self.graph.here();
        self.graph.load(view, here)[0]
    }

    fn field(&mut self, value: Value) -> FieldId {
        self.graph.add_field(Field { values: vec![value], shape: SHAPE, edge: Edge::Replicate })
    }

    /// The sum of the pixels so many rows above and below.
    fn stencil(&mut self, value: Value, reach: i32) -> Value {
        let field = self.field(value);
        let [above, below] = [-reach, reach].map(|rows| self.graph.tap(field, Offset::shifted(rows, 0))[0]);
        self.graph.binary(Add, above, below)
    }

    /// The value with its row as the column.
    fn sampled(&mut self, value: Value) -> Value {
        let (field, [row, col]) = (self.field(value), self.graph.here());
        self.graph.sample(field, [col, row])[0]
    }

    fn push(&mut self, shape: Shape, sink: impl Into<Sink>) {
        self.passes.push(DraftPass { shape, sinks: vec![sink.into()] });
    }

    fn push_store(&mut self, shape: Shape, value: Value, view: View) {
        let [row, _] = self.graph.here();
        self.push(shape, Store { view, row, values: vec![value] });
    }

    fn push_fold(&mut self, fold: Fold, target: Target) {
        self.push(SHAPE, Reduce { fold, grouping: Grouping::Whole, target });
    }

    /// Adds a pass that sums a value into a new intermediate.
    fn push_total(&mut self, value: Value) -> View {
        let mut fold = Fold::default();
        fold.finished = vec![fold.sum(&mut self.graph, value)];
        let (view, previous) = (self.add_intermediate(&fold.finished, ONE_PIXEL), vec![self.graph.var(Type::F32)]);
        self.push_fold(fold, Target::Device { view, previous });
        view
    }

    fn destinations(&self) -> Vec<View> {
        self.passes.iter().flat_map(|pass| &pass.sinks).filter_map(|sink| sink.destination()).collect()
    }

    fn stored_last(&self) -> Value {
        self.passes.last().unwrap().roots()[0]
    }

    fn fold(&mut self) -> Fold {
        self.passes[0].sinks[0].fold_mut().unwrap().clone()
    }

    fn types(&self, values: &Bundle) -> Vec<Type> {
        values.iter().map(|&value| self.graph.ty(value)).collect()
    }

    fn placed(mut self) -> Draft {
        assert_eq!(self.verify(Level::Lowered), Ok(()));
        place::place_values(&mut self, Prices::GPU, &[2160, 3840, 1, 1]).unwrap();
        order::order_passes(&mut self);
        assert_eq!(self.verify(Level::Placed), Ok(()));
        self
    }
}

#[test]
fn place_inlines_a_cheap_sample() {
    let mut draft = Draft::empty();
    let src = draft.load(SRC);
    let square = draft.graph.binary(Mul, src, src);
    let sampled = draft.sampled(square);
    draft.push_store(SHAPE, sampled, DST);

    let mut draft = draft.placed();
    let [row, col] = draft.graph.here();
    let moved = draft.graph.load(SRC, [col, row])[0];
    assert_eq!((draft.destinations(), draft.stored_last()), (vec![DST], draft.graph.binary(Mul, moved, moved)));
}

#[test]
fn place_stores_a_stencil_that_is_sampled() {
    let mut draft = Draft::empty();
    let src = draft.load(SRC);
    let blurred = draft.stencil(src, 1);
    let sampled = draft.sampled(blurred);
    draft.push_store(SHAPE, sampled, DST);

    let mut draft = draft.placed();
    let (stored, [row, col]) = (draft.intermediates[0].view, draft.graph.here());
    assert_eq!(
        (draft.destinations(), draft.stored_last()),
        (vec![stored, DST], draft.graph.load(stored, [col, row])[0])
    );
}

#[test]
fn place_splits_a_chain_only_when_its_halo_is_wide() {
    for (reach, passes) in [(1, 1), (60, 2)] {
        let mut draft = Draft::empty();
        let src = draft.load(SRC);
        let once = draft.stencil(src, reach);
        let twice = draft.stencil(once, reach);
        draft.push_store(SHAPE, twice, DST);
        assert_eq!(draft.placed().passes.len(), passes, "a reach of {reach}");
    }
}

#[test]
fn place_stores_a_costly_source_only_for_a_much_larger_reader() {
    for (side, passes) in [(8, 1), (4096, 2)] {
        let mut draft = Draft::empty();
        let src = draft.load(SRC);
        let costly = (0..40).fold(src, |value, _| draft.graph.binary(Mul, value, src));
        let field = draft.graph.add_field(Field { values: vec![costly], shape: ONE_PIXEL, edge: Edge::Replicate });
        let first = draft.graph.int(Type::I32, 0);
        let sampled = draft.graph.sample(field, [first; 2])[0];
        draft.push_store(SHAPE, sampled, DST);
        place::place_values(&mut draft, Prices::GPU, &[side, side, 1, 1]).unwrap();
        assert_eq!((draft.passes.len(), draft.weighed), (passes, vec![ONE_PIXEL, SHAPE]));
    }
}

#[test]
fn a_chain_that_reuses_its_steps_reads_one_image_a_pass_and_needs_two_buffers() {
    let mut draft = Draft::empty();
    let src = draft.load(SRC);
    let last = (0..60).fold(src, |value, _| {
        let change = draft.stencil(value, 1);
        draft.graph.binary(Add, value, change)
    });
    draft.push_store(SHAPE, last, DST);

    let mut draft = draft.placed();
    share::share_buffers(&mut draft, &[]);
    assert!(draft.passes.len() > 4 && draft.passes.iter().all(|pass| draft.views_read(&pass.sinks).len() == 1));
    assert!(draft.intermediates.iter().zip(0..).all(|(own, index)| own.buffer == index % 2));
}

#[test]
fn order_runs_a_reduction_before_the_stored_field_that_reads_it() {
    let mut draft = Draft::empty();
    let src = draft.load(SRC);
    let (total, first) = (draft.push_total(src), draft.graph.int(Type::I32, 0));
    let spread = draft.graph.load(total, [first; 2])[0];
    let scaled = draft.graph.binary(Mul, src, spread);
    let blurred = draft.stencil(scaled, 1);
    let sampled = draft.sampled(blurred);
    draft.push_store(SHAPE, sampled, DST);

    let draft = draft.placed();
    assert_eq!(draft.destinations(), [total, draft.intermediates[1].view, DST]);
}

#[test]
fn order_drops_what_nothing_reads_and_forwards_a_plain_copy() {
    for (source, is_forwarded) in [(SRC, true), (DST, false)] {
        let mut draft = Draft::empty();
        let src = draft.load(source);
        let [_unread, total] = [src; 2].map(|value| draft.push_total(value));
        let copy = draft.load(total);
        draft.push_store(ONE_PIXEL, copy, DST);
        // A destination that is also read must keep its old pixels for as long as that takes.
        assert_eq!(draft.placed().destinations(), if is_forwarded { vec![DST] } else { vec![total, DST] });
    }
}

#[test]
fn reuse_reads_a_tile_instead_of_loading_again() {
    let mut draft = Draft::empty();
    let src = draft.load(SRC);
    let blurred = draft.stencil(src, 1);
    let both = draft.graph.binary(Add, src, blurred);
    draft.push_store(SHAPE, both, DST);

    let mut draft = draft.placed();
    let field = draft.field(src);
    let centre = draft.graph.tap(field, Offset::shifted(0, 0))[0];
    assert_eq!(draft.stored_last(), draft.graph.binary(Add, centre, blurred));
}

#[test]
fn narrow_takes_a_sum_to_32_bits_only_if_a_burst_fits() {
    for (view, burst) in [(BYTES, Type::U32), (View { ty: Type::U32, ..BYTES }, Type::U64)] {
        let (mut draft, mut fold) = (Draft::empty(), Fold::default());
        let src = draft.load(view);
        let term = draft.graph.cast(src, Type::U64);
        fold.finished = vec![fold.sum(&mut draft.graph, term)];
        draft.push_fold(fold, Target::Host { output: 0 });
        narrow::narrow_sums(&mut draft);

        let fold = draft.fold();
        assert_eq!((draft.types(&fold.burst), draft.types(&fold.left)), (vec![burst], vec![Type::U64]));
        assert_eq!(draft.verify(Level::Placed), Ok(()));
    }
}

#[test]
fn prune_keeps_the_states_that_the_result_comes_to_read() {
    let (mut draft, mut fold) = (Draft::empty(), Fold::default());
    let (src, bytes) = (draft.load(SRC), draft.load(BYTES));
    let zeros = [Type::U8, Type::F32].map(|ty| draft.graph.int(ty, 0));
    fold.sum(&mut draft.graph, src);
    // The second part's step reads the first.
    let step = |graph: &mut Graph, state: &[Value]| {
        let (peak, term) = (graph.binary(Max, state[0], bytes), graph.cast(state[0], Type::F32));
        vec![peak, graph.binary(Add, state[1], term)]
    };
    let combine = |graph: &mut Graph, a: &[Value], b: &[Value]| [0, 1].map(|i| graph.binary(Max, a[i], b[i])).to_vec();
    fold.finished = vec![fold.accumulate(&mut draft.graph, &zeros, step, combine)[1]];
    draft.push_fold(fold, Target::Host { output: 0 });
    prune::prune_states(&mut draft);

    let fold = draft.fold();
    assert_eq!((draft.types(&fold.burst), draft.types(&fold.left)), (vec![Type::U8, Type::F32], vec![Type::F32]));
    assert_eq!(draft.verify(Level::Lowered), Ok(()));
}

#[test]
fn extract_leaves_dead_nodes_behind_and_marks_a_second_reading() {
    let mut draft = Draft::empty();
    let (src, _dead) = (draft.load(SRC), draft.load(BYTES));
    let (total, first) = (draft.push_total(src), draft.graph.int(Type::I32, 0));
    let spread = draft.graph.load(total, [first; 2])[0];
    let scaled = draft.graph.binary(Mul, src, spread);
    draft.push_store(SHAPE, scaled, DST);

    let passes = extract::extract_passes(draft).unwrap().passes;
    assert_eq!(passes.iter().map(|pass| pass.rereads).collect::<Vec<_>>(), [false, true]);
    let expected = "  v0: i32 = row\n  v1: i32 = col\n  v2: f32 = load image4[v0, v1].0\n  v3: i32 = 0\n  \
        v4: f32 = load image16[v3, v3].0\n  v5: f32 = mul v2, v4\n  store (v5) -> image8, row v0\n";
    assert_eq!((passes[1].to_string().as_str(), passes[1].graph.len()), (expected, 6));
}

#[test]
fn the_verifier_names_each_broken_rule() {
    type Break = fn(&mut Draft, Value);
    let faults: [(&str, Break); 8] = [
        ("is f32, not u8", |draft, src| draft.push_store(SHAPE, src, BYTES)),
        ("is ill-typed", |draft, src| {
            let bytes = draft.load(BYTES);
            let mixed = draft.graph.intern(Node::Binary(Add, src, bytes), Type::F32);
            draft.push_store(SHAPE, mixed, DST);
        }),
        ("is not bound", |draft, _| {
            let free = draft.graph.var(Type::F32);
            draft.push_store(SHAPE, free, DST);
        }),
        ("is a sample, after placement", |draft, src| {
            let sampled = draft.sampled(src);
            draft.push_store(SHAPE, sampled, DST);
        }),
        ("is a tap of a standalone sink", |draft, src| {
            let values = vec![draft.stencil(src, 1)];
            draft.push(SHAPE, Integral { view: DST, values, axes: Axes::Both });
        }),
        ("before any pass has written it", |draft, src| {
            let total = draft.push_total(src);
            let early = draft.load(total);
            draft.push_store(ONE_PIXEL, early, DST);
            draft.passes.reverse();
        }),
        ("needs a pixel", |draft, src| {
            let mut fold = Fold::default();
            let total = fold.sum(&mut draft.graph, src);
            fold.finished = vec![draft.graph.binary(Add, total, src)];
            draft.push_fold(fold, Target::Host { output: 0 });
        }),
        ("it has no sink", |draft, _| draft.passes.push(DraftPass { shape: SHAPE, sinks: Vec::new() })),
    ];
    for (expected, plant) in faults {
        let mut draft = Draft::empty();
        let src = draft.load(SRC);
        plant(&mut draft, src);
        let verdict = draft.verify(Level::Placed);
        assert!(verdict.as_ref().is_err_and(|fault| fault.contains(expected)), "{expected}: {verdict:?}");
    }
}
