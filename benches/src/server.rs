//! A server in the race, and the scratch database on it. Nothing outside that database is ever changed.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bson::{Document, doc};
use stipple_document::{Doc, DocBuf, Value};

use crate::address::Address;
use crate::options::Key;
use crate::wire::{Connection, message, number};

/// An empty collection that marks a database as the race's own, so that an interrupted run can be cleared away.
const MARK: &str = "made_by_stipple_race";
const SETTLE_POLL: Duration = Duration::from_millis(250);
const SETTLE_MAX: Duration = Duration::from_secs(600);

pub struct Server {
    pub address: Address,
    /// The product and its version.
    pub name: String,
    /// Empty unless it is a router with a choice of shards.
    pub shards: Vec<String>,
    /// Neither a router nor a member of a replica set.
    pub is_standalone: bool,
    pub database: String,
}

impl Server {
    /// Fails if `database` is somebody else's.
    pub fn meet(address: Address, database: &str) -> Result<Self> {
        ensure!(!["admin", "config", "local"].contains(&database), "'{database}' cannot be a scratch database");
        let mut server = Self {
            address,
            name: String::new(),
            shards: Vec::new(),
            is_standalone: false,
            database: database.to_owned(),
        };
        let build = server.admin(doc! {"buildInfo": 1})?;
        server.name = match text(build.as_doc(), "stippleVersion") {
            Some(version) => format!("Stipple {version}"),
            None => format!("MongoDB {}", text(build.as_doc(), "version").unwrap_or("protocol")),
        };
        let greeting = server.admin(doc! {"isMaster": 1})?;
        let is_router = text(greeting.as_doc(), "msg") == Some("isdbgrid");
        server.is_standalone = !is_router && text(greeting.as_doc(), "setName").is_none();
        if is_router {
            let listed = server.admin(doc! {"listShards": 1})?;
            let shards = listed.as_doc().get("shards").and_then(Value::as_array).context("no shards are listed")?;
            server.shards = shards.values().filter_map(|shard| text(shard.as_doc()?, "_id")).map(Into::into).collect();
        }
        if server.shards.len() == 1 {
            server.shards.clear();
        }
        server.holds_scratch()?;
        Ok(server)
    }

    pub fn admin(&self, command: Document) -> Result<DocBuf> {
        Connection::open(&self.address)?.command("admin", command)
    }

    pub fn command(&self, command: Document) -> Result<DocBuf> {
        Connection::open(&self.address)?.command(&self.database, command)
    }

    pub fn namespace(&self, collection: &str) -> String {
        format!("{}.{collection}", self.database)
    }

    /// Runs `work` in a new scratch database, and drops that afterwards unless it is to be kept.
    pub fn in_scratch<T>(&self, keep: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.clear()?;
        self.command(doc! {"create": MARK})?;
        let outcome = work();
        let cleared = if keep { Ok(()) } else { self.clear() };
        outcome.and_then(|value| cleared.map(|()| value))
    }

    pub fn shard(&self, collection: &str, key: Key, location: &str) -> Result<()> {
        if self.shards.is_empty() {
            return Ok(());
        }
        let key = match key {
            Key::Hashed => doc! {"_id": "hashed"},
            Key::Range => doc! {"_id": 1},
            Key::Spatial => doc! {location: "2d"},
        };
        self.admin(doc! {"enableSharding": &self.database})?;
        self.admin(doc! {"shardCollection": self.namespace(collection), "key": key})?;
        // Under MongoDB's default of 128 MB, a million points with a range key would stay on one shard.
        self.admin(doc! {"configureCollectionBalancing": self.namespace(collection), "chunkSize": 1})?;
        Ok(())
    }

    /// Of the documents and their indexes, on one replica.
    pub fn stored_bytes(&self, collection: &str) -> Result<f64> {
        let statistics = self.command(doc! {"collStats": collection})?;
        Ok(number(statistics.as_doc(), "storageSize")? + number(statistics.as_doc(), "totalIndexSize")?)
    }

    /// Waits until merging and balancing have left the collection alone for `quiet`, as far as a client can tell.
    pub fn settle(&self, collection: &str, is_sharded: bool, quiet: Duration) -> Result<()> {
        let (start, mut changed, mut stored_bytes) = (Instant::now(), Instant::now(), self.stored_bytes(collection)?);
        while changed.elapsed() < quiet {
            if start.elapsed() > quiet + SETTLE_MAX {
                eprintln!("note: {} is still at work on the load after {SETTLE_MAX:?}", self.address);
                break;
            }
            std::thread::sleep(SETTLE_POLL);
            let before = std::mem::replace(&mut stored_bytes, self.stored_bytes(collection)?);
            if before != stored_bytes || (is_sharded && !self.is_balanced(collection)?) {
                changed = Instant::now();
            }
        }
        Ok(())
    }

    fn is_balanced(&self, collection: &str) -> Result<bool> {
        if self.shards.is_empty() || text(self.admin(doc! {"balancerStatus": 1})?.as_doc(), "mode") == Some("off") {
            return Ok(true);
        }
        let status = self.admin(doc! {"balancerCollectionStatus": self.namespace(collection)})?;
        Ok(status.as_doc().get("balancerCompliant").is_some_and(Value::is_truthy))
    }

    fn clear(&self) -> Result<()> {
        if self.holds_scratch()? {
            self.command(doc! {"dropDatabase": 1})?;
        }
        Ok(())
    }

    fn holds_scratch(&self) -> Result<bool> {
        let list = message(&self.database, doc! {"listCollections": 1, "nameOnly": true});
        let mut connection = Connection::open(&self.address)?;
        let collections = connection.exchange(&list)?.documents()?;
        let is_marked = collections.iter().any(|&collection| text(collection, "name") == Some(MARK));
        ensure!(
            is_marked || collections.is_empty(),
            "{} has a database '{}' that race did not make: name another with --database",
            self.address,
            self.database
        );
        Ok(is_marked)
    }
}

pub fn text<'a>(document: Doc<'a>, name: &str) -> Option<&'a str> {
    document.get(name)?.as_str()
}
