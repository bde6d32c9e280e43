//! A list in row-major order: each pixel marks a bit in zeroed scratch, and after a barrier the bits are counted and listed in order.

use super::{BarrierMethod, Demand, Fused, Method, items};
use crate::cuda::emit::header::MARKS;
use crate::cuda::emit::{Emitter, say};
use crate::cuda::plan::{Parameters, Planning};
use crate::cuda::site::Chunk;
use crate::ir::{Bundle, Graph, Listing, SinkKind};

impl Fused for Listing {
    fn demand(&self, _: &Graph) -> Demand {
        Demand::new("list", vec![self.flag])
    }

    fn method(&self, planning: &mut Planning<'_>) -> Box<dyn Method> {
        Box::new(Bitmap { number: planning.number, sink: self.clone() })
    }
}

#[derive(Debug)]
struct Bitmap {
    number: usize,
    sink: Listing,
}

impl Method for Bitmap {
    fn techniques(&self) -> Vec<&'static str> {
        vec!["bitmap"]
    }

    fn parameters(&self, list: &mut Parameters<'_>) {
        list.zeroed("u32", "marks", |call, _| ((call.rows * call.cols).div_ceil(128), 16));
        list.plain("u64", "of_blocks", |_, launch| (launch.blocks.into(), 8));
        list.results(self.sink.output());
    }

    fn inputs(&self, _: &Graph) -> Bundle {
        vec![self.sink.flag]
    }

    fn define(&self, e: &mut Emitter<'_>) {
        e.include(&MARKS);
    }

    fn open_chunk(&self, e: &mut Emitter<'_>, _: &Chunk) {
        say!(e, "u32 found{} = 0;", self.number);
    }

    fn pixel(&self, e: &mut Emitter<'_>, _: &Chunk) {
        say!(e, "found{} |= (u32){} << x;", self.number, e.compute(&[self.sink.flag])[0]);
    }

    fn close_chunk(&self, e: &mut Emitter<'_>, chunk: &Chunk) {
        say!(e, "if (found{0}) mark_bits(a.marks{0}, {1}, found{0});", self.number, chunk.index);
    }

    fn finish(&self, e: &mut Emitter<'_>) {
        say!(e, "if (threadIdx.x == 0) a.of_blocks{}[grid.block] = 0;", self.number);
        items::clear(e, &self.sink);
    }

    fn after_barrier(&self) -> Option<&dyn BarrierMethod> {
        Some(self)
    }
}

impl BarrierMethod for Bitmap {
    fn finish_after_barrier(&self, e: &mut Emitter<'_>) {
        let (n, limit) = (self.number, e.arguments.word(self.sink.limit));
        e.block("", |e| {
            items::define_writers(e, &self.sink, &format!("a.results{n}"));
            say!(e, "auto count = [&](u64 total) INLINED {{ write_counts(lesser(total, {limit}), total); }};");
            say!(e, "list_marks(grid, (uint4*)a.marks{n}, p.rows * p.cols, a.of_blocks{n}, {limit}, staging, write_item, count);");
        });
    }
}
