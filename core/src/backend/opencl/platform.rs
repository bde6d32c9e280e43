//! The devices that the installed drivers offer, and what each can do.

use std::sync::LazyLock;

use gridfuse_codegen::opencl::{Needs, OFFSET_BITS, Target};
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, Device,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use crate::{Error, Result};

/// Lists the features that every device is to do without.
const HIDDEN: &str = "GRIDFUSE_OPENCL_HIDE";
/// What the loader answers when it knows of no driver.
const NO_PLATFORM: i32 = -1001;
/// More would only let one group crowd out the others.
const MAX_LOCAL_BYTES: u64 = 48 << 10;
/// Some drivers state more than they take.
const MAX_PARAMETER_BYTES: usize = 1024;

/// What OpenCL 1.2 leaves optional.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Feature {
    Doubles,
    WideAtomics,
    ExactDivision,
}

impl Feature {
    pub const ALL: [Feature; 3] = [Feature::Doubles, Feature::WideAtomics, Feature::ExactDivision];

    pub fn name(self) -> &'static str {
        match self {
            Feature::Doubles => "fp64",
            Feature::WideAtomics => "int64_atomics",
            Feature::ExactDivision => "correctly_rounded_division",
        }
    }

    pub fn is_among(self, needs: Needs) -> bool {
        match self {
            Feature::Doubles => needs.doubles,
            // Sums of 64 bits are made of two atomics of 32.
            Feature::WideAtomics => false,
            Feature::ExactDivision => needs.exact_division,
        }
    }

    fn is_offered_by(self, device: &Device) -> opencl3::Result<bool> {
        let has = |wanted: &str| Ok(device.extensions()?.split(' ').any(|extension| extension == wanted));
        match self {
            Feature::Doubles => has("cl_khr_fp64"),
            Feature::WideAtomics => has("cl_khr_int64_base_atomics"),
            Feature::ExactDivision => Ok(device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0),
        }
    }
}

/// A device, and the answers to its queries.
pub(super) struct Offer {
    pub device: Device,
    pub name: String,
    /// The names and versions of its platform and its driver.
    pub driver: String,
    pub is_gpu: bool,
    pub missing: Vec<Feature>,
    pub keeps_subnormals: bool,
    pub target: Target,
    pub largest_buffer: u64,
}

impl Offer {
    fn new(platform: &Platform, device: Device) -> opencl3::Result<Offer> {
        let (hidden, mut missing) = (std::env::var(HIDDEN).unwrap_or_default(), Vec::new());
        for feature in Feature::ALL {
            if hidden.split(',').any(|name| name.trim() == feature.name()) || !feature.is_offered_by(&device)? {
                missing.push(feature);
            }
        }
        let group = device.max_work_item_sizes()?.into_iter().take(1).fold(device.max_work_group_size()?, usize::min);
        let target = Target {
            units: device.max_compute_units()?.max(1),
            group: 1 << group.clamp(1, 1 << 16).ilog2(),
            local_bytes: device.local_mem_size()?.min(MAX_LOCAL_BYTES) as u32,
            parameter_bytes: device.max_parameter_size()?.min(MAX_PARAMETER_BYTES) as u32,
        };
        Ok(Offer {
            name: device.name()?.trim().to_owned(),
            driver: format!("{}, {}, driver {}", platform.name()?, platform.version()?, device.driver_version()?),
            is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
            missing,
            keeps_subnormals: device.single_fp_config()? & CL_FP_DENORM != 0,
            target,
            largest_buffer: device.max_mem_alloc_size()?.min(1 << (OFFSET_BITS - 1)),
            device,
        })
    }
}

/// What was found, once for the process.
pub(super) struct Survey {
    /// GPUs come first. A device's place here is its number.
    pub offers: Vec<Offer>,
    /// A line for each platform or device that cannot be used.
    pub rejected: Vec<String>,
}

pub(super) fn survey() -> Result<&'static Survey> {
    static SURVEY: LazyLock<Result<Survey>> = LazyLock::new(look);
    SURVEY.as_ref().map_err(Error::clone)
}

pub(super) fn unavailable(reason: impl Into<String>) -> Error {
    Error::OpenClUnavailable { reason: reason.into() }
}

fn look() -> Result<Survey> {
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(unavailable("its library was not found; install a loader, such as `ocl-icd-libopencl1`"));
        }
        Err(ClError(NO_PLATFORM)) => Vec::new(),
        found => found.map_err(|error| unavailable(format!("clGetPlatformIDs failed: {error}")))?,
    };
    if platforms.is_empty() {
        return Err(unavailable("no driver is installed; install the one from your GPU's maker"));
    }
    let mut survey = Survey { offers: Vec::new(), rejected: Vec::new() };
    for platform in &platforms {
        if let Err(error) = survey.add(platform) {
            survey.rejected.push(format!("{}: a query failed: {error}", platform.name().unwrap_or_default()));
        }
    }
    survey.offers.sort_by_key(|offer| !offer.is_gpu);
    Ok(survey)
}

impl Survey {
    fn add(&mut self, platform: &Platform) -> opencl3::Result<()> {
        let devices = platform.get_devices(CL_DEVICE_TYPE_ALL)?;
        if devices.is_empty() {
            self.rejected.push(format!("{}: it has no device", platform.name()?));
        }
        for device in devices.into_iter().map(Device::new) {
            match obstacle(&device)? {
                Some(obstacle) => self.rejected.push(format!("{}: {obstacle}", device.name()?)),
                None => self.offers.push(Offer::new(platform, device)?),
            }
        }
        Ok(())
    }
}

/// Why no program at all could run on a device.
fn obstacle(device: &Device) -> opencl3::Result<Option<&'static str>> {
    let language = device.opencl_c_version()?;
    let has_longs = device.profile()? == "FULL_PROFILE" || device.extensions()?.contains("cles_khr_int64");
    let obstacles = [
        (!device.available()?, "it is not available"),
        (!device.compiler_available()?, "it has no compiler"),
        (["OpenCL C 1.0", "OpenCL C 1.1"].iter().any(|old| language.starts_with(old)), "it lacks OpenCL C 1.2"),
        (!has_longs, "it has no 64-bit integers"),
        (!device.endian_little()?, "it is big-endian"),
    ];
    Ok(obstacles.into_iter().find_map(|(applies, obstacle)| applies.then_some(obstacle)))
}
