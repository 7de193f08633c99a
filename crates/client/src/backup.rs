//! Reading the whole cluster as it was at one moment, and putting collections back. `stipple backup` and
//! `stipple restore` are built on these calls.

use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc, rawdoc};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::resend::resend;
use crate::{Client, Collection, Loaded, Result};

const MEGABYTE: f64 = (1 << 20) as f64;

/// Every collection, pinned at one moment. A pin that is lost or has expired fails with `CursorNotFound`.
#[derive(Clone, Debug, Deserialize)]
pub struct Snapshot {
    pub pins: Vec<Pin>,
    pub collections: Vec<PinnedCollection>,
    /// `None` if the cluster has no user and no custom role.
    pub accounts: Option<Accounts>,
}

/// A cluster's users and roles, in a form that only a server reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Accounts {
    payload: Binary,
    /// Their hashes are given only to a user who may set every password.
    pub has_passwords: bool,
}

/// One shard's part of a snapshot.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Pin {
    pub shard: i64,
    backup: i64,
    node: i64,
}

#[derive(Clone, Debug, Deserialize)]
pub struct PinnedCollection {
    id: i64,
    #[serde(flatten)]
    pub definition: Definition,
    pub owners: Vec<Owner>,
}

/// All there is to a collection but its documents and their places.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    #[serde(rename = "ns")]
    pub namespace: String,
    #[serde(rename = "key")]
    pub shard_key: Option<Document>,
    #[serde(rename = "chunkBytes")]
    pub chunk_bytes_max: u64,
    /// As `listIndexes` shows them.
    pub indexes: Vec<Document>,
    /// As `create` takes them.
    #[serde(default, skip_serializing_if = "Document::is_empty")]
    pub options: Document,
}

impl Definition {
    pub fn is_view(&self) -> bool {
        self.options.contains_key("viewOn")
    }

    /// The name of the index that a new time series is given, if this one no longer had it as it was made.
    fn unwanted_index(&self) -> Option<String> {
        let series = self.options.get_document("timeseries").ok()?;
        let (meta, time) = (series.get_str("metaField").ok()?, series.get_str("timeField").ok()?);
        let name = format!("{meta}_1_{time}_1");
        (!self.indexes.contains(&doc! {"v": 2, "key": {meta: 1, time: 1}, "name": &name})).then_some(name)
    }

    /// Whether a TTL index, or the expiry of a time series, deletes its documents.
    pub fn expires(&self) -> bool {
        self.indexes.iter().chain([&self.options]).any(|options| options.contains_key("expireAfterSeconds"))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Owner {
    pub shard: i64,
    pub documents: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PinnedSegment {
    /// XXH3-128 of the segment's bytes, big-endian.
    pub hash: Binary,
    pub bytes: u64,
    /// The rows that are deleted, in the store's format.
    pub deleted: Binary,
    /// The rows that are not.
    pub documents: u64,
}

impl Client {
    /// Holds writes for a moment on every shard, and pins what they all have.
    pub async fn begin_backup(&self) -> Result<Snapshot> {
        self.ask_admin(doc! {"backupBegin": 1}).await
    }

    /// Adds a backup's users and roles if the cluster is new, and returns how many. A cluster that has more than its
    /// first administrator, or has had these accounts before, gets none.
    pub async fn restore_accounts(&self, accounts: &Accounts) -> Result<u64> {
        #[derive(Deserialize)]
        struct Reply {
            n: u64,
        }
        Ok(self.ask_admin::<Reply>(doc! {"restoreAccounts": 1, "payload": accounts.payload.clone()}).await?.n)
    }

    /// The segments that hold one shard's documents of a collection.
    pub async fn pinned_segments(&self, pin: Pin, collection: &PinnedCollection) -> Result<Vec<PinnedSegment>> {
        #[derive(Deserialize)]
        struct Reply {
            segments: Vec<PinnedSegment>,
            more: bool,
        }
        let mut segments = Vec::new();
        loop {
            let fields = doc! {"collection": collection.id, "start": segments.len() as i64};
            let reply: Reply = self.ask_admin(pin.command("backupList", fields)).await?;
            segments.extend(reply.segments);
            if !reply.more {
                return Ok(segments);
            }
        }
    }

    /// Some of a segment's bytes from `offset` on, or none at its end.
    pub async fn read_segment(&self, pin: Pin, segment: &PinnedSegment, offset: u64) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Reply {
            contents: Binary,
        }
        let command = pin.command("backupRead", doc! {"hash": segment.hash.clone(), "offset": offset as i64});
        Ok(self.ask_admin::<Reply>(command).await?.contents.bytes)
    }

    /// Frees the files that a pin keeps. It is tried once, since an unused pin expires.
    pub async fn release(&self, pin: Pin) -> Result<()> {
        self.order(pin.command("backupEnd", doc! {})).await
    }
}

impl Pin {
    fn command(self, name: &str, fields: Document) -> Document {
        let mut command = doc! {name: self.backup, "shard": self.shard, "node": self.node};
        command.extend(fields);
        command
    }
}

impl Collection {
    /// Creates the collection with a definition's options, shard key, chunk size and indexes. It may be repeated.
    pub async fn define(&self, definition: &Definition) -> Result<()> {
        let name = self.driver.name();
        let mut create = doc! {"create": name};
        create.extend(definition.options.clone());
        resend(|| self.ask::<IgnoredAny>(create.clone())).await?;
        if definition.is_view() {
            return Ok(());
        }
        if let Some(unwanted) = definition.unwanted_index() {
            resend(|| self.ask::<IgnoredAny>(doc! {"dropIndexes": name, "index": &unwanted})).await?;
        }
        // The indexes come first, since a spatial key takes its grid from one.
        resend(|| self.ask::<IgnoredAny>(doc! {"createIndexes": name, "indexes": &definition.indexes})).await?;
        let Some(key) = &definition.shard_key else { return Ok(()) };
        let megabytes = definition.chunk_bytes_max as f64 / MEGABYTE;
        let shard = doc! {"shardCollection": self.namespace(), "key": key, "chunkSize": megabytes};
        self.client.ask_admin::<IgnoredAny>(shard).await.map(drop)
    }

    /// Inserts documents that are laid end to end, at most 16 MiB and 100,000 of them. One whose shard key and `_id`
    /// are there already is counted and skipped.
    pub async fn restore(&self, documents: &[u8]) -> Result<Loaded> {
        let contents = || Binary { subtype: BinarySubtype::Generic, bytes: documents.to_vec() };
        resend(|| self.insert(rawdoc! {"restoreDocuments": self.driver.name(), "contents": contents()})).await
    }
}
