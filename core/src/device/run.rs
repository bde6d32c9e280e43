//! A call: shrink, look up, execute.

use std::sync::Arc;

use gridfuse_codegen::ir::Program;
use gridfuse_codegen::phases::{self, MAX_NODES, Prices, Refusal};
use gridfuse_codegen::tape::Tape as Structure;
use smallvec::SmallVec;

use super::cache::Compiled;
use super::pending::Readback;
use super::sizing::{self, Part};
use super::{Device, Pending, Shared};
use crate::backend::stats::Counters;
use crate::backend::{Dispatch, Work};
use crate::expr::Tape;
use crate::expr::groups::Group;
use crate::expr::sink::record_store;
use crate::{Error, Mat, Pixel, PtrTraits, Result, Sink};

impl Device {
    /// Runs one sink, or several in one pass. It waits only if there is a result to hand back, and then for that
    /// result: later calls are in order after it, and [`synchronize`](Self::synchronize) waits for the whole stream.
    pub fn run<S: Sink>(&self, sinks: S) -> Result<S::Output> {
        Pending { readback: self.issue(&mut |tape| sinks.record(tape), false)?, read: S::read }.wait()
    }

    /// [`run`](Self::run) without the wait. The borrows end here, and the stream keeps the order. On the CPU the
    /// work is done before this returns.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let mut frame = dev.upload((1, 2), &[1u8, 2])?;
    /// let before = dev.submit(sum(&frame))?;
    /// dev.run(update(&mut frame, |old| old * 10))?;
    /// assert_eq!(before.wait()?, 3);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn submit<S: Sink>(&self, sinks: S) -> Result<Pending<S::Output>> {
        Ok(Pending { readback: self.issue(&mut |tape| sinks.record(tape), true)?, read: S::read })
    }

    /// Allocates an image and stores the expression in it.
    pub fn eval<P: PtrTraits<Value: Pixel>>(&self, src: P) -> Result<Mat<P::Value>> {
        Tape::with(|tape| {
            tape.place = Some(self.place());
            let src = src.shrink(tape).item;
            tape.check()?;
            let mut mat = Mat::allocate(self, src.size("eval")?.size, false, "eval")?;
            let dst = mat.view_mut();
            record_store(tape, "eval", src, &dst.region, None)?;
            Pending { readback: self.execute(tape, false)?, read: <()>::read }.wait()?;
            Ok(mat)
        })
    }

    fn issue(&self, record: &mut dyn FnMut(&mut Tape), detached: bool) -> Result<Box<Readback>> {
        Tape::with(|tape| {
            tape.place = Some(self.place());
            record(tape);
            self.execute(tape, detached)
        })
    }

    /// Runs what is on the tape, whose sinks are still borrowed. The results of a `detached` call are waited for later.
    fn execute(&self, tape: &mut Tape, detached: bool) -> Result<Box<Readback>> {
        tape.close()?;
        let compiled = self.compiled(&mut tape.groups)?;
        if !compiled.iter().any(|compiled| sizing::is_needed(&compiled.program)) {
            return self.launch(&compiled, Part::WHOLE, tape, detached);
        }
        self.backend().check_can_wait("radius_match")?;
        sizing::run_with_room(&compiled, tape, |tape, part| self.launch(&compiled, part, tape, detached))
    }

    fn launch(&self, compiled: &[Arc<Compiled>], part: Part, tape: &mut Tape, detached: bool) -> Result<Box<Readback>> {
        let (mut readback, mut first_output) = (Readback::new(&tape.notes), 0);
        for (group, compiled) in tape.groups.iter().zip(compiled) {
            let each = compiled.program.outputs.len();
            group
                .notes
                .iter()
                .zip(0..)
                .for_each(|(&note, item)| readback.notes[note] = (first_output + item * each) as u64);
            readback.first_output = first_output;
            first_output += group.count * each;
        }
        let dispatch = Dispatch {
            includes: part.includes,
            borrows: &tape.borrows,
            has_foreign_memory: tape.has_foreign_memory,
            detached,
            ..self.dispatch(compiled, &mut tape.groups)?
        };
        readback.outputs.lay_out(&dispatch.works, part.fills)?;
        // SAFETY: the tape's views are of this place, and its sinks hold the borrows that it lists.
        unsafe { self.backend().run(dispatch, &mut readback.outputs)? };
        Ok(readback)
    }

    /// The whole of a call, under this device's policy, with no borrows.
    pub(super) fn dispatch<'a>(
        &'a self,
        compiled: &'a [Arc<Compiled>],
        groups: &'a mut [Group],
    ) -> Result<Dispatch<'a>> {
        let whole = dispatch(compiled, groups, &self.0.shared.counters);
        Ok(Dispatch { policy: self.0.policy.checked()?, may_compile: self.0.may_compile, ..whole })
    }

    /// The program of each group, from the cache or made now. The groups get room for the intermediates.
    pub(super) fn compiled(&self, groups: &mut [Group]) -> Result<Programs> {
        self.0.policy.checked()?;
        programs(groups, |group| self.compiled_one(group))
    }

    fn compiled_one(&self, group: &Group) -> Result<Arc<Compiled>> {
        let (Shared { cache, counters, .. }, arguments, mut is_hit) = (&*self.0.shared, group.example(), true);
        let compiled = match self.0.may_compile {
            true => {
                let plan = || compile(&group.structure, self.backend().prices(), arguments);
                cache.entry(&group.structure).get(arguments, plan, |program| {
                    is_hit = false;
                    Compiled { code: self.backend().compile(&program, counters), program }
                })
            }
            false => {
                let found = cache.known(&group.structure).and_then(|entry| entry.find(arguments));
                found.ok_or_else(|| Error::NotCompiled { device: self.place().to_string() })?
            }
        };
        let compiled = compiled.map_err(|error| error.of_item(group.first_index))?;
        if is_hit {
            self.backend().count_cache_hit(counters);
        }
        Ok(compiled)
    }
}

/// One for each group of a call.
pub(super) type Programs = SmallVec<[Arc<Compiled>; 2]>;

/// What `find` gives for each group, which gets room for that program's intermediates.
pub(super) fn programs(groups: &mut [Group], find: impl Fn(&Group) -> Result<Arc<Compiled>>) -> Result<Programs> {
    let with_room = |group: &mut Group| {
        let compiled = find(group)?;
        group.widen(compiled.program.slots(group.structure.slots as usize)).map(|()| compiled)
    };
    groups.iter_mut().map(with_room).collect()
}

/// The whole of a call, under the default policy, with no borrows.
pub(super) fn dispatch<'a>(
    compiled: &'a [Arc<Compiled>],
    groups: &'a mut [Group],
    counters: &'a Counters,
) -> Dispatch<'a> {
    let mut outputs = 0;
    let work = |(compiled, group): (&'a Arc<Compiled>, &'a mut Group)| {
        let (Compiled { program, code }, first_output) = (&**compiled, outputs);
        outputs += group.count * program.outputs.len();
        let (count, is_batched) = (group.count, group.structure.is_batched);
        Work { program, code: &**code, arguments: &mut group.arguments, count, is_batched, first_output }
    };
    Dispatch {
        works: compiled.iter().zip(groups).map(work).collect(),
        includes: Part::WHOLE.includes,
        borrows: &[],
        has_foreign_memory: false,
        detached: false,
        may_compile: true,
        policy: Default::default(),
        counters,
    }
}

/// The program of a tape.
pub(super) fn compile(structure: &Structure, prices: Prices, arguments: &[u64]) -> Result<Program> {
    let _span = tracing::debug_span!("lower").entered();
    phases::compile(structure, prices, arguments).map_err(refused)
}

pub(crate) fn refused(refusal: Refusal) -> Error {
    match refusal {
        Refusal::TooManyNodes(found) => Error::LimitExceeded {
            operation: "expression",
            what: "IR nodes",
            found: found as u128,
            limit: MAX_NODES as u128,
        },
        Refusal::Channels { result, destination } => Error::invalid(
            "write",
            "destination",
            format!("it has {destination} channels, and the result has {result}"),
        ),
    }
}
