//! Applying a filter to units of work, on the calling thread while the work is short and on all cores once it is not.

use std::ops::{AddAssign, Range};
use std::sync::atomic::{AtomicBool, Ordering};

use stipple_document::{Doc, Result};
use stipple_geo::Overlap;
use stipple_host::Workers;
use stipple_store::Table;

use super::by_shape::ByShape;
use super::compile::Compiler;
use super::mask::Mask;
use super::predicate::{Predicate, visit_documents};
use super::reached;
use super::units::{Place, Unit, indexed_region};
use crate::{Filter, long, poll};

/// Workers take this many units at a time.
const UNITS_PER_SHARE: usize = 8;

const COMPILED_PARTS_MAX: usize = 16;

/// Work done so far, in rough nanoseconds. It is counted, not timed, so that a run replays exactly.
#[derive(Clone, Copy, Default)]
pub(super) struct Effort(usize);

impl Effort {
    /// Below this, handing work to other threads costs more than it saves.
    const SHORT_MAX: usize = 200_000;

    pub fn is_long(self) -> bool {
        self.0 > Effort::SHORT_MAX
    }

    /// Counts one pass over a range of a column, and gives the range back.
    pub fn columns(&mut self, span: Range<usize>) -> Range<usize> {
        self.0 += span.len() / 2;
        span
    }

    pub fn values(&mut self, count: usize) {
        self.0 += count * 16;
    }

    pub fn documents(&mut self, count: usize) {
        self.0 += count * 64;
    }
}

impl AddAssign for Effort {
    fn add_assign(&mut self, more: Effort) {
        self.0 += more.0;
    }
}

/// Lets `work` run on this thread, and if it gives up there, has it go on as long work. It is told which of the two it
/// is, and says whether it finished.
#[inline]
pub(super) fn short_then_long(workers: &Workers, mut work: impl FnMut(bool) -> Result<bool>) -> Result<()> {
    if work(false)? { Ok(()) } else { long(workers, || work(true).map(drop)) }
}

/// The filter, as compiled for one part.
struct Compiled<'a> {
    part: usize,
    compiler: Compiler<'a>,
    predicates: ByShape<Predicate<'a>>,
}

pub(super) struct Scanner<'a> {
    pub table: &'a Table,
    pub effort: Effort,
    /// The effort at the latest poll.
    polled: Effort,
    filter: &'a Filter,
    /// The latest parts, since a nearest search goes back and forth among them.
    compiled: Vec<Compiled<'a>>,
}

impl<'a> Scanner<'a> {
    pub fn new(table: &'a Table, filter: &'a Filter) -> Scanner<'a> {
        Scanner { table, effort: Effort::default(), polled: Effort::default(), filter, compiled: Vec::new() }
    }

    /// Polls each time that as much has been done as counts as long.
    #[inline]
    pub fn pace(&mut self) -> Result<()> {
        if !Effort(self.effort.0 - self.polled.0).is_long() {
            return Ok(());
        }
        self.polled = self.effort;
        poll()
    }

    /// The rows that match, of a unit that was planned for the filter.
    #[inline]
    pub fn matching(&mut self, unit: &Unit) -> Result<Mask> {
        if !unit.is_exact {
            return self.select(unit.place, unit.live(self.table));
        }
        self.effort.values(2);
        self.pace().map(|()| unit.live(self.table)).inspect(|rows| self.tally(unit.place, rows, true))
    }

    /// Notes, for `explain`, that rows were tested or taken. Unless `is_read`, their block's bounds ruled them out.
    #[inline]
    pub fn tally(&self, place: Place, rows: &Mask, is_read: bool) {
        self.table.tally(|tally| {
            let count = if is_read { rows.count() as u64 } else { 0 };
            tally.rows_examined += count;
            match place {
                Place::Block { part, block } if count > 0 => _ = tally.blocks_read.insert((part, block)),
                Place::Block { .. } => {}
                Place::Page(_) => tally.unsealed_rows_examined += count,
            }
        });
    }

    /// The candidates that match.
    pub fn select(&mut self, place: Place, candidates: Mask) -> Result<Mask> {
        self.effort.values(2);
        self.pace()?;
        if self.filter.is_all() || candidates.is_empty() {
            self.tally(place, &candidates, true);
            return Ok(candidates);
        }
        let Scanner { table, filter, .. } = *self;
        let mut matched = Mask::NONE;
        match place {
            Place::Block { part, block } => {
                reached("block filtered");
                let segment = table.parts()[part].segment();
                let known = self.compiled.iter().rposition(|compiled| compiled.part == part).unwrap_or_else(|| {
                    if self.compiled.len() == COMPILED_PARTS_MAX {
                        self.compiled.remove(0);
                    }
                    self.effort.values(16);
                    let (compiler, predicates) = (Compiler::new(table, segment), ByShape::new());
                    self.compiled.push(Compiled { part, compiler, predicates });
                    self.compiled.len() - 1
                });
                let Compiled { compiler, predicates, .. } = &mut self.compiled[known];
                let (compile, effort_before) = (|shape: &_| compiler.compile(filter, shape), self.effort.0);
                predicates.split(segment, block, candidates, compile, |_, predicate, share| {
                    matched = matched | predicate.select(segment, block, share, &mut self.effort)?;
                    Ok(())
                })?;
                self.tally(place, &candidates, self.effort.0 > effort_before || !matched.is_empty());
            }
            Place::Page(page) => {
                self.tally(place, &candidates, true);
                let (page, region) = (&table.memtable().pages()[page], indexed_region(table, filter));
                let may_match =
                    |&slot: &usize| region.is_none_or(|region| region.overlap(&page.boxes()[slot]) != Overlap::Outside);
                for slot in candidates.iter().filter(may_match) {
                    self.effort.documents(1);
                    if filter.matches_checked(page.document(slot), |path| table.layout().checks_geometries_at(path))? {
                        matched.insert(slot);
                    }
                }
            }
        }
        Ok(matched)
    }

    /// Visits the masked documents, each with its offset.
    pub fn visit_documents(
        &mut self,
        place: Place,
        mask: &Mask,
        mut visit: impl FnMut(usize, Doc) -> Result<()>,
    ) -> Result<()> {
        self.effort.documents(mask.count());
        match place {
            Place::Block { part, block } => visit_documents(self.table.parts()[part].segment(), block, mask, visit),
            Place::Page(page) => {
                mask.iter().try_for_each(|slot| visit(slot, self.table.memtable().pages()[page].document(slot)))
            }
        }
    }
}

/// Gives each unit's matching rows to `step`, with one of several states, and returns the states. Each state sees its
/// units in the order given.
pub(super) fn drive<'a, S: Send>(
    table: &'a Table,
    filter: &'a Filter,
    units: &[Unit],
    workers: &Workers,
    start: impl Fn() -> S + Sync,
    step: impl Fn(&mut S, &mut Scanner<'a>, Place, Mask) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    drive_units(table, filter, units, workers, start, |state, scanner, unit| match scanner.matching(unit)? {
        matched if matched.is_empty() => Ok(()),
        matched => step(state, scanner, unit.place, matched),
    })
}

/// Like [`drive`], but leaves it to `visit` to apply the filter.
pub(super) fn drive_units<'a, S: Send>(
    table: &'a Table,
    filter: &'a Filter,
    units: &[Unit],
    workers: &Workers,
    start: impl Fn() -> S + Sync,
    visit: impl Fn(&mut S, &mut Scanner<'a>, &Unit) -> Result<()> + Sync,
) -> Result<Vec<S>> {
    let (mut first, mut scanner, mut done) = (start(), Scanner::new(table, filter), 0);
    // The units so far predict the cost of all of them.
    while done < units.len() && !Effort(scanner.effort.0 / done.max(2) * units.len()).is_long() {
        visit(&mut first, &mut scanner, &units[done])?;
        done += 1;
    }
    let mut states = vec![first];
    if done < units.len() {
        let (shares, failed) = (units[done..].chunks(UNITS_PER_SHARE).collect::<Vec<_>>(), AtomicBool::new(false));
        let share = |numbers: &mut dyn Iterator<Item = usize>| {
            let (mut state, mut scanner) = (start(), Scanner::new(table, filter));
            let mut units = numbers.take_while(|_| !failed.load(Ordering::Relaxed)).flat_map(|number| shares[number]);
            let outcome = units.try_for_each(|unit| visit(&mut state, &mut scanner, unit));
            outcome.map(|()| state).inspect_err(|_| failed.store(true, Ordering::Relaxed))
        };
        // Each wave of a longer search starts afresh, and may be too small to poll.
        let outcomes = long(workers, || poll().map(|()| workers.each(shares.len(), share)))?;
        states.append(&mut outcomes.into_iter().collect::<Result<_>>()?);
    }
    Ok(states)
}
