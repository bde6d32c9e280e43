//! A rectangle of memory with its pixel type erased: what images and views have in common.

use std::ops::{Bound, Range, RangeBounds};
use std::ptr;

use gridfuse_codegen::ir::Type;

use crate::cuda::{Buffer, Copy2d};
use crate::{Device, Error, Pixel, Result, Scalar, Size};

/// Every pixel of it is valid memory on `device` for `'a`, aligned to its scalar.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub device: &'a Device,
    /// The allocation, if it is ours and on a GPU: it orders the streams that use it.
    pub buffer: Option<&'a Buffer>,
    pub address: u64,
    pub pitch: usize,
    pub size: Size,
    pub ty: Type,
    pub channels: u32,
}

impl<'a> Region<'a> {
    pub fn dense<T: Pixel>(device: &'a Device, buffer: Option<&'a Buffer>, address: u64, size: Size) -> Self {
        let (ty, channels) = (T::Scalar::TYPE, T::CHANNELS as u32);
        Region { device, buffer, address, pitch: size.cols * size_of::<T>(), size, ty, channels }
    }

    pub fn pixel_bytes(&self) -> usize {
        self.ty.bytes() * self.channels as usize
    }

    pub fn roi(self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Result<Self> {
        self.part(resolve(rows, self.size.rows), resolve(cols, self.size.cols))
    }

    fn part(self, rows: Range<u128>, cols: Range<u128>) -> Result<Self> {
        let fits = |range: &Range<u128>, len: usize| range.start <= range.end && range.end <= len as u128;
        if !fits(&rows, self.size.rows) || !fits(&cols, self.size.cols) {
            let region = format!("the region of rows {rows:?} and columns {cols:?}");
            return Err(Error::OutOfBounds { operation: "roi", region, size: self.size });
        }
        let offset = rows.start as u64 * self.pitch as u64 + cols.start as u64 * self.pixel_bytes() as u64;
        let size = Size { rows: (rows.end - rows.start) as usize, cols: (cols.end - cols.start) as usize };
        Ok(Region { address: self.address + offset, size, ..self })
    }

    /// Its pixels, which must be `T`s.
    pub fn to_vec<T: Pixel>(self) -> Result<Vec<T>> {
        assert_eq!(size_of::<T>(), self.pixel_bytes());
        let len = self.size.rows * self.size.cols;
        let mut pixels = Vec::<T>::new();
        pixels.try_reserve_exact(len).map_err(|_| Error::host_memory(len as u128 * size_of::<T>() as u128))?;
        let copy = self.copy(pixels.as_mut_ptr().cast());
        // SAFETY: the vector has room for every row, and the copy fills them all with the region's `T`s. The
        // region is borrowed, so nothing writes it meanwhile.
        unsafe {
            match self.device.stream() {
                _ if len == 0 => {}
                Some(stream) => stream.download(self.buffer, copy)?,
                None => copy_rows(copy, |device, host, bytes| ptr::copy_nonoverlapping(device, host, bytes)),
            }
            pixels.set_len(len);
        }
        Ok(pixels)
    }

    /// Overwrites its pixels.
    ///
    /// # Safety
    /// The caller borrows the region exclusively, and its pixels are `T`s.
    pub unsafe fn copy_from<T: Pixel>(self, pixels: &[T], operation: &'static str) -> Result<()> {
        check_length(operation, self.size, pixels.len())?;
        let copy = self.copy(pixels.as_ptr().cast_mut().cast());
        // SAFETY: `pixels` holds every row and is only read, and the caller has the right to write the region.
        unsafe {
            match self.device.stream() {
                _ if pixels.is_empty() => {}
                Some(stream) => stream.upload(self.buffer, copy)?,
                None => copy_rows(copy, |device, host, bytes| ptr::copy_nonoverlapping(host, device, bytes)),
            }
        }
        Ok(())
    }

    fn copy(&self, host: *mut u8) -> Copy2d {
        let row_bytes = self.size.cols * self.pixel_bytes();
        let rows = self.size.rows;
        Copy2d { device: self.address, device_pitch: self.pitch, host, host_pitch: row_bytes, row_bytes, rows }
    }
}

/// Refuses a host buffer of another length than the image.
pub(super) fn check_length(operation: &'static str, size: Size, found: usize) -> Result<()> {
    match size.rows.saturating_mul(size.cols) {
        expected if expected == found => Ok(()),
        expected => Err(Error::BufferLength { operation, size, expected, found }),
    }
}

/// Calls `f` with each run of bytes on the CPU device, its partner on the host, and their length.
fn copy_rows(copy: Copy2d, f: impl Fn(*mut u8, *mut u8, usize)) {
    let device = ptr::with_exposed_provenance_mut::<u8>(copy.device as usize);
    if copy.device_pitch == copy.row_bytes {
        return f(device, copy.host, copy.row_bytes * copy.rows);
    }
    for row in 0..copy.rows {
        f(device.wrapping_add(row * copy.device_pitch), copy.host.wrapping_add(row * copy.host_pitch), copy.row_bytes);
    }
}

/// Wider than `usize`, so that `..=usize::MAX` is out of bounds and not an overflow.
fn resolve(range: impl RangeBounds<usize>, len: usize) -> Range<u128> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    start..end
}
