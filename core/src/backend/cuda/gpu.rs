//! One GPU, shared by all of its streams.

use std::sync::{Arc, Weak};

use gridfuse_codegen::cuda::Chip;
use parking_lot::Mutex;

use super::{
    Properties, Stream,
    disk_cache::DiskCache,
    driver::{self, Context, Pool, Registry},
    nvrtc::Compiler,
};
use crate::Result;

/// A GPU with its memory pool, and a compiler that knows it.
pub(crate) struct Gpu {
    pub(super) context: Arc<Context>,
    pub(super) registry: Arc<Registry>,
    pub(super) pool: Arc<Pool>,
    pub(super) compiler: Compiler,
    pub(super) disk_cache: Option<DiskCache>,
    /// Held from the moment work is noted on a buffer until that work is enqueued. Two streams may write disjoint
    /// views of one buffer from two threads, so a lock for each stream would not do.
    pub(super) order: Mutex<()>,
    pub(super) streams: Mutex<Vec<Weak<Stream>>>,
    name: String,
    properties: Properties,
}

impl Gpu {
    /// How many GPUs the driver sees.
    pub(crate) fn count() -> Result<usize> {
        Ok(driver::initialize()?.gpus)
    }

    /// Opens a GPU, or shares it if it is open.
    pub(crate) fn open(ordinal: usize) -> Result<Arc<Gpu>> {
        static OPEN: Mutex<Vec<(usize, Weak<Gpu>)>> = Mutex::new(Vec::new());
        let mut open = OPEN.lock();
        if let Some(gpu) = open.iter().find(|entry| entry.0 == ordinal).and_then(|entry| entry.1.upgrade()) {
            gpu.context.check_alive()?;
            return Ok(gpu);
        }
        let gpu = Arc::new(Gpu::new(ordinal)?);
        open.retain(|entry| entry.0 != ordinal);
        open.push((ordinal, Arc::downgrade(&gpu)));
        Ok(gpu)
    }

    fn new(ordinal: usize) -> Result<Gpu> {
        let driver = driver::initialize()?;
        let context = Context::retain(driver, ordinal)?;
        let (properties, registry) = (context.properties()?, Registry::new(&context));
        Ok(Gpu {
            compiler: Compiler::find(properties.architecture(), Some(driver.version))?,
            pool: Pool::new(&registry)?,
            disk_cache: DiskCache::from_environment(),
            order: Mutex::new(()),
            streams: Mutex::default(),
            name: context.name()?,
            properties,
            registry,
            context,
        })
    }

    pub(crate) fn ordinal(&self) -> usize {
        self.context.ordinal()
    }

    /// The product name, such as `NVIDIA H100 80GB HBM3`.
    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// What the planner needs to know of it.
    pub(super) fn chip(&self) -> Chip {
        let Properties { multiprocessors, shared_bytes_per_block, major, minor, .. } = self.properties;
        Chip { multiprocessors, shared_bytes: shared_bytes_per_block, architecture: major * 10 + minor }
    }

    /// Notes which context this thread has, around calls into cudarc, which leaves its own current.
    #[cfg(feature = "cudarc")]
    pub(crate) fn save_current_context(&self) -> driver::SavedContext {
        self.context.save_current()
    }

    /// Whether a `CUcontext` is the one in use.
    #[cfg(feature = "cudarc")]
    pub(crate) fn has_context(&self, context: *mut std::ffi::c_void) -> bool {
        self.context.raw == context.cast()
    }
}
