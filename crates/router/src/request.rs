//! A command on its way to its handler, with the options that every command shares already understood.

use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use stipple_document::{Code, Doc, Error, Kind, Result, Value, bail};

use crate::access::{Authority, Topic};
use crate::clients::{Client, Counter};
use crate::concern::{Api, ReadConcern, copies_wanted, read_concern};
use crate::fields::{Fields, Schema};
use crate::namespace::Namespace;
use crate::preference::Preference;
use crate::wire::{BATCH_STATEMENTS_MAX, Message, Sequence};
use crate::{Router, cluster_time};

#[rustfmt::skip]
const GENERIC_FIELDS: [&str; 12] = [
    "$db", "lsid", "txnNumber", "maxTimeMS", "readConcern", "writeConcern", "apiVersion", "apiStrict",
    "apiDeprecationErrors", "$readPreference", "$clusterTime", "comment",
];
/// The only fields that can travel as a document sequence.
const BATCH_FIELDS: [&str; 5] = ["documents", "updates", "deletes", "ops", "nsInfo"];

pub struct Request<'a> {
    pub router: &'a Router,
    pub connection: &'a Client,
    pub authority: &'a Authority,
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
    /// Only queries go by it.
    pub preference: Preference,
    read_concern: Option<ReadConcern>,
    /// Set once the audit log says that the command has started.
    pub announced: OnceLock<Topic>,
    /// The bytes that everything above borrows from.
    pub frame: &'a Bytes,
    sequences: &'a [Option<Sequence<'a>>],
}

impl<'a> Request<'a> {
    /// Unless `strict`, a field that the command does not declare is passed over.
    pub fn parse(
        router: &'a Router,
        connection: &'a Client,
        authority: &'a Authority,
        frame: &'a Bytes,
        message: &'a Message<'a>,
        schema: &'static Schema,
        strict: bool,
    ) -> Result<Request<'a>> {
        let mut elements = message.body.iter();
        let mut request = Request {
            router,
            connection,
            authority,
            database: message.database.unwrap_or_default(),
            body: message.body,
            subject: elements.next().map_or(Value::NULL, |(_, value)| value),
            fields: Fields::new(schema),
            session: None,
            txn_number: None,
            time_limit: None,
            copies_wanted: 0,
            preference: Preference::default(),
            read_concern: None,
            announced: OnceLock::new(),
            frame,
            sequences: &message.sequences,
        };
        let mut api = Api::default();
        for (name, value) in elements {
            if !request.add_generic(schema.name, name, value, &mut api)? {
                request.fields.add(name, value).or_else(|error| if strict { Err(error) } else { Ok(()) })?;
            }
        }
        api.check(schema.name)?;
        if let Some(concern) = request.read_concern {
            request.preference.add_concern(concern)?;
        }
        if request.session.is_some() {
            cluster_time::note_session(request.read_concern.is_some());
        }
        for sequence in message.sequences.iter().flatten() {
            request.fields.add(sequence.name.as_bytes(), Doc::EMPTY.as_array_value())?;
            if !BATCH_FIELDS.contains(&sequence.name) {
                return Err(Error::unsupported(format_args!("sending '{}' as a document sequence", sequence.name)));
            }
        }
        if request.database.is_empty() {
            bail!(40571, "a command needs a database name in '$db'");
        }
        if request.txn_number.is_some() && request.session.is_none() {
            bail!(InvalidOptions, "'txnNumber' needs a session in 'lsid'");
        }
        Ok(request)
    }

    /// Returns whether the field is one that every command takes.
    fn add_generic(&mut self, command: &str, name: &[u8], value: Value<'a>, api: &mut Api) -> Result<bool> {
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
            b"maxTimeMS"
            | b"$readPreference"
            | b"readConcern"
            | b"writeConcern"
            | b"apiVersion"
            | b"apiStrict"
            | b"apiDeprecationErrors"
                if value.kind == Kind::Null => {}
            b"maxTimeMS" => {
                let refused = |code| invalid(code, "a whole number from 0 to 2147483647");
                let limit = match value.to_i64() {
                    Some(limit) => i32::try_from(limit).ok().filter(|limit| *limit >= 0).ok_or(Code::BadValue),
                    None => Err(if value.kind.is_number() { Code::FailedToParse } else { Code::TypeMismatch }),
                };
                let limit = limit.map_err(refused)?;
                self.time_limit = (limit > 0).then(|| Duration::from_millis(limit as u64));
            }
            b"readConcern" => self.read_concern = Some(read_concern(command, object()?)?),
            b"$readPreference" => self.preference = Preference::parse(object()?)?,
            b"writeConcern" => self.copies_wanted = copies_wanted(command, object()?)?,
            b"startTransaction" | b"autocommit" => return Err(no_transactions()),
            b"apiVersion" | b"apiStrict" | b"apiDeprecationErrors" => api.add(name, value)?,
            // No clock follows a client's word.
            b"$clusterTime" | b"comment" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The fields after the first that are not among those which every command takes.
    pub fn own_fields(&self) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone + use<'a> {
        self.body.fields().skip(1).filter(|(name, _)| !GENERIC_FIELDS.contains(name))
    }

    /// The collection that the command names, in the command's database.
    pub fn namespace(&self) -> Result<Namespace> {
        Namespace::new(self.database, self.subject_name()?)
    }

    /// The `database.collection` that an administrative command names.
    pub fn whole_namespace(&self) -> Result<Namespace> {
        Namespace::parse(self.subject_name()?)
    }

    /// The first field as text that the command cannot do without. What was given instead may hold a password.
    pub fn subject_text(&self) -> Result<&'a str> {
        let code = if self.subject.kind == Kind::Null { Code::IDLFailedToParse } else { Code::TypeMismatch };
        self.subject.as_str().ok_or_else(|| {
            Error::new(code, format!("the command takes a string, not a value of type {}", self.subject.kind.name()))
        })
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
        let (documents, count) = match self.sequences.iter().flatten().find(|sequence| sequence.name == name) {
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
        let counter = match name {
            "documents" => Counter::Inserts,
            "updates" => Counter::Updates,
            "deletes" => Counter::Deletes,
            _ => return Ok(documents),
        };
        self.connection.count(counter, count);
        Ok(documents)
    }

    /// An option that is false unless given, and that cannot be a number or even null.
    pub fn bare_flag(&self, name: &str) -> Result<bool> {
        let Some(given) = self.body.get(name) else { return Ok(false) };
        given
            .as_bool()
            .ok_or_else(|| Error::new(Code::TypeMismatch, format!("'{name}' must be true or false, not {given}")))
    }

    /// The time that the read concern `snapshot` names.
    pub fn snapshot_micros(&self) -> Option<u64> {
        self.read_concern?.snapshot_micros
    }

    pub fn is_ordered(&self) -> Result<bool> {
        Ok(self.fields.typed("ordered", "true or false", Value::as_bool)?.unwrap_or(true))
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
