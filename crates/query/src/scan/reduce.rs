//! The group kernel: computes keys and values with a [`Program`], and folds them by key.

use smallvec::SmallVec;
use stipple_document::Result;
use stipple_store::{Segment, Shape, Table};

use super::by_shape::ByShape;
use super::fold::{Cell, Fold, Folder};
use super::mask::Mask;
use super::program::{Program, Register, Registers, is_true};
use super::scanner::{Scanner, drive};
use super::units::{Place, plan};
use crate::pace::long_if;
use crate::spill::{Budget, Claim};
use crate::{Filter, Pace};

/// A longer program goes to the general evaluator, which needs no block of memory for each step and fold.
const STEPS_MAX: usize = 256;

/// What to compute for one shape. `meaning` says how the numbers turn back into values.
#[derive(PartialEq)]
pub(super) struct Recipe<M> {
    pub program: Program,
    pub condition: Option<Register>,
    pub keys: Vec<Register>,
    pub folds: Vec<(Fold, Register)>,
    pub meaning: M,
}

/// A language that compiles to recipes. Each thread collects into an `Output` of its own.
pub(super) trait Reducer: Sync {
    type Meaning: PartialEq + Send;
    type Output: Send;

    fn start(&self, budget: &Budget) -> Self::Output;

    /// Nothing if the kernel cannot compute this shape exactly.
    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<Self::Meaning>>;

    /// Takes part of a group. The same key may come again.
    fn group(&self, output: &mut Self::Output, segment: &Segment, meaning: &Self::Meaning, group: Folded)
    -> Result<()>;

    /// Takes matching rows that the kernel could not.
    fn leftover(&self, output: &mut Self::Output, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()>;
}

pub(super) struct Folded<'a> {
    pub key: &'a [f64],
    pub rows: u64,
    pub cells: &'a [Cell],
}

/// One thread's progress. Recipes name the columns and dictionary codes of one part, so they last for that part.
struct Progress<R: Reducer> {
    output: R::Output,
    part: usize,
    recipes: ByShape<Option<Recipe<R::Meaning>>>,
    running: Vec<Option<(Registers, Folder)>>,
    /// For the folders, which are emptied into the output when they outgrow it.
    claim: Claim,
}

pub(super) fn reduce<R: Reducer>(
    table: &Table,
    filter: &Filter,
    reducer: &R,
    budget: &Budget,
) -> Result<Vec<R::Output>> {
    let start = || Progress::<R> {
        output: reducer.start(budget),
        part: 0,
        recipes: ByShape::new(),
        running: Vec::new(),
        claim: budget.claim(),
    };
    let units = plan(table, filter)?;
    let threads = drive(table, filter, &units, budget.workers(), start, |progress, scanner, place, mask| {
        progress.add(reducer, scanner, place, mask)
    })?;
    let finish = |mut progress: Progress<R>| progress.empty_folders(reducer, table).map(|()| progress.output);
    long_if(threads.len() > 1, budget.workers(), || threads.into_iter().map(finish).collect())
}

impl<R: Reducer> Progress<R> {
    fn add(&mut self, reducer: &R, scanner: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        let Place::Block { part, block } = place else {
            return reducer.leftover(&mut self.output, scanner, place, mask);
        };
        if part != self.part {
            self.empty_folders(reducer, scanner.table)?;
            self.part = part;
        }
        let segment = scanner.table.parts()[part].segment();
        let compile = |shape: &_| {
            Ok(reducer
                .compile(segment, shape)
                .filter(|recipe| recipe.program.steps() + recipe.folds.len() <= STEPS_MAX))
        };
        self.recipes.split(segment, block, mask, compile, |position, recipe, mut share| {
            let Some(recipe) = recipe else { return reducer.leftover(&mut self.output, scanner, place, share) };
            if self.running.len() <= position {
                self.running.resize_with(position + 1, || None);
            }
            let (registers, folder) = self.running[position].get_or_insert_with(|| {
                (recipe.program.registers(), Folder::new(recipe.keys.len(), recipe.folds.iter().map(|(fold, _)| *fold)))
            });
            let span = share.span();
            (0..=recipe.program.steps()).for_each(|_| _ = scanner.effort.columns(span.clone()));
            if !recipe.program.run(segment, block, span.clone(), registers)? {
                return reducer.leftover(&mut self.output, scanner, place, share);
            }
            if let Some(condition) = recipe.condition {
                share = share & Mask::test(span.start, &registers[condition][span], is_true);
            }
            if !share.is_empty() {
                let keys: SmallVec<[_; 4]> = recipe.keys.iter().map(|&key| &registers[key]).collect();
                let values: SmallVec<[_; 4]> = recipe.folds.iter().map(|&(_, value)| &registers[value]).collect();
                folder.add(&share, &keys, &values);
            }
            Ok(())
        })?;
        let held_bytes = self.running.iter().flatten().map(|(_, folder)| folder.held_bytes()).sum();
        if self.claim.fits(held_bytes) { Ok(()) } else { self.empty_folders(reducer, scanner.table) }
    }

    fn empty_folders(&mut self, reducer: &R, table: &Table) -> Result<()> {
        let (recipes, mut pace) = (std::mem::replace(&mut self.recipes, ByShape::new()), Pace::default());
        self.claim.release();
        for (recipe, running) in recipes.compiled.iter().zip(self.running.drain(..)) {
            if let (Some(recipe), Some((_, folder))) = (recipe, running) {
                let segment = table.parts()[self.part].segment();
                folder.finish(|key, rows, cells| {
                    pace.step(0)?;
                    reducer.group(&mut self.output, segment, &recipe.meaning, Folded { key, rows, cells })
                })?;
            }
        }
        Ok(())
    }
}
