//! A matcher: a measure (`measure.cuh`), an engine (`match_*.cuh`) and what it keeps (`keep.cuh`).

use super::Emitter;
use super::code::say;
use super::helpers::Helper;
use super::spelling::{from_bits, storage, to_bits};
use crate::ir::{BURST, Goal, KnownNorm, Matching, Sink, Type};
use crate::plan::Walk;
use crate::plan::matcher::{Engine, Matcher, Packed, piece_pixels};

impl Matcher {
    /// Whether it steps the pass's own fold: always, or for the sums that `f32` cannot hold.
    fn needs_fold(&self) -> bool {
        matches!(self.packed, None | Some(Packed::FloatSum | Packed::FloatSquares))
    }
}

impl Emitter<'_> {
    /// The pass's own fold, as a measure.
    pub(super) fn define_measure(&mut self, matching: &Matching) {
        if !matches!(&self.schedule.walk, Walk::Match(matcher) if matcher.needs_fold()) {
            return;
        }
        let (fold, view, pixels) = (&matching.fold, matching.views[0], piece_pixels(matching));
        let pixel_bytes = view.pixel_bytes() as u32;
        say!(
            self,
            "struct Metric {{\nstatic constexpr u32 BYTES = {}, RUN = {};",
            pixels * pixel_bytes,
            BURST / pixels
        );
        say!(self, "using Raw = f64;");
        self.define_states(fold);
        say!(
            self,
            "static HELPER Burst step(Burst burst, const Chunk<BYTES>& query, const Chunk<BYTES>& train, u64 bytes_left) {{
                UNROLL
                for (int x = 0; x < {pixels}; ++x) {{
                    if (x > 0 && x * {pixel_bytes} >= bytes_left) break;
                    burst = [&]() INLINED -> Burst {{"
        );
        self.scoped(|emitter| {
            emitter.bind_parts(&fold.burst, "burst");
            for (side, values) in ["query", "train"].iter().zip(&matching.pixels) {
                for (channel, &value) in values.iter().enumerate() {
                    let bits = format!("element<{}>({side}, {} * x + {channel})", storage(view.ty), view.channels);
                    emitter.bind(value, from_bits(view.ty, &bits));
                }
            }
            emitter.return_struct(&fold.stepped);
        });
        say!(self, "();\n}}\nreturn burst;\n}}");
        say!(
            self,
            "static HELPER State close(const State& state, const Burst& burst) {{ return combine(state, promote(burst, 0, 1)); }}"
        );
        say!(self, "static HELPER Raw raw(const State& state) {{");
        self.scoped(|emitter| {
            emitter.bind_parts(&fold.left, "state");
            say!(emitter, "return {};\n}}", emitter.compute(&fold.finished)[0]);
        });
        say!(
            self,
            "static HELPER Raw cut(f64 bound) {{ return bound; }}\nstatic HELPER f64 distance(Raw raw) {{ return raw; }}\n}};\n"
        );
    }

    pub(super) fn matching(&mut self, matcher: &Matcher) {
        let Sink::Match(matching) = &self.pass.sinks[0] else { unreachable!("a matcher is alone in its pass") };
        self.helpers.extend([Helper::Measure, Helper::Keep]);
        let ([query, train], align) = (matching.views.map(|view| self.arguments.image(view)), matcher.alignment);
        let pixel_bytes = matching.views[0].pixel_bytes();
        let measure = match matcher.packed {
            Some(packed) => format!("{packed:?}<{}>", matching.norm == Some(KnownNorm::L2)),
            None => "Metric".to_owned(),
        };
        let (most, length) = (matcher.most_bytes, if matcher.most_bytes == u64::MAX { "u64" } else { "u32" });
        say!(
            self,
            "using M = {measure};
const {length} bytes = {query}.cols * {pixel_bytes};"
        );
        say!(self, "const Descriptors<{align}, {most}ull, {length}> queries({query}, bytes), trains({train}, bytes);");

        say!(self, "auto distance = [&](M::Raw raw, u32 row, u32 col) INLINED {{");
        if matcher.packed.is_some() && matcher.needs_fold() {
            say!(
                self,
                "if (!M::is_accurate(raw)) return measure_rare_pair<Metric>(queries, queries.row(row), trains.row(col));"
            );
        }
        say!(self, "return M::distance(raw);\n}};");
        say!(self, "auto allowed = [&](u32 row, u32 col) INLINED {{\nconstexpr int x = 0;");
        self.load_pixel();
        say!(self, "return (bool){};\n}};", self.scoped(|emitter| emitter.compute(&[matching.allowed]))[0]);

        let flag = format!("(u32*)(shared_memory() + {})", self.schedule.staging);
        // An item is long, so it divides anew: a `Cursor` would hold registers that the search needs.
        say!(
            self,
            "for (u32 item = blockIdx.x; (u64)(item / (u32)p.across) * QUERIES < rows; item += gridDim.x) {{
                const u32 group = item / (u32)p.across, run = item % (u32)p.across;
                const Share share{{group * QUERIES, run * (u32)p.width, (u32)lesser((run + 1) * p.width, p.cols)}};
                const u32 own = share.first_query + threadIdx.x;"
        );
        match matching.goal {
            Goal::Nearest { k, .. } => {
                say!(self, "const Heaps heaps{{(Entry*)a.heaps0, rows, (u32){}}};", self.arguments.word(k));
                say!(self, "Nearest keep = Nearest::start(heaps, own, run);");
                self.search(matcher);
                say!(self, "if (is_last_block((Meeting*)a.counters0 + group, p.across, {flag})) {{");
                say!(self, "merge_runs(heaps, share.first_query, p.across, a.results0);\n}}\n}}");
            }
            Goal::Within { radius, limit, .. } => {
                let (radius, limit) = (from_bits(Type::F64, &self.arguments.word(radius)), self.arguments.word(limit));
                say!(self, "Within keep{{{radius}, own, (u64*)a.counters0, a.results0 + 1, {limit}}};");
                self.search(matcher);
                say!(self, "}}\nif (is_last_block(p.meeting, gridDim.x, {flag}) && threadIdx.x == 0) {{");
                say!(self, "a.results0[0] = atomicExch((u64*)a.counters0, 0ull);\n}}");
            }
            Goal::Matrix { view, distance, stored } => {
                say!(
                    self,
                    "{}(queries, trains, share, [&](M::Raw raw, u32 row, u32 col) INLINED {{",
                    self.engine(matcher, "list")
                );
                say!(self, "if (!allowed(row, col)) return;\nconst f64 exact = distance(raw, row, col);");
                self.bind(distance, "exact".into());
                let bits = to_bits(view.ty, &self.compute(&[stored])[0]);
                say!(self, "*({}*){} = {bits};\n}});\n}}", view.ty.unsigned(), self.address(view, "row", "col"));
            }
        }
    }

    fn search(&mut self, matcher: &Matcher) {
        say!(self, "{}(queries, trains, share, keep, allowed, distance);", self.engine(matcher, "search"));
    }

    fn engine(&mut self, matcher: &Matcher, verb: &str) -> String {
        match matcher.engine {
            Engine::Tensor { slab, several_slabs } => {
                self.helpers.extend([Helper::Matrix, Helper::MatchTensor]);
                format!("{verb}_on_tensor_cores<M, {slab}, {several_slabs}>")
            }
            Engine::Plain { across, several_bursts } => {
                self.helpers.insert(Helper::MatchPlain);
                format!("{verb}_in_registers<M, {across}, {several_bursts}>")
            }
        }
    }
}
