//! Inserting documents, and reading, replacing, changing or deleting one by its `_id`.

use bson::oid::ObjectId;
use hyper::StatusCode;
use stipple_document::{Code, Doc, DocBuf, Error, Kind, Result, Value, ValueBuf, Writer, bail, stray_dollar_name};

use super::catalog::field;
use super::writes::{deleted, updated, write};
use crate::call::{Call, object};
use crate::json::read_loosely;
use crate::reply::{Response, json, with_status};

pub async fn insert(mut call: Call) -> Result<Response> {
    let (body, command) = (call.body().await?, call.command("insert"));
    let bytes = body.as_value().bytes.len();
    let (command, answer) = call.visitor.site.sized_work(bytes, move || insertion(command, body.as_value())).await?;
    write(&call, command).await?;
    Ok(with_status(StatusCode::CREATED, call.answer(answer).await?))
}

/// The command, and the answer if it succeeds. Ids are made here because the router's reply would not tell its own.
fn insertion(mut command: Writer, body: Value) -> Result<(Writer, DocBuf)> {
    let (mut answer, mut count) = (Writer::new(), 0);
    command.reserve(body.bytes.len());
    command.open_array("documents");
    answer.open_array("ids");
    let alone = (body.kind != Kind::Array).then_some(body);
    for given in body.as_array().into_iter().flat_map(Doc::values).chain(alone) {
        let Some(document) = given.as_doc() else { bail!(TypeMismatch, "a document must be an object, not {given}") };
        command.push_doc();
        match document.id() {
            Some(id) => _ = answer.push(id),
            None => {
                let id = object_id(ObjectId::new());
                command.put("_id", &id);
                answer.push(id);
            }
        }
        command.elements(document.body()).close();
        count += 1;
    }
    command.close();
    answer.close().put("inserted", count);
    Ok((command, answer.finish()))
}

pub async fn get(mut call: Call) -> Result<Response> {
    let options = call.options(&["projection"]).await?;
    let (id, mut command) = (Id::of(&call)?, call.command("find"));
    command.put("filter", id.filter()).put("limit", 1).elements(options.as_doc().body());
    let found = call.cursor(command).await?.collect().await?.pop();
    call.answer(found.ok_or_else(|| id.not_found())?).await
}

pub async fn put(mut call: Call) -> Result<Response> {
    let body = call.body().await?;
    let (document, mut command) = (object(&body)?, call.command("update"));
    if let Some(name) = stray_dollar_name(document) {
        bail!(DollarPrefixedFieldName, "PUT takes a whole document; use PATCH for '{}'", name.escape_ascii());
    }
    command.open_array("updates").push_doc().put("q", Id::of(&call)?.filter()).put("u", document).put("upsert", true);
    command.close().close();
    let answer = updated(&write(&call, command).await?);
    let status = if answer.as_doc().get("upsertedId").is_some() { StatusCode::CREATED } else { StatusCode::OK };
    Ok(with_status(status, json(answer.as_doc())?))
}

pub async fn patch(mut call: Call) -> Result<Response> {
    let body = call.body().await?;
    let (id, mut command) = (Id::of(&call)?, call.command("findAndModify"));
    command.put("query", id.filter()).put("new", true);
    // Without an operator, an update would replace the document.
    match body.as_value().as_doc().filter(|fields| !fields.iter().any(|(name, _)| name.starts_with(b"$"))) {
        Some(fields) => command.open_doc("update").put("$set", fields).close(),
        None => command.put("update", &body),
    };
    let reply = call.run(command).await?;
    call.answer(field(&reply, "value").as_doc().ok_or_else(|| id.not_found())?.to_buf()).await
}

pub async fn delete(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    let (id, mut options) = (Id::of(&call)?, Writer::new());
    options.put("filter", id.filter());
    let answer = deleted(&call, options.finish().as_doc()).await?;
    if field(&answer, "deleted").is_truthy() { json(answer.as_doc()) } else { Err(id.not_found()) }
}

/// The `_id` in a path: an ObjectId's 24 digits, else JSON, else a string.
pub struct Id(ValueBuf);

impl Id {
    pub fn of(call: &Call) -> Result<Id> {
        let text = call.segment("id").expect("the route names a document");
        ObjectId::parse_str(text).map(object_id).or_else(|_| read_loosely("the id", text)).map(Id)
    }

    /// Under `$eq`, an id that looks like an operator or a pattern is only a value.
    pub fn filter(&self) -> DocBuf {
        let mut filter = Writer::new();
        filter.open_doc("_id").put("$eq", &self.0).close();
        filter.finish()
    }

    pub fn not_found(&self) -> Error {
        Error::new(Code::NoSuchKey, format!("no document has the _id {}", self.0.as_value()))
    }
}

fn object_id(id: ObjectId) -> ValueBuf {
    Value::new(Kind::ObjectId, &id.bytes()).to_buf()
}
