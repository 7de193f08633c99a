//! A model of a source, a copy that is killed at any step, and a target, against a plain map.

use std::collections::BTreeMap;

use bson::{RawDocumentBuf, rawdoc};
use proptest::prelude::*;
use stipple_document::{Kind, ValueBuf};

use super::*;

const IDS: i64 = 6;

/// By `_id` and shard key.
type Map = BTreeMap<(i64, i64), i64>;

struct Model<const MERGES: bool>;

fn number(document: Doc, name: &str) -> i64 {
    document.get(name).and_then(Value::to_i64).unwrap()
}

impl<const MERGES: bool> Encoder for Model<MERGES> {
    type Rows = Vec<((i64, i64), Option<i64>)>;
    const MERGES: bool = MERGES;
    const REMEDY: &str = "";

    fn rows(&self) -> Self::Rows {
        Vec::new()
    }

    fn put(&self, rows: &mut Self::Rows, document: Doc) -> Result<(), Misfit> {
        rows.push(((number(document, "_id"), number(document, "site")), Some(number(document, "v"))));
        Ok(())
    }

    fn remove(&self, rows: &mut Self::Rows, (Keyed::Whole(key) | Keyed::Key(key)): Keyed) {
        rows.push(((number(key, "_id"), number(key, "site")), None));
    }
}

fn translator<const MERGES: bool>() -> Translator<Model<MERGES>> {
    let is_even: Matcher = Arc::new(|document: Doc| Ok(number(document, "v") % 2 == 0));
    Translator::new(Model, Arc::new(Plan::example(rawdoc! {"site": 1}, "*")), Some(is_even))
}

fn views(documents: &[RawDocumentBuf]) -> impl Iterator<Item = Doc<'_>> {
    documents.iter().map(|document| Doc::trusted(document.as_bytes()))
}

#[derive(Clone, Debug)]
enum Step {
    Write((i64, i64), Option<i64>),
    /// Each is followed by whether a kill comes before the offset is stored.
    Events(usize, bool),
    Page(bool),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        8 => ((0..IDS, 0..2i64), prop::option::weighted(0.7, 0..100i64)).prop_map(|(key, v)| Step::Write(key, v)),
        2 => (1..8usize, any::<bool>()).prop_map(|(count, is_killed)| Step::Events(count, is_killed)),
        1 => any::<bool>().prop_map(Step::Page),
    ];
    prop::collection::vec(step, 1..80)
}

/// A target that merges also stores its offset with its rows, and so loses both to a kill.
fn check<const MERGES: bool>(mut source: Map, steps: Vec<Step>) {
    let (translator, mut log, mut target, mut token, mut next) = (translator::<MERGES>(), vec![], Map::new(), 0, 0);
    let ending = (0..IDS).map(|_| Step::Page(false)).chain([Step::Events(usize::MAX, false)]);
    let whole = |(id, site): (i64, i64), v: i64| rawdoc! {"_id": id, "site": site, "v": v};
    for step in steps.into_iter().chain(ending) {
        let (encoded, is_killed) = match step {
            Step::Write(key, value) => {
                let before = if let Some(value) = value { source.insert(key, value) } else { source.remove(&key) };
                let mut event = rawdoc! {"documentKey": {"site": key.1, "_id": key.0}};
                let operation = value.map_or("delete", |_| if before.is_some() { "update" } else { "insert" });
                event.append(bson::raw::cstr!("operationType"), operation);
                value.into_iter().for_each(|value| event.append(bson::raw::cstr!("fullDocument"), whole(key, value)));
                log.extend(before.or(value).map(|_| event));
                continue;
            }
            Step::Events(count, is_killed) => {
                let id = |id: i64| ValueBuf::from_vec(Kind::Int64, id.to_le_bytes().to_vec());
                let pending = (next < IDS).then(|| Pending { next: id(next), last: id(IDS - 1) });
                let events = &log[token..][..count.min(log.len() - token)];
                token += if is_killed { 0 } else { events.len() };
                (translator.events(views(events), pending.as_ref()), is_killed)
            }
            Step::Page(is_killed) => {
                let matching = source.iter().filter(|(key, value)| key.0 == next && *value % 2 == 0);
                let page: Vec<_> = matching.map(|(key, value)| whole(*key, *value)).collect();
                next += i64::from(!is_killed);
                (translator.page(views(&page)), is_killed)
            }
        };
        assert!(encoded.end.is_none());
        if MERGES {
            assert_eq!(encoded.rows.iter().map(|(key, _)| key).collect::<HashSet<_>>().len(), encoded.rows.len());
            assert!(encoded.overlap != Overlap::Never || encoded.rows.iter().all(|(key, _)| !target.contains_key(key)));
        }
        for (key, value) in encoded.rows.into_iter().filter(|_| !(MERGES && is_killed)) {
            if let Some(value) = value {
                target.insert(key, value)
            } else {
                target.remove(&key)
            };
        }
    }
    source.retain(|_, value| *value % 2 == 0);
    assert_eq!(target, source);
}

proptest! {
    #[test]
    fn a_target_ends_equal_to_its_source_through_any_kills(
        source in prop::collection::btree_map((0..IDS, 0..2i64), 0..100i64, 0..10),
        steps in steps(),
    ) {
        check::<true>(source.clone(), steps.clone());
        check::<false>(source, steps);
    }
}

#[test]
fn the_changes_before_an_end_are_kept_with_their_token() {
    let delete = rawdoc! {"_id": {"_data": "1"}, "operationType": "delete", "documentKey": {"site": 0, "_id": 0}};
    for (last, cause) in [
        (rawdoc! {"operationType": "drop"}, "a.b was dropped"),
        (rawdoc! {"operationType": "rename"}, "a.b was renamed"),
        (rawdoc! {"operationType": "invalidate"}, "\"invalidate\""),
        (rawdoc! {"operationType": "update", "documentKey": {"_id": 0}}, "\"update\""),
        (rawdoc! {"operationType": "delete", "documentKey": {"other": 0, "_id": 0}}, "has been sharded"),
    ] {
        let encoded = translator::<false>().events(views(&[delete.clone(), last, delete.clone()]), None);
        let (error, token) = encoded.end.unwrap();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(token.unwrap().as_bytes(), rawdoc! {"_data": "1"}.as_bytes());
        assert_eq!(encoded.rows, [((0, 0), None)]);
    }
}
