//! The first documents in a sort order. Once enough are held, the last of them rules out rows by their first sort
//! field alone, a block at a time.

use stipple_document::{Code, DocBuf, Key, Kind, Lookup, Result, ValueBuf, bail, order};
use stipple_store::{Resolved, Table};

use super::by_shape::ByShape;
use super::mask::Mask;
use super::predicate::Predicate;
use super::scanner::{Scanner, drive};
use super::units::{Place, plan};
use crate::filter::{Comparison, Test};
use crate::pace::{long_if, sort_by};
use crate::pipeline::BRIEF_STEPS_MAX;
use crate::spill::{Budget, Claim};
use crate::{Filter, Sort};

/// The first `count` matching documents with their sort keys, in order. Nothing if they do not fit in memory.
pub fn top(
    table: &Table,
    filter: &Filter,
    sort: &Sort,
    count: usize,
    budget: &Budget,
) -> Result<Option<Vec<(Key, DocBuf)>>> {
    let mut units = plan(table, filter)?;
    // Values often rise with the order of rows, so the end is where a descending sort finds its first.
    if sort.fields.first().is_some_and(|field| field.descending) {
        units.reverse();
    }
    let start = || Best { sort, count, held: Vec::new(), held_bytes: 0, claim: budget.claim(), last: None };
    let threads = match drive(table, filter, &units, budget.workers(), start, Best::add) {
        Err(error) if error.code == Code::QueryExceededMemoryLimitNoDiskUseAllowed => return Ok(None),
        outcome => outcome?,
    };
    let mut all: Vec<_> = threads.into_iter().flat_map(|best| best.held).collect();
    long_if(all.len() > BRIEF_STEPS_MAX, budget.workers(), || sort_by(&mut all, &|left, right| left.0.cmp(&right.0)))?;
    all.truncate(count);
    Ok(Some(all))
}

struct Best<'a> {
    sort: &'a Sort,
    count: usize,
    held: Vec<(Key, DocBuf)>,
    held_bytes: usize,
    claim: Claim,
    /// The key of the last document that can still be among the first, and its first sort field if that is a scalar.
    last: Option<(Key, Option<ValueBuf>)>,
}

impl Best<'_> {
    fn add(&mut self, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        let mask = self.contenders(scanner, place, mask)?;
        if mask.is_empty() {
            return Ok(());
        }
        scanner.visit_documents(place, &mask, |_, doc| {
            let key = self.sort.key(doc)?;
            if self.last.as_ref().is_none_or(|(last, _)| key < *last) {
                self.held_bytes += key.len() + doc.as_bytes().len();
                self.held.push((key, doc.to_buf()));
            }
            if self.held.len() > self.count.saturating_mul(2) {
                self.trim();
            }
            if !self.claim.fits(self.held_bytes) {
                bail!(QueryExceededMemoryLimitNoDiskUseAllowed, "the first documents do not fit in memory");
            }
            Ok(())
        })
    }

    fn trim(&mut self) {
        let (_, (key, doc), _) = self.held.select_nth_unstable_by(self.count, |left, right| left.0.cmp(&right.0));
        let first_field = match self.sort.fields.first().map(|field| field.path.lookup(doc.as_doc())) {
            Some(Lookup::Found(value)) if value.kind != Kind::Array => Some(value.to_buf()),
            _ => None,
        };
        self.last = Some((key.clone(), first_field));
        self.held.truncate(self.count);
        self.held_bytes = self.held.iter().map(|(key, doc)| key.len() + doc.as_bytes().len()).sum();
    }

    /// The rows whose first sort field does not come after the last contender's.
    fn contenders(&self, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<Mask> {
        let (Place::Block { part, block }, Some((_, Some(last)))) = (place, &self.last) else { return Ok(mask) };
        let (segment, field) = (scanner.table.parts()[part].segment(), &self.sort.fields[0]);
        let after = if field.descending { Comparison::Lt } else { Comparison::Gt };
        let test = Test::Compare(after, last.clone());
        let compile = |shape: &stipple_store::Shape| match shape.resolve(field.path.as_str()) {
            Resolved::Column(column) => {
                match order::rank(segment.column(column).kind()).cmp(&order::rank(last.as_value().kind)) {
                    std::cmp::Ordering::Equal => Predicate::on_column(segment, column, &test),
                    ranks => Ok(Predicate::Always(after.holds(ranks))),
                }
            }
            _ => Ok(Predicate::Always(false)),
        };
        let mut contenders = mask;
        ByShape::new().split(segment, block, mask, compile, |_, comes_after, share| {
            contenders = contenders - comes_after.select(segment, block, share, &mut scanner.effort)?;
            Ok(())
        })?;
        Ok(contenders)
    }
}
