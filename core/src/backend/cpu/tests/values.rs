//! Loads, loops and fields.

use gridfuse_codegen::ir::BinaryOp::*;
use gridfuse_codegen::ir::Type::*;
use gridfuse_codegen::ir::{self, Axis, Conversion, Edge, Field, Graph, Offset, Scale, Shape, Sink, Table, Value};

use super::rig::{Rig, SIZES};
use crate::Error;
use crate::backend::cpu::HostBuffer;

/// Depends on each value, and on their order.
fn mix(graph: &mut Graph, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |hash, &value| {
        let hash = graph.binary_int(Mul, hash, 31);
        graph.binary(Add, hash, value)
    })
}

#[test]
fn channels_survive_any_layout() {
    for size in &SIZES[..6] {
        for (ty, channels, gap) in [(U8, 1, 0), (U8, 2, 1), (U8, 3, 0), (U16, 3, 3), (U32, 4, 0), (U64, 5, 1)] {
            let mut rig = Rig::new(*size);
            let mut values = rig.input(ty, channels, *size, gap);
            values.reverse();
            rig.check(&values, 2 * gap);
        }
    }
}

#[test]
fn division_through_floats_is_exact() {
    for ty in [U8, I8, U16, I16, U32, I32] {
        let mut rig = Rig::new([64, 1024]);
        let (random, top) = (rig.input(ty, 3, rig.size, 0), 1 << (ty.bits() - 1));
        let corners = Table { slot: rig.push(&[0, 1, 2, 3, top - 1, top, top + 1, ty.mask()]), len: 8 };
        let graph = &mut rig.graph;
        let [a, b] = graph.here().map(|at| {
            let index = graph.binary_int(And, at, 7);
            graph.lookup(corners, index, ty)
        });
        let (small, scalar) = (graph.binary(Shr, random[1], random[2]), graph.int(ty, 25));
        let pairs = [(a, b), (random[0], b), (a, small), (random[0], small), (random[0], scalar)];
        let values = pairs.map(|(a, b)| [Div, Rem].map(|op| graph.binary(op, a, b)));
        rig.check(values.as_flattened(), 0);
    }
}

#[test]
fn fused_loops_equal_their_primitives() {
    let numbers = [U8, I8, U16, I16, U32, I32, U64, I64, F32, F64];
    for (from, to) in numbers.into_iter().flat_map(|from| numbers.map(|to| (from, to))) {
        let mut rig = Rig::new([5, 70]);
        let (noise, graph) = (rig.input(I64, 3, rig.size, 0), &mut rig.graph);
        // Small integers bring zeros of both signs; the others are inexact as floats.
        let small = graph.binary_int(Shr, noise[0], 61);
        let (cond, [row, _]) = (graph.binary(Lt, noise[1], noise[2]), graph.here());
        let mixed = graph.select(cond, small, noise[0]);
        let narrow = graph.convert(Conversion::As, mixed, from);
        let [a, b, by_row] = [narrow, noise[1], row].map(|value| graph.convert(Conversion::As, value, to));
        let (scalar, mut values) = (graph.int(to, -37), Vec::new());
        for term in [a, graph.binary(Mul, a, scalar), graph.binary(Mul, by_row, a)] {
            values.push(term);
            values.extend(
                [b, scalar, by_row].into_iter().flat_map(|other| [Add, Sub].map(|op| graph.binary(op, other, term))),
            );
        }
        if to.is_int() {
            let shifted = graph.binary_int(Shl, a, 67);
            values.extend([Add, Sub].map(|op| graph.binary(op, b, shifted)));
        }
        for op in [Add, Min, Max] {
            let changed = graph.binary(op, a, b);
            values.extend([a, b].map(|kept| graph.select(cond, changed, kept)));
        }
        let (inner, by_line) = (graph.binary(Lt, noise[0], noise[2]), graph.binary(Lt, by_row, scalar));
        for (outer, kept) in [(cond, b), (by_line, b), (cond, scalar)] {
            let nested = graph.select(inner, a, kept);
            values.extend([kept, by_row].map(|otherwise| graph.select(outer, nested, otherwise)));
        }
        rig.check(&values, 0);
    }
}

#[test]
fn stores_see_the_old_pixels_of_each_other() {
    let mut rig = Rig::new([3, 2000]);
    let ([a, b], here) = ([0; 2].map(|gap| rig.image(U8, 1, rig.size, gap)), rig.graph.here());
    let before = [rig.contents(b, 0), rig.contents(a, 0)];
    let swap = [(a, b), (b, a)]
        .map(|(view, from)| Sink::from(ir::Store { view, row: here[0], values: rig.graph.load(from, here) }));
    rig.run(swap.to_vec(), &[]);
    assert!([rig.contents(a, 0), rig.contents(b, 0)] == before);
}

#[test]
fn gathers_clamp_whatever_their_coordinates_depend_on() {
    for size in SIZES {
        let mut rig = Rig::new(size);
        let (image, fixed) = (rig.image(U16, 3, [size[0] + 2, size[1] + 5], 1), rig.param(I32, 3));
        let noise = rig.input(I32, 1, size, 0)[0];
        let table = Table { slot: rig.push(&[9, 4, 1, 7]), len: 4 };
        let (last, graph) = (size[1] as i128, &mut rig.graph);
        let [row, col] = graph.here();
        let (last, wild) = (graph.int(I32, last), graph.binary_int(Shr, noise, 26));
        let [cropped, flipped, padded] =
            [(Add, col, fixed), (Sub, last, col), (Sub, col, fixed)].map(|(op, a, b)| graph.binary(op, a, b));
        let listed = graph.lookup(table, row, I32);
        let places = [
            [row, cropped],
            [listed, flipped],
            [fixed, padded],
            [row, fixed],
            [col, row],
            [wild, wild],
            [fixed, fixed],
        ];
        let pixels: Vec<Value> = places.iter().flat_map(|&place| graph.load(image, place)).collect();
        let value = mix(graph, &pixels);
        rig.check(&[value], 0);
    }
}

/// From an enlargement, past the widest step whose pixels two registers hold, forwards and backwards.
#[test]
fn gathers_along_a_row_at_any_step() {
    for (ty, channels) in [(U8, 1), (U8, 2), (U8, 3), (U8, 4), (U8, 5), (U16, 1), (U16, 2), (I32, 1)] {
        for (quarters, width) in [(1, 4), (3, 70), (8, 129), (9, 400), (11, 400), (17, 400), (34, 900), (35, 900)] {
            let mut rig = Rig::new([3, 101]);
            let (image, graph) = (rig.image(ty, channels, [3, width], 1), &mut rig.graph);
            let ([row, col], last) = (graph.here(), graph.int(I32, width as i128));
            let scaled = graph.binary_int(Mul, col, quarters);
            let forwards = graph.binary_int(Shr, scaled, 2);
            let cols = [forwards, graph.binary(Sub, last, forwards), graph.binary_int(Xor, forwards, 5)];
            let pixels: Vec<Value> = cols.iter().flat_map(|&col| graph.load(image, [row, col])).collect();
            let value = mix(graph, &pixels);
            rig.check(&[value], 0);
        }
    }
}

#[test]
fn loops_nest_and_may_not_run() {
    for (size, outer) in SIZES[..6].iter().zip([3, 0, 2, 1, 3, 2]) {
        let mut rig = Rig::new(*size);
        let (image, counts) = (rig.image(I32, 1, [20, 20], 0), [outer, 2].map(|count| rig.param(I32, count)));
        let pixel = rig.input(I32, 1, *size, 0)[0];
        let graph = &mut rig.graph;
        let ([row, col], squared) = (graph.here(), graph.binary(Mul, pixel, pixel));
        let looped = graph.repeat(counts[0], col, |graph, down, state| {
            let line = graph.binary(Add, row, down);
            let inner = graph.repeat(counts[1], state, |graph, across, sum| {
                let col = graph.binary(Add, col, across);
                let read = graph.load(image, [line, col])[0];
                mix(graph, &[sum, read, squared, down])
            });
            mix(graph, &[inner, state, line])
        });
        let value = mix(graph, &[looped, squared]);
        rig.check(&[value], 0);
    }
}

#[test]
fn fields_hold_at_every_edge_scale_and_distance() {
    use Scale::*;
    let frames = [
        ([Same, Same], false),
        ([Double, Double], false),
        ([Half, Half], false),
        ([Same, Double], true),
        ([Half, Same], true),
    ];
    for (index, size) in SIZES.into_iter().enumerate() {
        for (turn, (scales, transposed)) in frames.into_iter().enumerate() {
            let mut rig = Rig::new(size);
            let constant = Edge::Constant(vec![rig.param(U16, 777), rig.param(U16, 5)]);
            let edges = [Edge::Reflect101, Edge::Reflect, Edge::Replicate, constant, Edge::Unbounded];
            let scaled = |axis: usize| ((size[axis ^ usize::from(transposed)] << (scales[axis].log2() + 1)) / 2).max(1);
            let own = [scaled(0), scaled(1)];
            let (shape, values) = (Shape(rig.push(&own)), rig.input(U16, 2, own, 1));
            let graph = &mut rig.graph;
            let first = graph.add_field(Field { values, shape, edge: edges[(index + turn) % 4].clone() });
            let [near, far] = [(1, -1), (-6, 9)].map(|(rows, cols)| graph.tap(first, Offset::shifted(rows, cols)));
            let place = graph.here().map(|at| graph.convert(Conversion::As, at, U16));
            let values = vec![mix(graph, &[near[0], far[1], place[0]]), mix(graph, &[near[1], far[0], place[1]])];
            let second = graph.add_field(Field { values, shape, edge: edges[(2 * index + turn) % 5].clone() });
            let taps = [[-2, 3], [1, -5]].map(|shifts| {
                let axes = [0, 1].map(|axis| Axis { scale: scales[axis], shift: shifts[axis] });
                graph.tap(second, Offset { axes, transposed })
            });
            let value = mix(graph, &taps.concat());
            rig.check(&[value], 0);
        }
    }
}

#[test]
fn pixels_leave_nested_loops_at_their_own_turns() {
    for size in SIZES {
        let mut rig = Rig::new(size);
        let pixel = rig.input(U32, 1, rig.size, 0)[0];
        let graph = &mut rig.graph;
        let ([outer, a, b], [inner, left]) = ([(); 3].map(|()| graph.var(U32)), [(); 2].map(|()| graph.var(U32)));
        let (count, zero) = (graph.binary_int(And, pixel, 7), graph.int(U32, 0));
        let enter = graph.binary(Ne, count, zero);

        // It would take billions of turns in a pixel that has left the outer loop.
        let (turns_left, fewer) = (graph.binary(Sub, count, outer), graph.binary_int(Sub, left, 1));
        let (stop, value) = (graph.binary(Eq, left, zero), graph.binary(Add, inner, a));
        let carried = vec![ir::Carried { state: left, init: turns_left, next: fewer }];
        let exits = vec![ir::Exit { value, skipped: pixel }];
        let mixed = graph.looped(ir::Loop { enter, stop, turn: inner, expected_turns: 64, carried, exits })[0];

        let stop = graph.binary(Eq, outer, count);
        let carried = [(a, pixel, b), (b, count, mixed)].map(|(state, init, next)| ir::Carried { state, init, next });
        let exits = [a, b, outer].map(|value| ir::Exit { value, skipped: zero }).into();
        let results =
            graph.looped(ir::Loop { enter, stop, turn: outer, expected_turns: 64, carried: carried.into(), exits });
        let value = mix(graph, &results);
        rig.check(&[value], 0);
    }
}

#[test]
fn a_hundred_thousand_nodes_fit_though_half_are_alive_at_once() {
    let mut rig = Rig::new([3, 50]);
    let pixel = rig.input(U64, 1, rig.size, 0)[0];
    let chain: Vec<Value> = (0..25_000)
        .scan(pixel, |value, term| {
            *value = rig.graph.binary_int(Add, *value, term + 1);
            Some(*value)
        })
        .collect();
    let total = chain.iter().rfold(pixel, |total, &value| rig.graph.binary(Xor, total, value));
    let (view, [row, _]) = (rig.image(U64, 1, rig.size, 0), rig.graph.here());
    let total = mix(&mut rig.graph, &[&[total], &chain[..12_000]].concat());
    rig.run(vec![Sink::from(ir::Store { view, row, values: vec![total] })], &[]);
    let expected = rig.expected(pixel).into_iter().map(|pixel| {
        let terms = (1..=25_000u64).map(|last| pixel.wrapping_add(last * (last + 1) / 2));
        let total = terms.clone().fold(pixel, |total, term| total ^ term);
        terms.take(12_000).fold(total, |hash, term| hash.wrapping_mul(31).wrapping_add(term))
    });
    assert!(rig.contents(view, 0).into_iter().eq(expected));
}

#[test]
fn memory_that_cannot_be_had_is_an_error() {
    assert_eq!(HostBuffer::zeroed(0).unwrap().address() % 64, 0);
    for bytes in [isize::MAX as usize - 4096, usize::MAX] {
        assert!(matches!(HostBuffer::zeroed(bytes), Err(Error::OutOfMemory { .. })));
    }
}
