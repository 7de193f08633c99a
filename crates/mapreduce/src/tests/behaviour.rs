//! What scripts see and what becomes of their results.

use std::collections::BTreeMap;

use bson::spec::BinarySubtype;
use bson::{Binary, DateTime, JavaScriptCodeWithScope, Regex, Timestamp, bson};
use stipple_host::Workers;

use super::*;
use crate::{Mode, Output};

fn numbered(count: i32) -> Vec<Document> {
    (0..count).map(|id| doc! {"_id": id, "parity": id % 2, "down": count - id}).collect()
}

fn regex(pattern: &str, options: &str) -> Bson {
    Regex { pattern: pattern.try_into().unwrap(), options: options.try_into().unwrap() }.into()
}

fn every_type() -> Document {
    doc! {
        "_id": bson::oid::ObjectId::from_bytes([7; 12]),
        "double": -0.0, "text": "é\0😀", "long": (1i64 << 60) + 1, "small": 5i64, "null": null, "truth": true,
        "decimal": "1.50".parse::<bson::Decimal128>().unwrap(),
        "date": DateTime::from_millis(86_400_000), "distant": DateTime::from_millis(i64::MAX),
        "binary": Binary { subtype: BinarySubtype::Md5, bytes: b"ab".into() },
        "stamp": Timestamp { time: 1, increment: 2 },
        "regex": regex("a/b", "im"), "extended": regex("a", "x"),
        "code": Bson::JavaScriptCode("while (1);".into()),
        "scoped": JavaScriptCodeWithScope { code: "a".into(), scope: doc! {"a": 1} },
        "least": Bson::MinKey, "most": Bson::MaxKey, "undefined": Bson::Undefined,
        "nested": {"__proto__": [1.5, {"": []}]},
    }
}

fn evaluate(expression: &str) -> Bson {
    let job = job(&format!("emit(1, {expression})"), FIRST, doc! {});
    run(&job, &[every_type()]).unwrap().remove(0).1
}

#[test]
fn every_type_comes_back_byte_for_byte() {
    assert_eq!(evaluate("this").as_document().unwrap().to_vec().unwrap(), every_type().to_vec().unwrap());
}

#[test]
fn expressions_mean_what_they_do_in_mongodb() {
    for (expression, expected) in [
        ("[this.small + 1, typeof this.small, this.small == 5]", bson!([6.0, "object", true])),
        ("this.long.toString()", bson!("NumberLong(\"1152921504606846977\")")),
        ("[this._id.str, this._id instanceof ObjectId]", bson!(["07".repeat(12), true])),
        ("[ObjectId(this._id.str).equals(this._id), this.date.getUTCDate()]", bson!([true, 2.0])),
        (
            "[this.binary + '', this.stamp + '', this.decimal + '']",
            bson!(["BinData(5,\"YWI=\")", "Timestamp(1, 2)", "NumberDecimal(\"1.50\")"]),
        ),
        (
            "[NumberLong('7'), new NumberLong(8), MinKey, MaxKey(), /a/i]",
            bson!([7i64, 8i64, Bson::MinKey, Bson::MaxKey, regex("a", "i")]),
        ),
        ("BinData(5, 'YWI=')", every_type().remove("binary").unwrap()),
        ("ISODate('1970-01-02T00:00:00')", every_type().remove("date").unwrap()),
        (
            "[Array.sum([]), Array.sum(['a', 1]), Array.avg([1, 2]), Array.stdDev([1, 5])]",
            bson!([null, "a1", 1.5, 2.0]),
        ),
        ("[this.regex.test('A/B'), this.hasOwnProperty('text'), (sloppy = 010)]", bson!([true, true, 8.0])),
        ("undefined", Bson::Null),
        ("[typeof require, typeof std, typeof os, typeof fetch].join('')", bson!("undefined".repeat(4))),
    ] {
        assert_eq!(evaluate(expression), expected, "{expression}");
    }
}

#[test]
fn keys_are_grouped_by_bson_equality() {
    let map = "[1, NumberLong(1), NumberDecimal('1.0'), null, undefined, {a: 1}, {a: NumberInt(1)}, '1'].forEach(key => emit(key, 1))";
    let expected = [(bson!(null), 2.0), (bson!(1.0), 3.0), (bson!("1"), 1.0), (bson!({"a": 1.0}), 2.0)];
    assert_eq!(run(&job(map, SUM, doc! {}), &numbered(1)).unwrap(), expected.map(|(key, sum)| (key, sum.into())));
}

#[test]
fn emit_copies_its_value_and_each_document_has_its_own_this() {
    let map = "var value = {seen: this.mark}; emit(this._id, value); value.seen = 1; this.mark = 2";
    let documents = [doc! {"_id": 0, "mark": "a"}, doc! {"_id": 1}, doc! {"_id": 2, "mark": "b"}];
    let values: Vec<_> =
        run(&job(map, FIRST, doc! {}), &documents).unwrap().into_iter().map(|(_, value)| value).collect();
    assert_eq!(values, [bson!({"seen": "a"}), bson!({"seen": Bson::Undefined}), bson!({"seen": "b"})]);
}

#[test]
fn a_small_job_reduces_each_key_once_and_in_sort_order() {
    let options = doc! {"sort": {"down": 1}, "query": {"_id": {"$ne": 1}}};
    let job = job("emit(this.parity, this._id)", "function (key, values) { return '<' + values + '>'; };", options);
    assert_eq!(run(&job, &numbered(5)).unwrap(), [(bson!(0.0), bson!("<4,2,0>")), (bson!(1.0), bson!("<3>"))]);
}

#[test]
fn a_sum_of_strings_keeps_its_sort_order() {
    let documents = [doc! {"_id": 1, "text": "a"}, doc! {"_id": 2, "text": "b"}];
    let job = job("emit(null, this.text)", SUM, doc! {"sort": {"_id": -1}});
    assert_eq!(run(&job, &documents).unwrap(), [(Bson::Null, bson!("ba"))]);
}

#[test]
fn scope_reaches_every_function_and_nothing_outlives_a_job() {
    let scope = doc! {"step": 2, "tools": {"twice": Bson::JavaScriptCode("function (x) { return 2 * x; }".into())}};
    let options = doc! {"scope": scope, "finalize": "(key, total) => NumberInt(total + step)"};
    let job = job("globalThis.calls = (globalThis.calls || 0) + 1; emit(0, tools.twice(step) + calls)", SUM, options);
    for _ in 0..2 {
        assert_eq!(run(&job, &numbered(2)).unwrap(), [(bson!(0.0), bson!(13))]);
    }
}

#[test]
fn selected_documents_and_stored_results_are_reduced() {
    let options =
        doc! {"finalize": "(key, text) => 'f' + text", "limit": 2, "out": {"reduce": "totals", "db": "other"}};
    let job = job("emit(1, 'n')", "(key, values) => `(${values})`", options);
    let output = Output::Collection { mode: Mode::Reduce, database: Some("other".into()), collection: "totals".into() };
    assert_eq!((job.output(), job.limit()), (&output, Some(2)));
    let machine = host();
    let mut merger = job.merger(&machine);
    merger.add_documents(&Doc::EMPTY.as_bytes().repeat(2)).unwrap();
    let fresh = read_all(merger.finish().unwrap()).unwrap();
    let stored = bson::rawdoc! {"_id": 1, "value": "old", "other": 1};
    let replacements = job.reduce_into(&[((&stored).into(), Doc::trusted(&fresh))], &host()).unwrap();
    assert_eq!(pairs(&replacements), [(bson!(1), bson!("f(old,f(n,n))"))]);
}

#[test]
fn many_rows_on_many_workers_and_shards_agree_with_a_plain_map() {
    let documents = numbered(80_000);
    let shards = [table(&documents[..79_000]), table(&documents[79_000..])];
    let mut host = host();
    host.workers = Workers::pool();
    let map = "emit((this._id % 37).toString(16), this.down)";
    let greatest = "(key, values) => Math.max.apply(null, values)";
    for (reduce, fold) in [
        (SUM, (|a, b| a + b) as fn(f64, f64) -> f64),
        (greatest, f64::max),
        ("(key, values) => values.length", |a, _| a + 1.0),
    ] {
        let mut expected = BTreeMap::new();
        for id in 0..80_000 {
            let folded = expected.entry(format!("{:x}", id % 37)).or_insert(0.0);
            *folded = fold(*folded, f64::from(80_000 - id));
        }
        let expected: Vec<_> = expected.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        assert_eq!(run_on(&host, &job(map, reduce, doc! {}), &shards).unwrap(), expected);
    }
}

#[test]
fn bad_commands_are_refused() {
    for (options, code) in [
        (doc! {"map": 5}, 2),
        (doc! {"map": null}, 40414),
        (doc! {"limit": 0}, 15958),
        (doc! {"limit": -1}, 15958),
        (doc! {"limit": "a"}, 14),
        (doc! {"query": 5}, 14),
        (doc! {"unheard": 1}, 40415),
        (doc! {"out": {"inline": 0}}, 2),
        (doc! {"out": {"merge": "a", "reduce": "a"}}, 2),
        (doc! {"collation": {"locale": "fr"}}, 238),
    ] {
        assert_eq!(parse("emit(1, 1)", SUM, options.clone()).err().map(|error| error.code.0), Some(code), "{options}");
    }
}
