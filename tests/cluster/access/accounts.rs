//! Changing users and roles, and when that takes effect.

use stipple::topology::FILE_NAME;

use super::*;

fn find() -> Document {
    doc! {"find": "points"}
}

#[test]
fn a_change_reaches_open_connections_of_every_router_before_it_returns_and_outlives_restarts() {
    let mut cluster = Cluster::start_with(&settings(PASSWORD));
    let mut root = Connection::of(&cluster, "n1", "root");
    let roles = [doc! {"role": "read", "db": "data"}];
    let create = doc! {"createUser": "ada", "pwd": PASSWORD, "roles": roles.to_vec()};
    root.succeed("admin", create.clone());
    let mut open = NODES.map(|node| Connection::of(&cluster, node, "ada"));
    for (command, expected) in [("revokeRolesFromUser", UNAUTHORIZED), ("grantRolesToUser", 0)].repeat(3) {
        root.succeed("admin", doc! {command: "ada", "roles": roles.to_vec()});
        open.iter_mut().for_each(|connection| _ = connection.expect(expected, "data", find()));
    }

    root.succeed("admin", doc! {"dropUser": "ada"});
    root.succeed("admin", create);
    open.iter_mut().for_each(|connection| connection.is_refused("data", find()));
    let mut ada = Connection::of(&cluster, "n2", "ada");
    root.succeed("admin", doc! {"updateUser": "ada", "pwd": "newer"});
    ada.is_refused("data", find());

    // Each router makes users at once, and none is lost.
    std::thread::scope(|scope| {
        for (node, mut root) in NODES.map(|node| (node, Connection::of(&cluster, node, "root"))) {
            let make = move |number| doc! {"createRole": format!("{node}-{number}"), "privileges": [], "roles": []};
            scope.spawn(move || (0..5).for_each(|number| _ = root.succeed("data", make(number))));
        }
    });
    assert_eq!(root.succeed("data", doc! {"rolesInfo": 1}).get_array("roles").unwrap().len(), 15);

    root.succeed("admin", doc! {"updateUser": "root", "pwd": "forgotten"});
    NODES.iter().for_each(|node| cluster.kill(node));
    NODES.iter().for_each(|node| cluster.start_node(node));
    let mut connection = Connection::open(&cluster, "n3");
    assert_eq!(code(&connection.log_in("admin", "root", PASSWORD)), AUTHENTICATION_FAILED);
    assert_eq!(code(&connection.log_in("admin", "ada", "newer")), 0);
    connection.succeed("data", find());

    // A new credential in one node's topology lets the administrator back in.
    let path = cluster.directory().join(FILE_NAME);
    let text = std::fs::read_to_string(&path).unwrap();
    std::fs::write(&path, format!("{}\n{}", settings(PASSWORD), text.splitn(3, '\n').last().unwrap())).unwrap();
    cluster.kill("n3");
    cluster.start_node("n3");
    Connection::of(&cluster, "n3", "root").succeed("admin", doc! {"usersInfo": 1});
}

#[test]
fn the_administrator_of_one_database_cannot_gain_another() {
    let cluster = single();
    let mut root = Connection::of(&cluster, "n1", "root");
    let mut keeper = root.make_user(&cluster, "keeper", &["admin. changeOwnPassword"]);
    root.succeed("admin", doc! {"grantRolesToUser": "keeper", "roles": [{"role": "userAdmin", "db": "data"}]});
    root.succeed("data", doc! {"createUser": "guest", "pwd": PASSWORD, "roles": [{"role": "root", "db": "admin"}]});
    keeper.succeed("data", doc! {"createRole": "own", "privileges": [], "roles": []});
    let wide = |resource: &str| format!("'privileges': [{{'resource': {resource}, 'actions': ['find']}}]");
    for (database, command) in [
        ("data", "'updateUser': 'guest', 'pwd': 'mine'".to_owned()),
        ("data", "'revokeRolesFromUser': 'guest', 'roles': [{'role': 'root', 'db': 'admin'}]".to_owned()),
        ("data", "'grantRolesToRole': 'own', 'roles': [{'role': 'read', 'db': 'other'}]".to_owned()),
        ("admin", "'grantRolesToUser': 'keeper', 'roles': ['root']".to_owned()),
        ("admin", "'updateUser': 'root', 'pwd': 'mine'".to_owned()),
        ("admin", "'updateUser': 'keeper', 'customData': {}".to_owned()),
        ("admin", "'usersInfo': ['keeper', 'root']".to_owned()),
        ("admin", format!("'grantPrivilegesToRole': 'keeper', {}", wide("{'db': '', 'collection': 'points'}"))),
        ("admin", format!("'grantPrivilegesToRole': 'keeper', {}", wide("{'anyResource': true}"))),
        ("data", format!("'createRole': 'wide', 'roles': [], {}", wide("{'db': 'other', 'collection': ''}"))),
    ] {
        keeper.is_refused(database, parse(&format!("{{{command}}}")));
    }
    keeper.succeed("admin", doc! {"usersInfo": "keeper", "showPrivileges": true});
    keeper.succeed("admin", doc! {"rolesInfo": "keeper"});
    keeper.succeed("admin", doc! {"updateUser": "keeper", "pwd": "mine"});
}

#[test]
fn without_logins_all_is_allowed_but_a_password_is_still_checked() {
    let cluster = Cluster::shared();
    let [mut first, mut second] = ["n1", "n2"].map(|node| Connection::open(&cluster, node));
    first.succeed("unguarded", doc! {"createUser": "ada", "pwd": PASSWORD, "roles": []});
    assert_eq!(code(&second.log_in("unguarded", "ada", "wrong")), AUTHENTICATION_FAILED);
    assert_eq!(code(&second.log_in("unguarded", "ada", PASSWORD)), 0);
    second.succeed("unguarded", doc! {"dropUser": "ada"});
}
