//! Segments with good checksums: whatever opens and verifies must then be safe for every reader.

#![no_main]

use std::path::Path;
use std::sync::{Arc, LazyLock};

use libfuzzer_sys::fuzz_target;
use stipple_fuzz::checksums::{seal_segment, unseal_segment};
use stipple_fuzz::{readers, samples, write_seeds};
use stipple_host::MemoryDisk;
use stipple_store::{Cache, Layout, Segment, Store, Table};

static LAYOUTS: LazyLock<Vec<Arc<Layout>>> = LazyLock::new(samples::layouts);

/// The first byte of an input picks the layout under which the segment is read.
fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for batch in samples::batches() {
        for (layout, choice) in LAYOUTS.iter().zip(0..) {
            let file = samples::segment(&batch, layout).bytes().unwrap();
            let input = unseal_segment(&file);
            Segment::from_bytes(seal_segment(&input).into()).unwrap().verify().unwrap();
            seeds.extend([[&[choice], &input[..]].concat(), [&[choice], &file[..]].concat()]);
        }
    }
    seeds
}

fuzz_target!(init: write_seeds(seeds), |input: &[u8]| {
    let Some((&choice, input)) = input.split_first() else { return };
    // As it stands, the input tries the footer and the checksums themselves.
    _ = Segment::from_bytes(input.to_vec().into());
    let Ok(segment) = Segment::from_bytes(seal_segment(input).into()) else { return };
    if !readers::is_small(&segment) || segment.verify().is_err() {
        return;
    }
    let layout = &LAYOUTS[usize::from(choice) % LAYOUTS.len()];
    readers::read_segment(&segment, layout);

    let mut table = Table::new(layout.clone());
    table.add_segment(segment);
    table.insert(samples::rare_types(9).as_doc());
    let (store, _) = Store::open(Arc::new(MemoryDisk::default()), Path::new("shard"), &Cache::new(0)).unwrap();
    let mut edit = store.edit();
    edit.insert(1, table);
    edit.commit().unwrap();
    readers::use_store(&store);
});
