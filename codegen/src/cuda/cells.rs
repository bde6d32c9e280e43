//! The loop of a kernel that reduces large tiles: a block takes a band of one cell as if it were a whole image.

use super::Emitter;
use super::code::say;
use super::walks::Region;
use crate::ir::{Grouping, Sink};
use crate::plan::{Method, counters};

impl Emitter<'_> {
    pub(super) fn cell_walk(&mut self) {
        let tiled: Vec<_> = self.sinks().filter(|(_, sink, _)| sink.grouping() != Grouping::Whole).collect();
        let Grouping::Tiles(slot) = tiled[0].1.grouping() else { unreachable!("all cells are tiles of one size") };
        let (lanes, guard, tiling) = (self.schedule.lanes, self.schedule.guard(), self.arguments.tiling(slot));
        say!(
            self,
            "const u32 thread = threadIdx.x, threads = blockDim.x, cells = {tiling}.grid_rows * {tiling}.grid_cols;
            for (Cursor item(blockIdx.x, gridDim.x, p.across); item.row < cells;) {{
                const Crowd crowd{{item.row, item.at, (u32)p.across}};
                const u32 cell_row = crowd.cell / (u32){tiling}.grid_cols, cell_col = crowd.cell % (u32){tiling}.grid_cols;
                const u32 end = lesser((cell_row + 1) * (u32){tiling}.rows, rows);
                const u32 top = lesser<u64>(cell_row * {tiling}.rows + crowd.rank * p.band, end), bottom = lesser(top + (u32)p.band, end);
                const u32 left = cell_col * (u32){tiling}.cols, width = lesser((u32){tiling}.cols, cols - left);
                const u32 spare = {} + (p.drift ? {} : ((u32)p.first - left) % {lanes});
                const u32 across = width > spare ? (width - spare) / {lanes} : 0;",
            2 * guard,
            lanes - 1
        );
        self.walk_region(Region { top: "top", bottom: "bottom", left: "left", width: "width", across: "across" });
        say!(self, "item.advance();\nif (item.row >= cells) admit_next_kernel();");
        self.settle(false);

        say!(self, "__syncthreads();\nif (item.row >= cells) break;");
        for (number, sink, method) in tiled {
            match (sink, method) {
                (_, Method::Total { .. }) => say!(self, "state{number} = Fold{number}::identity();"),
                (Sink::Histogram { histogram, .. }, Method::BlockTable { copies, .. }) => {
                    say!(self, "clear_table(table{number}, {});", counters(histogram.keys) * copies);
                }
                _ => {}
            }
        }
        say!(self, "__syncthreads();\n}}");
    }
}
