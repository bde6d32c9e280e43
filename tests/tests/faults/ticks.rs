//! A video service's whole tick: frames to a tensor, a detector's output to boxes, and the boxes to crops.

use std::ops::Range;

use gridfuse::Result;
use gridfuse::prelude::*;

use crate::support::child::{Child, serve};
use crate::support::driver::{self, enter_primary_context};
use crate::support::graph::Graph;
use crate::support::{cuda, is_emulated, memory_in_use};

const TICKS: usize = 10_000;
/// By then scratch has grown to what the largest tick needs.
const EARLY_TICKS: usize = 1000;
const MAX_FRAMES: usize = 6;
const SIDE: usize = 8;
const ANCHORS: usize = 40;
const MAX_BOXES: usize = 3;
const FRAME: Size = Size { rows: 40, cols: 70 };

#[gpu_fn]
fn anchor_box(anchor: u32) -> [f32; 4] {
    let left = (anchor / 2 * 3) as f32;
    [left, 0.0, left + 3.0, 4.0 + (anchor % 2) as f32]
}

struct Service {
    device: Device,
    camera: Mat<[u8; 3]>,
    scores: Mat<f32>,
    tensor: Mat<f32>,
    boxes: Vec<List<[f32; 4]>>,
    chips: Mat<[u8; 3]>,
}

impl Service {
    fn new(device: &Device) -> Result<Service> {
        let mut service = Service {
            device: device.clone(),
            camera: device.zeros(FRAME)?,
            scores: device.zeros((MAX_FRAMES, ANCHORS))?,
            tensor: device.zeros((MAX_FRAMES * 3 * SIDE, SIDE))?,
            boxes: (0..MAX_FRAMES).map(|_| device.list(MAX_BOXES)).collect::<Result<_>>()?,
            chips: device.zeros((MAX_FRAMES * MAX_BOXES * SIDE, SIDE))?,
        };
        service.film(1)?;
        Ok(service)
    }

    fn film(&mut self, scene: u32) -> Result<()> {
        let noise = (row_index() * 131 + col_index() * 37 + 5) * scene % 251;
        self.device.run((
            store(merge((noise, noise / 2, noise / 3)).cast::<u8>(), &mut self.camera),
            store(noise.cast::<f32>() / 251.0, &mut self.scores),
        ))?;
        Ok(())
    }

    /// Each window of the camera stands for a frame.
    fn tick(&mut self, windows: &[[Range<usize>; 2]]) -> Result<()> {
        let view = |[rows, cols]: &[Range<usize>; 2]| self.camera.roi(rows.clone(), cols.clone());
        let frames = windows.iter().map(view).collect::<Result<Vec<_>>>()?;
        let slabs = frames.iter().zip(self.tensor.row_chunks_mut(3 * SIDE)?);
        self.device.run(batch(slabs.map(|(&frame, slab)| {
            store_planar(letterbox(frame, (SIDE, SIDE), Inter::LinearAntialias, [114; 3]).cast::<f32>(), 1, slab)
        })))?;
        let (corners, lists) = (anchor_box(col_index()), self.scores.row_chunks(1)?.zip(&mut self.boxes));
        self.device.run(batch(
            lists
                .take(frames.len())
                .map(|(score, list)| nms(corners, corners, score, 0.5, MAX_BOXES).mask(score.gt(0.25)).write_to(list)),
        ))?;
        let slabs = frames.iter().zip(&self.boxes).zip(self.chips.row_chunks_mut(MAX_BOXES * SIDE)?);
        self.device.run(batch(slabs.map(|((&frame, boxes), slab)| {
            store(crop_boxes(frame, boxes, (SIDE, SIDE), Inter::Linear, Border::Replicate), slab)
        })))?;
        Ok(())
    }

    fn agrees_with(&self, other: &Service) -> Result<bool> {
        Ok(self.tensor.to_vec()? == other.tensor.to_vec()? && self.chips.to_vec()? == other.chips.to_vec()?)
    }
}

fn random_windows(rng: &mut fastrand::Rng, count: usize) -> Vec<[Range<usize>; 2]> {
    let mut range = |all: usize| {
        let len = rng.usize(1..=all);
        let first = rng.usize(..=all - len);
        first..first + len
    };
    (0..count).map(|_| [range(FRAME.rows), range(FRAME.cols)]).collect()
}

fn ticks_compile_nothing_and_keep_no_memory(device: &str) {
    serve(|_| {
        let (device, mut rng) = (Device::best()?, fastrand::Rng::with_seed(17));
        let mut service = Service::new(&device)?;
        service.tick(&random_windows(&mut rng, 1))?;
        if device.is_gpu() && is_emulated() {
            driver::set(c"dry", 1);
        }
        service.device = device.without_compiling();
        let mut levels_after = |ticks: usize| {
            for _ in 0..ticks {
                let count = rng.usize(..=MAX_FRAMES);
                service.tick(&random_windows(&mut rng, count))?;
            }
            device.synchronize().map(|()| memory_in_use(&device))
        };
        let (early, late) = (levels_after(EARLY_TICKS)?, levels_after(TICKS - EARLY_TICKS)?);
        for (&(name, early, noise), &(_, late, _)) in early.iter().zip(&late) {
            assert!(late <= early + noise.max(early / 8), "{name} grows from {early} to {late}");
        }
        Ok("level".into())
    });
    assert_eq!(Child::new("").with("GRIDFUSE_DEVICE", device).answer(), "level");
}

#[test]
fn ticks_of_any_counts_and_sizes_on_the_cpu() {
    if is_emulated() {
        return gridfuse_tests::skip("the emulator plays no part in it");
    }
    ticks_compile_nothing_and_keep_no_memory("cpu");
}

#[test]
fn ticks_of_any_counts_and_sizes_on_a_gpu() {
    let Some(_turn) = cuda() else { return };
    ticks_compile_nothing_and_keep_no_memory("cuda");
}

#[test]
fn a_whole_tick_is_one_graph() {
    serve(|_| {
        let (device, mut rng) = (Device::best()?, fastrand::Rng::with_seed(3));
        let (mut service, mut reference) = (Service::new(&device)?, Service::new(&Device::cpu())?);
        let (windows, others) = (random_windows(&mut rng, MAX_FRAMES), random_windows(&mut rng, 2));
        service.tick(&others)?;
        let stream = device.raw_stream().unwrap();
        enter_primary_context();
        let (graph, ()) = Graph::capture(stream, || service.tick(&windows))?;
        let mut agreements = Vec::new();
        for scene in [2, 3] {
            // A later batch must not take the memory that holds the graph's items.
            service.tick(&others)?;
            service.film(scene)?;
            reference.film(scene)?;
            reference.tick(&windows)?;
            agreements.push(service.agrees_with(&reference)?);
            graph.replay();
            agreements.push(service.agrees_with(&reference)?);
        }
        Ok(format!("{agreements:?}"))
    });
    let Some(_turn) = cuda() else { return };
    assert_eq!(Child::new("").answer(), "[false, true, false, true]");
}
