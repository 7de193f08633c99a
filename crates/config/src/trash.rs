//! The trash. To drop a collection is to rename it to a name that no client can use, so its data stays where it is, and
//! a restore is one more rename.

use std::collections::BTreeMap;
use std::time::Duration;

use stipple_document::bail;
use stipple_proto::{RenameCollection, RestoreTrash, TrashList, Trashed};
use tokio::time::sleep;
use xxhash_rust::xxh3::xxh3_64;

use crate::catalog::{Catalog, Collection};
use crate::collections::check_spelling;
use crate::error::{Error, Result};
use crate::format::{Change, Receipt, Replace};
use crate::leader::{Leader, Turn};
use crate::namespace::{self, TRASH};
use crate::watches::micros;

const RETENTION_SECONDS_DEFAULT: u32 = 6 * 3600;
/// Past this the oldest go early, so that a program which makes and drops collections cannot swell the catalog.
const TRASHED_MAX: usize = 10_000;
/// Of the collections that were replaced under one name, so that a result which is refreshed often does not fill a disk.
const REPLACED_MAX: usize = 3;
const SWEEP_PERIOD: Duration = Duration::from_secs(1);

fn retention_seconds(catalog: &Catalog) -> u32 {
    catalog.trash_seconds.unwrap_or(RETENTION_SECONDS_DEFAULT)
}

/// The latest drop first.
fn contents(catalog: &Catalog) -> Vec<(&Trashed, &Collection)> {
    let kept = catalog.collections_in(TRASH).filter(|collection| !collection.is_dropping());
    let mut all: Vec<_> = kept.filter_map(|found| Some((found.record.trashed.as_ref()?, &**found))).collect();
    all.sort_by_key(|(trashed, _)| std::cmp::Reverse((trashed.dropped_micros, trashed.collection_id)));
    all
}

/// What marks the collections of one drop of a database. A repeat of the request gives the same, and a later drop of
/// only some of them, once those are restored, does not. It is never zero, and a double holds it.
pub fn number_of_drop(collection_ids: &[u64]) -> u64 {
    let ids: Vec<_> = collection_ids.iter().map(|id| id.to_le_bytes()).collect();
    xxh3_64(ids.as_flattened()) >> 11 | 1
}

impl Leader {
    /// `database_drop` is as in [`Trashed`].
    pub async fn drop_collection(self, id: u64, database_drop: u64) -> Result<()> {
        // As in a restore, this turn comes before that of the name. Nothing enters the trash without it.
        let (_trash_turn, trashed) = self.turn(&namespace::trashed(id)).await?;
        let Some(found) = self.catalog()?.collection(id).filter(|_| trashed.is_none()).cloned() else { return Ok(()) };
        self.finish_renaming(found.namespace()).await?;
        let Some((_turn, collection)) = self.turn_of(id).await? else { return Ok(()) };
        if collection.record.temporary.is_some() || retention_seconds(&*self.catalog()?) == 0 {
            return self.drop_lazily(id).await;
        }
        let (namespace, dropped_micros) = (collection.namespace().to_owned(), micros(self.server.host.clock.wall()));
        self.commit(Change::Trash(Trashed { collection_id: id, namespace, dropped_micros, database_drop })).await?;
        self.finish(id).await.map(drop)
    }

    /// The turns for giving `name` to another collection: that of its present one's place in the trash, and then those
    /// of `name` and `other`. Taking these in the order of their names keeps renames from waiting in a circle.
    pub async fn turns_to_replace(&self, name: &str, other: Option<&str>) -> Result<Vec<Turn>> {
        let holder = || Ok::<_, Error>(self.catalog()?.named(name).map(|found| namespace::trashed(found.id())));
        let mut names = Vec::from_iter(other.into_iter().chain([name]));
        names.sort_unstable();
        loop {
            self.finish_renaming(name).await?;
            let (place, mut turns) = (holder()?, Vec::new());
            for name in place.as_deref().into_iter().chain(names.iter().copied()) {
                turns.push(self.turn(name).await?.0);
            }
            if holder()?.is_none_or(|found| Some(found) == place) {
                return Ok(turns);
            }
        }
    }

    /// Commits and finishes `rename`, which gives `name` to the collection `successor`. Whatever had the name goes to
    /// the trash in the same entry. The caller holds [`Self::turns_to_replace`].
    pub async fn replace(&self, name: &str, successor: u64, rename: Change, receipt: Receipt) -> Result<()> {
        let catalog = self.catalog()?;
        if let Some(old) = catalog.named(name).filter(|_| retention_seconds(&catalog) > 0) {
            let (namespace, dropped_micros) = (name.to_owned(), micros(self.server.host.clock.wall()));
            let trashed = Trashed { collection_id: old.id(), namespace, dropped_micros, database_drop: 0 };
            self.commit_once(Change::Replace(Replace { trashed, successor }), Some(receipt)).await?;
            self.finish(old.id()).await?;
        } else {
            self.commit_once(rename, Some(receipt)).await?;
        }
        self.finish(successor).await.map(drop)
    }

    pub fn list_trash(&self) -> Result<TrashList> {
        let catalog = self.catalog()?;
        let collections = contents(&catalog).into_iter().map(|(trashed, _)| trashed.clone()).collect();
        Ok(TrashList { retention_seconds: retention_seconds(&catalog), collections })
    }

    pub async fn restore_trash(self, request: RestoreTrash) -> Result<()> {
        let RestoreTrash { collection_id: id, to, request_id } = request;
        namespace::check(&to)?;
        let from = namespace::trashed(id);
        self.finish_renaming(&from).await?;
        let ((_trash_turn, trashed), (_turn, taken)) = (self.turn(&from).await?, self.turn(&to).await?);
        if self.catalog()?.receipt(request_id).is_some() {
            return Ok(());
        } else if trashed.is_none() {
            bail!(NamespaceNotFound, "the trash holds no collection {id}");
        } else if taken.is_some() {
            bail!(NamespaceExists, "{to} exists again; rename or drop it, or restore under another name");
        }
        self.catalog()?.check_has_no_zone_rules(&to)?;
        check_spelling(&*self.catalog()?, namespace::database_of(&to))?;
        let rename = RenameCollection { from, to, drops_target: false, request_id };
        self.commit_once(Change::Rename(rename), Some(Receipt::of(request_id))).await?;
        self.finish(id).await.map(drop)
    }

    pub async fn purge_trash(self, id: u64) -> Result<()> {
        match self.turn(&namespace::trashed(id)).await? {
            (_turn, Some(_)) => self.drop_lazily(id).await,
            (_, None) => Ok(()),
        }
    }

    /// Runs until the term ends. The trash gives way to live data: while a node stays short of disk, and so refuses
    /// writes, it loses the oldest collection that has a part there, one each round.
    pub async fn sweep_trash(self) -> Result<()> {
        loop {
            sleep(SWEEP_PERIOD).await;
            let (catalog, now) = (self.catalog()?, self.server.host.clock.wall());
            let contents = contents(&catalog);
            if contents.is_empty() {
                continue;
            }
            let expiry_micros = micros(now.saturating_sub(Duration::from_secs(retention_seconds(&catalog).into())));
            let kept = contents.partition_point(|(trashed, _)| trashed.dropped_micros > expiry_micros).min(TRASHED_MAX);
            let cramped = self.sight(&catalog.members).cramped;
            let is_in_the_way = |(_, collection): &&(&Trashed, &Collection)| {
                let mut owners = catalog.shards().filter(|shard| collection.chunks.chunk_count_on(shard.id) > 0);
                owners.any(|shard| shard.nodes.iter().any(|node| cramped.contains(node)))
            };
            let in_the_way = contents[..kept].iter().rfind(|found| !cramped.is_empty() && is_in_the_way(found));
            in_the_way.inspect(|(it, _)| tracing::warn!("a disk is full, so {} leaves the trash early", it.namespace));
            let mut replacements = BTreeMap::new();
            let surplus = contents[..kept].iter().filter(|(trashed, collection)| {
                let count = replacements.entry(&trashed.namespace).or_insert(0);
                *count += usize::from(collection.record.was_replaced);
                collection.record.was_replaced && *count > REPLACED_MAX
            });
            for (trashed, _) in Vec::from_iter(contents[kept..].iter().chain(surplus).chain(in_the_way)) {
                if let Err(error) = self.clone().purge_trash(trashed.collection_id).await {
                    tracing::warn!(namespace = trashed.namespace, "emptying the trash will be tried again: {error}");
                }
            }
        }
    }
}
