//! Damage is an error that names the file, and never a panic or a wrong document.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use bson::rawdoc;
use bytes::Bytes;
use fastrand::Rng;
use stipple_host::{Disk, FileWriter, Mapped, MemoryDisk, Scratch, SystemDisk, Usage};
use stipple_store::{Cache, Fault, Result, Row, Segment, Store, Table};

use crate::model::{TABLE, create, edit, open};
use crate::samples::{arbitrary, layout, live_documents, scan, segment, sorted};

fn read_segment(segment: &Segment) -> Result<()> {
    (0..segment.blocks()).try_for_each(|block| segment.write_run(segment.block_rows(block), &mut Vec::new()))
}

fn read_store(disk: &MemoryDisk, cache: &Arc<Cache>) -> Result<Store> {
    let (store, _) = Store::open(Arc::new(disk.clone()), Path::new("shard"), cache)?;
    store.tables().iter().flat_map(|(_, table)| table.parts()).try_for_each(|part| read_segment(part.segment()))?;
    Ok(store)
}

/// One checkpoint, at index 1, of 30,000 documents in three files.
pub fn stored() -> MemoryDisk {
    let disk = MemoryDisk::default();
    fill(&open(&disk).0);
    disk
}

fn fill(store: &Store) {
    create(store, layout(None, &[rawdoc! {"Loc": "2d"}]));
    for batch in scan(30_000).chunks(10_000) {
        edit(store, |table| table.add_segment(segment(batch, table.layout())));
    }
    store.write_checkpoint(store.capture(1, Bytes::new())).unwrap();
}

pub fn names(disk: &MemoryDisk) -> Vec<String> {
    disk.list(Path::new("shard")).unwrap()
}

const SECOND: &str = "shard/00000002.segment";

fn assert_names(fault: Option<Fault>, file: &str) {
    assert!(fault.as_ref().is_some_and(|fault| fault.is_damage() && fault.file() == file), "{fault:?}");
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
fn a_lost_manifest_is_not_taken_for_an_empty_store() {
    let disk = stored();
    disk.remove(Path::new("shard/manifest")).unwrap();
    assert_names(read_store(&disk, &Cache::new(0)).err(), "shard/manifest");
    assert_eq!(names(&disk).len(), 3);
}

#[test]
fn a_damaged_segment_fails_only_what_touches_it_until_its_table_is_dropped() {
    let (healthy, documents, path) = (stored(), scan(30_000), Path::new(SECOND));
    let another = healthy.read(Path::new("shard/00000001.segment"), 0, usize::MAX).unwrap();
    let harms: [&dyn Fn(&MemoryDisk); 4] = [
        &|disk| disk.remove(path).unwrap(),
        &|disk| disk.overwrite(path, |bytes| bytes.truncate(100)),
        &|disk| disk.overwrite(path, |bytes| bytes[0] ^= 1),
        &|disk| disk.overwrite(path, |bytes| bytes.clone_from(&another)),
    ];
    for harm in harms {
        let disk = healthy.after_power_cut();
        harm(&disk);
        let store = open(&disk).0;
        let table = store.table(TABLE).unwrap();
        let find = |number: usize| table.find_identity(documents[number].as_doc());
        assert!(find(0).unwrap().is_some() && find(29_999).unwrap().is_some());
        table.rows_with_id(documents[0].as_doc().id().unwrap(), |_| Ok(true)).unwrap();
        assert_names(find(15_000).err(), SECOND);
        assert_names(store.damage(), SECOND);
        assert_names(table.export().err(), SECOND);
        assert_names(store.capture(2, Bytes::new()).snapshot().err(), SECOND);

        (0..3).for_each(|_| _ = store.tick().unwrap());
        assert!(store.commit_merge(store.plan_merge().unwrap().run().unwrap()).unwrap());
        assert!(store.plan_merge().is_none());
        store.write_checkpoint(store.capture(2, Bytes::new())).unwrap();

        let mended = disk.after_power_cut();
        mended.write_synced(path, &healthy.read(path, 0, usize::MAX).unwrap()).unwrap();
        assert!(live_documents(&open(&mended).0.table(TABLE).unwrap()) == sorted(documents.clone()));

        let mut edit = store.edit();
        edit.remove(TABLE);
        edit.commit().unwrap();
        store.write_checkpoint(store.capture(3, Bytes::new())).unwrap();
        assert!(store.damage().is_none() && names(&disk) == ["manifest"]);
    }
}

#[test]
fn a_table_that_missed_a_write_stays_condemned() {
    let disk = stored();
    disk.overwrite(Path::new(SECOND), |bytes| bytes[0] ^= 1);
    let store = open(&disk).0;
    edit(&store, |table| {
        let fault = table.put(scan(30_000)[15_000].as_doc()).unwrap_err();
        table.condemn(&fault);
    });
    store.write_checkpoint(store.capture(2, Bytes::new())).unwrap();
    disk.overwrite(Path::new(SECOND), |bytes| bytes[0] ^= 1);
    let store = open(&disk).0;
    assert_names(store.table(TABLE).unwrap().usable().err(), SECOND);
    assert_names(store.capture(3, Bytes::new()).snapshot().err(), SECOND);
}

/// The bytes read, the faults met, and whether the manifest was repaired.
fn scrub_pass(store: &Store) -> (u64, Vec<Fault>, bool) {
    let (mut bytes, mut faults, mut repaired) = (0, Vec::new(), false);
    loop {
        match store.scrub(1) {
            Ok(step) => {
                assert!(step.bytes < 80 << 10);
                (bytes, repaired) = (bytes + step.bytes as u64, repaired | step.repaired_manifest);
                if step.is_pass_done {
                    return (bytes, faults, repaired);
                }
            }
            Err(fault) => faults.push(fault),
        }
    }
}

#[test]
fn a_scrub_finds_damage_to_bytes_that_had_already_been_checked() {
    let healthy = stored();
    let harms: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes[0] ^= 1,
        |bytes| *bytes.iter_mut().nth_back(100).unwrap() ^= 1,
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes.push(0),
        Vec::clear,
    ];
    for harm in harms {
        let disk = healthy.after_power_cut();
        let store = read_store(&disk, &Cache::new(1 << 30)).unwrap();
        assert!(
            matches!(scrub_pass(&store), (bytes, faults, false) if bytes == disk.used_bytes() && faults.is_empty())
        );

        ["shard/manifest", SECOND].iter().for_each(|name| disk.overwrite(Path::new(name), harm));
        let (_, mut faults, repaired) = scrub_pass(&store);
        assert_names(faults.pop(), SECOND);
        assert_names(store.damage(), SECOND);
        assert!(faults.is_empty() && repaired);
        assert_eq!(open(&disk.after_power_cut()).1.applied_index, 1);
    }
}

#[test]
fn a_pass_of_the_scrub_reads_the_files_written_since_the_last_one() {
    let disk = MemoryDisk::default();
    let store = open(&disk).0;
    scrub_pass(&store);
    fill(&store);
    assert_eq!(scrub_pass(&store).0, disk.used_bytes());
}

#[test]
fn a_real_file_that_is_cut_short_or_overwritten_while_mapped_is_a_fault() {
    let harms: [fn(File) -> io::Result<()>; 2] = [
        |file| file.set_len(0),
        |file| file.write_all_at(&[0xA5; 64], 0).and_then(|()| file.set_modified(std::time::UNIX_EPOCH)),
    ];
    for (harm, was_read) in harms.into_iter().flat_map(|harm| [(harm, false), (harm, true)]) {
        let root = tempfile::tempdir().unwrap();
        let disk = Arc::new(SystemDisk::new(root.path()));
        let store = Store::open(disk, Path::new("shard"), &Cache::new(1 << 30)).unwrap().0;
        fill(&store);
        let segment = store.table(TABLE).unwrap().parts()[1].segment().clone();
        if was_read {
            read_segment(&segment).unwrap();
            store.rewind_scrub();
            assert!(scrub_pass(&store).1.is_empty());
        }
        harm(File::options().write(true).open(root.path().join(SECOND)).unwrap()).unwrap();
        if was_read {
            store.tick().unwrap();
        }
        assert_names(read_segment(&segment).err(), SECOND);
    }
}

#[test]
fn one_long_name_over_many_fields_is_not_kept_for_each() {
    let fields = (0..200).fold(rawdoc! {}, |mut fields, number| {
        fields.append(bson::raw::CString::try_from(number.to_string()).unwrap(), 1);
        fields
    });
    let mut document = stipple_document::Writer::new();
    document.put("n".repeat(10_000), stipple_document::Doc::from(&fields));
    let segment = segment(&[document.finish()], &layout(None, &[]));
    assert_eq!(segment.shapes()[0].resolve(&format!("{}.7", "n".repeat(10_000))), stipple_store::Resolved::Complex);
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

/// Counts the bytes that have been read and not released, among all the files that share `held_bytes`.
struct Staged {
    bytes: Vec<u8>,
    own_bytes: AtomicUsize,
    held_bytes: Arc<AtomicUsize>,
    peak_bytes: Arc<AtomicUsize>,
}

impl Mapped for Staged {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn load(&self, range: std::ops::Range<usize>) -> io::Result<()> {
        self.own_bytes.fetch_add(range.len(), Relaxed);
        self.peak_bytes.fetch_max(self.held_bytes.fetch_add(range.len(), Relaxed) + range.len(), Relaxed);
        Ok(())
    }

    fn release(&self) {
        self.held_bytes.fetch_sub(self.own_bytes.swap(0, Relaxed), Relaxed);
    }
}

#[test]
fn an_install_stays_within_the_cache_and_refuses_a_damaged_page() {
    let (donor, [held_bytes, peak_bytes]) = (open(&stored()).0, [(); 2].map(|()| Arc::new(AtomicUsize::new(0))));
    let staged = |is_damaged: bool| {
        let files = donor.capture(2, Bytes::new()).snapshot().unwrap().into_iter().map(|(name, file)| {
            let mut bytes = file.bytes().to_vec();
            bytes[0] ^= u8::from(is_damaged && name == SECOND.rsplit('/').next().unwrap());
            let (held_bytes, peak_bytes) = (held_bytes.clone(), peak_bytes.clone());
            (name, Arc::new(Staged { bytes, own_bytes: 0.into(), held_bytes, peak_bytes }) as Arc<dyn Mapped>)
        });
        files.collect::<Vec<_>>()
    };
    let store = Store::open(Arc::new(MemoryDisk::default()), Path::new("shard"), &Cache::new(64 << 10)).unwrap().0;
    assert!(matches!(store.install(staged(true)), Err(Fault::Damaged { .. })) && store.tables().is_empty());

    store.install(staged(false)).unwrap();
    assert_eq!(store.table(TABLE).unwrap().documents(), 30_000);
    let (peak_bytes, all_bytes) = (peak_bytes.load(Relaxed), donor.stored_bytes() as usize);
    assert!(peak_bytes > 0 && peak_bytes < all_bytes * 3 / 4, "{peak_bytes} of {all_bytes}");
}

#[test]
fn unwritten_segments_take_room_from_the_cache_until_they_are_written() {
    let (disk, cache) = (stored(), Cache::new(448 << 10));
    let store = read_store(&disk, &cache).unwrap();
    let all_bytes = cache.resident_bytes();
    edit(&store, |table| table.add_segment(segment(&scan(60_000)[30_000..], table.layout())));
    store.tick().unwrap();
    assert!(cache.resident_bytes() <= 256 << 10 && all_bytes > 256 << 10);

    store.write_checkpoint(store.capture(2, Bytes::new())).unwrap();
    store.tick().unwrap();
    store.table(TABLE).unwrap().parts()[..3].iter().for_each(|part| read_segment(part.segment()).unwrap());
    assert_eq!(cache.resident_bytes(), all_bytes);
}

/// Fails every operation after a set number, until it is given more.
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

    fn remove_folder(&self, folder: &Path) -> io::Result<()> {
        self.next()?.remove_folder(folder)
    }

    fn allocate(&self, path: &Path, bytes: u64) -> io::Result<()> {
        self.next()?.allocate(path, bytes)
    }

    fn scratch(&self) -> io::Result<Box<dyn Scratch>> {
        self.next()?.scratch()
    }

    fn read(&self, path: &Path, offset: u64, bytes_max: usize) -> io::Result<Vec<u8>> {
        self.next()?.read(path, offset, bytes_max)
    }

    fn usage(&self) -> io::Result<Usage> {
        self.next()?.usage()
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

#[test]
fn a_checkpoint_that_fails_at_any_step_can_be_repeated() {
    let (old, cache, added) = (stored(), Cache::new(1 << 20), segment(&scan(5000), &layout(None, &[])));
    for operations in 0.. {
        let failing = Arc::new(FailingDisk { disk: old.after_power_cut(), operations_left: usize::MAX.into() });
        let store = Store::open(failing.clone(), Path::new("shard"), &cache).unwrap().0;
        edit(&store, |table| {
            *table = Table::new(table.layout().clone());
            table.add_segment(added.clone());
            table.delete_row(Row::Segment { part: 0, row: 0 }).unwrap();
        });
        // The second failure must not remove what the first one's manifest may name.
        for operations in [operations, 3] {
            failing.operations_left.store(operations, Relaxed);
            let fault = store.write_checkpoint(store.capture(2, Bytes::new())).err();
            assert!(fault.is_none_or(|fault| matches!(fault, Fault::Disk { .. })));
            let documents = read_store(&failing.disk.after_power_cut(), &cache).unwrap().tables()[0].1.documents();
            assert!([30_000, 4999].contains(&documents));
        }
        let had_succeeded = store.unwritten_bytes() == 0;
        failing.operations_left.store(usize::MAX, Relaxed);
        store.write_checkpoint(store.capture(2, Bytes::new())).unwrap();
        assert_eq!(names(&failing.disk).len(), 2);
        assert_eq!(read_store(&failing.disk.after_power_cut(), &cache).unwrap().tables()[0].1.documents(), 4999);
        if had_succeeded {
            break;
        }
    }
}
