//! Reads of the past. Each way to ask for one becomes a [`Past`] in the query that the shards get.

use stipple_document::{Doc, DocBuf, Error, Result, Value, Writer, bail};
use stipple_query::{Past, Query};

use crate::cluster_time;
use crate::request::Request;

/// The command as shards take it, if it reads the past.
pub fn rewrite(request: &Request) -> Result<Option<DocBuf>> {
    let (command, snapshot) = (request.body, request.snapshot_micros());
    let pipeline =
        command.fields().next().filter(|(name, _)| *name == "aggregate").and_then(|_| command.get("pipeline"));
    let mut stages = pipeline.and_then(Value::as_array).unwrap_or(Doc::EMPTY).values();
    let first = stages.next().and_then(Value::as_doc).and_then(|first| {
        first.fields().next().filter(|(name, _)| matches!(*name, "$asOf" | "$versions") && first.iter().count() == 1)
    });
    if first.is_none() && snapshot.is_none() {
        return Ok(None);
    }
    let mut rewritten = Writer::new();
    for (name, value) in command.fields().filter(|(name, _)| first.is_none() || *name != "pipeline") {
        rewritten.put(name, value);
    }
    if let Some((name, _)) = first {
        rewritten.open_array("pipeline");
        if name == "$versions" {
            rewritten.push_doc().open_doc("$sort").put("_id", 1).close().close();
            rewritten.push_doc().put("$replaceWith", "$event").close();
        }
        stages.fold(&mut rewritten, Writer::push).close();
    }
    let past = match (first, snapshot) {
        (Some((name, _)), Some(_)) => bail!(InvalidOptions, "{name} and 'atClusterTime' cannot be given together"),
        (Some(("$versions", which)), None) => Past::VersionsOf(id_in(which)?.to_buf()),
        (Some((_, time)), None) => Past::At { time_micros: micros(time)? },
        (None, Some(time_micros)) => Past::At { time_micros },
        (None, None) => unreachable!("the command reads the past"),
    };
    past.put(&mut rewritten);
    Ok(Some(rewritten.finish()))
}

/// Whether it is a command that [`rewrite`] has made.
pub fn is_asked(spec: Doc) -> bool {
    Past::of(spec).is_some()
}

/// Refuses what would read the present where the client has asked for the past.
pub fn check(request: &Request, query: &Query) -> Result<()> {
    if !query.reads_collection() || request.database == "config" {
        bail!(InvalidOptions, "only a stored collection has a past");
    } else if request.snapshot_micros().is_some() && !query.joined_collections().is_empty() {
        return Err(Error::unsupported("reading other collections under the read concern 'snapshot'"));
    }
    Ok(())
}

/// A date takes in the whole of its millisecond, so that an event's `wallTime` shows that event.
fn micros(time: Value) -> Result<u64> {
    match (time.as_date(), cluster_time::micros(time)) {
        (Some(millis), _) => Ok(millis.max(0).saturating_mul(1000).saturating_add(999) as u64),
        (_, Some(micros)) => Ok(micros),
        _ => bail!(TypeMismatch, "$asOf takes a date or a timestamp, not {time}"),
    }
}

fn id_in(which: Value<'_>) -> Result<Value<'_>> {
    match which.as_doc().filter(|which| which.iter().count() == 1).and_then(Doc::id) {
        Some(id) => Ok(id),
        None => bail!(BadValue, "$versions takes {{_id: value}}, not {which}"),
    }
}
