//! A collection's sharding, its `2d` index and its statistics.

use std::collections::BTreeMap;

use bson::{Document, doc};
use futures_util::TryStreamExt;
use mongodb::IndexModel;
use mongodb::options::IndexOptions;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use stipple_document::Code;

use crate::{Client, Error, Result};

/// A handle on a collection, which need not exist yet.
#[derive(Clone, Debug)]
pub struct Collection {
    pub(crate) client: Client,
    pub(crate) driver: mongodb::Collection<Document>,
}

/// The fields that decide which shard holds a document.
#[derive(Clone, Debug, PartialEq)]
pub struct ShardKey(Document);

impl ShardKey {
    /// Spreads documents evenly, whatever order they arrive in.
    pub fn hashed(field: &str) -> Self {
        Self(doc! {field: "hashed"})
    }

    /// Keeps documents with neighbouring values together.
    pub fn range(fields: &[&str]) -> Self {
        Self(fields.iter().map(|&field| (field.to_owned(), 1.into())).collect())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Index2d {
    pub field: String,
    /// The least and the greatest coordinate that the index accepts.
    pub bounds: [f64; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CollectionStats {
    pub sharded: bool,
    #[serde(rename = "count")]
    pub documents: u64,
    /// The size of the documents as BSON.
    #[serde(rename = "size")]
    pub document_bytes: u64,
    /// The size of one replica's copy on disk.
    #[serde(rename = "storageSize")]
    pub stored_bytes: u64,
    /// By name. A shard that has never held any of the collection may be absent.
    pub shards: BTreeMap<String, ShardStats>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ShardStats {
    #[serde(rename = "count")]
    pub documents: u64,
    #[serde(rename = "nchunks")]
    pub chunks: u64,
}

impl Collection {
    pub fn driver(&self) -> &mongodb::Collection<Document> {
        &self.driver
    }

    /// `database.collection`.
    pub fn namespace(&self) -> String {
        self.driver.namespace().to_string()
    }

    /// Shards the collection, creating it if need be. It may be repeated with the same key.
    pub async fn shard(&self, key: &ShardKey) -> Result<()> {
        self.client.order(doc! {"shardCollection": self.namespace(), "key": &key.0}).await
    }

    /// Splits a chunk at a value of the shard key, which starts the upper half.
    pub async fn split_at(&self, middle: Document) -> Result<()> {
        self.client.order(doc! {"split": self.namespace(), "middle": middle}).await
    }

    /// Moves the chunk that holds a value of the shard key.
    pub async fn move_chunk(&self, holding: Document, to_shard: &str) -> Result<()> {
        self.client.order(doc! {"moveChunk": self.namespace(), "find": holding, "to": to_shard}).await
    }

    /// Whether the balancer has nothing left to split or move here.
    pub async fn is_balanced(&self) -> Result<bool> {
        let status: Document = self.client.ask("admin", doc! {"balancerCollectionStatus": self.namespace()}).await?;
        Ok(status.get_bool("balancerCompliant")?)
    }

    /// A collection that does not exist counts as empty.
    pub async fn stats(&self) -> Result<CollectionStats> {
        or_default_if_missing(self.ask(doc! {"collStats": self.driver.name()}).await)
    }

    pub async fn create_2d_index(&self, field: &str, [min, max]: [f64; 2]) -> Result<()> {
        let options = IndexOptions::builder().min(min).max(max).build();
        self.driver.create_index(IndexModel::builder().keys(doc! {field: "2d"}).options(options).build()).await?;
        Ok(())
    }

    pub async fn index_2d(&self) -> Result<Option<Index2d>> {
        let indexes = async { Ok(self.driver.list_indexes().await?.try_collect::<Vec<_>>().await?) };
        Ok(or_default_if_missing(indexes.await)?.into_iter().find_map(|index| {
            let (field, _) = index.keys.into_iter().find(|(_, kind)| kind.as_str() == Some("2d"))?;
            let options = index.options.unwrap_or_default();
            Some(Index2d { field, bounds: [options.min.unwrap_or(-180.0), options.max.unwrap_or(180.0)] })
        }))
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, command: Document) -> Result<T> {
        self.client.ask(&self.driver.namespace().db, command).await
    }
}

fn or_default_if_missing<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::Refused { code, .. }) if Code(code) == Code::NamespaceNotFound => Ok(T::default()),
        result => result,
    }
}
