//! A cluster on paused time whose one group replicates a list of numbers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_host::{Clock, Host, MemoryDisk, Workers};
use stipple_rpc::{GroupId, MemoryCluster, Network, NodeId, ReplicaId, node_of, replica_id};
use tokio::time::{Instant, sleep};

use crate::{
    Entry, Fault, Group, Limits, MemoryLog, NoSpace, NotLeader, Replicas, Snapshot, SnapshotFile, StateMachine,
};

pub const GROUP: GroupId = 1;

/// Small enough that a few dozen entries cause evictions, checkpoints and cuts.
pub const TIGHT: Limits = Limits {
    backlog_bytes_max: 1000,
    cache_bytes_max: 500,
    checkpoint_bytes: 2000,
    tail_bytes_max: 500,
    snapshot_piece_bytes_max: 100,
};

#[derive(Clone, Default)]
pub struct Numbers {
    index: u64,
    pub time_micros: u64,
    pub values: Vec<u64>,
}

#[derive(Default)]
pub struct List {
    pub current: Mutex<Numbers>,
    durable: Arc<Mutex<Numbers>>,
    pub installs: AtomicU64,
    /// Makes an install fail after it has become durable, as a crash at that moment would.
    pub fails_after_install: AtomicBool,
    pub fails_to_apply: AtomicBool,
    /// Makes checkpoints and installs fail for lack of space.
    pub is_full: AtomicBool,
}

pub fn encode(values: &[u64]) -> Bytes {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn decode(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect()
}

impl List {
    pub fn reopen(&self) -> Arc<Self> {
        let current = Mutex::new(self.durable.lock().clone());
        Arc::new(Self { current, durable: self.durable.clone(), ..Self::default() })
    }

    pub fn values(&self) -> Vec<u64> {
        self.current.lock().values.clone()
    }
}

impl StateMachine for List {
    fn applied_index(&self) -> u64 {
        self.current.lock().index
    }

    fn apply(&self, entries: &[Entry]) -> Result<(), Fault> {
        if self.fails_to_apply.load(Relaxed) {
            return Err("the disk is on fire".into());
        }
        let mut numbers = self.current.lock();
        for entry in entries {
            assert!(entry.index > numbers.index && entry.time_micros > numbers.time_micros);
            (numbers.index, numbers.time_micros) = (entry.index, entry.time_micros);
            numbers.values.extend(decode(&entry.data));
        }
        Ok(())
    }

    fn checkpoint(&self) -> Result<u64, Fault> {
        if self.is_full.load(Relaxed) {
            return Err(NoSpace.into());
        }
        let numbers = self.current.lock();
        *self.durable.lock() = numbers.clone();
        Ok(numbers.index)
    }

    fn snapshot(&self) -> Result<Snapshot, Fault> {
        let numbers = self.current.lock();
        let files =
            [("time", encode(&[numbers.time_micros])), ("empty", Bytes::new()), ("values", encode(&numbers.values))];
        let files =
            files.map(|(name, contents)| SnapshotFile { name: name.to_owned(), contents: Arc::new(contents.to_vec()) });
        Ok(Snapshot { index: numbers.index, files: files.into() })
    }

    fn install(&self, snapshot: Snapshot) -> Result<(), Fault> {
        if self.is_full.load(Relaxed) {
            return Err(NoSpace.into());
        }
        let mut files: BTreeMap<_, _> =
            snapshot.files.iter().map(|file| (&*file.name, decode(file.contents.bytes()))).collect();
        assert!(files["empty"].is_empty());
        let values = files.remove("values").unwrap();
        *self.current.lock() = Numbers { index: snapshot.index, time_micros: files["time"][0], values };
        self.checkpoint()?;
        self.installs.fetch_add(1, Relaxed);
        if self.fails_after_install.load(Relaxed) { Err("the power failed".into()) } else { Ok(()) }
    }
}

/// Can leap ahead of the node's timers, as a clock does for a process that was frozen.
pub struct LeapingClock {
    node: NodeId,
    started: Instant,
    pub leap: Mutex<Duration>,
}

impl Clock for LeapingClock {
    fn monotonic(&self) -> Duration {
        self.started.elapsed() + *self.leap.lock()
    }

    /// Each node's date is an hour behind the one before, and goes back at a restart.
    fn wall(&self) -> Duration {
        Duration::from_secs(3600 * (100 - self.node)) + self.monotonic()
    }
}

pub struct Member {
    pub replicas: Replicas,
    pub group: Group,
    pub list: Arc<List>,
    pub clock: Arc<LeapingClock>,
    pub network: Arc<dyn Network>,
    pub log: Arc<MemoryLog>,
}

impl Member {
    pub async fn fault(&self) -> String {
        self.group.stopped().await;
        self.group.status().fault.unwrap()
    }
}

pub struct Cluster {
    pub network: MemoryCluster,
    members: BTreeMap<NodeId, Member>,
    founders: Vec<NodeId>,
    last_incarnation: u32,
    /// The newest wish, and its version.
    wanted: (u64, Vec<ReplicaId>),
    non_voting: Vec<ReplicaId>,
    limits: Limits,
    seed: u64,
}

impl std::ops::Index<NodeId> for Cluster {
    type Output = Member;

    fn index(&self, node: NodeId) -> &Member {
        &self.members[&node]
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.members.keys().for_each(|&node| self.network.crash(node));
    }
}

impl Cluster {
    /// Node 1 is the preferred leader.
    pub async fn start(nodes: u64, limits: Limits) -> Self {
        Self::start_with(&vec![1; nodes as usize], limits, 0).await
    }

    pub async fn start_with(sync_millis: &[u64], limits: Limits, seed: u64) -> Self {
        let founders = (1..=sync_millis.len() as u64).collect();
        let (network, members, last_incarnation, wanted, non_voting) = Default::default();
        let mut cluster = Self { network, members, founders, last_incarnation, wanted, non_voting, limits, seed };
        for (node, &millis) in (1..).zip(sync_millis) {
            cluster.boot(node, MemoryLog::with_sync_time(Duration::from_millis(millis)), Arc::default()).await;
        }
        cluster
    }

    /// Loses whatever the node had not synced.
    pub async fn restart(&mut self, node: NodeId) {
        self.network.crash(node);
        self.boot(self[node].group.replica(), self[node].log.clone(), self[node].list.reopen()).await;
    }

    /// Starts an empty replica on a node that is new or wiped.
    pub async fn join(&mut self, node: NodeId) -> ReplicaId {
        self.last_incarnation += 1;
        let replica = replica_id(node, self.last_incarnation);
        self.boot(replica, MemoryLog::new(), Arc::default()).await;
        replica
    }

    pub fn want(&mut self, replicas: &[ReplicaId]) {
        self.want_with(replicas, &[]);
    }

    pub fn want_with(&mut self, voters: &[ReplicaId], non_voting: &[ReplicaId]) {
        (self.wanted, self.non_voting) = ((self.wanted.0 + 1, voters.to_vec()), non_voting.to_vec());
        self.members.values().for_each(|it| it.group.want(self.wanted.0, voters.to_vec(), non_voting.to_vec()));
    }

    /// Waits until the voters are the wanted ones, and the preferred one leads.
    pub async fn arrive(&self) {
        let (version, wanted) = &self.wanted;
        until(|| {
            let status = self[node_of(wanted[0])].group.status();
            let members = status.membership?;
            let is_exact = members.voters.len() == wanted.len() && members.learners.len() == self.non_voting.len();
            (status.serving && members.version == *version && is_exact).then_some(())
        })
        .await;
    }

    async fn boot(&mut self, replica: ReplicaId, log: Arc<MemoryLog>, list: Arc<List>) {
        let node = node_of(replica);
        let clock = Arc::new(LeapingClock { node, started: Instant::now(), leap: Mutex::default() });
        let host = Host::new(clock.clone(), Arc::new(MemoryDisk::default()), Workers::inline(), self.seed * 10 + node);
        let network = self.network.join(node, host.clone());
        let replicas = Replicas::start_with(host, network.clone(), log.clone(), self.limits);
        replicas.create(GROUP, replica, if replica == node { &self.founders } else { &[] }).await.unwrap();
        let group = replicas.open(GROUP, list.clone()).await.unwrap();
        group.want(self.wanted.0, self.wanted.1.clone(), self.non_voting.clone());
        self.members.insert(node, Member { replicas, group, list, clock, network, log });
    }

    /// The node that serves in the highest term, and that term.
    pub fn leader(&self) -> Option<(NodeId, u64)> {
        let leaders = self.members.iter().filter_map(|(&node, member)| Some((node, member.group.leadership().ok()?)));
        leaders.max_by_key(|&(_, term)| term)
    }

    pub async fn write(&self, value: u64) -> Result<u64, NotLeader> {
        let (node, term) = until(|| self.leader()).await;
        Ok(self[node].group.propose(term, encode(&[value])).await?.index)
    }

    pub async fn write_all(&self, values: std::ops::Range<u64>) {
        for value in values {
            self.write(value).await.unwrap();
        }
    }

    /// Waits until every wanted replica has applied all of the leader's log, and returns the list that they must share.
    pub async fn converge(&self) -> Vec<u64> {
        let wanted = [&self.wanted.1[..], &self.non_voting].concat();
        let is_wanted = |member: &&Member| self.wanted.0 == 0 || wanted.contains(&member.group.replica());
        let members = || self.members.values().filter(is_wanted);
        let leader = until(|| {
            let (leader, _) = self.leader()?;
            let last = self[leader].group.status().last_index.max(self[leader].group.status().applied_index);
            members().all(|member| member.group.status().applied_index == last).then_some(leader)
        })
        .await;
        let values = self[leader].list.values();
        members().for_each(|member| assert_eq!(member.list.values(), values));
        values
    }

    pub fn assert_no_fault(&self) {
        self.members.values().for_each(|member| assert_eq!(member.group.status().fault, None));
    }
}

pub async fn until<T>(mut found: impl FnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(value) = found() {
            return value;
        }
        sleep(Duration::from_millis(5)).await;
    }
    panic!("it did not happen within 30 seconds");
}
