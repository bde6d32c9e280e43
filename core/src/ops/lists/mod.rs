//! Sinks whose result is a list.

mod collect;
mod find;
mod nms;
mod record;
mod top_k;

pub use collect::collect;
pub use find::{Found, find_non_zero};
pub use nms::nms;
pub(crate) use record::{Choice, Request};
pub use top_k::top_k;

use crate::expr::sink::job::{Job, Task, no_output};
use crate::expr::sink::mask::Masked;
use crate::expr::sink::{Results, Sealed};
use crate::expr::tape::Item;
use crate::expr::{Region, Tape};
use crate::fallible::try_collect;
use crate::value::decode;
use crate::{GpuValue, List, MaskValue, PtrTraits, Result, Sink};

/// What a [`Listing`] gives on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listed<T> {
    /// The items, up to the limit.
    pub items: Vec<T>,
    /// How many pixels there were to choose from. Each sink says what it counts.
    pub total: u64,
}

/// A sink that lists values: [`collect`], [`top_k`], [`nms`] or [`regions`](crate::regions).
///
/// `L` cannot be named. A function that returns one says `impl Sink<Output = Listed<T>>`.
#[must_use = "a sink does nothing until a device runs it"]
pub struct Listing<L>(pub(crate) L);

/// What a [`Listing`] chooses.
pub trait Lister {
    /// What it lists.
    type Item: GpuValue;
    /// Puts it on the tape.
    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()>;
}

/// A [`Lister`] whose items may have classes.
#[diagnostic::on_unimplemented(message = "only `nms` has classes, and only one set of them")]
pub trait Unclassed: Lister {}

impl<L: Lister> Listing<L> {
    /// Takes only the pixels where the mask, `bool` or a one-channel integer, is non-zero. Two masks must both hold.
    pub fn mask<M: PtrTraits<Value: MaskValue>>(self, mask: M) -> Listing<Masked<L, M>> {
        Listing(Masked { inner: self.0, mask })
    }

    /// Lets a box suppress only those of its own class, which is `bool` or a one-channel integer.
    pub fn per_class<C: PtrTraits<Value: MaskValue>>(self, class: C) -> Listing<Classed<L, C>>
    where
        L: Unclassed,
    {
        Listing(Classed { inner: self.0, class })
    }

    /// Leaves the items on the device, up to the list's capacity, with no wait. The rest of the list becomes zeros.
    pub fn write_to(self, list: &mut List<L::Item>) -> Job<Fill<'_, L>> {
        Job(Fill { lister: self.0, regions: list.regions() })
    }
}

impl<L: Lister> Sealed for Listing<L> {}

impl<L: Lister> Sink for Listing<L> {
    type Output = Listed<L::Item>;

    fn record(&self, tape: &mut Tape) {
        let recorded = self.0.record(tape, Request::default());
        tape.or_fail(recorded);
    }

    fn read(results: &mut Results<'_>) -> Result<Listed<L::Item>> {
        read_items(results, L::Item::SCALARS, decode)
    }
}

fn read_items<T>(results: &mut Results<'_>, each: usize, read: impl Fn(&[u64]) -> T) -> Result<Listed<T>> {
    let &[len, total, ref words @ ..] = results.output() else { unreachable!("a list has two counts") };
    Ok(Listed { items: try_collect((0..len as usize).map(|place| Ok(read(&words[place * each..][..each]))))?, total })
}

impl<L: Unclassed, M: PtrTraits> Unclassed for Masked<L, M> {}

impl<L: Lister, M: PtrTraits> Lister for Masked<L, M> {
    type Item = L::Item;

    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()> {
        let mask = self.combined(tape, request.mask);
        self.inner.record(tape, Request { mask, ..request })
    }
}

/// The lister of [`Listing::per_class`].
pub struct Classed<L, C> {
    inner: L,
    class: C,
}

impl<L: Lister, C: PtrTraits> Lister for Classed<L, C> {
    type Item = L::Item;

    fn record(&self, tape: &mut Tape, request: Request<'_>) -> Result<()> {
        let class = Some(self.class.shrink(tape).item);
        self.inner.record(tape, Request { class, ..request })
    }
}

/// The task of [`Listing::write_to`].
pub struct Fill<'d, L> {
    lister: L,
    regions: [Region<'d>; 2],
}

impl<L: Lister> Task for Fill<'_, L> {
    no_output!();

    fn record(&self, tape: &mut Tape, mask: Option<Item>) -> Result<()> {
        self.lister.record(tape, Request { mask, class: None, list: Some(&self.regions) })
    }
}
