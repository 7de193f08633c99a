//! The two halves of a job. Every call here is synchronous and may take long.
//!
//! `reduce` sees every key at least once, even with a single value, and sees it again only when
//! there is something to add. So a small job on one shard reduces each key exactly once.

use std::sync::Arc;

use stipple_document::{Doc, Docs, Result, Value, Writer};
use stipple_host::{Host, Workers};
use stipple_query::Query;
use stipple_query::scan::{Morsels, numeric};
use stipple_store::Table;

use crate::Job;
use crate::groups::{Groups, PENDING_VALUES_MAX, write_result};
use crate::interpret::{Mapper, Reduce};
use crate::sandbox::Supervisor;

const SORTED_BATCH_BYTES_MAX: usize = 1 << 20;

impl Job {
    /// The shard half: maps and reduces the table's matching documents into a partial.
    pub fn run(&self, table: Arc<Table>, host: &Host) -> Result<Vec<u8>> {
        let supervisor = Supervisor::new(host, self.limits);
        host.workers.heavy(|| {
            if let Some(lowered) = &self.lowered {
                let (groups, leftover) = numeric::group(&table, self.filter(), &lowered.plan, &host.workers)?;
                // Order cannot matter to numbers, but it can to whatever the other rows hold.
                let is_orderless = leftover.is_empty() || self.sort().is_none();
                if is_orderless && let Some(partial) = lowered.partial(&groups) {
                    return self.map_morsels(&table, &leftover, vec![partial], &host.workers, &supervisor);
                }
            }
            match self.sort() {
                Some(sort) => self.map_sorted(table, sort, &host.workers, &supervisor),
                None => self.map_morsels(
                    &table,
                    &Morsels::new(&table, self.filter())?,
                    Vec::new(),
                    &host.workers,
                    &supervisor,
                ),
            }
        })
    }

    /// Maps and reduces `documents`, which are laid end to end, into a partial.
    pub fn map_documents(&self, documents: &[u8], host: &Host) -> Result<Vec<u8>> {
        host.workers.heavy(|| {
            Mapper::run(self, &Supervisor::new(host, self.limits), |mapper| {
                Docs::trusted(documents).try_for_each(|document| mapper.map_document(document))
            })
        })
    }

    /// The merge half: turns partials into the finalized `{_id, value}` documents, in order of `_id`.
    pub fn merge(&self, partials: &[impl AsRef<[u8]>], host: &Host) -> Result<Vec<u8>> {
        host.workers.heavy(|| self.combine(partials, self.finalize.is_some(), &Supervisor::new(host, self.limits)))
    }

    /// For `out: {reduce}`. Takes pairs of a stored document and the merged result with its `_id`,
    /// and gives the document that replaces each, end to end. As in MongoDB, `finalize` runs again.
    pub fn reduce_into(&self, pairs: &[(Doc, Doc)], host: &Host) -> Result<Vec<u8>> {
        host.workers.heavy(|| {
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

    fn map_morsels(
        &self,
        table: &Table,
        morsels: &Morsels,
        mut partials: Vec<Vec<u8>>,
        workers: &Workers,
        supervisor: &Supervisor,
    ) -> Result<Vec<u8>> {
        let is_small = table.documents() < PENDING_VALUES_MAX as u64;
        let workers = if is_small { &Workers::inline() } else { workers };
        let shares = workers.each(morsels.len(), |numbers| {
            Mapper::run(self, supervisor, |mapper| {
                for number in numbers {
                    mapper.map_morsel(morsels, number)?;
                }
                Ok(())
            })
        });
        for share in shares {
            partials.push(share?);
        }
        if partials.len() == 1 { Ok(partials.remove(0)) } else { self.combine(&partials, false, supervisor) }
    }

    /// One interpreter sees all the documents, so that it sees them in order.
    fn map_sorted(&self, table: Arc<Table>, sort: Doc, workers: &Workers, supervisor: &Supervisor) -> Result<Vec<u8>> {
        let mut find = Writer::new();
        find.put("find", "").put("filter", self.query()).put("sort", sort);
        if let Some(reads) = self.map.reads().filter(|reads| !reads.names.iter().any(|name| name.starts_with('$'))) {
            find.open_doc("projection").put("_id", 1);
            for name in reads.names.iter().filter(|name| *name != "_id") {
                find.put(name, 1);
            }
            find.close();
        }
        let mut cursor = Query::parse(find.finish().as_doc())?.open(table, false, workers)?;
        Mapper::run(self, supervisor, |mapper| {
            loop {
                let batch = cursor.next_batch(PENDING_VALUES_MAX, SORTED_BATCH_BYTES_MAX)?;
                Docs::trusted(&batch.bytes).try_for_each(|document| mapper.map_document(document))?;
                if batch.done {
                    return Ok(());
                }
            }
        })
    }

    /// Starts an interpreter only if there is work that needs one.
    fn combine(&self, partials: &[impl AsRef<[u8]>], finalize: bool, supervisor: &Supervisor) -> Result<Vec<u8>> {
        let mut groups = Groups::new(self.limits.groups_bytes_max);
        for result in partials.iter().flat_map(|partial| Docs::trusted(partial.as_ref())) {
            let mut fields = result.values();
            let (key, value) = fields.next().zip(fields.next()).expect("a partial holds keys and values");
            groups.add_reduced(key, value)?;
        }
        if let Some(reducer) = &self.reducer {
            groups.reduce(|_, values| Ok(reducer.combine(values)))?;
        }
        if groups.is_reduced() && !finalize {
            return groups.into_results(|_, value| Ok(value));
        }
        supervisor.enter(self.scope.as_doc(), |sandbox| {
            let reduce = Reduce::new(self, sandbox)?;
            groups.reduce(|key, values| reduce.call(key, values).map(Some))?;
            groups.into_results(|key, value| if finalize { reduce.finalize(key, value) } else { Ok(value) })
        })
    }
}
