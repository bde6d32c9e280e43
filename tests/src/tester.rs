//! The device under test, and NVRTC's check of each kernel that the suite runs on it.

use std::cell::Cell;
use std::collections::HashSet;
use std::env;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex};

use gridfuse::__private::compile_cubin;
use gridfuse::{Device, Error, Mat, Pending, Pixel, Plan, PtrTraits, Result, Sink, explain, store};

use crate::skip;

/// `Device::best()`, opened once so that the tests share its kernels.
pub fn device() -> Tester {
    static BEST: LazyLock<Device> = LazyLock::new(|| Device::best().unwrap_or_else(|error| panic!("{error}")));
    Tester(BEST.clone())
}

/// A [`Device`] that also compiles each kernel for one of the architectures that `GRIDFUSE_COMPILE_KERNELS` lists.
#[derive(Clone)]
pub struct Tester(pub Device);

/// Whether a device is a CUDA GPU. Asking for its raw stream would change how it waits.
pub fn is_cuda(dev: &Device) -> bool {
    dev.to_string().starts_with("cuda")
}

impl Deref for Tester {
    type Target = Device;

    fn deref(&self) -> &Device {
        &self.0
    }
}

impl Tester {
    /// [`Device::run`].
    pub fn run<S: Sink>(&self, sinks: S) -> Result<S::Output> {
        compile_kernels(&sinks);
        self.0.run(sinks)
    }

    /// [`Device::submit`].
    pub fn submit<S: Sink>(&self, sinks: S) -> Result<Pending<S::Output>> {
        compile_kernels(&sinks);
        self.0.submit(sinks)
    }

    /// [`Device::eval`].
    pub fn eval<P: PtrTraits<Value: Pixel>>(&self, src: P) -> Result<Mat<P::Value>> {
        let mut result = self.0.eval(src)?;
        compile_kernels(&store(src, &mut result));
        Ok(result)
    }

    /// The pixels of an expression, on the host.
    pub fn pixels<P: PtrTraits<Value: Pixel>>(&self, src: P) -> Result<Vec<P::Value>> {
        self.eval(src)?.to_vec()
    }

    /// An image of one row.
    pub fn row<T: Pixel>(&self, pixels: &[T]) -> Result<Mat<T>> {
        self.upload((1, pixels.len()), pixels)
    }

    /// An image with `pixel(row, col)` at each position.
    pub fn image<T: Pixel>(&self, rows: usize, cols: usize, pixel: impl Fn(usize, usize) -> T) -> Result<Mat<T>> {
        self.upload((rows, cols), &(0..rows * cols).map(|i| pixel(i / cols, i % cols)).collect::<Vec<_>>())
    }
}

/// The architectures that `GRIDFUSE_COMPILE_KERNELS` lists.
pub fn architectures() -> &'static [u32] {
    static LISTED: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let list = env::var("GRIDFUSE_COMPILE_KERNELS").unwrap_or_default();
        let number = |name: &str| name.trim_start_matches("sm_").parse().expect("architectures such as `sm_75,sm_90`");
        list.split_terminator(',').map(number).collect()
    });
    &LISTED
}

thread_local! {
    static COMPILES: Cell<bool> = const { Cell::new(true) };
}

/// Runs a sweep of hundreds of kernels, and keeps them from NVRTC's check. It is on the CPU unless
/// `GRIDFUSE_SWEEP_EVERY_TYPE` asks for the device under test.
pub fn long_sweep(test: impl FnOnce(&Tester)) {
    COMPILES.set(false);
    test(&if env::var_os("GRIDFUSE_SWEEP_EVERY_TYPE").is_some() { device() } else { Tester(Device::cpu()) });
    COMPILES.set(true);
}

/// Compiles the kernels of these sinks for one of [`architectures`], unless that was done before.
pub fn compile_kernels<S: Sink>(sinks: &S) {
    if !architectures().is_empty() && COMPILES.get() {
        compile_once(explain(sinks));
    }
}

/// Architectures differ only in a few helpers, which many kernels share, so a kernel's hash picks one for it.
fn compile_once(plan: Result<Plan>) {
    static SEEN: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);
    // Sinks that `explain` refuses have no kernel, and the run that follows reports the error.
    let Ok(plan) = plan else { return };
    let source = plan.cuda_source();
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(source);
    if plan.launches() == 0 || !SEEN.lock().unwrap().insert(hash) {
        return;
    }
    let architecture = architectures()[hash as usize % architectures().len()];
    if let Err(error) = compile_cubin(source, architecture) {
        panic!("sm_{architecture}: {error}\n{source}");
    }
}

/// Whether the GPU is the emulator.
pub fn is_emulated() -> bool {
    env::var_os("GRIDFUSE_EMULATOR").is_some()
}

/// Whether NVRTC loads. If not, the calling test says that it was skipped, or fails under `GRIDFUSE_REQUIRE_NVRTC`.
pub fn have_nvrtc() -> bool {
    if is_emulated() {
        skip("the emulator stands in for NVRTC");
        return false;
    }
    match compile_cubin("", 75) {
        Err(error @ Error::CudaUnavailable { .. }) => {
            assert!(env::var_os("GRIDFUSE_REQUIRE_NVRTC").is_none(), "GRIDFUSE_REQUIRE_NVRTC is set, and {error}");
            skip(&error.to_string());
            false
        }
        _ => true,
    }
}

/// Asserts that a call fails with this variant of `Error`, and that the message has each of the phrases.
#[macro_export]
macro_rules! assert_refused {
    ($call:expr, $variant:ident $(, $phrase:expr)* $(,)?) => {
        match $call {
            Err(error @ gridfuse::Error::$variant { .. }) => {
                let phrases: &[&str] = &[$($phrase),*];
                let message = error.to_string();
                assert!(phrases.iter().all(|phrase| message.contains(phrase)), "`{message}` lacks one of {phrases:?}");
            }
            Err(error) => panic!("expected {}, found {error:?}", stringify!($variant)),
            Ok(_) => panic!("expected {}, but the call succeeded", stringify!($variant)),
        }
    };
}
