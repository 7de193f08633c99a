//! One replica of the config server: it opens the catalog, answers requests while it leads, and starts the rounds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use futures_util::future::try_join4;
use parking_lot::Mutex;
use stipple_host::{Host, is_full};
use stipple_proto::config_request::Kind;
use stipple_proto::config_response::Kind as Answer;
use stipple_proto::{
    CollectionList, ConfigRequest, ConfigResponse, DatabaseInfo, DatabaseList, GetRoutes, Members, MigrationDecision,
    RoutesUpdate,
};
use stipple_replica::{Fault, Group, Replicas};
use stipple_rpc::{CONFIG_GROUP, Network, Service};
use tokio::sync::Semaphore;
use tokio::time::sleep;

use crate::accounts::Watchers;
use crate::balancer::{DRAINS_MAX, Outline};
use crate::error::Result;
use crate::files::FOLDER;
use crate::format::Change;
use crate::leader::{Leader, Turns};
use crate::machine::Machine;
use crate::placement::requests;
use crate::reconciler::Reports;
use crate::shown::ShownMigrations;

/// Keeps rounds that fail at once from spinning.
const RESTART_PAUSE: Duration = Duration::from_millis(100);
/// How often the stored catalog is read back.
const SCRUB_PAUSE: Duration = Duration::from_secs(60);

pub struct ConfigServer {
    pub(crate) host: Host,
    pub(crate) network: Arc<dyn Network>,
    pub(crate) group: Group,
    pub(crate) machine: Arc<Machine>,
    pub(crate) seed: Members,
    pub(crate) turns: Turns,
    /// Held from reading the members or the accounts until an edit of them has been applied.
    pub(crate) editing: tokio::sync::Mutex<()>,
    pub(crate) reports: Mutex<Reports>,
    pub(crate) watchers: Watchers,
    pub(crate) shown: ShownMigrations,
    pub(crate) drains: Semaphore,
    pub(crate) rounds: AtomicU64,
    /// For each collection that needed nothing from the balancer, how it looked then.
    pub(crate) settled: Mutex<BTreeMap<u64, Outline>>,
    /// The collections that every shard has dropped, and that the catalog is yet to forget.
    pub(crate) dropped: Mutex<BTreeSet<u64>>,
}

impl ConfigServer {
    /// Opens the replica that `replicas` has created, and registers it with the network. It runs until `replicas`
    /// closes it. `seed` becomes the catalog's members if the cluster has never started before.
    pub async fn start(
        host: Host,
        network: Arc<dyn Network>,
        replicas: &Replicas,
        seed: Members,
    ) -> Result<Arc<Self>, Fault> {
        let (disk, workers) = (host.disk.clone(), host.workers.clone());
        let machine = Arc::new(host.workers.blocking(move || Machine::open(disk, workers)).await?);
        let group = replicas.open(CONFIG_GROUP, machine.clone()).await?;
        let server = Arc::new(Self {
            host,
            network,
            group,
            machine,
            seed,
            turns: Turns::default(),
            editing: Default::default(),
            reports: Mutex::default(),
            watchers: Watchers::default(),
            shown: ShownMigrations::default(),
            drains: Semaphore::new(DRAINS_MAX),
            rounds: AtomicU64::default(),
            settled: Mutex::default(),
            dropped: Mutex::default(),
        });
        server.network.services().register(CONFIG_GROUP, server.clone());
        server.group.spawn(server.clone().lead());
        server.group.spawn(server.clone().scrub());
        Ok(server)
    }

    pub fn group(&self) -> &Group {
        &self.group
    }

    /// Removes the files of a replica that has been closed.
    pub async fn delete(host: &Host) -> std::io::Result<()> {
        let disk = host.disk.clone();
        host.workers.blocking(move || disk.remove_folder(FOLDER.as_ref())).await
    }

    async fn lead(self: Arc<Self>) {
        let mut leadership = self.group.watch_leadership();
        while leadership.wait_for(Option::is_some).await.is_ok() {
            if let Ok(leader) = Leader::confirm(self.clone()).await {
                // These end with the term, and the next term starts them again.
                let (balancing, placing) = (leader.clone().run_rounds(), leader.clone().reconcile());
                let (retiring, sweeping) = (leader.clone().retire_shards(), leader.clone().sweep_trash());
                _ = leader.spawn(try_join4(balancing, placing, retiring, sweeping)).await;
            }
            sleep(RESTART_PAUSE).await;
        }
    }

    async fn scrub(self: Arc<Self>) {
        loop {
            sleep(SCRUB_PAUSE).await;
            let machine = self.machine.clone();
            match self.host.workers.blocking(move || machine.scrub()).await {
                Err(error) if !is_full(&error) => return self.group.stop(error),
                _ => {}
            }
        }
    }
}

impl Service for ConfigServer {
    type Request = ConfigRequest;

    async fn handle(self: Arc<Self>, request: ConfigRequest) -> Result<ConfigResponse, stipple_rpc::Error> {
        let kind =
            request.kind.ok_or_else(|| stipple_rpc::Error::internal("this version does not know that request"))?;
        let answer = async { Leader::confirm(self).await?.answer(kind).await }.await;
        answer.map(|kind| ConfigResponse { kind }).map_err(|error| error.0)
    }
}

impl Leader {
    async fn answer(self, request: Kind) -> Result<Option<Answer>> {
        let done = |()| None;
        Ok(Some(match request {
            Kind::GetRoutes(get) => Answer::Routes(self.routes(get).await?),
            Kind::GetMembers(_) => Answer::Members(self.members()?),
            Kind::Report(report) => return Ok(self.hear(report).await?.map(Answer::Members)),
            Kind::GetAccounts(it) => Answer::Accounts(self.accounts(it).await?),
            Kind::SetAccounts(it) => return self.serve(|leader| leader.set_accounts(it)).await.map(done),
            Kind::GetStatus(_) => Answer::Status(self.status().await?),
            Kind::AddNode(it) => {
                let node = it.node.unwrap_or_default();
                Answer::Members(self.rearrange(move |old| requests::add_node(old, node.clone())).await?)
            }
            Kind::SetNodeLabels(it) => Answer::Members(
                self.rearrange(move |old| requests::label_node(old, &it.name, it.labels.clone())).await?,
            ),
            Kind::ConfineShard(it) => Answer::Members(
                self.rearrange(move |old| requests::confine_shard(old, &it.name, it.node_labels.clone())).await?,
            ),
            Kind::SetLeaderSite(it) => {
                Answer::Members(self.rearrange(move |old| requests::set_leader_site(old, &it.site, &it.shard)).await?)
            }
            Kind::SetShardZone(it) => Answer::Members(
                self.rearrange(move |old| requests::set_shard_zone(old, &it.shard, &it.zone, it.is_in)).await?,
            ),
            Kind::UpdateZoneRule(it) => return self.serve(|leader| leader.update_zone_rule(it)).await.map(done),
            Kind::ListZoneRules(_) => Answer::ZoneRules(self.catalog()?.list_zone_rules()),
            Kind::RemoveNode(it) => Answer::Removal(self.serve(|leader| leader.remove_node(it)).await?),
            Kind::AddShard(it) => Answer::Shard(self.serve(|leader| leader.add_shard(it)).await?),
            Kind::RemoveShard(it) => Answer::Removal(self.serve(|leader| leader.remove_shard(it)).await?),
            Kind::SetDeadNodeTime(it) => Answer::Members(
                self.rearrange(move |old| Ok(Members { dead_node_seconds: it.seconds, ..old.clone() })).await?,
            ),
            Kind::ListDatabases(_) => {
                let databases = self.catalog()?.databases.clone().into_iter();
                let databases = databases.map(|(name, primary_shard)| DatabaseInfo { name, primary_shard }).collect();
                Answer::Databases(DatabaseList { databases })
            }
            Kind::ListCollections(list) => {
                let catalog = self.catalog()?;
                let collections: Vec<_> = match list.name {
                    Some(name) => catalog.named(&format!("{}.{name}", list.database)).into_iter().collect(),
                    None => catalog.collections_in(&list.database).collect(),
                };
                let listed = collections.into_iter().filter(|it| !it.is_hidden() && !it.is_dropping());
                Answer::Collections(CollectionList { collections: listed.map(|it| it.record.info.clone()).collect() })
            }
            Kind::ListChunks(it) => Answer::Chunks(self.list_chunks(it)?),
            Kind::DecideMigration(it) => Answer::Decision(MigrationDecision { committed: self.decide(it).await? }),
            Kind::CreateCollection(it) => Answer::Routes(self.serve(|leader| leader.create_collection(it)).await?),
            Kind::ShardCollection(it) => Answer::Routes(self.serve(|leader| leader.shard_collection(it)).await?),
            Kind::RenameOver(it) => Answer::Routes(self.serve(|leader| leader.rename_over(it.collection_id)).await?),
            Kind::CreateIndexes(it) => Answer::Indexes(self.serve(|leader| leader.create_indexes(it)).await?),
            Kind::ModifyCollection(it) => Answer::Indexes(self.serve(|leader| leader.modify_collection(it)).await?),
            Kind::DropIndexes(it) => Answer::Indexes(self.serve(|leader| leader.drop_indexes(it)).await?),
            Kind::ControlBalancer(it) => Answer::Balancer(self.serve(|leader| leader.control_balancer(it)).await?),
            Kind::EnableSharding(it) => return self.serve(|leader| leader.enable_sharding(it)).await.map(done),
            Kind::SetChunkSize(it) => return self.serve(|leader| leader.set_chunk_size(it)).await.map(done),
            Kind::DropCollection(it) => {
                return self.serve(|leader| leader.drop_collection(it.collection_id, 0)).await.map(done);
            }
            Kind::KeepWatch(it) => Answer::Watch(self.clone().keep_watch(it.scope).await?),
            Kind::ListTrash(_) => Answer::Trash(self.list_trash()?),
            Kind::SetTrashRetention(it) => return self.commit(Change::TrashSeconds(it.seconds)).await.map(done),
            Kind::RestoreTrash(it) => return self.serve(|leader| leader.restore_trash(it)).await.map(done),
            Kind::PurgeTrash(it) => return self.serve(|leader| leader.purge_trash(it.collection_id)).await.map(done),
            Kind::RenameCollection(it) => return self.serve(|leader| leader.rename(it)).await.map(done),
            Kind::DropDatabase(it) => return self.serve(|leader| leader.drop_database(it)).await.map(done),
            Kind::SplitChunk(it) => return self.serve(|leader| leader.split_chunk(it)).await.map(done),
            Kind::Presplit(it) => return self.serve(|leader| leader.presplit(it)).await.map(done),
            Kind::MoveChunk(it) => return self.serve(|leader| leader.move_chunk(it)).await.map(done),
        }))
    }

    async fn routes(&self, request: GetRoutes) -> Result<RoutesUpdate> {
        let catalog = self.catalog()?;
        if let Some(id) = catalog.renamed_from(&request.namespace) {
            self.serve(|leader| async move { leader.turn_of(id).await.map(drop) }).await?;
        }
        let mut found = catalog.named(&request.namespace).cloned();
        found.take_if(|collection| self.server.dropped.lock().contains(&collection.id()));
        if found.as_ref().is_some_and(|collection| collection.is_in_flux()) {
            let namespace = request.namespace;
            found = self.serve(|leader| async move { Ok(leader.turn(&namespace).await?.1) }).await?;
        }
        let routes = found.map(|found| found.routes((found.id() == request.collection_id).then_some(request.version)));
        Ok(routes.unwrap_or_default())
    }
}
