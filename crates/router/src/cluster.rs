//! The router's picture of the cluster: how to reach each group, and cached routes for each collection. That a
//! collection is missing is never cached, because no shard would ever correct it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::RwLock;
use stipple_config::{Routes, ShardId, View};
use stipple_document::{Code, Error, Result};
use stipple_proto::{
    CollectionInfo, ConfigRequest, CreateCollection, DropCollection, GetMembers, ListCollections, Members,
    RoutesUpdate, ShardRequest, config_request, config_response, shard_request, shard_response,
};
use stipple_rpc::{CONFIG_GROUP, GroupClient, Network, NodeId};
use tokio::sync::Semaphore;

use crate::namespace::Namespace;
use crate::replicas::Replicas;

/// Takes the wanted kind out of a response.
macro_rules! answer_of {
    ($module:ident::$variant:ident, $kind:expr) => {
        match $kind {
            Some(stipple_proto::$module::Kind::$variant(answer)) => Ok(answer),
            _ => Err(stipple_document::Error::new(
                stipple_document::Code::InternalError,
                concat!("a node's answer is not of the kind ", stringify!($variant)),
            )),
        }
    };
}
pub(crate) use answer_of;

/// Why one attempt at a request came to nothing.
#[derive(Debug)]
pub enum Setback {
    /// Worth another attempt, with fresh routes.
    Stale,
    Failed(Error),
}

impl Setback {
    /// For a cursor that has handed out documents, and so cannot start again.
    pub fn into_error(self) -> Error {
        match self {
            Setback::Stale => {
                Error::new(Code::CursorKilled, "a shard has lost its part of the cursor; run the query again")
            }
            Setback::Failed(error) => error,
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Setback {
        Setback::Failed(error)
    }
}

impl From<stipple_rpc::Error> for Setback {
    fn from(error: stipple_rpc::Error) -> Setback {
        match error {
            stipple_rpc::Error::Stale => Setback::Stale,
            error => Setback::Failed(client_error(error)),
        }
    }
}

pub fn client_error(error: stipple_rpc::Error) -> Error {
    match error {
        stipple_rpc::Error::Failure { code, message } => Error::new(Code(code), message),
        error => Error::new(Code::HostUnreachable, error.to_string()),
    }
}

pub async fn ask_config(config: &GroupClient, kind: config_request::Kind) -> Result<Option<config_response::Kind>> {
    Ok(config.call(ConfigRequest { kind: Some(kind) }).await.map_err(client_error)?.response.kind)
}

pub struct Cluster {
    network: Arc<dyn Network>,
    config: GroupClient,
    roster: RwLock<Roster>,
    collections: RwLock<HashMap<String, Arc<Collection>>>,
    fetches: AtomicU64,
}

/// The shards, as of one version of the members.
#[derive(Default)]
struct Roster {
    version: u64,
    shards: BTreeMap<ShardId, Shard>,
    /// How many voting replicas the shard with the fewest is meant to have.
    replicas_min: Option<usize>,
}

#[derive(Clone)]
pub struct Shard {
    pub name: Arc<str>,
    pub client: GroupClient,
    pub replicas: Arc<Replicas>,
    /// Has no permits, and is closed when the shard leaves the cluster.
    membership: Arc<Semaphore>,
}

/// One version of a collection's routes, with the way to each shard that they name.
pub struct Collection {
    pub routes: Routes,
    shards: BTreeMap<ShardId, Shard>,
    /// The number of the fetch that brought it, or zero.
    fetch: u64,
    /// Held while this version is being replaced, so that the config server is asked once for all who wait.
    replacing: tokio::sync::Mutex<()>,
}

impl Shard {
    /// Asks the shard's leader. A call to another node leaves at once, and a local one runs when it is polled.
    pub fn call(
        &self,
        kind: shard_request::Kind,
    ) -> impl Future<Output = Result<Option<shard_response::Kind>, Setback>> + use<> {
        let call = self.client.call(ShardRequest { kind: Some(kind) });
        let membership = self.membership.clone();
        async move {
            // A removed shard never has a leader again. Its keys and retry records are with their new owners.
            tokio::select! {
                biased;
                reply = call => Ok(reply?.response.kind),
                _ = membership.acquire() => Err(Setback::Stale),
            }
        }
    }

    pub fn is_removed(&self) -> bool {
        self.membership.is_closed()
    }

    /// Makes one attempt on one node, such as that which holds a cursor or a pin.
    pub fn call_node(
        &self,
        node: NodeId,
        kind: shard_request::Kind,
    ) -> impl Future<Output = Result<Option<shard_response::Kind>, stipple_rpc::Error>> + use<> {
        let call = self.client.call_node(node, ShardRequest { kind: Some(kind) });
        async move { Ok(call.await?.kind) }
    }
}

impl Collection {
    pub fn id(&self) -> u64 {
        self.routes.collection.id
    }

    pub fn shard(&self, shard: ShardId) -> &Shard {
        &self.shards[&shard]
    }
}

impl Cluster {
    pub fn new(network: Arc<dyn Network>, config_nodes: Vec<NodeId>) -> Cluster {
        let config = GroupClient::new(network.clone(), CONFIG_GROUP, config_nodes);
        Cluster { network, config, roster: RwLock::default(), collections: RwLock::default(), fetches: 0.into() }
    }

    pub fn node(&self) -> NodeId {
        self.network.node()
    }

    pub fn node_name(&self, node: NodeId) -> String {
        self.network.directory().name(node)
    }

    pub async fn config(&self, kind: config_request::Kind) -> Result<Option<config_response::Kind>> {
        ask_config(&self.config, kind).await
    }

    /// Asks who is in the cluster, and learns the way to every shard.
    pub async fn members(&self) -> Result<Members> {
        let members =
            answer_of!(config_response::Members, self.config(config_request::Kind::GetMembers(GetMembers {})).await?)?;
        self.learn_members(&members);
        Ok(members)
    }

    pub fn learn_members(&self, members: &Members) {
        let mut roster = self.roster.write();
        if members.version < roster.version {
            return;
        }
        let mut former = std::mem::replace(&mut *roster, Roster { version: members.version, ..Roster::default() });
        for group in &members.groups {
            if group.id == CONFIG_GROUP {
                self.config.set_replicas(group.nodes.clone());
                continue;
            }
            let shard = former.shards.remove(&group.id).unwrap_or_else(|| Shard {
                name: group.name.as_str().into(),
                client: GroupClient::new(self.network.clone(), group.id, group.nodes.clone()),
                replicas: Arc::default(),
                membership: Arc::new(Semaphore::new(0)),
            });
            shard.client.set_replicas(group.nodes.clone());
            shard.replicas.learn(group, &members.nodes);
            roster.shards.insert(group.id, shard);
            let replicas = group.nodes.len() - group.replicas.iter().filter(|it| it.leaving || it.non_voting).count();
            roster.replicas_min = Some(roster.replicas_min.map_or(replicas, |fewest| fewest.min(replicas)));
        }
        former.shards.values().for_each(|removed| removed.membership.close());
    }

    pub fn members_version(&self) -> u64 {
        self.roster.read().version
    }

    pub fn known_shard(&self, id: ShardId) -> Option<Shard> {
        self.roster.read().shards.get(&id).cloned()
    }

    /// `None` if the cluster has no such shard.
    pub async fn shard(&self, id: ShardId) -> Result<Option<Shard>> {
        if self.known_shard(id).is_none() {
            self.members().await?;
        }
        Ok(self.known_shard(id))
    }

    pub async fn shard_named(&self, name: &str) -> Result<ShardId> {
        let find = || self.roster.read().shards.iter().find(|(_, shard)| &*shard.name == name).map(|(&id, _)| id);
        if find().is_none() {
            self.members().await?;
        }
        find().ok_or_else(|| Error::new(Code::ShardNotFound, format!("there is no shard named '{name:.100}'")))
    }

    /// How many voting replicas every shard has, at least.
    pub async fn replicas_min(&self) -> Result<usize> {
        if self.roster.read().replicas_min.is_none() {
            self.members().await?;
        }
        Ok(self.roster.read().replicas_min.unwrap_or(0))
    }

    /// In name order. An empty name stands for every database.
    pub async fn collections_in(&self, database: &str) -> Result<Vec<CollectionInfo>> {
        self.list(ListCollections { database: database.to_owned(), name: None }).await
    }

    pub async fn list(&self, request: ListCollections) -> Result<Vec<CollectionInfo>> {
        let list = config_request::Kind::ListCollections(request);
        Ok(answer_of!(config_response::Collections, self.config(list).await?)?.collections)
    }

    pub fn cached(&self, namespace: &Namespace) -> Option<Arc<Collection>> {
        self.collections.read().get(namespace.as_str()).cloned()
    }

    /// How many fetches of routes have begun. They are numbered from 1.
    pub fn fetches(&self) -> u64 {
        self.fetches.load(SeqCst)
    }

    /// The collection as the config server has it now.
    pub async fn fresh(&self, namespace: &Namespace) -> Result<Option<Arc<Collection>>> {
        let fetch = self.fetches.fetch_add(1, SeqCst) + 1;
        let known = self.cached(namespace);
        let known = known.as_ref().map(|known| &known.routes);
        let request = config_request::Kind::GetRoutes(Routes::request(namespace.as_str(), known));
        let update = answer_of!(config_response::Routes, self.config(request).await?)?;
        if update.collection.is_none() {
            self.forget(namespace);
        }
        self.learn(known, update, fetch).await
    }

    /// [`Cluster::fresh`], for a command that has no meaning without the collection.
    pub async fn existing(&self, namespace: &Namespace) -> Result<Arc<Collection>> {
        let collection = self.fresh(namespace).await?.ok_or_else(|| missing(namespace))?;
        View::refuse(&collection.routes.collection).map(|()| collection)
    }

    /// Something newer than `stale`. Another request may have fetched it already, but not in the first `fetches`.
    pub async fn replace(
        &self,
        namespace: &Namespace,
        stale: &Arc<Collection>,
        fetches: u64,
    ) -> Result<Option<Arc<Collection>>> {
        let _turn = stale.replacing.lock().await;
        match self.cached(namespace) {
            Some(cached) if !Arc::ptr_eq(&cached, stale) && cached.fetch > fetches => Ok(Some(cached)),
            _ => self.fresh(namespace).await,
        }
    }

    /// Makes the collection unless it exists, and says whether this call made it. A `temporary` one has a name of its
    /// own until it is renamed over `namespace`.
    pub async fn create(
        &self,
        namespace: &Namespace,
        request_id: u64,
        temporary: bool,
    ) -> Result<(Arc<Collection>, bool)> {
        let request = CreateCollection { request_id, temporary, ..CreateCollection::default() };
        let (collection, created) = self.create_with(namespace, request).await?;
        View::refuse(&collection.routes.collection).map(|()| (collection, created))
    }

    /// [`Cluster::create`], for a request that has all but its namespace.
    pub async fn create_with(
        &self,
        namespace: &Namespace,
        request: CreateCollection,
    ) -> Result<(Arc<Collection>, bool)> {
        namespace.check_creatable()?;
        let request = CreateCollection { namespace: namespace.to_string(), ..request };
        let update =
            answer_of!(config_response::Routes, self.config(config_request::Kind::CreateCollection(request)).await?)?;
        let created = update.created;
        Ok((self.learn(None, update, 0).await?.ok_or_else(|| missing(namespace))?, created))
    }

    /// Drops a collection. The future borrows nothing, so it can outlive a request.
    pub fn drop_collection(&self, collection_id: u64) -> impl Future<Output = Result<()>> + use<> {
        let kind = Some(config_request::Kind::DropCollection(DropCollection { collection_id }));
        let call = self.config.call(ConfigRequest { kind });
        async move { call.await.map(drop).map_err(client_error) }
    }

    pub fn forget(&self, namespace: &Namespace) {
        self.collections.write().remove(namespace.as_str());
    }

    pub fn forget_all(&self) {
        self.collections.write().clear();
    }

    fn removed_shard(&self, id: ShardId) -> Shard {
        let membership = Arc::new(Semaphore::new(0));
        membership.close();
        Shard {
            name: format!("removed shard {id}").into(),
            client: GroupClient::of(self.network.clone(), id),
            replicas: Arc::default(),
            membership,
        }
    }

    async fn learn(&self, known: Option<&Routes>, update: RoutesUpdate, fetch: u64) -> Result<Option<Arc<Collection>>> {
        let Some(routes) = Routes::updated(known, update)? else { return Ok(None) };
        let mut shards = BTreeMap::new();
        let ids: Vec<ShardId> = routes.chunks.shards().map(|(id, _)| id).collect();
        for id in ids {
            // Routes that name a shard which has since been removed are merely stale, as the first call finds out.
            shards.insert(id, self.shard(id).await?.unwrap_or_else(|| self.removed_shard(id)));
        }
        let learnt = Arc::new(Collection { routes, shards, fetch, replacing: Default::default() });
        let mut collections = self.collections.write();
        let cached = collections.entry(learnt.routes.collection.namespace.clone()).or_insert_with(|| learnt.clone());
        // Answers can overtake each other.
        if cached.id() != learnt.id() || cached.routes.version <= learnt.routes.version {
            *cached = learnt;
        }
        Ok(Some(cached.clone()))
    }
}

pub fn missing(namespace: &Namespace) -> Error {
    Error::new(Code::NamespaceNotFound, format!("ns not found: collection {namespace} does not exist"))
}
