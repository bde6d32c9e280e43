//! What the matchers refuse.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{assert_refused, device};

#[test]
fn parameters_that_make_no_sense_are_named() -> Result<()> {
    let dev = device();
    let (orb, akaze, sift) = (dev.zeros::<u8>((3, 32))?, dev.zeros::<u8>((5, 61))?, dev.zeros::<f32>((2, 128))?);
    assert_refused!(dev.run(knn_match(&orb, &akaze, Norm::Hamming, 2)), InvalidParameter, "knn_match", "32", "61");
    assert_refused!(dev.run(knn_match(&orb, &orb, Norm::L1, 0)), InvalidParameter, "invalid k: 0");
    assert_refused!(dev.run(knn_match(&orb, &orb, Norm::L1, 1025)), LimitExceeded, "1025", "1024");
    assert_refused!(dev.run(knn_match(&orb, &orb, Norm::L1, usize::MAX)), LimitExceeded, "1024");
    assert_refused!(dev.run(knn_match(&sift, &sift, Norm::Hamming, 1)), InvalidParameter, "Hamming", "f32");
    assert_refused!(dev.run(radius_match(&orb, &orb, Norm::L1, f64::NAN)), InvalidParameter, "radius", "NaN");
    assert_refused!(dev.run(radius_match(&orb, 1u8, Norm::L1, 1.0)), NoSize, "radius_match");
    assert_refused!(dev.run(knn_match(&orb, &orb, Norm::L1, 1).mask(&akaze)), SizeMismatch, "3x3", "5x61");

    let (mut wrong, mut flags) = (dev.zeros::<f32>((3, 2))?, dev.zeros::<bool>((3, 3))?);
    assert_refused!(dev.run(distance_matrix(&orb, &orb, Norm::L1, &mut wrong)), SizeMismatch, "3x3", "3x2");
    assert_refused!(dev.run(distance_matrix(&orb, &orb, Norm::L1, &mut flags)), InvalidParameter, "bool");
    Ok(())
}

#[test]
fn an_old_value_is_neither_a_descriptor_nor_a_mask() -> Result<()> {
    let dev = device();
    let (other, mut image) = (dev.zeros::<u8>((4, 4))?, dev.zeros::<u8>((4, 4))?);
    let as_query = update_with(&mut image, |old| (old + 1, knn_match(old, &other, Norm::L1, 1)));
    assert_refused!(dev.run(as_query), OldValueEscaped, "knn_match");
    let as_train = update_with(&mut image, |old| (old + 1, radius_match(&other, old * 2, Norm::L1, 1.0)));
    assert_refused!(dev.run(as_train), OldValueEscaped, "radius_match");
    let as_mask = update_with(&mut image, |old| (old + 1, knn_match(&other, &other, Norm::L1, 1).mask(old)));
    assert_refused!(dev.run(as_mask), OldValueEscaped, "knn_match");
    assert_eq!(image.to_vec()?, [0; 16]);
    Ok(())
}

#[test]
fn the_ratio_test_needs_a_ratio_and_second_matches() -> Result<()> {
    let dev = device();
    let set = dev.upload((2, 1), &[0.0f32, 1.0])?;
    let [one, two] = dev.run([1, 2].map(|k| knn_match(&set, &set, Norm::L2, k)))?;
    for ratio in [f64::NAN, 0.0, -0.5, 75.0] {
        assert_refused!(two.ratio_test(ratio), InvalidParameter, &ratio.to_string());
    }
    assert_refused!(one.ratio_test(0.75), InvalidParameter, "k = 2");
    assert_refused!(two.cross_check(&two).ratio_test(0.75), InvalidParameter, "k = 2");
    Ok(())
}
