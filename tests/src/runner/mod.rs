//! Runs the model's cases through gridfuse, and holds the results against the model's.

#[macro_use]
mod types;

mod check;
mod expressions;
mod objects;
mod old_value;
mod produced;
mod routines;
mod sinks;
mod spatial;

use std::cell::OnceCell;

use gridfuse::{Arena, Result, batch};

use crate::Tester;
use crate::model::{Case, Id, Kind, Num, Op, Type};
pub use check::{PIXELS_FOR_MANY_BLOCKS, check, check_batch, check_laws};
use old_value::Built;
pub use produced::LAZILY_REDUCED;
use sinks::{Gathered, Task, Tasks};
pub use spatial::can_be_source;
pub use types::TYPES;
use types::{AnyMat, Element, Lazy};

/// The types of several channels that a case can reduce. It can reduce any scalar.
pub const REDUCED: &[Type] = &[Kind::U8.times(3), Kind::F32.times(3)];
/// The types whose `std_dev` a case can give to the host.
pub const DEVIATED: &[Type] = &[Kind::U8.times(3), Kind::F32.times(1)];
/// The types that a case can update.
pub const UPDATED: &[Type] = &[Kind::U8.times(1), Kind::U8.times(3), Kind::I64.times(1), Kind::F32.times(1)];
/// The types that a case can integrate, each with the kind of its sums.
pub const INTEGRATED: &[(Type, Kind)] = &[
    (Kind::U8.times(1), Kind::U32),
    (Kind::U8.times(3), Kind::U16),
    (Kind::I32.times(1), Kind::I64),
    (Kind::F32.times(1), Kind::F64),
];
/// The types in which a case can find non-zero pixels.
pub const SEARCHED: &[Type] = &[Kind::U8.times(1), Kind::F32.times(1)];

/// The types that a case can reduce by key.
pub const KEYED: &[Type] = &[Kind::U8.times(1), Kind::I64.times(1), Kind::F32.times(1)];
/// The types that a case can list, each with the kind of its scores.
pub const LISTED: &[(Type, Kind)] = &[
    (Kind::U8.times(1), Kind::F32),
    (Kind::U8.times(3), Kind::I8),
    (Kind::F32.times(1), Kind::U64),
    (Kind::I64.times(1), Kind::F64),
];

/// For each sink, the numbers of its result and then the parents of its destinations.
type Results = Vec<Vec<Num>>;

/// Runs one case alone, or several as a batch. There is an `eval` around each node that has a size and that `staged` picks.
fn run(dev: &Tester, cases: &[&Case], staged: &dyn Fn(Id) -> bool) -> Result<Vec<Results>> {
    let upload =
        |sink: &crate::model::Sink| sink.destinations().iter().map(|dst| AnyMat::upload(dev, &dst.parent)).collect();
    let destinations = cases.iter().map(|case| case.sinks.iter().map(upload).collect());
    let mut destinations = destinations.collect::<Result<Vec<Vec<Vec<_>>>>>()?;
    let mats = Vec::from_iter(cases.iter().map(|case| Vec::from_iter(case.tree.nodes.iter().map(|_| OnceCell::new()))));
    let arena = Arena::new();
    let built = cases.iter().zip(&mats).map(|(case, mats)| build(dev, case, &arena, mats, staged));
    let built = built.collect::<Result<Vec<_>>>()?;

    let gathered = cases.iter().zip(&built).zip(&mut destinations).map(|((case, nodes), destinations)| {
        let mut tasks = tasks(case, Built { arena: &arena, tree: &case.tree, nodes }, destinations);
        let sinks = sinks::gather_all(&mut tasks);
        if let Some(task) = tasks.waiting.first() {
            panic!("no case can hold {:?} of {:?}", task.spec.action, task.ty);
        }
        (sinks, tasks.order)
    });
    let (sinks, orders): (Vec<_>, Vec<_>) = gathered.unzip();
    let results = run_gathered(dev, sinks)?;

    let in_order = |((order, results), destinations): ((Vec<usize>, Results), &Vec<Vec<AnyMat>>)| {
        let mut results: Vec<_> = order.into_iter().zip(results).collect();
        results.sort_by_key(|(index, _)| *index);
        let with_destinations = |((_, mut numbers), mats): ((usize, Vec<Num>), &Vec<AnyMat>)| {
            mats.iter().try_for_each(|mat| mat.list(&mut numbers)).map(|()| numbers)
        };
        results.into_iter().zip(destinations).map(with_destinations).collect()
    };
    orders.into_iter().zip(results).zip(&destinations).map(in_order).collect()
}

/// The expression of each live node. `mats` keeps the inputs and the stages.
fn build<'a>(
    dev: &Tester,
    case: &'a Case,
    arena: &'a Arena,
    mats: &'a [OnceCell<AnyMat>],
    staged: &dyn Fn(Id) -> bool,
) -> Result<Vec<Option<Lazy<'a>>>> {
    let mut built: Vec<Option<Lazy>> = vec![None; mats.len()];
    for (index, node) in
        case.tree.nodes.iter().enumerate().zip(case.live()).filter_map(|(node, live)| live.then_some(node))
    {
        let keep = |mat| mats[index].get_or_init(|| mat);
        let input =
            if let Op::Input(placed) = &node.op { Some(keep(AnyMat::upload(dev, &placed.parent)?)) } else { None };
        let operands: Vec<_> = node.operands.iter().filter_map(|id| built[id.0]).collect();
        let mut lazy = expressions::build(arena, &case.tree, node, &operands, input);
        if input.is_none() && node.size.is_some() && staged(Id(index)) {
            lazy = expressions::whole(arena, node, keep(expressions::evaluate(dev, node, lazy)?));
        }
        built[index] = Some(lazy);
    }
    Ok(built)
}

fn tasks<'a>(case: &'a Case, built: Built<'a>, destinations: &'a mut [Vec<AnyMat>]) -> Tasks<'a> {
    let waiting = case.sinks.iter().zip(destinations).enumerate().map(|(index, (spec, destinations))| Task {
        index,
        spec,
        ty: case.tree[spec.src].ty,
        size: case.tree[spec.src].size.expect("a source with a size"),
        src: built.node(spec.src),
        other: built.node(spec.partner()),
        mask: spec.mask.map_or_else(|| built.arena.share(true), |mask| bool::unwrap(built.node(mask))),
        destinations,
        built,
    });
    Tasks { waiting: waiting.collect(), order: Vec::new() }
}

fn run_gathered<S: Gathered>(dev: &Tester, mut sinks: Vec<S>) -> Result<Vec<Results>> {
    let outputs = if sinks.len() == 1 { vec![dev.run(sinks.remove(0))?] } else { dev.run(batch(sinks))? };
    let listed = |output| {
        let mut results = Vec::new();
        S::list(output, &mut results);
        results
    };
    Ok(outputs.into_iter().map(listed).collect())
}
