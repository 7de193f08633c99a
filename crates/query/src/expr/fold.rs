//! What is settled at parse time. A constant part is replaced by its value where MongoDB replaces it, so the same
//! errors come before any document does, and the same ones never come.

use stipple_document::{Doc, Path, Result, bail};

use super::{Computed, Expr, Operator};

/// A `$switch` of no more branches becomes nested `$cond`s, which kernels compute from columns.
const NESTED_BRANCHES_MAX: usize = 12;

/// The value of a document, an array or a call whose parts are all constant. Anything else stays as it is.
pub(super) fn constant(expr: Expr) -> Result<Expr> {
    let is_constant = match &expr {
        Expr::Object(fields) => fields.iter().all(|(_, inner)| inner.constant().is_some()),
        Expr::Array(all) | Expr::Call(_, all) => Expr::are_constant(all),
        _ => false,
    };
    if is_constant { expr.evaluate(Doc::EMPTY).map(Computed::into_expr) } else { Ok(expr) }
}

pub(super) fn call(operator: Operator, mut arguments: Vec<Expr>) -> Result<Expr> {
    let syntax = operator.syntax();
    if let Some(prepare) = syntax.prepare {
        let prepared = prepare(&arguments)?;
        arguments.extend(prepared.map(Expr::Prepared));
    }
    let truth = |argument: &Expr| argument.constant().map(|constant| constant.is_truthy());
    let is_present = |argument: &Expr| argument.constant().is_some_and(|constant| constant.present().is_some());
    match operator {
        Operator::And | Operator::Or if arguments.iter().any(|it| truth(it) == Some(operator == Operator::Or)) => {
            return Ok(Expr::Literal((operator == Operator::Or).into()));
        }
        Operator::Cond if let Some(holds) = truth(&arguments[0]) => {
            return Ok(arguments.swap_remove(if holds { 1 } else { 2 }));
        }
        Operator::IfNull if is_present(&arguments[0]) => return Ok(arguments.swap_remove(0)),
        Operator::Let if let Some(body) = arguments.pop_if(|body| body.constant().is_some()) => return Ok(body),
        Operator::Switch => return switch(arguments),
        Operator::GetField
            if let [Expr::Literal(name), Expr::Root] = &arguments[..]
                && let Some(name) = name.as_value().as_str().filter(|name| !name.is_empty() && !name.contains('.')) =>
        {
            return Ok(Expr::Field(Path::new(name)));
        }
        Operator::Concat | Operator::ConcatArrays => arguments = join_constants(operator, arguments)?,
        Operator::Add | Operator::Multiply
            if let Some(leading @ 2..) = arguments.iter().position(|argument| argument.constant().is_none()) =>
        {
            let folded = constant(Expr::Call(operator, arguments.drain(..leading).collect()))?;
            arguments.insert(0, folded);
        }
        Operator::SetUnion | Operator::SetIntersection | Operator::BitAnd | Operator::BitOr | Operator::BitXor => {
            arguments.sort_by_key(|argument| argument.constant().is_some());
            arguments = join_constants(operator, arguments)?;
        }
        _ => {}
    }
    let call = Expr::Call(operator, arguments);
    if syntax.folds { constant(call) } else { Ok(call) }
}

/// Replaces each run of constant arguments by what the operator makes of them.
fn join_constants(operator: Operator, arguments: Vec<Expr>) -> Result<Vec<Expr>> {
    let (mut joined, mut run) = (Vec::new(), Vec::new());
    for argument in arguments.into_iter().map(Some).chain([None]) {
        match argument {
            Some(argument) if argument.constant().is_some() => run.push(argument),
            other => {
                match run.len() {
                    0 | 1 => joined.append(&mut run),
                    _ => joined.push(constant(Expr::Call(operator, std::mem::take(&mut run)))?),
                }
                joined.extend(other);
            }
        }
    }
    Ok(joined)
}

/// Parsing has dropped the branches that cannot be taken.
fn switch(mut arguments: Vec<Expr>) -> Result<Expr> {
    match &arguments[..] {
        [Expr::Absent] => bail!(40069, "no branch of $switch can match, and it has no default"),
        [.., Expr::Absent] => return Ok(Expr::Call(Operator::Switch, arguments)),
        all if all.len() / 2 > NESTED_BRANCHES_MAX => return Ok(Expr::Call(Operator::Switch, arguments)),
        _ => {}
    }
    while let Some(last) = arguments.len().checked_sub(3) {
        let branch = Expr::Call(Operator::Cond, arguments.split_off(last));
        arguments.push(branch);
    }
    Ok(arguments.swap_remove(0))
}
