//! Compiled kernels on disk. Any trouble here costs a compile and nothing else.
//!
//! An entry is a cubin, PTX or an OpenCL binary, followed by its checksum. The checksum is keyed with the entry's name, so an entry that
//! was made for another source, compiler or GPU fails it just as a damaged one does.

use std::{
    env, fmt,
    fs::{self, DirBuilder, File, Metadata},
    io::{self, Read, Write},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use blake3::Hash;
use etcetera::BaseStrategy;

const DEFAULT_MAX_MB: f64 = 256.0;
const ENTRY_SUFFIX: &str = ".cubin";
const PARTIAL_SUFFIX: &str = ".partial";
/// A partial file of this age was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(600);

pub(super) struct DiskCache {
    folder: PathBuf,
    max_bytes: u64,
}

/// The place of one kernel, whether or not it is there.
pub(super) struct Entry<'a> {
    cache: &'a DiskCache,
    key: Hash,
}

impl DiskCache {
    /// `None` if the cache is turned off, or the user has no cache folder.
    pub(super) fn from_environment() -> Option<DiskCache> {
        let max_mb = env::var("GRIDFUSE_CACHE_MAX_MB").ok().and_then(|text| text.trim().parse::<f64>().ok());
        let max_bytes = (max_mb.filter(|mb| *mb >= 0.0).unwrap_or(DEFAULT_MAX_MB) * f64::from(1 << 20)) as u64;
        let root = match env::var_os("GRIDFUSE_CACHE_DIR").filter(|folder| !folder.is_empty()) {
            Some(folder) => std::path::absolute(folder).ok()?,
            None => etcetera::choose_base_strategy().ok()?.cache_dir().join("gridfuse"),
        };
        // A folder of our own inside it: the one that the user names may be shared, or hold other things.
        (max_bytes > 0).then(|| DiskCache { folder: root.join("kernels"), max_bytes })
    }

    pub(super) fn entry(&self, key: Hash) -> Entry<'_> {
        Entry { cache: self, key }
    }

    fn create_folder(&self) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.folder)?;
        self.check_folder()
    }

    fn check_folder(&self) -> io::Result<()> {
        check_private(&fs::metadata(&self.folder)?)
    }

    /// Removes abandoned files and, if the folder is over its cap, the entries that were used longest ago.
    fn evict(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for file in fs::read_dir(&self.folder)?.flatten() {
            let name = file.file_name();
            let has_suffix = |suffix: &str| name.as_encoded_bytes().ends_with(suffix.as_bytes());
            // Another process may be evicting too, so a file can vanish at any point.
            let Ok(metadata) = file.metadata() else { continue };
            let used = metadata.modified()?;
            if has_suffix(PARTIAL_SUFFIX) && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                let _ = fs::remove_file(file.path());
            } else if has_suffix(ENTRY_SUFFIX) || has_suffix(PARTIAL_SUFFIX) {
                files.push((used, metadata.len(), name));
            }
        }
        let mut total: u64 = files.iter().map(|file| file.1).sum();
        files.sort_unstable();
        for (_, bytes, name) in files {
            if total <= self.max_bytes {
                break;
            }
            let _ = fs::remove_file(self.folder.join(name));
            total -= bytes;
        }
        Ok(())
    }
}

impl fmt::Display for DiskCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, up to {} MB", self.folder.display(), self.max_bytes as f64 / f64::from(1 << 20))?;
        match self.check_folder() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => write!(f, "; not in use: {error}"),
            _ => Ok(()),
        }
    }
}

impl Entry<'_> {
    pub(super) fn read(&self) -> Option<Vec<u8>> {
        let _span = tracing::debug_span!("cache_read", key = %self.key).entered();
        self.try_read().inspect_err(|error| tracing::debug!(%error, "miss")).ok()
    }

    pub(super) fn write(&self, image: &[u8]) {
        let _span = tracing::debug_span!("cache_write", key = %self.key, bytes = image.len()).entered();
        if let Err(error) = self.try_write(image) {
            tracing::debug!(%error, "not cached");
        }
    }

    fn path(&self) -> PathBuf {
        self.cache.folder.join(format!("{}{ENTRY_SUFFIX}", self.key))
    }

    fn checksum(&self, image: &[u8]) -> Hash {
        blake3::keyed_hash(self.key.as_bytes(), image)
    }

    fn try_read(&self) -> io::Result<Vec<u8>> {
        self.cache.check_folder()?;
        let file = File::open(self.path())?;
        check_private(&file.metadata()?)?;
        let mut bytes = Vec::new();
        (&file).take(self.cache.max_bytes).read_to_end(&mut bytes)?;
        let checksum = bytes.split_off(bytes.len().saturating_sub(blake3::OUT_LEN));
        if self.checksum(&bytes) != *checksum {
            return Err(io::Error::other("wrong checksum"));
        }
        // Eviction goes by this time. In a read-only cache it stays as it is.
        let _ = file.set_modified(SystemTime::now());
        Ok(bytes)
    }

    // No `fsync`: an entry that a power cut tears fails its checksum.
    fn try_write(&self, image: &[u8]) -> io::Result<()> {
        if (image.len() + blake3::OUT_LEN) as u64 > self.cache.max_bytes {
            return Err(io::Error::other("larger than the whole cache"));
        }
        self.cache.create_folder()?;
        let mut file = tempfile::Builder::new().suffix(PARTIAL_SUFFIX).tempfile_in(&self.cache.folder)?;
        file.write_all(image)?;
        file.write_all(self.checksum(image).as_bytes())?;
        file.persist(self.path())?;
        self.cache.evict()
    }
}

/// Entries are code that this process will run, so nobody else may have been able to write them.
#[cfg(unix)]
fn check_private(metadata: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no arguments and cannot fail.
    if metadata.uid() != unsafe { libc::geteuid() } || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("another user can write it"));
    }
    Ok(())
}

/// A user's cache folder inherits an access list that keeps other users out.
#[cfg(not(unix))]
fn check_private(_: &Metadata) -> io::Result<()> {
    Ok(())
}
