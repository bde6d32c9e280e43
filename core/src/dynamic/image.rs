//! An image whose type is known only at run time.

use std::any::Any;
use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

use gridfuse_codegen::ir;
use parking_lot::RwLock;

use super::layout::{CHANNEL, COL, IMAGE, Layout, ROW, USUAL_AXES};
use super::pixel::{Kind, MAX_CHANNELS};
use super::{Expr, Type};
use crate::backend::{Buffer, Copy2d, Direction};
use crate::device::interop::lend;
use crate::expr::Region;
use crate::{Device, Error, Mat, Pixel, Result, Scalar, Size};

/// An array of up to four axes in a device's memory. Clones share the memory.
///
/// One axis is a row, and two are rows and columns. Three have channels last. Four are NCHW: images with their
/// channels in planes, which are read as one image, stacked top to bottom.
#[derive(Clone)]
pub struct Image {
    pub(super) memory: Arc<Memory>,
    pub(super) ty: ir::Type,
    /// Values are moved and cloned far more often than images are made.
    pub(super) layout: Arc<Layout>,
}

pub(super) struct Memory {
    backing: Backing,
    device: Device,
    pub is_writable: bool,
    /// A call holds it while it is issued, as a typed one holds its borrows.
    pub borrow: RwLock<()>,
}

enum Backing {
    Own(Box<dyn Buffer>),
    Foreign(Box<dyn Any + Send + Sync>),
}

fn usual_axes(operation: &'static str, shape: &[usize]) -> Result<&'static [usize]> {
    Error::check_limit(operation, "axes", shape.len(), USUAL_AXES.len() - 1)?;
    Ok(USUAL_AXES[shape.len()])
}

impl Image {
    fn new(backing: Backing, device: &Device, is_writable: bool, ty: ir::Type, layout: Layout) -> Image {
        let memory = Memory { backing, device: device.clone(), is_writable, borrow: RwLock::new(()) };
        Image { memory: Arc::new(memory), ty, layout: Arc::new(layout) }
    }

    /// A new image of zeros.
    pub fn zeros(device: &Device, ty: Type, shape: &[usize]) -> Result<Image> {
        Image::allocate(device, ty.0, (usual_axes("zeros", shape)?, shape), true)
    }

    /// Unless it is `zeroed`, the caller writes every pixel before anyone sees it.
    pub(super) fn allocate(
        device: &Device,
        ty: ir::Type,
        (axes, shape): (&'static [usize], &[usize]),
        zeroed: bool,
    ) -> Result<Image> {
        let bytes = shape.iter().fold(ty.bytes() as u128, |bytes, &len| bytes.saturating_mul(len as u128));
        let exhausted = |_| Error::OutOfMemory { device: device.place().to_string(), bytes };
        let buffer = device.backend().allocate(isize::try_from(bytes).map_err(exhausted)?.cast_unsigned(), zeroed)?;
        let layout = Layout::dense(buffer.address(), ty.bytes(), axes, shape);
        Ok(Image::new(Backing::Own(buffer), device, true, ty, layout))
    }

    /// Room for pixels of a kind, with an axis for their channels if they have several.
    pub(super) fn for_pixels(device: &Device, kind: Kind, Size { rows, cols }: Size) -> Result<Image> {
        let axes = USUAL_AXES[if kind.channels == 1 { 2 } else { 3 }];
        Image::allocate(device, kind.ty, (axes, &[rows, cols, kind.channels][..axes.len()]), false)
    }

    /// Memory that gridfuse does not own, with no copy. `axes` has the length and the stride of each, in scalars.
    ///
    /// Any strides will do. It is fastest if the pixels of a row are contiguous: any other source is gathered, and any
    /// other destination is written through a copy. `owner` is dropped with the last user of the image.
    ///
    /// # Safety
    /// As for [`View::from_raw`](crate::View::from_raw), and if it `is_writable`, as for
    /// [`ViewMut::from_raw`](crate::ViewMut::from_raw), during each call that uses the image and until its work has run.
    /// The scalars and all between them lie in one allocation.
    pub unsafe fn from_raw(
        device: &Device,
        pointer: *mut c_void,
        ty: Type,
        axes: &[(usize, isize)],
        is_writable: bool,
        owner: Box<dyn Any + Send + Sync>,
    ) -> Result<Image> {
        const NAME: &str = "from_raw";
        device.backend().check_has_pointers(NAME)?;
        Error::check_limit(NAME, "axes", axes.len(), USUAL_AXES.len() - 1)?;
        let (address, bytes) = (pointer.expose_provenance(), ty.bytes());
        let reach = |&(len, stride): &(usize, isize)| {
            (len as u128).saturating_sub(1).saturating_mul(stride.unsigned_abs() as u128)
        };
        let span = axes.iter().map(reach).fold(1, u128::saturating_add).saturating_mul(bytes as u128);
        let is_empty = axes.iter().any(|&(len, _)| len == 0);
        let problem = match address {
            _ if is_empty => None,
            0 => Some("is null".into()),
            _ if !address.is_multiple_of(bytes) => Some(format!("is not a multiple of the scalar's {bytes} bytes")),
            _ => (span > isize::MAX as u128 / 2).then(|| "has strides that leave all memory".into()),
        };
        if let Some(problem) = problem {
            return Err(Error::invalid(NAME, "pointer", format!("{pointer:p} {problem}")));
        }
        let own =
            |place: usize| (axes[place].0, if is_empty { 0 } else { axes[place].1.wrapping_mul(bytes.cast_signed()) });
        let layout = Layout::new(address as u64, bytes, USUAL_AXES[axes.len()], own);
        Ok(Image::new(Backing::Foreign(owner), device, is_writable, ty.0, layout))
    }

    /// The type of its scalars.
    pub fn ty(&self) -> Type {
        Type(self.ty)
    }

    /// The length and the stride of each axis, in scalars.
    pub fn axes(&self) -> Vec<(usize, isize)> {
        let Layout { len, stride, bytes, axes, .. } = *self.layout;
        let dense =
            |place: usize| axes[place + 1..].iter().map(|&axis| len[axis]).fold(1, usize::wrapping_mul).cast_signed();
        let own = |(place, &axis): (usize, &usize)| match len[axis] {
            ..=1 => (len[axis], dense(place)),
            len => (len, stride[axis] / bytes.cast_signed()),
        };
        axes.iter().enumerate().map(own).collect()
    }

    /// The device that made it, or that it was given with.
    pub fn device(&self) -> &Device {
        &self.memory.device
    }

    /// What [`from_raw`](Self::from_raw) was given, if that made it.
    pub fn owner(&self) -> Option<&(dyn Any + Send + Sync)> {
        match &self.memory.backing {
            Backing::Own(_) => None,
            Backing::Foreign(owner) => Some(&**owner),
        }
    }

    /// The address of its first scalar, as [`ViewMut::as_raw`](crate::ViewMut::as_raw) gives it.
    pub fn as_raw(&self, device: &Device) -> Result<*mut c_void> {
        lend(self.region_at(self.layout.address, 0, Size::default(), 1), device, true, "as_raw").map(|raw| raw.pointer)
    }

    /// A copy with no gaps, on any device. It waits for the pixels if they change devices.
    pub fn copy_to(&self, device: &Device) -> Result<Image> {
        let (from, layout) = (self.device(), *self.layout);
        let is_rows = layout.axes.len() <= 3 && layout.pitch().is_some();
        if from.place() == device.place() || !(is_rows || layout.is_dense()) {
            let dense = self.gathered(if from.place() == device.place() { device } else { from })?;
            return if from.place() == device.place() { Ok(dense) } else { dense.copy_to(device) };
        }
        if from.is_gpu() && device.is_gpu() {
            return self.copy_to(&Device::cpu())?.copy_to(device);
        }
        let copy = Image::allocate(device, self.ty, (layout.axes, &layout.shape()), false)?;
        let (far, near, direction) =
            if device.is_gpu() { (&copy, self, Direction::ToDevice) } else { (self, &copy, Direction::ToHost) };
        let rows = if layout.is_dense() { 1 } else { layout.size().rows };
        let row_bytes = layout.len.iter().product::<usize>() * layout.bytes / rows;
        let pitch = |side: &Image| side.layout.pitch().filter(|_| rows > 1).unwrap_or(row_bytes);
        let host = ptr::with_exposed_provenance_mut(near.layout.address as usize);
        let rows = Copy2d {
            device: far.layout.address,
            device_pitch: pitch(far),
            host,
            host_pitch: pitch(near),
            row_bytes,
            rows,
        };
        let _borrow = self.memory.borrow.try_read().ok_or_else(|| in_use("copy_to"))?;
        if row_bytes > 0 {
            // SAFETY: both sides have those rows. Nothing else has the copy, and nothing writes the original meanwhile.
            unsafe { far.device().backend().copy(far.buffer(), rows, direction)? };
        }
        Ok(copy)
    }

    fn gathered(&self, device: &Device) -> Result<Image> {
        let copy = Image::allocate(device, self.ty, (self.layout.axes, &self.layout.shape()), false)?;
        let [src, dst] = [self, &copy].map(|image| match image.layout.len[CHANNEL] {
            // No pixel has so many channels, but the same scalars make a stack of images.
            channels if channels > MAX_CHANNELS && image.rank() == 3 => image.read_as(&[IMAGE, ROW, COL]),
            _ => image.clone(),
        });
        super::table::store_of("copy_to", Expr::of_image("copy_to", &src)?, &dst)?.run(device)?;
        Ok(copy)
    }

    /// Waits for its scalars, which must be `S`s, and copies them to the host, with the last axis changing fastest.
    pub fn to_vec<S: Scalar>(&self) -> Result<Vec<S>> {
        if self.ty != S::TYPE {
            return Err(Error::wrong_type("to_vec", "type", self.ty(), Type::of::<S>()));
        }
        let copy = self.copy_to(&Device::cpu())?;
        let cols = copy.layout.len.iter().product();
        copy.region_at(copy.layout.address, cols * size_of::<S>(), Size { rows: 1, cols }, 1).to_vec()
    }

    pub(super) fn kind(&self) -> Kind {
        Kind { ty: self.ty, channels: self.layout.len[CHANNEL] }
    }

    pub(super) fn rank(&self) -> usize {
        self.layout.axes.len()
    }

    /// `layout` has only scalars of its own.
    pub(super) fn with(&self, layout: Layout) -> Image {
        Image { memory: Arc::clone(&self.memory), ty: self.ty, layout: Arc::new(layout) }
    }

    pub(super) fn read_as(&self, axes: &'static [usize]) -> Image {
        self.with(self.layout.read_as(axes))
    }

    fn buffer(&self) -> Option<&dyn Buffer> {
        match &self.memory.backing {
            Backing::Own(buffer) => Some(&**buffer),
            Backing::Foreign(_) => None,
        }
    }

    /// Some of its memory as rows of pixels.
    pub(super) fn region_at(&self, address: u64, pitch: usize, size: Size, channels: usize) -> Region<'_> {
        let (backend, buffer) = (self.device().backend(), self.buffer());
        Region { backend, buffer, address, pitch, size, ty: self.ty, channels: channels as u32 }
    }

    /// A part of it as a view, if that can be one.
    pub(super) fn region(&self, part: Layout) -> Option<Region<'_>> {
        Some(self.region_at(part.address, part.pitch()?, part.size(), part.len[CHANNEL]))
    }

    /// What is the same for two images of the same pixels.
    pub(super) fn identity(&self) -> (usize, Layout) {
        (Arc::as_ptr(&self.memory).addr(), *self.layout)
    }
}

pub(super) fn in_use(operation: &'static str) -> Error {
    Error::invalid(operation, "image", "one thread writes it while another uses it")
}

impl<T: Pixel> From<Mat<T>> for Image {
    fn from(mat: Mat<T>) -> Image {
        let (Size { rows, cols }, device, ty) = (mat.size(), mat.device().clone(), T::Scalar::TYPE);
        let (buffer, axes) = (mat.into_buffer(), USUAL_AXES[if T::CHANNELS == 1 { 2 } else { 3 }]);
        let layout = Layout::dense(buffer.address(), ty.bytes(), axes, &[rows, cols, T::CHANNELS][..axes.len()]);
        Image::new(Backing::Own(buffer), &device, true, ty, layout)
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = Vec::from_iter(self.layout.shape().iter().map(usize::to_string));
        write!(f, "Image({} {} on {})", shape.join("x"), self.ty(), self.device().place())
    }
}
