//! What each reduction gives for a list of pixels, and how far a device may stray from it.

use gridfuse::{Norm, Point};

use super::spatial::otsu;
use super::{Id, Kind, Num, Type};

/// A number that a device must give.
#[derive(Clone, Copy, Debug)]
pub enum Expected {
    /// These very bits.
    Exactly(Num),
    /// A float whose last digits depend on the order of a sum: a value, and the most that it may be off.
    Near(f64, f64),
    /// Unspecified: a sum that overflows in some orders, say.
    Anything,
}

use Expected::{Anything, Exactly, Near};

impl Expected {
    /// Whether a device may give this.
    pub fn allows(self, found: Num) -> bool {
        match self {
            Exactly(value) => found == value,
            Near(value, slack) => found.float() == value || (found.float() - value).abs() <= slack,
            Anything => true,
        }
    }

    fn divided(self, count: usize) -> Expected {
        match self {
            Near(value, slack) => Near(value / count as f64, slack / count as f64 + f64::MIN_POSITIVE),
            other => other,
        }
    }
}

/// The three kinds of `Bins`.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Binning {
    Each(usize),
    Even(usize, f64, f64),
    Edges(Vec<f64>),
}

impl Binning {
    /// How many bins there are.
    pub fn count(&self) -> usize {
        match self {
            Binning::Each(count) | Binning::Even(count, ..) => *count,
            Binning::Edges(edges) => edges.len() - 1,
        }
    }

    /// The bin of a value, if it has one.
    pub fn bin(&self, value: f64) -> Option<usize> {
        match *self {
            Binning::Each(count) => (0.0..count as f64).contains(&value).then_some(value as usize),
            Binning::Even(count, low, high) => (low..high)
                .contains(&value)
                .then(|| (((value - low) * count as f64 / (high - low)).floor() as usize).min(count - 1)),
            Binning::Edges(ref edges) => edges.windows(2).position(|bin| (bin[0]..bin[1]).contains(&value)),
        }
    }
}

/// A reduction.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Reduction {
    Sum,
    CountNonZero,
    MinVal,
    MaxVal,
    MinMax,
    MinMaxLoc,
    ArgMin,
    ArgMax,
    Mean,
    MeanStdDev,
    StdDev,
    Histogram(Binning),
    Otsu,
    /// `distance` from a second expression, whose channels follow those of the first in each pixel.
    Distance(Id, Norm),
    /// A user's, on `u8`: the greatest value less the least.
    Span,
    /// A user's, on `u8`: whether a value is odd, the negated sum in 16 bits, and how many bits are set.
    Digest,
}

impl Reduction {
    /// The numbers of its result, in the order of their fields, or `None`.
    pub fn of(&self, ty: Type, pixels: &[(Point, Vec<Num>)]) -> Option<Vec<Expected>> {
        let channel = |c: usize| pixels.iter().map(move |(_, pixel)| pixel[c]);
        let floats = |c: usize| channel(c).map(Num::float).collect::<Vec<_>>();
        let each =
            |result: &dyn Fn(usize) -> Option<Expected>| (0..ty.channels).map(result).collect::<Option<Vec<_>>>();
        let numbers = |c: usize| channel(c).filter(|value| !value.is_nan());
        let least = || each(&|c| numbers(c).min_by(|a, b| a.order(*b)).map(Exactly));
        let greatest = || each(&|c| numbers(c).max_by(|a, b| a.order(*b)).map(Exactly));
        let means = || each(&|c| (!pixels.is_empty()).then(|| float_sum(&floats(c)).divided(pixels.len())));
        match self {
            Reduction::Sum if ty.kind.is_float() => each(&|c| Some(float_sum(&floats(c)))),
            Reduction::Sum => each(&|c| Some(Exactly(ty.kind.sum().wrap(channel(c).map(Num::int).sum())))),
            Reduction::CountNonZero => each(&|c| Some(Exactly(channel(c).filter(|v| v.is_non_zero()).count().into()))),
            Reduction::MinVal => least(),
            Reduction::MaxVal => greatest(),
            Reduction::MinMax => Some([least()?, greatest()?].concat()),
            Reduction::MinMaxLoc => {
                let ends = [least()?[0], greatest()?[0]];
                let first = ends.map(|end| pixels.iter().find(|(_, pixel)| end.allows(pixel[0])).unwrap().0);
                let places = first.into_iter().flat_map(|at| [at.row, at.col]).map(|index| Exactly(index.into()));
                Some(ends.into_iter().chain(places).collect())
            }
            Reduction::ArgMin => Some(Reduction::MinMaxLoc.of(ty, pixels)?[2..4].to_vec()),
            Reduction::ArgMax => Some(Reduction::MinMaxLoc.of(ty, pixels)?[4..].to_vec()),
            Reduction::Mean => means(),
            Reduction::MeanStdDev => {
                let deviations = Reduction::StdDev.of(ty, pixels)?;
                let unless_overflowed =
                    |(mean, deviation): (_, &_)| if let Anything = deviation { Anything } else { mean };
                let means = means()?.into_iter().zip(&deviations).map(unless_overflowed);
                Some(means.chain(deviations.clone()).chain([Exactly(pixels.len().into())]).collect())
            }
            Reduction::StdDev => each(&|c| (!pixels.is_empty()).then(|| deviation(&floats(c)))),
            Reduction::Otsu => (!pixels.is_empty()).then(|| vec![Exactly(otsu(channel(0)))]),
            Reduction::Span => {
                let values = || channel(0).map(Num::int);
                Some(vec![Exactly(Num::Int(values().max().unwrap_or(0) - values().min().unwrap_or(255)))])
            }
            Reduction::Digest => {
                let values = || channel(0).map(Num::int);
                let has_odd = values().any(|value| value % 2 == 1).into();
                let ones = Num::Int(values().map(|value| i128::from(value.count_ones())).sum());
                Some([has_odd, Kind::I16.wrap(-values().sum::<i128>()), ones].map(Exactly).to_vec())
            }
            Reduction::Histogram(binning) => {
                let mut counts = vec![0usize; binning.count()];
                channel(0).filter_map(|value| binning.bin(value.float())).for_each(|bin| counts[bin] += 1);
                Some(counts.into_iter().map(|count| Exactly(count.into())).collect())
            }
            Reduction::Distance(_, norm) => {
                let pairs =
                    pixels.iter().flat_map(|(_, both)| (0..ty.channels).map(|c| (both[c], both[ty.channels + c])));
                Some(vec![distance(*norm, ty.kind, pairs)])
            }
        }
    }
}

/// Neumaier's compensated sum: far nearer to the true sum than the slack that devices get.
fn true_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    let (mut sum, mut lost) = (0.0f64, 0.0);
    for term in terms {
        let next = sum + term;
        lost += if sum.abs() >= term.abs() { (sum - next) + term } else { (term - next) + sum };
        sum = next;
    }
    sum + lost
}

/// A float sum, within the documented bound.
pub fn float_sum(terms: &[f64]) -> Expected {
    let magnitude: f64 = terms.iter().filter(|term| term.is_finite()).map(|term| term.abs()).sum();
    if magnitude > 1e307 {
        Anything
    } else if terms.iter().all(|term| term.is_finite()) {
        Near(true_sum(terms.iter().copied()), 1e-12 * magnitude)
    } else {
        Exactly(Num::Float(terms.iter().sum()))
    }
}

fn deviation(values: &[f64]) -> Expected {
    let largest = values.iter().fold(0.0, |largest, value| value.abs().max(largest));
    if values.iter().any(|value| value.is_nan()) {
        return Exactly(Num::Float(f64::NAN));
    }
    if largest > 1e140 {
        return Anything;
    }
    let count = values.len() as f64;
    let mean = true_sum(values.iter().copied()) / count;
    let deviation = (true_sum(values.iter().map(|value| (value - mean).powi(2))) / count).sqrt();
    // A sum of squares less a squared sum would be off by 1e-8 of the largest value. Squares underflow below 1e-150.
    Near(deviation, 1e-10 * deviation + 1e-12 * largest + 1e-150)
}

fn distance(norm: Norm, kind: Kind, pairs: impl Iterator<Item = (Num, Num)>) -> Expected {
    let term = |(a, b): (Num, Num)| match (norm, a, b) {
        (Norm::Hamming, ..) => (kind.to_bits(a) ^ kind.to_bits(b)).count_ones().into(),
        (_, Num::Int(a), Num::Int(b)) => (a - b).abs() as f64,
        _ => (a.float() - b.float()).abs(),
    };
    let terms: Vec<f64> = pairs.map(term).collect();
    let largest = terms.iter().copied().fold(0.0, f64::max);
    let total = |term: &dyn Fn(f64) -> f64| match float_sum(&terms.iter().copied().map(term).collect::<Vec<_>>()) {
        Near(total, _) if !kind.is_float() && total < 2f64.powi(53) => Near(total, 0.0),
        total => total,
    };
    match norm {
        _ if terms.iter().any(|term| term.is_nan()) => Exactly(Num::Float(f64::NAN)),
        Norm::LInf => Near(largest, 0.0),
        Norm::L2Squared => total(&|term| term * term),
        Norm::L2 if largest == 0.0 || largest.is_infinite() => Near(largest, 0.0),
        Norm::L2 => match largest * true_sum(terms.iter().map(|term| (term / largest).powi(2))).sqrt() {
            root if root > 1e308 => Anything,
            root => Near(root, 1e-12 * root + f64::from_bits(1)),
        },
        _ => total(&|term| term),
    }
}
