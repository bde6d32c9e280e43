//! Batches: each item is as if it ran alone, and only the first batch compiles.

use fastrand::Rng;
use gridfuse::__private::planned_launches;
use gridfuse::{Error, Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

const MIRROR: Border<u8> = Border::Reflect101;
/// Aligned and not, tiny and of several tiles, and one with the size that the tests scale to.
const SIZES: [(usize, usize); 8] = [(1, 1), (97, 320), (8, 8), (3, 130), (100, 96), (2, 640), (260, 5), (37, 51)];

fn byte(row: usize, col: usize) -> u8 {
    ((row * 131 + col * col + row * row / 7) % 251) as u8
}

fn kernels(dev: &Device) -> u64 {
    dev.stats().compiles + dev.stats().disk_hits
}

/// Each size as a whole image, and as a view at an odd offset.
fn views<T: Pixel>(images: &[Mat<T>]) -> Vec<View<'_, T>> {
    let inner = |image: &'_ Mat<T>| (image.size().rows / 3, image.size().cols.min(3) / 2);
    images.iter().flat_map(|image| [image.view(), image.roi(inner(image).0.., inner(image).1..).unwrap()]).collect()
}

/// Holds a batch of `$sink` over all sizes against each alone on the CPU. After a first batch of one 8x8 item, nothing
/// may compile, and it may take up to so many launches.
macro_rules! as_if_alone {
    ($launches:expr, |$src:ident| $sink:expr) => {{
        let (dev, cpu) = (Device::best()?, Device::cpu());
        let make = |dev: &Device| {
            let pixels = |(rows, cols)| Vec::from_iter((0..rows * cols).map(|at| byte(at / cols + rows, at % cols)));
            SIZES.map(|size| dev.upload(size, &pixels(size)).unwrap())
        };
        let (images, on_cpu) = (make(&dev), make(&cpu));
        gridfuse_tests::Tester(dev.clone()).run(batch([images[2].view()].map(|$src| $sink)))?;
        let (compiled, launched) = (kernels(&dev), dev.stats().launches);
        let found = dev.run(batch(views(&images).into_iter().map(|$src| $sink)))?;
        assert_eq!(kernels(&dev), compiled, "{}", stringify!($sink));
        assert!((1..=$launches).contains(&(dev.stats().launches - launched)), "{}", stringify!($sink));
        let expected = views(&on_cpu).into_iter().map(|$src| cpu.run($sink)).collect::<Result<Vec<_>>>()?;
        assert!(found == expected, "{}", stringify!($sink));
    }};
}

/// Every pixel of an expression, as a sink with a result.
fn all<P: PtrTraits>(src: P) -> impl Sink<Output = Listed<P::Value>> {
    collect(src, usize::MAX)
}

#[test]
fn reductions_of_every_grouping() -> Result<()> {
    as_if_alone!(1, |src| (sum(src), min_max_loc(src), histogram(src, Bins::each(256))));
    as_if_alone!(1, |src| max_val(src).per_row());
    as_if_alone!(1, |src| (sum(src).per_col(), histogram(src, Bins::each(4)).per_tile((50, 70))));
    as_if_alone!(1, |src| (sum(src).per_key(src / 16, 9), arg_max(src).per_key(src % 3, 3)));
    Ok(())
}

#[test]
fn stencils_operands_and_lists() -> Result<()> {
    as_if_alone!(1, |src| sum(absdiff(gaussian_blur(src, 3, 0.0, MIRROR), src)));
    as_if_alone!(2, |src| all(src - min_val(src).spread()));
    as_if_alone!(2, |src| sum(cumsum_y(src.cast::<u32>())));
    as_if_alone!(1, |src| top_k(merge((row_index(), col_index())), src, 20));
    as_if_alone!(3, |src| regions(label(src.gt(120), Connect::Eight), 50));
    Ok(())
}

#[test]
fn scalings_keep_their_bits_at_every_ratio() -> Result<()> {
    as_if_alone!(1, |src| sum(resize(src, (8, 8), Inter::Linear)).per_row());
    as_if_alone!(2, |src| sum(resize(src, (8, 8), Inter::LinearAntialias)).per_row());
    as_if_alone!(3, |src| sum(resize(src, (9, 30), Inter::Lanczos3).cached()).per_row());
    as_if_alone!(3, |src| sum(resize(src.cast::<f32>() / 7.0, (2, 3), Inter::Area)).per_tile((1, 1)));
    Ok(())
}

#[test]
fn an_operand_that_has_the_size_of_the_source_by_chance_is_no_other_program() -> Result<()> {
    let dev = device();
    let (warm, bytes) = (dev.without_compiling(), dev.image(4, 4, byte)?);
    let (map, boxes) = (dev.zeros::<f32>((1, 3))?, dev.upload((1, 3), &[[0.0f32, 0.0, 2.0, 1.0]; 3])?);
    let (line, edge) = (bytes.roi(..1, ..3)?, Border::Replicate);
    let (first, like_them) = (bytes.roi(1.., 1..)?, bytes.roi(3.., 1..)?);
    macro_rules! hold {
        (|$src:ident| $sink:expr) => {
            let sink = |$src| $sink;
            dev.run(batch([sink(first)]))?;
            assert!(warm.run(batch([sink(like_them)]))? == [dev.run(sink(like_them))?], "{}", stringify!($sink));
        };
    }
    hold!(|src| sum(remap(src, &map, &map, Inter::Linear, edge)));
    hold!(|src| sum(crop_boxes(src, &boxes, (2, 2), Inter::Linear, edge)));
    hold!(|src| knn_match(src, line, Norm::L1, 1));
    Ok(())
}

#[test]
fn a_batched_item_may_have_no_crops() -> Result<()> {
    let (dev, image) = (device(), device().image(4, 4, byte)?);
    assert_eq!(dev.run(batch([sum(crops(&image, &[], (2, 2), Inter::Area))]))?, [0]);
    Ok(())
}

#[test]
fn matchers() -> Result<()> {
    as_if_alone!(1, |src| knn_match(src, src, Norm::L1, 2));
    let dev = device();
    let sets = [dev.image(300, 4, byte)?, dev.image(5, 7, byte)?];
    let within = |set| radius_match(set, set, Norm::L1, 2000.0);
    assert!(dev.run(batch(sets.iter().map(within)))? == [dev.run(within(&sets[0]))?, dev.run(within(&sets[1]))?]);
    Ok(())
}

#[test]
fn stores_into_views_of_any_alignment() -> Result<()> {
    let dev = device();
    let sources = SIZES.map(|(rows, cols)| dev.image(rows, cols, |row, col| [byte(row, col), byte(col, row)]).unwrap());
    for margin in [0, 1] {
        let mut targets = SIZES.map(|(rows, cols)| dev.zeros::<[u8; 2]>((rows, cols + margin)).unwrap());
        let items = sources.iter().zip(&mut targets).zip(1..);
        dev.run(batch(items.map(|((src, dst), step)| store(src + step, dst.roi_mut(.., margin..).unwrap()))))?;
        for ((src, dst), step) in sources.iter().zip(&targets).zip(1..) {
            assert!(dst.roi(.., margin..)?.to_vec()? == dev.pixels(src + step)?);
            assert_eq!(dev.run(count_non_zero(dst.roi(.., ..margin)?))?, [0; 2]);
        }
    }
    Ok(())
}

#[test]
fn more_items_than_blocks_fit_with_barriers_and_empty_ones_between() -> Result<()> {
    let dev = device();
    let image = dev.image(40, 1200, byte)?;
    let view = |item: usize| image.roi(..if item == 700 { 40 } else { item % 3 }, item..).unwrap();
    let sinks = |item: usize| (sum(view(item)), find_non_zero(view(item).gt(245), 3));
    let (found, cpu) = (dev.run(batch((0..1100).map(sinks)))?, Device::cpu());
    for item in (0..1100).step_by(7) {
        let own = cpu.upload(view(item).size(), &view(item).to_vec()?)?;
        assert_eq!(found[item], cpu.run((sum(&own), find_non_zero(own.gt(245), 3)))?, "{item}");
    }
    // The barriers have left the scratch as other kernels need it.
    assert_eq!(dev.run(histogram(&image, Bins::each(256)))?.iter().sum::<u64>(), 40 * 1200);
    Ok(())
}

#[test]
fn batches_nest_and_sit_beside_other_sinks() -> Result<()> {
    let dev = device();
    let image = dev.upload((2, 3), &[1u8, 2, 3, 4, 5, 6])?;
    let pixel = |row: usize, col: usize| image.roi(row..row + 1, col..col + 1).unwrap();
    let row = |row| (max_val(pixel(row, 2)), batch((0..3).map(move |col| (col != 1).then(|| sum(pixel(row, col))))));
    let found = dev.run((sum(&image), batch((0..2).map(row)), min_val(&image)))?;
    assert_eq!(
        found,
        (21, vec![(Some(3), vec![Some(1), None, Some(3)]), (Some(6), vec![Some(4), None, Some(6)])], Some(1))
    );

    let mut counter = dev.upload((1, 2), &[3u8, 4])?;
    assert_eq!(dev.run(update_with(&mut counter, |old| (old + 1, batch([1, 2].map(|k| sum(old * k))))))?, [7, 14]);
    Ok(())
}

#[test]
fn a_bad_item_is_named_and_nothing_is_written() -> Result<()> {
    let dev = device();
    let (sources, mut tensor) = ([2, 2, 3].map(|cols| dev.row(&vec![7u8; cols]).unwrap()), dev.zeros::<u8>((3, 2))?);
    let outcome = dev.run(batch(sources.iter().zip(tensor.row_chunks_mut(1)?).map(|(src, slab)| store(src, slab))));
    assert!(
        matches!(&outcome, Err(Error::BadItem { index: 2, error, .. }) if matches!(**error, Error::SizeMismatch { .. }))
    );
    assert_refused!(outcome, BadItem, "item 2", "1x3");
    assert_eq!(tensor.to_vec()?, [0; 6]);
    assert_refused!(dev.0.run(batch((0..=1 << 20).map(|_| sum(&tensor)))), LimitExceeded, "items");
    Ok(())
}

#[test]
fn a_vec_of_many_is_a_batch_unless_its_sinks_share_their_inputs() -> Result<()> {
    let dev = device();
    let (frame, background) = (dev.image(60, 64, byte)?, dev.image(6, 64, byte)?);
    let is_batch = |plan: Plan| planned_launches(&plan).iter().all(|launch| launch.techniques.contains(&"batch"));
    let rect = |row| Rect { row, col: 1, rows: 9, cols: 20 + row };

    let differences = Vec::from_iter(frame.row_chunks(6)?.map(|slab| sum(absdiff(slab, &background))));
    assert!(is_batch(explain(&differences)?) && dev.run(differences)?[0] == 0);
    assert!(is_batch(explain(&Vec::from_iter((0..9).map(|row| sum(crop(&frame, rect(row))))))?));
    assert!(!is_batch(explain(&Vec::from_iter((0..9).map(|level| count_non_zero(frame.gt(level)))))?));
    let small = resize(&frame, (9, 9), Inter::Area);
    assert!(!is_batch(explain(&Vec::from_iter((0..9).map(|level| count_non_zero(small.gt(level)))))?));
    // Its errors are those that a `Vec` has always given.
    assert_refused!(dev.run(Vec::from_iter((50..60).map(|row| sum(crop(&frame, rect(row)))))), OutOfBounds);
    Ok(())
}

#[test]
fn a_chosen_flip_reads_its_source_once() -> Result<()> {
    let (dev, mut rng) = (device(), Rng::with_seed(1));
    let (src, mut tensor) = (dev.image(30, 50, byte)?, dev.zeros::<u8>((6 * 9, 16))?);
    let (small, flips) = (resize(&src, (9, 16), Inter::Linear), [(); 6].map(|()| rng.bool()));
    let chosen = |is_flipped: bool| select(is_flipped, flip(small, Flip::LeftRight), small);
    dev.run(batch(flips.into_iter().zip(tensor.row_chunks_mut(9)?).map(|(it, slab)| store(chosen(it), slab))))?;
    for (is_flipped, slab) in flips.into_iter().zip(tensor.row_chunks(9)?) {
        assert!(
            slab.to_vec()? == if is_flipped { dev.pixels(flip(small, Flip::LeftRight))? } else { dev.pixels(small)? }
        );
    }
    assert_eq!(explain(&sum(chosen(true)))?.to_string().matches("= load").count(), 4);
    Ok(())
}

#[test]
fn a_sealed_device_runs_what_was_warmed_up_and_remembers_no_refusal() -> Result<()> {
    let dev = Device::best()?;
    let (sealed, image) = (dev.without_compiling(), dev.upload((2, 3), &[1u8, 2, 3, 4, 5, 6])?);
    let sums = |count: usize| batch((1..=count).map(|cols| sum(image.roi(.., ..cols).unwrap())));
    let before = dev.stats();
    assert_refused!(sealed.run(sums(2)), NotCompiled);
    assert_refused!(sealed.new_stream()?.eval(&image + 1), NotCompiled);
    assert_refused!(sealed.warm_up().add(&sums(1))?.compile(), NotCompiled);
    assert_eq!(dev.stats(), before);
    dev.warm_up().add(&sums(1))?.compile()?;
    assert_eq!(sealed.run(sums(3))?, [5, 12, 21]);
    Ok(())
}
