//! Damage is an error that names the file, and never a panic or a wrong document.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bson::rawdoc;
use bytes::Bytes;
use fastrand::Rng;
use stipple_host::{Disk, FileWriter, Mapped, MemoryDisk};
use stipple_store::{Cache, Result, Segment, Store};

use crate::model::{create, edit, open};
use crate::samples::{arbitrary, layout, scan, segment};

fn read_segment(segment: &Segment) -> Result<()> {
    (0..segment.blocks()).try_for_each(|block| segment.write_run(segment.block_rows(block), &mut Vec::new()))
}

fn read_store(disk: &MemoryDisk, cache: &Arc<Cache>) -> Result<Store> {
    let (store, _) = Store::open(Arc::new(disk.clone()), Path::new("shard"), cache)?;
    store.tables().iter().flat_map(|(_, table)| table.parts()).try_for_each(|part| read_segment(part.segment()))?;
    Ok(store)
}

/// One checkpoint, at index 1, of 30,000 documents in three files.
fn stored() -> MemoryDisk {
    let disk = MemoryDisk::default();
    let store = open(&disk).0;
    create(&store, layout(None, &[rawdoc! {"Loc": "2d"}]));
    for batch in scan(30_000).chunks(10_000) {
        edit(&store, |table| table.add_segment(segment(batch, table.layout())));
    }
    store.write_checkpoint(store.capture(1, Bytes::new())).unwrap();
    disk
}

#[test]
fn a_flipped_bit_or_a_lost_file_is_named() {
    let (healthy, cache) = (stored(), Cache::new(1 << 20));
    for name in ["shard/manifest", "shard/00000002.segment"] {
        let path = Path::new(name);
        let bytes = healthy.map(path).unwrap().bytes().to_vec();
        let flipped =
            [0, bytes.len() / 2].into_iter().chain([30, 14, 10, 6, 2].map(|back| bytes.len() - back)).map(|at| {
                let mut damaged = bytes.clone();
                damaged[at] ^= 0x10;
                damaged
            });
        for damaged in flipped.chain([Vec::new(), bytes[1..].to_vec()]) {
            let disk = healthy.after_power_cut();
            disk.remove(path).unwrap();
            disk.write_synced(path, &damaged).unwrap();
            assert!(read_store(&disk, &cache).err().unwrap().to_string().starts_with(name));
        }
    }
    healthy.remove(Path::new("shard/00000003.segment")).unwrap();
    assert!(read_store(&healthy, &cache).err().unwrap().to_string().starts_with("shard/00000003.segment"));
}

#[test]
fn a_changed_header_with_a_good_checksum_never_panics() {
    let (layout, random) = (layout(None, &[rawdoc! {"Loc": "2d"}, rawdoc! {"Z": 1}]), &mut Rng::with_seed(9));
    let good = segment(&[scan(1100), arbitrary(4, 3, 200)].concat(), &layout).bytes().unwrap();
    let footer = good.len() - 16;
    let header = footer - u32::from_le_bytes(*good[footer..].first_chunk().unwrap()) as usize..footer;
    let mut refused = 0;
    for _ in 0..2000 {
        let mut bytes = good.to_vec();
        bytes[random.usize(header.clone())] ^= 1 << random.u8(..8);
        let checksum = crc32c::crc32c(&bytes[header.clone()]);
        bytes[footer + 4..footer + 8].copy_from_slice(&checksum.to_le_bytes());
        refused += usize::from(Segment::from_bytes(bytes.into()).and_then(|segment| read_segment(&segment)).is_err());
    }
    assert!(refused > 200);
}

#[test]
fn reading_stays_within_the_cache() {
    let (disk, cache) = (stored(), Cache::new(128 << 10));
    let store = read_store(&disk, &cache).unwrap();
    assert!((1..=128 << 10).contains(&cache.resident_bytes()));
    drop(store);
    assert_eq!(cache.resident_bytes(), 0);
}

/// Fails every operation after a set number.
struct FailingDisk {
    disk: MemoryDisk,
    operations_left: AtomicUsize,
}

impl FailingDisk {
    fn next(&self) -> io::Result<&MemoryDisk> {
        let left = self.operations_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        left.map(|_| &self.disk).map_err(|_| io::Error::other("the disk has failed"))
    }
}

impl Disk for FailingDisk {
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        self.next()?.create_folder(folder)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        self.next()?.list(folder)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        self.next()?.create(path)
    }

    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>> {
        self.next()?.map(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.next()?.rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.next()?.remove(path)
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        self.next()?.sync_folder(folder)
    }
}

#[test]
fn a_crash_at_any_step_of_an_install_leaves_the_old_state_or_the_new() {
    let (old, cache, donor) = (stored(), Cache::new(1 << 20), open(&MemoryDisk::default()).0);
    create(&donor, layout(None, &[]));
    edit(&donor, |table| table.add_segment(segment(&scan(5000), table.layout())));
    let snapshot = donor.capture(2, Bytes::new()).snapshot().unwrap();
    for operations in 0.. {
        let failing = Arc::new(FailingDisk { disk: old.after_power_cut(), operations_left: operations.into() });
        let opened = Store::open(failing.clone(), Path::new("shard"), &cache);
        let is_installed = opened.and_then(|(store, _)| store.install(snapshot.clone())).is_ok();
        for disk in [failing.disk.after_power_cut(), failing.disk.clone()] {
            let documents = read_store(&disk, &cache).unwrap().tables()[0].1.documents();
            let state = (open(&disk).1.applied_index, documents, disk.list(Path::new("shard")).unwrap().len());
            assert!(state == (2, 5000, 2) || state == (1, 30_000, 4) && !is_installed, "{state:?}");
        }
        if is_installed {
            break;
        }
    }
}
