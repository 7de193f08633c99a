//! Tokens and Basic credentials, and what ends them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::{PASSWORD, create_user, guarded_cluster, points};
use crate::harness::*;

#[test]
fn a_login_lasts_as_long_as_its_password_and_its_roles_count_at_once() {
    let (cluster, stranger, administrator) = guarded_cluster();
    let basic = |pair: String| stranger.with("Authorization", &format!("Basic {}", BASE64_STANDARD.encode(pair)));
    let count = |client: &Http| client.post(&format!("{}/count", points("survey")), "");
    let user = |client: &Http| client.get("/api/v1/session").json()["user"].clone();
    let log_in = |body| stranger.post("/api/v1/login", body);
    create_user(&administrator, "survey", "ada", json!(["read"]));

    assert_eq!(stranger.get("/api/v1/session").json()["needsLogin"], true);
    assert_eq!(count(&stranger).header("www-authenticate"), Some("Bearer"));
    let wrong = log_in(json!({"user": "admin", "password": "wrong"})).refused(401, "");
    assert_eq!(log_in(json!({"user": "ada", "password": PASSWORD})).refused(401, ""), wrong);
    assert_eq!(count(&basic("admin:wrong".into())).refused(401, ""), wrong);
    log_in(json!({"user": "admin", "password": {"$ne": ""}})).refused(400, "'password' must be a string");
    count(&stranger.with("Authorization", "Bearer made-up")).refused(401, "log in again");
    count(&stranger.with("Authorization", "Basic !")).refused(401, "Base64");
    assert_eq!(user(&basic(format!("admin:{PASSWORD}"))), json!({"name": "admin", "database": "admin"}));

    let issued = || log_in(json!({"user": "ada", "password": PASSWORD, "database": "survey"})).json();
    let [kept, ended] = [issued(), issued()].map(|issued| format!("Bearer {}", issued["token"].as_str().unwrap()));
    count(&Http::to(&cluster, "n2").with("Authorization", &kept)).refused(401, "another router's");
    stranger.with("Authorization", &ended).post("/api/v1/logout", "").json();
    count(&stranger.with("Authorization", &ended)).refused(401, "log in again");

    let clients = [stranger.with("Authorization", &kept), basic(format!("survey/ada:{PASSWORD}"))];
    let statuses = || clients.each_ref().map(|client| count(client).status);
    assert_eq!((statuses(), user(&clients[0])), ([200; 2], json!({"name": "ada", "database": "survey"})));
    let elsewhere = Http::to(&cluster, "n2").log_in("admin", PASSWORD);
    elsewhere.command("survey", json!({"revokeRolesFromUser": "ada", "roles": ["read"]}));
    assert_eq!(statuses(), [403; 2]);
    elsewhere.command("survey", json!({"updateUser": "ada", "pwd": "another password"}));
    assert_eq!((statuses(), user(&clients[0])), ([401; 2], Json::Null));
    assert!(!cluster.log("n1").contains(PASSWORD) && !cluster.log("n1").contains(&kept["Bearer ".len()..]));
}
