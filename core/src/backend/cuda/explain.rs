//! The kernels and the launches of a call, described.

use gridfuse_codegen::cuda::{Chip, Layout, Policy, Survey, translation_unit};

use super::variants::{Key, Plan};
use crate::Result;
use crate::backend::{Dispatch, Explanation, PassPlan, PlannedLaunch, Work};

/// What an H100 would do under the default policy. It needs no GPU and no code, and compiles nothing.
pub(crate) fn explain_for_h100(mut dispatch: Dispatch<'_>) -> Result<Explanation> {
    dispatch.size_intermediates()?;
    let mut passes = Vec::new();
    for (number, work) in dispatch.works.iter().enumerate() {
        passes.extend(work.passes(dispatch.includes).map(|(index, _)| ([number, index], None)));
    }
    Ok(describe(&dispatch.works, &passes, Chip::TYPICAL, Policy::default()))
}

/// A pass's place in the call and, if it has a kernel, what that was made for and the blocks that fit on a multiprocessor.
type Placed = ([usize; 2], Option<(Key, u32)>);

pub(super) fn describe(works: &[Work<'_>], passes: &[Placed], chip: Chip, policy: Policy) -> Explanation {
    let (mut sources, mut plans) = (Vec::new(), Vec::new());
    for (number, &([work, index], loaded)) in (1..).zip(passes) {
        let (items, pass) = (works[work].items(), &works[work].program.passes[index]);
        let (survey, example) = (Survey::new(pass, chip), items.clone().next().expect("a program has an item"));
        let suffix = if passes.len() > 1 { format!("_{number}") } else { String::new() };
        let first = || match works[work].is_batched {
            true => Key::of_batch(policy),
            false => Key::Alone(Layout::new(pass, &survey, example, policy).among([].into_iter(), &survey)),
        };
        let (key, resident) = loaded.unwrap_or_else(|| (first(), u32::MAX));
        let (plan, source) = Plan::new(pass, &survey, key, example, &suffix);
        let (name, strategy, scratch, launch) = match plan {
            Plan::Alone(kernel) => {
                let fit = kernel.launch(pass, example, policy, resident);
                let (techniques, lanes) = (kernel.techniques(), kernel.lanes());
                let launch = PlannedLaunch { techniques, blocks: fit.blocks, threads: fit.threads, lanes };
                (kernel.name.clone(), kernel.to_string(), fit.zeroed_bytes.saturating_add(fit.plain_bytes), launch)
            }
            Plan::Batch(kernel) => {
                let fit = kernel.launch(pass, items, policy, resident);
                let (techniques, lanes) = (kernel.techniques(&fit), kernel.lanes());
                let launch = PlannedLaunch { techniques, blocks: fit.blocks, threads: kernel.threads(), lanes };
                (kernel.name.clone(), kernel.to_string(), fit.zeroed_bytes.saturating_add(fit.plain_bytes), launch)
            }
        };
        let division = format!("{} blocks", launch.blocks);
        plans.push(PassPlan {
            work,
            index,
            name,
            strategy,
            division,
            scratch_bytes: Some(scratch),
            launch: Some(launch),
        });
        sources.push(source);
    }
    Explanation { passes: plans, cuda_source: translation_unit(&sources) }
}
