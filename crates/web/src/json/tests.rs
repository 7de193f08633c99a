//! Both directions answer to the `bson` crate's own conversions.

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, DateTime, RawDocumentBuf, doc};
use serde_json::Value as Json;
use stipple_document::{Code, Doc, Value, ValueBuf};

use super::*;

fn written(style: Style, value: Value) -> String {
    let mut out = Vec::new();
    style.write(value, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

fn every_type() -> bson::Document {
    doc! {
        "_id": bson::oid::ObjectId::from_bytes([0, 1, 0x2f, 3, 4, 5, 6, 7, 8, 9, 0xa0, 0xff]),
        "numbers": [0, i32::MIN, 1i64 << 40, -(1i64 << 53) + 1, 5.0, -0.0, 0.1, 1e300, 5e-324, f64::INFINITY],
        "text\n\"é": ["", "plain,", "\\ \" \0 \u{1f} \u{7f} \u{1f5fa}"],
        "nested": {"empty": {}, "none": [], "deep": [[{"a": null, "b": true}], false], "$gt": 1},
        "dates": Vec::from([0, 1_700_000_000_123, -1, -(1 << 50)].map(DateTime::from_millis)),
        "decimal": "1.50".parse::<bson::Decimal128>().unwrap(),
        "binary": Binary { subtype: BinarySubtype::Generic, bytes: vec![1, 2, 3] },
        "pattern": bson::Regex { pattern: "^a".try_into().unwrap(), options: "i".try_into().unwrap() },
        "stamp": bson::Timestamp { time: u32::MAX, increment: 1 },
        "scoped": bson::JavaScriptCodeWithScope { code: "a".into(), scope: doc! {"a": [1]} },
        "rare": [Bson::MinKey, Bson::MaxKey, Bson::Undefined, Bson::Symbol("s".into()), Bson::JavaScriptCode("1".into())],
    }
}

#[test]
fn agrees_with_the_bson_crate_in_both_directions() {
    let (raw, document) = (RawDocumentBuf::try_from(&every_type()).unwrap(), Bson::Document(every_type()));
    let text = written(Style::Extended, Doc::from(&raw).as_value());
    assert_eq!(serde_json::from_str::<Json>(&text).unwrap(), document.clone().into_relaxed_extjson());
    for text in [text, document.into_canonical_extjson().to_string()] {
        assert_eq!(read("it", text.as_bytes()).unwrap().as_value().bytes, raw.as_bytes(), "{text}");
    }
}

#[test]
fn keeps_what_javascript_or_the_bson_crate_would_lose() {
    let lossy = [ValueBuf::from(1i64 << 53), i64::MIN.into(), ValueBuf::date(i64::MAX), f64::NEG_INFINITY.into()];
    for value in lossy {
        let text = written(Style::Extended, value.as_value());
        assert!(text.contains("{\"$number"), "{text}");
        assert_eq!(read("it", text.as_bytes()).unwrap(), value);
    }
    assert_eq!(read("it", b"9007199254740993").unwrap(), 9_007_199_254_740_993i64.into());
    assert_eq!(written(Style::Extended, ValueBuf::text(b"a\xff").as_value()), "\"a\u{fffd}\"");
}

#[test]
fn writes_plainly_for_map_programs() {
    let text = br#"[{"$oid":"00012f030405060708090aff"},{"$date":"1960-01-01T00:00:00Z"},9007199254740993,
        {"$numberDecimal":"1.50"}]"#;
    assert_eq!(
        written(Style::Plain, read("it", text).unwrap().as_value()),
        r#"["00012f030405060708090aff","1960-01-01T00:00:00Z",9007199254740993,1.50]"#
    );
}

#[test]
fn refuses_what_is_no_value() {
    let (deep, wide) = ("[".repeat(100_000), format!(r#"{{"$oid":[{}0]}}"#, "0,".repeat(2000)));
    for text in ["", "{", "{} {}", r#"{"a\u0000":1}"#, r#"{"$oid":"z"}"#, r#"{"a":1,"$date":0}"#, "1e999", &deep, &wide]
    {
        assert_eq!(read("it", text.as_bytes()).unwrap_err().code, Code::FailedToParse, "{text:.40}");
    }
}
