//! Journals: what each write did to each document, for change streams and for history.
//!
//! A journal is a table of the store like any other, so it is compressed, checksummed, checkpointed and sent in
//! snapshots with the collection. Every replica writes the same rows as it applies an entry. A collection has one only
//! while it is watched or keeps history, and it outlives the collection until its rows expire.

mod describe;
mod events;
mod history;
mod row;
mod serve;
mod trim;
mod waiters;

use std::collections::BTreeMap;
use std::ops::RangeBounds;
use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use stipple_document::{Doc, Docs, ShardKey, Value, Writer};
use stipple_proto::journal::{Place, is_in_scope, scopes_of};
use stipple_proto::{Announcement, CollectionDefinition, Watch};
use stipple_store::{Edit, Layout, Store, Table};

pub use self::describe::named_paths;

pub use self::row::Recorder;
pub use self::waiters::Waiters;
use crate::change::{self, Effect};

/// Set in a collection's id to name its journal in the store.
const JOURNAL: u64 = 1 << 62;
/// No collection has this id. Its journal holds the announcements.
pub const ANNOUNCEMENTS: u64 = 0;
/// An announcement is repeated within seconds, long before this many others.
const ANNOUNCED_MAX: usize = 256;

static LAYOUT: LazyLock<Arc<Layout>> = LazyLock::new(|| {
    let mut pattern = Writer::new();
    pattern.put("_id", 1);
    Arc::new(Layout::new(Some(ShardKey::parse(pattern.finish().as_doc()).expect("it is a key")), Vec::new()))
});

/// A log entry's change to the journals of a shard. This is a stored format.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Mark {
    #[prost(message, repeated, tag = "1")]
    pub watches: Vec<Watch>,
    #[prost(message, optional, tag = "2")]
    pub announcement: Option<Announcement>,
    /// By collection, the time up to which its journal's rows go.
    #[prost(btree_map = "uint64, uint64", tag = "3")]
    pub trims: BTreeMap<u64, u64>,
}

/// The history of migrating keys. This is a stored format.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Carried {
    /// Rows of the donor's journal. They stay true if the migration is aborted, so they are not staged.
    #[prost(bytes = "bytes", tag = "1")]
    pub rows: Bytes,
    #[prost(uint64, tag = "2")]
    pub history_since_micros: u64,
}

/// All but the rows. This is a stored format.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Ledger {
    #[prost(btree_map = "string, message", tag = "1")]
    watches: BTreeMap<String, Watched>,
    /// By collection.
    #[prost(btree_map = "uint64, message", tag = "2")]
    contents: BTreeMap<u64, Contents>,
    #[prost(message, repeated, tag = "3")]
    announced: Vec<Announcement>,
}

#[derive(Clone, Copy, PartialEq, prost::Message)]
struct Watched {
    /// The journals hold all the scope's events after this time.
    #[prost(uint64, tag = "1")]
    since_micros: u64,
    #[prost(uint64, tag = "2")]
    until_micros: u64,
}

/// The events that this shard has put in one journal.
#[derive(Clone, PartialEq, prost::Message)]
struct Contents {
    /// By namespace, the time of the last.
    #[prost(btree_map = "string, uint64", tag = "1")]
    last_micros: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Journals {
    pub ledger: Ledger,
    /// By collection.
    tables: BTreeMap<u64, Arc<Table>>,
}

/// How much history a collection asks for.
#[derive(Clone, Copy, Default)]
pub struct Keeping {
    pub seconds: u64,
    bytes_max: Option<u64>,
}

impl Keeping {
    pub fn of(definition: &CollectionDefinition) -> Keeping {
        let options = Doc::or_empty(&definition.options);
        let count = |name| options.get(name).and_then(Value::to_i64).map(|count| count as u64);
        // No client sees a temporary collection fill, so its history begins when it gets its name. The name of a
        // collection in the trash begins with `$`.
        let is_temporary = definition.is_hidden && !definition.namespace.starts_with('$');
        Keeping {
            seconds: count("historySeconds").filter(|_| !is_temporary).unwrap_or(0),
            bytes_max: count("historyBytes"),
        }
    }
}

impl Contents {
    fn last_in(&self, scope: &str) -> Option<u64> {
        self.last_micros.iter().filter(|(namespace, _)| is_in_scope(namespace, scope)).map(|(_, last)| *last).max()
    }
}

impl Journals {
    pub fn recover(ledger: Ledger, store: &Store) -> Journals {
        let tables = store.tables().into_iter().filter(|(id, _)| id & JOURNAL != 0);
        Journals { ledger, tables: tables.map(|(id, table)| (id & !JOURNAL, table)).collect() }
    }

    pub fn table(&self, collection: u64) -> Option<&Arc<Table>> {
        self.tables.get(&collection)
    }

    pub fn records(&self, definition: &CollectionDefinition) -> bool {
        let may_be_watched = !self.ledger.watches.is_empty() && !definition.is_hidden;
        may_be_watched && self.is_watched(&definition.namespace) || Keeping::of(definition).seconds > 0
    }

    fn is_watched(&self, namespace: &str) -> bool {
        scopes_of(namespace).any(|scope| self.ledger.watches.contains_key(scope))
    }

    pub fn watches(&self) -> Vec<Watch> {
        let watch = |(scope, watched): (&String, &Watched)| Watch {
            scope: scope.clone(),
            until_micros: watched.until_micros,
            lost_micros: 0,
        };
        self.ledger.watches.iter().map(watch).collect()
    }

    fn is_news(&self, announcement: &Announcement) -> bool {
        !self.ledger.announced.contains(announcement)
    }

    /// Takes the store's table, and returns the old one.
    pub fn refresh(&mut self, collection: u64, store: &Store) -> Option<Arc<Table>> {
        match store.table(collection | JOURNAL) {
            Some(table) => self.tables.insert(collection, table),
            None => self.tables.remove(&collection),
        }
    }

    /// The same for the journals among these tables of the store.
    pub fn refresh_among(&mut self, ids: &impl RangeBounds<u64>, store: &Store) -> Vec<Arc<Table>> {
        let among: Vec<u64> = self.tables.keys().copied().filter(|id| ids.contains(&(id | JOURNAL))).collect();
        among.into_iter().filter_map(|collection| self.refresh(collection, store)).collect()
    }

    pub fn note_event(&mut self, collection: u64, namespace: &str, time_micros: u64) {
        let last_micros = &mut self.ledger.contents.entry(collection).or_default().last_micros;
        match last_micros.get_mut(namespace) {
            Some(last) => *last = time_micros,
            None => _ = last_micros.insert(namespace.to_owned(), time_micros),
        }
    }

    /// The part of a mark that changes tables.
    pub fn edit(&self, edit: &mut Edit, mark: &Mark, place: Place) -> stipple_store::Result<()> {
        if let Some(announcement) = mark.announcement.as_ref().filter(|it| self.is_news(it)) {
            table_in(edit, ANNOUNCEMENTS).insert(row::of_announcement(place, announcement).as_doc());
        }
        mark.trims.iter().try_for_each(|(&collection, &through_micros)| trim::apply(edit, collection, through_micros))
    }

    /// The rest of it. Nothing has happened on this shard, in any scope, after `quiet_since_micros`.
    pub fn note_mark(&mut self, mark: &Mark, time_micros: u64, quiet_since_micros: u64, store: &Store) {
        for watch in &mark.watches {
            let new = Watched { since_micros: quiet_since_micros, until_micros: 0 };
            let watched = self.ledger.watches.entry(watch.scope.clone()).or_insert(new);
            watched.until_micros = watched.until_micros.max(watch.until_micros);
        }
        self.ledger.watches.retain(|_, watched| watched.until_micros > time_micros);
        if let Some(announcement) = mark.announcement.as_ref().filter(|it| self.is_news(it)) {
            announcement.namespaces().for_each(|namespace| self.note_event(ANNOUNCEMENTS, namespace, time_micros));
            self.ledger.announced.push(announcement.clone());
            self.ledger.announced.drain(..self.ledger.announced.len().saturating_sub(ANNOUNCED_MAX));
            self.refresh(ANNOUNCEMENTS, store);
        }
        for (&collection, &through_micros) in &mark.trims {
            self.refresh(collection, store);
            let mut contents = self.ledger.contents.remove(&collection).unwrap_or_default();
            for (namespace, last_micros) in &contents.last_micros {
                for scope in scopes_of(namespace) {
                    if let Some(watched) = self.ledger.watches.get_mut(scope) {
                        watched.since_micros = watched.since_micros.max(through_micros.min(*last_micros));
                    }
                }
            }
            contents.last_micros.retain(|_, last_micros| *last_micros > through_micros);
            self.ledger.contents.extend((!contents.last_micros.is_empty()).then_some((collection, contents)));
        }
    }
}

fn table_in<'a>(edit: &'a mut Edit, collection: u64) -> &'a mut Table {
    if edit.table(collection | JOURNAL).is_none() {
        edit.insert(collection | JOURNAL, Table::new(LAYOUT.clone()));
    }
    edit.table_mut(collection | JOURNAL).expect("it has just been made")
}

/// Applies effects to a collection, and adds their rows to its journal. Returns how many bytes of BSON they wrote.
pub fn apply(
    edit: &mut Edit,
    collection: u64,
    effects: &[Effect],
    mut recorder: Recorder,
) -> stipple_store::Result<u64> {
    let table = edit.table_mut(collection).expect("the leader proposes effects only for a table that exists");
    let written_bytes = change::unless_damaged(table, |table| recorder.apply(effects, table))?;
    let usable = table.usable();
    change::unless_damaged(table_in(edit, collection), |journal| {
        usable.and_then(|()| change::apply(&recorder.finish(), journal))
    })?;
    Ok(written_bytes)
}

/// Keys that have been here before bring some rows that are here already.
pub fn add_carried(edit: &mut Edit, collection: u64, rows: &[u8]) -> stipple_store::Result<()> {
    let rows: Vec<Doc> = Docs::trusted(rows).collect();
    if rows.is_empty() {
        return Ok(());
    }
    let ids: Vec<Value> = rows.iter().map(|row| change::id_of(*row)).collect();
    change::unless_damaged(table_in(edit, collection), |journal| {
        let known = journal.existing_ids(&ids)?;
        let new = (0..rows.len()).filter(|at| known.binary_search(at).is_err()).map(|at| rows[at]);
        change::apply(&crate::rows::encode(&Vec::from_iter(new), &LAYOUT), journal)
    })
    .map(drop)
}
