//! `$group`: what to compute, and the partial results that threads and shards merge.

mod accumulator;
mod fusion;
mod merged;
mod moments;
mod quantiles;
mod selection;
mod state;
mod sum;
mod table;

use std::collections::BTreeSet;

use stipple_document::{Doc, Kind, Result, Value, ValueBuf, Writer, bail};

pub use accumulator::Accumulator;
pub(crate) use quantiles::Fractions;
pub(crate) use selection::{Pick, Selected};
pub use state::State;
pub use sum::Sum;
pub use table::Groups;

use crate::{Expr, Scope};

#[derive(Clone, Debug, PartialEq)]
pub struct GroupSpec {
    /// A missing key is null.
    pub key: Expr,
    pub fields: Vec<GroupField>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupField {
    pub name: Box<str>,
    pub accumulator: Accumulator,
    pub argument: Expr,
}

impl GroupSpec {
    pub fn parse(given: Doc, scope: &Scope) -> Result<GroupSpec> {
        let (mut key, mut fields) = (None, Vec::new());
        for (name, value) in given.fields() {
            match name {
                "_id" if key.is_some() => bail!(15948, "$group can have only one _id"),
                "_id" => key = Some(parse_key(value, scope)?),
                _ => fields.push(GroupField::parse(name, value, scope)?),
            }
        }
        let mut names: Vec<&str> = fields.iter().map(|field| &*field.name).collect();
        names.sort_unstable();
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            bail!(16406, "field '{}' appears twice in $group", pair[0]);
        }
        let Some(key) = key else { bail!(15955, "$group needs an _id") };
        Ok(GroupSpec { key, fields })
    }

    /// The one key, if all that the spec does is count every document under it.
    pub(crate) fn counted_key(&self) -> Option<Value<'_>> {
        let Expr::Literal(key) = &self.key else { return None };
        self.fields.iter().all(GroupField::is_count).then(|| key.as_value())
    }

    /// The top-level fields that it reads, unless it needs whole documents.
    pub(crate) fn reads(&self) -> Option<BTreeSet<&[u8]>> {
        let mut names = BTreeSet::new();
        let mut inputs = self.fields.iter().map(|field| &field.argument).chain([&self.key]);
        let is_narrow = inputs.all(|expr| {
            expr.note_reads(&mut |name| {
                names.insert(name.as_bytes());
                true
            })
        });
        is_narrow.then_some(names)
    }

    /// Whether the order of the documents shows in the result.
    pub(crate) fn depends_on_order(&self) -> bool {
        self.fields.iter().any(|field| field.accumulator.depends_on_order())
    }
}

fn parse_key(given: Value, scope: &Scope) -> Result<Expr> {
    let object = given.as_doc().filter(|doc| doc.iter().next().is_some_and(|(name, _)| !name.starts_with(b"$")));
    if object.unwrap_or(Doc::EMPTY).values().any(|value| value.kind.is_number() || value.kind == Kind::Bool) {
        bail!(17390, "the _id of $group cannot include fields as $project does; use $literal for a constant");
    }
    let key = Expr::parse(given, scope)?;
    let Expr::Object(fields) = key else { return Ok(key) };
    // MongoDB groups by a lone field's value itself, so there a missing value is null as well.
    Ok(Expr::Object(match <[_; 1]>::try_from(fields) {
        Ok([(name, expr)]) => {
            let null = Expr::Literal(Value::NULL.to_buf());
            vec![(name, Expr::Call(crate::expr::Operator::IfNull, vec![expr, null]))]
        }
        Err(fields) => fields,
    }))
}

impl GroupField {
    pub(crate) fn count(name: &str) -> GroupField {
        GroupField { name: name.into(), accumulator: Accumulator::Sum, argument: Expr::Literal(1.into()) }
    }

    /// Whether this is `$sum: 1`.
    pub fn is_count(&self) -> bool {
        self.accumulator == Accumulator::Sum && self.argument == Expr::Literal(1.into())
    }

    fn parse(name: &str, given: Value, scope: &Scope) -> Result<GroupField> {
        let mut calls = given.as_doc().unwrap_or(Doc::EMPTY).fields();
        let Some((operator, argument)) = calls.next().filter(|(operator, _)| operator.starts_with('$')) else {
            bail!(40234, "field '{name}' of $group must be an accumulator, such as {{$sum: 1}}");
        };
        if name.contains('.') {
            bail!(40235, "field '{name}' of $group cannot contain '.'");
        } else if name.starts_with('$') {
            bail!(40236, "field '{name}' of $group cannot start with '$'");
        } else if calls.next().is_some() {
            bail!(40238, "field '{name}' of $group must have just one accumulator");
        }
        let (accumulator, argument) = Accumulator::parse(operator, argument, scope)?;
        Ok(GroupField { name: name.into(), accumulator, argument })
    }
}

fn array<'a>(values: impl IntoIterator<Item = Value<'a>>) -> ValueBuf {
    let mut array = Writer::new();
    values.into_iter().for_each(|value| _ = array.push(value));
    array.finish_array()
}
