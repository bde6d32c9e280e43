//! The words that a program hands back to the host.

#![warn(clippy::wildcard_enum_match_arm)]

use std::any::Any;

use gridfuse_codegen::ir::OutputKind;

use super::Work;
use super::words::Words;
use crate::Result;

/// A list with room for no more words than this is read whole, and a longer one only as far as its count says.
const MAX_WHOLE_LIST_WORDS: usize = 4096;

/// The outputs of one call, or where to fetch them. It is reused, so that a warm call does not touch the heap.
#[derive(Default)]
pub(crate) struct Outputs {
    /// Where each output starts in `words`, and where the last one ends.
    pub offsets: Vec<usize>,
    pub words: Words,
    /// The outputs that a pass fills, each with its form.
    filled: Vec<(usize, Form)>,
    remote: Option<Box<dyn RemoteHolder>>,
}

/// Device memory to which kernels write a call's outputs, at their offsets.
pub(super) trait Remote: Any + Send + Sync {
    /// Copies out words from `offset` on, after waiting for them if that has not been done.
    fn read(&self, offset: usize, into: &mut [u64]) -> Result<()>;

    /// Waits for the call.
    fn wait(&self) -> Result<()>;
}

/// An `Option` of some [`Remote`], whose box outlasts its contents.
trait RemoteHolder: Any + Send + Sync {
    fn get(&self) -> Option<&dyn Remote>;
    fn clear(&mut self);
}

impl<R: Remote> RemoteHolder for Option<R> {
    fn get(&self) -> Option<&dyn Remote> {
        Some(self.as_ref()?)
    }

    fn clear(&mut self) {
        *self = None;
    }
}

/// How kernels write an output.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Every word, once.
    WrittenOnce,
    /// Every word, perhaps more than once.
    Rewritten,
    /// A head that starts with a count, and then as many items as there is room for.
    List { head_words: usize, item_words: usize },
}

impl Form {
    fn of(kind: &OutputKind) -> Form {
        match kind {
            OutputKind::Values { .. } | OutputKind::Counts { .. } => Form::WrittenOnce,
            OutputKind::Nearest { .. } => Form::Rewritten,
            &OutputKind::Items { words, .. } => Form::List { head_words: 2, item_words: words as usize },
            OutputKind::Pairs { .. } => Form::List { head_words: 1, item_words: 2 },
        }
    }
}

impl Outputs {
    /// Lays out a call's outputs, after a [`clear`](Self::clear). Those that a pass `fills` start as zeros, and the
    /// others are final.
    pub(crate) fn lay_out(&mut self, works: &[Work<'_>], fills: fn(&OutputKind) -> bool) -> Result<()> {
        let all = || {
            let items = works.iter().flat_map(|work| work.items().map(|arguments| (work.program, arguments)));
            items.flat_map(|(program, arguments)| program.outputs.iter().map(move |output| (output, arguments)))
        };
        let mut len = 0u128;
        for (output, arguments) in all() {
            self.offsets.push(len as usize);
            len += u128::from(output.words(arguments));
        }
        self.offsets.push(len as usize);
        self.words.fill(len, all().any(|(output, _)| matches!(Form::of(&output.kind), Form::List { .. })))?;
        for (index, (output, arguments)) in all().enumerate() {
            let (rows, cols) = output.shape.get(arguments);
            if rows != 0 && cols != 0 && fills(&output.kind) {
                self.filled.push((index, Form::of(&output.kind)));
            } else if let OutputKind::Values { empty } = &output.kind {
                let words = &mut self.words[self.offsets[index]..self.offsets[index + 1]];
                words.iter_mut().zip(empty.iter().cycle()).for_each(|(word, &value)| *word = value);
            }
        }
        Ok(())
    }

    /// Whether some pass has a result to hand back.
    pub(super) fn expects_results(&self) -> bool {
        !self.filled.is_empty()
    }

    /// Whether kernels write every word, and none twice.
    pub(super) fn is_written_once(&self) -> bool {
        self.filled.len() + 1 == self.offsets.len() && self.filled.iter().all(|&(_, form)| form == Form::WrittenOnce)
    }

    /// Says where [`fetch`](Self::fetch) finds the outputs. A back end that writes `words` itself does not call it.
    pub(super) fn fetch_from<R: Remote>(&mut self, remote: R) {
        match self.remote.as_deref_mut().and_then(|holder| (holder as &mut dyn Any).downcast_mut::<Option<R>>()) {
            Some(holder) => *holder = Some(remote),
            None => self.remote = Some(Box::new(Some(remote))),
        }
    }

    /// Waits for the outputs and brings them to `words`, if that has not been done.
    pub(crate) fn fetch(&mut self) -> Result<()> {
        let Some(holder) = &mut self.remote else { return Ok(()) };
        let Some(remote) = holder.get() else { return Ok(()) };
        remote.wait()?;
        // Each read of device memory is a trip over the bus, so outputs that lie side by side are read as one.
        let mut run = 0..0;
        for &(index, form) in &self.filled {
            let (start, mut end) = (self.offsets[index], self.offsets[index + 1]);
            if let Form::List { head_words, item_words } = form
                && end - start > MAX_WHOLE_LIST_WORDS
            {
                remote.read(start, &mut self.words[start..=start])?;
                end = end
                    .min((start + head_words).saturating_add((self.words[start] as usize).saturating_mul(item_words)));
            }
            if run.end != start {
                remote.read(run.start, &mut self.words[run])?;
                run = start..start;
            }
            run.end = end;
        }
        remote.read(run.start, &mut self.words[run])?;
        holder.clear();
        Ok(())
    }

    /// Makes fetched outputs ready for another call.
    pub(crate) fn clear(&mut self) {
        self.offsets.clear();
        self.words.clear();
        self.filled.clear();
    }
}
