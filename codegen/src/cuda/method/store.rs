//! Stores, a chunk at a time.

use super::{Demand, Fused, Method};
use crate::cuda::emit::header::{RAGGED, headers};
use crate::cuda::emit::spelling::{carrier, to_bits};
use crate::cuda::emit::{Emitter, commas, say};
use crate::cuda::plan::{Operand, Order, Planning};
use crate::cuda::site::{Chunk, Fill};
use crate::ir::{Bundle, Conversion, Graph, Node, Store, Type, Value, View};

headers! {
    EXCHANGE = "exchange.cuh";
    SHIFTED = "shifted.cuh";
}

impl Fused for Store {
    fn demand(&self, graph: &Graph) -> Demand {
        let stored =
            Operand { view: self.view, loaded: false, stored: true, displaced: graph.node(self.row) != Node::Row };
        Demand { stored: Some(stored), has_state: false, ..Demand::new("store", self.values.clone()) }
    }

    fn registers(&self, _: &Graph, lanes: u32, _: bool) -> u32 {
        self.view.pixel_bytes() as u32 * lanes / 4
    }

    fn method(&self, planning: &mut Planning<'_>) -> Box<dyn Method> {
        let (view, block) = (self.view, planning.block);
        let alignment = planning.layout.access_bytes(planning.survey, view, block.lanes);
        let mut writer =
            Writer { view, lanes: block.lanes, alignment, has_whole_warps: planning.has_whole_warps, exchange: None };
        let may_exchange = match planning.layout.order {
            Order::Flat { .. } => alignment == 16,
            Order::Stencil { .. } => writer.has_whole_warps,
            _ => false,
        };
        if may_exchange {
            writer.exchange =
                writer.exchange_bytes(block.threads, planning.shared_left()).map(|bytes| planning.take_shared(bytes));
        }
        let packed = planning.packed_chunks.iter().position(|chunk| *chunk == self.values);
        let copied =
            || copied_view(&planning.pass.graph, &self.values, view.ty).map(|view| planning.survey.operand_index(view));
        let ready = packed.map(|number| format!("packed{number}")).or_else(|| Some(format!("in{}", copied()?)));
        // A walk that computes some values ahead gives their names, and not those of their operands.
        let is_plain = |value: Value| match (planning.layout.order, &planning.survey.separation) {
            (Order::Stencil { .. }, _) => false,
            (Order::Separable { .. }, Some(parts)) => !parts.holds(value),
            _ => true,
        };
        let float =
            |&value: &Value| unrounded(&planning.pass.graph, value).filter(|_| block.lanes > 1 && is_plain(value));
        let floats = self.values.iter().map(float).collect();
        Box::new(ChunkStore { number: planning.number, sink: self.clone(), ready, floats, writer })
    }
}

#[derive(Debug)]
struct ChunkStore {
    number: usize,
    sink: Store,
    /// The chunk that holds its pixels already: as they were loaded, or as the walk has packed them.
    ready: Option<String>,
    /// If each channel is a float that is rounded to a byte, those floats. One instruction rounds and packs two.
    floats: Option<Bundle>,
    writer: Writer,
}

impl Method for ChunkStore {
    fn techniques(&self) -> Vec<&'static str> {
        let (shifts, exchanges) = (self.writer.shifts(), self.writer.exchange.is_some());
        [Some("store"), shifts.then_some("shifted stores"), exchanges.then_some("exchanged stores")]
            .into_iter()
            .flatten()
            .collect()
    }

    fn inputs(&self, _: &Graph) -> Bundle {
        if self.ready.is_some() { Vec::new() } else { self.floats.as_ref().unwrap_or(&self.sink.values).clone() }
    }

    fn open_chunk(&self, e: &mut Emitter<'_>, chunk: &Chunk) {
        if self.ready.is_none() {
            let ty = if self.floats.is_some() { Type::F32 } else { carrier(self.sink.view.ty) };
            say!(e, "{ty} out{}[{}];", self.number, chunk.lanes * self.sink.view.channels);
        }
    }

    fn lane(&self, e: &mut Emitter<'_>) {
        match &self.floats {
            _ if self.ready.is_some() => {}
            Some(floats) => {
                for (channel, name) in e.compute(floats).iter().enumerate() {
                    say!(e, "out{}[{} * x + {channel}] = {name};", self.number, floats.len());
                }
            }
            None => put_pixel(e, &format!("out{}", self.number), &self.sink.values),
        }
    }

    fn close_chunk(&self, e: &mut Emitter<'_>, chunk: &Chunk) {
        let Store { view, row, .. } = self.sink;
        let pixels = self.ready.clone().unwrap_or_else(|| match self.floats {
            Some(_) => format!("pack_rounded(out{})", self.number),
            None => format!("pack<{}>(out{})", view.ty.bytes(), self.number),
        });
        let to = if e.graph.node(row) == Node::Row {
            e.address(view, chunk.place)
        } else {
            let row = e.compute(&[row]).remove(0);
            e.address_in_row(view, chunk.place, &row)
        };
        // Scalars that are stored one by one need no packing.
        if chunk.lanes == 1
            && self.writer.alignment == view.ty.bytes() as u32
            && self.ready.is_none()
            && self.floats.is_none()
            && view.ty.bytes() < 4
        {
            let each = (0..view.channels).map(|channel| format!("to{0}[{channel}] = out{0}[{channel}]", self.number));
            return say!(e, "{0}* const to{1} = ({0}*)({to});\n{2};", view.ty.unsigned(), self.number, commas(each));
        }
        self.writer.write(e, chunk, &to, &pixels);
    }
}

/// Writes chunks to a view in whole sectors, as far as it can.
#[derive(Clone, Copy, Debug)]
pub(super) struct Writer {
    pub view: View,
    pub lanes: u32,
    /// The width of each access.
    pub alignment: u32,
    pub has_whole_warps: bool,
    /// The offset of shared memory in which each warp rearranges its chunks.
    pub exchange: Option<u32>,
}

impl Writer {
    fn chunk_bytes(&self) -> u32 {
        self.view.pixel_bytes() as u32 * self.lanes
    }

    /// The shared memory for an `exchange`, if chunks are wider than one access and there is ample `room`.
    pub fn exchange_bytes(&self, threads: u32, room: u32) -> Option<u32> {
        let is_wide = is_exchanged(self.chunk_bytes(), self.alignment);
        Some(self.chunk_bytes() * threads).filter(|&bytes| is_wide && bytes <= room / 2)
    }

    /// Whether a warp shifts a row at an odd address between its lanes, into aligned words.
    fn shifts(&self) -> bool {
        self.has_whole_warps && self.alignment < 8 && self.chunk_bytes().is_multiple_of(8)
    }

    pub fn write(&self, e: &mut Emitter<'_>, chunk: &Chunk, to: &str, pixels: &str) {
        let (alignment, unit, bytes) =
            (self.alignment, self.view.ty.bytes(), format!("{} * {}", chunk.live(), self.view.pixel_bytes()));
        let if_full_warp =
            || format!("if ({} + (32 - threadIdx.x % 32) * {} <= cols)", chunk.place.coordinates()[1], self.lanes);
        let ragged = format!("store_ragged<{alignment}, {unit}>({to}, {pixels}, {bytes});");
        let exchanged = self
            .exchange
            .map(|offset| format!("store_across_warp<{alignment}>({to}, {pixels}, shared_memory() + {offset});"));
        let (headers, text) = match (chunk.fill, exchanged) {
            (Fill::Single, _) => (vec![], format!("store<{unit}>({to}, {pixels});")),
            _ if self.shifts() => (
                vec![&SHIFTED],
                format!(
                    "{} store_shifted({to}, {pixels});\nelse store_some<{unit}>({to}, {pixels}, {bytes});",
                    if_full_warp()
                ),
            ),
            (_, Some(exchanged)) if self.has_whole_warps => {
                (vec![&EXCHANGE, &RAGGED], format!("{} {exchanged}\nelse {ragged}", if_full_warp()))
            }
            (Fill::Ragged { .. }, _) => (vec![&RAGGED], ragged),
            (Fill::Whole, Some(exchanged)) => (vec![&EXCHANGE], exchanged),
            (Fill::Whole, None) if e.is_last_use(self.view) => (vec![], format!("store_last({to}, {pixels});")),
            (Fill::Whole, None) => (vec![], format!("store<{alignment}>({to}, {pixels});")),
        };
        headers.into_iter().for_each(|header| e.include(header));
        e.statements(&text);
    }
}

/// Whether a warp gains by rearranging such chunks, so that each of its stores fills whole sectors.
pub(crate) fn is_exchanged(chunk_bytes: u32, alignment: u32) -> bool {
    chunk_bytes > 16 && alignment >= 8
}

/// Puts the bits of pixel `x` in an array.
pub(crate) fn put_pixel(e: &mut Emitter<'_>, array: &str, values: &[Value]) {
    for (channel, name) in e.compute(values).iter().enumerate() {
        let at = if values.len() == 1 { "x".to_owned() } else { format!("{} * x + {channel}", values.len()) };
        say!(e, "{array}[{at}] = {};", to_bits(e.graph.ty(values[channel]), name));
    }
}

/// The `F32` that a value rounds to a `U8`.
pub(crate) fn unrounded(graph: &Graph, value: Value) -> Option<Value> {
    let Node::Convert(Conversion::Saturate, float) = graph.node(value) else { return None };
    ((graph.ty(float), graph.ty(value)) == (Type::F32, Type::U8)).then_some(float)
}

/// The view whose chunk already holds exactly these values as scalars of type `ty`.
fn copied_view(graph: &Graph, values: &[Value], ty: Type) -> Option<View> {
    let source = |value: Value| match graph.node(value) {
        Node::Convert(Conversion::As, inner)
            if graph.ty(value).is_int() && graph.range(inner).fits(graph.ty(value)) =>
        {
            graph.node(inner)
        }
        node => node,
    };
    let Node::Load { view, .. } = source(values[0]) else { return None };
    let is_in_place = |(&value, index): (&Value, u32)| match source(value) {
        Node::Load { view: from, channel, row, col } => from == view && channel == index && graph.is_here(row, col),
        _ => false,
    };
    (view.ty == ty && view.channels as usize == values.len() && values.iter().zip(0..).all(is_in_place)).then_some(view)
}
