//! Inserts. A large batch is checked and encoded as segments before its turn, on the guess that no `_id` is taken.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use stipple_document::{Code, Error, IndexSpec, Key, Lookup, Value, bail};
use stipple_host::Workers;
use stipple_proto::{RetryId, ShardError, StatementOutcome, WriteRequest, WriteResponse};
use stipple_store::{Layout, Table, ids_rise};

use crate::Shard;
use crate::change::{Change, Effect};
use crate::error::{Result, STALE, refusal, to_wire};
use crate::lane::Turn;
use crate::records::{SessionRecord, StatementRecord};
use crate::reservation::Footprint;
use crate::rows::{Rows, SEGMENT_BYTES_MIN};
use crate::rules::Rules;
use crate::standing::Standing;
use crate::unique::{TakenKeys, UniqueIndex, duplicate};
use crate::write::again;

/// Failures that may befall every document of a batch are explained only this many times.
const MESSAGES_MAX: usize = 100;
/// A duplicate `_id` is explained from the request, for as many as a reply has room for.
const DUPLICATE_IDS_EXPLAINED_MAX: usize = 10_000;
/// Other duplicates are explained in the log and the retry record.
const DUPLICATE_KEYS_EXPLAINED_MAX: usize = 1000;

/// What can be known of a batch without looking at the table.
struct Batch<'a> {
    request: &'a WriteRequest,
    standing: Arc<Standing>,
    layout: Arc<Layout>,
    rules: Option<Arc<Rules>>,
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
        if self.is_ahead_of_checkpoints(request) {
            Box::pin(self.await_blob_files(request)).await?;
        }
        let rows = Rows::of(request)?;
        let mut prepared = None;
        loop {
            let batch = match prepared.take() {
                Some(batch) => batch,
                None => {
                    let (standing, table) = self.pin(request.collection, request.ownership_version)?;
                    let rules = self.rules(&standing, table.layout())?;
                    Batch::prepare(request, &rows, standing, rules, table)?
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
            let (change, response) = batch.evaluate(&mut turn, retry, &self.host.workers)?;
            let time_micros = turn.commit(change).await?;
            self.note_blob_files(request);
            return Ok(WriteResponse { time_micros, ..response });
        }
    }
}

impl<'a> Batch<'a> {
    fn prepare(
        request: &'a WriteRequest,
        rows: &'a Rows,
        standing: Arc<Standing>,
        rules: Option<Arc<Rules>>,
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
        // A restore brings back documents that an older validator let in.
        let bypasses = request.bypasses_validation || request.by_identity;
        if let Some(rules) = rules.as_ref().filter(|rules| rules.has_checks(bypasses)) {
            for position in 0..ids.len() {
                let explains = failures.len() < MESSAGES_MAX;
                let checked = rows.with_document(position, |row| rules.check(None, row, bypasses, explains));
                if let Err(error) = refusal(checked.map_err(Into::into))? {
                    failures.insert(position, if explains { error } else { unexplained(Code(error.code)) });
                }
            }
        }
        rows.check(&standing, &layout, |position, fit| {
            match fit {
                Err(_) if failures.contains_key(&position) => {}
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
        let mut batch = Batch { request, standing, layout, rules, rows, ids, failures, encoded: None };
        // Under a unique index, the first holder of an `_id` may yet be refused.
        if batch.unique().is_empty() && !ids_rise(&batch.ids) {
            let mut seen = HashSet::with_capacity(batch.ids.len());
            for position in 0..batch.ids.len() {
                if batch.failures.contains_key(&position) || !seen.insert(batch.identity(position)) {
                    batch.refuse_repeated_id(position, &seen);
                }
            }
        }
        batch.encoded = (is_worth_encoding && batch.failures.is_empty()).then(|| rows.encode(None, &batch.layout));
        Ok(batch)
    }

    fn unique(&self) -> &[UniqueIndex] {
        Rules::unique_of(&self.rules)
    }

    /// What no two documents of the batch may share.
    fn identity(&self, position: usize) -> Key {
        let key = || self.rows.with_document(position, |document| self.layout.key_of(document));
        let mut identity = if self.request.by_identity { key() } else { Key::MIN };
        identity.push(self.ids[position]);
        identity
    }

    /// `seen` has the identities of the earlier documents that go in.
    fn refuse_repeated_id(&mut self, position: usize, seen: &HashSet<Key>) {
        if seen.contains(&self.identity(position)) && !self.failures.get(&position).is_some_and(precedes_id) {
            self.failures.insert(position, unexplained(Code::DuplicateKey));
        }
    }

    fn footprint(&self) -> Footprint {
        let mut keys: Vec<Key> = self.ids.iter().copied().map(Key::of).collect();
        for index in self.unique() {
            (0..self.ids.len())
                .for_each(|position| self.rows.with_document(position, |row| index.reserve(row, &mut keys)));
        }
        Footprint::of_keys(keys)
    }

    /// Adds the failures that unique indexes give, among the documents that nothing else keeps out. `is_new` leaves out
    /// those that an earlier attempt has settled, and `taken` has the positions whose `_id`s the table holds.
    fn refuse_duplicate_keys(&mut self, table: &Table, taken: &[usize], is_new: impl Fn(u32) -> bool) -> Result<()> {
        let rules = self.rules.clone();
        let mut keys = TakenKeys::new(Rules::unique_of(&rules), table, self.request.by_identity);
        let (may_repeat, mut seen, mut explained) = (!ids_rise(&self.ids), HashSet::new(), 0);
        for position in (0..self.ids.len()).filter(|position| taken.binary_search(position).is_err()) {
            if may_repeat {
                self.refuse_repeated_id(position, &seen);
            }
            if self.failures.contains_key(&position) || !is_new(self.statement_id(position)) {
                continue;
            }
            let Err(error) = refusal(self.rows.with_document(position, |row| keys.take(row)).map_err(Into::into))?
            else {
                seen.extend(may_repeat.then(|| self.identity(position)));
                continue;
            };
            explained += 1;
            let brief = || to_wire(Error::new(Code::DuplicateKey, "E11000 duplicate key error"));
            self.failures.insert(position, if explained <= DUPLICATE_KEYS_EXPLAINED_MAX { error } else { brief() });
            if self.request.ordered {
                break;
            }
        }
        Ok(())
    }

    fn statement_id(&self, position: usize) -> u32 {
        let counted = self.request.first_document_id.saturating_add(position as u32);
        self.request.document_ids.get(position).copied().unwrap_or(counted)
    }

    /// The table without the blob files that hold none of the batch's keys, where one unique index has them all.
    fn sieved(&self, table: &Table, workers: &Workers) -> Option<Table> {
        let Rows::Documents(documents, _) = self.rows else { return None };
        let mut unique = self.layout.indexes().iter().filter(|index| index.needs_duplicate_check());
        let only = unique.next().filter(|_| table.has_many_blob_files() && unique.next().is_none())?;
        let path = &only.fields[0].path;
        let values = documents.iter().map(|&document| match path.lookup(document) {
            Lookup::Found(value) if value.as_array().is_none() => Some(value),
            _ => None,
        });
        table.sieved(path, &values.collect::<Option<Vec<_>>>()?, workers)
    }

    fn evaluate(mut self, turn: &mut Turn, retry: &RetryId, workers: &Workers) -> Result<(Change, WriteResponse)> {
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
        if !self.unique().is_empty() {
            let is_new = |id| known.as_ref().is_none_or(|known| recorded_failure(known, id).is_none());
            let sieved = self.sieved(&table, workers);
            self.refuse_duplicate_keys(sieved.as_ref().unwrap_or(&*table), &taken, is_new)?;
        }
        let mut taken = taken.into_iter().peekable();

        let mut record = SessionRecord::new(retry);
        let mut response = WriteResponse::default();
        let mut accepted = Vec::with_capacity(self.ids.len());
        for position in 0..self.ids.len() {
            let (id, is_taken) = (self.statement_id(position), taken.next_if_eq(&position).is_some());
            let failure = known.as_ref().and_then(|known| recorded_failure(known, id)).unwrap_or_else(|| {
                let failure = self.failures.remove(&position).filter(|error| !is_taken || precedes_id(error));
                let failure = failure.or(is_taken.then(|| unexplained(Code::DuplicateKey)));
                let failure = failure.or_else(|| shortage.as_ref().map(|shortage| unexplained(shortage.code)));
                match &failure {
                    None => {
                        record.inserted.push(id);
                        accepted.push(position as u32);
                    }
                    Some(error) if is_duplicate_id(error) => record.duplicates.push(id),
                    Some(error) if error.code == Code::OutOfDiskSpace.0 => record.turned_away.push(id),
                    Some(error) => record.add(StatementRecord::settled(failed(id, error.clone()))),
                }
                failure
            });
            let Some(mut error) = failure else {
                response.inserted += 1;
                continue;
            };
            if request.skips_duplicates && is_duplicate_id(&error) {
                response.skipped += 1;
                continue;
            }
            if is_duplicate_id(&error) && response.outcomes.len() < DUPLICATE_IDS_EXPLAINED_MAX {
                error = to_wire(duplicate_id(&self.standing, self.ids[position]));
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

pub fn duplicate_id(standing: &Standing, id: Value) -> Error {
    duplicate(&standing.definition.namespace, &IndexSpec::id(), &[id])
}

/// Of a document's faults, MongoDB reports its validator's first, then a taken `_id`, and then those of other indexes.
fn precedes_id(error: &ShardError) -> bool {
    error.code == Code::DocumentValidationFailure.0
}

/// Only a duplicate `_id` is left without a message, so that a record need not say which index was meant.
fn is_duplicate_id(error: &ShardError) -> bool {
    error.code == Code::DuplicateKey.0 && error.message.is_empty()
}

fn unexplained(code: Code) -> ShardError {
    ShardError { code: code.0, ..ShardError::default() }
}
