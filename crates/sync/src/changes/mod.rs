//! From pages and events to what a target must write and remove. Nothing here does I/O.

use std::collections::HashSet;
use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Value};

use crate::convert::Misfit;
use crate::error::START_OVER;
use crate::identity::{Identity, Keyed, id_of};
use crate::offset::{Pending, Plan};
use crate::{Error, Matcher, Result, fail};

/// Turns documents into a target's own form.
pub trait Encoder: Send + Sync + 'static {
    type Rows: Send + 'static;
    /// Whether a batch may name a document only once. It then has the last change to each.
    const MERGES: bool;
    /// What to do about a misfit.
    const REMEDY: &str;

    fn rows(&self) -> Self::Rows;
    /// Adds nothing if it fails.
    fn put(&self, rows: &mut Self::Rows, document: Doc) -> Result<(), Misfit>;
    /// Adds nothing for a key that has no form in the target, since no such document can be there.
    fn remove(&self, rows: &mut Self::Rows, document: Keyed);
}

/// Whether the target may already have the documents that a batch puts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlap {
    Never,
    /// They were inserted, so only a page that was read after that has them.
    Seldom,
    Likely,
}

pub struct Encoded<Rows> {
    pub rows: Rows,
    pub overlap: Overlap,
    pub puts: u64,
    pub removals: u64,
    /// The documents that are not in `rows`.
    pub misfits: Vec<(DocBuf, Misfit)>,
    /// An event after which the sync cannot go on, and the token of the one before it.
    pub end: Option<(Error, Option<DocBuf>)>,
}

enum Change<'a> {
    Insert(Doc<'a>),
    Put(Doc<'a>),
    Remove(Keyed<'a>),
}

pub struct Translator<E> {
    pub encoder: E,
    plan: Arc<Plan>,
    identity: Identity,
    matches: Option<Matcher>,
}

impl<E: Encoder> Translator<E> {
    pub fn new(encoder: E, plan: Arc<Plan>, matches: Option<Matcher>) -> Self {
        Translator { encoder, identity: plan.identity(), plan, matches }
    }

    pub fn page<'a>(&self, documents: impl Iterator<Item = Doc<'a>>) -> Encoded<E::Rows> {
        self.encode(documents.map(Change::Insert), Overlap::Never)
    }

    pub fn events<'a>(&self, events: impl Iterator<Item = Doc<'a>>, pending: Option<&Pending>) -> Encoded<E::Rows> {
        let (mut changes, mut previous, mut end) = (Vec::new(), None::<Doc>, None);
        for event in events {
            match self.change(event, pending) {
                Ok(change) => changes.extend(change),
                Err(error) => {
                    end = Some((error, previous.and_then(|event| Some(event.id()?.as_doc()?.to_buf()))));
                    break;
                }
            }
            previous = Some(event);
        }
        let are_inserts = changes.iter().all(|change| matches!(change, Change::Insert(_)));
        if E::MERGES && !are_inserts {
            let mut seen = HashSet::with_capacity(changes.len());
            changes.reverse();
            changes.retain(|change| {
                seen.insert(self.identity.key(match change {
                    Change::Insert(document) | Change::Put(document) => Keyed::Whole(*document),
                    Change::Remove(document) => *document,
                }))
            });
            changes.reverse();
        }
        Encoded { end, ..self.encode(changes.into_iter(), if are_inserts { Overlap::Seldom } else { Overlap::Likely }) }
    }

    fn change<'a>(&self, event: Doc<'a>, pending: Option<&Pending>) -> Result<Option<Change<'a>>> {
        let (mut operation, mut key, mut document) = (None, None, None);
        for (name, value) in event {
            match name {
                b"operationType" => operation = value.as_str(),
                b"documentKey" => key = value.as_doc(),
                b"fullDocument" => document = Some(value),
                _ => {}
            }
        }
        let (operation, namespace) = (operation.unwrap_or_default(), &self.plan.origin.namespace);
        let key = match (operation, key) {
            ("insert" | "update" | "replace", Some(key)) if document.is_some() => key,
            ("delete", Some(key)) => key,
            ("drop" | "dropDatabase", _) => fail!("{namespace} was dropped; if it is back, {START_OVER}"),
            ("rename", _) => fail!("{namespace} was renamed; under the new name, {START_OVER}"),
            _ => fail!(
                "the change stream of {namespace} has an event of type {operation:?} that sync cannot follow; {START_OVER}"
            ),
        };
        if !self.identity.covers(key) {
            return Err(self.plan.sharded_since());
        }
        // A pending document is removed all the same: Kafka may have it from a page whose offset was never stored.
        let Some(document) = document.and_then(Value::as_doc) else { return Ok(Some(Change::Remove(Keyed::Key(key)))) };
        let matches = self.matches.as_ref().map_or(Ok(true), |matches| matches(document));
        Ok(match (matches, operation) {
            (Err(error), _) => {
                fail!("the filter fails on the document with _id {}: {error}; {START_OVER}", id_of(document))
            }
            (Ok(false), "insert") => None,
            (Ok(false), _) => Some(Change::Remove(Keyed::Whole(document))),
            (Ok(true), _) if pending.is_some_and(|pending| pending.contains(id_of(document))) => None,
            (Ok(true), "insert") => Some(Change::Insert(document)),
            (Ok(true), _) => Some(Change::Put(document)),
        })
    }

    fn encode<'a>(&self, changes: impl Iterator<Item = Change<'a>>, overlap: Overlap) -> Encoded<E::Rows> {
        let mut out = Encoded { rows: self.encoder.rows(), overlap, puts: 0, removals: 0, misfits: vec![], end: None };
        for change in changes {
            match change {
                Change::Insert(document) | Change::Put(document) => match self.encoder.put(&mut out.rows, document) {
                    Ok(()) => out.puts += 1,
                    Err(misfit) => out.misfits.push((document.to_buf(), misfit)),
                },
                Change::Remove(document) => {
                    self.encoder.remove(&mut out.rows, document);
                    out.removals += 1;
                }
            }
        }
        out
    }
}

#[cfg(test)]
mod tests;
