//! `$bucketAuto`, in two passes. The first sorts the keys and finds the boundaries. The second groups the documents,
//! in the order in which they came. Both spill, and a stage that only counts needs no second pass.

use stipple_document::{Code, Doc, DocBuf, Docs, Key, Result, Value, ValueBuf, Writer, bail, order};

use super::accumulating;
use super::granularity::Granularity;
use crate::pipeline::options::{document, is_path_or_operator, settings};
use crate::pipeline::stage::Stage;
use crate::spill::{Budget, Grouper, Sorter, SpoolWriter};
use crate::{Expr, GroupSpec, Pace, Scope, Sort, long};

const REREAD_BYTES_MAX: usize = 1 << 20;

#[derive(Debug)]
pub(in crate::pipeline) struct AutoBuckets {
    pub key: Expr,
    /// Its key is a constant, which stands for the bucket.
    pub spec: GroupSpec,
    count: usize,
    granularity: Option<Granularity>,
}

/// Takes documents, and then gives groups in no particular order.
pub(in crate::pipeline) struct Bucketer {
    budget: Budget,
    keys: Sorter,
    key_count: usize,
    documents: Option<SpoolWriter>,
    groups: Grouper,
    scratch: Vec<u8>,
}

struct Bucket {
    /// `{min, max}`.
    id: ValueBuf,
    /// The greatest key that it holds.
    last: ValueBuf,
    documents: u64,
}

impl AutoBuckets {
    pub fn parse(given: Value, scope: &Scope, stages: &mut Vec<Stage>) -> Result<()> {
        let (options, names) =
            (document("$bucketAuto", given, 40240)?, ["groupBy", "buckets", "output", "granularity"]);
        let [by, buckets, output, granularity] = settings("$bucketAuto", options, names, Code(40245))?;
        let is_key = |by: &Value| is_path_or_operator(*by) && by.as_str() != Some("$");
        let key = by.read("a field path or an expression", Code(40239), |by| Some(by).filter(is_key))?;
        let key = key.map(|key| Expr::parse(key, scope)).transpose()?;
        buckets.read("a number", Code(40241), Value::as_number)?;
        let count = buckets.read("a 32-bit whole number", Code(40242), |count| i32::try_from(count.to_i64()?).ok())?;
        let spec = accumulating(output.document(Code(40244))?.filter(|output| !output.is_empty()), scope)?;
        let granularity = granularity.text(Code(40261))?.map(Granularity::named).transpose()?;
        let (key, count) = (by.required(key, Code(40246))?, buckets.required(count, Code(40246))?);
        if count <= 0 {
            bail!(40243, "'buckets' of $bucketAuto must be above zero, not {count}");
        }
        let buckets = AutoBuckets { key, spec, count: count as usize, granularity };
        stages.extend([Stage::AutoBuckets(Box::new(buckets)), Stage::Sort(Sort::ascending("_id"))]);
        Ok(())
    }
}

impl Bucketer {
    pub fn new(stage: &AutoBuckets, budget: Budget) -> Bucketer {
        Bucketer {
            keys: Sorter::new(&budget, None),
            key_count: 0,
            documents: stage.spec.counted_key().is_none().then(|| SpoolWriter::new(&budget)),
            groups: Grouper::new(&stage.spec, &budget),
            scratch: Vec::new(),
            budget,
        }
    }

    pub fn add(&mut self, stage: &AutoBuckets, doc: Doc) -> Result<()> {
        let key = stage.key.evaluate(doc)?;
        stage.granularity.iter().try_for_each(|_| Granularity::check(key.or_null()))?;
        self.scratch.clear();
        let mut holder = Writer::after(std::mem::take(&mut self.scratch));
        holder.put("", key.or_null());
        self.scratch = holder.into_buffer();
        self.keys.add(Key::of(key.or_null()), Doc::trusted(&self.scratch))?;
        self.key_count += 1;
        // The key goes along, because it may be random.
        let Some(documents) = &mut self.documents else { return Ok(()) };
        let mut pair = Writer::new();
        pair.put("", key.or_null()).put("", doc);
        documents.push(pair.finish().as_doc())
    }

    /// The groups. No document may be added after the first call.
    pub fn groups(&mut self, stage: &AutoBuckets) -> Result<&mut Grouper> {
        if self.key_count > 0 {
            long(&self.budget.workers().clone(), || self.group(stage))?;
            self.key_count = 0;
        }
        Ok(&mut self.groups)
    }

    fn group(&mut self, stage: &AutoBuckets) -> Result<()> {
        let (buckets, mut pace) = (self.divide(stage)?, Pace::default());
        self.keys = Sorter::new(&self.budget, None);
        let Some(mut documents) = self.documents.take().map(SpoolWriter::finish).transpose()? else {
            return buckets.iter().try_for_each(|Bucket { id, documents, .. }| {
                pace.step(0)?;
                self.groups.update(|groups| groups.add_count(id.as_value(), *documents))
            });
        };
        let mut spec = stage.spec.clone();
        loop {
            let batch = documents.next_batch(usize::MAX, REREAD_BYTES_MAX)?;
            for mut pair in Docs::trusted(&batch.bytes).map(Doc::values) {
                let (key, doc) = pair.next().zip(pair.next()).expect("a key was spooled with its document");
                pace.step(doc.bytes.len())?;
                let at = buckets.partition_point(|bucket| order::compare(bucket.last.as_value(), key).is_lt());
                spec.key = Expr::Literal(buckets[at].id.clone());
                self.groups.update(|groups| groups.add(&spec, Doc::trusted(doc.bytes)))?;
            }
            if batch.done {
                return Ok(());
            }
        }
    }

    /// Each bucket takes its share of the sorted keys, and then those that its upper boundary must not part from them.
    fn divide(&mut self, stage: &AutoBuckets) -> Result<Vec<Bucket>> {
        let share = ((self.key_count as f64 / stage.count as f64).round() as u64).max(1);
        let (mut buckets, mut claim, mut held_bytes) = (Vec::new(), self.budget.claim(), 0);
        let (keys, mut pace) = (&mut self.keys, Pace::default());
        let mut pop = || -> Result<Option<ValueBuf>> {
            pace.step(0)?;
            Ok(keys.pop()?.and_then(|(_, holder): (_, DocBuf)| holder.as_doc().values().next().map(Value::to_buf)))
        };
        let (mut next, mut latest_max) = (pop()?, None);
        while let Some(first) = next.take() {
            let min = match (stage.granularity, latest_max.take()) {
                (Some(granularity), None) => granularity.below(first.as_value())?,
                (_, latest_max) => latest_max.unwrap_or_else(|| first.clone()),
            };
            let (mut last, mut documents, mut rounded) = (first, 1, None);
            loop {
                next = pop()?;
                let is_full = documents >= share && buckets.len() + 1 < stage.count;
                if let (Some(granularity), None) = (stage.granularity, &rounded)
                    && (is_full || next.is_none())
                {
                    rounded = Some(granularity.above(last.as_value())?);
                }
                let belongs = |key: &mut ValueBuf| {
                    let compared = |other: &ValueBuf| order::compare(key.as_value(), other.as_value());
                    !is_full || compared(&last).is_eq() || rounded.as_ref().is_some_and(|max| compared(max).is_lt())
                };
                let Some(key) = next.take_if(belongs) else { break };
                (last, documents) = (key, documents + 1);
            }
            let max = match (stage.granularity, rounded, &next) {
                // Zero rounds to itself, which would leave it outside its bucket.
                (Some(granularity), Some(max), Some(next)) if max.as_value().to_f64() == Some(0.0) => {
                    granularity.below(next.as_value())?
                }
                (_, rounded, next) => rounded.or_else(|| next.clone()).unwrap_or_else(|| last.clone()),
            };
            let mut id = Writer::new();
            held_bytes += id.put("min", &min).put("max", &max).written_bytes() * 2 + size_of::<Bucket>();
            if !claim.fits(held_bytes) {
                bail!(ExceededMemoryLimit, "the boundaries of $bucketAuto do not fit in memory; ask for fewer buckets");
            }
            buckets.push(Bucket { id: id.finish().into(), last, documents });
            latest_max = Some(max);
        }
        Ok(buckets)
    }

    pub fn is_empty(&self) -> bool {
        self.key_count == 0 && self.groups.is_empty()
    }

    pub fn held_bytes(&self) -> usize {
        self.keys.held_bytes() + self.groups.held_bytes()
    }
}
