//! The text of kernels: their parameters, their local memory and their blocks. `values` spells the IR.

use rustc_hash::FxHashMap;

use super::Target;
use super::split::SPILLED_SLOT;
use super::values::Scope;
use crate::ir::{Enclosing, Graph, Pass, Slot, Table, View};
use crate::text::code::Code;
use crate::text::spelling::storage;

/// The buffers that every kernel takes.
const OWN_BUFFERS: usize = 3;
/// More work-items in a group gain nothing.
const MAX_GROUP: u32 = 256;
/// The buffers among which the items of one launch have their images.
const BATCH_BUFFERS: usize = 32;

/// A file of `device/`.
macro_rules! library {
    ($name:literal) => {
        include_str!(concat!("device/", $name))
    };
}
pub(super) use library;

/// One kernel of a script. It takes the plain scratch, the zeroed scratch, the results, its words and its buffers.
///
/// In a batch, the second dimension of a launch counts items, whose words follow each other. Each item's end with
/// where its two kinds of scratch start, and with which of the buffers holds each view.
#[derive(Debug)]
pub struct Kernel {
    /// Its symbol, which says what it does.
    pub name: String,
    /// The work-items in each of its groups.
    pub group: u32,
    /// The images whose buffers it takes.
    pub views: Vec<View>,
    /// How many buffers it takes for them.
    pub buffers: usize,
    /// It takes a buffer and the place of its first word there, and not its words by value.
    pub is_staged: bool,
    pub(super) parameters: usize,
    /// What follows the size of the pass and its own parameters.
    pub(super) words: Vec<Word>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Word {
    Slot(Slot),
    /// How far into its buffer the address in a slot lies.
    Offset(Slot),
}

#[derive(Clone, Copy)]
pub(super) struct KernelId {
    pub index: usize,
    pub group: u32,
}

/// The declaration of a parameter, up to the word that it is made of.
#[derive(Clone)]
pub(super) struct Parameter(String);

pub(super) fn word(name: &str) -> Parameter {
    Parameter(format!("const u64 {name} = ("))
}

/// A pointer into the scratch that may hold anything.
pub(super) fn plain(ty: &str, name: &str) -> Parameter {
    Parameter(format!("__global {ty}* const {name} = (__global {ty}*)(plain + "))
}

pub(super) fn zeroed(ty: &str, name: &str) -> Parameter {
    Parameter(format!("__global {ty}* const {name} = (__global {ty}*)(zeroed + "))
}

pub(super) fn results(name: &str) -> Parameter {
    Parameter(format!("__global u64* const {name} = (__global u64*)(outputs + "))
}

/// A translation unit that is being written.
pub(super) struct Unit {
    target: Target,
    is_batched: bool,
    libraries: Vec<&'static str>,
    text: String,
    kernels: Vec<Kernel>,
}

impl Unit {
    pub fn new(target: Target, is_batched: bool) -> Unit {
        Unit {
            target,
            is_batched,
            libraries: vec![library!("scalar.cl"), library!("grid.cl")],
            text: String::new(),
            kernels: Vec::new(),
        }
    }

    pub fn finish(self) -> (String, Vec<Kernel>) {
        (self.libraries.join("\n") + "\n" + &self.text, self.kernels)
    }
}

/// What the kernel that is being written has asked for.
#[derive(Default)]
struct Draft {
    code: Code,
    /// Declarations for its outermost block.
    head: Vec<String>,
    first_word: usize,
    words: Vec<Word>,
    /// Where a run of so many slots starts among its words.
    places: FxHashMap<(Slot, u32), usize>,
    views: Vec<View>,
    has_table: bool,
}

/// Writes the kernels of one part of a pass.
pub(super) struct Writer<'a> {
    pub pass: &'a Pass,
    pub graph: &'a Graph,
    pub target: Target,
    pub enclosing: Enclosing,
    pub scope: Scope,
    unit: &'a mut Unit,
    draft: Draft,
}

impl<'a> Writer<'a> {
    pub fn new(unit: &'a mut Unit, pass: &'a Pass) -> Self {
        let (mut enclosing, scope, draft): (Enclosing, _, _) = Default::default();
        enclosing.learn(&pass.graph, &pass.live());
        Writer { pass, graph: &pass.graph, target: unit.target, enclosing, scope, unit, draft }
    }

    pub fn include(&mut self, library: &'static str) {
        if !self.unit.libraries.contains(&library) {
            self.unit.libraries.push(library);
        }
    }

    /// The work-items of a group in which each takes so many bytes of local memory.
    pub fn group_for(&self, bytes: usize) -> u32 {
        1 << (self.target.local_bytes / 4 / bytes.max(1) as u32).clamp(1, self.target.group.min(MAX_GROUP)).ilog2()
    }

    /// Writes a kernel, in which `rows` and `cols` are the size of the pass.
    pub fn kernel(
        &mut self,
        name: &str,
        group: u32,
        parameters: &[Parameter],
        body: impl FnOnce(&mut Self),
    ) -> KernelId {
        self.draft = Draft { first_word: 2 + parameters.len(), ..Draft::default() };
        self.scoped(body);
        let Draft { code, head, first_word, words, views, has_table, .. } = std::mem::take(&mut self.draft);
        let (index, count) = (self.unit.kernels.len(), first_word + words.len());
        let name = format!("gridfuse_{name}_{index}");
        let (is_batched, room) = (self.unit.is_batched, self.target.parameter_bytes as usize / 8 - OWN_BUFFERS);
        // A table in a parameter would be copied to each work-item's own memory.
        let is_staged = is_batched || has_table || views.len() + count > room;
        let buffers =
            if is_batched && !views.is_empty() { BATCH_BUFFERS.min(room - 2).max(views.len()) } else { views.len() };
        let stem = if is_batched { "offered" } else { "buffer" };
        let listed: String = (0..buffers).map(|number| format!(", __global u8* {stem}{number}")).collect();

        let mut whole = Code::default();
        let (own, word) = if is_staged {
            ("__global const u64* restrict words, u64 first_word".to_owned(), "words[at]")
        } else {
            whole.push(&format!("typedef struct {{ u64 word[{count}]; }} Words{index};"));
            (format!("Words{index} words"), "words.word[at]")
        };
        whole.push(&format!(
            "#define WORD(at) {word}
            __kernel __attribute__((reqd_work_group_size({group}, 1, 1)))
            void {name}(__global u8* plain, __global u8* zeroed, __global u8* outputs, {own}{listed}) {{"
        ));
        if is_batched {
            whole.push(&item_prologue(count, views.len(), buffers));
        } else if is_staged {
            whole.push("words += first_word;");
        }
        whole.push(&format!("const u32 rows = WORD(0), cols = WORD(1), GROUP = {group};"));
        parameters.iter().zip(2..).for_each(|(Parameter(start), at)| whole.push(&format!("{start}WORD({at}));")));
        head.iter().for_each(|declaration| whole.push(declaration));
        whole.push(code.finish().trim_end());
        whole.push("}\n#undef WORD\n");
        self.unit.text += &whole.finish();
        self.unit.kernels.push(Kernel { name, group, views, buffers, is_staged, parameters: parameters.len(), words });
        KernelId { index, group }
    }

    pub fn local(&mut self, ty: impl std::fmt::Display, name: &str, len: usize) {
        self.draft.head.push(format!("__local {ty} {name}[{}];", len.max(1)));
    }

    pub fn statements(&mut self, text: &str) {
        self.draft.code.push(text);
    }

    /// Writes `head { body }`. The values that the body names are forgotten after it.
    pub fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.draft.code.push(&format!("{head} {{"));
        self.scoped(body);
        self.draft.code.push("}");
    }

    /// A loop in which the work-items share the numbers below `count`.
    pub fn each(&mut self, name: &str, count: &str, body: impl FnOnce(&mut Self)) {
        self.block(
            &format!("for (u64 {name} = get_global_id(0); {name} < {count}; {name} += get_global_size(0))"),
            body,
        );
    }

    fn place_of(&mut self, slot: Slot, len: u32) -> usize {
        let Draft { places, words, first_word, .. } = &mut self.draft;
        *places.entry((slot, len)).or_insert_with(|| {
            words.extend((slot..slot + len).map(Word::Slot));
            *first_word + words.len() - len as usize
        })
    }

    pub fn argument(&mut self, slot: Slot) -> String {
        format!("WORD({})", self.place_of(slot, 1))
    }

    /// A table's entry at an index that is within it.
    pub fn entry(&mut self, table: Table, index: &str) -> String {
        self.draft.has_table = true;
        format!("WORD({} + {index})", self.place_of(table.slot, table.len))
    }

    /// The name of a view's `Image`.
    pub fn image(&mut self, view: View) -> String {
        let is_new = !self.draft.places.contains_key(&(view.slot + 1, 3));
        let rest = self.place_of(view.slot + 1, 3);
        if is_new {
            let Draft { words, views, head, .. } = &mut self.draft;
            words.push(Word::Offset(view.slot));
            let buffer = if view.slot < SPILLED_SLOT { format!("buffer{}", views.len()) } else { "plain".to_owned() };
            views.extend((view.slot < SPILLED_SLOT).then_some(view));
            let [pitch, rows, cols, offset] = [0, 1, 2, 3].map(|at| format!("WORD({})", rest + at));
            head.push(format!("const Image image{rest} = {{{buffer} + {offset}, {pitch}, (u32){rows}, (u32){cols}}};"));
        }
        format!("image{rest}")
    }

    /// The address of a pixel, as a pointer to its scalars.
    pub fn pixel(&mut self, view: View, [row, col]: [&str; 2]) -> String {
        let ty = storage(view.ty);
        format!("((__global {ty}*)pixel_at({}, {row}, {col}, {}))", self.image(view), view.pixel_bytes())
    }
}

/// Finds the words, the scratch and the buffers of a work-group's item, which has so many `words` of its own.
fn item_prologue(words: usize, views: usize, buffers: usize) -> String {
    let mut text = format!("words += first_word + get_group_id(1) * {};\n", words + 2 + views);
    text += &format!("plain += WORD({words}), zeroed += WORD({words} + 1);");
    for view in 0..views {
        let choice = choice_among(&format!("(u32)WORD({})", words + 2 + view), 0..buffers);
        text += &format!("\n__global u8* const buffer{view} = {choice};");
    }
    text
}

/// An array of pointers would be copied to each work-item's own memory.
fn choice_among(index: &str, buffers: std::ops::Range<usize>) -> String {
    if buffers.len() == 1 {
        return format!("offered{}", buffers.start);
    }
    let middle = buffers.start + buffers.len() / 2;
    let [low, high] = [buffers.start..middle, middle..buffers.end].map(|half| choice_among(index, half));
    format!("({index} < {middle} ? {low} : {high})")
}
