//! Running a sink: the checks that the borrow checker makes for a typed one, and the copies that odd strides need.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::expr::Op;
use super::image::in_use;
use super::layout::{CHANNEL, COL, IMAGE, Layout, ROW, USUAL_AXES};
use super::overlap::{Footprint, any_conflict};
use super::sink::{Action, Body, Collection, Issued};
use super::strided::cut_for_views;
use super::table::store_of;
use super::{Expr, Image, Sink, Value};
use crate::expr::Region;
use crate::{Device, Error, Pending, Plan, Result, explain};

/// The parts of a destination with odd strides that one call writes.
const PARTS_AT_ONCE: usize = 1 << 16;

/// The images of a sink, each with whether it is written. None conflicts with another.
#[derive(Default)]
pub(super) struct Uses {
    images: SmallVec<[(Image, bool); 4]>,
    has_inputs: bool,
}

impl Uses {
    fn of(sink: &Sink) -> Result<Uses> {
        let mut uses = Uses::default();
        match &sink.0.body {
            Body::Many(_, sinks) => sinks.iter().try_for_each(|sink| uses.add(sink))?,
            Body::One(one) => {
                uses.add_sources(one.expressions());
                let mut written = SmallVec::<[&Image; 2]>::from_iter(&one.destinations);
                match &one.action {
                    Action::Update { sinks, .. } => uses.add(sinks)?,
                    Action::List { target: Some(list), .. } => written.push(&list.words),
                    _ => {}
                }
                for image in written {
                    check_writable(one.name, image)?;
                    uses.images.push((image.clone(), true));
                }
            }
        }
        // Those of one memory come together, with any that is written first.
        uses.images.sort_unstable_by_key(|(image, is_written)| (image.identity().0, !is_written, image.layout.address));
        uses.images.dedup_by(|a, b| !a.1 && !b.1 && a.0.identity() == b.0.identity());
        uses.check_apart(sink.name())?;
        Ok(uses)
    }

    fn add(&mut self, sink: &Sink) -> Result<()> {
        let own = sink.uses()?;
        self.images.extend(own.images.iter().cloned());
        self.has_inputs |= own.has_inputs;
        Ok(())
    }

    fn add_sources<'a>(&mut self, roots: impl IntoIterator<Item = &'a Expr>) {
        Expr::walk(roots, |node| match &node.op {
            Op::Source(image) | Op::Apply { memory: Some(image), .. } => self.images.push((image.clone(), false)),
            Op::Input { .. } => self.has_inputs = true,
            Op::Plain(_) | Op::Old(_) | Op::Apply { .. } => {}
        });
    }

    fn check_apart(&self, name: &'static str) -> Result<()> {
        let operation = if name == "several" { "run" } else { name };
        let Some((written, _)) = self.images.iter().find(|(_, is_written)| *is_written) else { return Ok(()) };
        // Images on two devices are refused later, whatever their addresses.
        let rivals = self
            .images
            .iter()
            .filter(|(it, _)| !it.layout.is_empty() && it.device().place() == written.device().place());
        if any_conflict(rivals.map(|(image, is_written)| (Footprint::of(*image.layout), *is_written)).collect()) {
            let reason = "it overlaps another image of the same call; to change an image in place, use `update`";
            return Err(Error::invalid(operation, "destination", reason));
        }
        Ok(())
    }
}

fn check_writable(operation: &'static str, image: &Image) -> Result<()> {
    if !image.memory.is_writable {
        return Err(Error::invalid(operation, "destination", "it is read-only"));
    }
    if !image.layout.is_empty() && Footprint::of(*image.layout).may_repeat() {
        return Err(Error::invalid(operation, "destination", "its strides make it overlap itself"));
    }
    Ok(())
}

/// For each destination that cannot be a view, that and the copy that is written in its place.
#[derive(Default)]
pub(super) struct Staged(FxHashMap<(usize, Layout), [Image; 2]>);

impl Staged {
    fn new(uses: &Uses, device: &Device) -> Result<Staged> {
        let odd = uses.images.iter().filter(|(image, is_written)| *is_written && image.layout.pitch().is_none());
        let stage = |(image, _): &(Image, bool)| {
            let copy = Image::for_pixels(device, image.kind(), image.layout.size())?;
            Ok((image.identity(), [image.clone(), copy]))
        };
        odd.map(stage).collect::<Result<_>>().map(Staged)
    }

    pub fn region<'a>(&'a self, image: &'a Image) -> Region<'a> {
        let own = image.region(*image.layout);
        own.or_else(|| self.0.get(&image.identity()).and_then(|[_, copy]| copy.region(*copy.layout)))
            .expect("it is staged")
    }

    /// A sink may leave some pixels as they were.
    fn fill(&self, device: &Device) -> Result<()> {
        self.0.values().try_for_each(|[image, copy]| copy_views(device, image, copy, &[[*image.layout, *copy.layout]]))
    }

    fn write_back(&self, device: &Device) -> Result<()> {
        self.0.values().try_for_each(|[image, copy]| {
            let (len, mut pairs) = (image.layout.len, Vec::new());
            let stack = Layout::dense(copy.layout.address, copy.layout.bytes, &[IMAGE, ROW, COL, CHANNEL], &len);
            cut_for_views(stack, *image.layout, &mut pairs);
            pairs.chunks(PARTS_AT_ONCE).try_for_each(|pairs| copy_views(device, copy, image, pairs))
        })
    }
}

/// Copies parts of one image to parts of another that are views. The caller has borrowed both.
fn copy_views(device: &Device, src: &Image, dst: &Image, pairs: &[[Layout; 2]]) -> Result<()> {
    let store = |&[from, to]: &[Layout; 2]| {
        let to = Layout { axes: USUAL_AXES[3], ..to };
        store_of("store", Expr::of_image("store", &src.with(from))?, &dst.with(to))
    };
    let sink = Sink::many(Collection::Vec, pairs.iter().map(store).collect::<Result<_>>()?)?;
    device.run(Issued { sink: &sink, staged: &Staged::default() }).map(drop)
}

impl Sink {
    fn uses(&self) -> Result<&Uses> {
        self.0.uses.get_or_init(|| Uses::of(self)).as_ref().map_err(Error::clone)
    }

    /// The images that it reads or writes. It is an error if they conflict.
    pub fn images(&self) -> Result<impl Iterator<Item = &Image>> {
        Ok(self.uses()?.images.iter().map(|(image, _)| image))
    }

    /// [`Device::run`].
    pub fn run(&self, device: &Device) -> Result<Value> {
        self.issue(device, |issued| device.run(issued))
    }

    /// [`Device::submit`].
    pub fn submit(&self, device: &Device) -> Result<Pending<Value>> {
        self.issue(device, |issued| device.submit(issued))
    }

    /// [`Device::explain`], or with no device, [`explain`].
    pub fn explain(&self, device: Option<&Device>) -> Result<Plan> {
        let uses = self.uses()?;
        let staged = uses.images.first().map(|(image, _)| Staged::new(uses, image.device())).transpose()?;
        let issued = Issued { sink: self, staged: &staged.unwrap_or_default() };
        device.map_or_else(|| explain(&issued), |device| device.explain(&issued))
    }

    fn issue<R>(&self, device: &Device, start: impl FnOnce(Issued<'_>) -> Result<R>) -> Result<R> {
        let uses = self.uses()?;
        if uses.has_inputs {
            return Err(Error::invalid("run", "operand", "an `input` has pixels only a chunk at a time"));
        }
        let (mut reading, mut writing) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 4]>::new());
        for same in uses.images.chunk_by(|a, b| Arc::ptr_eq(&a.0.memory, &b.0.memory)) {
            match (&same[0].0.memory.borrow, same[0].1) {
                (borrow, true) => writing.push(borrow.try_write().ok_or_else(|| in_use("run"))?),
                (borrow, false) => reading.push(borrow.try_read().ok_or_else(|| in_use("run"))?),
            }
        }
        let staged = Staged::new(uses, device)?;
        staged.fill(device)?;
        let result = start(Issued { sink: self, staged: &staged })?;
        staged.write_back(device).map(|()| result)
    }
}

impl Expr {
    /// The images that it reads.
    pub fn images(&self) -> Vec<Image> {
        let mut uses = Uses::default();
        uses.add_sources([self]);
        uses.images.into_iter().map(|(image, _)| image).collect()
    }

    /// [`Device::eval`].
    pub fn eval(&self, device: &Device) -> Result<Image> {
        let (store, image) = self.to_store(device)?;
        store.run(device).map(|_| image)
    }

    /// A store to a new image, which holds nothing until that has run.
    pub(super) fn to_store(&self, device: &Device) -> Result<(Sink, Image)> {
        let size = self.extent()?.size().ok_or(Error::NoSize { operation: "eval" })?;
        let image = Image::for_pixels(device, self.kind(), size)?;
        Ok((store_of("eval", self.clone(), &image)?, image))
    }
}
