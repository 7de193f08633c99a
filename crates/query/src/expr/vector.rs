//! The similarity of two arrays of numbers, as a plain measure or as a score that grows with likeness.

use stipple_document::{Kind, Result, Value, bail};

use super::{Call, Computed, Expr, Named, OPTIONAL, Operator, Scope, positional};

/// The two vectors, and then `score`.
pub(super) fn parse(name: &str, given: Value, scope: &Scope) -> Result<Vec<Expr>> {
    let parameters = &[("vectors", 10413209), ("score", OPTIONAL)];
    let given = match given.kind {
        Kind::Array => vec![Some(given), None],
        _ => Named { not_document_code: 10413208, unknown_code: 10413207, parameters }.values(name, given)?,
    };
    let mut arguments = match (given[0].expect("the vectors are required"), given[1]) {
        (vectors, _) if vectors.kind != Kind::Array => bail!(10413205, "'vectors' must be an array, not {vectors}"),
        (_, Some(score)) if score.kind != Kind::Bool => bail!(10413206, "'score' must be a boolean, not {score}"),
        (vectors, _) => positional(vectors, scope)?,
    };
    if arguments.len() != 2 {
        bail!(10413209, "{name} takes exactly 2 vectors, not {}", arguments.len());
    }
    arguments.push(Expr::Literal(given[1].is_some_and(Value::is_truthy).into()));
    Ok(arguments)
}

pub(super) fn similarity(call: Call<'_>) -> Result<Computed<'_>> {
    let (left, right) = (call.argument(0)?, call.argument(1)?);
    if left.present().is_none() || right.present().is_none() {
        return Ok(Computed::NULL);
    }
    let (left, right) = (call.array(&left, 10413200)?.values(), call.array(&right, 10413200)?.values());
    if left.clone().count() != right.clone().count() {
        bail!(10413202, "{} needs two vectors of one length", call.name());
    }
    let number = |value: Value, code| {
        value.to_f64().ok_or_else(|| call.refusal(code, "vectors of numbers", &Computed::Borrowed(value)))
    };
    let (mut product, mut squares, mut squared_distance) = (0.0, [0.0; 2], 0.0);
    for (left, right) in left.zip(right) {
        let (x, y) = (number(left, 10413203)?, number(right, 10413204)?);
        product += x * y;
        squares = [squares[0] + x * x, squares[1] + y * y];
        squared_distance += (x - y) * (x - y);
    }
    let measure = match call.operator {
        Operator::SimilarityEuclidean => f64::sqrt(squared_distance),
        Operator::SimilarityDotProduct => product,
        _ if squares.contains(&0.0) => 0.0,
        _ => product / (squares[0].sqrt() * squares[1].sqrt()),
    };
    Ok(Computed::owned(match (call.argument(2)?.is_truthy(), call.operator) {
        (false, _) => measure,
        (true, Operator::SimilarityEuclidean) => 1.0 / (1.0 + measure),
        (true, _) => (1.0 + measure) / 2.0,
    }))
}
