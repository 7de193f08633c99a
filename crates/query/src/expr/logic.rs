//! Comparisons and choices. Unlike a filter's, these comparisons order values of every type against each other.

use std::cmp::Ordering;

use stipple_document::{Doc, Kind, Result, Value, bail, order};

use super::{Call, Computed, Expr, Named, OPTIONAL, Scope, Syntax, positional};

#[inline]
pub(super) fn ordering(call: Call<'_>) -> Result<Ordering> {
    Ok(order::compare(call.argument(0)?.comparable(), call.argument(1)?.comparable()))
}

#[inline]
pub(super) fn compare(call: Call<'_>, test: fn(Ordering) -> bool) -> Result<Computed<'_>> {
    ordering(call).map(|ordering| Computed::boolean(test(ordering)))
}

/// How many of the rising constants after the first argument it has reached, or 0 if that is all of them.
pub(super) fn bucket_number(call: Call<'_>) -> Result<Computed<'_>> {
    let (value, boundaries) = (call.argument(0)?, &call.arguments[1..]);
    let is_reached = |boundary: Computed| order::compare(value.comparable(), boundary.comparable()).is_ge();
    let reached = boundaries.partition_point(|boundary| boundary.constant().is_some_and(is_reached));
    Ok(Computed::owned((reached % boundaries.len()) as i32))
}

/// `$and` stops at the first false argument, and `$or` at the first true one.
pub(super) fn short_circuit(call: Call<'_>, decisive: bool) -> Result<Computed<'_>> {
    for argument in call.each() {
        if argument?.is_truthy() == decisive {
            return Ok(Computed::boolean(decisive));
        }
    }
    Ok(Computed::boolean(!decisive))
}

pub(super) fn not(call: Call<'_>) -> Result<Computed<'_>> {
    Ok(Computed::boolean(!call.argument(0)?.is_truthy()))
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

/// Each `case` and its `then`, and last the default. Branches that constants rule out are checked and dropped.
pub(super) fn parse_switch(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    const BRANCH: Named =
        Named { not_document_code: 40062, unknown_code: 40063, parameters: &[("case", 40064), ("then", 40065)] };
    let parameters = &[("branches", OPTIONAL), ("default", OPTIONAL)];
    let given = Named { not_document_code: 40060, unknown_code: 40067, parameters }.values(name, given)?;
    let branches = match given[0].map_or(Some(Doc::EMPTY), Value::as_array) {
        None => bail!(40061, "'branches' of $switch must be an array"),
        Some(branches) if branches.is_empty() => bail!(40068, "$switch needs at least one branch"),
        Some(branches) => branches,
    };
    let (mut arguments, mut certain, unreachable) = (Vec::new(), None, scope.unreachable());
    for branch in branches.values() {
        let parts = BRANCH.values("a branch of $switch", branch)?;
        let [case, then] = [0, 1].map(|at| parts[at].expect("both are required"));
        let case = Expr::parse(case, if certain.is_some() { &unreachable } else { scope })?;
        match case.constant().map(|constant| constant.is_truthy()) {
            truth if certain.is_some() || truth == Some(false) => _ = Expr::parse(then, &unreachable)?,
            Some(_) => certain = Some(Expr::parse(then, scope)?),
            None => arguments.extend([case, Expr::parse(then, scope)?]),
        }
    }
    let default = given[1].map_or(Ok(Expr::Absent), |default| Expr::parse(default, scope))?;
    arguments.push(certain.unwrap_or(default));
    Ok(arguments)
}

pub(super) fn switch(call: Call<'_>) -> Result<Computed<'_>> {
    let last = call.arguments.len() - 1;
    for case in (0..last).step_by(2) {
        if call.argument(case)?.is_truthy() {
            return call.argument(case + 1);
        }
    }
    let Some(default) = call.optional(last)? else {
        bail!(40066, "no branch of $switch matched, and it has no default")
    };
    Ok(default)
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
