use bson::spec::BinarySubtype;
use bson::{Binary, Bson, RawDocumentBuf, bson, doc, rawdoc};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::{Docs, IndexSpec, KeyRange, ShardKey};

const ROWS: usize = 9;

/// Numbers of every span, near every edge.
fn integers() -> impl Strategy<Value = Vec<i64>> {
    let base = prop_oneof![any::<i64>(), -300..300i64, Just(i64::MAX - 9), Just(i64::MIN), Just(i32::MAX as i64 - 9)];
    let bits = prop::sample::select(vec![0, 3, 8, 9, 16, 17, 32, 33, 64]);
    (base, bits, prop::collection::vec(any::<u64>(), ROWS)).prop_map(|(base, bits, offsets)| {
        offsets.iter().map(|offset| base.wrapping_add(offset.unbounded_shr(64 - bits) as i64)).collect()
    })
}

fn plain_column() -> impl Strategy<Value = Column> {
    let id = |head: i64, tail: i64| *[head.to_be_bytes(), tail.to_be_bytes()].concat().last_chunk().unwrap();
    prop_oneof![
        integers().prop_map(|words| Column::Bool(words.iter().map(|word| word % 2 == 0).collect())),
        integers().prop_map(|words| Column::Int32(words.iter().map(|&word| word as i32).collect())),
        integers().prop_map(Column::Int64),
        integers().prop_map(Column::Date),
        prop::collection::vec("[a-é]{0,3}|a|b", ROWS).prop_map(Column::Text),
        integers().prop_map(|words| Column::Double(words.iter().map(|&word| word as f64 / 7.0).collect())),
        (integers(), integers(), 0..2i64).prop_map(move |(heads, tails, spread)| {
            Column::ObjectId(heads.iter().zip(tails).map(|(head, tail)| id(7 ^ (head * spread), tail)).collect())
        }),
    ]
}

fn named(columns: Vec<Column>) -> Columns {
    columns.into_iter().enumerate().map(|(position, column)| (format!("f{position}"), column)).collect()
}

fn any_column() -> impl Strategy<Value = Column> {
    let odd = prop::option::of(prop::sample::select(vec![Bson::Null, bson!(1), bson!([[1], {"a": "b"}])]));
    let leaf = prop_oneof![
        4 => plain_column(),
        1 => prop::collection::vec(odd, ROWS).prop_map(Column::Values),
    ];
    leaf.prop_recursive(2, 12, 3, |inner| {
        let members = || prop::collection::vec(inner.clone(), 0..3);
        prop_oneof![members().prop_map(Column::Array), members().prop_map(|fields| Column::Document(named(fields)))]
    })
}

fn written(documents: impl Iterator<Item = Document>) -> Vec<u8> {
    documents.flat_map(|document| document.to_vec().unwrap()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_batch_gives_back_its_columns_and_their_documents(
        first in plain_column(),
        others in prop::collection::vec(any_column(), 0..5),
    ) {
        let columns = named(others).with("first", first);
        let batch = ColumnBatch::parse(columns.encode().unwrap().as_bytes().to_vec()).unwrap();
        prop_assert_eq!(batch.documents(), written((0..ROWS).map(|row| columns.document(row))));
        prop_assert_eq!(batch.decode().unwrap(), columns);
    }

    #[test]
    fn a_selection_has_the_chosen_rows(
        fields in prop::collection::vec(plain_column(), 3),
        pair in prop::collection::vec(plain_column(), 0..3),
        rows in prop::collection::vec(0..ROWS as u32, 0..ROWS),
    ) {
        let columns = named(fields).with("pair", Column::Array(pair));
        let ids: Vec<[u8; 12]> = (0..ROWS as u8).map(|row| [row; 12]).collect();
        let batch = columns.encode().unwrap().with_ids(&ids);
        prop_assert!(batch.is_plain());
        let selected = ColumnBatch::parse(batch.select(&rows).into_bytes()).unwrap();
        let expected: Columns = [("_id".to_owned(), Column::ObjectId(ids))].into_iter().chain(columns).collect();
        let expected = written(rows.iter().map(|&row| expected.document(row as usize)));
        prop_assert_eq!(selected.expanded_bytes(), expected.len());
        let one_by_one = rows.iter().flat_map(|&row| batch.document(row as usize).into_bytes());
        prop_assert_eq!(&Vec::from_iter(one_by_one), &expected);
        prop_assert_eq!(selected.documents(), expected);
    }

    #[test]
    fn a_damaged_batch_is_refused_or_gives_valid_documents(
        fields in prop::collection::vec(any_column(), 1..4),
        place: prop::sample::Index,
        byte in prop_oneof![0..20u8, any::<u8>()],
    ) {
        let mut bytes = named(fields).encode().unwrap().as_bytes().to_vec();
        *place.get_mut(&mut bytes) = byte;
        if let Ok(batch) = ColumnBatch::parse(bytes) {
            let documents = batch.documents();
            let valid = Docs::trusted(&documents).filter(|document| crate::Doc::storable(document.as_bytes()).is_ok());
            prop_assert_eq!(valid.count(), batch.rows());
            prop_assert!(batch.decode().map_or(true, |columns| columns.rows() == batch.rows()));
        }
    }
}

#[test]
fn columns_take_only_the_bytes_that_their_spans_need() {
    let rows = 0..10_000;
    let columns = named(vec![
        Column::Double(vec![1.5; rows.len()]),
        Column::Int32(rows.clone().map(|row| row % 200 - 100).collect()),
        Column::Int64(rows.clone().map(|row| i64::from(row) - (1 << 50)).collect()),
        Column::ObjectId(rows.clone().map(|row| *(row as u128 * 99).to_be_bytes().last_chunk().unwrap()).collect()),
        Column::Text(rows.clone().map(|row| format!("sensor {}", row % 256)).collect()),
    ]);
    assert_eq!(columns.encode().unwrap().as_bytes().len() / rows.len(), 1 + 2 + 4 + 1);
}

#[test]
fn strings_come_back_under_codes_of_every_width_and_only_short_ones_are_plain() {
    for count in [256, 257, 65_536, 65_537] {
        let columns = named(vec![Column::Text((0..count).map(|row| row.to_string()).collect())]);
        assert_eq!(columns.encode().unwrap().decode().unwrap(), columns);
    }
    let is_plain = |name, bytes| {
        let column = Column::Text(vec![String::new(), "x".repeat(bytes)]);
        Columns::default().with(name, column).encode().unwrap().is_plain()
    };
    assert!(is_plain("a", 4096) && !is_plain("a", 4097) && !is_plain("_id", 1));

    let constant = rawdoc! {"rows": 3, "template": {"a": "same"}, "columns": [null]};
    let batch = ColumnBatch::parse(constant.into_bytes()).unwrap();
    let selected = ColumnBatch::parse(batch.select(&[0, 2]).into_bytes()).unwrap();
    assert_eq!(selected.documents(), written([doc! {"a": "same"}, doc! {"a": "same"}].into_iter()));
}

#[test]
fn rows_past_the_limits_are_split_evenly() {
    let sizes = |columns: Columns| columns.batches().unwrap().iter().map(ColumnBatch::rows).collect::<Vec<_>>();
    let many = named(vec![Column::Bool(vec![true; BATCH_ROWS_MAX + 2])]);
    assert!(many.encode().unwrap_err().message.contains("need 2"));
    assert_eq!(sizes(many), [BATCH_ROWS_MAX / 2 + 1; 2]);
    assert_eq!(sizes(named(vec![Column::Text(["a", "b", "c", "d"].map(|own| own.repeat(5 << 20)).into())])), [2, 2]);
    assert_eq!(sizes(Columns::default().with(&"x".repeat(50_000), Column::Bool(vec![true; 1000]))), [500, 500]);
    assert!(named(vec![Column::Text(vec!["x".repeat(16 << 20)])]).batches().unwrap_err().message.contains("row 0"));
}

#[test]
fn a_batch_without_ids_leaves_room_for_them() {
    // As documents, these rows are just within the limit until each gets an id.
    let batches = Columns::default().with(&"x".repeat(1010), Column::Bool(vec![true; BATCH_ROWS_MAX])).batches();
    for batch in batches.unwrap() {
        ColumnBatch::parse(batch.with_ids(&vec![[0; 12]; batch.rows()]).as_bytes()).unwrap();
    }
}

#[test]
fn a_batch_has_ids_only_if_every_row_has_one() {
    let has_ids = |name, column| Columns::default().with(name, column).encode().unwrap().has_ids();
    let gapped = || Column::Values(vec![Some(Bson::Null), None]);
    assert!(has_ids("_id", Column::Int32(vec![1, 2])) && has_ids("_id", Column::Text(vec!["a".into()])));
    assert!(has_ids("_id", Column::Document(named(vec![gapped()]))));
    assert!(!has_ids("_id", gapped()) && !has_ids("id", Column::Int32(vec![1, 2])));
}

#[test]
fn columns_that_do_not_fit_are_refused_with_the_cause() {
    let binary = |bytes: &[u8]| Binary { subtype: BinarySubtype::Generic, bytes: bytes.to_vec() };
    let coded = |codes: &[u8], strings: Bson| {
        doc! {"rows": codes.len() as i32, "template": {"a": ""}, "columns": [{"codes": binary(codes), "strings": strings}]}
    };
    let cases = [
        (doc! {"rows": 1, "template": {"a": 1, "b": 1}, "columns": [null]}, "1 for 2 values"),
        (doc! {"rows": 2, "template": {"a": 1}, "columns": [binary(&[0; 4])]}, "column 0 has 4 bytes"),
        (doc! {"rows": 1, "template": {"a": "text"}, "columns": [binary(&[])]}, "no fixed width"),
        (doc! {"rows": 2, "template": {"a": true}, "columns": [binary(&[0, 2])]}, "boolean"),
        (doc! {"rows": 2, "template": {"a": null}, "columns": [[1]]}, "lists 1 values"),
        (doc! {"rows": 1, "template": {"a": 1.5}, "columns": [{"offsets": binary(&[0])}]}, "double does not take"),
        (doc! {"rows": 1, "template": {"a": 1}, "columns": [{"offsets": binary(&[0; 4])}]}, "widths [1, 2]"),
        (doc! {"rows": 1, "template": {"a": i32::MAX}, "columns": [{"offsets": binary(&[1])}]}, "greatest int"),
        (doc! {"rows": 1, "template": {"a": 1}, "columns": [5]}, "must be binary data"),
        (doc! {"rows": BATCH_ROWS_MAX as i32 + 1, "template": {}, "columns": []}, "limit of 262144"),
        (doc! {"rows": 10_000, "template": {"a": "x".repeat(5000)}, "columns": [null]}, "limit of 48000000"),
        (coded(&[0; 100_000], bson!(["x".repeat(4000)])), "limit of 266735456"),
        (coded(&[0, 1], bson!(["a"])), "past its 1 strings"),
        (coded(&[0], bson!([1])), "an array of strings"),
        (coded(&[0], bson!("a")), "an array of strings"),
        (doc! {"rows": 1, "template": {"a": ""}, "columns": [{"codes": binary(&[0; 3])}]}, "1, 2 or 4 bytes"),
        (doc! {"rows": 1, "template": {"a": 1}, "columns": [{"codes": binary(&[0])}]}, "int does not take"),
        (doc! {"template": {}, "columns": []}, "'rows'"),
    ];
    for (batch, cause) in cases {
        let error = ColumnBatch::parse(RawDocumentBuf::try_from(&batch).unwrap().into_bytes()).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
    let uneven = named(vec![Column::Int32(vec![1]), Column::Array(vec![Column::Int32(vec![1, 2])])]);
    assert!(uneven.encode().unwrap_err().message.contains("\"f1\" has 2 rows"));
}

/// Rows along a line, of which one may have a location that does not fit.
fn located() -> impl Strategy<Value = Columns> {
    let flaw = prop::option::of((0..700usize, prop::sample::select(vec![0.5, 1000.0, f64::NAN])));
    (-100.0..100.0, -0.1..0.1, flaw, 0..6).prop_map(|(start, step, flaw, form): (f64, f64, _, _)| {
        let xs: Vec<f64> = (0..700).map(|row| start + step * f64::from(row)).collect();
        let (mut across, up) = (xs.clone(), Column::Int32((0..700).map(|row| row / 300).collect()));
        flaw.inspect(|&(row, shift)| across[row] += shift);
        let columns = named(vec![Column::Double(xs), up.clone()]).with("_id", Column::Int64((0..700).collect()));
        let columns = columns.with("name", Column::Text((0..700).map(|row| "n".repeat(row % 5)).collect()));
        match form {
            0 => columns,
            1 => columns.with("at", Column::Double(across)),
            2 => columns.with("at", Column::Document(named(vec![Column::Double(across), up]))),
            _ => columns.with("at", Column::Array(vec![Column::Double(across), up])),
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Default::default() })]

    #[test]
    fn runs_hold_the_keys_of_their_documents(
        columns in located(),
        pattern in prop::sample::select(vec![
            rawdoc! {"at": "2d"}, rawdoc! {"at": 1}, rawdoc! {"at.f0": 1}, rawdoc! {"f1": 1, "f0": "hashed"},
            rawdoc! {"_id": "hashed"}, rawdoc! {"absent": 1, "_id": 1}, rawdoc! {"name": 1, "f1": 1},
            rawdoc! {"f1": 1, "name": "hashed"},
        ]),
    ) {
        let (batch, shard_key) = (columns.encode().unwrap(), ShardKey::parse((&pattern).into()).unwrap());
        let runs = batch.decide_runs(Some(&shard_key), |range| Some(range.clone()).filter(|it| *it != KeyRange::all()));
        prop_assert!(runs.iter().flat_map(|(rows, _)| rows.clone()).eq(0..batch.rows()));
        let mut keys = batch.keys(&shard_key);
        for (rows, range) in runs {
            for row in rows {
                let key = shard_key.key(batch.document(row).as_doc());
                prop_assert_eq!(&keys.key(row), &key);
                prop_assert!(range.as_ref().is_none_or(|range| range.contains(&key.unwrap())));
            }
        }
    }

    #[test]
    fn a_batch_fits_an_index_just_when_its_documents_do(columns in located(), has_coordinates: bool) {
        let mut definition = rawdoc! {"key": {"at": "2d"}};
        if has_coordinates {
            definition.append(bson::cstr!("coordinates"), rawdoc! {"fields": ["f0", "f1"]});
        }
        let (batch, index) = (columns.encode().unwrap(), IndexSpec::parse((&definition).into()).unwrap());
        let all_fit = (0..batch.rows()).all(|row| index.check(batch.document(row).as_doc()).is_ok());
        // A lone number is no location, and is left to the check of each document.
        let is_lone_number = batch.template().get("at").is_some_and(|at| at.kind.is_number());
        prop_assert_eq!(batch.fits(&index), all_fit && !is_lone_number);
    }
}
