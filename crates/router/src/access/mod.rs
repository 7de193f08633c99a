//! Who a client is, and what it may do.
//!
//! Each request takes its [`Authority`] from the router's copy of the accounts, so a change reaches open connections
//! at once. Each command declares its [`Need`], which is checked before its handler runs. What a command reaches
//! besides is checked where that is parsed, and before anything is read or written.

mod audit;
mod authority;
mod directory;
mod login;
mod needs;
mod secrets;

use std::sync::Arc;

use parking_lot::Mutex;
use stipple_access::{Credential, Name, Throttle};
use stipple_host::Host;
use stipple_rpc::Network;
use tokio::sync::Semaphore;

use self::audit::AuditLog;
pub use self::audit::Topic;
pub use self::authority::Authority;
use self::directory::Directory;
pub use self::directory::Member;
pub use self::login::{Conversation, Login};
pub use self::needs::{Need, check_query, check_sources};
pub use self::secrets::{log_line, redacted};

/// How many passwords are hashed at once, so that logins cannot take every core.
const HASHING_MAX: usize = 1;

/// What the topology says about logins.
#[derive(Clone, Default)]
pub struct Logins {
    /// Otherwise every client may do everything.
    pub are_required: bool,
    /// Is given the role `root`, once for each credential.
    pub first_administrator: Option<(Name, Credential)>,
}

pub struct Access {
    pub directory: Arc<Directory>,
    throttle: Mutex<Throttle>,
    hashing: Semaphore,
    audit: Arc<AuditLog>,
}

impl Access {
    pub fn start(host: &Host, network: Arc<dyn Network>, logins: Logins) -> Access {
        Access {
            directory: Directory::start(host, network, logins),
            throttle: Mutex::default(),
            hashing: Semaphore::new(HASHING_MAX),
            audit: Arc::new(AuditLog::new(host.disk.clone())),
        }
    }
}
