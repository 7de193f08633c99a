//! What a client without the password can do and learn, and what the logs keep.

use serde_json::json;

use super::*;

#[test]
fn a_stranger_cannot_tell_who_exists_replay_a_proof_or_send_much() {
    let cluster = single();
    let mut stranger = Connection::open(&cluster, "n1");
    let [wrong, unknown] = ["root", "nobody"].map(|user| {
        let [first, second] = [(); 2].map(|()| stranger.challenge("admin", user));
        assert_eq!(first.split_once(',').unwrap().1, second.split_once(',').unwrap().1);
        let hello = stranger.succeed("admin", doc! {"hello": 1, "saslSupportedMechs": format!("admin.{user}")});
        (first.len(), hello["saslSupportedMechs"].clone(), stranger.log_in("admin", user, "guess"))
    });
    assert_eq!((code(&wrong.2), &wrong), (AUTHENTICATION_FAILED, &unknown));

    let challenge = stranger.challenge("admin", "root");
    stranger.expect(AUTHENTICATION_FAILED, "admin", proof("root", "guess", &challenge));
    stranger.expect(AUTHENTICATION_FAILED, "admin", proof("root", PASSWORD, &challenge));
    stranger.challenge("admin", "root");
    stranger.expect(AUTHENTICATION_FAILED, "admin", proof("root", PASSWORD, &challenge));
    stranger.is_refused("admin", doc! {"listShards": 1});
    stranger.expect(334, "admin", doc! {"saslStart": 1, "mechanism": "PLAIN", "payload": binary("")});

    let large = doc! {"ping": 1, "comment": "x".repeat(20_000), "$db": "admin"};
    // The header alone is enough to refuse it.
    assert_refused(stranger.0.outcome(&message(&large.to_vec().unwrap(), &[])[..100]), UNAUTHORIZED, "16384 bytes");
    let mut root = Connection::of(&cluster, "n1", "root");
    root.succeed("admin", large);
    root.succeed("admin", doc! {"logout": 1});
    root.is_refused("admin", doc! {"listShards": 1});
}

#[test]
fn a_flood_of_guesses_is_turned_away_while_a_known_user_gets_in() {
    let cluster = single();
    Connection::of(&cluster, "n1", "root");
    let guesses = [(); 24].map(|()| {
        let mut guesser = Connection::open(&cluster, "n1");
        let guess = proof("nobody", "guess", &guesser.challenge("admin", "nobody"));
        (guesser, guess)
    });
    let (sender, codes) = std::sync::mpsc::channel();
    for (mut guesser, guess) in guesses {
        let sender = sender.clone();
        std::thread::spawn(move || sender.send(code(&guesser.run("admin", guess))));
    }
    drop(sender);
    assert!(codes.iter().any(|code| code == 462));
    Connection::of(&cluster, "n1", "root");
    assert!(codes.iter().all(|code| matches!(code, AUTHENTICATION_FAILED | 462)));
}

#[test]
fn the_audit_log_says_who_did_what_and_no_log_has_a_secret() {
    let cluster = single();
    let mut root = Connection::of(&cluster, "n1", "root");
    let create = doc! {"createUser": "a\nb", "pwd": PASSWORD, "roles": ["read"], "comment": "x".repeat(20_000)};
    root.succeed("data", create);
    root.expect(11, "data", doc! {"updateUser": "absent", "pwd": PASSWORD});
    root.succeed("data", doc! {"insert": "points", "documents": [{}]});
    let mut user = Connection::open(&cluster, "n1");
    user.log_in("data", "a\nb", "guess");
    user.log_in("data", "a\nb", PASSWORD);
    user.is_refused("data", doc! {"drop": "points"});

    let told = |series| {
        Vec::from_iter(cluster.audit("n1", series).iter().map(|it| json!([it["event"], it["user"], it["command"]])))
    };
    let (created, updated) =
        (json!({"createUser": "a\nb", "pwd": "xxx", "roles": ["read"]}), json!({"updateUser": "absent", "pwd": "xxx"}));
    let commands = [("started", &created), ("succeeded", &created), ("started", &updated), ("failed", &updated)];
    assert_eq!(told("accounts"), commands.map(|(event, command)| json!([event, "root@admin", command])));
    let access = json!([
        ["loggedIn", "root@admin", null],
        ["loginFailed", "a\nb@data", null],
        ["loggedIn", "a\nb@data", null],
        ["refused", "a\nb@data", {"drop": "points"}]
    ]);
    assert_eq!(json!(told("access")), access);

    let mistakes = [
        doc! {"createUser": "new", "pwd": [PASSWORD], "roles": []},
        doc! {"createUser": "new", "pwd": format!("{PASSWORD}\u{7}"), "roles": []},
        doc! {"createUser": "new", "password": PASSWORD, "roles": []},
        doc! {"createuser": "new", "pwd": PASSWORD},
        doc! {"createUser": {"user": "new", "pwd": PASSWORD}},
        doc! {"usersInfo": {"user": "new", "pwd": PASSWORD}},
        doc! {"createUser": [{"user": "new", "pwd": PASSWORD}]},
        doc! {"createUser": [{"user": "new", "pwd": PASSWORD}], "comment": "x".repeat(5000)},
        doc! {"updateUser": "root", "update": {"pwd": PASSWORD}},
        doc! {"explain": {"createUser": "new", "pwd": PASSWORD}},
        doc! {"explain": {"createUser": "new", "pwd": PASSWORD}, "comment": "x".repeat(5000)},
        doc! {"saslStart": 1, "mechanism": "SCRAM-SHA-256", "payload": PASSWORD},
        doc! {"usersInfo": 1, "showCredentials": true},
    ];
    let mut seen = Vec::from_iter(mistakes.map(|command| root.run("data", command)));
    assert!(seen.iter().all(|reply| code(reply) != 0), "{seen:?}");
    seen.extend([doc! {"slowQueries": 1}, doc! {"getLog": "global"}].map(|command| root.succeed("admin", command)));
    user.is_refused("data", doc! {"createUser": {"user": "new", "pwd": PASSWORD}});
    let [accounts, access] = ["accounts", "access"].map(|series| format!("{:?}", cluster.audit("n1", series)));
    for text in [format!("{seen:?}"), cluster.log("n1"), accounts, access] {
        assert!(text.contains("createUser") && !text.contains(PASSWORD), "{text}");
    }
}
