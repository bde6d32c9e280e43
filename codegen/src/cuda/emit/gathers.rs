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

    /// The bits of a `Load` at the coordinates of these names. The compiler shares one load among a pixel's channels.
    pub(super) fn gather(&mut self, load: Value, row: &str, col: &str) -> String {
        let Node::Load { view, channel, col: column, .. } = self.graph.node(load) else { unreachable!("it is a load") };
        let (ty, bytes, wanted) = (storage(view.ty), view.pixel_bytes(), Lut::of(self.graph, load));
        let (pixel, width) = match self.schedule.luts.iter().find(|(known, _)| Some(*known) == wanted) {
            Some(&(lut, offset)) => {
                let index = format!("lesser<u32>({col}, {})", lut.entries - 1);
                let entry_bytes = lut.entry_bytes();
                (format!("shared_memory() + {offset} + {index} * {entry_bytes}"), alignment(entry_bytes.into()))
            }
            None => {
                let image = self.arguments.image(view);
                let pixel = match self.scope.columns.get(&(view, column)) {
                    // A product takes one instruction where a sum of 64 bits takes two, so the factor 1 is hidden.
                    Some(held) if bytes == 1 => format!("in_nearest_row({image}, {row}, {held}[u][x], one)"),
                    Some(held) => format!("in_nearest_row({image}, {row}, {held}[u][x], {bytes})"),
                    None => format!("nearest_pixel({image}, {row}, {col}, {bytes})"),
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

    fn gather_width(&self, view: View) -> u32 {
        let is_aligned = self.schedule.layout.has_aligned_pixels(&self.schedule.survey, view);
        if is_aligned { alignment(view.pixel_bytes() as u64) } else { view.ty.bytes() as u32 }
    }
}
