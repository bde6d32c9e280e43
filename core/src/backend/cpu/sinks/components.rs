//! Connected components. The sweep keeps each pixel's flags. Bands of rows then find their runs and join them, the
//! bands are joined, and each band writes its pixels.

use gridfuse_codegen::ir::{self, View};
use rayon::prelude::*;

use super::{Context, SinkCode, SinkRun, SinkWorker, per_pixel};
use crate::Result;
use crate::backend::cpu::area::{Area, Span};
use crate::backend::cpu::buffer::{HostBuffer, reserve};
use crate::backend::cpu::code::{Builder, Machine, Register};
use crate::backend::cpu::loops::{lanes, lanes_mut};
use crate::backend::cpu::raster::Raster;

/// The pixels of a band, unless one row has more.
const BAND_PIXELS: usize = 1 << 17;

pub struct Components {
    view: View,
    /// The flag, and the seed if there is one.
    flags: Vec<Register>,
    has_diagonals: bool,
}

impl Components {
    pub fn new(builder: &mut Builder, sink: &ir::Components) -> Components {
        let flags = [sink.flag].into_iter().chain(sink.seed).map(|flag| per_pixel(builder, flag)).collect();
        Components { view: sink.view, flags, has_diagonals: sink.has_diagonals }
    }
}

impl SinkCode for Components {
    fn cost(&self) -> usize {
        2
    }

    fn ignores_rows(&self) -> bool {
        false
    }

    unsafe fn start<'a>(&'a self, context: &'a Context) -> Result<Box<dyn SinkRun + 'a>> {
        let planes = HostBuffer::array(context.layout.image.len(), self.flags.len())?;
        Ok(Box::new(Labelling { sink: self, context, planes }))
    }
}

struct Labelling<'a> {
    sink: &'a Components,
    context: &'a Context<'a>,
    /// A dense plane of bytes for each flag.
    planes: HostBuffer,
}

/// The first column of some set pixels, and the one after them.
type Run = [u32; 2];

struct Band {
    rows: Span,
    runs: Vec<Run>,
    /// Where each row's runs start, and where the last one's end.
    starts: Vec<u32>,
    /// For each run, its part: a component of the band alone, numbered in order.
    parts: Vec<u32>,
    /// For each part, whether it holds a seed.
    is_seeded: Vec<bool>,
}

impl Band {
    /// The number of a row's first run, and its runs.
    fn row(&self, row: usize) -> (usize, &[Run]) {
        let [start, end] = [row, row + 1].map(|row| self.starts[row] as usize);
        (start, &self.runs[start..end])
    }
}

/// Each node's parent, which is never a later one.
#[derive(Default)]
struct Forest(Vec<u32>);

impl Forest {
    fn grow(&mut self, more: usize) -> Result<()> {
        reserve(&mut self.0, more)?;
        self.0.extend(self.0.len() as u32..(self.0.len() + more) as u32);
        Ok(())
    }

    fn root(&mut self, mut node: usize) -> usize {
        while let parent = self.0[node] as usize
            && parent != node
        {
            self.0[node] = self.0[parent];
            node = self.0[node] as usize;
        }
        node
    }

    fn unite(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b) as u32;
    }

    /// The number of each node's tree, counted from 0 in the order of their roots, and how many trees there are.
    fn numbered(mut self) -> (Vec<u32>, usize) {
        let mut count = 0;
        for node in 0..self.0.len() {
            let parent = self.0[node] as usize;
            self.0[node] = if parent == node { count } else { self.0[parent] };
            count += u32::from(parent == node);
        }
        (self.0, count as usize)
    }
}

/// Appends the runs of a row of flags.
fn find_runs(flags: &[u8], runs: &mut Vec<Run>) {
    let mut start = None;
    for (block, first) in flags.chunks(64).zip((0u32..).step_by(64)) {
        let (eights, rest) = block.as_chunks::<8>();
        let packed = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        let last = rest.iter().rfold(0, |bits, &flag| bits << 1 | u64::from(flag));
        let bits = eights.iter().rfold(last, |bits, eight| bits << 8 | packed(eight));
        let mut changes = bits ^ (bits << 1 | u64::from(start.is_some()));
        while changes != 0 {
            let col = first + changes.trailing_zeros();
            match start.take() {
                Some(start) => runs.push([start, col]),
                None => start = Some(col),
            }
            changes &= changes - 1;
        }
    }
    runs.extend(start.map(|start| [start, flags.len() as u32]));
}

impl Labelling<'_> {
    fn plane(&self, flag: usize) -> Raster {
        let image = self.context.layout.image;
        Raster::dense(self.planes.start().wrapping_add(flag * image.len()), 1, image)
    }

    /// Calls `touch` with the places of each two runs of neighbouring rows that are connected.
    fn each_contact(&self, above: &[Run], below: &[Run], mut touch: impl FnMut(usize, usize)) {
        let (reach, mut upper, mut lower) = (u32::from(self.sink.has_diagonals), 0, 0);
        while let (Some(&[start, end]), Some(&[own_start, own_end])) = (above.get(upper), below.get(lower)) {
            if start < own_end + reach && own_start < end + reach {
                touch(upper, lower);
            }
            (upper, lower) = if end < own_end { (upper + 1, lower) } else { (upper, lower + 1) };
        }
    }

    fn settle(&self, rows: Span) -> Result<Band> {
        let (cols, mut forest) = (self.context.layout.image.cols.len(), Forest::default());
        // SAFETY: the sweep has written the planes, and has ended.
        let line = |flag: usize, row: i64| unsafe { lanes::<u8>(self.plane(flag).at(row, 0), cols) };
        let mut band = Band { rows, runs: Vec::new(), starts: vec![0], parts: Vec::new(), is_seeded: Vec::new() };
        for (own, row) in rows.indices().enumerate() {
            reserve(&mut band.runs, cols.div_ceil(2))?;
            find_runs(line(0, row), &mut band.runs);
            band.starts.push(band.runs.len() as u32);
            let (first, runs) = band.row(own);
            forest.grow(runs.len())?;
            if let Some((earlier, above)) = own.checked_sub(1).map(|above| band.row(above)) {
                self.each_contact(above, runs, |upper, lower| forest.unite(earlier + upper, first + lower));
            }
        }
        let (parts, count) = forest.numbered();
        let mut is_seeded = vec![false; count];
        for (own, row) in rows.indices().enumerate().filter(|_| self.sink.flags.len() > 1) {
            let ((first, runs), seeds) = (band.row(own), line(1, row));
            for (&[start, end], &part) in runs.iter().zip(&parts[first..]) {
                is_seeded[part as usize] |= seeds[start as usize..end as usize].contains(&1);
            }
        }
        Ok(Band { parts, is_seeded, ..band })
    }

    /// Writes a band's pixels, given the value of each of its parts.
    fn paint<T: Copy + Default>(&self, band: &Band, value: impl Fn(usize) -> T) {
        let (image, cols) =
            (Raster::of_view(self.sink.view, self.context.arguments), self.context.layout.image.cols.len());
        for (own, row) in band.rows.indices().enumerate() {
            // SAFETY: the view has the pass's size and holds `T`s, and no other band has this row.
            let (line, (first, runs)) = (unsafe { lanes_mut::<T>(image.at(row, 0), cols) }, band.row(own));
            line.fill(T::default());
            for (&[start, end], &part) in runs.iter().zip(&band.parts[first..]) {
                line[start as usize..end as usize].fill(value(part as usize));
            }
        }
    }
}

impl SinkRun for Labelling<'_> {
    fn worker(&self) -> Result<Box<dyn SinkWorker + '_>> {
        Ok(Box::new(self))
    }

    fn finish(&self) -> Result<()> {
        let image = self.context.layout.image;
        let spans = Vec::from_iter(image.rows.chunks(BAND_PIXELS.div_ceil(image.cols.len())));
        let bands = spans.into_par_iter().map(|rows| self.settle(rows)).collect::<Result<Vec<Band>>>()?;

        let (mut forest, mut firsts) = (Forest::default(), Vec::new());
        for (number, band) in bands.iter().enumerate() {
            firsts.push(forest.0.len());
            forest.grow(band.is_seeded.len())?;
            let Some(earlier) = number.checked_sub(1).map(|number| &bands[number]) else { continue };
            let (start, above) = earlier.row(earlier.rows.len() - 1);
            self.each_contact(above, band.row(0).1, |upper, lower| {
                let parts = [earlier.parts[start + upper], band.parts[lower]];
                forest.unite(firsts[number - 1] + parts[0] as usize, firsts[number] + parts[1] as usize);
            });
        }
        let (numbers, count) = forest.numbered();
        let bands = bands.par_iter().zip(firsts);
        if self.sink.flags.len() == 1 {
            bands.for_each(|(band, first)| self.paint(band, |part| numbers[first + part] + 1));
            return Ok(());
        }
        let mut is_seeded = vec![false; count];
        let of_parts = bands.clone().flat_map_iter(|(band, _)| band.is_seeded.iter().copied()).collect::<Vec<_>>();
        numbers.iter().zip(of_parts).for_each(|(&number, own)| is_seeded[number as usize] |= own);
        bands.for_each(|(band, first)| self.paint(band, |part| is_seeded[numbers[first + part] as usize]));
        Ok(())
    }
}

impl SinkWorker for &Labelling<'_> {
    unsafe fn after(&mut self, machine: &mut Machine, patch: Area) -> Result<()> {
        for (flag, &register) in self.sink.flags.iter().enumerate() {
            // SAFETY: the code has just written the flags, and no other task has this patch.
            unsafe { self.plane(flag).write(patch, machine.place(register)) };
        }
        Ok(())
    }
}
