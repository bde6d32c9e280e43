//! Copies between a region and the host, which are over when they return.

use std::marker::PhantomData;

use super::Region;
use crate::backend::{Copy2d, Direction};
use crate::{Error, Pixel, Result, Size};

/// Rows of pixels in host memory, borrowed for `'a`.
#[derive(Clone, Copy)]
pub(crate) struct HostRows<'a, T> {
    start: *const T,
    /// In bytes.
    pitch: usize,
    pub size: Size,
    borrow: PhantomData<&'a T>,
}

impl<'a, T: Pixel> HostRows<'a, T> {
    /// # Safety
    /// Each row holds `T`s that nothing writes during `'a`. What lies between the rows is never touched.
    pub unsafe fn new(start: *const T, pitch: usize, size: Size) -> Self {
        HostRows { start, pitch, size, borrow: PhantomData }
    }

    pub fn dense(size: Size, pixels: &'a [T], operation: &'static str) -> Result<Self> {
        check_length(operation, size.checked(operation)?, pixels.len())?;
        // SAFETY: the slice holds every row.
        Ok(unsafe { HostRows::new(pixels.as_ptr(), size.cols * size_of::<T>(), size) })
    }

    pub fn pitched(size: Size, scalars: &'a [T::Scalar], pitch: usize, operation: &'static str) -> Result<Self> {
        let needed = span::<T>(size, pitch, operation)?;
        let found = size_of_val(scalars);
        if found < needed {
            let reason = format!("a {size} image with a pitch of {pitch} spans {needed} bytes, and it has {found}");
            return Err(Error::invalid(operation, "buffer", reason));
        }
        // SAFETY: the slice holds every row, each starts on a scalar, and a pixel is a run of scalars.
        Ok(unsafe { HostRows::new(scalars.as_ptr().cast(), pitch, size) })
    }
}

impl Region<'_> {
    /// Its pixels, which must be `T`s.
    pub fn to_vec<T: Pixel>(self) -> Result<Vec<T>> {
        assert_eq!(size_of::<T>(), self.pixel_bytes());
        self.to_items()
    }

    /// The channels of its pixels, which must be `S`s.
    #[cfg(any(feature = "image", feature = "ndarray"))]
    pub fn to_scalars<S: crate::Scalar>(self) -> Result<Vec<S>> {
        assert_eq!(S::TYPE, self.ty);
        self.to_items()
    }

    /// Its bytes as `T`s, which they must be valid as.
    pub(super) fn to_items<T: Pixel>(self) -> Result<Vec<T>> {
        let bytes = self.size.rows * self.row_bytes();
        let (mut items, len) = (Vec::<T>::new(), bytes / size_of::<T>());
        items.try_reserve_exact(len).map_err(|_| Error::host_memory(bytes as u128))?;
        // SAFETY: the vector has room for every row, and the copy fills it with what the callers know to be `T`s.
        // The region is borrowed, so nothing writes it meanwhile.
        unsafe {
            self.copy(items.as_mut_ptr().cast(), self.row_bytes(), Direction::ToHost)?;
            items.set_len(len);
        }
        Ok(items)
    }

    /// Overwrites its pixels.
    ///
    /// # Safety
    /// The caller borrows the region exclusively, and its pixels are `T`s.
    pub unsafe fn copy_from<T: Pixel>(self, rows: HostRows<'_, T>) -> Result<()> {
        assert_eq!(self.size, rows.size);
        // SAFETY: the rows are only read, and the caller has the right to write the region.
        unsafe { self.copy(rows.start.cast_mut().cast(), rows.pitch, Direction::ToDevice) }
    }

    /// # Safety
    /// The host has as many rows as the region, and the caller borrows the side that is written exclusively.
    unsafe fn copy(self, host: *mut u8, host_pitch: usize, direction: Direction) -> Result<()> {
        if self.size.is_empty() {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.backend.copy(self.buffer, self.paired_with(host, host_pitch), direction) }
    }

    pub(super) fn paired_with(&self, host: *mut u8, host_pitch: usize) -> Copy2d {
        let (row_bytes, rows) = (self.row_bytes(), self.size.rows);
        Copy2d { device: self.address, device_pitch: self.pitch, host, host_pitch, row_bytes, rows }
    }
}

/// Refuses a buffer of another length than the image.
pub(crate) fn check_length(operation: &'static str, size: Size, found: usize) -> Result<()> {
    match size.rows.saturating_mul(size.cols) {
        expected if expected == found => Ok(()),
        expected => Err(Error::BufferLength { operation, size, expected, found }),
    }
}

/// The bytes from an image's first pixel to the end of its last, if its rows can lie `pitch` apart.
pub(crate) fn span<T: Pixel>(size: Size, pitch: usize, operation: &'static str) -> Result<usize> {
    let Size { rows, cols } = size.checked(operation)?;
    let (row_bytes, scalar) = (cols * T::CHANNELS * size_of::<T::Scalar>(), size_of::<T::Scalar>());
    let refuse = |problem: String| Err(Error::invalid(operation, "pitch", format!("{pitch} bytes {problem}")));
    if pitch < row_bytes {
        return refuse(format!("is less than a row of {row_bytes}"));
    }
    if !pitch.is_multiple_of(scalar) {
        return refuse(format!("is not a multiple of the scalar's {scalar}"));
    }
    if rows as u128 * pitch as u128 > isize::MAX as u128 {
        return refuse(format!("for each of {rows} rows is more than any memory"));
    }
    Ok(if size.is_empty() { 0 } else { (rows - 1) * pitch + row_bytes })
}
