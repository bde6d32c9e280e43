//! Users' reductions, against a fold of their own `step` on the host; and the check of their laws.

use fastrand::Rng;
use gridfuse::{GpuReduce, Result, check_laws, check_laws_on, prelude::*};
use gridfuse_tests::{assert_refused, device};

#[gpu_reduce(identity = 1)]
fn product(a: u32, b: u32) -> u32 {
    a * b
}

#[gpu_reduce(identity = [u8::MAX, 0])]
fn bounds(a: [u8; 2], b: [u8; 2]) -> [u8; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

#[gpu_reduce(identity = (false, i16::MIN))]
fn any_and_highest(a: (bool, i16), b: (bool, i16)) -> (bool, i16) {
    (a.0 || b.0, a.1.max(b.1))
}

#[gpu_fn]
fn flagged(value: u8) -> (bool, i16) {
    (value == 7, -(value as i16))
}

#[derive(Clone, Copy, Debug, PartialEq, GpuValue)]
struct Peak(u8, u32);

/// Nested state, with scalars of every width.
#[derive(Clone, Copy, Debug, PartialEq, GpuValue)]
struct Survey {
    seen: bool,
    quarters: [u16; 4],
    peak: Peak,
    moments: (i64, f64),
}

#[gpu_reduce]
impl Survey {
    fn identity() -> Self {
        Self { seen: false, quarters: [0; 4], peak: Peak(0, u32::MAX), moments: (0, 0.0) }
    }

    fn step(self, value: u8, row: u32, col: u32) -> Self {
        let moments = (row as i64 - col as i64 * value as i64, value as f64 * 0.25);
        let mut one = Self { seen: true, peak: Peak(value, (row << 16) + col), moments, ..Self::identity() };
        one.quarters[value as usize / 64] = 1;
        self.combine(one)
    }

    fn combine(mut self, other: Self) -> Self {
        for quarter in 0..4 {
            self.quarters[quarter] += other.quarters[quarter];
        }
        if other.peak.0 > self.peak.0 || (other.peak.0 == self.peak.0 && other.peak.1 < self.peak.1) {
            self.peak = other.peak;
        }
        let moments = (self.moments.0 + other.moments.0, self.moments.1 + other.moments.1);
        Self { seen: self.seen | other.seen, moments, ..self }
    }
}

/// Random bytes, on the host and on the device.
struct Image {
    size: Size,
    host: Vec<u8>,
    mat: Mat<u8>,
}

impl Image {
    fn random(rows: usize, cols: usize) -> Result<Image> {
        let mut host = vec![0; rows * cols];
        Rng::with_seed(cols as u64).fill(&mut host);
        Ok(Image { size: Size { rows, cols }, mat: device().upload((rows, cols), &host)?, host })
    }

    /// The survey of each tile, over the pixels that are not multiples of 3.
    fn surveys(&self, rows: usize, cols: usize) -> Vec<Survey> {
        let across = self.size.cols.div_ceil(cols);
        let mut tiles = vec![Survey::identity(); self.size.rows.div_ceil(rows) * across];
        for (index, &value) in self.host.iter().enumerate().filter(|(_, value)| *value % 3 != 0) {
            let (row, col) = (index / self.size.cols, index % self.size.cols);
            let tile = &mut tiles[row / rows * across + col / cols];
            *tile = tile.step(value, row as u32, col as u32);
        }
        tiles
    }
}

#[test]
fn every_kind_of_state_shares_a_launch_with_the_built_in_sinks() -> Result<()> {
    for (rows, cols) in [(0, 4), (1, 1), (3, 50), (41, 1001)] {
        let Image { host, mat, .. } = Image::random(rows, cols)?;
        let sinks =
            (product(mat.cast::<u32>() | 1), bounds(merge([&mat; 2])), any_and_highest(flagged(&mat)), sum(&mat));
        assert_eq!(explain(&sinks)?.launches(), rows.min(1));
        let expected = host.iter().fold((1, [255, 0], (false, i16::MIN), 0), |all, &value| {
            (
                product::host(all.0, u32::from(value) | 1),
                bounds::host(all.1, [value; 2]),
                any_and_highest::host(all.2, flagged::host(value)),
                all.3 + u64::from(value),
            )
        });
        assert_eq!(device().run(sinks)?, expected, "{rows}x{cols}");
    }
    Ok(())
}

#[test]
fn masks_and_groups() -> Result<()> {
    for (rows, cols) in [(1, 1), (37, 301), (700, 3)] {
        let image = Image::random(rows, cols)?;
        let survey = Survey::reduce(&image.mat, row_index(), col_index()).mask(&image.mat % 3);
        let (whole, by_row, by_col, by_tile) =
            device().run((survey, survey.per_row(), survey.per_col(), survey.per_tile((5, 2))))?;
        assert_eq!([whole], image.surveys(rows, cols)[..]);
        assert_eq!(by_row, image.surveys(1, cols));
        assert_eq!(by_col, image.surveys(rows, 1));
        assert_eq!(by_tile.as_slice(), image.surveys(5, 2));
    }
    Ok(())
}

#[test]
fn a_state_stays_on_the_device_as_one_pixel() -> Result<()> {
    let dev = device();
    let src = dev.upload((2, 3), &[5u8, 9, 7, 200, 0, 100])?;
    let (mut rows, mut mixed) = (dev.zeros::<[u8; 2]>((2, 1))?, dev.zeros::<[f32; 2]>((1, 1))?);
    let by_row = bounds(merge([&src; 2])).mask(&src).per_row();
    dev.run((by_row.write_to(&mut rows), any_and_highest(flagged(&src + 2)).write_to(&mut mixed)))?;
    assert_eq!((rows.to_vec()?, mixed.to_vec()?), (vec![[5, 9], [100, 200]], vec![[1.0, -2.0]]));

    let mut narrow = dev.zeros::<u8>((2, 1))?;
    assert_refused!(dev.run(by_row.write_to(&mut narrow)), InvalidParameter, "2", "channel");
    Ok(())
}

#[derive(Clone, Copy, GpuValue)]
struct Mean(f32, u32);

#[gpu_reduce]
impl Mean {
    fn identity() -> Self {
        Mean(0.0, 0)
    }
    fn step(self, value: f32) -> Self {
        Mean(self.0 + value / 3.0, self.1 + 1)
    }
    fn combine(self, other: Self) -> Self {
        Mean(self.0 + other.0, self.1 + other.1)
    }
    fn finish(&self) -> String {
        format!("{} over {}", self.0 * 3.0, self.1)
    }
}

#[test]
fn finish_runs_on_the_host_for_each_group() -> Result<()> {
    let dev = device();
    let src = dev.upload((2, 2), &[3.0f32, 6.0, -3.0, -9.0])?;
    assert_eq!(dev.run(Mean::reduce(&src).mask(src.gt(0.0)).per_row())?, ["9 over 2", "0 over 0"]);
    Ok(())
}

#[test]
fn lawful_reductions_pass_and_rounding_is_no_fault() -> Result<()> {
    check_laws::<product>()?;
    check_laws::<bounds>()?;
    check_laws::<any_and_highest>()?;
    check_laws::<Survey>()?;
    check_laws::<Mean>()
}

#[gpu_reduce(identity = 0)]
fn highest(a: i16, b: i16) -> i16 {
    a.max(b)
}

#[gpu_reduce(identity = 0)]
fn first_non_zero(a: u8, b: u8) -> u8 {
    if a == 0 { b } else { a }
}

#[gpu_reduce(identity = 0)]
fn clamped_sum(a: i8, b: i8) -> i8 {
    a.saturating_add(b)
}

#[derive(Clone, Copy, GpuValue)]
struct Checksum(u32);

#[gpu_reduce]
impl Checksum {
    fn identity() -> Self {
        Checksum(0)
    }
    fn step(self, byte: u8) -> Self {
        Checksum(self.0 * 31 + byte as u32)
    }
    fn combine(self, other: Self) -> Self {
        Checksum(self.0 + other.0)
    }
}

#[test]
fn each_broken_law_is_named() -> Result<()> {
    fn breaks<R: GpuReduce>(name: &str, law: &str) {
        assert_refused!(check_laws::<R>(), BrokenLaw, name, &format!("law of {law}"));
    }
    breaks::<highest>("highest", "identity");
    breaks::<first_non_zero>("first_non_zero", "commutativity");
    breaks::<clamped_sum>("clamped_sum", "associativity");
    breaks::<Checksum>("Checksum", "step");

    assert_refused!(check_laws_on::<highest>(&[-4]), BrokenLaw, "0 is not -4");
    assert_refused!(check_laws_on::<highest>(&[]), InvalidParameter, "samples");
    check_laws_on::<clamped_sum>(&[0, 1, 100])
}

/// The optimiser finds that this is `-b`.
#[gpu_fn]
fn roundabout_negation(a: i32, b: i32) -> i32 {
    (a - b) - a
}

/// NVIDIA's assembler loses the sign in `max(max(-a, b), c)`, unless it is kept from doing so.
#[test]
fn a_negation_before_extremes_keeps_its_sign() -> Result<()> {
    let (dev, size, mut rng) = (device(), (8, 64), Rng::with_seed(0));
    let hosts: [Vec<i32>; 3] = std::array::from_fn(|_| (0..512).map(|_| rng.i32(1..1000)).collect());
    let [a, b, c] = [0, 1, 2].map(|at| dev.upload(size, &hosts[at]));
    let (a, b, c) = (&a?, &b?, &c?);
    let expected =
        |f: fn(i32, i32, i32) -> i32| Vec::from_iter((0..512).map(|at| f(hosts[0][at], hosts[1][at], hosts[2][at])));
    let (greatest, least) = (expected(|_, b, c| b.max(c)), expected(|a, _, _| -a));

    assert_eq!(dev.eval(maximum(maximum(-a, b), c))?.to_vec()?, greatest);
    assert_eq!(dev.eval(minimum(minimum(-a, b), c))?.to_vec()?, least);
    assert_eq!(dev.eval(maximum(maximum(roundabout_negation(c, a), b), c))?.to_vec()?, greatest);
    assert_eq!(dev.eval(minimum(minimum(roundabout_negation(c, a), b), c))?.to_vec()?, least);
    assert_eq!(dev.run(max_val(-a))?, least.iter().copied().max());
    assert_eq!(dev.run(max_val(roundabout_negation(c, a)))?, least.iter().copied().max());
    let (window, border) = ((3, 3), Border::Replicate);
    assert_eq!(dev.eval(dilate(-a, window, border))?.to_vec()?, dev.eval(-erode(a, window, border))?.to_vec()?);
    Ok(())
}
