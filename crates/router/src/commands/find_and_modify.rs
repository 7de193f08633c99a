//! `findAndModify`.

use bytes::Bytes;
use stipple_document::{Doc, Result, Value, Writer, bail};
use stipple_proto::{ReturnedImage, WriteStatement};

use super::{Command, command, number};
use crate::hint;
use crate::request::Request;
use crate::write::{Statement, Work};

pub static FIND_AND_MODIFY: Command = command!(
    "findAndModify", Write, find_and_modify,
    ["query", "sort", "fields", "update", "remove", "new", "upsert", "bypassDocumentValidation", "hint"],
    lacks "arrayFilters", "collation", "let",
);

async fn find_and_modify(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let fields = &request.fields;
    let update = fields.get("update").map(Statement::update_document).transpose()?;
    let (remove, new, upsert) = (fields.flag("remove")?, fields.flag("new")?, fields.flag("upsert")?);
    if remove == update.is_some() {
        bail!(FailedToParse, "findAndModify needs exactly one of 'update' and 'remove'");
    }
    if remove && (new || upsert) {
        bail!(FailedToParse, "'remove' cannot be used with 'new' or 'upsert'");
    }
    let share = |document: Option<Doc>| document.map(|document| request.share(document.as_bytes()));
    let statement = Statement::new(WriteStatement {
        filter: share(fields.doc("query")?).unwrap_or(Bytes::from_static(Doc::EMPTY.as_bytes())),
        update: share(update).unwrap_or_default(),
        sort: share(fields.doc("sort")?).unwrap_or_default(),
        projection: share(fields.doc("fields")?).unwrap_or_default(),
        returns: if new { ReturnedImage::After } else { ReturnedImage::Before }.into(),
        upsert,
        hint: hint::of_statement(fields.get("hint"))?,
        bypasses_validation: fields.flag("bypassDocumentValidation")?,
        ..WriteStatement::default()
    })?;
    let mut report = Work::Statements(vec![Ok(statement)]).run_for(request, true).await?;
    if let Some((_, error)) = report.errors.pop() {
        return Err(error);
    }
    reply.open_doc("lastErrorObject").put("n", number(report.count));
    if !remove {
        reply.put("updatedExisting", report.count > 0 && report.upserted.is_empty());
    }
    if let Some(id) = report.upserted.first().and_then(|(_, key)| Doc::trusted(key).id()) {
        reply.put("upserted", id);
    }
    let value = if report.document.is_empty() { Value::NULL } else { Doc::trusted(&report.document).as_value() };
    reply.close().put("value", value);
    Ok(())
}
