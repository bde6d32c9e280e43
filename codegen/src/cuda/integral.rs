//! Hands an expression to `integrate`, in `integral.cuh`.

use super::Emitter;
use super::code::say;
use super::helpers::Helper;
use super::spelling::{carrier, to_bits};
use super::values::chunk_name;
use crate::ir::Sink;
use crate::plan::Method;

impl Emitter<'_> {
    pub(super) fn integral(&mut self) {
        let Sink::Integral { view, values } = &self.pass.sinks[0] else {
            unreachable!("an integral is alone in its pass")
        };
        self.helpers.insert(Helper::Integral);
        let (lanes, unroll, channels, views) =
            (self.schedule.lanes, self.schedule.unroll, view.channels, self.loaded_views());
        let ty = if view.ty.is_float() { view.ty } else { carrier(view.ty) };
        let fetches: String =
            views.iter().map(|&view| format!("{} of{}; ", self.fetch_type(view, lanes), view.slot)).collect();
        say!(self, "using S = Sum<{ty}, {channels}>;\nstruct Fetched {{ {fetches}}};");

        say!(self, "auto fetch = [&](u32 row, u32 col) INLINED {{\nFetched fetched;");
        say!(self, "row = lesser(row, rows - 1), col = lesser(col, (cols - 1) / {lanes} * {lanes});");
        for &view in &views {
            say!(self, "{}", self.issue_near_edge(view, &format!("fetched.of{}", view.slot), "row", "col"));
        }
        say!(self, "return fetched;\n}};");

        say!(
            self,
            "auto compute = [&](const Fetched& fetched, u32 row, u32 col, S(&pixels)[{lanes}]) INLINED {{\n{}",
            self.live_lanes()
        );
        for &view in &views {
            say!(self, "const auto {} = fetched.of{}.get();", chunk_name(view), view.slot);
        }
        say!(self, "UNROLL\nfor (int x = 0; x < {lanes}; ++x) {{");
        for (channel, name) in self.scoped(|emitter| emitter.compute(values)).iter().enumerate() {
            say!(self, "pixels[x].channel[{channel}] = row < rows && x < live ? {name} : 0;");
        }
        say!(self, "}}\n}};");

        say!(
            self,
            "auto write = [&](u32 row, u32 col, const S(&pixels)[{lanes}]) INLINED {{
                {}
                if (row >= rows || !live) return;
                {} out[{}];
                UNROLL
                for (int i = 0; i < {2}; ++i) out[i] = {};",
            self.live_lanes(),
            carrier(view.ty),
            lanes * channels,
            to_bits(ty, &format!("pixels[i / {channels}].channel[i % {channels}]")),
        );
        let Method::Integral { staging } = self.schedule.methods[0] else { unreachable!("so is its method") };
        self.store(*view, "row", &format!("pack<{}>(out)", view.ty.bytes()), self.panel_site(), staging);
        say!(self, "}};\nintegrate<S, {lanes}, {unroll}>(rows, cols, a.sums0, p.meeting, fetch, compute, write);");
    }
}
