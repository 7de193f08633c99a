//! Comparing a target with its source, and the words for a difference.

use std::fmt;

use serde_json::Value as Json;
use stipple_document::Doc;

use crate::changes::Encoder;
use crate::identity::{Keyed, id_of};
use crate::job::Sink;
use crate::offset::{Offset, Plan};
use crate::source::Source;
use crate::{Address, Link, Result, fail, kafka, postgres};

const SHOWN_CHARACTERS_MAX: usize = 200;

/// Each names its document by the key that the target has for it.
#[derive(Debug, PartialEq)]
pub enum Difference {
    Missing {
        key: String,
    },
    Extra {
        key: String,
    },
    /// A value is `None` on the side that has none.
    Field {
        key: String,
        name: String,
        source: Option<String>,
        target: Option<String>,
    },
    /// The source's document has no form in the target.
    Misfit {
        key: String,
        cause: String,
    },
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |value: &Option<String>| match value.as_deref() {
            None => "nothing".to_owned(),
            Some(text) => match text.char_indices().nth(SHOWN_CHARACTERS_MAX) {
                Some((end, _)) => format!("{}...", &text[..end]),
                None => text.to_owned(),
            },
        };
        let line = match self {
            Difference::Missing { key } => format!("{key}: missing from the target"),
            Difference::Extra { key } => format!("{key}: only in the target"),
            Difference::Field { key, name, source, target } => {
                format!("{key}: field {name}: the source has {}, the target has {}", shown(source), shown(target))
            }
            Difference::Misfit { key, cause } => format!("{key}: {cause}"),
        };
        // Stored text must not break the line, or drive a terminal.
        line.chars()
            .try_for_each(|it| if it.is_control() { write!(f, "{}", it.escape_default()) } else { write!(f, "{it}") })
    }
}

pub type Report<'a> = &'a mut dyn FnMut(Difference);

impl Link {
    /// Reports each difference under the filter and the fields that the sync had, and counts the source's documents. A
    /// change that has not arrived yet is a difference too.
    pub async fn verify(&self, mut report: impl FnMut(Difference)) -> Result<u64> {
        let address = self.address()?;
        let source = Source::connect(self).await?;
        let outcome = match address {
            Address::Postgres(address) => {
                let mut table = postgres::Table::connect(&address).await?;
                let plan = finished_plan(&source, &mut table).await?;
                table.verify(&source, &plan, &mut report).await
            }
            Address::Kafka(address) => {
                let mut topic = kafka::Topic::connect(&address).await?;
                let plan = finished_plan(&source, &mut topic).await?;
                topic.verify(&source, &plan, &mut report).await
            }
        };
        source.close().await;
        outcome
    }
}

async fn finished_plan(source: &Source, sink: &mut impl Sink) -> Result<Plan> {
    let Some(stored) = sink.stored().await? else { fail!("no sync has filled this target") };
    let Offset { plan, position } = Offset::decode(&stored)?;
    plan.check_origin(&source.origin().await?)?;
    if position.pending.is_some() {
        fail!("the first copy into this target is not finished");
    }
    Ok(plan)
}

/// Encodes what the target should hold, and counts the documents. A misfit is reported, and stands as a removal.
pub fn expect<'a, E: Encoder>(encoder: &E, documents: impl Iterator<Item = Doc<'a>>, report: Report) -> (E::Rows, u64) {
    let (mut rows, mut count) = (encoder.rows(), 0);
    for document in documents {
        count += 1;
        if let Err(misfit) = encoder.put(&mut rows, document) {
            report(Difference::Misfit { key: format!("_id {}", id_of(document)), cause: misfit.to_string() });
            encoder.remove(&mut rows, Keyed::Whole(document));
        }
    }
    (rows, count)
}

/// Reports the innermost fields in which two texts of JSON differ. `name` is empty for whole documents. Texts that are
/// not JSON, or that differ only in spelling, are reported whole.
pub fn compare_json(key: &str, name: &str, texts: [&[u8]; 2], report: Report) {
    let mut fields = Vec::new();
    if let [Ok(source), Ok(target)] = texts.map(serde_json::from_slice::<Json>) {
        descend(name, [Some(&source), Some(&target)], &mut fields);
    }
    if fields.is_empty() {
        fields.push((name.to_owned(), texts.map(|text| Some(String::from_utf8_lossy(text).into_owned()))));
    }
    for (name, [source, target]) in fields {
        let name = if name.is_empty() { "*".to_owned() } else { name };
        report(Difference::Field { key: key.to_owned(), name, source, target });
    }
}

fn descend(path: &str, sides: [Option<&Json>; 2], fields: &mut Vec<(String, [Option<String>; 2])>) {
    // An object such as `{"$oid": ...}` is one value.
    let objects = sides.map(|side| side?.as_object().filter(|it| !it.keys().any(|name| name.starts_with('$'))));
    if let [Some(source), Some(target)] = objects {
        for name in source.keys().chain(target.keys().filter(|name| !source.contains_key(*name))) {
            let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
            descend(&path, [source.get(name), target.get(name)], fields);
        }
    } else if sides[0] != sides[1] {
        fields.push((path.to_owned(), sides.map(|side| side.map(Json::to_string))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(source: &str, target: &str) -> Vec<String> {
        let mut lines = Vec::new();
        compare_json("k", "", [source, target].map(str::as_bytes), &mut |found| lines.push(found.to_string()));
        lines
    }

    #[test]
    fn each_differing_field_is_named_on_one_line() {
        assert_eq!(
            lines(
                r#"{"a":{"b":1,"c":2},"t":{"$date":"x"},"n":null}"#,
                r#"{"a":{"b":1,"c":3},"t":{"$date":"y"},"z":[]}"#
            ),
            [
                "k: field a.c: the source has 2, the target has 3",
                r#"k: field t: the source has {"$date":"x"}, the target has {"$date":"y"}"#,
                "k: field n: the source has null, the target has nothing",
                "k: field z: the source has nothing, the target has []",
            ]
        );
        assert_eq!(lines("{}", "no\njson"), [r"k: field *: the source has {}, the target has no\njson"]);
    }
}
