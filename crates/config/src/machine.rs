//! The catalog as a Raft state machine, checkpointed to one file.
//!
//! ```text
//! file = magic (8 bytes, ending in the format version), CRC-32C of the body (4, little-endian), body (a Checkpoint)
//! ```
//!
//! The file is written under another name, synced and renamed, so a power cut leaves the old one or the new one. The
//! log is cut only after the folder's sync, so either one can be continued. A write that finds the disk full
//! leaves the old one too, and is tried again. A file that is found damaged at the start is a fault, and one that the
//! scrub finds damaged is written again from memory.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use stipple_host::Disk;
use stipple_replica::{Entry, Fault, Snapshot, SnapshotFile, StateMachine};
use tokio::sync::watch;

use crate::catalog::Catalog;
use crate::format;

/// Holds all of the config server's files, within the node's folder.
pub const FOLDER: &str = "config";
const FILE: &str = "catalog";
const MAGIC: &[u8; 8] = b"StipCat1";

pub struct Machine {
    disk: Arc<dyn Disk>,
    catalog: Mutex<Arc<Catalog>>,
    /// What the file holds, if there is one. Locked while the file is read or written.
    stored: Mutex<Option<Arc<Catalog>>>,
    members_version: watch::Sender<u64>,
}

impl Machine {
    pub fn open(disk: Arc<dyn Disk>) -> Result<Self, Fault> {
        disk.create_folder(Path::new(FOLDER)).map_err(naming_file)?;
        let mut stored = None;
        if disk.list(Path::new(FOLDER)).map_err(naming_file)?.iter().any(|name| name == FILE) {
            // A crash may have come between the rename and its sync, and the log is about to rely on this file.
            disk.sync_folder(Path::new(FOLDER)).map_err(naming_file)?;
            stored = Some(Arc::new(decode(&disk.read(&path(), 0, usize::MAX).map_err(naming_file)?)?));
        }
        let catalog = stored.clone().unwrap_or_default();
        let members_version = watch::Sender::new(catalog.members.version);
        Ok(Self { disk, catalog: Mutex::new(catalog), stored: Mutex::new(stored), members_version })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn watch_members(&self) -> watch::Receiver<u64> {
        self.members_version.subscribe()
    }

    /// Reads the file back, and writes it again if it is damaged or gone.
    pub fn scrub(&self) -> io::Result<()> {
        let stored = self.stored.lock();
        let Some(catalog) = &*stored else { return Ok(()) };
        if self.disk.read(&path(), 0, usize::MAX).is_ok_and(|file| checked_body(&file).is_some()) {
            return Ok(());
        }
        tracing::warn!("{} is damaged, and is being written again from memory", path().display());
        self.write(catalog)
    }

    fn publish(&self, catalog: Arc<Catalog>) {
        let version = catalog.members.version;
        *self.catalog.lock() = catalog;
        self.members_version.send_if_modified(|known| std::mem::replace(known, version) != version);
    }

    fn store(&self, catalog: &Arc<Catalog>) -> io::Result<()> {
        let mut stored = self.stored.lock();
        self.write(catalog)?;
        *stored = Some(catalog.clone());
        Ok(())
    }

    fn write(&self, catalog: &Catalog) -> io::Result<()> {
        let staged = path().with_extension("new");
        let written = self.disk.write_synced(&staged, &encode(catalog));
        if written.is_err() {
            // The part that was written takes space that the log needs more.
            _ = self.disk.remove(&staged);
        }
        let renamed = written.and_then(|()| self.disk.rename(&staged, &path()));
        renamed.and_then(|()| self.disk.sync_folder(Path::new(FOLDER))).map_err(naming_file)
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
        self.publish(Arc::new(catalog));
        Ok(())
    }

    fn checkpoint(&self) -> Result<u64, Fault> {
        let catalog = self.catalog();
        self.store(&catalog)?;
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
        let catalog = Arc::new(catalog);
        self.store(&catalog)?;
        self.publish(catalog);
        Ok(())
    }
}

fn path() -> PathBuf {
    Path::new(FOLDER).join(FILE)
}

/// Keeps the kind, by which a full disk is told from a fault.
fn naming_file(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path().display()))
}

fn encode(catalog: &Catalog) -> Vec<u8> {
    let body = catalog.checkpoint().encode_to_vec();
    [&MAGIC[..], &crc32c::crc32c(&body).to_le_bytes(), &body].concat()
}

fn checked_body(file: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
    (crc32c::crc32c(body) == u32::from_le_bytes(*checksum)).then_some(body)
}

fn decode(file: &[u8]) -> Result<Catalog, Fault> {
    let checkpoint = checked_body(file).and_then(|body| format::Checkpoint::decode(body).ok());
    let damaged = || format!("{} is damaged, or from another version", path().display()).into();
    checkpoint.map(Catalog::restore).ok_or_else(damaged)
}

#[cfg(test)]
mod tests {
    use stipple_host::{MemoryDisk, is_full};

    use super::*;
    use crate::format::Change;

    fn apply(machine: &Machine, index: u64) {
        let entry = format::Entry { change: Some(Change::EnableBalancer(false)), receipt: None };
        machine.apply(&[Entry { index, time_micros: index, data: entry.encode_to_vec().into() }]).unwrap();
    }

    fn checkpointed() -> (Arc<MemoryDisk>, Machine) {
        let disk = Arc::new(MemoryDisk::default());
        let machine = Machine::open(disk.clone()).unwrap();
        apply(&machine, 1);
        machine.checkpoint().unwrap();
        apply(&machine, 2);
        (disk, machine)
    }

    #[test]
    fn any_damaged_byte_is_named_at_the_start_and_mended_by_the_scrub() {
        let (disk, machine) = checkpointed();
        for at in 0..disk.read(&path(), 0, usize::MAX).unwrap().len() {
            disk.overwrite(&path(), |file| file[at] ^= 1);
            assert!(Machine::open(disk.clone()).err().unwrap().to_string().contains("config/catalog"));
            machine.scrub().unwrap();
            assert_eq!(Machine::open(disk.clone()).unwrap().applied_index(), 1);
        }
    }

    #[test]
    fn a_full_disk_keeps_the_old_catalog_until_space_returns() {
        let (disk, machine) = checkpointed();
        let used_bytes = disk.used_bytes();
        disk.set_capacity(used_bytes + 4);
        let newer = Snapshot { index: 9, ..machine.snapshot().unwrap() };
        for fault in [machine.checkpoint().unwrap_err(), machine.install(newer).unwrap_err()] {
            assert!(is_full(fault.downcast_ref().unwrap()), "{fault}");
        }
        assert_eq!((machine.applied_index(), disk.used_bytes()), (2, used_bytes));
        assert_eq!(Machine::open(disk.clone()).unwrap().applied_index(), 1);
        disk.set_capacity(1 << 20);
        assert_eq!(machine.checkpoint().unwrap(), 2);
    }
}
