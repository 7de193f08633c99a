//! `$facet`: several pipelines over one input, whose results make one document.

use std::sync::Arc;

use stipple_document::{Docs, Kind, Result, Value, Writer, bail};
use stipple_host::Host;

use super::attachment::GATHERED_BYTES_MAX;
use super::chain::{Chain, Inlet};
use super::{Context, Link};
use crate::expr::check_depth;
use crate::pipeline::Query;
use crate::pipeline::aggregate::{Draft, Owner, stage_list};
use crate::pipeline::branches::unmarked;
use crate::pipeline::fields::Fields;
use crate::{Batch, field_path};

/// Each facet that runs on the table reads it anew, so more than this share one reading.
const WHOLE_FACETS_MAX: usize = 32;

#[derive(Debug)]
pub(in crate::pipeline) struct Facets {
    named: Vec<(Box<str>, Query)>,
    /// Whether each facet has the stages before them as its own, so that it can run straight on a table.
    are_whole: bool,
}

pub(super) struct Brancher {
    branches: Vec<Branch>,
    /// Whether the input is what the shards have made of each facet. Otherwise every facet takes all of it.
    is_marked: bool,
}

struct Branch {
    /// Nothing once it has given all its results.
    chain: Option<Chain>,
    results: Vec<u8>,
}

impl Facets {
    pub fn parse(given: Value, draft: &mut Draft) -> Result<Link> {
        let Some(named) = given.as_doc().filter(|named| !named.is_empty()) else {
            bail!(40169, "$facet needs a document with at least one pipeline, not {given}");
        };
        let are_whole = named.iter().count() <= WHOLE_FACETS_MAX && draft.repeatable_stages().is_some();
        let mut facets = Vec::new();
        for (name, pipeline) in named.fields() {
            field_path::check_name(name)?;
            let Some(stages) = pipeline.as_array() else { bail!(40170, "facet '{name}' must be an array of stages") };
            if stages.values().any(|stage| stage.kind != Kind::Document) {
                bail!(40171, "each stage of facet '{name}' must be a document");
            }
            let start = are_whole.then(|| draft.repeatable_stages()).flatten().unwrap_or_default();
            let mut plan =
                draft.nesting.inner(Owner::Facet, true)?.parse(start, &stage_list(pipeline)?, draft.scope)?;
            draft.joined.append(&mut plan.joined);
            facets.push((name.into(), Query(Arc::new(plan))));
        }
        if are_whole {
            draft.remove_sorts();
        }
        Ok(Link::Facets(Facets { named: facets, are_whole }))
    }

    /// The queries for the shards to run, if they can.
    pub fn branches(&self) -> Vec<Query> {
        self.named.iter().filter(|_| self.are_whole).map(|(_, query)| query.clone()).collect()
    }

    pub fn reads(&self) -> Fields {
        let mut reads = Fields::NONE;
        self.named.iter().for_each(|(_, query)| reads.add_all(&query.0.input_fields()));
        reads
    }
}

impl Brancher {
    pub fn new(facets: &Facets, is_marked: bool, host: &Host) -> Result<Brancher> {
        let branch = |(_, query): &(_, Query)| {
            let first = if is_marked { query.finishing_merger(host) } else { query.local_merger(host)? };
            Ok(Branch { chain: Some(Chain::new(Some(first), &query.0.later, false, host)?), results: Vec::new() })
        };
        Ok(Brancher { branches: facets.named.iter().map(branch).collect::<Result<_>>()?, is_marked })
    }

    pub async fn pull(&mut self, facets: &Facets, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        let Some(input) = inlet.take() else { return Ok(None) };
        let mut shares = Vec::new();
        if self.is_marked {
            shares.resize(self.branches.len(), Batch { done: input.done, ..Batch::default() });
            Docs::trusted(&input.bytes).map(unmarked).for_each(|(number, doc)| shares[number].push(doc));
        }
        let mut shares = shares.into_iter();
        let mut gathered_bytes: usize = self.branches.iter().map(|branch| branch.results.len()).sum();
        for Branch { chain, results } in &mut self.branches {
            let share = shares.next();
            if let Some(chain) = chain {
                chain.feed(share.unwrap_or_else(|| input.clone()));
            }
            while let Some(running) = chain
                && let Some(batch) = running.pull(context).await?
            {
                gathered_bytes += batch.bytes.len();
                if gathered_bytes > GATHERED_BYTES_MAX {
                    bail!(ExceededMemoryLimit, "the results of $facet are larger than {GATHERED_BYTES_MAX} bytes");
                }
                results.extend_from_slice(&batch.bytes);
                chain.take_if(|_| batch.done);
            }
        }
        if self.branches.iter().any(|branch| branch.chain.is_some()) {
            return Ok(None);
        }
        let mut out = Writer::new();
        for ((name, _), branch) in facets.named.iter().zip(self.branches.drain(..)) {
            Docs::trusted(&branch.results).fold(out.open_array(&**name), Writer::push).close();
        }
        let bytes = out.into_buffer();
        check_depth(Value::new(Kind::Document, &bytes))?;
        Ok(Some(Batch { bytes, count: 1, done: true }))
    }

    pub fn held_bytes(&self) -> usize {
        self.branches
            .iter()
            .map(|branch| branch.results.len() + branch.chain.as_ref().map_or(0, Chain::held_bytes))
            .sum()
    }
}
