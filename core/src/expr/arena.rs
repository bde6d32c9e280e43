//! Type-erased expressions.

use std::marker::PhantomData;

use super::node::fresh_id;
use super::tape::Item;
use super::{Expr, PtrTraits, Tape, pointer};
use crate::GpuValue;

/// Owns type-erased expressions, which fuse like any other, and the slices that expressions borrow.
///
/// Use one for stages that are chosen at run time, and for a value that is reused many levels deep: the type of
/// `x * x + x` holds the type of `x` three times, so it grows exponentially, and compile times with it.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((1, 2), &[1u32, 2])?;
/// let arena = Arena::new();
/// let mut stage = arena.share(&src);
/// for _ in 0..20 {
///     stage = arena.share(stage + stage);
/// }
/// assert_eq!(dev.run(sum(stage))?, 3 << 20);
/// # gridfuse::Result::<()>::Ok(())
/// ```
#[derive(Debug, Default)]
pub struct Arena(bumpalo::Bump);

/// A pointer to `T` whose type an [`Arena`] has erased.
#[derive(Clone, Copy)]
pub struct Dyn<'s, T> {
    id: u64,
    src: &'s dyn Erased,
    value: PhantomData<fn() -> T>,
}

trait Erased: Sync {
    fn item(&self, tape: &mut Tape) -> Item;
}

impl<P: PtrTraits> Erased for P {
    fn item(&self, tape: &mut Tape) -> Item {
        self.shrink(tape).item
    }
}

impl Arena {
    /// An empty arena.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same pointer, with a type that names only its value.
    pub fn share<'s, P: PtrTraits + 's>(&'s self, src: P) -> Expr<Dyn<'s, P::Value>> {
        Expr(Dyn { id: fresh_id(), src: self.0.alloc(src), value: PhantomData })
    }

    /// Keeps `items` for as long as the arena lives. So a function can return an expression that borrows a slice of
    /// its own making, such as the rectangles of [`crops`](crate::crops).
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// fn columns<'a>(arena: &'a Arena, src: &'a Mat<u8>) -> Expr<impl PtrTraits<Value = u8>> {
    ///     let Size { rows, cols } = src.size();
    ///     let rects = (0..cols).map(|col| Rect { row: 0, col, rows, cols: 1 });
    ///     crops(src, arena.keep(rects), (rows, 1), Inter::Nearest)
    /// }
    /// # let dev = Device::best()?;
    /// let (arena, src) = (Arena::new(), dev.upload((2, 2), &[1u8, 2, 3, 4])?);
    /// assert_eq!(dev.eval(columns(&arena, &src))?.to_vec()?, [1, 3, 2, 4]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn keep<T: Copy>(&self, items: impl IntoIterator<Item = T>) -> &[T] {
        self.0.alloc_slice_copy(&Vec::from_iter(items))
    }
}

pointer!([T: GpuValue] Dyn<'_, T> => T, |this, tape| shrink_shared(tape, this.id, this.src));

fn shrink_shared(tape: &mut Tape, id: u64, src: &dyn Erased) -> Item {
    tape.once(id, true, &mut |tape| Ok(with_stack(|| src.item(tape))))
}

/// Takes one step down a chain. That may be as long as the limit on nodes, which is deeper than any thread's stack.
pub(crate) fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    const RED_ZONE: usize = 128 << 10;
    const SEGMENT: usize = 4 << 20;
    stacker::maybe_grow(RED_ZONE, SEGMENT, step)
}
