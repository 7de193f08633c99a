//! A collection's handle, its sharding and its statistics.

use std::collections::BTreeMap;

use bson::{Document, doc};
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
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ShardKey(Document);

impl ShardKey {
    /// As `shardCollection` takes it.
    pub fn pattern(&self) -> &Document {
        &self.0
    }

    /// Spreads documents evenly, whatever order they arrive in.
    pub fn hashed(field: &str) -> Self {
        Self(doc! {field: "hashed"})
    }

    /// Keeps documents with nearby locations together, so that a local query visits one shard. They cannot move.
    pub fn spatial(field: &str) -> Self {
        Self(doc! {field: "2d"})
    }

    /// Keeps documents with neighbouring values together.
    pub fn range(fields: &[&str]) -> Self {
        Self(fields.iter().map(|&field| (field.to_owned(), 1.into())).collect())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CollectionStats {
    pub sharded: bool,
    #[serde(rename = "shardKey")]
    pub shard_key: Option<ShardKey>,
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
    /// The separate stretches of keys that its chunks form.
    #[serde(rename = "nruns")]
    pub runs: u64,
}

impl Collection {
    /// The client that this handle came from.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The official driver's handle, for inserts, finds, updates, deletes and indexes.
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

    pub(crate) fn database(&self) -> mongodb::Database {
        self.driver.client().database(&self.driver.namespace().db)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, command: Document) -> Result<T> {
        self.client.ask(&self.driver.namespace().db, command).await
    }
}

pub(crate) fn or_default_if_missing<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::Refused { code, .. }) if Code(code) == Code::NamespaceNotFound => Ok(T::default()),
        result => result,
    }
}
