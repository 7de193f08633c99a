//! `$currentOp`: the requests that this router is serving. What shards do for one is part of it.

use stipple_access::{Action, Name, Target};
use stipple_document::{Doc, DocBuf, Kind, Result, Value, Writer, bail};

use super::append;
use crate::access::{Authority, redacted};
use crate::clients::{Client, Operation};
use crate::wire::Message;
use crate::{Router, wire};

/// A longer command is shown by its first field and its comment.
const COMMAND_BYTES_MAX: usize = 4 << 10;

/// What to list beside the operations.
#[derive(Default)]
pub struct Wanted {
    pub all_users: bool,
    pub idle_connections: bool,
    pub idle_cursors: bool,
}

impl Wanted {
    pub fn parse(options: Doc) -> Result<Wanted> {
        let mut wanted = Wanted::default();
        for (name, value) in options.fields() {
            match (name, value.as_bool()) {
                ("idleConnections", Some(is_set)) => wanted.idle_connections = is_set,
                ("idleCursors", Some(is_set)) => wanted.idle_cursors = is_set,
                ("allUsers", Some(is_set)) => wanted.all_users = is_set,
                // Every operation is local, and a session holds nothing while it is idle.
                ("localOps" | "idleSessions" | "truncateOps" | "targetAllNodes", Some(_)) => {}
                _ => bail!(FailedToParse, "$currentOp does not take {value} for '{name:.100}'"),
            }
        }
        Ok(wanted)
    }
}

pub fn list(router: &Router, authority: &Authority, wanted: Wanted) -> Result<Vec<u8>> {
    authority.demand(Target::Cluster, Action::Inprog.only_if(wanted.all_users))?;
    let mut documents = Vec::new();
    for client in router.clients.open() {
        let operation = client.operation();
        if (operation.is_some() || wanted.idle_connections) && (wanted.all_users || authority.owns_client(&client)) {
            append(&mut documents, |entry| {
                describe_client(&client, entry.put("type", "op").put("host", router.address()));
                entry.put("active", operation.is_some());
                operation.inspect(|operation| describe_operation(router, operation, entry));
            });
        }
    }
    let idle = router.cursors.list().into_iter().filter(|cursor| wanted.idle_cursors && !cursor.is_in_use);
    for cursor in idle.filter(|cursor| wanted.all_users || authority.owns(&cursor.authority)) {
        append(&mut documents, |entry| {
            entry.put("type", "idleCursor").put("host", router.address()).put("ns", cursor.namespace.as_str());
            entry.open_doc("cursor").put("cursorId", cursor.id).close();
        });
    }
    Ok(documents)
}

fn describe_client(client: &Client, entry: &mut Writer) {
    entry.put("desc", format!("conn{}", client.id)).put("connectionId", client.id);
    if let Some(address) = client.address {
        entry.put("client", address.to_string());
    }
    if let Some(login) = client.login() {
        Name::write_all([login.name()], "user", "effectiveUsers", entry);
    }
    if let Some(metadata) = client.metadata.get().map(|metadata| metadata.as_doc()) {
        if let Some(name) = metadata.get("application").and_then(Value::as_doc).and_then(|it| it.get("name")) {
            entry.put("appName", name);
        }
        entry.put("clientMetadata", metadata);
    }
}

fn describe_operation(router: &Router, operation: &Operation, entry: &mut Writer) {
    let running = router.host.clock.monotonic().saturating_sub(operation.begun);
    entry.put("opid", operation.id).put("secs_running", running.as_secs() as i64);
    entry.put("microsecs_running", running.as_micros() as i64);
    if operation.kill.is_raised() {
        entry.put("killPending", true);
    }
    let Ok(message) = router.sized_work(operation.frame.len(), || wire::parse(&operation.frame)) else { return };
    let Some(summary) = Summary::of(&message) else { return };
    entry.put("op", summary.kind).put("ns", summary.namespace);
    if let Some(session) = short(message.body, "lsid") {
        entry.put("lsid", session);
    }
    entry.put("command", summary.command.as_doc());
}

/// A request as an operator is shown it.
pub struct Summary {
    pub kind: &'static str,
    pub namespace: String,
    pub command: DocBuf,
}

impl Summary {
    pub fn of(message: &Message) -> Option<Summary> {
        let (body, (name, subject)) = (message.body, message.body.fields().next()?);
        let database = message.database.or_else(|| body.get("$db")?.as_str()).unwrap_or_default();
        let (kind, collection) = match name {
            "find" => ("query", subject.as_str()),
            "getMore" => ("getmore", body.get("collection").and_then(Value::as_str)),
            "insert" => ("insert", subject.as_str()),
            "update" => ("update", subject.as_str()),
            "delete" => ("remove", subject.as_str()),
            "aggregate" => ("command", subject.as_str().or(Some("$cmd.aggregate"))),
            _ => ("command", subject.as_str()),
        };
        let mut command = Writer::new();
        // One string that is not UTF-8 would keep a driver from reading the whole report.
        if body.as_bytes().len() <= COMMAND_BYTES_MAX && bson::Document::from_reader(body.as_bytes()).is_ok() {
            command.elements(redacted(body).as_doc().body());
        } else {
            let contents = subject.as_container().map(redacted);
            let subject = contents.as_ref().map_or(subject, |inner| Value::new(subject.kind, inner.as_bytes()));
            command.put("$truncated", format!("{{{name:.100}: {subject}, ...}}"));
            if let Some(comment) = short(body, "comment").filter(|it| it.kind != Kind::String || it.as_str().is_some())
            {
                command.put("comment", comment);
            }
        }
        let namespace = match collection {
            Some(whole) if crate::commands::names_whole_namespace(body) => format!("{whole:.320}"),
            _ => format!("{database:.64}.{:.255}", collection.unwrap_or("$cmd")),
        };
        Some(Summary { kind, namespace, command: command.finish() })
    }
}

fn short<'a>(body: Doc<'a>, name: &str) -> Option<Value<'a>> {
    body.get(name).filter(|value| value.bytes.len() <= COMMAND_BYTES_MAX)
}
