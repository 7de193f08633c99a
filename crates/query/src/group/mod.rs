//! `$group`: what to compute, and the partial results that threads and shards merge.

mod fusion;
mod state;
mod sum;
mod table;

use std::collections::BTreeSet;

use stipple_document::{Doc, Kind, Result, Value, bail};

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

/// `$count` is parsed as `$sum: 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulator {
    Sum,
    Avg,
    Min,
    Max,
    First,
    Last,
    /// `$first` and `$last` after a sort. Their argument is [`Expr::Ranked`].
    Earliest,
    Latest,
    Push,
    AddToSet,
    StdDevPop,
    StdDevSamp,
}

const ACCUMULATORS: &[(&str, Accumulator)] = &[
    ("$sum", Accumulator::Sum),
    ("$avg", Accumulator::Avg),
    ("$min", Accumulator::Min),
    ("$max", Accumulator::Max),
    ("$first", Accumulator::First),
    ("$last", Accumulator::Last),
    ("$push", Accumulator::Push),
    ("$addToSet", Accumulator::AddToSet),
    ("$stdDevPop", Accumulator::StdDevPop),
    ("$stdDevSamp", Accumulator::StdDevSamp),
];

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
        self.fields
            .iter()
            .any(|field| matches!(field.accumulator, Accumulator::First | Accumulator::Last | Accumulator::Push))
    }
}

fn parse_key(given: Value, scope: &Scope) -> Result<Expr> {
    let key = Expr::parse(given, scope)?;
    let object = given.as_doc().filter(|doc| doc.iter().next().is_some_and(|(name, _)| !name.starts_with(b"$")));
    if object.unwrap_or(Doc::EMPTY).values().any(|value| value.kind.is_number() || value.kind == Kind::Bool) {
        bail!(17390, "the _id of $group cannot include fields as $project does; use $literal for a constant");
    }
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
        match ACCUMULATORS.iter().find(|(known, _)| *known == operator) {
            _ if name.contains('.') => bail!(40235, "field '{name}' of $group cannot contain '.'"),
            _ if name.starts_with('$') => bail!(40236, "field '{name}' of $group cannot start with '$'"),
            _ if calls.next().is_some() => bail!(40238, "field '{name}' of $group must have just one accumulator"),
            _ if argument.kind == Kind::Array => {
                bail!(40237, "accumulator {operator} takes one argument, not an array")
            }
            Some(&(_, accumulator)) => {
                Ok(GroupField { name: name.into(), accumulator, argument: Expr::parse(argument, scope)? })
            }
            None if operator != "$count" => bail!(15952, "accumulator {operator} is unknown or not supported"),
            None if argument.as_doc().is_some_and(Doc::is_empty) => Ok(GroupField::count(name)),
            None => bail!(TypeMismatch, "accumulator $count takes {{}}, not {argument}"),
        }
    }
}
