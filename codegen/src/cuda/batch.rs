//! One kernel for a pass of every item of a batch.
//!
//! Each item has a run of the grid's blocks, and its own arguments in a table. The kernel has a body for each of a few
//! layouts, of which the last serves any item, so a batch's count, sizes and alignments are all data.

use std::fmt;

use super::body::{Body, BodyText, Passing};
use super::emit::Code;
use super::emit::header::{GRID, headers};
use super::kernel::{Source, describe};
use super::plan::{Addresses, Launch, Layout, Policy, Survey};
use crate::ir::Pass;

headers!(BATCH = "batch.cuh" + GRID;);

/// The words of `Item` in `batch.cuh`, which come before its arguments.
const HEAD_WORDS: usize = 2;
/// An item's arguments go to registers if they have no more words than this, and else are read where they lie.
const MAX_COPIED_WORDS: usize = 80;

/// The plan of a batch's kernel. `Display` says how it walks.
#[derive(Debug)]
pub struct BatchKernel {
    /// Its symbol, which says what it does.
    pub name: String,
    bodies: Vec<Body>,
}

/// A batch's kernel, fitted to its items.
#[derive(Clone, Debug, Default)]
pub struct BatchLaunch {
    /// The grid.
    pub blocks: u32,
    /// Its blocks wait for each other, so all must be resident.
    pub cooperative: bool,
    /// The bytes of scratch that it needs to find zeroed.
    pub zeroed_bytes: u64,
    /// The bytes of other scratch.
    pub plain_bytes: u64,
    /// For each item that has pixels: its number, its body and its own grid.
    items: Vec<(usize, usize, Launch)>,
}

impl BatchKernel {
    /// Plans and writes it. `example` is the argument block of any item.
    pub fn new(pass: &Pass, survey: &Survey, example: &[u64], policy: Policy, suffix: &str) -> (BatchKernel, Source) {
        let layouts = Layout::for_batch(pass, survey, example, policy);
        let mut both = Vec::from_iter(layouts.into_iter().map(|layout| Body::new(pass, survey, layout)));
        let threads = both[both.len() - 1].0.schedule.block.threads;
        both.retain(|(body, _)| body.schedule.block.threads == threads);
        let (bodies, texts): (Vec<Body>, Vec<BodyText>) = both.into_iter().unzip();
        let kernel = BatchKernel { name: format!("gridfuse_batch_{}{suffix}", describe(pass, survey)), bodies };

        let namespace = |number: usize| format!("kernel{suffix}_body{number}");
        let (mut whole, mut entry) = (String::new(), Code::default());
        let blocks = kernel.bodies.iter().map(Body::min_blocks).fold(u32::MAX, u32::min);
        entry.push(&format!(
            "extern \"C\" __global__ void __launch_bounds__({threads}, {blocks}) {}(const Batch batch) {{\n\
             await_earlier_kernel();",
            kernel.name
        ));
        entry.push(match kernel.may_wait() {
            true => "for (u32 block = blockIdx.x; block < batch.blocks; block += gridDim.x) {",
            false => "if (const u32 block = blockIdx.x; true) {",
        });
        entry.push(&format!("const Item& item = batch.item_of(block, {});", kernel.item_words()));
        for (number, (body, text)) in kernel.bodies.iter().zip(&texts).enumerate() {
            whole += &text.within(&namespace(number), body, Passing::Tabled);
            let test = if number + 1 < texts.len() { format!("if (item.body == {number}) ") } else { String::new() };
            entry.push(&format!("{}{test}{{", if number > 0 { "else " } else { "" }));
            call_body(&mut entry, &namespace(number), body, text);
            entry.push(if kernel.may_wait() { "leave_item(p.sync, item.blocks);\n}" } else { "}" });
        }
        entry.push("}\n}");
        let headers = texts.into_iter().flat_map(|text| text.headers).chain([&BATCH]).collect();
        (kernel, Source { headers, text: whole + &entry.finish() })
    }

    fn may_wait(&self) -> bool {
        self.bodies.iter().any(|body| !body.waits.is_empty())
    }

    /// The words of each item in the table: an even count, so that they load two at a time.
    fn item_words(&self) -> usize {
        (HEAD_WORDS + self.bodies.iter().map(|body| body.words).fold(0, usize::max)).next_multiple_of(2)
    }

    /// The threads in a block.
    pub fn threads(&self) -> u32 {
        self.bodies[0].schedule.block.threads
    }

    /// The pixels that a thread of its best body takes at once.
    pub fn lanes(&self) -> u32 {
        self.bodies[0].schedule.block.lanes
    }

    /// The dynamic shared memory of a block.
    pub fn shared_bytes(&self) -> u32 {
        self.bodies.iter().map(|body| body.schedule.shared_bytes).fold(0, u32::max)
    }

    /// The names of the choices in the bodies that a launch uses.
    pub fn techniques(&self, launch: &BatchLaunch) -> Vec<&'static str> {
        let is_used = |&(number, _): &(usize, &Body)| launch.items.iter().any(|&(_, body, _)| body == number);
        let used = self.bodies.iter().enumerate().filter(is_used);
        ["batch"].into_iter().chain(used.flat_map(|(_, body)| body.schedule.techniques())).collect()
    }

    /// Fits it to the argument blocks of some items. `resident` is how many of its blocks fit on a multiprocessor.
    pub fn launch<'a>(
        &self,
        pass: &Pass,
        items: impl ExactSizeIterator<Item = &'a [u64]> + Clone,
        policy: Policy,
        resident: u32,
    ) -> BatchLaunch {
        let (survey, count) = (&self.bodies[0].schedule.survey, items.len());
        let pixels = |arguments: &[u64]| {
            let (rows, cols) = pass.shape.get(arguments);
            (rows * cols) as f64
        };
        let (all_pixels, mut whole) = (items.clone().map(pixels).sum::<f64>(), BatchLaunch::default());
        whole.items.reserve(count);
        for (item, arguments) in items.enumerate().filter(|(_, arguments)| !pass.is_empty(arguments)) {
            let serves = |body: &Body| body.schedule.layout.serves(pass, survey, arguments, policy);
            let number = self.bodies[..self.bodies.len() - 1].iter().position(serves).unwrap_or(self.bodies.len() - 1);
            let body = &self.bodies[number];
            // Blocks that loop share one filling of the GPU by their items' sizes.
            let most = match survey.is_persistent() {
                true => {
                    (f64::from(body.schedule.filling_blocks(policy, resident)) * pixels(arguments) / all_pixels) as u32
                }
                false => i32::MAX as u32 / count as u32,
            };
            let max_blocks = Some(most.min(policy.max_blocks.unwrap_or(u32::MAX)).max(1));
            let launch = body.launch(pass, arguments, Policy { max_blocks, ..policy }, resident);
            whole.blocks += launch.blocks;
            whole.cooperative |= launch.cooperative && launch.blocks > 1;
            whole.zeroed_bytes = whole.zeroed_bytes.saturating_add(launch.zeroed_bytes);
            whole.plain_bytes = whole.plain_bytes.saturating_add(launch.plain_bytes);
            whole.items.push((item, number, launch));
        }
        // Resident blocks take the items' blocks in order, and no item has more, so the first that waits is served.
        if whole.cooperative {
            whole.blocks = whole.blocks.min(survey.chip.multiprocessors.saturating_mul(resident.max(1)));
        }
        whole
    }

    /// Appends the table to `words`, and gives the rest of the kernel's parameter, after the table's address.
    /// `item` gives an item's argument block and the offsets of its outputs.
    pub fn pack<'a>(
        &self,
        pass: &Pass,
        launch: &BatchLaunch,
        item: impl Fn(usize) -> (&'a [u64], &'a [usize]),
        mut at: Addresses<'a>,
        words: &mut Vec<u64>,
    ) -> u64 {
        let (count, start) = (launch.items.len(), words.len());
        words.resize(start + count.div_ceil(4) * 2, 0);
        let mut first = 0u64;
        for (place, (number, body, own)) in launch.items.iter().enumerate() {
            let (end, (arguments, offsets)) = (words.len() + self.item_words(), item(*number));
            words.extend([first | u64::from(own.blocks) << 32, *body as u64]);
            self.bodies[*body].pack(pass, own, arguments, Addresses { offsets, ..at }, &mut |word| words.push(word));
            words.resize(end, 0);
            words[start + place / 2] |= first << (place % 2 * 32);
            first += u64::from(own.blocks);
            (at.zeroed, at.plain) = (at.zeroed + own.zeroed_bytes, at.plain + own.plain_bytes);
        }
        count as u64 | first << 32
    }
}

/// Names the item's parameters `p`, and runs a body on them.
fn call_body(entry: &mut Code, namespace: &str, body: &Body, text: &BodyText) {
    let has_table = text.members[1].iter().any(|member| member.contains(" table") && member.contains('['));
    if has_table || body.words > MAX_COPIED_WORDS {
        entry.push(&format!("const auto& p = item.parameters<{namespace}::Params>();"));
    } else {
        entry.push(&format!("auto p = item.parameters<{namespace}::Params>();"));
        for (owner, members) in ["p", "p.arguments"].into_iter().zip(&text.members) {
            for (ty, name) in members.iter().filter_map(|member| member.trim_end_matches(';').split_once(' ')) {
                let part = if ty == "Image" { Some(".data") } else { ty.ends_with('*').then_some("") };
                part.into_iter().for_each(|part| entry.push(&format!("note_global({owner}.{name}{part});")));
            }
        }
    }
    entry.push(&format!("{namespace}::run(p, p.arguments, Grid{{block - item.first, item.blocks}});"));
}

impl fmt::Display for BatchKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bodies[0].schedule.fmt(f)?;
        self.bodies[1..].iter().try_for_each(|body| write!(f, "\n  or, for an item that needs it, {}", body.schedule))
    }
}
