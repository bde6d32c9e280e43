//! Components, edges, results by key, and lists.

use std::rc::Rc;

use gridfuse::{Connect, Point};

use super::Expected::{self, Exactly};
use super::{Id, Image, Kind, Num, Reduction};

/// Numbers the components of a mask by flooding each from its first pixel.
pub fn components(mask: &[bool], cols: usize, connect: Connect) -> Vec<u32> {
    let (mut labels, mut count) = (vec![0; mask.len()], 0);
    for first in 0..mask.len() {
        count += u32::from(mask[first] && labels[first] == 0);
        let mut open = vec![first];
        while let Some(at) = open.pop() {
            if !mask[at] || labels[at] != 0 {
                continue;
            }
            labels[at] = count;
            let near = |own: usize, len: usize| own.saturating_sub(1)..len.min(own + 2);
            for (row, col) in
                near(at / cols, mask.len() / cols).flat_map(|row| near(at % cols, cols).map(move |col| (row, col)))
            {
                open.extend(
                    (connect == Connect::Eight || row == at / cols || col == at % cols).then_some(row * cols + col),
                );
            }
        }
    }
    labels
}

/// `label`.
pub(super) fn labels(mask: &Image, connect: Connect) -> Image {
    let labels =
        components(&Vec::from_iter(mask.values.iter().map(|value| value.is_non_zero())), mask.size.cols, connect);
    Image {
        ty: Kind::U32.times(1),
        size: mask.size,
        values: labels.into_iter().map(|it| Num::Int(it.into())).collect(),
    }
}

/// `canny` or `canny_l2` of an image of integers.
pub fn edges(src: &Image, [low, high]: [f64; 2], is_euclidean: bool) -> Image {
    let [rows, cols] = [src.size.rows, src.size.cols].map(|len| len as isize);
    let pixel =
        |row: isize, col: isize| src.pixel(row.clamp(0, rows - 1) as usize, col.clamp(0, cols - 1) as usize)[0].int();
    let slopes = |row, col| {
        let weighed = |step: &dyn Fn(isize) -> i128| step(-1) + 2 * step(0) + step(1);
        [
            weighed(&|i| pixel(row + i, col + 1) - pixel(row + i, col - 1)),
            weighed(&|i| pixel(row + 1, col + i) - pixel(row - 1, col + i)),
        ]
    };
    let size = |row, col| match slopes(row, col) {
        _ if !((0..rows).contains(&row) && (0..cols).contains(&col)) => 0.0,
        [x, y] if is_euclidean => ((x * x + y * y) as f64).sqrt(),
        [x, y] => (x.abs() + y.abs()) as f64,
    };
    let ridge = |row, col| {
        let ([x, y], own) = (slopes(row, col), size(row, col));
        let (tangent, bound) = (y.abs() as f64 / x.abs() as f64, 13_573.0 / 32_768.0);
        let (down, right) = match tangent {
            _ if tangent < bound => (0, 1),
            _ if tangent > bound + 2.0 => (1, 0),
            _ => (1, if (x < 0) == (y < 0) { 1 } else { -1 }),
        };
        let (before, after) = (size(row - down, col - right), size(row + down, col + right));
        (own > before && (own > after || (own == after && down * right == 0))).then_some(own)
    };
    let ridges = Vec::from_iter((0..rows * cols).map(|at| ridge(at / cols, at % cols)));
    let above = |threshold: f64| Vec::from_iter(ridges.iter().map(|ridge| ridge.is_some_and(|size| size > threshold)));
    let labels = components(&above(low.min(high)), cols as usize, Connect::Eight);
    let mut is_kept = vec![false; labels.len() + 1];
    labels.iter().zip(above(low.max(high))).for_each(|(&label, is_strong)| is_kept[label as usize] |= is_strong);
    let values = labels.iter().map(|&label| is_kept[label as usize].into()).collect();
    Image { ty: Kind::Bool.times(1), size: src.size, values }
}

/// The result of each key below `count`.
pub(super) fn by_key(
    reduction: &Reduction,
    (src, keys, count): (&Image, &Image, usize),
    mask: Option<&Image>,
) -> Vec<Option<Vec<Expected>>> {
    let mut groups = vec![Vec::new(); count];
    for (index, key) in
        keys.values.iter().enumerate().filter(|(index, _)| mask.is_none_or(|it| it.values[*index].is_non_zero()))
    {
        let at = Point { row: index / src.size.cols, col: index % src.size.cols };
        if let Some(group) = usize::try_from(key.int()).ok().and_then(|key| groups.get_mut(key)) {
            group.push((at, src.pixel(at.row, at.col).repeat(2)));
        }
    }
    groups.iter().map(|pixels| reduction.of(src.ty, pixels)).collect()
}

/// How a list chooses among the pixels of its mask.
#[derive(Clone, Copy, Debug)]
pub enum Choice {
    /// `collect`.
    First,
    /// `top_k`, with its score.
    Best(Id),
    /// `nms`.
    #[allow(missing_docs)]
    Survivors { score: Id, boxes: Id, class: Id, iou: f32 },
}

impl Choice {
    /// Its expressions, beside the value and the mask.
    pub fn operands(self) -> Vec<Id> {
        match self {
            Choice::First => Vec::new(),
            Choice::Best(score) => vec![score],
            Choice::Survivors { score, boxes, class, .. } => vec![score, boxes, class],
        }
    }

    /// The total, and then the numbers of the items, given the images of its [`operands`](Self::operands).
    pub(super) fn list(
        self,
        value: &Image,
        mut pixels: Vec<usize>,
        operands: &[Rc<Image>],
        limit: usize,
    ) -> Vec<Expected> {
        if let Some(score) = operands.first() {
            pixels.retain(|&at| !score.values[at].is_nan());
            pixels.sort_by(|&a, &b| score.values[b].compare(score.values[a]).expect("no NaN is left"));
        }
        let total = Exactly(pixels.len().into());
        if let Choice::Survivors { iou, .. } = self {
            let corners = |at: usize| std::array::from_fn(|corner| operands[1].values[4 * at + corner].float() as f32);
            let clash = |a: usize, b: usize| {
                operands[2].values[a] == operands[2].values[b] && overlaps(corners(a), corners(b), iou)
            };
            pixels = survivors(&pixels, limit, clash);
        }
        let items = pixels.iter().take(limit).flat_map(|&at| value.pixel(at / value.size.cols, at % value.size.cols));
        [total].into_iter().chain(items.copied().map(Exactly)).collect()
    }
}

/// Whether one box suppresses another.
pub fn overlaps(a: [f32; 4], b: [f32; 4], iou: f32) -> bool {
    let area = |[x0, y0, x1, y1]: [f32; 4]| (x0 < x1 && y0 < y1).then_some((x1 - x0) * (y1 - y0));
    let shared = area([a[0].max(b[0]), a[1].max(b[1]), a[2].min(b[2]), a[3].min(b[3])]).unwrap_or(0.0);
    area(a).zip(area(b)).is_some_and(|(a, b)| shared / (a + b - shared) > iou)
}

/// Greedy suppression among the first 65,536 candidates.
pub fn survivors(candidates: &[usize], limit: usize, clash: impl Fn(usize, usize) -> bool) -> Vec<usize> {
    let mut kept: Vec<usize> = Vec::new();
    for &candidate in candidates.iter().take(65_536) {
        if kept.len() < limit && !kept.iter().any(|&earlier| clash(earlier, candidate)) {
            kept.push(candidate);
        }
    }
    kept
}
