//! Colours and gray levels.

use gridfuse_codegen::ir::Type::{self, F32, U8, U16};

use super::{Entry, entries, node};
use crate::dynamic::Expr;
use crate::dynamic::arguments::Arg;
use crate::dynamic::expr::Reads::*;
use crate::dynamic::pixel::{Kind, with_scalar};
use crate::ops::colour::*;
use crate::{Result, Size, clahe, equalize};

pub(super) const COLOUR: &[Type] = &[U8, U16, F32];
const PERCEPTUAL: &[Type] = &[U8, F32];
pub(super) const LEVELS: &[Type] = &[U8, U16];

/// An expression with one of these counts of channels, of one of these types. An empty list allows any.
pub(super) fn among(src: Arg<'_>, counts: &[usize], types: &[Type]) -> Result<Expr> {
    let expr: Expr = src.parse()?;
    let Kind { ty, channels } = expr.kind();
    if (counts.is_empty() || counts.contains(&channels)) && (types.is_empty() || types.contains(&ty)) {
        return Ok(expr);
    }
    let either = |names: Vec<String>, or_else: &str| if names.is_empty() { or_else.into() } else { names.join(" or ") };
    let counts = either(counts.iter().map(usize::to_string).collect(), "any");
    let types = either(types.iter().map(|&ty| Kind::one(ty).to_string()).collect(), "any type");
    src.check(expr, format_args!("{counts} channel(s) of {types}"), |_| false)
}

macro_rules! spaces {
    ($($types:ident: $($from:ident)*, $($to:ident)*;)*) => {
        entries!(op: $(
            $($from(src) => {
                let src = among(src, &[3, 4], $types)?;
                node!((op, Kind::times(3, src.kind().ty), Here), [src: [u8; 3]] => $from(src))
            };)*
            $($to(src) => {
                let src = among(src, &[3], $types)?;
                node!((op, src.kind(), Here), [src: [u8; 3]] => $to(src))
            };)*
        )*)
    };
}

pub(super) const SPACES: &[Entry] = spaces! {
    COLOUR: rgb_to_yuv bgr_to_yuv rgb_to_ycrcb bgr_to_ycrcb rgb_to_xyz bgr_to_xyz,
        yuv_to_rgb yuv_to_bgr ycrcb_to_rgb ycrcb_to_bgr xyz_to_rgb xyz_to_bgr;
    PERCEPTUAL: rgb_to_hsv bgr_to_hsv rgb_to_hls bgr_to_hls rgb_to_lab bgr_to_lab rgb_to_luv bgr_to_luv,
        hsv_to_rgb hsv_to_bgr hls_to_rgb hls_to_bgr lab_to_rgb lab_to_bgr luv_to_rgb luv_to_bgr;
};

/// A conversion that takes some counts of channels of some types, and gives so many, or else as many.
macro_rules! convert {
    ($op:ident, $name:ident($src:ident: $ty:ty), $counts:expr, $types:expr, $channels:expr) => {{
        let src = among($src, &$counts, $types)?;
        let channels: Option<usize> = $channels;
        node!(($op, Kind::times(channels.unwrap_or(src.channels()), src.kind().ty), Here), [src: $ty] => $name(src))
    }};
}

pub(super) const OTHERS: &[Entry] = entries!(op:
    rgb_to_gray(src) => convert!(op, rgb_to_gray(src: [u8; 3]), [3, 4], COLOUR, Some(1));
    bgr_to_gray(src) => convert!(op, bgr_to_gray(src: [u8; 3]), [3, 4], COLOUR, Some(1));
    rgb_to_bgr(src) => convert!(op, rgb_to_bgr(src: [u8; 3]), [3, 4], &[], None);
    bgr_to_rgb(src) => convert!(op, bgr_to_rgb(src: [u8; 3]), [3, 4], &[], None);
    rgb_to_rgba(src) => convert!(op, rgb_to_rgba(src: [u8; 3]), [3], COLOUR, Some(4));
    rgba_to_rgb(src) => convert!(op, rgba_to_rgb(src: [u8; 4]), [4], &[], Some(3));
    gray_to_rgb(src) => convert!(op, gray_to_rgb(src: u8), [1], &[], Some(3));
    gray_to_bgr(src) => convert!(op, gray_to_bgr(src: u8), [1], &[], Some(3));
    nv12_to_rgb(luma, chroma, matrix: YuvMatrix) => {
        let (luma, chroma) = (among(luma, &[1], &[U8])?, among(chroma, &[2], &[U8])?);
        node!((op, Kind::times(3, U8), Anywhere), [luma: u8, chroma: [u8; 2]] => nv12_to_rgb(luma, chroma, matrix))
    };
    nv12_to_bgr(luma, chroma, matrix: YuvMatrix) => {
        let (luma, chroma) = (among(luma, &[1], &[U8])?, among(chroma, &[2], &[U8])?);
        node!((op, Kind::times(3, U8), Anywhere), [luma: u8, chroma: [u8; 2]] => nv12_to_bgr(luma, chroma, matrix))
    };
    equalize(src) => {
        let src = among(src, &[1], LEVELS)?;
        with_scalar!(src.kind().ty, S in [U8 u8, U16 u16] => node!((op, src.kind(), Anywhere), [src: S] => equalize(src)))
    };
    clahe(src, tiles: Size, clip: f64) => {
        let src = among(src, &[1], LEVELS)?;
        with_scalar!(src.kind().ty, S in [U8 u8, U16 u16] => node!((op, src.kind(), Anywhere), [src: S] => clahe(src, tiles, clip)))
    };
);
