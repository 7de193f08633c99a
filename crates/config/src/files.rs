//! The catalog on disk: a whole copy, and beside a large one the entries that were applied since it was written.
//!
//! ```text
//! file = magic (8 bytes, ending in the format version), CRC-32C of the body (4, little-endian), body
//! body = a Checkpoint in `catalog`, a Recent in `recent`
//! ```
//!
//! A file is written under another name, synced and renamed, so a power cut leaves the old one or the new one. The
//! log is cut only after the folder's sync, so either one can be continued. `recent` names the copy that it follows,
//! and is ignored beside any other. A write that finds the disk full leaves the old file too, and is tried again.
//! Damage that is found at the start is a fault, and a file that the scrub finds damaged is written again from memory.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use prost::Message;
use stipple_host::Disk;
use stipple_replica::Fault;

use crate::catalog::Catalog;
use crate::format::Recent;

/// Holds all of the config server's files, within the node's folder.
pub const FOLDER: &str = "config";
pub const WHOLE: &str = "catalog";
const RECENT: &str = "recent";
const MAGIC: &[u8; 8] = b"StipCat2";
const HEADER_BYTES: usize = MAGIC.len() + 4;
/// A smaller catalog costs no more to write than its sync does.
const LARGE_BYTES: u64 = 256 << 10;
/// A large catalog is written again once the entries since take this share of its size.
const RECENT_ONE_IN: u64 = 16;
const SCRUB_STEP_BYTES: usize = 1 << 20;

/// Remembers what each file holds.
pub struct Files {
    disk: Arc<dyn Disk>,
    /// With the size of its file.
    whole: Option<(Arc<Catalog>, u64)>,
    recent: Option<Recent>,
    /// The last write of the whole catalog failed, and so may have left either copy.
    is_doubtful: bool,
}

impl Files {
    /// Also returns the whole copy, and the entries that follow it.
    pub fn open(disk: Arc<dyn Disk>) -> Result<(Files, Arc<Catalog>, Recent), Fault> {
        let folder = Path::new(FOLDER);
        let names = disk.create_folder(folder).and_then(|()| disk.list(folder)).map_err(naming(WHOLE))?;
        let has = |wanted| names.iter().any(|name| name == wanted);
        let read = |name| disk.read(&path(name), 0, usize::MAX).map_err(naming(name));
        let (mut whole, mut recent) = (None, None);
        if has(WHOLE) {
            // A crash may have come between a rename and its sync, and the log is about to rely on these files.
            disk.sync_folder(folder).map_err(naming(WHOLE))?;
            let file = read(WHOLE)?;
            whole = Some((Arc::new(Catalog::restore(decode(WHOLE, &file)?)), file.len() as u64));
        }
        let catalog = whole.as_ref().map(|(catalog, _)| catalog.clone()).unwrap_or_default();
        if has(RECENT) {
            let stored: Recent = decode(RECENT, &read(RECENT)?)?;
            recent = (stored.after_index == catalog.applied_index).then_some(stored);
        }
        let following = recent.clone().unwrap_or_else(|| Recent::after(catalog.applied_index));
        Ok((Files { disk, whole, recent, is_doubtful: false }, catalog, following))
    }

    /// Whether these entries follow the whole copy, and are much cheaper to write than another.
    pub fn can_add(&self, recent: &Recent) -> bool {
        self.whole.as_ref().filter(|_| !self.is_doubtful).is_some_and(|(whole, bytes)| {
            whole.applied_index == recent.after_index && *bytes >= LARGE_BYTES.max(recent.bytes * RECENT_ONE_IN)
        })
    }

    pub fn store_recent(&mut self, recent: Recent) -> io::Result<()> {
        self.write(RECENT, &encode(&recent))?;
        self.recent = Some(recent);
        Ok(())
    }

    pub fn store_whole(&mut self, catalog: Arc<Catalog>) -> io::Result<()> {
        let file = encode(&catalog.checkpoint());
        self.is_doubtful = true;
        self.write(WHOLE, &file)?;
        (self.whole, self.recent, self.is_doubtful) = (Some((catalog, file.len() as u64)), None, false);
        // One that stays does no harm.
        _ = self.disk.remove(&path(RECENT));
        Ok(())
    }

    /// Reads the files back, and writes again any that is damaged or gone.
    pub fn scrub(&self) -> io::Result<()> {
        if let Some((catalog, _)) = &self.whole {
            self.mend(WHOLE, || encode(&catalog.checkpoint()))?;
        }
        self.recent.as_ref().map_or(Ok(()), |recent| self.mend(RECENT, || encode(recent)))
    }

    fn mend(&self, name: &str, contents: impl FnOnce() -> Vec<u8>) -> io::Result<()> {
        if self.is_sound(name).unwrap_or(false) {
            return Ok(());
        }
        tracing::warn!("{} is damaged, and is being written again from memory", path(name).display());
        self.write(name, &contents())
    }

    fn is_sound(&self, name: &str) -> io::Result<bool> {
        let (mut offset, mut checksum) = (HEADER_BYTES, 0);
        loop {
            let piece = self.disk.read(&path(name), offset as u64, SCRUB_STEP_BYTES)?;
            (offset, checksum) = (offset + piece.len(), crc32c::crc32c_append(checksum, &piece));
            if piece.len() < SCRUB_STEP_BYTES {
                return Ok(self.disk.read(&path(name), 0, HEADER_BYTES)? == header(checksum));
            }
        }
    }

    fn write(&self, name: &str, file: &[u8]) -> io::Result<()> {
        let staged = path(name).with_extension("new");
        let written = self.disk.write_synced(&staged, file);
        if written.is_err() {
            // The part that was written takes space that the log needs more.
            _ = self.disk.remove(&staged);
        }
        let renamed = written.and_then(|()| self.disk.rename(&staged, &path(name)));
        renamed.and_then(|()| self.disk.sync_folder(Path::new(FOLDER))).map_err(naming(name))
    }
}

fn path(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

/// Keeps the kind, by which a full disk is told from a fault.
fn naming(name: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{}: {error}", path(name).display()))
}

fn header(checksum: u32) -> Vec<u8> {
    [&MAGIC[..], &checksum.to_le_bytes()].concat()
}

pub fn encode(body: &impl Message) -> Vec<u8> {
    let mut file = Vec::with_capacity(HEADER_BYTES + body.encoded_len());
    file.resize(HEADER_BYTES, 0);
    body.encode(&mut file).expect("a vector has room");
    let header = header(crc32c::crc32c(&file[HEADER_BYTES..]));
    file[..HEADER_BYTES].copy_from_slice(&header);
    file
}

pub fn decode<Body: Message + Default>(name: &str, file: &[u8]) -> Result<Body, Fault> {
    let checked = file.split_at_checked(HEADER_BYTES).filter(|(own, body)| *own == header(crc32c::crc32c(body)));
    let damaged = || format!("{} is damaged, or from another version", path(name).display()).into();
    checked.and_then(|(_, body)| Body::decode(body).ok()).ok_or_else(damaged)
}
