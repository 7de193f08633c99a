//! A collection's sharding, its `2d` index and its statistics.

use std::collections::BTreeMap;

use bson::{Document, doc};
use futures_util::TryStreamExt;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use stipple_document::Code;

use crate::resend::resend;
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

#[derive(Clone, Debug, PartialEq)]
pub struct Index2d {
    pub field: String,
    /// The least and the greatest coordinate that the index accepts.
    pub bounds: [f64; 2],
    pub coordinates: Option<Coordinates>,
}

/// Two fields that give a document's location in other units. The server refuses a document in which they disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coordinates {
    pub fields: [String; 2],
    /// A PROJ string. Without one, the location equals the fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection: Option<String>,
    /// Kept with the index, to name the coordinate system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Document>,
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

/// An index as `listIndexes` gives it.
#[derive(Deserialize)]
pub(crate) struct Listed {
    pub key: Document,
    min: Option<f64>,
    max: Option<f64>,
    coordinates: Option<Coordinates>,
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

    /// Creates a `2d` index that has no `coordinates`.
    pub async fn create_2d_index(&self, field: &str, bounds: [f64; 2]) -> Result<()> {
        self.create_2d(&Index2d { field: field.to_owned(), bounds, coordinates: None }).await
    }

    /// Creates the `2d` index, and fails if the collection has a different one. It must precede a spatial shard key.
    pub async fn create_2d(&self, index: &Index2d) -> Result<()> {
        let (key, name) = (doc! {&index.field: "2d"}, format!("{}_2d", index.field));
        let mut definition = doc! {"key": key, "name": name, "min": index.bounds[0], "max": index.bounds[1]};
        if let Some(coordinates) = &index.coordinates {
            definition.insert("coordinates", bson::serialize_to_document(coordinates)?);
        }
        let command = doc! {"createIndexes": self.driver.name(), "indexes": [definition]};
        resend(|| self.ask::<IgnoredAny>(command.clone())).await.map(drop)
    }

    /// The `2d` index, if the collection exists and has one.
    pub async fn index_2d(&self) -> Result<Option<Index2d>> {
        Ok(self.indexes().await?.into_iter().find_map(|Listed { key, min, max, coordinates }| {
            let (field, _) = key.into_iter().find(|(_, kind)| kind.as_str() == Some("2d"))?;
            Some(Index2d { field, bounds: [min.unwrap_or(-180.0), max.unwrap_or(180.0)], coordinates })
        }))
    }

    pub(crate) async fn indexes(&self) -> Result<Vec<Listed>> {
        let database = self.driver.client().database(&self.driver.namespace().db);
        let listed = async {
            let cursor = database.run_cursor_command(doc! {"listIndexes": self.driver.name()}).await?;
            Ok(cursor.with_type::<Listed>().try_collect::<Vec<_>>().await?)
        };
        or_default_if_missing(listed.await)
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
