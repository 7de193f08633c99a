//! An update, a delete or a findAndModify, parsed far enough to aim it.

use bytes::Bytes;
use stipple_config::Routes;
use stipple_document::{Doc, Kind, Result, Value, bail};
use stipple_proto::{ReturnedImage, WriteStatement};
use stipple_query::{Filter, Hint, Projection, Rewrite, Scope, Sort, Update};

use super::round::Place;
use crate::fields::Fields;
use crate::routing::targets;

pub struct Statement {
    pub(super) wire: WriteStatement,
    pub(super) filter: Filter,
    /// That of the command, and so the same for all the statements of a batch.
    pub(super) scope: Scope,
}

impl Statement {
    /// Refuses here what a shard would, so that the error does not depend on the collection's existing.
    pub fn new(wire: WriteStatement, scope: &Scope) -> Result<Statement> {
        if !wire.scope.is_empty() && !wire.update_is_pipeline {
            bail!(51198, "'c' can be used only with an update that is a pipeline");
        }
        let mut statement = Statement { wire, filter: Filter::ALL, scope: scope.clone() };
        let (wire, scope) = (&statement.wire, statement.own_scope());
        if statement.update()?.is_some_and(|update| wire.multi && update.is_replacement()) {
            bail!(FailedToParse, "'multi' cannot be used with a replacement document");
        }
        if wire.upsert {
            Update::check_upsert_filter(Doc::trusted(&wire.filter))?;
        }
        statement.filter = Filter::parse_for_write(Doc::trusted(&wire.filter), &scope)?.0;
        Hint::of_statement(&wire.hint)?;
        Doc::optional(&wire.sort).map(|given| Sort::parse_option(given, &scope)).transpose()?;
        let projection =
            Doc::optional(&wire.projection).map(|given| Projection::parse_find(given, &statement.filter, &scope));
        if projection.transpose()?.is_some_and(|it| it.is_positional()) && wire.returns() == ReturnedImage::After {
            bail!(BadValue, "a positional projection cannot be used with 'new'");
        }
        Ok(statement)
    }

    /// Reads the fields that say how to update, into an otherwise empty statement. A fault here fails the command.
    pub fn of_update(
        update: Value,
        array_filters: Option<Doc>,
        share: impl Fn(Doc) -> Bytes,
    ) -> Result<WriteStatement> {
        let Some(given) = update.as_container() else {
            bail!(FailedToParse, "an update must be an object or an array of stages, not {update}")
        };
        update.as_array().map(Rewrite::check_outline).transpose()?;
        Ok(WriteStatement {
            update: share(given),
            update_is_pipeline: update.kind == Kind::Array,
            array_filters: array_filters.map_or_else(Bytes::new, share),
            ..WriteStatement::default()
        })
    }

    pub fn array_filters<'a>(fields: &Fields<'a>) -> Result<Option<Doc<'a>>> {
        let has_only_documents = |list: &Doc| list.values().all(|value| value.kind == Kind::Document);
        fields.typed("arrayFilters", "an array of objects", |value| value.as_array().filter(has_only_documents))
    }

    pub(super) fn own_scope(&self) -> Scope {
        self.scope.with_encoded(&self.wire.scope)
    }

    /// `None` for a delete.
    pub(super) fn update(&self) -> Result<Option<Update<'_>>> {
        let Some(given) = Doc::optional(&self.wire.update) else { return Ok(None) };
        let given = if self.wire.update_is_pipeline { given.as_array_value() } else { given.as_value() };
        Update::parse(given, Doc::or_empty(&self.wire.array_filters), &self.own_scope()).map(Some)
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
