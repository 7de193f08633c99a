//! What an update, a delete or a findAndModify does to one document.

use std::sync::Arc;

use bytes::Bytes;
use stipple_document::{Doc, DocBuf, Error, ValueBuf, Writer, bail};
use stipple_host::Host;
use stipple_proto::{ReturnedImage, StatementOutcome, WriteStatement};
use stipple_query::{Filter, Near, Projection, Query, Scope, Update};
use stipple_store::{Row, Table};

use crate::change::{self, Action, Effect, Identity, id_document, id_of};
use crate::error::{Result, STALE};
use crate::insert::duplicate_id;
use crate::journal::named_paths;
use crate::rules::Rules;
use crate::standing::{Standing, check_fit, check_update, keys_of};

/// The effects of one turn so far, and the table that they lead to.
pub struct Draft {
    table: Arc<Table>,
    pub effects: Vec<Effect>,
    pub effect_bytes: usize,
    /// How many of the effects the table holds. The last statement's are never applied here.
    shown: usize,
    /// Why nothing but deletes is allowed, if that is so.
    shortage: Option<Error>,
    pub rules: Option<Arc<Rules>>,
    /// Whether the collection has a journal.
    is_recorded: bool,
}

impl Draft {
    pub fn new(table: Arc<Table>, shortage: Option<Error>, rules: Option<Arc<Rules>>, is_recorded: bool) -> Draft {
        Draft { table, effects: Vec::new(), effect_bytes: 0, shown: 0, shortage, rules, is_recorded }
    }

    fn table(&mut self) -> Result<Arc<Table>> {
        if self.shown < self.effects.len() {
            change::apply(&self.effects[self.shown..], Arc::make_mut(&mut self.table))?;
            self.shown = self.effects.len();
        }
        Ok(self.table.clone())
    }

    /// Adds what a statement does to the document `before`, or its new document, unless the collection refuses that.
    pub fn push(&mut self, statement: &Statement, before: Option<Doc>, action: Action) -> Result<()> {
        if let (Some(rules), Action::Put(after) | Action::Insert(after)) = (self.rules.clone(), &action) {
            let after = Doc::trusted(after);
            rules.check(before, after, statement.request.bypasses_validation, true)?;
            for index in &rules.unique {
                if index.gains_keys(before, after)? {
                    index.check(&*self.table()?, before, after)?;
                }
            }
        }
        if let Some(shortage) = self.shortage.as_ref().filter(|_| !matches!(action, Action::Delete(_))) {
            return Err(shortage.clone().into());
        }
        self.effect_bytes += action.encoded_len();
        let (replaces, paths) = match (&action, &statement.update) {
            (Action::Put(_), Some(update)) if update.is_replacement() => (true, Vec::new()),
            (Action::Put(_), _) if self.is_recorded && !statement.request.update_is_pipeline => {
                (false, named_paths(Doc::trusted(&statement.request.update)))
            }
            _ => (false, Vec::new()),
        };
        self.effects.push(Effect { action: Some(action), replaces, paths });
        Ok(())
    }
}

pub struct Statement<'a> {
    pub request: &'a WriteStatement,
    pub filter: Filter,
    /// The filter already selects what this finds, but it needs an index and gives an order.
    pub near: Option<Near>,
    /// `None` for a delete.
    update: Option<Update<'a>>,
    projection: Option<Projection>,
    scope: Scope,
}

impl<'a> Statement<'a> {
    /// The router has refused options that do not go together. `scope` is that of the request.
    pub fn parse(request: &'a WriteStatement, scope: &Scope) -> Result<Statement<'a>> {
        let scope = scope.with_encoded(&request.scope);
        let (filter, near) = Filter::parse_for_write(Doc::or_empty(&request.filter), &scope)?;
        let update = Doc::optional(&request.update).map(|given| {
            let given = if request.update_is_pipeline { given.as_array_value() } else { given.as_value() };
            Update::parse(given, Doc::or_empty(&request.array_filters), &scope)
                .map(|update| update.keeping_empty_timestamps(request.keeps_empty_timestamps))
        });
        let projection = Doc::optional(&request.projection)
            .map(|given| Projection::parse_find(given, &filter, &scope))
            .transpose()?;
        Ok(Statement { request, filter, near, update: update.transpose()?, projection, scope })
    }

    /// Changes the first match, or upserts. It adds no effect if it fails.
    pub fn run_once(&self, draft: &mut Draft, standing: &Standing, host: &Host) -> Result<StatementOutcome> {
        let table = draft.table()?;
        if standing.freezes(|| keys_of(&self.filter, table.layout())) {
            return Err(STALE);
        }
        let mut outcome = StatementOutcome { id: self.request.id, ..Default::default() };
        let (before, action) = match (self.first_match(&table, host)?, &self.update) {
            (Some(before), _) => {
                let action = self.edit(&table, before.as_doc(), host)?;
                outcome.matched = 1;
                outcome.modified = matches!(action, Some(Action::Put(_))).into();
                (Some(before), action)
            }
            (None, _) if !self.request.target.is_empty() => return Ok(StatementOutcome { again: true, ..outcome }),
            (None, Some(update)) if self.request.upsert => {
                let (now, new_id) =
                    (|| host.clock.wall(), || ValueBuf::object_id(host.clock.wall().as_secs() as u32, host.random()));
                let document = update.upsert(&self.filter, table.layout().shard_key(), &now, new_id)?;
                check_new(&table, standing, document.as_doc())?;
                outcome.upserted = id_document(document.as_doc()).into();
                (None, Some(Action::Insert(document.into_bytes().into())))
            }
            (None, _) => (None, None),
        };
        let image = match (self.request.returns(), &action) {
            (ReturnedImage::None, _) => None,
            (ReturnedImage::After, Some(Action::Put(after) | Action::Insert(after))) => Some(Doc::trusted(after)),
            _ => before.as_ref().map(DocBuf::as_doc),
        };
        outcome.document = match (image, &self.projection) {
            (Some(image), Some(projection)) => projection.apply(image)?.into_bytes().into(),
            (Some(image), None) => Bytes::copy_from_slice(image.as_bytes()),
            (None, _) => Bytes::new(),
        };
        action.into_iter().try_for_each(|action| draft.push(self, before.as_ref().map(DocBuf::as_doc), action))?;
        Ok(outcome)
    }

    /// What to do to a document that matches, if anything.
    pub fn edit(&self, table: &Table, before: Doc, host: &Host) -> Result<Option<Action>> {
        let Some(update) = &self.update else { return Ok(Some(Action::Delete(Identity::of(table, before)))) };
        let Some(after) = update.apply(before, &self.filter, &|| host.clock.wall())? else { return Ok(None) };
        check_update(table.layout(), before, after.as_doc())?;
        Ok(Some(Action::Put(after.into_bytes().into())))
    }

    /// The row's document, if there is a row and it matches. The router has already chosen a `target`.
    fn matching(&self, table: &Table, row: Option<Row>) -> Result<Option<DocBuf>> {
        let Some(row) = row else { return Ok(None) };
        let mut bytes = Vec::new();
        table.write_document(row, &mut bytes)?;
        let matches = if self.request.target.is_empty() { Filter::matches } else { Filter::still_matches };
        Ok(matches(&self.filter, Doc::trusted(&bytes))?.then(|| DocBuf::trusted(bytes)))
    }

    fn first_match(&self, table: &Arc<Table>, host: &Host) -> Result<Option<DocBuf>> {
        if let Some(target) = Doc::optional(&self.request.target) {
            return self.matching(table, table.find_identity(target)?);
        }
        // Only a shard key with other fields lets two rows have one `_id`.
        if let Some(id) = self.filter.equality("_id")
            && self.request.hint.is_empty()
            && self.near.is_none()
            && table.layout().shard_key().is_none_or(|shard_key| shard_key.is_id())
        {
            return self.matching(table, table.find_id(id)?);
        }
        let mut find = Writer::new();
        find.put("find", "").put("limit", 1).elements(Doc::or_empty(&self.request.hint).body());
        for (name, given) in [("filter", &self.request.filter), ("sort", &self.request.sort)] {
            Doc::optional(given).into_iter().for_each(|document| _ = find.put(name, document));
        }
        let mut cursor = Query::parse_in(find.finish().as_doc(), &self.scope)?.open(table.clone(), false, host)?;
        let batch = cursor.next_batch(1, usize::MAX)?;
        if batch.count == 0 {
            return Ok(None);
        }
        // Applying the change will search by identity. Damage on that path must fail this request instead.
        table.find_identity(Doc::trusted(&batch.bytes))?;
        Ok(Some(DocBuf::trusted(batch.bytes)))
    }
}

fn check_new(table: &Table, standing: &Standing, document: Doc) -> Result<()> {
    let key = check_fit(table.layout(), document)?;
    if standing.frozen.contains(&key) {
        return Err(STALE);
    } else if !standing.owned.contains(&key) {
        bail!(ShardKeyNotFound, "an upsert must give its document the shard key that its filter names");
    } else if table.find_id(id_of(document))?.is_some() {
        return Err(duplicate_id(standing, id_of(document)).into());
    }
    Ok(())
}
