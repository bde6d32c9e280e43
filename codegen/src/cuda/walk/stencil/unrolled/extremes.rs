//! Minima and maxima over a patch. What the windows of several pixels have in common is folded once for them all.

use super::formula::{Kind, Position, Read};
use super::lower::Lowering;
use super::program::{Op, Reg};

/// Windows of fewer operands take one instruction or two, and gain nothing from their neighbours.
const LEAST_SHARED: usize = 4;

/// Gives the register of one pixel of a window.
type Operand<'a, Builder> = &'a dyn Fn(&mut Builder, Read) -> Reg;

impl Lowering<'_> {
    pub fn extremes(&mut self, index: usize, positions: &[Position]) {
        let term = &self.formula.terms[index];
        let (is_paired, bias) = (self.pairs.holds(index), self.pairs.bias(index));
        let op = match term.kind {
            Kind::Extreme { greatest } => {
                Op::Extreme { greatest, order: if is_paired { self.order_of_pairs(term) } else { self.order(term) } }
            }
            Kind::WideExtreme(value) => Op::Primitive(value),
            _ => unreachable!("it is an extreme"),
        };
        let mut windows = Vec::new();
        for &position in positions {
            let at = |read: &Read| match self.formula.terms[read.term].is_fixed() {
                true => *read,
                false => Read::shifted(read.term, read.position(position)),
            };
            let mut reads: Vec<Read> = term.operands.iter().map(at).collect();
            reads.sort_unstable();
            reads.dedup();
            windows.push((position, reads));
        }
        let operand = |this: &mut Self, read| {
            if is_paired { this.pair_with_bias(read, [0, 0], bias) } else { this.scalar(read, [0, 0]) }
        };
        let at_once = if term.operands.len() < LEAST_SHARED { 1 } else { windows.len() };
        for windows in windows.chunks_mut(at_once) {
            self.fold_windows(index, (op, &operand), None, windows);
        }
    }

    /// Folds what all the windows have into `so_far`, and then takes each half of them with the rest.
    fn fold_windows(
        &mut self,
        index: usize,
        (op, operand): (Op, Operand<'_, Self>),
        mut so_far: Option<Reg>,
        windows: &mut [(Position, Vec<Read>)],
    ) {
        let mut common = windows[0].1.clone();
        for (_, reads) in windows[1..].iter().rev() {
            common.retain(|read| reads.binary_search(read).is_ok());
        }
        for &read in &common {
            let next = operand(self, read);
            so_far = Some(so_far.map_or(next, |so_far| self.program.push(op, &[so_far, next])));
        }
        if let [(position, _)] = windows {
            self.regs.insert((index, *position), so_far.expect("a window has an operand"));
            return;
        }
        if !common.is_empty() {
            windows.iter_mut().for_each(|(_, reads)| reads.retain(|read| common.binary_search(read).is_err()));
        }
        // The cut goes across the axis along which the windows have the least in common.
        let extent = |positions: &mut dyn Iterator<Item = i32>| {
            let (low, high) = positions.fold((i32::MAX, i32::MIN), |(low, high), at| (low.min(at), high.max(at)));
            (low, high - low)
        };
        let spread = [0, 1].map(|axis| extent(&mut windows.iter().map(|(position, _)| position[axis])));
        let operands = &self.formula.terms[index].operands;
        let reach = [0, 1].map(|axis| extent(&mut operands.iter().map(|read| read.offset.axes[axis].shift)).1);
        let axis = usize::from(spread[0].1 == 0 || (reach[0] > 0 && spread[1].1 * reach[0] > spread[0].1 * reach[1]));
        windows.sort_by_key(|(position, _)| position[axis]);
        // An even count on the near side leaves no window without a neighbour.
        let near = (spread[axis].1 + 1) / 2;
        let middle = spread[axis].0 + if near > 1 || spread[axis].1 == 2 { near + near % 2 } else { 1 };
        let (near, far) = windows.split_at_mut(windows.partition_point(|(position, _)| position[axis] < middle));
        self.fold_windows(index, (op, operand), so_far, near);
        self.fold_windows(index, (op, operand), so_far, far);
    }
}
