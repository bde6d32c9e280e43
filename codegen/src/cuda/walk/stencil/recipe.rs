//! How a thread computes some values at a patch, whatever its shape.
//!
//! Arithmetic on taps is [unrolled](super::unrolled) over the whole patch. The rest, such as gathers, loops and the
//! sinks' own steps, is written once for a lane.

use rustc_hash::FxHashSet;

use super::row_loop::RowLoop;
use super::stages::{Stage, Stages, is_arithmetic, varying};
use super::unrolled::{Form, Formula, Shape, Tally, Unrolled};
use crate::cuda::plan::Survey;
use crate::cuda::plan::survey::direct_views;
use crate::ir::{Bundle, Frame, Graph, Node, Pass, Type, Value, View};

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub formula: Formula,
    /// The planes that the formula fills by itself.
    pub planes: Vec<usize>,
    /// The pixels that it packs for the sinks.
    pub chunks: Vec<Bundle>,
    /// What it gives to each lane.
    pub handed: Bundle,
    /// What each lane computes from that.
    pub rest: Bundle,
    /// The images that it loads at the very pixel.
    pub views: Vec<View>,
    /// Every plane that it reads, with the plane's frame as the patch sees it.
    pub read: Vec<(usize, Frame)>,
    /// The planes that it reads at run-time offsets, with how far.
    pub probed: Vec<(usize, [u8; 2])>,
    /// The loops over those that its lanes take together.
    pub loops: Vec<RowLoop>,
    /// Each pixel may loop for long by itself.
    pub diverges: bool,
    /// The pixels that each lane gathers.
    pub gathers: u32,
    /// What a lane runs for `rest`, and the instructions of its code.
    pub lane: (Tally, f64),
    outputs: Vec<Vec<Form>>,
}

impl Recipe {
    pub fn of_stage(graph: &Graph, stages: &Stages, stage: &Stage) -> Recipe {
        let values = stages.values(stage);
        let by_lanes = needs_lanes(graph, &values);
        let (rest, planes): (Vec<usize>, Vec<usize>) =
            stage.planes.iter().partition(|&&plane| by_lanes.contains(&stages.planes[plane].value));
        let rest = rest.iter().map(|&plane| stages.planes[plane].value).collect();
        Recipe::new(graph, stages, stage.reach.frame, planes, Vec::new(), rest)
    }

    pub fn of_sinks(pass: &Pass, survey: &Survey, stages: &Stages) -> Recipe {
        let (graph, all) = (&pass.graph, pass.pixel_values());
        let (by_lanes, tapped) = (needs_lanes(graph, &all), tap_dependents(graph, &all));
        let (mut chunks, mut rest) = (Vec::new(), Vec::new());
        for (sink, demand) in pass.sinks.iter().zip(&survey.demands) {
            let has = |values: &FxHashSet<Value>| demand.data.iter().any(|value| values.contains(value));
            match demand.stored.is_some() && has(&tapped) && !has(&by_lanes) {
                true if chunks.contains(&demand.data) => {}
                true => chunks.push(demand.data.clone()),
                false => rest.extend(sink.pixel_values()),
            }
        }
        Recipe::new(graph, stages, Frame::default(), Vec::new(), chunks, rest)
    }

    fn new(
        graph: &Graph,
        stages: &Stages,
        frame: Frame,
        planes: Vec<usize>,
        chunks: Vec<Bundle>,
        rest: Bundle,
    ) -> Recipe {
        let (by_lanes, tapped) = (needs_lanes(graph, &rest), tap_dependents(graph, &rest));
        // A count adds under its condition, and wants that as it is.
        let is_flag = |value| matches!(graph.node(value), Node::Convert(_, flag) if graph.ty(flag) == Type::Bool);
        let mut handed = graph.frontier(&rest, |value| !by_lanes.contains(&value) && !is_flag(value));
        handed.retain(|value| tapped.contains(value));

        let (mut results, mut outputs, mut last) = (Bundle::new(), Vec::new(), Vec::new());
        let mut add = |values: &[Value]| {
            results.extend(values);
            Vec::from_iter(results.len() - values.len()..results.len())
        };
        for plane in planes.iter().map(|&plane| &stages.planes[plane]) {
            outputs.push(vec![Form::Chunk(add(&[plane.value]), plane.ty.bytes())]);
        }
        last.extend(chunks.iter().map(|chunk| Form::Chunk(add(chunk), graph.ty(chunk[0]).bytes())));
        last.extend(add(&handed).into_iter().map(Form::Lanes));
        outputs.push(last);

        let own = graph.cone_until(rest.iter().copied(), |value| handed.contains(&value));
        let (moving, loops) = (varying(graph, &graph.cone(rest.iter().copied())), RowLoop::all(graph, &rest));
        let (mut lane, mut probed, mut gathers) = ((Tally::default(), 0.0), Vec::new(), 0);
        for &value in own.iter().filter(|value| moving.contains(value)) {
            match graph.node(value) {
                Node::TapAt { field, channel, halo, .. } => probed.push((stages.probed_plane(field, channel), halo)),
                Node::Load { row, col, .. } if !graph.is_here(row, col) => gathers += 1,
                _ => {}
            }
            let row_loop = loops.iter().find(|row_loop| row_loop.body.contains(&value));
            if row_loop.is_none_or(|row_loop| !row_loop.shared.contains(&value)) {
                let tally = Tally::of_value(graph, value);
                lane.0.add(tally, row_loop.map_or(1, |row_loop| row_loop.turns).into());
                lane.1 += tally.all;
            }
        }
        probed.sort_unstable();
        probed.dedup();
        let formula = Formula::new(graph, stages, &results, frame);
        let tapped = formula.windows([(0, 0); 2]).into_iter().map(|(plane, frame, _)| (plane, frame));
        Recipe {
            read: tapped.chain(probed.iter().map(|&(plane, _)| (plane, Frame::default()))).collect(),
            formula,
            views: direct_views(graph, &graph.cone(results.iter().chain(&rest).copied())),
            diverges: RowLoop::diverges(graph, &rest),
            planes,
            chunks,
            handed,
            rest,
            probed,
            loops,
            gathers,
            lane,
            outputs,
        }
    }

    /// `corners` gives each plane's column at the patch's corner.
    pub fn unroll(&self, graph: &Graph, shape: Shape, corners: &dyn Fn(usize) -> i64) -> Unrolled {
        Unrolled::new(graph, &self.formula, &self.outputs, shape, corners)
    }

    /// The frame of a plane that it reads, as the patch sees it.
    pub fn frame_of(&self, plane: usize) -> Frame {
        self.read.iter().find(|(known, _)| *known == plane).expect("it reads that plane").1
    }
}

/// The values beneath `roots` that no formula can compute.
fn needs_lanes(graph: &Graph, roots: &[Value]) -> FxHashSet<Value> {
    let cone = graph.cone(roots.iter().copied());
    let moving = varying(graph, &cone);
    graph.dependents(&cone, |value| match graph.node(value) {
        Node::Load { row, col, .. } if graph.is_here(row, col) => false,
        _ => moving.contains(&value) && !is_arithmetic(graph, value),
    })
}

fn tap_dependents(graph: &Graph, roots: &[Value]) -> FxHashSet<Value> {
    graph.dependents(&graph.cone(roots.iter().copied()), |value| matches!(graph.node(value), Node::Tap { .. }))
}
