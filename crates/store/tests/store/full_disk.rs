//! A full disk loses nothing, and deleting rows makes room on it.

use bytes::Bytes;
use stipple_host::Disk;
use stipple_store::{Row, Store};

use crate::damage::{names, stored};
use crate::model::{TABLE, edit, open};
use crate::samples::{live_documents, scan, segment};

fn checkpoint(store: &Store) -> stipple_store::Result<()> {
    store.write_checkpoint(store.capture(2, Bytes::new()))
}

#[test]
fn a_checkpoint_without_room_leaves_no_file_behind_and_succeeds_later() {
    let disk = stored();
    let (store, before) = (open(&disk).0, (names(&disk), disk.used_bytes()));
    for batch in scan(40_000)[30_000..].chunks(5000) {
        edit(&store, |table| table.add_segment(segment(batch, table.layout())));
    }
    let needed = store.unwritten_bytes();
    // The room ends in the first segment, in the second, and in the manifest.
    for room in [0, needed / 4, needed - 1, needed + 1] {
        disk.set_capacity(before.1 + room);
        assert!(checkpoint(&store).unwrap_err().is_full() && store.damage().is_none());
        assert_eq!((names(&disk), disk.used_bytes()), before);
    }
    disk.set_capacity(before.1 + 2 * needed);
    checkpoint(&store).unwrap();
    assert_eq!(live_documents(&open(&disk.after_power_cut()).0.table(TABLE).unwrap()).len(), 40_000);
}

#[test]
fn deletes_free_space_with_less_room_than_one_segment_takes() {
    let disk = stored();
    let (store, used) = (open(&disk).0, disk.used_bytes());
    disk.set_capacity(used + used / 8);
    assert!(store.plan_reclaim(disk.free_bytes().unwrap()).is_none() && store.dead_bytes() == 0);
    edit(&store, |table| {
        // Only the last segment's rest fits at first, and each rewrite makes room for the next.
        for (part, deleted) in [3000, 6000, 9000].into_iter().enumerate() {
            (0..deleted).for_each(|row| table.delete_row(Row::Segment { part, row }).unwrap());
        }
    });
    let expected = live_documents(&store.table(TABLE).unwrap());
    while let Some(merge) = store.plan_reclaim(disk.free_bytes().unwrap()) {
        assert!(store.commit_merge(merge.run().unwrap()).unwrap() && store.dead_bytes() > 0);
        checkpoint(&store).unwrap();
    }
    assert!(disk.used_bytes() < used * 45 / 100 && store.dead_bytes() == 0);
    assert!(live_documents(&open(&disk.after_power_cut()).0.table(TABLE).unwrap()) == expected);
}
