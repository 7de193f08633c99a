//! `delete`.

use bytes::Bytes;
use stipple_document::{Doc, Docs, Result, Writer, bail};
use stipple_proto::WriteStatement;
use stipple_query::Scope;

use super::{Command, command};
use crate::fields::{Fields, Schema};
use crate::hint;
use crate::request::Request;
use crate::write::{Statement, Work};

pub static DELETE: Command =
    command!("delete", Write, delete, Collection(Remove), ["deletes", "ordered", "bypassDocumentValidation", "let"]);

static STATEMENT: Schema =
    Schema { name: "delete.deletes", accepted: &["q", "limit", "hint"], lacking: &["collation"] };

async fn delete(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let batch = request.batch("deletes")?;
    let mut statements = Vec::new();
    let scope = Scope::of_request(request.fields.doc("let")?, &request.router.host);
    request.fields.flag("bypassDocumentValidation")?;
    for (id, statement) in (0..).zip(Docs::trusted(&batch)) {
        let wire = WriteStatement { id, ..read(statement, &batch)? };
        statements.push(scope.as_ref().map_err(Clone::clone).and_then(|scope| Statement::new(wire, scope)));
    }
    let work = Work::Statements(statements);
    work.run_for(request, request.is_ordered()?).await?.write(reply);
    Ok(())
}

/// `statement` lies in `batch`. A fault here fails the whole command.
pub(super) fn read(statement: Doc, batch: &Bytes) -> Result<WriteStatement> {
    let fields = Fields::parse(&STATEMENT, statement)?;
    let filter = batch.slice_ref(fields.required("q", Fields::doc)?.as_bytes());
    let limit = fields.required("limit", Fields::any)?;
    let Some(count @ (0 | 1)) = limit.to_i64() else {
        bail!(FailedToParse, "the 'limit' of a delete must be 0 or 1, not {limit}")
    };
    let (multi, hint) = (count == 0, hint::of_statement(fields.given("hint"))?);
    Ok(WriteStatement { filter, multi, hint, ..WriteStatement::default() })
}
