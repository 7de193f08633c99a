//! Recognises a reduce function that is a sum, count, minimum or maximum, however it is spelt.
//!
//! The function is run once on symbols instead of values. A loop's body is run once too: if it
//! takes an accumulator one step further, and the accumulator began at the right value, then the
//! loop is a fold. Whatever is not understood gives `None`.

use oxc_ast::ast::BinaryOperator;
use stipple_query::scan::numeric::Fold;

use super::syntax::{Expr, Function, Statement};

/// What a reduce function computes, given numbers or flat objects of numbers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reducer {
    /// How many values there are, whatever their type. Partial counts add up.
    Count,
    Number(Fold),
    /// An object, each of whose fields folds the values' field of the same name.
    Object(Vec<(String, Fold)>),
}

/// A part of each value: one of its fields, or else the value itself.
type Part = Option<String>;

#[derive(Clone, Debug, PartialEq)]
enum Symbol {
    Number(f64),
    Values(Part),
    Length,
    First(Part),
    Folded(Fold, Part),
    Object(Vec<(String, Symbol)>),
    /// In a loop: the current position, and the value there.
    Position,
    Current(Part),
    /// In a loop: an accumulator as the last round left it, and that taken one step further.
    Carried(usize),
    Stepped(usize, Fold, Part),
    Incremented(usize),
}

#[derive(Clone)]
struct Variable {
    name: String,
    symbol: Symbol,
    constant: bool,
}

impl Reducer {
    pub(super) fn recognise(function: &Function) -> Option<Self> {
        let mut machine = Machine::default();
        machine.declare(function.parameters.get(1)?, Symbol::Values(None));
        match machine.returned(&function.body)? {
            Symbol::Length => Some(Reducer::Count),
            Symbol::Folded(fold, None) => Some(Reducer::Number(fold)),
            Symbol::Object(fields) => {
                // Any other result could not be reduced again.
                let fold_of = |(name, symbol)| match symbol {
                    Symbol::Folded(fold, Some(field)) if field == name => Some((name, fold)),
                    _ => None,
                };
                fields.into_iter().map(fold_of).collect::<Option<_>>().map(Reducer::Object)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
struct Machine {
    variables: Vec<Variable>,
    in_loop: bool,
}

impl Machine {
    fn declare(&mut self, name: &str, symbol: Symbol) {
        self.variables.push(Variable { name: name.to_owned(), symbol, constant: false });
    }

    fn returned(&mut self, body: &[Statement]) -> Option<Symbol> {
        let [before @ .., Statement::Return(Some(result))] = body else { return None };
        self.run(before)?;
        self.evaluate(result)
    }

    fn run(&mut self, statements: &[Statement]) -> Option<()> {
        statements.iter().try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Option<()> {
        match statement {
            Statement::Declare { name, value, constant } => {
                let symbol = self.unshared(value)?;
                self.variables.push(Variable { name: name.clone(), symbol, constant: *constant });
                Some(())
            }
            Statement::Assign(target, value) => self.assign(target, value),
            Statement::If(test, body) => {
                let [Statement::Assign(target, value)] = &body[..] else { return None };
                self.assign(target, &Expr::Choose(test.clone().into(), value.clone().into(), target.clone().into()))
            }
            Statement::Count { index, start, end, body } if self.evaluate(end)? == Symbol::Length => {
                self.repeat(*start, |round| {
                    round.declare(index, Symbol::Position);
                    // The bound is read in every round, so the body must not be able to move it.
                    (round.evaluate(end)? == Symbol::Length).then(|| round.run(body))?
                })
            }
            Statement::ForIn(index, values, body) => {
                self.values(values)?;
                self.repeat(0.0, |round| {
                    round.declare(index, Symbol::Position);
                    round.run(body)
                })
            }
            Statement::ForOf(name, values, body) => self.for_each(name, values, body),
            Statement::Evaluate(Expr::Call(callee, arguments)) => match (&**callee, &arguments[..]) {
                (Expr::Member(values, method), [Expr::Function(callback)]) if method == "forEach" => {
                    let body = match &callback.body[..] {
                        [body @ .., Statement::Return(Some(Expr::Name(name)))] if self.variable(name).is_some() => body,
                        [Statement::Assign(..), Statement::Return(Some(member @ Expr::Member(..)))]
                            if self.evaluate(member).is_some() =>
                        {
                            &callback.body[..1]
                        }
                        body => body,
                    };
                    self.for_each(callback.parameters.first()?, values, body)
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// Symbols are copied where JavaScript would share an object, so an object may have one name.
    fn unshared(&self, value: &Expr) -> Option<Symbol> {
        self.evaluate(value).filter(|symbol| !matches!(symbol, Symbol::Object(_)) || matches!(value, Expr::Object(_)))
    }

    fn assign(&mut self, target: &Expr, value: &Expr) -> Option<()> {
        let symbol = self.evaluate(value)?;
        let slot = match target {
            Expr::Name(_) => {
                let variable =
                    self.variables.iter_mut().find(|variable| target.is(&variable.name) && !variable.constant)?;
                &mut variable.symbol
            }
            Expr::Member(object, name) => {
                match &mut self.variables.iter_mut().find(|variable| object.is(&variable.name))?.symbol {
                    Symbol::Object(fields) => &mut fields.iter_mut().find(|(field, _)| field == name)?.1,
                    _ => return None,
                }
            }
            _ => return None,
        };
        let allowed = match slot {
            Symbol::Carried(_) => true,
            Symbol::Number(_) => !self.in_loop,
            _ => false,
        };
        (allowed && !matches!(symbol, Symbol::Object(_))).then(|| *slot = symbol)
    }

    fn values(&self, values: &Expr) -> Option<Part> {
        match self.evaluate(values)? {
            Symbol::Values(part) => Some(part),
            _ => None,
        }
    }

    fn for_each(&mut self, name: &str, values: &Expr, body: &[Statement]) -> Option<()> {
        let part = self.values(values)?;
        self.repeat(0.0, |round| {
            round.declare(name, Symbol::Current(part));
            round.run(body)
        })
    }

    /// Runs `body` for each value from position `start` on.
    fn repeat(&mut self, start: f64, body: impl FnOnce(&mut Machine) -> Option<()>) -> Option<()> {
        if self.in_loop {
            return None;
        }
        let mut round = Machine { variables: self.variables.clone(), in_loop: true };
        let mut accumulators = 0;
        round.variables.iter_mut().for_each(|variable| carry(&mut variable.symbol, &mut accumulators));
        let before = round.variables.clone();
        body(&mut round)?;
        for ((variable, before), after) in self.variables.iter_mut().zip(&before).zip(&round.variables) {
            variable.symbol = close(&variable.symbol, &before.symbol, &after.symbol, start)?;
        }
        Some(())
    }

    fn evaluate(&self, expr: &Expr) -> Option<Symbol> {
        Some(match expr {
            Expr::Number(number) => Symbol::Number(*number),
            Expr::Name(name) => self.variable(name)?.symbol.clone(),
            Expr::Member(object, name) => match self.evaluate(object)? {
                Symbol::Values(_) if name == "length" => Symbol::Length,
                Symbol::Current(None) => Symbol::Current(Some(name.clone())),
                Symbol::First(None) => Symbol::First(Some(name.clone())),
                Symbol::Object(fields) => fields.into_iter().find(|(field, _)| field == name)?.1,
                _ => return None,
            },
            Expr::Index(values, index) => match self.evaluate(index)? {
                Symbol::Position => Symbol::Current(self.values(values)?),
                Symbol::Number(0.0) => Symbol::First(self.values(values)?),
                _ => return None,
            },
            Expr::Object(fields) => {
                let flat = |(name, value): &(String, Expr)| {
                    Some((name.clone(), self.evaluate(value).filter(|symbol| !matches!(symbol, Symbol::Object(_)))?))
                };
                Symbol::Object(fields.iter().map(flat).collect::<Option<_>>()?)
            }
            Expr::Binary(BinaryOperator::Addition, left, right) => {
                stepped(Fold::Sum, self.evaluate(left)?, self.evaluate(right)?)?
            }
            Expr::Choose(test, then, otherwise) => {
                self.choose(test, self.evaluate(then)?, self.evaluate(otherwise)?)?
            }
            Expr::Call(callee, arguments) => self.call(callee, arguments)?,
            _ => return None,
        })
    }

    /// `a > b ? a : b` and its mirror images.
    fn choose(&self, test: &Expr, then: Symbol, otherwise: Symbol) -> Option<Symbol> {
        let (greater, lesser) = match test {
            Expr::Binary(BinaryOperator::GreaterThan | BinaryOperator::GreaterEqualThan, left, right) => (left, right),
            Expr::Binary(BinaryOperator::LessThan | BinaryOperator::LessEqualThan, left, right) => (right, left),
            _ => return None,
        };
        let (greater, lesser) = (self.evaluate(greater)?, self.evaluate(lesser)?);
        if then == greater && otherwise == lesser {
            stepped(Fold::Max, then, otherwise)
        } else if then == lesser && otherwise == greater {
            stepped(Fold::Min, then, otherwise)
        } else {
            None
        }
    }

    fn call(&self, callee: &Expr, arguments: &[Expr]) -> Option<Symbol> {
        let extreme = |function: &Expr| {
            [("Math.min", Fold::Min), ("Math.max", Fold::Max)]
                .into_iter()
                .find(|(name, _)| function.is(name))
                .map(|(_, fold)| fold)
        };
        if let Some(fold) = extreme(callee) {
            return match arguments {
                [Expr::Spread(values)] => Some(Symbol::Folded(fold, self.values(values)?)),
                [left, right] => stepped(fold, self.evaluate(left)?, self.evaluate(right)?),
                _ => None,
            };
        }
        let Expr::Member(object, method) = callee else { return None };
        match (method.as_str(), arguments) {
            ("sum", [values]) if object.is("Array") => Some(Symbol::Folded(Fold::Sum, self.values(values)?)),
            ("apply", [receiver, values]) if matches!(receiver, Expr::Null | Expr::This) || receiver.is("Math") => {
                Some(Symbol::Folded(extreme(object)?, self.values(values)?))
            }
            ("map", [Expr::Function(callback)]) => {
                let mut inside = Machine::default();
                inside.declare(callback.parameters.first()?, Symbol::Current(self.values(object)?));
                match inside.returned(&callback.body)? {
                    Symbol::Current(part) => Some(Symbol::Values(part)),
                    _ => None,
                }
            }
            ("reduce", [Expr::Function(callback), seed @ ..]) => {
                let part = self.values(object)?;
                let (seed, start) = match seed {
                    [] => (Symbol::First(part.clone()), 1.0),
                    [seed] => (self.unshared(seed)?, 0.0),
                    _ => return None,
                };
                let mut before = seed.clone();
                carry(&mut before, &mut 0);
                // The callback sees no outer variable, so it cannot change one.
                let mut inside = Machine { variables: Vec::new(), in_loop: true };
                inside.declare(callback.parameters.first()?, before.clone());
                inside.declare(callback.parameters.get(1)?, Symbol::Current(part));
                (!self.in_loop).then(|| close(&seed, &before, &inside.returned(&callback.body)?, start))?
            }
            _ => None,
        }
    }
}

fn stepped(fold: Fold, left: Symbol, right: Symbol) -> Option<Symbol> {
    match (left, right) {
        (Symbol::Carried(slot), Symbol::Current(part)) | (Symbol::Current(part), Symbol::Carried(slot)) => {
            Some(Symbol::Stepped(slot, fold, part))
        }
        (Symbol::Carried(slot), Symbol::Number(1.0)) if fold == Fold::Sum => Some(Symbol::Incremented(slot)),
        _ => None,
    }
}

/// Turns whatever could be an accumulator into one, each with its own number.
fn carry(symbol: &mut Symbol, accumulators: &mut usize) {
    match symbol {
        Symbol::Object(fields) => fields.iter_mut().for_each(|(_, field)| carry(field, accumulators)),
        Symbol::Number(_) | Symbol::First(_) => {
            *symbol = Symbol::Carried(*accumulators);
            *accumulators += 1;
        }
        _ => {}
    }
}

/// What `seed` becomes in a loop from position `start`, each round of which turns `before` into `after`.
fn close(seed: &Symbol, before: &Symbol, after: &Symbol, start: f64) -> Option<Symbol> {
    if before == after {
        return Some(seed.clone());
    }
    match (seed, before, after) {
        (Symbol::Object(seeds), Symbol::Object(befores), Symbol::Object(afters)) if seeds.len() == afters.len() => {
            let fields =
                seeds.iter().zip(befores).zip(afters).map(|(((name, seed), (_, before)), (name_after, after))| {
                    Some((name.clone(), close(seed, before, after, start).filter(|_| name == name_after)?))
                });
            fields.collect::<Option<_>>().map(Symbol::Object)
        }
        (Symbol::Number(0.0), Symbol::Carried(slot), Symbol::Incremented(from)) if slot == from && start == 0.0 => {
            Some(Symbol::Length)
        }
        (_, Symbol::Carried(slot), Symbol::Stepped(from, fold, part)) if slot == from => {
            let begins_well = match (seed, fold) {
                (Symbol::First(first), _) => first == part && (start == 1.0 || start == 0.0 && *fold != Fold::Sum),
                (Symbol::Number(0.0), Fold::Sum)
                | (Symbol::Number(f64::INFINITY), Fold::Min)
                | (Symbol::Number(f64::NEG_INFINITY), Fold::Max) => start == 0.0,
                _ => false,
            };
            begins_well.then(|| Symbol::Folded(*fold, part.clone()))
        }
        _ => None,
    }
}
