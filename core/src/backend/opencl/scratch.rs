//! The memory that a stream's calls share.

use opencl3::types::cl_mem;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::buffer::Memory;
use super::stream::Stream;
use crate::Result;
use crate::backend::{Work, add_intermediates};

/// The items of a batch that run together have about so many bytes of intermediates, and as many of scratch.
pub(super) const SHARED_BYTES: u64 = 128 << 20;
/// An item's part of a buffer starts at a multiple of this.
const GRAIN: u64 = 256;

/// The buffer of each number.
pub(super) type Handles = FxHashMap<u64, cl_mem>;

/// Each part grows to what the largest call has needed.
#[derive(Default)]
pub(super) struct Scratch {
    plain: Option<Memory>,
    /// It holds zeros between calls.
    pub zeroed: Option<Memory>,
    /// Each has a buffer of its own, since a device's largest may be a small part of its memory.
    intermediates: Vec<Option<Memory>>,
}

/// The counts of a work's items, in order, that have their intermediates at the same time.
pub(super) type Waves = SmallVec<[usize; 1]>;

impl Scratch {
    /// The plain and the zeroed part, with at least so many bytes.
    pub fn with_room(&mut self, stream: &Stream, [plain, zeroed]: [u64; 2]) -> Result<[cl_mem; 2]> {
        let plain = grow(stream, &mut self.plain, plain, false)?.handle();
        Ok([plain, grow(stream, &mut self.zeroed, zeroed, true)?.handle()])
    }

    /// Puts the views of the intermediates in every item's arguments. Gives each work's waves.
    pub fn place(&mut self, stream: &Stream, works: &mut [Work<'_>], handles: &mut Handles) -> Result<Vec<Waves>> {
        let (mut sizes, mut all) = (SmallVec::<[u64; 8]>::new(), Vec::new());
        let room = SHARED_BYTES.min(stream.gpu.offer.largest_buffer);
        for work in works.iter_mut() {
            let (program, mut waves, mut ends) = (work.program, Waves::new(), SmallVec::<[u64; 8]>::new());
            for arguments in work.items_mut() {
                let mut own = SmallVec::<[u64; 8]>::new();
                add_intermediates(program, arguments, |bytes| {
                    own.push((bytes as u64).next_multiple_of(GRAIN));
                    Ok(0)
                })?;
                let together = own.iter().chain(&ends).copied().fold(0, u64::saturating_add);
                match waves.last_mut() {
                    Some(count) if together <= room => *count += 1,
                    _ => {
                        waves.push(1);
                        ends = SmallVec::from_elem(0, own.len());
                    }
                }
                program.intermediates.iter().for_each(|it| arguments[it.view.slot as usize] = ends[it.buffer]);
                sizes.resize(sizes.len().max(own.len()), 0);
                for (buffer, bytes) in own.into_iter().enumerate() {
                    ends[buffer] += bytes;
                    sizes[buffer] = sizes[buffer].max(ends[buffer]);
                }
            }
            all.push(waves);
        }
        self.intermediates.resize_with(self.intermediates.len().max(sizes.len()), || None);
        let grown = self.intermediates.iter_mut().zip(sizes).map(|(memory, bytes)| grow(stream, memory, bytes, false));
        let grown = grown.collect::<Result<SmallVec<[_; 8]>>>()?;
        for work in works {
            let intermediates = &work.program.intermediates;
            for arguments in work.items_mut() {
                intermediates.iter().for_each(|it| arguments[it.view.slot as usize] += grown[it.buffer].address());
            }
        }
        handles.extend(grown.iter().map(|memory| (memory.number, memory.handle())));
        Ok(all)
    }
}

/// Makes `memory` hold so many bytes.
fn grow<'a>(stream: &Stream, memory: &'a mut Option<Memory>, bytes: u64, is_zeroed: bool) -> Result<&'a Memory> {
    let kept = memory.take().filter(|memory| memory.bytes >= bytes);
    // Sizes that creep up must not allocate at each call.
    let roomy = bytes.saturating_add(bytes / 8).min(stream.gpu.offer.largest_buffer).max(bytes);
    let new = || stream.memory(roomy, is_zeroed).or_else(|_| stream.memory(bytes, is_zeroed));
    Ok(memory.insert(kept.map_or_else(new, Ok)?))
}
