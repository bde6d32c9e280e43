//! `((sum + bias) >> shift) as R` in one loop: the last step of a filter in fixed point.

use std::marker::PhantomData;

use gridfuse_codegen::ir::Type::{self, *};

use super::primitives::{AnyLoop, Unary};

/// Makes the loop for a bias and a shift.
pub type MakeDescaled = fn(u64, u32) -> AnyLoop;

/// The loop for a pair of types, if they are common enough to have one.
pub fn descaled(from: Type, to: Type) -> Option<MakeDescaled> {
    macro_rules! pairs {
        ($($case:pat => $A:ty as $R:ty,)*) => {
            match (from, to) {
                $($case => Some(|bias, shift| {
                    let bias = bias as $A;
                    Box::new(Unary(move |sum: $A| (sum.wrapping_add(bias) >> shift) as $R, PhantomData))
                }),)*
                _ => None,
            }
        };
    }
    pairs! {
        (U16, U8) => u16 as u8,
        (U32, U8) => u32 as u8,
        (U32, U16) => u32 as u16,
    }
}
