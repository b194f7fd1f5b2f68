//! Compiled programs, kept in a folder that any number of processes share.
//!
//! Invariant: an entry appears whole under its name, and is never changed in place, so reading takes
//! no lock. Writers take turns at the ledger, which never says less than the entries hold.

use std::env;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::hash::{Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, SystemTime};

use itertools::Itertools;

use super::Client;
use crate::artifact::Artifact;
use crate::backend::{self, Options, Outline};
use crate::frontend::Module;
use crate::types::{Error, ErrorKind, Result, bytes_in_variable};

const FOLDER_VARIABLE: &str = "HLOOM_CACHE_DIR";
const LIMIT_VARIABLE: &str = "HLOOM_CACHE_LIMIT";
const DEFAULT_LIMIT: u64 = 2 << 30;

/// The file that holds the total size of the entries, and whose lock is the right to write.
const LEDGER: &str = "ledger";
const ENDING: &str = ".hloom";

/// A folder of compiled programs, in which a [`Client`] looks before it compiles.
///
/// An entry serves only the same program, options, target and build of hloom, wherever in its source
/// the ops are. A damaged entry is a
/// miss, and a failure to write one is ignored. Entries are native code: whoever can write to the
/// folder can run code in each process that uses it.
#[derive(Clone, Debug)]
pub struct DiskCache {
    folder: Arc<Path>,
    limit: u64,
}

impl DiskCache {
    /// The cache in `folder`, which is made if need be. Beyond `limit` bytes, the entries that have
    /// lain unused the longest are deleted.
    ///
    /// A folder is refused if everyone can write to it, or if it is neither the user's nor root's.
    pub fn open(folder: impl AsRef<Path>, limit: u64) -> Result<Self> {
        let folder = folder.as_ref();
        let trusted = trusted(folder).map_err(|error| error.in_file(folder))?;
        Ok(Self { folder: trusted.into(), limit })
    }

    /// The cache of the `hloom` command and the JAX plugin: `HLOOM_CACHE_LIMIT` bytes, or else 2 GiB,
    /// in `HLOOM_CACHE_DIR`, or else in `hloom` within the user's folder for caches.
    ///
    /// There is none if the limit is 0, or if no folder is named and the usual one cannot be had.
    pub fn from_env() -> Result<Option<Self>> {
        Self::from_env_or(None)
    }

    /// Likewise, with `folder` in place of the usual one.
    pub fn from_env_or(folder: Option<&Path>) -> Result<Option<Self>> {
        let path = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
        let usual = || path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")));
        let limit = bytes_in_variable(LIMIT_VARIABLE)?.map_or(DEFAULT_LIMIT, |it| it as u64);
        match path(FOLDER_VARIABLE) {
            _ if limit == 0 => Ok(None),
            Some(folder) => {
                Self::open(folder, limit).map(Some).map_err(|error| error.context(FOLDER_VARIABLE))
            }
            None if let Some(folder) = folder => Self::open(folder, limit).map(Some),
            None => Ok(usual().and_then(|caches| Self::open(caches.join("hloom"), limit).ok())),
        }
    }

    fn path(&self, outline: &Outline, options: &Options) -> Result<PathBuf> {
        let mut key = Digest(blake3::Hasher::new());
        (backend::identity(options)?, options, outline.digest.as_bytes()).hash(&mut key);
        Ok(self.folder.join(format!("{}{ENDING}", key.0.finalize())))
    }

    fn write(&self, path: &Path, artifact: &Artifact) -> Result<()> {
        let bytes = artifact.file_bytes()?;
        if bytes > self.limit {
            return Ok(());
        }
        let ledger = self.ledger()?;
        self.reserve(&ledger, bytes)?;
        artifact.write(path)
    }

    /// The locked ledger. A writer that has been suspended must not hold up the others for long.
    fn ledger(&self) -> Result<File> {
        let path = self.folder.join(LEDGER);
        let ledger =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        for _ in 0..1000 {
            match ledger.try_lock() {
                Ok(()) => return Ok(ledger),
                Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(1)),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        Err(Error::new(ErrorKind::Unavailable, "the cache is busy"))
    }

    /// Makes room for `bytes` more, and counts them. The ledger spares most writers from listing
    /// the folder.
    fn reserve(&self, ledger: &File, bytes: u64) -> Result<()> {
        let (room, mut word) = (self.limit - bytes, [0; 8]);
        let stated = ledger.read_exact_at(&mut word, 0).map(|()| u64::from_le_bytes(word));
        let total = match stated {
            Ok(total) if total <= room => total,
            _ => self.shrink_to(room.min(self.limit - self.limit / 8))?,
        };
        Ok(ledger.write_all_at(&(total + bytes).to_le_bytes(), 0)?)
    }

    /// Deletes the oldest entries, and no other file. Gives the size of those that are left.
    fn shrink_to(&self, room: u64) -> Result<u64> {
        let entries = fs::read_dir(&self.folder)?.filter_map(|file| {
            let file = file.ok()?;
            blake3::Hash::from_hex(file.file_name().to_str()?.strip_suffix(ENDING)?).ok()?;
            let metadata = file.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), file.path()))
        });
        let oldest_first = entries.sorted().collect_vec();
        let mut total = oldest_first.iter().map(|&(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in oldest_first {
            if total > room && fs::remove_file(path).is_ok() {
                total -= bytes;
            }
        }
        Ok(total)
    }
}

/// The folder's own path, which holds whatever becomes of links and of the working directory.
fn trusted(folder: &Path) -> Result<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let folder = folder.canonicalize()?;
    // SAFETY: the call takes nothing and cannot fail.
    let (user, metadata) = (unsafe { libc::geteuid() }, folder.metadata()?);
    if ![user, 0].contains(&metadata.uid()) || metadata.mode() & libc::S_IWOTH != 0 {
        let message = "other users can write to this folder, so it cannot be trusted with code";
        return Err(Error::new(ErrorKind::PermissionDenied, message));
    }
    Ok(folder)
}

impl Client {
    /// A program that is to be dumped has no place in the cache, since its passes must run.
    pub(super) fn entry(&self, module: &Module, options: &Options) -> Entry<'_> {
        let cache = self.disk_cache.as_ref().filter(|_| options.dump.is_none());
        Entry(cache.and_then(|cache| {
            let outline = Outline::of(module).ok()?;
            Some((cache, cache.path(&outline, options).ok()?, outline))
        }))
    }

    /// The same client, with this compile cache or with none.
    pub fn with_disk_cache(&self, disk_cache: Option<DiskCache>) -> Self {
        Self { disk_cache, ..self.clone() }
    }
}

/// Where one program is or would be, if anywhere.
pub(super) struct Entry<'a>(Option<(&'a DiskCache, PathBuf, Outline)>);

impl Entry<'_> {
    pub fn recall(&self) -> Option<Artifact> {
        let (_, path, outline) = self.0.as_ref()?;
        let artifact = Artifact::read(path).and_then(Artifact::checked).ok()?;
        // A cache that is only readable still serves.
        _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(outline.placed(artifact))
    }

    pub fn keep(&self, artifact: Artifact) -> Artifact {
        if let Some((cache, path, outline)) = &self.0 {
            // A full disk is no reason to lose the program.
            _ = cache.write(path, &outline.numbered(artifact.clone()));
        }
        artifact
    }
}

/// Lets `Hash` feed a hash that has no collisions, so that no option can be left out of a key.
struct Digest(blake3::Hasher);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.0.finalize().as_bytes()[..8])
    }
}
