//! The group kernel: computes keys and values with a [`Program`], and folds them by key.

use stipple_document::{Doc, Result};
use stipple_host::Workers;
use stipple_store::{BLOCK_ROWS, ColumnId, Encoding, Keeps, Narrowed, Segment, Shape, Table};

use super::by_shape::ByShape;
use super::fold::{Folded, Folder, Inputs};
use super::mask::Mask;
use super::program::{Program, Register, Registers, is_true};
use super::reached;
use super::scanner::{Scanner, drive};
use super::units::{Place, Unit, plan};
use crate::pace::long_if;
use crate::spill::{Budget, Claim};
use crate::warm::{BATCH_ITEMS, warm};
use crate::{Filter, Pace};

/// A longer program goes to the general evaluator, which needs no block of memory for each step and fold.
const STEPS_MAX: usize = 256;
/// For up to this many rows, what a sum of integers loses to rounding adds up exactly.
const FOLDED_ROWS_MAX: usize = 1 << 25;

/// What to compute for one shape.
#[derive(PartialEq)]
pub(super) struct Recipe<M> {
    pub program: Program,
    pub condition: Option<Register>,
    pub inputs: Inputs,
    /// How the numbers turn back into values. Recipes with equal meanings fold into the same groups.
    pub meaning: M,
    /// Whether the meaning holds for this segment alone.
    pub is_local: bool,
}

/// A language that compiles to recipes. Each thread collects into an `Output` of its own.
pub(super) trait Reducer: Sync {
    type Meaning: Clone + PartialEq + Send;
    type Output: Send;

    fn start(&self, budget: &Budget) -> Self::Output;

    /// Units that hold every matching row that can affect the output, once.
    fn plan(&self, table: &Table, filter: &Filter, _workers: &Workers) -> Result<Vec<Unit>> {
        plan(table, filter)
    }

    /// Whether the documents that it asks [`Rows`] for need this top-level field.
    fn reads(&self, _name: &[u8]) -> bool {
        true
    }

    /// Nothing if the kernel cannot compute this shape exactly.
    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<Self::Meaning>>;

    /// Takes part of a group. The same key may come again.
    fn group(&self, output: &mut Self::Output, rows: &mut Rows, meaning: &Self::Meaning, group: Folded) -> Result<()>;

    /// Takes matching rows that the kernel could not.
    fn leftover(&self, output: &mut Self::Output, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()>;

    /// Takes another thread's output.
    fn join(&self, output: &mut Self::Output, other: Self::Output) -> Result<()>;
}

/// The segment that a group's rows are in.
pub(super) struct Rows<'a> {
    pub segment: &'a Segment,
    keeps: Keeps<'a>,
    narrowed: Option<Narrowed<'a>>,
    /// The row that `built` holds. Several accumulators often take the same one.
    latest: Option<u32>,
    built: Vec<u8>,
}

impl Rows<'_> {
    /// A row's document, with only the fields that the reducer reads.
    pub fn document(&mut self, row: u32) -> Result<Doc<'_>> {
        if self.latest.take() != Some(row) {
            reached("row built for a group");
            self.built.clear();
            let narrowed = self.narrowed.get_or_insert_with(|| Narrowed::new(self.segment, self.keeps));
            narrowed.write_rows(&[row], &mut self.built)?;
        }
        self.latest = Some(row);
        Ok(Doc::trusted(&self.built))
    }
}

/// One thread's progress.
struct Progress<R: Reducer> {
    output: R::Output,
    /// They name the columns of one part, so they last for that part.
    recipes: ByShape<Option<Recipe<R::Meaning>>>,
    registers: Vec<Option<Registers>>,
    tallies: Tallies<R>,
}

/// Groups that have not reached the output yet.
struct Tallies<R: Reducer> {
    part: usize,
    open: Vec<Tally<R::Meaning>>,
    rows: usize,
    claim: Claim,
}

struct Tally<M> {
    meaning: M,
    is_local: bool,
    /// The parts of the key that are codes, each with the column whose dictionary the meaning will read.
    coded: Vec<(usize, ColumnId)>,
    folder: Folder,
}

pub(super) fn reduce<R: Reducer>(table: &Table, filter: &Filter, reducer: &R, budget: &Budget) -> Result<R::Output> {
    let start = || Progress::<R> {
        output: reducer.start(budget),
        recipes: ByShape::new(),
        registers: Vec::new(),
        tallies: Tallies { part: 0, open: Vec::new(), rows: 0, claim: budget.claim() },
    };
    let units = reducer.plan(table, filter, budget.workers())?;
    let mut threads = drive(table, filter, &units, budget.workers(), start, |progress, scanner, place, mask| {
        progress.add(reducer, scanner, place, mask)
    })?;
    threads.iter_mut().for_each(|thread| thread.tallies.claim.release());
    long_if(threads.len() > 1, budget.workers(), || {
        let mut all = reducer.start(budget);
        for Progress { output, mut tallies, .. } in threads {
            reducer.join(&mut all, output)?;
            tallies.empty(reducer, table, &mut all)?;
        }
        Ok(all)
    })
}

impl<R: Reducer> Progress<R> {
    fn add(&mut self, reducer: &R, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        let table = scanner.table;
        let Progress { output, recipes, registers, tallies } = self;
        let mut leftover = mask;
        if let Place::Block { part, block } = place {
            if part != tallies.part {
                tallies.empty_where(|tally| tally.is_local, reducer, table, output)?;
                (*recipes, *registers, tallies.part) = (ByShape::new(), Vec::new(), part);
            }
            let segment = table.parts()[part].segment();
            let compile = |shape: &_| Ok(reducer.compile(segment, shape).filter(Recipe::is_short));
            recipes.split(segment, block, mask, compile, |position, recipe, share| {
                let Some(recipe) = recipe else { return Ok(()) };
                registers.resize_with(registers.len().max(position + 1), || None);
                let registers = registers[position].get_or_insert_with(|| recipe.program.registers());
                (0..=recipe.program.steps()).for_each(|_| _ = scanner.effort.columns(share.span()));
                let Some(kept) = recipe.run(segment, block, share, registers)? else { return Ok(()) };
                leftover = leftover - share;
                if !kept.is_empty() && tallies.folder(recipe, segment).add(&kept, &recipe.inputs, registers) {
                    scanner.effort.values(kept.count());
                }
                Ok(())
            })?;
        }
        tallies.rows += BLOCK_ROWS;
        let held_bytes = tallies.open.iter().map(|tally| tally.folder.held_bytes()).sum();
        let has_long_lists = tallies.open.iter().any(|tally| tally.folder.has_long_lists());
        if has_long_lists || tallies.rows >= FOLDED_ROWS_MAX || !tallies.claim.fits(held_bytes) {
            tallies.empty(reducer, table, output)?;
        }
        if leftover.is_empty() { Ok(()) } else { reducer.leftover(output, scanner, place, leftover) }
    }
}

impl<M> Recipe<M> {
    fn is_short(&self) -> bool {
        self.program.steps() + self.inputs.folds.len() <= STEPS_MAX
    }

    /// The masked rows that meet the condition, or nothing if the program cannot compute them exactly.
    fn run(&self, segment: &Segment, block: usize, mask: Mask, registers: &mut Registers) -> Result<Option<Mask>> {
        let (span, Inputs { keys, folds, lists }) = (mask.span(), &self.inputs);
        let values = folds.iter().map(|(_, value)| value).chain(lists).chain(&self.condition).copied();
        let is_exact = self.program.run((segment, block, span.clone()), keys, values, registers)?;
        let meeting = |condition| mask & Mask::test(span.start, &registers[condition][span], is_true);
        Ok(is_exact.then(|| self.condition.map_or(mask, meeting)))
    }
}

impl<R: Reducer> Tallies<R> {
    fn folder(&mut self, recipe: &Recipe<R::Meaning>, segment: &Segment) -> &mut Folder {
        let Recipe { program, inputs, meaning, is_local, .. } = recipe;
        let position = self.open.iter().position(|tally| tally.meaning == *meaning).unwrap_or_else(|| {
            let folder = Folder::new(inputs.keys.len(), inputs.folds.iter().map(|(fold, _)| *fold), inputs.lists.len());
            let loaded = inputs.keys.iter().enumerate().filter_map(|(part, &key)| Some((part, program.loaded(key)?)));
            let coded = loaded.filter(|&(_, column)| segment.column(column).encoding() == Encoding::Text).collect();
            self.open.push(Tally { meaning: meaning.clone(), is_local: *is_local, coded, folder });
            self.open.len() - 1
        });
        &mut self.open[position].folder
    }

    fn empty(&mut self, reducer: &R, table: &Table, output: &mut R::Output) -> Result<()> {
        self.rows = 0;
        self.empty_where(|_| true, reducer, table, output)
    }

    fn empty_where(
        &mut self,
        is_due: impl Fn(&Tally<R::Meaning>) -> bool,
        reducer: &R,
        table: &Table,
        output: &mut R::Output,
    ) -> Result<()> {
        let (mut pace, keeps) = (Pace::default(), |name: &[u8]| reducer.reads(name));
        for Tally { meaning, coded, folder, .. } in self.open.extract_if(.., |tally| is_due(tally)) {
            // Its groups are moving, and must not count twice. The next block claims what is left.
            self.claim.release();
            let segment = table.parts()[self.part].segment();
            let mut rows = Rows { segment, keeps: &keeps, narrowed: None, latest: None, built: Vec::new() };
            let key_width = folder.key_width();
            let warm_dictionaries = |keys: &[f64]| {
                for &(part, column) in coded.iter().filter(|_| keys.len() == BATCH_ITEMS * key_width) {
                    let entries = keys.chunks(key_width).map(|key| segment.column(column).entry(key[part] as i64));
                    warm(entries.map(|entry| entry.map_or(0, |entry| entry.bytes.len())));
                }
            };
            folder.finish(warm_dictionaries, |group| {
                pace.step(group.lists.iter().map(|list| size_of_val(*list)).sum())?;
                reducer.group(output, &mut rows, &meaning, group)
            })?;
        }
        Ok(())
    }
}
