//! A sink that owns its operands, and how it goes onto a tape.

use std::fmt;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::arguments::Arg;
use super::expr::{Operands, record_all};
use super::list::ItemType;
use super::results::{self, Form, Grid, Reading};
use super::run::{Staged, Uses};
use super::{Expr, Image, List, Value};
use crate::expr::node::on_tape;
use crate::expr::reduce::record::{Delivery, Recorded, Request};
use crate::expr::reduce::{PerKey, Tiling};
use crate::expr::sink::{Results, Sealed};
use crate::expr::tape::Item;
use crate::expr::{Region, Tape};
use crate::fallible::try_collect;
use crate::ops::lists;
use crate::ops::sink::update::record_update;
use crate::{Error, Grouped, Result, Sink as _, Size, batch};

/// Sinks may be nested so deep.
const MAX_DEPTH: usize = 32;

/// A sink whose types are known only at run time, or several. It keeps its images alive, and may be run many times.
#[derive(Clone)]
pub struct Sink(pub(super) Arc<Node>);

pub(super) struct Node {
    pub body: Body,
    pub uses: OnceLock<Result<Uses>>,
    depth: usize,
}

pub(super) enum Body {
    One(Box<One>),
    Many(Collection, Vec<Sink>),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Collection {
    Tuple,
    Vec,
    Batch,
}

#[derive(Clone)]
pub(super) struct One {
    pub name: &'static str,
    pub action: Action,
    pub operands: Operands,
    /// It is `bool`.
    pub mask: Option<Expr>,
    /// The keys of a reduction, or the classes of a list.
    pub keys: Option<Expr>,
    pub destinations: SmallVec<[Image; 1]>,
}

pub(super) type ReduceRule = dyn Fn(&mut Tape, &[Item], Request<'_>, Option<Item>) -> Result<Recorded> + Send + Sync;
pub(super) type ListRule = dyn Fn(&mut Tape, &[Item], lists::Request<'_>) -> Result<()> + Send + Sync;
pub(super) type JobRule = dyn Fn(&mut Tape, &[Item], &[Region<'_>], Option<Item>) -> Result<()> + Send + Sync;

#[derive(Clone)]
pub(super) enum Action {
    Reduce(Reduction),
    List {
        rule: Arc<ListRule>,
        item: ItemType,
        target: Option<List>,
    },
    Job {
        rule: Arc<JobRule>,
        reading: Reading,
    },
    /// The operand is the new value.
    Update {
        old: Expr,
        sinks: Sink,
    },
}

#[derive(Clone)]
pub(super) struct Reduction {
    pub rule: Arc<ReduceRule>,
    pub form: Form,
    pub groups: Groups,
    pub target: Target,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Groups {
    Whole,
    Rows,
    Cols,
    Tiles(Size),
    Keys(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Host,
    Image {
        adds: bool,
    },
    /// See [`Delivery::States`].
    States([u64; 3]),
}

impl Groups {
    pub fn tiling(self, tape: &mut Tape, keys: Option<Item>) -> Tiling {
        match (self, keys) {
            (Groups::Keys(count), Some(keys)) => PerKey { keys: on_tape::<u32>(keys), count }.tiling(tape),
            (Groups::Whole | Groups::Keys(_), _) => Tiling::Whole,
            (Groups::Rows, _) => Tiling::Rows,
            (Groups::Cols, _) => Tiling::Cols,
            (Groups::Tiles(tile), _) => Tiling::Tiles(tile),
        }
    }

    pub fn grid(self) -> Grid {
        match self {
            Groups::Whole => Grid::One,
            Groups::Tiles(_) => Grid::Table,
            Groups::Rows | Groups::Cols | Groups::Keys(_) => Grid::Line,
        }
    }
}

impl One {
    pub fn new(name: &'static str, action: Action, operands: impl IntoIterator<Item = Expr>) -> One {
        One {
            name,
            action,
            operands: operands.into_iter().collect(),
            mask: None,
            keys: None,
            destinations: SmallVec::new(),
        }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.operands.iter().chain(&self.mask).chain(&self.keys)
    }

    pub fn record(&self, tape: &mut Tape, staged: &Staged) -> Result<()> {
        let [mask, keys] = [&self.mask, &self.keys].map(|own| own.as_ref().map(|own| own.record(tape)));
        let regions: SmallVec<[Region<'_>; 2]> = self.destinations.iter().map(|image| staged.region(image)).collect();
        let operands = |tape: &mut Tape| {
            let items = record_all(tape, &self.operands);
            tape.check().map(|()| items)
        };
        match &self.action {
            Action::Reduce(Reduction { rule, form, groups, target }) => {
                let (reading, delivery) = match *target {
                    Target::Host => (Reading::Reduced(*form, groups.grid()), Delivery::Host),
                    Target::Image { adds } => (Reading::Nothing, Delivery::Image { dst: regions[0], adds }),
                    Target::States(place) => (Reading::States, Delivery::States(place)),
                };
                reading.note(tape);
                let (items, tiling) = (operands(tape)?, groups.tiling(tape, keys));
                rule(tape, &items, Request { tiling, delivery }, mask).map(drop)
            }
            Action::List { rule, item, target } => {
                if target.is_some() { Reading::Nothing } else { Reading::Items(item.clone()) }.note(tape);
                let (items, list) = (operands(tape)?, target.as_ref().map(|list| list.items().regions()));
                rule(tape, &items, lists::Request { mask, class: keys, list: list.as_ref() })
            }
            Action::Job { rule, reading } => {
                reading.note(tape);
                let items = operands(tape)?;
                rule(tape, &items, &regions, mask)
            }
            Action::Update { old, sinks } => record_update(tape, &regions[0], old.0.id, mask, &|tape| {
                let new = self.operands[0].record(tape);
                Issued { sink: sinks, staged }.record(tape);
                new
            }),
        }
    }
}

impl Sink {
    pub(super) fn one(one: One) -> Sink {
        let depth = if let Action::Update { sinks, .. } = &one.action { sinks.0.depth + 1 } else { 0 };
        Sink(Arc::new(Node { body: Body::One(Box::new(one)), uses: OnceLock::new(), depth }))
    }

    pub(super) fn many(collection: Collection, sinks: Vec<Sink>) -> Result<Sink> {
        let depth = sinks.iter().map(|sink| sink.0.depth + 1).max().unwrap_or(0);
        Error::check_limit("run", "levels of sinks", depth, MAX_DEPTH)?;
        Ok(Sink(Arc::new(Node { body: Body::Many(collection, sinks), uses: OnceLock::new(), depth })))
    }

    pub(super) fn of(arg: Arg<'_>) -> Result<Sink> {
        let collection = match arg.value {
            Value::Sink(sink) => {
                return Error::check_limit("run", "levels of sinks", sink.0.depth, MAX_DEPTH).map(|()| sink.clone());
            }
            Value::None => {
                let action = Action::Job { rule: Arc::new(|_, _, _, _| Ok(())), reading: Reading::Nothing };
                return Ok(Sink::one(One::new("none", action, [])));
            }
            Value::Tuple(_) => Collection::Tuple,
            Value::Vec(_) => Collection::Vec,
            _ => return Err(arg.unexpected("a sink, such as `store` or `sum` gives")),
        };
        Sink::many(collection, arg.items().into_iter().flatten().map(Sink::of).collect::<Result<_>>()?)
    }

    /// The operation that gives it.
    pub fn name(&self) -> &'static str {
        match self.0.body {
            Body::One(ref one) => one.name,
            Body::Many(Collection::Batch, _) => "batch",
            Body::Many(..) => "several",
        }
    }
}

impl Value {
    /// Itself as a sink. A tuple or a `Vec` of sinks is one, and so is `None`, which does nothing.
    pub fn to_sink(&self) -> Result<Sink> {
        Sink::of(Arg { operation: "run", parameter: "sinks", value: self })
    }

    /// Itself as an expression.
    pub fn to_expr(&self) -> Result<Expr> {
        Arg { operation: "eval", parameter: "src", value: self }.parse()
    }
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.body {
            Body::One(one) => {
                let mut tuple = f.debug_tuple(one.name);
                one.expressions().for_each(|operand| _ = tuple.field(operand));
                one.destinations.iter().for_each(|image| _ = tuple.field(image));
                tuple.finish()
            }
            Body::Many(_, sinks) => write!(f, "{}({} sinks)", self.name(), sinks.len()),
        }
    }
}

/// A sink of a call that is being issued, as a typed one.
pub(super) struct Issued<'a> {
    pub sink: &'a Sink,
    pub staged: &'a Staged,
}

impl Sealed for Issued<'_> {}

#[diagnostic::do_not_recommend]
impl crate::Sink for Issued<'_> {
    type Output = Value;

    fn record(&self, tape: &mut Tape) {
        let (collection, sinks) = match &self.sink.0.body {
            Body::One(one) => {
                let recorded = one.record(tape, self.staged);
                return tape.or_fail(recorded);
            }
            Body::Many(collection, sinks) => (*collection, sinks.iter().map(|sink| Issued { sink, ..*self })),
        };
        if collection == Collection::Tuple { Reading::Tuple(sinks.len()) } else { Reading::Vec }.note(tape);
        match collection {
            Collection::Tuple => sinks.for_each(|sink| sink.record(tape)),
            Collection::Vec => Vec::from_iter(sinks).record(tape),
            Collection::Batch => batch(sinks).record(tape),
        }
    }

    fn read(results: &mut Results<'_>) -> Result<Value> {
        match Reading::noted(results) {
            Reading::Tuple(count) => try_collect((0..count).map(|_| Self::read(results))).map(Value::Tuple),
            Reading::Vec => Vec::<Self>::read(results).map(Value::Vec),
            reading => results::read(&reading, results),
        }
    }
}
