//! `bulkWrite`: writes of any kind, to any collections. Neighbours of one kind and collection run as one `insert`,
//! `update` or `delete`, so each write means just what it does there.

use bytes::Bytes;
use stipple_access::{Action, Actions};
use stipple_document::{Doc, DocBuf, Docs, Result, Value, Writer, bail};

use super::cursors::first_batch_size;
use super::{Command, command, delete, insert, number, update};
use crate::cursor::Cursor;
use crate::fields::{Fields, Schema};
use crate::namespace::Namespace;
use crate::request::Request;
use crate::wire::{Message, Sequence};

pub static BULK_WRITE: Command = command!(
    "bulkWrite",
    Write,
    bulk_write,
    Contents,
    ["ops", "nsInfo", "ordered", "errorsOnly", "cursor", "let", "bypassDocumentValidation", "bypassEmptyTsReplacement"]
);

/// Odd, and spread over every byte, so that sessions which are numbered in order do not meet.
const SESSION_STRIDE: u128 = 0x9E37_79B9_7F4A_7C15_F39C_C060_5CED_C835;

const PASSED_OPTIONS: [&str; 3] = ["let", "bypassDocumentValidation", "bypassEmptyTsReplacement"];

static NAMESPACE: Schema = Schema { name: "bulkWrite.nsInfo", accepted: &["ns"], lacking: &["collectionUUID"] };

/// A kind of write. Its schema starts with the field that names the kind, then has those that it cannot do without.
struct Form {
    schema: Schema,
    required: usize,
    command: &'static Command,
    batch: &'static str,
    action: Action,
}

static FORMS: [Form; 3] = [
    Form {
        schema: op(&["insert", "document"]),
        required: 2,
        command: &insert::INSERT,
        batch: "documents",
        action: Action::Insert,
    },
    Form {
        schema: op(&[
            "update",
            "filter",
            "updateMods",
            "multi",
            "upsert",
            "arrayFilters",
            "hint",
            "sort",
            "collation",
            "constants",
        ]),
        required: 3,
        command: &update::UPDATE,
        batch: "updates",
        action: Action::Update,
    },
    Form {
        schema: op(&["delete", "filter", "multi", "hint", "collation"]),
        required: 2,
        command: &delete::DELETE,
        batch: "deletes",
        action: Action::Remove,
    },
];

const fn op(accepted: &'static [&'static str]) -> Schema {
    Schema { name: "bulkWrite.ops", accepted, lacking: &[] }
}

/// Neighbouring writes that go as one command.
struct Run {
    form: &'static Form,
    namespace: usize,
    /// Where it starts among all the writes.
    first: usize,
    count: usize,
    statements: Vec<u8>,
    actions: Actions,
}

#[derive(Default)]
struct Tally {
    errors: u64,
    inserted: u64,
    matched: u64,
    modified: u64,
    upserted: u64,
    deleted: u64,
    /// The cursor's documents.
    results: Vec<u8>,
}

async fn bulk_write(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    if request.database != "admin" {
        bail!(Unauthorized, "bulkWrite may only be run against the admin database");
    }
    let (ordered, errors_only) = (request.is_ordered()?, request.fields.flag("errorsOnly")?);
    let (ops, documents_max) = (request.batch("ops")?, first_batch_size(request)?.unwrap_or(usize::MAX));
    let namespace = |entry| Namespace::parse(Fields::parse(&NAMESPACE, entry)?.required("ns", Fields::text)?);
    let named = request.batch("nsInfo")?;
    let namespaces = Docs::trusted(&named).map(namespace).collect::<Result<Vec<_>>>()?;
    // A run that failed as a whole would hide what the earlier ones wrote, so all that can fail one is checked first.
    namespaces.iter().try_for_each(Namespace::check_creatable)?;
    request.fields.doc("let")?;
    request.fields.flag("bypassEmptyTsReplacement")?;
    let mut tally = Tally::default();
    let runs = request.router.sized_work(ops.len(), || runs(&ops, namespaces.len(), errors_only))?;
    runs.iter().try_for_each(|run| request.demand_write(&namespaces[run.namespace], run.actions))?;
    for run in runs {
        let answer = run.send(request, &namespaces[run.namespace], ordered).await?;
        tally.add(&run, answer.as_doc(), ordered, errors_only);
        if ordered && tally.errors > 0 {
            break;
        }
    }
    let (cursor, name) = (Cursor::listed(tally.results), Namespace::unchecked("admin", "$cmd.bulkWrite"));
    cursor.reply(request, &name, documents_max, reply).await?;
    reply.put("nErrors", number(tally.errors)).put("nInserted", number(tally.inserted));
    reply.put("nMatched", number(tally.matched)).put("nModified", number(tally.modified));
    reply.put("nUpserted", number(tally.upserted)).put("nDeleted", number(tally.deleted));
    Ok(())
}

/// A command counts its updates or deletes together, so unless `errors_only` each is a run of its own.
fn runs(ops: &[u8], namespaces: usize, errors_only: bool) -> Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    for (place, op) in Docs::trusted(ops).enumerate() {
        let kind = op.fields().next().map_or("", |(name, _)| name);
        let Some(form) = FORMS.iter().find(|form| form.command.schema.name == kind) else {
            bail!(IDLUnknownField, "a write starts with 'insert', 'update' or 'delete', not '{kind:.100}'")
        };
        let fields = Fields::parse(&form.schema, op)?;
        form.schema.accepted[..form.required]
            .iter()
            .try_for_each(|name| fields.required(name, Fields::any).map(drop))?;
        let namespace = fields.required(kind, Fields::count)? as usize;
        if namespace >= namespaces {
            bail!(BadValue, "write {place} names entry {namespace} of 'nsInfo', which has {namespaces}");
        }
        let joins = |run: &Run| std::ptr::eq(run.form, form) && run.namespace == namespace;
        if !runs.last().is_some_and(joins) || !errors_only && kind != "insert" {
            runs.push(Run {
                form,
                namespace,
                first: place,
                count: 0,
                statements: Vec::new(),
                actions: form.action.into(),
            });
        }
        let run = runs.last_mut().expect("there is one now");
        run.count += 1;
        run.actions |= Action::Insert.only_if(kind == "update" && fields.get("upsert").is_some_and(Value::is_truthy));
        if kind == "insert" {
            run.statements.extend(Doc::storable(fields.required("document", Fields::doc)?.as_bytes())?.as_bytes());
        } else {
            run.statements.extend(&statement(kind, op, &fields)?);
        }
    }
    Ok(runs)
}

/// An update or a delete, under the names that its own command uses.
fn statement(kind: &str, op: Doc, fields: &Fields) -> Result<Bytes> {
    let mut statement = Writer::new();
    statement.put("q", fields.required("filter", Fields::doc)?);
    match (kind, fields.flag("multi")?) {
        ("delete", multi) => statement.put("limit", i32::from(!multi)),
        (_, multi) => statement.put("multi", multi),
    };
    for (name, value) in op.fields().skip(1).filter(|(name, _)| !["filter", "multi"].contains(name)) {
        let renamed = [("updateMods", "u"), ("constants", "c")].into_iter().find(|(long, _)| *long == name);
        statement.put(renamed.map_or(name, |(_, short)| short), value);
    }
    let statement = Bytes::from(statement.into_buffer());
    let read = if kind == "delete" { delete::read } else { update::read };
    read(Doc::trusted(&statement), &statement)?;
    Ok(statement)
}

impl Run {
    async fn send(&self, request: &Request<'_>, namespace: &Namespace, ordered: bool) -> Result<DocBuf> {
        let (Form { command, batch, .. }, (database, collection)) = (self.form, namespace.parts());
        let mut body = Writer::after(self.statements.clone());
        body.put(command.schema.name, collection).put("ordered", ordered);
        for name in PASSED_OPTIONS.into_iter().filter(|name| command.schema.accepted.contains(name)) {
            request.fields.get(name).into_iter().fold(&mut body, |body, value| body.put(name, value));
        }
        let frame = Bytes::from(body.into_buffer());
        let (documents, body) = frame.split_at(self.statements.len());
        let mut message = Message::alone(Doc::trusted(body), Some(database));
        message.sequences[0] = Some(Sequence { name: batch, documents, count: self.count });
        // A shard keeps one record for a session, so each run has a session of its own, which a retry finds again.
        let session = request.session.and_then(<[u8]>::first_chunk).map(|id| u128::from_le_bytes(*id));
        let session = session.map(|id| (id ^ (self.first as u128).wrapping_mul(SESSION_STRIDE)).to_le_bytes());
        let mut part = Request::parse(
            request.router,
            request.connection,
            request.authority,
            &frame,
            &message,
            &command.schema,
            true,
        )?;
        (part.session, part.txn_number) = (session.as_ref().map(|id| &id[..]), request.txn_number);
        let mut answer = Writer::new();
        (command.handler)(&part, &mut answer).await?;
        Ok(answer.finish())
    }
}

impl Tally {
    fn add(&mut self, run: &Run, answer: Doc, ordered: bool, errors_only: bool) {
        let count = |name| answer.get(name).and_then(Value::to_i64).unwrap_or(0) as u64;
        let list =
            |name| answer.get(name).and_then(Value::as_array).unwrap_or(Doc::EMPTY).values().filter_map(Value::as_doc);
        let (kind, upserted) = (run.form.command.schema.name, list("upserted").count() as u64);
        *match kind {
            "insert" => &mut self.inserted,
            "update" => &mut self.matched,
            _ => &mut self.deleted,
        } += count("n") - upserted;
        self.modified += count("nModified");
        self.upserted += upserted;

        let mut errors = list("writeErrors").peekable();
        for place in 0..run.count {
            let error = errors.next_if(|error| error.get("index").and_then(Value::to_i64) == Some(place as i64));
            if errors_only && error.is_none() {
                continue;
            }
            let mut result = Writer::after(std::mem::take(&mut self.results));
            result.put("ok", if error.is_none() { 1.0 } else { 0.0 }).put("idx", (run.first + place) as i32);
            for (name, value) in error.iter().flat_map(|error| error.fields()).filter(|(name, _)| *name != "index") {
                result.put(name, value);
            }
            let own = |name| number(if error.is_some() { 0 } else { count(name) });
            result.put("n", if kind == "insert" { i32::from(error.is_none()).into() } else { own("n") });
            if kind == "update" {
                result.put("nModified", own("nModified"));
            }
            if let Some(id) = list("upserted").find_map(Doc::id).filter(|_| error.is_none()) {
                result.open_doc("upserted").put("_id", id).close();
            }
            self.results = result.into_buffer();
            self.errors += u64::from(error.is_some());
            if ordered && error.is_some() {
                break;
            }
        }
    }
}
