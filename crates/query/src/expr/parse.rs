//! From BSON to an [`Expr`].

use stipple_document::{Doc, Error, Kind, Result, Value, ValueBuf, bail};

use super::scope::Binding;
use super::{Expr, Operator, Scope, positional};
use crate::field_path;

impl Expr {
    pub fn parse(given: Value, scope: &Scope) -> Result<Expr> {
        match given.kind {
            Kind::String if given.as_text().is_some_and(|text| text.starts_with(b"$")) => match given.as_str() {
                Some(text) => reference(&text[1..], scope),
                None => bail!(BadValue, "a field path is not UTF-8"),
            },
            Kind::Array => folded(Expr::Array(positional(given, scope)?)),
            Kind::Document => {
                let doc = Doc::trusted(given.bytes);
                let mut fields = doc.fields();
                match (fields.next().filter(|(name, _)| name.starts_with('$')), fields.next()) {
                    (Some((name, arguments)), None) => call(name, arguments, scope),
                    (Some((name, _)), Some(_)) => bail!(15983, "{name} must be the only field of its expression"),
                    (None, _) => folded(object(doc, scope)?),
                }
            }
            _ => Ok(Expr::Literal(given.to_buf())),
        }
    }
}

/// Reads what follows the first `$` of a path or a variable.
fn reference(text: &str, scope: &Scope) -> Result<Expr> {
    if text.is_empty() {
        bail!(16872, "'$' alone is not a field path");
    }
    let Some(variable) = text.strip_prefix('$') else { return field_path::parse(text).map(Expr::Field) };
    match field_path::split(variable) {
        ("ROOT" | "CURRENT", None) => Ok(Expr::Root),
        ("ROOT" | "CURRENT", Some(path)) => field_path::parse(path).map(Expr::Field),
        ("REMOVE", _) => Ok(Expr::Missing),
        ("NOW", None) => Ok(Expr::Literal(ValueBuf::date(scope.now()?))),
        (name @ ("CLUSTER_TIME" | "USER_ROLES"), _) => Err(Error::unsupported(format_args!("variable $${name}"))),
        (name, path) => match scope.find(name) {
            Some((Binding::Constant(Some(value)), _)) => {
                let mut holder = stipple_document::Writer::new();
                holder.put(name, &**value);
                path.map(field_path::check).transpose()?;
                let holder = holder.finish();
                let value = super::follow(holder.as_doc(), variable);
                Ok(value.value().map_or(Expr::Missing, |value| Expr::Literal(value.to_buf())))
            }
            Some((Binding::Constant(None), _)) => Ok(Expr::Missing),
            _ => bail!(17276, "variable $${name} is not defined"),
        },
    }
}

fn object(given: Doc, scope: &Scope) -> Result<Expr> {
    let mut names: Vec<&str> = given.fields().map(|(name, _)| name).collect();
    names.iter().copied().try_for_each(field_path::check_name)?;
    names.sort_unstable();
    if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
        bail!(16406, "field '{}' appears twice in an expression", pair[0]);
    }
    given
        .fields()
        .map(|(name, value)| Ok((name.into(), Expr::parse(value, scope)?)))
        .collect::<Result<_>>()
        .map(Expr::Object)
}

fn call(name: &str, given: Value, scope: &Scope) -> Result<Expr> {
    if matches!(name, "$literal" | "$const") {
        return Ok(Expr::Literal(given.to_buf()));
    }
    let Some(operator) = Operator::named(name) else {
        bail!(InvalidPipelineOperator, "expression operator {name} is unknown or not supported");
    };
    let syntax = operator.syntax();
    let mut arguments = syntax.parse(name, given, scope)?;
    if let Some(prepare) = syntax.prepare {
        let prepared = prepare(&arguments)?;
        arguments.extend(prepared.map(Expr::Prepared));
    }
    let call = Expr::Call(operator, arguments);
    if syntax.folds { folded(call) } else { Ok(call) }
}

/// Replaces an expression whose parts are all constant by its value, so its errors come before any document does.
fn folded(expr: Expr) -> Result<Expr> {
    let is_constant = match &expr {
        Expr::Object(fields) => fields.iter().all(|(_, inner)| inner.constant().is_some()),
        Expr::Array(all) | Expr::Call(_, all) => all.iter().all(|inner| inner.constant().is_some()),
        _ => false,
    };
    if !is_constant {
        return Ok(expr);
    }
    Ok(expr.evaluate(Doc::EMPTY)?.value().map_or(Expr::Missing, |value| Expr::Literal(value.to_buf())))
}
