//! Tokens and Basic credentials, and what ends them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::{PASSWORD, create_user, guarded_cluster, points};
use crate::harness::*;

fn basic(client: &Http, user: &str, password: &str) -> Http {
    client.with("Authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
}

#[test]
fn a_login_lasts_as_long_as_its_password_and_its_roles_count_at_once() {
    let (cluster, stranger, administrator) = guarded_cluster();
    let count = |client: &Http| client.post(&format!("{}/count", points("survey")), "");
    let user = |client: &Http| client.get("/api/v1/session").json()["user"].clone();
    let log_in = |body| stranger.post("/api/v1/login", body);
    create_user(&administrator, "survey", "ada", json!(["read"]));

    assert_eq!(stranger.get("/api/v1/session").json()["needsLogin"], true);
    assert_eq!(count(&stranger).header("www-authenticate"), Some("Bearer"));
    let wrong = log_in(json!({"user": "admin", "password": "wrong"})).refused(401, "");
    assert_eq!(log_in(json!({"user": "ada", "password": PASSWORD})).refused(401, ""), wrong);
    assert_eq!(count(&basic(&stranger, "admin", "wrong")).refused(401, ""), wrong);
    log_in(json!({"user": "admin", "password": {"$ne": ""}})).refused(400, "'password' must be a string");
    count(&stranger.with("Authorization", "Bearer made-up")).refused(401, "log in again");
    count(&stranger.with("Authorization", "Basic !")).refused(401, "Base64");
    assert_eq!(user(&basic(&stranger, "admin", PASSWORD)), json!({"name": "admin", "database": "admin"}));

    let issued = || log_in(json!({"user": "ada", "password": PASSWORD, "database": "survey"})).json();
    let [kept, ended] = [issued(), issued()].map(|issued| format!("Bearer {}", issued["token"].as_str().unwrap()));
    count(&Http::to(&cluster, "n2").with("Authorization", &kept)).refused(401, "another router's");
    stranger.with("Authorization", &ended).post("/api/v1/logout", "").json();
    count(&stranger.with("Authorization", &ended)).refused(401, "log in again");

    let clients = [stranger.with("Authorization", &kept), basic(&stranger, "survey/ada", PASSWORD)];
    let statuses = || clients.each_ref().map(|client| count(client).status);
    assert_eq!((statuses(), user(&clients[0])), ([200; 2], json!({"name": "ada", "database": "survey"})));
    let elsewhere = Http::to(&cluster, "n2").log_in("admin", PASSWORD);
    elsewhere.command("survey", json!({"revokeRolesFromUser": "ada", "roles": ["read"]}));
    assert_eq!(statuses(), [403; 2]);
    elsewhere.command("survey", json!({"updateUser": "ada", "pwd": "another password"}));
    assert_eq!((statuses(), user(&clients[0])), ([401; 2], Json::Null));
    assert!(!cluster.log("n1").contains(PASSWORD) && !cluster.log("n1").contains(&kept["Bearer ".len()..]));
}

/// A password that is checked, and so slowed, leaves a line in the audit log. One that is remembered leaves none.
#[tokio::test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a second loopback address")]
async fn a_password_is_remembered_only_for_its_address_and_until_a_wrong_one_comes_from_there() {
    let (cluster, stranger, _) = guarded_cluster();
    let attempts = [
        (1, PASSWORD, Some("loggedIn")),
        (1, PASSWORD, None),
        (2, PASSWORD, Some("loggedIn")),
        (2, "guess", Some("loginFailed")),
        (1, PASSWORD, None),
        (2, PASSWORD, Some("loggedIn")),
        (2, PASSWORD, None),
    ];
    for (turn, (host, password, event)) in attempts.into_iter().enumerate() {
        let (socket, earlier) = (tokio::net::TcpSocket::new_v4().unwrap(), cluster.audit("n1", "access").len());
        socket.bind(([127, 0, 0, host], 0).into()).unwrap();
        let stream = socket.connect(stranger.address.parse().unwrap()).await.unwrap().into_std().unwrap();
        stream.set_nonblocking(false).unwrap();
        let answer = Answer::read(basic(&stranger, "admin", password).begin_on(stream, "GET", "/api/v1/databases", ""));
        assert_eq!(answer.status, if password == PASSWORD { 200 } else { 401 });
        let events = Vec::from_iter(cluster.audit("n1", "access").drain(earlier..).map(|entry| entry["event"].clone()));
        assert_eq!(events, Vec::from_iter(event), "attempt {turn}");
    }
}
