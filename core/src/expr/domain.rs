//! A size, with where it came from.

use std::hash::BuildHasher;
use std::ops::Deref;

use rustc_hash::FxBuildHasher;

use crate::{Result, Size};

/// The pixels of an expression or of a sink.
///
/// Equal sizes share their arguments, which is how sinks come to share a pass. In a batch they must also have one
/// origin: a crop that happens to have the size that it is scaled to would else be another program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Domain {
    pub size: Size,
    /// 0 for the size of an image in memory, and else a hash of the operations that have changed it since.
    pub origin: u32,
}

impl Domain {
    /// That of an image in memory.
    pub fn given(size: Size) -> Domain {
        Domain { size, origin: 0 }
    }

    /// What an operation makes of it.
    pub fn changed(self, operation: &'static str, size: Size) -> Domain {
        Domain { size, origin: FxBuildHasher.hash_one((self.origin, operation)) as u32 | 1 }
    }

    /// The same size, for an operand that has that of another only by chance.
    pub fn apart(self, operation: &'static str) -> Domain {
        self.changed(operation, self.size)
    }

    /// Itself, if its size is within the limits.
    pub fn checked(self, operation: &'static str) -> Result<Domain> {
        self.size.checked(operation).map(|_| self)
    }
}

impl Deref for Domain {
    type Target = Size;

    fn deref(&self) -> &Size {
        &self.size
    }
}
