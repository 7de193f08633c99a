//! A connection, and the calls that concern the whole cluster.

use std::io::ErrorKind::{ConnectionReset, InvalidData, UnexpectedEof};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bson::{Document, doc};
use mongodb::error::ErrorKind;
use mongodb::event::EventHandler;
use mongodb::event::sdam::SdamEvent;
use mongodb::options::{ClientOptions, ServerAddress};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::resend::resend;
use crate::{Collection, Error, Result};

/// The driver's own 30 s is a long wait to learn of a mistyped port. The connection string can still set it.
const SERVER_WAIT: Duration = Duration::from_secs(5);

/// A pool of connections to a cluster's routers. Clones share it.
#[derive(Clone, Debug)]
pub struct Client {
    driver: mongodb::Client,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Shard {
    #[serde(rename = "_id")]
    pub name: String,
    /// The addresses of its replicas.
    pub host: String,
    /// It is being removed.
    #[serde(default)]
    pub draining: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct BalancerStatus {
    /// `full` or `off`.
    pub mode: String,
    #[serde(rename = "inBalancerRound")]
    pub busy: bool,
    #[serde(rename = "numBalancerRounds")]
    pub rounds: u64,
}

impl From<mongodb::Client> for Client {
    fn from(driver: mongodb::Client) -> Self {
        Self { driver }
    }
}

impl Client {
    /// Connects to a MongoDB connection string, and fails unless a server answers. No error holds the password.
    pub async fn connect(uri: &str) -> Result<Self> {
        if !["mongodb://", "mongodb+srv://"].iter().any(|scheme| uri.starts_with(scheme)) {
            return Err(Error::Scheme);
        }
        // After a bare `?` in a password, the driver takes the rest of it for an option, and quotes that.
        let may_quote_password = uri.split_once('?').is_some_and(|(_, options)| options.contains('@'));
        let parsed = ClientOptions::parse(uri).await;
        let mut options =
            parsed.map_err(|error| if may_quote_password { Error::ConnectionString } else { error.into() })?;
        let failed_handshake = watch_handshakes(&mut options);
        options.server_selection_timeout.get_or_insert(SERVER_WAIT);
        let hosts = options.hosts.iter().map(spelled).collect::<Vec<_>>().join(", ");
        let login_database = options.credential.as_ref().and_then(|credential| credential.source.clone());
        let client = Self::from(mongodb::Client::with_options(options)?);
        match client.order(doc! {"ping": 1}).await {
            Err(Error::Driver(error)) if matches!(*error.kind, ErrorKind::ServerSelection { .. }) => {
                Err(failed_handshake.lock().expect("no holder panics").take().unwrap_or(Error::Unreachable { hosts }))
            }
            Err(Error::Driver(error)) if is_wrong_login(&error.kind) => {
                Err(Error::Login { database: login_database.unwrap_or_else(|| "admin".to_owned()) })
            }
            answer => answer.map(|()| client),
        }
    }

    /// Frees this client's cursors and sessions on the server, and closes its connections and those of its clones. It
    /// waits until every stream of results has been dropped. A program that goes on running need not call it.
    pub async fn close(self) {
        self.driver.shutdown().await;
    }

    /// The official driver's client, which shares this one's connections.
    pub fn driver(&self) -> &mongodb::Client {
        &self.driver
    }

    pub fn collection(&self, database: &str, name: &str) -> Collection {
        Collection { client: self.clone(), driver: self.driver.database(database).collection(name) }
    }

    pub async fn list_shards(&self) -> Result<Vec<Shard>> {
        #[derive(Deserialize)]
        struct Reply {
            shards: Vec<Shard>,
        }
        Ok(self.ask::<Reply>("admin", doc! {"listShards": 1}).await?.shards)
    }

    pub async fn enable_sharding(&self, database: &str) -> Result<()> {
        self.order(doc! {"enableSharding": database}).await
    }

    pub async fn start_balancer(&self) -> Result<()> {
        self.order(doc! {"balancerStart": 1}).await
    }

    /// Returns once the balancer's migrations in flight have ended.
    pub async fn stop_balancer(&self) -> Result<()> {
        self.order(doc! {"balancerStop": 1}).await
    }

    pub async fn balancer_status(&self) -> Result<BalancerStatus> {
        self.ask("admin", doc! {"balancerStatus": 1}).await
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, database: &str, command: Document) -> Result<T> {
        Ok(bson::deserialize_from_document(self.driver.database(database).run_command(command).await?)?)
    }

    /// Runs an administrative command that does no harm when it runs twice, through failovers.
    pub(crate) async fn ask_admin<T: DeserializeOwned>(&self, command: Document) -> Result<T> {
        resend(|| self.ask("admin", command.clone())).await
    }

    /// Runs an administrative command whose reply holds nothing of use.
    pub(crate) async fn order(&self, command: Document) -> Result<()> {
        self.ask::<IgnoredAny>("admin", command).await.map(drop)
    }
}

/// The driver keeps only the text of the server's refusal, which may also be that the router is cut off.
fn is_wrong_login(error: &ErrorKind) -> bool {
    matches!(error, ErrorKind::Authentication { message, .. } if message.ends_with("Authentication failed."))
}

/// The driver leaves the brackets off an IPv6 address, whose port then reads as a part of it.
fn spelled(address: &ServerAddress) -> String {
    match address {
        ServerAddress::Tcp { host, port } if host.contains(':') => {
            ServerAddress::Tcp { host: format!("[{host}]"), port: *port }.to_string()
        }
        _ => address.to_string(),
    }
}

/// Keeps why a server that took a connection was of no use. The driver reports only that it found none in time.
fn watch_handshakes(options: &mut ClientOptions) -> Arc<Mutex<Option<Error>>> {
    let latest = Arc::<Mutex<_>>::default();
    let kept = latest.clone();
    options.sdam_event_handler = Some(EventHandler::callback(move |event| {
        let SdamEvent::ServerHeartbeatFailed(event) = event else { return };
        let handshake = |cause| Error::Handshake { host: spelled(&event.server_address), cause };
        let error = match &*event.failure.kind {
            ErrorKind::Command(_) => event.failure.clone().into(),
            ErrorKind::Io(error) if error.kind() == InvalidData => handshake(error.to_string()),
            ErrorKind::Io(error) if matches!(error.kind(), ConnectionReset | UnexpectedEof) => {
                handshake("it closed the connection".to_owned())
            }
            _ => return,
        };
        *kept.lock().expect("no holder panics") = Some(error);
    }));
    latest
}
