//! Logging in, by SCRAM or with a plain password. Both are slowed and audited alike, and a user that does not exist
//! goes through the same steps as one whose password is wrong.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use stipple_access::{Challenge, Credential, Name, Opening, login_failed};
use stipple_document::Result;

use super::directory::Edition;
use crate::Router;
use crate::clients::Client;

/// Proof that a client knew a user's password. It holds until the user is dropped or given another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login(Arc<(Name, Box<[u8]>)>);

/// A SCRAM exchange that is under way.
pub enum Conversation {
    Challenged {
        name: Name,
        challenge: Box<Challenge>,
        is_short: bool,
    },
    /// Only the empty message is left, with which older drivers end.
    Proven,
}

impl Login {
    pub(super) fn new(name: &Name, credential: &Credential) -> Login {
        Login(Arc::new((name.clone(), credential.salt().into())))
    }

    pub fn user(&self) -> &str {
        &self.name().name
    }

    pub fn database(&self) -> &str {
        &self.name().database
    }

    pub(crate) fn name(&self) -> &Name {
        &self.0.0
    }
}

impl fmt::Display for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl Router {
    pub fn needs_login(&self) -> bool {
        self.access.directory.logins.are_required
    }

    /// False once the user has been dropped or given another password.
    pub fn is_valid(&self, login: &Login) -> bool {
        self.access.directory.latest().member(login).is_some()
    }

    /// For a client that sends its password itself.
    pub async fn log_in(&self, peer: SocketAddr, database: &str, user: &str, password: &str) -> Result<Login> {
        let name = Name::new(database, user).map_err(|_| login_failed())?;
        let credential = self.access.directory.for_login().await?.accounts.credential(&name);
        let (login, password) = (Login::new(&name, &credential), password.to_owned());
        let turn = self.access.hashing.acquire().await;
        self.access.throttle.lock().admit(peer.ip(), &name, self.host.clock.monotonic())?;
        let is_right = self.host.workers.bulk_blocking(move || credential.accepts(&password)).await;
        drop(turn);
        self.conclude(Some(peer), login, is_right).await
    }

    pub(crate) async fn hash_password(&self, password: String) -> Result<Credential> {
        self.host.workers.bulk_blocking(move || Credential::new(&password)).await
    }

    /// Answers the first message of SCRAM. The exchange `is_short` if it has no empty third message.
    pub(crate) fn challenge(
        &self,
        edition: &Edition,
        client: &Client,
        database: &str,
        message: &[u8],
        is_short: bool,
    ) -> Result<String> {
        let opening = Opening::parse(message).ok_or_else(login_failed)?;
        let name = Name::new(database, &opening.user).map_err(|_| login_failed())?;
        let challenge = Box::new(opening.challenge(edition.accounts.credential(&name)));
        let answer = challenge.text.clone();
        *client.conversation.lock() = Some(Conversation::Challenged { name, challenge, is_short });
        Ok(answer)
    }

    /// Answers a later message of SCRAM, and says whether it was the last. A challenge takes one proof only.
    pub(crate) async fn converse(&self, client: &Client, message: &[u8]) -> Result<(String, bool)> {
        let conversation = client.conversation.lock().take();
        let Conversation::Challenged { name, challenge, is_short } = conversation.ok_or_else(login_failed)? else {
            return Ok((String::new(), true));
        };
        let (login, answer) = (Login::new(&name, challenge.credential()), challenge.verify(message));
        client.set_login(Some(self.conclude(client.address, login, answer.is_some()).await?));
        *client.conversation.lock() = (!is_short).then_some(Conversation::Proven);
        Ok((answer.unwrap_or_default(), is_short))
    }

    /// Withholds the verdict for as long as earlier failures call for.
    async fn conclude(&self, peer: Option<SocketAddr>, login: Login, is_right: bool) -> Result<Login> {
        let (address, clock) = (peer.map_or(Ipv4Addr::LOCALHOST.into(), |peer| peer.ip()), &self.host.clock);
        let is_right = is_right && self.is_valid(&login);
        let wait = self.access.throttle.lock().judge(address, login.name(), is_right, clock.monotonic())?;
        self.audit_login(peer, &login, is_right).await;
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        if !is_right {
            return Err(login_failed());
        }
        self.access.throttle.lock().welcome(address, login.name(), clock.monotonic());
        Ok(login)
    }
}
