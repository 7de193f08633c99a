//! A disk in memory that can lose power, for tests of crash safety.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Disk, FileWriter, Mapped};

/// Clones are the same disk.
#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<Names>>);

#[derive(Default)]
struct Names {
    current: BTreeMap<PathBuf, MemoryFile>,
    synced: BTreeMap<PathBuf, MemoryFile>,
}

#[derive(Clone, Default)]
struct MemoryFile(Arc<Mutex<Content>>);

#[derive(Default)]
struct Content {
    bytes: Vec<u8>,
    synced_bytes: usize,
}

impl MemoryDisk {
    /// A separate disk with what this one would hold after a power cut: only synced names, and only synced bytes.
    pub fn after_power_cut(&self) -> MemoryDisk {
        let survivor = |(path, file): (&PathBuf, &MemoryFile)| {
            let Content { bytes, synced_bytes } = &*file.0.lock();
            let content = Content { bytes: bytes[..*synced_bytes].to_vec(), synced_bytes: *synced_bytes };
            (path.clone(), MemoryFile(Arc::new(Mutex::new(content))))
        };
        let synced: BTreeMap<_, _> = self.0.lock().synced.iter().map(survivor).collect();
        MemoryDisk(Arc::new(Mutex::new(Names { current: synced.clone(), synced })))
    }
}

impl Disk for MemoryDisk {
    fn create_folder(&self, _: &Path) -> io::Result<()> {
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = self.0.lock();
        let inside = names.current.keys().filter(|path| path.parent() == Some(folder));
        Ok(inside.filter_map(|path| Some(path.file_name()?.to_string_lossy().into())).collect())
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        let file = MemoryFile::default();
        self.0.lock().current.insert(path.to_owned(), file.clone());
        Ok(Box::new(file))
    }

    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>> {
        let names = self.0.lock();
        let bytes = names.current.get(path).ok_or(io::ErrorKind::NotFound)?.0.lock().bytes.clone();
        Ok(Arc::new(bytes))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut names = self.0.lock();
        let file = names.current.remove(from).ok_or(io::ErrorKind::NotFound)?;
        names.current.insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.0.lock().current.remove(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let Names { current, synced } = &mut *self.0.lock();
        synced.retain(|path, _| path.parent() != Some(folder));
        let inside = current.iter().filter(|(path, _)| path.parent() == Some(folder));
        synced.extend(inside.map(|(path, file)| (path.clone(), file.clone())));
        Ok(())
    }
}

impl FileWriter for MemoryFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.lock().bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn sync(&mut self) -> io::Result<()> {
        let mut content = self.0.lock();
        content.synced_bytes = content.bytes.len();
        Ok(())
    }
}
