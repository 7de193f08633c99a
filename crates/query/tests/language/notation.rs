//! Values written as in the shell: `{a: [1, 2L, 3.0, 4.50D, nan, "text", null, @1000]}`, where `@` starts
//! a date. Text is a JSON string. Any other type is its canonical extended JSON between backticks.

use std::iter::Peekable;

use stipple_document::{Doc, DocBuf, Kind, Value, ValueBuf, Writer, order};

pub fn value(text: &str) -> ValueBuf {
    parse(&mut tokens(text).peekable())
}

pub fn doc(text: &str) -> DocBuf {
    value(text).as_value().as_doc().expect("the text is a document").to_buf()
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches([' ', ',', ':']);
        let end = match text.chars().next()? {
            '"' => {
                let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
                strings.next().map(|_| strings.byte_offset())?
            }
            '`' => text[1..].find('`')? + 2,
            '[' | ']' | '{' | '}' => 1,
            _ => text.find([' ', ',', ':', ']', '}']).unwrap_or(text.len()),
        };
        let token;
        (token, text) = text.split_at(end);
        Some(token)
    })
}

fn parse<'a>(tokens: &mut Peekable<impl Iterator<Item = &'a str>>) -> ValueBuf {
    let mut out = Writer::new();
    match tokens.next().unwrap() {
        "[" => {
            while tokens.next_if_eq(&"]").is_none() {
                out.push(parse(tokens));
            }
            out.finish_array()
        }
        "{" => {
            while let Some(name) = tokens.next().filter(|name| *name != "}") {
                out.put(&*serde_json::from_str(name).unwrap_or(name.to_owned()), parse(tokens));
            }
            out.finish().into()
        }
        "null" => ValueBuf::NULL,
        "MinKey" => Value::MIN_KEY.into(),
        "MaxKey" => Value::MAX_KEY.into(),
        word @ ("true" | "false") => (word == "true").into(),
        text if text.starts_with('"') => serde_json::from_str::<String>(text).unwrap().as_str().into(),
        json if json.starts_with('`') => extended(json.trim_matches('`')),
        decimal if decimal.ends_with('D') => {
            extended(&format!(r#"{{"$numberDecimal": "{}"}}"#, decimal.trim_end_matches('D')))
        }
        date if date.starts_with('@') => ValueBuf::date(date[1..].parse().unwrap()),
        long if long.ends_with('L') => long.trim_end_matches('L').parse::<i64>().unwrap().into(),
        number => number.parse::<i32>().map_or_else(|_| number.parse::<f64>().unwrap().into(), ValueBuf::from),
    }
}

fn extended(json: &str) -> ValueBuf {
    let value = bson::Bson::try_from(serde_json::from_str::<serde_json::Value>(json).unwrap()).unwrap();
    let holder = bson::RawDocumentBuf::try_from(&bson::doc! {"v": value}).unwrap();
    Doc::from(&holder).get("v").unwrap().to_buf()
}

/// The same types, names and order. Doubles may differ in their last digits, as sums in another order do.
pub fn same(left: Value, right: Value) -> bool {
    match (left.as_container(), right.as_container()) {
        _ if left.kind != right.kind => false,
        (Some(left), Some(right)) => {
            left.iter().count() == right.iter().count()
                && left.iter().zip(right).all(|(left, right)| left.0 == right.0 && same(left.1, right.1))
        }
        _ if left.kind == Kind::Double => {
            let [first, second] = [left, right].map(|value| value.to_f64().unwrap());
            order::equal(left, right) || (first / second - 1.0).abs() < 1e-13
        }
        _ => left == right,
    }
}
