//! Hears the nodes' reports, and commits what the placement policy makes of them.
//!
//! Reports are kept only in the leader's memory. A new leader counts every node's silence from when it took over, so
//! a failover can delay a rebuild but never hasten one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use stipple_proto::{Members, NodeReport};
use stipple_rpc::{GroupId, NodeId};
use tokio::time::{sleep, timeout};

use crate::error::Result;
use crate::format::{Change, Receipt};
use crate::leader::Leader;
use crate::placement::{self, Sight};

const DEAD_NODE_SECONDS_DEFAULT: u32 = 300;
/// The time between a node's reports, and between plans.
const PERIOD: Duration = Duration::from_secs(1);
/// The same while replicas move, when each step waits for a report of the last.
pub const BUSY_PERIOD: Duration = Duration::from_millis(100);
/// How long the short period lasts after a change, so that work which is stuck does not keep it up.
const BUSY_TIME: Duration = Duration::from_secs(5);
/// A node that is silent for longer is not alive.
pub const SILENCE_MAX: Duration = Duration::from_secs(3);
/// A disk that spoils every copy gets a new one no more often than this.
const REBUILD_PAUSE: Duration = Duration::from_secs(10);
/// A shortage of disk that passes sooner than this moves no replica.
const SHORTAGE_PATIENCE: Duration = Duration::from_secs(15);

/// What the leader of one term has heard. Times are monotonic.
#[derive(Default)]
pub struct Reports {
    term: u64,
    listening_since: Duration,
    consulted_at: Duration,
    changed_at: Duration,
    /// Each node's last report and when it came, or when the node was first missed.
    nodes: BTreeMap<NodeId, (Duration, Option<Arc<NodeReport>>)>,
    made_at: BTreeMap<(GroupId, NodeId), Duration>,
    short_since: BTreeMap<NodeId, Duration>,
}

pub fn dead_node_seconds(members: &Members) -> u32 {
    if members.dead_node_seconds == 0 { DEAD_NODE_SECONDS_DEFAULT } else { members.dead_node_seconds }
}

impl Leader {
    fn with_reports<T>(&self, work: impl FnOnce(&mut Reports, Duration) -> T) -> T {
        let mut reports = self.server.reports.lock();
        let now = self.server.host.clock.monotonic();
        // A leader that was frozen has heard nothing for reasons of its own.
        if reports.term < self.term || now.saturating_sub(reports.consulted_at) > SILENCE_MAX {
            let term = reports.term.max(self.term);
            *reports = Reports { term, listening_since: now, changed_at: now, ..Reports::default() };
        }
        reports.consulted_at = now;
        work(&mut reports, now)
    }

    fn period(&self) -> Duration {
        self.with_reports(|reports, now| if now < reports.changed_at + BUSY_TIME { BUSY_PERIOD } else { PERIOD })
    }

    /// Returns the members as soon as they are newer than the node's, or nothing when its next report is due.
    pub async fn hear(&self, report: NodeReport) -> Result<Option<Members>> {
        let known = report.members_version;
        if self.catalog()?.members.nodes.iter().any(|node| node.id == report.node) {
            self.with_reports(|reports, now| reports.nodes.insert(report.node, (now, Some(Arc::new(report)))));
        }
        let mut version = self.server.machine.watch_members();
        _ = timeout(self.period(), version.wait_for(|version| *version > known)).await;
        let members = self.catalog()?.members.clone();
        Ok((members.version > known).then(|| Members::clone(&members)))
    }

    pub fn silence(&self, node: NodeId) -> Duration {
        self.with_reports(|reports, now| now.saturating_sub(reports.nodes.entry(node).or_insert((now, None)).0))
    }

    pub fn sight(&self, members: &Members) -> Sight {
        let dead_after = Duration::from_secs(dead_node_seconds(members).into()).max(SILENCE_MAX);
        self.with_reports(|reports, now| {
            reports.nodes.retain(|id, _| *id > members.last_node || members.nodes.iter().any(|node| node.id == *id));
            reports.made_at.retain(|_, made_at| now < *made_at + REBUILD_PAUSE);
            let mut sight = Sight { fresh: reports.made_at.keys().copied().collect(), ..Sight::default() };
            for node in &members.nodes {
                match reports.nodes.entry(node.id).or_insert((now, None)) {
                    (heard_at, _) if now > *heard_at + dead_after => _ = sight.dead.insert(node.id),
                    (heard_at, Some(report)) if now <= *heard_at + SILENCE_MAX => {
                        sight.reports.insert(node.id, report.clone());
                    }
                    _ => {}
                }
            }
            let short = sight.reports.values().filter(|report| report.short_of_disk).map(|report| report.node);
            reports.short_since = short.map(|node| (node, *reports.short_since.get(&node).unwrap_or(&now))).collect();
            let lasting = reports.short_since.iter().filter(|(_, since)| now >= **since + SHORTAGE_PATIENCE);
            sight.cramped = lasting.map(|(node, _)| *node).collect();
            sight
        })
    }

    /// Returns once every node has reported to this leader, or has had the time to.
    pub async fn await_reports(&self) -> Result<()> {
        loop {
            let members = self.catalog()?.members.clone();
            let is_new = self.with_reports(|reports, now| now < reports.listening_since + SILENCE_MAX);
            if !is_new || self.sight(&members).reports.len() == members.nodes.len() {
                return Ok(());
            }
            sleep(BUSY_PERIOD).await;
        }
    }

    /// Commits an edit of the present members. The caller holds `server.editing`.
    pub async fn commit_members(&self, mut members: Members, receipt: Option<Receipt>) -> Result<()> {
        let before = self.catalog()?.members.last_incarnation;
        self.with_reports(|reports, now| {
            reports.changed_at = now;
            for group in &members.groups {
                let made = group.replicas.iter().filter(|replica| replica.incarnation > before);
                reports.made_at.extend(made.map(|replica| ((group.id, replica.node), now)));
            }
        });
        members.version += 1;
        self.commit_once(Change::Members(members), receipt).await
    }

    /// Runs until the term ends.
    pub async fn reconcile(self) -> Result<()> {
        loop {
            self.await_reports().await?;
            let editing = self.server.editing.lock().await;
            let members = self.catalog()?.members.clone();
            let sight = self.sight(&members);
            let plan = placement::plan(&members, &sight);
            if !plan.steps.is_empty() {
                self.commit_members(plan.members, None).await?;
                plan.steps.iter().for_each(|step| tracing::info!("{step}"));
            }
            drop(editing);
            sleep(self.period()).await;
        }
    }
}
