//! Reductions for each row, column or tile. A team of work-items takes one piece of one cell.

use super::counts::Counting;
use super::fold::Folding;
use super::writer::{Parameter, Writer, plain, results, word};
use super::{Planner, Steps};
use crate::ir::{Cells, Count, Grouping, Reduce, SinkKind};
use crate::text::code::say;

/// A cell is cut no finer than so many pixels for each work-item.
const LEAST_PIXELS: u64 = 8;

/// How the cells of a call are cut up.
struct Cut {
    cells: Cells,
    /// The rows and the columns of a team's work-items, of a piece's pixels, and of a cell's pieces.
    team: [u64; 2],
    piece: [u64; 2],
    pieces: [u64; 2],
}

impl Cut {
    const NAMES: [&str; 10] = [
        "cell_rows",
        "cell_cols",
        "cells",
        "cells_across",
        "team",
        "team_cols",
        "piece_rows",
        "piece_cols",
        "pieces",
        "pieces_across",
    ];

    fn new(planner: &Planner<'_>, cells: Cells, team: [u64; 2]) -> Cut {
        let (rows, cols) = cells.tile;
        let wanted = (planner.target.filling() / (cells.count() * team[0] * team[1]))
            .min(rows * cols / (LEAST_PIXELS * team[0] * team[1]))
            .max(1);
        let piece_rows = rows.div_ceil(wanted).next_multiple_of(team[0]);
        let piece = [piece_rows, cols.div_ceil((wanted / rows).max(1)).next_multiple_of(team[1])];
        Cut { cells, team, piece, pieces: [rows.div_ceil(piece[0]), cols.div_ceil(piece[1])] }
    }

    /// With teams just wide enough to read whole lines.
    fn narrow(planner: &Planner<'_>, grouping: Grouping, group: u32) -> Cut {
        let cells = planner.cells(grouping);
        let cols = cells.tile.1;
        Cut::new(planner, cells, [1, 1 << (cols / 16).max(8).min(cols).min(group.into()).ilog2()])
    }

    fn count(&self) -> u64 {
        self.pieces[0] * self.pieces[1]
    }

    fn items(&self) -> u64 {
        (self.cells.count() * self.count()).saturating_mul(self.team[0] * self.team[1])
    }

    fn parameters() -> Vec<Parameter> {
        Cut::NAMES.map(word).into()
    }

    fn values(&self) -> Vec<u64> {
        let Cut { cells, team, piece, pieces } = *self;
        let (of_cells, size) = ([cells.tile.0, cells.tile.1, cells.count(), cells.grid.1], team[0] * team[1]);
        [&of_cells[..], &[size, team[1]], &piece, &[self.count(), pieces[1]]].concat()
    }
}

/// A loop that all of a group's teams turn together, in which `own` is below `count` for those that have work.
fn each_team(w: &mut Writer<'_>, (team, count): (&str, &str), body: impl FnOnce(&mut Writer<'_>)) {
    let teams = format!("(GROUP / (u32){team})");
    w.block(
        &format!("for (u64 start = get_group_id(0) * {teams}; start < {count}; start += get_num_groups(0) * {teams})"),
        |w| {
            say!(w, "const u64 own = start + MEMBER / (u32){team};\nconst u32 member = MEMBER % (u32){team};");
            body(w);
        },
    );
}

/// Declares `cell` and `piece`. Neighbouring teams have neighbouring cells, so that columns are read side by side.
fn each_piece(w: &mut Writer<'_>, body: impl FnOnce(&mut Writer<'_>)) {
    each_team(w, ("team", "cells * pieces"), |w| {
        say!(
            w,
            "const u64 piece = own / cells, cell = own % cells, cell_top = cell / cells_across * cell_rows, cell_left = cell % cells_across * cell_cols;
            const u64 top = cell_top + piece / pieces_across * piece_rows, left = cell_left + piece % pieces_across * piece_cols;
            const u32 bottom = piece < pieces ? min(min(top + piece_rows, cell_top + cell_rows), (u64)rows) : 0;
            const u32 right = min(min(left + piece_cols, cell_left + cell_cols), (u64)cols);"
        );
        body(w);
    });
}

const EACH_ROW: &str =
    "for (u32 row = min(top, (u64)rows) + member / (u32)team_cols; row < bottom; row += (u32)team / (u32)team_cols)";
const EACH_COL: &str = "for (u32 col = min(left, (u64)cols) + member % (u32)team_cols; col < right; col += team_cols)";

pub(super) fn write_fold(w: &mut Writer<'_>, sink: &Reduce) -> Steps {
    let folding = Folding { fold: &sink.fold, number: 0 };
    let (bytes, is_positional) = (folding.bytes(), sink.fold.is_positional(w.graph));
    let group = w.group_for(bytes);
    let parameters =
        [Cut::parameters(), vec![plain("u64", "partials"), results("results0"), word("finishers")]].concat();
    let partial = |part| format!("partials[({part} * pieces + piece) * cells + cell]");
    let fold = w.kernel("cells", group, &parameters, |w| {
        w.local("u64", "lanes", bytes / 8 * group as usize);
        each_piece(w, |w| {
            folding.declare(w);
            say!(w, "const u64 stride = team_cols;\nu64 origin = 0;\nu32 step = 0;");
            w.block(EACH_ROW, |w| {
                w.block(EACH_COL, |w| {
                    say!(w, "if (step == 0) origin = (u64)row * cols + col;");
                    folding.step_and_count(w);
                });
                if is_positional {
                    w.block("if (step)", |w| folding.close_burst(w));
                    say!(w, "step = 0;");
                }
            });
            w.block("if (step)", |w| folding.close_burst(w));
            folding.fold_team(w, "(u32)team");
            w.block("if (member == 0 && piece < pieces)", |w| folding.save(w, partial));
        });
    });
    let finish = w.kernel("finish", group, &parameters, |w| {
        w.local("u64", "lanes", bytes / 8 * group as usize);
        each_team(w, ("finishers", "cells"), |w| {
            say!(w, "const u64 cell = own;");
            folding.declare_state(w);
            w.block("for (u32 piece = member; cell < cells && piece < pieces; piece += finishers)", |w| {
                folding.combine_words(w, partial)
            });
            folding.fold_team(w, "(u32)finishers");
            w.block("if (member == 0 && cell < cells)", |w| {
                folding.finish(w, sink, "cell", ["cell / cells_across", "cell % cells_across"])
            });
        });
    });
    let (grouping, output) = (sink.grouping, sink.output());
    Box::new(move |planner| {
        let cut = Cut::narrow(planner, grouping, group);
        let (cells, finishers) = (cut.cells.count(), 1 << (cut.count() / 8).clamp(1, group.into()).ilog2());
        let own = [planner.plain(cells * cut.count(), bytes as u64), planner.results(output), finishers];
        let values = [&cut.values()[..], &own].concat();
        planner.launch(fold, cut.items(), &values);
        planner.launch(finish, cells * finishers, &values);
    })
}

/// A group that has a piece to itself counts it in local memory, if the keys fit there.
pub(super) fn write_counts(w: &mut Writer<'_>, sink: &Count) -> Steps {
    let (counting, group) = (Counting { sink, number: 0 }, w.group_for(0));
    let has_table = counting.table_bytes() <= u64::from(w.target.local_bytes / 2);
    let parameters = [Cut::parameters(), counting.parameters().into()].concat();
    let tabled = has_table.then(|| {
        w.kernel("cell_tables", group, &parameters, |w| {
            counting.declare_table(w);
            each_piece(w, |w| {
                counting.clear_table(w);
                w.block(&format!("{EACH_ROW} {EACH_COL}"), |w| counting.count_in_table(w));
                counting.flush_table(w, "cell");
            });
        })
    });
    let direct = w.kernel("cell_counts", group, &parameters, |w| {
        each_piece(w, |w| w.block(&format!("{EACH_ROW} {EACH_COL}"), |w| counting.count(w, "cell")));
    });
    let finish = w.kernel("finish", group, &parameters, |w| counting.finish(w, "cells"));
    let (grouping, output, bins, keys) = (sink.grouping, sink.output(), sink.histogram.bins, sink.histogram.keys);
    Box::new(move |planner| {
        let cells @ Cells { tile: (rows, cols), .. } = planner.cells(grouping);
        let (kernel, cut) = match tabled.filter(|_| rows * cols >= 4 * u64::from(keys.max(group)) && cols >= 8) {
            Some(tabled) => {
                let down = 1 << rows.min((u64::from(group) / cols.next_power_of_two().min(32)).max(1)).ilog2();
                (tabled, Cut::new(planner, cells, [down, u64::from(group) / down]))
            }
            None => (direct, Cut::narrow(planner, grouping, group)),
        };
        let counts = cells.count().saturating_mul(planner.word(bins));
        let values = [&cut.values()[..], &[planner.zeroed(counts, 8), planner.results(output)]].concat();
        planner.launch(kernel, cut.items(), &values);
        planner.launch(finish, counts, &values);
    })
}
