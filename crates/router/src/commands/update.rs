//! `update`.

use bytes::Bytes;
use stipple_document::{Doc, Docs, Result, Writer};
use stipple_proto::WriteStatement;

use super::{Command, command, number};
use crate::fields::{Fields, Schema};
use crate::hint;
use crate::request::Request;
use crate::write::{Statement, Work};

pub static UPDATE: Command =
    command!("update", Write, update, ["updates", "ordered", "bypassDocumentValidation"], lacks "let");

static STATEMENT: Schema = Schema {
    name: "update.updates",
    accepted: &["q", "u", "upsert", "multi", "sort", "hint"],
    lacking: &["arrayFilters", "collation", "c"],
};

async fn update(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let batch = request.batch("updates")?;
    let share = |document: Doc| batch.slice_ref(document.as_bytes());
    let (mut statements, bypasses_validation) = (Vec::new(), request.fields.flag("bypassDocumentValidation")?);
    for (id, statement) in (0..).zip(Docs::trusted(&batch)) {
        let fields = Fields::parse(&STATEMENT, statement)?;
        statements.push(Statement::new(WriteStatement {
            id,
            filter: share(fields.required("q", Fields::doc)?),
            update: share(Statement::update_document(fields.required("u", Fields::any)?)?),
            upsert: fields.flag("upsert")?,
            multi: fields.flag("multi")?,
            sort: fields.doc("sort")?.map_or_else(Bytes::new, share),
            hint: hint::of_statement(fields.get("hint"))?,
            bypasses_validation,
            ..WriteStatement::default()
        }));
    }
    let work = Work::Statements(statements);
    let report = work.run_for(request, request.is_ordered()?).await?;
    report.write(reply);
    reply.put("nModified", number(report.modified));
    Ok(())
}
