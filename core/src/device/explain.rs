//! What a device would do, without running it.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use gridfuse_codegen::ir::{Intermediate, Pass, Program, View};
use gridfuse_codegen::phases::Prices;

use super::cache::Compiled;
use super::run::{compile, dispatch, programs};
use crate::backend::cuda::explain_for_h100;
use crate::backend::stats::Counters;
use crate::backend::{Explanation, PassPlan, PlannedLaunch};
use crate::expr::Tape;
use crate::expr::groups::Group;
use crate::{Device, Result, Sink};

/// What a device would do for some sinks. `Display` prints the plan and the IR.
#[derive(Clone, Debug)]
pub struct Plan {
    launches: usize,
    on_gpu: Vec<PlannedLaunch>,
    bytes_read: u64,
    bytes_written: u64,
    text: String,
    source: String,
}

/// The launches of a plan for a GPU, in order. A plan for the CPU has none.
pub fn planned_launches(plan: &Plan) -> &[PlannedLaunch] {
    &plan.on_gpu
}

/// What a GPU would do for these sinks. It needs no GPU, runs nothing, and refuses what `run` would.
/// The plan is for an H100 and the default [`Policy`](crate::Policy); [`Device::explain`] plans for a device.
///
/// ```
/// # use gridfuse::prelude::*;
/// let image = Device::cpu().zeros::<u8>((480, 640))?;
/// let plan = explain(&(sum(&image), min_max(&image)))?;
/// assert_eq!((plan.launches(), plan.bytes_read()), (1, 480 * 640));
/// println!("{plan}\n{}", plan.cuda_source());
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn explain<S: Sink>(sinks: &S) -> Result<Plan> {
    Tape::with(|tape| {
        sinks.record(tape);
        explain_tape(tape)
    })
}

fn explain_tape(tape: &mut Tape) -> Result<Plan> {
    tape.close()?;
    let compiled = programs(&mut tape.groups, |group| {
        let program = compile(&group.structure, Prices::GPU, group.example());
        Ok(Arc::new(Compiled {
            program: program.map_err(|error| error.of_item(group.first_index))?,
            code: Box::new(()),
        }))
    })?;
    let explanation = explain_for_h100(dispatch(&compiled, &mut tape.groups, &Counters::default()))?;
    Ok(Plan::new(&compiled, &tape.groups, explanation))
}

impl Device {
    /// What this device would do for these sinks, under its [policy](Self::with_policy). It runs nothing, and refuses
    /// what [`run`](Self::run) would.
    ///
    /// A GPU's grid depends on what the compiler makes of a kernel, so this compiles as [`warm_up`](Self::warm_up)
    /// does. On the CPU and on OpenCL the plan is that device's own, and has no CUDA source.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// let dev = Device::best()?.with_policy(Policy::default().max_blocks(4));
    /// let image = dev.zeros::<u8>((480, 640))?;
    /// let plan = dev.explain(&sum(&image))?;
    /// assert_eq!((plan.launches(), plan.to_string().contains(" 4 blocks")), (1, dev.raw_stream().is_some()));
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn explain<S: Sink>(&self, sinks: &S) -> Result<Plan> {
        Tape::with(|tape| {
            tape.place = Some(self.place());
            sinks.record(tape);
            self.explain_tape(tape)
        })
    }

    fn explain_tape(&self, tape: &mut Tape) -> Result<Plan> {
        tape.close()?;
        let compiled = self.compiled(&mut tape.groups)?;
        let explanation = self.backend().explain(self.dispatch(&compiled, &mut tape.groups)?)?;
        Ok(Plan::new(&compiled, &tape.groups, explanation))
    }
}

impl Plan {
    /// The groups' arguments hold the views of the intermediates too.
    fn new(compiled: &[Arc<Compiled>], groups: &[Group], Explanation { passes, cuda_source }: Explanation) -> Plan {
        let on_gpu = passes.iter().filter_map(|pass| pass.launch.clone()).collect();
        let (launches, text) = (passes.len(), String::new());
        let mut plan = Plan { launches, on_gpu, bytes_read: 0, bytes_written: 0, text, source: cuda_source };
        for (work, (compiled, group)) in compiled.iter().zip(groups).enumerate() {
            let own = Vec::from_iter((1..).zip(&passes).filter(|(_, pass)| pass.work == work));
            plan.add(&compiled.program, group, &own);
        }
        plan
    }

    /// Adds one program's launches, each with its number. Sizes are those of its first item, and bytes those of all.
    fn add(&mut self, program: &Program, group: &Group, passes: &[(usize, &PassPlan)]) {
        let (arguments, text) = (group.example(), &mut self.text);
        let traffic: Vec<_> = passes.iter().map(|(_, pass)| traffic(&program.passes[pass.index])).collect();
        let all_bytes = |view: View| {
            let items = group.arguments.chunks_exact(arguments.len());
            items.map(|arguments| image_bytes(view, arguments)).fold(0, u64::saturating_add)
        };
        if group.structure.is_batched {
            *text += &format!("a batch of {}, with the sizes of its first item:\n", group.count);
        }
        for placement in &program.placements {
            let (rows, cols) = placement.shape.get(arguments);
            *text += &format!("{rows}x{cols} of {placement}\n");
        }
        for Intermediate { view, shape, buffer } in &program.intermediates {
            let ((rows, cols), bytes) = (shape.get(arguments), all_bytes(*view));
            let [readers, writers] = [0, 1].map(|way| {
                let numbers = passes.iter().zip(&traffic).filter(|(_, views)| views[way].contains(view));
                numbers.map(|((number, _), _)| format!(" {number}")).collect::<String>()
            });
            *text += &format!(
                "intermediate {view}: {rows}x{cols} of {} x {}, {bytes} B, from launch{writers} to{readers}, in buffer {buffer}\n",
                view.channels, view.ty
            );
        }

        let total_bytes = |views: &BTreeSet<View>| views.iter().copied().map(all_bytes).fold(0, u64::saturating_add);
        for ((number, PassPlan { index, name, strategy, division, scratch_bytes, .. }), views) in
            passes.iter().zip(&traffic)
        {
            let pass = &program.passes[*index];
            let ((rows, cols), [read, written]) = (pass.shape.get(arguments), views.each_ref().map(total_bytes));
            let scratch = scratch_bytes.map_or(String::new(), |bytes| format!(", {bytes} B of scratch"));
            *text += &format!(
                "launch {number}: {name} over {rows}x{cols}\n  {strategy}\n  \
                 {division}; reads {read} B, writes {written} B{scratch}\n{pass}"
            );
            self.bytes_read = self.bytes_read.saturating_add(read);
            self.bytes_written = self.bytes_written.saturating_add(written);
        }
    }

    /// How many kernels are launched. On the CPU and on OpenCL, how many passes are run.
    pub fn launches(&self) -> usize {
        self.launches
    }

    /// The bytes of the images that they read. Each image counts once for each launch that reads it, and whole.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// The bytes of the images that they write, intermediates included.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// One translation unit, without `#include`, that NVRTC compiles as it stands. Empty in a plan for another device.
    pub fn cuda_source(&self) -> &str {
        &self.source
    }
}

fn image_bytes(view: View, arguments: &[u64]) -> u64 {
    let (rows, cols) = view.shape().get(arguments);
    (rows * cols).saturating_mul(view.pixel_bytes() as u64)
}

/// The images that a pass reads, and those that it writes.
fn traffic(pass: &Pass) -> [BTreeSet<View>; 2] {
    let read: BTreeSet<View> = pass.loads().into_iter().map(|(view, _)| view).collect();
    let written: BTreeSet<View> = pass.sinks.iter().filter_map(|sink| sink.destination()).collect();
    [read, written]
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
