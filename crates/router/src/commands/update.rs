//! `update`.

use bytes::Bytes;
use stipple_access::Action;
use stipple_document::{Doc, Docs, Result, Writer, bail};
use stipple_proto::WriteStatement;
use stipple_query::Scope;

use super::{Command, command, number};
use crate::fields::{Fields, Schema};
use crate::hint;
use crate::request::Request;
use crate::write::{Statement, Work};

pub static UPDATE: Command = command!(
    "update",
    Write,
    update,
    Collection(Update),
    ["updates", "ordered", "bypassDocumentValidation", "let", "bypassEmptyTsReplacement"]
);

static STATEMENT: Schema = Schema {
    name: "update.updates",
    accepted: &["q", "u", "upsert", "multi", "sort", "hint", "arrayFilters", "c"],
    lacking: &["collation"],
};

async fn update(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let batch = request.batch("updates")?;
    let mut statements = Vec::new();
    let scope = Scope::of_request(request.fields.doc("let")?, &request.router.host);
    let bypasses_validation = request.fields.flag("bypassDocumentValidation")?;
    let keeps_empty_timestamps = request.fields.flag("bypassEmptyTsReplacement")?;
    for (id, statement) in (0..).zip(Docs::trusted(&batch)) {
        let wire = WriteStatement { id, bypasses_validation, keeps_empty_timestamps, ..read(statement, &batch)? };
        if wire.upsert && !request.authority.is_unlimited() {
            request.demand_write(&request.namespace()?, Action::Insert)?;
        }
        statements.push(scope.as_ref().map_err(Clone::clone).and_then(|scope| Statement::new(wire, scope)));
    }
    let work = Work::Statements(statements);
    let report = work.run_for(request, request.is_ordered()?).await?;
    report.write(reply);
    reply.put("nModified", number(report.modified));
    Ok(())
}

/// `statement` lies in `batch`. A fault here fails the whole command.
pub(super) fn read(statement: Doc, batch: &Bytes) -> Result<WriteStatement> {
    let share = |document: Doc| batch.slice_ref(document.as_bytes());
    let fields = Fields::parse(&STATEMENT, statement)?;
    let update = fields.required("u", |fields, name| Ok(fields.given(name)))?;
    let wire = WriteStatement {
        filter: share(fields.required("q", Fields::doc)?),
        upsert: fields.strict_flag("upsert")?,
        multi: fields.strict_flag("multi")?,
        sort: fields.doc("sort")?.map_or_else(Bytes::new, share),
        scope: Scope::EMPTY.with_document(fields.doc("c")?).encode().into(),
        hint: hint::of_statement(fields.given("hint"))?,
        ..Statement::of_update(update, Statement::array_filters(&fields)?, share)?
    };
    if wire.multi && !wire.sort.is_empty() {
        bail!(FailedToParse, "'sort' cannot be used with 'multi'");
    }
    Ok(wire)
}
