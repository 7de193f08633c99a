//! Accumulators as expressions, which sum up an array or their arguments.

use std::cmp::Ordering;

use smallvec::SmallVec;
use stipple_document::{Code, Error, Result, Value, order};

use super::build::Array;
use super::rounding::check_fits_long;
use super::{Call, Computed, Expr, Named, OPTIONAL, Prepared, Scope, Syntax, array};
use crate::group::{Accumulator, Fractions, Pick, Selected, State};

/// Visits the elements of a lone argument that is an array, and otherwise the arguments.
#[inline]
fn each_input(call: Call, mut visit: impl FnMut(Value) -> Result<()>) -> Result<()> {
    call.each().try_for_each(|argument| match argument?.or_null() {
        lone if call.arguments.len() == 1
            && let Some(elements) = lone.as_array() =>
        {
            elements.values().try_for_each(&mut visit)
        }
        value => visit(value),
    })
}

pub(super) fn figure(call: Call<'_>, accumulator: Accumulator) -> Result<Computed<'_>> {
    let mut state = State::new(&accumulator, Value::NULL)?;
    each_input(call, |value| state.add(Some(value)))?;
    Ok(Computed::Owned(state.finish()))
}

/// Unlike in a `$group`, the first of equal values is kept.
pub(super) fn extreme(call: Call<'_>, better: Ordering) -> Result<Computed<'_>> {
    let mut best = Computed::NULL;
    each_input(call, |value| {
        let is_present = !value.is_nullish();
        if is_present && best.present().is_none_or(|best| order::compare(value, best) == better) {
            best = Computed::owned(value);
        }
        Ok(())
    })?;
    Ok(best)
}

/// MongoDB does not fold these or `$top`, so their errors wait for a document.
pub(super) const fn several_syntax(pick: Pick) -> Syntax {
    let Named { not_document_code, unknown_code, parameters } = pick.syntax();
    Syntax::named(not_document_code, unknown_code, parameters).unfolded()
}

/// `$firstN`, `$lastN`, `$minN` and `$maxN`.
pub(super) fn several(call: Call<'_>, pick: Pick) -> Result<Computed<'_>> {
    let given = call.argument(0)?;
    let count = given.or_null();
    check_fits_long(count)?;
    let mut selected = match count.to_i64() {
        Some(limit @ 1..) => Selected::new(pick, limit as usize),
        Some(_) => return Err(call.refusal(5787908, "a positive 'n'", &given)),
        None => return Err(call.refusal(5787902 + i32::from(count.kind.is_number()), "a whole 'n'", &given)),
    };
    call.array(&call.argument(1)?, 5788200)?.values().for_each(|element| selected.offer(element));
    Ok(Computed::Owned(selected.finish()))
}

/// The order, the input and perhaps the count.
fn parse_end(name: &str, given: Value, scope: &Scope, named: Named) -> Result<Vec<Expr>> {
    let written = given.as_doc().and_then(|arguments| arguments.get("sortBy"));
    let pattern = written.map_or(Ok(1.into()), |it| array::check_sort(name, it).map(|()| it.to_buf()))?;
    let mut values = named.values(name, given)?;
    values.pop();
    let parsed = values.into_iter().flatten().rev().map(|value| Expr::parse(value, scope));
    [Ok(Expr::Literal(pattern))].into_iter().chain(parsed).collect()
}

/// Declares the syntax of one of the four, from its codes for no document and an unknown name, and its arguments.
macro_rules! end {
    ($not_document_code:literal, $unknown_code:literal, $($required:expr),+) => {
        Syntax::custom(|name, given, scope| {
            let parameters = &[$($required,)+ ("sortBy", OPTIONAL)];
            let named = Named { not_document_code: $not_document_code, unknown_code: $unknown_code, parameters };
            parse_end(name, given, scope, named)
        })
        .unfolded()
    };
}

pub(super) const TOP: Syntax = end!(7212113, 7212114, ("input", 7212115));
pub(super) const BOTTOM: Syntax = end!(7212122, 7212123, ("input", 7212124));
pub(super) const TOP_N: Syntax = end!(721218, 721219, ("n", 7212110), ("input", 7212111));
pub(super) const BOTTOM_N: Syntax = end!(7212117, 7212118, ("n", 7212119), ("input", 7212120));

/// `$top` and `$bottom`, also with `N`. The order is that of `$sortArray`.
pub(super) fn end(call: Call<'_>, pick: Pick) -> Result<Computed<'_>> {
    // MongoDB numbers these errors in a row.
    let code = |offset: i32| offset + if pick == Pick::Top { 721210 } else { 721214 };
    let (pattern, input, count) = (call.argument(0)?, call.argument(1)?, call.optional(2)?);
    if input.present().is_none() || count.as_ref().is_some_and(|count| count.present().is_none()) {
        return Ok(Computed::NULL);
    }
    let whole = |count: &Computed| count.or_null().to_i64().ok_or_else(|| call.refusal(code(0), "a whole 'n'", count));
    let count = count.as_ref().map(whole).transpose()?;
    let input = call.array(&input, code(if count.is_some() { 1 } else { 3 }))?;
    let Ok(limit) = usize::try_from(count.unwrap_or(1)) else {
        return Err(Error::new(Code(code(2)), format!("'n' of {} cannot be negative", call.name())));
    };
    let sorted = array::sorted(input, pattern.or_null())?;
    let skipped = if pick == Pick::Top { 0 } else { sorted.elements().count().saturating_sub(limit) };
    let mut chosen = sorted.elements().skip(skipped).take(limit);
    if count.is_some() { Array::of(chosen) } else { Ok(chosen.next().map_or(Computed::NULL, Computed::owned)) }
}

pub(super) const MEDIAN: Syntax = Syntax::custom(|name, given, scope| parse_quantiles(name, given, scope, 7436201));
pub(super) const PERCENTILE: Syntax = Syntax::custom(|name, given, scope| parse_quantiles(name, given, scope, 7436200));

fn parse_quantiles(name: &str, given: Value, scope: &Scope, not_document_code: i32) -> Result<Vec<Expr>> {
    let (fractions, input) = Fractions::parse(name, given, scope, not_document_code)?;
    Ok(vec![input, Expr::Prepared(Prepared::new(fractions))])
}

/// Always exact. NaN counts only when it is the whole input.
pub(super) fn quantiles(call: Call<'_>) -> Result<Computed<'_>> {
    let input = call.argument(0)?;
    let listed = input.elements().filter_map(Value::to_f64).filter(|number| !number.is_nan());
    let mut numbers: SmallVec<[f64; 16]> = listed.chain(input.or_null().to_f64()).collect();
    numbers.sort_unstable_by(f64::total_cmp);
    let fractions: &Fractions = call.prepared().expect("parsing adds them");
    Ok(Computed::Owned(fractions.result(numbers.len() as f64, |rank| numbers[rank as usize])))
}
