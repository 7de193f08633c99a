//! Indexes over arrays: searches against the general evaluator, and holders of keys against every document.

use stipple_document::{Key, Value};
use stipple_store::Tally;

use super::*;
use crate::scan::{KeyHolders, count};

fn element(random: &mut Rng) -> Bson {
    if random.u8(..8) == 0 { odd_value(random) } else { random.i32(0..40).into() }
}

fn list(random: &mut Rng) -> Bson {
    match pick(random, &[0, 1, 2, 3, 12, 99]) {
        99 => element(random),
        count => (0..count).map(|_| element(random)).collect(),
    }
}

/// Two segments with the indexes, one without, and a memtable.
fn table_of(random: &mut Rng, specs: &[IndexSpec]) -> (Table, Vec<DocBuf>) {
    let document = |id: i32| {
        let parts: Vec<_> =
            (0..random.u8(..3)).map(|_| doc! { pick(random, &["x", "x", "y"]): list(random) }).collect();
        let mut document =
            doc! { "_id": id, "k": random.i32(0..9), "u": random.i32(0..2000), "tags": list(random), "parts": parts };
        document.insert("at", [random.i32(0..50), random.i32(0..50)].to_vec());
        document.remove(pick(random, &["k", "u", "tags", "at", "", "", "", "", "", "", ""]));
        encode(document)
    };
    let (mut documents, layout) =
        (Vec::from_iter((0..1500).map(document)), Arc::new(Layout::new(None, specs.to_vec())));
    let mut table = Table::new(layout.clone());
    for (rows, layout) in [(0..1200, &*layout), (1200..1350, &*layout), (1350..1400, &Layout::default())] {
        let mut builder = SegmentBuilder::new();
        documents[rows].iter().for_each(|doc| builder.push(doc.as_doc()));
        table.add_segment(Segment::from_bytes(builder.finish(layout)).unwrap());
    }
    documents[1400..].iter().for_each(|doc| table.insert(doc.as_doc()));
    for deleted in documents.extract_if(.., |_| random.u8(..10) == 0) {
        assert!(table.delete(&Key::MIN, deleted.as_doc().id().unwrap()).unwrap());
    }
    (table, documents)
}

fn spec(definition: Document) -> IndexSpec {
    IndexSpec::parse(encode(definition).as_doc()).unwrap()
}

fn condition(random: &mut Rng) -> Document {
    let (path, [one, other]) = (pick(random, &["tags", "tags", "parts.x"]), [element(random), element(random)]);
    let comparison = pick(random, &["$lt", "$lte", "$gt", "$gte"]);
    match random.u8(..9) {
        0 => doc! { path: { "$eq": list(random) } },
        1 => doc! { path: { comparison: one } },
        2 => doc! { path: { "$gte": one, "$lt": other } },
        3 => doc! { path: { "$elemMatch": { "$gte": one, "$lt": other } } },
        4 => doc! { "parts": { "$elemMatch": { "x": { pick(random, &["$eq", comparison]): one } } } },
        5 => doc! { path: { pick(random, &["$in", "$all"]): [one, other] } },
        6 => doc! { "$or": [condition(random), condition(random)] },
        7 => doc! { "k": random.i32(0..9), path: { "$eq": one } },
        _ => doc! { path: { "$eq": one } },
    }
}

#[test]
fn searches_of_elements_agree_with_the_evaluator() {
    let specs = [doc! { "k": 1, "tags": 1 }, doc! { "parts.x": -1 }].map(|key| spec(doc! { "key": key }));
    for seed in 0..3 {
        let mut random = Rng::with_seed(seed);
        let (table, documents) = table_of(&mut random, &specs);
        for _ in 0..150 {
            let given = condition(&mut random);
            let filter = Filter::parse(encode(given.clone()).as_doc(), &Scope::EMPTY).unwrap();
            let expected = documents.iter().filter(|doc| filter.matches(doc.as_doc()).unwrap()).count();
            assert_eq!(count(&table, &filter, &Workers::inline()).unwrap(), expected as u64, "{given}");
        }
    }
    assert_reached(&["elements", "narrowed listing", "union"]);
}

#[test]
fn a_search_for_one_element_examines_only_its_rows() {
    let layout = Arc::new(Layout::new(None, vec![spec(doc! { "key": { "tags": 1 } })]));
    let mut table = Table::new(layout);
    (0..5000).for_each(|id| table.insert(encode(doc! { "_id": id, "tags": [id % 1000, id % 7 + 1000] }).as_doc()));
    table.seal().unwrap();
    let filter = Filter::parse(encode(doc! { "tags": 3, "_id": { "$ne": 3 } }).as_doc(), &Scope::EMPTY).unwrap();
    let (view, mut tally) = (table.counting(), Tally::default());
    assert_eq!(count(&view, &filter, &Workers::inline()).unwrap(), 4);
    view.tally(|counted| tally = counted.clone());
    assert!(tally.rows_examined <= 5 && tally.indexes[0].keys == 5, "{tally:?}");
}

#[test]
fn a_key_is_taken_just_when_a_member_has_it() {
    let specs = [
        doc! { "key": { "u": 1 }, "sparse": true },
        doc! { "key": { "k": 1, "u": -1 }, "partialFilterExpression": { "k": { "$gt": 2 } } },
        doc! { "key": { "u": 1, "tags": 1 } },
        doc! { "key": { "parts.x": 1, "u": 1 } },
        doc! { "key": { "at": "2d" } },
    ]
    .map(|definition| spec(Document::from_iter(definition.into_iter().chain(doc! { "unique": true }))));
    let mut random = Rng::with_seed(1);
    let ((table, documents), (_, others)) = (table_of(&mut random, &specs), table_of(&mut random, &[]));
    let key_of = |values: &[Value]| Vec::from_iter(values.iter().copied().map(Key::of));
    for spec in &specs {
        let (members, mut held) = (Filter::of_members(spec).unwrap(), std::collections::BTreeSet::new());
        for doc in documents.iter().map(DocBuf::as_doc).filter(|&doc| members.matches(doc).unwrap()) {
            spec.visit_keys(doc, |values| _ = held.insert(key_of(values))).unwrap();
        }
        let (holders, mut outcomes) = (KeyHolders::new(&table, spec, &members), [0, 0]);
        for doc in documents.iter().chain(&others).step_by(9) {
            let check = |values: &[Value]| {
                let is_taken = holders.is_taken(values).unwrap();
                assert_eq!(is_taken, held.contains(&key_of(values)), "{} {values:?}", spec.name);
                outcomes[usize::from(is_taken)] += 1;
            };
            spec.visit_keys(doc.as_doc(), check).unwrap();
        }
        assert!(outcomes.iter().all(|&count| count > 20), "{outcomes:?}");
    }
}
