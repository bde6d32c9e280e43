//! What the fault tests share.

pub mod child;
pub mod driver;
pub mod graph;
pub mod heap;
pub mod work;

use std::env;
use std::sync::{Mutex, MutexGuard, PoisonError};

use gridfuse::Device;
use gridfuse_tests::skip;

/// Held while a test runs. On a real GPU tests take turns, because some of them fill it.
pub struct Turn {
    _guard: Option<MutexGuard<'static, ()>>,
}

pub fn is_emulated() -> bool {
    env::var_os("GRIDFUSE_EMULATOR").is_some()
}

/// For a test that runs on a GPU or under the emulator. `None`, with a visible skip, elsewhere.
pub fn cuda() -> Option<Turn> {
    static TURN: Mutex<()> = Mutex::new(());
    if !env::var("GRIDFUSE_DEVICE").is_ok_and(|name| name.starts_with("cuda")) {
        skip("needs GRIDFUSE_DEVICE=cuda, or tests/emulator/run");
        return None;
    }
    Some(Turn { _guard: (!is_emulated()).then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner)) })
}

/// For a test that needs the emulator's checks, faults or counters.
pub fn emulator() -> Option<Turn> {
    if !is_emulated() {
        skip("needs the emulator: tests/emulator/run");
        return None;
    }
    cuda()
}

/// What is in use, each with the growth that is only noise.
pub fn memory_in_use(device: &Device) -> Vec<(&'static str, usize, usize)> {
    let mut levels = vec![("heap", heap::live_bytes(), 0)];
    if device.is_gpu() && is_emulated() {
        let counters = [c"device_bytes", c"host_bytes", c"modules", c"streams", c"events"];
        levels.extend(counters.map(|name| (name.to_str().unwrap(), driver::count(name), 0)));
    } else if device.is_gpu() {
        driver::enter_primary_context();
        let (free, total) = driver::memory_info();
        levels.push(("device", total - free, 64 << 20));
    }
    levels
}
