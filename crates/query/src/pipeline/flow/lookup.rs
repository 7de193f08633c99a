//! `$lookup`: how it is read, and the query that it stands for with one document.

use std::collections::BTreeSet;

use stipple_document::{Code, Doc, DocBuf, Path, Result, Value, Writer, bail};

use super::attachment::Attachment;
use super::batching::{Batching, local_keys};
use super::candidates::matching;
use super::foreign::Foreign;
use super::variables::{Variables, visit_mentions};
use super::{Context, Flow, Link};
use crate::field_path;
use crate::pipeline::CollectionName;
use crate::pipeline::aggregate::{Draft, Owner, named, stage_list};
use crate::pipeline::fields::Fields;
use crate::pipeline::options::{ABSENT, Setting, settings};
use crate::pipeline::stage::{Place, Row};

#[derive(Debug)]
pub(in crate::pipeline) struct Lookup {
    pub attachment: Attachment,
    pub(super) foreign: Foreign,
    pub(super) variables: Variables,
    /// For each variable, whether the pipeline may use it.
    mentioned: Vec<bool>,
    /// `localField` and `foreignField`.
    equality: Option<(Path, Path)>,
    pipeline: Vec<DocBuf>,
    /// Whether two runs of one query may differ, so that no input can have the results of another.
    pub(super) is_random: bool,
    pub(super) batching: Option<Batching>,
}

impl Lookup {
    pub fn parse(given: Value, draft: &mut Draft) -> Result<Link> {
        let Some(options) = given.as_doc() else { bail!(FailedToParse, "$lookup needs a document, not {given}") };
        if options.get("from").or(options.get("pipeline")).is_none() {
            bail!(FailedToParse, "$lookup needs 'from', or a 'pipeline' that starts with $documents");
        }
        let names = ["from", "as", "localField", "foreignField", "let", "pipeline"];
        let [from, into, local, foreign, variables, pipeline] =
            settings("$lookup", options, names, Code::IDLUnknownField)?;
        let collection = from.given.map(parse_from).transpose()?;
        let pipeline = pipeline.given.map(stage_list).transpose()?;
        let variables = variables.nullable().document(Code::TypeMismatch)?;
        let field = |name: Setting<'_>| {
            let name = name.nullable().text(Code::TypeMismatch)?;
            name.filter(|name| !name.is_empty()).map(field_path::parse).transpose()
        };
        let (local, foreign) = (field(local)?, field(foreign)?);
        let attachment = Attachment::new(into.required(into.nullable().path(Code::TypeMismatch)?, ABSENT)?);
        let equality = match (local, foreign, &pipeline) {
            (Some(_), Some(_), None) if variables.is_some() => {
                bail!(FailedToParse, "'let' of $lookup needs a 'pipeline'")
            }
            (Some(local), Some(foreign), _) => Some((local, foreign)),
            (None, None, Some(_)) => None,
            _ => {
                bail!(FailedToParse, "$lookup needs both 'localField' and 'foreignField', or neither and a 'pipeline'")
            }
        };
        let variables = Variables::parse(variables.unwrap_or(Doc::EMPTY), draft.scope)?;
        let (foreign, pipeline) = (Foreign::new(collection, draft), pipeline.unwrap_or_default());
        let names: Vec<&str> = variables.iter().map(|(name, _)| name).collect();
        let reads = foreign.check(&pipeline, Owner::Lookup, &names, draft)?.input_fields();

        let mut mentions = BTreeSet::new();
        pipeline.iter().for_each(|stage| visit_mentions(stage.as_value(), &mut |name| _ = mentions.insert(name)));
        let mentioned = names.iter().map(|name| mentions.contains(name)).collect();
        let is_random = is_random(options);
        let trial_scope = foreign.scope.with_locals(names);
        let batching = (!is_random && foreign.has_collection())
            .then(|| Batching::find(equality.as_ref(), &pipeline, &variables, reads, &trial_scope))
            .flatten();
        let pipeline = pipeline.into_iter().map(Doc::to_buf).collect();
        let lookup = Lookup { attachment, foreign, variables, mentioned, equality, pipeline, is_random, batching };
        Ok(Link::Lookup(Box::new(lookup)))
    }

    pub fn note_reads(&self, reads: &mut Fields) {
        self.equality.iter().for_each(|(local, _)| reads.add(local.as_str()));
        self.variables.note_reads(reads);
    }

    /// Whether the pipeline may use any of the variables.
    pub(super) fn is_correlated(&self) -> bool {
        self.mentioned.contains(&true)
    }

    /// All of a document that its results depend on, as bytes.
    pub(super) fn signature(&self, doc: Doc) -> Result<Vec<u8>> {
        let mut signature = Writer::new();
        for ((name, expr), &is_mentioned) in self.variables.iter().zip(&self.mentioned) {
            expr.evaluate(doc)?.value().filter(|_| is_mentioned).into_iter().for_each(|it| _ = signature.put(name, it));
            crate::check_built_bytes(signature.written_bytes())?;
        }
        if let Some((local, _)) = &self.equality {
            local_keys(doc, local).into_iter().for_each(|key| _ = signature.put("", key));
        }
        Ok(signature.into_buffer())
    }

    /// Starts the query for one document.
    pub(super) async fn open(&self, doc: Doc<'_>, context: Context<'_>) -> Result<Flow> {
        let mut scope = self.variables.bind(doc, &self.foreign.scope)?;
        if self.is_random {
            scope = scope.reseeded(context.host.random());
        }
        let filter =
            self.equality.as_ref().map(|(local, foreign)| matching(foreign, local_keys(doc, local).into_iter()));
        let mut stages: Vec<Doc> = self.pipeline.iter().map(DocBuf::as_doc).collect();
        if let Some(filter) = &filter {
            let first = stages.first().and_then(|&stage| Row::named(named(stage).0).ok());
            let makes_documents = first.is_some_and(|row| matches!(row.place, Place::Instead | Place::First));
            stages.insert(usize::from(makes_documents), filter.as_doc());
        }
        self.foreign.open(stages, &scope, context).await
    }
}

/// Only the cluster's own collections can be named with their database.
fn parse_from(from: Value) -> Result<CollectionName> {
    let Some(names) = from.as_doc() else {
        let Some(name) = from.as_str() else { bail!(FailedToParse, "'from' of $lookup must be a string, not {from}") };
        return CollectionName::new(None, name);
    };
    let [database, collection] = settings("$lookup.from", names, ["db", "coll"], Code::IDLUnknownField)?;
    match (database.text(Code::TypeMismatch)?, collection.text(Code::TypeMismatch)?) {
        (Some("config"), Some(name @ ("collections" | "chunks"))) => CollectionName::new(Some("config"), name),
        _ => bail!(FailedToParse, "$lookup can read only collections of the command's database, not {from}"),
    }
}

fn is_random(given: Doc) -> bool {
    given.iter().any(|(name, value)| {
        matches!(name, b"$rand" | b"$sample" | b"$sampleRate") || value.as_container().is_some_and(is_random)
    })
}
