//! Every command, with no login and with each built-in role.

use std::collections::BTreeSet;

use super::*;

/// Each role, and those that allow all that it does.
const WIDER: [(&str, &[&str]); 9] = [
    ("read", &["readWrite", "readAnyDatabase", "backup"]),
    ("readWrite", &["dbOwner", "readWriteAnyDatabase", "restore"]),
    ("dbAdmin", &["dbOwner", "dbAdminAnyDatabase"]),
    ("userAdmin", &["dbOwner", "userAdminAnyDatabase"]),
    ("readAnyDatabase", &["readWriteAnyDatabase"]),
    ("clusterMonitor", &["clusterAdmin"]),
    ("clusterManager", &["clusterAdmin"]),
    ("hostManager", &["clusterAdmin"]),
    ("anyone", &["user", "stranger"]),
];

/// The commands that each series of the audit log must show.
const AUDITED: [(&str, &str); 2] = [
    (
        "accounts",
        "createUser updateUser dropUser dropAllUsersFromDatabase grantRolesToUser revokeRolesFromUser createRole updateRole
         dropRole dropAllRolesFromDatabase grantRolesToRole revokeRolesFromRole grantPrivilegesToRole
         revokePrivilegesFromRole restoreAccounts",
    ),
    (
        "commands",
        "create drop collMod createIndexes dropIndexes renameCollection dropDatabase enableSharding shardCollection presplit
         split moveChunk configureCollectionBalancing balancerStart balancerStop addShard removeShard addNode removeNode
         flushRouterConfig invalidateUserCache fsync setParameter profile killOp killAllSessions backupBegin",
    ),
];

fn permitted(least: &str) -> BTreeSet<&str> {
    let mut found = BTreeSet::from_iter(least.split(' ').chain(["root"]));
    for (role, wider) in WIDER {
        if found.contains(role) {
            found.extend(wider);
        }
    }
    found
}

/// A connection for each built-in role, one for the owner of another database, one with no role and one with no login.
fn everyone(cluster: &Cluster, root: &mut Connection) -> Vec<(String, Connection)> {
    let listed = root.succeed("admin", doc! {"rolesInfo": 1, "showBuiltinRoles": true});
    let of_one_database = ["read", "readWrite", "dbAdmin", "userAdmin", "dbOwner"];
    let mut users = vec![("idle", vec![]), ("neighbour", vec![doc! {"role": "dbOwner", "db": "other"}])];
    for role in listed.get_array("roles").unwrap() {
        let role = role.as_document().unwrap().get_str("role").unwrap();
        users.push((
            role,
            vec![doc! {"role": role, "db": if of_one_database.contains(&role) { "data" } else { "admin" }}],
        ));
    }
    assert_eq!(users.len(), 18);
    let connect = |(name, roles): (&str, Vec<Document>)| {
        root.succeed("admin", doc! {"createUser": format!("a {name}"), "pwd": PASSWORD, "roles": roles});
        (name.to_owned(), Connection::of(cluster, "n1", &format!("a {name}")))
    };
    users.into_iter().map(connect).chain([("stranger".to_owned(), Connection::open(cluster, "n1"))]).collect()
}

#[test]
fn exactly_the_intended_roles_can_run_each_command() {
    let cluster = single();
    let mut root = Connection::of(&cluster, "n1", "root");
    root.succeed("admin", doc! {"shardCollection": "data.sharded", "key": {"_id": 1}});
    for command in [
        "{'createIndexes': 'points', 'indexes': [{'key': {'at': '2d'}, 'name': 'at'}]}",
        "{'insert': 'points', 'documents': [{'at': [0, 0]}]}",
        "{'create': 'view', 'viewOn': 'points'}",
        "{'create': 'spare'}",
        "{'createUser': 'spare', 'pwd': 'secret', 'roles': []}",
        "{'createRole': 'spare', 'privileges': [], 'roles': []}",
    ] {
        root.succeed("data", parse(command));
    }
    let mut everyone = everyone(&cluster, &mut root);
    let (mut walked, mut surprises) = (BTreeSet::new(), Vec::new());
    for line in include_str!("walk.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [who, database, command, ref rest @ ..] = Vec::from_iter(line.split(" | "))[..] else { panic!("{line}") };
        let (permitted, command) = (permitted(who), parse(command));
        let outcome = rest.first().and_then(|code| code.parse().ok()).unwrap_or(0);
        walked.extend(command.keys().next().cloned());
        for (name, connection) in &mut everyone {
            let is_permitted = permitted.contains(&**name) || permitted.contains("user") && name != "stranger";
            let reply = connection.run(database, command.clone());
            if code(&reply) != if is_permitted { outcome } else { UNAUTHORIZED } {
                surprises.push(format!("{name}: {command} gave {:.300}", reply.to_string()));
            }
            for undo in rest.iter().filter(|_| code(&reply) == 0 && outcome == 0) {
                root.succeed(database, parse(undo));
            }
        }
    }
    assert!(surprises.is_empty(), "{}", surprises.join("\n"));
    for (series, expected) in AUDITED {
        let lines = cluster.audit("n1", series);
        // A user who could add lines without any right could push out those of others.
        assert!(lines.iter().all(|line| line["user"] != "a idle@admin"), "{series}");
        let has =
            |name: &&str| lines.iter().any(|line| line["event"] == "started" && line["command"].get(name).is_some());
        let missing = Vec::from_iter(expected.split_whitespace().filter(|name| !has(name)));
        assert!(missing.is_empty(), "{series} lacks {missing:?}");
    }
    let listed = root.succeed("admin", doc! {"listCommands": 1});
    let known = BTreeSet::from_iter(listed.get_document("commands").unwrap().keys().cloned());
    assert_eq!(
        Vec::from_iter(known.symmetric_difference(&walked)),
        Vec::<&String>::new(),
        "each needs a line in walk.txt"
    );
}
