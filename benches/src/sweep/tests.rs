use anyhow::{Context, Result};
use gridfuse::Device;

use super::{agree, all};
use crate::FULL_HD;
use crate::floor::Traffic;

#[test]
fn every_pipeline_runs_and_agrees_with_the_cpu() -> Result<()> {
    let dev = Device::best()?;
    all().try_for_each(|pipeline| pipeline.check(&dev).context(pipeline.name))
}

#[test]
fn results_agree_but_for_the_last_bits_of_floats() {
    let expected = "Some((10000000, 0.5)) [[1e-9, 7]]";
    assert!(agree("Some((10000000, 0.5000001)) [[1.0000001e-9, 7]]", expected).is_ok());
    for (right, wrong) in [("10000000", "10000001"), ("0.5", "0.5001"), ("0.5", "NaN"), (", 7", ""), ("Some", "")] {
        assert!(agree(&expected.replace(right, wrong), expected).is_err(), "{wrong}");
    }
}

#[test]
fn a_floor_has_the_bytes_that_must_move() -> Result<()> {
    let (frame, narrow) = (1920 * 1080, 1917 * 1080);
    for (name, read, written) in [
        ("threshold_roi_u8", narrow, narrow),
        ("axpy_f64", 16 * frame, 8 * frame),
        ("projections_u8", frame, 0),
        ("halve_nearest_rgba", 2 * frame, frame),
        ("peaks_f32", 4 * frame, 0),
    ] {
        let pipeline = all().find(|pipeline| pipeline.name == name).context(name)?;
        assert_eq!(pipeline.outline(FULL_HD)?.traffic()?, Traffic { read, written }, "{name}");
    }
    Ok(())
}
