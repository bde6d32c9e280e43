//! Reads a file that `numpy.save` wrote.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use npyz::{DType, NpyFile, Order, TypeChar};

use super::{Result, failure};

/// An array whose values are not yet read.
pub struct Array<R: Read> {
    pub shape: Vec<usize>,
    file: NpyFile<R>,
}

/// What `read` makes of a file's array. Any error is one line that names the file.
pub fn open<T>(path: &Path, read: impl FnOnce(Array<BufReader<File>>) -> Result<T>) -> Result<T> {
    let whole = || read(Array::new(BufReader::new(File::open(path)?))?);
    whole().map_err(|cause| failure("read", path, cause))
}

impl<R: Read> Array<R> {
    pub fn new(reader: R) -> Result<Array<R>> {
        let file = NpyFile::new(reader).map_err(|cause| match cause.kind() {
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => "it is not a .npy file of numbers".into(),
            _ => cause.to_string(),
        })?;
        Ok(Array { shape: file.shape().iter().map(|&len| len as usize).collect(), file })
    }

    /// The kind of each value, and its bytes.
    pub fn number(&self) -> Option<(TypeChar, u64)> {
        match self.file.dtype() {
            DType::Plain(ty) => Some((ty.type_char(), ty.size_field())),
            _ => None,
        }
    }

    pub fn wrong_dtype(&self, wanted: &str) -> Box<dyn Error> {
        format!("its dtype is {}; convert it to {wanted}", self.file.dtype().descr()).into()
    }

    /// In row-major order, even from an array that was saved as a transposed view.
    pub fn values<T: npyz::Deserialize + Copy>(self) -> Result<Vec<T>> {
        let Array { shape, file } = self;
        let lengths = Vec::from_iter(shape.iter().map(usize::to_string)).join("x");
        let cut_short = || format!("it ends before its {lengths} values do");
        shape.iter().try_fold(1, |count: usize, &len| count.checked_mul(len)).ok_or_else(cut_short)?;

        let (order, strides) = (file.order(), file.strides().to_vec());
        // Collected into a `Result`, the values take memory as they come, whatever the header claims.
        let values = file.data()?.collect::<std::io::Result<Vec<T>>>().map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => cut_short(),
            _ => cause.to_string(),
        })?;
        if order == Order::C {
            return Ok(values);
        }
        let stored_at = |index: usize| {
            let axes = shape.iter().zip(&strides).rev();
            axes.fold((index, 0), |(rest, at), (len, &stride)| (rest / len, at + rest % len * stride as usize)).1
        };
        Ok((0..values.len()).map(|index| values[stored_at(index)]).collect())
    }
}
