//! Finds a replica that serves a read as the client prefers, by offering it to each in turn.

use std::collections::BTreeMap;
use std::time::Duration;

use stipple_document::{Code, Error};
use stipple_proto::shard_request::Kind;
use stipple_proto::{MapReduceRequest, ReadRequest, ReadTerms, ReplicaRole, ShardRequest, shard_response};
use stipple_rpc::Error as CallError;
use tokio::time::Instant;

use crate::Router;
use crate::cluster::{Setback, Shard};
use crate::preference::{Mode, Preference};
use crate::routing::Backoff;

/// As long as a mongos looks for a member that fits.
const PATIENCE: Duration = Duration::from_secs(15);
/// Enough to follow a hint to the leader, and not to sit out an election.
const LEADER_PATIENCE: Duration = Duration::from_millis(100);
/// How long a replica may take to catch up before the next is tried. It grows with the time that the search has taken.
const WAIT_MIN: Duration = Duration::from_millis(500);
const LEADER_WAIT: Duration = Duration::from_secs(30);

type Answer = Option<shard_response::Kind>;

struct Search<'a> {
    router: &'a Router,
    shard: &'a Shard,
    preference: &'a Preference,
    request: &'a Kind,
    /// Why each that was asked has not served.
    refusals: BTreeMap<String, String>,
}

/// `request` is a read or a map-reduce.
pub async fn call(router: &Router, shard: &Shard, preference: &Preference, request: &Kind) -> Result<Answer, Setback> {
    let mut search = Search { router, shard, preference, request, refusals: BTreeMap::new() };
    if preference.mode == Mode::Primary {
        return match shard.call(search.offer(ReplicaRole::Leader, LEADER_WAIT)).await {
            Err(Setback::Failed(error)) if error.code == Code::FailedToSatisfyReadPreference => {
                search.refusals.insert("the primary".to_owned(), error.message);
                Err(search.failure())
            }
            outcome => outcome,
        };
    }
    let (begun, mut backoff, mut has_fresh_members) = (Instant::now(), Backoff::default(), false);
    loop {
        if let Some(outcome) = search.round(WAIT_MIN.max(begun.elapsed())).await {
            return Ok(outcome?);
        } else if shard.is_removed() {
            return Err(Setback::Stale);
        }
        let is_hopeless = search.refusals.is_empty();
        if is_hopeless && !has_fresh_members {
            router.cluster.members().await?;
            has_fresh_members = true;
        } else if is_hopeless || begun.elapsed() >= PATIENCE {
            return Err(search.failure());
        }
        backoff.pause().await;
    }
}

impl Search<'_> {
    /// Tries once each replica that the mode allows. `None` means that all have refused.
    async fn round(&mut self, wait: Duration) -> Option<Result<Answer, CallError>> {
        let (router, shard, mode) = (self.router, self.shard, self.preference.mode);
        if mode == Mode::PrimaryPreferred
            && let Some(outcome) = self.ask_leader(wait).await
        {
            return Some(outcome);
        }
        let (own, role) =
            (router.cluster.node(), if mode == Mode::Nearest { ReplicaRole::Any } else { ReplicaRole::Follower });
        for node in shard.replicas.candidates(self.preference, &router.host, &shard.client, own) {
            self.give_way_if(node == own).await;
            let outcome = shard.call_node(node, self.offer(role, wait)).await;
            if let Some(outcome) = self.unless_refused(outcome, || router.cluster.node_name(node)) {
                return Some(outcome);
            }
        }
        if mode == Mode::SecondaryPreferred { self.ask_leader(wait).await } else { None }
    }

    async fn ask_leader(&mut self, wait: Duration) -> Option<Result<Answer, CallError>> {
        self.give_way_if(self.shard.client.leader() == self.router.cluster.node()).await;
        let request = ShardRequest { kind: Some(self.offer(ReplicaRole::Leader, wait)) };
        let outcome = self.shard.client.call_within(request, LEADER_PATIENCE).await;
        self.unless_refused(outcome.map(|reply| reply.response.kind), || "the primary".to_owned())
    }

    /// A call to this node runs when it is polled, so the calls to other shards must leave first.
    async fn give_way_if(&self, is_local: bool) {
        if is_local && !matches!(self.request, Kind::Read(ReadRequest { partial: false, .. })) {
            tokio::task::yield_now().await;
        }
    }

    fn offer(&self, role: ReplicaRole, wait: Duration) -> Kind {
        let Preference { is_causal, staleness_max_seconds, .. } = *self.preference;
        let mut request = self.request.clone();
        let (Kind::Read(ReadRequest { terms, .. }) | Kind::MapReduce(MapReduceRequest { terms, .. })) = &mut request
        else {
            unreachable!("only reads have a preference")
        };
        let wait_millis = wait.as_millis().try_into().unwrap_or(u32::MAX);
        *terms = Some(ReadTerms { role: role.into(), is_causal, staleness_max_seconds, wait_millis });
        request
    }

    fn unless_refused(
        &mut self,
        outcome: Result<Answer, CallError>,
        name: impl FnOnce() -> String,
    ) -> Option<Result<Answer, CallError>> {
        let reason = match outcome {
            Err(CallError::Failure { code, message }) if Code(code) == Code::FailedToSatisfyReadPreference => message,
            Err(CallError::NotLeader { .. }) => "cannot serve now".to_owned(),
            Err(CallError::Unreachable(cause) | CallError::Stopped(cause)) => format!("is unavailable ({cause})"),
            outcome => return Some(outcome),
        };
        self.refusals.insert(name(), reason);
        None
    }

    fn failure(&self) -> Setback {
        let mut message = format!("no replica of {} meets the read preference {}", self.shard.name, self.preference);
        message.extend(self.refusals.iter().map(|(name, reason)| format!("; {name} {reason}")));
        Error::new(Code::FailedToSatisfyReadPreference, message).into()
    }
}
