//! They are the typed expressions, with the borrows checked at run time.

use gridfuse::dynamic::Value::{Float, Int, Tuple};
use gridfuse::dynamic::{Chunked, Image, Type, Value, call};
use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

use super::{apply, ints, text};

#[test]
fn a_pipeline_by_names_is_the_same_kernel() -> Result<()> {
    let dev = device();
    let frame = dev.image(40, 64, |row, col| [row as u8, (row * col) as u8, col as u8])?;
    let mut dst = dev.zeros::<u8>(frame.size())?;
    let soft = gaussian_blur(rgb_to_gray(&frame), 5, 1.5, Border::Constant(9));
    let typed = (store(soft * 2, &mut dst), count_non_zero(soft.gt(25)), arg_max(soft));
    let source = explain(&typed)?.cuda_source().to_owned();
    let ((), count, peak) = dev.run(typed)?;

    let own = Image::zeros(&dev, Type::of::<u8>(), &[40, 64])?;
    let gray = apply("rgb_to_gray", [Image::from(frame).into()]);
    let soft = apply("gaussian_blur", [gray, Int(5), Float(1.5), Tuple(vec![text("Constant"), Int(9)])]);
    let sink = Tuple(vec![
        apply("store", [apply("mul", [soft.clone(), Int(2)]), own.clone().into()]),
        apply("count_non_zero", [apply("gt", [soft.clone(), Int(25)])]),
        apply("arg_max", [soft]),
    ])
    .to_sink()?;
    assert_eq!(sink.explain(None)?.cuda_source(), source);
    let Point { row, col } = peak.unwrap();
    let expected =
        format!(r#"Tuple([None, Int({count}), Record("Point", [("row", Int({row})), ("col", Int({col}))])])"#);
    assert_eq!(format!("{:?}", sink.submit(&dev)?.wait()?), expected);
    assert_eq!(own.to_vec::<u8>()?, dst.to_vec()?);
    Ok(())
}

#[test]
fn mistakes_are_refused_and_nothing_is_written() -> Result<()> {
    let dev = device();
    let image = Image::from(dev.upload((1, 2), &[1u8, 2])?);
    let own = || Value::from(image.clone());
    assert_refused!(call("blur", &[own()]), InvalidParameter, "blur");
    assert_refused!(call("add", &[own()]), WrongType, "lhs, rhs");
    assert_refused!(call("add", &[own(), Float(0.5)]), WrongType, "uint8");
    assert_refused!(call("add", &[own(), Int(256)]), InvalidParameter, "256");
    assert_refused!(
        apply("store", [apply("add", [own(), Int(1)]), own()]).to_sink()?.run(&dev),
        InvalidParameter,
        "overlap"
    );
    assert_refused!(apply("sum", [apply("old", [own()])]).to_sink()?.run(&dev), OldValueEscaped, "update");
    assert_refused!(image.to_vec::<f32>(), WrongType, "float32");
    assert_refused!(apply("flip", [own(), text("Both")]).to_expr()?.reach(), CannotChunk, "flip");
    assert_eq!(image.to_vec::<u8>()?, [1, 2]);
    Ok(())
}

#[test]
fn a_chain_may_be_deeper_than_the_stack() -> Result<()> {
    let first = Value::from(Image::from(Device::cpu().upload((1, 1), &[0u32])?));
    let chain = (0..300_000).fold(first, |sum, _| apply("not", [sum]));
    assert_refused!(chain.to_expr()?.eval(&Device::cpu()), LimitExceeded, "nodes");
    Ok(())
}

#[test]
fn states_of_chunks_merge_into_the_whole_result() -> Result<()> {
    let (dev, cpu) = (device(), Device::cpu());
    let whole = cpu.upload((9, 12), &Vec::from_iter((0..108u32).map(|at| (at * at % 17) as u8)))?;
    let pipeline = |src: Value| {
        let wide = apply("dilate", [src, ints([3, 3]), text("Wrap")]);
        let places = apply("per_tile", [apply("min_max_loc", [wide.clone()]), ints([4, 5])]);
        Tuple(vec![apply("arg_max", [wide.clone()]), places, apply("per_col", [apply("sum", [wide])])])
    };
    let chunked = Chunked::new(&pipeline(apply("input", [Int(0), text("uint8"), Int(1), ints([9, 12])])), (9, 12))?;
    let (pixels, mut states) = (whole.to_vec()?, Vec::new());
    for (row, col) in [(6, 6), (0, 0), (3, 6), (3, 0), (0, 6), (6, 0)] {
        let part = Rect { row, col, rows: 3, cols: 6 };
        let [rows, cols] = chunked.window(part)?.map(|ranges| Vec::from_iter(ranges.into_iter().flatten()));
        let window = Vec::from_iter(rows.iter().flat_map(|row| cols.iter().map(|col| pixels[12 * *row + col])));
        states.push(chunked.reduce(&dev, part, &[cpu.upload((rows.len(), cols.len()), &window)?.into()])?);
    }
    let merged = chunked.merge(&[chunked.merge(&states[..2])?, chunked.merge(&states[2..])?])?;
    let expected = pipeline(Image::from(whole).into()).to_sink()?.run(&cpu)?;
    assert_eq!(format!("{:?}", chunked.finish(&merged)?), format!("{expected:?}"));
    assert_refused!(chunked.finish(&merged[1..]), InvalidParameter, "state");
    Ok(())
}
