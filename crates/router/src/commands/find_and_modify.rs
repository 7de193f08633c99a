//! `findAndModify`.

use bytes::Bytes;
use stipple_access::Action;
use stipple_document::{Doc, Result, Value, Writer, bail};
use stipple_proto::{ReturnedImage, WriteStatement};
use stipple_query::Scope;

use super::{Command, command, number};
use crate::hint;
use crate::request::Request;
use crate::write::{Statement, Work};

pub static FIND_AND_MODIFY: Command = command!(
    "findAndModify", Write, find_and_modify, Collection(Find),
    ["query", "sort", "fields", "update", "remove", "new", "upsert", "bypassDocumentValidation", "hint", "arrayFilters", "let"],
    lacks "collation", "bypassEmptyTsReplacement",
);

async fn find_and_modify(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let fields = &request.fields;
    let (share, array_filters) =
        (|document: Doc| request.share(document.as_bytes()), Statement::array_filters(fields)?);
    let update = fields.given("update").map(|update| Statement::of_update(update, array_filters, share)).transpose()?;
    let (remove, new, upsert) = (fields.flag("remove")?, fields.flag("new")?, fields.flag("upsert")?);
    if remove == update.is_some() {
        bail!(FailedToParse, "findAndModify needs exactly one of 'update' and 'remove'");
    }
    if remove && (new || upsert || array_filters.is_some()) {
        bail!(FailedToParse, "'remove' cannot be used with 'new', 'upsert' or 'arrayFilters'");
    }
    if !request.authority.is_unlimited() {
        let change = if remove { Action::Remove } else { Action::Update };
        request.demand_write(&request.namespace()?, change | Action::Insert.only_if(upsert))?;
    }
    let wire = WriteStatement {
        filter: fields.doc("query")?.map_or(Bytes::from_static(Doc::EMPTY.as_bytes()), share),
        sort: fields.doc("sort")?.map_or_else(Bytes::new, share),
        projection: fields.doc("fields")?.map_or_else(Bytes::new, share),
        returns: if new { ReturnedImage::After } else { ReturnedImage::Before }.into(),
        upsert,
        hint: hint::of_statement(fields.given("hint"))?,
        bypasses_validation: fields.flag("bypassDocumentValidation")?,
        ..update.unwrap_or_default()
    };
    let statement = Statement::new(wire, &Scope::of_request(fields.doc("let")?, &request.router.host)?)?;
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
    reply.close().put("value", Doc::optional(&report.document).map_or(Value::NULL, Doc::as_value));
    Ok(())
}
