//! One loaded NVRTC library.

use std::{
    error::Error as _,
    ffi::{CStr, CString, c_char, c_int},
    path::{Path, PathBuf},
    ptr,
    sync::OnceLock,
};

use cudarc::nvrtc::sys::nvrtcProgram;
use libloading::Library;
use parking_lot::Mutex;

use super::locate;
use crate::{Error, Result};

/// An `nvrtcResult`. It is a number because cudarc's enum lacks the codes of newer releases.
type Status = c_int;

functions! {
    /// NVRTC's functions. cudarc cannot be given the path of a library.
    struct Api -> Status;
    nvrtcVersion(*mut c_int, *mut c_int);
    nvrtcGetNumSupportedArchs(*mut c_int);
    nvrtcGetSupportedArchs(*mut c_int);
    nvrtcCreateProgram(*mut nvrtcProgram, *const c_char, *const c_char, c_int, *const *const c_char,
        *const *const c_char);
    nvrtcCompileProgram(nvrtcProgram, c_int, *const *const c_char);
    nvrtcGetProgramLogSize(nvrtcProgram, *mut usize);
    nvrtcGetProgramLog(nvrtcProgram, *mut c_char);
    nvrtcGetCUBINSize(nvrtcProgram, *mut usize);
    nvrtcGetCUBIN(nvrtcProgram, *mut c_char);
    nvrtcGetPTXSize(nvrtcProgram, *mut usize);
    nvrtcGetPTX(nvrtcProgram, *mut c_char);
    nvrtcDestroyProgram(*mut nvrtcProgram);
}

/// A library that stays loaded until the process ends.
pub(super) struct Nvrtc {
    path: PathBuf,
    pub(super) version: (u32, u32),
    pub(super) architectures: Vec<u32>,
    build: OnceLock<String>,
    api: Api,
    status_name: unsafe extern "C" fn(Status) -> *const c_char,
}

#[derive(Default)]
pub(super) struct Compiled {
    /// With its closing NUL.
    pub(super) ptx: Vec<u8>,
    pub(super) cubin: Option<Vec<u8>>,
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
        let api = Api::resolve(library).map_err(|missing| format!("it has no {missing}"))?;
        // SAFETY: this is the function's signature in every release.
        let status_name =
            *unsafe { library.get("nvrtcGetErrorString") }.map_err(|_| "it has no nvrtcGetErrorString")?;
        let mut nvrtc = Nvrtc {
            path: path.into(),
            version: (0, 0),
            architectures: vec![],
            build: OnceLock::new(),
            api,
            status_name,
        };
        nvrtc.ask_capabilities().map_err(|status| format!("it does not answer ({status})"))?;
        let nvrtc = Box::leak(Box::new(nvrtc));
        loaded.push(nvrtc);
        Ok(nvrtc)
    }

    /// Its file, as far as the loader tells: it may have been asked for a bare name.
    pub(super) fn location(&self) -> PathBuf {
        #[cfg(unix)]
        if self.path.is_relative() {
            // SAFETY: the record is plain data. The name that it gets is null, or lives as long as the library.
            unsafe {
                let mut found: libc::Dl_info = std::mem::zeroed();
                if libc::dladdr(self.api.nvrtcVersion as *const _, &mut found) != 0 && !found.dli_fname.is_null() {
                    return CStr::from_ptr(found.dli_fname).to_string_lossy().into_owned().into();
                }
            }
        }
        self.path.clone()
    }

    /// Fails with the name of a status that is not success.
    fn check(&self, status: Status) -> Result<(), String> {
        match status {
            0 => Ok(()),
            // SAFETY: NVRTC has a static string for every number.
            _ => Err(unsafe { CStr::from_ptr((self.status_name)(status)) }.to_string_lossy().into()),
        }
    }

    fn ask_capabilities(&mut self) -> Result<(), String> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the results go to locals, and the list has the length that NVRTC asks for.
        unsafe {
            self.check((self.api.nvrtcVersion)(&mut major, &mut minor))?;
            self.check((self.api.nvrtcGetNumSupportedArchs)(&mut count))?;
            let mut architectures = vec![0u32; count as usize];
            self.check((self.api.nvrtcGetSupportedArchs)(architectures.as_mut_ptr().cast()))?;
            self.architectures = architectures;
        }
        self.version = (major as u32, minor as u32);
        Ok(())
    }

    /// Text that differs between patch releases. No function gives their number, but it heads the PTX of any program.
    pub(super) fn build(&self) -> &str {
        // If this fails, so does every real compile, which says why.
        let header = || self.compile("empty", "", &[], true).unwrap_or_default().ptx;
        self.build.get_or_init(|| String::from_utf8_lossy(&header()).into())
    }

    /// There is no cubin if the options ask for PTX.
    pub(super) fn compile(&self, kernel: &str, source: &str, options: &[String], to_ptx: bool) -> Result<Compiled> {
        let failure = |log: String| Error::Compile { kernel: kernel.into(), log };
        let c_string = |text: &str| CString::new(text).map_err(|error| failure(error.to_string()));
        let (source, file) = (c_string(source)?, c_string(&format!("{kernel}.cu"))?);
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (api, mut program) = (&self.api, ptr::null_mut());
        // SAFETY: the strings outlive the program, which this thread alone uses and destroys once.
        unsafe {
            let created =
                (api.nvrtcCreateProgram)(&mut program, source.as_ptr(), file.as_ptr(), 0, ptr::null(), ptr::null());
            self.check(created).map_err(failure)?;
            let image = self
                .check((api.nvrtcCompileProgram)(program, options.len() as c_int, options.as_ptr()))
                .and_then(|()| {
                    let cubin = (!to_ptx).then(|| self.output(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN));
                    let ptx = self.output(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX)?;
                    Ok(Compiled { ptx, cubin: cubin.transpose()? })
                })
                .map_err(|status| {
                    let log = self.output(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
                    let log = String::from_utf8_lossy(log.as_deref().unwrap_or_default());
                    failure(format!("{status}\n{}", log.trim_end_matches(['\0', '\n'])))
                });
            (api.nvrtcDestroyProgram)(&mut program);
            image
        }
    }

    /// # Safety
    ///
    /// `program` is live, and `fetch` writes as many bytes as `measure` reports.
    unsafe fn output(
        &self,
        program: nvrtcProgram,
        measure: unsafe extern "C" fn(nvrtcProgram, *mut usize) -> Status,
        fetch: unsafe extern "C" fn(nvrtcProgram, *mut c_char) -> Status,
    ) -> Result<Vec<u8>, String> {
        let mut length = 0;
        // SAFETY: the length goes to a local, and the buffer has that length.
        unsafe {
            self.check(measure(program, &mut length))?;
            let mut bytes = vec![0u8; length];
            self.check(fetch(program, bytes.as_mut_ptr().cast()))?;
            Ok(bytes)
        }
    }
}
