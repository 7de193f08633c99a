//! `find`, `count` and `aggregate`.

use stipple_document::{Result, Writer, bail};

use super::catalog::field;
use crate::call::{Call, missing, pass_on};
use crate::cursor::BATCH_DOCUMENTS;
use crate::reply::{Response, json};
use crate::results::Format;

pub async fn find(mut call: Call) -> Result<Response> {
    let format = Format::of(&mut call)?;
    let options = call.options(&["filter", "projection", "sort", "skip", "limit", "hint", "let", "maxTimeMS"]).await?;
    let mut command = call.command("find");
    command.elements(options.as_doc().body()).put("batchSize", BATCH_DOCUMENTS);
    format.answer(&call, call.cursor(command).await?).await
}

pub async fn count(mut call: Call) -> Result<Response> {
    let options = call.options(&["filter", "hint", "maxTimeMS"]).await?;
    let (mut command, mut answer) = (call.command("count"), Writer::new());
    pass_on(options.as_doc(), &["hint", "maxTimeMS"], command.put("query", field(&options, "filter")));
    answer.put("count", field(&call.run(command).await?, "n"));
    json(answer.finish().as_doc())
}

pub async fn aggregate(mut call: Call) -> Result<Response> {
    let format = Format::of(&mut call)?;
    let options = call.options(&["pipeline", "let", "hint", "allowDiskUse", "maxTimeMS"]).await?;
    let pipeline = options.as_doc().get("pipeline").ok_or_else(|| missing("pipeline"))?;
    if pipeline.as_array().and_then(|stages| stages.values().next()?.as_doc()?.get("$changeStream")).is_some() {
        bail!(InvalidOptions, "a $changeStream has no end to answer at; send 'aggregate' and 'getMore' to /command");
    }
    let mut command = aggregation(&call);
    command.elements(options.as_doc().body());
    format.answer(&call, call.cursor(command).await?).await
}

/// An `aggregate` that has yet to get its pipeline.
pub fn aggregation(call: &Call) -> Writer {
    let mut command = call.command("aggregate");
    command.open_doc("cursor").put("batchSize", BATCH_DOCUMENTS).close();
    command
}
