//! The replicated state, and how each log entry changes it. It does no I/O, and a clone is cheap.
//!
//! The leader checks requests before it proposes them. Only the races that it does not exclude are judged here, and an
//! entry that loses one changes nothing.

mod collection;
mod members;
#[cfg(test)]
mod tests;
mod zonings;

use std::sync::Arc;

use bytes::Bytes;
use imbl::{OrdMap, OrdSet, Vector};
use stipple_proto::{ChunkStart, CollectionInfo, DecideMigration, Members, StoredAccounts, Trashed, Watch};

pub use self::collection::Collection;
use crate::ShardId;
use crate::chunk_map::ChunkMap;
use crate::format::{
    Change, Checkpoint, Create, Define, Entry, Receipt, Record, Rename, Replace, Retire, StoredRule, Work,
};
use crate::namespace::{self, database_of};

/// A request is resent within seconds, long before this many others have pushed its receipt out.
const RECEIPTS_MAX: usize = 4096;
/// Far more than the catalog can take between two rounds of the balancer.
const EDITS_MAX: usize = 1 << 14;

#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub applied_index: u64,
    pub members: Arc<Members>,
    /// Each database's primary shard.
    pub databases: OrdMap<String, ShardId>,
    pub balancer_stopped: bool,
    pub accounts: StoredAccounts,
    /// By scope.
    pub watches: OrdMap<String, Watch>,
    /// How long dropped collections are kept, if that has been set.
    pub trash_seconds: Option<u32>,
    /// Names whose removal has completed at some time, so that asking once more says so.
    pub removed_nodes: OrdSet<String>,
    pub removed_shards: OrdSet<String>,
    collections: OrdMap<u64, Arc<Collection>>,
    names: OrdMap<String, u64>,
    /// By namespace. No list is empty.
    zone_rules: OrdMap<String, Arc<[StoredRule]>>,
    last_collection: u64,
    last_migration: u64,
    /// A bit for every migration that ever committed, 64 ids to a word. So no answer is ever forgotten.
    committed: OrdMap<u64, u64>,
    receipts: Vector<Receipt>,
    /// The collection of each undecided migration.
    migrating: OrdMap<u64, u64>,
    /// The collection of each unfinished rename, by its old name.
    renaming: OrdMap<String, u64>,
    /// The collection of each of the latest edits, and how many edits there have been. Neither is stored.
    edits: Vector<u64>,
    edit_count: usize,
}

impl Catalog {
    pub fn restore(checkpoint: Checkpoint) -> Self {
        let mut catalog = Self {
            applied_index: checkpoint.applied_index,
            members: Arc::new(checkpoint.members),
            databases: checkpoint.databases.into_iter().collect(),
            balancer_stopped: checkpoint.balancer_stopped,
            accounts: checkpoint.accounts.unwrap_or_default(),
            watches: checkpoint.watches.into_iter().map(|watch| (watch.scope.clone(), watch)).collect(),
            trash_seconds: checkpoint.trash_seconds,
            last_collection: checkpoint.last_collection,
            last_migration: checkpoint.last_migration,
            committed: checkpoint.committed.into_iter().collect(),
            receipts: checkpoint.receipts.into(),
            removed_nodes: checkpoint.removed_nodes.into(),
            removed_shards: checkpoint.removed_shards.into(),
            ..Self::default()
        };
        checkpoint.collections.into_iter().for_each(|stored| catalog.insert(Collection::restore(stored)));
        checkpoint.zonings.into_iter().for_each(|zoning| catalog.set_zoning(zoning));
        catalog
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            applied_index: self.applied_index,
            members: (*self.members).clone(),
            databases: self.databases.clone().into_iter().collect(),
            collections: self.collections.values().map(|collection| collection.stored()).collect(),
            last_collection: self.last_collection,
            last_migration: self.last_migration,
            committed: self.committed.clone().into_iter().collect(),
            balancer_stopped: self.balancer_stopped,
            accounts: Some(self.accounts.clone()).filter(|accounts| accounts.version > 0),
            watches: self.watches.values().cloned().collect(),
            trash_seconds: self.trash_seconds,
            receipts: self.receipts.iter().copied().collect(),
            removed_nodes: self.removed_nodes.iter().cloned().collect(),
            removed_shards: self.removed_shards.iter().cloned().collect(),
            zonings: self.zonings().collect(),
        }
    }

    pub fn collection(&self, id: u64) -> Option<&Arc<Collection>> {
        self.collections.get(&id)
    }

    pub fn named(&self, namespace: &str) -> Option<&Arc<Collection>> {
        self.collection(*self.names.get(namespace)?)
    }

    /// As [`Self::named`], for a caller that does not hold the turn and so may meet a drop that is unfinished.
    pub fn undropped(&self, namespace: &str) -> Option<&Arc<Collection>> {
        self.named(namespace).filter(|collection| !collection.is_dropping())
    }

    /// The collection that has given up this name, while shards may still serve it under that.
    pub fn renamed_from(&self, namespace: &str) -> Option<u64> {
        self.renaming.get(namespace).copied()
    }

    pub fn collections(&self) -> impl Iterator<Item = &Arc<Collection>> {
        self.collections.values()
    }

    /// In name order, temporary ones included. An empty `database` stands for all.
    pub fn collections_in(&self, database: &str) -> impl Iterator<Item = &Arc<Collection>> {
        let prefix = if database.is_empty() { String::new() } else { format!("{database}.") };
        let names = self.names.range(prefix.clone()..).take_while(move |(name, _)| name.starts_with(&prefix));
        names.map(|(_, id)| &self.collections[id])
    }

    pub fn receipt(&self, request_id: u64) -> Option<Receipt> {
        self.receipts.iter().rev().find(|receipt| receipt.request_id == request_id).copied()
    }

    /// How many migrations have ever committed, and how many were aborted.
    pub fn migration_counts(&self) -> (u64, u64) {
        let committed: u64 = self.committed.values().map(|word| u64::from(word.count_ones())).sum();
        (committed, self.last_migration - self.migrating.len() as u64 - committed)
    }

    /// Empty if there is no such shard.
    pub fn shard_name(&self, id: ShardId) -> &str {
        self.members.groups.iter().find(|group| group.id == id).map_or("", |group| &group.name)
    }

    /// Whether the migration committed. Once this has an answer it never changes.
    pub fn decision(&self, migration: u64) -> Option<bool> {
        let decided = migration <= self.last_migration && !self.migrating.contains_key(&migration);
        decided.then(|| self.committed.get(&(migration / 64)).is_some_and(|word| word >> (migration % 64) & 1 == 1))
    }

    /// The collections that have an undecided migration.
    pub fn migrating(&self) -> impl Iterator<Item = &Arc<Collection>> {
        self.migrating.values().map(|id| &self.collections[id])
    }

    /// At least the collections that were made, changed or dropped since this catalog was `before`.
    pub fn changed_since(&self, before: &Catalog) -> Vec<u64> {
        match self.edit_count.checked_sub(before.edit_count).filter(|count| *count <= self.edits.len()) {
            Some(count) => self.edits.iter().rev().take(count).copied().collect(),
            None => self.collections.keys().chain(before.collections.keys()).copied().collect(),
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        if let Some(receipt) = entry.receipt {
            self.receipts.push_back(receipt);
            if self.receipts.len() > RECEIPTS_MAX {
                self.receipts.pop_front();
            }
        }
        entry.change.and_then(|change| self.change(change));
    }

    /// Returns `None` if the change no longer applies.
    fn change(&mut self, change: Change) -> Option<()> {
        match change {
            Change::Seed(members) if self.members.groups.is_empty() => self.members = Arc::new(members),
            Change::Seed(_) => return None,
            Change::Members(members) => {
                self.set_members(members)?;
                self.drop_orphaned_zone_rules();
            }
            Change::MovePrimary(database) if !self.databases.contains_key(&database.name) => return None,
            Change::AddDatabase(database) | Change::MovePrimary(database) => {
                self.ensure_database(&database.name, database.primary_shard);
            }
            Change::RemoveDatabase(name) if self.collections_in(&name).next().is_some() => return None,
            Change::RemoveDatabase(name) => {
                self.databases.remove(&name);
                self.zone_rules =
                    self.zone_rules.clone().into_iter().filter(|(of, _)| database_of(of) != name).collect();
            }
            Change::Create(create) if self.names.contains_key(&create.info.namespace) => return None,
            Change::Create(create) => self.create(create),
            Change::RenameOver(id) => self.rename_over(id)?,
            Change::Rename(rename) => self.rename(rename.from, rename.to)?,
            Change::Begin(begin) => self.begin(begin.collection, begin.work?)?,
            Change::Finish(id) => match self.collection(id)?.record.work.as_ref()? {
                Work::Drop(()) => {
                    let dropped = self.remove(id)?;
                    self.zone_rules.remove(dropped.namespace());
                }
                Work::Define(_) => self.edit(id)?.complete(),
                Work::Rename(rename) => {
                    self.renaming.remove(&rename.from.clone());
                    self.edit(id)?.complete();
                }
                Work::Migrate(_) => return None,
            },
            Change::Decide(decide) => self.decide(decide)?,
            Change::Split(split) => self.edit(split.collection)?.split(&split.starts),
            Change::SetChunkSize(set) => {
                self.edit(*self.names.get(&set.namespace)?)?.record.info.chunk_bytes_max = set.chunk_bytes_max;
            }
            Change::Expect(expect) => {
                let expected = &mut self.edit(expect.collection)?.record.expected_documents;
                if expect.documents_before.is_none_or(|before| before == *expected) {
                    *expected = expect.documents;
                }
            }
            Change::EnableBalancer(enabled) => self.balancer_stopped = !enabled,
            Change::Accounts(accounts) if accounts.version != self.accounts.version + 1 => return None,
            Change::Accounts(accounts) => self.accounts = accounts,
            Change::Zoning(zoning) => self.set_zoning(zoning),
            Change::Watches(change) => {
                for watch in change.watches {
                    let known = self.watches.entry(watch.scope.clone()).or_insert_with(|| watch.clone());
                    known.until_micros = known.until_micros.max(watch.until_micros);
                    known.lost_micros = known.lost_micros.max(watch.lost_micros);
                }
                let lapsed = self.watches.values().filter(|watch| watch.until_micros <= change.forgotten_micros);
                Vec::from_iter(lapsed.cloned()).iter().for_each(|watch| _ = self.watches.remove(&watch.scope));
            }
            Change::Trash(trashed) => {
                let name = namespace::trashed(trashed.collection_id);
                self.carry_zone_rules(&trashed.namespace, &name);
                self.give_name(trashed.collection_id, name, Some(trashed))?;
            }
            Change::Replace(replace) => self.replace(replace)?,
            Change::TrashSeconds(seconds) => self.trash_seconds = Some(seconds),
        }
        Some(())
    }

    fn create(&mut self, create: Create) {
        // Another collection may have made the database since the leader chose a shard.
        let shard = self.ensure_database(database_of(&create.info.namespace), create.shard);
        self.last_collection += 1;
        let chunks = vec![ChunkStart { start: Bytes::new(), shard }];
        let define = Define { chunks, ..Define::of(&create.info) };
        let record = Record {
            info: CollectionInfo { id: self.last_collection, ..create.info },
            version: 1,
            shard_versions: [(shard, 1)].into(),
            temporary: create.temporary,
            work: Some(Work::Define(define)),
            work_version: 1,
            ..Record::default()
        };
        self.insert(Collection { record, chunks: ChunkMap::new(shard) });
    }

    fn rename_over(&mut self, id: u64) -> Option<()> {
        let namespace = self.collection(id)?.record.temporary.as_ref()?.replaces.clone();
        self.give_name(id, namespace, None)
    }

    fn replace(&mut self, Replace { trashed, successor }: Replace) -> Option<()> {
        let (old, to, new) = (trashed.collection_id, trashed.namespace.clone(), self.collection(successor)?.clone());
        self.give_name(old, namespace::trashed(old), Some(trashed))?;
        Arc::make_mut(self.collections.get_mut(&old)?).record.was_replaced = true;
        match new.record.temporary {
            Some(_) => self.rename_over(successor),
            None => self.rename(new.namespace().to_owned(), to),
        }
    }

    fn rename(&mut self, from: String, to: String) -> Option<()> {
        let collection = self.named(&from)?.clone();
        // A new database must not start on a reserved shard just because this collection lies there.
        let (owner, common) = (collection.chunks.owner(&[]), self.common_shards());
        let usual = if common.contains(&owner) { owner } else { *common.first()? };
        // But one that comes back from the trash must stay where it was sent.
        let Record { trashed, former_primary, .. } = &collection.record;
        let returns = trashed.as_ref().is_some_and(|it| database_of(&it.namespace) == database_of(&to));
        self.ensure_database(database_of(&to), former_primary.filter(|_| returns).unwrap_or(usual));
        self.carry_zone_rules(&from, &to);
        self.give_name(collection.id(), to, None)
    }

    /// Whatever had the name is dropped.
    fn give_name(&mut self, id: u64, name: String, trashed: Option<Trashed>) -> Option<()> {
        let replaced = self.names.get(&name).copied().and_then(|replaced| self.remove(replaced));
        let mut collection = Arc::unwrap_or_clone(self.remove(id)?);
        collection.record.version += 1;
        let from = std::mem::replace(&mut collection.record.info.namespace, name);
        collection.record.former_primary = trashed.as_ref().and(self.databases.get(database_of(&from)).copied());
        (collection.record.temporary, collection.record.trashed) = (None, trashed);
        collection.record.was_replaced = false;
        let replaced = replaced.map(|old| Retire { collection: old.id(), shards: old.holders() });
        collection.begin(Work::Rename(Rename { from, replaced }));
        self.insert(collection);
        Some(())
    }

    fn begin(&mut self, id: u64, mut work: Work) -> Option<()> {
        // Only a definition may take the place of pending work, and only of another: that is how one is rolled back.
        if !matches!((&self.collection(id)?.record.work, &work), (None, _) | (Some(Work::Define(_)), Work::Define(_))) {
            return None;
        }
        if let Work::Define(define) = &mut work {
            let owner = self.collection(id)?.chunks.owner(&[]);
            define.chunks.iter_mut().filter(|chunk| self.is_removed(chunk.shard)).for_each(|chunk| chunk.shard = owner);
        }
        if let Work::Migrate(migration) = &mut work {
            if migration.balancing && self.balancer_stopped || self.is_closed(migration.recipient) {
                return None;
            }
            self.last_migration += 1;
            migration.id = self.last_migration;
            self.migrating.insert(migration.id, id);
        }
        self.edit(id)?.begin(work);
        Some(())
    }

    fn decide(&mut self, decide: DecideMigration) -> Option<()> {
        // An id that was never begun is used up, so that it stays aborted.
        self.last_migration = self.last_migration.max(decide.migration);
        let id = self.migrating.remove(&decide.migration)?;
        let collection = self.edit(id)?;
        if decide.commit {
            collection.complete();
            *self.committed.entry(decide.migration / 64).or_default() |= 1 << (decide.migration % 64);
        } else {
            collection.record.work = None;
        }
        Some(())
    }

    /// The collection at its next version.
    fn edit(&mut self, id: u64) -> Option<&mut Collection> {
        self.note_edit(id);
        let collection = Arc::make_mut(self.collections.get_mut(&id)?);
        collection.record.version += 1;
        Some(collection)
    }

    fn note_edit(&mut self, id: u64) {
        self.edit_count += 1;
        self.edits.push_back(id);
        if self.edits.len() > EDITS_MAX {
            self.edits.pop_front();
        }
    }

    fn insert(&mut self, collection: Collection) {
        self.note_edit(collection.id());
        self.migrating.extend(collection.migration().map(|migration| (migration.id, collection.id())));
        self.renaming.extend(collection.former_namespace().map(|from| (from.to_owned(), collection.id())));
        self.names.insert(collection.namespace().to_owned(), collection.id());
        self.collections.insert(collection.id(), Arc::new(collection));
    }

    fn remove(&mut self, id: u64) -> Option<Arc<Collection>> {
        let collection = self.collections.remove(&id)?;
        self.note_edit(id);
        collection.migration().and_then(|migration| self.migrating.remove(&migration.id));
        self.names.remove(collection.namespace());
        Some(collection)
    }
}
