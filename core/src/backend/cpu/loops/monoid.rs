//! Loops that fold runs of lanes into records, for a part of a state that combines by one primitive.

use std::ops::Range;

use gridfuse_codegen::ir::eval::Lane;
use gridfuse_codegen::ir::{BinaryOp, Type};

use super::lanes;

/// Neighbouring lanes with one key.
pub struct Run {
    pub lanes: Range<usize>,
    pub record: usize,
}

/// Takes the lanes, their runs, the part's word of the first record, and the words from one record to the next.
pub type Gather = unsafe fn(*const u8, &[Run], &mut [u64], usize);

/// How many keys equal the first.
pub fn run_length(keys: &[u32]) -> usize {
    const BLOCK: usize = 16;
    if keys.get(1) != Some(&keys[0]) {
        return 1;
    }
    let is_same = |block: &&[u32]| block.iter().fold(true, |all, &key| all & (key == keys[0]));
    let whole = BLOCK * keys.chunks_exact(BLOCK).take_while(is_same).count();
    whole + keys[whole..].iter().take_while(|&&key| key == keys[0]).count()
}

macro_rules! gather {
    ($scalar:ty, $combine:expr) => {{
        vectorised! {
            unsafe fn gather(start: *const u8, runs: &[Run], words: &mut [u64], step: usize) {
                for run in runs {
                    // SAFETY: the caller has lanes for every run.
                    let own = unsafe { &lanes::<$scalar>(start, run.lanes.end)[run.lanes.start..] };
                    let word = &mut words[run.record * step];
                    *word = own.iter().copied().fold(<$scalar>::from_word(*word), $combine).to_word();
                }
            }
        }
        Some(gather as Gather)
    }};
}

/// The loop for a primitive, if it has one.
pub fn gather(op: BinaryOp, ty: Type) -> Option<Gather> {
    macro_rules! of_integer {
        ($scalar:ty) => {
            match op {
                BinaryOp::Add => gather!($scalar, <$scalar>::wrapping_add),
                BinaryOp::Min => gather!($scalar, Ord::min),
                BinaryOp::Max => gather!($scalar, Ord::max),
                BinaryOp::And => gather!($scalar, |a, b| a & b),
                BinaryOp::Or => gather!($scalar, |a, b| a | b),
                BinaryOp::Xor => gather!($scalar, |a, b| a ^ b),
                _ => None,
            }
        };
    }
    macro_rules! of_float {
        ($scalar:ty) => {
            match op {
                BinaryOp::Add => gather!($scalar, |a, b| a + b),
                BinaryOp::Min => {
                    gather!($scalar, |a, b| if a.is_nan() || (!b.is_nan() && b.total_cmp(&a).is_lt()) { b } else { a })
                }
                BinaryOp::Max => {
                    gather!($scalar, |a, b| if a.is_nan() || (!b.is_nan() && b.total_cmp(&a).is_gt()) { b } else { a })
                }
                _ => None,
            }
        };
    }
    match ty {
        Type::Bool | Type::U8 => of_integer!(u8),
        Type::U16 => of_integer!(u16),
        Type::U32 => of_integer!(u32),
        Type::U64 => of_integer!(u64),
        Type::I8 => of_integer!(i8),
        Type::I16 => of_integer!(i16),
        Type::I32 => of_integer!(i32),
        Type::I64 => of_integer!(i64),
        Type::F32 => of_float!(f32),
        Type::F64 => of_float!(f64),
        Type::F16 | Type::Bf16 => None,
    }
}
