//! A store's folder: one manifest, and the segment files that it names.
//!
//! The manifest is replaced by a rename, and only once everything that it names is durable. Files are removed only
//! once a durable manifest no longer names them. So a crash or a failed write leaves the old state or the new one.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use stipple_host::{Disk, Mapped};

use crate::fault::{Fault, Result};
use crate::format::FileRecord;
use crate::manifest::{Checkpoint, MANIFEST_NAME, segment_name};
use crate::pages::{Cache, Mapping};
use crate::part::Part;
use crate::scrub::ScrubPlace;
use crate::segment::Segment;

const NEXT_MANIFEST_NAME: &str = "manifest.next";

pub(crate) const MISSING: &str = "it is missing";

/// Segments that have just been written, mapped from their files, by file number.
pub(crate) type Written = BTreeMap<u64, Arc<Segment>>;

/// The sizes of files, by number.
pub(crate) type Files = BTreeMap<u64, u64>;

pub(crate) enum Durable {
    Nothing,
    Manifest(Vec<u8>),
    /// A replacement failed midway, so a crash could leave either manifest.
    Doubtful,
}

pub(crate) struct Folder {
    disk: Arc<dyn Disk>,
    path: PathBuf,
    cache: Arc<Cache>,
    /// Where copies of new segments may be on the disk already.
    pub copies: Option<PathBuf>,
    pub durable: Durable,
    /// The files of the last manifest that is known to be durable.
    pub files: Files,
    /// Files that only a doubtful manifest names.
    doubtful_files: Vec<u64>,
    /// Files that no manifest names, and that are still to be removed.
    strays: BTreeSet<u64>,
    pub last_file: u64,
    /// That of the checkpoint in the durable manifest.
    pub sequence: u64,
    pub scrub_place: ScrubPlace,
}

impl Folder {
    /// Reads the last checkpoint, and removes whatever a crash left beside it.
    pub fn open(disk: Arc<dyn Disk>, path: &Path, cache: Arc<Cache>) -> Result<(Folder, Checkpoint)> {
        let mut folder = Folder {
            disk,
            path: path.to_owned(),
            cache,
            copies: None,
            durable: Durable::Nothing,
            files: Files::new(),
            doubtful_files: Vec::new(),
            strays: BTreeSet::new(),
            last_file: 0,
            sequence: 0,
            scrub_place: ScrubPlace::start(0),
        };
        folder.on("", |disk, path| disk.create_folder(path))?;
        // A killed process may have renamed the manifest and not yet made that durable.
        folder.sync()?;
        let names = folder.on("", |disk, path| disk.list(path))?;
        let number = |name: &String| name.split('.').next()?.parse().ok().filter(|&file| segment_name(file) == *name);
        let found: BTreeSet<u64> = names.iter().filter_map(number).collect();

        let (mut checkpoint, mut files) = (Checkpoint::default(), Files::new());
        if names.iter().any(|name| name == MANIFEST_NAME) {
            let manifest = folder.read(MANIFEST_NAME, 0, usize::MAX)?;
            checkpoint = Checkpoint::decode(&folder.display(MANIFEST_NAME), &manifest, |record| {
                let part = Part::new(folder.map_or_stand_in(record)?);
                part.file.store(record.number, Relaxed);
                files.insert(record.number, part.segment.stored_bytes() as u64);
                Ok(part)
            })?;
            folder.durable = Durable::Manifest(manifest);
        } else if !found.is_empty() {
            return Err(Fault::damaged(&folder.display(MANIFEST_NAME), MISSING));
        }
        folder.last_file = found.iter().chain(files.keys()).copied().max().unwrap_or(0);
        folder.strays = found.into_iter().filter(|file| !files.contains_key(file)).collect();
        folder.files = files;
        folder.remove_leftovers();
        Ok((folder, checkpoint))
    }

    /// Makes a checkpoint the durable state.
    pub fn write(&mut self, checkpoint: &Checkpoint) -> Result<Written> {
        self.try_write(checkpoint).inspect_err(|_| self.remove_leftovers())
    }

    fn try_write(&mut self, checkpoint: &Checkpoint) -> Result<Written> {
        let (mut files, mut written) = (Files::new(), Written::new());
        let manifest = checkpoint.encode(|part| {
            let mut file = part.file.load(Relaxed);
            if !self.files.contains_key(&file) && !files.contains_key(&file) {
                file = self.write_segment(&part.segment)?;
                written.insert(file, self.map(file)?);
                part.file.store(file, Relaxed);
            }
            files.insert(file, part.segment.stored_bytes() as u64);
            Ok(file)
        })?;
        self.replace_manifest(manifest, &written)?;
        self.sequence = checkpoint.sequence;
        let earlier = std::mem::replace(&mut self.files, files).into_keys().chain(self.doubtful_files.drain(..));
        self.strays.extend(earlier.filter(|file| !self.files.contains_key(file)));
        self.remove_strays();
        Ok(written)
    }

    /// The new file is a stray until a manifest names it.
    fn write_segment(&mut self, segment: &Segment) -> Result<u64> {
        if matches!(self.durable, Durable::Nothing) {
            // Segments without a manifest can then only mean that the manifest was lost.
            self.replace_manifest(Checkpoint::default().encode(|_| Ok(0))?, &Written::new())?;
        }
        let bytes = segment.bytes()?;
        self.last_file += 1;
        self.strays.insert(self.last_file);
        if let Some(copy) = self.copy_of(segment, &bytes) {
            if self.on(&segment_name(self.last_file), |disk, path| disk.link(&copy, path)).is_ok() {
                return Ok(self.last_file);
            }
            // That name may stand for the copy all the same, which must not be written over.
            self.last_file += 1;
            self.strays.insert(self.last_file);
        }
        self.on(&segment_name(self.last_file), |disk, path| disk.write_synced(path, &bytes))?;
        Ok(self.last_file)
    }

    /// A file among the copies that has the segment's bytes.
    fn copy_of(&self, segment: &Segment, bytes: &[u8]) -> Option<PathBuf> {
        let (folder, label) = (self.copies.as_ref()?, segment.copy_label()?);
        let path = folder.join(self.disk.list(folder).ok()?.into_iter().find(|name| name.contains(&label))?);
        let copy = self.disk.map(&path).ok()?;
        (copy.load(0..copy.bytes().len()).is_ok() && copy.bytes() == bytes).then_some(path)
    }

    /// `written` are the files that no earlier manifest named.
    pub fn replace_manifest(&mut self, manifest: Vec<u8>, written: &Written) -> Result<()> {
        self.on(NEXT_MANIFEST_NAME, |disk, path| disk.write_synced(path, &manifest))?;
        if !written.is_empty() {
            // A power cut could otherwise keep the rename and lose the new files' names.
            self.sync()?;
        }
        self.strays.retain(|file| !written.contains_key(file));
        self.doubtful_files.extend(written.keys());
        if !matches!(self.durable, Durable::Nothing) {
            self.durable = Durable::Doubtful;
        }
        self.on(NEXT_MANIFEST_NAME, |disk, path| disk.rename(path, &self.path.join(MANIFEST_NAME)))?;
        self.sync()?;
        self.durable = Durable::Manifest(manifest);
        Ok(())
    }

    pub fn remove_leftovers(&mut self) {
        self.remove(NEXT_MANIFEST_NAME);
        self.remove_strays();
    }

    /// One that cannot be removed does no harm, and is tried again after the next checkpoint.
    fn remove_strays(&mut self) {
        let strays = std::mem::take(&mut self.strays);
        self.strays = strays.into_iter().filter(|&file| !self.remove(&segment_name(file))).collect();
    }

    /// Says whether the file is gone.
    fn remove(&self, name: &str) -> bool {
        self.on(name, |disk, path| disk.remove(path)).err().is_none_or(|fault| fault.is_missing())
    }

    pub fn read(&self, name: &str, offset: usize, bytes_max: usize) -> Result<Vec<u8>> {
        self.on(name, |disk, path| disk.read(path, offset as u64, bytes_max))
    }

    fn map(&self, file: u64) -> Result<Arc<Segment>> {
        let name = segment_name(file);
        let file = self.on(&name, |disk, path| disk.map(path))?;
        self.open_segment(self.display(&name), file)
    }

    /// The pages that are read of it count against the cache.
    pub fn open_segment(&self, name: String, file: Arc<dyn Mapped>) -> Result<Arc<Segment>> {
        Segment::mapped(name, Mapping { file, cache: self.cache.clone() })
    }

    fn map_or_stand_in(&self, record: FileRecord) -> Result<Arc<Segment>> {
        let cause = match self.map(record.number) {
            Ok(segment) if segment.file_record(record.number) == record => return Ok(segment),
            Ok(_) => "it is not the file that the manifest names",
            Err(Fault::Damaged { cause, .. }) => cause,
            Err(fault) if fault.is_missing() => MISSING,
            Err(fault) => return Err(fault),
        };
        Segment::lost(self.display(&segment_name(record.number)), cause, record)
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
        operation(&*self.disk, &self.path_of(name)).map_err(|source| Fault::of_disk(self.display(name), source))
    }
}
