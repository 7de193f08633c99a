//! Grouping with JavaScript's arithmetic, where every number is a double. Only ints and doubles count as numbers, and a
//! key may also be a field that holds a string. Rows with anything else in a field that is read are handed back.

use stipple_document::{Kind, Path, Result, ValueBuf};
use stipple_store::{ColumnId, Resolved, Segment, Shape, Table};

use super::Morsels;
pub use super::fold::Fold;
use super::fold::{Folded, Folder, Inputs};
use super::mask::Mask;
pub use super::program::{Binary, Unary};
use super::program::{Program, Register, Step};
use super::reduce::{Recipe, Reducer, Rows, reduce};
use super::scanner::Scanner;
use super::units::{Place, Unit};
use crate::spill::{Budget, Claim};
use crate::{Filter, Pace};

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
    /// The key instead, if it is a string.
    pub text: Option<ValueBuf>,
    pub rows: u64,
    pub folded: Vec<f64>,
}

/// Gives the groups to `take`, from any thread, and returns the matching rows that are in none because the kernel could
/// not read them. A number comes once if all the keys fit in memory. Other keys may come in several parts.
pub fn group<'a>(
    table: &'a Table,
    filter: &'a Filter,
    plan: &Plan,
    budget: &Budget,
    take: &(dyn Fn(Group) -> Result<()> + Sync),
) -> Result<Morsels<'a>> {
    let kernel = Kernel { plan, take };
    let mut all = reduce(table, filter, &kernel, budget)?;
    kernel.empty(&mut all)?;
    Ok(Morsels { table, filter, units: all.leftover })
}

struct Kernel<'a> {
    plan: &'a Plan,
    take: &'a (dyn Fn(Group) -> Result<()> + Sync),
}

struct Gathered {
    folder: Folder,
    claim: Claim,
    leftover: Vec<Unit>,
}

impl Kernel<'_> {
    fn folder(&self) -> Folder {
        Folder::new(1, self.plan.computed().map(|(fold, _)| *fold), 0)
    }

    fn add(&self, gathered: &mut Gathered, group: Folded) -> Result<()> {
        gathered.folder.merge(group);
        if gathered.claim.fits(gathered.folder.held_bytes()) { Ok(()) } else { self.empty(gathered) }
    }

    fn empty(&self, gathered: &mut Gathered) -> Result<()> {
        let mut pace = Pace::default();
        gathered.claim.release();
        let folder = std::mem::replace(&mut gathered.folder, self.folder());
        folder.finish(|_| {}, |group| pace.step(0).and_then(|()| self.give(group, None)))
    }

    fn give(&self, Folded { key, rows, cells, .. }: Folded, text: Option<ValueBuf>) -> Result<()> {
        let mut cells = cells.iter();
        let fold = |fold| {
            counted(fold).map_or_else(|| cells.next().expect("it has a cell").total(), |each| each * rows as f64)
        };
        (self.take)(Group { key: key[0], text, rows, folded: self.plan.folds.iter().map(fold).collect() })
    }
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

impl Reducer for Kernel<'_> {
    /// The column whose dictionary holds the keys, if they are strings.
    type Meaning = Option<ColumnId>;
    type Output = Gathered;

    fn start(&self, budget: &Budget) -> Gathered {
        Gathered { folder: self.folder(), claim: budget.claim(), leftover: Vec::new() }
    }

    fn compile(&self, segment: &Segment, shape: &Shape) -> Option<Recipe<Self::Meaning>> {
        let mut program = Program::default();
        let text = match &self.plan.key {
            Formula::Field(path) => column(shape, path).filter(|&id| segment.column(id).kind() == Kind::String),
            _ => None,
        };
        let codes = text.map(|column| program.step(Step::Load(column)));
        let mut compile = |formula: &Formula| formula.compile(segment, shape, &mut program);
        let condition = match &self.plan.condition {
            Some(condition) => Some(compile(condition)?),
            None => None,
        };
        let keys = vec![codes.or_else(|| compile(&self.plan.key))?];
        let folds = self.plan.computed().map(|(fold, value)| Some((*fold, compile(value)?))).collect::<Option<_>>()?;
        let inputs = Inputs { keys, folds, lists: Vec::new() };
        Some(Recipe { program, condition, inputs, meaning: text, is_local: text.is_some() })
    }

    fn join(&self, all: &mut Gathered, Gathered { folder, claim, mut leftover }: Gathered) -> Result<()> {
        drop(claim);
        all.leftover.append(&mut leftover);
        let mut pace = Pace::default();
        folder.finish(|_| {}, |group| pace.step(0).and_then(|()| self.add(all, group)))
    }

    fn group(&self, gathered: &mut Gathered, rows: &mut Rows, text: &Self::Meaning, group: Folded) -> Result<()> {
        match *text {
            Some(column) => self.give(group, Some(rows.segment.column(column).entry(group.key[0] as i64)?.to_buf())),
            None => self.add(gathered, group),
        }
    }

    fn leftover(&self, gathered: &mut Gathered, _: &mut Scanner, place: Place, mask: Mask) -> Result<()> {
        gathered.leftover.push(Unit::some(place, mask));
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
fn column(shape: &Shape, path: &Path) -> Option<ColumnId> {
    if let Resolved::Column(column) = shape.resolve(path.as_str()) {
        return Some(column);
    }
    let (array, last) = path.as_str().rsplit_once('.')?;
    let Resolved::Array(members) = shape.resolve(array) else { return None };
    members.iter().copied().enumerate().find(|(position, _)| position.to_string() == last).map(|(_, column)| column)
}
