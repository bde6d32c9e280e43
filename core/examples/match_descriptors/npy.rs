//! Descriptors from a file that `numpy.save` wrote.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use gridfuse::prelude::*;
use npyz::{DType, NpyFile, Order, TypeChar};

pub enum Descriptors {
    Bytes(Table<u8>),
    Floats(Table<f32>),
}

/// A 2-D array, in the order of its file.
pub struct Table<T> {
    size: Size,
    order: Order,
    values: Vec<T>,
}

impl Descriptors {
    /// The error is one line that names the file.
    pub fn open(path: &Path) -> Result<Descriptors, String> {
        let file = File::open(path).map_err(|cause| cause.to_string());
        let read = file.and_then(|file| Descriptors::read(BufReader::new(file)));
        read.map_err(|cause| format!("cannot read {}: {cause}", path.display()))
    }

    pub fn read(reader: impl Read) -> Result<Descriptors, String> {
        let file = NpyFile::new(reader).map_err(|cause| match cause.kind() {
            ErrorKind::InvalidData | ErrorKind::UnexpectedEof => "it is not a .npy file of numbers".into(),
            _ => cause.to_string(),
        })?;
        match file.dtype() {
            DType::Plain(ty) if (ty.type_char(), ty.size_field()) == (TypeChar::Uint, 1) => {
                Table::read(file).map(Descriptors::Bytes)
            }
            DType::Plain(ty) if (ty.type_char(), ty.size_field()) == (TypeChar::Float, 4) => {
                Table::read(file).map(Descriptors::Floats)
            }
            other => Err(format!("its dtype is {}; convert it to uint8 or float32", other.descr())),
        }
    }
}

impl<T: Pixel + npyz::Deserialize> Table<T> {
    fn read(file: NpyFile<impl Read>) -> Result<Table<T>, String> {
        let (&[rows, cols], order) = (file.shape(), file.order()) else {
            return Err(format!("its shape is {:?}, and not one descriptor in each row", file.shape()));
        };
        let size = Size { rows: rows as usize, cols: cols as usize };
        // Collected into a `Result`, the values take memory as they come, whatever the header claims.
        let values = file.data().map_err(|cause| cause.to_string())?.collect::<Result<_, _>>();
        let values = values.map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => format!("it ends before its {size} values do"),
            _ => cause.to_string(),
        })?;
        Ok(Table { size, order, values })
    }
}

impl<T: Pixel> Table<T> {
    pub fn upload(&self, dev: &Device) -> gridfuse::Result<Mat<T>> {
        if self.order == Order::C || self.values.is_empty() {
            return dev.upload(self.size, &self.values);
        }
        dev.eval(transpose(&dev.upload((self.size.cols, self.size.rows), &self.values)?))
    }
}
