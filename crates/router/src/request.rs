//! A command on its way to its handler, with the options that every command shares already understood.

use std::time::Duration;

use bytes::Bytes;
use stipple_document::{Code, Doc, Error, Kind, Result, Value, bail};

use crate::Router;
use crate::fields::{Fields, Schema};
use crate::namespace::Namespace;
use crate::wire::{BATCH_STATEMENTS_MAX, Message, Sequence};

/// The only fields that can travel as a document sequence.
const BATCH_FIELDS: [&str; 3] = ["documents", "updates", "deletes"];

static READ_CONCERN: Schema =
    Schema { name: "readConcern", accepted: &["level", "afterClusterTime", "provenance"], lacking: &["atClusterTime"] };
static WRITE_CONCERN: Schema =
    Schema { name: "writeConcern", accepted: &["w", "j", "fsync", "wtimeout", "provenance"], lacking: &[] };

pub struct Request<'a> {
    pub router: &'a Router,
    pub connection: i32,
    pub database: &'a str,
    pub body: Doc<'a>,
    /// The value of the first field, which names the command.
    pub subject: Value<'a>,
    pub fields: Fields<'a>,
    pub session: Option<&'a [u8]>,
    /// Present on a write that the driver may send again.
    pub txn_number: Option<i64>,
    pub time_limit: Option<Duration>,
    /// The `w` of the write concern, if that is a number.
    pub copies_wanted: usize,
    /// The bytes that everything above borrows from.
    pub frame: &'a Bytes,
    sequence: Option<&'a Sequence<'a>>,
}

impl<'a> Request<'a> {
    /// Unless `strict`, a field that cannot be taken is passed over.
    pub fn parse(
        router: &'a Router,
        connection: i32,
        frame: &'a Bytes,
        message: &'a Message<'a>,
        schema: &'static Schema,
        strict: bool,
    ) -> Result<Request<'a>> {
        let mut elements = message.body.iter();
        let mut request = Request {
            router,
            connection,
            database: message.database.unwrap_or_default(),
            body: message.body,
            subject: elements.next().map_or(Value::NULL, |(_, value)| value),
            fields: Fields::new(schema),
            session: None,
            txn_number: None,
            time_limit: None,
            copies_wanted: 0,
            frame,
            sequence: None,
        };
        for (name, value) in elements {
            request.add(name, value).or_else(|error| if strict { Err(error) } else { Ok(()) })?;
        }
        if let Some(sequence) = &message.sequence {
            request.fields.add(sequence.name.as_bytes(), Doc::EMPTY.as_array_value())?;
            if !BATCH_FIELDS.contains(&sequence.name) {
                return Err(Error::unsupported(format_args!("sending '{}' as a document sequence", sequence.name)));
            }
            request.sequence = Some(sequence);
        }
        if request.database.is_empty() {
            bail!(40571, "a command needs a database name in '$db'");
        }
        if request.txn_number.is_some() && request.session.is_none() {
            bail!(InvalidOptions, "'txnNumber' needs a session in 'lsid'");
        }
        Ok(request)
    }

    fn add(&mut self, name: &'a [u8], value: Value<'a>) -> Result<()> {
        let invalid = |code, wanted: &str| {
            Error::new(code, format!("field '{}' must be {wanted}, not {value}", String::from_utf8_lossy(name)))
        };
        let object = || value.as_doc().ok_or_else(|| invalid(Code::TypeMismatch, "an object"));
        match name {
            b"$db" => self.database = value.as_str().ok_or_else(|| invalid(Code::TypeMismatch, "a string"))?,
            b"lsid" => self.session = Some(session_id(value)?),
            b"txnNumber" => {
                let number = value.to_i64().filter(|number| *number >= 0);
                self.txn_number = Some(number.ok_or_else(|| invalid(Code::BadValue, "a whole number from 0"))?);
            }
            b"maxTimeMS" => {
                let limit = value.to_i64().filter(|limit| (0..=i32::MAX.into()).contains(limit));
                let limit = limit.ok_or_else(|| invalid(Code::BadValue, "a whole number from 0 to 2147483647"))?;
                self.time_limit = (limit > 0).then(|| Duration::from_millis(limit as u64));
            }
            b"readConcern" => check_read_concern(object()?)?,
            b"writeConcern" => self.copies_wanted = copies_wanted(object()?)?,
            b"startTransaction" | b"autocommit" => return Err(no_transactions()),
            b"apiVersion" if value.as_str() != Some("1") => return Err(invalid(Code(322), "\"1\"")),
            // Every read goes to a leader, which meets any preference and is never behind a cluster time.
            b"$readPreference" | b"$clusterTime" => {}
            b"comment" | b"apiVersion" | b"apiStrict" | b"apiDeprecationErrors" => {}
            _ => self.fields.add(name, value)?,
        }
        Ok(())
    }

    /// The collection that the command names, in the command's database.
    pub fn namespace(&self) -> Result<Namespace> {
        Namespace::new(self.database, self.subject_name()?)
    }

    /// The `database.collection` that an administrative command names.
    pub fn whole_namespace(&self) -> Result<Namespace> {
        Namespace::parse(self.subject_name()?)
    }

    pub fn subject_name(&self) -> Result<&'a str> {
        let Some(name) = self.subject.as_str() else { bail!(InvalidNamespace, "{} is not a name", self.subject) };
        Ok(name)
    }

    /// Part of the request, without a copy.
    pub fn share(&self, part: &[u8]) -> Bytes {
        self.frame.slice_ref(part)
    }

    /// Part of the request that may be kept for long, and so must not hold on to the connection's buffer.
    pub fn copy(&self, part: Doc) -> Bytes {
        Bytes::copy_from_slice(part.as_bytes())
    }

    /// A write's batch, laid end to end, whether it came in the body or beside it.
    pub fn batch(&self, name: &str) -> Result<Bytes> {
        let array = self.fields.required(name, Fields::array)?;
        let (documents, count) = match self.sequence {
            Some(sequence) => (self.share(sequence.documents), sequence.count),
            None => {
                let (mut documents, mut count) = (Vec::with_capacity(array.as_bytes().len()), 0);
                for value in array.values() {
                    if value.kind != Kind::Document {
                        bail!(TypeMismatch, "field '{name}.{count}' must be an object, not {value}");
                    }
                    if name == "documents" {
                        Doc::storable(value.bytes)?;
                    }
                    documents.extend_from_slice(value.bytes);
                    count += 1;
                }
                (documents.into(), count)
            }
        };
        if !(1..=BATCH_STATEMENTS_MAX).contains(&count) {
            bail!(InvalidLength, "a batch holds from 1 to {BATCH_STATEMENTS_MAX} writes, not {count}");
        }
        Ok(documents)
    }

    pub fn is_ordered(&self) -> Result<bool> {
        Ok(self.fields.boolean("ordered")?.unwrap_or(true))
    }
}

pub fn no_transactions() -> Error {
    Error::new(Code::IllegalOperation, "multi-document transactions are not supported")
}

pub fn session_id(lsid: Value<'_>) -> Result<&[u8]> {
    match lsid.as_doc().and_then(|lsid| lsid.get("id")).and_then(Value::as_binary) {
        Some((_, id)) if id.len() == 16 => Ok(id),
        _ => bail!(BadValue, "a session id is {{id: UUID}}, not {lsid}"),
    }
}

/// A shard's leader shows only what a majority holds, and all of that, which meets every level but `snapshot`.
fn check_read_concern(concern: Doc) -> Result<()> {
    match Fields::parse(&READ_CONCERN, concern)?.text("level")? {
        None | Some("local" | "available" | "majority" | "linearizable") => Ok(()),
        Some(level) => Err(Error::unsupported(format_args!("the read concern '{level:.100}'"))),
    }
}

/// Every write is synced by a majority, even if the concern asks for less.
fn copies_wanted(concern: Doc) -> Result<usize> {
    match Fields::parse(&WRITE_CONCERN, concern)?.get("w").filter(|w| w.as_str() != Some("majority")) {
        None => Ok(0),
        Some(w) => match w.to_f64() {
            Some(copies @ 0.0..=50.0) => Ok(copies as usize),
            _ if w.kind.is_number() => bail!(FailedToParse, "'writeConcern.w' must be from 0 to 50, not {w}"),
            _ => bail!(UnknownReplWriteConcern, "no write concern is named {w}"),
        },
    }
}
