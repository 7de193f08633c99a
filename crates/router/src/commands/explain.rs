//! `explain`, in the shape that a mongos gives it. Each shard describes its own plan. A write is explained by the read
//! that finds its documents, and changes nothing.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;
use stipple_document::{Doc, DocBuf, Docs, Error, Result, Value, Writer, bail};
use stipple_proto::{Explanation, ReadRequest};
use stipple_query::Scope;

use super::{Command, aggregate, command, lookup, number};
use crate::cluster::Setback;
use crate::namespace::Namespace;
use crate::read::{Read, Route};
use crate::request::Request;
use crate::routing::{Aim, Attempt};
use crate::wire::Message;

pub static EXPLAIN: Command = command!("explain", Plain, explain, Contents, ["verbosity"]);

/// The counts of shards that are added up.
const TOTALS: [&str; 5] =
    ["totalKeysExamined", "totalDocsExamined", "unsealedDocsExamined", "blocksRead", "blocksSkipped"];

/// What a write would do to the documents that its read finds.
#[derive(Clone, Copy)]
enum Change {
    Update { upserts: bool },
    Delete,
}

/// What the shards have said, each with its name.
#[derive(Default)]
struct Accounts {
    shards: Vec<(Arc<str>, Bytes)>,
    /// The node that served each.
    nodes: Vec<String>,
    /// How many documents their merge gives.
    returned: u64,
    elapsed: std::time::Duration,
}

struct Explained<'a> {
    namespace: &'a Namespace,
    read: &'a Read,
    change: Option<Change>,
    is_run: bool,
}

async fn explain(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let Some(body) = request.subject.as_doc() else {
        bail!(TypeMismatch, "explain takes a command, not {}", request.subject)
    };
    let is_run = match request.fields.text("verbosity")? {
        Some("queryPlanner") => false,
        None | Some("executionStats" | "allPlansExecution") => true,
        Some(verbosity) => bail!(BadValue, "unknown verbosity '{verbosity:.100}'"),
    };
    let command = lookup(body)?;
    let (frame, message) = (request.share(body.as_bytes()), Message::alone(body, Some(request.database)));
    let mut inner =
        Request::parse(request.router, request.connection, request.authority, &frame, &message, &command.schema, true)?;
    command.need.check(&inner)?;
    // Drivers put it beside `explain`.
    if request.body.get("$readPreference").is_some() {
        inner.preference = request.preference.clone();
    }
    let (read, change) = match command.schema.name {
        "aggregate" => (aggregate::read(&inner, &aggregate::source(&inner)?).await?, None),
        "find" | "count" | "distinct" | "geoNear" => (Read::of(&inner)?, None),
        "update" | "delete" | "findAndModify" => read_of_write(&inner, command.schema.name)?,
        name @ ("mapReduce" | "bulkWrite") => return Err(Error::unsupported(format_args!("explain of {name}"))),
        name => bail!(IllegalOperation, "{name} has no plan to explain"),
    };
    let namespace = if command.schema.name == "aggregate" { aggregate::source(&inner) } else { inner.namespace() }?;
    Explained { namespace: &namespace, read: &read, change, is_run }.write(&inner, reply).await
}

/// The plan alone, for an `aggregate` that asks for it.
pub async fn describe(request: &Request<'_>, namespace: &Namespace, read: &Read, reply: &mut Writer) -> Result<()> {
    Explained { namespace, read, change: None, is_run: false }.write(request, reply).await
}

fn read_of_write(request: &Request, name: &str) -> Result<(Read, Option<Change>)> {
    let batch = match name {
        "findAndModify" => request.share(request.body.as_bytes()),
        _ => request.batch(if name == "update" { "updates" } else { "deletes" })?,
    };
    let [statement] = Vec::from_iter(Docs::trusted(&batch).take(2))[..] else {
        bail!(InvalidLength, "explain takes a batch of one write")
    };
    let is_set = |option: &str| statement.get(option).is_some_and(Value::is_truthy);
    let deletes = name == "delete" || is_set("remove");
    let is_multi = if name == "delete" { !is_set("limit") } else { is_set("multi") };
    let mut find = Writer::new();
    find.put("find", "").put("limit", i32::from(!is_multi));
    for (option, given) in [("filter", "q"), ("filter", "query"), ("sort", "sort"), ("hint", "hint")] {
        statement.get(given).into_iter().for_each(|value| _ = find.put(option, value));
    }
    let scope = Scope::of_request(request.fields.doc("let")?, &request.router.host)?;
    let change = if deletes { Change::Delete } else { Change::Update { upserts: is_set("upsert") } };
    Ok((Read::in_scope(find.finish(), &scope)?, Some(change)))
}

impl Explained<'_> {
    async fn write(&self, request: &Request<'_>, reply: &mut Writer) -> Result<()> {
        let (router, namespace) = (request.router, self.namespace);
        let mut accounts = None;
        if self.read.query.reads_collection() && router.cluster.fresh(namespace).await?.is_some() {
            let attempt = |attempt| async move { self.ask(&attempt).await };
            accounts = Aim::new(router, namespace, false).await?.persist(attempt).await?;
        }
        let accounts = accounts.unwrap_or_default();
        let stage = match (accounts.shards.len(), self.change) {
            (0, _) => "EOF",
            (_, Some(_)) => "SHARD_WRITE",
            (1, None) => "SINGLE_SHARD",
            _ if self.read.query.is_merged_in_order() => "SHARD_MERGE_SORT",
            _ => "SHARD_MERGE",
        };
        reply.put("explainVersion", "1").open_doc("queryPlanner").put("namespace", namespace.as_str());
        if self.read.query.after_join().is_some() {
            reply.put("joinsOnShards", true);
        }
        reply.open_doc("winningPlan").put("stage", stage).open_array("shards");
        for ((name, account), node) in accounts.shards.iter().zip(&accounts.nodes) {
            reply.push_doc().put("shardName", &**name).put("node", node).put("namespace", namespace.as_str());
            self.write_stages(Doc::trusted(account), "winningPlan", reply);
            reply.open_array("rejectedPlans").close().close();
        }
        reply.close().close().open_array("rejectedPlans").close().close();
        if self.is_run {
            self.write_statistics(&accounts, stage, reply);
        }
        reply.put("command", request.body);
        Ok(())
    }

    async fn ask(&self, attempt: &Attempt<'_>) -> Result<Accounts, Setback> {
        let (collection, clock) = (&attempt.collection, &attempt.router.host.clock);
        let Route { asked, rest } = self.read.route(attempt).await?;
        let shards: Vec<_> = asked.into_iter().map(|(shard, _)| shard).chain(rest).collect();
        let explanation = if self.is_run { Explanation::Execution } else { Explanation::Plan }.into();
        let question = ReadRequest { partial: shards.len() > 1, explanation, ..ReadRequest::default() };
        let begun = clock.monotonic();
        let calls: Vec<_> = shards.iter().map(|&shard| self.read.ask(attempt, shard, question.clone())).collect();
        let streams = try_join_all(calls).await?;
        let nodes = streams.iter().map(|stream| attempt.router.cluster.node_name(stream.node)).collect();
        let answers = streams.into_iter().map(|stream| stream.first);
        let names = shards.iter().map(|&shard| collection.shard(shard).name.clone());
        let mut accounts =
            Accounts { shards: names.zip(answers).collect(), nodes, returned: 0, elapsed: clock.monotonic() - begun };
        match &accounts.shards[..] {
            [(_, only)] => accounts.returned = count(Doc::trusted(only), "nReturned"),
            // A group, a skip or a limit makes this less than the sum, so the query runs once more, with its merge.
            _ if self.is_run => {
                let mut merge = self.read.open(attempt, usize::MAX).await?;
                let note = |_: Doc| {
                    accounts.returned += 1;
                    true
                };
                merge.fill(usize::MAX, note).await?;
            }
            _ => {}
        }
        Ok(accounts)
    }

    fn write_statistics(&self, accounts: &Accounts, stage: &str, reply: &mut Writer) {
        let mut totals = Writer::new();
        totals.put("nReturned", number(if self.change.is_some() { 0 } else { accounts.returned }));
        totals.put("executionTimeMillis", number(accounts.elapsed.as_millis() as u64));
        totals.put("executionTimeMicros", number(accounts.elapsed.as_micros() as u64));
        for name in TOTALS {
            totals
                .put(name, number(accounts.shards.iter().map(|(_, account)| count(Doc::trusted(account), name)).sum()));
        }
        let totals: DocBuf = totals.finish();
        reply.open_doc("executionStats").put("executionSuccess", true).elements(totals.as_doc().body());
        reply.open_doc("executionStages").put("stage", stage).elements(totals.as_doc().body());
        self.write_effects(accounts.returned, true, reply);
        reply.open_array("shards");
        for (name, account) in &accounts.shards {
            reply.push_doc().put("shardName", &**name).put("executionSuccess", true);
            for (name, value) in Doc::trusted(account).fields().filter(|(_, value)| value.kind.is_number()) {
                reply.put(name, number(value.to_i64().unwrap_or(0) as u64));
            }
            self.write_stages(Doc::trusted(account), "executionStages", reply);
            reply.close();
        }
        reply.close().close().close();
    }

    /// Copies one of a shard's two trees of stages, under a stage for the write if there is one.
    fn write_stages(&self, account: Doc, name: &str, reply: &mut Writer) {
        let stages = account.get(name).unwrap_or(Value::NULL);
        let Some(change) = self.change else {
            reply.put(name, stages);
            return;
        };
        reply.open_doc(name).put("stage", if matches!(change, Change::Delete) { "DELETE" } else { "UPDATE" });
        if name == "executionStages" {
            self.write_effects(count(account, "nReturned"), false, reply);
        }
        reply.put("inputStage", stages).close();
    }

    /// Only the router, which `is_whole`, knows whether no shard has a match.
    fn write_effects(&self, matched: u64, is_whole: bool, reply: &mut Writer) {
        match self.change {
            Some(Change::Delete) => _ = reply.put("nWouldDelete", number(matched)),
            Some(Change::Update { upserts }) => {
                reply.put("nMatched", number(matched));
                if is_whole {
                    reply.put("nWouldUpsert", i32::from(upserts && matched == 0));
                }
            }
            None => {}
        }
    }
}

fn count(account: Doc, name: &str) -> u64 {
    account.get(name).and_then(Value::to_i64).unwrap_or(0) as u64
}
