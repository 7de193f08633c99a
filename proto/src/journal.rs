//! What routers, shards and the config server must agree on about change streams.

use std::time::Duration;

use crate::{Announcement, Watch};

/// How long events are kept, and how long a scope goes on being recorded after it was last read.
pub const EVENTS_RETENTION: Duration = Duration::from_secs(24 * 3600);

/// An event's place in the order of the whole cluster: 56 bits of time, 16 of shard and 24 of position in its entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(u128);

impl Place {
    pub const MAX: Place = Place((1 << 96) - 1);

    pub fn first(time_micros: u64, shard: u32) -> Place {
        Place(u128::from(time_micros) << 40 | u128::from(shard as u16) << 24)
    }

    /// The last place of that time.
    pub fn end_of(time_micros: u64) -> Place {
        Place(u128::from(time_micros) << 40 | ((1 << 40) - 1))
    }

    pub fn next(self) -> Place {
        Place(self.0 + 1)
    }

    pub fn previous(self) -> Place {
        Place(self.0.saturating_sub(1))
    }

    pub fn time_micros(self) -> u64 {
        (self.0 >> 40) as u64
    }

    pub fn is_of(self, shard: u32) -> bool {
        (self.0 >> 24) as u16 == shard as u16
    }

    /// They sort as places do.
    pub fn to_bytes(self) -> [u8; 12] {
        *self.0.to_be_bytes().last_chunk().expect("a place has 12 of the 16 bytes")
    }

    pub fn from_bytes(bytes: &[u8]) -> Place {
        Place(bytes.iter().fold(0, |place, &byte| place << 8 | u128::from(byte)))
    }
}

/// Whether the changes of a collection, or of a database itself, belong to a scope. The `system` collections belong
/// to no wider one, and nor do the databases that a user cannot watch.
pub fn is_in_scope(namespace: &str, scope: &str) -> bool {
    let (database, collection) = namespace.split_once('.').unwrap_or((namespace, ""));
    let is_wider = scope == database || scope.is_empty() && !is_internal(database);
    scope == namespace || is_wider && !collection.starts_with("system.")
}

pub fn is_internal(database: &str) -> bool {
    matches!(database, "admin" | "config" | "local") || database.starts_with('$')
}

/// The scopes that a namespace belongs to.
pub fn scopes_of(namespace: &str) -> impl Iterator<Item = &str> {
    let database = namespace.split_once('.').map_or(namespace, |(database, _)| database);
    [namespace, database, ""].into_iter().filter(move |scope| is_in_scope(namespace, scope))
}

impl Announcement {
    /// The one or two that it concerns.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        [&*self.namespace, &*self.to].into_iter().filter(|name| !name.is_empty())
    }
}

impl Watch {
    /// Whether it would end before the events of this moment expire.
    pub fn is_due(&self, now: Duration) -> bool {
        self.until_micros < (now + EVENTS_RETENTION).as_micros() as u64
    }
}
