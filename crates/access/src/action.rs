//! What can be allowed. The names are MongoDB's, where it has the action.

use std::fmt;
use std::ops::{BitOr, BitOrAssign};

use stipple_document::{Result, bail};

#[derive(PartialEq)]
enum Weight {
    Everyday,
    /// It changes a definition or the cluster.
    Administrative,
    /// It changes a user or a role, which is audited apart.
    Account,
}

macro_rules! actions {
    ($($action:ident = $name:literal, $weight:ident;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Action {
            $($action,)+
        }

        /// In the order of the variants.
        const TABLE: &[(Action, &str, Weight)] = &[$((Action::$action, $name, Weight::$weight),)+];
    };
}

actions! {
    AddNode = "addNode", Administrative;
    AddShard = "addShard", Administrative;
    Backup = "backup", Everyday;
    BypassDocumentValidation = "bypassDocumentValidation", Everyday;
    ChangeCustomData = "changeCustomData", Account;
    ChangeOwnCustomData = "changeOwnCustomData", Account;
    ChangeOwnPassword = "changeOwnPassword", Account;
    ChangePassword = "changePassword", Account;
    ChangeStream = "changeStream", Everyday;
    CollMod = "collMod", Administrative;
    CollStats = "collStats", Everyday;
    ControlBalancer = "controlBalancer", Administrative;
    CreateCollection = "createCollection", Administrative;
    CreateIndex = "createIndex", Administrative;
    CreateRole = "createRole", Account;
    CreateUser = "createUser", Account;
    DbStats = "dbStats", Everyday;
    DropCollection = "dropCollection", Administrative;
    DropDatabase = "dropDatabase", Administrative;
    DropIndex = "dropIndex", Administrative;
    DropRole = "dropRole", Account;
    DropUser = "dropUser", Account;
    EnableProfiler = "enableProfiler", Administrative;
    EnableSharding = "enableSharding", Administrative;
    Find = "find", Everyday;
    FlushRouterConfig = "flushRouterConfig", Administrative;
    Fsync = "fsync", Administrative;
    GetCmdLineOpts = "getCmdLineOpts", Everyday;
    GetDefaultRWConcern = "getDefaultRWConcern", Everyday;
    GetLog = "getLog", Everyday;
    GetParameter = "getParameter", Everyday;
    GrantRole = "grantRole", Account;
    HostInfo = "hostInfo", Everyday;
    IndexStats = "indexStats", Everyday;
    Inprog = "inprog", Everyday;
    Insert = "insert", Everyday;
    InvalidateUserCache = "invalidateUserCache", Administrative;
    KillAnyCursor = "killAnyCursor", Everyday;
    KillAnySession = "killAnySession", Administrative;
    KillCursors = "killCursors", Everyday;
    Killop = "killop", Administrative;
    ListCollections = "listCollections", Everyday;
    ListDatabases = "listDatabases", Everyday;
    ListIndexes = "listIndexes", Everyday;
    ListShards = "listShards", Everyday;
    MoveChunk = "moveChunk", Administrative;
    PlanCacheWrite = "planCacheWrite", Everyday;
    Remove = "remove", Everyday;
    RemoveNode = "removeNode", Administrative;
    RemoveShard = "removeShard", Administrative;
    RenameCollectionSameDB = "renameCollectionSameDB", Administrative;
    RestoreDocuments = "restoreDocuments", Everyday;
    RevokeRole = "revokeRole", Account;
    ServerStatus = "serverStatus", Everyday;
    SetParameter = "setParameter", Administrative;
    ShardedDataDistribution = "shardedDataDistribution", Everyday;
    SplitChunk = "splitChunk", Administrative;
    Update = "update", Everyday;
    Validate = "validate", Everyday;
    ViewRole = "viewRole", Everyday;
    ViewUser = "viewUser", Everyday;
}

impl Action {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub fn is_administrative(self) -> bool {
        TABLE[self as usize].2 == Weight::Administrative
    }

    pub fn only_if(self, condition: bool) -> Actions {
        if condition { self.into() } else { Actions::NONE }
    }
}

/// A set of actions. It is stored by their names, so the bits may change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Actions(u128);

impl Actions {
    pub const NONE: Actions = Actions(0);
    /// `anyAction`, which takes in those of later versions too.
    pub const ALL: Actions = Actions(u128::MAX);

    pub fn named(name: &str) -> Result<Actions> {
        match TABLE.iter().find(|(_, known, _)| *known == name) {
            Some((action, ..)) => Ok((*action).into()),
            None if name == "anyAction" => Ok(Actions::ALL),
            None => bail!(BadValue, "Stipple has no action named '{name:.100}'"),
        }
    }

    pub fn names(self) -> Vec<&'static str> {
        if self == Actions::ALL { vec!["anyAction"] } else { self.iter().map(Action::name).collect() }
    }

    pub fn is_empty(self) -> bool {
        self == Actions::NONE
    }

    pub fn without(self, others: Actions) -> Actions {
        let known = (1 << TABLE.len()) - 1;
        if others.is_empty() { self } else { Actions(self.0 & !others.0 & known) }
    }

    fn iter(self) -> impl Iterator<Item = Action> {
        TABLE.iter().map(|(action, ..)| *action).filter(move |action| self.0 >> *action as u32 & 1 == 1)
    }
}

impl From<Action> for Actions {
    fn from(action: Action) -> Actions {
        Actions(1 << action as u32)
    }
}

impl<T: Into<Actions>> BitOr<T> for Actions {
    type Output = Actions;

    fn bitor(self, others: T) -> Actions {
        Actions(self.0 | others.into().0)
    }
}

impl<T: Into<Actions>> BitOr<T> for Action {
    type Output = Actions;

    fn bitor(self, others: T) -> Actions {
        Actions::from(self) | others
    }
}

impl<T: Into<Actions>> BitOrAssign<T> for Actions {
    fn bitor_assign(&mut self, others: T) {
        *self = *self | others;
    }
}

impl fmt::Display for Actions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names().join(", "))
    }
}
