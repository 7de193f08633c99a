//! The catalog's members, and the rule that ties them to the data: no chunk or database is ever on an unlisted shard.

use std::sync::Arc;

use stipple_proto::{GroupMember, Members, Removal};
use stipple_rpc::CONFIG_GROUP;

use super::Catalog;
use crate::ShardId;
use crate::format::Work;

impl Catalog {
    pub fn shards(&self) -> impl Iterator<Item = &GroupMember> {
        self.members.groups.iter().filter(|group| group.id != CONFIG_GROUP)
    }

    /// The shards that may be given data. There is always one.
    pub fn open_shards(&self) -> impl Iterator<Item = ShardId> {
        self.shards().filter(|shard| !shard.draining).map(|shard| shard.id)
    }

    /// Whether the shard is being removed, or has been.
    pub fn is_closed(&self, shard: ShardId) -> bool {
        shard <= self.members.last_group && !self.open_shards().any(|open| open == shard)
    }

    pub fn is_removed(&self, shard: ShardId) -> bool {
        shard <= self.members.last_group && !self.shards().any(|listed| listed.id == shard)
    }

    /// What the shard holds.
    pub fn remains(&self, shard: ShardId) -> Removal {
        let databases = self.databases.iter().filter(|(_, primary)| **primary == shard);
        let mut remains =
            Removal { databases: databases.map(|(name, _)| name.clone()).collect(), ..Removal::default() };
        for collection in self.collections().filter(|collection| !collection.is_dropping()) {
            let count = if collection.is_sharded() { &mut remains.chunks } else { &mut remains.collections };
            *count += collection.chunks.chunk_count_on(shard) as u64;
        }
        remains
    }

    /// Whether the shard owns keys, or has a part in pending work that could give it some or leave it serving some.
    pub fn has_data_on(&self, shard: ShardId) -> bool {
        self.collections().any(|collection| {
            collection.chunks.chunk_count_on(shard) > 0
                || match &collection.record.work {
                    Some(Work::Define(define)) => define.chunks.iter().any(|chunk| chunk.shard == shard),
                    Some(Work::Rename(rename)) => rename.replaced.iter().any(|old| old.shards.contains(&shard)),
                    Some(Work::Migrate(migration)) => migration.recipient == shard,
                    Some(Work::Drop(())) | None => false,
                }
        })
    }

    pub fn needs(&self, shard: ShardId) -> bool {
        self.has_data_on(shard) || self.databases.values().any(|primary| *primary == shard)
    }

    /// The database's primary shard, which becomes `chosen` if it has none or a closed one.
    pub(super) fn ensure_database(&mut self, name: &str, chosen: ShardId) -> ShardId {
        // The chosen one may have closed since the leader chose it.
        let mut choices = self.databases.get(name).copied().into_iter().chain([chosen]).chain(self.common_shards());
        let primary = choices.find(|shard| !self.is_closed(*shard)).expect("the last shard is never closed");
        drop(choices);
        self.databases.insert(name.to_owned(), primary);
        primary
    }

    pub(super) fn set_members(&mut self, members: Members) -> Option<()> {
        let before = self.members.clone();
        let gone: Vec<_> = before.groups.iter().filter(|old| members.groups.iter().all(|it| it.id != old.id)).collect();
        if members.version != before.version + 1 || gone.iter().any(|shard| self.needs(shard.id)) {
            return None;
        }
        for shard in gone {
            self.removed_shards.insert(shard.name.clone());
            let former = self.collections().filter(|collection| collection.holders().contains(&shard.id));
            for id in former.map(|collection| collection.id()).collect::<Vec<_>>() {
                let record = &mut self.edit(id)?.record;
                record.shard_versions.remove(&shard.id);
                record.migrations.remove(&shard.id);
            }
        }
        let gone = before.nodes.iter().filter(|old| members.nodes.iter().all(|node| node.id != old.id));
        self.removed_nodes.extend(gone.map(|node| node.name.clone()));
        self.members = Arc::new(members);
        Some(())
    }
}
