//! Requests that create and drop indexes, with MongoDB's rules for conflicts.

use std::sync::Arc;

use bytes::Bytes;
use stipple_document::{Doc, Error, IndexSpec, ShardKey, Value, bail, order};
use stipple_proto::{CollectionInfo, CreateIndexes, DropIndexes, IndexCounts};

use crate::catalog::Collection;
use crate::error::Result;
use crate::format::{Define, Receipt, Work};
use crate::leader::{Leader, Turn};
use crate::routes;

const INDEXES_MAX: usize = 64;

impl Leader {
    pub async fn create_indexes(self, request: CreateIndexes) -> Result<IndexCounts> {
        let (_turn, collection, mut indexes) = self.indexes(request.collection_id).await?;
        let before = indexes.len() as u32;
        for given in &request.indexes {
            add(&mut indexes, IndexSpec::parse(Doc::storable(given)?)?)?;
        }
        self.set_indexes(&collection, encode(&indexes), None).await?;
        Ok(IndexCounts { before, after: indexes.len() as u32 })
    }

    pub async fn drop_indexes(self, request: DropIndexes) -> Result<IndexCounts> {
        let (_turn, collection, mut indexes) = self.indexes(request.collection_id).await?;
        let before = indexes.len() as u32;
        if let Some(receipt) = self.catalog()?.receipt(request.request_id) {
            return Ok(IndexCounts { before: receipt.indexes_before, after: before });
        }
        let Some(selector) = Doc::storable(&request.selector)?.get("index") else {
            bail!(FailedToParse, "dropIndexes needs the field 'index'");
        };
        remove(&mut indexes, selector, routes::shard_key(&collection.record.info)?.as_ref())?;
        let receipt = Receipt { indexes_before: before, ..Receipt::of(request.request_id) };
        self.set_indexes(&collection, encode(&indexes), Some(receipt)).await?;
        Ok(IndexCounts { before, after: indexes.len() as u32 })
    }

    async fn indexes(&self, id: u64) -> Result<(Turn, Arc<Collection>, Vec<IndexSpec>)> {
        let Some((turn, collection)) = self.turn_of(id).await? else {
            bail!(NamespaceNotFound, "the collection has been dropped");
        };
        let indexes = routes::indexes(&collection.record.info)?;
        Ok((turn, collection, indexes))
    }

    pub async fn set_indexes(
        &self,
        collection: &Collection,
        indexes: Vec<Bytes>,
        receipt: Option<Receipt>,
    ) -> Result<()> {
        if indexes == collection.record.info.indexes {
            return Ok(());
        }
        let define = Define { shard_key: collection.record.info.shard_key.clone(), indexes, chunks: Vec::new() };
        self.perform(collection.id(), Work::Define(define), receipt).await
    }
}

/// The indexes that a collection is to have once it is sharded: a spatial key needs a `2d` index on its field.
pub fn indexes_for(key: &ShardKey, collection: &CollectionInfo) -> Result<Vec<Bytes>> {
    let mut indexes = routes::indexes(collection)?;
    match (key.spatial(), indexes.iter().find_map(IndexSpec::geo)) {
        (Some(wanted), None) => add(&mut indexes, IndexSpec::geo_on(&wanted.path)?)?,
        (Some(wanted), Some(found)) if wanted.path != found.path => {
            bail!(IndexOptionsConflict, "shard key {} needs the 2d index, which is on '{}'", key.pattern(), found.path)
        }
        _ => {}
    }
    Ok(encode(&indexes))
}

fn encode(indexes: &[IndexSpec]) -> Vec<Bytes> {
    indexes.iter().map(|index| Bytes::copy_from_slice(index.definition().as_bytes())).collect()
}

fn has_key(index: &IndexSpec, key: Doc) -> bool {
    order::compare_docs(index.key(), key).is_eq()
}

/// The first index is always the one on `_id`.
fn add(indexes: &mut Vec<IndexSpec>, new: IndexSpec) -> Result<()> {
    if has_key(&indexes[0], new.key()) {
        return Ok(());
    }
    let bits = |index: &IndexSpec| index.definition().get("bits").and_then(Value::to_i64);
    if let Some(old) = indexes.iter().find(|old| old.name == new.name) {
        let (old_text, new_text) = (old.definition(), new.definition());
        if !has_key(old, new.key()) {
            bail!(IndexKeySpecsConflict, "index {old_text} has the same name as {new_text}, but another key");
        }
        if old.kind != new.kind || old.coordinates != new.coordinates || bits(old) != bits(&new) {
            bail!(IndexOptionsConflict, "index {old_text} has the same name as {new_text}, but other options");
        }
        return Ok(());
    }
    if let Some(old) = indexes.iter().find(|old| has_key(old, new.key())) {
        bail!(IndexOptionsConflict, "an index on {} already exists with a different name: {}", old.key(), old.name);
    }
    if new.geo().is_some() && indexes.iter().any(|old| old.geo().is_some()) {
        return Err(Error::unsupported("a second 2d index on one collection").into());
    }
    if indexes.len() == INDEXES_MAX {
        bail!(CannotCreateIndex, "a collection has at most {INDEXES_MAX} indexes");
    }
    indexes.push(new);
    Ok(())
}

fn remove(indexes: &mut Vec<IndexSpec>, selector: Value, shard_key: Option<&ShardKey>) -> Result<()> {
    let holds_grid = |index: &IndexSpec| shard_key.is_some_and(|key| key.rests_on(index));
    if selector.as_str() == Some("*") {
        indexes.extract_if(1.., |index| !holds_grid(index)).for_each(drop);
        return Ok(());
    }
    let selectors: Vec<_> = selector.as_array().map_or_else(|| vec![selector], |names| names.values().collect());
    for one in selectors {
        let found = match (one.as_str(), one.as_doc()) {
            (Some(name), _) => indexes.iter().position(|index| index.name == name),
            (_, Some(key)) => indexes.iter().position(|index| has_key(index, key)),
            _ => bail!(TypeMismatch, "an index is named by a string or a key pattern, not by {one}"),
        };
        match found {
            Some(0) => bail!(InvalidOptions, "cannot drop _id index"),
            Some(at) if holds_grid(&indexes[at]) => {
                bail!(IllegalOperation, "cannot drop index {}, on which the shard key rests", indexes[at].name)
            }
            Some(at) => _ = indexes.remove(at),
            // Drivers recognise this message by its first words.
            None => bail!(IndexNotFound, "index not found with name or key {one}"),
        }
    }
    Ok(())
}
