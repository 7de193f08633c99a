//! Files that are written once, from start to end, and then only read. Every call may block.
//!
//! A file survives a power cut only once its bytes are synced and so is the folder that names it.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// Paths are relative to the node's data folder.
pub trait Disk: Send + Sync {
    /// Makes the folder and any missing parents, durably.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;

    /// Removes the folder and all that it holds, durably, if it exists. A crash may leave any part of it.
    fn remove_folder(&self, folder: &Path) -> io::Result<()>;

    /// The names in a folder, sorted.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Starts a new file. No mapped file may have this path.
    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>>;

    /// Makes a file that takes this much of the disk, and whose contents mean nothing.
    fn allocate(&self, path: &Path, bytes: u64) -> io::Result<()>;

    /// Starts a file that has no name, and so is gone once it is dropped or the process ends.
    fn scratch(&self) -> io::Result<Box<dyn Scratch>>;

    /// The file's bytes, which stay readable after it is renamed or removed.
    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>>;

    /// Reads from the device, past any cache where the system allows. Only the file's end cuts the result short.
    fn read(&self, path: &Path, offset: u64, bytes_max: usize) -> io::Result<Vec<u8>>;

    /// Atomically replaces `to`, if it exists.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    /// Gives a finished file a second name, and syncs the file but not that name. A disk need not be able to.
    fn link(&self, _from: &Path, _to: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Makes the folder's new, renamed and removed names durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;

    fn usage(&self) -> io::Result<Usage>;

    fn free_bytes(&self) -> io::Result<u64> {
        Ok(self.usage()?.free_bytes)
    }

    /// Writes a whole file and syncs its bytes, but not its name.
    fn write_synced(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.create(path)?;
        file.append(bytes)?;
        file.sync()
    }
}

/// Of the whole file system, which other programs may share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub free_bytes: u64,
    pub total_bytes: u64,
}

/// Whether an operation failed only for lack of space, which harms nothing that is already stored.
pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

pub trait FileWriter: Send {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    fn sync(&mut self) -> io::Result<()>;
}

/// Nothing is buffered, so callers should write and read in large pieces.
pub trait Scratch: Send + Sync {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    /// Fills all of `into`.
    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()>;
}

pub trait Mapped: Send + Sync {
    /// The same slice for as long as this value lives.
    fn bytes(&self) -> &[u8];

    /// Brings a range into memory. Where the file is cut short or unreadable this fails, but touching the bytes would
    /// end the process.
    fn load(&self, _range: Range<usize>) -> io::Result<()> {
        Ok(())
    }

    /// Whether another program has written to the file since it was mapped, or since this last said so.
    fn has_changed(&self) -> bool {
        false
    }

    /// Gives back the memory that reading took. The bytes stay readable, and come from the file again when touched.
    fn release(&self) {}
}

impl Mapped for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }
}
