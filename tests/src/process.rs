//! Skipping a test visibly, and running one in a process of its own.

use std::io::Write;
use std::process::Command;
use std::{env, io, thread};

/// libtest names each test's thread after the test.
fn test_name() -> String {
    thread::current().name().unwrap_or_default().to_owned()
}

/// Says that the calling test was skipped. Unlike `eprintln!`, this gets past libtest's capture.
pub fn skip(reason: &str) {
    let line = format!("SKIPPED {}: {reason}\n", test_name());
    io::stderr().write_all(line.as_bytes()).expect("writing to stderr");
}

/// Runs the calling test again in a process of its own, with these variables set, and there calls `body`.
/// For tests of the environment, and of counters that other tests would move.
pub fn alone<E>(variables: &[(&str, &str)], body: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
    const CHILD: &str = "GRIDFUSE_TEST_ALONE";
    if env::var_os(CHILD).is_some() {
        return body();
    }
    let output = Command::new(env::current_exe().expect("the path of the test binary"))
        .args([&test_name(), "--exact", "--include-ignored", "--test-threads=2"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .expect("starting the test binary");
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && stdout.contains(" 1 passed"), "{}\n{stdout}\n{stderr}", output.status);
    io::stderr().write_all(stderr.as_bytes()).expect("writing to stderr");
    Ok(())
}
