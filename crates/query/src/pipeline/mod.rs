//! Every read is a pipeline: a filter or a nearest search over a table, and then stages.
//!
//! The router and the shards parse the same command and split it at the same place. A shard that is asked alone runs
//! the whole pipeline, and the router passes its documents on. Shards that are asked together send *partial* batches:
//! unfinished groups, or, if order matters, documents that each follow a small document holding their sort key.
//! From the first stage that reads another collection or branches, a pipeline goes on at the router, as a [`Flow`].
//! Only a `$spatialJoin` can go back to the shards from there.

mod aggregate;
mod arrange;
mod branches;
mod bucket;
mod commands;
mod cursor;
mod explain;
mod fields;
mod flow;
mod geo_near;
mod merger;
mod nearby;
mod options;
mod origin;
mod output;
mod parallel;
mod put;
mod reach;
mod reshape;
mod rewrite;
mod run;
mod sequence;
mod stage;
mod survey;
mod unwind;
mod view;

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Kind, Value, Writer};

pub use commands::allows_disk;
pub use cursor::ShardCursor;
pub use flow::{Context, Feed, Flow, Joining, Opened, Reader};
pub use merger::{Merger, Progress};
pub use nearby::Nearby;
pub use origin::CollectionName;
pub use output::{Merging, Output, WhenMatched, WhenNotMatched};
pub use reach::Reach;
pub use rewrite::Rewrite;
pub use view::VIEWS_MAX;

use crate::{Filter, Hint};
use fields::Fields;
use flow::Leg;
use geo_near::Search;
use origin::Origin;
use stage::Stage;

/// The most work that may hold up the thread's other tasks. A step moves at most one document through the stages.
pub(crate) const BRIEF_STEPS_MAX: usize = 1024;

/// A parsed `find`, `aggregate`, `count`, `distinct` or `geoNear`. Clones share one plan.
#[derive(Clone, Debug)]
pub struct Query(Arc<Plan>);

#[derive(Debug)]
struct Plan {
    filter: Arc<Filter>,
    search: Option<Search>,
    /// A `$nearest`. There is then no other search.
    nearby: Option<Arc<Nearby>>,
    stages: Vec<Stage>,
    /// The stages before this are the shards' to run, but for the part of a skip, limit or group that needs them all.
    split: usize,
    /// Whether the shards' partial batches are in an order that the merge must keep.
    ordered: bool,
    allows_disk: bool,
    /// Whether even one document may be long work.
    is_long: bool,
    origin: Origin,
    /// What the stages read of the documents that pass the filter.
    reads: Fields,
    /// The facets of a `$facet` that comes first, which the shards run. There are then no stages.
    branches: Vec<Query>,
    /// What follows the stages, on the router.
    later: Vec<Leg>,
    /// The other collections that are read, at any depth.
    joined: Vec<CollectionName>,
    output: Option<Output>,
    hint: Option<Hint>,
}

impl Query {
    /// The condition on stored documents, which decides the shards to ask.
    pub fn filter(&self) -> &Arc<Filter> {
        &self.0.filter
    }

    /// Whether the answers of several shards are merged by their keys.
    pub fn is_merged_in_order(&self) -> bool {
        self.0.ordered
    }

    /// Whether a missing collection is an error, as it is for `geoNear`, instead of an empty one.
    pub fn needs_collection(&self) -> bool {
        self.0.search.as_ref().is_some_and(Search::is_geo_near)
    }

    /// Whether a [`Merger`] of the shards' answers gives all its results. Otherwise it needs a [`Flow`].
    pub fn is_plain(&self) -> bool {
        self.reads_collection() && self.0.later.is_empty()
    }

    /// Whether its first documents come from the shards.
    pub fn reads_collection(&self) -> bool {
        matches!(self.0.origin, Origin::Collection)
    }

    /// The first stage and its options, if the router is to make the documents.
    pub fn report(&self) -> Option<(&str, Doc<'_>)> {
        let Origin::Report(name, options) = &self.0.origin else { return None };
        Some((name, options.as_doc()))
    }

    /// Every collection that it reads, besides the one that its command names.
    pub fn joined_collections(&self) -> &[CollectionName] {
        &self.0.joined
    }

    /// The one collection that it writes, if any.
    pub fn output(&self) -> Option<&Output> {
        self.0.output.as_ref()
    }
}

impl Plan {
    /// How many steps may run before the work counts as long.
    fn brief_steps_max(&self) -> usize {
        if self.is_long { 0 } else { BRIEF_STEPS_MAX }
    }

    fn new(filter: Filter, search: Option<Search>, given: impl IntoIterator<Item = Stage>) -> Plan {
        Plan::with_nearby(filter, search, None, given)
    }

    fn with_nearby(
        mut filter: Filter,
        search: Option<Search>,
        nearby: Option<Nearby>,
        given: impl IntoIterator<Item = Stage>,
    ) -> Plan {
        let is_search = search.is_some() || nearby.is_some();
        let mut stages = Vec::from_iter(nearby.as_ref().and_then(Nearby::limit));
        for mut stage in given {
            while let Stage::Group(spec) = &mut stage
                && let Some(fused) = stages.last().and_then(|last: &Stage| last.fused_with(spec))
            {
                *spec = fused;
                stages.pop();
            }
            match stage {
                // A search adds fields that a later match may read. A sort changes no document.
                Stage::Match(more) if !is_search && matches!(stages[..], [] | [Stage::Sort(_)]) => {
                    filter = filter.and(more)
                }
                _ => stages.push(stage),
            }
        }
        let (split, ordered) = split(&stages, is_search);
        Plan {
            filter: Arc::new(filter),
            search,
            nearby: nearby.map(Arc::new),
            stages,
            split,
            ordered,
            allows_disk: true,
            is_long: false,
            origin: Origin::Collection,
            reads: Fields::default(),
            branches: Vec::new(),
            later: Vec::new(),
            joined: Vec::new(),
            output: None,
            hint: None,
        }
    }

    /// What it reads of documents that have yet to pass the filter.
    fn input_fields(&self) -> Fields {
        let mut fields = self.reads.clone();
        fields.add_filter(&self.filter);
        fields
    }
}

/// Gives the shards every stage up to the first that needs to see the documents of all of them.
fn split(stages: &[Stage], mut ordered: bool) -> (usize, bool) {
    let mut counted = false;
    for (at, stage) in stages.iter().enumerate() {
        match (stage, stage.group_spec()) {
            (Stage::Skip(_) | Stage::Limit(_) | Stage::LimitEach(_), _) => counted = true,
            // It makes no difference to a skip or a limit. One that computes could fail on a document that they drop.
            (Stage::Project(projection), _) if projection.only_selects() => {}
            _ if counted => return (at, ordered),
            (Stage::AutoBuckets(_) | Stage::Sequence(_), _) => return (at, ordered),
            // A batch has no one place in the order of a merge.
            (Stage::Columns { .. }, _) if ordered => return (at, ordered),
            (_, Some(spec)) if ordered && spec.depends_on_order() => return (at, ordered),
            (_, Some(_)) => return (at + 1, false),
            (stage, None) => ordered |= matches!(stage, Stage::Sort(_) | Stage::Shuffle | Stage::Thin),
        }
    }
    (stages.len(), ordered)
}

/// Documents laid end to end.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub bytes: Vec<u8>,
    /// Sort keys are not counted.
    pub count: usize,
    /// Whether no batch follows this one.
    pub done: bool,
}

impl Batch {
    #[inline]
    pub fn push(&mut self, doc: Doc) {
        self.bytes.extend_from_slice(doc.as_bytes());
        self.count += 1;
    }

    /// [`Batch::push`], which takes over the bytes of a first document instead of copying them.
    pub(crate) fn push_owned(&mut self, doc: DocBuf) {
        match self.count {
            0 => (self.bytes, self.count) = (doc.into_bytes(), 1),
            _ => self.push(doc.as_doc()),
        }
    }

    #[inline]
    fn emit(&mut self, key: Option<&[u8]>, doc: Doc) {
        key.inspect(|key| self.push_key(key));
        self.push(doc);
    }

    pub(crate) fn cleared(&mut self) -> &mut Batch {
        self.bytes.clear();
        self.count = 0;
        self
    }

    /// Writes the document that goes before each one of an ordered partial batch.
    #[inline]
    fn push_key(&mut self, key: &[u8]) {
        let mut holder = Writer::after(std::mem::take(&mut self.bytes));
        holder.put("", Value::new(Kind::Binary, &(key.len() as u32).to_le_bytes())).elements(&[0]).elements(key);
        self.bytes = holder.into_buffer();
    }
}

/// The key in a document that [`Batch::push_key`] wrote: what follows the type, the name, the length and the subtype.
#[inline]
fn held_key(holder: Doc<'_>) -> &[u8] {
    &holder.body()[7..]
}
