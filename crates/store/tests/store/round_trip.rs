//! Whatever goes into a segment comes out byte for byte, by every way of reading it.

use bson::rawdoc;
use fastrand::Rng;
use stipple_document::Lookup::{Found, Missing};
use stipple_document::{DocBuf, Kind, Path, Writer};
use stipple_store::{BLOCK_ROWS, Encoding, Layout, Narrowed, Resolved, Segment, SegmentBuilder, write_kept};

use crate::samples::{arbitrary, documents_of, layout, scan, segment, sorted};

fn check(documents: &[DocBuf], layout: &Layout) {
    let segment = segment(documents, layout);
    let stored = documents_of(&segment);
    assert!(sorted(stored.clone()) == sorted(documents.to_vec()));
    assert_eq!(segment.bson_bytes(), stored.iter().map(|document| document.as_bytes().len() as u64).sum::<u64>());
    for (row, document) in stored.iter().enumerate() {
        let mut alone = Vec::new();
        segment.write_document(row, &mut alone).unwrap();
        assert_eq!((&alone[..], segment.document_bytes(row).unwrap()), (document.as_bytes(), alone.len()));
    }

    let random = &mut Rng::with_seed(documents.len() as u64);
    let (mut builder, mut selected) = (SegmentBuilder::new(), Vec::new());
    for block in 0..segment.blocks() {
        let (rows, share) = (segment.block_rows(block), random.f64().powi(2));
        let selection: Vec<u16> = (0..rows.len() as u16).filter(|_| random.f64() < share).collect();
        builder.push_rows(&segment, block, &selection).unwrap();
        selected.extend(selection.iter().map(|&offset| stored[rows.start + usize::from(offset)].clone()));

        let choice = random.u8(..);
        let keeps = |name: &[u8]| choice >> (name.last().unwrap_or(&0) % 8) & 1 == 1;
        let (mut narrow, mut expected) = (Vec::new(), Vec::new());
        let rows: Vec<u32> = selection.iter().map(|&offset| rows.start as u32 + u32::from(offset)).collect();
        Narrowed::new(&segment, &keeps).write_rows(&rows, &mut narrow).unwrap();
        for document in &selected[selected.len() - selection.len()..] {
            write_kept(document.as_doc(), &keeps, &mut expected);
        }
        assert!(narrow == expected);
        narrow.clear();
        Narrowed::new(&segment, &keeps).write_selection(block, &selection, &mut narrow).unwrap();
        assert!(narrow == expected);
    }
    assert!(sorted(documents_of(&Segment::from_bytes(builder.finish(layout)).unwrap())) == sorted(selected));
    let scattered: Vec<u32> = (0..stored.len().min(300)).map(|_| random.u32(..stored.len() as u32)).collect();
    let mut built = Vec::new();
    segment.write_rows(&scattered, &mut built).unwrap();
    assert!(built.iter().eq(scattered.iter().flat_map(|&row| stored[row as usize].as_bytes())));
    for path in ["a", "b", "a.a", "b.0", "X", "Loc"] {
        check_columns(&segment, &stored, path);
    }
}

/// What a shape says of a path, and what its columns hold, must be what the document says.
fn check_columns(segment: &Segment, stored: &[DocBuf], path: &str) {
    for (row, document) in stored.iter().enumerate() {
        let found = Path::new(path).lookup(document.as_doc());
        let (columns, values) = match (segment.shapes()[segment.shape_of(row).unwrap()].resolve(path), found) {
            (Resolved::Complex, _) | (Resolved::Missing, Missing) => continue,
            (Resolved::Column(column), Found(value)) => (vec![column], vec![value]),
            (Resolved::Array(columns), Found(value)) => {
                (columns.to_vec(), value.as_array().unwrap().values().collect())
            }
            (Resolved::Document(columns), Found(value)) => {
                (columns.to_vec(), value.as_doc().unwrap().values().collect())
            }
            disagreement => panic!("{path}: {disagreement:?}"),
        };
        assert_eq!(columns.len(), values.len());
        for (column, value) in columns.into_iter().map(|id| segment.column(id)).zip(values) {
            assert_eq!(column.value(row, &mut [0; 12]).unwrap(), value);
            let block = row / BLOCK_ROWS;
            if matches!(value.kind, Kind::Double | Kind::Int32 | Kind::Int64) {
                let (number, (min, max), mut run) = (value.to_f64().unwrap(), column.bounds_f64(block), [0.0; 20]);
                assert!(if number.is_nan() { column.has_nan(block) } else { min <= number && number <= max });
                let start = row.saturating_sub(19).max(block * BLOCK_ROWS);
                column.decode_f64(start..row + 1, &mut run).unwrap();
                assert_eq!(run[row - start].to_bits(), number.to_bits());
            } else if column.encoding() == Encoding::Text {
                let below = column.entry((column.get_i64(row).unwrap() - 1).max(0)).unwrap();
                assert!(below.as_text() <= value.as_text());
            }
        }
    }
}

#[test]
fn arbitrary_documents() {
    let layouts = [
        layout(None, &[]),
        layout(Some(rawdoc! {"b": 1, "c": 1}), &[rawdoc! {"a": 1}]),
        layout(None, &[rawdoc! {"a": "2d"}]),
    ];
    for seed in 0..120 {
        let forms = [1, 1, 2, 5, 40, 100_000][seed as usize % 6];
        check(&arbitrary(seed, forms, [1, 70, 1024, 1500, 2500][seed as usize % 5]), &layouts[seed as usize / 6 % 3]);
    }
    check(&[], &layouts[2]);
}

#[test]
fn deep_wide_and_large_documents() {
    let (mut deep, mut wide) = (Writer::new(), Writer::new());
    (0..150).for_each(|level| _ = deep.put("n", level).open_doc("a"));
    (0..150).for_each(|_| _ = deep.close());
    (0..3000).for_each(|field| _ = wide.put(format!("field{field}"), field));
    check(&[deep.finish(), wide.finish(), rawdoc! {"a": "x".repeat(3 << 20), "b": 1}.into()], &Layout::default());
}

#[test]
fn rising_numbers_cost_almost_nothing() {
    let row = |number: i64| rawdoc! {"_id": number * 3, "a": number as f64 / 4.0, "b": i64::MAX - number * 1000}.into();
    let documents: Vec<DocBuf> = (0..20_000).map(row).collect();
    check(&documents, &Layout::default());
    assert!(segment(&documents, &Layout::default()).stored_bytes() < documents.len() / 4);
}

#[test]
fn a_scan_takes_under_twelve_bytes_a_point() {
    let (documents, layout) = (scan(60_000), layout(None, &[rawdoc! {"Loc": "2d"}]));
    check(&documents[..5000], &layout);
    let bytes_per_point = segment(&documents, &layout).stored_bytes() as f64 / documents.len() as f64;
    assert!(bytes_per_point < 12.0, "{bytes_per_point}");
}

#[test]
fn free_form_members_leave_the_rest_of_a_document_in_columns() {
    // With the most names, the shapes run out before the rare ones are known.
    for names in [40, 400, 100_000] {
        let random = &mut Rng::with_seed(names);
        let document = |id: i32| {
            let mut document = Writer::new();
            document.put("_id", id).open_array("Loc").push(random.f64()).push(random.f64()).close();
            document.open_doc("a").put("a", "long ".repeat(random.usize(..150))).close();
            if random.bool() {
                document.open_doc("b").put(format!("tag{}", random.u64(..names)).as_str(), id).close();
            }
            if id % 100 == 0 {
                document.put("seldom", true);
            }
            document.finish()
        };
        let documents = Vec::from_iter((0..5000).map(document));
        let layout = layout(None, &[rawdoc! {"Loc": "2d"}, rawdoc! {"b.tag1": 1}]);
        check(&documents, &layout);
        let segment = segment(&documents, &layout);
        for (row, document) in documents_of(&segment).iter().enumerate() {
            let shape = &segment.shapes()[segment.shape_of(row).unwrap()];
            assert_eq!(shape.is_raw(), document.as_doc().get("seldom").is_some());
            assert!(shape.is_raw() || matches!(shape.resolve("a.a"), Resolved::Column(_)));
        }
    }
}

#[test]
fn a_segment_opens_however_many_shapes_its_rows_have() {
    let random = &mut Rng::with_seed(5);
    let document = |id: i32| {
        let mut document = Writer::new();
        document.put("_id", id).open_doc("b").put(format!("tag{}", random.u8(..)).as_str(), id).close();
        for field in (0..12).filter(|_| random.bool()) {
            document.put(format!("f{field}").as_str(), field);
        }
        document.finish()
    };
    check(&Vec::from_iter((0..4000).map(document)), &Layout::default());
}
