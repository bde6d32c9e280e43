//! The structure of a call with its run-time values taken out. It is the cache key, and all that lowering sees.

use std::hash::{Hash, Hasher};

use crate::ir::{Axes, Bundle, Fold, Graph, Grouping, Histogram, KnownNorm, Shape, Slot, Type, Value, View};

/// An expression on the tape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ref(pub(crate) u32);

/// An operation, written as a function that builds its IR. It is compared by address: two that share an address
/// share their code, and one at two addresses costs only a cache miss.
pub struct Lower<R>(pub fn(&mut Graph, OpCall<'_>) -> R);

/// What an operation is applied to.
#[derive(Clone, Copy)]
pub struct OpCall<'a> {
    /// Its operands.
    pub operands: &'a [&'a [Value]],
    /// Its structure: types, counts, kinds and slot numbers.
    pub words: &'a [u32],
}

/// What a reduction builds, before its mask and its target are known.
#[derive(Debug)]
pub enum Reducer {
    /// `fold.finished` is the result for the host.
    Fold {
        /// See [`Fold`].
        fold: Box<Fold>,
        /// The result as a pixel, over `fold.left`, and a `Bool` that says whether there is one. If there is none,
        /// the pixel is what a lazy reduction gives for an empty group.
        pixel: Option<(Bundle, Value)>,
    },
    /// `finished` is `count_var`.
    Histogram(Histogram),
}

/// A run of the tape's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span(u32, u32);

/// An operation with its operands and words.
#[derive(Debug)]
pub struct Applied<R> {
    lower: Lower<R>,
    operands: Span,
    words: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Entry {
    View(View),
    /// A slot and a type for each scalar.
    Uniform(Span),
    Apply(Applied<Bundle>),
    /// An index into the tape's `produced`.
    Produced(u32),
}

/// An image that is computed whole, before any sink reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Produced {
    /// The pixels that its producer visits.
    pub source: Shape,
    /// Its own size.
    pub result: Shape,
    /// What computes it.
    pub producer: Producer,
}

/// What computes a [`Produced`] image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Producer {
    /// An expression, as it is.
    Value(Ref),
    /// The same, stored even where it only loads an image.
    Copy(Ref),
    /// Its running sums.
    Sums { value: Ref, axes: Axes },
    /// See [`Components`](crate::ir::Components).
    Components { flag: Ref, seed: Option<Ref>, has_diagonals: bool },
    /// See [`Correlation`](crate::ir::Correlation). The `U8` expressions and the shapes are the source's and the
    /// template's.
    Correlation { factors: [Ref; 2], shapes: [Shape; 2] },
    /// A pixel for each cell, or a row of bins. `mask` is a `Bool` expression, and `keys` are as in [`Action::Reduce`].
    Reduce { reducer: Applied<Reducer>, grouping: Grouping, mask: Option<Ref>, keys: Option<Ref> },
}

/// Where a reduction's result goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// To the caller.
    Host,
    /// Into a view.
    Write(View),
    /// Onto what a view holds.
    Add(View),
    /// To the caller, before it is finished, for a part of a larger image. The three argument words are what takes a
    /// row and a column to those of that image, and its width.
    States(Slot),
}

/// What a sink does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Action {
    /// `row` is the view's row for each row of the source, if they differ.
    Store {
        value: Ref,
        view: View,
        row: Option<Ref>,
    },
    /// With `U32` `keys`, the grouping's words are how many keys count, 1, and the rows and columns of the result.
    Reduce {
        reducer: Applied<Reducer>,
        grouping: Grouping,
        keys: Option<Ref>,
        destination: Destination,
    },
    /// It lists the pixels of the sink's mask.
    List(ListEntry),
    Integral {
        value: Ref,
        view: View,
    },
    /// The sink's shape is queries by train rows. `metric` is bound to no operands: it gets a pixel of each side,
    /// and its fold finishes with one scalar, the distance.
    Match {
        sides: [Descriptors; 2],
        metric: Applied<Reducer>,
        norm: Option<KnownNorm>,
        keep: Keep,
    },
}

/// See [`Listing`](crate::ir::Listing).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct ListEntry {
    pub value: Ref,
    pub key: Option<Ref>,
    /// The traits, and the test, which is bound to no operands: it gets those of two pixels.
    pub suppression: Option<(Ref, Applied<Bundle>)>,
    pub total: Option<Ref>,
    pub limit: Slot,
    /// The items and the counts of a list on the device.
    pub views: Option<[View; 2]>,
}

/// An expression with a descriptor in each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Descriptors {
    pub value: Ref,
    pub shape: Shape,
}

/// See [`Goal`](crate::ir::Goal).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Keep {
    Nearest { k: Slot },
    Within { radius: Slot, limit: Slot },
    Matrix(View),
}

/// One sink.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SinkEntry {
    /// The pixels that it visits. Sinks of one size have the same slot here.
    pub shape: Shape,
    /// A `Bool` expression.
    pub mask: Option<Ref>,
    /// What it does.
    pub action: Action,
}

/// Expressions, operands first, and the sinks over them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tape {
    pub(crate) entries: Vec<Entry>,
    pub(crate) produced: Vec<Produced>,
    pub(crate) sinks: Vec<SinkEntry>,
    words: Vec<u32>,
    /// The length of the argument block.
    pub slots: u32,
    /// It is that of the items of a batch, which share one plan whatever their sizes.
    pub is_batched: bool,
}

impl Tape {
    /// Empties it and keeps its memory.
    #[inline]
    pub fn clear(&mut self) {
        self.entries.clear();
        self.produced.clear();
        self.sinks.clear();
        self.words.clear();
        (self.slots, self.is_batched) = (0, false);
    }

    /// Becomes a copy of another, in its own memory.
    pub fn copy_from(&mut self, other: &Tape) {
        self.entries.clone_from(&other.entries);
        self.produced.clone_from(&other.produced);
        self.sinks.clone_from(&other.sinks);
        self.words.clone_from(&other.words);
        (self.slots, self.is_batched) = (other.slots, other.is_batched);
    }

    /// Whether it has anything to do.
    pub fn has_sinks(&self) -> bool {
        !self.sinks.is_empty()
    }

    /// The size that each sink visits.
    pub fn sink_shapes(&self) -> impl Iterator<Item = Shape> {
        self.sinks.iter().map(|sink| sink.shape)
    }

    /// The views that its sinks write.
    pub fn destinations(&self) -> impl Iterator<Item = View> {
        let written = |sink: &SinkEntry| match sink.action {
            Action::Store { view, .. }
            | Action::Integral { view, .. }
            | Action::Reduce { destination: Destination::Write(view) | Destination::Add(view), .. }
            | Action::Match { keep: Keep::Matrix(view), .. } => [Some(view), None],
            Action::List(list) => list.views.map_or([None; 2], |views| views.map(Some)),
            Action::Reduce { .. } | Action::Match { .. } => [None; 2],
        };
        self.sinks.iter().flat_map(written).flatten()
    }

    /// How many expressions it holds.
    pub fn expressions(&self) -> usize {
        self.entries.len()
    }

    /// The pixels of an image.
    #[inline]
    pub fn view(&mut self, view: View) -> Ref {
        self.push(Entry::View(view))
    }

    /// Scalars that are the same at every pixel.
    pub fn uniform(&mut self, scalars: impl IntoIterator<Item = (Slot, Type)>) -> Ref {
        let span = self.span(scalars.into_iter().flat_map(|(slot, ty)| [slot, ty as u32]));
        self.push(Entry::Uniform(span))
    }

    /// Binds an operation to its operands.
    pub fn bind<R>(&mut self, lower: Lower<R>, operands: impl IntoIterator<Item = Ref>, words: &[u32]) -> Applied<R> {
        let operands = self.span(operands.into_iter().map(|operand| operand.0));
        Applied { lower, operands, words: self.span(words.iter().copied()) }
    }

    /// The result of an operation.
    #[inline]
    pub fn apply(&mut self, applied: Applied<Bundle>) -> Ref {
        self.push(Entry::Apply(applied))
    }

    /// The pixels of an image that is computed first.
    pub fn produce(&mut self, image: Produced) -> Ref {
        self.produced.push(image);
        self.push(Entry::Produced(self.produced.len() as u32 - 1))
    }

    /// Adds a sink.
    #[inline]
    pub fn sink(&mut self, sink: SinkEntry) {
        self.sinks.push(sink);
    }

    pub(crate) fn words(&self, Span(start, end): Span) -> &[u32] {
        &self.words[start as usize..end as usize]
    }

    /// Builds an operation's IR, given that of the expressions before it.
    pub(crate) fn call<R>(&self, applied: Applied<R>, graph: &mut Graph, bundles: &[Bundle]) -> R {
        self.call_on(applied, graph, &self.operands(applied, bundles))
    }

    /// All that an operation's IR depends on, so that two with equal signatures are one.
    pub(crate) fn signature<R>(&self, applied: Applied<R>, bundles: &[Bundle]) -> (Lower<R>, Vec<Bundle>, Vec<u32>) {
        let operands = self.operands(applied, bundles).into_iter().map(<[Value]>::to_vec).collect();
        (applied.lower, operands, self.words(applied.words).to_vec())
    }

    fn operands<'a, R>(&self, applied: Applied<R>, bundles: &'a [Bundle]) -> Vec<&'a [Value]> {
        self.words(applied.operands).iter().map(|&index| &bundles[index as usize][..]).collect()
    }

    /// The same over other operands than its own.
    pub(crate) fn call_on<R>(&self, applied: Applied<R>, graph: &mut Graph, operands: &[&[Value]]) -> R {
        (applied.lower.0)(graph, OpCall { operands, words: self.words(applied.words) })
    }

    #[inline]
    fn push(&mut self, entry: Entry) -> Ref {
        self.entries.push(entry);
        Ref(self.entries.len() as u32 - 1)
    }

    fn span(&mut self, words: impl Iterator<Item = u32>) -> Span {
        let start = self.words.len() as u32;
        self.words.extend(words);
        Span(start, self.words.len() as u32)
    }
}

// Derives would ask the same of `R`.
macro_rules! keyed_by {
    ($name:ident, |$this:ident| $key:expr) => {
        impl<R> Clone for $name<R> {
            fn clone(&self) -> Self {
                *self
            }
        }
        impl<R> Copy for $name<R> {}
        impl<R> PartialEq for $name<R> {
            fn eq(&self, other: &Self) -> bool {
                let key = |$this: &Self| $key;
                key(self) == key(other)
            }
        }
        impl<R> Eq for $name<R> {}
        impl<R> Hash for $name<R> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                let $this = self;
                $key.hash(state);
            }
        }
    };
}
keyed_by!(Lower, |lower| lower.0 as usize);
keyed_by!(Applied, |applied| (applied.lower, applied.operands, applied.words));

impl<R> std::fmt::Debug for Lower<R> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:p}", self.0)
    }
}
