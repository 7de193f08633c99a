//! Updates: a replacement, operators on fields, or a pipeline. Fields that no operator names keep their bytes and order.
//!
//! Every result is a storable document with the `_id` that it had. Whether its shard key changed is the caller's check.

mod arrays;
mod changes;
mod edit;
mod operators;

use std::time::Duration;

use stipple_document::{
    DOCUMENT_DEPTH_MAX, Doc, DocBuf, Kind, Result, ShardKey, Value, ValueBuf, Writer, bail, check_id, order,
    stray_dollar_name,
};

use self::changes::Changes;
use crate::pipeline::Rewrite;
use crate::{Filter, Scope, filter};

/// It borrows from the request, so that parsing a short one allocates nothing.
#[derive(Debug)]
pub struct Update<'a>(Form<'a>);

#[derive(Debug)]
enum Form<'a> {
    Replacement { replacement: Doc<'a>, stamps: bool },
    Operators(Changes<'a>),
    Pipeline(Rewrite),
}

/// Gives the time since 1970. It is asked only when the update needs it.
pub type Now<'a> = &'a dyn Fn() -> Duration;

impl<'a> Update<'a> {
    /// `given` is a document, or an array of stages. `array_filters` is an array of documents.
    pub fn parse(given: Value<'a>, array_filters: Doc<'a>, scope: &Scope) -> Result<Update<'a>> {
        let inner = given.as_container().expect("an update is a document or an array");
        if given.kind == Kind::Array && !array_filters.is_empty() {
            bail!(FailedToParse, "arrayFilters cannot be used with a pipeline");
        }
        let array_filters = changes::array_filters(array_filters)?;
        Ok(Update(match inner.body() {
            _ if given.kind == Kind::Array => Form::Pipeline(Rewrite::parse(inner, scope)?),
            [_, b'$', ..] => Form::Operators(Changes::parse(inner, array_filters)?),
            _ => Form::Replacement { replacement: inner, stamps: true },
        }))
    }

    /// Unless it `keeps` them, a replacement gives the time to its empty timestamps.
    pub fn keeping_empty_timestamps(mut self, keeps: bool) -> Update<'a> {
        if let Form::Replacement { stamps, .. } = &mut self.0 {
            *stamps = !keeps;
        }
        self
    }

    /// Refuses a filter from which an upsert cannot make a document.
    pub fn check_upsert_filter(query: Doc) -> Result<()> {
        filter::visit_names(query, &mut |name| match name {
            "$expr" => bail!(QueryFeatureNotAllowed, "the filter of an upsert cannot use $expr"),
            _ => Ok(()),
        })
    }

    pub fn is_replacement(&self) -> bool {
        matches!(self.0, Form::Replacement { .. })
    }

    /// What becomes of a document that matches the filter, or nothing if it does not count as modified.
    pub fn apply(&self, doc: Doc, filter: &Filter, now: Now) -> Result<Option<DocBuf>> {
        self.rewrite(doc, Some(filter), now)?.map(storable).transpose()
    }

    /// The document to insert when nothing matches, with `_id` first. Operators and pipelines start from the values
    /// that the filter requires. A replacement takes only `_id` and the shard key from them.
    pub fn upsert(
        &self,
        filter: &Filter,
        shard_key: Option<&ShardKey>,
        now: Now,
        new_id: impl FnOnce() -> ValueBuf,
    ) -> Result<DocBuf> {
        let with_required = |wanted: &dyn Fn(&str) -> bool, doc: Doc| {
            let equalities = filter.equalities().map(|(path, value)| (path.as_str(), value));
            let changes = Changes::defaults(equalities.filter(|(path, _)| wanted(path)))?;
            changes.apply(doc, None, now).map(|filled| filled.unwrap_or_else(|| doc.to_buf()))
        };
        if self.is_replacement() && filter.equalities().any(|(path, _)| path.as_str().starts_with("_id.")) {
            bail!(NotExactValueField, "a replacement can be inserted only if its filter gives _id whole, not in parts");
        }
        let seed = with_required(&|path| !self.is_replacement() || path == "_id", Doc::EMPTY)?;
        let mut doc = self.rewrite(seed.as_doc(), None, now)?.unwrap_or(seed);
        if let Some(shard_key) = shard_key.filter(|_| self.is_replacement()) {
            let is_in_key = |path: &str| shard_key.fields().iter().any(|field| field.path.as_str() == path);
            doc = with_required(&is_in_key, doc.as_doc())?;
        }
        let id = doc.as_doc().id().map_or_else(new_id, Value::to_buf);
        check_id(id.as_value())?;
        let mut out = Writer::new();
        put_with_id_first(&mut out, Some(id.as_value()), doc.as_doc(), None);
        storable(out.finish())
    }

    /// An upsert has no `matched` filter.
    fn rewrite(&self, doc: Doc, matched: Option<&Filter>, now: Now) -> Result<Option<DocBuf>> {
        match &self.0 {
            Form::Operators(changes) => changes.apply(doc, matched, now),
            Form::Pipeline(stages) => replace(doc, stages.apply(doc)?.as_doc(), matched.is_none(), None),
            Form::Replacement { replacement, stamps } => match stray_dollar_name(*replacement) {
                Some(name) if matched.is_some() && *replacement != doc => Err(edit::dollar_prefixed(name)),
                _ => replace(doc, *replacement, matched.is_none(), stamps.then_some(now)),
            },
        }
    }
}

fn replace(doc: Doc, replacement: Doc, is_inserting: bool, now: Option<Now>) -> Result<Option<DocBuf>> {
    if replacement == doc {
        return Ok(None);
    }
    match (doc.id(), replacement.id()) {
        (_, Some(new)) if is_inserting && new.kind == Kind::Array => {
            bail!(NotSingleValueField, "_id cannot be an array")
        }
        (Some(old), Some(new)) if !order::equal(old, new) => {
            if !is_inserting {
                check_id(new)?;
            }
            bail!(ImmutableField, "the update would change the immutable field '_id'")
        }
        (old, new) => {
            let mut out = Writer::after(Vec::with_capacity(replacement.as_bytes().len() + 32));
            put_with_id_first(&mut out, new.or(old), replacement, now);
            Ok(Some(out.finish()))
        }
    }
}

/// Writes the fields of a new document. Given the time, it also fills in top-level timestamps that are empty.
pub fn put_with_id_first(out: &mut Writer, id: Option<Value>, doc: Doc, now: Option<Now>) {
    id.map(|id| out.put("_id", id));
    let mut is_moved = false;
    for (name, value) in doc.iter().filter(|(name, _)| *name != b"_id" || std::mem::replace(&mut is_moved, true)) {
        match now.filter(|_| is_empty_timestamp(value)) {
            Some(now) => out.put(name, timestamp(now())),
            None => out.put(name, value),
        };
    }
}

#[inline]
pub fn is_empty_timestamp(value: Value) -> bool {
    value.kind == Kind::Timestamp && value.bytes == [0; 8]
}

/// The nanoseconds stand for MongoDB's counter, so that later writes on one node get greater timestamps.
fn timestamp(time: Duration) -> ValueBuf {
    let bits = time.as_secs() << 32 | u64::from(time.subsec_nanos() + 1);
    Value::new(Kind::Timestamp, &bits.to_le_bytes()).to_buf()
}

fn storable(doc: DocBuf) -> Result<DocBuf> {
    // A short document cannot be too deep, since each level takes more bytes than an empty document.
    if doc.as_bytes().len() > DOCUMENT_DEPTH_MAX * Doc::EMPTY.as_bytes().len() {
        Doc::storable(doc.as_bytes())?;
    }
    Ok(doc)
}
