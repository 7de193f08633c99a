//! Reduced values from any number of workers or shards, joined into one for each key. They are sorted by key, on disk
//! if need be, so the join holds one key at a time.

use parking_lot::Mutex;
use stipple_document::{Doc, DocBuf, Key, Kind, Result, Value, order};
use stipple_query::spill::{Budget, Sorter, SpoolWriter};
use stipple_query::{Pace, Spool, ValueList};

use crate::Job;
use crate::groups::{PENDING_BYTES_MAX, PENDING_VALUES_MAX, write_result};
use crate::interpret::Reduce;
use crate::sandbox::Supervisor;

pub(crate) struct Gather {
    budget: Budget,
    /// With the number of values so far, which keeps those of one key in order of arrival.
    sorter: Mutex<(Sorter, i64)>,
}

impl Gather {
    pub fn new(budget: Budget) -> Gather {
        Gather { sorter: Mutex::new((Sorter::new(&budget, None), 0)), budget }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    pub fn add(&self, key: Value, value: Value) -> Result<()> {
        let mut result = Vec::new();
        write_result(&mut result, key, value)?;
        self.add_result(Doc::trusted(&result))
    }

    pub fn add_result(&self, result: Doc) -> Result<()> {
        let mut key = Key::of(parts(result).0);
        let (sorter, count) = &mut *self.sorter.lock();
        key.push(Value::new(Kind::Int64, &count.to_le_bytes()));
        *count += 1;
        sorter.add(key, result)
    }

    /// Gives `{_id, value}` documents in order of key. Starts an interpreter only if there is work that needs one.
    pub fn finish(self, job: &Job, finalize: bool, supervisor: &Supervisor) -> Result<Spool> {
        let (mut sorter, _) = self.sorter.into_inner();
        let next = sorter.pop()?.map(|(_, result)| result);
        let out = SpoolWriter::new(&self.budget);
        let mut join = Join { sorter, next, first: None, values: ValueList::default(), count: 0, out };
        if finalize || !join.advance(job, None, false)? {
            supervisor
                .enter(job.scope.as_doc(), |sandbox| join.advance(job, Some(&Reduce::new(job, sandbox)?), finalize))?;
        }
        join.out.finish()
    }
}

fn parts(result: Doc<'_>) -> (Value<'_>, Value<'_>) {
    let mut fields = result.values();
    fields.next().zip(fields.next()).expect("a result holds a key and a value")
}

struct Join {
    sorter: Sorter,
    next: Option<DocBuf>,
    /// The first result for the current key, and that key's values so far.
    first: Option<DocBuf>,
    values: ValueList,
    count: usize,
    out: SpoolWriter,
}

impl Join {
    /// Returns whether it finished. If not, it needs an interpreter to go on from where it stopped.
    fn advance(&mut self, job: &Job, reduce: Option<&Reduce>, finalize: bool) -> Result<bool> {
        let (mut pace, mut result) = (Pace::default(), Vec::new());
        loop {
            let is_whole = self.collect(&mut pace)?;
            let Some(first) = &self.first else { return Ok(true) };
            let ((key, only), values) = (parts(first.as_doc()), self.values.iter());
            let mut value = match (&job.reducer, reduce) {
                _ if self.count == 1 => only.to_buf(),
                (Some(reducer), _) if let Some(value) = reducer.combine(values.clone()) => value,
                (_, Some(reduce)) => reduce.call(key, values)?,
                (_, None) => return Ok(false),
            };
            self.values.clear();
            if !is_whole {
                self.values.push(value.as_value());
                self.count = 1;
                continue;
            }
            if let Some(reduce) = reduce.filter(|_| finalize) {
                value = reduce.finalize(key, value)?;
            }
            result.clear();
            write_result(&mut result, key, value.as_value())?;
            self.out.push(Doc::trusted(&result))?;
            (self.first, self.count) = (None, 0);
        }
    }

    /// Takes values of one key until there are enough to reduce, which is at least two. Returns whether none is left.
    fn collect(&mut self, pace: &mut Pace) -> Result<bool> {
        while let Some(next) = &self.next {
            let (key, value) = parts(next.as_doc());
            if self.first.as_ref().is_some_and(|first| !order::equal(parts(first.as_doc()).0, key)) {
                break;
            } else if self.count >= PENDING_VALUES_MAX || self.count > 1 && self.values.bytes() >= PENDING_BYTES_MAX {
                return Ok(false);
            }
            pace.step(next.as_bytes().len())?;
            self.values.push(value);
            self.count += 1;
            let taken = std::mem::replace(&mut self.next, self.sorter.pop()?.map(|(_, result)| result));
            self.first = self.first.take().or(taken);
        }
        Ok(true)
    }
}
