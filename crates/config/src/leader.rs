//! The config server during one term of leadership: how it reads and changes the catalog, and takes turns.
//!
//! Work on a namespace holds its turn, and stops early only when the term ends. So it always sees the outcome of its
//! own proposals, and of everyone's before it. Whatever a deposed leader still sends to a shard comes from committed
//! state and carries a version, so it does no harm however late it arrives.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use prost::Message;
use stipple_document::bail;
use stipple_replica::NotLeader;
use tokio::sync::{OwnedMutexGuard, watch};
use tokio::task::JoinHandle;

use crate::ConfigServer;
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::{Change, Entry, Receipt};
use crate::placement;

#[derive(Clone)]
pub struct Leader {
    pub server: Arc<ConfigServer>,
    pub term: u64,
    /// Closes when the request's caller goes away.
    caller: Option<watch::Sender<()>>,
}

/// The sole right to begin or finish work on one namespace.
pub type Turn = OwnedMutexGuard<()>;

/// A fair queue for each namespace that someone is working on.
#[derive(Default)]
pub struct Turns(Mutex<BTreeMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Turns {
    fn queue(&self, namespace: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut queues = self.0.lock();
        queues.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let queue = Arc::default();
            // Sweeping only now and then keeps many namespaces at once from costing their square.
            if queues.len().is_power_of_two() {
                queues.retain(|_, queue| queue.strong_count() > 0);
            }
            queues.insert(namespace.to_owned(), Arc::downgrade(&queue));
            queue
        })
    }
}

impl Leader {
    /// Passes the read barrier, so the catalog holds every change that was acknowledged before this call.
    pub async fn confirm(server: Arc<ConfigServer>) -> Result<Self> {
        let leader = Self { term: server.group.read_barrier().await?, server, caller: None };
        if leader.catalog()?.members.groups.is_empty() {
            if leader.server.seed.groups.is_empty() {
                // Only a founder can seed the catalog, and every other replica is added after that.
                return Err(NotLeader { leader: None }.into());
            }
            leader.commit(Change::Seed(placement::founding(leader.server.seed.clone()))).await?;
        }
        Ok(leader)
    }

    /// Fails once the term is over, so that a successor's changes are never mistaken for the outcome of ours.
    pub fn catalog(&self) -> Result<Arc<Catalog>> {
        let catalog = self.server.machine.catalog();
        if self.server.group.leadership()? == self.term { Ok(catalog) } else { Err(NotLeader { leader: None }.into()) }
    }

    pub fn collection(&self, id: u64) -> Result<Arc<Collection>> {
        match self.catalog()?.collection(id) {
            Some(collection) => Ok(collection.clone()),
            None => bail!(NamespaceNotFound, "the collection has been dropped"),
        }
    }

    /// Returns once the change is applied here.
    pub async fn commit(&self, change: Change) -> Result<()> {
        self.commit_once(change, None).await
    }

    pub async fn commit_once(&self, change: Change, receipt: Option<Receipt>) -> Result<()> {
        let entry = Entry { change: Some(change), receipt };
        self.server.group.propose(self.term, entry.encode_to_vec().into()).await?;
        Ok(())
    }

    /// Runs a task until it is done or the term ends.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = Result<T>> + Send + 'static,
    ) -> JoinHandle<Result<T>> {
        let (mut leadership, term) = (self.server.group.watch_leadership(), self.term);
        self.server.host.spawn(async move {
            tokio::select! {
                biased;
                _ = leadership.wait_for(|leading| *leading != Some(term)) => Err(NotLeader { leader: None }.into()),
                result = task => result,
            }
        })
    }

    /// Serves a request in a task of its own. If the caller goes away, it stops only while it waits for a turn.
    pub async fn serve<T: Send + 'static, F>(&self, request: impl FnOnce(Leader) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        if let Some(stall) = self.server.group.stall() {
            bail!(OutOfDiskSpace, "the catalog cannot change until its disk has space: {stall}");
        }
        let (caller, _present) = watch::channel(());
        let task = self.spawn(request(Leader { caller: Some(caller), ..self.clone() }));
        match task.await.map_err(|error| error.try_into_panic()) {
            Ok(result) => result,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(_stopped)) => Err(NotLeader { leader: None }.into()),
        }
    }

    /// Waits for the namespace's turn and finishes any work that was left pending. Returns the collection as it then is.
    pub async fn turn(&self, namespace: &str) -> Result<(Turn, Option<Arc<Collection>>)> {
        let queued = self.server.turns.queue(namespace).lock_owned();
        let turn = match &self.caller {
            None => queued.await,
            Some(caller) => tokio::select! {
                biased;
                turn = queued => turn,
                () = caller.closed() => bail!(Interrupted, "the caller left while waiting for {namespace}"),
            },
        };
        if let Some(collection) = self.catalog()?.named(namespace) {
            self.finish(collection.id()).await?;
        }
        Ok((turn, self.catalog()?.named(namespace).cloned()))
    }

    /// As [`Self::turn`], by id. Returns `None` if the collection is gone.
    pub async fn turn_of(&self, id: u64) -> Result<Option<(Turn, Arc<Collection>)>> {
        // A collection can be renamed during the wait.
        while let Some(found) = self.catalog()?.collection(id) {
            if let (turn, Some(collection)) = self.turn(found.namespace()).await?
                && collection.id() == id
            {
                return Ok(Some((turn, collection)));
            }
        }
        Ok(None)
    }
}
