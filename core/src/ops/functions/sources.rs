//! Pointers that take their size from a parameter or from their partner.

use gridfuse_codegen::ir::{Bundle, Conversion, Graph, Shape, Type};
use gridfuse_codegen::tape::{Lower, OpCall};

use super::operation;
use crate::expr::node::{node, own, per_pixel};
use crate::expr::tape::{Item, Operation};
use crate::ops::sampling::source::interior;
use crate::{Expr, Extent, Pixel, PtrTraits, Size};

/// An image of one value, which takes no memory.
pub fn constant<T: Pixel>(value: T, size: impl Into<Size>) -> Expr<impl PtrTraits<Value = T>> {
    let size = size.into();
    node(own(value), move |_, operands| Ok(Item { extent: size.checked("constant")?.into(), ..operands[0] }))
}

static INDEX: Operation = operation!("index", |graph, call| {
    let coordinate = graph.here()[call.words[0] as usize];
    vec![graph.convert(Conversion::As, coordinate, Type::U32)]
});

/// The row of each pixel. It takes the size of whatever it is combined with.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let numbered = constant(100u32, (2, 2)) + row_index() * 10 + col_index();
/// assert_eq!(dev.eval(numbered)?.to_vec()?, [100, 101, 110, 111]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn row_index() -> Expr<impl PtrTraits<Value = u32>> {
    per_pixel(&INDEX, 0, ())
}

/// The column of each pixel. It takes the size of whatever it is combined with.
pub fn col_index() -> Expr<impl PtrTraits<Value = u32>> {
    per_pixel(&INDEX, 1, ())
}

/// Repeats a 1x1, 1xN or Nx1 pointer along its unit axes, to whatever size it is combined with.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let src = dev.upload((2, 2), &[1.0f32, 4.0, 5.0, 10.0])?;
/// let mut peaks = dev.zeros::<f32>((2, 1))?;
/// dev.run(max_val(&src).per_row().write_to(&mut peaks))?;
/// assert_eq!(dev.eval(&src / broadcast(&peaks))?.to_vec()?, [0.25, 1.0, 0.5, 1.0]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub fn broadcast<P: PtrTraits>(src: P) -> Expr<impl PtrTraits<Value = P::Value>> {
    node(own(src), |tape, operands| {
        let size = operands[0].indexed_size("broadcast")?;
        size.check_line("broadcast", "source")?;
        let [rows, cols] = [size.rows, size.cols].map(|len| (len != 1).then_some(len));
        let words = [tape.shape(size.apart("broadcast")).0, rows.is_some().into(), cols.is_some().into()];
        let expression = tape.bind(Lower(lower_broadcast), operands, &words);
        Ok(Item { expression, extent: Extent { rows, cols }, ..Item::default() })
    })
}

fn lower_broadcast(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let source = interior(graph, call.operands[0], Shape(call.words[0]));
    let (here, first) = (graph.here(), graph.int(Type::I32, 0));
    graph.sample(source, [0, 1].map(|axis| if call.words[1 + axis] == 1 { here[axis] } else { first }))
}
