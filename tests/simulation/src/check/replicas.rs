//! Reads every replica's checkpoint from its disk, and checks that those of a group hold the same.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use stipple_document::{Doc, Docs};
use stipple_proto::ClusterStatus;
use stipple_rpc::{CONFIG_GROUP, GroupId, NodeId};
use stipple_store::{Cache, Store, Table};

use crate::client::eventually;
use crate::record::{self, Checker, Event};
use crate::world::World;

const CACHE_BYTES: usize = 64 << 20;

/// Replicas merge at different times, so their files differ though their documents must not.
struct Contents {
    applied_index: u64,
    /// Ownership, definitions and retry records.
    metadata: Bytes,
    tables: BTreeMap<u64, Vec<Vec<u8>>>,
}

/// An idle replica soon checkpoints everything that it has applied.
pub async fn compare(world: &World, status: &ClusterStatus) {
    for group in &status.groups {
        let nodes = || group.replicas.iter().map(|replica| replica.node);
        if group.id == CONFIG_GROUP {
            let catalog =
                |node| world.machine(node).copy_of_disk().read(Path::new("config/catalog"), 0, usize::MAX).ok();
            let are_equal = async || {
                let catalogs = nodes().map(catalog).collect::<Option<Vec<_>>>()?;
                catalogs.iter().all(|other| *other == catalogs[0]).then_some(())
            };
            eventually("the config server's replicas to hold the same catalog", are_equal).await;
            continue;
        }
        let at_one_entry = async || {
            let all = nodes().map(|node| read(world, node, group.id).ok()).collect::<Option<Vec<_>>>()?;
            all.iter().all(|other| other.applied_index == all[0].applied_index).then_some(all)
        };
        let all = eventually("a shard's replicas to checkpoint the same entry", at_one_entry).await;
        for (node, other) in nodes().zip(&all).skip(1) {
            let differences =
                [(other.tables != all[0].tables, "documents"), (other.metadata != all[0].metadata, "metadata")];
            if let Some((_, what)) = differences.into_iter().find(|(differs, _)| *differs) {
                let (name, index) = (&group.name, other.applied_index);
                record::fail(
                    Checker::Agreement,
                    format_args!("{name} on node {node} has other {what} at entry {index}"),
                );
            }
            record::count(Event::ReplicasCompared);
        }
    }
}

fn read(world: &World, node: NodeId, shard: GroupId) -> stipple_store::Result<Contents> {
    let (disk, folder) = (world.machine(node).copy_of_disk(), format!("shard-{shard}"));
    let (store, recovered) = Store::open(disk, Path::new(&folder), &Cache::new(CACHE_BYTES))?;
    let tables = store.tables().into_iter().map(|(id, table)| Ok((id, documents(&table)?)));
    let tables = tables.collect::<stipple_store::Result<_>>()?;
    Ok(Contents { applied_index: recovered.applied_index, metadata: recovered.metadata, tables })
}

/// A table that was just opened has nothing in its memtable.
fn documents(table: &Table) -> stipple_store::Result<Vec<Vec<u8>>> {
    let mut bytes = Vec::new();
    for part in table.parts() {
        (0..part.segment().blocks()).try_for_each(|block| part.write_live(block, &mut bytes))?;
    }
    let mut documents: Vec<_> = Docs::trusted(&bytes).map(|document: Doc| document.as_bytes().to_vec()).collect();
    documents.sort_unstable();
    Ok(documents)
}
