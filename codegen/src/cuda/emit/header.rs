//! The device code that kernels share. A translation unit gets only the files that it uses.

/// A file of `device/`.
#[derive(Debug)]
pub(crate) struct Header {
    pub text: &'static str,
    pub needs: &'static [&'static Header],
}

impl Header {
    /// Adds it after those that it needs, unless it is there.
    pub fn add_to(&'static self, headers: &mut Vec<&'static Header>) {
        if !headers.iter().any(|&known| std::ptr::eq(known, self)) {
            self.needs.iter().for_each(|needed| needed.add_to(headers));
            headers.push(self);
        }
    }
}

/// Declares files of `device/`, each with those that it needs beside the ones that every kernel has.
macro_rules! headers {
    ($($visibility:vis $name:ident = $file:literal $(+ $needs:ident)*;)*) => {$(
        $visibility static $name: $crate::cuda::emit::Header = $crate::cuda::emit::Header {
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cuda/device/", $file)),
            needs: &[$(&$needs),*],
        };
    )*};
}
pub(crate) use headers;

headers! {
    TYPES = "types.cuh";
    PTX = "ptx.cuh" + TYPES;
    pub(crate) CHUNK = "chunk.cuh" + PTX;
    pub(crate) GRID = "grid.cuh" + PTX;
    pub(crate) RAGGED = "ragged.cuh";
    pub(crate) FOLD = "fold.cuh";
    pub(crate) MARKS = "marks.cuh" + FOLD;
    pub(crate) MATRIX = "matrix.cuh";
    pub(crate) PARTIALS = "partials.cuh" + FOLD;
}
