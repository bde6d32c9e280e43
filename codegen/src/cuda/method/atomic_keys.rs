//! A fold by key whose parts are exact and combine each by itself, by `atomic_keys.cuh`.

use super::keyed::Runs;
use super::{BarrierMethod, Method};
use crate::cuda::emit::header::headers;
use crate::cuda::emit::spelling::{carrier, register};
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::{Call, Parameters, Planning};
use crate::cuda::site::Chunk;
use crate::ir::{BinaryOp, Bundle, Graph, SinkKind, Type};

headers!(ATOMIC_KEYS = "atomic_keys.cuh";);

/// The most slots that a block keeps, and the most shared memory for them.
const MAX_SLOTS: u32 = 2048;
const MAX_SLOT_BYTES: u32 = 32 << 10;

#[derive(Debug)]
pub(super) struct AtomicKeys {
    runs: Runs,
    parts: Vec<Part>,
    /// How many slots there are, and where. Their tags follow them.
    cache: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Debug)]
struct Part(BinaryOp, Type);

impl Part {
    fn gathering(self) -> &'static str {
        match self.0 {
            BinaryOp::Add => "BY_ADD",
            BinaryOp::Min | BinaryOp::Max => "BY_MAX",
            BinaryOp::Xor => "BY_XOR",
            _ => "BY_OR",
        }
    }

    /// The bits that are flipped so that the identity is 0, and so that the greatest word wins.
    fn flipped(self) -> String {
        let Part(op, ty) = self;
        let all = carrier(ty).mask();
        let sign =
            if ty.is_int() && ty.is_signed() && matches!(op, BinaryOp::Min | BinaryOp::Max) { all / 2 + 1 } else { 0 };
        format!("({}){:#x}ull", carrier(ty), sign ^ if matches!(op, BinaryOp::Min | BinaryOp::And) { all } else { 0 })
    }

    fn encode(self, value: &str) -> String {
        match self.1.is_float() {
            true => format!("ordered({value}, {})", self.flipped()),
            false => format!("({}){value} ^ {}", carrier(self.1), self.flipped()),
        }
    }

    fn decode(self, word: &str) -> String {
        let (ty, bits) = (self.1, format!("(({}){word} ^ {})", carrier(self.1), self.flipped()));
        match ty {
            Type::Bool => format!("{bits} & 1"),
            _ if ty.is_float() => format!("unordered({bits})"),
            _ => format!("({})({ty}){bits}", register(ty)),
        }
    }
}

impl AtomicKeys {
    pub fn new(runs: Runs, ops: Vec<BinaryOp>, planning: &mut Planning<'_>) -> AtomicKeys {
        let types = runs.sink.reduce.fold.left.iter().map(|&part| planning.pass.graph.ty(part));
        let parts = Vec::from_iter(ops.into_iter().zip(types).map(|(op, ty)| Part(op, ty)));
        let slot_bytes = 8 * parts.len() as u32 + 4;
        let fitting = ((planning.shared_left() / 2).min(MAX_SLOT_BYTES) / slot_bytes).min(MAX_SLOTS);
        let slots = (fitting >= 4).then(|| 1 << fitting.ilog2());
        AtomicKeys { runs, parts, cache: slots.map(|slots| (slots, planning.take_shared(slots * slot_bytes))) }
    }

    /// The statements that add `part0` and so on to the words from `to` on.
    fn gather(&self, function: &str, to: &str, part: impl Fn(usize) -> String) -> String {
        let one = |(index, own): (usize, &Part)| {
            format!("{function}<{}>({to} + {index}, ({}){});", own.gathering(), carrier(own.1), part(index))
        };
        self.parts.iter().enumerate().map(one).collect::<Vec<_>>().join("\n")
    }

    fn name_cache(&self, e: &mut Emitter<'_>, (slots, offset): (u32, u32)) {
        say!(e, "u64* const slots = (u64*)(shared_memory() + {offset});");
        say!(e, "u32* const tags = (u32*)(slots + {});", slots as usize * self.parts.len());
    }

    fn hand_in(&self) -> String {
        format!("hand_in{0}(a.table{0}, held{0}, state{0});", self.runs.fold.number)
    }
}

impl Method for AtomicKeys {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["atomic keys"]
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        list.zeroed("u64", "table", |call, _| (self.runs.cells(call), 8 * self.parts.len() as u64));
        self.runs.parameters(list);
    }

    fn finishing_threads(&self, call: &Call<'_>) -> u64 {
        self.runs.cells(call)
    }

    fn inputs(&self, _: &Graph) -> Bundle {
        self.runs.sink.pixel_values()
    }

    fn begins_in_shared_memory(&self) -> bool {
        self.cache.is_some()
    }

    fn define(&self, e: &mut Emitter<'_>) {
        let (n, count, part) = (self.runs.fold.number, self.parts.len(), |index| format!("part{index}"));
        e.include(&ATOMIC_KEYS);
        self.runs.fold.define(e);
        // Every lane of a chunk may call it, so it is compiled once.
        e.block(&format!("__device__ __noinline__ void hand_in{n}(u64* table, u32 key, Fold{n}::State state)"), |e| {
            for (index, own) in self.parts.iter().enumerate() {
                say!(e, "{} part{index} = {};", carrier(own.1), own.encode(&format!("state.part{index}")));
            }
            e.block("if (const u32 peers = peers_of(key); peers & (peers - 1))", |e| {
                for (index, own) in self.parts.iter().enumerate() {
                    say!(e, "part{index} = among<{}>(peers, part{index});", own.gathering());
                }
                say!(e, "if (peers & (1u << threadIdx.x % 32) - 1) return;");
            });
            if let Some(cache) = self.cache {
                self.name_cache(e, cache);
                e.block(&format!("if (const int slot = slot_of<{}>(tags, key); slot >= 0)", cache.0.ilog2()), |e| {
                    say!(e, "{}\nreturn;", self.gather("gather_shared", &format!("slots + slot * {count}"), part));
                });
            }
            say!(e, "u64* const cell = (u64*)opaque_address((u8*)(table + (u64)key * {count}));");
            say!(e, "{}", self.gather("gather", "cell", part));
        });
    }

    fn begin(&self, e: &mut Emitter<'_>) {
        self.runs.open(e);
        if let Some((slots, offset)) = self.cache {
            let words = slots as usize * (2 * self.parts.len() + 1);
            say!(
                e,
                "for (u32 i = threadIdx.x; i < {words}; i += blockDim.x) ((u32*)(shared_memory() + {offset}))[i] = 0;"
            );
        }
    }

    fn pixel(&self, e: &mut Emitter<'_>, _: &Chunk) {
        self.runs.step(e, &self.hand_in(), "");
    }

    fn finish(&self, e: &mut Emitter<'_>) {
        let (n, count) = (self.runs.fold.number, self.parts.len());
        say!(e, "if (held{n} != ~0u) {}", self.hand_in());
        let Some(cache) = self.cache else { return };
        say!(e, "__syncthreads();");
        e.block(&format!("for (u32 slot = threadIdx.x; slot < {}; slot += blockDim.x)", cache.0), |e| {
            self.name_cache(e, cache);
            say!(e, "if (tags[slot] == 0) continue;\nu64* const cell = a.table{n} + (u64)(tags[slot] - 1) * {count};");
            say!(e, "{}", self.gather("gather", "cell", |index| format!("slots[slot * {count} + {index}]")));
        });
    }

    fn after_barrier(&self) -> Option<&dyn BarrierMethod> {
        Some(self)
    }
}

impl BarrierMethod for AtomicKeys {
    fn finish_after_barrier(&self, e: &mut Emitter<'_>) {
        let (n, count) = (self.runs.fold.number, self.parts.len());
        e.block(&format!("for (u32 cell = grid.thread(); cell < a.cells{n}; cell += grid.threads())"), |e| {
            self.runs.define_finish(e);
            say!(e, "u64* const words = a.table{n} + (u64)cell * {count};\nauto state = Fold{n}::identity();");
            (0..count).for_each(|index| say!(e, "const u64 word{index} = words[{index}];"));
            for (index, part) in self.parts.iter().enumerate() {
                let value = part.decode(&format!("word{index}"));
                say!(e, "if (word{index}) words[{index}] = 0, state.part{index} = {value};");
            }
            say!(e, "finish(cell, state);");
        });
    }
}
