//! Every operation on every type: it is refused, or it has the type and the reach that it declares.

use std::collections::BTreeSet;

use gridfuse::dynamic::{Chunked, Image, Type, Value, call, operations};
use gridfuse::prelude::*;
use gridfuse::{Error, Result};

use super::{apply, ints, text};

const SIZE: [i128; 2] = [14, 18];
const TYPES: [&str; 13] = [
    "bool", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32",
    "float64",
];
/// These take a sink, a list or matches, or they take no image.
const NOT_OF_IMAGES: &str = "scalar input constant old update items filled ratio_test cross_check mask per_row per_col \
    per_tile per_key per_class lazy spread add_to write_to batch letterbox_rect letterbox_to_source letterbox_from_source";

fn noise(ty: &str, channels: usize, [rows, cols]: [i128; 2]) -> Result<Image> {
    let (dev, size) = (Device::cpu(), (rows as usize, cols as usize));
    let plane = |seed: usize| {
        let pixels = Vec::from_iter((0..size.0 * size.1).map(|at| ((at + 5 * seed) * (at + 3) % 101) as u8));
        Ok(Image::from(dev.upload(size, &pixels)?).into())
    };
    let planes = Value::Vec((0..channels).map(plane).collect::<Result<_>>()?);
    apply("cast", [apply("merge", [planes]), text(ty)]).to_expr()?.eval(&dev)
}

/// An argument for a parameter, where `src` is the image under test.
fn argument(operation: &str, parameter: &str, src: &Value, (ty, channels): (&str, usize)) -> Result<Value> {
    let gray = |ty| apply("cast", [apply("channel", [src.clone(), Value::Int(0)]), text(ty)]);
    let zeros = |ty: &str, shape: &[usize]| Image::zeros(&Device::cpu(), ty.parse::<Type>()?, shape).map(Value::from);
    let weights = |count: i32| Value::Vec((0..count).map(|at| Value::Float(f64::from(at - 1) / 4.0)).collect());
    let [rows, cols] = SIZE.map(|len| len as usize);
    Ok(match (operation, parameter) {
        ("sep_filter", "x") => weights(4),
        ("sep_filter", "y") => weights(7),
        ("remap", "x" | "y") => gray("float32"),
        ("canny" | "canny_l2", "low" | "high") | (_, "alpha" | "beta" | "gamma" | "sigma" | "clip" | "radius") => {
            Value::Float(2.5)
        }
        ("pad", "rows" | "cols") => ints([1, 2]),
        ("merge", "planes") => Value::Vec(vec![src.clone(); 2]),
        ("split", "planes") => Value::Vec((0..channels).map(|_| zeros(ty, &[rows, cols])).collect::<Result<_>>()?),
        ("store_nv12", "luma") => zeros("uint8", &[rows, cols])?,
        ("store_nv12", "chroma") => zeros("uint8", &[rows / 2, cols / 2, 2])?,
        ("store_planar", "dst") => zeros(ty, &[2, channels, rows / 2, cols])?,
        ("distance_matrix", "dst") => zeros("float32", &[rows, rows])?,
        ("integral", "dst") => zeros("float64", &[rows, cols, channels])?,
        ("nms", "boxes") => apply("merge", [Value::Vec(vec![gray("float32"); 4])]),
        ("match_template", "score") => text("Ncc"),
        (_, "dst") => zeros(ty, &[rows, cols, channels])?,
        (_, "chroma") => noise("uint8", 2, SIZE.map(|len| len / 2))?.into(),
        (_, "template") => noise(ty, channels, [3, 4])?.into(),
        (_, "table") => noise(ty, channels, [1, 40])?.into(),
        (_, "boxes") => noise("float32", 4, [2, 1])?.into(),
        (_, "cond") => gray("bool"),
        (_, "row" | "col") => gray("int16"),
        (_, "border") => Value::Tuple(vec![text("Constant"), Value::Int(1)]),
        (_, "bins") => Value::Tuple(vec![text("even"), Value::Int(5), Value::Int(0), Value::Int(90)]),
        (_, "element") => Value::Tuple(vec![text("cross"), ints([4, 7])]),
        (_, "map") => {
            Value::Tuple(vec![text("affine"), Value::Tuple(vec![ints([1, 1, 0]), ints([0, 1, 2])]), Value::Bool(false)])
        }
        (_, "size" | "tiles") => ints([2, 5]),
        (_, "weights") => weights(10),
        (_, "rect") => ints([1, 2, 3, 4]),
        (_, "rects") => Value::Vec(vec![ints([1, 2, 3, 4])]),
        (_, "taps" | "limit" | "k") => Value::Int(5),
        (_, "aperture") => Value::Int(3),
        (_, "batch" | "rows") => Value::Int(2),
        (_, "cols") => Value::Int(-3),
        (_, "index" | "fill") => Value::Int(0),
        (_, "sigma_colour" | "sigma_space" | "iou") => Value::Float(30.0),
        (_, "ty") => text("int16"),
        (_, "inter") => text("Linear"),
        (_, "way") => text("Both"),
        (_, "matrix") => text("Bt709"),
        (_, "pattern") => text("Grbg"),
        (_, "connect") => text("Four"),
        (_, "metric") => text("L1"),
        _ => src.clone(),
    })
}

fn applied(operation: &str, parameters: &[&str], src: &Value, kind: (&str, usize)) -> Result<Value> {
    let arguments = parameters.iter().map(|parameter| argument(operation, parameter, src, kind));
    call(operation, &arguments.collect::<Result<Vec<_>>>()?)
}

fn of_images() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    operations().filter(|(name, _)| !NOT_OF_IMAGES.split_whitespace().any(|own| own == *name))
}

/// A debug build verifies that what is stored has the type of its destination.
#[test]
fn each_operation_gives_the_type_that_it_declares() -> Result<()> {
    let (dev, mut taken) = (Device::cpu(), BTreeSet::new());
    let kinds = TYPES.map(|ty| (ty, 1)).into_iter().chain([
        ("uint8", 3),
        ("uint8", 4),
        ("uint16", 3),
        ("float32", 3),
        ("int16", 2),
    ]);
    for kind in kinds {
        let src = noise(kind.0, kind.1, SIZE)?.into();
        for (name, parameters) in of_images() {
            let outcome = applied(name, parameters, &src, kind).and_then(|result| match result {
                Value::Expr(expr) if expr.extent()?.size().is_none() => Ok(()),
                Value::Expr(expr) => expr.eval(&dev).map(drop),
                sink => sink.to_sink()?.run(&dev).map(drop),
            });
            match outcome {
                Ok(()) => _ = taken.insert(name),
                Err(Error::WrongType { .. }) => {}
                Err(Error::InvalidParameter { .. }) if ["cumsum_x", "cumsum_y", "broadcast"].contains(&name) => {}
                Err(error) => panic!("{name} on {kind:?}: {error}"),
            }
        }
    }
    let never = Vec::from_iter(of_images().map(|(name, _)| name).filter(|name| !taken.contains(name)));
    assert_eq!(never, ["broadcast"], "its source is a line");
    Ok(())
}

fn floats(image: &Value) -> Result<Vec<u64>> {
    let wide = apply("cast", [image.clone(), text("float64")]).to_expr()?.eval(&Device::cpu())?;
    Ok(wide.to_vec::<f64>()?.into_iter().map(|it| if it.is_nan() { 0 } else { it.to_bits() }).collect())
}

#[test]
fn each_operation_reaches_as_far_as_it_declares() -> Result<()> {
    let (dev, mut chunked_ones) = (Device::cpu(), 0);
    for kind @ (ty, channels) in [("float32", 1), ("uint8", 3)] {
        let whole = Value::from(noise(ty, channels, SIZE)?);
        let input = apply("input", [Value::Int(0), text(ty), Value::Int(channels as i128), ints(SIZE)]);
        for (name, parameters) in
            of_images().filter(|(name, parameters)| !parameters.is_empty() && !["lut", "remap", "field"].contains(name))
        {
            let Ok(own @ Value::Expr(_)) = applied(name, parameters, &input, kind) else { continue };
            let chunked = match Chunked::new(&own, (SIZE[0] as usize, SIZE[1] as usize)) {
                Err(Error::CannotChunk { operation, .. }) => {
                    assert_eq!(operation, name);
                    continue;
                }
                outcome => outcome?,
            };
            let part = Rect { row: 5, col: 7, rows: 3, cols: 4 };
            let [rows, cols] = chunked.window(part)?.map(|ranges| ranges[0].clone());
            let window = [rows.start, cols.start, rows.len(), cols.len()].map(|it| it as i128);
            let window = apply("crop", [whole.clone(), ints(window)]).to_expr()?.eval(&dev)?;
            let expected = apply("crop", [applied(name, parameters, &whole, kind)?, ints([5, 7, 3, 4])]);
            assert_eq!(floats(&chunked.eval(&dev, part, &[window])?)?, floats(&expected)?, "{name} on {kind:?}");
            chunked_ones += 1;
        }
    }
    assert!(chunked_ones > 150, "{chunked_ones}");
    Ok(())
}
