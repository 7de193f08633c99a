//! The router's copy of the accounts. With logins on, it follows the config server, and is trusted only for as long as
//! that keeps confirming it. With logins off, it is fetched when a command needs it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use stipple_access::{Accounts, Name, Privileges};
use stipple_document::{Code, Result, bail};
use stipple_host::Host;
use stipple_proto::config_request::Kind;
use stipple_proto::{GetAccounts, SetAccounts, StoredAccounts};
use stipple_rpc::{CONFIG_GROUP, GroupClient, Network, NodeId};
use tokio::time::{Instant, sleep, timeout};

use super::{Login, Logins};
use crate::cluster::{answer_of, ask_config};

/// A router that is cut off may miss a revocation for this long.
const UNCONFIRMED_MAX: Duration = Duration::from_secs(30);
/// How long a login waits for the copy to be confirmed, as while a cluster starts.
const CONFIRMATION_WAIT_MAX: Duration = Duration::from_secs(10);
/// A leader answers a watcher every second, so one that takes this long is given up.
const WATCH_TIME_MAX: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);
const CONFLICTS_MAX: usize = 100;

pub struct Directory {
    pub logins: Logins,
    host: Host,
    node: NodeId,
    config: GroupClient,
    edition: RwLock<Arc<Edition>>,
    started: Duration,
    /// In milliseconds, on the monotonic clock.
    trusted_until: AtomicU64,
    /// Keeps this router's own changes from conflicting.
    editing: tokio::sync::Mutex<()>,
}

/// One version of the accounts.
#[derive(Default)]
pub struct Edition {
    version: u64,
    pub accounts: Accounts,
    /// Those who have been asked for.
    members: Mutex<BTreeMap<Name, Arc<Member>>>,
}

/// A user, with all that the roles allow.
pub struct Member {
    pub login: Login,
    pub id: [u8; 16],
    pub privileges: Privileges,
}

impl Edition {
    /// `None` if the user has been dropped, or given a password, since the login.
    pub fn member(&self, login: &Login) -> Option<Arc<Member>> {
        let (name, mut members) = (login.name(), self.members.lock());
        if let Some(known) = members.get(name) {
            return (known.login == *login).then(|| known.clone());
        }
        let user = self.accounts.users().get(name).filter(|user| Login::new(name, &user.credential) == *login)?;
        let member = Member { login: login.clone(), id: user.id, privileges: self.accounts.privileges(&user.roles) };
        Some(members.entry(name.clone()).or_insert(Arc::new(member)).clone())
    }
}

impl Directory {
    pub fn start(host: &Host, network: Arc<dyn Network>, logins: Logins) -> Arc<Directory> {
        let directory = Arc::new(Directory {
            logins,
            host: host.clone(),
            node: network.node(),
            config: GroupClient::of(network, CONFIG_GROUP),
            edition: RwLock::default(),
            started: host.clock.monotonic(),
            trusted_until: 0.into(),
            editing: Default::default(),
        });
        if directory.logins.are_required {
            host.spawn(directory.clone().follow());
        }
        directory
    }

    /// The copy, however old.
    pub fn latest(&self) -> Arc<Edition> {
        self.edition.read().clone()
    }

    pub fn confirmed(&self) -> Result<Arc<Edition>> {
        if self.host.clock.monotonic().as_millis() as u64 >= self.trusted_until.load(SeqCst) {
            bail!(
                HostUnreachable,
                "this router cannot reach the config server, and so cannot tell what users may do; try another router"
            );
        }
        Ok(self.latest())
    }

    /// Fails while the router must refuse all work, unless it has only just started.
    pub fn check_in_touch(&self) -> Result<()> {
        if self.logins.are_required && self.host.clock.monotonic() >= self.started + UNCONFIRMED_MAX {
            self.confirmed()?;
        }
        Ok(())
    }

    /// The accounts by which to judge a login.
    pub async fn for_login(&self) -> Result<Arc<Edition>> {
        if !self.logins.are_required {
            self.install_administrator().await?;
            return self.fresh().await;
        }
        let deadline = Instant::now() + CONFIRMATION_WAIT_MAX;
        while self.confirmed().is_err() && Instant::now() < deadline {
            sleep(PAUSE).await;
        }
        self.confirmed()
    }

    /// The accounts as the config server has them now.
    pub async fn fresh(&self) -> Result<Arc<Edition>> {
        self.fetch(None).await
    }

    /// Makes a change in one step, and returns once every live router obeys it. `change` may be called again.
    pub async fn edit<T>(&self, change: impl Fn(&mut Accounts) -> Result<T>) -> Result<T> {
        self.edit_and_wait(change, self.logins.are_required).await
    }

    async fn edit_and_wait<T>(&self, change: impl Fn(&mut Accounts) -> Result<T>, awaits_routers: bool) -> Result<T> {
        let _turn = self.editing.lock().await;
        for _ in 0..CONFLICTS_MAX {
            let before = self.fresh().await?;
            let mut accounts = before.accounts.clone();
            let outcome = change(&mut accounts)?;
            let contents = accounts.encode()?;
            if contents == before.accounts.encode()? {
                return Ok(outcome);
            }
            let stored = StoredAccounts { version: before.version + 1, contents: contents.into() };
            let set = SetAccounts { accounts: Some(stored.clone()), request_id: self.host.random(), awaits_routers };
            match ask_config(&self.config, Kind::SetAccounts(set)).await {
                Err(error) if error.code == Code::WriteConflict => {}
                answer => return answer.and_then(|_| self.adopt(&stored)).map(|_| outcome),
            }
        }
        bail!(WriteConflict, "other changes to the accounts kept coming first")
    }

    async fn follow(self: Arc<Self>) {
        loop {
            // The answer is at least as new as the question.
            let trusted_until = self.host.clock.monotonic() + UNCONFIRMED_MAX;
            let watch = async {
                self.install_administrator().await?;
                self.fetch(self.confirmed().is_ok().then_some(self.node)).await
            };
            match timeout(WATCH_TIME_MAX, watch).await {
                Ok(Ok(_)) => self.trusted_until.store(trusted_until.as_millis() as u64, SeqCst),
                Ok(Err(error)) => {
                    tracing::debug!(%error, "cannot confirm the accounts");
                    sleep(PAUSE).await;
                }
                Err(_) => {}
            }
        }
    }

    async fn install_administrator(&self) -> Result<()> {
        let Some((name, credential)) = &self.logins.first_administrator else { return Ok(()) };
        let install = |accounts: &mut Accounts| {
            let is_new = !accounts.has_installed(credential);
            is_new.then(|| accounts.install_administrator(name, credential)).transpose()
        };
        // Routers do this before they watch, so it cannot wait for them.
        if !self.latest().accounts.has_installed(credential) && self.edit_and_wait(install, false).await?.is_some() {
            tracing::info!("installed the first administrator, {name}");
        }
        Ok(())
    }

    async fn fetch(&self, watcher: Option<NodeId>) -> Result<Arc<Edition>> {
        let get = Kind::GetAccounts(GetAccounts { known_version: self.latest().version, watcher });
        self.adopt(&answer_of!(config_response::Accounts, ask_config(&self.config, get).await?)?)
    }

    /// Answers can overtake each other, so only a newer version is taken.
    fn adopt(&self, stored: &StoredAccounts) -> Result<Arc<Edition>> {
        if stored.version > self.latest().version {
            let accounts = Accounts::decode(&stored.contents)?;
            let mut edition = self.edition.write();
            if stored.version > edition.version {
                *edition = Arc::new(Edition { version: stored.version, accounts, members: Mutex::default() });
            }
        }
        Ok(self.latest())
    }
}
