//! The `let` of a stage: variables that take their values from each document.

use stipple_document::{Doc, Kind, Result, Value};

use crate::pipeline::fields::Fields;
use crate::{Expr, Scope, check_built_bytes};

#[derive(Debug, Default)]
pub(in crate::pipeline) struct Variables(Vec<(Box<str>, Expr)>);

impl Variables {
    pub fn parse(given: Doc, scope: &Scope) -> Result<Variables> {
        let variable = |(name, value)| {
            Scope::check_name(name).and_then(|()| Ok((Box::<str>::from(name), Expr::parse(value, scope)?)))
        };
        given.fields().map(variable).collect::<Result<_>>().map(Variables)
    }

    /// Of two with one name, the later counts.
    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.0.iter().rfind(|(own, _)| **own == *name).map(|(_, expr)| expr)
    }

    pub fn add(&mut self, name: &str, expr: Expr) {
        self.0.push((name.into(), expr));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Expr)> {
        self.0.iter().map(|(name, expr)| (&**name, expr))
    }

    pub fn note_reads(&self, reads: &mut Fields) {
        self.0.iter().for_each(|(_, expr)| reads.add_expr(expr));
    }

    /// The outer scope, with the values for this document.
    pub fn bind(&self, doc: Doc, outer: &Scope) -> Result<Scope> {
        if self.0.is_empty() {
            return Ok(outer.clone());
        }
        let (mut values, mut built_bytes) = (Vec::with_capacity(self.0.len()), 0);
        for (name, expr) in self.iter() {
            let value = expr.evaluate(doc)?;
            built_bytes += value.or_null().bytes.len();
            check_built_bytes(built_bytes)?;
            values.push((name, value));
        }
        Ok(outer.with_constants(values.iter().map(|(name, value)| (*name, value.value()))))
    }
}

/// Visits the name of each variable that a part of a command may refer to. A literal can look like one too.
pub(super) fn visit_mentions<'a>(given: Value<'a>, visit: &mut impl FnMut(&'a str)) {
    match (given.as_container(), given.kind) {
        (Some(inner), _) => inner.values().for_each(|value| visit_mentions(value, visit)),
        (_, Kind::String) => {
            given.as_str().and_then(|text| text.strip_prefix("$$")?.split('.').next()).into_iter().for_each(visit)
        }
        _ => {}
    }
}
