//! A list whose length stays on the device.

use std::fmt;
use std::marker::PhantomData;

use gridfuse_codegen::ir::{BinaryOp, Type};
use smallvec::SmallVec;

use super::Region;
use crate::expr::node::node;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation, pointer};
use crate::fallible::try_collect;
use crate::{Device, Error, Expr, GpuValue, Mat, PtrTraits, Result, Size};

/// The words before the items: the length and the total.
const HEAD_WORDS: usize = 2;
/// The words in a row of the memory, so that no capacity is past the limit on columns.
const ROW_WORDS: usize = 1 << 10;

/// Up to a fixed number of `T`s in a device's memory, and how many there are.
///
/// [`write_to`](crate::Listing::write_to) fills it with no wait for the host. `&list` is a [pointer](PtrTraits) of
/// `capacity` x 1, whose pixels after the last item are zeros.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let (src, mut list) = (dev.upload((1, 4), &[5u8, 0, 7, 0])?, dev.list::<u8>(3)?);
/// dev.run(collect(&src, 3).mask(&src).write_to(&mut list))?;
/// assert_eq!(dev.run(mean(&list).mask(list.filled()))?, Some(6.0));
/// assert_eq!((list.to_vec()?, list.total()?), (vec![5, 7], 2));
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub struct List<T> {
    words: Mat<u64>,
    capacity: usize,
    item: PhantomData<T>,
}

impl Device {
    /// An empty list with room for so many items.
    pub fn list<T: GpuValue>(&self, capacity: usize) -> Result<List<T>> {
        Size { rows: capacity, cols: 1 }.checked("list")?;
        if T::SCALARS == 0 {
            return Err(Error::invalid("list", "item type", format!("`{}` holds nothing", std::any::type_name::<T>())));
        }
        let words = HEAD_WORDS + capacity.saturating_mul(T::SCALARS * List::<T>::carrier().bytes()).div_ceil(8);
        let size = Size { rows: words.div_ceil(ROW_WORDS), cols: words.min(ROW_WORDS) };
        Ok(List { words: Mat::allocate(self, size, true, "list")?, capacity, item: PhantomData })
    }
}

impl<T: GpuValue> List<T> {
    /// The one type in which all the scalars of an item are held.
    fn carrier() -> Type {
        Type::carrier((0..T::SCALARS).map(T::scalar_type))
    }

    /// Its items, and the one pixel of its length and its total.
    pub(crate) fn regions(&self) -> [Region<'_>; 2] {
        let (whole, ty) = (self.words.view().region, Self::carrier());
        let (address, pitch) = (whole.address + 8 * HEAD_WORDS as u64, T::SCALARS * ty.bytes());
        [
            Region { address, pitch, size: (self.capacity, 1).into(), ty, channels: T::SCALARS as u32, ..whole },
            Region { pitch: 8 * HEAD_WORDS, size: (1, 1).into(), channels: HEAD_WORDS as u32, ..whole },
        ]
    }

    /// The most items that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// A mask of `capacity` x 1 that holds at each item.
    pub fn filled(&self) -> Expr<impl PtrTraits<Value = bool>> {
        static IS_FILLED: Operation = operation!("filled", |graph, call| {
            let counts = gridfuse_codegen::ir::View { slot: call.words[0], ty: Type::U64, channels: HEAD_WORDS as u32 };
            let ([row, _], first) = (graph.here(), graph.int(Type::I32, 0));
            let (len, row) = (graph.load(counts, [first; 2])[0], graph.cast(row, Type::U64));
            vec![graph.binary(BinaryOp::Lt, row, len)]
        });
        node((), move |tape, _| {
            let counts = tape.view(&self.regions()[1], false).0;
            let is_filled = tape.apply(&IS_FILLED, &[], &[counts.slot]);
            Ok(Item { extent: Size { rows: self.capacity, cols: 1 }.into(), ..is_filled })
        })
    }

    fn counts(&self) -> Result<[u64; HEAD_WORDS]> {
        Ok(self.regions()[1].to_vec::<[u64; HEAD_WORDS]>()?[0])
    }

    /// Waits for the `total` of the sink that last filled it, which may be more than it holds.
    pub fn total(&self) -> Result<u64> {
        Ok(self.counts()?[1])
    }

    /// Waits for its items, and copies them to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let ([items, _], width) = (self.regions(), Self::carrier().bytes());
        let bytes = Region { size: (self.counts()?[0] as usize, 1).into(), ..items }.to_items::<u8>()?;
        try_collect(bytes.chunks_exact(items.pitch).map(|item| {
            let mut scalars =
                item.chunks_exact(width).map(|bytes| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)));
            Ok(T::read_words(&mut || scalars.next().unwrap_or_default()))
        }))
    }

    fn shrink_items(&self, tape: &mut Tape) -> Item {
        static UNPACK: Operation = operation!("list", |graph, call| {
            let types = call.words.iter().map(|&ty| Type::ALL[ty as usize]);
            call.operands[0].iter().zip(types).map(|(&held, ty)| graph.recast_bits(held, ty)).collect()
        });
        let types: SmallVec<[u32; 16]> = (0..T::SCALARS).map(|scalar| T::scalar_type(scalar) as u32).collect();
        let held = tape.view(&self.regions()[0], false).1;
        tape.apply(&UNPACK, &[held], &types)
    }
}

pointer!([T: GpuValue] &List<T> => T, |this, tape| this.shrink_items(tape));

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "List<{}>(up to {} on {})", std::any::type_name::<T>(), self.capacity, self.words.device().place())
    }
}
