//! Column batches against the documents that they stand for.

use bson::rawdoc;
use fastrand::Rng;
use stipple_document::columns::{Column, ColumnBatch, Columns};
use stipple_document::{Docs, Kind, Value};
use stipple_store::{Layout, Segment, SegmentBuilder, Table, encode_batch};

use crate::samples::{double, layout};

fn column(random: &mut Rng, rows: usize) -> Column {
    let (base, shift, style) = (random.i64(..) >> random.u8(..64), random.u32(..=64), random.u8(..4));
    let words = (0..rows).map(|_| base.wrapping_add(random.u64(..).unbounded_shr(shift) as i64)).collect::<Vec<_>>();
    match random.u8(..8) {
        0 => Column::Bool(words.iter().map(|word| word % 3 == 0).collect()),
        1 => Column::Int32(words.iter().map(|&word| word as i32).collect()),
        2 => Column::Int64(words),
        3 => Column::Date(words),
        4 => Column::ObjectId(words.iter().map(|&word| id(i128::from(word) << (10 * style))).collect()),
        5 | 6 => Column::Text(words.iter().map(|word| (word >> (style * 8)).to_string()).collect()),
        _ => Column::Double((0..rows).map(|_| double(random, style)).collect()),
    }
}

fn id(number: i128) -> [u8; 12] {
    *number.to_be_bytes().last_chunk().unwrap()
}

fn assert_encodes_as_its_documents(columns: &Columns, layout: &Layout) {
    let (batch, mut builder) = (columns.encode().unwrap(), SegmentBuilder::new());
    assert!(batch.is_plain());
    Docs::trusted(&batch.documents()).for_each(|document| builder.push(document));
    assert!(encode_batch(&ColumnBatch::parse(batch.as_bytes()).unwrap(), layout) == builder.finish(layout));
}

#[test]
fn a_batch_gives_the_segment_that_its_documents_give() {
    let layouts = [
        layout(None, &[]),
        layout(Some(rawdoc! {"a": 1, "b.x": 1}), &[rawdoc! {"b.x": 1, "c": -1}]),
        layout(Some(rawdoc! {"_id": "hashed"}), &[rawdoc! {"Loc": "2d"}, rawdoc! {"c": 1}]),
    ];
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let rows = random.usize(1..3000);
        let mut coordinate = || Column::Double((0..rows).map(|_| f64::from(random.i32(-9000..9000)) / 100.0).collect());
        let columns = Columns::default()
            .with("Loc", Column::Array(vec![coordinate(), coordinate()]))
            .with("_id", Column::ObjectId((0..rows as i128).map(|row| id((1 << 64) - 700 + row * 9)).collect()))
            .with("a", column(random, rows))
            .with("b", Column::Document(Columns::default().with("x", column(random, rows))))
            .with("c", Column::Array((0..random.usize(..=8)).map(|_| column(random, rows)).collect()));
        assert_encodes_as_its_documents(&columns, &layouts[seed as usize % layouts.len()]);
    }
}

#[test]
fn the_largest_plain_batches_have_a_column_for_each_value() {
    let value = || Column::Bool(vec![true, false]);
    let largest = |grown: &dyn Fn(usize) -> Columns| {
        let with_id = |size| grown(size).with("_id", Column::ObjectId(vec![id(1), id(2)]));
        let size = (1..).find(|&size| !with_id(size + 1).encode().unwrap().is_plain()).unwrap();
        assert_encodes_as_its_documents(&with_id(size), &Layout::default());
    };
    largest(&|fields| (0..fields).map(|field| (field.to_string(), value())).collect());
    largest(&|items| Columns::default().with("a", Column::Array(vec![value(); items])));
    largest(&|bytes| Columns::default().with(&"a".repeat(bytes * 10), Column::Array(vec![value(); 8])));
}

#[test]
fn ids_that_come_again_are_found_unless_their_rows_are_deleted() {
    let mut table = Table::new(layout(None, &[]));
    for residue in 0..2 {
        let ids = Column::ObjectId((0..3000).map(|row| id(row * 3 + residue)).collect());
        let batch = Columns::default().with("_id", ids).encode().unwrap();
        let bytes = encode_batch(&ColumnBatch::parse(batch.as_bytes()).unwrap(), table.layout());
        table.add_segment(Segment::from_bytes(bytes).unwrap());
    }
    let all: Vec<[u8; 12]> = (0..9500).map(id).collect();
    let all: Vec<Value> = all.iter().map(|id| Value::new(Kind::ObjectId, id)).collect();
    for &id in all[..9000].iter().step_by(21) {
        table.delete_row(table.find_id(id).unwrap().unwrap()).unwrap();
    }
    for step in [1, 2, 5, 100] {
        let numbers: Vec<usize> = (50..9500).step_by(step).collect();
        let is_stored = |number: usize| number < 9000 && number % 3 < 2 && !number.is_multiple_of(21);
        let found = table.existing_ids(&Vec::from_iter(numbers.iter().map(|&number| all[number]))).unwrap();
        assert_eq!(found, Vec::from_iter((0..numbers.len()).filter(|&place| is_stored(numbers[place]))));
    }
}
