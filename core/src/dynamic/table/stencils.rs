//! Operations that read a fixed neighbourhood. Each says how far that reaches.

use std::sync::Arc;

use gridfuse_codegen::ir::{Bundle, Graph, Offset};
use gridfuse_codegen::tape::OpCall;

use super::colour::{COLOUR, among};
use super::{Entry, entries, node};
use crate::dynamic::Expr;
use crate::dynamic::arguments::Arg;
use crate::dynamic::expr::Reads::{self, *};
use crate::dynamic::pixel::{AnyPixel, Kind, with_scalar};
use crate::ops::sampling::source::{Input, Source};
use crate::ops::stencil::taps::{MAX_TAPS, Taps};
use crate::ops::stencil::*;
use crate::{Border, Error, Result, Size};

/// What a window reads.
fn around<T>(window: impl Into<Size>, border: Border<T>) -> Reads {
    let Size { rows, cols } = window.into();
    Near { rows: rows / 2, cols: cols / 2, wraps: matches!(border, Border::Wrap) }
}

/// A stencil with a window of this size, whose result has the type of its source.
macro_rules! stencil {
    ($op:ident, $src:ident, $border:ident, $window:expr => $body:expr) => {{
        let $border = $border.border($src.kind())?;
        node!(($op, $src.kind(), around($window, $border)), [$src] => $body)
    }};
    // One that asks for the type of a channel.
    (typed $op:ident, $src:ident, $border:ident, $window:expr => $body:expr) => {{
        let $border = $border.border($src.kind())?;
        let head = ($op, $src.kind(), around($window, $border));
        with_scalar!($src.kind().ty, S => {
            let $border = $border.map(AnyPixel::retyped::<S>);
            node!(head, [$src: AnyPixel<S>] => $body)
        })
    }};
}

fn signed(src: Arg<'_>) -> Result<Expr> {
    src.such("a signed or float type, which can hold a derivative", |kind| kind.ty.is_signed() || kind.ty.is_float())
}

macro_rules! derivatives {
    ($($name:ident)*) => {
        entries!(op: $($name(src, border) => {
            let src = signed(src)?;
            stencil!(op, src, border, (3, 3) => $name(src, border))
        };)*)
    };
}

pub(super) const DERIVATIVES: &[Entry] = derivatives!(deriv_x deriv_y sobel_x sobel_y scharr_x scharr_y);

pub(super) const OTHERS: &[Entry] = entries!(op:
    laplacian(src, aperture: usize, border) => {
        let src = signed(src)?;
        stencil!(op, src, border, (3, 3) => laplacian(src, aperture, border))
    };
    gaussian_blur(src: Expr, taps: usize, sigma: f64, border) =>
        stencil!(typed op, src, border, (taps, taps) => gaussian_blur(src, taps, sigma, border));
    filter(src: Expr, size: Size, weights: Arc<[f64]>, border) =>
        stencil!(typed op, src, border, size => filter(src, size, &weights, border));
    sep_filter(src: Expr, x: Arc<[f64]>, y: Arc<[f64]>, border) =>
        stencil!(typed op, src, border, (y.len(), x.len()) => sep_filter(src, &x, &y, border));
    box_blur(src: Expr, size: Size, border) => stencil!(op, src, border, size => box_blur(src, size, border));
    erode(src: Expr, size: Size, border) => stencil!(op, src, border, size => erode(src, size, border));
    dilate(src: Expr, size: Size, border) => stencil!(op, src, border, size => dilate(src, size, border));
    erode_by(src: Expr, element: Element, border) => stencil!(op, src, border, element.size => erode_by(src, &element, border));
    dilate_by(src: Expr, element: Element, border) => stencil!(op, src, border, element.size => dilate_by(src, &element, border));
    median(src: Expr, taps: usize, border) => stencil!(op, src, border, (taps, taps) => median(src, taps, border));
    bilateral(src, taps: usize, sigma_colour: f64, sigma_space: f64, border) => {
        let src = among(src, &[], COLOUR)?;
        stencil!(op, src, border, (taps.max(3), taps.max(3)) => bilateral(src, taps, sigma_colour, sigma_space, border))
    };
    demosaic(src, pattern: Bayer) => {
        let (src, reads) = (among(src, &[1], COLOUR)?, around((3, 3), Border::<u8>::Reflect101));
        node!((op, Kind::times(3, src.kind().ty), reads), [src: u8] => demosaic(src, pattern))
    };
    pyr_down(src: Expr) => node!((op, src.kind(), Anywhere), [src] => pyr_down(src));
    pyr_up(src: Expr) => node!((op, src.kind(), Anywhere), [src] => pyr_up(src));
    near(src: Expr, border, rows: i128, cols: i128) => {
        let [down, across] = [rows, cols].map(|offset| offset.unsigned_abs().try_into().unwrap_or(usize::MAX));
        Error::check_limit(op, "pixels from the centre", down.max(across), MAX_TAPS / 2)?;
        let border = border.border(src.kind())?;
        Expr::apply((op, src.kind(), around((2 * down, 2 * across), border)), [src], move |tape, items| {
            let input = Input::new(tape, op, items[0], border)?;
            input.apply(tape, lower_near, input.size, &[], &[rows as u32, cols as u32])
        })
    };
);

fn lower_near(graph: &mut Graph, call: OpCall<'_>) -> Bundle {
    let (source, call) = Source::of(call);
    Taps::bordered(graph, &source).at(graph, Offset::shifted(call.words[0].cast_signed(), call.words[1].cast_signed()))
}
