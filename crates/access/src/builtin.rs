//! The roles that exist without being made. Every database has five, and `admin` has those that reach further.

use crate::Action::*;
use crate::{Actions, Name, Privileges, Resource};

const EVERYWHERE: [&str; 5] = ["dbAdmin", "dbOwner", "read", "readWrite", "userAdmin"];
#[rustfmt::skip]
const ADMIN_ONLY: [&str; 11] = [
    "backup", "clusterAdmin", "clusterManager", "clusterMonitor", "dbAdminAnyDatabase", "hostManager",
    "readAnyDatabase", "readWriteAnyDatabase", "restore", "root", "userAdminAnyDatabase",
];

pub fn builtin_roles(database: &str) -> impl Iterator<Item = Name> {
    let names = EVERYWHERE.into_iter().chain(ADMIN_ONLY.into_iter().filter(move |_| database == "admin"));
    names.map(move |name| Name { database: database.to_owned(), name: name.to_owned() })
}

/// `None` unless the role is built in.
pub fn privileges(role: &Name) -> Option<Privileges> {
    let mut privileges = Privileges::default();
    match on_database(&role.name) {
        Some(actions) => privileges.grant(Resource::database(&role.database), actions),
        None if role.database == "admin" => grant_widely(&role.name, &mut privileges)?,
        None => return None,
    }
    Some(privileges)
}

fn on_database(role: &str) -> Option<Actions> {
    let describe = CollStats | DbStats | ListCollections | ListIndexes;
    let define = CreateCollection | DropCollection | CreateIndex | DropIndex | RenameCollectionSameDB;
    let maintain = BypassDocumentValidation | CollMod | DropDatabase | EnableProfiler | PlanCacheWrite | Validate;
    let users = CreateUser | DropUser | ViewUser | ChangePassword | ChangeCustomData;
    Some(match role {
        "read" => describe | Find | ChangeStream | KillCursors,
        // Loading a cloud shards its collection, so whoever may make one may shard it.
        "readWrite" => on_database("read")? | define | Insert | Update | Remove | EnableSharding,
        "dbAdmin" => describe | define | maintain,
        "userAdmin" => users | CreateRole | DropRole | ViewRole | GrantRole | RevokeRole,
        "dbOwner" => on_database("readWrite")? | on_database("dbAdmin")? | on_database("userAdmin")?,
        _ => return None,
    })
}

fn grant_widely(role: &str, privileges: &mut Privileges) -> Option<()> {
    let (read, none) = (on_database("read")?, Actions::NONE);
    let of_host = GetCmdLineOpts | GetLog | GetParameter | HostInfo | ServerStatus | Inprog;
    let of_cluster = ListDatabases | ListShards | GetDefaultRWConcern | ShardedDataDistribution;
    // What the role allows on the cluster, on every database, and on the catalog.
    let (cluster, data, catalog) = match role {
        "root" => {
            privileges.grant(Resource::Anything, Actions::ALL);
            return Some(());
        }
        "clusterAdmin" => {
            for part in ["clusterManager", "clusterMonitor", "hostManager"] {
                grant_widely(part, privileges)?;
            }
            (none, DropDatabase.into(), none)
        }
        "clusterManager" => {
            let members = AddShard | RemoveShard | AddNode | RemoveNode | ControlBalancer | FlushRouterConfig;
            (members | ListShards | GetDefaultRWConcern, EnableSharding | SplitChunk | MoveChunk, read)
        }
        "clusterMonitor" => (of_host | of_cluster, CollStats | DbStats | IndexStats, read),
        "hostManager" => {
            let upkeep = FlushRouterConfig | Fsync | InvalidateUserCache | SetParameter;
            (upkeep | Killop | KillAnySession, KillAnyCursor.into(), none)
        }
        "backup" => (Backup | ListDatabases | GetParameter | ServerStatus, read, read),
        "restore" => {
            // Zone rules need `MoveChunk`.
            let rebuild = RestoreDocuments | MoveChunk | BypassDocumentValidation | CollMod | DropDatabase;
            (ListDatabases | GetParameter, on_database("readWrite")? | rebuild, read)
        }
        "readAnyDatabase" | "readWriteAnyDatabase" | "dbAdminAnyDatabase" | "userAdminAnyDatabase" => {
            let cluster = ListDatabases | InvalidateUserCache.only_if(role == "userAdminAnyDatabase");
            (cluster, on_database(role.strip_suffix("AnyDatabase")?)?, none)
        }
        _ => return None,
    };
    let grants =
        [(Resource::Cluster, cluster), (Resource::database(""), data), (Resource::database("config"), catalog)];
    for (resource, actions) in grants.into_iter().filter(|(_, actions)| !actions.is_empty()) {
        privileges.grant(resource, actions);
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_listed_roles_exist_and_the_wide_ones_only_in_admin() {
        assert!(builtin_roles("admin").all(|role| privileges(&role).is_some()));
        assert!(ADMIN_ONLY.iter().all(|role| privileges(&Name::new("survey", role).unwrap()).is_none()));
    }
}
