//! Resampling whose source rows follow from the pixel's row alone, and whose source columns from its column.

use rustc_hash::{FxHashMap, FxHashSet};

use super::survey::words;
use crate::ir::{Bundle, Enclosing, Graph, Node, Pass, Rewriter, Type, Value, View};

/// How the work of such a pass falls apart.
#[derive(Clone, Debug)]
pub(crate) struct Separation {
    /// What is the same all down a column, but for the columns that it gathers from.
    pub of_column: Bundle,
    /// What is the same all along a row, but for the lines' indices.
    pub of_row: Bundle,
    /// They are one function, at several source rows.
    pub lines: Vec<Line>,
    pub runs: Vec<Run>,
}

/// What a pixel gathers from one row of an image.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub view: View,
    pub row: Value,
    pub cols: Bundle,
    /// The line that it is a part of.
    pub line: Option<usize>,
}

/// What a pixel makes of one source row, such as a blend along it. The pixels below may want the very same.
#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// All that it knows of the pixel's row.
    pub index: Value,
    pub values: Bundle,
}

impl Separation {
    pub fn of(pass: &Pass) -> Option<Separation> {
        let (graph, roots) = (&pass.graph, pass.pixel_values());
        let cone = graph.cone(roots.iter().copied());
        let [by_row, by_col] =
            [Node::Row, Node::Col].map(|axis| graph.dependents(&cone, |value| graph.node(value) == axis));
        let late = graph.dependents(&cone, |value| match graph.node(value) {
            Node::Load { row, col, .. } => graph.is_here(row, col),
            node => matches!(node, Node::Step | Node::Var(_)),
        });
        let is_only = |own: &FxHashSet<Value>, other: &FxHashSet<Value>, value: Value| {
            own.contains(&value)
                && !other.contains(&value)
                && !late.contains(&value)
                && !matches!(graph.node(value), Node::List(..))
        };
        let (is_of_row, is_of_col) =
            (|value| is_only(&by_row, &by_col, value), |value| is_only(&by_col, &by_row, value));
        let mut enclosing = Enclosing::default();
        enclosing.learn(graph, &cone);
        let mut runs: Vec<Run> = Vec::new();
        for &value in &cone {
            match graph.node(value) {
                Node::Load { .. } if !enclosing.of(value).is_empty() => return None,
                Node::Load { row, col, .. } if graph.is_here(row, col) => {}
                Node::Load { view, row, col, .. } if is_of_row(row) && is_of_col(col) => {
                    match runs.iter_mut().find(|run| (run.view, run.row) == (view, row)) {
                        Some(run) if run.cols.contains(&col) => {}
                        Some(run) => run.cols.push(col),
                        None => runs.push(Run { view, row, cols: vec![col], line: None }),
                    }
                }
                Node::Load { row, .. } if by_row.contains(&row) && by_col.contains(&value) => return None,
                _ => {}
            }
        }
        if runs.is_empty() {
            return None;
        }
        let from_memory = graph.dependents(&cone, |value| matches!(graph.node(value), Node::Load { .. }));
        let is_mixed =
            |value: Value| from_memory.contains(&value) && by_row.contains(&value) && by_col.contains(&value);
        let lines = Dominators::new(graph, &cone, &by_row, &is_of_row).lines(graph, &roots, &is_mixed, &late);
        if lines.is_empty() {
            return None;
        }
        for run in &mut runs {
            run.line = lines.iter().position(|line| graph.cone([run.row]).contains(&line.index));
        }

        let in_lines: FxHashSet<Value> = lines.iter().flat_map(|line| line.values.iter().copied()).collect();
        // The coordinates themselves are at hand.
        let is_held = |value: &Value| !matches!(graph.node(*value), Node::Row | Node::Col);
        let is_gathered =
            |value| matches!(graph.node(value), Node::Load { row, col, .. } if is_of_row(row) && is_of_col(col));
        let mut of_column = graph.frontier(&roots, |value| is_of_col(value) || is_gathered(value));
        of_column.retain(|&value| is_of_col(value));
        let mut of_row = graph.frontier(&roots, |value| is_of_row(value) || in_lines.contains(&value));
        of_column.retain(is_held);
        of_row.retain(|value| is_held(value) && !in_lines.contains(value));
        Some(Separation { of_column, of_row, lines, runs })
    }

    /// Whether a value is one of those that it computes ahead.
    pub fn holds(&self, value: Value) -> bool {
        let lines = self.lines.iter().map(|line| &line.values);
        lines.chain([&self.of_row, &self.of_column]).any(|values| values.contains(&value))
    }

    /// The registers that a thread keeps for each of its columns.
    pub fn column_words(&self, graph: &Graph) -> u32 {
        words(graph, &self.of_column) + 1 + self.lines.iter().map(|line| words(graph, &line.values)).sum::<u32>()
    }
}

/// For each value that depends on the row, the last value that depends on the row alone and that all its paths from
/// the row pass through.
struct Dominators {
    of: FxHashMap<Value, Value>,
    /// For each of those, the one before it.
    parents: FxHashMap<Value, Value>,
}

impl Dominators {
    fn new(graph: &Graph, cone: &[Value], by_row: &FxHashSet<Value>, is_of_row: &dyn Fn(Value) -> bool) -> Dominators {
        let (mut of, mut parents) = (FxHashMap::<Value, Value>::default(), FxHashMap::default());
        for &value in cone.iter().filter(|value| by_row.contains(value)) {
            let meet = |mut a: Value, mut b: Value| {
                while a != b {
                    (a, b) = (a.min(b), parents[&a.max(b)]);
                }
                a
            };
            let met = graph.node(value).operands().filter_map(|operand| of.get(&operand).copied()).reduce(meet);
            match met {
                Some(met) if !is_of_row(value) => _ = of.insert(value, met),
                _ => {
                    of.insert(value, value);
                    parents.extend(met.map(|met| (value, met)));
                }
            }
        }
        Dominators { of, parents }
    }

    /// Goes down from the sinks until it meets one function of several indices. Failing that, one index will do.
    fn lines(
        &self,
        graph: &Graph,
        roots: &[Value],
        is_mixed: &dyn Fn(Value) -> bool,
        late: &FxHashSet<Value>,
    ) -> Vec<Line> {
        let (mut copy, mut passed, mut single) = (graph.clone(), FxHashSet::default(), None);
        let any_index = copy.var(Type::I32);
        loop {
            let is_open = |value: Value| {
                passed.contains(&self.of[&value])
                    || late.contains(&value)
                    || !self.parents.contains_key(&self.of[&value])
                    || graph.ty(self.of[&value]) != Type::I32
                    || matches!(graph.node(value), Node::List(..))
            };
            let mut groups: Vec<Line> = Vec::new();
            for value in graph
                .frontier(roots, |value| !is_mixed(value) || !is_open(value))
                .into_iter()
                .filter(|&value| is_mixed(value))
            {
                match groups.iter_mut().find(|line| line.index == self.of[&value]) {
                    Some(line) => line.values.push(value),
                    None => groups.push(Line { index: self.of[&value], values: vec![value] }),
                }
            }
            groups.sort_by_key(|line| line.index);
            let mut classes: Vec<(Bundle, Vec<Line>)> = Vec::new();
            for Line { index, values } in &groups {
                let function = Rewriter::new(&[*index], &[any_index]).apply(&mut copy, values);
                let mut both = Vec::from_iter(function.into_iter().zip(values.iter().copied()));
                both.sort_unstable();
                let (function, values) = both.into_iter().unzip();
                let line = Line { index: *index, values };
                match classes.iter_mut().find(|(known, _)| *known == function) {
                    Some((_, lines)) => lines.push(line),
                    None => classes.push((function, vec![line])),
                }
            }
            match classes.into_iter().map(|(_, lines)| lines).max_by_key(Vec::len) {
                None => return single.unwrap_or_default(),
                Some(lines) if lines.len() > 1 => return lines,
                Some(lines) => single = single.or((groups.len() == 1).then_some(lines)),
            }
            passed.insert(groups[0].index);
        }
    }
}
