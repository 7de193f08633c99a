//! Inserts. A large batch is checked and encoded as segments before its turn, on the guess that no `_id` is taken.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use stipple_document::{Code, Error, Key, Value, Writer, bail};
use stipple_proto::{RetryId, ShardError, StatementOutcome, WriteRequest, WriteResponse};
use stipple_store::{Layout, Table, ids_rise};

use crate::Shard;
use crate::change::{Change, Effect};
use crate::error::{Result, STALE, to_wire};
use crate::lane::Turn;
use crate::records::{SessionRecord, StatementRecord};
use crate::reservation::Footprint;
use crate::rows::{Rows, SEGMENT_BYTES_MIN};
use crate::standing::Standing;
use crate::write::again;

/// Failures that may befall every document of a batch are explained only this many times.
const MESSAGES_MAX: usize = 100;
/// A reply has no room to explain more.
const DUPLICATES_EXPLAINED_MAX: usize = 10_000;

/// What can be known of a batch without looking at the table.
struct Batch<'a> {
    request: &'a WriteRequest,
    standing: Arc<Standing>,
    layout: Arc<Layout>,
    rows: &'a Rows<'a>,
    ids: Vec<Value<'a>>,
    /// By position.
    failures: BTreeMap<usize, ShardError>,
    /// The effects of inserting every document, if the batch is large and none has failed yet.
    encoded: Option<Vec<Effect>>,
}

impl Shard {
    pub(crate) async fn insert(&self, request: &WriteRequest, retry: &RetryId) -> Result<WriteResponse> {
        self.group.leadership()?;
        let rows = Rows::of(request)?;
        let mut prepared = None;
        loop {
            let batch = match prepared.take() {
                Some(batch) => batch,
                None => {
                    let (standing, table) = self.pin(request.collection, request.ownership_version)?;
                    Batch::prepare(request, &rows, standing, table)?
                }
            };
            let mut turn = self.writing_turn(request.collection).await?;
            if !Arc::ptr_eq(&turn.admit(request.ownership_version)?, &batch.standing) {
                continue;
            }
            if !request.check_only
                && let Some(lapse) = turn.lane.reservations.obstacle(retry, || batch.footprint())
            {
                Box::pin(turn.give_way(retry, lapse)).await;
                prepared = Some(batch);
                continue;
            }
            let (change, response) = batch.evaluate(&mut turn, retry)?;
            turn.commit(change).await?;
            return Ok(response);
        }
    }
}

impl<'a> Batch<'a> {
    fn prepare(
        request: &'a WriteRequest,
        rows: &'a Rows,
        standing: Arc<Standing>,
        table: Arc<Table>,
    ) -> Result<Batch<'a>> {
        let (ids, listed, layout) = (rows.ids()?, &request.document_ids, table.layout().clone());
        if !listed.is_empty() && (listed.len() != ids.len() || !listed.is_sorted()) {
            bail!(InternalError, "an insert needs one rising statement id for each document");
        }
        // A batch that is sent again would be encoded for nothing.
        let is_worth_encoding =
            rows.bytes() >= SEGMENT_BYTES_MIN && !request.check_only && table.find_id(ids[0])?.is_none();
        drop(table);
        let mut failures = BTreeMap::new();
        rows.check(&standing, &layout, |position, fit| {
            match fit {
                Err(error) if failures.len() < MESSAGES_MAX => _ = failures.insert(position, to_wire(error)),
                // Each message would go into the log, and stay in the retry record.
                Err(error) => _ = failures.insert(position, unexplained(error.code)),
                Ok(key) if standing.frozen.contains(&key) => return Err(STALE),
                Ok(key) if standing.owned.contains(&key) => {}
                Ok(_) => {
                    let id = ids[position];
                    bail!(InternalError, "the document with _id {id} was sent to a shard that does not own it")
                }
            }
            Ok(())
        })?;
        if !ids_rise(&ids) {
            let mut seen = HashSet::with_capacity(ids.len());
            for (position, &id) in ids.iter().enumerate() {
                let key = || rows.with_document(position, |document| layout.key_of(document));
                let mut name = if request.by_identity { key() } else { Key::MIN };
                name.push(id);
                if !failures.contains_key(&position) && !seen.insert(name) {
                    failures.insert(position, unexplained(Code::DuplicateKey));
                }
            }
        }
        let encoded = (is_worth_encoding && failures.is_empty()).then(|| rows.encode(None, &layout));
        Ok(Batch { request, standing, layout, rows, ids, failures, encoded })
    }

    fn footprint(&self) -> Footprint {
        Footprint::of_ids(self.ids.iter().copied())
    }

    fn statement_id(&self, position: usize) -> u32 {
        let counted = self.request.first_document_id.saturating_add(position as u32);
        self.request.document_ids.get(position).copied().unwrap_or(counted)
    }

    fn evaluate(mut self, turn: &mut Turn, retry: &RetryId) -> Result<(Change, WriteResponse)> {
        let request = self.request;
        let known = turn.record(retry)?;
        let shortage = turn.shortage(retry);
        if !request.check_only {
            turn.release(retry);
        } else if !turn.lane.reservations.reserve(retry, self.footprint(), shortage.clone()) {
            return Ok((
                Change::default(),
                WriteResponse { outcomes: vec![again(self.statement_id(0))], ..Default::default() },
            ));
        }
        let table = turn.table()?;
        let mut taken = Vec::new();
        for position in table.existing_ids(&self.ids)? {
            if !request.by_identity || self.rows.with_document(position, |row| table.find_identity(row))?.is_some() {
                taken.push(position);
            }
        }
        let mut taken = taken.into_iter().peekable();

        let mut record = SessionRecord::new(retry);
        let mut response = WriteResponse::default();
        let mut accepted = Vec::with_capacity(self.ids.len());
        for position in 0..self.ids.len() {
            let (id, is_taken) = (self.statement_id(position), taken.next_if_eq(&position).is_some());
            let failure = known.as_ref().and_then(|known| recorded_failure(known, id)).unwrap_or_else(|| {
                let failure = self.failures.remove(&position).or(is_taken.then(|| unexplained(Code::DuplicateKey)));
                let failure = failure.or_else(|| shortage.as_ref().map(|shortage| unexplained(shortage.code)));
                match &failure {
                    None => {
                        record.inserted.push(id);
                        accepted.push(position as u32);
                    }
                    Some(error) if error.code == Code::DuplicateKey.0 => record.duplicates.push(id),
                    Some(error) if error.code == Code::OutOfDiskSpace.0 => record.turned_away.push(id),
                    Some(error) => record.add(StatementRecord::settled(failed(id, error.clone()))),
                }
                failure
            });
            let Some(mut error) = failure else {
                response.inserted += 1;
                continue;
            };
            if request.skips_duplicates && error.code == Code::DuplicateKey.0 {
                response.skipped += 1;
                continue;
            }
            if error.message.is_empty()
                && error.code == Code::DuplicateKey.0
                && response.outcomes.len() < DUPLICATES_EXPLAINED_MAX
            {
                error = to_wire(duplicate(&self.standing, self.ids[position]));
            } else if error.message.is_empty() && response.outcomes.len() < MESSAGES_MAX {
                error.message = match &shortage {
                    _ if error.code != Code::OutOfDiskSpace.0 => String::new(),
                    Some(shortage) => shortage.message.clone(),
                    None => "a disk was short of space when this write was first tried".to_owned(),
                };
            }
            response.outcomes.push(failed(id, error));
            if request.ordered {
                break;
            }
        }

        let effects = match self.encoded {
            _ if request.check_only => return Ok((Change::default(), response)),
            Some(effects) if accepted.len() == self.ids.len() => effects,
            _ => self.rows.encode(Some(&accepted), &self.layout),
        };
        Ok((Change::write(effects, record), response))
    }
}

/// `None` if the insert has not been tried, and `Some(None)` if it succeeded.
fn recorded_failure(record: &SessionRecord, id: u32) -> Option<Option<ShardError>> {
    if record.inserted.contains(id) {
        Some(None)
    } else if record.duplicates.contains(id) {
        Some(Some(unexplained(Code::DuplicateKey)))
    } else if record.turned_away.contains(id) {
        Some(Some(unexplained(Code::OutOfDiskSpace)))
    } else {
        record.statement(id).map(|statement| statement.outcome.error.clone())
    }
}

pub fn failed(id: u32, error: ShardError) -> StatementOutcome {
    StatementOutcome { id, error: Some(error), ..Default::default() }
}

pub fn duplicate(standing: &Standing, id: Value) -> Error {
    let namespace = &standing.definition.namespace;
    let message = format!("E11000 duplicate key error collection: {namespace} index: _id_ dup key: {{ _id: {id} }}");
    let mut details = Writer::new();
    details.open_doc("keyPattern").put("_id", 1).close().open_doc("keyValue").put("_id", id).close();
    Error::new(Code::DuplicateKey, message).with_details(details.finish())
}

fn unexplained(code: Code) -> ShardError {
    ShardError { code: code.0, ..ShardError::default() }
}
