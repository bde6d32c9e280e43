//! `knn_match`, `radius_match` and `distance_matrix`.

mod bad_input;
mod metrics;
mod opencv;
mod reference;
mod rules;
mod shapes;

use gridfuse::{Match, Policy};
use gridfuse_tests::{Tester, device};

/// The device under test, and for a GPU the same without tensor cores.
fn both_paths(policy: Policy) -> Vec<Tester> {
    let dev = device();
    let choices: &[bool] = if gridfuse_tests::is_cuda(&dev) { &[true, false] } else { &[true] };
    choices.iter().map(|&allowed| Tester(dev.with_policy(policy.tensor_cores(allowed)))).collect()
}

fn listed<'a>(matches: impl IntoIterator<Item = &'a Match>) -> Vec<(usize, usize, f64)> {
    matches.into_iter().map(|found| (found.query, found.train, found.distance)).collect()
}
