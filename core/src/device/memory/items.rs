//! The memory of a list, whatever its items are.

use gridfuse_codegen::ir::{BinaryOp, Type, View};
use smallvec::SmallVec;

use super::Region;
use crate::expr::tape::{Item, Operation};
use crate::expr::{Tape, operation};
use crate::fallible::try_collect;
use crate::{Result, Size};

/// The words before the items: the length and the total.
const HEAD_WORDS: usize = 2;
/// The words in a row of the memory, so that no capacity is past the limit on columns.
const ROW_WORDS: usize = 1 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Items<'a> {
    words: Region<'a>,
    capacity: usize,
    /// The one type in which all the scalars of an item are held, and their count.
    carrier: Type,
    scalars: usize,
}

impl<'a> Items<'a> {
    /// The size of an image of words with room for so many items of these scalars.
    pub fn size_for(capacity: usize, types: &[Type]) -> Result<Size> {
        Size { rows: capacity, cols: 1 }.checked("list")?;
        let bytes = types.len() * Type::carrier(types.iter().copied()).bytes();
        let words = HEAD_WORDS + capacity.saturating_mul(bytes).div_ceil(8);
        Ok(Size { rows: words.div_ceil(ROW_WORDS), cols: words.min(ROW_WORDS) })
    }

    pub fn new(words: Region<'a>, capacity: usize, types: impl ExactSizeIterator<Item = Type> + Clone) -> Items<'a> {
        Items { words, capacity, scalars: types.len(), carrier: Type::carrier(types) }
    }

    /// The items, and the one pixel of their length and their total.
    pub fn regions(self) -> [Region<'a>; 2] {
        let Items { words, capacity, carrier: ty, scalars } = self;
        let (address, pitch) = (words.address + 8 * HEAD_WORDS as u64, scalars * ty.bytes());
        [
            Region { address, pitch, size: (capacity, 1).into(), ty, channels: scalars as u32, ..words },
            Region { pitch: 8 * HEAD_WORDS, size: (1, 1).into(), channels: HEAD_WORDS as u32, ..words },
        ]
    }

    /// Waits for the length and the total.
    pub fn counts(self) -> Result<[u64; HEAD_WORDS]> {
        Ok(self.regions()[1].to_vec::<[u64; HEAD_WORDS]>()?[0])
    }

    /// Waits for the items. Gives what `item` makes of each one's words, and the total.
    pub fn read<T>(self, item: impl Fn(&mut dyn FnMut() -> u64) -> T) -> Result<(Vec<T>, u64)> {
        let ([items, _], [len, total]) = (self.regions(), self.counts()?);
        let bytes = Region { size: (len as usize, 1).into(), ..items }.to_items::<u8>()?;
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let all = try_collect(bytes.chunks_exact(items.pitch).map(|own| {
            let mut scalars = own.chunks_exact(self.carrier.bytes()).map(word);
            Ok(item(&mut || scalars.next().unwrap_or_default()))
        }));
        Ok((all?, total))
    }

    /// The items as a pointer to scalars of these types.
    pub fn record(self, tape: &mut Tape, types: impl Iterator<Item = Type>) -> Item {
        static UNPACK: Operation = operation!("list", |graph, call| {
            let types = call.words.iter().map(|&ty| Type::ALL[ty as usize]);
            call.operands[0].iter().zip(types).map(|(&held, ty)| graph.recast_bits(held, ty)).collect()
        });
        let types: SmallVec<[u32; 16]> = types.map(|ty| ty as u32).collect();
        let held = tape.view(&self.regions()[0], false).1;
        tape.apply(&UNPACK, &[held], &types)
    }

    /// Whether each place holds an item.
    pub fn record_filled(self, tape: &mut Tape) -> Item {
        static IS_FILLED: Operation = operation!("filled", |graph, call| {
            let counts = View { slot: call.words[0], ty: Type::U64, channels: HEAD_WORDS as u32 };
            let ([row, _], first) = (graph.here(), graph.int(Type::I32, 0));
            let (len, row) = (graph.load(counts, [first; 2])[0], graph.cast(row, Type::U64));
            vec![graph.binary(BinaryOp::Lt, row, len)]
        });
        let counts = tape.view(&self.regions()[1], false).0;
        let is_filled = tape.apply(&IS_FILLED, &[], &[counts.slot]);
        Item { extent: Size { rows: self.capacity, cols: 1 }.into(), ..is_filled }
    }
}
