//! The field `$past`, by which a router has shards run a query on another table than the present one.

use stipple_document::{Doc, ValueBuf, Writer};

const FIELD: &str = "$past";

pub enum Past {
    /// The collection as it was at a time since 1970.
    At { time_micros: u64 },
    /// The changes to the document with this `_id`.
    VersionsOf(ValueBuf),
}

impl Past {
    /// What [`Past::put`] has added to a command, if anything.
    pub fn of(command: Doc) -> Option<Past> {
        match command.get(FIELD)?.as_doc()?.iter().next()? {
            (b"at", time) => Some(Past::At { time_micros: time.to_i64()? as u64 }),
            (_, id) => Some(Past::VersionsOf(id.to_buf())),
        }
    }

    pub fn put(&self, command: &mut Writer) {
        match self {
            Past::At { time_micros } => command.open_doc(FIELD).put("at", *time_micros as i64).close(),
            Past::VersionsOf(id) => command.open_doc(FIELD).put("versionsOf", id).close(),
        };
    }
}
