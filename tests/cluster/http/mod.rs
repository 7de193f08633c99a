//! The HTTP API, and the console's files.

mod documents;
mod guards;
mod logins;
mod probes;
mod reads;
mod streams;
mod walk;

use serde_json::{Value as Json, json};
use stipple_access::Credential;

use crate::harness::{Cluster, Http};

const PASSWORD: &str = "pässword: long enough";

/// The path of a database's collection `points`.
fn points(database: &str) -> String {
    format!("/api/v1/databases/{database}/collections/points")
}

/// A cluster that needs logins, a client with none, and its administrator's.
fn guarded_cluster() -> (Cluster, Http, Http) {
    let credential = Credential::new(PASSWORD).unwrap();
    let settings =
        format!("logins = true\nfirst_administrator = {{ name = \"admin\", credential = \"{credential}\" }}");
    let cluster = Cluster::start_with(&settings);
    let stranger = Http::to(&cluster, "n1");
    let administrator = stranger.log_in("admin", PASSWORD);
    (cluster, stranger, administrator)
}

fn create_user(administrator: &Http, database: &str, name: &str, roles: Json) {
    administrator.command(database, json!({"createUser": name, "pwd": PASSWORD, "roles": roles}));
}
