//! Whole pipelines, as a user writes them.

#[rustfmt::skip]
mod language {
    use gridfuse::{Result, prelude::*};

    #[gpu_fn]
    fn collatz(start: u32, limit: u32) -> u32 {
        let (mut n, mut steps) = (start, 0);
        while n != 1 && steps < limit {
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        }
        steps
    }

    #[test]
    fn a_loop_runs_as_long_as_its_pixel_needs() -> Result<()> {
        let dev = Device::best()?;
        let starts = dev.upload((1, 4), &[1u32, 6, 27, 0])?;
        assert_eq!(dev.eval(collatz(&starts, 200_000))?.to_vec()?, [0, 8, 111, 200_000]);
        let compiles = dev.stats().compiles;
        assert_eq!(dev.eval(collatz(&starts, 10))?.to_vec()?, [0, 8, 10, 10]);
        assert_eq!(dev.stats().compiles, compiles);
        Ok(())
    }

    #[gpu_fn]
    fn disparity(left: Near<u8>, right: Near<u8>, range: i32) -> u8 {
        let (mut least, mut best) = (u8::MAX, 0);
        for shift in 0..range {
            let cost = left.at(0, 0).abs_diff(right.at(0, -shift));
            if cost < least {
                (least, best) = (cost, shift as u8);
            }
        }
        best
    }

    #[gpu_fn]
    fn sum_of_column(table: Field<u16>, col: i32) -> u32 {
        let mut total = 0;
        for row in 0..table.rows() {
            total += table.at(row, col) as u32;
        }
        total
    }

    #[test]
    fn a_function_reads_other_pixels() -> Result<()> {
        let dev = Device::best()?;
        let (left, right) = (dev.upload((1, 5), &[0u8, 0, 10, 20, 30])?, dev.upload((1, 5), &[10u8, 20, 30, 40, 50])?);
        let edge = Border::Constant(0);
        assert_eq!(dev.eval(disparity(near(&left, edge), near(&right, edge), 4))?.to_vec()?, [1, 2, 2, 2, 2]);

        let (table, cols) = (dev.upload((2, 2), &[1u16, 2, 30, 40])?, dev.upload((1, 3), &[1i32, 0, 9])?);
        assert_eq!(dev.eval(sum_of_column(field(&table, Border::Constant(0)), &cols))?.to_vec()?, [42, 31, 0]);
        Ok(())
    }

    #[test]
    fn a_reduction_is_an_operand() -> Result<()> {
        let dev = Device::best()?;
        let image = dev.upload((2, 2), &[10.0f32, 30.0, 20.0, 50.0])?;
        let (low, high) = (min_val(&image).spread(), max_val(&image).spread());
        assert_eq!(dev.eval((&image - low) / (high - low))?.to_vec()?, [0.0, 0.5, 0.25, 1.0]);
        assert_eq!(dev.eval(&image - mean(&image).per_row().spread().cast::<f32>())?.to_vec()?, [-10.0, 10.0, -15.0, 15.0]);
        assert_eq!(dev.eval(std_dev(&image).per_row().lazy())?.to_vec()?, [10.0, 15.0]);
        assert_eq!(dev.run(min_val(max_val(&image).per_col().lazy()))?, Some(20.0));
        Ok(())
    }

    #[test]
    fn equalising_is_one_expression() -> Result<()> {
        let dev = Device::best()?;
        let image = dev.upload((2, 2), &[7u8, 200, 7, 9])?;
        let ranks = cumsum_x(histogram(&image, Bins::each(256)).lazy());
        assert_eq!(dev.eval(lut(&image, ranks))?.to_vec()?, [2u64, 4, 2, 3]);
        assert_eq!(dev.eval(cumsum_y(image.cast::<u32>().cached()))?.to_vec()?, [7, 200, 14, 209]);
        Ok(())
    }
}

#[rustfmt::skip]
mod detection {
    use gridfuse::{Error, Result, prelude::*};

    #[test]
    fn a_batch_is_one_kernel_for_any_count_and_sizes() -> Result<()> {
        let dev = Device::best()?;
        let frames = [dev.upload((1, 2), &[[8u8, 0, 0]; 2])?, dev.upload((4, 4), &[[0u8, 9, 0]; 16])?, dev.upload((6, 3), &[[0u8, 0, 5]; 18])?];
        let mut tensor = dev.zeros::<f32>((3 * 3 * 2, 2))?;
        let mut fill = |frames: &[Mat<[u8; 3]>]| {
            let slabs = tensor.row_chunks_mut(3 * 2)?;
            dev.run(batch(frames.iter().zip(slabs).map(|(frame, slab)| {
                let boxed = letterbox(frame, (2, 2), Inter::Linear, [1; 3]);
                (store_planar(boxed.cast::<f32>(), 1, slab), sum(boxed))
            })))
        };
        assert_eq!(fill(&frames)?, [((), [18, 2, 2]), ((), [0, 36, 0]), ((), [2, 2, 12])]);
        let compiles = dev.stats().compiles;
        assert_eq!(fill(&frames[1..])?.len(), 2);
        assert_eq!(fill(&[])?.len(), 0);
        assert_eq!(dev.stats().compiles, compiles);

        let fit = Letterbox::new((1080, 1920), (640, 640));
        assert_eq!(fit.rect(), Rect { row: 140, col: 0, rows: 360, cols: 640 });
        assert_eq!(fit.to_source([0.0, 140.0, 320.0, 500.0]), [0.0, 0.0, 960.0, 1080.0]);
        Ok(())
    }

    #[test]
    fn a_service_can_forbid_compiling() -> Result<()> {
        let dev = Device::best()?;
        let image = dev.upload((1, 2), &[1u8, 2])?;
        dev.run(sum(&image))?;
        let sealed = dev.without_compiling();
        assert_eq!(sealed.run(sum(&image))?, 3);
        assert!(matches!(sealed.run(max_val(&image * 3)), Err(Error::NotCompiled { .. })));
        Ok(())
    }

    #[test]
    fn lists_of_values() -> Result<()> {
        let dev = Device::best()?;
        let score = dev.upload((2, 3), &[0.5f32, 0.9, f32::NAN, 0.1, 0.9, 0.7])?;
        let place = merge((row_index(), col_index()));
        let (all, best) = dev.run((collect(place, 2).mask(score.gt(0.6)), top_k(place, &score, 4)))?;
        assert_eq!((all.items, all.total), (vec![[0, 1], [1, 1]], 3));
        assert_eq!((best.items, best.total), (vec![[0, 1], [1, 1], [1, 2], [0, 0]], 5));
        Ok(())
    }

    #[derive(Clone, Copy, Debug, PartialEq, GpuValue)]
    struct Detection {
        corners: [f32; 4],
        class: u32,
    }

    #[gpu_fn]
    fn detection(corners: [f32; 4], class: u32) -> Detection {
        Detection { corners, class }
    }

    #[gpu_fn]
    fn corners_of(found: Detection) -> [f32; 4] {
        found.corners
    }

    #[test]
    fn detections_reach_their_crops_with_no_trip_to_the_host() -> Result<()> {
        let dev = Device::best()?;
        let boxes = dev.upload((1, 4), &[[0.0f32, 0.0, 2.0, 1.0], [0.0, 0.0, 2.1, 1.0], [0.0, 0.0, 2.0, 1.0], [2.0, 0.0, 4.0, 1.0]])?;
        let (score, class) = (dev.upload((1, 4), &[0.8f32, 0.7, 0.3, 0.9])?, dev.upload((1, 4), &[0u32, 0, 1, 0])?);
        let frame = dev.upload((1, 4), &[10u8, 20, 30, 40])?;

        let mut kept = dev.list::<Detection>(4)?;
        let survivors = nms(detection(&boxes, &class), &boxes, &score, 0.5, 4).per_class(&class).mask(score.gt(0.25));
        dev.run(survivors.write_to(&mut kept))?;
        let chips = dev.eval(crop_boxes(&frame, corners_of(&kept), (1, 2), Inter::Nearest, Border::Replicate))?;

        assert_eq!(kept.to_vec()?.iter().map(|found| found.class).collect::<Vec<_>>(), [0, 0, 1]);
        assert_eq!(chips.to_vec()?[..6], [30, 40, 10, 20, 10, 20]);
        assert_eq!(dev.eval(kept.filled())?.to_vec()?, [true, true, true, false]);
        Ok(())
    }

    #[test]
    fn antialiasing_and_video_out() -> Result<()> {
        let dev = Device::best()?;
        let stripes = dev.upload((1, 8), &[0.0f32, 0.0, 0.0, 224.0, 0.0, 0.0, 0.0, 0.0])?;
        assert_eq!(dev.eval(resize(&stripes, (1, 2), Inter::LinearAntialias).cast::<u8>())?.to_vec()?, [40, 24]);

        let rgb = dev.upload((2, 2), &[[255u8, 0, 0], [255, 0, 0], [0, 0, 0], [0, 0, 0]])?;
        let (mut luma, mut chroma) = (dev.zeros::<u8>((2, 2))?, dev.zeros::<[u8; 2]>((1, 1))?);
        dev.run(store_nv12(&rgb, YuvMatrix::Bt601, &mut luma, &mut chroma))?;
        assert_eq!((luma.to_vec()?, chroma.to_vec()?), (vec![81, 81, 16, 16], vec![[109, 184]]));
        Ok(())
    }
}

#[rustfmt::skip]
mod inspection {
    use gridfuse::{Result, prelude::*};

    #[test]
    fn components_and_what_is_in_each() -> Result<()> {
        let dev = Device::best()?;
        let image = dev.upload((3, 4), &[5u8, 0, 0, 7, 0, 6, 0, 9, 0, 0, 0, 0])?;
        assert_eq!(dev.eval(label(image.ne(0), Connect::Four))?.to_vec()?, [1, 0, 0, 2, 0, 3, 0, 2, 0, 0, 0, 0]);

        let labels = label(image.ne(0), Connect::Eight);
        let (found, peaks) = dev.run((regions(labels, 100), max_val(&image).per_key(labels, 4)))?;
        assert_eq!(peaks, [Some(0), Some(6), Some(9), None]);
        let second = found.items[1];
        assert_eq!((found.total, second.label, second.area, second.centre), (2, 2, 2, [0.5, 3.0]));
        assert_eq!(second.bounds, Rect { row: 0, col: 3, rows: 2, cols: 1 });

        let bright = max_val(&image).per_key(labels, 4).spread().gt(8);
        assert_eq!(dev.run(sum(&image).mask(bright))?, 16);
        Ok(())
    }

    #[test]
    fn the_vocabulary() -> Result<()> {
        let dev = Device::best()?;
        let dot = dev.eval(select(row_index().eq(2) & col_index().eq(2), constant(200u8, (5, 5)), 0))?;
        assert_eq!(dev.run(count_non_zero(dilate_by(&dot, &Element::disc(2), Border::Constant(0))))?, 13);
        assert_eq!(dev.run(count_non_zero(dilate(&dot, (2, 4), Border::Constant(0))))?, 8);
        assert_eq!(dev.run(max_val(distance_transform(dot.eq(0))))?, Some(8f32.sqrt()));
        assert_eq!(dev.run(count_non_zero(canny(&dot, 50.0, 150.0)))?, 8);
        assert_eq!(dev.run(otsu(&dot))?, Some(0));
        assert_eq!(dev.run(max_val(equalize(&dot)))?, Some(255));
        assert_eq!(dev.eval(clahe(&dot, (1, 1), 2.0))?.size(), dot.size());

        let scores = match_template(&dot, dot.roi(1..3, 2..4)?, Score::Ncc);
        assert_eq!(dev.run(arg_max(scores))?, Some(Point { row: 1, col: 2 }));

        let mosaic = dev.upload((4, 4), &[[90u8, 50, 90, 50], [50, 10, 50, 10]].concat().repeat(2))?;
        assert_eq!(dev.eval(demosaic(&mosaic, Bayer::Rggb))?.to_vec()?, [[90, 50, 10]; 16]);
        Ok(())
    }
}
