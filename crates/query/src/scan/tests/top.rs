//! Sorts with a limit.

use super::*;
use crate::Sort;

#[test]
fn top_agrees_with_a_full_sort() {
    let orders: &[&[&str]] = &[
        &["n", "d"],
        &["n", "d", "_id"],
        &["s", "t"],
        &["t", "_id"],
        &["d", "absent.too"],
        &["b", "s", "o"],
        &["s", "_id"],
        &["n", "_id"],
        &["s"],
    ];
    for_filters(45, |fixture, _, mut expected| {
        let random = &mut fixture.random;
        let one = [pick(random, &["n", "d", "d", "l", "s", "t", "o.x", "_id", "i", "w", "g", "absent"])];
        let names = if random.u8(..3) == 0 { pick(random, orders) } else { &one };
        let pattern: Document = names.iter().map(|&name| (name.to_owned(), pick(random, &[1, -1]).into())).collect();
        let sort = Sort::parse(encode(pattern.clone()).as_doc()).unwrap();
        let (skip, limit) = (pick(random, &[0, 0, 7]), pick(random, &[1, 1, 10, 10, 10, 400, 0]));
        // Parallel arrays fail a sort only if it has to look at them.
        if expected.iter().any(|doc| sort.key(doc.as_doc()).is_err()) {
            return;
        }
        expected.sort_by_cached_key(|doc| sort.key(doc.as_doc()).unwrap());
        let condition = fixture.condition_used.clone();
        let command = doc! { "find": "c", "filter": condition, "sort": pattern, "skip": skip, "limit": limit };
        let found = fixture.run(command.clone());
        assert!(
            found.iter().eq(expected.iter().skip(skip as usize).take(if limit == 0 {
                usize::MAX
            } else {
                limit as usize
            })),
            "{command}"
        );
    });
    assert_reached(&[
        "direct walk",
        "filtered walk",
        "walk under a prefix",
        "walk in part order",
        "walk given up",
        "keys read ahead",
        "few ties",
        "ties by leaders",
        "ties past the leaders",
        "built ahead",
        "sort of all",
    ]);
}
