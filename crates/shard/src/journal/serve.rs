//! A shard's side of change streams: marks in its log, and the events of a scope.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use stipple_document::{Docs, Writer, bail};
use stipple_proto::journal::{Place, is_in_scope};
use stipple_proto::{ChangesRequest, ChangesResponse, MarkRequest, MarkResponse, Watch};
use tokio::time::{Instant, timeout_at};

use super::events::{self, Images};
use super::row::{self, Row, Scan};
use super::{ANNOUNCEMENTS, Mark};
use crate::Shard;
use crate::change::Change;
use crate::error::Result;

/// The longest that one request waits for an event, so that a deposed leader soon finds out.
const WAIT_MAX: Duration = Duration::from_secs(1);
/// A stream that was given events this lately may want more, so it keeps the shard from being removed.
const READER_PATIENCE: Duration = Duration::from_secs(5);

impl Shard {
    pub(crate) async fn mark(&self, request: MarkRequest) -> Result<MarkResponse> {
        let MarkRequest { reach_micros, watches, announcement, lists_last_changes } = request;
        self.group.read_barrier().await?;
        self.keep_watches(&watches).await?;
        if announcement.is_some() {
            self.group.raise_clock(reach_micros + 1);
            self.enter(Some(Mark { announcement, ..Mark::default() })).await?;
        }
        self.reach(reach_micros).await?;
        let state = self.machine.state();
        let mut last_changes = if lists_last_changes { state.journals.watches() } else { Vec::new() };
        for Watch { scope, lost_micros, .. } in &mut last_changes {
            let ledger = &state.journals.ledger;
            let kept = ledger.contents.values().filter_map(|contents| contents.last_in(scope));
            *lost_micros = kept.fold(ledger.watches[scope].since_micros, u64::max);
        }
        Ok(MarkResponse { time_micros: state.applied_time_micros, last_changes })
    }

    /// Returns once these scopes are recorded for at least as long as they ask.
    pub(crate) async fn keep_watches(&self, watches: &[Watch]) -> Result<()> {
        let watches: Vec<Watch> = {
            let state = self.machine.state();
            let kept_until = |watch: &Watch| {
                let known = state.journals.ledger.watches.get(&watch.scope);
                known.map_or(state.applied_time_micros, |known| known.until_micros)
            };
            watches.iter().filter(|watch| watch.until_micros > kept_until(watch)).cloned().collect()
        };
        if watches.is_empty() { Ok(()) } else { self.enter(Some(Mark { watches, ..Mark::default() })).await }
    }

    /// Returns once every entry up to this time is applied, and no other can follow.
    pub(crate) async fn reach(&self, time_micros: u64) -> Result<()> {
        if self.machine.state().applied_time_micros < time_micros {
            self.group.raise_clock(time_micros);
            self.enter(None).await?;
        }
        Ok(())
    }

    /// Commits an entry that changes no collection, and so needs no turn.
    pub(super) async fn enter(&self, mark: Option<Mark>) -> Result<()> {
        let change = Change { collection: ANNOUNCEMENTS, mark: mark.map(Box::new), ..Change::default() };
        self.group.propose(self.group.leadership()?, change.encode_to_vec().into()).await?;
        Ok(())
    }

    pub(crate) async fn changes(&self, request: ChangesRequest) -> Result<ChangesResponse> {
        let deadline = Instant::now() + Duration::from_millis(request.wait_millis.into()).min(WAIT_MAX);
        self.group.read_barrier().await?;
        self.reach(request.reach_micros).await?;
        let (mut after, waiters) = (Place::from_bytes(&request.after), self.machine.waiters.of(&request.scope));
        loop {
            let recorded = pin!(waiters.notified());
            let response = self.read_changes(&request, after)?;
            if !response.events.is_empty() {
                *self.streamed_at.lock() = Some(Instant::now());
            }
            if !response.events.is_empty() || response.has_more || Instant::now() >= deadline {
                return Ok(response);
            }
            after = Place::from_bytes(&response.through);
            _ = timeout_at(deadline, recorded).await;
        }
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.streamed_at.lock().is_some_and(|at| at.elapsed() < READER_PATIENCE)
    }

    fn read_changes(&self, request: &ChangesRequest, after: Place) -> Result<ChangesResponse> {
        let (mut scans, end) = self.scans(&request.scope, after)?;
        let share = scans.len();
        let batches = scans.iter_mut().map(|scan| scan.next(share, &self.host)).collect::<Result<Vec<_>>>()?;
        let through = scans.iter().map(|scan| scan.after).fold(end, Place::min);
        let is_event = |row: &Row| {
            let is_watched =
                [Some(row.namespace), row.to].into_iter().flatten().any(|it| is_in_scope(it, &request.scope));
            is_watched && row.place <= through && row.place.is_of(self.group.id())
        };
        let rows = batches.iter().flat_map(|batch| Docs::trusted(&batch.bytes)).map(Row::of);
        let mut rows: Vec<Row> = rows.filter(is_event).collect();
        rows.sort_by_key(|row| row.place);
        let images = Images { after: request.shows_after, before: request.shows_before };
        let mut bytes = Vec::with_capacity(2 * batches.iter().map(|batch| batch.bytes.len()).sum::<usize>());
        for row in rows {
            let mut event = Writer::after(bytes);
            events::write(&row, images, event.put("_id", row::id(row.place)));
            bytes = event.into_buffer();
        }
        let has_more = through < end;
        Ok(ChangesResponse { events: bytes.into(), through: Bytes::copy_from_slice(&through.to_bytes()), has_more })
    }

    /// The journals that have later events in the scope, and the place up to which they are complete.
    fn scans(&self, scope: &str, after: Place) -> Result<(Vec<Scan>, Place)> {
        let state = self.machine.state();
        let (ledger, end) = (&state.journals.ledger, Place::end_of(state.applied_time_micros).max(after));
        let since_micros = ledger.watches.get(scope).map_or(state.applied_time_micros, |watched| watched.since_micros);
        if after < Place::end_of(since_micros) {
            bail!(
                ChangeStreamHistoryLost,
                "the change stream cannot start there: the changes since then have expired, or came before the first \
                 watch. One shard has them from {} s after 1970",
                since_micros.div_ceil(1_000_000)
            );
        }
        let has_later = |last_micros: u64| Place::end_of(last_micros) > after;
        let later = ledger.contents.iter().filter(|(_, contents)| contents.last_in(scope).is_some_and(has_later));
        let tables = later.filter_map(|(&collection, _)| state.journals.table(collection));
        Ok((tables.map(|table| Scan::new(table.clone(), after, end)).collect(), end))
    }
}
