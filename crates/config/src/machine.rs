//! The catalog as a Raft state machine. `files` keeps its checkpoints.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use prost::Message;
use stipple_host::{Disk, Workers};
use stipple_replica::{Entry, Fault, Snapshot, SnapshotFile, StateMachine};
use tokio::sync::watch;

use crate::catalog::Catalog;
use crate::files::{self, Files};
use crate::format::{self, Recent};

/// Past this, recent entries are forgotten, and the next checkpoint is a whole one.
const RECENT_BYTES_MAX: u64 = 4 << 20;
/// Larger entries may hold so many splits that applying them takes long.
const LIGHT_BYTES_MAX: u64 = 1 << 10;

pub struct Machine {
    workers: Workers,
    catalog: Mutex<Arc<Catalog>>,
    /// The entries that lead up to `catalog`. It is locked first, and for as long as the two may disagree.
    recent: Mutex<Recent>,
    /// Locked while a file is read or written.
    files: Mutex<Files>,
    members_version: watch::Sender<u64>,
}

impl Machine {
    pub fn open(disk: Arc<dyn Disk>, workers: Workers) -> Result<Self, Fault> {
        let (files, whole, recent) = Files::open(disk)?;
        let mut catalog = Catalog::clone(&whole);
        recent.entries.iter().try_for_each(|entry| apply(&mut catalog, entry))?;
        catalog.applied_index = recent.applied_index;
        let members_version = watch::Sender::new(catalog.members.version);
        Ok(Self {
            workers,
            catalog: Arc::new(catalog).into(),
            recent: recent.into(),
            files: files.into(),
            members_version,
        })
    }

    pub fn catalog(&self) -> Arc<Catalog> {
        self.catalog.lock().clone()
    }

    pub fn watch_members(&self) -> watch::Receiver<u64> {
        self.members_version.subscribe()
    }

    pub fn scrub(&self) -> io::Result<()> {
        self.files.lock().scrub()
    }

    fn publish(&self, catalog: Arc<Catalog>) {
        let version = catalog.members.version;
        *self.catalog.lock() = catalog;
        self.members_version.send_if_modified(|known| std::mem::replace(known, version) != version);
    }
}

fn apply(catalog: &mut Catalog, data: &[u8]) -> Result<(), Fault> {
    // Decoding from a slice copies, so the catalog never pins a buffer of the log or the network.
    let entry = format::Entry::decode(data)?;
    if entry.change.is_none() {
        return Err("an entry of the catalog's log is from a newer version".into());
    }
    catalog.apply(entry);
    Ok(())
}

impl StateMachine for Machine {
    fn applied_index(&self) -> u64 {
        self.catalog().applied_index
    }

    fn apply(&self, entries: &[Entry]) -> Result<(), Fault> {
        // Readers keep the version before until the whole batch has applied, even if an entry faults.
        let mut catalog = Catalog::clone(&self.catalog());
        let bytes: u64 = entries.iter().map(|entry| entry.data.len() as u64).sum();
        let mut apply_all = || entries.iter().try_for_each(|entry| apply(&mut catalog, &entry.data));
        if bytes > LIGHT_BYTES_MAX { self.workers.heavy(apply_all) } else { apply_all() }?;
        catalog.applied_index = entries.last().map_or(catalog.applied_index, |entry| entry.index);
        let mut recent = self.recent.lock();
        recent.entries.extend(entries.iter().map(|entry| Bytes::copy_from_slice(&entry.data)));
        recent.bytes += bytes;
        recent.applied_index = catalog.applied_index;
        if recent.bytes > RECENT_BYTES_MAX {
            *recent = Recent::after(catalog.applied_index);
        }
        self.publish(Arc::new(catalog));
        Ok(())
    }

    fn checkpoint(&self) -> Result<u64, Fault> {
        let mut files = self.files.lock();
        let mut recent = self.recent.lock();
        let catalog = self.catalog();
        if files.can_add(&recent) {
            let copy = recent.clone();
            drop(recent);
            files.store_recent(copy)?;
        } else {
            *recent = Recent::after(catalog.applied_index);
            drop(recent);
            files.store_whole(catalog.clone())?;
        }
        Ok(catalog.applied_index)
    }

    fn snapshot(&self) -> Result<Snapshot, Fault> {
        let catalog = self.catalog();
        let file =
            SnapshotFile { name: files::WHOLE.to_owned(), contents: Arc::new(files::encode(&catalog.checkpoint())) };
        Ok(Snapshot { index: catalog.applied_index, files: vec![file] })
    }

    fn install(&self, snapshot: Snapshot) -> Result<(), Fault> {
        let file = snapshot.files.first().ok_or("the catalog's snapshot has no file")?;
        let mut catalog = Catalog::restore(files::decode(files::WHOLE, file.contents.bytes())?);
        catalog.applied_index = snapshot.index;
        let catalog = Arc::new(catalog);
        let mut files = self.files.lock();
        files.store_whole(catalog.clone())?;
        *self.recent.lock() = Recent::after(snapshot.index);
        self.publish(catalog);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use stipple_host::{MemoryDisk, is_full};

    use super::*;
    use crate::format::Change;

    fn open(disk: &Arc<MemoryDisk>) -> Result<Machine, Fault> {
        Machine::open(disk.clone(), Workers::inline())
    }

    fn apply_change(machine: &Machine, change: Change) {
        let (index, entry) = (machine.applied_index() + 1, format::Entry { change: Some(change), receipt: None });
        machine.apply(&[Entry { index, time_micros: index, data: entry.encode_to_vec().into() }]).unwrap();
    }

    fn add_database(machine: &Machine, name_bytes: usize) {
        let name = format!("{}{}", machine.applied_index(), "x".repeat(name_bytes));
        apply_change(machine, Change::AddDatabase(stipple_proto::DatabaseInfo { name, primary_shard: 1 }));
    }

    /// Entry 1, of about this size, is in a checkpoint, and entry 2 is in none.
    fn checkpointed(bytes: usize) -> (Arc<MemoryDisk>, Machine) {
        let disk = Arc::new(MemoryDisk::default());
        let machine = open(&disk).unwrap();
        add_database(&machine, bytes);
        machine.checkpoint().unwrap();
        add_database(&machine, 1);
        (disk, machine)
    }

    fn assert_named_and_mended(disk: &Arc<MemoryDisk>, machine: &Machine, name: &str, index: u64) {
        for at in 0..disk.read(Path::new(name), 0, usize::MAX).unwrap().len() {
            disk.overwrite(Path::new(name), |file| file[at] ^= 1);
            assert!(open(disk).err().unwrap().to_string().contains(name));
            machine.scrub().unwrap();
            assert_eq!(open(disk).unwrap().applied_index(), index);
        }
    }

    #[test]
    fn any_damaged_byte_is_named_at_the_start_and_mended_by_the_scrub() {
        let (disk, machine) = checkpointed(1);
        assert_named_and_mended(&disk, &machine, "config/catalog", 1);
        let (disk, machine) = checkpointed(300 << 10);
        machine.checkpoint().unwrap();
        assert_named_and_mended(&disk, &machine, "config/recent", 2);
    }

    #[test]
    fn a_large_catalog_is_written_again_only_once_much_has_changed() {
        let (disk, mut machine) = checkpointed(1 << 20);
        let whole = || disk.read(Path::new("config/catalog"), 0, 64).unwrap();
        let mut rewrites = 0;
        for _ in 0..20 {
            let before = whole();
            add_database(&machine, 10 << 10);
            machine.checkpoint().unwrap();
            rewrites += usize::from(whole() != before);
            let expected = machine.catalog().checkpoint();
            machine = open(&disk).unwrap();
            assert!(machine.catalog().checkpoint() == expected);
        }
        assert_eq!(rewrites, 2);
    }

    #[test]
    fn a_full_disk_keeps_the_old_catalog_until_space_returns() {
        for bytes in [1, 300 << 10] {
            let (disk, machine) = checkpointed(bytes);
            let used_bytes = disk.used_bytes();
            disk.set_capacity(used_bytes + 4);
            let newer = Snapshot { index: 9, ..machine.snapshot().unwrap() };
            for fault in [machine.checkpoint().unwrap_err(), machine.install(newer).unwrap_err()] {
                assert!(is_full(fault.downcast_ref().unwrap()), "{fault}");
            }
            assert_eq!((machine.applied_index(), disk.used_bytes()), (2, used_bytes));
            assert_eq!(open(&disk).unwrap().applied_index(), 1);
            disk.set_capacity(1 << 20);
            assert_eq!(machine.checkpoint().unwrap(), 2);
            assert_eq!(open(&disk).unwrap().applied_index(), 2);
        }
    }
}
