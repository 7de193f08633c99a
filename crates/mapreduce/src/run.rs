//! The two halves of a job. Every call here is synchronous and may take long.
//!
//! `reduce` sees every key at least once, even with a single value, and sees it again only when
//! there is something to add. So a small job on one shard reduces each key exactly once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use stipple_document::{Doc, Docs, Result, Value, Writer};
use stipple_host::{Host, Workers};
use stipple_query::scan::{Morsels, numeric};
use stipple_query::spill::Budget;
use stipple_query::{Pace, Query, Spool, long};
use stipple_store::Table;

use crate::Job;
use crate::gather::Gather;
use crate::groups::{PENDING_VALUES_MAX, write_result};
use crate::interpret::{Mapper, Reduce};
use crate::lower::Lowered;
use crate::sandbox::Supervisor;

const SORTED_BATCH_BYTES_MAX: usize = 1 << 20;

/// The merge half of a job.
pub struct Merger<'a> {
    job: &'a Job,
    host: &'a Host,
    gather: Gather,
}

impl Merger<'_> {
    /// Takes any part of a shard's partial.
    pub fn add_partial(&mut self, results: &[u8]) -> Result<()> {
        let mut pace = Pace::default();
        long(&self.host.workers, || {
            Docs::trusted(results).try_for_each(|result| {
                pace.step(result.as_bytes().len())?;
                self.gather.add_result(result)
            })
        })
    }

    /// Maps and reduces documents, which are laid end to end.
    pub fn add_documents(&mut self, documents: &[u8]) -> Result<()> {
        long(&self.host.workers, || {
            let supervisor = Supervisor::new(self.host, self.job.limits);
            Mapper::run(self.job, &supervisor, &self.gather, |mapper| mapper.map_documents(documents))
        })
    }

    /// The finalized `{_id, value}` documents, in order of `_id`.
    pub fn finish(self) -> Result<Spool> {
        let Merger { job, host, gather } = self;
        let supervisor = Supervisor::new(host, job.limits);
        long(&host.workers, || gather.finish(job, job.finalize.is_some(), &supervisor))
    }
}

impl Job {
    /// The shard half: maps and reduces the table's matching documents into a partial.
    pub fn run(&self, table: Arc<Table>, host: &Host) -> Result<Spool> {
        let supervisor = Supervisor::new(host, self.limits);
        long(&host.workers, || {
            let lowered = self.lowered.as_ref().map(|lowered| self.map_lowered(lowered, &table, host, &supervisor));
            if let Some(gather) = lowered.transpose()?.flatten() {
                return gather.finish(self, false, &supervisor);
            }
            let gather = self.gather(host);
            match self.sort() {
                Some(sort) => self.map_sorted(table, sort, &gather, host, &supervisor)?,
                None => self.map_morsels(&table, &Morsels::new(&table, self.filter())?, &gather, host, &supervisor)?,
            }
            gather.finish(self, false, &supervisor)
        })
    }

    pub fn merger<'a>(&'a self, host: &'a Host) -> Merger<'a> {
        Merger { job: self, host, gather: self.gather(host) }
    }

    fn gather(&self, host: &Host) -> Gather {
        Gather::new(Budget::new(host, "mapReduce", self.allows_disk))
    }

    /// For `out: {reduce}`. Takes pairs of a stored document and the merged result with its `_id`,
    /// and gives the document that replaces each, end to end. As in MongoDB, `finalize` runs again.
    pub fn reduce_into(&self, pairs: &[(Doc, Doc)], host: &Host) -> Result<Vec<u8>> {
        long(&host.workers, || {
            Supervisor::new(host, self.limits).enter(self.scope.as_doc(), |sandbox| {
                let reduce = Reduce::new(self, sandbox)?;
                let mut replacements = Vec::new();
                for &(stored, fresh) in pairs {
                    let key = stored.id().unwrap_or(Value::NULL);
                    let values = [stored, fresh].map(|document| document.get("value").unwrap_or(Value::NULL));
                    let reduced = reduce.call(key, values.into_iter())?;
                    write_result(&mut replacements, key, reduce.finalize(key, reduced)?.as_value())?;
                }
                Ok(replacements)
            })
        })
    }

    /// Nothing if the interpreter must do all of the job after all.
    fn map_lowered(
        &self,
        lowered: &Lowered,
        table: &Table,
        host: &Host,
        supervisor: &Supervisor,
    ) -> Result<Option<Gather>> {
        let (gather, is_unsettled) = (self.gather(host), AtomicBool::new(false));
        let take = |group| match lowered.result(&group) {
            Some((key, value)) => gather.add(key.as_value(), value.as_value()),
            None => {
                is_unsettled.store(true, Ordering::Relaxed);
                Ok(())
            }
        };
        let leftover = numeric::group(table, self.filter(), &lowered.plan, gather.budget(), &take)?;
        // Order cannot matter to numbers, but it can to whatever the other rows hold.
        if is_unsettled.into_inner() || !leftover.is_empty() && self.sort().is_some() {
            return Ok(None);
        }
        self.map_morsels(table, &leftover, &gather, host, supervisor)?;
        Ok(Some(gather))
    }

    fn map_morsels(
        &self,
        table: &Table,
        morsels: &Morsels,
        gather: &Gather,
        host: &Host,
        supervisor: &Supervisor,
    ) -> Result<()> {
        let is_small = table.documents() < PENDING_VALUES_MAX as u64;
        let workers = if is_small { &Workers::inline() } else { &host.workers };
        let shares = workers.each(morsels.len(), |numbers| {
            Mapper::run(self, supervisor, gather, |mapper| {
                for number in numbers {
                    mapper.map_morsel(morsels, number)?;
                }
                Ok(())
            })
        });
        shares.into_iter().collect()
    }

    /// One interpreter sees all the documents, so that it sees them in order.
    fn map_sorted(
        &self,
        table: Arc<Table>,
        sort: Doc,
        gather: &Gather,
        host: &Host,
        supervisor: &Supervisor,
    ) -> Result<()> {
        let mut find = Writer::new();
        find.put("find", "").put("filter", self.query()).put("sort", sort).put("allowDiskUse", self.allows_disk);
        if let Some(reads) = self.map.reads().filter(|reads| !reads.names.iter().any(|name| name.starts_with('$'))) {
            find.open_doc("projection").put("_id", 1);
            for name in reads.names.iter().filter(|name| *name != "_id") {
                find.put(name, 1);
            }
            find.close();
        }
        let mut cursor = Query::parse(find.finish().as_doc())?.open(table, false, host)?;
        Mapper::run(self, supervisor, gather, |mapper| {
            loop {
                let batch = cursor.next_batch(PENDING_VALUES_MAX, SORTED_BATCH_BYTES_MAX)?;
                mapper.map_documents(&batch.bytes)?;
                if batch.done {
                    return Ok(());
                }
            }
        })
    }
}
