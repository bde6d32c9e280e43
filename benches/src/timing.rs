//! The method of `peers/timing.cuh`: a sweep of calls in one CUDA graph, and the median of seven replays.
//! The CPU and OpenCL are timed by the wall clock.

use std::time::Instant;

use anyhow::{Context, Result};
use cudarc::driver::result::{ctx, event, graph, stream};
use cudarc::driver::sys;
use gridfuse::{Device, Size};

use crate::lone;

const REPLAYS: usize = 7;
/// A sweep on the CPU has only as many calls as fit in this time. Calls that slow gain nothing from a cache.
const LONGEST_CPU_SWEEP_MICROS: f64 = 1e6;
const PAIRED_TURNS: usize = 21;

/// The calls in a sweep: 8 on the large image and 64 at 4K, as the peers make. The CPU makes just enough
/// for images of bytes to rotate through 256 MB.
pub fn calls(dev: &Device, size: Size) -> usize {
    let [on_gpu, on_cpu] = match size.rows * size.cols {
        ..0x100_0000 => [64, 33],
        0x100_0000..0x400_0000 => [16, 9],
        0x400_0000..0x800_0000 => [8, 4],
        _ => [8, 1],
    };
    if dev.is_gpu() { on_gpu } else { on_cpu }
}

/// Whether it has graphs and takes kernels in CUDA. Asking for its raw stream would change how it waits.
pub fn is_cuda(dev: &Device) -> bool {
    dev.to_string().starts_with("cuda")
}

/// How a GPU goes from one call of a sweep to the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Spacing {
    /// A call may start while the one before it finishes.
    BackToBack,
    /// A call starts when the one before it has ended.
    Lone,
}

/// The median time of a call, over sweeps of `call(0)` to `call(calls - 1)`.
pub fn median_micros(dev: &Device, calls: usize, call: &mut dyn FnMut(usize) -> Result<()>) -> Result<f64> {
    spaced_micros(dev, calls, Spacing::BackToBack, call)
}

/// [`median_micros`], with a choice of spacing.
pub fn spaced_micros(
    dev: &Device,
    calls: usize,
    spacing: Spacing,
    call: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<f64> {
    let first = micros_of(|| call(0))?;
    dev.synchronize()?;
    let calls = if dev.is_gpu() { calls } else { calls.min((LONGEST_CPU_SWEEP_MICROS / first).ceil() as usize) };
    let seconds = if is_cuda(dev) {
        let graph = Graph::capture(bind(dev)?, calls, spacing, call)?;
        (0..REPLAYS).map(|_| graph.replay()).collect::<Result<Vec<_>>>()?
    } else {
        let timed = |_| {
            let start = Instant::now();
            (0..calls).try_for_each(&mut *call)?;
            dev.synchronize()?;
            Ok(start.elapsed().as_secs_f64())
        };
        (0..REPLAYS).map(timed).collect::<Result<Vec<_>>>()?
    };
    Ok(median(seconds) * 1e6 / calls as f64)
}

/// The times of two forms of a call, by the wall clock. They take turns, so that other work on the machine slows both
/// alike, and the turn with the median ratio counts.
pub fn micros_in_turn(call: &mut dyn FnMut(usize, usize) -> Result<()>) -> Result<[f64; 2]> {
    let mut turns = [[0.0; 2]; PAIRED_TURNS];
    for (turn, times) in turns.iter_mut().enumerate() {
        for form in [turn % 2, 1 - turn % 2] {
            times[form] = micros_of(|| call(form, turn))?;
        }
    }
    turns.sort_by(|a, b| (a[0] / a[1]).total_cmp(&(b[0] / b[1])));
    Ok(turns[PAIRED_TURNS / 2])
}

pub fn micros_of(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work().map(|()| start.elapsed().as_secs_f64() * 1e6)
}

/// Of an even number of values, the lower of the middle two.
pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[(values.len() - 1) / 2]
}

/// The device's stream, with its context made current on this thread. Valid while `dev` lives.
pub fn bind(dev: &Device) -> Result<sys::CUstream> {
    let stream = dev.raw_stream().context("the CPU device has no stream")?.cast();
    let mut context = std::ptr::null_mut();
    // SAFETY: `dev` keeps its stream alive, and with it the stream's context.
    unsafe {
        sys::cuStreamGetCtx(stream, &mut context).result()?;
        ctx::set_current(context)?;
    }
    Ok(stream)
}

/// Lives within [`spaced_micros`], whose caller holds the stream and every buffer that the graph names.
struct Graph {
    stream: sys::CUstream,
    exec: sys::CUgraphExec,
    start: Event,
    stop: Event,
}

impl Graph {
    fn capture(
        stream: sys::CUstream,
        calls: usize,
        spacing: Spacing,
        call: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Graph> {
        let (start, stop) = (Event::new()?, Event::new()?);
        // SAFETY: the stream is alive.
        unsafe { stream::begin_capture(stream, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED) }?;
        let mut ends = Vec::new();
        let swept = (0..calls).try_for_each(|turn| {
            call(turn)?;
            if spacing == Spacing::Lone {
                // SAFETY: the stream is alive.
                ends.extend(unsafe { lone::last_nodes(stream) }?);
            }
            anyhow::Ok(())
        });
        // SAFETY: as above. The capture ends after a failed sweep too, or the stream would stay unusable.
        let captured = unsafe { stream::end_capture(stream) };
        swept.context("capturing the calls")?;
        let captured = captured.context("ending the capture")?;
        // SAFETY: the graph was just made, and an executable graph does not need the one that it came from.
        let exec = unsafe {
            let spaced = if spacing == Spacing::Lone { lone::wait_in_full(captured, &ends) } else { Ok(()) };
            let exec = spaced.and_then(|()| Ok(graph::instantiate(captured, sys::CUgraphInstantiate_flags(0))?));
            graph::destroy(captured)?;
            exec?
        };
        Ok(Graph { stream, exec, start, stop })
    }

    /// Seconds for one replay.
    fn replay(&self) -> Result<f64> {
        // SAFETY: the stream, the graph, its buffers and the events are alive, and the replay ends in this block.
        let millis = unsafe {
            event::record(self.start.0, self.stream)?;
            graph::launch(self.exec, self.stream)?;
            event::record(self.stop.0, self.stream)?;
            event::synchronize(self.stop.0)?;
            event::elapsed(self.start.0, self.stop.0)?
        };
        Ok(f64::from(millis) / 1e3)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is the only handle to the graph.
        let _ = unsafe { graph::exec_destroy(self.exec) };
    }
}

struct Event(sys::CUevent);

impl Event {
    fn new() -> Result<Event> {
        Ok(Event(event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)?))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is the only handle to the event.
        let _ = unsafe { event::destroy(self.0) };
    }
}
