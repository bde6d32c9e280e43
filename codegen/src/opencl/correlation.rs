//! A template's products with every window. A work-item slides a few neighbouring windows along each of its rows.
//!
//! One row's sum is below 2^24, so it is exact in `f32`, in which most GPUs multiply faster.

use super::Steps;
use super::writer::Writer;
use crate::ir::Correlation;
use crate::text::code::say;

const WINDOWS: u64 = 16;

pub(super) fn write(w: &mut Writer<'_>, sink: &Correlation) -> Steps {
    let kernel = w.kernel("correlate", w.group_for(0), &[], |w| {
        let [height, width] = [0, 1].map(|axis| format!("(u32){}", w.argument(sink.window.0 + axis)));
        w.block(&format!("EACH_PLACE(place, rows, (cols + {WINDOWS} - 1) / {WINDOWS})"), |w| {
            say!(w, "const u32 first = place.at * {WINDOWS}, last = cols + {width} - 2 - first;");
            for (channel, [(source, own), (template, wanted)]) in sink.planes(w.graph).into_iter().enumerate() {
                let (line, weights) = (w.pixel(source, ["place.row + down", "first"]), w.pixel(template, ["down", "0"]));
                let (out, steps) = (w.pixel(sink.view, ["place.row", "first + x"]), [source.channels, template.channels]);
                say!(
                    w,
                    "{{
                        u32 sums[{WINDOWS}] = {{0}};
                        for (u32 down = 0; down < {height}; ++down) {{
                            __global const u8 *const line = {line} + {own}, *const weights = {weights} + {wanted};
                            f32 of_row[{WINDOWS}] = {{0}}, taps[{WINDOWS}];
                            UNROLL for (u32 x = 0; x + 1 < {WINDOWS}; ++x) taps[x] = byte_as_f32(line[min(x, last) * {0}]);
                            for (u32 done = 0; done < {width}; done += {WINDOWS}) UNROLL for (u32 step = 0; step < {WINDOWS}; ++step) {{
                                const u32 across = done + step;
                                const f32 weight = byte_as_f32(across < {width} ? weights[across * {1}] : 0);
                                taps[(step + {WINDOWS} - 1) % {WINDOWS}] = byte_as_f32(line[min(across + {WINDOWS} - 1, last) * {0}]);
                                UNROLL for (u32 x = 0; x < {WINDOWS}; ++x) of_row[x] = fma(taps[(step + x) % {WINDOWS}], weight, of_row[x]);
                            }}
                            UNROLL for (u32 x = 0; x < {WINDOWS}; ++x) sums[x] += (u32)of_row[x];
                        }}
                        UNROLL for (u32 x = 0; x < {WINDOWS}; ++x) if (first + x < cols) {out}[{channel}] = sums[x];
                    }}",
                    steps[0],
                    steps[1]
                );
            }
        });
    });
    Box::new(move |planner| planner.launch(kernel, planner.rows * planner.cols.div_ceil(WINDOWS), &[]))
}
