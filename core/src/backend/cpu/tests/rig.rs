//! Builds a pass by hand, with its images and arguments.

use gridfuse_codegen::ir::{self, Graph, Grouping, Pass, Shape, Sink, Slot, Type, Value, View};

use super::oracle::Oracle;
use crate::backend::cpu::loops::lanes_mut;
use crate::backend::cpu::{HostBuffer, compile};

/// One pixel, thin both ways, narrower and wider than a patch, and several tasks.
pub const SIZES: [[u64; 2]; 7] = [[1, 1], [2, 3], [1, 9001], [5003, 2], [37, 61], [9, 4133], [301, 531]];

pub struct Rig {
    pub graph: Graph,
    pub arguments: Vec<u64>,
    pub size: [u64; 2],
    images: Vec<HostBuffer>,
    seed: u64,
}

impl Rig {
    pub fn new(size: [u64; 2]) -> Rig {
        Rig { graph: Graph::default(), arguments: size.to_vec(), size, images: Vec::new(), seed: size[0] + size[1] }
    }

    pub fn push(&mut self, words: &[u64]) -> Slot {
        self.arguments.extend(words);
        (self.arguments.len() - words.len()) as Slot
    }

    pub fn param(&mut self, ty: Type, bits: u64) -> Value {
        let slot = self.push(&[bits]);
        self.graph.param(slot, ty)
    }

    /// Random integers, with `gap` scalars before each row.
    pub fn image(&mut self, ty: Type, channels: u32, [rows, cols]: [u64; 2], gap: u64) -> View {
        let (gap, width) = (gap * ty.bytes() as u64, cols * u64::from(channels) * ty.bytes() as u64);
        let bytes = (rows * (gap + width)) as usize;
        let image = HostBuffer::zeroed(bytes).unwrap();
        // SAFETY: the buffer is new.
        for byte in unsafe { lanes_mut::<u8>(image.start(), bytes) } {
            self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            *byte = (self.seed >> 56) as u8;
        }
        let slot = self.push(&[image.address() + gap, gap + width, rows, cols]);
        self.images.push(image);
        View { slot, ty, channels }
    }

    /// The channels of a new image, at the pixel itself.
    pub fn input(&mut self, ty: Type, channels: u32, size: [u64; 2], gap: u64) -> Vec<Value> {
        let (view, here) = (self.image(ty, channels, size, gap), self.graph.here());
        self.graph.load(view, here)
    }

    pub fn tiles(&mut self, tile: [u64; 2]) -> (Grouping, [u64; 2]) {
        let grid = [0, 1].map(|axis| self.size[axis].div_ceil(tile[axis]));
        (Grouping::Tiles(self.push(&[tile, grid].concat())), grid)
    }

    pub fn oracle(&self) -> Oracle<'_> {
        Oracle::new(&self.graph, &self.arguments)
    }

    /// A value at every pixel, in row-major order.
    pub fn expected(&self, value: Value) -> Vec<u64> {
        let (mut oracle, [rows, cols]) = (self.oracle(), self.size);
        (0..rows * cols).map(|index| oracle.at(value, [(index / cols) as i64, (index % cols) as i64])).collect()
    }

    /// One channel of an image, in row-major order.
    pub fn contents(&self, view: View, channel: u32) -> Vec<u64> {
        let (oracle, (rows, cols)) = (self.oracle(), view.shape().get(&self.arguments));
        (0..rows * cols).map(|index| oracle.load(view, channel, [index / cols, index % cols])).collect()
    }

    /// Gives the outputs, which have so many words.
    pub fn run(&self, sinks: Vec<Sink>, words: &[u64]) -> Vec<Vec<u64>> {
        let offsets: Vec<usize> =
            (0..=words.len()).map(|output| words[..output].iter().sum::<u64>() as usize).collect();
        let mut outputs = vec![0; offsets[words.len()]];
        let code = compile(&Pass { graph: self.graph.clone(), shape: Shape(0), sinks, rereads: false, feeder: None });
        // SAFETY: the rig owns the images.
        unsafe { code.run(&self.arguments, &mut outputs, &offsets).unwrap() };
        offsets.windows(2).map(|ends| outputs[ends[0]..ends[1]].to_vec()).collect()
    }

    /// Stores values as the channels of an image, and holds each against the oracle.
    pub fn check(&mut self, values: &[Value], gap: u64) {
        let view = self.image(self.graph.ty(values[0]), values.len() as u32, self.size, gap);
        let [row, _] = self.graph.here();
        self.run(vec![Sink::from(ir::Store { view, row, values: values.to_vec() })], &[]);
        for (&value, channel) in values.iter().zip(0..) {
            assert!(self.contents(view, channel) == self.expected(value), "channel {channel} at {:?}", self.size);
        }
    }
}
