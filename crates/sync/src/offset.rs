//! What a target stores about its sync: what is copied, and how far it has come. The stored form is BSON.

use stipple_document::{Doc, DocBuf, Value, ValueBuf, Writer, order};

use crate::convert::Type;
use crate::error::START_OVER;
use crate::fields::{Field, Fields};
use crate::identity::Identity;
use crate::{Error, Result, fail};

const FORMAT: i32 = 1;

/// All that decides what a target holds. It is fixed from the first copy on.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub origin: Origin,
    pub filter: DocBuf,
    pub fields: Fields,
    /// The top-level fields that `*` gave columns of their own.
    pub found: Vec<String>,
    /// A column of text takes as `_id` either ObjectIds or the strings that spell one, or two ids could be alike.
    pub has_object_ids: bool,
    /// The type of a table's `_id` when the first copy began.
    pub id_type: Option<Type>,
}

/// One life of a collection.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub namespace: String,
    pub uuid: ValueBuf,
    /// Empty if it is not sharded.
    pub shard_key: DocBuf,
}

/// Outside `pending`, the target has every change up to `token`.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    pub token: DocBuf,
    pub pending: Option<Pending>,
}

/// The `_id`s that the first copy has yet to read, both ends included.
#[derive(Clone, Debug, PartialEq)]
pub struct Pending {
    pub next: ValueBuf,
    pub last: ValueBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offset {
    pub plan: Plan,
    pub position: Position,
}

impl Pending {
    pub fn contains(&self, id: Value) -> bool {
        order::compare(self.next.as_value(), id).is_le() && order::compare(id, self.last.as_value()).is_le()
    }
}

impl Plan {
    pub fn identity(&self) -> Identity {
        Identity::new(self.origin.shard_key.as_doc())
    }

    pub fn columns(&self) -> Vec<Field> {
        self.fields.named.iter().cloned().chain(self.found.iter().map(|name| Field::plain(name))).collect()
    }

    /// Fails unless the target was filled from the collection as it is now.
    pub fn check_origin(&self, now: &Origin) -> Result<()> {
        let Origin { namespace, uuid, .. } = &self.origin;
        if *namespace != now.namespace {
            fail!("the target is a copy of {namespace}, not of {}; {START_OVER}", now.namespace);
        }
        if *uuid != now.uuid {
            fail!(
                "the target is a copy of another {namespace}, which was dropped or is on another server; {START_OVER}"
            );
        }
        if self.identity() != Identity::new(now.shard_key.as_doc()) {
            return Err(self.sharded_since());
        }
        Ok(())
    }

    pub fn sharded_since(&self) -> Error {
        let namespace = &self.origin.namespace;
        Error::Lasting(format!("{namespace} has been sharded, so _id alone no longer names a document; {START_OVER}"))
    }
}

impl Offset {
    pub fn encode(plan: &Plan, position: &Position) -> DocBuf {
        let Plan { origin, filter, fields, found, has_object_ids, id_type } = plan;
        let mut out = Writer::new();
        out.put("format", FORMAT).put("ns", &origin.namespace).put("uuid", &origin.uuid).put("key", &origin.shard_key);
        out.put("filter", filter).put("fields", fields.to_string()).put("objectIds", *has_object_ids);
        found.iter().fold(out.open_array("found"), |out, name| out.push(name)).close();
        if let Some(kind) = id_type {
            out.put("idType", kind.name());
        }
        out.put("token", &position.token);
        if let Some(Pending { next, last }) = &position.pending {
            out.put("next", next).put("last", last);
        }
        out.finish()
    }

    pub fn decode(bytes: &[u8]) -> Result<Offset> {
        match Doc::checked(bytes, crate::source::DEPTH_MAX).ok().and_then(Offset::read) {
            Some(offset) => Ok(offset),
            None => fail!("the stored offset is damaged, or comes from a later version of Stipple; {START_OVER}"),
        }
    }

    fn read(stored: Doc) -> Option<Offset> {
        let document = |name| Some(stored.get(name)?.as_doc()?.to_buf());
        let value = |name| stored.get(name).map(Value::to_buf);
        stored.get("format")?.to_i64().filter(|format| *format == i64::from(FORMAT))?;
        let namespace = stored.get("ns")?.as_str()?.to_owned();
        let found = stored.get("found")?.as_array()?.values().map(|name| name.as_str().map(str::to_owned));
        let plan = Plan {
            origin: Origin { namespace, uuid: value("uuid")?, shard_key: document("key")? },
            filter: document("filter")?,
            fields: stored.get("fields")?.as_str()?.parse().ok()?,
            found: found.collect::<Option<_>>()?,
            has_object_ids: stored.get("objectIds")?.as_bool()?,
            id_type: stored.get("idType").and_then(|name| name.as_str()?.parse().ok()),
        };
        let pending = value("next").zip(value("last")).map(|(next, last)| Pending { next, last });
        Some(Offset { plan, position: Position { token: document("token")?, pending } })
    }
}

#[cfg(test)]
impl Plan {
    pub fn example(shard_key: bson::RawDocumentBuf, fields: &str) -> Plan {
        let shard_key = DocBuf::trusted(shard_key.into_bytes());
        let origin = Origin { namespace: "a.b".to_owned(), uuid: ValueBuf::NULL, shard_key };
        let fields = fields.parse().unwrap();
        Plan { origin, filter: Doc::EMPTY.to_buf(), fields, found: Vec::new(), has_object_ids: false, id_type: None }
    }
}

#[cfg(test)]
mod tests {
    use bson::{RawBson, rawdoc};

    use super::*;

    #[test]
    fn the_first_format_still_reads_and_another_is_refused() {
        let stored = |format: i32| {
            rawdoc! {
                "format": format, "ns": "a.b", "uuid": RawBson::Null, "key": {"Loc": "2d"}, "filter": {},
                "fields": "_id,h=Z:real,*", "objectIds": false, "found": ["a,b"], "token": {"_data": "01"},
                "next": RawBson::Null, "last": "z",
            }
        };
        let Offset { plan, position } = Offset::decode(stored(1).as_bytes()).unwrap();
        assert_eq!(plan, Plan { found: vec!["a,b".to_owned()], ..Plan::example(rawdoc! {"Loc": "2d"}, "h=Z:real,*") });
        assert_eq!(position.pending, Some(Pending { next: ValueBuf::NULL, last: ValueBuf::text(b"z") }));
        assert_eq!(Offset::encode(&plan, &position).as_bytes(), stored(1).as_bytes());
        assert!(Offset::decode(stored(2).as_bytes()).is_err() && Offset::decode(b"junk").is_err());
    }
}
