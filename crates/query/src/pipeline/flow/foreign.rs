//! A pipeline that a link runs on another collection, kept as it was written because shards must parse it too.

use bytes::Bytes;
use stipple_document::{Doc, DocBuf, Result, Writer, bail};

use super::{Context, Flow};
use crate::pipeline::aggregate::{Draft, NESTED_PIPELINES_MAX, Owner};
use crate::pipeline::{CollectionName, Plan};
use crate::{Query, Scope};

/// Where a link's queries go, and what they inherit.
#[derive(Debug)]
pub(super) struct Foreign {
    /// Nothing if the pipeline makes its own documents.
    collection: Option<CollectionName>,
    pub scope: Scope,
    allows_disk: bool,
}

impl Foreign {
    pub fn new(collection: Option<CollectionName>, draft: &mut Draft) -> Foreign {
        draft.joined.extend(collection.clone());
        Foreign { collection, scope: draft.scope.clone(), allows_disk: draft.nesting.allows_disk }
    }

    pub fn has_collection(&self) -> bool {
        self.collection.is_some()
    }

    /// Checks a pipeline, in which the variables of these names have no values yet. The plan is not fit to run.
    pub fn check(&self, pipeline: &[Doc], owner: Owner, unknown: &[&str], draft: &mut Draft) -> Result<Plan> {
        let mut nesting = draft.nesting.inner(owner, self.has_collection())?;
        nesting.is_trial |= !unknown.is_empty();
        let scope =
            if unknown.is_empty() { self.scope.clone() } else { self.scope.with_locals(unknown.iter().copied()) };
        let mut plan = nesting.parse(Vec::new(), pipeline, &scope)?;
        draft.joined.append(&mut plan.joined);
        Ok(plan)
    }

    /// The query, and the command that it was parsed from.
    pub fn parse<'a>(&self, stages: impl IntoIterator<Item = Doc<'a>>, scope: &Scope) -> Result<(Query, DocBuf)> {
        let mut command = Writer::new();
        match &self.collection {
            Some(name) => command.put("aggregate", &*name.collection),
            None => command.put("aggregate", 1),
        };
        stages.into_iter().fold(command.open_array("pipeline"), Writer::push).close();
        command.put("allowDiskUse", self.allows_disk);
        // A level of its own counts this query's copies of constants apart from those of the others.
        let (command, scope) = (command.finish(), scope.with_constants([]));
        Ok((Query::parse_in(command.as_doc(), &scope)?, command))
    }

    /// `context` is that of the pipeline around the link.
    pub async fn open(&self, stages: Vec<Doc<'_>>, scope: &Scope, context: Context<'_>) -> Result<Flow> {
        if context.depth >= NESTED_PIPELINES_MAX {
            bail!(MaxSubPipelineDepthExceeded, "pipelines can be nested at most {NESTED_PIPELINES_MAX} deep");
        }
        let (query, command) = self.parse(stages, scope)?;
        let spec = Bytes::from(scope.attach(command.as_doc()).unwrap_or(command).into_bytes());
        let unnamed = CollectionName { database: None, collection: "$cmd.aggregate".into() };
        Flow::open(self.collection.as_ref().unwrap_or(&unnamed), &query, spec, context.inner()).await
    }
}
