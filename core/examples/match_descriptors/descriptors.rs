//! Descriptors from a file that `numpy.save` wrote.

use std::io::Read;
use std::path::Path;

use gridfuse::prelude::*;
use npyz::TypeChar;

use crate::common::Result;
use crate::common::npy::{self, Array};

pub enum Descriptors {
    Bytes(Table<u8>),
    Floats(Table<f32>),
}

pub struct Table<T> {
    size: Size,
    values: Vec<T>,
}

impl Descriptors {
    pub fn open(path: &Path) -> Result<Descriptors> {
        npy::open(path, Descriptors::of)
    }

    pub fn read(reader: impl Read) -> Result<Descriptors> {
        Descriptors::of(Array::new(reader)?)
    }

    fn of(array: Array<impl Read>) -> Result<Descriptors> {
        match array.number() {
            Some((TypeChar::Uint, 1)) => Table::of(array).map(Descriptors::Bytes),
            Some((TypeChar::Float, 4)) => Table::of(array).map(Descriptors::Floats),
            _ => Err(array.wrong_dtype("uint8 or float32")),
        }
    }
}

impl<T: Pixel + npyz::Deserialize> Table<T> {
    fn of(array: Array<impl Read>) -> Result<Table<T>> {
        let [rows, cols] = array.shape[..] else {
            return Err(format!("its shape is {:?}, and not one descriptor in each row", array.shape).into());
        };
        Ok(Table { size: Size { rows, cols }, values: array.values()? })
    }
}

impl<T: Pixel> Table<T> {
    pub fn upload(&self, dev: &Device) -> gridfuse::Result<Mat<T>> {
        dev.upload(self.size, &self.values)
    }
}
