//! Matching in plain loops, and what a device's result must have in common with it.

use bytemuck::Pod;
use gridfuse::{Result, prelude::*};

use super::both_paths;

/// A pixel type that the reference can measure.
pub trait Element: Pixel + Pod {
    /// What the rounding of its sums may cost, relative.
    const ERROR: f64;
    fn channels(self) -> impl Iterator<Item = f64>;
    fn from_fn(channel: impl FnMut() -> f64) -> Self;
}

macro_rules! elements {
    ($($scalar:ty: $error:expr),*) => {$(
        impl Element for $scalar {
            const ERROR: f64 = $error;

            fn channels(self) -> impl Iterator<Item = f64> {
                [f64::from(self)].into_iter()
            }

            fn from_fn(mut channel: impl FnMut() -> f64) -> Self {
                channel() as $scalar
            }
        }
    )*};
}
elements!(u8: 0.0, i8: 0.0, i16: 0.0, f32: 1e-5, f64: 1e-12);

impl<T: Element, const N: usize> Element for [T; N]
where
    [T; N]: Pixel + Pod,
{
    const ERROR: f64 = T::ERROR;

    fn channels(self) -> impl Iterator<Item = f64> {
        self.into_iter().flat_map(T::channels)
    }

    fn from_fn(mut channel: impl FnMut() -> f64) -> Self {
        std::array::from_fn(|_| T::from_fn(&mut channel))
    }
}

pub fn measure<T: Element>(norm: Norm, a: &[T], b: &[T]) -> f64 {
    let sizes = a.iter().zip(b).flat_map(|(a, b)| a.channels().zip(b.channels())).map(|(a, b)| (a - b).abs());
    let bytes = bytemuck::cast_slice::<T, u8>;
    match norm {
        Norm::L1 => sizes.sum(),
        Norm::L2 => sizes.map(|size| size * size).sum::<f64>().sqrt(),
        Norm::L2Squared => sizes.map(|size| size * size).sum(),
        Norm::LInf => sizes.fold(0.0, |most: f64, size| if size > most || size.is_nan() { size } else { most }),
        Norm::Hamming => bytes(a).iter().zip(bytes(b)).map(|(a, b)| f64::from((a ^ b).count_ones())).sum(),
        _ => panic!("the reference does not know {norm:?}"),
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Goal {
    Nearest(usize),
    Within(f64),
    Matrix,
}

/// One call.
pub struct Case<T> {
    pub queries: Vec<Vec<T>>,
    pub trains: Vec<Vec<T>>,
    pub norm: Norm,
    pub goal: Goal,
    pub mask: Option<Vec<bool>>,
    /// For each side, the pixels before and after each row in its image.
    pub margins: [(usize, usize); 2],
    pub policy: Policy,
}

/// What a masked pair of a matrix keeps.
const UNTOUCHED: f64 = -7.0;

impl<T: Element> Case<T> {
    pub fn new(queries: Vec<Vec<T>>, trains: Vec<Vec<T>>, norm: Norm, goal: Goal) -> Self {
        Case { queries, trains, norm, goal, mask: None, margins: [(0, 0); 2], policy: Policy::default() }
    }

    /// Holds both paths against the reference, and against each other.
    pub fn check(&self) -> Result<()> {
        let truth = self.truth();
        let mut results = Vec::new();
        for dev in both_paths(self.policy) {
            let size = (self.queries.len(), self.trains.len());
            let (len, sides) = (self.queries[0].len(), [&self.queries, &self.trains]);
            let [query, train] = [0, 1].map(|side| {
                let (before, after) = self.margins[side];
                let pixel = |row: usize, col: usize| sides[side][row].get(col.wrapping_sub(before)).copied();
                dev.image(sides[side].len(), before + len + after, |row, col| {
                    pixel(row, col).unwrap_or(T::from_fn(|| 99.0))
                })
            });
            let (query, train) = (query?, train?);
            let [query, train] = [(&query, self.margins[0].0), (&train, self.margins[1].0)]
                .map(|(image, before)| image.roi(.., before..before + len));
            let (query, train, norm) = (query?, train?, self.norm);
            let mask = self.mask.as_ref().map(|flags| dev.upload(size, flags)).transpose()?;
            macro_rules! run {
                ($job:expr) => {
                    match &mask {
                        Some(mask) => dev.run($job.mask(mask))?,
                        None => dev.run($job)?,
                    }
                };
            }
            let matches = match self.goal {
                Goal::Nearest(k) => run!(knn_match(query, train, norm, k)),
                Goal::Within(radius) => run!(radius_match(query, train, norm, radius)),
                Goal::Matrix => {
                    let mut matrix = dev.image(size.0, size.1, |_, _| UNTOUCHED)?;
                    run!(distance_matrix(query, train, norm, &mut matrix));
                    for (pair, (found, expected)) in matrix.to_vec()?.into_iter().zip(&truth).enumerate() {
                        assert!(
                            Self::is_close(found, expected.unwrap_or(UNTOUCHED)),
                            "pair {pair}: {found}, {expected:?}"
                        );
                    }
                    return Ok(());
                }
            };
            assert_eq!((0..size.0).map(|query| matches.of(query).len()).sum::<usize>(), matches.len());
            truth
                .chunks(size.1)
                .enumerate()
                .for_each(|(query, truth)| self.check_query(query, matches.of(query), truth));
            results.push(matches);
        }
        assert!(results.iter().all(|matches| *matches == results[0]), "tensor cores changed the result");
        Ok(())
    }

    /// The distance of each pair that the mask allows.
    fn truth(&self) -> Vec<Option<f64>> {
        let pairs = self.queries.iter().flat_map(|query| self.trains.iter().map(move |train| (query, train)));
        let is_allowed = |pair: usize| self.mask.as_ref().is_none_or(|flags| flags[pair]);
        pairs.enumerate().map(|(pair, (a, b))| is_allowed(pair).then(|| measure(self.norm, a, b))).collect()
    }

    fn is_close(found: f64, expected: f64) -> bool {
        let is_near = expected.is_finite() && (found - expected).abs() <= T::ERROR * expected.abs();
        is_near || found == expected || found.is_nan() && expected.is_nan()
    }

    fn check_query(&self, query: usize, found: &[Match], truth: &[Option<f64>]) {
        let key = |found: &Match| (found.distance, found.train);
        assert!(found.is_sorted_by(|a, b| key(a) < key(b)), "out of order: {found:?}");
        let mut left_out: Vec<_> =
            truth.iter().map(|distance| distance.filter(|distance| !distance.is_nan())).collect();
        for found in found {
            let expected = left_out[found.train].take();
            let is_right =
                found.query == query && expected.is_some_and(|expected| Self::is_close(found.distance, expected));
            assert!(is_right, "{found:?}, expected {expected:?}");
        }
        let last = found.last();
        match self.goal {
            Goal::Nearest(k) => assert!(found.len() <= k),
            Goal::Within(radius) => assert!(last.is_none_or(|last| last.distance <= radius), "{last:?}"),
            Goal::Matrix => {}
        }
        for (train, distance) in left_out.iter().enumerate().filter_map(|(train, distance)| Some((train, (*distance)?)))
        {
            let at_most = distance * (1.0 + T::ERROR);
            let may_be_left_out = match (self.goal, last) {
                (Goal::Within(radius), _) => at_most > radius,
                (Goal::Nearest(k), Some(last)) if found.len() == k => {
                    let is_twin = self.trains[train] == self.trains[last.train];
                    (if is_twin { last.distance } else { at_most }, train) > key(last)
                }
                _ => false,
            };
            assert!(may_be_left_out, "query {query} lacks train row {train} at {distance}; its last is {last:?}");
        }
    }
}
