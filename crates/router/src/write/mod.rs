//! Applies a batch of writes exactly once, in rounds. A round splits what is left by shard and sends the parts at
//! once; whatever a shard finds stale goes into the next round under the same statement ids.
//!
//! An ordered round that spans shards is first checked on all of them, which costs no sync, and then cut after the
//! first statement that would fail. Each shard reserves what its check relied on until the write arrives. Only if a
//! reservation is lost, as in a failover, can another client's write make a statement fail after later ones were
//! applied on other shards. The reply then counts them, and its error says so.

mod alone;
mod inserts;
mod report;
mod round;
mod statement;

use std::collections::{BTreeSet, VecDeque};

use futures_util::future::{join, join_all};
use stipple_config::{Routes, ShardId};
use stipple_document::{Code, Result};
use stipple_proto::{RetryId, WriteRequest, WriteResponse, shard_request};

pub use self::inserts::Inserts;
pub use self::report::Report;
use self::round::{Part, Place, Round};
pub use self::statement::Statement;
use crate::cluster::{Collection, Setback, answer_of};
use crate::identifiers::Retry;
use crate::request::Request;
use crate::routing::Aim;
use crate::{cluster_time, views};

/// One for each part of a round.
type Answers = Vec<Result<WriteResponse, Setback>>;

/// The statements of one command. A statement's id is its position.
pub enum Work {
    Inserts(Inserts),
    /// One that did not parse fails in its turn.
    Statements(Vec<Result<Statement>>),
}

impl Work {
    fn len(&self) -> usize {
        match self {
            Work::Inserts(inserts) => inserts.len(),
            Work::Statements(statements) => statements.len(),
        }
    }

    fn may_insert(&self) -> bool {
        match self {
            Work::Inserts(_) => true,
            Work::Statements(statements) => statements.iter().flatten().any(|statement| statement.wire.upsert),
        }
    }

    fn statement(&self, id: u32) -> Option<&Result<Statement>> {
        match self {
            Work::Inserts(_) => None,
            Work::Statements(statements) => Some(&statements[id as usize]),
        }
    }

    fn place(&self, id: u32, routes: &Routes) -> Result<Place> {
        match self {
            Work::Inserts(inserts) => inserts.with_document(id, |row| inserts::owner(row, routes)).map(Place::Shard),
            Work::Statements(statements) => Ok(statements[id as usize].as_ref().map_err(Clone::clone)?.place(routes)),
        }
    }

    fn request(&self, ids: &[u32]) -> WriteRequest {
        match self {
            Work::Inserts(inserts) => inserts.request(ids),
            Work::Statements(statements) => {
                let parsed = ids.iter().flat_map(|&id| &statements[id as usize]);
                WriteRequest {
                    scope: parsed.clone().next().map(|first| first.scope.encode()).unwrap_or_default().into(),
                    statements: parsed.map(|statement| statement.wire.clone()).collect(),
                    ..Default::default()
                }
            }
        }
    }

    /// Runs on the collection that a command names, under that command's retry id.
    pub async fn run_for(&self, request: &Request<'_>, ordered: bool) -> Result<Report> {
        let namespace = request.namespace()?;
        let aim = Aim::new(request.router, &namespace, self.may_insert()).await;
        self.run_unless_view(aim, ordered, &Retry::of(request).id).await
    }

    /// A view fails each statement and not the command, so that a bulk write can still report its other writes.
    pub async fn run_unless_view(&self, aim: Result<Aim<'_>>, ordered: bool, retry: &RetryId) -> Result<Report> {
        let refusal = match aim {
            Err(error) if views::is_refusal(&error) => error,
            aim => return self.run(aim?, ordered, retry).await,
        };
        let mut report = Report::default();
        (0..if ordered { 1 } else { self.len() as u32 }).for_each(|id| report.fail(id, refusal.clone()));
        Ok(report)
    }

    /// A failure of one statement is in the report. An error means that any part of the batch may have been applied.
    pub async fn run(&self, aim: Aim<'_>, ordered: bool, retry: &RetryId) -> Result<Report> {
        let pending = (0..self.len() as u32).collect();
        let mut run =
            Run { work: self, aim, ordered, retry, pending, outbid: BTreeSet::new(), report: Report::default() };
        while !run.pending.is_empty() {
            run.round().await?;
            if ordered && let Some(stop) = run.report.first_error() {
                run.pending.retain(|&id| id < stop);
            }
        }
        run.report.finish(ordered);
        Ok(run.report)
    }
}

struct Run<'a> {
    work: &'a Work,
    aim: Aim<'a>,
    ordered: bool,
    retry: &'a RetryId,
    /// Ascending.
    pending: VecDeque<u32>,
    /// Statements that an earlier attempt has claimed, so that they too need a claim.
    outbid: BTreeSet<u32>,
    report: Report,
}

impl Run<'_> {
    async fn round(&mut self) -> Result<()> {
        let Some(collection) = self.aim.collection.clone() else {
            if self.work.may_insert() {
                return Err(crate::cluster::missing(self.aim.namespace));
            }
            for id in self.pending.drain(..) {
                if let Some(Err(error)) = self.work.statement(id) {
                    self.report.fail(id, error.clone());
                    if self.ordered {
                        break;
                    }
                }
            }
            return Ok(());
        };
        let known_owners = match self.work {
            Work::Inserts(inserts) => inserts.known_owners(&collection.routes),
            Work::Statements(_) => Vec::new(),
        };
        let place = |id| match known_owners.get(id as usize) {
            _ if self.outbid.contains(&id) => Ok(Place::Alone),
            Some(&shard) => Ok(Place::Shard(shard)),
            None => self.work.place(id, &collection.routes),
        };
        // Updates and deletes may touch the same documents, so they keep their order even if failures stop nothing.
        let keeps_order = self.ordered || matches!(self.work, Work::Statements(_));
        let Round { parts, alone, refused } = Round::take(&mut self.pending, keeps_order, place);
        // No shard sees a document that does not fit the shard key, so none would say that the key is out of date.
        if refused.iter().any(|(_, error)| error.code == Code::ShardKeyNotFound) && !self.aim.is_refreshed() {
            let taken = parts.into_iter().flat_map(|part| part.ids).chain(alone);
            self.put_back(taken.chain(refused.into_iter().map(|(id, _)| id)).collect());
            return self.aim.again().await;
        }
        refused.into_iter().for_each(|(id, error)| self.report.fail(id, error));
        if !self.write_parts(&collection, parts).await? {
            self.aim.again().await?;
        }
        for id in alone {
            let Some(Ok(statement)) = self.work.statement(id) else {
                unreachable!("only a parsed statement runs alone")
            };
            let outcome = Box::pin(alone::run(&mut self.aim, statement, self.retry)).await?;
            self.report.record(outcome);
            self.aim.progressed();
        }
        Ok(())
    }

    /// Puts back what is left undone. Returns false if the routes must be refreshed.
    async fn write_parts(&mut self, collection: &Collection, mut parts: Vec<Part>) -> Result<bool> {
        let (mut undone, mut is_fresh, answers) = if self.ordered && parts.len() > 1 {
            Box::pin(self.check_and_send(collection, &mut parts)).await?
        } else {
            (Vec::new(), true, self.send(collection, &parts, false).await)
        };
        for (part, answer) in parts.iter().zip(answers) {
            match answer {
                Ok(answer) => {
                    self.absorb(part, answer, &mut undone);
                    self.aim.progressed();
                }
                Err(Setback::Stale) => {
                    undone.extend(&part.ids);
                    is_fresh = false;
                }
                Err(Setback::Failed(error)) => return Err(error),
            }
        }
        self.put_back(undone);
        Ok(is_fresh)
    }

    /// Cuts `parts` after the first statement that would fail, and writes them. Returns what was cut off, whether the
    /// routes held, and the answers.
    async fn check_and_send(
        &self,
        collection: &Collection,
        parts: &mut Vec<Part>,
    ) -> Result<(Vec<u32>, bool, Answers)> {
        let (mut end, mut is_fresh, mut failure, mut reserved) = (u32::MAX, true, None, Vec::new());
        for (part, answer) in parts.iter().zip(self.send(collection, parts, true).await) {
            match answer {
                Ok(answer) => {
                    let stop = answer.outcomes.iter().find(|outcome| outcome.error.is_some() || outcome.again);
                    // The statement that would fail goes too, as the last, so that its failure is recorded.
                    end = end.min(stop.map_or(u32::MAX, |stop| stop.id + 1));
                    reserved.push(part.shard);
                }
                Err(Setback::Stale) => (end, is_fresh) = (0, false),
                Err(Setback::Failed(error)) => (end, failure) = (0, Some(error)),
            }
        }
        let undone = round::cut(parts, end);
        // An empty write ends the reservation of a shard that has nothing left to do in this round.
        reserved.retain(|&shard| parts.iter().all(|part| part.shard != shard));
        let release = |&shard: &ShardId| send(collection, shard, self.retry, WriteRequest::default());
        let releases: Vec<_> = reserved.iter().map(release).collect();
        let (_, answers) = join(join_all(releases), self.send(collection, parts, false)).await;
        failure.map_or(Ok((undone, is_fresh, answers)), Err)
    }

    fn put_back(&mut self, mut ids: Vec<u32>) {
        ids.sort_unstable();
        ids.into_iter().rev().for_each(|id| self.pending.push_front(id));
    }

    fn absorb(&mut self, part: &Part, answer: WriteResponse, undone: &mut Vec<u32>) {
        match self.work {
            Work::Inserts(_) => self.report.record_inserts(&part.ids, &answer),
            Work::Statements(_) => undone.extend(&part.ids[answer.outcomes.len()..]),
        }
        for outcome in answer.outcomes {
            if outcome.again {
                self.outbid.insert(outcome.id);
                undone.push(outcome.id);
            } else {
                self.report.record(outcome);
            }
        }
    }

    async fn send(&self, collection: &Collection, parts: &[Part], check_only: bool) -> Answers {
        let send = |part: &Part| {
            let request = WriteRequest { ordered: self.ordered, check_only, ..self.work.request(&part.ids) };
            send(collection, part.shard, self.retry, request)
        };
        match parts {
            [only] => vec![send(only).await],
            several => join_all(several.iter().map(send)).await,
        }
    }
}

fn send(
    collection: &Collection,
    shard: ShardId,
    retry: &RetryId,
    mut request: WriteRequest,
) -> impl Future<Output = Result<WriteResponse, Setback>> + use<> {
    request.collection = collection.id();
    request.ownership_version = collection.routes.shard_version(shard);
    request.retry = Some(retry.clone());
    let is_empty = request.documents.is_empty() && request.columns.is_empty() && request.statements.is_empty();
    let writes = !request.check_only && !is_empty;
    let call = collection.shard(shard).call(shard_request::Kind::Write(request));
    async move {
        let answer = answer_of!(shard_response::Written, call.await?)?;
        if writes {
            cluster_time::note_written(answer.time_micros);
        }
        Ok(answer)
    }
}
