//! `$merge`. A unique index covers the fields that it matches on, so a result that can be inserted matches nothing.
//! Each batch is therefore inserted first, which is quick, and only the results that were refused become updates.

use bytes::Bytes;
use stipple_config::Routes;
use stipple_document::{Code, Doc, Docs, Kind, Lookup, Path, Result, Value, Writer, bail};
use stipple_proto::WriteStatement;
use stipple_query::{Merging, Scope, WhenMatched, WhenNotMatched};

use super::Target;
use crate::write::{Statement, Work};

pub struct Merger<'a> {
    target: Target<'a>,
    modes: &'a Merging,
    on: Vec<Path>,
    /// The field of a spatial shard key, which is the only one of them that may hold an array.
    location: Option<Path>,
    /// Whether the index leaves out a document that lacks those fields.
    is_sparse: bool,
}

impl<'a> Merger<'a> {
    pub async fn new(target: Target<'a>, modes: &'a Merging) -> Result<Merger<'a>> {
        let collection = target.router.cluster.fresh(target.namespace).await?;
        let routes = collection.as_ref().map(|collection| &collection.routes);
        let key_fields = routes.and_then(|routes| routes.shard_key.as_ref()).map_or(&[][..], |key| key.fields());
        let mut identity: Vec<Path> =
            key_fields.iter().map(|field| field.path.clone()).chain([Path::new("_id")]).collect();
        identity.sort();
        identity.dedup();
        let location = routes.and_then(|routes| Some(routes.shard_key.as_ref()?.spatial()?.path.clone()));
        let on = modes.on.clone().unwrap_or_else(|| identity.clone());
        let are_on = |paths: &[&Path]| paths.len() == on.len() && paths.iter().all(|path| on.contains(path));
        let mut is_sparse = are_on(&Vec::from_iter(&identity)).then_some(false);
        for index in routes.map_or(Ok(Vec::new()), Routes::indexes)? {
            let paths: Vec<&Path> = index.fields.iter().map(|field| &field.path).collect();
            if index.is_unique && !index.is_partial && are_on(&paths) {
                is_sparse = Some(is_sparse.unwrap_or(true) && index.is_sparse);
            }
        }
        let Some(is_sparse) = is_sparse else {
            bail!(51183, "$merge needs a unique index of {} on exactly the fields in 'on'", target.namespace);
        };
        Ok(Merger { target, modes, on, location, is_sparse })
    }

    /// `results` are laid end to end.
    pub async fn write(&self, results: Bytes) -> Result<()> {
        let (target, bytes) = (self.target, results.len());
        let mut left: Vec<Doc> = Docs::trusted(&results).collect();
        target.router.sized_work(bytes, || left.iter().try_for_each(|&result| self.check(result)))?;
        let (inserts, mut refusal) = (self.modes.when_not_matched == WhenNotMatched::Insert, None);
        if inserts {
            let errors = target.attempt(target.inserts(results.clone()), true).await?.errors;
            left = errors.iter().map(|(position, _)| left[*position as usize]).collect();
            let mut errors = errors.into_iter().map(|(_, error)| error);
            let Some(first) = errors.next() else { return Ok(()) };
            if matches!(self.modes.when_matched, WhenMatched::Fail) {
                return Err(first);
            }
            // If one proves to match nothing, a duplicate is the least likely to be it.
            refusal = [first].into_iter().chain(errors).min_by_key(|error| error.code == Code::DuplicateKey);
        }
        let statements = || (0..).zip(&left).map(|(id, &result)| self.statement(id, result, inserts)).collect();
        let matched = target.apply(Work::Statements(target.router.sized_work(bytes * 8, statements)), false).await?;
        match refusal {
            _ if matched == left.len() as u64 || self.modes.when_not_matched == WhenNotMatched::Discard => Ok(()),
            Some(refusal) => Err(refusal),
            None => {
                bail!(MergeStageNoMatchingDocument, "a result of $merge matches no document of {}", target.namespace)
            }
        }
    }

    fn check(&self, result: Doc) -> Result<()> {
        for path in &self.on {
            let kind = match path.lookup(result) {
                Lookup::Found(value) => value.kind,
                Lookup::Missing => Kind::Null,
                Lookup::ThroughArray => Kind::Array,
            };
            if kind == Kind::Array && self.location.as_ref() != Some(path) {
                bail!(51185, "$merge cannot match on '{path}', which is an array in a result");
            } else if self.is_sparse && matches!(kind, Kind::Null | Kind::Undefined) {
                bail!(51132, "$merge cannot match on '{path}', which a result lacks, because its index is sparse");
            }
        }
        Ok(())
    }

    /// With `inserts`, a result that matches nothing after all is tried again, and so meets the error that is its own.
    fn statement(&self, id: u32, result: Doc, inserts: bool) -> Result<Statement> {
        let (router, mut filter) = (self.target.router, Writer::new());
        for path in &self.on {
            match path.lookup(result) {
                Lookup::Found(value) => filter.open_doc(path.as_str()).put("$eq", value),
                _ if path.as_str() == "_id" => filter.open_doc("_id").put("$eq", router.object_ids.next(&router.host)),
                _ => filter.open_doc(path.as_str()).put("$eq", Value::NULL),
            }
            .close();
        }
        let mut wire =
            WriteStatement { id, filter: filter.into_buffer().into(), upsert: inserts, ..Default::default() };
        let mut update = Writer::new();
        match &self.modes.when_matched {
            WhenMatched::Replace => update.elements(result.body()),
            WhenMatched::Merge => update.put("$set", result),
            WhenMatched::KeepExisting | WhenMatched::Fail => update.put("$setOnInsert", result),
            WhenMatched::Pipeline(stages) => {
                (wire.update_is_pipeline, wire.upsert) = (true, false);
                wire.scope = self.modes.scope_for(result)?.encode().into();
                update.elements(stages.as_doc().body())
            }
        };
        let (update, bypasses_validation) = (update.into_buffer().into(), self.target.bypasses_validation);
        Statement::new(WriteStatement { update, bypasses_validation, ..wire }, &Scope::EMPTY)
    }
}
