//! Files that are written once, from start to end, and then only read. Every call may block.
//!
//! A file survives a power cut only once its bytes are synced and so is the folder that names it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Paths are relative to the node's data folder.
pub trait Disk: Send + Sync {
    /// Makes the folder and any missing parents, durably.
    fn create_folder(&self, folder: &Path) -> io::Result<()>;

    /// The names in a folder, sorted.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Starts a new file. No mapped file may have this path.
    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>>;

    /// The file's bytes, which stay readable after it is renamed or removed.
    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>>;

    /// Atomically replaces `to`, if it exists.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    fn remove(&self, path: &Path) -> io::Result<()>;

    /// Makes the folder's new, renamed and removed names durable.
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;

    /// Writes a whole file and syncs its bytes, but not its name.
    fn write_synced(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = self.create(path)?;
        file.append(bytes)?;
        file.sync()
    }
}

pub trait FileWriter: Send {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()>;

    fn sync(&mut self) -> io::Result<()>;
}

pub trait Mapped: Send + Sync {
    /// The same slice for as long as this value lives.
    fn bytes(&self) -> &[u8];

    /// Gives back the memory that reading took. The bytes stay readable, and come from the file again when touched.
    fn release(&self) {}
}

impl Mapped for Vec<u8> {
    fn bytes(&self) -> &[u8] {
        self
    }
}

pub struct SystemDisk {
    root: PathBuf,
}

impl SystemDisk {
    pub fn new(root: &Path) -> SystemDisk {
        SystemDisk { root: root.to_owned() }
    }
}

impl Disk for SystemDisk {
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.root.join(folder))?;
        folder.ancestors().try_for_each(|folder| self.sync_folder(folder))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = fs::read_dir(self.root.join(folder))?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
        let mut names = names.collect::<io::Result<Vec<String>>>()?;
        names.sort();
        Ok(names)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        Ok(Box::new(File::create(self.root.join(path))?))
    }

    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>> {
        let file = File::open(self.root.join(path))?;
        // SAFETY: the node holds a lock on its folder, and never changes a file that it has finished.
        Ok(Arc::new(unsafe { memmap2::Mmap::map(&file) }?))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(self.root.join(from), self.root.join(to))
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.root.join(path))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(self.root.join(folder))?.sync_all()
    }
}

impl FileWriter for File {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}

impl Mapped for memmap2::Mmap {
    fn bytes(&self) -> &[u8] {
        self
    }

    fn release(&self) {
        // SAFETY: the mapping is shared and read-only, so dropped pages come back from the file with the same bytes.
        // Refused advice only leaves the pages resident.
        let _ = unsafe { self.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}
