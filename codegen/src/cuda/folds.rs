//! The types and functions of each reduction, which the device helpers are written against.

use super::Emitter;
use super::code::{commas, say};
use super::helpers::Helper;
use super::spelling::{from_bits, literal, register, storage, to_bits};
use super::warp::gather_states;
use crate::ir::{Fold, Grouping, Histogram, Node, Sink, Target, Type, Value};
use crate::plan::Method;

/// The type of a struct's part: whole words.
fn member(ty: Type) -> Type {
    if ty == Type::Bool { Type::U32 } else { register(ty) }
}

impl Emitter<'_> {
    pub(super) fn define_sinks(&mut self) {
        for (number, sink, method) in self.sinks() {
            match sink {
                Sink::Reduce { fold, grouping, target } => self.define_fold(number, fold, *grouping, target),
                Sink::Histogram { histogram, target, .. } => self.define_histogram(number, histogram, target, method),
                Sink::Match(matching) => self.define_measure(matching),
                _ => {}
            }
        }
        for (batch, members) in self.batches().iter().enumerate() {
            self.define_totals(batch, members);
        }
    }

    /// The folds that cross the block together.
    pub(super) fn batches(&self) -> Vec<Vec<usize>> {
        let mut batches: Vec<Vec<usize>> = Vec::new();
        for (number, _, method) in self.sinks() {
            if let Method::Total { batch } = method {
                batches.resize_with(batch + 1, Vec::new);
                batches[batch].push(number);
            }
        }
        batches
    }

    fn define_fold(&mut self, number: usize, fold: &Fold, grouping: Grouping, target: &Target) {
        self.helpers.extend([Helper::Fold, Helper::Mail]);
        say!(self, "struct Fold{number} {{");
        self.define_states(fold);
        let swapped =
            self.memory_order(&fold.left).into_iter().map(|part| format!("swap_lanes(state.part{part}, team, bit)"));
        say!(
            self,
            "static HELPER State exchange(const State& state, u32 team, u32 bit) {{\nreturn {{{}}};\n}}",
            commas(swapped)
        );
        say!(self, "static HELPER State across_warp(State state) {{");
        match gather_states(self.graph, fold, "state") {
            Some(statements) => say!(self, "{statements}\nreturn state;\n}}"),
            None => say!(self, "return fold_team<Fold{number}>(state, 32);\n}}"),
        }

        say!(self, "static HELPER void finish(const Arguments& a, const State& state, u32 row, u32 col) {{");
        let cell = match grouping {
            Grouping::Whole | Grouping::Rows(_) => "(u64)row".to_owned(),
            Grouping::Tiles(slot) => format!("(row * {}.grid_cols + col)", self.arguments.tiling(slot)),
        };
        self.scoped(|emitter| {
            emitter.bind_parts(&fold.left, "state");
            emitter.deliver(number, &fold.finished, target, &format!("{cell} * {}", fold.finished.len()));
        });
        say!(self, "}}\n}};\n");
    }

    /// The members that every fold has.
    pub(super) fn define_states(&mut self, fold: &Fold) {
        self.define_struct("Burst", "fresh", &fold.burst_identity);
        self.define_struct("State", "identity", &fold.identity);

        say!(self, "static HELPER State promote(const Burst& burst, u64 origin, u64 stride) {{");
        self.scoped(|emitter| {
            emitter.bind_parts(&fold.burst, "burst");
            emitter.bind_leaf(&fold.promoted, Node::Origin, "origin");
            emitter.bind_leaf(&fold.promoted, Node::Stride, "stride");
            emitter.return_struct(&fold.promoted);
        });
        say!(self, "static HELPER State combine(const State& left, const State& right) {{");
        self.scoped(|emitter| {
            emitter.bind_parts(&fold.left, "left");
            emitter.bind_parts(&fold.right, "right");
            emitter.return_struct(&fold.combined);
        });
    }

    /// The parts of a struct, widest first, so that it has no holes.
    fn memory_order(&self, parts: &[Value]) -> Vec<usize> {
        let mut order: Vec<usize> = (0..parts.len()).collect();
        order.sort_by_key(|&part| std::cmp::Reverse(member(self.graph.ty(parts[part])).bytes()));
        order
    }

    fn define_struct(&mut self, name: &str, constructor: &str, identity: &[Value]) {
        let order = self.memory_order(identity);
        let mut parts: String =
            order.iter().map(|&part| format!("{} part{part}; ", member(self.graph.ty(identity[part])))).collect();
        // States are copied whole, so all their bytes must be written.
        if name == "State" && identity.iter().filter(|&&part| self.graph.ty(part).bytes() < 8).count() % 2 == 1 {
            parts += "u32 padding; ";
        }
        let constant = |&part: &usize| {
            literal(
                self.graph.ty(identity[part]),
                self.graph.as_const(identity[part]).expect("an identity is constant"),
            )
        };
        let constants = commas(order.iter().map(constant));
        say!(self, "struct {name} {{ {parts}}};\nstatic HELPER {name} {constructor}() {{ return {{{constants}}}; }}");
    }

    pub(super) fn return_struct(&mut self, parts: &[Value]) {
        let names = self.compute(parts);
        say!(self, "return {{{}}};\n}}", commas(self.memory_order(parts).into_iter().map(|part| names[part].clone())));
    }

    /// Writes finished values to the host's words from `first_word` on, or to the pixel at (`row`, `col`).
    fn deliver(&mut self, number: usize, finished: &[Value], target: &Target, first_word: &str) {
        let destination = match target {
            Target::Host { .. } => format!("u64* out = a.results{number} + {first_word};"),
            Target::Device { view, previous } => {
                for (channel, &variable) in previous.iter().enumerate() {
                    self.bind(variable, from_bits(view.ty, &format!("({})out[{channel}]", register(storage(view.ty)))));
                }
                let (ty, image) = (storage(view.ty), self.arguments.image(*view));
                format!("{ty}* out = ({ty}*){image}.at(row, col, {});", view.pixel_bytes())
            }
        };
        say!(self, "{destination}");
        for (index, &value) in finished.iter().enumerate() {
            // A pixel that may only stay as it was need not be read, at the very end of the kernel.
            let (condition, value) = match (self.graph.node(value), target) {
                (Node::Select(exists, new, old), Target::Device { previous, .. }) if old == previous[index] => {
                    (format!("if ({}) ", self.compute(&[exists])[0]), new)
                }
                _ => (String::new(), value),
            };
            let ty = self.graph.ty(value);
            say!(self, "{condition}out[{index}] = ({}){};", ty.unsigned(), to_bits(ty, &self.compute(&[value])[0]));
        }
    }

    fn define_totals(&mut self, batch: usize, members: &[usize]) {
        let each = |spell: &dyn Fn(usize) -> String| commas(members.iter().map(|&number| spell(number)));
        let parts: String = members.iter().map(|number| format!("Fold{number}::State of{number}; ")).collect();
        say!(
            self,
            "struct Totals{batch} {{
                struct State {{ {parts}}};
                static HELPER State identity() {{ return {{{}}}; }}
                static HELPER State combine(const State& left, const State& right) {{
                    return {{{}}};
                }}
                static HELPER State across_warp(const State& state) {{
                    return {{{}}};
                }}
            }};\n",
            each(&|n| format!("Fold{n}::identity()")),
            each(&|n| format!("Fold{n}::combine(left.of{n}, right.of{n})")),
            each(&|n| format!("Fold{n}::across_warp(state.of{n})")),
        );
    }

    fn define_histogram(&mut self, number: usize, histogram: &Histogram, target: &Target, method: Method) {
        self.helpers.insert(Helper::Histogram);
        let bins = self.arguments.word(histogram.bins);
        if let Method::BlockTable { tallied: true, .. } = method {
            say!(self, "HELPER bool is_kept{number}(const Arguments& a, u32 key) {{");
            self.scoped(|emitter| {
                emitter.bind(histogram.key_var, "key".into());
                say!(emitter, "return {};\n}}\n", emitter.compute(&[histogram.kept])[0]);
            });
        } else {
            // Where each pixel may call it, one copy of a search for the bin is enough.
            let is_long = histogram.bin != histogram.key_var && !matches!(method, Method::BlockTable { .. });
            let qualifiers = if is_long { "__device__ __noinline__" } else { "HELPER" };
            say!(self, "{qualifiers} void add_count{number}(const Arguments& a, u64 cell, u32 key, u64 count) {{");
            self.scoped(|emitter| {
                emitter.bind(histogram.key_var, "key".into());
                let names = emitter.compute(&[histogram.kept, histogram.bin]);
                let (kept, bin) = (&names[0], &names[1]);
                say!(emitter, "if ({kept}) atomicAdd(a.counts{number} + cell * {bins} + {bin}, count);\n}}\n");
            });
        }
        say!(self, "HELPER void finish_count{number}(const Arguments& a, u64 count, u32 row, u32 col) {{");
        self.scoped(|emitter| {
            emitter.bind(histogram.count_var, "count".into());
            emitter.deliver(number, &[histogram.finished], target, &format!("row * {bins} + col"));
        });
        say!(self, "}}\n");
    }
}
