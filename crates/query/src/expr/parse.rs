//! From BSON to an [`Expr`].

use stipple_document::{Doc, Kind, Result, Value, bail};

use super::{Expr, Operator, Scope, fold, meta, positional, variable};
use crate::field_path;

impl Expr {
    pub fn parse(given: Value, scope: &Scope) -> Result<Expr> {
        let composite = match given.kind {
            Kind::String if given.as_text().is_some_and(|text| text.starts_with(b"$")) => match given.as_str() {
                Some(text) => return variable::reference(&text[1..], scope),
                None => bail!(BadValue, "a field path is not UTF-8"),
            },
            Kind::Array => Expr::Array(positional(given, scope)?),
            Kind::Document => {
                let doc = Doc::trusted(given.bytes);
                let mut fields = doc.fields();
                match (fields.next().filter(|(name, _)| name.starts_with('$')), fields.next()) {
                    (Some((name, arguments)), None) => return call(name, arguments, scope),
                    (Some((name, _)), Some(_)) => bail!(15983, "{name} must be the only field of its expression"),
                    (None, _) => object(doc, scope)?,
                }
            }
            _ => return Ok(Expr::Literal(given.to_buf())),
        };
        fold::constant(composite)
    }

    pub(crate) fn is_operator(name: &str) -> bool {
        matches!(name, "$literal" | "$const" | "$expr" | "$meta" | "$currentDate") || Operator::named(name).is_some()
    }
}

fn object(given: Doc, scope: &Scope) -> Result<Expr> {
    let mut names: Vec<&str> = given.fields().map(|(name, _)| name).collect();
    names.iter().copied().try_for_each(field_path::check_name)?;
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        bail!(16406, "field '{}' appears twice in an expression", pair[0]);
    }
    let field = |(name, value): (&str, Value)| Ok((name.into(), Expr::parse(value, scope)?));
    given.fields().map(field).collect::<Result<_>>().map(Expr::Object)
}

fn call(name: &str, given: Value, scope: &Scope) -> Result<Expr> {
    let operator = match (name, Operator::named(name)) {
        (_, Some(operator)) => operator,
        ("$literal" | "$const", _) => return Ok(Expr::Literal(given.to_buf())),
        ("$expr", _) => return Expr::parse(given, scope),
        ("$meta", _) => return meta::parse(given, scope),
        ("$currentDate", _) => return meta::parse_current_date(given, scope),
        _ => bail!(InvalidPipelineOperator, "expression operator {name} is unknown or not supported"),
    };
    match operator {
        Operator::Range | Operator::Reduce => scope.expect_long_work(),
        Operator::Map | Operator::Filter if scope.is_within_operator() => scope.expect_long_work(),
        _ => {}
    }
    let arguments = operator.syntax().parse(name, given, scope)?;
    fold::call(operator, arguments).or_else(|error| if scope.is_reachable() { Err(error) } else { Ok(Expr::Missing) })
}
