//! The views, the order and the keys, against the `bson` crate and against each other.

use std::cmp::Ordering;

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Decimal128, Document, doc};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stipple_document::{Code, Doc, DocBuf, Key, Kind, Path, ShardKey, Value, Writer, key, location, order};

fn encode(document: &Document) -> DocBuf {
    DocBuf::trusted(document.to_vec().unwrap())
}

fn holder(value: &Bson) -> DocBuf {
    encode(&doc! { "v": value })
}

fn held(holder: &DocBuf) -> Value<'_> {
    holder.as_doc().get("v").unwrap()
}

fn decimal(text: &str) -> Bson {
    text.parse::<Decimal128>().unwrap().into()
}

fn value() -> impl Strategy<Value = Bson> {
    let near_limit = (0..64u32, -2..3i64, any::<bool>()).prop_map(|(bits, step, negative)| {
        (1i64 << bits).wrapping_add(step).wrapping_mul(if negative { -1 } else { 1 })
    });
    let leaf = prop_oneof![
        (-2..3).prop_map(Bson::Int32),
        near_limit.clone().prop_map(Bson::Int64),
        near_limit.clone().prop_map(|number| Bson::Double(number as f64)),
        near_limit.prop_map(|number| decimal(&number.to_string())),
        proptest::num::f64::ANY.prop_map(Bson::Double),
        any::<[u8; 16]>().prop_map(|bytes| Decimal128::from_bytes(bytes).into()),
        proptest::collection::vec(0..3u8, 0..3).prop_map(|bytes| String::from_utf8(bytes).unwrap().into()),
        proptest::collection::vec(0..2u8, 0..3)
            .prop_map(|bytes| Binary { subtype: BinarySubtype::Generic, bytes }.into()),
        (-2..3i64).prop_map(|time| bson::DateTime::from_millis(time).into()),
        (0..2u32, 0..2u32).prop_map(|(time, increment)| bson::Timestamp { time, increment }.into()),
        any::<[u8; 12]>().prop_map(|bytes| bson::oid::ObjectId::from_bytes(bytes).into()),
        proptest::sample::select(vec![Bson::Null, Bson::MinKey, Bson::MaxKey, true.into(), false.into()]),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        let fields = || proptest::collection::vec((proptest::sample::select(vec!["", "a", "ab"]), inner.clone()), 0..3);
        let document =
            || fields().prop_map(|fields| Document::from_iter(fields.into_iter().map(|(n, v)| (n.into(), v))));
        prop_oneof![
            proptest::collection::vec(inner.clone(), 0..3).prop_map(Bson::Array),
            document().prop_map(Bson::Document),
            document().prop_map(|scope| bson::JavaScriptCodeWithScope { code: "f".into(), scope }.into()),
        ]
    })
}

fn rebuild(doc: Doc, writer: &mut Writer) {
    for (name, value) in doc {
        match value.as_doc() {
            Some(inner) => rebuild(inner, writer.open_doc(name)),
            None => _ = writer.put(name, value),
        }
        if value.kind == Kind::Document {
            writer.close();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn keys_sort_as_values_do(left in value(), right in value()) {
        let (left, right) = (holder(&left), holder(&right));
        let (left, right) = (held(&left), held(&right));
        let expected = order::compare(left, right);
        prop_assert_eq!(Key::of(left).cmp(&Key::of(right)), expected);
        let [left, right] = [left, right].map(|value| {
            let mut key = Key::MIN;
            key.push_descending(value);
            key
        });
        prop_assert_eq!(right.cmp(&left), expected);
    }

    #[test]
    fn a_document_is_read_and_written_back_unchanged(value in value()) {
        let original = holder(&value);
        let mut writer = Writer::new();
        rebuild(Doc::storable(original.as_bytes()).unwrap(), &mut writer);
        prop_assert_eq!(writer.finish(), original);
    }

    #[test]
    fn damaged_bytes_are_refused_or_safe_to_read(value in value(), at: usize, byte: u8) {
        let mut bytes = holder(&value).into_bytes();
        let at = at % bytes.len();
        bytes[at] = byte;
        match Doc::storable(&bytes) {
            Ok(doc) => prop_assert!(order::compare_docs(doc, doc).is_eq() && !Key::of(doc.as_value()).is_empty()),
            Err(error) => prop_assert_eq!(error.code, Code::InvalidBSON),
        }
    }
}

#[test]
fn numbers_lie_on_one_exact_line() {
    let rising: Vec<Vec<Bson>> = vec![
        vec![f64::NAN.into(), decimal("NaN")],
        vec![f64::NEG_INFINITY.into(), decimal("-Infinity")],
        vec![decimal("-1E+400")],
        vec![i64::MIN.into(), (i64::MIN as f64).into(), decimal("-9223372036854775808")],
        vec![(i64::MIN + 1).into()],
        vec![decimal("-1E-400")],
        vec![0.into(), (-0.0).into(), decimal("0.000"), decimal("-0")],
        vec![decimal("1E-400")],
        vec![decimal("0.1")],
        vec![0.1.into()],
        vec![1.into(), 1i64.into(), 1.0.into(), decimal("1.00")],
        vec![(1i64 << 53).into(), 2f64.powi(53).into()],
        vec![decimal("9007199254740992.5")],
        vec![((1i64 << 53) + 1).into(), decimal("9007199254740993")],
        vec![i64::MAX.into()],
        vec![2f64.powi(63).into()],
        vec![decimal("1E+400")],
        vec![f64::INFINITY.into()],
    ];
    let places: Vec<_> = rising
        .iter()
        .enumerate()
        .flat_map(|(place, equal)| equal.iter().map(move |value| (place, holder(value))))
        .collect();
    for (left_place, left) in &places {
        for (right_place, right) in &places {
            let (left, right, expected) = (held(left), held(right), left_place.cmp(right_place));
            assert_eq!(order::compare(left, right), expected, "{left:?} and {right:?}");
            assert_eq!(Key::of(left).cmp(&Key::of(right)), expected, "{left:?} and {right:?}");
            assert_eq!(key::hash(left) == key::hash(right), expected == Ordering::Equal);
        }
    }
}

#[test]
fn depth_is_limited_to_200_levels() {
    let nested = |levels: usize| {
        let mut writer = Writer::new();
        (1..levels).for_each(|_| _ = writer.open_doc("a"));
        (1..levels).for_each(|_| _ = writer.close());
        writer.finish()
    };
    assert!(Doc::storable(nested(200).as_bytes()).is_ok());
    assert_eq!(Doc::storable(nested(201).as_bytes()).unwrap_err().code, Code::Overflow);
    assert_eq!(Doc::storable(nested(1_000_000).as_bytes()).unwrap_err().code, Code::Overflow);
}

#[test]
fn a_shard_key_takes_missing_as_null_and_refuses_arrays() {
    let shard_key = ShardKey::parse(encode(&doc! { "a.b": 1, "c": "hashed" }).as_doc()).unwrap();
    let key = |document| shard_key.key(encode(&document).as_doc());
    assert_eq!(key(doc! { "c": 1 }).unwrap(), key(doc! { "a": { "b": null }, "c": 1.0 }).unwrap());
    assert!(key(doc! { "a": { "b": 1 }, "c": 9 }).unwrap() < key(doc! { "a": { "b": 2 }, "c": 1 }).unwrap());
    assert_eq!(key(doc! { "a": [{ "b": 1 }] }).unwrap_err().code, Code::ShardKeyNotFound);
    assert_eq!(key(doc! { "c": [1] }).unwrap_err().code, Code::ShardKeyNotFound);
}

#[test]
fn locations_are_read_in_every_legacy_form() {
    let read = |document: Document| {
        let mut found = Vec::new();
        let document = encode(&document);
        location::visit(document.as_doc(), &Path::new("a.at"), &mut |point, _| found.push([point.x, point.y]))
            .map(|()| found)
    };
    assert_eq!(read(doc! { "a": { "at": [1, 2.5, 9] } }).unwrap(), [[1.0, 2.5]]);
    assert_eq!(read(doc! { "a": { "at": { "lon": 1, "lat": 2 } } }).unwrap(), [[1.0, 2.0]]);
    assert_eq!(read(doc! { "a": { "at": [[1, 2], { "x": 3, "y": 4 }] } }).unwrap(), [[1.0, 2.0], [3.0, 4.0]]);
    assert_eq!(read(doc! { "a": [{ "at": [1, 2] }, { "at": [3, 4] }] }).unwrap(), [[1.0, 2.0], [3.0, 4.0]]);
    assert!(read(doc! { "a": { "at": null } }).unwrap().is_empty());
    assert!(read(doc! { "a": { "at": [] } }).unwrap().is_empty());
    assert!(read(doc! { "a": { "at": [1] } }).is_err());
    assert!(read(doc! { "a": { "at": "here" } }).unwrap().is_empty());
}
