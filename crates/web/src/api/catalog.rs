//! The databases and collections that the user may see, and what a collection is like.

use stipple_document::{Doc, DocBuf, Result, Value, Writer, bail};

use crate::call::Call;
use crate::reply::Response;

pub async fn databases(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    let (mut command, mut answer) = (Writer::new(), Writer::new());
    command.put("listDatabases", 1).put("nameOnly", true);
    answer.put("databases", field(&call.run(command).await?, "databases"));
    call.answer(answer.finish()).await
}

pub async fn collections(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    let mut answer = Writer::new();
    list(&call, Doc::EMPTY).await?.iter().fold(answer.open_array("collections"), Writer::push).close();
    call.answer(answer.finish()).await
}

pub async fn collection(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    let Some(entry) = list(&call, call.command("name").finish().as_doc()).await?.pop() else {
        bail!(NamespaceNotFound, "there is no collection {}.{:.300}", call.database(), call.collection())
    };
    let mut answer = Writer::new();
    answer.elements(entry.as_doc().body());
    // To count a view is to run it.
    let (stats, indexes) = match field(&entry, "type").as_str() {
        Some("view") => Default::default(),
        _ => {
            let stats = call.run(call.command("collStats")).await?;
            (stats, call.cursor(call.command("listIndexes")).await?.collect().await?)
        }
    };
    answer.put("count", field(&stats, "count")).put("shardKey", field(&stats, "shardKey"));
    indexes.iter().fold(answer.open_array("indexes"), Writer::push).close();
    call.answer(answer.finish()).await
}

async fn list(call: &Call, filter: Doc<'_>) -> Result<Vec<DocBuf>> {
    let mut command = Writer::new();
    command.put("listCollections", 1).put("filter", filter).put("nameOnly", true).put("authorizedCollections", true);
    call.cursor(command).await?.collect().await
}

/// Null if it is missing.
pub fn field<'a>(reply: &'a DocBuf, name: &str) -> Value<'a> {
    reply.as_doc().get(name).unwrap_or(Value::NULL)
}
