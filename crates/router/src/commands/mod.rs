//! The table of commands, and the one path from a message to its reply. Each command declares what a user needs for it
//! and the fields that it takes, so anything else is refused before its handler runs.

mod aggregate;
mod backup;
mod balancer;
mod bulk_write;
mod coll_mod;
pub mod collection_stats;
mod collections;
mod count;
mod create;
mod cursors;
mod data_size;
mod databases;
mod delete;
mod distinct;
mod explain;
mod find;
mod find_and_modify;
mod fsync;
mod geo_near;
mod hello;
mod indexes;
mod insert;
mod logins;
mod map_reduce;
mod membership;
mod operations;
mod parameters;
mod plan_cache;
mod rename;
mod roles;
pub mod server;
mod server_status;
mod sessions;
pub mod sharding;
mod sites;
mod slow_queries;
mod trash;
mod update;
mod users;
mod validate;
mod zones;

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use stipple_document::{Code, DOCUMENT_BYTES_MAX, Doc, Error, Result, Writer, bail};
use stipple_host::Interrupt;
use tokio::time::{Instant, timeout_at};

use crate::Router;
use crate::access::{Authority, Need, Topic};
use crate::clients::{Client, Counter};
use crate::drain::shutting_down;
use crate::fields::Schema;
use crate::namespace::check_writable;
use crate::request::Request;
use crate::timings::Stopwatch;
use crate::wire::Message;

/// A reply has room for a document of the greatest size, and for the fields around it.
const REPLY_BYTES_MAX: usize = DOCUMENT_BYTES_MAX + (16 << 10);

/// Writes the fields of the reply that come before `ok`.
type Handler = for<'a> fn(&'a Request<'a>, &'a mut Writer) -> BoxFuture<'a, Result<()>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Plain,
    /// Passes over fields that it does not declare.
    Open,
    /// Runs only against the `admin` database.
    Admin,
    /// Both of those.
    OpenAdmin,
    /// Is open, and may be answered many times.
    Handshake,
    /// Changes documents, and may carry a `txnNumber`.
    Write,
}

pub struct Command {
    schema: Schema,
    class: Class,
    need: Need,
    handler: Handler,
}

/// Whether the first field is `database.collection`, whichever database the command is sent to.
pub fn names_whole_namespace(body: Doc) -> bool {
    lookup(body).is_ok_and(|command| matches!(command.need, Need::Whole(_)) || std::ptr::eq(command, &rename::RENAME))
}

/// Declares a command: its name, class, handler and need, the fields that it takes, and MongoDB's options that it lacks.
macro_rules! command {
    ($name:literal, $class:ident, $handler:path, $need:ident $(($action:ident))?, $accepted:expr $(, lacks $($lacking:literal),+)? $(,)?) => {
        $crate::commands::Command {
            schema: $crate::fields::Schema { name: $name, accepted: &$accepted, lacking: &[$($($lacking),+)?] },
            class: $crate::commands::Class::$class,
            need: $crate::access::Need::$need $((stipple_access::Action::$action))?,
            handler: |request, reply| Box::pin($handler(request, reply)),
        }
    };
}
use command;

/// Declares every command under its names.
macro_rules! commands {
    ($($($name:literal)|+ => $command:expr,)+) => {
        static COMMANDS: &[&Command] = &[$($command),+];

        fn lookup(body: Doc) -> Result<&'static Command> {
            let name = body.iter().next().map_or(&[][..], |(name, _)| name);
            match name {
                $($($name)|+ => Ok($command),)+
                b"abortTransaction" | b"commitTransaction" => Err(crate::request::no_transactions()),
                _ => bail!(CommandNotFound, "no such command: '{:.100}'", String::from_utf8_lossy(name)),
            }
        }
    };
}

commands! {
    b"addNode" => &membership::ADD_NODE,
    b"addShard" | b"addshard" => &membership::ADD_SHARD,
    b"addShardToZone" => &zones::ADD_SHARD,
    b"aggregate" => &aggregate::AGGREGATE,
    b"backupBegin" => &backup::BEGIN,
    b"backupEnd" => &backup::END,
    b"backupList" => &backup::LIST,
    b"backupRead" => &backup::READ,
    b"balancerCollectionStatus" => &balancer::COLLECTION_STATUS,
    b"balancerStart" => &balancer::START,
    b"balancerStatus" => &balancer::STATUS,
    b"balancerStop" => &balancer::STOP,
    b"buildInfo" | b"buildinfo" => &server::BUILD_INFO,
    b"bulkWrite" => &bulk_write::BULK_WRITE,
    b"clusterStatus" => &membership::STATUS,
    b"collMod" => &coll_mod::COLL_MOD,
    b"collStats" | b"collstats" => &collection_stats::COLLECTION_STATS,
    b"configureCollectionBalancing" => &balancer::CONFIGURE,
    b"configureTrash" => &trash::CONFIGURE,
    b"confineShard" => &sites::CONFINE_SHARD,
    b"connectionStatus" => &logins::STATUS,
    b"count" => &count::COUNT,
    b"create" => &create::CREATE,
    b"createIndexes" => &indexes::CREATE,
    b"createRole" => &roles::CREATE,
    b"createUser" => &users::CREATE,
    b"currentOp" => &operations::CURRENT,
    b"dataSize" | b"datasize" => &data_size::DATA_SIZE,
    b"dbStats" | b"dbstats" => &databases::STATS,
    b"delete" => &delete::DELETE,
    b"distinct" => &distinct::DISTINCT,
    b"drop" => &collections::DROP,
    b"dropAllRolesFromDatabase" => &roles::DROP_ALL,
    b"dropAllUsersFromDatabase" => &users::DROP_ALL,
    b"dropDatabase" => &databases::DROP,
    b"dropIndexes" | b"deleteIndexes" => &indexes::DROP,
    b"dropRole" => &roles::DROP,
    b"dropUser" => &users::DROP,
    b"enableSharding" | b"enablesharding" => &sharding::ENABLE,
    b"endSessions" => &sessions::END,
    b"explain" => &explain::EXPLAIN,
    b"find" => &find::FIND,
    b"findAndModify" | b"findandmodify" => &find_and_modify::FIND_AND_MODIFY,
    b"flushRouterConfig" | b"flushrouterconfig" => &server::FLUSH_ROUTES,
    b"fsync" => &fsync::FSYNC,
    b"geoNear" => &geo_near::GEO_NEAR,
    b"getCmdLineOpts" => &server::OPTIONS,
    b"getDefaultRWConcern" => &parameters::DEFAULT_CONCERNS,
    b"getLog" => &server::LOG,
    b"getMore" => &cursors::GET_MORE,
    b"getParameter" => &parameters::GET,
    b"grantPrivilegesToRole" => &roles::GRANT_PRIVILEGES,
    b"grantRolesToRole" => &roles::GRANT_ROLES,
    b"grantRolesToUser" => &users::GRANT,
    b"hello" | b"isMaster" | b"ismaster" => &hello::HELLO,
    b"hostInfo" => &server::HOST_INFO,
    b"insert" => &insert::INSERT,
    b"insertColumns" => &insert::INSERT_COLUMNS,
    b"invalidateUserCache" => &users::REFRESH,
    b"isdbgrid" => &server::IS_ROUTER,
    b"killAllSessions" => &sessions::KILL_ALL,
    b"killCursors" => &cursors::KILL,
    b"killOp" => &operations::KILL,
    b"killSessions" => &sessions::KILL,
    b"listCollections" => &collections::LIST,
    b"listCommands" => &server::LIST_COMMANDS,
    b"listDatabases" => &databases::LIST,
    b"listIndexes" => &indexes::LIST,
    b"listShards" | b"listshards" => &sharding::LIST_SHARDS,
    b"listTrash" => &trash::LIST,
    b"logout" => &logins::LOG_OUT,
    b"mapReduce" | b"mapreduce" => &map_reduce::MAP_REDUCE,
    b"moveChunk" | b"movechunk" => &sharding::MOVE_CHUNK,
    b"ping" => &server::PING,
    b"planCacheClear" => &plan_cache::CLEAR,
    b"presplit" => &sharding::PRESPLIT,
    b"profile" => &slow_queries::PROFILE,
    b"purgeTrash" => &trash::PURGE,
    b"refreshSessions" => &sessions::REFRESH,
    b"removeNode" => &membership::REMOVE_NODE,
    b"removeShard" | b"removeshard" => &membership::REMOVE_SHARD,
    b"removeShardFromZone" => &zones::REMOVE_SHARD,
    b"renameCollection" => &rename::RENAME,
    b"restoreDocuments" => &backup::RESTORE,
    b"restoreTrash" => &trash::RESTORE,
    b"revokePrivilegesFromRole" => &roles::REVOKE_PRIVILEGES,
    b"revokeRolesFromRole" => &roles::REVOKE_ROLES,
    b"revokeRolesFromUser" => &users::REVOKE,
    b"rolesInfo" => &roles::INFO,
    b"saslContinue" => &logins::CONTINUE,
    b"saslStart" => &logins::START,
    b"serverStatus" => &server_status::STATUS,
    b"setLeaderSite" => &sites::SET_LEADER_SITE,
    b"setNodeLabels" => &sites::SET_NODE_LABELS,
    b"setParameter" => &parameters::SET,
    b"shardCollection" | b"shardcollection" => &sharding::SHARD_COLLECTION,
    b"slowQueries" => &slow_queries::LIST,
    b"split" => &sharding::SPLIT,
    b"startSession" => &sessions::START,
    b"update" => &update::UPDATE,
    b"updateRole" => &roles::UPDATE,
    b"updateUser" => &users::UPDATE,
    b"updateZoneAge" => &zones::AGE,
    b"updateZoneKeyRange" => &zones::KEY_RANGE,
    b"updateZoneRegion" => &zones::REGION,
    b"usersInfo" => &users::INFO,
    b"validate" => &validate::VALIDATE,
    b"whatsmyuri" => &server::OWN_ADDRESS,
}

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

pub fn is_outcome_unknown(error: &Error) -> bool {
    matches!(error.code, Code::HostUnreachable | Code::ExceededTimeLimit | Code::MaxTimeMSExpired)
}

fn too_large(command: &str) -> Error {
    Error::new(Code::BSONObjectTooLarge, format!("the result of {command} is larger than {DOCUMENT_BYTES_MAX} bytes"))
}

/// Writes a count in 32 bits if it fits, as MongoDB does.
pub fn number(count: u64) -> stipple_document::ValueBuf {
    i32::try_from(count).map_or_else(|_| (count as i64).into(), Into::into)
}
