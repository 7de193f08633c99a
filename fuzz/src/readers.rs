//! Every way to read a verified segment or table. A forged index or bound may make a reader fail, but never panic.

use std::hint::black_box;
use std::ops::Bound;

use stipple_document::{Doc, Docs, Key, KeyRange, Path, Value};
use stipple_store::{BLOCK_ROWS, Layout, Part, Resolved, Result, Row, Segment, Store, Table, content_hash};

const PATHS: [&str; 5] = ["_id", "a", "b", "b.c", "loc"];

/// A few bytes can describe a million equal rows, which take long to read and reach no more code.
pub fn is_small(segment: &Segment) -> bool {
    segment.rows() <= 2 * BLOCK_ROWS + 1 && segment.bson_bytes() <= 64 << 10
}

/// The first, middle and last.
fn some_rows(segment: &Segment) -> impl Iterator<Item = usize> + use<> {
    (0..segment.rows()).step_by((segment.rows().saturating_sub(1) / 2).max(1))
}

pub fn read_segment(segment: &Segment, layout: &Layout) {
    let mut documents = Vec::new();
    for block in 0..segment.blocks() {
        segment.write_run(segment.block_rows(block), &mut documents).expect("the rows were verified");
        segment.shape_ids(segment.block_rows(block), &mut [0; BLOCK_ROWS]).expect("the rows were verified");
    }
    assert_eq!(documents.len() as u64, segment.bson_bytes());
    for (row, expected) in
        Docs::trusted(&documents).enumerate().filter(|(row, _)| some_rows(segment).any(|r| r == *row))
    {
        let mut alone = Vec::new();
        segment.write_document(row, &mut alone).expect("the rows were verified");
        assert_eq!(alone, expected.as_bytes());
        _ = read_columns(segment, row);
        _ = read_indexes(segment, expected);
    }
    _ = read_boxes(segment, layout);
}

fn read_columns(segment: &Segment, row: usize) -> Result<()> {
    let (shape, block) = (&segment.shapes()[segment.shape_of(row)?], row / BLOCK_ROWS);
    for path in PATHS {
        let columns = match shape.resolve(path) {
            Resolved::Column(column) => vec![column],
            Resolved::Array(columns) | Resolved::Document(columns) => columns.to_vec(),
            Resolved::Missing | Resolved::Complex => continue,
        };
        for column in columns.into_iter().map(|column| segment.column(column)) {
            black_box(Key::of(column.value(row, &mut [0; 12])?));
            if column.kind().is_number() && column.dictionary_len() == 0 {
                black_box((column.bounds_f64(block), column.has_nan(block), column.get_f64(row)?));
                column.decode_f64(segment.block_rows(block), &mut [0.0; BLOCK_ROWS])?;
            }
        }
    }
    Ok(())
}

fn read_indexes(segment: &Segment, document: Doc) -> Result<()> {
    for index in PATHS.iter().filter_map(|&path| segment.index(&Path::new(path))) {
        for value in document.values().take(3) {
            index.rows(Bound::Included(value), Bound::Included(value))?.append_to(&mut Vec::new())?;
            black_box(index.rows(Bound::Excluded(value), Bound::Excluded(Value::MAX_KEY))?.len());
        }
    }
    Ok(())
}

fn read_boxes(segment: &Segment, layout: &Layout) -> Result<()> {
    let Some(spatial) = segment.spatial(layout) else { return Ok(()) };
    black_box((spatial.bounds(), spatial.tree().iter().count()));
    for block in 0..segment.blocks() {
        black_box(spatial.block_box(block));
        let runs = segment.run_boxes(block)?;
        for run in 0..runs.len() {
            black_box((runs.get(run), segment.row_boxes(block, run)?.map(|rows| rows.get(rows.len() - 1))));
        }
    }
    Ok(())
}

/// Reads each table, deletes from it, and merges what is left.
pub fn use_store(store: &Store) {
    for (id, table) in store.tables() {
        _ = read_table(&table);
        let mut edit = store.edit();
        if delete_some(edit.table_mut(id).unwrap()).is_ok() {
            edit.commit().unwrap();
        }
    }
    (0..3).for_each(|_| _ = store.tick().unwrap());
    while let Some(merge) = store.plan_reclaim(u64::MAX).or_else(|| store.plan_merge()) {
        let Ok(merged) = merge.run() else { break };
        assert!(store.commit_merge(merged).unwrap());
    }
}

fn read_table(table: &Table) -> Result<()> {
    black_box(table.stats());
    for (part, segment) in table.parts().iter().map(Part::segment).enumerate() {
        for row in some_rows(segment) {
            let mut document = Vec::new();
            table.write_document(Row::Segment { part, row }, &mut document)?;
            black_box(table.find_identity(Doc::trusted(&document))?);
            black_box(table.existing_ids(&Doc::trusted(&document).values().collect::<Vec<_>>())?);
        }
    }
    let plan = stipple_store::SurveyPlan { chunk_bytes: 100, grain_bytes: 10, pieces_max: 50 };
    black_box(table.survey(&[KeyRange::all()], plan)?);
    for exported in table.export()? {
        let bytes = exported.segment.read(0, usize::MAX)?;
        assert_eq!(content_hash(&bytes), exported.hash);
    }
    for bytes in table.extraction(&[KeyRange { start: Key::MIN, end: Key::of(Value::MAX_KEY) }]) {
        Segment::from_bytes(bytes?).and_then(|copy| copy.verify()).expect("a copy of verified rows is sound");
    }
    Ok(())
}

fn delete_some(table: &mut Table) -> Result<()> {
    for part in 0..table.parts().len() {
        if table.parts()[part].live_rows() > 0 && table.parts()[part].is_live(0) {
            table.delete_row(Row::Segment { part, row: 0 })?;
        }
    }
    table.delete_ranges(&[KeyRange { start: Key::of(Value::NULL), end: Key::of(Doc::EMPTY.as_value()) }]).map(drop)
}
