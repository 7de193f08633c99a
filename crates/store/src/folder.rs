//! A store's folder: one manifest, and the segment files that it names.
//!
//! The manifest is replaced by a rename, and only once everything that it names is durable. Files are removed only
//! once a durable manifest no longer names them. So a crash leaves the old state or the new one.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use stipple_host::Disk;

use crate::fault::{Fault, Result};
use crate::manifest::{Checkpoint, MANIFEST_NAME, segment_name};
use crate::pages::{Cache, Mapping};
use crate::part::Part;
use crate::segment::Segment;

const NEXT_MANIFEST_NAME: &str = "manifest.next";

/// Segments that have just been written, mapped from their files, by file number.
pub(crate) type Written = BTreeMap<u64, Arc<Segment>>;

pub(crate) struct Folder {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    cache: Arc<Cache>,
    /// The files that the durable manifest names.
    files: BTreeSet<u64>,
    last_file: u64,
    /// That of the checkpoint in the durable manifest.
    pub sequence: u64,
}

impl Folder {
    /// Reads the last checkpoint, and removes whatever a crash left beside it.
    pub fn open(disk: Arc<dyn Disk>, path: &Path, cache: Arc<Cache>) -> Result<(Folder, Checkpoint)> {
        let mut folder =
            Folder { disk, path: path.to_owned(), cache, files: BTreeSet::new(), last_file: 0, sequence: 0 };
        folder.on("", |disk, path| disk.create_folder(path))?;
        // A killed process may have renamed the manifest and not yet made that durable.
        folder.sync()?;
        let names = folder.on("", |disk, path| disk.list(path))?;
        let (mut checkpoint, mut files) = (Checkpoint::default(), BTreeSet::new());
        if names.iter().any(|name| name == MANIFEST_NAME) {
            let manifest = folder.on(MANIFEST_NAME, |disk, path| disk.map(path))?;
            checkpoint = Checkpoint::decode(&folder.display(MANIFEST_NAME), manifest.bytes(), |file| {
                let part = Part::new(folder.map(file)?);
                part.file.store(file, Relaxed);
                files.insert(file);
                Ok(part)
            })?;
        }
        for name in &names {
            let file = name.split('.').next().and_then(|stem| stem.parse().ok()).filter(|&n| segment_name(n) == *name);
            folder.last_file = folder.last_file.max(file.unwrap_or(0));
            if name == NEXT_MANIFEST_NAME || file.is_some_and(|file| !files.contains(&file)) {
                folder.on(name, |disk, path| disk.remove(path))?;
            }
        }
        folder.files = files;
        Ok((folder, checkpoint))
    }

    /// Makes a checkpoint the durable state.
    pub fn write(&mut self, checkpoint: &Checkpoint) -> Result<Written> {
        let (mut files, mut written) = (BTreeSet::new(), Written::new());
        let manifest = checkpoint.encode(|part| {
            let mut file = part.file.load(Relaxed);
            if !self.files.contains(&file) && !files.contains(&file) {
                self.last_file += 1;
                file = self.last_file;
                let bytes = part.segment.bytes()?;
                self.on(&segment_name(file), |disk, path| disk.write_synced(path, &bytes))?;
                written.insert(file, self.map(file)?);
                part.file.store(file, Relaxed);
            }
            files.insert(file);
            Ok(file)
        })?;
        self.on(NEXT_MANIFEST_NAME, |disk, path| disk.write_synced(path, &manifest))?;
        if !written.is_empty() {
            // A power cut could otherwise keep the rename and lose the new files' names.
            self.sync()?;
        }
        self.on(NEXT_MANIFEST_NAME, |disk, path| disk.rename(path, &self.path.join(MANIFEST_NAME)))?;
        self.sync()?;
        self.sequence = checkpoint.sequence;
        for &dead in std::mem::replace(&mut self.files, files).difference(&self.files) {
            self.on(&segment_name(dead), |disk, path| disk.remove(path))?;
        }
        Ok(written)
    }

    fn map(&self, file: u64) -> Result<Arc<Segment>> {
        let name = segment_name(file);
        let file = self.on(&name, |disk, path| disk.map(path))?;
        Segment::mapped(self.display(&name), Mapping { file, cache: self.cache.clone() })
    }

    fn sync(&self) -> Result<()> {
        self.on("", |disk, path| disk.sync_folder(path))
    }

    fn path_of(&self, name: &str) -> PathBuf {
        if name.is_empty() { self.path.clone() } else { self.path.join(name) }
    }

    fn display(&self, name: &str) -> String {
        self.path_of(name).display().to_string()
    }

    /// Runs a disk operation on a file, or on the folder if `name` is empty, so that a failure names it.
    fn on<T>(&self, name: &str, operation: impl FnOnce(&dyn Disk, &Path) -> io::Result<T>) -> Result<T> {
        operation(&*self.disk, &self.path_of(name)).map_err(|source| Fault::Disk { file: self.display(name), source })
    }
}
