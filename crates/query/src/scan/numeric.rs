//! Grouping with JavaScript's arithmetic, where every number is a double. Only ints and doubles count as numbers: rows
//! with anything else in a field that is read are handed back.

use std::convert::Infallible;

use stipple_document::{Kind, Path, Result};
use stipple_host::Workers;
use stipple_store::{Resolved, Segment, Shape, Table};

use super::Morsels;
pub use super::fold::Fold;
use super::fold::Folder;
use super::mask::Mask;
pub use super::program::{Binary, Unary};
use super::program::{Program, Register, Step};
use super::reduce::{Folded, Recipe, Reducer, reduce};
use super::scanner::Scanner;
use super::units::{Place, Unit};
use crate::Filter;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Field(Path),
    Constant(f64),
    Unary(Unary, Box<Formula>),
    Binary(Binary, Box<Formula>, Box<Formula>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// Rows for which this is zero or NaN are left out.
    pub condition: Option<Formula>,
    pub key: Formula,
    pub folds: Vec<(Fold, Formula)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// Both zeros are one key, and so are all NaNs.
    pub key: f64,
    pub rows: u64,
    pub folded: Vec<f64>,
}

/// One group for each key, and the matching rows that are in none because the kernel could not read them.
pub fn group<'a>(
    table: &'a Table,
    filter: &'a Filter,
    plan: &Plan,
    workers: &Workers,
) -> Result<(Vec<Group>, Morsels<'a>)> {
    let (mut all, mut units) = plan.start();
    for (folder, mut leftover) in reduce(table, filter, plan, workers)? {
        let Ok(()) = folder.finish(|key, rows, cells| {
            all.merge(key, rows, cells);
            Ok::<(), Infallible>(())
        });
        units.append(&mut leftover);
    }
    let mut groups = Vec::new();
    let Ok(()) = all.finish(|key, rows, cells| {
        let mut cells = cells.iter();
        let fold = |fold| {
            counted(fold).map_or_else(|| cells.next().expect("it has a cell").total(), |each| each * rows as f64)
        };
        groups.push(Group { key: key[0], rows, folded: plan.folds.iter().map(fold).collect() });
        Ok::<(), Infallible>(())
    });
    Ok((groups, Morsels { table, filter, units }))
}

/// The sum of a constant needs no cell: it follows from the count of rows.
fn counted(fold: &(Fold, Formula)) -> Option<f64> {
    match fold {
        (Fold::Sum, Formula::Constant(each)) => Some(*each),
        _ => None,
    }
}

impl Plan {
    fn computed(&self) -> impl Iterator<Item = &(Fold, Formula)> + Clone {
        self.folds.iter().filter(|fold| counted(fold).is_none())
    }
}

impl Reducer for Plan {
    type Meaning = ();
    type Output = (Folder, Vec<Unit>);

    fn start(&self) -> Self::Output {
        (Folder::new(1, self.computed().map(|(fold, _)| *fold)), Vec::new())
    }

    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<()>> {
        let mut program = Program::default();
        let mut compile = |formula: &Formula| formula.compile(segment, shape, &mut program);
        let condition = match &self.condition {
            Some(condition) => Some(compile(condition)?),
            None => None,
        };
        let keys = vec![compile(&self.key)?];
        let folds = self.computed().map(|(fold, value)| Some((*fold, compile(value)?))).collect::<Option<_>>()?;
        Some(Recipe { program, condition, keys, folds, meaning: () })
    }

    fn group(&self, (folder, _): &mut Self::Output, _: &Segment, (): &(), group: Folded) -> Result<()> {
        folder.merge(group.key, group.rows, group.cells);
        Ok(())
    }

    fn leftover(&self, (_, units): &mut Self::Output, _: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        units.push(Unit::some(place, mask));
        Ok(())
    }
}

impl Formula {
    fn compile(&self, segment: &Segment, shape: &Shape, program: &mut Program) -> Option<Register> {
        let step = match self {
            Formula::Constant(value) => return Some(program.constant(*value)),
            Formula::Field(path) => Step::Load(
                column(shape, path)
                    .filter(|&column| matches!(segment.column(column).kind(), Kind::Int32 | Kind::Double))?,
            ),
            Formula::Unary(operator, operand) => Step::Unary(*operator, operand.compile(segment, shape, program)?),
            Formula::Binary(operator, left, right) => {
                Step::Binary(*operator, left.compile(segment, shape, program)?, right.compile(segment, shape, program)?)
            }
        };
        Some(program.step(step))
    }
}

/// As in JavaScript, the last part of a path can be a position in an array.
fn column(shape: &Shape, path: &Path) -> Option<stipple_store::ColumnId> {
    if let Resolved::Column(column) = shape.resolve(path.as_str()) {
        return Some(column);
    }
    let (array, last) = path.as_str().rsplit_once('.')?;
    let Resolved::Array(members) = shape.resolve(array) else { return None };
    members.iter().copied().enumerate().find(|(position, _)| position.to_string() == last).map(|(_, column)| column)
}
