//! OpenCV's `BFMatcher`, on the descriptors of two views of the photograph.

use gridfuse::{Result, prelude::*};
use gridfuse_tests::Tester;
use gridfuse_tests::fixtures::{opencv, opencv_image};

use super::both_paths;

fn descriptors(dev: &Tester, detector: &str) -> Result<(Mat<u8>, Mat<u8>)> {
    let [query, train] = ["query", "train"].map(|side| {
        let (size, bytes) = opencv_image(&format!("{detector}_{side}"));
        dev.upload(size, &bytes)
    });
    Ok((query?, train?))
}

/// OpenCV's distances are `f32`.
#[track_caller]
fn assert_as_opencv(matches: &Matches, name: &str) {
    let found: Vec<_> = matches.iter().map(|m| [m.query as f32, m.train as f32, m.distance as f32]).collect();
    assert_eq!(found, opencv::<[f32; 3]>(name), "{name}");
}

#[test]
fn orb_matches_are_opencvs() -> Result<()> {
    for dev in both_paths(Policy::default()) {
        let (query, train) = descriptors(&dev, "orb")?;
        let forward = dev.run(knn_match(&query, &train, Norm::Hamming, 5))?;
        let ties =
            forward.iter().zip(forward.iter().skip(1)).filter(|(a, b)| (a.query, a.distance) == (b.query, b.distance));
        assert!(ties.count() > 50, "the order of ties is tested");
        assert_as_opencv(&forward, "orb_nearest");
        assert_as_opencv(&forward.cross_check(&dev.run(knn_match(&train, &query, Norm::Hamming, 1))?), "orb_mutual");
        assert_as_opencv(&dev.run(radius_match(&query, &train, Norm::Hamming, 55.0))?, "orb_within");
        let mask = (row_index() + col_index()) % 3;
        assert_as_opencv(&dev.run(knn_match(&query, &train, Norm::Hamming, 2).mask(mask))?, "orb_masked");
    }
    Ok(())
}

#[test]
fn sift_matches_are_opencvs_as_bytes_and_as_floats() -> Result<()> {
    for dev in both_paths(Policy::default()) {
        let (query, train) = descriptors(&dev, "sift")?;
        for (norm, name) in [(Norm::L2, "sift_l2"), (Norm::L1, "sift_l1")] {
            assert_as_opencv(&dev.run(knn_match(&query, &train, norm, 3))?, name);
            assert_as_opencv(&dev.run(knn_match(query.cast::<f32>(), train.cast::<f32>(), norm, 3))?, name);
        }
    }
    Ok(())
}
