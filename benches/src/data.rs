//! Random images. A pixel is a hash of its position, so the device fills an input and the host knows it
//! with no copy between them.

use gridfuse::{Result, prelude::*};

/// Several times any L2 cache.
const ROTATION_BYTES: usize = 256 << 20;

/// How many buffers of this size together outgrow the caches.
pub fn copies(bytes: usize) -> usize {
    ROTATION_BYTES.div_ceil(bytes)
}

/// Images of one size that take turns, so that no call finds its data in a cache.
pub struct Rotation<T>(pub Vec<Mat<T>>);

impl<T> Rotation<T> {
    pub fn at(&self, call: usize) -> &Mat<T> {
        &self.0[call % self.0.len()]
    }

    pub fn at_mut(&mut self, call: usize) -> &mut Mat<T> {
        let copy = call % self.0.len();
        &mut self.0[copy]
    }
}

/// A rotation of random images.
pub struct Input<T> {
    pub images: Rotation<T>,
    /// The seed of the image that call 0 reads.
    pub seed: u32,
    pub fill: Fill<T>,
}

impl<T> Input<T> {
    pub fn at(&self, call: usize) -> &Mat<T> {
        self.images.at(call)
    }

    /// A pixel of the image that call 0 reads, computed on the host.
    pub fn pixel(&self, row: usize, col: usize) -> T {
        (self.fill.host)(host_bits(self.seed, row as u32, col as u32))
    }
}

type Bits<'a> = Expr<Dyn<'a, u32>>;

/// Turns 32 random bits into a pixel, in the same way on the host and on a device.
#[derive(Clone, Copy)]
pub struct Fill<T> {
    host: fn(u32) -> T,
    device: fn(&Device, Bits<'_>) -> Result<Mat<T>>,
}

pub const BYTES: Fill<u8> = Fill { host: |bits| bits as u8, device: |dev, bits| dev.eval((bits & 255).cast::<u8>()) };

/// The greatest of four random bytes. The least of a long window varies, where that of `BYTES` is nearly always 0.
pub const SELDOM_DARK: Fill<u8> = Fill {
    host: |bits| bits.to_le_bytes().into_iter().fold(0, u8::max),
    device: |dev, bits| {
        let [a, b, c, d] = [0, 8, 16, 24].map(|shift: u32| (bits >> shift) & 255);
        dev.eval(maximum(maximum(a, b), maximum(c, d)).cast::<u8>())
    },
};

/// Half of the pixels are 255 and the others 0.
pub const MASK: Fill<u8> =
    Fill { host: |bits| (bits & 1) as u8 * 255, device: |dev, bits| dev.eval((bits & 1).cast::<u8>() * 255) };

pub const FLAT: Fill<u8> = Fill { host: |_| 77, device: |dev, bits| dev.eval(clamp(bits, 77, 77).cast::<u8>()) };

pub const RGB: Fill<[u8; 3]> = Fill {
    host: |bits| [0, 8, 16].map(|shift| (bits >> shift) as u8),
    device: |dev, bits| dev.eval(merge([0, 8, 16].map(|shift: u32| ((bits >> shift) & 255).cast::<u8>()))),
};

/// Multiples of 2^-24 below 1. Up to 2^29 of them add up exactly in `f64`, in any order.
pub const FLOATS: Fill<f32> = Fill {
    host: |bits| (bits >> 8) as f32 / 16_777_216.0,
    device: |dev, bits| dev.eval((bits >> 8).cast::<f32>() / 16_777_216.0),
};

impl<T> Fill<T> {
    pub fn image(&self, dev: &Device, size: Size, seed: u32) -> Result<Mat<T>> {
        (self.device)(dev, bits(&Arena::new(), size, seed))
    }
}

/// 32 random bits at each pixel.
pub fn bits(arena: &Arena, size: Size, seed: u32) -> Bits<'_> {
    let mut bits = arena.share(constant(seed.wrapping_mul(SEED_STEP), size) + row_index() * ROW_STEP + col_index());
    for factor in MIXERS {
        bits = arena.share((bits ^ (bits >> 16)) * factor);
    }
    arena.share(bits ^ (bits >> 16))
}

const SEED_STEP: u32 = 0x9e37_79b9;
const ROW_STEP: u32 = 0x0001_0003;
const MIXERS: [u32; 2] = [0x85eb_ca6b, 0xc2b2_ae35];

fn host_bits(seed: u32, row: u32, col: u32) -> u32 {
    let mut bits = seed.wrapping_mul(SEED_STEP).wrapping_add(row.wrapping_mul(ROW_STEP)).wrapping_add(col);
    for factor in MIXERS {
        bits = (bits ^ (bits >> 16)).wrapping_mul(factor);
    }
    bits ^ (bits >> 16)
}
