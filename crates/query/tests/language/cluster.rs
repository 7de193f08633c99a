//! Both halves of a query, joined with no network.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use stipple_document::{Doc, DocBuf, IndexSpec, Result, Value};
use stipple_host::{Host, MemoryDisk};
use stipple_query::{
    Batch, CollectionName, Context, Feed, Flow, Joining, Merger, Opened, Progress, Query, Reader, ShardCursor,
};
use stipple_store::{Layout, Table};

use crate::notation;

pub struct Cluster(Vec<Arc<Table>>, AtomicUsize);

impl Cluster {
    /// `place` gives the shard of the document at each position. Every second shard keeps its rows in segments.
    pub fn new(
        documents: &[DocBuf],
        geo_path: Option<&str>,
        shard_count: usize,
        mut place: impl FnMut(usize) -> usize,
    ) -> Cluster {
        let key = |given: &str| if given.starts_with('{') { given.to_owned() } else { format!("{{{given}: \"2d\"}}") };
        let index = |given| IndexSpec::parse(notation::doc(&format!("{{key: {}}}", key(given))).as_doc()).unwrap();
        let mut tables =
            vec![Table::new(Arc::new(Layout::new(None, geo_path.map(index).into_iter().collect()))); shard_count];
        documents.iter().enumerate().for_each(|(position, doc)| tables[place(position)].insert(doc.as_doc()));
        tables.iter_mut().skip(1).step_by(2).for_each(|table| table.seal().unwrap());
        Cluster(tables.into_iter().map(Arc::new).collect(), AtomicUsize::new(0))
    }

    /// Both the shards and the router give batches of at most `batch_size` documents.
    pub fn run(&self, command: Doc, batch_size: usize) -> Result<Vec<DocBuf>> {
        let host = Host::simulated(MemoryDisk::default(), 1);
        self.run_on([&host, &host], command, batch_size)
    }

    /// These documents are the collection that the command names, and there is no other.
    pub fn run_on(&self, [shards, router]: [&Host; 2], command: Doc, batch_size: usize) -> Result<Vec<DocBuf>> {
        let query = Query::parse(command)?;
        let collection = command.values().next().and_then(Value::as_str).unwrap_or_default().into();
        let name = CollectionName { database: None, collection };
        let reader = Shards { cluster: self, name: &name, shards, router, batch_size };
        let (context, mut results) = (Context::new(&reader, router), Vec::new());
        let mut flow =
            Flow::open(&name, &query, command.as_bytes().to_vec().into(), context).now_or_never().unwrap()?;
        let mut take = |doc: Doc| {
            results.push(doc.to_buf());
            true
        };
        while !flow.fill(batch_size, &mut take, context).now_or_never().unwrap()? {}
        Ok(results)
    }

    /// How many queries the shards have been sent.
    pub fn queries(&self) -> usize {
        self.1.load(Ordering::Relaxed)
    }
}

struct Shards<'a> {
    cluster: &'a Cluster,
    name: &'a CollectionName,
    shards: &'a Host,
    router: &'a Host,
    batch_size: usize,
}

struct Merge {
    cursors: Vec<ShardCursor>,
    merger: Merger,
    batch_size: usize,
}

struct Join {
    merge: Merge,
    coverage: Vec<DocBuf>,
}

impl Reader for Shards<'_> {
    fn open<'a>(&'a self, name: &'a CollectionName, query: &'a Query, spec: Bytes) -> BoxFuture<'a, Result<Opened>> {
        Box::pin(async move {
            self.cluster.1.fetch_add(1, Ordering::Relaxed);
            let tables = if name == self.name { &self.cluster.0[..] } else { &[] };
            let partial = tables.len() > 1;
            if let Some(after) = query.after_join().filter(|_| !tables.is_empty()) {
                let open = |table: &Arc<Table>| {
                    Query::parse(Doc::trusted(&spec))?.open_join(table.clone(), partial, self.shards)
                };
                let (cursors, coverage) = tables.iter().map(open).collect::<Result<(Vec<_>, Vec<_>)>>()?;
                let merger = after.merger(cursors.len(), partial, self.router);
                let merge = Merge { cursors, merger, batch_size: self.batch_size };
                return Ok(Opened::Joining(Box::new(Join { merge, coverage })));
            }
            let open =
                |table: &Arc<Table>| Query::parse(Doc::trusted(&spec))?.open(table.clone(), partial, self.shards);
            let cursors = tables.iter().map(open).collect::<Result<Vec<_>>>()?;
            let merger = query.merger(cursors.len(), partial, self.router);
            Ok(Opened::Merged(Box::new(Merge { cursors, merger, batch_size: self.batch_size })))
        })
    }
}

impl Joining for Join {
    fn coverage(&self) -> Vec<Doc<'_>> {
        self.coverage.iter().map(DocBuf::as_doc).collect()
    }

    fn supply(&mut self, features: Vec<Bytes>) -> BoxFuture<'_, Result<()>> {
        let supplied = self.merge.cursors.iter_mut().zip(features).try_for_each(|(cursor, own)| cursor.supply(&own));
        Box::pin(async { supplied })
    }

    fn finish(self: Box<Self>) -> BoxFuture<'static, Result<Box<dyn Feed>>> {
        Box::pin(async { Ok(Box::new(self.merge) as Box<dyn Feed>) })
    }
}

impl Feed for Merge {
    fn next_batch(&mut self) -> BoxFuture<'_, Result<Batch>> {
        Box::pin(async {
            let mut results = Batch::default();
            loop {
                let mut take = |doc: Doc| (results.count < self.batch_size).then(|| results.push(doc)).is_some();
                match self.merger.fill(&mut take)? {
                    Progress::Need(shard) => {
                        let batch = self.cursors[shard].next_batch(self.batch_size, 1000)?;
                        assert!(batch.count <= self.batch_size && (batch.done || batch.count > 0));
                        self.merger.feed(shard, batch.bytes.into(), batch.done);
                    }
                    progress => return Ok(Batch { done: progress == Progress::Done, ..results }),
                }
            }
        })
    }

    fn held_bytes(&self) -> usize {
        self.merger.held_bytes()
    }
}
