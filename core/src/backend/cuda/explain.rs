//! The kernels and the launches of a program, described.

use gridfuse_codegen::cuda::{Chip, Kernel, Layout, Policy, Survey, translation_unit};
use gridfuse_codegen::ir::Program;

use crate::Result;
use crate::backend::{Explanation, PassPlan, PlannedLaunch, add_intermediates};

/// What an H100 would do under the default policy. It needs no GPU, and compiles nothing.
pub(crate) fn explain_for_h100(program: &Program, arguments: &mut Vec<u64>) -> Result<Explanation> {
    add_intermediates(program, arguments, |_| Ok(0))?;
    let with_pixels = program.passes.iter().enumerate().filter(|(_, pass)| !pass.is_empty(arguments));
    let passes = Vec::from_iter(with_pixels.map(|(index, _)| (index, None)));
    Ok(describe(program, arguments, &passes, Chip::TYPICAL, Policy::default()))
}

/// Each of the `passes` is its index and, if it has a kernel, its layout and the blocks that fit on a multiprocessor.
pub(super) fn describe(
    program: &Program,
    arguments: &[u64],
    passes: &[(usize, Option<(Layout, u32)>)],
    chip: Chip,
    policy: Policy,
) -> Explanation {
    let (mut sources, mut plans) = (Vec::new(), Vec::new());
    for (number, &(index, loaded)) in (1..).zip(passes) {
        let pass = &program.passes[index];
        let survey = Survey::new(pass, chip);
        let suffix = if passes.len() > 1 { format!("_{number}") } else { String::new() };
        let first = || (Layout::new(pass, &survey, arguments, policy).among([].into_iter(), &survey), u32::MAX);
        let (layout, resident_blocks) = loaded.unwrap_or_else(first);
        let (kernel, source) = Kernel::new(pass, &survey, layout, &suffix);
        let launch = kernel.launch(pass, arguments, policy, resident_blocks);
        let (blocks, threads) = (launch.blocks, launch.threads);
        plans.push(PassPlan {
            index,
            name: kernel.name.clone(),
            strategy: kernel.to_string(),
            division: format!("{blocks} blocks"),
            scratch_bytes: Some(launch.zeroed_bytes.saturating_add(launch.plain_bytes)),
            launch: Some(PlannedLaunch { techniques: kernel.techniques(), blocks, threads, lanes: kernel.lanes() }),
        });
        sources.push(source);
    }
    Explanation { passes: plans, cuda_source: translation_unit(&sources) }
}
