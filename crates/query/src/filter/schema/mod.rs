//! `$jsonSchema`: draft 4 of JSON Schema as MongoDB has it. A rule about one type lets values of the others pass.

mod explain;
mod parse;

use std::collections::BTreeSet;

use stipple_document::{Doc, DocBuf, Kind, Number, Result, Value, ValueBuf, Writer};

use super::{Comparison, all, any, walk};
use crate::decimal::Decimal;
use crate::{Pace, Pattern, ValueSet, field_path};

#[derive(Debug)]
pub struct Schema {
    /// The keywords as they were given, without those that hold other schemas.
    given: DocBuf,
    /// With their keywords, in the order in which MongoDB reports them.
    rules: Vec<(&'static str, Rule)>,
}

#[derive(Debug)]
enum Rule {
    Type(Vec<Kind>),
    /// Holds [`unordered`] values.
    Enum(ValueSet),
    AllOf(Vec<Schema>),
    AnyOf(Vec<Schema>),
    OneOf(Vec<Schema>),
    Not(Box<Schema>),
    Bound(Comparison, ValueBuf),
    MultipleOf(Number),
    Pattern(Pattern),
    /// On the characters of a string, the elements of an array or the fields of a document.
    Length(Kind, Comparison, usize),
    UniqueItems,
    /// Every element from this position on. No schema means that there must be none.
    ItemsFrom(usize, Option<Box<Schema>>),
    /// Each of the first elements.
    Items(Vec<Schema>),
    Properties(Vec<(Box<str>, Schema)>),
    PatternProperties(Vec<(Pattern, Schema)>),
    /// The fields that neither of the two rules above names. No schema means that there must be none.
    AdditionalProperties(Named, Option<Box<Schema>>),
    Required(Vec<Box<str>>),
    Dependencies(Vec<(Box<str>, Dependency)>),
}

#[derive(Debug)]
struct Named {
    names: BTreeSet<Box<[u8]>>,
    patterns: Vec<Pattern>,
}

#[derive(Debug)]
enum Dependency {
    Names(Vec<Box<str>>),
    Schema(Schema),
}

impl Schema {
    pub(super) fn accepts(&self, value: Value) -> Result<bool> {
        all(&self.rules, |(_, rule)| rule.accepts(value))
    }

    /// Shows `note` the fields that the schema reads of a document. False if it needs all, or `note` says so.
    pub(super) fn note_reads<'a>(&'a self, note: &mut impl FnMut(&'a str) -> bool) -> bool {
        let first = |dotted: &'a str| field_path::split(dotted).0;
        self.rules.iter().all(|(_, rule)| match rule {
            Rule::Type(_) => true,
            Rule::Properties(properties) => properties.iter().all(|(name, _)| note(first(name))),
            Rule::Required(names) => names.iter().all(|name| note(first(name))),
            _ => false,
        })
    }
}

impl Rule {
    /// The type of the values that the rule is about, with `Double` for all numbers. Nothing if it is about all.
    fn subject(&self) -> Option<Kind> {
        Some(match self {
            Rule::Type(_) | Rule::Enum(_) | Rule::AllOf(_) | Rule::AnyOf(_) | Rule::OneOf(_) | Rule::Not(_) => {
                return None;
            }
            Rule::Bound(..) | Rule::MultipleOf(_) => Kind::Double,
            Rule::Pattern(_) => Kind::String,
            Rule::Length(kind, ..) => *kind,
            Rule::UniqueItems | Rule::ItemsFrom(..) | Rule::Items(_) => Kind::Array,
            _ => Kind::Document,
        })
    }

    fn is_about(&self, kind: Kind) -> bool {
        self.subject().is_none_or(|subject| subject == if kind.is_number() { Kind::Double } else { kind })
    }

    fn accepts(&self, value: Value) -> Result<bool> {
        if !self.is_about(value.kind) {
            return Ok(true);
        }
        let (inner, mut pace) = (value.as_container().unwrap_or(Doc::EMPTY), Pace::default());
        // A large schema and a large document multiply.
        let mut passes =
            |schema: &Schema, value: Value| pace.step(value.bytes.len()).and_then(|()| schema.accepts(value));
        Ok(match self {
            Rule::Type(kinds) => kinds.contains(&value.kind),
            Rule::Enum(set) => set.contains(unordered(value).as_value()),
            Rule::AllOf(schemas) => all(schemas, |schema| passes(schema, value))?,
            Rule::AnyOf(schemas) => any(schemas, |schema| passes(schema, value))?,
            Rule::OneOf(schemas) => {
                schemas.iter().map(|schema| passes(schema, value).map(usize::from)).sum::<Result<usize>>()? == 1
            }
            Rule::Not(schema) => !schema.accepts(value)?,
            Rule::Bound(comparison, bound) => comparison.accepts(value, bound.as_value()),
            Rule::MultipleOf(divisor) => value.as_number().is_some_and(|number| is_multiple(number, *divisor)),
            Rule::Pattern(pattern) => pattern.is_match(value.as_text().unwrap_or_default())?,
            Rule::Length(_, comparison, bound) => comparison.holds(length(value).cmp(bound)),
            Rule::UniqueItems => duplicate(inner).is_none(),
            Rule::ItemsFrom(start, schema) => {
                all(inner.values().skip(*start), |item| schema.as_ref().map_or(Ok(false), |it| passes(it, item)))?
            }
            Rule::Items(schemas) => all(schemas.iter().zip(inner.values()), |(schema, item)| passes(schema, item))?,
            Rule::Properties(properties) => all(properties, |(name, schema)| match name.contains('.') {
                false => inner.get(&**name).map_or(Ok(true), |found| passes(schema, found)),
                true => match walk::reached(inner, name) {
                    none if none.is_empty() => Ok(true),
                    found => any(found, |found| passes(schema, found)),
                },
            })?,
            Rule::PatternProperties(patterns) => all(patterns, |(pattern, schema)| {
                all(inner, |(name, field)| Ok(!pattern.is_match(name)? || passes(schema, field)?))
            })?,
            Rule::AdditionalProperties(named, schema) => all(inner, |(name, field)| {
                Ok(named.includes(name)? || schema.as_ref().map_or(Ok(false), |schema| passes(schema, field))?)
            })?,
            Rule::Required(names) => names.iter().all(|name| has(inner, name)),
            Rule::Dependencies(dependencies) => {
                all(dependencies, |(name, dependency)| Ok(!has(inner, name) || dependency.is_met(inner)?))?
            }
        })
    }
}

impl Named {
    fn includes(&self, name: &[u8]) -> Result<bool> {
        Ok(self.names.contains(name) || any(&self.patterns, |pattern| pattern.is_match(name))?)
    }
}

impl Dependency {
    fn is_met(&self, doc: Doc) -> Result<bool> {
        match self {
            Dependency::Names(names) => Ok(names.iter().all(|name| has(doc, name))),
            Dependency::Schema(schema) => schema.accepts(doc.as_value()),
        }
    }
}

/// As in MongoDB, a name with dots is a path.
fn has(doc: Doc, name: &str) -> bool {
    let accepts = |found: Option<Value>| found.is_some();
    walk::Walk { accepts, opens_arrays: false }.any(Some(doc.as_value()), Some(name))
}

fn length(value: Value) -> usize {
    let characters = |text: &[u8]| text.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
    value.as_container().map_or_else(|| value.as_text().map_or(0, characters), |inner| inner.iter().count())
}

/// In decimal, so that 0.3 is a multiple of 0.1.
fn is_multiple(number: Number, divisor: Number) -> bool {
    let whole = |number| matches!(number, Number::Int32(_) | Number::Int64(_)).then(|| number.to_i64())?;
    match whole(number).zip(whole(divisor)) {
        Some((number, divisor)) => number % divisor == 0,
        None => (Decimal::from(number) % Decimal::from(divisor)).is_zero(),
    }
}

/// The value with the fields of its documents sorted, since their order does not count in JSON.
fn unordered(value: Value) -> ValueBuf {
    let Some(inner) = value.as_container() else { return value.to_buf() };
    let (mut fields, mut out) = (Vec::from_iter(inner), Writer::new());
    if value.kind == Kind::Document {
        fields.sort_by_key(|(name, _)| *name);
    }
    fields.into_iter().for_each(|(name, field)| _ = out.put(name, unordered(field)));
    ValueBuf::from_vec(value.kind, out.into_buffer())
}

/// The first element that equals an earlier one.
fn duplicate(array: Doc<'_>) -> Option<Value<'_>> {
    let mut seen = ValueSet::default();
    array.values().find(|&item| !seen.insert(unordered(item).as_value()).1)
}
