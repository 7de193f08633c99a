//! Leaping along an index from each value to the next, for groups that only a few rows of each key can affect.
//!
//! It only chooses rows, and keeps any that it is unsure of. The kernel then groups those as it would any others.

use std::ops::Range;

use stipple_document::{Path, Result, Value, ValueBuf, order};
use stipple_host::Workers;
use stipple_store::{Index, Part, Table};

use super::feed::only_copies;
use crate::expr::Operator;
use crate::group::{Accumulator, GroupField};
use crate::scan::lookup::{Lookup, gallop};
use crate::scan::reached;
use crate::scan::scanner::{Effort, short_then_long};
use crate::scan::units::{Planner, Unit, plan};
use crate::{Expr, Filter, GroupSpec, Pace};

/// A leap costs about as much as the kernel, on all cores, takes to group this many rows, or to rank the second many.
const GROUPED_ROWS_PER_LEAP: usize = 4096;
const RANKED_ROWS_PER_LEAP: usize = 512;
/// A short range is still worth this many leaps, unless they would be shorter than the next.
const LEAPS_MIN: usize = 16;
const LEAP_ROWS_MIN: usize = 4;
/// A leap reads about this many scattered values.
const READS_PER_LEAP: usize = 16;
/// The search for a live row passes over at most this many deleted ones, and then leaves the rest to the kernel.
const DELETED_ROWS_MAX: usize = 64;
/// The chosen rows are scattered, so they must be at most one in this many.
const ROWS_PER_CHOSEN_MIN: usize = 8;

pub struct Leap<'a> {
    path: &'a Path,
    wanted: Wanted<'a>,
}

/// The rows that can matter, of those that share a value.
#[derive(Clone, Copy)]
enum Wanted<'a> {
    Any,
    /// Any that has the field. An index cannot tell null from missing.
    Present,
    /// Those with the least or the greatest value at another path.
    Ends {
        rank: &'a str,
        least: bool,
        greatest: bool,
    },
}

impl<'a> Leap<'a> {
    pub fn of_distinct(path: &'a Path) -> Leap<'a> {
        Leap { path, wanted: Wanted::Present }
    }

    /// Nothing unless the key is one field, and every accumulator takes the first or the last row by one other.
    pub fn of_group(spec: &'a GroupSpec) -> Option<Leap<'a>> {
        let (path, mut wanted) = (grouped_path(&spec.key)?, Wanted::Any);
        for field in &spec.fields {
            let (own, is_greatest) = end_taken(field, path)?;
            wanted = match wanted {
                Wanted::Ends { rank, .. } if rank != own => return None,
                Wanted::Ends { rank, least, greatest } => {
                    Wanted::Ends { rank, least: least || !is_greatest, greatest: greatest || is_greatest }
                }
                _ => Wanted::Ends { rank: own, least: !is_greatest, greatest: is_greatest },
            };
        }
        Some(Leap { path, wanted })
    }

    /// Units that hold every matching row that can matter, once.
    pub(super) fn plan(&self, table: &Table, filter: &Filter, workers: &Workers) -> Result<Vec<Unit>> {
        if !table.offered().any(|index| index.fields.iter().any(|field| field.path == *self.path)) {
            return plan(table, filter);
        }
        let (mut planner, mut effort, mut part) = (Planner::new(table, filter), Effort::default(), 0);
        if planner.add_by_id()? {
            return Ok(planner.units);
        }
        short_then_long(workers, |long| {
            while part < table.parts().len() {
                match self.choose(table, &table.parts()[part], filter, &mut effort, long)? {
                    Some(rows) => planner.add_rows(part, rows, false),
                    None if !long && effort.is_long() => return Ok(false),
                    None => planner.access(part).and_then(|access| planner.add(part, access))?,
                }
                part += 1;
            }
            Ok(true)
        })?;
        planner.add_memtable();
        Ok(planner.units)
    }

    /// The rows of a part that can matter. Nothing if no index leaves few, or if the work proves long and may not be.
    fn choose(
        &self,
        table: &Table,
        part: &Part,
        filter: &Filter,
        effort: &mut Effort,
        long: bool,
    ) -> Result<Option<Vec<u32>>> {
        let Some((lookup, level, name)) = self.lookup(table, part, filter, effort)? else { return Ok(None) };
        let (index, mut pace) = (lookup.index, Pace::default());
        let mut leaper = Leaper { part, index, level, wanted: self.wanted, chosen: vec![index.unsorted()] };
        for mut rest in lookup.ranges.iter().cloned() {
            for _ in 0..leaper.leaps_max(&rest, effort)? {
                if rest.is_empty() {
                    break;
                } else if !long && effort.is_long() {
                    return Ok(None);
                }
                pace.step(0)?;
                effort.documents(READS_PER_LEAP);
                rest.start = leaper.leap(rest.clone())?;
            }
            leaper.chosen.push(rest);
        }
        let count: usize = leaper.chosen.iter().map(Range::len).sum();
        if count * ROWS_PER_CHOSEN_MIN > lookup.rows() {
            return Ok(None);
        }
        reached(if level == 0 { "leaps" } else { "leaps under a prefix" });
        table.tally(|tally| {
            let used = tally.index(name);
            (used.keys, used.covered_rows) = (used.keys + count as u64, used.covered_rows + part.live_rows() as u64);
        });
        let mut rows = Vec::with_capacity(count);
        leaper.chosen.into_iter().try_for_each(|positions| index.append_rows(positions, &mut rows))?;
        Ok(Some(rows))
    }

    /// An index whose ranges hold just the matches, each in the order of the path, with the path's level and its name.
    fn lookup<'t>(
        &self,
        table: &'t Table,
        part: &'t Part,
        filter: &Filter,
        effort: &mut Effort,
    ) -> Result<Option<(Lookup<'t>, usize, &'t str)>> {
        for index in part.segment().indexes().filter(|index| !index.is_of_ids()) {
            let Some(level) = index.paths().iter().position(|path| path == self.path) else { continue };
            let next = index.paths().get(level + 1).map(Path::as_str);
            let is_ranked = !matches!(self.wanted, Wanted::Ends { rank, .. } if next != Some(rank));
            let Some(name) = table.offer_of(index).filter(|_| is_ranked) else { continue };
            let lookup = Lookup::new(part.segment(), index, filter.conjuncts(), effort)?;
            if lookup.is_exact && lookup.pinned_paths >= level {
                return Ok(Some((lookup, level, name)));
            }
        }
        Ok(None)
    }
}

/// The path, if rows that an index finds equal there have equal keys.
fn grouped_path(key: &Expr) -> Option<&Path> {
    match key {
        Expr::Field(path) => Some(path),
        // The parser reads the lone field of an object in this way.
        Expr::Object(fields) => match &fields[..] {
            [(_, Expr::Call(Operator::IfNull, arguments))] => match &arguments[..] {
                [Expr::Field(path), Expr::Literal(_)] => Some(path),
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

/// The path that first tells a group's rows apart, if the accumulator takes only one, and whether that is the greatest.
fn end_taken<'a>(field: &'a GroupField, grouped: &Path) -> Option<(&'a str, bool)> {
    let Expr::Ranked(sort, inner) = &field.argument else { return None };
    let takes_several = matches!(&field.accumulator, Accumulator::Select(selection) if selection.count.is_some());
    let (rank, descending) = sort.key_fields().find(|(path, _)| *path != grouped.as_str())?;
    (!takes_several && only_copies(inner)).then(|| (rank, descending != field.accumulator.keeps_last_ranks()))
}

struct Leaper<'a> {
    part: &'a Part,
    index: Index<'a>,
    level: usize,
    wanted: Wanted<'a>,
    /// They may overlap.
    chosen: Vec<Range<usize>>,
}

impl Leaper<'_> {
    /// How many leaps a range is worth: none, unless a sample shows that its values repeat enough.
    fn leaps_max(&self, positions: &Range<usize>, effort: &mut Effort) -> Result<usize> {
        const SAMPLES: usize = 4;
        let is_ranked = matches!(self.wanted, Wanted::Ends { .. });
        let stride_max = if is_ranked { RANKED_ROWS_PER_LEAP } else { GROUPED_ROWS_PER_LEAP };
        let stride = stride_max.min(positions.len() / LEAPS_MIN);
        if stride < LEAP_ROWS_MIN {
            return Ok(0);
        }
        effort.documents(2 * SAMPLES);
        let mut repeats = 0;
        for sample in 0..SAMPLES {
            let at = positions.start + positions.len() * (2 * sample + 1) / (2 * SAMPLES);
            repeats += usize::from(self.has(self.level, at + stride, &self.value(self.level, at)?)?);
        }
        Ok(if repeats * 2 >= SAMPLES { 2 * positions.len() / stride } else { 0 })
    }

    /// Chooses among the rows that have the first value, and gives the position of the next value.
    fn leap(&mut self, positions: Range<usize>) -> Result<usize> {
        let (value, tied) = self.tied(self.level, positions, false)?;
        match self.wanted {
            Wanted::Present if order::equal(value.as_value(), Value::NULL) => self.chosen.push(tied.clone()),
            // The newest rows are the least likely to have been deleted.
            Wanted::Any | Wanted::Present => self.choose_end(tied.clone(), true)?,
            Wanted::Ends { least, greatest, .. } => {
                if least {
                    self.choose_end(tied.clone(), false)?;
                }
                if greatest {
                    self.choose_end(tied.clone(), true)?;
                }
            }
        }
        Ok(tied.end)
    }

    /// Chooses the first live row from one end, and if rows are ranked, those that tie with it.
    fn choose_end(&mut self, mut positions: Range<usize>, backwards: bool) -> Result<()> {
        for _ in 0..DELETED_ROWS_MAX {
            let untried = positions.clone();
            let Some(at) = (if backwards { positions.next_back() } else { positions.next() }) else { break };
            if self.part.is_live(self.index.row_at(at)?) {
                positions = match self.wanted {
                    Wanted::Ends { .. } => self.tied(self.level + 1, untried, backwards)?.1,
                    Wanted::Any | Wanted::Present => at..at + 1,
                };
                break;
            }
        }
        self.chosen.push(positions);
        Ok(())
    }

    /// The value at one end of some positions that are in the order of this level, and all those that have it.
    fn tied(&self, level: usize, positions: Range<usize>, backwards: bool) -> Result<(ValueBuf, Range<usize>)> {
        let Range { start, end } = positions;
        let at = |step: usize| if backwards { end - 1 - step } else { start + step };
        let value = self.value(level, at(0))?;
        let count = 1 + gallop(end - start - 1, |step| self.has(level, at(step + 1), &value))?;
        Ok((value, if backwards { end - count..end } else { start..start + count }))
    }

    fn value(&self, level: usize, position: usize) -> Result<ValueBuf> {
        Ok(self.index.with_value(level, position, |value| value.to_buf())?)
    }

    fn has(&self, level: usize, position: usize, wanted: &ValueBuf) -> Result<bool> {
        Ok(self.index.with_value(level, position, |value| order::equal(value, wanted.as_value()))?)
    }
}
