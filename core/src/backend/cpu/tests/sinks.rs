//! Sinks whose results depend on how a pass is cut up, if anything does.

use gridfuse_codegen::ir::BinaryOp::*;
use gridfuse_codegen::ir::Type::*;
use gridfuse_codegen::ir::{self, Conversion, Fold, Graph, Grouping, Histogram, Node, Sink, Target, Value};

use super::rig::{Rig, SIZES};

/// Sums a byte, and finds the greatest `byte << 40 | index`.
fn sum_and_last_greatest(graph: &mut Graph, byte: Value) -> Fold {
    let [step, origin, stride] =
        [(Node::Step, U32), (Node::Origin, U64), (Node::Stride, U64)].map(|(node, ty)| graph.add(node, ty));
    let (burst, left, right) =
        ([U32; 2].map(|ty| graph.var(ty)), [U64; 2].map(|ty| graph.var(ty)), [U64; 2].map(|ty| graph.var(ty)));
    let wide = graph.cast(byte, U32);
    let key = graph.binary_int(Shl, wide, 10);
    let key = graph.binary(Or, key, step);
    let [sum, best] = burst.map(|state| graph.cast(state, U64));
    let (steps, high) = (graph.binary_int(And, best, 1023), graph.binary_int(Shr, best, 10));
    let (moved, high) = (graph.binary(Mul, steps, stride), graph.binary_int(Shl, high, 40));
    let index = graph.binary(Add, origin, moved);
    Fold {
        burst: burst.to_vec(),
        burst_identity: vec![graph.int(U32, 0); 2],
        stepped: vec![graph.binary(Add, burst[0], wide), graph.binary(Max, burst[1], key)],
        promoted: vec![sum, graph.binary(Or, high, index)],
        identity: vec![graph.int(U64, 0); 2],
        left: left.to_vec(),
        right: right.to_vec(),
        combined: vec![graph.binary(Add, left[0], right[0]), graph.binary(Max, left[1], right[1])],
        finished: left.to_vec(),
    }
}

fn tilings([rows, cols]: [u64; 2]) -> [[u64; 2]; 6] {
    [[rows, cols], [1, cols], [rows, 1], [2, 3], [100, 700], [1, 1]]
}

fn cell_of(index: usize, size: [u64; 2], tile: [u64; 2]) -> usize {
    let (row, col) = (index as u64 / size[1], index as u64 % size[1]);
    (row / tile[0] * size[1].div_ceil(tile[1]) + col / tile[1]) as usize
}

#[test]
fn folds_keep_their_cells_and_positions_alone_and_together() {
    for size in SIZES.into_iter().chain([[700, 1100]]) {
        let mut rig = Rig::new(size);
        let byte = rig.input(U8, 1, size, size[0] % 2)[0];
        let bytes = rig.expected(byte);
        let (mut sinks, mut expected) = (Vec::new(), Vec::new());
        for (output, tile) in tilings(size).into_iter().enumerate() {
            let (grouping, grid) = if output == 0 { (Grouping::Whole, [1, 1]) } else { rig.tiles(tile) };
            let mut words = vec![0; 2 * (grid[0] * grid[1]) as usize];
            for (index, &byte) in bytes.iter().enumerate() {
                let cell = &mut words[2 * cell_of(index, size, tile)..];
                (cell[0], cell[1]) = (cell[0] + byte, cell[1].max(byte << 40 | index as u64));
            }
            let fold = sum_and_last_greatest(&mut rig.graph, byte);
            let sink =
                |output| Sink::from(ir::Reduce { fold: fold.clone(), grouping, target: Target::Host { output } });
            assert!(rig.run(vec![sink(0)], &[words.len() as u64])[0] == words, "{tile:?} of {size:?}");
            sinks.push(sink(output));
            expected.push(words);
        }
        let lengths: Vec<u64> = expected.iter().map(|words| words.len() as u64).collect();
        assert!(rig.run(sinks, &lengths) == expected, "all of {size:?}");
    }
}

#[test]
fn histograms_add_to_an_image_with_few_keys_or_many() {
    for size in SIZES {
        for (tile, (ty, bins)) in
            tilings(size).into_iter().flat_map(|tile| [(U8, 5), (U16, 3000)].map(|keys| (tile, keys)))
        {
            let mut rig = Rig::new(size);
            let (grouping, grid) = rig.tiles(tile);
            if grid[0] * grid[1] * bins > 2_000_000 {
                continue;
            }
            let (pixel, slot) = (rig.input(ty, 2, size, 0), rig.push(&[bins]));
            let view = rig.image(U32, 1, [grid[0] * grid[1], bins], 1);
            let graph = &mut rig.graph;
            let (key, counted) = (graph.cast(pixel[0], U32), graph.binary(Lt, pixel[0], pixel[1]));
            let [key_var, count_var, previous] = [U32, U64, U32].map(|ty| graph.var(ty));
            let shift = if ty == U8 { 5 } else { 0 };
            let (bin, count) = (graph.binary_int(Shr, key_var, shift), graph.convert(Conversion::As, count_var, U32));
            let (kept, finished) = (graph.binary_int(Lt, bin, bins as i128 - 1), graph.binary(Add, previous, count));
            let histogram =
                Histogram { key, counted, keys: 1 << ty.bits(), key_var, bin, kept, bins: slot, count_var, finished };

            let mut expected = rig.contents(view, 0);
            for (index, (key, counted)) in rig.expected(key).into_iter().zip(rig.expected(counted)).enumerate() {
                if counted == 1 && key >> shift < bins - 1 {
                    let count = &mut expected[cell_of(index, size, tile) * bins as usize + (key >> shift) as usize];
                    *count = (*count + 1) & U32.mask();
                }
            }
            rig.run(
                vec![Sink::from(ir::Count {
                    histogram,
                    grouping,
                    target: Target::Device { view, previous: vec![previous] },
                })],
                &[],
            );
            assert!(rig.contents(view, 0) == expected, "{bins} bins, {tile:?} of {size:?}");
        }
    }
}

#[test]
fn found_points_are_the_first_in_any_walk() {
    for (size, limit) in SIZES.into_iter().flat_map(|size| [0, 7, 5000].map(|limit| (size, limit))) {
        let mut rig = Rig::new(size);
        let (byte, slot, (grouping, _)) = (rig.input(U8, 1, size, 0)[0], rig.push(&[limit]), rig.tiles([size[0], 1]));
        let flag = rig.graph.binary_int(Lt, byte, 90);
        let points: Vec<u64> =
            rig.expected(flag).into_iter().zip(0..).filter_map(|(flag, index)| (flag == 1).then_some(index)).collect();
        let mut expected = vec![limit.min(points.len() as u64), points.len() as u64];
        expected.extend(points.iter().flat_map(|index| [index / size[1], index % size[1]]));
        expected.resize(2 * limit as usize + 2, 0);

        let (at, target) = ([(); 2].map(|()| rig.graph.var(I32)), ir::ListTarget::Host { output: 0 });
        let find =
            Sink::from(ir::Listing { flag, ranking: None, at, item: at.to_vec(), total: None, limit: slot, target });
        let fold = sum_and_last_greatest(&mut rig.graph, byte);
        let walks_down = Sink::from(ir::Reduce { fold, grouping, target: Target::Host { output: 1 } });
        for sinks in [vec![find.clone()], vec![find, walks_down]] {
            assert!(rig.run(sinks, &[2 * limit + 2, 2 * size[1]])[0] == expected, "{limit} of {size:?}");
        }
    }
}

#[test]
fn integrals_carry_across_strips_and_bands() {
    for size in SIZES.into_iter().chain([[90, 9000]]) {
        let mut rig = Rig::new(size);
        let (values, view) = (rig.input(U32, 2, size, 0), rig.image(U32, 2, size, 3));
        rig.run(vec![Sink::from(ir::Integral { view, values: values.clone(), axes: ir::Axes::Both })], &[]);
        for (value, channel) in values.into_iter().zip(0..) {
            let (mut sums, cols) = (rig.expected(value), size[1] as usize);
            (0..sums.len()).filter(|index| index % cols > 0).for_each(|index| sums[index] += sums[index - 1]);
            (cols..sums.len()).for_each(|index| sums[index] += sums[index - cols]);
            assert!(rig.contents(view, channel).into_iter().eq(sums.iter().map(|sum| sum & U32.mask())), "{size:?}");
        }
    }
}
