//! Arithmetic on a block of rows at a time, in doubles. Pipelines and JavaScript both compile to it.

use std::ops::Range;

use multiversion::multiversion;
use stipple_document::Result;
use stipple_store::{BLOCK_ROWS, ColumnId, Encoding, Segment};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Floor,
    Ceil,
    Trunc,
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
    /// The bits of a double.
    Constant(u64),
    Unary(Unary, Register),
    Binary(Binary, Register, Register),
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
}

/// The values of one program's steps, each indexed by a row's offset in its block.
pub(super) struct Registers(Vec<[f64; BLOCK_ROWS]>);

impl std::ops::Index<Register> for Registers {
    type Output = [f64; BLOCK_ROWS];

    fn index(&self, register: Register) -> &[f64; BLOCK_ROWS] {
        &self.0[register.0]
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

    pub fn constant(&mut self, value: f64) -> Register {
        self.step(Step::Constant(value.to_bits()))
    }

    pub fn check(&mut self, register: Register, check: Check) {
        let passes_always =
            matches!(self.steps[register.0], Step::Constant(bits) if holds(check, &[f64::from_bits(bits)]));
        if !passes_always && !self.checks.contains(&(register, check)) {
            self.checks.push((register, check));
        }
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    pub fn registers(&self) -> Registers {
        let initial = |step: &Step| if let Step::Constant(bits) = *step { f64::from_bits(bits) } else { 0.0 };
        Registers(self.steps.iter().map(|step| [initial(step); BLOCK_ROWS]).collect())
    }

    /// Computes every step for the rows at `span` in the block, and says whether the checks held.
    pub fn run(&self, segment: &Segment, block: usize, span: Range<usize>, registers: &mut Registers) -> Result<bool> {
        let rows = block * BLOCK_ROWS + span.start..block * BLOCK_ROWS + span.end;
        for (at, step) in self.steps.iter().enumerate() {
            let (earlier, later) = registers.0.split_at_mut(at);
            let input = |register: Register| &earlier[register.0][span.clone()];
            let out = &mut later[0][span.clone()];
            match *step {
                Step::Constant(_) => {}
                Step::Load(column) => load(segment, column, rows.clone(), out)?,
                Step::Unary(operator, operand) => unary(operator, input(operand), out),
                Step::Binary(operator, left, right) => binary(operator, input(left), input(right), out),
            }
        }
        Ok(self.checks.iter().all(|&(register, check)| holds(check, &registers[register][span.clone()])))
    }
}

fn load(segment: &Segment, column: ColumnId, rows: Range<usize>, out: &mut [f64]) -> Result<()> {
    let column = segment.column(column);
    if matches!(column.encoding(), Encoding::Double | Encoding::Int32 | Encoding::Int64) {
        return Ok(column.decode_f64(rows, out)?);
    }
    let codes = &mut [0; BLOCK_ROWS][..rows.len()];
    column.decode_i64(rows, codes)?;
    out.iter_mut().zip(codes).for_each(|(out, code)| *out = f64::from(*code as i32));
    Ok(())
}

#[inline(always)]
pub(super) fn is_true(value: f64) -> bool {
    value.abs() > 0.0
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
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
        Unary::Abs => each!(f64::abs),
        Unary::Sqrt => each!(f64::sqrt),
        Unary::Not => each!(|value| f64::from(!is_true(value))),
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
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
        Binary::Less => each!(|a, b| f64::from(a < b)),
        Binary::LessOrEqual => each!(|a, b| f64::from(a <= b)),
        Binary::Equal => each!(|a, b| f64::from(a == b)),
        Binary::And => each!(|a, b| f64::from(is_true(a) & is_true(b))),
        Binary::Or => each!(|a, b| f64::from(is_true(a) | is_true(b))),
    }
}

#[multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn holds(check: Check, values: &[f64]) -> bool {
    match check {
        Check::NonZero => values.iter().fold(true, |all, &value| all & (value != 0.0)),
        Check::Within(min, max) => values.iter().fold(true, |all, &value| all & (min <= value) & (value <= max)),
    }
}
