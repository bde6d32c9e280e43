//! Turns the model's sinks into one value of one type, so that any mix of them is one call.
//!
//! That type is a tuple with a `Vec` for each kind of sink over each pixel type. Every `Vec` costs build time,
//! so only `u8` and `f32` have them all. For other types a mask of `true` or a tile of a row or a column
//! stands in for what is missing.

use gridfuse::prelude::*;

use super::old_value::Built;
use super::types::{AnyMat, Element, Erased, Lazy, Numbers};
use crate::model::{self, Action, Binning, Choice, Grouping, Num, Reduction, Target, Type};

/// A sink of the model, with its operands built.
pub struct Task<'a> {
    pub index: usize,
    pub spec: &'a model::Sink,
    pub ty: Type,
    pub size: Size,
    pub src: Lazy<'a>,
    /// The second operand of a distance.
    pub other: Lazy<'a>,
    /// `true` if the sink has none.
    pub mask: Erased<'a, bool>,
    pub destinations: &'a mut [AnyMat],
    pub built: Built<'a>,
}

pub fn bins(binning: &Binning) -> Bins {
    match binning {
        Binning::Each(count) => Bins::each(*count),
        Binning::Even(count, low, high) => Bins::even(*count, *low..*high),
        Binning::Edges(edges) => Bins::edges(edges),
    }
}

impl<'a> Task<'a> {
    fn grouping(&self) -> Grouping {
        if let Action::Reduce(_, grouping, _) = self.spec.action { grouping } else { Grouping::Whole }
    }

    fn tile(&self) -> Size {
        let tile = self.grouping().tile(self.size);
        Size { rows: tile.rows.max(1), cols: tile.cols.max(1) }
    }

    fn bins(&self) -> Bins {
        let (Action::Reduce(Reduction::Histogram(binning), ..) | Action::PerKey(Reduction::Histogram(binning), ..)) =
            &self.spec.action
        else {
            panic!("not a histogram")
        };
        bins(binning)
    }

    fn norm(&self) -> Norm {
        let Action::Reduce(Reduction::Distance(_, norm), ..) = self.spec.action else { panic!("not a distance") };
        norm
    }

    fn limit(&self) -> usize {
        let (Action::Find(limit) | Action::List(_, limit) | Action::PerKey(.., limit)) = self.spec.action else {
            panic!("it has no limit")
        };
        limit
    }

    /// One of the expressions that a list chooses by, or a reduction's keys.
    fn operand<P: Element>(&self, index: usize) -> Erased<'a, P> {
        P::unwrap(self.built.node(match self.spec.action {
            Action::List(choice, _) => choice.operands()[index],
            Action::PerKey(_, keys, _) => keys,
            _ => panic!("it has no such operand"),
        }))
    }

    fn iou(&self) -> f32 {
        let Action::List(Choice::Survivors { iou, .. }, _) = self.spec.action else { panic!("not a suppression") };
        iou
    }

    /// Takes the next destination.
    fn dst<P: Element>(&mut self) -> ViewMut<'a, P> {
        let placed = &self.spec.destinations()[self.spec.destinations().len() - self.destinations.len()];
        self.destinations.split_off_first_mut().expect("a destination").view_mut(placed)
    }
}

/// The tasks that no `Vec` has taken yet, and the indices of the others in the order of their results.
pub struct Tasks<'a> {
    pub waiting: Vec<Task<'a>>,
    pub order: Vec<usize>,
}

/// Which tasks a `Vec` can take, beside their kind and type.
#[derive(Clone, Copy)]
struct Variant {
    /// `None` takes any, as tiles.
    grouping: Option<Grouping>,
    takes_mask: bool,
}

impl<'a> Tasks<'a> {
    fn take(&mut self, ty: Type, variant: Variant, is_kind: fn(&Action) -> bool) -> Option<Task<'a>> {
        let fits = |task: &Task| {
            let grouped_alike = variant.grouping.is_none_or(|grouping| grouping == task.grouping());
            // An empty image has no tile to stand in for the whole, and no pixel for a mask to hide.
            let needs_mask = task.spec.mask.is_some() && !task.size.is_empty();
            task.ty == ty && is_kind(&task.spec.action) && grouped_alike && (variant.takes_mask || !needs_mask)
        };
        let task = self.waiting.remove(self.waiting.iter().position(fits)?);
        self.order.push(task.index);
        Some(task)
    }
}

/// Sinks whose results can be listed one by one.
pub trait Gathered: Sink {
    fn list(output: Self::Output, results: &mut Vec<Vec<Num>>);
}

impl<S: Sink<Output: Numbers>> Gathered for Vec<S> {
    fn list(output: Vec<S::Output>, results: &mut Vec<Vec<Num>>) {
        for result in output.as_slice() {
            let mut numbers = Vec::new();
            result.list(&mut numbers);
            results.push(numbers);
        }
    }
}

macro_rules! gathered_tuples {
    ($(($($part:ident $index:tt)*))*) => {$(
        impl<$($part: Gathered),*> Gathered for ($($part,)*) {
            fn list(output: Self::Output, results: &mut Vec<Vec<Num>>) {
                $($part::list(output.$index, results);)*
            }
        }
    )*};
}

gathered_tuples! {
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
}

/// The `Vec` of the tasks that match a pattern, as `$make` builds them. `[]` is a plain sink; it may hold a
/// grouping, then `mask`, then a way to deliver the result.
macro_rules! gather {
    ($tasks:ident, $pixel:ty, $pattern:pat, [$($grouping:ident)? $(+$mask:ident)? $(=> $deliver:ident $to:ty)?], |$task:ident, $src:ident| $make:expr) => {{
        let takes_mask = !stringify!($($mask)?).is_empty();
        let variant = Variant { grouping: gather!(@grouping $($grouping)?), takes_mask };
        let mut sinks = Vec::new();
        #[allow(unused_mut)]
        while let Some(mut $task) = $tasks.take(<$pixel>::TY, variant, |action| matches!(action, $pattern)) {
            let $src = <$pixel>::unwrap($task.src);
            let sink = $make$(.$mask($task.mask))?;
            sinks.push(gather!(@grouped sink $task $($grouping)?)$(.$deliver($task.dst::<$to>()))?);
        }
        sinks
    }};
    (@grouping) => { Some(Grouping::Whole) };
    (@grouping Tiles) => { None };
    (@grouping $grouping:ident) => { Some(Grouping::$grouping) };
    (@grouped $sink:ident $task:ident) => { $sink };
    (@grouped $sink:ident $task:ident Rows) => { $sink.per_row() };
    (@grouped $sink:ident $task:ident Cols) => { $sink.per_col() };
    (@grouped $sink:ident $task:ident Tiles) => { $sink.per_tile($task.tile()) };
}

/// [`gather!`] for each reduction of a list, in one variant.
macro_rules! reduce {
    ($tasks:ident, $pixel:ty, $variant:tt, $target:pat, $($reduction:pat => |$task:ident, $src:ident| $make:expr,)*) => {
        ($(gather!($tasks, $pixel, Action::Reduce($reduction, _, $target), $variant, |$task, $src| $make)),*)
    };
}

macro_rules! of_any_pixel {
    ($tasks:ident, $pixel:ty, $variant:tt) => {
        reduce!($tasks, $pixel, $variant, Target::Host,
            Reduction::Sum => |task, src| sum(src),
            Reduction::CountNonZero => |task, src| count_non_zero(src),
            Reduction::MinVal => |task, src| min_val(src),
            Reduction::MaxVal => |task, src| max_val(src),
            Reduction::MinMax => |task, src| min_max(src),
            Reduction::Mean => |task, src| mean(src),
            Reduction::MeanStdDev => |task, src| mean_std_dev(src),
            Reduction::Distance(..) => |task, src| distance(src, <$pixel>::unwrap(task.other), task.norm()),
        )
    };
}

macro_rules! of_a_scalar {
    ($tasks:ident, $pixel:ty, $variant:tt) => {(
        of_any_pixel!($tasks, $pixel, $variant),
        reduce!($tasks, $pixel, $variant, Target::Host,
            Reduction::MinMaxLoc => |task, src| min_max_loc(src),
            Reduction::ArgMin => |task, src| arg_min(src),
            Reduction::ArgMax => |task, src| arg_max(src),
            Reduction::Histogram(_) => |task, src| histogram(src, task.bins()),
        ),
    )};
}

macro_rules! left_on_the_device {
    ($tasks:ident, $pixel:ty, $to:ty, $($variant:tt)*) => {(
        reduce!($tasks, $pixel, [$($variant)* => write_to $to], Target::WriteTo(_),
            Reduction::Sum => |task, src| sum(src),
            Reduction::MaxVal => |task, src| max_val(src),
            Reduction::Histogram(_) => |task, src| histogram(src, task.bins()),
        ),
        reduce!($tasks, $pixel, [$($variant)* => add_to $to], Target::AddTo(_),
            Reduction::Sum => |task, src| sum(src),
            Reduction::Histogram(_) => |task, src| histogram(src, task.bins()),
        ),
    )};
}

/// Defines a function that gathers each variant of some reductions, for each pixel type.
macro_rules! gatherers {
    ($($name:ident: $reductions:ident of $pixel:ty: $([$($variant:tt)*])*;)*) => {$(
        fn $name<'a>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a> {
            ($($reductions!(tasks, $pixel, [$($variant)*])),*)
        }
    )*};
}

gatherers! {
    of_u8: of_a_scalar of u8: [] [+mask] [Rows] [Cols] [Tiles +mask];
    of_f32: of_a_scalar of f32: [] [+mask] [Rows +mask] [Cols +mask] [Tiles +mask];
    of_bool: of_a_scalar of bool: [] [Tiles +mask];
    of_i8: of_a_scalar of i8: [] [Tiles +mask];
    of_u16: of_a_scalar of u16: [] [Tiles +mask];
    of_i16: of_a_scalar of i16: [] [Tiles +mask];
    of_u32: of_a_scalar of u32: [] [Tiles +mask];
    of_i32: of_a_scalar of i32: [] [Tiles +mask];
    of_u64: of_a_scalar of u64: [] [Tiles +mask];
    of_i64: of_a_scalar of i64: [] [Tiles +mask];
    of_f64: of_a_scalar of f64: [] [Tiles +mask];
    of_u8x3: of_any_pixel of [u8; 3]: [] [Tiles +mask];
    of_f32x3: of_any_pixel of [f32; 3]: [] [Tiles +mask];
}

fn stores<'a, P: Element>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a, P> {
    (
        gather!(tasks, P, Action::Store(_), [], |task, src| store(src, task.dst())),
        gather!(tasks, P, Action::Store(_), [+mask], |task, src| store(src, task.dst())),
    )
}

macro_rules! rewrite {
    ($task:ident, $pixel:ty) => {
        update_with($task.dst::<$pixel>(), |value| {
            let Action::Rewrite { old, summed, .. } = $task.spec.action else { panic!("not a rewrite") };
            let node = $task.built.over(old, Element::wrap($task.built.arena.share(value)));
            (<$pixel>::unwrap(node($task.spec.src)), Vec::from_iter(summed.map(|id| sum(i64::unwrap(node(id))))))
        })
    };
}

fn updates<'a, P: Element>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a, P> {
    (
        gather!(tasks, P, Action::Update(_), [], |task, src| update(task.dst::<P>(), |old| maximum(old, src))),
        gather!(tasks, P, Action::Update(_), [+mask], |task, src| update(task.dst::<P>(), |old| maximum(old, src))),
        gather!(tasks, P, Action::Rewrite { .. }, [], |task, _src| rewrite!(task, P)),
        gather!(tasks, P, Action::Rewrite { .. }, [+mask], |task, _src| rewrite!(task, P)),
    )
}

fn deviations<'a, P: Element<With<f64>: Numbers>>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a, P> {
    (
        gather!(tasks, P, Action::Reduce(Reduction::StdDev, ..), [], |task, src| std_dev(src)),
        gather!(tasks, P, Action::Reduce(Reduction::StdDev, ..), [Tiles + mask], |task, src| std_dev(src)),
    )
}

fn integrals<'a>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a> {
    (
        gather!(tasks, u8, Action::Integral(_), [], |task, src| integral(src, task.dst::<u32>())),
        gather!(tasks, u8, Action::Integral(_), [+mask], |task, src| integral(src, task.dst::<u32>())),
        gather!(tasks, [u8; 3], Action::Integral(_), [+mask], |task, src| integral(src, task.dst::<[u16; 3]>())),
        gather!(tasks, i32, Action::Integral(_), [+mask], |task, src| integral(src, task.dst::<i64>())),
        gather!(tasks, f32, Action::Integral(_), [+mask], |task, src| integral(src, task.dst::<f64>())),
    )
}

macro_rules! all_of_one_kind {
    ($tasks:ident, $pixel:ty, $to:ty) => {(
        gather!($tasks, [$pixel; 3], Action::Split(_), [], |task, src| split(src, [(); 3].map(|()| task.dst()))),
        gather!($tasks, [$pixel; 3], Action::Split(_), [+mask], |task, src| split(src, [(); 3].map(|()| task.dst()))),
        gather!($tasks, $pixel, Action::Find(_), [+mask], |task, src| find_non_zero(src, task.limit())),
        left_on_the_device!($tasks, $pixel, $to,),
        left_on_the_device!($tasks, $pixel, $to, Tiles +mask),
    )};
}

macro_rules! by_key {
    ($tasks:ident, $pixel:ty, $($reduction:pat => |$task:ident, $src:ident| $make:expr,)*) => {(
        $(gather!($tasks, $pixel, Action::PerKey($reduction, ..), [+mask], |$task, $src| $make.per_key($task.operand::<i32>(0), $task.limit()))),*
    )};
}

macro_rules! keyed {
    ($tasks:ident, $pixel:ty) => {
        by_key!($tasks, $pixel,
            Reduction::Sum => |task, src| sum(src),
            Reduction::MinMax => |task, src| min_max(src),
            Reduction::MeanStdDev => |task, src| mean_std_dev(src),
            Reduction::MinMaxLoc => |task, src| min_max_loc(src),
            Reduction::Histogram(_) => |task, src| histogram(src, task.bins()),
        )
    };
}

fn reductions_by_key<'a>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a> {
    (keyed!(tasks, u8), keyed!(tasks, i64), keyed!(tasks, f32))
}

/// Each type of value has a type of score of its own, so that the value's type says both.
fn lists<'a, P: Element, S: Element + Scalar>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a, P, S> {
    (
        gather!(tasks, P, Action::List(Choice::First, _), [+mask], |task, src| collect(src, task.limit())),
        gather!(tasks, P, Action::List(Choice::Best(_), _), [+mask], |task, src| top_k(src, task.operand::<S>(0), task.limit())),
        gather!(tasks, P, Action::List(Choice::Survivors { .. }, _), [+mask], |task, src| {
            nms(src, task.operand::<[f32; 4]>(1), task.operand::<S>(0), task.iou(), task.limit()).per_class(task.operand::<bool>(2))
        }),
    )
}

fn all_lists<'a>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a> {
    (lists::<u8, f32>(tasks), lists::<[u8; 3], i8>(tasks), lists::<f32, u64>(tasks), lists::<i64, f64>(tasks))
}

/// Takes every task.
pub fn gather_all<'a>(tasks: &mut Tasks<'a>) -> impl Gathered + use<'a> {
    macro_rules! each {
        ($gather:ident: $($pixel:ty),*) => { ($($gather::<$pixel>(tasks)),*) };
    }
    let stores = (
        each!(stores: bool, u8, i8, u16, i16, u32, i32, u64, i64, f32, f64),
        each!(stores: [bool; 3], [u8; 3], [i8; 3], [u16; 3], [i16; 3], [u32; 3], [i32; 3], [u64; 3]),
        each!(stores: [i64; 3], [f32; 3], [f64; 3], [u8; 2], [u8; 4], [u16; 5], [f32; 2], [f32; 4]),
        (stores::<[u32; 2]>(tasks), each!(deviations: [u8; 3], f32)),
        each!(updates: u8, [u8; 3], i64, f32),
    );
    let narrow = (of_bool(tasks), of_u8(tasks), of_i8(tasks), of_u16(tasks), of_i16(tasks));
    let wide = (of_u32(tasks), of_i32(tasks), of_u64(tasks), of_i64(tasks));
    let others = (of_f32(tasks), of_f64(tasks), of_u8x3(tasks), of_f32x3(tasks));
    (
        stores,
        narrow,
        wide,
        others,
        (
            all_of_one_kind!(tasks, u8, u16),
            all_of_one_kind!(tasks, f32, f64),
            integrals(tasks),
            reductions_by_key(tasks),
            all_lists(tasks),
        ),
    )
}
