//! The log's entries. They carry effects that the leader has already worked out, so applying one decides nothing and
//! gives the same rows on every replica. This is a stored format.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use stipple_document::{Doc, DocBuf, Docs, Key, Value, Writer};
use stipple_store::{Fault, Segment, Table};

use crate::journal::{Carried, Mark};
use crate::records::SessionRecord;
use crate::spans::KeySet;
use crate::standing::Standing;

/// One atomic change to one collection.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Change {
    #[prost(uint64, required, tag = "1")]
    pub collection: u64,
    #[prost(message, repeated, tag = "2")]
    pub effects: Vec<Effect>,
    /// The effects go to the table of an incoming migration, which no request sees before its commit.
    #[prost(bool, tag = "3")]
    pub staged: bool,
    #[prost(message, repeated, tag = "4")]
    pub records: Vec<SessionRecord>,
    /// Creates the collection if need be. A standing without a migration also discards the staged table.
    #[prost(message, optional, boxed, tag = "5")]
    pub standing: Option<Box<Standing>>,
    /// The staged rows join the collection.
    #[prost(bool, tag = "6")]
    pub publish: bool,
    #[prost(bool, tag = "7")]
    pub drop: bool,
    /// It concerns the whole shard, so the change has nothing else.
    #[prost(message, optional, boxed, tag = "8")]
    pub mark: Option<Box<Mark>>,
    #[prost(message, optional, boxed, tag = "9")]
    pub carried: Option<Box<Carried>>,
}

impl Change {
    /// Effects and the record that keeps them from being repeated. They are applied together or not at all.
    pub fn write(effects: Vec<Effect>, record: SessionRecord) -> Change {
        Change { effects, records: if record.is_empty() { Vec::new() } else { vec![record] }, ..Default::default() }
    }

    pub fn standing(standing: Standing) -> Change {
        Change { standing: Some(Box::new(standing)), ..Default::default() }
    }

    pub fn alters_standing(&self) -> bool {
        self.standing.is_some() || self.drop
    }

    /// Whether the changes after it must see the state that it leaves.
    pub fn stands_alone(&self) -> bool {
        self.alters_standing() || self.mark.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.effects.is_empty() && self.records.is_empty() && !self.stands_alone() && self.carried.is_none()
    }
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Effect {
    #[prost(oneof = "Action", tags = "1, 2, 3, 4, 5")]
    pub action: Option<Action>,
    /// These two describe a `Put` to a journal: whether it stems from a replacement, or which paths the update named.
    #[prost(bool, tag = "6")]
    pub replaces: bool,
    #[prost(string, repeated, tag = "7")]
    pub paths: Vec<String>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub enum Action {
    /// Documents end to end, known to be new.
    #[prost(bytes = "bytes", tag = "1")]
    Insert(Bytes),
    /// A document that replaces the one of the same identity.
    #[prost(bytes = "bytes", tag = "2")]
    Put(Bytes),
    #[prost(message, tag = "3")]
    Delete(Identity),
    /// An encoded segment whose rows are known to be new.
    #[prost(bytes = "bytes", tag = "4")]
    Segment(Bytes),
    #[prost(message, tag = "5")]
    DeleteKeys(KeySet),
}

impl From<Action> for Effect {
    fn from(action: Action) -> Effect {
        Effect { action: Some(action), replaces: false, paths: Vec::new() }
    }
}

/// Names a row in a way that holds on every replica, wherever its merges have put it.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Identity {
    #[prost(bytes = "vec", tag = "1")]
    pub key: Vec<u8>,
    /// The document `{_id: ...}`.
    #[prost(bytes = "vec", tag = "2")]
    pub id: Vec<u8>,
}

impl Identity {
    pub fn of(table: &Table, document: Doc) -> Identity {
        Identity { key: table.layout().key_of(document).to_vec(), id: id_document(document) }
    }

    /// The inverse of [`Identity::place`].
    pub fn at(place: &Key, id: DocBuf) -> Identity {
        let key_bytes = place.len() - Key::of(id_of(id.as_doc())).len();
        Identity { key: place[..key_bytes].to_vec(), id: id.into_bytes() }
    }

    pub fn id(&self) -> Value<'_> {
        id_of(Doc::trusted(&self.id))
    }

    /// Its place in a [`KeySet`].
    pub fn place(&self) -> Key {
        let mut place = Key::from_bytes(&self.key);
        place.push(self.id());
        place
    }
}

/// The large segments in an entry, for the log to keep as files that a checkpoint can take over.
pub fn attachments_of(entry: &Bytes) -> Vec<(Bytes, String)> {
    // The entry of a group that is no shard has none.
    let effects = Change::decode(entry.clone()).map(|change| change.effects).unwrap_or_default();
    let attachment = |effect: Effect| match effect.action? {
        Action::Segment(bytes) => {
            let label = Segment::from_sound_bytes(bytes.clone()).ok()?.copy_label()?;
            Some((bytes, label))
        }
        _ => None,
    };
    effects.into_iter().filter_map(attachment).collect()
}

pub fn id_of(stored: Doc<'_>) -> Value<'_> {
    stored.id().expect("a stored document has an _id")
}

pub fn id_document(stored: Doc) -> Vec<u8> {
    let mut writer = Writer::new();
    writer.put("_id", id_of(stored));
    writer.finish().into_bytes()
}

/// Does the work, unless the table is condemned. Damage that it meets condemns the table, and it then counts as zero.
pub fn unless_damaged(table: &mut Table, work: impl FnOnce(&mut Table) -> Result<u64, Fault>) -> Result<u64, Fault> {
    if table.usable().is_err() {
        return Ok(0);
    }
    match work(table) {
        Err(fault) if fault.is_damage() => {
            table.condemn(&fault);
            Ok(0)
        }
        done => done,
    }
}

/// Returns how many bytes of BSON the effects wrote.
pub fn apply(effects: &[Effect], table: &mut Table) -> Result<u64, Fault> {
    apply_opening(effects, table, Segment::from_bytes)
}

/// The same for effects that this leader has just made, whose segments need not be read through.
pub fn apply_own(effects: &[Effect], table: &mut Table) -> Result<u64, Fault> {
    apply_opening(effects, table, Segment::from_sound_bytes)
}

fn apply_opening(
    effects: &[Effect],
    table: &mut Table,
    open: fn(Bytes) -> Result<Arc<Segment>, Fault>,
) -> Result<u64, Fault> {
    let mut written_bytes = 0;
    for action in effects.iter().filter_map(|effect| effect.action.as_ref()) {
        let bytes_before = table.bson_bytes();
        match action {
            Action::Insert(documents) => Docs::trusted(documents).for_each(|document| table.insert(document)),
            Action::Put(document) => table.put(Doc::trusted(document))?,
            Action::Delete(identity) => _ = table.delete(&Key::from_bytes(&identity.key), identity.id())?,
            Action::Segment(bytes) => table.add_segment(open(bytes.clone())?),
            Action::DeleteKeys(keys) => _ = table.delete_ranges(&keys.ranges())?,
        }
        written_bytes += table.bson_bytes().saturating_sub(bytes_before);
    }
    Ok(written_bytes)
}
