//! `$facet`: several pipelines over one input, whose results make one document.

use std::sync::Arc;

use stipple_document::{Docs, Kind, Result, Value, Writer, bail};
use stipple_host::Host;

use super::attachment::GATHERED_BYTES_MAX;
use super::chain::{Chain, Inlet};
use super::{Context, Leg, Link};
use crate::expr::check_depth;
use crate::pipeline::Query;
use crate::pipeline::aggregate::{Draft, Owner, stage_list};
use crate::pipeline::fields::Fields;
use crate::{Batch, field_path};

#[derive(Debug)]
pub(in crate::pipeline) struct Facets(Vec<(Box<str>, Query)>);

pub(super) struct Brancher(Vec<Branch>);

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
        let mut facets = Vec::new();
        for (name, pipeline) in named.fields() {
            field_path::check_name(name)?;
            let Some(stages) = pipeline.as_array() else { bail!(40170, "facet '{name}' must be an array of stages") };
            if stages.values().any(|stage| stage.kind != Kind::Document) {
                bail!(40171, "each stage of facet '{name}' must be a document");
            }
            let mut plan = draft.nesting.inner(Owner::Facet, true)?.parse(&stage_list(pipeline)?, draft.scope)?;
            draft.joined.append(&mut plan.joined);
            facets.push((name.into(), Query(Arc::new(plan))));
        }
        Ok(Link::Facets(Facets(facets)))
    }

    pub fn reads(&self) -> Fields {
        let mut reads = Fields::NONE;
        self.0.iter().for_each(|(_, query)| reads.add_all(&query.0.input_fields()));
        reads
    }
}

impl Brancher {
    pub fn new(facets: &Facets, host: &Host) -> Result<Brancher> {
        let branch = |(_, query): &(_, Query)| {
            let legs = [Leg::Stages(query.clone())].into_iter().chain(query.0.later.iter().cloned());
            Ok(Branch { chain: Some(Chain::new(legs, host)?), results: Vec::new() })
        };
        facets.0.iter().map(branch).collect::<Result<_>>().map(Brancher)
    }

    pub async fn pull(&mut self, facets: &Facets, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        let Some(input) = inlet.take() else { return Ok(None) };
        let mut gathered_bytes: usize = self.0.iter().map(|branch| branch.results.len()).sum();
        for Branch { chain, results } in &mut self.0 {
            chain.iter_mut().for_each(|chain| chain.feed(input.clone()));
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
        if self.0.iter().any(|branch| branch.chain.is_some()) {
            return Ok(None);
        }
        let mut out = Writer::new();
        for ((name, _), branch) in facets.0.iter().zip(self.0.drain(..)) {
            Docs::trusted(&branch.results).fold(out.open_array(&**name), Writer::push).close();
        }
        let bytes = out.into_buffer();
        check_depth(Value::new(Kind::Document, &bytes))?;
        Ok(Some(Batch { bytes, count: 1, done: true }))
    }

    pub fn held_bytes(&self) -> usize {
        self.0.iter().map(|branch| branch.results.len() + branch.chain.as_ref().map_or(0, Chain::held_bytes)).sum()
    }
}
