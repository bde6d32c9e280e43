//! Bugs planted in the kernels that gridfuse generates, to show that a run under the emulator finds them.

use gridfuse::Result;
use gridfuse::prelude::*;
use tempfile::tempdir;

use crate::support::child::{Child, Outcome, serve};
use crate::support::emulator;

const SIZE: Size = Size { rows: 90, cols: 203 };
const AGREES: &str = "agrees with the CPU";
const DIFFERS: &str = "differs from the CPU";
const OUT_OF_BOUNDS: &str = "heap-buffer-overflow";

/// Runs one kernel. Its source is a view, so that each row has a tail.
fn result_of(call: &str, device: &Device) -> Result<Vec<u64>> {
    let pixels: Vec<u8> = (0..SIZE.rows * SIZE.cols).map(|index| (index * index % 251) as u8).collect();
    let image = device.upload(SIZE, &pixels)?;
    let src = image.roi(.., 2..)?;
    let stored = match call {
        "sum" => return Ok(vec![device.run(sum(src))?]),
        "store" => device.eval(src + 1)?,
        "blur" => device.eval(gaussian_blur(src, 5, 0.0, Border::Reflect101))?,
        _ => panic!("no call is named {call}"),
    };
    Ok(stored.to_vec()?.into_iter().map(u64::from).collect())
}

/// Each row is a call, a regular expression for a part of its source, what replaces that, and the symptom.
fn check_plants(plants: &[(&str, &str, &str, &str)]) {
    serve(|call| {
        let agrees = result_of(call, &Device::best()?)? == result_of(call, &Device::cpu())?;
        Ok(if agrees { AGREES } else { DIFFERS }.into())
    });
    let Some(_turn) = emulator() else { return };
    for &(call, pattern, replacement, symptom) in plants {
        assert_eq!(Child::new(call).answer(), AGREES, "{call}");
        // The cache knows a kernel by the source that gridfuse wrote, so a faulty one must stay out of the shared one.
        let cache = tempdir().unwrap();
        let Outcome { output, .. } = Child::new(call)
            .with("GRIDFUSE_CACHE_DIR", cache.path())
            .with("GRIDFUSE_EMULATOR_FIND", pattern)
            .with("GRIDFUSE_EMULATOR_REPLACE", replacement)
            .outcome();
        assert!(output.contains(symptom), "{call}, with `{replacement}` for `{pattern}`:\n{output}");
    }
}

#[test]
fn a_missing_barrier_is_caught() {
    check_plants(&[
        // Between the warps' partial sums and the warp that adds them.
        ("sum", r"(= state;\s*\}\s*)__syncthreads\(\);", "$1", DIFFERS),
        // Between filling a tile and reading it.
        ("blur", r"__syncthreads\(\);(?=\s*\}\s*[^}\s])", "", DIFFERS),
    ]);
}

#[test]
fn an_off_by_one_in_the_tail_of_a_row_is_caught() {
    check_plants(&[
        ("sum", r"cols - chunked\)", "cols - chunked - 1)", DIFFERS),
        ("store", r"cols - chunked\)", "cols - chunked + 1)", OUT_OF_BOUNDS),
        // A read of one byte past the last row, which changes no result.
        ("blur", r"< length\) word", "<= length) word", OUT_OF_BOUNDS),
    ]);
}
