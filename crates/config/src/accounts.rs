//! Keeps the users and roles, which it cannot read, and knows which routers obey which version of them.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::bail;
use stipple_proto::{GetAccounts, NodeMember, SetAccounts, StoredAccounts};
use stipple_rpc::NodeId;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::error::Result;
use crate::format::{Change, Receipt};
use crate::leader::Leader;
use crate::reconciler::SILENCE_MAX;

/// A watcher hears at least this often that its copy is current.
const WATCH_PERIOD: Duration = Duration::from_secs(1);
const ROUTERS_WAIT_MAX: Duration = Duration::from_secs(5);
const ROUTERS_INTERVAL: Duration = Duration::from_millis(2);

/// A router never goes back to an older version, so what it said in an earlier term still holds.
#[derive(Default)]
pub struct Watchers {
    obeyed: Mutex<BTreeMap<NodeId, u64>>,
    /// The version that this replica last committed as leader.
    committed: watch::Sender<u64>,
}

impl Leader {
    pub async fn accounts(&self, GetAccounts { known_version, watcher }: GetAccounts) -> Result<StoredAccounts> {
        if let Some(node) = watcher {
            let watchers = &self.server.watchers;
            watchers.obeyed.lock().insert(node, known_version);
            if self.catalog()?.accounts.version <= known_version {
                let mut committed = watchers.committed.subscribe();
                _ = timeout(WATCH_PERIOD, committed.wait_for(|version| *version > known_version)).await;
            }
        }
        let StoredAccounts { version, contents } = self.catalog()?.accounts.clone();
        Ok(StoredAccounts { version, contents: if version > known_version { contents } else { Bytes::new() } })
    }

    pub async fn set_accounts(self, request: SetAccounts) -> Result<()> {
        let accounts = request.accounts.unwrap_or_default();
        let (version, editing) = (accounts.version, self.server.editing.lock().await);
        let catalog = self.catalog()?;
        if catalog.receipt(request.request_id).is_none() {
            if version != catalog.accounts.version + 1 {
                bail!(WriteConflict, "another change to the accounts came first");
            }
            self.commit_once(Change::Accounts(accounts), Some(Receipt::of(request.request_id))).await?;
            self.server.watchers.committed.send_replace(version);
        }
        drop(editing);
        let deadline = Instant::now() + ROUTERS_WAIT_MAX;
        while request.awaits_routers && !self.do_routers_obey(version)? && Instant::now() < deadline {
            sleep(ROUTERS_INTERVAL).await;
        }
        Ok(())
    }

    fn do_routers_obey(&self, version: u64) -> Result<bool> {
        let is_live_router =
            |node: &&NodeMember| !node.client_address.is_empty() && self.silence(node.id) <= SILENCE_MAX;
        let obeys =
            |node: &NodeMember| self.server.watchers.obeyed.lock().get(&node.id).is_some_and(|it| *it >= version);
        Ok(self.catalog()?.members.nodes.iter().filter(is_live_router).all(obeys))
    }
}
