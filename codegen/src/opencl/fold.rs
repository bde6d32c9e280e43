//! The variables and the steps of one fold. In memory a state is a word for each of its parts.

use super::values::{from_word, to_word};
use super::writer::Writer;
use crate::ir::{BURST, Fold, Reduce, Value};
use crate::text::code::say;
use crate::text::spelling::register;

#[derive(Clone, Copy)]
pub(super) struct Folding<'a> {
    pub fold: &'a Fold,
    /// What its names end with.
    pub number: usize,
}

impl Folding<'_> {
    pub fn bytes(self) -> usize {
        8 * self.fold.left.len()
    }

    fn name(self, stem: &str, part: usize) -> String {
        format!("{stem}{}_{part}", self.number)
    }

    /// Gives the variables of a `stem` new values, which may be made of their old ones.
    fn assign(self, w: &mut Writer<'_>, stem: &str, values: &[Value]) {
        w.put(values, |part, ty, name| format!("const {} {} = {name};", register(ty), self.name("next", part)));
        (0..values.len()).for_each(|part| say!(w, "{} = {};", self.name(stem, part), self.name("next", part)));
    }

    pub fn declare_state(self, w: &mut Writer<'_>) {
        w.put(&self.fold.identity, |part, ty, name| format!("{} {} = {name};", register(ty), self.name("state", part)));
    }

    pub fn clear_state(self, w: &mut Writer<'_>) {
        w.block("", |w| self.assign(w, "state", &self.fold.identity));
    }

    /// Declares the state and a burst, both of no pixels.
    pub fn declare(self, w: &mut Writer<'_>) {
        self.declare_state(w);
        w.put(&self.fold.burst_identity, |part, ty, name| {
            format!("{} {} = {name};", register(ty), self.name("burst", part))
        });
    }

    /// Names the burst's variables, for what steps it.
    pub fn bind_burst(self, w: &mut Writer<'_>) {
        w.bind_all(&self.fold.burst, |part, _| self.name("burst", part));
    }

    /// Takes the pixel, once the burst is bound. `step` says how many the burst has taken.
    pub fn step(self, w: &mut Writer<'_>) {
        w.block("", |w| self.assign(w, "burst", &self.fold.stepped));
    }

    /// Adds the burst to the state, and starts another. `origin` and `stride` say where its pixels lay.
    pub fn close_burst(self, w: &mut Writer<'_>) {
        w.block("", |w| {
            self.bind_burst(w);
            let promoted = w.compute(&self.fold.promoted);
            self.combine(w, |part| promoted[part].clone());
            self.assign(w, "burst", &self.fold.burst_identity);
        });
    }

    /// Takes the pixel, in a walk that counts a burst's pixels in `step`.
    pub fn step_and_count(self, w: &mut Writer<'_>) {
        w.block("", |w| {
            self.bind_burst(w);
            self.step(w);
        });
        w.block(&format!("if (++step == {BURST})"), |w| {
            self.close_burst(w);
            say!(w, "step = 0;");
        });
    }

    /// Adds to the state another, whose parts have these names.
    pub fn combine(self, w: &mut Writer<'_>, other: impl Fn(usize) -> String) {
        w.block("", |w| {
            for (part, &right) in self.fold.right.iter().enumerate() {
                say!(w, "const {} {} = {};", register(w.graph.ty(right)), self.name("other", part), other(part));
            }
            w.bind_all(&self.fold.left, |part, _| self.name("state", part));
            w.bind_all(&self.fold.right, |part, _| self.name("other", part));
            self.assign(w, "state", &self.fold.combined);
        });
    }

    /// Adds to the state one that lies in words.
    pub fn combine_words(self, w: &mut Writer<'_>, word: impl Fn(usize) -> String) {
        let graph = w.graph;
        self.combine(w, |part| from_word(graph.ty(self.fold.left[part]), &word(part)));
    }

    pub fn save(self, w: &mut Writer<'_>, word: impl Fn(usize) -> String) {
        for (part, &left) in self.fold.left.iter().enumerate() {
            say!(w, "{} = {};", word(part), to_word(w.graph.ty(left), &self.name("state", part)));
        }
    }

    pub fn restore(self, w: &mut Writer<'_>, word: impl Fn(usize) -> String) {
        for (part, &left) in self.fold.left.iter().enumerate() {
            say!(w, "{} = {};", self.name("state", part), from_word(w.graph.ty(left), &word(part)));
        }
    }

    /// Folds the states of each `team` of neighbouring work-items into its first. `lanes` is local memory for them all.
    pub fn fold_team(self, w: &mut Writer<'_>, team: &str) {
        let share = |w: &mut Writer<'_>| self.save(w, |part| format!("lanes[{part} * GROUP + MEMBER]"));
        say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
        share(w);
        w.block(&format!("for (u32 apart = {team} / 2; apart > 0; apart /= 2)"), |w| {
            say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
            w.block(&format!("if (MEMBER % {team} < apart)"), |w| {
                self.combine_words(w, |part| format!("lanes[{part} * GROUP + MEMBER + apart]"));
                share(w);
            });
        });
    }

    /// Writes the state's results for the `cell` at a row and a column of the grid.
    pub fn finish(self, w: &mut Writer<'_>, sink: &Reduce, cell: &str, at: [&str; 2]) {
        w.block("", |w| {
            w.bind_all(&self.fold.left, |part, _| self.name("state", part));
            let (results, first) =
                (format!("results{}", self.number), format!("{cell} * {}", self.fold.finished.len()));
            w.deliver(&self.fold.finished, &sink.target, (&results, &first), at);
        });
    }
}
