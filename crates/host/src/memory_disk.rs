//! A disk in memory that can lose power, fill up and be damaged, for tests.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::{Disk, FileWriter, Mapped, Scratch, Usage};

/// Clones are the same disk. A folder exists for as long as it holds a file.
#[derive(Clone, Default)]
pub struct MemoryDisk {
    names: Arc<Mutex<Names>>,
    volume: Arc<Volume>,
}

#[derive(Default)]
struct Names {
    current: BTreeMap<PathBuf, MemoryFile>,
    synced: BTreeMap<PathBuf, Arc<Mutex<Content>>>,
}

struct Volume {
    capacity_bytes: AtomicU64,
    used_bytes: AtomicU64,
}

/// As on a real disk, a file takes space for as long as it is named, open or mapped.
#[derive(Clone)]
struct MemoryFile {
    content: Arc<Mutex<Content>>,
    claim: Arc<Claim>,
}

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    synced_bytes: usize,
}

struct Claim {
    volume: Arc<Volume>,
    bytes: AtomicU64,
}

/// Later damage to the file does not reach this copy.
struct MappedCopy {
    bytes: Vec<u8>,
    _claim: Arc<Claim>,
}

impl MemoryDisk {
    /// A separate disk with what this one would hold after a power cut: only synced names, and only synced bytes.
    pub fn after_power_cut(&self) -> MemoryDisk {
        let survivor = MemoryDisk::default();
        for (path, content) in &self.names.lock().synced {
            let Content { bytes, synced_bytes } = &*content.lock();
            survivor.write_synced(path, &bytes[..*synced_bytes]).expect("a new disk has room");
        }
        let mut names = survivor.names.lock();
        names.synced = names.current.iter().map(|(path, file)| (path.clone(), file.content.clone())).collect();
        drop(names);
        survivor.set_capacity(self.volume.capacity_bytes.load(Relaxed));
        survivor
    }

    /// A write that would pass the capacity stores what fits, and fails. It may be set below what is in use.
    pub fn set_capacity(&self, bytes: u64) {
        self.volume.capacity_bytes.store(bytes, Relaxed);
    }

    pub fn used_bytes(&self) -> u64 {
        self.volume.used_bytes.load(Relaxed)
    }

    /// Damages a file in place, durably.
    pub fn overwrite(&self, path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
        let file = self.file(path).expect("the file to damage exists");
        let mut content = file.content.lock();
        change(&mut content.bytes);
        content.synced_bytes = content.bytes.len();
    }

    fn file(&self, path: &Path) -> io::Result<MemoryFile> {
        Ok(self.names.lock().current.get(path).ok_or(ErrorKind::NotFound)?.clone())
    }

    fn new_file(&self, path: Option<&Path>) -> MemoryFile {
        let claim = Arc::new(Claim { volume: self.volume.clone(), bytes: 0.into() });
        let file = MemoryFile { content: Arc::default(), claim };
        self.names.lock().current.extend(path.map(|path| (path.to_owned(), file.clone())));
        file
    }
}

impl Disk for MemoryDisk {
    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn remove_folder(&self, folder: &Path) -> io::Result<()> {
        let mut names = self.names.lock();
        names.current.retain(|path, _| !path.starts_with(folder));
        names.synced.retain(|path, _| !path.starts_with(folder));
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = self.names.lock();
        let inside = names.current.keys().filter_map(|path| path.strip_prefix(folder).ok()?.iter().next());
        Ok(inside.collect::<BTreeSet<_>>().iter().map(|name| name.to_string_lossy().into()).collect())
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        Ok(Box::new(self.new_file(Some(path))))
    }

    fn allocate(&self, path: &Path, bytes: u64) -> io::Result<()> {
        all_of(bytes, self.new_file(Some(path)).claim.grow(bytes))
    }

    fn scratch(&self) -> io::Result<Box<dyn Scratch>> {
        Ok(Box::new(self.new_file(None)))
    }

    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>> {
        let MemoryFile { content, claim } = self.file(path)?;
        Ok(Arc::new(MappedCopy { bytes: content.lock().bytes.clone(), _claim: claim }))
    }

    fn read(&self, path: &Path, offset: u64, bytes_max: usize) -> io::Result<Vec<u8>> {
        let file = self.file(path)?;
        let content = file.content.lock();
        let rest = content.bytes.get(offset as usize..).unwrap_or_default();
        Ok(rest[..rest.len().min(bytes_max)].to_vec())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut names = self.names.lock();
        let file = names.current.remove(from).ok_or(ErrorKind::NotFound)?;
        names.current.insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.names.lock().current.remove(path).ok_or(ErrorKind::NotFound)?;
        Ok(())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let Names { current, synced } = &mut *self.names.lock();
        synced.retain(|path, _| path.parent() != Some(folder));
        let inside = current.iter().filter(|(path, _)| path.parent() == Some(folder));
        synced.extend(inside.map(|(path, file)| (path.clone(), file.content.clone())));
        Ok(())
    }

    fn usage(&self) -> io::Result<Usage> {
        let total_bytes = self.volume.capacity_bytes.load(Relaxed);
        Ok(Usage { free_bytes: total_bytes.saturating_sub(self.used_bytes()), total_bytes })
    }
}

impl Default for Volume {
    fn default() -> Volume {
        Volume { capacity_bytes: (1 << 50).into(), used_bytes: 0.into() }
    }
}

impl Claim {
    /// Says how many of the bytes there was room for.
    fn grow(&self, wanted: u64) -> u64 {
        let capacity = self.volume.capacity_bytes.load(Relaxed);
        let granted = |used: u64| wanted.min(capacity.saturating_sub(used));
        let (Ok(used) | Err(used)) =
            self.volume.used_bytes.fetch_update(Relaxed, Relaxed, |used| Some(used + granted(used)));
        self.bytes.fetch_add(granted(used), Relaxed);
        granted(used)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.volume.used_bytes.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}

fn all_of(wanted: u64, granted: u64) -> io::Result<()> {
    if granted == wanted { Ok(()) } else { Err(ErrorKind::StorageFull.into()) }
}

impl FileWriter for MemoryFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let granted = self.claim.grow(bytes.len() as u64);
        self.content.lock().bytes.extend_from_slice(&bytes[..granted as usize]);
        all_of(bytes.len() as u64, granted)
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut content = self.content.lock();
        content.synced_bytes = content.bytes.len();
        Ok(())
    }
}

impl Scratch for MemoryFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        FileWriter::append(self, bytes)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let range = offset as usize..offset as usize + into.len();
        into.copy_from_slice(self.content.lock().bytes.get(range).ok_or(ErrorKind::UnexpectedEof)?);
        Ok(())
    }
}

impl Mapped for MappedCopy {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
