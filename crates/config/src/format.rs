//! The catalog as it is stored: log entries and checkpoints, in protocol buffers. A tag is never reused.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::{Message, Oneof};
use stipple_proto::{
    ChunkStart, CollectionInfo, DatabaseInfo, DecideMigration, KeyRange, Members, RenameCollection, SetChunkSize,
    StoredAccounts, Trashed, Watch, ZoneRule,
};

use crate::ShardId;

#[derive(Clone, PartialEq, Message)]
pub struct Entry {
    #[prost(oneof = "Change", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 20, 30, 40, 41, 42, 43")]
    pub change: Option<Change>,
    #[prost(message, optional, tag = "15")]
    pub receipt: Option<Receipt>,
}

#[derive(Clone, PartialEq, Oneof)]
pub enum Change {
    #[prost(message, tag = "1")]
    Seed(Members),
    #[prost(message, tag = "2")]
    AddDatabase(DatabaseInfo),
    #[prost(string, tag = "3")]
    RemoveDatabase(String),
    #[prost(message, tag = "4")]
    Create(Create),
    /// Makes a temporary collection, by its id, take the place of the one that it was made for.
    #[prost(uint64, tag = "5")]
    RenameOver(u64),
    #[prost(message, tag = "6")]
    Begin(Begin),
    /// Records that the shards have done their part of a collection's work, by its id.
    #[prost(uint64, tag = "7")]
    Finish(u64),
    #[prost(message, tag = "8")]
    Decide(DecideMigration),
    #[prost(message, tag = "9")]
    Split(Split),
    #[prost(message, tag = "10")]
    SetChunkSize(SetChunkSize),
    #[prost(bool, tag = "11")]
    EnableBalancer(bool),
    /// The next version of the members. It takes effect only if the shards that it leaves out hold nothing.
    #[prost(message, tag = "12")]
    Members(Members),
    /// Gives a database another primary shard, if its own is being removed.
    #[prost(message, tag = "13")]
    MovePrimary(DatabaseInfo),
    #[prost(message, tag = "14")]
    Expect(Expect),
    /// Whatever has the new name is dropped.
    #[prost(message, tag = "16")]
    Rename(RenameCollection),
    /// The next version of the users and roles.
    #[prost(message, tag = "20")]
    Accounts(StoredAccounts),
    /// Replaces all the rules of a namespace.
    #[prost(message, tag = "30")]
    Zoning(Zoning),
    #[prost(message, tag = "40")]
    Watches(Watches),
    /// Moves a collection to the trash.
    #[prost(message, tag = "41")]
    Trash(Trashed),
    #[prost(uint32, tag = "42")]
    TrashSeconds(u32),
    #[prost(message, tag = "43")]
    Replace(Replace),
}

/// Moves a collection to the trash, and in the same step gives its name to another.
#[derive(Clone, PartialEq, Message)]
pub struct Replace {
    #[prost(message, required, tag = "1")]
    pub trashed: Trashed,
    #[prost(uint64, tag = "2")]
    pub successor: u64,
}

/// A namespace's zone rules, in the order in which they were given. It need not have a collection yet.
#[derive(Clone, PartialEq, Message)]
pub struct Zoning {
    #[prost(string, tag = "1")]
    pub namespace: String,
    #[prost(message, repeated, tag = "2")]
    pub rules: Vec<StoredRule>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StoredRule {
    #[prost(message, required, tag = "1")]
    pub given: ZoneRule,
    /// The keys of bounds or of a region, ascending. Here the last key's end is `Key::max()`, and not empty.
    #[prost(message, repeated, tag = "2")]
    pub ranges: Vec<KeyRange>,
}

/// Adds watches, or raises their times.
#[derive(Clone, PartialEq, Message)]
pub struct Watches {
    #[prost(message, repeated, tag = "1")]
    pub watches: Vec<Watch>,
    /// Those that had lapsed by this time are forgotten.
    #[prost(uint64, tag = "2")]
    pub forgotten_micros: u64,
}

/// Sets a collection's `expected_documents`, unless that has changed since the leader read it.
#[derive(Clone, PartialEq, Message)]
pub struct Expect {
    #[prost(uint64, tag = "1")]
    pub collection: u64,
    #[prost(uint64, tag = "2")]
    pub documents: u64,
    /// Absent to set it whatever it was.
    #[prost(uint64, optional, tag = "3")]
    pub documents_before: Option<u64>,
}

/// Remembers a request that must not run twice.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct Receipt {
    #[prost(fixed64, tag = "1")]
    pub request_id: u64,
    /// How many indexes there were before the request, for its answer.
    #[prost(uint32, tag = "2")]
    pub indexes_before: u32,
    /// The shard that the request made.
    #[prost(uint32, tag = "3")]
    pub shard: ShardId,
}

impl Receipt {
    pub fn of(request_id: u64) -> Self {
        Self { request_id, ..Self::default() }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Create {
    /// The catalog fills in the id.
    #[prost(message, required, tag = "1")]
    pub info: CollectionInfo,
    /// The database's primary shard, if it is new.
    #[prost(uint32, tag = "2")]
    pub shard: ShardId,
    #[prost(message, optional, tag = "3")]
    pub temporary: Option<Temporary>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Temporary {
    #[prost(string, tag = "1")]
    pub replaces: String,
    /// Since 1970.
    #[prost(uint64, tag = "2")]
    pub expiry_seconds: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Begin {
    #[prost(uint64, tag = "1")]
    pub collection: u64,
    #[prost(oneof = "Work", tags = "10, 11, 13, 14")]
    pub work: Option<Work>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Split {
    #[prost(uint64, tag = "1")]
    pub collection: u64,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub starts: Vec<Bytes>,
}

/// What shards have still to do about a collection.
#[derive(Clone, PartialEq, Oneof)]
pub enum Work {
    #[prost(message, tag = "10")]
    Define(Define),
    #[prost(message, tag = "11")]
    Drop(()),
    #[prost(message, tag = "13")]
    Migrate(Migrate),
    #[prost(message, tag = "14")]
    Rename(Rename),
}

/// Every owner takes a new ownership version, so that it turns back routers which know the collection by its old name.
#[derive(Clone, PartialEq, Message)]
pub struct Rename {
    #[prost(string, tag = "1")]
    pub from: String,
    #[prost(message, optional, tag = "2")]
    pub replaced: Option<Retire>,
}

/// The collection as it will be once every owner has accepted it. Until then clients see it as it was.
#[derive(Clone, PartialEq, Message)]
pub struct Define {
    #[prost(bytes = "bytes", tag = "1")]
    pub shard_key: Bytes,
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub indexes: Vec<Bytes>,
    /// The first chunks of a collection that is being created or sharded. Empty leaves ownership as it is.
    #[prost(message, repeated, tag = "3")]
    pub chunks: Vec<ChunkStart>,
    #[prost(bytes = "bytes", tag = "4")]
    pub options: Bytes,
}

impl Define {
    /// The collection as it is.
    pub fn of(info: &CollectionInfo) -> Define {
        let CollectionInfo { shard_key, indexes, options, .. } = info.clone();
        Define { shard_key, indexes, chunks: Vec::new(), options }
    }
}

/// A collection whose name another has taken, and which is to be dropped.
#[derive(Clone, PartialEq, Message)]
pub struct Retire {
    #[prost(uint64, tag = "1")]
    pub collection: u64,
    #[prost(uint32, repeated, tag = "2")]
    pub shards: Vec<ShardId>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Migrate {
    /// The catalog fills this in.
    #[prost(uint64, tag = "1")]
    pub id: u64,
    #[prost(uint32, tag = "2")]
    pub donor: ShardId,
    #[prost(uint32, tag = "3")]
    pub recipient: ShardId,
    /// Whole chunks, all of them the donor's.
    #[prost(message, repeated, tag = "4")]
    pub ranges: Vec<KeyRange>,
    /// The balancer asked for it, so it does not begin once the balancer has stopped.
    #[prost(bool, tag = "5")]
    pub balancing: bool,
}

/// All of a collection but its chunks.
#[derive(Clone, PartialEq, Message)]
pub struct Record {
    #[prost(message, required, tag = "1")]
    pub info: CollectionInfo,
    /// Rises with every change. Definition and ownership versions are values that it has had.
    #[prost(uint64, tag = "2")]
    pub version: u64,
    #[prost(btree_map = "uint32, uint64", tag = "3")]
    pub shard_versions: BTreeMap<ShardId, u64>,
    /// The last migration that each shard took part in.
    #[prost(btree_map = "uint32, uint64", tag = "4")]
    pub migrations: BTreeMap<ShardId, u64>,
    #[prost(message, optional, tag = "5")]
    pub temporary: Option<Temporary>,
    /// The version at which `work` began.
    #[prost(uint64, tag = "6")]
    pub work_version: u64,
    /// The version at which some key last changed its owner.
    #[prost(uint64, tag = "7")]
    pub owners_version: u64,
    /// How many it will hold once the loads that were announced have ended. Zero if none is running.
    #[prost(uint64, tag = "8")]
    pub expected_documents: u64,
    /// In the trash, the primary shard that its database had.
    #[prost(uint32, optional, tag = "30")]
    pub former_primary: Option<ShardId>,
    #[prost(oneof = "Work", tags = "10, 11, 13, 14")]
    pub work: Option<Work>,
    #[prost(message, optional, tag = "40")]
    pub trashed: Option<Trashed>,
    /// It is in the trash because another took its name.
    #[prost(bool, tag = "41")]
    pub was_replaced: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct StoredCollection {
    #[prost(message, required, tag = "1")]
    pub record: Record,
    #[prost(message, required, tag = "3")]
    pub chunks: StoredChunks,
}

#[derive(Clone, PartialEq, Message)]
pub struct StoredChunks {
    /// The chunks whose owner differs from that of the one before.
    #[prost(message, repeated, tag = "1")]
    pub runs: Vec<ChunkStart>,
    /// The start of every chunk, end to end.
    #[prost(bytes = "vec", tag = "2")]
    pub starts: Vec<u8>,
    /// The size of each.
    #[prost(uint32, repeated, tag = "3")]
    pub start_bytes: Vec<u32>,
}

/// The entries that take the catalog from one index to a later one.
#[derive(Clone, PartialEq, Message)]
pub struct Recent {
    #[prost(uint64, tag = "1")]
    pub after_index: u64,
    #[prost(uint64, tag = "2")]
    pub applied_index: u64,
    #[prost(bytes = "bytes", repeated, tag = "3")]
    pub entries: Vec<Bytes>,
    /// The size of all the entries.
    #[prost(uint64, tag = "4")]
    pub bytes: u64,
}

impl Recent {
    pub fn after(index: u64) -> Self {
        Self { after_index: index, applied_index: index, ..Self::default() }
    }
}

#[derive(Clone, PartialEq, Message)]
pub struct Checkpoint {
    #[prost(uint64, tag = "1")]
    pub applied_index: u64,
    #[prost(message, required, tag = "2")]
    pub members: Members,
    #[prost(btree_map = "string, uint32", tag = "3")]
    pub databases: BTreeMap<String, ShardId>,
    #[prost(message, repeated, tag = "4")]
    pub collections: Vec<StoredCollection>,
    #[prost(uint64, tag = "5")]
    pub last_collection: u64,
    #[prost(uint64, tag = "6")]
    pub last_migration: u64,
    #[prost(btree_map = "uint64, fixed64", tag = "7")]
    pub committed: BTreeMap<u64, u64>,
    #[prost(bool, tag = "8")]
    pub balancer_stopped: bool,
    #[prost(message, repeated, tag = "9")]
    pub receipts: Vec<Receipt>,
    #[prost(string, repeated, tag = "10")]
    pub removed_nodes: Vec<String>,
    #[prost(string, repeated, tag = "11")]
    pub removed_shards: Vec<String>,
    #[prost(message, optional, tag = "20")]
    pub accounts: Option<StoredAccounts>,
    #[prost(message, repeated, tag = "30")]
    pub zonings: Vec<Zoning>,
    #[prost(message, repeated, tag = "40")]
    pub watches: Vec<Watch>,
    #[prost(uint32, optional, tag = "41")]
    pub trash_seconds: Option<u32>,
}
