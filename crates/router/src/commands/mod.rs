//! The table of commands. Each declares what a user needs for it and the fields that it takes, so anything else is
//! refused before its handler runs.

mod aggregate;
mod backup;
mod balancer;
mod bulk_write;
mod cluster_status;
mod coll_mod;
pub mod collection_stats;
mod collections;
mod count;
mod create;
mod cursors;
mod data_size;
mod databases;
mod delete;
mod dispatch;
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

use futures_util::future::BoxFuture;
use stipple_document::{Code, DOCUMENT_BYTES_MAX, Doc, Error, Result, Writer, bail};

pub use self::dispatch::answer;
use crate::access::Need;
use crate::fields::Schema;
use crate::request::Request;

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
    b"clusterStatus" => &cluster_status::STATUS,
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
    b"restoreAccounts" => &backup::RESTORE_ACCOUNTS,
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
