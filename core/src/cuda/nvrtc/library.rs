//! One loaded NVRTC library.

use std::{
    error::Error as _,
    ffi::{CString, c_char, c_int, c_void},
    path::{Path, PathBuf},
    ptr,
};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use libloading::Library;
use parking_lot::Mutex;

use super::locate;
use crate::{Error, Result};

/// Declares the functions in use. cudarc binds the first library that has one of its names, and cannot be given a
/// path; so they go through cudarc when that is the library we chose, and straight to ours when it is not.
macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];

        #[allow(non_snake_case)]
        impl Nvrtc {$(
            unsafe fn $name(&self, $($argument: $type),*) -> Result<(), nvrtcResult> {
                type Signature = unsafe extern "C" fn($($type),*) -> nvrtcResult;
                // SAFETY: the signature is cudarc's, and the caller keeps NVRTC's rules for the arguments.
                let status = unsafe {
                    if self.bound_by_cudarc {
                        sys::$name($($argument),*)
                    } else {
                        let function = self.library.get::<Signature>(stringify!($name));
                        function.map_or(nvrtcResult::NVRTC_ERROR_INTERNAL_ERROR, |function| function($($argument),*))
                    }
                };
                status.result().map_err(|error| error.0)
            }
        )*}
    };
}

functions! {
    nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcCreateProgram(program: *mut nvrtcProgram, source: *const c_char, name: *const c_char, count: c_int,
        headers: *const *const c_char, header_names: *const *const c_char);
    nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char);
    nvrtcGetProgramLogSize(program: nvrtcProgram, bytes: *mut usize);
    nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
    nvrtcGetCUBINSize(program: nvrtcProgram, bytes: *mut usize);
    nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
    nvrtcDestroyProgram(program: *mut nvrtcProgram);
}

/// A library that stays loaded until the process ends.
pub(super) struct Nvrtc {
    path: PathBuf,
    pub(super) version: (u32, u32),
    pub(super) architectures: Vec<u32>,
    library: &'static Library,
    bound_by_cudarc: bool,
}

/// Loads a library for good: NVRTC does not expect to be unloaded.
pub(super) fn open(path: &Path) -> Result<&'static Library, String> {
    static OPEN: Mutex<Vec<(PathBuf, &'static Library)>> = Mutex::new(Vec::new());
    let mut open = OPEN.lock();
    if let Some((_, library)) = open.iter().find(|(known, _)| known == path) {
        return Ok(library);
    }
    // SAFETY: NVRTC's initialisers ask nothing of the caller, and the path comes from the user's own environment.
    let library = unsafe { Library::new(path) }
        .map_err(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string))?;
    let library = Box::leak(Box::new(library));
    open.push((path.to_owned(), library));
    Ok(library)
}

fn symbol(library: &Library, name: &str) -> Option<*const c_void> {
    // SAFETY: the address is only compared.
    unsafe { library.get::<*const c_void>(name) }.ok().map(|symbol| *symbol)
}

/// Whether cudarc's own search ends at `library`. One that is loaded answers to its name, wherever it came from.
fn is_bound_by_cudarc(library: &Library) -> bool {
    let built_for = cudarc::driver::sys::CUDA_VERSION / 1000;
    let names = ["libnvrtc.so".into(), format!("libnvrtc.so.{built_for}"), "libnvrtc.so.12".into()];
    let first = names.iter().find_map(|name| open(Path::new(name)).ok());
    first.is_some_and(|first| symbol(first, FUNCTIONS[0]) == symbol(library, FUNCTIONS[0]))
}

impl Nvrtc {
    /// Fails with the reason why `path` is no NVRTC.
    pub(super) fn load(path: &Path) -> Result<&'static Nvrtc, String> {
        static LOADED: Mutex<Vec<&'static Nvrtc>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock();
        if let Some(nvrtc) = loaded.iter().find(|nvrtc| nvrtc.path == path) {
            return Ok(nvrtc);
        }
        for builtins in locate::builtins_beside(path) {
            // If the one that NVRTC needs is missing, its log says so.
            let _ = open(&builtins);
        }
        let library = open(path)?;
        if let Some(missing) = FUNCTIONS.iter().find(|name| symbol(library, name).is_none()) {
            return Err(format!("it has no {missing}"));
        }
        // Once cudarc has bound a library it keeps it, even if a later one answers to an earlier name.
        let bound_by_cudarc = !loaded.iter().any(|nvrtc| nvrtc.bound_by_cudarc) && is_bound_by_cudarc(library);
        let mut nvrtc = Nvrtc { path: path.into(), version: (0, 0), architectures: vec![], library, bound_by_cudarc };
        nvrtc.ask_capabilities().map_err(|status| format!("it does not answer ({status:?})"))?;
        let nvrtc = Box::leak(Box::new(nvrtc));
        loaded.push(nvrtc);
        Ok(nvrtc)
    }

    /// Its file, as far as the loader tells: it may have been asked for a bare name.
    pub(super) fn location(&self) -> PathBuf {
        #[cfg(unix)]
        if let Some(address) = symbol(self.library, FUNCTIONS[0]).filter(|_| self.path.is_relative()) {
            // SAFETY: the record is plain data. The name that it gets is null, or lives as long as the library.
            unsafe {
                let mut found: libc::Dl_info = std::mem::zeroed();
                if libc::dladdr(address, &mut found) != 0 && !found.dli_fname.is_null() {
                    return std::ffi::CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned().into();
                }
            }
        }
        self.path.clone()
    }

    fn ask_capabilities(&mut self) -> Result<(), nvrtcResult> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the results go to locals, and the list has the length that NVRTC asks for.
        unsafe {
            self.nvrtcVersion(&mut major, &mut minor)?;
            self.nvrtcGetNumSupportedArchs(&mut count)?;
            let mut architectures = vec![0u32; count as usize];
            self.nvrtcGetSupportedArchs(architectures.as_mut_ptr().cast())?;
            self.architectures = architectures;
        }
        self.version = (major as u32, minor as u32);
        Ok(())
    }

    pub(super) fn compile(&self, kernel: &str, source: &str, options: &[String]) -> Result<Vec<u8>> {
        let failure = |log: String| Error::Compile { kernel: kernel.into(), log };
        let c_string = |text: &str| CString::new(text).map_err(|error| failure(error.to_string()));
        let (source, file) = (c_string(source)?, c_string(&format!("{kernel}.cu"))?);
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the program, which this thread alone uses and destroys once.
        unsafe {
            self.nvrtcCreateProgram(&mut program, source.as_ptr(), file.as_ptr(), 0, ptr::null(), ptr::null())
                .map_err(|status| failure(format!("{status:?}")))?;
            let cubin = self
                .nvrtcCompileProgram(program, options.len() as c_int, options.as_ptr())
                .and_then(|()| self.output(program, Self::nvrtcGetCUBINSize, Self::nvrtcGetCUBIN))
                .map_err(|status| {
                    let log = self.output(program, Self::nvrtcGetProgramLogSize, Self::nvrtcGetProgramLog);
                    let log = String::from_utf8_lossy(log.as_deref().unwrap_or_default());
                    failure(format!("{status:?}\n{}", log.trim_end_matches(['\0', '\n'])))
                });
            let _ = self.nvrtcDestroyProgram(&mut program);
            cubin
        }
    }

    /// # Safety
    ///
    /// `program` is live, and `fetch` writes as many bytes as `measure` reports.
    unsafe fn output(
        &self,
        program: nvrtcProgram,
        measure: unsafe fn(&Self, nvrtcProgram, *mut usize) -> Result<(), nvrtcResult>,
        fetch: unsafe fn(&Self, nvrtcProgram, *mut c_char) -> Result<(), nvrtcResult>,
    ) -> Result<Vec<u8>, nvrtcResult> {
        let mut length = 0;
        // SAFETY: the length goes to a local, and the buffer has that length.
        unsafe {
            measure(self, program, &mut length)?;
            let mut bytes = vec![0u8; length];
            fetch(self, program, bytes.as_mut_ptr().cast())?;
            Ok(bytes)
        }
    }
}
