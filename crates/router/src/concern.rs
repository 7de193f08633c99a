//! Read concerns, write concerns and API versions: what each asks for, and which commands take it.

use stipple_document::{Doc, Error, Kind, Result, Value, bail};

use crate::cluster_time;
use crate::fields::{Fields, Schema};

static READ_CONCERN: Schema = Schema {
    name: "readConcern",
    accepted: &["level", "afterClusterTime", "atClusterTime", "provenance"],
    lacking: &[],
};
static WRITE_CONCERN: Schema =
    Schema { name: "writeConcern", accepted: &["w", "j", "fsync", "wtimeout", "provenance"], lacking: &[] };

/// The commands that take any level of read concern. Others take only `local`.
const QUERIES: [&str; 7] = ["aggregate", "count", "distinct", "explain", "find", "geoNear", "getMore"];

/// MongoDB's commands that refuse a write concern.
#[rustfmt::skip]
const NEVER_WRITING: [&str; 28] = [
    "buildInfo", "collStats", "connectionStatus", "count", "currentOp", "dataSize", "dbStats", "distinct",
    "endSessions", "explain", "find", "getCmdLineOpts", "getLog", "getMore", "getParameter", "hello", "hostInfo",
    "killCursors", "killOp", "listCollections", "listCommands", "listDatabases", "listIndexes", "ping",
    "refreshSessions", "serverStatus", "validate", "whatsmyuri",
];

/// Version 1 of MongoDB's stable API.
#[rustfmt::skip]
pub const STABLE_API: [&str; 27] = [
    "aggregate", "bulkWrite", "collMod", "count", "create", "createIndexes", "delete", "drop", "dropDatabase",
    "dropIndexes", "endSessions", "explain", "find", "findAndModify", "getMore", "hello", "insert", "killCursors",
    "listCollections", "listDatabases", "listIndexes", "ping", "refreshSessions", "renameCollection",
    "saslContinue", "saslStart", "update",
];

/// A replica shows only what a majority holds, so `local`, `available` and `majority` are all the same.
#[derive(Clone, Copy)]
pub struct ReadConcern {
    /// It has an `afterClusterTime`.
    pub is_causal: bool,
    pub is_linearizable: bool,
    pub snapshot_micros: Option<u64>,
}

pub fn read_concern(command: &str, concern: Doc) -> Result<ReadConcern> {
    let fields = Fields::parse(&READ_CONCERN, concern)?;
    let after = fields.typed("afterClusterTime", "a timestamp", |time| (time.kind == Kind::Timestamp).then_some(()))?;
    fields.text("provenance")?;
    let level = fields.text("level")?;
    let snapshot_micros = fields.typed("atClusterTime", "a timestamp", cluster_time::micros)?;
    if snapshot_micros.is_some() && (level != Some("snapshot") || after.is_some()) {
        bail!(InvalidOptions, "'atClusterTime' needs the read concern 'snapshot', and no 'afterClusterTime'");
    }
    let is_linearizable = level == Some("linearizable");
    let concern = ReadConcern { is_causal: after.is_some(), is_linearizable, snapshot_micros };
    match level {
        None | Some("local") => Ok(concern),
        Some("available") if command == "mapReduce" => Ok(concern),
        Some(level @ ("available" | "majority" | "linearizable" | "snapshot")) if !QUERIES.contains(&command) => {
            bail!(InvalidOptions, "{command} does not take the read concern '{level}'")
        }
        Some("available" | "majority" | "linearizable") => Ok(concern),
        Some("snapshot") if command == "explain" => Err(Error::unsupported("the read concern 'snapshot' on explain")),
        Some("snapshot") if snapshot_micros.is_some() => Ok(concern),
        Some("snapshot") => Err(Error::unsupported("the read concern 'snapshot' without 'atClusterTime'")),
        Some(level) => bail!(BadValue, "no read concern is named '{level:.100}'"),
    }
}

/// The `w` of a write concern, if that is a number. Every write is synced by a majority, even if it asks for less.
pub fn copies_wanted(command: &str, concern: Doc) -> Result<usize> {
    let fields = Fields::parse(&WRITE_CONCERN, concern)?;
    fields.text("provenance")?;
    if fields.flag("j")? & fields.flag("fsync")? {
        bail!(FailedToParse, "a write concern cannot have both 'j' and 'fsync'");
    }
    let copies = match fields.get("w").filter(|w| w.as_str() != Some("majority")) {
        None => 0,
        Some(w) if matches!(w.kind, Kind::String | Kind::Document) => {
            bail!(UnknownReplWriteConcern, "no write concern is named {w}")
        }
        Some(w) => match w.to_f64() {
            Some(copies @ 0.0..=50.0) => copies as usize,
            _ => bail!(FailedToParse, "'writeConcern.w' must be \"majority\" or from 0 to 50, not {w}"),
        },
    };
    if NEVER_WRITING.contains(&command) {
        bail!(InvalidOptions, "{command} does not take a write concern");
    }
    Ok(copies)
}

/// What a command says about the stable API.
#[derive(Default)]
pub struct Api {
    has_version: bool,
    has_options: bool,
    is_strict: bool,
}

impl Api {
    pub fn add(&mut self, name: &[u8], value: Value) -> Result<()> {
        match (name, value.as_str(), value.as_bool()) {
            (b"apiVersion", Some("1"), _) => self.has_version = true,
            (b"apiVersion", Some(_), _) => bail!(APIVersionError, "'apiVersion' must be \"1\", not {value}"),
            (b"apiStrict", _, Some(is_strict)) => (self.has_options, self.is_strict) = (true, is_strict),
            (b"apiDeprecationErrors", _, Some(_)) => self.has_options = true,
            _ => bail!(TypeMismatch, "field '{}' cannot be {value}", String::from_utf8_lossy(name)),
        }
        Ok(())
    }

    pub fn check(&self, command: &str) -> Result<()> {
        if self.has_options && !self.has_version {
            bail!(4886600, "'apiStrict' and 'apiDeprecationErrors' need an 'apiVersion'");
        }
        if self.is_strict && !STABLE_API.contains(&command) {
            bail!(APIStrictError, "'apiStrict' is set, and {command} is not in version 1 of the stable API");
        }
        Ok(())
    }
}
