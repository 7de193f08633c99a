//! The arguments that commands share: a collection's name, and the server that has it.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use stipple_client::{Client, Collection, Error};

use crate::output::printable;
use crate::process::PORT_DEFAULT;

/// How many collections a database may have for them to be named after a mistyped one.
const NAMES_SHOWN_MAX: usize = 20;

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

/// Other users of a machine can read a command's arguments, but not its environment.
const URI_VARIABLE: &str = "STIPPLE_URI";

#[derive(clap::Args)]
pub struct Server {
    /// The connection string of the server or cluster [default: $STIPPLE_URI, or mongodb://127.0.0.1:27017]
    #[arg(long)]
    uri: Option<String>,
}

/// The connection string may hold a password.
impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Server").finish_non_exhaustive()
    }
}

impl Server {
    /// The connection string, which may hold a password.
    pub fn uri(&self) -> Result<String> {
        Ok(match (&self.uri, std::env::var_os(URI_VARIABLE)) {
            (Some(uri), _) => uri.clone(),
            (None, Some(uri)) if !uri.is_empty() => uri.into_string().ok().context("STIPPLE_URI is not UTF-8")?,
            (None, _) => format!("mongodb://127.0.0.1:{PORT_DEFAULT}"),
        })
    }

    pub async fn connect(&self) -> Result<Client> {
        Client::connect(&self.uri()?).await.map_err(|error| match error {
            Error::Unreachable { .. } => {
                anyhow!("{error}; start one with `stipple serve`, or name another with --uri or {URI_VARIABLE}")
            }
            error => error.into(),
        })
    }

    /// Connects. The collection need not exist.
    pub async fn collection(&self, namespace: &Namespace) -> Result<Collection> {
        Ok(self.connect().await?.collection(&namespace.database, &namespace.collection))
    }

    /// Connects, and fails unless the collection exists, so that a mistyped name does not pass for an empty one.
    pub async fn existing_collection(&self, namespace: &Namespace) -> Result<Collection> {
        let collection = self.collection(namespace).await?;
        if collection.exists().await? {
            return Ok(collection);
        }
        let database = collection.client().driver().database(&namespace.database);
        let mut others = database.list_collection_names().await.unwrap_or_default();
        if others.is_empty() || others.len() > NAMES_SHOWN_MAX {
            bail!("there is no collection {namespace}");
        }
        others.sort();
        bail!("there is no collection {namespace}; {} has {}", namespace.database, printable(&others.join(", ")))
    }
}
