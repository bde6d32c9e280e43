//! `samples/describe.py` writes the bundled descriptors, and the matches that OpenCV keeps of them.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::common::testing::output;
use crate::report;

/// The lines that are no comments.
fn run(arguments: &[&str]) -> Result<String, String> {
    Ok(output(report, arguments)?.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect())
}

fn save(folder: &Path, name: &str, (dtype, fortran, shape): (&str, &str, &str), data: &[u8]) -> String {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    let path = folder.join(name);
    let file = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat();
    fs::write(&path, file).unwrap();
    path.to_str().unwrap().into()
}

#[test]
fn the_bundled_descriptors_match_as_in_opencv() {
    let expected = include_str!("samples/matches.tsv");
    assert_eq!(run(&[]).unwrap(), expected);
    let mutual = run(&["--cross-check"]).unwrap();
    assert!((1..expected.len()).contains(&mutual.len()) && mutual.lines().all(|line| expected.contains(line)));
}

#[test]
fn floats_in_either_order_and_of_either_endianness() {
    let folder = TempDir::new().unwrap();
    let query = [0.0f32, 0.0, 10.0, 10.5].map(f32::to_le_bytes);
    let train = [10.0f32, 3.0, 50.0, 10.0, 4.0, 50.0].map(f32::to_be_bytes);
    let query = save(folder.path(), "query.npy", ("<f4", "False", "(2, 2)"), query.as_flattened());
    let train = save(folder.path(), "train.npy", (">f4", "True", "(3, 2)"), train.as_flattened());
    let empty = save(folder.path(), "empty.npy", ("<f4", "True", "(0, 2)"), &[]);
    assert_eq!(run(&[&query, &train]).unwrap(), "0\t1\t5\n1\t0\t0.5\n");
    assert_eq!(run(&[&query, &train, "--norm", "l1"]).unwrap(), "0\t1\t7\n1\t0\t0.5\n");
    assert_eq!(run(&[&query, &train, "--ratio", "0.2"]).unwrap(), "1\t0\t0.5\n");
    assert_eq!(run(&[&query, &empty]).unwrap(), "");
}

#[test]
fn bad_input_gets_one_line() {
    let folder = TempDir::new().unwrap();
    let file = |name, dtype, shape| save(folder.path(), name, (dtype, "False", shape), &[0; 64]);
    let (good, floats) = (file("good.npy", "|u1", "(2, 32)"), file("floats.npy", "<f4", "(2, 8)"));
    let cases: [(&[&str], &str); 12] = [
        (&[&good, "no-such-file.npy"], "cannot read no-such-file.npy"),
        (&[&good, concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")], "not a .npy file"),
        (&[&good, folder.path().to_str().unwrap()], "cannot read"),
        (&[&good, &file("doubles.npy", "<f8", "(2, 4)")], "doubles.npy: its dtype is '<f8'"),
        (&[&good, &file("none.npy", "|O", "()")], "none.npy"),
        (&[&good, &file("flat.npy", "|u1", "(64,)")], "its shape is [64]"),
        (&[&good, &file("cut.npy", "|u1", "(1000000000000, 32)")], "ends before its 1000000000000x32 values"),
        (&[&good, &file("vast.npy", "|u1", "(4294967296, 4294967297)")], "vast.npy"),
        (&[&good, &file("short.npy", "|u1", "(4, 16)")], "its rows are 16 long"),
        (&[&good, &floats], "uint8, and the train rows are float32"),
        (&[&floats, &floats, "--norm", "hamming"], "Hamming"),
        (&[&good, &good, "--ratio", "75"], "invalid ratio: 75"),
    ];
    for (arguments, phrase) in cases {
        let message = run(arguments).unwrap_err();
        assert!(message.contains(phrase) && !message.contains('\n'), "{message}");
    }
}
