//! Both halves of a query, joined with no network.

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, IndexSpec, Result};
use stipple_host::{Host, MemoryDisk};
use stipple_query::{Progress, Query};
use stipple_store::{Layout, Table};

use crate::notation;

pub struct Cluster(Vec<Arc<Table>>);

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
        Cluster(tables.into_iter().map(Arc::new).collect())
    }

    /// Both the shards and the router give batches of at most `batch_size` documents.
    pub fn run(&self, command: Doc, batch_size: usize) -> Result<Vec<DocBuf>> {
        let host = Host::simulated(MemoryDisk::default(), 1);
        self.run_on([&host, &host], command, batch_size)
    }

    pub fn run_on(&self, [shards, router]: [&Host; 2], command: Doc, batch_size: usize) -> Result<Vec<DocBuf>> {
        let query = Query::parse(command)?;
        let open = |table: &Arc<Table>| query.open(table.clone(), self.0.len() > 1, shards);
        let mut cursors = self.0.iter().map(open).collect::<Result<Vec<_>>>()?;
        let (mut merger, mut results, mut room) = (query.merger(cursors.len(), router), Vec::new(), batch_size);
        loop {
            let mut take = |doc: Doc| {
                let Some(left) = room.checked_sub(1) else { return false };
                room = left;
                results.push(doc.to_buf());
                true
            };
            match merger.fill(&mut take)? {
                Progress::Need(shard) => {
                    let batch = cursors[shard].next_batch(batch_size, 1000)?;
                    assert!(batch.count <= batch_size && (batch.done || batch.count > 0));
                    merger.feed(shard, batch.bytes.into(), batch.done);
                }
                Progress::Full => room = batch_size,
                Progress::Done => return Ok(results),
            }
        }
    }
}
