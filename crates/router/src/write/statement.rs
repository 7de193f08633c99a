//! An update, a delete or a findAndModify, parsed far enough to aim it.

use bytes::Bytes;
use stipple_config::Routes;
use stipple_document::{Doc, Error, Kind, Result, Value, bail};
use stipple_proto::WriteStatement;
use stipple_query::{Filter, Hint, Projection, Scope, Sort, Update};

use super::round::Place;
use crate::routing::targets;

pub struct Statement {
    pub(super) wire: WriteStatement,
    pub(super) filter: Filter,
    /// `None` for a delete.
    pub(super) update: Option<Update>,
}

impl Statement {
    /// Refuses here what a shard would, so that the error does not depend on the collection's existing.
    pub fn new(wire: WriteStatement) -> Result<Statement> {
        let filter = Filter::parse(Doc::trusted(&wire.filter), &Scope::EMPTY)?;
        let update = present(&wire.update).map(|given| Update::parse(given, &Scope::EMPTY)).transpose()?;
        Hint::of_statement(&wire.hint)?;
        present(&wire.sort).map(|given| Sort::parse_option(given, &Scope::EMPTY)).transpose()?;
        present(&wire.projection).map(|given| Projection::parse_find(given, &filter, &Scope::EMPTY)).transpose()?;
        if wire.multi && update.as_ref().is_some_and(Update::is_replacement) {
            bail!(FailedToParse, "'multi' cannot be used with a replacement document");
        }
        if wire.multi && !wire.sort.is_empty() {
            bail!(FailedToParse, "'sort' cannot be used with 'multi'");
        }
        Ok(Statement { wire, filter, update })
    }

    /// Reads the field that holds operators or a replacement.
    pub fn update_document(value: Value<'_>) -> Result<Doc<'_>> {
        match value.as_doc() {
            Some(update) => Ok(update),
            None if value.kind == Kind::Array => Err(Error::unsupported("an update given as a pipeline")),
            None => bail!(FailedToParse, "an update must be an object, not {value}"),
        }
    }

    pub(super) fn place(&self, routes: &Routes) -> Place {
        if self.wire.multi {
            return Place::Alone;
        }
        let [shard] = targets(routes, &self.filter)[..] else { return Place::Alone };
        let may_insert_elsewhere = self.wire.upsert
            && routes.chunks.shards().len() > 1
            && routes.shard_key.as_ref().is_some_and(|key| self.filter.pinned_key(key).is_none());
        if may_insert_elsewhere { Place::Alone } else { Place::Shard(shard) }
    }
}

/// A BSON field of a request, where empty means absent.
pub(super) fn present(bytes: &Bytes) -> Option<Doc<'_>> {
    (!bytes.is_empty()).then(|| Doc::trusted(bytes))
}
