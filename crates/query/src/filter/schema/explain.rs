//! Which rules of a schema a value breaks. Clients read the names and the reasons, so they are spelt as in MongoDB.

use stipple_document::{Doc, Kind, Result, Value, Writer};

use super::{Dependency, Rule, Schema, duplicate, has, length};
use crate::check_built_bytes;
use crate::filter::walk;

impl Schema {
    /// Whether its type rules out every document.
    pub(in crate::filter) fn is_never_met(&self) -> bool {
        matches!(self.rules.last(), Some((_, Rule::Type(kinds))) if !kinds.contains(&Kind::Document))
    }

    /// Writes the fields that explain why a whole document fails.
    pub(in crate::filter) fn explain(&self, doc: Doc, out: &mut Writer) -> Result<()> {
        self.write_notes(out).write_failures("schemaRulesNotSatisfied", doc.as_value(), out)
    }

    fn write_notes(&self, out: &mut Writer) -> &Schema {
        self.copy(&["title", "description"], out);
        self
    }

    fn copy(&self, keywords: &[&str], out: &mut Writer) {
        for keyword in keywords {
            self.given.as_doc().get(keyword).map(|value| out.put(keyword, value));
        }
    }

    fn write_failures(&self, field: &str, value: Value, out: &mut Writer) -> Result<()> {
        out.open_array(field);
        for (keyword, rule) in &self.rules {
            if !rule.accepts(value)? {
                self.write_failure(keyword, rule, value, out.push_doc().put("operatorName", *keyword))?;
                check_built_bytes(out.close().written_bytes())?;
            }
        }
        out.close();
        Ok(())
    }

    /// Ends the entry that is open with why the value fails.
    fn close_with_details(&self, value: Value, out: &mut Writer) -> Result<()> {
        self.write_failures("details", value, out).map(|()| _ = out.close())
    }

    fn write_failure(&self, keyword: &str, rule: &Rule, value: Value, out: &mut Writer) -> Result<()> {
        let inner = value.as_container().unwrap_or(Doc::EMPTY);
        let specified = |out: &mut Writer| {
            self.copy(&[keyword], out.open_doc("specifiedAs"));
            if matches!(rule, Rule::Bound(comparison, _) if !comparison.holds(std::cmp::Ordering::Equal)) {
                out.put(if keyword == "minimum" { "exclusiveMinimum" } else { "exclusiveMaximum" }, true);
            }
            out.close();
        };
        let mut considered = |reason: &str| {
            specified(out);
            out.put("reason", reason).put("consideredValue", value);
        };
        match rule {
            Rule::Type(_) => {
                considered("type did not match");
                out.put("consideredType", value.kind.name());
            }
            Rule::Enum(_) => considered("value was not found in enum"),
            Rule::Bound(..) => considered("comparison failed"),
            Rule::MultipleOf(_) => considered("considered value is not a multiple of the specified value"),
            Rule::Pattern(_) => considered("regular expression did not match"),
            Rule::Length(Kind::String, ..) => considered("specified string length was not satisfied"),
            Rule::Length(Kind::Array, ..) => {
                considered("array did not match specified length");
                out.put("numberOfItems", length(value) as i32);
            }
            Rule::Length(..) => {
                specified(out);
                out.put("reason", "specified number of properties was not satisfied");
                out.put("numberOfProperties", length(value) as i32);
            }
            Rule::UniqueItems => {
                considered("found a duplicate item");
                duplicate(inner).map(|item| out.put("duplicatedValue", item));
            }
            Rule::Not(_) => _ = out.put("reason", "child expression matched"),
            Rule::AllOf(schemas) | Rule::AnyOf(schemas) | Rule::OneOf(schemas) => {
                let passes = schemas.iter().map(|schema| schema.accepts(value)).collect::<Result<Vec<_>>>()?;
                let with_outcome = |wanted| (0..).zip(schemas).zip(&passes).filter(move |(_, it)| **it == wanted);
                if matches!(rule, Rule::OneOf(_)) && passes.contains(&true) {
                    out.put("reason", "more than one subschema matched").open_array("matchingSchemaIndexes");
                    with_outcome(true).for_each(|((index, _), _): ((i32, _), _)| _ = out.push(index));
                } else {
                    out.open_array("schemasNotSatisfied");
                    for ((index, schema), _) in with_outcome(false) {
                        schema.write_notes(out.push_doc().put("index", index)).close_with_details(value, out)?;
                    }
                }
                out.close();
            }
            Rule::ItemsFrom(start, None) => {
                specified(out);
                out.put("reason", "found additional items").open_array("additionalItems");
                inner.values().skip(*start).fold(out, |out, item| out.push(item)).close();
            }
            Rule::ItemsFrom(start, Some(schema)) => {
                if let Some((index, item)) = schema.first_failing((0i32..).zip(inner.values()).skip(*start))? {
                    let which = if keyword == "items" { "item" } else { "additional item" };
                    schema.write_notes(out);
                    out.put("reason", format!("At least one {which} did not match the sub-schema"));
                    schema.write_failures("details", item, out.put("itemIndex", index))?;
                }
            }
            Rule::Items(schemas) => {
                out.open_array("details");
                for ((index, schema), item) in (0i64..).zip(schemas).zip(inner.values()) {
                    if !schema.accepts(item)? {
                        schema.close_with_details(item, out.push_doc().put("itemIndex", index))?;
                    }
                }
                out.close();
            }
            Rule::Properties(properties) => {
                out.open_array("propertiesNotSatisfied");
                for (name, schema) in properties {
                    let found = walk::reached(inner, name).into_iter().map(|found| ((), found));
                    if let Some(((), found)) = schema.first_failing(found)? {
                        out.push_doc().put("propertyName", &**name);
                        schema.write_notes(out).close_with_details(found, out)?;
                    }
                }
                out.close();
            }
            Rule::PatternProperties(patterns) => {
                out.open_array("details");
                for (pattern, schema) in patterns {
                    let named = inner.fields().filter(|(name, _)| pattern.is_match(name.as_bytes()) == Ok(true));
                    if let Some((name, found)) = schema.first_failing(named)? {
                        schema.write_notes(out.push_doc().put("propertyName", name));
                        out.put("regexMatched", &*String::from_utf8_lossy(pattern.source()));
                        schema.close_with_details(found, out)?;
                    }
                }
                out.close();
            }
            Rule::AdditionalProperties(named, schema) => {
                let others = inner.fields().filter(|(name, _)| named.includes(name.as_bytes()) == Ok(false));
                let Some(schema) = schema else {
                    specified(out);
                    write_names("additionalProperties", others.map(|(name, _)| name), out);
                    return Ok(());
                };
                if let Some((name, found)) = schema.first_failing(others)? {
                    schema.write_notes(out);
                    out.put("reason", "at least one additional property did not match the subschema");
                    schema.write_failures("details", found, out.put("failingProperty", name))?;
                }
            }
            Rule::Required(names) => {
                let mut missing = Vec::from_iter(missing(names, inner));
                missing.sort_unstable();
                specified(out);
                write_names("missingProperties", missing, out);
            }
            Rule::Dependencies(dependencies) => {
                out.open_array("failingDependencies");
                for (name, dependency) in dependencies {
                    if has(inner, name) && !dependency.is_met(inner)? {
                        out.push_doc().put("conditionalProperty", &**name);
                        match dependency {
                            Dependency::Names(names) => write_names("missingProperties", missing(names, inner), out),
                            Dependency::Schema(schema) => schema.write_failures("details", value, out)?,
                        }
                        out.close();
                    }
                }
                out.close();
            }
        }
        Ok(())
    }

    fn first_failing<'a, T>(&self, values: impl Iterator<Item = (T, Value<'a>)>) -> Result<Option<(T, Value<'a>)>> {
        for (label, value) in values {
            if !self.accepts(value)? {
                return Ok(Some((label, value)));
            }
        }
        Ok(None)
    }
}

fn missing<'a>(names: &'a [Box<str>], doc: Doc<'a>) -> impl Iterator<Item = &'a str> {
    names.iter().map(|name| &**name).filter(move |name| !has(doc, name))
}

fn write_names<'a>(field: &str, names: impl IntoIterator<Item = &'a str>, out: &mut Writer) {
    names.into_iter().fold(out.open_array(field), |out, name| out.push(name)).close();
}
