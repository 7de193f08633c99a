//! What a disk holds, and which part of that a power cut may take.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::record::{self, Event};

pub type File = Arc<Mutex<Content>>;

#[derive(Clone, Default)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub synced_bytes: usize,
    /// Room that the file holds without having written to it.
    pub allocated_bytes: u64,
    is_damaged: bool,
}

#[derive(Default)]
pub struct Files {
    folders: BTreeSet<PathBuf>,
    names: BTreeMap<PathBuf, File>,
    synced_names: BTreeMap<PathBuf, File>,
}

impl Files {
    pub fn create_folder(&mut self, folder: &Path) {
        self.folders.extend(folder.ancestors().map(Path::to_owned));
    }

    pub fn remove_folder(&mut self, folder: &Path) {
        self.folders.retain(|path| !path.starts_with(folder));
        self.names.retain(|path, _| !path.starts_with(folder));
        self.synced_names.retain(|path, _| !path.starts_with(folder));
    }

    pub fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.require(folder)?;
        let inside = self.names.keys().chain(&self.folders).filter(|path| path.parent() == Some(folder));
        let names: BTreeSet<String> = inside.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
        Ok(names.into_iter().collect())
    }

    pub fn get(&self, path: &Path) -> io::Result<File> {
        Ok(self.names.get(path).ok_or(io::ErrorKind::NotFound)?.clone())
    }

    pub fn link(&mut self, path: &Path, file: File) -> io::Result<()> {
        self.require(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
        self.names.insert(path.to_owned(), file);
        Ok(())
    }

    pub fn unlink(&mut self, path: &Path) -> io::Result<File> {
        Ok(self.names.remove(path).ok_or(io::ErrorKind::NotFound)?)
    }

    pub fn sync_folder(&mut self, folder: &Path) -> io::Result<()> {
        self.require(folder)?;
        self.synced_names.retain(|path, _| path.parent() != Some(folder));
        let inside = self.names.iter().filter(|(path, _)| path.parent() == Some(folder));
        self.synced_names.extend(inside.map(|(path, file)| (path.clone(), file.clone())));
        Ok(())
    }

    fn require(&self, folder: &Path) -> io::Result<()> {
        let exists = folder.as_os_str().is_empty() || self.folders.contains(folder);
        if exists { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub fn used_bytes(&self) -> u64 {
        self.names.values().map(|file| file.lock()).map(|file| file.bytes.len() as u64 + file.allocated_bytes).sum()
    }

    /// Each unsynced name is kept or undone by itself, and each unsynced tail is cut anywhere and may hold rubbish.
    pub fn lose_power(&mut self) {
        let paths: BTreeSet<_> = self.names.keys().chain(self.synced_names.keys()).cloned().collect();
        let mut survivors = BTreeMap::new();
        for path in paths {
            let (current, synced) = (self.names.get(&path), self.synced_names.get(&path));
            let is_lost = current.map(Arc::as_ptr) != synced.map(Arc::as_ptr) && fastrand::bool();
            if is_lost {
                record::inject(Event::LostName, &path);
            }
            if let Some(file) = if is_lost { synced } else { current } {
                let mut content = file.lock().clone();
                content.lose_power(&path);
                survivors.insert(path, Arc::new(Mutex::new(content)));
            }
        }
        (self.names, self.synced_names) = (survivors.clone(), survivors);
    }

    /// Flips a bit in a replica's file. Returns false if there is none.
    pub fn damage(&mut self) -> bool {
        let is_stored = |path: &Path| {
            path.extension().is_some_and(|it| it == "segment")
                || path.ends_with("manifest")
                || path.ends_with("catalog")
        };
        let files: Vec<_> = self.names.iter().filter(|(path, _)| is_stored(path)).collect();
        let Some((path, file)) = fastrand::choice(files) else { return false };
        let Content { bytes, is_damaged, .. } = &mut *file.lock();
        let Some(at) = fastrand::choice(0..bytes.len()) else { return false };
        bytes[at] ^= 1 << fastrand::u8(..8);
        *is_damaged = true;
        record::inject(Event::Damage, (path, at));
        true
    }

    pub fn has_damage(&self) -> bool {
        self.names.values().any(|file| file.lock().is_damaged)
    }

    pub fn copy(&self) -> Files {
        Files { folders: self.folders.clone(), names: self.names.clone(), synced_names: self.synced_names.clone() }
    }
}

impl Content {
    fn lose_power(&mut self, path: &Path) {
        if self.synced_bytes < self.bytes.len() {
            let kept_bytes = fastrand::usize(self.synced_bytes..=self.bytes.len());
            if fastrand::bool() {
                record::inject(Event::LostBytes, path);
                self.bytes.truncate(kept_bytes);
            } else {
                record::inject(Event::TornWrite, path);
                fastrand::fill(&mut self.bytes[kept_bytes..]);
            }
        }
        self.synced_bytes = self.bytes.len();
    }
}
