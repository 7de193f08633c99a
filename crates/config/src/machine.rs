//! The catalog as a Raft state machine, checkpointed to one file.
//!
//! ```text
//! file = magic (8 bytes, ending in the format version), CRC-32C of the body (4, little-endian), body (a Checkpoint)
//! ```
//!
//! The file is written under another name, synced and renamed, so a power cut leaves the old one or the new one. The
//! log is cut only after the folder's sync, so either one can be continued.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use stipple_host::Disk;
use stipple_replica::{Entry, Fault, Snapshot, SnapshotFile, StateMachine};

use crate::catalog::Catalog;
use crate::format;

const FOLDER: &str = "config";
const FILE: &str = "catalog";
const MAGIC: &[u8; 8] = b"StipCat1";

pub struct Machine {
    disk: Arc<dyn Disk>,
    catalog: Mutex<Arc<Catalog>>,
}

impl Machine {
    pub fn open(disk: Arc<dyn Disk>) -> Result<Self, Fault> {
        disk.create_folder(Path::new(FOLDER))?;
        let mut catalog = Catalog::default();
        if disk.list(Path::new(FOLDER))?.iter().any(|name| name == FILE) {
            // A crash may have come between the rename and its sync, and the log is about to rely on this file.
            disk.sync_folder(Path::new(FOLDER))?;
            catalog = decode(disk.map(&path())?.bytes())?;
        }
        Ok(Self { disk, catalog: Mutex::new(Arc::new(catalog)) })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    fn write(&self, file: &[u8]) -> Result<(), Fault> {
        let staged = path().with_extension("new");
        let written = self.disk.write_synced(&staged, file).and_then(|()| self.disk.rename(&staged, &path()));
        let synced = written.and_then(|()| self.disk.sync_folder(Path::new(FOLDER)));
        synced.map_err(|error| format!("cannot write {}: {error}", path().display()).into())
    }
}

impl StateMachine for Machine {
    fn applied_index(&self) -> u64 {
        self.catalog().applied_index
    }

    fn apply(&self, entries: &[Entry]) -> Result<(), Fault> {
        // Readers keep the version before until the whole batch has applied, even if an entry faults.
        let mut catalog = Catalog::clone(&self.catalog());
        for entry in entries {
            // Decoding from a slice copies, so the catalog never pins a buffer of the log or the network.
            let decoded = format::Entry::decode(&entry.data[..])?;
            if decoded.change.is_none() {
                return Err(format!("entry {} of the catalog's log is from a newer version", entry.index).into());
            }
            catalog.apply(decoded);
            catalog.applied_index = entry.index;
        }
        *self.catalog.lock() = Arc::new(catalog);
        Ok(())
    }

    fn checkpoint(&self) -> Result<u64, Fault> {
        let catalog = self.catalog();
        self.write(&encode(&catalog))?;
        Ok(catalog.applied_index)
    }

    fn snapshot(&self) -> Result<Snapshot, Fault> {
        let catalog = self.catalog();
        let file = SnapshotFile { name: FILE.to_owned(), contents: Bytes::from(encode(&catalog)) };
        Ok(Snapshot { index: catalog.applied_index, files: vec![file] })
    }

    fn install(&self, snapshot: Snapshot) -> Result<(), Fault> {
        let file = snapshot.files.first().ok_or("the catalog's snapshot has no file")?;
        let mut catalog = decode(&file.contents)?;
        catalog.applied_index = snapshot.index;
        self.write(&encode(&catalog))?;
        *self.catalog.lock() = Arc::new(catalog);
        Ok(())
    }
}

fn path() -> PathBuf {
    Path::new(FOLDER).join(FILE)
}

fn encode(catalog: &Catalog) -> Vec<u8> {
    let body = catalog.checkpoint().encode_to_vec();
    [&MAGIC[..], &crc32c::crc32c(&body).to_le_bytes(), &body].concat()
}

fn decode(file: &[u8]) -> Result<Catalog, Fault> {
    let body = file.strip_prefix(MAGIC).and_then(<[u8]>::split_first_chunk);
    match body {
        Some((checksum, body)) if crc32c::crc32c(body) == u32::from_le_bytes(*checksum) => {
            Ok(Catalog::restore(format::Checkpoint::decode(body)?))
        }
        _ => Err(format!("{} is damaged, or from another version", path().display()).into()),
    }
}
