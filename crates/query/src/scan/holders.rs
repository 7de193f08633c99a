//! Whether any document has a key of a unique index. Indexes and hashes only name candidates: the documents decide.

use stipple_document::{IndexSpec, Key, KeyRange, Result, Value, order};
use stipple_store::{Index, KeyProbe, Table};

use super::lookup::passing;
use super::mask::Mask;
use super::scanner::Scanner;
use super::units::{Place, Planner, Unit};
use crate::Filter;
use crate::filter::{Comparison, Test};

pub struct KeyHolders<'a> {
    table: &'a Table,
    spec: &'a IndexSpec,
    members: &'a Filter,
    /// By part. A segment that is older than the index has none.
    indexes: Vec<Option<Index<'a>>>,
}

impl<'a> KeyHolders<'a> {
    /// `members` takes the documents that the index holds, and the table's layout has the index.
    pub fn new(table: &'a Table, spec: &'a IndexSpec, members: &'a Filter) -> KeyHolders<'a> {
        let indexes = table.parts().iter().map(|part| part.segment().indexes().find(|index| index.serves(spec)));
        KeyHolders { table, spec, members, indexes: indexes.collect() }
    }

    pub fn is_taken(&self, key: &[Value]) -> Result<bool> {
        let (table, probe) = (self.table, KeyProbe::of(key));
        let mut planner = Planner::new(table, self.members);
        for (number, page) in table.memtable().pages().iter().enumerate() {
            let slots = Some(page.with_key(probe)).filter(|&slots| slots != 0);
            planner.units.extend(slots.map(|slots| Unit::some(Place::Page(number), Mask::of_slots(slots))));
        }
        for (part, index) in self.indexes.iter().enumerate() {
            match *index {
                Some(index) if index.may_hold(probe)? => {
                    planner.add_rows(part, self.candidates(part, index, key)?, false)
                }
                Some(_) => {}
                None => planner.add_whole(part),
            }
        }
        if planner.units.is_empty() {
            return Ok(false);
        }
        let filter = self.narrowed(key);
        let (mut scanner, mut is_taken) = (Scanner::new(table, &filter), false);
        for unit in &planner.units {
            let rows = scanner.matching(unit)?;
            scanner.visit_documents(unit.place, &rows, |_, doc| {
                self.spec.visit_keys(doc, |own| {
                    is_taken |= own.iter().zip(key).all(|(&own, &value)| order::equal(own, value))
                })
            })?;
            if is_taken {
                break;
            }
        }
        Ok(is_taken)
    }

    /// The rows that the ordered index leaves, or the elements at one path if those are fewer.
    fn candidates(&self, part: usize, index: Index, key: &[Value]) -> Result<Vec<u32>> {
        let (mut sorted, mut rows) = (index.sorted(), Vec::new());
        for (level, &value) in key.iter().enumerate().take(index.paths().len()) {
            sorted = passing(index, level, sorted, Comparison::Eq, value)?;
        }
        let (mut fewest, mut listed) = (sorted.len() + index.unsorted().len(), None);
        for elements in self.table.parts()[part].segment().elements() {
            let Some(at) = self.spec.fields.iter().position(|field| field.path == *elements.path()) else { continue };
            // A pair of coordinates is one key, but is listed under each of its members.
            let pair = key[at].as_array().filter(|_| self.spec.fields[at].form.is_geo());
            let Some(listed_as) = pair.map_or(Some(key[at]), |pair| pair.values().next()) else { continue };
            let (positions, _) = elements.positions(&KeyRange::prefix(Key::of(listed_as)))?;
            if positions.len() < fewest {
                (fewest, listed) = (positions.len(), Some((elements, positions)));
            }
        }
        match listed {
            Some((elements, positions)) => elements.append_rows(positions, &mut rows)?,
            None => [sorted, index.unsorted()].into_iter().try_for_each(|range| index.append_rows(range, &mut rows))?,
        }
        Ok(rows)
    }

    /// A filter that every holder passes, and that columns can decide for most other rows.
    fn narrowed(&self, key: &[Value]) -> Filter {
        let stored = self.spec.fields.iter().zip(key).filter(|(_, value)| !value.is_nullish());
        stored.fold(self.members.clone(), |filter, (field, value)| {
            filter.and(Filter::Field(field.path.clone(), Test::Compare(Comparison::Eq, value.to_buf())))
        })
    }
}
