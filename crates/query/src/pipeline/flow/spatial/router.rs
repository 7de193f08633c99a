//! The router's part of a join: reading the features, and either supplying the shards or pairing documents itself.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use stipple_document::{Doc, DocBuf, Docs, Result, Writer};
use stipple_geo::Rect;
use stipple_host::Workers;
use stipple_overlay::BoxTree;

use super::engine::{Engine, pieces};
use super::features::{Gathered, write_record};
use super::geometry::{Role, ShapeReader};
use super::prober::Outlet;
use super::shard::read_coverage;
use super::{Output, SpatialJoin};
use crate::expr::check_depth;
use crate::pipeline::flow::chain::Inlet;
use crate::pipeline::flow::{Context, Feed, Flow};
use crate::pipeline::put::write_without;
use crate::{Batch, Pace, long};

/// One or more shards that have each opened a join, and wait for its features.
pub trait Joining: Send {
    /// The document that each gave on opening.
    fn coverage(&self) -> Vec<Doc<'_>>;

    /// Gives each shard its own.
    fn supply(&mut self, features: Vec<Bytes>) -> BoxFuture<'_, Result<()>>;

    /// Sets them all to work. Their answers are for the merger of [`crate::Query::after_join`].
    fn finish(self: Box<Self>) -> BoxFuture<'static, Result<Box<dyn Feed>>>;
}

/// A join that runs on the router.
#[derive(Default)]
pub(in crate::pipeline::flow) struct Pairer(Option<Engine>);

impl SpatialJoin {
    /// Sends the shards all the features that they need, and gives their merged results.
    pub(in crate::pipeline::flow) fn run_on<'a>(
        &'a self,
        mut shards: Box<dyn Joining>,
        context: Context<'a>,
    ) -> BoxFuture<'a, Result<Box<dyn Feed>>> {
        Box::pin(async move {
            let coverage = Vec::from_iter(shards.coverage().into_iter().map(|it| BoxTree::new(&read_coverage(it))));
            let (mut flow, mut is_done) = (self.open_features(context).await?, false);
            while !is_done {
                let batch = flow.next_batch(context.inner()).await?;
                is_done = batch.done;
                shards.supply(self.records(batch, &coverage, &context.host.workers)?).await?;
            }
            shards.finish().await
        })
    }

    async fn open_features(&self, context: Context<'_>) -> Result<Flow> {
        self.foreign.open(self.pipeline.iter().map(DocBuf::as_doc).collect(), &self.foreign.scope, context).await
    }

    /// For each receiver, the features that reach its boxes. The first also gets the reports.
    fn records(&self, batch: Batch, coverage: &[BoxTree], workers: &Workers) -> Result<Vec<Bytes>> {
        let pieces = Vec::from_iter(pieces(batch.bytes.into(), workers.threads()));
        let shares: Vec<_> =
            long(workers, || workers.map(&pieces, |piece| self.records_of(piece, coverage)).into_iter().collect())?;
        let join_up = |at: usize| Vec::from_iter(shares.iter().map(|share| &share[at][..])).concat().into();
        Ok((0..coverage.len()).map(join_up).collect())
    }

    fn records_of(&self, documents: &[u8], coverage: &[BoxTree]) -> Result<Vec<Vec<u8>>> {
        let (mut shares, mut record) = (vec![Vec::new(); coverage.len()], Vec::new());
        let (mut reader, mut pace) = (ShapeReader::default(), Pace::default());
        for doc in Docs::trusted(documents) {
            pace.step(doc.as_bytes().len())?;
            if let Some(report) = reader.read(self, doc, Role::Foreign)? {
                let mut holder = Writer::after(std::mem::take(&mut shares[0]));
                holder.put("", report);
                shares[0] = holder.into_buffer();
            }
            if reader.shape.is_empty() {
                continue;
            }
            let write = |out: &mut Writer| match self.name(Output::Feature) {
                None => doc.id().into_iter().for_each(|id| _ = out.put("_id", id)),
                Some(_) if self.keeps_geometry => _ = out.elements(doc.body()),
                Some(_) => write_without(doc, self.foreign_path.as_str(), out),
            };
            record.clear();
            write_record(&reader.shape, write, &mut record);
            // The feature lies as deep here as it will in a pair.
            check_depth(Doc::trusted(&record).as_value())?;
            let reach = self.reach(reader.shape.bounds());
            for (share, boxes) in shares.iter_mut().zip(coverage) {
                if boxes.any(|rect| rect.intersects(&reach), |_| true) {
                    share.extend_from_slice(&record);
                }
            }
        }
        Ok(shares)
    }
}

impl Pairer {
    pub async fn pull(&mut self, join: &SpatialJoin, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        let workers = &context.host.workers;
        let engine = match &mut self.0 {
            Some(engine) => engine,
            unstarted => {
                let mut gathered = Gathered::new(&join.budget(context.host));
                let everywhere = [BoxTree::new(&[Rect::EVERYWHERE])];
                let (mut flow, mut is_done) = (join.open_features(context).await?, false);
                while !is_done {
                    let batch = flow.next_batch(context.inner()).await?;
                    is_done = batch.done;
                    long(workers, || gathered.add(join, &join.records(batch, &everywhere, workers)?[0]))?;
                }
                unstarted.insert(long(workers, || Engine::new(join, gathered, None, Outlet::default, context.host))?)
            }
        };
        let (is_last, inlet, mut out) = (inlet.has(usize::MAX, usize::MAX), Mutex::new(inlet), Batch::default());
        let load = || Ok(inlet.lock().take().filter(|batch| batch.count > 0).map(|batch| batch.bytes));
        let needs_input = long(workers, || engine.advance(join, &load, is_last, &mut out))?;
        Ok(Some(out).filter(|out| out.count > 0 || !needs_input))
    }

    pub fn held_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, Engine::held_bytes)
    }
}
