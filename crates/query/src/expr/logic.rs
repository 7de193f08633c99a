//! Comparisons and choices. Unlike a filter's, these comparisons order values of every type against each other.

use std::cmp::Ordering;

use stipple_document::{Kind, Result, Value, ValueBuf, bail, order};

use super::{Call, Computed, Expr, Named, Scope, Syntax, positional};

pub(super) fn compare<T: Into<ValueBuf>>(call: Call<'_>, outcome: fn(Ordering) -> T) -> Result<Computed<'_>> {
    // A missing value ranks with undefined, just below null.
    const MISSING: Value = Value { kind: Kind::Undefined, bytes: &[] };
    let (left, right) = (call.argument(0)?, call.argument(1)?);
    Ok(Computed::owned(outcome(order::compare(left.value().unwrap_or(MISSING), right.value().unwrap_or(MISSING)))))
}

/// `$and` stops at the first false argument, and `$or` at the first true one.
pub(super) fn short_circuit(call: Call<'_>, decisive: bool) -> Result<Computed<'_>> {
    for argument in call.each() {
        if argument?.is_truthy() == decisive {
            return Ok(Computed::owned(decisive));
        }
    }
    Ok(Computed::owned(!decisive))
}

pub(super) fn not(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::owned(!call.argument(0)?.is_truthy()))
}

pub(super) fn parse_cond(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[("if", 17080), ("then", 17081), ("else", 17082)];
    match given.kind {
        Kind::Document => Named { not_document_code: 0, unknown_code: 17083, parameters }.parse(name, given, scope),
        _ => Syntax::exactly(3).parse(name, given, scope),
    }
}

pub(super) fn choose(call: Call<'_>) -> Result<Computed<'_>> {
    call.argument(if call.argument(0)?.is_truthy() { 1 } else { 2 })
}

pub(super) fn parse_if_null(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    match positional(given, scope)? {
        arguments if arguments.len() < 2 => {
            bail!(1257300, "{name} takes at least 2 arguments, not {}", arguments.len())
        }
        arguments => Ok(arguments),
    }
}

pub(super) fn first_not_null(call: Call<'_>) -> Result<Computed<'_>> {
    let mut last = Computed::Missing;
    for argument in call.each() {
        last = argument?;
        if last.present().is_some() {
            break;
        }
    }
    Ok(last)
}
