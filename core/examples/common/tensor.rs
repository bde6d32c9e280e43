//! A network's input: square RGB images, as `f16` in NCHW order.

use std::io::SeekFrom;
use std::path::Path;

use gridfuse::f16;
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};

use super::Result;
use super::output::Draft;

/// The gray around a letterbox, and where there is no data.
pub const PADDING: u8 = 114;
/// ImageNet's, for values from 0 to 1.
pub const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
pub const STD_DEV: [f32; 3] = [0.229, 0.224, 0.225];

/// A `.npy` file that takes its images as they come, so that they need not all be in memory.
pub struct TensorFile {
    draft: Draft,
    side: usize,
    images: usize,
}

impl TensorFile {
    pub fn new(side: usize, path: &Path) -> Result<TensorFile> {
        let mut file = TensorFile { draft: Draft::new(path)?, side, images: 0 };
        file.write_header()?;
        Ok(file)
    }

    /// A whole tensor at once.
    pub fn of(images: &[f16], side: usize, path: &Path) -> Result<Draft> {
        let mut file = TensorFile::new(side, path)?;
        file.append(images)?;
        file.finish()
    }

    pub fn append(&mut self, images: &[f16]) -> Result<()> {
        self.images += images.len() / (3 * self.side * self.side);
        self.draft.write_at(SeekFrom::End(0), bytemuck::cast_slice(images))
    }

    pub fn finish(mut self) -> Result<Draft> {
        self.write_header()?;
        Ok(self.draft)
    }

    /// Its padding makes it 128 bytes for any count, so the last one fits over the first.
    fn write_header(&mut self) -> Result<()> {
        let shape = [self.images, 3, self.side, self.side].map(|len| len as u64);
        let mut header = Vec::new();
        WriteOptions::new_header_only()
            .dtype(f16::default_dtype())
            .shape(&shape)
            .writer(&mut header)
            .write_header_only()?;
        self.draft.write_at(SeekFrom::Start(0), &header)
    }
}
