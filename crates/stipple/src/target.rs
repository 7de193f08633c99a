//! The arguments that every command on a collection shares: its name, and the server that has it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result};
use stipple_client::{Client, Collection};

use crate::process::PORT_DEFAULT;

/// `database.collection`.
#[derive(Clone, Debug)]
pub struct Namespace {
    pub database: String,
    pub collection: String,
}

impl FromStr for Namespace {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.split_once('.').filter(|(database, name)| !database.is_empty() && !name.is_empty());
        let (database, collection) = parts.context("expected a name like survey.points")?;
        Ok(Self { database: database.to_owned(), collection: collection.to_owned() })
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.database, self.collection)
    }
}

#[derive(Debug, clap::Args)]
pub struct Server {
    /// The connection string of the server or cluster
    #[arg(long, default_value_t = format!("mongodb://127.0.0.1:{PORT_DEFAULT}"))]
    uri: String,
}

impl Server {
    /// Connects. The collection need not exist.
    pub async fn collection(&self, namespace: &Namespace) -> Result<Collection> {
        Ok(Client::connect(&self.uri).await?.collection(&namespace.database, &namespace.collection))
    }

    /// Connects, and fails unless the collection exists, so that a mistyped name does not pass for an empty one.
    pub async fn existing_collection(&self, namespace: &Namespace) -> Result<Collection> {
        let collection = self.collection(namespace).await?;
        anyhow::ensure!(collection.exists().await?, "there is no collection {namespace}");
        Ok(collection)
    }
}
