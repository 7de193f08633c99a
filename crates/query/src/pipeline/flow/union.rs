//! `$unionWith`: the input, and then the results of another pipeline.

use stipple_document::{Code, Doc, DocBuf, Result, Value, bail};

use super::chain::Inlet;
use super::foreign::Foreign;
use super::{Context, Flow, Link};
use crate::Batch;
use crate::pipeline::CollectionName;
use crate::pipeline::aggregate::{Draft, Owner, stage_list};
use crate::pipeline::options::settings;

#[derive(Debug)]
pub(in crate::pipeline) struct Union {
    foreign: Foreign,
    pipeline: Vec<DocBuf>,
}

#[derive(Default)]
pub(super) struct Appender(Option<Flow>);

impl Union {
    pub fn parse(given: Value, draft: &mut Draft) -> Result<Link> {
        let (collection, pipeline) = match (given.as_str(), given.as_doc()) {
            (Some(collection), _) => (Some(collection), None),
            (_, Some(options)) => {
                let [collection, pipeline] =
                    settings("$unionWith", options, ["coll", "pipeline"], Code::IDLUnknownField)?;
                (collection.nullable().text(Code::TypeMismatch)?, pipeline.given.map(stage_list).transpose()?)
            }
            _ => bail!(FailedToParse, "$unionWith needs the name of a collection, or a document, not {given}"),
        };
        let foreign = Foreign::new(collection.map(|name| CollectionName::new(None, name)).transpose()?, draft);
        let pipeline = pipeline.unwrap_or_default();
        foreign.check(&pipeline, Owner::Union, &[], draft)?;
        Ok(Link::Union(Box::new(Union { foreign, pipeline: pipeline.into_iter().map(Doc::to_buf).collect() })))
    }

    /// Adds a stage to the other pipeline.
    pub fn append(&mut self, stage: Doc) {
        self.pipeline.push(stage.to_buf());
    }
}

impl Appender {
    pub async fn pull(&mut self, union: &Union, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        if !inlet.is_finished() {
            return Ok(inlet.take().map(|batch| Batch { done: false, ..batch }));
        }
        let flow = match &mut self.0 {
            Some(flow) => flow,
            unopened => {
                let stages = union.pipeline.iter().map(DocBuf::as_doc).collect();
                unopened.insert(union.foreign.open(stages, &union.foreign.scope, context).await?)
            }
        };
        flow.next_batch(context.inner()).await.map(Some)
    }

    pub fn held_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, Flow::held_bytes)
    }
}
