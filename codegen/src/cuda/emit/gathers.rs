//! Loads at computed coordinates, and the copies in shared memory that serve those which pixels' values scatter.

use super::Emitter;
use super::code::{plus, say};
use super::header::headers;
use super::spelling::storage;
use crate::cuda::plan::{Lut, alignment};
use crate::ir::{Node, Value, View};

headers!(LUT = "lut.cuh";);

impl Emitter<'_> {
    pub(crate) fn share_tables(&mut self) {
        for &(table, offset) in &self.schedule.tables {
            let (words, len) = (self.arguments.table(table), table.len);
            say!(
                self,
                "for (u32 i = threadIdx.x; i < {len}; i += blockDim.x) ((u64*)(shared_memory() + {offset}))[i] = {words}[i];"
            );
        }
        for &(lut @ Lut { view, entries }, offset) in &self.schedule.luts {
            self.include(&LUT);
            say!(
                self,
                "copy_lut<{}, {}, {}, {entries}>(shared_memory() + {offset}, {});",
                view.pixel_bytes(),
                view.ty.bytes(),
                lut.entry_bytes(),
                self.arguments.image(view)
            );
        }
        if !(self.schedule.tables.is_empty() && self.schedule.luts.is_empty()) {
            say!(self, "__syncthreads();");
        }
    }

    /// The bits of a `Load`. The compiler shares one load among a pixel's channels.
    pub(super) fn gather(&mut self, load: Value) -> String {
        let Node::Load { view, channel, row, col } = self.graph.node(load) else { unreachable!("it is a load") };
        let (ty, bytes, wanted) = (storage(view.ty), view.pixel_bytes(), Lut::of(self.graph, load));
        let (pixel, width) = match self.schedule.luts.iter().find(|(known, _)| Some(*known) == wanted) {
            _ if self.scope.fed.is_some_and(|(fed, _)| fed == view) => {
                let (_, [start, last]) = self.scope.fed.expect("it is fed");
                (format!("{start} + (u64)lesser<u32>({}, {last}) * {bytes}", self.name(col)), alignment(bytes as u64))
            }
            Some(&(lut, offset)) if self.is_named(col) => {
                let index = format!("lesser<u32>({}, {})", self.name(col), lut.entries - 1);
                let entry_bytes = lut.entry_bytes();
                (format!("shared_memory() + {offset} + {index} * {entry_bytes}"), alignment(entry_bytes.into()))
            }
            _ => {
                let (image, row) = (self.arguments.image(view), self.name(row));
                let pixel = match self.scope.columns.get(&(view, col)) {
                    Some((col, more)) => {
                        plus(&format!("in_nearest_row({image}, {row}, {col}, {bytes})"), more * bytes as i64)
                    }
                    None => format!("nearest_pixel({image}, {row}, {}, {bytes})", self.name(col)),
                };
                (pixel, self.gather_width(view))
            }
        };
        let (channel, together) = (i64::from(channel), i64::from(width) / view.ty.bytes() as i64);
        let address = plus(&pixel, channel / together * i64::from(width));
        match together {
            1 => format!("read<{ty}>({address})"),
            _ => format!("element<{ty}>(load<{width}, {width}>({address}), {})", channel % together),
        }
    }

    /// The width of each access to a gathered pixel.
    pub(super) fn gather_width(&self, view: View) -> u32 {
        let is_aligned = self.schedule.layout.has_aligned_pixels(&self.schedule.survey, view);
        if is_aligned { alignment(view.pixel_bytes() as u64) } else { view.ty.bytes() as u32 }
    }
}
