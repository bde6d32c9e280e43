//! A pipeline with images of its own. Several instances take turns, so that none finds its data in a cache.

use std::fmt::Debug;
use std::ops::Range;

use anyhow::{Context, Result};
use gridfuse::prelude::*;

use crate::data;
use crate::floor::Traffic;
use crate::queue::Queue;

/// Makes the images of one instance, and counts their bytes.
pub struct Stock {
    /// The size of the frame.
    pub size: Size,
    pub dev: Device,
    /// `None` leaves the images empty.
    next_seed: Option<u32>,
    held: Traffic,
}

/// A scalar with a range of values that images of it usually have.
pub trait Usual: Scalar {
    const RANGE: Range<f32>;
}

macro_rules! usual {
    ($($scalar:ty: $range:expr),*) => {$( impl Usual for $scalar { const RANGE: Range<f32> = $range; } )*};
}
usual!(u8: -0.5..255.5, u16: -0.5..4095.5, i16: -2048.0..2048.0, f16: 0.0..1.0, f32: 0.0..1.0, f64: 0.0..1.0);

impl Stock {
    pub fn random(dev: &Device, size: Size, seed: usize) -> Stock {
        Stock { dev: dev.clone(), next_seed: Some(16 * seed as u32), ..Stock::blank(size) }
    }

    pub fn blank(size: Size) -> Stock {
        Stock { size, dev: Device::cpu(), next_seed: None, held: Traffic { read: 0, written: 0 } }
    }

    /// The frame's size, times a fraction.
    pub fn scaled(&self, numerator: usize, denominator: usize) -> Size {
        let scale = |length: usize| (length * numerator).div_ceil(denominator);
        Size { rows: scale(self.size.rows), cols: scale(self.size.cols) }
    }

    /// The frame's size with three columns fewer, such as 1,917.
    pub fn narrow(&self) -> Size {
        Size { cols: self.size.cols - 3, ..self.size }
    }

    pub fn input<T: Pixel<Scalar: Usual>>(&mut self) -> Result<Mat<T>> {
        self.input_of(self.size)
    }

    pub fn input_of<T: Pixel<Scalar: Usual>>(&mut self, size: impl Into<Size>) -> Result<Mat<T>> {
        let size = size.into();
        self.draw(size, |dev, seed| {
            let scalars = uniform::<T::Scalar>(dev, Size { cols: size.cols * T::CHANNELS, ..size }, seed)?;
            dev.eval(scalars.view().reinterpret::<T>()?)
        })
    }

    /// Half of its pixels are set, at random.
    pub fn mask(&mut self) -> Result<Mat<u8>> {
        let size = self.size;
        self.draw(size, |dev, seed| data::MASK.image(dev, size, seed))
    }

    /// An input that is written too.
    pub fn state<T: Pixel<Scalar: Usual>>(&mut self) -> Result<Mat<T>> {
        self.held.written += bytes::<T>(self.size);
        self.input()
    }

    pub fn output<T: Pixel>(&mut self) -> Result<Mat<T>> {
        self.output_of(self.size)
    }

    pub fn output_of<T: Pixel>(&mut self, size: impl Into<Size>) -> Result<Mat<T>> {
        let size = size.into();
        self.held.written += bytes::<T>(size);
        Ok(self.dev.zeros(size)?)
    }

    /// An input that `make` draws from a seed.
    pub fn draw<T: Pixel>(
        &mut self,
        size: Size,
        make: impl FnOnce(&Device, u32) -> gridfuse::Result<Mat<T>>,
    ) -> Result<Mat<T>> {
        self.held.read += bytes::<T>(size);
        self.next_seed = self.next_seed.map(|seed| seed + 1);
        Ok(self.next_seed.map_or_else(|| self.dev.zeros(size), |seed| make(&self.dev, seed))?)
    }

    /// Says that only this share of the inputs so far is needed. A plan counts the whole of a sampled image.
    pub fn needs_only(&mut self, share: f64) {
        self.held.read = (self.held.read as f64 * share) as usize;
    }

    /// `call` owns the inputs, and makes one call that writes the outputs.
    pub fn instance<O: Outputs>(
        &self,
        outputs: O,
        call: impl Fn(Call<'_>, &mut O) -> Result<()> + 'static,
    ) -> Result<Instance> {
        Ok(Instance { body: Box::new((outputs, call)), held: self.held })
    }
}

fn bytes<T>(size: Size) -> usize {
    size.rows * size.cols * size_of::<T>()
}

fn uniform<S: Usual>(dev: &Device, size: Size, seed: u32) -> gridfuse::Result<Mat<S>> {
    let (arena, step) = (Arena::new(), (S::RANGE.end - S::RANGE.start) / 16_777_216.0);
    dev.eval(((data::bits(&arena, size, seed) >> 8).cast::<f32>() * step + S::RANGE.start).cast::<S>())
}

/// Takes the one call of a pipeline.
pub struct Call<'q>(&'q mut Queue);

impl Call<'_> {
    pub fn run<S: Sink<Output: Debug + 'static>>(self, sinks: S) -> Result<()> {
        self.0.fetch(sinks, |results| format!("{results:?}"))
    }
}

/// The images that a pipeline writes.
pub trait Outputs: 'static {
    fn printed(&self) -> Result<String>;
}

impl Outputs for () {
    fn printed(&self) -> Result<String> {
        Ok(String::new())
    }
}

impl<T: Pixel> Outputs for Mat<T> {
    fn printed(&self) -> Result<String> {
        Ok(format!("{:?}", self.to_vec()?))
    }
}

impl<A: Outputs, B: Outputs> Outputs for (A, B) {
    fn printed(&self) -> Result<String> {
        Ok(self.0.printed()? + &self.1.printed()?)
    }
}

trait Body {
    fn call(&mut self, queue: &mut Queue) -> Result<()>;
    fn outputs(&self) -> &dyn Outputs;
}

impl<O: Outputs, F: Fn(Call<'_>, &mut O) -> Result<()>> Body for (O, F) {
    fn call(&mut self, queue: &mut Queue) -> Result<()> {
        self.1(Call(queue), &mut self.0)
    }

    fn outputs(&self) -> &dyn Outputs {
        &self.0
    }
}

pub struct Instance {
    body: Box<dyn Body>,
    held: Traffic,
}

impl Instance {
    pub fn call(&mut self, queue: &mut Queue) -> Result<()> {
        self.body.call(queue)
    }

    /// Runs it, and prints its results and its outputs.
    pub fn outcome(&mut self, dev: &Device) -> Result<String> {
        let mut queue = Queue::on(dev);
        self.call(&mut queue)?;
        Ok(queue.result::<String>()? + " " + &self.body.outputs().printed()?)
    }

    pub fn plan(&mut self) -> Result<Plan> {
        let mut queue = Queue::explaining();
        self.call(&mut queue)?;
        queue.into_plans().pop().context("the pipeline made no call")
    }

    /// The plan's bytes, but never more than the images hold: an intermediate or a second read is no part of a floor.
    pub fn traffic(&mut self) -> Result<Traffic> {
        let plan = self.plan()?;
        let (read, written) = (plan.bytes_read() as usize, plan.bytes_written() as usize);
        Ok(Traffic { read: read.min(self.held.read), written: written.min(self.held.written) })
    }
}
