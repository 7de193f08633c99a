//! The one path from a message to its reply: look the command up, check it, run it in time, and report what failed.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use stipple_document::{Code, DOCUMENT_BYTES_MAX, Error, Result, Writer, bail};
use stipple_host::Interrupt;
use tokio::time::{Instant, timeout_at};

use super::{Class, hello, is_outcome_unknown, lookup, too_large};
use crate::Router;
use crate::access::{Authority, Need, Topic};
use crate::clients::{Client, Counter};
use crate::drain::shutting_down;
use crate::namespace::check_writable;
use crate::request::Request;
use crate::timings::Stopwatch;
use crate::wire::Message;

/// A reply has room for a document of the greatest size, and for the fields around it.
const REPLY_BYTES_MAX: usize = DOCUMENT_BYTES_MAX + (16 << 10);

/// Appends the reply to `output`. Returns whether the same message may be answered again, as a stream.
pub async fn answer(
    router: &Router,
    connection: &Client,
    frame: &Bytes,
    message: Result<Message<'_>>,
    output: &mut Vec<u8>,
) -> bool {
    let prefix_bytes = output.len();
    let mut reply = Writer::after(std::mem::take(output));
    let stopwatch = message.as_ref().ok().map(|message| Stopwatch::start(router, connection, message));
    let outcome = match &message {
        Ok(message) => {
            AssertUnwindSafe(run(router, connection, frame, message, &mut reply)).catch_unwind().await.unwrap_or_else(
                |_| bail!(InternalError, "the command met a bug in Stipple; the node's log has the details"),
            )
        }
        Err(error) => Err(error.clone()),
    };
    stopwatch.into_iter().for_each(|stopwatch| stopwatch.stop(outcome.as_ref().err()));
    if let Err(error) = &outcome {
        connection.count(Counter::Failures, 1);
        reply = Writer::after(vec![0; prefix_bytes]);
        reply.put("ok", 0.0).put("errmsg", &error.message).put("code", error.code.0).put("codeName", error.code.name());
        error.details.iter().for_each(|details| _ = reply.elements(details.as_doc().body()));
        let is_retryable = is_outcome_unknown(error) || error.code == Code::ShutdownInProgress;
        let has = |field| message.as_ref().is_ok_and(|message| message.body.get(field).is_some());
        if is_retryable && has("txnNumber") {
            reply.open_array("errorLabels").push("RetryableWriteError").close();
        } else if is_retryable && has("getMore") {
            // Its cursor is gone by now, and a driver looks for this label only on a change stream.
            reply.open_array("errorLabels").push("ResumableChangeStreamError").close();
        }
    }
    *output = reply.into_buffer();
    outcome.unwrap_or(false)
}

async fn run(
    router: &Router,
    connection: &Client,
    frame: &Bytes,
    message: &Message<'_>,
    reply: &mut Writer,
) -> Result<bool> {
    if router.traffic.is_refusing() {
        return Err(shutting_down());
    }
    let command = lookup(message.body)?;
    let name = command.schema.name;
    match name {
        // These count their statements instead.
        "insert" | "update" | "delete" => {}
        "find" => connection.count(Counter::Queries, 1),
        "getMore" => connection.count(Counter::GetMores, 1),
        _ => connection.count(Counter::Commands, 1),
    }
    let authority = match command.need {
        Need::Nothing if router.needs_login() => Authority::Nobody,
        _ => Authority::of(router, connection)?,
    };
    let is_open = matches!(command.class, Class::Open | Class::OpenAdmin | Class::Handshake);
    let request = Request::parse(router, connection, &authority, frame, message, &command.schema, !is_open)?;
    if matches!(command.class, Class::Admin | Class::OpenAdmin) && request.database != "admin" {
        bail!(Unauthorized, "{name} may only be run against the admin database");
    }
    if let Err(refusal) = command.need.check(&request) {
        request.audit_outcome(Some(&refusal)).await;
        return Err(refusal);
    }
    if command.class != Class::Write && request.txn_number.is_some() {
        bail!(50768, "{name} is not a retryable write, so it takes no 'txnNumber'");
    }
    if command.class == Class::Write {
        check_writable(request.database)?;
    }
    if request.copies_wanted > 1 {
        Box::pin(check_copies(router, request.copies_wanted)).await?;
    }
    if command.need.is_administrative() {
        request.announce(Topic::Commands).await;
    }
    let work = (command.handler)(&request, reply);
    // That of a `getMore` is how long to wait for an event.
    let outcome = match request.time_limit.filter(|_| name != "getMore") {
        None => work.await,
        Some(limit) => Box::pin(within(limit, name, work)).await,
    };
    request.audit_outcome(outcome.as_ref().err()).await;
    outcome.map_err(|mut error| {
        if command.class == Class::Write && is_outcome_unknown(&error) {
            error.message += "; the write may or may not have been applied";
        }
        error
    })?;
    if reply.written_bytes() > REPLY_BYTES_MAX {
        return Err(too_large(name));
    }
    reply.put("ok", 1.0);
    Ok(command.class == Class::Handshake && hello::waits(&request))
}

/// Work that waits is dropped when the time is up, and work that computes, here or on a local shard, is interrupted.
async fn within(limit: Duration, name: &str, work: BoxFuture<'_, Result<()>>) -> Result<()> {
    let (deadline, caller) = (Instant::now() + limit, Interrupt::current());
    let interrupt = Interrupt::new(move || Instant::now() >= deadline || caller.is_raised());
    match timeout_at(deadline, interrupt.scope(work)).await {
        Ok(Err(error)) if error.code == Code::Interrupted && Instant::now() >= deadline => {}
        Ok(outcome) => return outcome,
        Err(_) => {}
    }
    bail!(MaxTimeMSExpired, "{name} exceeded its time limit of {limit:?}")
}

/// A reply promises a majority of the replicas, so a write concern that asks for more is refused before the write.
async fn check_copies(router: &Router, wanted: usize) -> Result<()> {
    let replicas = router.cluster.replicas_min().await?;
    if wanted > replicas {
        bail!(UnsatisfiableWriteConcern, "the write concern asks for {wanted} replicas, but a shard has {replicas}");
    }
    if wanted > replicas / 2 + 1 {
        return Err(Error::unsupported(format_args!("the write concern w: {wanted}, over a majority of {replicas},")));
    }
    Ok(())
}
