//! Requests that create, change and drop indexes, with MongoDB's rules for conflicts. `collMod` is one of them.

use std::sync::Arc;

use bytes::Bytes;
use stipple_document::{Doc, Error as Refusal, IndexSpec, Series, ShardKey, Value, Writer, bail, order};
use stipple_proto::{CollectionInfo, CreateIndexes, DropIndexes, IndexCounts, ModifyCollection, ShardError};

use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Define, Receipt, Work};
use crate::leader::{Leader, Turn};
use crate::{options, routes, series};

const INDEXES_MAX: usize = 64;
/// They change nothing about an index, so a request that differs only in them asks for one that exists.
const IDLE_OPTIONS: [&str; 4] = ["v", "name", "background", "2dsphereIndexVersion"];

impl Leader {
    pub async fn create_indexes(self, request: CreateIndexes) -> Result<IndexCounts> {
        let (_turn, collection, mut indexes) = self.indexes(request.collection_id).await?;
        let (info, before) = (&collection.record.info, indexes.len());
        for given in &request.indexes {
            add(&mut indexes, IndexSpec::parse(Doc::storable(given)?)?, before)?;
        }
        check_enforceable(&indexes, info)?;
        let refusal =
            self.redefine(&collection, Define { indexes: encode(&indexes), ..Define::of(info) }, None).await?;
        Ok(counts(info, before, indexes.len(), refusal))
    }

    pub async fn drop_indexes(self, request: DropIndexes) -> Result<IndexCounts> {
        let (_turn, collection, mut indexes) = self.indexes(request.collection_id).await?;
        let (info, before) = (&collection.record.info, indexes.len());
        if let Some(receipt) = self.catalog()?.receipt(request.request_id) {
            return Ok(counts(info, receipt.indexes_before as usize, before, None));
        }
        let Some(selector) = Doc::storable(&request.selector)?.get("index") else {
            bail!(FailedToParse, "dropIndexes needs the field 'index'");
        };
        remove(&mut indexes, selector, routes::shard_key(info)?.as_ref())?;
        let receipt = Receipt { indexes_before: before as u32, ..Receipt::of(request.request_id) };
        let define = Define { indexes: encode(&indexes), ..Define::of(info) };
        Ok(counts(info, before, indexes.len(), self.redefine(&collection, define, Some(receipt)).await?))
    }

    pub async fn modify_collection(self, request: ModifyCollection) -> Result<IndexCounts> {
        let (_turn, collection, mut indexes) = self.indexes(request.collection_id).await?;
        let info = &collection.record.info;
        if !request.index_name.is_empty() {
            let Some(index) = indexes.iter_mut().find(|index| index.name == request.index_name) else {
                bail!(IndexNotFound, "index not found with name {}", request.index_name);
            };
            *index = index.with_options(Doc::storable(&request.index_options)?)?;
            if index.is_hidden && routes::shard_key(info)?.is_some_and(|key| key.rests_on(index)) {
                bail!(InvalidOptions, "cannot hide index {}, on which the shard key rests", index.name);
            }
            check_enforceable(&indexes, info)?;
        }
        let options = options::changed(&info.options, Doc::storable(&request.options)?);
        let define = Define { indexes: encode(&indexes), options, ..Define::of(info) };
        Ok(counts(info, indexes.len(), indexes.len(), self.redefine(&collection, define, None).await?))
    }

    async fn indexes(&self, id: u64) -> Result<(Turn, Arc<Collection>, Vec<IndexSpec>)> {
        let Some((turn, collection)) = self.turn_of(id).await? else {
            bail!(NamespaceNotFound, "the collection has been dropped");
        };
        let indexes = routes::indexes(&collection.record.info)?;
        Ok((turn, collection, indexes))
    }

    /// Returns a shard's refusal, after which the collection is as it was.
    pub async fn redefine(
        &self,
        collection: &Collection,
        define: Define,
        receipt: Option<Receipt>,
    ) -> Result<Option<Refusal>> {
        if define == Define::of(&collection.record.info) {
            return Ok(None);
        }
        self.attempt(collection.id(), Work::Define(define), receipt).await
    }
}

fn counts(info: &CollectionInfo, before: usize, after: usize, refusal: Option<Refusal>) -> IndexCounts {
    let refusal = refusal.map(|error| ShardError {
        code: error.code.0,
        details: Bytes::copy_from_slice(error.details_bytes()),
        message: error.message,
    });
    let unlisted = info.indexes.len() - series::listed_indexes(info).len();
    IndexCounts { before: (before - unlisted) as u32, after: (after - unlisted) as u32, refusal }
}

/// The indexes that a collection is to have once it is sharded: a spatial key needs a `2d` index on its field, and a
/// unique key a unique index.
pub fn indexes_for(key: &ShardKey, is_unique: bool, collection: &CollectionInfo) -> Result<Vec<Bytes>> {
    let (mut indexes, pattern) = (routes::indexes(collection)?, key.pattern());
    let before = indexes.len();
    if let Some(index) = unenforceable(&indexes, key) {
        bail!(InvalidOptions, "shards cannot enforce unique index {}: it does not start with {pattern}", index.name);
    }
    match (key.spatial(), indexes.iter().find(|index| index.geo().is_some())) {
        (Some(wanted), None) => add(&mut indexes, IndexSpec::geo_on(&wanted.path)?, before)?,
        (Some(_), Some(found)) if !key.rests_on(found) || found.is_partial => {
            let name = &found.name;
            bail!(IndexOptionsConflict, "shard key {pattern} needs a full 2d index as the first geo index, not {name}")
        }
        _ => {}
    }
    let covers = |index: &IndexSpec| index.is_id() || index.is_unique && !index.is_sparse && !index.is_partial;
    if is_unique && !indexes.iter().any(|index| index.has_key(pattern) && covers(index)) {
        let mut definition = Writer::new();
        definition.put("key", pattern).put("unique", true);
        if add(&mut indexes, IndexSpec::parse(definition.finish().as_doc())?, before).is_err() {
            bail!(InvalidOptions, "shard key {pattern} cannot be unique: the index on it is not");
        }
    }
    Ok(encode(&indexes))
}

/// A unique index of which two documents with one key could lie on different shards.
fn unenforceable<'a>(indexes: &'a [IndexSpec], key: &ShardKey) -> Option<&'a IndexSpec> {
    indexes.iter().filter(|index| index.refuses_duplicates).find(|index| {
        let leading = index.fields.iter().take(key.fields().len()).map(|field| &field.path);
        key.spatial().is_some() || !leading.eq(key.fields().iter().map(|field| &field.path))
    })
}

fn check_enforceable(indexes: &[IndexSpec], collection: &CollectionInfo) -> Result<()> {
    if let Some(series) = Series::of(&collection.options) {
        indexes.iter().try_for_each(|index| series::check_index(&series, index))?;
    }
    if let Some(key) = routes::shard_key(collection)?
        && let Some(index) = unenforceable(indexes, &key)
    {
        let (own, pattern) = (index.key(), key.pattern());
        bail!(CannotCreateIndex, "shards cannot enforce a unique index on {own}: it must start with the key {pattern}");
    }
    Ok(())
}

pub fn encode(indexes: &[IndexSpec]) -> Vec<Bytes> {
    indexes.iter().map(|index| Bytes::copy_from_slice(index.definition().as_bytes())).collect()
}

/// Whether two indexes hold the same documents under the same keys. A collection has no two that do.
fn are_equivalent(left: &IndexSpec, right: &IndexSpec) -> bool {
    let has_same_filter = match (left.partial_filter(), right.partial_filter()) {
        (Some(left), Some(right)) => is_within(left, right) && is_within(right, left),
        (left, right) => left == right,
    };
    left.has_key(right.key())
        && (left.is_unique, left.is_sparse) == (right.is_unique, right.is_sparse)
        && has_same_filter
}

/// Whether every field of one document is equal in the other.
fn is_within(some: Doc, all: Doc) -> bool {
    some.iter().all(|(name, value)| all.get(name).is_some_and(|other| order::equal(value, other)))
}

/// For equivalent indexes.
fn have_same_options(left: &IndexSpec, right: &IndexSpec) -> bool {
    let is_compared =
        |name: &&str| !IDLE_OPTIONS.contains(name) && !matches!(*name, "sparse" | "partialFilterExpression");
    let names = left.definition().fields().chain(right.definition().fields()).map(|(name, _)| name);
    names.filter(is_compared).all(|name| match (left.definition().get(name), right.definition().get(name)) {
        (Some(left), Some(right)) => order::equal(left, right),
        _ => false,
    })
}

/// The first index is always the one on `_id`. Those from `before` on have come with the same request.
fn add(indexes: &mut Vec<IndexSpec>, new: IndexSpec, before: usize) -> Result<()> {
    if new.is_id() {
        return Ok(());
    }
    let found = indexes.iter().position(|old| old.name == new.name);
    let Some(at) = found.or_else(|| indexes.iter().position(|old| are_equivalent(old, &new))) else {
        if indexes.len() == INDEXES_MAX {
            bail!(CannotCreateIndex, "a collection has at most {INDEXES_MAX} indexes");
        }
        indexes.push(new);
        return Ok(());
    };
    let old = &indexes[at];
    let (old_text, new_text) = (old.definition(), new.definition());
    if !are_equivalent(old, &new) {
        bail!(IndexKeySpecsConflict, "index {old_text} has the same name as {new_text}, but other keys");
    } else if !have_same_options(old, &new) {
        bail!(IndexOptionsConflict, "index {old_text} has the same keys as {new_text}, but other options");
    } else if old.name != new.name {
        bail!(IndexOptionsConflict, "an index on {} already exists with a different name: {}", old.key(), old.name);
    } else if at >= before {
        bail!(IndexAlreadyExists, "index {new_text} is asked for twice");
    }
    Ok(())
}

/// As in MongoDB, an index that does not exist counts as dropped.
fn remove(indexes: &mut Vec<IndexSpec>, selector: Value, shard_key: Option<&ShardKey>) -> Result<()> {
    let holds_grid = |index: &IndexSpec| shard_key.is_some_and(|key| key.rests_on(index));
    if selector.as_str() == Some("*") {
        indexes.extract_if(1.., |index| !holds_grid(index)).for_each(drop);
        return Ok(());
    }
    let mut doomed = vec![false; indexes.len()];
    for one in selector.as_array().map_or_else(|| vec![selector], |names| names.values().collect()) {
        let mut found = (0..indexes.len()).filter(|&at| indexes[at].is_named_by(one));
        match (found.next(), found.next()) {
            (Some(0), _) => bail!(InvalidOptions, "cannot drop _id index"),
            (Some(_), Some(_)) => bail!(AmbiguousIndexKeyPattern, "several indexes have the key {one}; name one"),
            (Some(at), _) if holds_grid(&indexes[at]) => {
                bail!(IllegalOperation, "cannot drop index {}, on which the shard key rests", indexes[at].name)
            }
            (Some(at), _) => doomed[at] = true,
            (None, _) => {}
        }
    }
    let mut doomed = doomed.into_iter();
    indexes.retain(|_| doomed.next() == Some(false));
    Ok(())
}
