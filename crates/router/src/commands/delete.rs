//! `delete`.

use stipple_document::{Docs, Result, Writer, bail};
use stipple_proto::WriteStatement;

use super::{Command, command};
use crate::fields::{Fields, Schema};
use crate::hint;
use crate::request::Request;
use crate::write::{Statement, Work};

pub static DELETE: Command = command!("delete", Write, delete, ["deletes", "ordered"], lacks "let");

static STATEMENT: Schema =
    Schema { name: "delete.deletes", accepted: &["q", "limit", "hint"], lacking: &["collation"] };

async fn delete(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let batch = request.batch("deletes")?;
    let mut statements = Vec::new();
    for (id, statement) in (0..).zip(Docs::trusted(&batch)) {
        let fields = Fields::parse(&STATEMENT, statement)?;
        let filter = batch.slice_ref(fields.required("q", Fields::doc)?.as_bytes());
        let multi = match fields.required("limit", Fields::integer)? {
            limit @ (0 | 1) => limit == 0,
            limit => bail!(FailedToParse, "the 'limit' of a delete must be 0 or 1, not {limit}"),
        };
        let hint = hint::of_statement(fields.get("hint"))?;
        statements.push(Statement::new(WriteStatement { id, filter, multi, hint, ..WriteStatement::default() }));
    }
    let work = Work::Statements(statements);
    work.run_for(request, request.is_ordered()?).await?.write(reply);
    Ok(())
}
