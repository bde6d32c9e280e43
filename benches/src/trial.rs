//! One run of a workload, at one size and in one form: set up, check, then time.

use anyhow::{Context, Result};
use gridfuse::{Device, Mat, Pixel, Plan, Size};

use crate::data::{self, Fill, Input, Rotation};
use crate::queue::Queue;
use crate::stated::Stated;
use crate::timing::{self, Spacing};
use crate::workloads::Workload;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Fused,
    /// Each stage is stored, and each sink is a call. A workload of one stage has the same calls in both forms.
    Unfused,
}

/// Checks the workload's result, then gives its microseconds a call.
pub fn time(dev: &Device, workload: &Workload, size: Size, form: Form) -> Result<f64> {
    time_with(dev, size, form, &workload.run)
}

/// [`time`], for a workload that is made at run time.
pub fn time_with(dev: &Device, size: Size, form: Form, run: &dyn Fn(&mut Trial) -> Result<()>) -> Result<f64> {
    Trial::new(dev.clone(), size, form, Goal::Time(Spacing::BackToBack)).micros_of(run)
}

/// [`time`], for fused calls that do not overlap each other.
pub fn time_lone(dev: &Device, workload: &Workload, size: Size) -> Result<f64> {
    Trial::new(dev.clone(), size, Form::Fused, Goal::Time(Spacing::Lone)).micros_of(&workload.run)
}

/// What a GPU would do for each call that the workload makes.
pub fn plans(workload: &Workload, size: Size, form: Form) -> Result<Vec<Plan>> {
    let mut trial = Trial::new(Device::cpu(), size, form, Goal::Explain);
    (workload.run)(&mut trial)?;
    Ok(trial.plans)
}

/// Checks the workload's result, and no more.
#[cfg(test)]
pub fn check(dev: &Device, workload: &Workload, size: Size, form: Form) -> Result<()> {
    (workload.run)(&mut Trial::new(dev.clone(), size, form, Goal::Check))
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    #[cfg_attr(not(test), expect(dead_code))]
    Check,
    Time(Spacing),
    Explain,
}

/// The copies of each image of a set, and its pixels.
type ImageSet<T> = (Vec<Rotation<T>>, Vec<Vec<T>>);

/// Gives a workload its images, and measures it.
pub struct Trial {
    pub dev: Device,
    pub size: Size,
    pub form: Form,
    goal: Goal,
    next_seed: u32,
    micros: Option<f64>,
    plans: Vec<Plan>,
}

impl Trial {
    fn new(dev: Device, size: Size, form: Form, goal: Goal) -> Trial {
        Trial { dev, size, form, goal, next_seed: 1, micros: None, plans: Vec::new() }
    }

    fn micros_of(mut self, run: &dyn Fn(&mut Trial) -> Result<()>) -> Result<f64> {
        run(&mut self)?;
        self.micros.context("the workload measured nothing")
    }

    fn copies<T>(&self, size: Size) -> usize {
        match self.goal {
            Goal::Time(_) => {
                data::copies(size.rows * size.cols * size_of::<T>()).min(timing::calls(&self.dev, self.size))
            }
            Goal::Check | Goal::Explain => 1,
        }
    }

    pub fn input<T: Pixel>(&mut self, fill: Fill<T>) -> Result<Input<T>> {
        self.input_of(self.size, fill)
    }

    pub fn input_of<T: Pixel>(&mut self, size: Size, fill: Fill<T>) -> Result<Input<T>> {
        let seed = self.next_seed;
        self.next_seed += self.copies::<T>(size) as u32;
        let image = |seed| match self.goal {
            Goal::Check | Goal::Time(_) => fill.image(&self.dev, size, seed),
            Goal::Explain => self.dev.zeros(size),
        };
        Ok(Input { images: Rotation((seed..self.next_seed).map(image).collect::<Result<_, _>>()?), seed, fill })
    }

    /// Copies of the image that `make` gives, and its pixels. A trial that only explains makes no pixels.
    pub fn uploaded<T: Pixel>(&self, size: Size, make: Stated<T>) -> Result<(Rotation<T>, Vec<T>)> {
        if self.goal == Goal::Explain {
            return Ok((self.output(size)?, Vec::new()));
        }
        let pixels = make(size)?;
        let images = (0..self.copies::<T>(size)).map(|_| self.dev.upload(size, &pixels));
        Ok((Rotation(images.collect::<Result<_, _>>()?), pixels))
    }

    /// Copies of a set of images, and their pixels. `make` gets the number and the size of each.
    pub fn uploaded_set<T: Pixel>(
        &self,
        sizes: &[Size],
        make: impl Fn(usize, Size) -> Result<Vec<T>>,
    ) -> Result<ImageSet<T>> {
        let copies = self.copies::<T>((1, sizes.iter().map(|size| size.rows * size.cols).sum()).into());
        let one = |(index, &size): (usize, &Size)| {
            if self.goal == Goal::Explain {
                return Ok((self.output(size)?, Vec::new()));
            }
            let pixels = make(index, size)?;
            Ok((Rotation((0..copies).map(|_| self.dev.upload(size, &pixels)).collect::<Result<_, _>>()?), pixels))
        };
        sizes.iter().enumerate().map(one).collect()
    }

    pub fn output<T: Pixel>(&self, size: impl Into<Size>) -> Result<Rotation<T>> {
        let size = size.into();
        Ok(Rotation((0..self.copies::<T>(size)).map(|_| self.dev.zeros(size)).collect::<Result<_, _>>()?))
    }

    /// A stage of the unfused form. It is allocated ahead so that a graph can hold the calls, and it does
    /// not rotate: `eval` would get the same memory back from the pool each time.
    pub fn stage<T: Pixel>(&self, size: impl Into<Size>) -> Result<Mat<T>> {
        Ok(self.dev.zeros(if self.form == Form::Unfused { size.into() } else { Size::default() })?)
    }

    /// `call` enqueues the workload once, on the images of the given turn. `check` sees what turn 0 left.
    pub fn measure<O>(
        &mut self,
        mut outputs: O,
        mut call: impl FnMut(&mut Queue, &mut O, usize) -> Result<()>,
        check: impl FnOnce(Queue, &O) -> Result<()>,
    ) -> Result<()> {
        let mut queue = if self.goal == Goal::Explain { Queue::explaining() } else { Queue::on(&self.dev) };
        call(&mut queue, &mut outputs, 0)?;
        if self.goal == Goal::Explain {
            self.plans = queue.into_plans();
            return Ok(());
        }
        check(queue, &outputs)?;
        let Goal::Time(spacing) = self.goal else { return Ok(()) };

        let mut queue = Queue::on(&self.dev);
        let calls = timing::calls(&self.dev, self.size);
        let mut call = |turn| call(&mut queue, &mut outputs, turn);
        self.micros = Some(timing::spaced_micros(&self.dev, calls, spacing, &mut call)?);
        Ok(())
    }
}
