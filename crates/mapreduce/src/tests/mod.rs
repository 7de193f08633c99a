//! Whole jobs, run on real tables through the crate's public calls.

mod behaviour;
mod limits;
mod lowering;

use std::sync::Arc;

use bson::{Bson, Document, doc};
use stipple_document::{Doc, Docs, Result};
use stipple_host::{Host, MemoryDisk};
use stipple_query::Spool;
use stipple_store::{Layout, Table};

use crate::Job;

const SUM: &str = "function (key, values) { return Array.sum(values); }";
const FIRST: &str = "function (key, values) { return values[0]; }";

fn host() -> Host {
    Host::simulated(MemoryDisk::default(), 1)
}

/// All but the last few documents are in a segment.
fn table(documents: &[Document]) -> Arc<Table> {
    let mut table = Table::new(Arc::new(Layout::new(None, Vec::new())));
    for (position, document) in documents.iter().enumerate() {
        if position > 0 && position + 5 == documents.len() {
            table.seal().unwrap();
        }
        table.insert(Doc::trusted(&document.to_vec().unwrap()));
    }
    Arc::new(table)
}

fn parse(map: &str, reduce: &str, options: Document) -> Result<Job> {
    let mut command = doc! {"mapReduce": "points", "map": map, "reduce": reduce, "out": {"inline": 1}};
    command.extend(options);
    Job::parse(Doc::trusted(&command.to_vec().unwrap()))
}

fn job(map: &str, reduce: &str, options: Document) -> Job {
    parse(map, reduce, options).unwrap()
}

fn pairs(results: &[u8]) -> Vec<(Bson, Bson)> {
    let pair = |result: Doc| {
        let mut result = Document::from_reader(result.as_bytes()).unwrap();
        (result.remove("_id").unwrap(), result.remove("value").unwrap())
    };
    Docs::trusted(results).map(pair).collect()
}

fn run_on(host: &Host, job: &Job, shards: &[Arc<Table>]) -> Result<Vec<(Bson, Bson)>> {
    let mut merger = job.merger(host);
    for table in shards {
        merger.add_partial(&read_all(job.run(table.clone(), host)?)?)?;
    }
    Ok(pairs(&read_all(merger.finish()?)?))
}

fn read_all(mut spool: Spool) -> Result<Vec<u8>> {
    let mut documents = Vec::new();
    loop {
        let batch = spool.next_batch(100, 1000)?;
        documents.extend(batch.bytes);
        if batch.done {
            assert_eq!(documents.len(), spool.bytes());
            return Ok(documents);
        }
    }
}

fn run(job: &Job, documents: &[Document]) -> Result<Vec<(Bson, Bson)>> {
    run_on(&host(), job, &[table(documents)])
}
