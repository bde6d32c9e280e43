//! CUDA source to a cubin or PTX, with NVRTC. None of this needs a driver.

mod library;
mod locate;
mod target;

use std::fmt;

use library::Nvrtc;
use target::Target;

use super::unavailable;
use crate::Result;
use crate::backend::ptx::may_lose_a_negation;

const OLDEST_VERSION: (u32, u32) = (12, 0);
/// From this release NVRTC can leave out the declarations of textures and of the runtime, which saves parsing them.
const FIRST_WITH_MINIMAL: (u32, u32) = (12, 4);
/// From this release NVRTC has a disk cache of its own, which would double ours.
const FIRST_WITH_CACHE: (u32, u32) = (12, 9);
/// Kernels need `__grid_constant__` and the memory model's loads and stores, which came with this architecture.
const OLDEST_ARCH: u32 = 70;
/// From this architecture two minima or maxima can be one instruction.
const FIRST_WITH_JOINED_EXTREMES: u32 = 90;
/// CUDA 13 dropped the GPUs before this one.
pub(super) const OLDEST_ARCH_OF_13: u32 = 75;

/// An NVRTC library, set up for one architecture.
pub(super) struct Compiler {
    nvrtc: &'static Nvrtc,
    target: Target,
    options: Vec<String>,
    may_lose_negations: bool,
}

impl Compiler {
    /// The first NVRTC that can compile for `arch` (90 is `sm_90`), and for a driver of that CUDA version.
    /// One that can make only PTX for it is the last resort.
    pub(super) fn find(arch: u32, driver: Option<(u32, u32)>) -> Result<Compiler> {
        if arch < OLDEST_ARCH {
            return Err(unavailable(format!(
                "the GPU is sm_{arch}, and gridfuse needs sm_{OLDEST_ARCH} (Volta) or later; use the CPU device"
            )));
        }
        let (mut rejected, mut last_resort) = (Vec::new(), None);
        for candidate in locate::candidates()? {
            match Nvrtc::load(&candidate).and_then(|nvrtc| Compiler::new(nvrtc, arch, driver)) {
                Ok(compiler) if compiler.target.is_ptx() => _ = last_resort.get_or_insert(compiler),
                Ok(compiler) => return Ok(compiler),
                Err(reason) => rejected.push(format!("{}: {reason}", candidate.display())),
            }
        }
        if let Some(compiler) = last_resort {
            return Ok(compiler);
        }
        let problem = if rejected.is_empty() {
            format!("NVRTC was not found (looked in {})", locate::PLACES)
        } else {
            format!("no usable NVRTC was found ({})", rejected.join("; "))
        };
        let needs_12 = arch < OLDEST_ARCH_OF_13 || driver.is_some_and(|(major, _)| major == 12);
        let wheel = if needs_12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
        Err(unavailable(format!(
            "{problem}; install the CUDA toolkit or run `pip install {wheel}`, or set {} to the library or its folder",
            locate::VARIABLE
        )))
    }

    fn new(nvrtc: &'static Nvrtc, arch: u32, driver: Option<(u32, u32)>) -> Result<Compiler, String> {
        let (major, minor) = nvrtc.version;
        if nvrtc.version < OLDEST_VERSION {
            return Err(format!("NVRTC {major}.{minor} is older than 12.0"));
        }
        if let Some((driver_major, driver_minor)) = driver.filter(|driver| driver.0 < major) {
            return Err(format!("NVRTC {major}.{minor} is too new for a CUDA {driver_major}.{driver_minor} driver"));
        }
        let unknown = format!("NVRTC {major}.{minor} does not know sm_{arch}");
        let Some(target) = Target::choose(arch, &nvrtc.architectures) else { return Err(unknown) };
        // A driver loads the cubins of all releases of its major version, but the PTX of none after its own.
        if let Some((driver_major, driver_minor)) = driver.filter(|&driver| target.is_ptx() && driver < nvrtc.version) {
            return Err(format!("{unknown}, and its PTX is too new for a CUDA {driver_major}.{driver_minor} driver"));
        }
        let mut options = vec![format!("--gpu-architecture={target}")];
        options.extend(
            ["--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true"].map(Into::into),
        );
        if nvrtc.version >= FIRST_WITH_MINIMAL {
            options.push("--minimal".into());
        }
        if nvrtc.version >= FIRST_WITH_CACHE {
            options.push("--no-cache".into());
        }
        Ok(Compiler {
            nvrtc,
            target,
            options,
            may_lose_negations: arch >= FIRST_WITH_JOINED_EXTREMES && !target.is_ptx(),
        })
    }

    /// A hash of everything that the code of `source` depends on.
    pub(super) fn fingerprint(&self, source: &str) -> blake3::Hash {
        let settings = format!("{:?} {:?} {:?}\n", self.nvrtc.version, self.nvrtc.build(), self.options);
        blake3::Hasher::new().update(settings.as_bytes()).update(source.as_bytes()).finalize()
    }

    pub(super) fn compile(&self, kernel: &str, source: &str) -> Result<Vec<u8>> {
        let _span = tracing::info_span!("compile", kernel, source_bytes = source.len()).entered();
        let mut compiled = self.nvrtc.compile(kernel, source, &self.options, self.target.is_ptx())?;
        if self.may_lose_negations && may_lose_a_negation(&compiled.ptx) {
            tracing::warn!(kernel, "it is assembled with no optimisation, since that could lose a negation");
            let options = [&self.options[..], &["--ptxas-options=-O0".into()]].concat();
            compiled = self.nvrtc.compile(kernel, source, &options, false)?;
        }
        Ok(compiled.cubin.unwrap_or(compiled.ptx))
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = self.nvrtc.version;
        write!(f, "NVRTC {major}.{minor} ({})", self.nvrtc.location().display())?;
        if self.target.is_ptx() { write!(f, ", by way of PTX for {}", self.target) } else { Ok(()) }
    }
}

/// Compiles `source` for `arch` (90 is `sm_90`) just as a device would. Needs NVRTC, but no driver.
#[doc(hidden)]
pub fn compile_cubin(source: &str, arch: u32) -> Result<Vec<u8>> {
    Compiler::find(arch, None)?.compile("kernel", source)
}
