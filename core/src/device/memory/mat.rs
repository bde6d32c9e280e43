//! An image that owns its memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

use super::{HostRows, Region, View, ViewMut};
use crate::backend::Buffer;
use crate::expr::image_bytes;
use crate::expr::pointer;
use crate::{Device, Error, Pixel, Result, Size};

/// 2-D memory on a device: cudev's `GpuMat_`. Its rows are dense, so it is also a tensor.
///
/// `&mat` is a [pointer](crate::PtrTraits), and `&mut mat` is a destination.
///
/// ```
/// # use gridfuse::prelude::*;
/// # let dev = Device::best()?;
/// let mut image = dev.upload((2, 3), &[1u8, 2, 3, 4, 5, 6])?;
/// dev.run(store(0u8, image.roi_mut(.., 1..2)?))?;
/// assert_eq!(image.roi(1.., ..)?.to_vec()?, [4, 0, 6]);
/// # gridfuse::Result::<()>::Ok(())
/// ```
pub struct Mat<T> {
    buffer: Box<dyn Buffer>,
    device: Device,
    size: Size,
    pixel: PhantomData<T>,
}

impl<T: Pixel> Mat<T> {
    /// Unless it is `zeroed`, the caller writes every pixel before anyone sees it.
    pub(crate) fn allocate(device: &Device, size: Size, zeroed: bool, operation: &'static str) -> Result<Self> {
        let size = size.checked(operation)?;
        let exhausted = |bytes| Error::OutOfMemory { device: device.place().to_string(), bytes };
        let bytes = image_bytes::<T>(size).map_err(exhausted)?;
        let buffer = device.backend().allocate(bytes, zeroed)?;
        Ok(Mat { buffer, device: device.clone(), size, pixel: PhantomData })
    }

    pub(crate) fn upload(device: &Device, rows: HostRows<'_, T>, operation: &'static str) -> Result<Self> {
        let mat = Mat::allocate(device, rows.size, false, operation)?;
        // SAFETY: nothing else has the new image.
        unsafe { mat.region().copy_from(rows)? };
        Ok(mat)
    }

    fn region(&self) -> Region<'_> {
        Region::dense::<T>(self.device.backend(), Some(&*self.buffer), self.buffer.address(), self.size)
    }

    #[cfg(feature = "dynamic")]
    pub(crate) fn into_buffer(self) -> Box<dyn Buffer> {
        self.buffer
    }

    /// Its rows and columns.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The device that made it.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// All of it, as a view.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.region())
    }

    /// All of it, as a destination.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.region())
    }

    /// A region of interest. It is an image of its own: nothing outside it affects a result.
    pub fn roi(&self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().roi(rows, cols)
    }

    /// A region of interest, as a destination.
    pub fn roi_mut(&mut self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.region().roi(rows, cols).map(ViewMut::new)
    }

    /// Its parts of so many rows each, from the top. It is an error unless `rows` divides the height.
    pub fn row_chunks(&self, rows: usize) -> Result<impl ExactSizeIterator<Item = View<'_, T>>> {
        self.view().row_chunks(rows)
    }

    /// [`row_chunks`](Self::row_chunks) as destinations that one call may write, such as the images of a tensor.
    ///
    /// ```
    /// # use gridfuse::prelude::*;
    /// # let dev = Device::best()?;
    /// let mut tensor = dev.zeros::<u8>((4, 1))?;
    /// dev.run(Vec::from_iter(tensor.row_chunks_mut(2)?.zip([7, 9]).map(|(slab, value)| store(value, slab))))?;
    /// assert_eq!(tensor.to_vec()?, [7, 7, 9, 9]);
    /// # gridfuse::Result::<()>::Ok(())
    /// ```
    pub fn row_chunks_mut(&mut self, rows: usize) -> Result<impl ExactSizeIterator<Item = ViewMut<'_, T>>> {
        Ok(self.region().row_chunks("row_chunks_mut", rows)?.map(ViewMut::new))
    }

    /// Overwrites it with pixels from the host, row by row.
    pub fn copy_from(&mut self, pixels: &[T]) -> Result<()> {
        self.view_mut().copy_from(pixels)
    }

    /// Overwrites it with padded rows from the host, as [`Device::upload_pitched`] takes them.
    pub fn copy_from_pitched(&mut self, scalars: &[T::Scalar], pitch: usize) -> Result<()> {
        self.view_mut().copy_from_pitched(scalars, pitch)
    }

    /// Waits for its pixels, and copies them to the host, row by row.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }
}

pointer!([T: Pixel] &Mat<T> => T, |this, tape| tape.view(&this.region(), false).1);

impl<T> fmt::Debug for Mat<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mat<{}>({} on {})", std::any::type_name::<T>(), self.size, self.device.place())
    }
}
