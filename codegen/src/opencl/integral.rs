//! Running sums. Along many rows a team takes each row. Otherwise each line is cut into spans, which are summed first.

use super::values::to_word;
use super::writer::{KernelId, Writer, plain, word};
use super::{Planner, Steps};
use crate::ir::{Axes, Integral, Type};
use crate::text::code::say;
use crate::text::spelling::{carrier, from_bits};

/// The neighbouring pixels that a member of a team takes at once.
const LANES: u64 = 4;
/// With fewer rows, teams would leave a device idle.
const MANY_ROWS: u64 = 64;

struct Scan<'a> {
    sink: &'a Integral,
    /// Integers are summed unsigned, and so wrap.
    ty: Type,
}

impl Scan<'_> {
    /// Adding to -0.0 changes no term, not even -0.0.
    fn zero(&self) -> &'static str {
        if self.ty.is_float() { "-0.0f" } else { "0" }
    }

    /// Has `statement` written for each channel.
    fn each(&self, w: &mut Writer<'_>, statement: impl Fn(u32) -> String) {
        (0..self.sink.view.channels).for_each(|channel| w.statements(&statement(channel)));
    }

    fn declare(&self, w: &mut Writer<'_>, stem: &str) {
        self.each(w, |channel| format!("{} {stem}{channel} = {};", self.ty, self.zero()));
    }

    /// Adds the pixel to `sum0` and so on. In the second of two scans it lies in the destination.
    fn add_pixel(&self, w: &mut Writer<'_>, is_second: bool) {
        let (ty, view) = (self.ty, self.sink.view);
        if is_second {
            let own = w.pixel(view, ["row", "col"]);
            self.each(w, |channel| {
                format!("sum{channel} += ({ty}){};", from_bits(view.ty, &format!("{own}[{channel}]")))
            });
        } else {
            w.put(&self.sink.values, |channel, _, name| format!("sum{channel} += ({ty}){name};"));
        }
    }

    fn store(&self, w: &mut Writer<'_>, value: impl Fn(u32) -> String) {
        let own = w.pixel(self.sink.view, ["row", "col"]);
        self.each(w, |channel| format!("{own}[{channel}] = {};", to_word(self.ty, &value(channel))));
    }

    /// The kernels that sum the spans of each line along an axis, and that scan them.
    fn write_spans(&self, w: &mut Writer<'_>, axis: usize, is_second: bool) -> [KernelId; 2] {
        let ([own, other], [len, lines]) = match axis {
            0 => (["row", "col"], ["rows", "cols"]),
            _ => (["col", "row"], ["cols", "rows"]),
        };
        let (parameters, channels) =
            ([word("span"), word("spans"), plain(&self.ty.to_string(), "sums")], self.sink.view.channels);
        let of_span = |span: &str, channel| format!("sums[((u64){span} * {channels} + {channel}) * {lines} + {other}]");
        [("sum_spans", false), ("scan_spans", true)].map(|(name, scans)| {
            w.kernel(name, w.group_for(0), &parameters, |w| {
                w.block(&format!("EACH_PLACE(place, spans - {}, {lines})", u32::from(!scans)), |w| {
                    say!(
                        w,
                        "const u32 {other} = place.at, begin = place.row * span, end = min(begin + span, (u64){len});"
                    );
                    self.declare(w, "sum");
                    if scans {
                        w.block("for (u32 earlier = 0; earlier < place.row; ++earlier)", |w| {
                            self.each(w, |channel| format!("sum{channel} += {};", of_span("earlier", channel)));
                        });
                    }
                    w.block(&format!("for (u32 {own} = begin; {own} < end; ++{own})"), |w| {
                        self.add_pixel(w, is_second);
                        if scans {
                            self.store(w, |channel| format!("sum{channel}"));
                        }
                    });
                    if !scans {
                        self.each(w, |channel| format!("{} = sum{channel};", of_span("place.row", channel)));
                    }
                });
            })
        })
    }

    fn write_teams(&self, w: &mut Writer<'_>) -> KernelId {
        let (ty, channels) = (self.ty, self.sink.view.channels as usize);
        let group = w.group_for(channels * ty.bytes());
        let each_lane =
            format!("UNROLL for (u32 x = 0, col = first; x < {LANES}; ++x, ++col) if (row < rows && col < cols)");
        let lane = |channel, member: &str| format!("lanes[{channel} * GROUP + {member}]");
        w.kernel("scan_rows", group, &[word("team")], |w| {
            w.local(ty, "lanes", channels * group as usize);
            say!(w, "const u32 member = MEMBER % (u32)team, teams = GROUP / (u32)team;");
            w.block("for (u32 top = get_group_id(0) * teams; top < rows; top += get_num_groups(0) * teams)", |w| {
                say!(w, "const u32 row = top + MEMBER / (u32)team;");
                self.declare(w, "before");
                w.block(&format!("for (u32 left = 0; left < cols; left += {LANES} * team)"), |w| {
                    say!(w, "const u32 first = left + {LANES} * member;");
                    self.declare(w, "sum");
                    self.each(w, |channel| format!("{ty} own{channel}[{LANES}];"));
                    w.block(&each_lane, |w| {
                        self.add_pixel(w, false);
                        self.each(w, |channel| format!("own{channel}[x] = sum{channel};"));
                    });
                    w.block("for (u32 apart = 1;; apart *= 2)", |w| {
                        say!(w, "barrier(CLK_LOCAL_MEM_FENCE);");
                        self.each(w, |channel| format!("{} = sum{channel};", lane(channel, "MEMBER")));
                        say!(w, "barrier(CLK_LOCAL_MEM_FENCE);\nif (apart >= team) break;");
                        self.each(w, |channel| {
                            format!("if (member >= apart) sum{channel} += {};", lane(channel, "MEMBER - apart"))
                        });
                    });
                    self.each(w, |channel| {
                        format!(
                            "sum{channel} = member ? before{channel} + {} : before{channel};",
                            lane(channel, "MEMBER - 1")
                        )
                    });
                    w.block(&each_lane, |w| self.store(w, |channel| format!("(sum{channel} + own{channel}[x])")));
                    self.each(w, |channel| {
                        format!("before{channel} += {};", lane(channel, "MEMBER - member + team - 1"))
                    });
                });
            });
        })
    }
}

fn launch_spans(planner: &mut Planner<'_>, [sum, scan]: [KernelId; 2], [len, lines]: [u64; 2], bytes: u64) {
    // A work-item adds up the spans before its own, which should take no longer than its own does.
    let span = len.div_ceil((planner.target.filling() / lines).clamp(1, len.isqrt()));
    let spans = len.div_ceil(span);
    let values = [span, spans, planner.plain((spans - 1) * lines, bytes)];
    if spans > 1 {
        planner.launch(sum, (spans - 1) * lines, &values);
    }
    planner.launch(scan, spans * lines, &values);
}

pub(super) fn write(w: &mut Writer<'_>, sink: &Integral) -> Steps {
    let scan = Scan { sink, ty: if sink.view.ty.is_float() { sink.view.ty } else { carrier(sink.view.ty) } };
    let across = (sink.axes != Axes::Down).then(|| (scan.write_teams(w), scan.write_spans(w, 1, false)));
    let down = (sink.axes != Axes::Across).then(|| scan.write_spans(w, 0, across.is_some()));
    let bytes = scan.ty.bytes() as u64 * u64::from(sink.view.channels);
    Box::new(move |planner| {
        let (rows, cols) = (planner.rows, planner.cols);
        match across {
            Some((teams, _)) if rows >= MANY_ROWS => {
                let team = cols.div_ceil(LANES).next_power_of_two().min(teams.group.into());
                planner.launch(teams, rows * team, &[team]);
            }
            Some((_, spans)) => launch_spans(planner, spans, [cols, rows], bytes),
            None => {}
        }
        down.into_iter().for_each(|spans| launch_spans(planner, spans, [rows, cols], bytes));
    })
}
