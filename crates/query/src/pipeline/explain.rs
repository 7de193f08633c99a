//! A shard's account of its half of a query, in MongoDB's names for stages.
//!
//! Each segment chooses between its indexes and a scan, and the account names the way taken for most rows. The
//! memtable has no index: its few rows are tested under any plan, and counted apart.

use std::sync::Arc;

use stipple_document::{DocBuf, FieldForm, IndexSpec, Path, Result, Writer};
use stipple_host::Host;
use stipple_store::{Choice, IndexUse, Table, Tally};

use super::stage::Stage;
use super::{Plan, Query};
use crate::filter::Test;
use crate::hint::Hinted;
use crate::scan::Morsels;
use crate::{Filter, Sort};

/// The results are thrown away, a batch of this size at a time.
const BATCH_BYTES_MAX: usize = 1 << 20;

struct Account<'a> {
    plan: &'a Plan,
    table: &'a Table,
    filter: &'a Filter,
    tally: Tally,
    /// The indexes that give the rows. With none, the table is scanned.
    used: Vec<(&'a IndexSpec, IndexUse)>,
}

impl Query {
    /// Gives `{winningPlan}`. If the query is to be run, the fields of a shard's `executionStats` follow it.
    pub fn explain(&self, table: &Table, partial: bool, is_run: bool, host: &Host) -> Result<DocBuf> {
        let (plan, table, begun) = (&*self.0, Arc::new(table.counting()), host.clock.monotonic());
        let Hinted { table: view, filter, .. } = match &plan.hint {
            Some(hint) => hint.follow(&table, &plan.filter, plan.search.is_some())?,
            None => Hinted { table: table.clone(), filter: Filter::clone(&plan.filter), order: None },
        };
        let mut returned = 0;
        if is_run {
            let mut cursor = self.open(table.clone(), partial, host)?;
            loop {
                let batch = cursor.next_batch(usize::MAX, BATCH_BYTES_MAX)?;
                returned += batch.count as u64;
                if batch.done {
                    break;
                }
            }
        } else if plan.search.is_none() {
            // Planning searches the indexes, and reads no row.
            Morsels::new(&view, &filter)?;
        }
        let elapsed = host.clock.monotonic() - begun;
        let mut account = Account { plan, table: &view, filter: &filter, tally: Tally::default(), used: Vec::new() };
        table.tally(|tally| account.tally = std::mem::take(tally));
        account.used = account.indexes_used(is_run)?;

        let mut out = Writer::new();
        account.write_stages(out.open_doc("winningPlan"), None).close();
        if is_run {
            let blocks = table.parts().iter().map(|part| part.segment().blocks()).sum::<usize>();
            let Tally { blocks_read, rows_examined, unsealed_rows_examined, indexes, .. } = &account.tally;
            out.put("nReturned", returned as i64).put("executionTimeMillis", elapsed.as_millis() as i64);
            out.put("executionTimeMicros", elapsed.as_micros() as i64);
            out.put("totalKeysExamined", indexes.iter().map(|used| used.keys).sum::<u64>() as i64);
            out.put("totalDocsExamined", *rows_examined as i64)
                .put("unsealedDocsExamined", *unsealed_rows_examined as i64);
            out.put("blocksRead", blocks_read.len() as i64).put("blocksSkipped", (blocks - blocks_read.len()) as i64);
            account.write_stages(out.open_doc("executionStages"), Some(returned)).close();
        }
        Ok(out.finish())
    }
}

impl<'a> Account<'a> {
    fn sort(&self) -> Option<&'a Sort> {
        if let [Stage::Sort(sort), ..] = &self.plan.stages[..] { Some(sort) } else { None }
    }

    fn indexes_used(&self, is_run: bool) -> Result<Vec<(&'a IndexSpec, IndexUse)>> {
        let (table, conjuncts) = (self.table, self.filter.conjuncts());
        let on = |path: &Path| table.offered().find(|index| index.geo_fields().iter().any(|geo| geo.path == *path));
        let alone = |index: Option<&'a IndexSpec>| Vec::from_iter(index.map(|index| (index, IndexUse::default())));
        if let Some(search) = &self.plan.search {
            return Ok(alone(Some(search.near.resolved(table, self.filter)?.1)));
        }
        let counted = self.tally.indexes.iter().filter(|used| used.covered_rows >= self.tally.scanned_rows);
        let named = |used: &IndexUse| Some((table.offered().find(|index| index.name == used.name)?, used.clone()));
        let mut used: Vec<_> = counted.filter_map(named).collect();
        let is_planned_only = !is_run || table.parts().is_empty();
        let walked = self
            .sort()
            .filter(|_| is_planned_only)
            .and_then(|sort| table.offered().find(|it| walks(it, sort, self.filter)));
        if let Some(index) = walked.filter(|index| used.iter().all(|(own, _)| own.name == index.name)) {
            return Ok(vec![(index, IndexUse { is_walked: true, ..IndexUse::default() })]);
        }
        if used.is_empty() {
            let boxed = conjuncts.iter().find_map(|conjunct| match conjunct {
                Filter::Field(path, Test::Within(_)) if table.layout().geo().is_some_and(|geo| geo.path == *path) => {
                    on(path)
                }
                _ => None,
            });
            used = alone(boxed);
        }
        if used.is_empty() && table.parts().is_empty() {
            used = self.searchable(conjuncts).into_iter().map(|index| (index, IndexUse::default())).collect();
        }
        Ok(used)
    }

    /// The indexes that a segment would search for these conditions, for a table that has no segment yet.
    fn searchable(&self, conjuncts: &[Filter]) -> Vec<&'a IndexSpec> {
        let is_tested = |path: &Path| {
            conjuncts.iter().any(|conjunct| match conjunct {
                Filter::Field(own, Test::Compare(..) | Test::In(_) | Test::AnyValue(_)) => own == path,
                _ => false,
            })
        };
        let is_forced = matches!(self.table.choice(), Choice::Index(_));
        let tested_fields = |index: &&IndexSpec| index.fields.iter().take_while(|field| is_tested(&field.path)).count();
        let usable =
            self.table.offered().filter(|index| index.geo().is_none() && (is_forced || tested_fields(index) > 0));
        if let Some(best) = usable.min_by_key(|index| std::cmp::Reverse(tested_fields(index))) {
            return vec![best];
        }
        let union = |conjunct: &Filter| {
            let Filter::Or(alternatives) = conjunct else { return None };
            let mut all: Vec<&IndexSpec> = Vec::new();
            for alternative in alternatives {
                let index = *self.searchable(alternative.conjuncts()).first()?;
                all.extend(Some(index).filter(|index| !all.contains(index)));
            }
            Some(all)
        };
        conjuncts.iter().find_map(union).unwrap_or_default()
    }

    /// Writes the fields of the last stage, which holds the others. `returned` is given if the query was run.
    fn write_stages<'w>(&self, out: &'w mut Writer, returned: Option<u64>) -> &'w mut Writer {
        let is_walked = self.used.iter().any(|(_, used)| used.is_walked);
        let stages = self.plan.stages.iter().skip(is_walked.into()).map_while(|stage| Some((name_of(stage)?, stage)));
        let (stages, mut returned) = (Vec::from_iter(stages), returned);
        let mut begin = |out: &mut Writer, name: &str| {
            out.put("stage", name);
            returned.take().inspect(|&returned| _ = out.put("nReturned", returned as i64));
        };
        for &(name, stage) in stages.iter().rev() {
            begin(out, name);
            match stage {
                Stage::Skip(count) => _ = out.put("skipAmount", *count as i64),
                Stage::Limit(count) => _ = out.put("limitAmount", *count as i64),
                Stage::Sort(sort) => {
                    out.open_doc("sortPattern");
                    sort.fields
                        .iter()
                        .for_each(|field| _ = out.put(field.path.as_str(), if field.descending { -1 } else { 1 }));
                    out.close();
                }
                _ => {}
            }
            out.open_doc("inputStage");
        }
        let is_search = self.plan.search.is_some();
        match &self.used[..] {
            [(index, _)] if is_search => {
                let is_flat = index.fields[0].form == FieldForm::Flat;
                begin(out, if is_flat { "GEO_NEAR_2D" } else { "GEO_NEAR_2DSPHERE" });
                out.put("keyPattern", index.key()).put("indexName", &index.name);
            }
            [] => begin(out, "COLLSCAN"),
            [(index, used)] => {
                begin(out, "FETCH");
                self.write_index(out.open_doc("inputStage"), index, used).close();
            }
            several => {
                begin(out, "FETCH");
                out.open_doc("inputStage").put("stage", "OR").open_array("inputStages");
                several.iter().for_each(|(index, used)| _ = self.write_index(out.push_doc(), index, used).close());
                out.close().close();
            }
        }
        stages.iter().fold(out, |out, _| out.close())
    }

    fn write_index<'w>(&self, out: &'w mut Writer, index: &IndexSpec, used: &IndexUse) -> &'w mut Writer {
        out.put("stage", "IXSCAN").put("keyPattern", index.key()).put("indexName", &index.name);
        out.put("isMultiKey", index.geo().is_none() && self.has_arrays(index))
            .put("isUnique", index.is_unique || index.is_id());
        out.put("isSparse", index.is_sparse).put("isPartial", index.is_partial);
        let first = self.sort().filter(|_| used.is_walked).and_then(|sort| sort.fields.first());
        let is_backward = first.is_some_and(|first| {
            index
                .fields
                .iter()
                .any(|field| field.path == first.path && (field.form == FieldForm::Descending) != first.descending)
        });
        out.put("direction", if is_backward { "backward" } else { "forward" })
    }

    fn has_arrays(&self, index: &IndexSpec) -> bool {
        let mut listed = self.table.parts().iter().flat_map(|part| part.segment().elements());
        let arrays = Filter::of_arrays(index);
        listed.any(|elements| index.fields.iter().any(|field| field.path == *elements.path()))
            || self.table.memtable().documents().any(|doc| arrays.matches(doc) == Ok(true))
    }
}

/// Nothing for a stage that MongoDB would not show in a plan either.
fn name_of(stage: &Stage) -> Option<&'static str> {
    Some(match stage {
        Stage::Sort(_) => "SORT",
        Stage::Skip(_) => "SKIP",
        Stage::Limit(_) => "LIMIT",
        Stage::Project(projection) if projection.only_drops_fields() => "PROJECTION_SIMPLE",
        Stage::Project(_) => "PROJECTION_DEFAULT",
        Stage::Group(spec) if spec.counted_key().is_some() => "COUNT",
        Stage::Group(_) | Stage::Distinct(_) => "GROUP",
        _ => return None,
    })
}

/// Whether the index has the sort's first field, after none but those that the filter holds equal.
fn walks(index: &IndexSpec, sort: &Sort, filter: &Filter) -> bool {
    let sorted =
        |field: &&stipple_document::IndexField| sort.fields.first().is_some_and(|first| first.path == field.path);
    let mut rest =
        index.fields.iter().skip_while(|field| !sorted(field) && filter.equality(field.path.as_str()).is_some());
    index.geo().is_none() && rest.next().as_ref().is_some_and(sorted)
}
