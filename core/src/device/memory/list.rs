//! A list whose length stays on the device.

use std::fmt;
use std::marker::PhantomData;

use gridfuse_codegen::ir::Type;

use super::{Items, Region};
use crate::expr::node::node;
use crate::expr::pointer;
use crate::{Device, Error, Expr, GpuValue, Mat, PtrTraits, Result};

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
        if T::SCALARS == 0 {
            return Err(Error::invalid("list", "item type", format!("`{}` holds nothing", std::any::type_name::<T>())));
        }
        let size = Items::size_for(capacity, &Vec::from_iter(List::<T>::types()))?;
        Ok(List { words: Mat::allocate(self, size, true, "list")?, capacity, item: PhantomData })
    }
}

impl<T: GpuValue> List<T> {
    fn types() -> impl ExactSizeIterator<Item = Type> + Clone {
        (0..T::SCALARS).map(T::scalar_type)
    }

    fn items(&self) -> Items<'_> {
        Items::new(self.words.view().region, self.capacity, Self::types())
    }

    /// Its items, and the one pixel of its length and its total.
    pub(crate) fn regions(&self) -> [Region<'_>; 2] {
        self.items().regions()
    }

    /// The most items that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// A mask of `capacity` x 1 that holds at each item.
    pub fn filled(&self) -> Expr<impl PtrTraits<Value = bool>> {
        node((), move |tape, _| Ok(self.items().record_filled(tape)))
    }

    /// Waits for the `total` of the sink that last filled it, which may be more than it holds.
    pub fn total(&self) -> Result<u64> {
        Ok(self.items().counts()?[1])
    }

    /// Waits for its items, and copies them to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.items().read(T::read_words)?.0)
    }
}

pointer!([T: GpuValue] &List<T> => T, |this, tape| this.items().record(tape, List::<T>::types()));

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "List<{}>(up to {} on {})", std::any::type_name::<T>(), self.capacity, self.words.device().place())
    }
}
