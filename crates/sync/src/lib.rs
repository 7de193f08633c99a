//! Copies a collection into PostgreSQL or Kafka, and then follows its changes.
//!
//! A target stores its own offset, so a sync keeps nothing else and can be killed at any moment. Three stages run side by
//! side: one reads batches of raw BSON, one encodes them for the target, and one writes each with the offset after it.
//! When either end is away, all three start again from the stored offset.

mod changes;
mod convert;
mod error;
mod fields;
mod geometry;
mod identity;
mod job;
mod json;
mod kafka;
mod offset;
mod postgres;
mod progress;
mod source;
mod tls;
mod verify;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use stipple_document::{Doc, DocBuf};

use error::fail;
pub use error::{Error, Result};
pub use fields::Fields;
pub use progress::Progress;
pub use verify::Difference;

/// A collection, and where its copy is.
pub struct Link {
    /// The source's connection string.
    pub uri: String,
    pub database: String,
    pub collection: String,
    pub target: Target,
}

pub struct Target {
    /// `postgresql://`, `kafka://` or `kafkas://`.
    pub url: String,
    /// `[schema.]name`. By default, the collection's name.
    pub table: Option<String>,
    /// By default, `database.collection`.
    pub topic: Option<String>,
    /// The authorities to trust in place of the public ones.
    pub ca_file: Option<PathBuf>,
}

pub struct Job {
    pub link: Link,
    pub filter: Option<Filter>,
    pub fields: Fields,
    /// Ends once the target has caught up.
    pub once: bool,
    /// Empties a target that an earlier sync filled, and copies everything again.
    pub start_over: bool,
    /// How long to wait for an end that is away. `None` is for ever.
    pub patience: Option<Duration>,
}

/// The source runs `query` for the copy, and `matches` judges the changes. The two must agree on every document.
#[derive(Clone)]
pub struct Filter {
    pub query: DocBuf,
    pub matches: Matcher,
}

pub type Matcher = Arc<dyn Fn(Doc) -> stipple_document::Result<bool> + Send + Sync>;

enum Address {
    Postgres(Box<postgres::Address>),
    Kafka(kafka::Address),
}

impl Link {
    fn namespace(&self) -> String {
        format!("{}.{}", self.database, self.collection)
    }

    fn address(&self) -> Result<Address> {
        match (self.target.url.split_once("://").unwrap_or_default().0, &self.target) {
            ("postgresql" | "postgres", Target { topic: Some(_), .. }) => {
                fail!("PostgreSQL takes --table, not --topic")
            }
            ("kafka" | "kafkas", Target { table: Some(_), .. }) => fail!("Kafka takes --topic, not --table"),
            ("postgresql" | "postgres", _) => Ok(Address::Postgres(Box::new(postgres::Address::of(self)?))),
            ("kafka" | "kafkas", _) => Ok(Address::Kafka(kafka::Address::of(self)?)),
            _ => fail!("the target must start with postgresql://, kafka:// or kafkas://"),
        }
    }
}
