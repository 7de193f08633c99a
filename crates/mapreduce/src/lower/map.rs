//! Recognises a map function that emits field arithmetic once, perhaps under a condition.

use oxc_ast::ast::BinaryOperator;
use stipple_document::{Doc, Path, ValueBuf};
use stipple_query::scan::numeric::{Binary, Formula, Plan, Unary};

use super::syntax::{Expr, Statement};
use super::{Lowered, Reducer, plain_number};
use crate::script::Script;

/// A variable is copied into each use, so a short function could make a huge formula.
const FORMULA_NODES_MAX: usize = 256;

const MATH_FUNCTIONS: [(&str, Unary); 5] = [
    ("Math.floor", Unary::Floor),
    ("Math.ceil", Unary::Ceil),
    ("Math.trunc", Unary::Trunc),
    ("Math.abs", Unary::Abs),
    ("Math.sqrt", Unary::Sqrt),
];

impl Lowered {
    pub fn of(map: &Script, reducer: &Reducer, scope: Doc) -> Option<Lowered> {
        let function = map.simplified()?;
        if function.is_arrow || function.bindings.iter().any(|name| scope.get(name).is_some()) {
            return None;
        }
        let mut translator = Translator { scope, variables: Vec::new(), nested: Vec::new(), nodes: 0, condition: None };
        let (key, value) = translator.find_emit(&function.body)?;
        let (key, literal_key) = match key {
            Expr::Null => (Formula::Constant(0.0), Some(ValueBuf::NULL)),
            Expr::Text(text) => (Formula::Constant(0.0), Some(text.as_str().into())),
            key => (translator.number(key)?, None),
        };
        let parts = match value {
            Expr::Object(fields) => fields
                .iter()
                .map(|(name, value)| Some((Some(name), translator.number(value)?)))
                .collect::<Option<_>>()?,
            value => vec![(None, translator.number(value)?)],
        };
        let part = |wanted| parts.iter().find(|(name, _)| *name == wanted).map(|(_, formula)| formula.clone());
        let folds = match reducer {
            Reducer::Count => Vec::new(),
            Reducer::Number(fold) => vec![(*fold, part(None)?)],
            Reducer::Object(fields) => {
                fields.iter().map(|(name, fold)| Some((*fold, part(Some(name))?))).collect::<Option<_>>()?
            }
        };
        let plan = Plan { condition: translator.condition, key, folds };
        // Reading `this.a.b` can throw, so the kernel must check it even if its value is not used.
        let formulas = || plan.condition.iter().chain([&plan.key]).chain(plan.folds.iter().map(|(_, formula)| formula));
        let is_checked = translator.nested.iter().all(|path| formulas().any(|formula| reads(formula, path)));
        is_checked.then(|| Lowered { plan, literal_key, reducer: reducer.clone() })
    }
}

fn reads(formula: &Formula, path: &str) -> bool {
    match formula {
        Formula::Field(field) => field.as_str() == path,
        Formula::Constant(_) => false,
        Formula::Unary(_, operand) => reads(operand, path),
        Formula::Binary(_, left, right) => reads(left, path) || reads(right, path),
    }
}

fn unary(operator: Unary, operand: Formula) -> Formula {
    Formula::Unary(operator, operand.into())
}

fn binary(operator: Binary, left: Formula, right: Formula) -> Formula {
    Formula::Binary(operator, left.into(), right.into())
}

/// The dotted path of `this.a.b` or `this.a[0]`.
fn path_of(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Member(object, name) if matches!(**object, Expr::This) => Some(name.clone()),
        Expr::Member(object, name) => Some(format!("{}.{name}", path_of(object)?)),
        Expr::Index(array, position) => match **position {
            Expr::Number(position) if f64::from(position as u32) == position => {
                Some(format!("{}.{}", path_of(array)?, position as u32))
            }
            _ => None,
        },
        _ => None,
    }
}

struct Translator<'a> {
    scope: Doc<'a>,
    /// Each variable's formula, and how many nodes that has.
    variables: Vec<(&'a str, Formula, usize)>,
    /// The paths read that have more than one part.
    nested: Vec<String>,
    nodes: usize,
    /// What must hold for the statements seen so far to lead on to the `emit`.
    condition: Option<Formula>,
}

impl<'a> Translator<'a> {
    /// The arguments of the `emit` with which `body` ends.
    fn find_emit(&mut self, body: &'a [Statement]) -> Option<(&'a Expr, &'a Expr)> {
        let (last, before) = body.split_last()?;
        for statement in before {
            match statement {
                Statement::Declare { name, value, .. } => {
                    let nodes_before = self.nodes;
                    let formula = self.number(value)?;
                    self.variables.push((name, formula, self.nodes - nodes_before));
                }
                Statement::If(test, body) if matches!(body[..], [Statement::Return(None)]) => {
                    let leaves = self.test(test)?;
                    self.require(unary(Unary::Not, leaves));
                }
                _ => return None,
            }
        }
        match last {
            Statement::If(test, body) => {
                let enters = self.test(test)?;
                self.require(enters);
                self.find_emit(body)
            }
            Statement::Evaluate(Expr::Call(callee, arguments))
            | Statement::Return(Some(Expr::Call(callee, arguments))) => match &arguments[..] {
                [key, value] if callee.is("emit") => Some((key, value)),
                _ => None,
            },
            _ => None,
        }
    }

    fn require(&mut self, test: Formula) {
        self.condition = Some(match self.condition.take() {
            Some(earlier) => binary(Binary::And, earlier, test),
            None => test,
        });
    }

    /// A formula that is 1 where `expr` is truthy, and else 0.
    fn test(&mut self, expr: &Expr) -> Option<Formula> {
        use BinaryOperator::*;
        let mut compare = |operator, left, right| Some(binary(operator, self.number(left)?, self.number(right)?));
        match expr {
            Expr::Binary(LessThan, left, right) | Expr::Binary(GreaterThan, right, left) => {
                compare(Binary::Less, left, right)
            }
            Expr::Binary(LessEqualThan, left, right) | Expr::Binary(GreaterEqualThan, right, left) => {
                compare(Binary::LessOrEqual, left, right)
            }
            Expr::Binary(Equality | StrictEquality, left, right) => compare(Binary::Equal, left, right),
            Expr::Binary(Inequality | StrictInequality, left, right) => {
                Some(unary(Unary::Not, compare(Binary::Equal, left, right)?))
            }
            Expr::Not(operand) => Some(unary(Unary::Not, self.test(operand)?)),
            Expr::And(left, right) => Some(binary(Binary::And, self.test(left)?, self.test(right)?)),
            Expr::Or(left, right) => Some(binary(Binary::Or, self.test(left)?, self.test(right)?)),
            number => Some(unary(Unary::Not, unary(Unary::Not, self.number(number)?))),
        }
    }

    /// A formula for an expression that is a number wherever the fields that it reads are.
    fn number(&mut self, expr: &Expr) -> Option<Formula> {
        self.nodes += 1;
        let formula = match expr {
            Expr::Number(number) => Formula::Constant(*number),
            Expr::Name(name) => match self.variables.iter().find(|(declared, ..)| declared == name) {
                Some((_, formula, nodes)) => {
                    self.nodes += nodes;
                    formula.clone()
                }
                None => {
                    Formula::Constant(plain_number(self.scope.fields().filter(|(field, _)| field == name).last()?.1)?)
                }
            },
            Expr::Member(..) | Expr::Index(..) => {
                let path = path_of(expr)?;
                if path.contains('.') {
                    self.nested.push(path.clone());
                }
                Formula::Field(Path::new(path))
            }
            Expr::Negate(operand) => unary(Unary::Negate, self.number(operand)?),
            Expr::Binary(operator, left, right) => {
                let operator = match operator {
                    BinaryOperator::Addition => Binary::Add,
                    BinaryOperator::Subtraction => Binary::Subtract,
                    BinaryOperator::Multiplication => Binary::Multiply,
                    BinaryOperator::Division => Binary::Divide,
                    BinaryOperator::Remainder => Binary::Remainder,
                    _ => return None,
                };
                binary(operator, self.number(left)?, self.number(right)?)
            }
            Expr::Call(callee, arguments) => {
                let [operand] = &arguments[..] else { return None };
                unary(MATH_FUNCTIONS.iter().find(|(name, _)| callee.is(name))?.1, self.number(operand)?)
            }
            _ => return None,
        };
        (self.nodes <= FORMULA_NODES_MAX).then_some(formula)
    }
}
