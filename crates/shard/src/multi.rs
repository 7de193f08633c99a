//! Updates and deletes of many documents.
//!
//! Matches are found on a pinned table, without holding up other writers, and then changed in order of identity, a
//! bounded entry at a time. Each entry records the identities that it covered and this shard's counts so far. No
//! identity in the record is touched again, whichever attempt, leader or shard goes on from there. So the work may be
//! interrupted between any two entries, and a scan may keep only the first matches and leave the rest to the next.

use std::sync::Arc;

use stipple_document::{Key, KeyRange};
use stipple_proto::{RetryId, ShardError, StatementOutcome, WriteRequest, WriteStatement};
use stipple_query::Hint;
use stipple_query::Scope;
use stipple_query::scan::Ahead;
use stipple_store::Table;

use crate::Shard;
use crate::change::{Action, Change};
use crate::error::{Result, STALE, refusal};
use crate::insert::failed;
use crate::lane::Turn;
use crate::matches::{Candidate, Matches, Window};
use crate::records::{SessionRecord, StatementRecord, tally_of};
use crate::reservation::Footprint;
use crate::rules::Rules;
use crate::spans::KeySet;
use crate::standing::{Standing, keys_of};
use crate::statement::{Draft, Statement};
use crate::write::{ENTRY_BYTES_MAX, LIGHT_STATEMENTS_MAX};

/// Where a statement stands at the start of a turn.
struct Progress {
    standing: Arc<Standing>,
    table: Arc<Table>,
    record: StatementRecord,
    /// The identities that this shard has yet to cover.
    remaining: KeySet,
}

impl Shard {
    /// Sets `time_micros` with each entry that it makes.
    pub(crate) async fn write_many(
        &self,
        request: &WriteRequest,
        retry: &RetryId,
        statement: &WriteStatement,
        time_micros: &mut u64,
    ) -> Result<StatementOutcome> {
        let statement = match refusal(Statement::parse(statement, &Scope::decode(&request.scope)))? {
            Ok(parsed) => parsed,
            // No attempt could get further, so there is nothing to record.
            Err(error) => return Ok(failed(statement.id, error)),
        };
        let mut found = None;
        loop {
            let mut matches = match found.take() {
                Some(matches) => Ok(matches),
                None => {
                    let mut turn = self.writing_turn(request.collection).await?;
                    let start = Progress::read(&mut turn, request, retry, &statement)?;
                    if start.is_done() {
                        turn.confirm().await?;
                        return Ok(start.record.outcome);
                    }
                    drop(turn);
                    self.find_matches(&start, &statement)
                }
            };
            let window = matches.as_mut().map_err(|error| error.clone()).and_then(Matches::next_window);
            let window = refusal(window.map_err(Into::into))?;
            if let Some(outcome) = self.write_window(request, retry, &statement, window, time_micros).await? {
                return Ok(outcome);
            }
            found = matches.ok().filter(|matches| !matches.is_spent());
        }
    }

    fn find_matches(&self, start: &Progress, statement: &Statement) -> stipple_document::Result<Matches> {
        let follow = |hint: Hint| hint.follow(&start.table, &statement.filter, statement.near.is_some());
        let hinted = Hint::of_statement(&statement.request.hint)?.map(follow).transpose()?;
        let (table, filter) = hinted.as_ref().map_or((&start.table, &statement.filter), |it| (&it.table, &it.filter));
        statement.near.as_ref().map(|near| near.resolved(table, filter)).transpose()?;
        Matches::scan(table, filter, &start.remaining, &self.host)
    }

    /// Returns the outcome, unless there are matches beyond the window.
    async fn write_window(
        &self,
        request: &WriteRequest,
        retry: &RetryId,
        statement: &Statement<'_>,
        window: Result<Window, ShardError>,
        time_micros: &mut u64,
    ) -> Result<Option<StatementOutcome>> {
        let mut taken = 0;
        loop {
            let mut turn = self.writing_turn(request.collection).await?;
            stipple_query::poll()?;
            let mut progress = Progress::read(&mut turn, request, retry, statement)?;
            if progress.is_done() {
                turn.confirm().await?;
                return Ok(Some(progress.record.outcome));
            }
            let rules = self.rules(&progress.standing, progress.table.layout())?;
            let mut draft =
                Draft::new(progress.table.clone(), self.shortage(), rules, self.machine.records(&progress.standing));
            let advanced = match &window {
                Ok(Window { candidates, end }) => {
                    let rest = &candidates[taken..];
                    let advance = || self.advance(&mut progress, statement, rest, end, &mut draft);
                    refusal(self.heavy_if(rest.len() > LIGHT_STATEMENTS_MAX, advance))?
                }
                Err(error) => Err(error.clone()),
            };
            let footprint = || Footprint::of_effects(&draft.effects, Rules::unique_of(&draft.rules));
            if let Some(lapse) = turn.lane.reservations.obstacle(retry, footprint) {
                turn.give_way(retry, lapse).await;
                continue;
            }
            match advanced {
                Ok(count) => taken += count,
                Err(error) => (progress.record.outcome.error, progress.record.settled) = (Some(error), true),
            }
            let (outcome, settled) = (progress.record.outcome.clone(), progress.record.settled);
            let mut record = SessionRecord::new(retry);
            record.add(progress.record);
            *time_micros = turn.commit(Change::write(draft.effects, record)).await?;
            match window.as_ref().ok().filter(|_| !settled) {
                Some(window) if taken < window.candidates.len() => {}
                Some(window) if window.end < Key::max() => return Ok(None),
                _ => return Ok(Some(outcome)),
            }
        }
    }

    /// Takes one entry's worth of candidates, and says how many. If a document fails, those before it still count.
    fn advance(
        &self,
        Progress { standing, table, record, remaining }: &mut Progress,
        statement: &Statement,
        candidates: &[Candidate],
        window_end: &Key,
        draft: &mut Draft,
    ) -> Result<usize> {
        let tally = tally_of(&mut record.outcome.tallies, self.group.id());
        // Since the scan, another attempt may have covered a document, or another write changed it.
        let mut found = Vec::with_capacity(candidates.len());
        for (number, (_, identity)) in candidates.iter().enumerate().filter(|(_, (place, _))| remaining.contains(place))
        {
            found.extend(table.find(&Key::from_bytes(&identity.key), identity.id())?.map(|row| (number, row)));
        }
        // Documents are many times quicker to build together.
        let (mut documents, mut rest) = (Ahead::default(), &found[..]);
        while !rest.is_empty() && draft.effect_bytes < ENTRY_BYTES_MAX {
            let before = documents.take(table, rest.iter().map(|&(_, row)| row))?;
            if statement.filter.still_matches(before)? {
                let action = statement.edit(table, before, &self.host)?;
                let modifies = matches!(action, Some(Action::Put(_)));
                action.into_iter().try_for_each(|action| draft.push(statement, Some(before), action))?;
                tally.matched += 1;
                tally.modified += u64::from(modifies);
            }
            rest = &rest[1..];
        }
        let taken = rest.first().map_or(candidates.len(), |&(number, _)| number);
        let end = candidates.get(taken).map_or(window_end, |(next, _)| next).clone();
        let is_last = end == Key::max();
        let covered = remaining.intersection(&KeySet::new(vec![KeyRange { start: Key::MIN, end }]));
        record.done = record.done.union(&covered);

        let unmatched = is_last && record.outcome.tallies.iter().all(|tally| tally.matched == 0);
        if unmatched && statement.request.upsert {
            // This looks once more, now that no other write can slip in before the insert.
            let once = statement.run_once(draft, standing, &self.host)?;
            let tally = tally_of(&mut record.outcome.tallies, self.group.id());
            (tally.matched, tally.modified) = (once.matched, once.modified);
            (record.outcome.upserted, record.settled) = (once.upserted, true);
        }
        Ok(taken)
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
