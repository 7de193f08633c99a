//! Updates and deletes of many documents.
//!
//! Matches are found on a pinned table, without holding up other writers, and then changed in order of identity, a
//! bounded entry at a time. Each entry records the identities that it covered and this shard's counts so far. No
//! identity in the record is touched again, whichever attempt, leader or shard goes on from there.

use std::sync::Arc;

use stipple_document::{Key, KeyRange};
use stipple_proto::{RetryId, ShardError, StatementOutcome, WriteRequest, WriteStatement};
use stipple_query::scan::Morsels;
use stipple_store::Table;

use crate::Shard;
use crate::change::{Action, Change, Identity};
use crate::error::{Result, STALE, refusal};
use crate::insert::failed;
use crate::lane::Turn;
use crate::records::{SessionRecord, StatementRecord, tally_of};
use crate::spans::KeySet;
use crate::standing::{Standing, keys_of};
use crate::statement::{Draft, Statement};
use crate::write::{ENTRY_BYTES_MAX, ENTRY_STATEMENTS_MAX, LIGHT_STATEMENTS_MAX};

/// A match, and its place in the order.
type Candidate = (Key, Identity);

/// Where a statement stands at the start of a turn.
struct Progress {
    standing: Arc<Standing>,
    table: Arc<Table>,
    record: StatementRecord,
    /// The identities that this shard has yet to cover.
    remaining: KeySet,
}

impl Shard {
    pub(crate) async fn write_many(
        &self,
        request: &WriteRequest,
        retry: &RetryId,
        statement: &WriteStatement,
    ) -> Result<StatementOutcome> {
        let statement = match refusal(Statement::parse(statement))? {
            Ok(parsed) => parsed,
            // No attempt could get further, so there is nothing to record.
            Err(error) => return Ok(failed(statement.id, error)),
        };
        let start = Progress::read(&mut self.turn(request.collection).await?, request, retry, &statement)?;
        let candidates = if start.is_done() { Ok(Vec::new()) } else { refusal(self.candidates(&start, &statement))? };
        drop(start);
        let mut rest = candidates.as_deref().map_err(ShardError::clone);
        loop {
            let mut turn = self.turn(request.collection).await?;
            let mut progress = Progress::read(&mut turn, request, retry, &statement)?;
            if progress.is_done() {
                turn.confirm().await?;
                return Ok(progress.record.outcome);
            }
            let mut draft = Draft::new(progress.table.clone());
            let long = rest.as_ref().is_ok_and(|rest| rest.len() > LIGHT_STATEMENTS_MAX);
            if let Ok(candidates) = rest {
                rest =
                    refusal(self.heavy_if(long, || self.advance(&mut progress, &statement, candidates, &mut draft)))?;
            }
            if let Err(error) = &rest {
                (progress.record.outcome.error, progress.record.settled) = (Some(error.clone()), true);
            }
            let outcome = progress.record.outcome.clone();
            let mut record = SessionRecord::new(retry);
            record.add(progress.record);
            turn.commit(Change::write(draft.effects, record)).await?;
            if !rest.as_ref().is_ok_and(|rest| !rest.is_empty()) {
                return Ok(outcome);
            }
        }
    }

    fn candidates(
        &self,
        Progress { table, remaining, .. }: &Progress,
        statement: &Statement,
    ) -> Result<Vec<Candidate>> {
        let morsels = Morsels::new(table, &statement.filter)?;
        self.heavy_if(morsels.len() > 1, || {
            let mut candidates = Vec::new();
            for morsel in 0..morsels.len() {
                morsels.visit_documents(morsel, |document| {
                    let identity = Identity::of(table, document);
                    let place = identity.place();
                    candidates.extend(remaining.contains(&place).then_some((place, identity)));
                    Ok(())
                })?;
            }
            candidates.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
            Ok(candidates)
        })
    }

    /// Takes one entry's worth of candidates, and returns the others. If a document fails, those before it still count.
    fn advance<'a>(
        &self,
        Progress { standing, table, record, remaining }: &mut Progress,
        statement: &Statement,
        mut candidates: &'a [Candidate],
        draft: &mut Draft,
    ) -> Result<&'a [Candidate]> {
        let tally = tally_of(&mut record.outcome.tallies, self.group.id());
        for _ in 0..ENTRY_STATEMENTS_MAX {
            let Some((place, identity)) = candidates.first().filter(|_| draft.effect_bytes < ENTRY_BYTES_MAX) else {
                break;
            };
            // Since the scan, another attempt may have covered the document, or another write changed it.
            if remaining.contains(place)
                && let Some(before) =
                    statement.matching(table, table.find(&Key::from_bytes(&identity.key), identity.id())?)?
            {
                let action = statement.edit(table, before.as_doc())?;
                tally.matched += 1;
                tally.modified += u64::from(matches!(action, Some(Action::Put(_))));
                action.into_iter().for_each(|action| draft.push(action));
            }
            candidates = &candidates[1..];
        }
        let end = candidates.first().map_or_else(Key::max, |(next, _)| next.clone());
        let covered = remaining.intersection(&KeySet::new(vec![KeyRange { start: Key::MIN, end }]));
        record.done = record.done.union(&covered);

        let unmatched = candidates.is_empty() && record.outcome.tallies.iter().all(|tally| tally.matched == 0);
        if unmatched && statement.request.upsert {
            // This looks once more, now that no other write can slip in before the insert.
            let once = statement.run_once(draft, standing, &self.host)?;
            let tally = tally_of(&mut record.outcome.tallies, self.group.id());
            (tally.matched, tally.modified) = (once.matched, once.modified);
            (record.outcome.upserted, record.settled) = (once.upserted, true);
        }
        Ok(candidates)
    }
}

impl Progress {
    fn read(turn: &mut Turn, request: &WriteRequest, retry: &RetryId, statement: &Statement) -> Result<Progress> {
        let standing = turn.admit(request.ownership_version)?;
        let table = turn.table()?;
        let WriteStatement { id, ranges, .. } = statement.request;
        let known = turn.record(retry)?.and_then(|known| known.statement(*id).cloned());
        let record = known.unwrap_or_else(|| StatementRecord::claimed(*id, 0));
        let mut remaining = keys_of(&statement.filter, table.layout()).intersection(&standing.owned);
        if !ranges.is_empty() {
            remaining = remaining.intersection(&KeySet::from_wire(ranges));
        }
        remaining = remaining.without(&record.done);
        if standing.freezes(|| remaining.clone()) {
            return Err(STALE);
        }
        Ok(Progress { standing, table, record, remaining })
    }

    fn is_done(&self) -> bool {
        self.record.settled || self.remaining.is_empty()
    }
}
