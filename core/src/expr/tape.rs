//! What shrinking writes: the cache key, the argument block, and what the call borrows.

use std::cell::Cell;
use std::marker::PhantomData;

use gridfuse_codegen::ir::{Bundle, Shape, Slot, Table, Type, View};
use gridfuse_codegen::phases::MAX_NODES;
use gridfuse_codegen::tape::{self, Lower, Produced, Producer, Ref};
use rustc_hash::FxHashMap;

use super::groups::Groups;
use super::{Domain, Extent};
use crate::backend::{Borrow, Place};
use crate::expr::Region;
use crate::{Error, GpuValue, Result};

/// A pointer that has been [shrunk](crate::PtrTraits::shrink) onto a [`Tape`].
pub struct Shrunk<T> {
    pub(crate) item: Item,
    value: PhantomData<fn() -> T>,
}

impl<T> Shrunk<T> {
    pub(crate) fn new(item: Item) -> Self {
        Shrunk { item, value: PhantomData }
    }
}

/// An expression on the tape. After an error it is meaningless, and the tape is never lowered.
#[derive(Clone, Copy, Default)]
pub struct Item {
    pub(crate) expression: Ref,
    pub(crate) extent: Extent,
    /// See [`Domain::origin`].
    pub(crate) origin: u32,
    /// The innermost update whose old value it reads, numbered from 1; or 0.
    pub(crate) update: u32,
}

/// An operation that gives a value at each pixel.
pub struct Operation {
    /// For error messages.
    pub name: &'static str,
    /// Builds its IR.
    pub lower: Lower<Bundle>,
}

/// The record of one call, which [`shrink`](crate::PtrTraits::shrink) fills. Only a device can make one.
pub struct Tape {
    pub(crate) structure: tape::Tape,
    pub(crate) arguments: Vec<u64>,
    /// Lengths and sizes that the sinks need in order to read their results.
    pub(crate) notes: Vec<u64>,
    /// The buffers that the call uses. Its sinks borrow them for as long as the tape is in use.
    pub(crate) borrows: Vec<Borrow>,
    /// Some view is of memory that no buffer stands for.
    pub(crate) has_foreign_memory: bool,
    /// Where the operands live.
    pub(crate) place: Option<Place>,
    /// The operands of the nodes that are being shrunk.
    pub(crate) stack: Vec<Item>,
    /// Nodes by identity, so that copies of one are shrunk once and share its arguments.
    pub(crate) memo: FxHashMap<u64, Item>,
    /// The updates whose sinks are being recorded, and how many there have been.
    pub(crate) updates: (Vec<u32>, u32),
    /// The items of the call's batches.
    pub(crate) groups: Groups,
    /// An empty tape for such an item.
    inner: Option<Box<Tape>>,
    views: FxHashMap<([u64; 4], Type, u32), (View, Ref)>,
    shapes: FxHashMap<Domain, Shape>,
    shared_words: FxHashMap<[u64; 4], Slot>,
    /// How many nodes, and how many shared expressions, have been entered.
    entered: [usize; 2],
    error: Option<Error>,
}

thread_local! {
    /// Kept between calls, so that a warm one does not touch the heap.
    static SPARE: Cell<Option<Box<Tape>>> = const { Cell::new(None) };
}

/// A tape that has grown past this many entries or words is not kept.
const MAX_SPARE_LEN: usize = 1 << 12;

impl Tape {
    /// Lends an empty tape.
    pub(crate) fn with<R>(f: impl FnOnce(&mut Tape) -> R) -> R {
        let mut tape = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Tape::empty);
        let result = f(&mut tape);
        tape.recycle();
        result
    }

    /// Lends an empty tape for an item of a batch, beside this one.
    pub(super) fn with_inner<R>(&mut self, f: impl FnOnce(&mut Tape, &mut Tape) -> R) -> R {
        let mut inner = self.inner.take().unwrap_or_else(Tape::empty);
        inner.structure.is_batched = true;
        let result = f(self, &mut inner);
        self.inner = inner.cleared();
        result
    }

    fn empty() -> Box<Tape> {
        Box::new(Tape {
            structure: tape::Tape::default(),
            arguments: Vec::new(),
            notes: Vec::new(),
            borrows: Vec::new(),
            has_foreign_memory: false,
            place: None,
            stack: Vec::new(),
            memo: FxHashMap::default(),
            updates: (Vec::new(), 0),
            groups: Groups::default(),
            inner: None,
            views: FxHashMap::default(),
            shapes: FxHashMap::default(),
            shared_words: FxHashMap::default(),
            entered: [0; 2],
            error: None,
        })
    }

    fn recycle(self: Box<Tape>) {
        // While the thread exits there is nowhere to keep it.
        SPARE.try_with(|spare| spare.set(self.cleared())).ok();
    }

    /// Itself, emptied, if it is worth keeping.
    fn cleared(mut self: Box<Tape>) -> Option<Box<Tape>> {
        self.clear_groups();
        let longest = self.memo.len().max(self.arguments.len()).max(self.borrows.len().max(self.notes.len()) / 8);
        if self.error.is_some() || longest > MAX_SPARE_LEN {
            return None;
        }
        self.structure.clear();
        self.arguments.clear();
        self.notes.clear();
        self.borrows.clear();
        self.has_foreign_memory = false;
        self.memo.clear();
        self.views.clear();
        self.shapes.clear();
        self.shared_words.clear();
        (self.place, self.updates.1, self.entered) = (None, 0, [0; 2]);
        Some(self)
    }

    /// Whether it is that of an item of a batch, whose structure should not depend on its sizes.
    pub(crate) fn is_batched(&self) -> bool {
        self.structure.is_batched
    }

    pub(super) fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    /// The views that it names and does not write.
    pub(super) fn inputs(&self) -> impl Iterator<Item = View> {
        self.views.values().map(|&(view, _)| view).filter(|&view| self.structure.destinations().all(|own| own != view))
    }

    /// The first error, if there has been one.
    pub(crate) fn check(&self) -> Result<()> {
        self.error.clone().map_or(Ok(()), Err)
    }

    /// The value, or a stand-in once the error is recorded.
    #[inline]
    pub(crate) fn or_fail<T: Default>(&mut self, result: Result<T>) -> T {
        result.unwrap_or_else(|error| self.fail(error))
    }

    #[cold]
    fn fail<T: Default>(&mut self, error: Error) -> T {
        self.error.get_or_insert(error);
        T::default()
    }

    /// Shrinks a node, unless a copy of it has been shrunk. `shared` nodes are an arena's wrappers.
    pub(crate) fn once(&mut self, id: u64, shared: bool, shrink: &mut dyn FnMut(&mut Tape) -> Result<Item>) -> Item {
        if let Some(item) = self.recall(id) {
            return item;
        }
        let entered = &mut self.entered[usize::from(shared)];
        *entered += 1;
        let item = match Error::check_limit("expression", "IR nodes", *entered, MAX_NODES) {
            Ok(()) if self.error.is_some() => Ok(Item::default()),
            Ok(()) => shrink(self),
            Err(error) => Err(error),
        };
        let item = self.or_fail(item);
        self.memo.insert(id, item);
        item
    }

    /// What was shrunk under an identity.
    pub(crate) fn recall(&mut self, id: u64) -> Option<Item> {
        let item = *self.memo.get(&id)?;
        let escaped = item.update != 0 && !self.updates.0.contains(&item.update);
        Some(self.or_fail(if escaped { Err(Error::OldValueEscaped { operation: "update" }) } else { Ok(item) }))
    }

    /// Appends argument words, and gives the slot of the first.
    pub(crate) fn push_words(&mut self, words: impl IntoIterator<Item = u64>) -> Slot {
        let slot = self.arguments.len() as Slot;
        self.arguments.extend(words);
        self.structure.slots = self.arguments.len() as Slot;
        slot
    }

    /// Argument words that equal ones share, so that a lazy reduction which is written out twice runs once.
    pub(crate) fn shared_words(&mut self, words: [u64; 4]) -> Slot {
        if let Some(&slot) = self.shared_words.get(&words) {
            return slot;
        }
        let slot = self.push_words(words);
        self.shared_words.insert(words, slot);
        slot
    }

    /// An image of size `result` that is computed before its readers, from the pixels of size `source`.
    pub(crate) fn produce(&mut self, source: Domain, result: Domain, producer: Producer) -> Item {
        let image = Produced { source: self.shape(source), result: self.shape(result), producer };
        Item::over(result, self.structure.produce(image))
    }

    /// An expression of this size, computed once before its readers.
    pub(crate) fn stored(&mut self, image: Item, size: Domain) -> Item {
        self.produce(size, size, Producer::Value(image.expression))
    }

    /// Appends a table. It is padded to a power of two, so that most changes of length compile nothing.
    pub(crate) fn table(&mut self, len: usize, words: impl IntoIterator<Item = u64>, padding: u64) -> Result<Table> {
        let len = len.next_power_of_two();
        self.arguments.try_reserve(len).map_err(|_| Error::host_memory(len as u128 * 8))?;
        let slot = self.push_words(words.into_iter().chain(std::iter::repeat(padding)).take(len));
        Ok(Table { slot, len: len as u32 })
    }

    /// A size as arguments, which equal domains share.
    pub(crate) fn shape(&mut self, size: Domain) -> Shape {
        let size = if self.is_batched() { size } else { Domain::given(size.size) };
        if let Some(&shape) = self.shapes.get(&size) {
            return shape;
        }
        let shape = Shape(self.push_words([size.rows as u64, size.cols as u64]));
        self.shapes.insert(size, shape);
        shape
    }

    /// A plain value, repeated so many times, as arguments.
    pub(crate) fn uniform<T: GpuValue>(&mut self, value: T, repeats: usize) -> Item {
        let (len, ty) = T::scalars_of(&value);
        self.uniform_words(len, ty, &|put| value.write_words(put), repeats)
    }

    fn uniform_words(&mut self, len: usize, ty: fn(usize) -> Type, write: &WriteWords, repeats: usize) -> Item {
        let first = self.push_words(std::iter::repeat_n(0, len));
        let mut slots = self.arguments[first as usize..].iter_mut().enumerate();
        write(&mut |word| {
            if let Some((index, slot)) = slots.next() {
                *slot = word & ty(index).mask();
            }
        });
        let scalars = (0..len * repeats).map(|index| (first + (index % len) as Slot, ty(index % len)));
        Item { expression: self.structure.uniform(scalars), ..Item::default() }
    }

    /// An image in memory. Two uses of one view share a slot.
    pub(crate) fn view(&mut self, region: &Region<'_>, writes: bool) -> (View, Item) {
        let place = region.backend.place();
        if let Err(error) = self.place.get_or_insert(place).check_same(place, "run") {
            self.fail(error)
        }
        let words = [region.address, region.pitch as u64, region.size.rows as u64, region.size.cols as u64];
        let key = (words, region.ty, region.channels);
        let known = self.views.get(&key).copied();
        self.has_foreign_memory |= region.buffer.is_none();
        if let Some(buffer) = region.buffer.filter(|_| writes || known.is_none()) {
            self.borrows.push(Borrow { buffer, writes });
        }
        let (view, expression) = known.unwrap_or_else(|| {
            let view = View { slot: self.push_words(words), ty: region.ty, channels: region.channels };
            *self.views.entry(key).or_insert((view, self.structure.view(view)))
        });
        (view, Item::over(Domain::given(region.size), expression))
    }

    /// What some operands have in common: their extent, and the update that they read.
    pub(crate) fn meet(&mut self, operation: &'static str, operands: &[Item]) -> Item {
        let Some((&first, others)) = operands.split_first() else { return Item::default() };
        let mut common = Item { expression: Ref::default(), ..first };
        for other in others {
            (common.update, common.origin) = (common.update.max(other.update), common.origin.max(other.origin));
            match common.extent.meet(other.extent, operation) {
                Ok(extent) => common.extent = extent,
                Err(error) => common.extent = self.fail(error),
            }
        }
        common
    }

    /// An operation that reads its operands at the same pixel.
    pub(crate) fn apply(&mut self, operation: &Operation, operands: &[Item], words: &[u32]) -> Item {
        let common = self.meet(operation.name, operands);
        Item { expression: self.bind(operation.lower, operands, words), ..common }
    }

    /// Records an operation of any kind. The caller works out its extent.
    pub(crate) fn bind(&mut self, lower: Lower<Bundle>, operands: &[Item], words: &[u32]) -> Ref {
        let applied = self.structure.bind(lower, operands.iter().map(|item| item.expression), words);
        self.structure.apply(applied)
    }

    /// Calls `f` with the operands that `push` shrinks.
    pub(crate) fn with_operands<R>(&mut self, push: &dyn Fn(&mut Tape), f: impl FnOnce(&mut Tape, &[Item]) -> R) -> R {
        let start = self.stack.len();
        push(self);
        if self.stack.len() == start {
            // The stack stays in place for an `f` that shrinks expressions itself.
            return f(self, &[]);
        }
        let mut stack = std::mem::take(&mut self.stack);
        let result = f(self, &stack[start..]);
        stack.truncate(start);
        self.stack = stack;
        result
    }
}

type WriteWords<'a> = dyn Fn(&mut dyn FnMut(u64)) + 'a;

impl Item {
    /// An expression that reads no update's old value.
    pub(crate) fn over(domain: Domain, expression: Ref) -> Item {
        Item { expression, extent: domain.size.into(), origin: domain.origin, update: 0 }
    }

    /// Its size, which it must have.
    pub(crate) fn size(self, operation: &'static str) -> Result<Domain> {
        Ok(Domain { size: self.extent.size().ok_or(Error::NoSize { operation })?, origin: self.origin })
    }

    /// Its size, for an operation that reads it at other pixels, which an update's old value does not allow.
    pub(crate) fn indexed_size(self, operation: &'static str) -> Result<Domain> {
        if self.update != 0 {
            return Err(Error::OldValueEscaped { operation });
        }
        self.size(operation)
    }

    /// Its [`indexed_size`](Self::indexed_size), for an operation that needs at least one pixel to read.
    pub(crate) fn source_size(self, operation: &'static str) -> Result<Domain> {
        match self.indexed_size(operation)? {
            size if size.is_empty() => {
                Err(Error::invalid(operation, "source", format!("a {} image has no pixel to read", size.size)))
            }
            size => Ok(size),
        }
    }
}
