//! A folder of backups, which share their segments.
//!
//! ```text
//! 000001.backup            "STIPPLEB" version:u32 BSON xxh3-128 of all that comes before
//! segments/HASH.segment    a segment as a shard stored it, named by its xxh3-128
//! ```
//!
//! A file gets its name only once its bytes are synced, and a manifest only once its segments' names are. So a backup
//! is either whole or absent, wherever the writer stops. Every read checks the hash, and every error names its file.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use stipple_client::backup::{Accounts, Definition, PinnedSegment};
use stipple_store::content_hash;

use crate::folder::create_durably;

const MAGIC: &[u8; 8] = b"STIPPLEB";
const VERSION: u32 = 1;
const SEGMENT_FOLDER: &str = "segments";
const MANIFEST_SUFFIX: &str = ".backup";
const SEGMENT_SUFFIX: &str = ".segment";
const PARTIAL_SUFFIX: &str = ".partial";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// Tells this backup from any other, in any folder.
    pub id: bson::oid::ObjectId,
    pub taken: bson::DateTime,
    pub collections: Vec<Saved>,
    pub accounts: Option<Accounts>,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    pub definition: Definition,
    pub segments: Vec<PinnedSegment>,
    #[serde(default)]
    pub zone_rules: Vec<bson::Document>,
}

impl Manifest {
    pub fn segments(&self) -> impl Iterator<Item = &PinnedSegment> {
        self.collections.iter().flat_map(|collection| &collection.segments)
    }

    pub fn documents(&self) -> u64 {
        self.collections.iter().map(Saved::documents).sum()
    }
}

impl Saved {
    pub fn documents(&self) -> u64 {
        self.segments.iter().map(|segment| segment.documents).sum()
    }
}

/// Holds the folder's lock: a writer's is exclusive, and readers share theirs.
pub struct Archive {
    folder: PathBuf,
    handle: File,
}

impl Archive {
    pub fn open_to_write(folder: &Path) -> Result<Archive> {
        let made = create_durably(folder).and_then(|()| create_durably(&folder.join(SEGMENT_FOLDER)));
        made.with_context(|| format!("cannot make {}", folder.display()))?;
        Archive::open(folder, File::try_lock)
    }

    pub fn open_to_read(folder: &Path) -> Result<Archive> {
        Archive::open(folder, File::try_lock_shared)
    }

    fn open(folder: &Path, lock: fn(&File) -> Result<(), TryLockError>) -> Result<Archive> {
        let handle = File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
        match lock(&handle) {
            Err(TryLockError::WouldBlock) => bail!("{} is in use by another backup or restore", folder.display()),
            locked => locked.with_context(|| format!("cannot lock {}", folder.display()))?,
        }
        Ok(Archive { folder: folder.to_owned(), handle })
    }

    /// Of the backups, oldest first.
    pub fn numbers(&self) -> Result<BTreeSet<u32>> {
        let number = |name: &String| name.strip_suffix(MANIFEST_SUFFIX)?.parse().ok();
        Ok(names(&self.folder)?.iter().filter_map(number).collect())
    }

    pub fn manifest(&self, number: u32) -> Result<Manifest> {
        let path = self.manifest_path(number);
        let bytes = read(&path)?;
        let covered = bytes.split_last_chunk().filter(|(covered, hash)| content_hash(covered).to_be_bytes() == **hash);
        let header = covered.and_then(|(covered, _)| covered.strip_prefix(MAGIC)?.split_first_chunk());
        let (version, body) = header.with_context(|| damaged(&path))?;
        let version = u32::from_le_bytes(*version);
        ensure!(version == VERSION, "{} has format {version}, and this Stipple reads {VERSION}", path.display());
        bson::deserialize_from_slice(body).with_context(|| format!("cannot read {}", path.display()))
    }

    /// Publishes a backup whose segments are all here, and returns its number.
    pub fn add_manifest(&self, manifest: &Manifest) -> Result<u32> {
        let segments = self.folder.join(SEGMENT_FOLDER);
        let synced = File::open(&segments).and_then(|folder| folder.sync_all());
        synced.with_context(|| format!("cannot sync {}", segments.display()))?;
        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes(), &bson::serialize_to_vec(manifest)?].concat();
        bytes.extend(content_hash(&bytes).to_be_bytes());
        let last = self.numbers()?.pop_last().unwrap_or(0);
        let number = last.checked_add(1).with_context(|| format!("no backup can follow number {last}"))?;
        write(&self.manifest_path(number), &bytes)?;
        self.handle.sync_all().with_context(|| format!("cannot sync {}", self.folder.display()))?;
        Ok(number)
    }

    pub fn segment_path(&self, segment: &PinnedSegment) -> PathBuf {
        let hash: String = segment.hash.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(SEGMENT_FOLDER).join(hash + SEGMENT_SUFFIX)
    }

    pub fn segment(&self, segment: &PinnedSegment) -> Result<Vec<u8>> {
        let path = self.segment_path(segment);
        let bytes = read(&path)?;
        ensure!(has_hash(segment, &bytes), damaged(&path));
        Ok(bytes)
    }

    /// Replaces a damaged copy too, which mends the earlier backups that share it.
    pub fn add_segment(&self, segment: &PinnedSegment, bytes: &[u8]) -> Result<()> {
        let path = self.segment_path(segment);
        ensure!(has_hash(segment, bytes), "the bytes that came for {} do not match their checksum", path.display());
        write(&path, bytes)
    }

    /// Removes the segments that no backup needs. It removes nothing if a manifest cannot be read.
    pub fn sweep(&self) -> Result<()> {
        let mut needed = BTreeSet::new();
        for number in self.numbers()? {
            needed.extend(self.manifest(number)?.segments().map(|segment| self.segment_path(segment)));
        }
        let folder = self.folder.join(SEGMENT_FOLDER);
        for name in names(&folder)? {
            let hash = name.strip_suffix(PARTIAL_SUFFIX).unwrap_or(&name).strip_suffix(SEGMENT_SUFFIX);
            let is_ours = hash.is_some_and(|hash| hash.len() == 32 && u128::from_str_radix(hash, 16).is_ok());
            let path = folder.join(&name);
            if is_ours && !needed.contains(&path) {
                fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }

    fn manifest_path(&self, number: u32) -> PathBuf {
        self.folder.join(format!("{number:06}{MANIFEST_SUFFIX}"))
    }
}

fn has_hash(segment: &PinnedSegment, bytes: &[u8]) -> bool {
    segment.hash.bytes == content_hash(bytes).to_be_bytes()
}

fn damaged(path: &Path) -> String {
    format!("{} is damaged: it does not match its checksum", path.display())
}

fn names(folder: &Path) -> Result<Vec<String>> {
    let list = || fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect();
    let names: std::io::Result<_> = list();
    names.with_context(|| format!("cannot list {}", folder.display()))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The name is durable only once the folder is synced. Only its owner may read the file, since the folder may be older
/// than the backups and open to others.
fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut partial = path.as_os_str().to_owned();
    partial.push(PARTIAL_SUFFIX);
    _ = fs::remove_file(&partial);
    let written = File::options().write(true).create_new(true).mode(0o600).open(&partial).and_then(|mut file| {
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&partial, path)
    });
    if written.is_err() {
        _ = fs::remove_file(&partial);
    }
    written.with_context(|| format!("cannot write {}", path.display()))
}
