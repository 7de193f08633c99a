//! What the tests share: clusters of real processes, a bare socket, and shorthand for the driver.

mod cluster;
mod http;
mod single;
mod wire;
mod writers;

use std::process::{Command, Output};
use std::time::{Duration, Instant};

use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use mongodb::error::{ErrorKind, WriteFailure};
use stipple_client::{Client, Collection, ShardKey};

pub use self::cluster::{Cluster, NODES, Ports};
pub use self::http::{Answer, Http};
pub use self::single::{serve, serve_command};
pub use self::wire::{Wire, message};
pub use self::writers::Writers;

pub const SHARDS: [&str; 3] = ["shard1", "shard2", "shard3"];
const WAIT_MAX: Duration = Duration::from_secs(180);

/// The binary under test.
pub fn stipple() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stipple"));
    // A developer's own cluster must never get a test's commands.
    command.env_remove("STIPPLE_URI");
    command
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// Runs a command that must fail without a panic, and returns its standard error.
#[track_caller]
pub fn fails(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    let errors = String::from_utf8(stderr).unwrap();
    assert_eq!(status.code(), Some(1), "{command:?}: {errors}");
    errors
}

pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + WAIT_MAX;
    while !holds().await {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// A new collection in a database of the same name, with a hashed `_id`, so that every shard holds a part.
pub async fn hashed(client: &Client, name: &str, documents: &[Document]) -> Collection {
    let collection = client.collection(name, "points");
    collection.shard(&ShardKey::hashed("_id")).await.unwrap();
    if !documents.is_empty() {
        collection.driver().insert_many(documents).await.unwrap();
    }
    collection
}

/// A new collection whose chunks of `field` start at each of `borders`, and lie on the shards in turn.
pub async fn ranged(client: &Client, name: &str, field: &str, borders: &[i32]) -> Collection {
    let collection = client.collection(name, "points");
    collection.shard(&ShardKey::range(&[field])).await.unwrap();
    for border in borders {
        collection.split_at(doc! {field: border}).await.unwrap();
    }
    for (start, shard) in [i32::MIN].iter().chain(borders).zip(SHARDS.iter().cycle()) {
        collection.move_chunk(doc! {field: start}, shard).await.unwrap();
    }
    collection
}

/// What matches, in `_id` order.
pub async fn find(collection: &Collection, filter: Document) -> Vec<Document> {
    collection.driver().find(filter).sort(doc! {"_id": 1}).await.unwrap().try_collect().await.unwrap()
}

pub async fn count(collection: &Collection, filter: Document) -> u64 {
    collection.driver().count_documents(filter).await.unwrap()
}

pub async fn aggregate(collection: &Collection, pipeline: impl IntoIterator<Item = Document>) -> Vec<Document> {
    collection.driver().aggregate(pipeline).await.unwrap().try_collect().await.unwrap()
}

pub fn ids<'a>(documents: impl IntoIterator<Item = &'a Document>) -> Vec<i32> {
    documents.into_iter().map(|document| document.get_i32("_id").unwrap()).collect()
}

#[track_caller]
pub fn number(value: &Bson) -> f64 {
    match *value {
        Bson::Double(value) => value,
        Bson::Int32(value) => value.into(),
        Bson::Int64(value) => value as f64,
        _ => panic!("{value} is not a number"),
    }
}

/// Asserts that the server refused with `code`, in a message that holds `cause`.
#[track_caller]
pub fn assert_refused<T, E: Into<stipple_client::Error>>(outcome: Result<T, E>, code: i32, cause: &str) {
    let (found, message) = match outcome.map_err(Into::into) {
        Ok(_) => panic!("expected code {code} about {cause:?}, but it succeeded"),
        Err(stipple_client::Error::Refused { code, message }) => (code, message),
        Err(stipple_client::Error::Driver(error)) => match *error.kind {
            ErrorKind::Write(WriteFailure::WriteError(error)) => (error.code, error.message),
            other => panic!("{other}"),
        },
        Err(other) => panic!("{other}"),
    };
    assert!(found == code && message.contains(cause), "expected code {code} about {cause:?}, got {found}: {message}");
}
