//! Loops and branches with several results, which each pixel enters and leaves by itself.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{BinaryOp, Bundle, Graph, Node, Range, Rewriter, Type, Value};

/// Work that costs less than this is cheaper to do at every pixel than to branch around.
const WORTH_A_BRANCH: u32 = 128;

/// `if !enter { skipped } else { state = init; for turn in 0.. { if stop { break value }; state = next } }`
///
/// What reads no variable of the loop is computed before it, whatever `enter` is. So the `enter` of a loop that may
/// not end is the whole condition under which the source program reaches it.
#[derive(Clone, Debug, PartialEq)]
pub struct Loop {
    /// `Bool`.
    pub enter: Value,
    /// `Bool`, over `turn` and the states.
    pub stop: Value,
    /// An integer variable of at least 32 bits. It is the same at all pixels that are still in the loop.
    pub turn: Value,
    /// A guess at the count of turns. Past 2, the loop is taken to be long, and perhaps endless on other data.
    pub expected_turns: u32,
    /// What one turn hands to the next.
    pub carried: Vec<Carried>,
    /// Its results.
    pub exits: Vec<Exit>,
}

/// One state of a [`Loop`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Carried {
    /// A variable.
    pub state: Value,
    /// Its value in the first turn.
    pub init: Value,
    /// Its value in the next turn. This is used only where the loop does not stop.
    pub next: Value,
}

/// One result of a [`Loop`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exit {
    /// What it is in the turn that stops.
    pub value: Value,
    /// What it is where the loop is not entered.
    pub skipped: Value,
}

impl Loop {
    /// What is computed once, before the first turn.
    pub fn before(&self) -> impl Iterator<Item = Value> {
        let (inits, skipped) =
            (self.carried.iter().map(|carried| carried.init), self.exits.iter().map(|exit| exit.skipped));
        [self.enter].into_iter().chain(inits).chain(skipped)
    }

    /// Its count of turns, if [`Graph::repeat`] made it.
    pub fn count(&self, graph: &Graph) -> Option<Value> {
        match (self.expected_turns, graph.node(self.stop)) {
            (2, Node::Binary(BinaryOp::Le, count, _)) => Some(count),
            _ => None,
        }
    }

    /// Each state's `next`.
    pub fn nexts(&self) -> Bundle {
        self.carried.iter().map(|carried| carried.next).collect()
    }

    /// Each exit's `value`.
    pub fn values(&self) -> Bundle {
        self.exits.iter().map(|exit| exit.value).collect()
    }

    /// All that a turn may compute.
    pub fn body(&self) -> Bundle {
        [vec![self.stop], self.values(), self.nexts()].concat()
    }
}

impl Graph {
    /// Adds a loop, less the states that never change or that nothing reads. Gives the result of each exit.
    pub fn looped(&mut self, mut whole: Loop) -> Bundle {
        // A branch's states are there only to keep its work inside it.
        if self.as_const(whole.stop) != Some(1) {
            let fixed = whole.carried.iter().filter(|carried| carried.next == carried.state);
            let (states, inits): (Bundle, Bundle) = fixed.map(|carried| (carried.state, carried.init)).unzip();
            let mut rewriter = Rewriter::new(&states, &inits);
            let body = [&mut whole.stop].into_iter().chain(whole.exits.iter_mut().map(|exit| &mut exit.value));
            for value in body.chain(whole.carried.iter_mut().map(|carried| &mut carried.next)) {
                *value = rewriter.apply(self, &[*value])[0];
            }
        }
        let changed: Vec<Exit> = whole.exits.iter().copied().filter(|exit| exit.value != exit.skipped).collect();
        let nexts: FxHashMap<Value, Value> =
            whole.carried.iter().map(|carried| (carried.state, carried.next)).collect();
        let (mut read, mut pending) = (FxHashSet::default(), vec![whole.stop]);
        pending.extend(changed.iter().map(|exit| exit.value));
        while let Some(value) = pending.pop() {
            if read.insert(value) {
                pending.extend(self.node(value).operands().chain(nexts.get(&value).copied()));
            }
        }

        let live = whole.carried.iter().filter(|carried| read.contains(&carried.state));
        let carried = self.list(live.flat_map(|carried| [carried.state, carried.init, carried.next]));
        let exits = self.list(changed.iter().flat_map(|exit| [exit.value, exit.skipped]));
        let Loop { enter, stop, turn, expected_turns, .. } = whole;
        let of = self.intern(Node::Loop { enter, stop, turn, expected_turns, carried, exits }, Type::Bool);
        let mut indices = 0..;
        let mut result = |exit: &Exit| match exit.value == exit.skipped {
            true => exit.value,
            false => self.loop_result(of, indices.next().expect("the range has no end")),
        };
        whole.exits.iter().map(&mut result).collect()
    }

    /// A short loop of `count` steps, an `I32`. `body` takes the index and the state, and gives the next state.
    pub fn repeat(&mut self, count: Value, init: Value, body: impl FnOnce(&mut Graph, Value, Value) -> Value) -> Value {
        self.repeat_all(count, &[init], |graph, turn, states| vec![body(graph, turn, states[0])])[0]
    }

    /// As [`repeat`](Self::repeat), with several states.
    pub fn repeat_all(
        &mut self,
        count: Value,
        inits: &[Value],
        body: impl FnOnce(&mut Graph, Value, &[Value]) -> Bundle,
    ) -> Bundle {
        let turn = self.var_within(Type::I32, Range { min: 0, max: (self.range(count).max - 1).max(0) });
        let states: Bundle = inits.iter().map(|&init| self.var(self.ty(init))).collect();
        let zero = self.int(Type::I32, 0);
        let (nexts, done) = (body(self, turn, &states), self.binary_int(BinaryOp::Add, turn, 1));
        let (enter, stop) = (self.binary(BinaryOp::Lt, zero, count), self.binary(BinaryOp::Le, count, done));
        let parts = |((&state, &init), next)| (Carried { state, init, next }, Exit { value: next, skipped: init });
        let (carried, exits) = states.iter().zip(inits).zip(nexts).map(parts).unzip();
        self.looped(Loop { enter, stop, turn, expected_turns: 2, carried, exits })
    }

    /// `values` where `condition` holds, and anything elsewhere. If the nodes from index `first_new` on cost enough,
    /// they are computed only where it holds.
    pub fn guarded(&mut self, condition: Value, values: &[Value], first_new: usize) -> Bundle {
        // A loop within has its own condition.
        let own = self.cone_until(values.iter().copied(), |value| {
            self.precedes_branch(value, first_new) || matches!(self.node(value), Node::Result { .. })
        });
        if self.as_const(condition).is_some() || self.cost(&own) < WORTH_A_BRANCH {
            return values.to_vec();
        }
        let is_new = |&value: &Value| !self.precedes_branch(value, first_new) && self.as_const(value).is_none();
        let new: Bundle = values.iter().copied().filter(is_new).collect();
        let (carried, inside) = self.behind_states(&new, first_new);
        let exit = |value| {
            let (ty, range) = (self.ty(value), self.range(value));
            Exit { value, skipped: self.int(ty, 0.clamp(range.min, range.max)) }
        };
        let exits = inside.into_iter().map(exit).collect();
        let results: FxHashMap<Value, Value> = new.into_iter().zip(self.branch(condition, carried, exits, 1)).collect();
        values.iter().map(|value| *results.get(value).unwrap_or(value)).collect()
    }

    /// `values` where `condition` holds, which is seldom, and `usual` elsewhere. The nodes from index `first_new` on are
    /// computed only where it holds.
    pub fn seldom(&mut self, condition: Value, values: &[Value], usual: &[Value], first_new: usize) -> Bundle {
        if self.as_const(condition).is_some() {
            return self.select_each(condition, values, usual);
        }
        let (carried, inside) = self.behind_states(values, first_new);
        let exits = inside.into_iter().zip(usual).map(|(value, &skipped)| Exit { value, skipped }).collect();
        self.branch(condition, carried, exits, 0)
    }

    fn precedes_branch(&self, value: Value, first_new: usize) -> bool {
        match self.node(value) {
            Node::Const(_) | Node::List(..) => false,
            _ if value.index() < first_new => true,
            Node::Sample { row, col, .. } => self.as_const(row).and(self.as_const(col)).is_some(),
            node => matches!(node, Node::Tap { .. }),
        }
    }

    /// The same values over states that stand for what precedes a branch, which keeps their work inside it.
    fn behind_states(&mut self, values: &[Value], first_new: usize) -> (Vec<Carried>, Bundle) {
        let inputs = self.frontier(values, |value| self.precedes_branch(value, first_new));
        let states: Bundle = inputs.iter().map(|&input| self.var_within(self.ty(input), self.range(input))).collect();
        let carried = states.iter().zip(&inputs).map(|(&state, &init)| Carried { state, init, next: state }).collect();
        (carried, Rewriter::new(&inputs, &states).apply(self, values))
    }

    fn branch(&mut self, enter: Value, carried: Vec<Carried>, exits: Vec<Exit>, expected_turns: u32) -> Bundle {
        let (stop, turn) = (self.truth(true), self.var(Type::U32));
        self.looped(Loop { enter, stop, turn, expected_turns, carried, exits })
    }

    /// The parts of a [`Node::Loop`].
    pub fn loop_parts(&self, value: Value) -> Option<Loop> {
        let Node::Loop { enter, stop, turn, expected_turns, carried, exits } = self.node(value) else { return None };
        let carried = self.items(carried).collect::<Bundle>();
        let carried = carried.chunks(3).map(|part| Carried { state: part[0], init: part[1], next: part[2] }).collect();
        let exits = self.items(exits).collect::<Bundle>();
        let exits = exits.chunks(2).map(|part| Exit { value: part[0], skipped: part[1] }).collect();
        Some(Loop { enter, stop, turn, expected_turns, carried, exits })
    }

    /// Whether some of the values is a loop that may take many turns.
    pub fn has_long_loop(&self, cone: &[Value]) -> bool {
        cone.iter().any(|&value| matches!(self.node(value), Node::Loop { expected_turns: 3.., .. }))
    }

    pub(super) fn exit(&self, of: Value, index: u32) -> Exit {
        let Node::Loop { exits, .. } = self.node(of) else { unreachable!("a result is a loop's") };
        let mut pair = self.items(exits).skip(2 * index as usize);
        let [value, skipped] = [(); 2].map(|()| pair.next().expect("the loop has that exit"));
        Exit { value, skipped }
    }

    pub(super) fn loop_result(&mut self, of: Value, index: u32) -> Value {
        let exit = self.exit(of, index);
        match self.node(of) {
            Node::Loop { enter, .. } if self.as_const(enter) == Some(0) => exit.skipped,
            _ => self.intern(Node::Result { of, index }, self.ty(exit.value)),
        }
    }

    fn list(&mut self, items: impl DoubleEndedIterator<Item = Value>) -> Value {
        let end = self.truth(false);
        items.rfold(end, |rest, first| self.intern(Node::List(first, rest), Type::Bool))
    }

    fn items(&self, mut list: Value) -> impl Iterator<Item = Value> {
        std::iter::from_fn(move || {
            let Node::List(first, rest) = self.node(list) else { return None };
            list = rest;
            Some(first)
        })
    }
}

/// For each value, the loops whose variables it reads from outside itself. A loop is known by its `turn`.
#[derive(Debug, Default)]
pub struct Enclosing(FxHashMap<Value, Bundle>);

impl Enclosing {
    /// Adds the values of a cone. It holds each loop whose variables are new to it.
    pub fn learn(&mut self, graph: &Graph, cone: &[Value]) {
        for whole in cone.iter().filter_map(|&value| graph.loop_parts(value)) {
            let variables = whole.carried.iter().map(|carried| carried.state).chain([whole.turn]);
            self.0.extend(variables.map(|variable| (variable, vec![whole.turn])));
        }
        if self.0.is_empty() {
            return;
        }
        for &value in cone {
            let node = graph.node(value);
            let mut turns: Bundle = node.operands().flat_map(|operand| self.of(operand)).copied().collect();
            turns.retain(|&own| !matches!(node, Node::Loop { turn, .. } if turn == own));
            turns.sort_unstable();
            turns.dedup();
            if !turns.is_empty() {
                self.0.insert(value, turns);
            }
        }
    }

    /// The `turn` of each loop that a value must be computed in.
    pub fn of(&self, value: Value) -> &[Value] {
        self.0.get(&value).map_or(&[], Vec::as_slice)
    }

    /// What `roots` need that can be computed within the loops that are `open`, and that is `wanted`.
    pub fn reachable(
        &self,
        graph: &Graph,
        roots: &[Value],
        open: impl Fn(Value) -> bool,
        wanted: impl Fn(Value) -> bool,
    ) -> Bundle {
        graph.frontier(roots, |value| {
            !matches!(graph.node(value), Node::List(..))
                && self.of(value).iter().all(|&turn| open(turn))
                && wanted(value)
        })
    }

    /// What a turn of an open loop needs whether it stops or goes on.
    pub fn in_every_turn(&self, graph: &Graph, whole: &Loop, open: impl Fn(Value) -> bool) -> Bundle {
        let going_on = graph.cone_until(whole.nexts(), |value| self.of(value).is_empty());
        let mut shared = self.reachable(graph, &whole.values(), open, |value| {
            self.of(value).is_empty() || going_on.binary_search(&value).is_ok()
        });
        shared.push(whole.stop);
        shared
    }
}
