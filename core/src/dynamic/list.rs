//! A list on a device whose items' type is known only at run time.

use std::fmt;
use std::sync::Arc;

use gridfuse_codegen::ir::Type;

use super::expr::{Op, Operands, Reads, Rule};
use super::image::in_use;
use super::layout::USUAL_AXES;
use super::pixel::Kind;
use super::sink::{Action, Body};
use super::{Expr, Image, Sink, Value, results};
use crate::device::memory::Items;
use crate::expr::operation;
use crate::expr::tape::Operation;
use crate::{Device, Error, Result, Size};

/// What a list's items are made of.
#[derive(Clone, PartialEq)]
pub(super) struct ItemType {
    pub arrangement: Arrangement,
    /// At least one.
    pub fields: Vec<Kind>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arrangement {
    Single,
    Tuple,
    Region,
}

impl ItemType {
    pub fn types(&self) -> Vec<Type> {
        self.fields.iter().flat_map(|field| std::iter::repeat_n(field.ty, field.channels)).collect()
    }

    /// Each field, after the place of its first scalar.
    pub fn starts(&self) -> impl Iterator<Item = (usize, Kind)> {
        self.fields.iter().scan(0, |next, &field| Some((std::mem::replace(next, *next + field.channels), field)))
    }

    pub fn arrange(&self, mut fields: Vec<Value>) -> Value {
        match self.arrangement {
            Arrangement::Single => fields.remove(0),
            Arrangement::Tuple => Value::Tuple(fields),
            Arrangement::Region => {
                Value::Record("Region", ["label", "area", "bounds", "centre"].into_iter().zip(fields).collect())
            }
        }
    }
}

impl fmt::Display for ItemType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({})", Vec::from_iter(self.fields.iter().map(Kind::to_string)).join(", "))
    }
}

/// A [`List`](crate::List) whose items' type is known only at run time. Clones share the memory.
///
/// The operations `items` and `filled` make expressions of it.
#[derive(Clone)]
pub struct List {
    pub(super) words: Image,
    pub(super) item: ItemType,
    capacity: usize,
}

impl List {
    /// An empty list with room for so many items of the type that a sink lists.
    pub fn new(device: &Device, capacity: usize, like: &Sink) -> Result<List> {
        let item = match &like.0.body {
            Body::One(one) => Some(&one.action),
            Body::Many(..) => None,
        };
        let Some(Action::List { item, .. }) = item.cloned() else {
            return Err(Error::wrong_type("list", "like", "a sink that lists values", like.name()));
        };
        let Size { rows, cols } = Items::size_for(capacity, &item.types())?;
        Ok(List { words: Image::allocate(device, Type::U64, (USUAL_AXES[2], &[rows, cols]), true)?, item, capacity })
    }

    /// The most items that it holds.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Waits for its items and its total, and gives them as the sink that filled it would have.
    pub fn read(&self) -> Result<Value> {
        let _borrow = self.words.memory.borrow.try_read().ok_or_else(|| in_use("read"))?;
        let types = self.item.types();
        let (items, total) = self.items().read(|take| Vec::from_iter(types.iter().map(|ty| take() & ty.mask())))?;
        results::listed(&self.item, &items.concat(), total)
    }

    pub(super) fn items(&self) -> Items<'_> {
        let words = self.words.region(*self.words.layout).expect("it is dense");
        Items::new(words, self.capacity, self.item.types().into_iter())
    }

    fn expr(&self, name: &'static str, kind: Kind, rule: Arc<Rule>) -> Expr {
        Expr::new(
            name,
            kind,
            Op::Apply { rule, reads: Reads::Anywhere, memory: Some(self.words.clone()) },
            Operands::new(),
        )
    }

    pub(super) fn filled(&self) -> Expr {
        let list = self.clone();
        self.expr("filled", Kind::one(Type::Bool), Arc::new(move |tape, _| Ok(list.items().record_filled(tape))))
    }

    /// An expression for each field.
    pub(super) fn fields(&self) -> Value {
        static FIELD: Operation = operation!("items", |_, call| call.operands[0][call.words[0] as usize..]
            [..call.words[1] as usize]
            .to_vec());
        let field = |(first, kind): (usize, Kind)| {
            let list = self.clone();
            self.expr(
                "items",
                kind,
                Arc::new(move |tape, _| {
                    let whole = list.items().record(tape, list.item.types().into_iter());
                    Ok(tape.apply(&FIELD, &[whole], &[first as u32, kind.channels as u32]))
                }),
            )
        };
        self.item.arrange(self.item.starts().map(field).map(Value::Expr).collect())
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "List(up to {} of {} on {})", self.capacity, self.item, self.words.device().place())
    }
}
