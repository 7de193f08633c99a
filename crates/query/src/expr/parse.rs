//! From BSON to an [`Expr`].

use stipple_document::{Doc, Error, Kind, Result, Value, bail};

use super::{Expr, Operator};
use crate::field_path;

impl Expr {
    pub fn parse(given: Value) -> Result<Expr> {
        match given.kind {
            Kind::String if given.as_text().is_some_and(|text| text.starts_with(b"$")) => match given.as_str() {
                Some(text) => reference(&text[1..]),
                None => bail!(BadValue, "a field path is not UTF-8"),
            },
            Kind::Array => list(Doc::trusted(given.bytes)).map(Expr::Array),
            Kind::Document => {
                let doc = Doc::trusted(given.bytes);
                let mut fields = doc.fields();
                match (fields.next().filter(|(name, _)| name.starts_with('$')), fields.next()) {
                    (Some((name, arguments)), None) => call(name, arguments),
                    (Some((name, _)), Some(_)) => bail!(15983, "{name} must be the only field of its expression"),
                    (None, _) => object(doc),
                }
            }
            _ => Ok(Expr::Literal(given.to_buf())),
        }
    }
}

fn list(given: Doc) -> Result<Vec<Expr>> {
    given.values().map(Expr::parse).collect()
}

/// Reads what follows the first `$` of a path or a variable.
fn reference(text: &str) -> Result<Expr> {
    if text.is_empty() {
        bail!(16872, "'$' alone is not a field path");
    }
    let Some(variable) = text.strip_prefix('$') else { return field_path::parse(text).map(Expr::Field) };
    match field_path::split(variable) {
        ("ROOT" | "CURRENT", None) => Ok(Expr::Root),
        ("ROOT" | "CURRENT", Some(path)) => field_path::parse(path).map(Expr::Field),
        ("REMOVE", _) => Ok(Expr::Missing),
        (name @ ("NOW" | "CLUSTER_TIME" | "USER_ROLES"), _) => {
            Err(Error::unsupported(format_args!("variable $${name}")))
        }
        (name, _) => bail!(17276, "variable $${name} is not defined"),
    }
}

fn object(given: Doc) -> Result<Expr> {
    let mut names: Vec<&str> = given.fields().map(|(name, _)| name).collect();
    names.iter().copied().try_for_each(field_path::check_name)?;
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        bail!(16406, "field '{}' appears twice in an expression", pair[0]);
    }
    given.fields().map(|(name, value)| Ok((name.into(), Expr::parse(value)?))).collect::<Result<_>>().map(Expr::Object)
}

fn call(name: &str, given: Value) -> Result<Expr> {
    if matches!(name, "$literal" | "$const") {
        return Ok(Expr::Literal(given.to_buf()));
    }
    let Some((operator, arity)) = Operator::named(name) else {
        bail!(InvalidPipelineOperator, "expression operator {name} is unknown or not supported");
    };
    let arguments = match (operator, given.kind) {
        (Operator::Cond, Kind::Document) => branches(Doc::trusted(given.bytes))?,
        (_, Kind::Array) => list(Doc::trusted(given.bytes))?,
        _ => vec![Expr::parse(given)?],
    };
    let (count, least, most) = (arguments.len(), arity.start(), arity.end());
    match operator {
        _ if arity.contains(&count) => Ok(Expr::Call(operator, arguments)),
        Operator::IfNull => bail!(1257300, "{name} takes at least {least} arguments, not {count}"),
        _ if least == most => bail!(16020, "{name} takes exactly {least} arguments, not {count}"),
        _ => bail!(28667, "{name} takes {least} to {most} arguments, not {count}"),
    }
}

fn branches(given: Doc) -> Result<Vec<Expr>> {
    if let Some((name, _)) = given.fields().find(|(name, _)| !matches!(*name, "if" | "then" | "else")) {
        bail!(17083, "$cond has no parameter '{name}'");
    }
    match ["if", "then", "else"].map(|name| given.get(name)) {
        [None, _, _] => bail!(17080, "$cond needs an 'if'"),
        [_, None, _] => bail!(17081, "$cond needs a 'then'"),
        [_, _, None] => bail!(17082, "$cond needs an 'else'"),
        parts => parts.into_iter().flatten().map(Expr::parse).collect(),
    }
}
