//! From the keywords of a `$jsonSchema` to its rules. Each keyword is one row of [`KEYWORDS`].

use std::collections::BTreeSet;

use stipple_document::{Code, Doc, Error, Kind, Number, Result, Value, ValueBuf, Writer, bail};

use super::{Dependency, Named, Rule, Schema, duplicate, unordered};
use crate::filter::Comparison;
use crate::filter::operators::kinds_named;
use crate::{Pattern, ValueSet};

#[derive(Clone, Copy)]
struct Keyword<'a> {
    name: &'static str,
    value: Value<'a>,
    /// The schema that it is in.
    schema: Doc<'a>,
}

type ParseKeyword = fn(Keyword) -> Result<Option<Rule>>;

/// In the order in which MongoDB finds faults, and but for the types also in which it reports failures.
const KEYWORDS: &[(&str, ParseKeyword)] = &[
    ("description", |it| it.text().map(|_| None)),
    ("title", |it| it.text().map(|_| None)),
    ("type", types),
    ("bsonType", types),
    ("pattern", |it| Ok(Some(Rule::Pattern(Pattern::new(it.text()?, b"")?)))),
    ("maxLength", |it| length(it, Kind::String, Comparison::Lte)),
    ("minLength", |it| length(it, Kind::String, Comparison::Gte)),
    ("multipleOf", multiple_of),
    ("maximum", |it| bound(it, "exclusiveMaximum", [Comparison::Lte, Comparison::Lt])),
    ("exclusiveMaximum", |it| exclusive(it, "maximum")),
    ("minimum", |it| bound(it, "exclusiveMinimum", [Comparison::Gte, Comparison::Gt])),
    ("exclusiveMinimum", |it| exclusive(it, "minimum")),
    ("minItems", |it| length(it, Kind::Array, Comparison::Gte)),
    ("maxItems", |it| length(it, Kind::Array, Comparison::Lte)),
    ("uniqueItems", |it| Ok(it.read("a boolean", Value::as_bool)?.then_some(Rule::UniqueItems))),
    ("items", items),
    ("additionalItems", additional_items),
    ("encrypt", encryption),
    ("encryptMetadata", encryption),
    ("properties", |it| Ok(Some(Rule::Properties(it.schemas_by_name(|name| Ok(name.into()))?)))),
    ("additionalProperties", additional_properties),
    ("patternProperties", |it| Ok(Some(Rule::PatternProperties(it.schemas_by_name(name_pattern)?)))),
    ("required", |it| Ok(Some(Rule::Required(it.names()?)))),
    ("minProperties", |it| length(it, Kind::Document, Comparison::Gte)),
    ("maxProperties", |it| length(it, Kind::Document, Comparison::Lte)),
    ("dependencies", dependencies),
    ("allOf", |it| Ok(Some(Rule::AllOf(it.alternatives()?)))),
    ("anyOf", |it| Ok(Some(Rule::AnyOf(it.alternatives()?)))),
    ("oneOf", |it| Ok(Some(Rule::OneOf(it.alternatives()?)))),
    ("not", |it| Ok(Some(Rule::Not(it.subschema(it.value)?.into())))),
    ("enum", listed),
];

impl Schema {
    pub(in crate::filter) fn parse(given: Value) -> Result<Schema> {
        let Some(schema) = given.as_doc() else { bail!(TypeMismatch, "$jsonSchema needs a document, not {given}") };
        let (mut values, mut kept) = ([None; KEYWORDS.len()], Writer::new());
        for (name, value) in schema.fields() {
            let Some(row) = KEYWORDS.iter().position(|(known, _)| *known == name) else {
                bail!(FailedToParse, "$jsonSchema does not have the keyword '{name}'")
            };
            if values[row].replace(value).is_some() {
                bail!(FailedToParse, "$jsonSchema has the keyword '{name}' twice");
            }
            if value.as_container().is_none() || matches!(name, "type" | "bsonType" | "required" | "enum") {
                kept.put(name, value);
            }
        }
        let mut rules = Vec::new();
        for (&(name, parse), value) in KEYWORDS.iter().zip(values) {
            let rule = value.map(|value| parse(Keyword { name, value, schema })).transpose()?;
            rules.extend(rule.flatten().map(|rule| (name, rule)));
        }
        // What is about other types than the one that a value must have can never decide. MongoDB still reports
        // dependencies.
        if let Some((_, Rule::Type(kinds))) = rules.first() {
            let (kinds, is_single) = (kinds.clone(), kinds.len() == 1 || kinds.iter().all(|kind| kind.is_number()));
            rules.retain(|(_, rule)| !is_single || rule.is_about(kinds[0]) || matches!(rule, Rule::Dependencies(_)));
            rules.rotate_left(1);
        }
        Ok(Schema { given: kept.finish(), rules })
    }
}

impl<'a> Keyword<'a> {
    fn read<T>(self, wanted: &str, read: impl FnOnce(Value<'a>) -> Option<T>) -> Result<T> {
        read(self.value).ok_or_else(|| self.refusal(Code::TypeMismatch, wanted))
    }

    fn refusal(self, code: Code, wanted: &str) -> Error {
        Error::new(code, format!("'{}' in $jsonSchema needs {wanted}, not {}", self.name, self.value))
    }

    fn text(self) -> Result<&'a [u8]> {
        self.read("a string", |value| value.as_text().filter(|_| value.kind == Kind::String))
    }

    fn subschema(self, value: Value<'a>) -> Result<Schema> {
        Schema::parse(Keyword { value, ..self }.read("a schema", Value::as_doc)?.as_value())
    }

    fn schemas(self) -> Result<Vec<Schema>> {
        self.read("an array of schemas", Value::as_array)?.values().map(|value| self.subschema(value)).collect()
    }

    fn alternatives(self) -> Result<Vec<Schema>> {
        let schemas = Some(self.schemas()?).filter(|schemas| !schemas.is_empty());
        schemas.ok_or_else(|| self.refusal(Code::BadValue, "at least one schema"))
    }

    fn schemas_by_name<T>(self, key: impl Fn(&str) -> Result<T>) -> Result<Vec<(T, Schema)>> {
        let entry = |(name, value)| self.subschema(value).and_then(|schema| Ok((key(name)?, schema)));
        self.read("a document of schemas", Value::as_doc)?.fields().map(entry).collect()
    }

    /// Nothing for `true`, which allows all. `false` gives no schema.
    fn schema_or_boolean(self) -> Result<Option<Option<Box<Schema>>>> {
        match self.value.as_bool() {
            Some(allows) => Ok((!allows).then_some(None)),
            None => Ok(Some(Some(self.subschema(self.value)?.into()))),
        }
    }

    fn names(self) -> Result<Vec<Box<str>>> {
        const WANTED: &str = "an array of one or more different strings";
        let mut seen = BTreeSet::new();
        let name = |value: Value<'a>| match value.as_str() {
            Some(name) if seen.insert(name) => Ok(name.into()),
            Some(_) => Err(self.refusal(Code::FailedToParse, WANTED)),
            None => Err(self.refusal(Code::TypeMismatch, WANTED)),
        };
        let names: Vec<_> = self.read(WANTED, Value::as_array)?.values().map(name).collect::<Result<_>>()?;
        Some(names).filter(|names| !names.is_empty()).ok_or_else(|| self.refusal(Code::FailedToParse, WANTED))
    }
}

fn types(keyword: Keyword) -> Result<Option<Rule>> {
    if keyword.schema.get("type").and(keyword.schema.get("bsonType")).is_some() {
        bail!(FailedToParse, "a schema cannot have both 'type' and 'bsonType'");
    }
    let mut kinds = Vec::new();
    for name in keyword.value.as_str().map_or_else(|| keyword.names(), |name| Ok(vec![name.into()]))? {
        let alias = match (keyword.name, &*name) {
            (_, "integer") => bail!(FailedToParse, "$jsonSchema has no type 'integer'; use the bsonType int or long"),
            ("type", "boolean") => "bool",
            ("type", "array" | "null" | "number" | "object" | "string") | ("bsonType", _) => &name,
            _ => bail!(BadValue, "JSON has no type '{name}'; 'bsonType' takes the names of BSON's types"),
        };
        kinds.extend(kinds_named(ValueBuf::from(alias).as_value())?);
    }
    Ok(Some(Rule::Type(kinds)))
}

fn length(keyword: Keyword, kind: Kind, comparison: Comparison) -> Result<Option<Rule>> {
    match keyword.value.to_i64().and_then(|bound| usize::try_from(bound).ok()) {
        Some(bound) => Ok(Some(Rule::Length(kind, comparison, bound))),
        None => Err(keyword.refusal(Code::FailedToParse, "a whole number that is not negative")),
    }
}

fn multiple_of(keyword: Keyword) -> Result<Option<Rule>> {
    let divisor = keyword.read("a number", Value::as_number)?;
    let compared = |other: f64| divisor.compare(Number::Double(other));
    if compared(f64::NAN).is_eq() || compared(f64::INFINITY).is_eq() {
        return Err(keyword.refusal(Code::BadValue, "a finite number"));
    } else if compared(0.0).is_le() {
        return Err(keyword.refusal(Code::FailedToParse, "a positive number"));
    }
    Ok(Some(Rule::MultipleOf(divisor)))
}

fn bound(keyword: Keyword, exclusive: &str, comparisons: [Comparison; 2]) -> Result<Option<Rule>> {
    keyword.read("a number", Value::as_number)?;
    let is_exclusive = keyword.schema.get(exclusive).and_then(Value::as_bool) == Some(true);
    Ok(Some(Rule::Bound(comparisons[usize::from(is_exclusive)], keyword.value.to_buf())))
}

fn exclusive(keyword: Keyword, bound: &str) -> Result<Option<Rule>> {
    if keyword.schema.get(bound).is_none() {
        bail!(FailedToParse, "'{}' in $jsonSchema needs a '{bound}'", keyword.name);
    }
    keyword.read("a boolean", Value::as_bool).map(|_| None)
}

fn items(keyword: Keyword) -> Result<Option<Rule>> {
    Ok(Some(match keyword.value.kind {
        Kind::Array => Rule::Items(keyword.schemas()?),
        _ => Rule::ItemsFrom(0, Some(keyword.subschema(keyword.value)?.into())),
    }))
}

fn additional_items(keyword: Keyword) -> Result<Option<Rule>> {
    let start = keyword.schema.get("items").and_then(Value::as_array).map(|schemas| schemas.iter().count());
    Ok(start.zip(keyword.schema_or_boolean()?).map(|(start, schema)| Rule::ItemsFrom(start, schema)))
}

fn encryption(keyword: Keyword) -> Result<Option<Rule>> {
    keyword.read("a document", Value::as_doc)?;
    Err(Error::unsupported(format_args!("the keyword '{}' of $jsonSchema", keyword.name)))
}

fn name_pattern(source: &str) -> Result<Pattern> {
    Pattern::new(source.as_bytes(), b"").map_err(|error| Error::new(Code::BadValue, error.message))
}

fn additional_properties(keyword: Keyword) -> Result<Option<Rule>> {
    let Some(schema) = keyword.schema_or_boolean()? else { return Ok(None) };
    let names_in = |other| keyword.schema.get(other).and_then(Value::as_doc).unwrap_or(Doc::EMPTY).fields();
    let named = Named {
        names: names_in("properties").map(|(name, _)| name.as_bytes().into()).collect(),
        patterns: names_in("patternProperties").map(|(source, _)| name_pattern(source)).collect::<Result<_>>()?,
    };
    Ok(Some(Rule::AdditionalProperties(named, schema)))
}

fn dependencies(keyword: Keyword) -> Result<Option<Rule>> {
    let mut dependencies = Vec::new();
    for (name, value) in keyword.read("a document", Value::as_doc)?.fields() {
        let dependency = match value.kind {
            Kind::Array => Dependency::Names(Keyword { value, ..keyword }.names()?),
            _ => Dependency::Schema(keyword.subschema(value)?),
        };
        dependencies.push((name.into(), dependency));
    }
    Ok(Some(Rule::Dependencies(dependencies)))
}

fn listed(keyword: Keyword) -> Result<Option<Rule>> {
    let (values, mut set) = (keyword.read("an array", Value::as_array)?, ValueSet::default());
    if values.is_empty() || duplicate(values).is_some() {
        return Err(keyword.refusal(Code::FailedToParse, "one or more different values"));
    }
    values.values().for_each(|value| _ = set.insert(unordered(value).as_value()));
    Ok(Some(Rule::Enum(set)))
}
