//! Runs a write's statements, each at most once.
//!
//! A statement's record is read and its outcome proposed within one turn, so of two attempts the second always sees
//! the first. Misses and failures are recorded too: otherwise an attempt that was delayed on its way could still take
//! effect after the client had been told that nothing happened.

use std::sync::Arc;

use stipple_proto::{RecallRequest, RecallResponse, RetryId, StatementOutcome, WriteRequest, WriteResponse};
use stipple_query::Scope;

use crate::Shard;
use crate::change::Change;
use crate::error::{Result, STALE, refusal};
use crate::insert::failed;
use crate::lane::Turn;
use crate::records::{SessionRecord, StatementRecord};
use crate::reservation::Footprint;
use crate::rules::Rules;
use crate::service::required;
use crate::statement::{Draft, Statement};

/// Bounds on one entry, and so on how long other writers wait for their turn.
pub const ENTRY_STATEMENTS_MAX: usize = 1024;
pub const ENTRY_BYTES_MAX: usize = 1 << 20;
/// More statements than this in one turn count as long work.
pub const LIGHT_STATEMENTS_MAX: usize = 32;

impl Shard {
    pub(crate) async fn write(&self, request: &WriteRequest) -> Result<WriteResponse> {
        let retry = required(request.retry.as_ref())?;
        if request.statements.is_empty() {
            return self.insert(request, retry).await;
        }
        let (mut outcomes, mut time_micros) = (Vec::with_capacity(request.statements.len()), 0);
        while let Some(next) = request.statements.get(outcomes.len())
            && !outcomes.last().is_some_and(|last| stops(request, last))
        {
            if !outcomes.is_empty() {
                stipple_query::poll()?;
            }
            if next.multi && request.check_only {
                outcomes.push(again(next.id));
                break;
            } else if next.multi {
                outcomes.push(Box::pin(self.write_many(request, retry, next, &mut time_micros)).await?);
            } else {
                time_micros = time_micros.max(self.write_singles(request, retry, &mut outcomes).await?);
            }
        }
        if time_micros == 0 {
            time_micros = self.machine.state().applied_time_micros;
        }
        Ok(WriteResponse { outcomes, time_micros, ..Default::default() })
    }

    /// Takes one turn at the next single-document statements, and returns the time of its entry. If it has to give
    /// way, it adds no outcome and returns 0.
    async fn write_singles(
        &self,
        request: &WriteRequest,
        retry: &RetryId,
        outcomes: &mut Vec<StatementOutcome>,
    ) -> Result<u64> {
        let mut turn = self.writing_turn(request.collection).await?;
        let done = outcomes.len();
        let long = request.statements.len() - done > LIGHT_STATEMENTS_MAX;
        let (change, rules) = self.heavy_if(long, || self.evaluate(&mut turn, request, retry, outcomes))?;
        let footprint = || Footprint::of_effects(&change.effects, Rules::unique_of(&rules));
        if let Some(lapse) = turn.lane.reservations.obstacle(retry, footprint) {
            outcomes.truncate(done);
            Box::pin(turn.give_way(retry, lapse)).await;
            return Ok(0);
        }
        let goes_on = request.statements.get(outcomes.len()).is_some_and(|next| !next.multi)
            && !outcomes.last().is_some_and(|last| stops(request, last));
        if !goes_on && !request.check_only {
            turn.release(retry);
        }
        turn.commit(change).await
    }

    /// Evaluates as many of the next single-document statements as fit in one entry, and says under which rules.
    fn evaluate(
        &self,
        turn: &mut Turn,
        request: &WriteRequest,
        retry: &RetryId,
        outcomes: &mut Vec<StatementOutcome>,
    ) -> Result<(Change, Option<Arc<Rules>>)> {
        let standing = turn.admit(request.ownership_version)?;
        let known = turn.record(retry)?;
        let shortage = turn.shortage(retry);
        let table = turn.table()?;
        let rules = self.rules(&standing, table.layout())?;
        if request.check_only {
            let footprint = Footprint::of_statements(&request.statements, Rules::unique_of(&rules));
            if !turn.lane.reservations.reserve(retry, footprint, shortage.clone()) {
                outcomes.push(again(request.statements[outcomes.len()].id));
                return Ok((Change::default(), rules));
            }
        }
        let mut draft = Draft::new(table, shortage, rules, self.machine.records(&standing));
        let mut record = SessionRecord::new(retry);
        let scope = Scope::decode(&request.scope);
        let singles = request.statements[outcomes.len()..].iter().take_while(|statement| !statement.multi);
        for (count, statement) in (1..).zip(singles) {
            if count % LIGHT_STATEMENTS_MAX == 0 {
                stipple_query::poll()?;
            }
            let outcome = match known.as_ref().and_then(|known| known.statement(statement.id)) {
                Some(earlier) if earlier.settled => earlier.outcome.clone(),
                Some(earlier) if (1..earlier.claim).contains(&statement.claim) => again(statement.id),
                _ => {
                    let run = Statement::parse(statement, &scope)
                        .and_then(|parsed| parsed.run_once(&mut draft, &standing, &self.host));
                    let outcome = refusal(run)?.unwrap_or_else(|error| failed(statement.id, error));
                    record.add(match outcome.again {
                        // The router now looks elsewhere, so a late copy of this attempt must not run.
                        true => StatementRecord::claimed(statement.id, statement.claim.saturating_add(1)),
                        false => StatementRecord::settled(outcome.clone()),
                    });
                    outcome
                }
            };
            // A check keeps nothing between turns, so it takes only one.
            let full = !request.check_only && (count == ENTRY_STATEMENTS_MAX || draft.effect_bytes >= ENTRY_BYTES_MAX);
            let ends = full || stops(request, &outcome);
            outcomes.push(outcome);
            if ends {
                break;
            }
        }
        Ok((if request.check_only { Change::default() } else { Change::write(draft.effects, record) }, draft.rules))
    }

    pub(crate) async fn recall(&self, request: RecallRequest) -> Result<RecallResponse> {
        let retry = required(request.retry.as_ref())?;
        let turn = self.writing_turn(request.collection).await?;
        // A promise made during a freeze would not reach the recipient.
        if !turn.admit(request.ownership_version)?.frozen.is_empty() {
            return Err(STALE);
        }
        let known = turn.record(retry)?;
        let earlier = known.as_ref().and_then(|known| known.statement(request.statement));
        let outcome = earlier.filter(|earlier| earlier.settled).map(|earlier| earlier.outcome.clone());
        let promised = earlier.map_or(0, |earlier| earlier.claim);
        let mut record = SessionRecord::new(retry);
        if outcome.is_none() && request.claim > promised {
            record.add(StatementRecord::claimed(request.statement, request.claim));
        }
        turn.commit(Change::write(Vec::new(), record)).await?;
        Ok(RecallResponse { outcome, claim: promised.max(request.claim) })
    }
}

fn stops(request: &WriteRequest, outcome: &StatementOutcome) -> bool {
    request.ordered && outcome.error.is_some() || (request.ordered || request.check_only) && outcome.again
}

pub fn again(id: u32) -> StatementOutcome {
    StatementOutcome { id, again: true, ..Default::default() }
}
