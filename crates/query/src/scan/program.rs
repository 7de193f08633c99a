//! Arithmetic on a block of rows at a time, in doubles. Pipelines and JavaScript both compile to it.
//!
//! A block's header bounds what each step can give. That settles most checks, and often a key, without reading a row.

mod bounds;
mod function;

use std::ops::Range;

use multiversion::multiversion;
use stipple_document::Result;
use stipple_store::{BLOCK_ROWS, ColumnId, Segment};

pub(super) use bounds::Bounds;
pub(super) use function::Function;

/// A value for each offset in a block.
pub(super) type Block = [f64; BLOCK_ROWS];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Floor,
    Ceil,
    Trunc,
    /// Ties go to the even number.
    Round,
    Abs,
    Sqrt,
    /// 1 for zero and NaN, else 0.
    Not,
}

/// Comparisons and logic give 0 or 1. Logic takes zero and NaN as false.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    /// Of the point whose `y` is the first operand.
    Angle,
    Less,
    LessOrEqual,
    Equal,
    And,
    Or,
}

/// The values that one step computes.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Register(usize);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    /// A column's numbers, or its dictionary codes.
    Load(ColumnId),
    Piece(ColumnId, Piece),
    /// The row's number in its segment.
    Row,
    /// The bits of a double.
    Constant(u64),
    Unary(Unary, Register),
    Binary(Binary, Register, Register),
    /// The program's function at this position.
    Apply(usize, Register),
    /// The second register where the first is true, and elsewhere the third.
    Select(Register, Register, Register),
}

/// Part of a value that is too wide for a double: `word >> shift & mask`, of one of its words.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Piece {
    pub word: usize,
    pub shift: u32,
    pub mask: i64,
}

/// What must hold of a register for doubles to give the right answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Check {
    NonZero,
    /// Refuses NaN too.
    Within(f64, f64),
}

#[derive(Default, PartialEq)]
pub(super) struct Program {
    steps: Vec<Step>,
    checks: Vec<(Register, Check)>,
    functions: Vec<Function>,
}

/// The values of one program's steps, and their bounds, in the latest block.
pub(super) struct Registers {
    values: Vec<Aligned>,
    bounds: Vec<Option<Bounds>>,
    is_needed: Vec<bool>,
}

/// No vector straddles two cache lines.
#[repr(align(64))]
struct Aligned(Block);

impl Registers {
    pub fn bounds(&self, register: Register) -> Option<Bounds> {
        self.bounds[register.0]
    }
}

impl std::ops::Index<Register> for Registers {
    type Output = Block;

    fn index(&self, register: Register) -> &Block {
        &self.values[register.0].0
    }
}

impl Step {
    fn operands(self) -> [Option<Register>; 3] {
        match self {
            Step::Load(_) | Step::Piece(..) | Step::Row | Step::Constant(_) => [None; 3],
            Step::Unary(_, operand) | Step::Apply(_, operand) => [Some(operand), None, None],
            Step::Binary(_, left, right) => [Some(left), Some(right), None],
            Step::Select(condition, chosen, otherwise) => [condition, chosen, otherwise].map(Some),
        }
    }
}

impl Program {
    /// A step that is already in the program is shared.
    pub fn step(&mut self, step: Step) -> Register {
        Register(self.steps.iter().position(|known| *known == step).unwrap_or_else(|| {
            self.steps.push(step);
            self.steps.len() - 1
        }))
    }

    pub fn apply(&mut self, function: Function, operand: Register) -> Register {
        let position = super::group::position_in(&mut self.functions, function);
        self.step(Step::Apply(position, operand))
    }

    pub fn constant(&mut self, value: f64) -> Register {
        self.step(Step::Constant(value.to_bits()))
    }

    pub fn check(&mut self, register: Register, check: Check) {
        if !self.checks.contains(&(register, check)) {
            self.checks.push((register, check));
        }
    }

    /// The column that the register holds unchanged, if it does.
    pub fn loaded(&self, register: Register) -> Option<ColumnId> {
        if let Step::Load(column) = self.steps[register.0] { Some(column) } else { None }
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn registers(&self) -> Registers {
        let initial = |step: &Step| if let Step::Constant(bits) = *step { f64::from_bits(bits) } else { 0.0 };
        let values = self.steps.iter().map(|step| Aligned([initial(step); BLOCK_ROWS])).collect();
        Registers { values, bounds: vec![None; self.steps()], is_needed: vec![false; self.steps()] }
    }

    /// Computes `keys` and `values` for the rows at `span` in the block, and says whether the checks held. A key's zero
    /// may have either sign.
    pub fn run(
        &self,
        (segment, block, span): (&Segment, usize, Range<usize>),
        keys: &[Register],
        values: impl Iterator<Item = Register>,
        registers: &mut Registers,
    ) -> Result<bool> {
        let Registers { values: blocks, bounds, is_needed } = registers;
        for (at, &step) in self.steps.iter().enumerate() {
            bounds[at] = match step {
                Step::Apply(function, operand) => bounds[operand.0].and_then(|it| self.functions[function].bounds(it)),
                _ => Bounds::of(step, segment, block, bounds),
            };
        }
        let is_proved = |&(register, check): &(Register, Check)| bounds[register.0].is_some_and(|it| it.proves(check));
        let mut checks = self.checks.iter().filter(|check| !is_proved(check));
        is_needed.fill(false);
        values.chain(checks.clone().map(|(register, _)| *register)).for_each(|register| is_needed[register.0] = true);
        for key in keys {
            match bounds[key.0] {
                _ if matches!(self.steps[key.0], Step::Constant(_)) => {}
                Some(Bounds { min, max, .. }) if min == max => blocks[key.0].0[span.clone()].fill(min),
                _ => is_needed[key.0] = true,
            }
        }
        for (at, step) in self.steps.iter().enumerate().rev() {
            if is_needed[at] {
                step.operands().into_iter().flatten().for_each(|operand| is_needed[operand.0] = true);
            }
        }

        let rows = block * BLOCK_ROWS + span.start..block * BLOCK_ROWS + span.end;
        for (at, step) in self.steps.iter().enumerate().filter(|(at, _)| is_needed[*at]) {
            let (earlier, later) = blocks.split_at_mut(at);
            let input = |register: Register| &earlier[register.0].0[span.clone()];
            let is_small_integer =
                |register: Register| bounds[register.0].is_some_and(|it| it.is_whole && it.magnitude() < DIVIDEND_MAX);
            let out = &mut later[0].0[span.clone()];
            match *step {
                Step::Constant(_) => {}
                Step::Load(column) => segment.column(column).decode_f64(rows.clone(), out)?,
                Step::Piece(column, piece) => {
                    let words = &mut [0; BLOCK_ROWS][..rows.len()];
                    segment.column(column).decode_word(piece.word, rows.clone(), words)?;
                    pieces(piece, words, out);
                }
                Step::Row => out.iter_mut().zip(rows.start as i32..).for_each(|(out, row)| *out = row.into()),
                Step::Unary(operator, operand) => unary(operator, input(operand), out),
                Step::Apply(function, operand) => self.functions[function].apply(input(operand), out),
                Step::Binary(Binary::Remainder, left, right) if is_small_integer(left) && is_small_integer(right) => {
                    whole_remainders(input(left), input(right), out)
                }
                Step::Binary(operator, left, right) => binary(operator, input(left), input(right), out),
                Step::Select(condition, chosen, otherwise) => {
                    select(input(condition), input(chosen), input(otherwise), out)
                }
            }
        }
        Ok(checks.all(|&(register, check)| holds(check, &blocks[register.0].0[span.clone()])))
    }
}

/// Below this, the quotient of two integers never rounds to a whole number that it is not.
const DIVIDEND_MAX: f64 = (1u64 << 52) as f64;

/// `%` is a call for each value.
#[multiversion(targets = "simd")]
fn whole_remainders(left: &[f64], right: &[f64], out: &mut [f64]) {
    for ((out, &left), &right) in out.iter_mut().zip(left).zip(right) {
        *out = (left - (left / right).trunc() * right).copysign(left);
    }
}

#[multiversion(targets = "simd")]
fn pieces(piece: Piece, words: &[i64], out: &mut [f64]) {
    for (out, &word) in out.iter_mut().zip(words) {
        *out = (word >> piece.shift & piece.mask) as f64;
    }
}

#[multiversion(targets = "simd")]
fn select(conditions: &[f64], chosen: &[f64], otherwise: &[f64], out: &mut [f64]) {
    for (((out, &condition), &chosen), &otherwise) in out.iter_mut().zip(conditions).zip(chosen).zip(otherwise) {
        *out = if is_true(condition) { chosen } else { otherwise };
    }
}

#[inline(always)]
pub(super) fn is_true(value: f64) -> bool {
    value.abs() > 0.0
}

#[multiversion(targets = "simd")]
fn unary(operator: Unary, operand: &[f64], out: &mut [f64]) {
    macro_rules! each {
        ($function:expr) => {
            for (out, &value) in out.iter_mut().zip(operand) {
                *out = $function(value);
            }
        };
    }
    match operator {
        Unary::Negate => each!(std::ops::Neg::neg),
        Unary::Floor => each!(f64::floor),
        Unary::Ceil => each!(f64::ceil),
        Unary::Trunc => each!(f64::trunc),
        Unary::Round => each!(f64::round_ties_even),
        Unary::Abs => each!(f64::abs),
        Unary::Sqrt => each!(f64::sqrt),
        Unary::Not => each!(|value| f64::from(!is_true(value))),
    }
}

#[multiversion(targets = "simd")]
fn binary(operator: Binary, left: &[f64], right: &[f64], out: &mut [f64]) {
    macro_rules! each {
        (|$left:ident, $right:ident| $result:expr) => {
            for ((out, &$left), &$right) in out.iter_mut().zip(left).zip(right) {
                *out = $result;
            }
        };
    }
    match operator {
        Binary::Add => each!(|a, b| a + b),
        Binary::Subtract => each!(|a, b| a - b),
        Binary::Multiply => each!(|a, b| a * b),
        Binary::Divide => each!(|a, b| a / b),
        Binary::Remainder => each!(|a, b| a % b),
        Binary::Power => each!(|a, b| a.powf(b)),
        Binary::Angle => each!(|a, b| a.atan2(b)),
        Binary::Less => each!(|a, b| f64::from(a < b)),
        Binary::LessOrEqual => each!(|a, b| f64::from(a <= b)),
        Binary::Equal => each!(|a, b| f64::from(a == b)),
        Binary::And => each!(|a, b| f64::from(is_true(a) & is_true(b))),
        Binary::Or => each!(|a, b| f64::from(is_true(a) | is_true(b))),
    }
}

#[multiversion(targets = "simd")]
fn holds(check: Check, values: &[f64]) -> bool {
    match check {
        Check::NonZero => values.iter().fold(true, |all, &value| all & (value != 0.0)),
        Check::Within(min, max) => values.iter().fold(true, |all, &value| all & (min <= value) & (value <= max)),
    }
}
