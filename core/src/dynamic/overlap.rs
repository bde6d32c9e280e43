//! Whether arrays share a byte. It is exact, so parts of one image that lie side by side or interleaved do not.

use smallvec::SmallVec;

use super::layout::{Layout, gcd};

/// The length and the stride of an axis.
type Axis = (u64, u64);

/// Runs of bytes, repeated along axes whose strides fall.
#[derive(Clone, Copy)]
struct Runs<'a> {
    start: u64,
    run: u64,
    axes: &'a [Axis],
}

/// The bytes of an array that is not empty.
pub(super) struct Footprint {
    start: u64,
    run: u64,
    axes: SmallVec<[Axis; 4]>,
}

impl Footprint {
    pub fn of(layout: Layout) -> Footprint {
        let Layout { address, bytes, len, stride, .. } = layout.forwards();
        let mut axes: SmallVec<[Axis; 4]> =
            (0..4).filter(|&axis| len[axis] > 1).map(|axis| (len[axis] as u64, stride[axis] as u64)).collect();
        axes.sort_unstable_by_key(|&(_, stride)| std::cmp::Reverse(stride));
        let mut run = bytes as u64;
        while let Some(&(len, _)) = axes.last().filter(|&&(_, stride)| stride == run) {
            run *= len;
            axes.pop();
        }
        Footprint { start: address, run, axes }
    }

    fn runs(&self) -> Runs<'_> {
        Runs { start: self.start, run: self.run, axes: &self.axes }
    }

    /// Whether two of its own scalars may share a byte.
    pub fn may_repeat(&self) -> bool {
        let inner = |axis: usize| Runs { axes: &self.axes[axis + 1..], ..self.runs() };
        self.axes.iter().enumerate().any(|(axis, &(_, stride))| stride < inner(axis).span())
    }
}

impl Runs<'_> {
    fn span(self) -> u64 {
        self.axes.iter().fold(self.run, |span, &(len, stride)| span + (len - 1) * stride)
    }

    fn end(self) -> u64 {
        self.start + self.span()
    }

    fn meets(self, other: Runs<'_>) -> bool {
        if self.end() <= other.start || other.end() <= self.start {
            return false;
        }
        let outer = |runs: Runs<'_>| runs.axes.first().map(|&(_, stride)| stride);
        if outer(self) < outer(other) {
            return other.meets(self);
        }
        let Some((&(len, stride), axes)) = self.axes.split_first() else { return true };
        let first = Runs { axes, ..self };
        if stride == 0 {
            return first.meets(other);
        }
        // Both may keep to their own part of each period.
        let period = gcd(stride as usize, outer(other).unwrap_or(0) as usize) as u64;
        let others = Runs { axes: other.axes.get(1..).unwrap_or(&[]), ..other };
        let ahead = (other.start % period + period - self.start % period) % period;
        if ahead >= first.span() && ahead + others.span() <= period {
            return false;
        }
        let from = (other.start + 1).saturating_sub(first.end()).div_ceil(stride);
        let to = (other.end() - self.start).div_ceil(stride).min(len);
        (from..to).any(|index| Runs { start: self.start + index * stride, ..first }.meets(other))
    }
}

/// Whether one that is written, as its flag says, shares a byte with any other.
pub(super) fn any_conflict(mut all: Vec<(Footprint, bool)>) -> bool {
    all.sort_unstable_by_key(|(own, _)| own.start);
    // Those that are read, and those that are written, of all that have not ended.
    let mut open: [SmallVec<[Runs<'_>; 4]>; 2] = Default::default();
    all.iter().any(|(own, is_written)| {
        let own = own.runs();
        let meets = open[usize::from(!is_written)..].iter_mut().any(|rivals| {
            rivals.retain(|rival| rival.end() > own.start);
            rivals.iter().any(|&rival| rival.meets(own))
        });
        open[usize::from(*is_written)].push(own);
        meets
    })
}
