//! Manifests with good checksums: whatever opens must be readable, and must open again once it has been written back.

#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use libfuzzer_sys::fuzz_target;
use stipple_document::Writer;
use stipple_fuzz::checksums::{seal_manifest, unseal_manifest, with_footer};
use stipple_fuzz::{readers, samples, write_seeds};
use stipple_host::{Disk, MemoryDisk};
use stipple_store::{Cache, Part, Result, Row, Segment, Store, Table};

const FOLDER: &str = "shard";
const MANIFEST: &str = "shard/manifest";
const SEGMENT: &str = "shard/00000001.segment";

/// Too large to go inside a manifest. It lies beside every input.
static IN_FILE: LazyLock<Arc<Segment>> = LazyLock::new(|| {
    let mut large = Writer::new();
    large.put("_id", -1).put("text", "x".repeat(16 << 10));
    samples::segment(&[large.finish(), samples::rare_types(7)], &samples::layouts()[0])
});
static SMALL: LazyLock<Bytes> =
    LazyLock::new(|| samples::segment(&samples::batches()[0], &samples::layouts()[0]).bytes().unwrap());

fn open(disk: &MemoryDisk) -> Result<Store> {
    Ok(Store::open(Arc::new(disk.clone()), Path::new(FOLDER), &Cache::new(0))?.0)
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (batch, number) in samples::batches().iter().zip(0..) {
        for layout in samples::layouts() {
            let mut table = Table::new(layout.clone());
            table.add_segment(samples::segment(batch, &layout));
            table.delete_row(Row::Segment { part: 0, row: batch.len() - 1 }).unwrap();
            if number % 3 == 0 {
                table.add_segment(IN_FILE.clone());
                table.delete_row(Row::Segment { part: 1, row: 1 }).unwrap();
            }
            let disk = MemoryDisk::default();
            let store = open(&disk).unwrap();
            let mut edit = store.edit();
            edit.insert(1, table);
            edit.insert(2, Table::new(Arc::default()));
            edit.commit().unwrap();
            store.write_checkpoint(store.capture(5, "metadata".into())).unwrap();
            let input = unseal_manifest(&disk.read(Path::new(MANIFEST), 0, usize::MAX).unwrap());
            disk.write_synced(Path::new(MANIFEST), &seal_manifest(&input)).unwrap();
            assert!(open(&disk).unwrap().damage().is_none());
            seeds.push(input);
        }
    }
    seeds
}

fuzz_target!(init: write_seeds(seeds), |input: &[u8]| {
    // A backup keeps one kind of the manifest's records on its own.
    if let Ok(part) = Part::import("segment", SMALL.clone(), &with_footer(input, b"STPD")) {
        part.write_live(0, &mut Vec::new()).unwrap();
    }

    let disk = MemoryDisk::default();
    disk.write_synced(Path::new(MANIFEST), &seal_manifest(input)).unwrap();
    disk.write_synced(Path::new(SEGMENT), &IN_FILE.bytes().unwrap()).unwrap();
    let Ok(store) = open(&disk) else { return };
    let tables = store.tables();
    let mut segments = tables.iter().flat_map(|(_, table)| table.parts()).map(Part::segment);
    // The stand-in for a lost file fails every read, which is as safe as passing.
    if segments.all(|segment| readers::is_small(segment) && (segment.damage().is_some() || segment.verify().is_ok())) {
        readers::use_store(&store);
    }

    let checkpoint = store.capture(6, Bytes::new());
    if let Ok(snapshot) = checkpoint.snapshot() {
        open(&MemoryDisk::default()).unwrap().install(snapshot).unwrap();
    }
    store.write_checkpoint(checkpoint).unwrap();
    while !store.scrub(1).unwrap().is_pass_done {}
    let counts = |store: &Store| store.tables().iter().map(|(id, table)| (*id, table.documents())).collect::<Vec<_>>();
    assert_eq!(counts(&open(&disk).unwrap()), counts(&store));
});
