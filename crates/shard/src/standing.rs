//! What a shard knows of a collection besides its rows: the definition, the keys that it owns, and any migration.

use std::cmp::Ordering;
use std::sync::Arc;

use stipple_document::{Doc, IndexSpec, Key, Lookup, Result, ShardKey, bail, location};
use stipple_proto::{CollectionDefinition, DefineResponse, MigrationPlan};
use stipple_query::Filter;
use stipple_store::Layout;

use crate::change::id_of;
use crate::spans::KeySet;

/// The leader works out each new standing, and the log carries it whole.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Standing {
    #[prost(message, required, tag = "1")]
    pub definition: CollectionDefinition,
    #[prost(message, optional, tag = "2")]
    pub refused: Option<RefusedDefinition>,
    #[prost(uint64, tag = "3")]
    pub ownership_version: u64,
    /// The table holds no row outside these keys, so reads need no ownership filter.
    #[prost(message, required, tag = "4")]
    pub owned: KeySet,
    /// The newest migration that this shard has heard of. None at or below it can begin here.
    #[prost(uint64, tag = "5")]
    pub migration_seen: u64,
    /// The migration that this shard has begun and not yet settled.
    #[prost(message, optional, tag = "6")]
    pub migration: Option<MigrationPlan>,
    /// Keys that the donor must not write. Once it may have proposed their commit, only fresh routes may read them.
    #[prost(message, required, tag = "7")]
    pub frozen: KeySet,
}

/// Kept so that a late copy of the request cannot succeed after the config server was told that it failed.
#[derive(Clone, PartialEq, prost::Message)]
pub struct RefusedDefinition {
    #[prost(uint64, tag = "1")]
    pub version: u64,
    #[prost(message, required, tag = "2")]
    pub response: DefineResponse,
}

impl Standing {
    /// `keys` is called only during a freeze.
    pub fn freezes(&self, keys: impl FnOnce() -> KeySet) -> bool {
        !self.frozen.is_empty() && !self.frozen.intersection(&keys()).is_empty()
    }

    /// Whether a write that assumed this version, and was turned away, has only met the end of a migration.
    pub fn is_about_to_change(&self, ownership_version: u64) -> bool {
        match ownership_version.cmp(&self.ownership_version) {
            Ordering::Less => false,
            Ordering::Equal => !self.frozen.is_empty(),
            Ordering::Greater => self.migration.is_some(),
        }
    }

    pub fn takes_part_in(&self, migration: u64) -> bool {
        self.migration.as_ref().is_some_and(|plan| plan.id == migration)
    }
}

pub fn layout_of(definition: &CollectionDefinition) -> Result<Arc<Layout>> {
    let shard_key = Doc::optional(&definition.shard_key).map(ShardKey::parse).transpose()?;
    let indexes = definition.indexes.iter().map(|index| IndexSpec::parse(Doc::trusted(index)));
    Ok(Arc::new(Layout::new(shard_key, indexes.collect::<Result<_>>()?)))
}

/// The keys that a document matching the filter can have.
pub fn keys_of(filter: &Filter, layout: &Layout) -> KeySet {
    layout.shard_key().map_or_else(KeySet::all, |shard_key| KeySet::new(filter.key_ranges(shard_key)))
}

pub fn same_layout(left: &CollectionDefinition, right: &CollectionDefinition) -> bool {
    left.shard_key == right.shard_key && left.indexes == right.indexes
}

/// Returns the document's shard key if the layout can hold the document. The store itself refuses nothing, and
/// partial indexes are among the [`crate::rules::Rules`].
pub fn check_fit(layout: &Layout, document: Doc) -> Result<Key> {
    layout.restrictive_indexes().iter().try_for_each(|index| index.check(document))?;
    match layout.shard_key() {
        Some(shard_key) => shard_key.key(document),
        None => Ok(layout.key_of(document)),
    }
}

/// Refuses an update that changes the document's shard key, or leaves it one that the layout cannot hold.
pub fn check_update(layout: &Layout, before: Doc, after: Doc) -> Result<()> {
    if let Some(index) = layout.shard_key().and_then(ShardKey::spatial) {
        // A move within one cell would keep the key, but a rule that depends on the grid could not be relied on.
        let place = |document| match index.path.lookup(document) {
            Lookup::Found(value) => location::pair(value),
            Lookup::Missing | Lookup::ThroughArray => None,
        };
        if place(before) != place(after) {
            bail!(
                ImmutableField,
                "the update would move the document with _id {}, but '{}' is the shard key; \
                 shard a collection of moving objects by _id",
                id_of(before),
                index.path
            );
        }
    }
    if check_fit(layout, after)? != layout.key_of(before) {
        bail!(ImmutableField, "the update would change the shard key of the document with _id {}", id_of(before));
    }
    Ok(())
}
