//! Filters, indexes, skips and projections.

use stipple_document::{Doc, Docs, Key};

use super::*;
use crate::scan::{Matches, count};
use crate::{Batch, Projection};

fn by_id(mut documents: Vec<DocBuf>) -> Vec<DocBuf> {
    documents.sort_by_cached_key(|doc| Key::of(doc.as_doc().id().unwrap()));
    documents
}

#[test]
fn an_empty_table_fills_a_batch_that_has_no_bounds() {
    let (table, mut batch) = (Arc::new(Table::new(Arc::new(Layout::default()))), Batch::default());
    let mut matches = Matches::new(table, Arc::new(Filter::ALL), 0, usize::MAX);
    assert!(matches.fill(&mut batch, usize::MAX, usize::MAX, None, &Workers::inline()).unwrap() && batch.count == 0);
}

#[test]
fn an_update_leaves_a_document_of_a_small_new_table_in_its_place() {
    let (mut table, mut batch) = (Table::new(Arc::new(Layout::default())), Batch::default());
    let version = |id: i32, version: i32| encode(doc! { "_id": id, "version": version });
    for (id, number) in [(3, 1), (1, 1), (2, 1), (1, 2), (3, 2)] {
        table.put(version(id, number).as_doc()).unwrap();
    }
    let mut matches = Matches::new(Arc::new(table), Arc::new(Filter::ALL), 0, usize::MAX);
    assert!(matches.fill(&mut batch, usize::MAX, usize::MAX, None, &Workers::inline()).unwrap());
    assert!(Docs::trusted(&batch.bytes).map(Doc::to_buf).eq([version(3, 2), version(1, 2), version(2, 1)]));
}

#[test]
fn matches_and_counts_agree_with_a_full_scan() {
    for_filters(80, |fixture, filter, expected| {
        assert_eq!(count(&fixture.table, filter, &fixture.workers).unwrap(), expected.len() as u64, "{filter:?}");
        let documents_max = pick(&mut fixture.random, &[7, 1000, usize::MAX]);
        let bytes_max = pick(&mut fixture.random, &[2000, usize::MAX]);
        let (mut matches, mut found, mut done) =
            (Matches::new(fixture.table.clone(), filter.clone(), 0, usize::MAX), Vec::new(), false);
        while !done {
            let mut batch = Batch::default();
            done = matches.fill(&mut batch, documents_max, bytes_max, None, &fixture.workers).unwrap();
            assert!(batch.count <= documents_max && batch.bytes.len().saturating_sub(400) < bytes_max);
            assert_eq!(Docs::trusted(&batch.bytes).count(), batch.count);
            found.extend(Docs::trusted(&batch.bytes).map(Doc::to_buf));
        }
        assert!(by_id(found) == expected, "{filter:?}");
    });
    assert_reached(&[
        "listed ids",
        "exact listing",
        "inexact listing",
        "later path",
        "union",
        "counted listing",
        "integer set",
        "compared ids",
        "array members",
        "built in shares",
    ]);
}

#[test]
fn a_window_is_a_slice_of_the_matches_and_a_projection_has_their_fields() {
    let projections = [
        doc! { "w": 1, "at": 1 },
        doc! { "_id": 0, "n": 1 },
        doc! { "_id": 1 },
        doc! { "s": 0, "o": 0, "w": 0 },
        doc! { "o.x": 1, "i": 1, "s": 1 },
        doc! { "o.x": 0, "d": 0 },
        doc! { "s": 1, "twice": { "$literal": 2 } },
    ];
    for_filters(25, |fixture, _, matching| {
        let random = &mut fixture.random;
        let (skip, limit) = (pick(random, &[0, 0, 3, 1500]), pick(random, &[0, 1, 5, 300]));
        let (projection, condition) = (pick(random, &projections), fixture.condition_used.clone());
        let command = doc! { "find": "c", "filter": condition, "skip": skip as i64, "limit": limit as i64 };
        let whole = fixture.run(command.clone());
        let all = fixture.run(doc! { "find": "c", "filter": fixture.condition_used.clone() });
        assert!(whole.iter().eq(all.iter().skip(skip).take(if limit == 0 { usize::MAX } else { limit })), "{command}");
        assert!(by_id(all) == matching, "{command}");

        let parsed = Projection::parse(encode(projection.clone()).as_doc(), &Scope::EMPTY).unwrap();
        let projected = fixture.run(command.into_iter().chain(doc! { "projection": projection }).collect());
        assert!(projected.into_iter().eq(whole.iter().map(|doc| parsed.apply(doc.as_doc()).unwrap())), "{parsed:?}");
    });
    assert_reached(&["scan for the first"]);
}
