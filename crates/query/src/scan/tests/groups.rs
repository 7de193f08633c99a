//! The group kernels.

use stipple_document::{Key, Path, Writer};

use super::*;
use crate::scan::group;
use crate::scan::numeric::{self, Binary, Fold, Formula, Plan, Unary};
use crate::{GroupSpec, Groups};

fn expression(random: &mut Rng, depth: u32) -> Bson {
    let leaves = bson!(["$n", "$n", "$d", "$d", "$l", "$o.x", { "$arrayElemAt": [{ "$ifNull": ["$none", [1]] }, 0] }, 3, 0.5, 2i64]);
    match random.u8(..if depth == 0 { 1 } else { 4 }) {
        0 => pick(random, leaves.as_array().unwrap()),
        1 => bson!({ pick(random, &["$floor", "$ceil", "$abs", "$trunc"]): [expression(random, depth - 1)] }),
        2 => {
            bson!({ pick(random, &["$divide", "$mod"]): [expression(random, depth - 1), pick(random, &[bson!(4), bson!(0.25)])] })
        }
        _ => {
            bson!({ pick(random, &["$add", "$subtract", "$multiply"]): [expression(random, depth - 1), expression(random, 0)] })
        }
    }
}

#[test]
fn groups_agree_with_the_general_evaluator() {
    let answered = std::cell::Cell::new(0);
    for_filters(60, |fixture, filter, matching| {
        let random = &mut fixture.random;
        let any = |random: &mut Rng| {
            let plain = bson!(["$s", "$t", "$b", "$n", "$d", "$l", "$absent", null, "word", 1]);
            if random.u8(..3) == 0 { expression(random, 2) } else { pick(random, plain.as_array().unwrap()) }
        };
        let key = if random.bool() { any(random) } else { bson!({ "a": "$n", "b": { "$ifNull": [any(random), 0] } }) };
        let mut spec = doc! { "_id": key };
        for name in ["p", "q"] {
            spec.insert(name, doc! { pick(random, &["$sum", "$avg", "$min", "$max"]): any(random) });
        }
        let spec = GroupSpec::parse(encode(spec).as_doc(), &Scope::EMPTY).unwrap();
        // Equal numbers of different types may stand for each other, so results are compared as keys.
        let written = |groups: &Groups, position| {
            let mut writer = Writer::new();
            groups.write(&spec, position, &mut writer).unwrap();
            Key::of(writer.finish().as_doc().as_value())
        };
        let sorted = |mut keys: Vec<Key>| {
            keys.sort();
            keys
        };
        let mut expected = Groups::new(&spec);
        let expected = matching.iter().try_for_each(|doc| expected.add(&spec, doc.as_doc())).map(|()| expected);
        let expected = expected.map(|groups| (0..groups.len()).map(|position| written(&groups, position)).collect());
        let found = group(&fixture.table, filter, &spec, &fixture.budget).map(|mut groups| {
            std::iter::from_fn(|| groups.pop().unwrap().map(|(groups, position)| written(groups, position))).collect()
        });
        answered.set(answered.get() + usize::from(expected.is_ok()));
        assert!(found.ok().map(sorted) == expected.ok().map(sorted), "{spec:?} {filter:?}");
    });
    assert!(answered.get() > 400);
}

#[test]
fn numeric_groups_and_their_leftovers_hold_every_match_once() {
    let field = |name| Box::new(Formula::Field(Path::new(name)));
    let quotient = Formula::Binary(Binary::Divide, field("d"), Box::new(Formula::Constant(8.0)));
    let plan = Plan {
        condition: Some(Formula::Binary(Binary::Less, field("n"), Box::new(Formula::Constant(15.0)))),
        key: Formula::Unary(Unary::Floor, Box::new(quotient)),
        folds: vec![(Fold::Sum, Formula::Constant(2.0)), (Fold::Sum, *field("n")), (Fold::Min, *field("n"))],
    };
    for_filters(10, |fixture, filter, matching| {
        fixture.workers.memory().set_stage_bytes_max(usize::MAX);
        let groups = parking_lot::Mutex::new(Vec::new());
        let take = |group| {
            groups.lock().push(group);
            Ok(())
        };
        let leftover = numeric::group(&fixture.table, filter, &plan, &fixture.budget, &take).unwrap();
        let groups = groups.into_inner();
        let mut left = std::collections::BTreeSet::new();
        for morsel in 0..leftover.len() {
            let visit = |values: &[Option<stipple_document::Value>]| {
                let id = values[0].unwrap().to_i64().unwrap();
                let place = matching.binary_search_by_key(&Some(id), |doc| doc.as_doc().id().unwrap().to_i64());
                let doc = matching[place.unwrap()].as_doc();
                assert!(left.insert(id) && values[1..] == [doc.get("d"), doc.get("s")]);
                Ok(())
            };
            leftover.visit_fields(morsel, &["_id", "d", "s"], visit).unwrap();
        }
        let canonical = |number: f64| if number.is_nan() { u64::MAX } else { (number + 0.0).to_bits() };
        let mut expected = std::collections::BTreeMap::new();
        for doc in
            matching.iter().map(DocBuf::as_doc).filter(|doc| !left.contains(&doc.id().unwrap().to_i64().unwrap()))
        {
            let [n, d] = ["n", "d"].map(|name| doc.get(name).unwrap().to_f64().unwrap());
            if n < 15.0 {
                let folded = expected.entry(canonical((d / 8.0).floor())).or_insert(vec![0.0, 0.0, n]);
                *folded = vec![folded[0] + 2.0, folded[1] + n, folded[2].min(n)];
            }
        }
        assert_eq!(groups.len(), expected.len());
        assert_eq!(
            groups
                .into_iter()
                .map(|group| (canonical(group.key), group.folded))
                .collect::<std::collections::BTreeMap<_, _>>(),
            expected
        );
    });
}
