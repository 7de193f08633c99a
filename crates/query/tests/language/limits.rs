//! What MongoDB cannot be asked: refusals, bounds on what a request can build, and upserts under a shard key.

use stipple_document::{Code, Doc, DocBuf, Path, Result, ShardKey, Writer, location};
use stipple_query::{Filter, Projection, Query, Scope, Update};

use crate::cluster::Cluster;
use crate::notation::{doc, value};
use crate::updated;

fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, code: Code, named: &str) {
    let error = outcome.unwrap_err();
    assert!(error.code == code && error.message.contains(named), "{error:?}");
}

fn upserted(update: &str, filter: &Filter, shard_key: Option<&ShardKey>) -> Result<DocBuf> {
    Update::parse(value(update).as_value(), Doc::EMPTY, &Scope::EMPTY)?.upsert(
        filter,
        shard_key,
        &Default::default,
        || 5.into(),
    )
}

#[test]
fn what_is_missing_is_refused_by_name() {
    for (options, named) in [
        ("filter: {$where: \"x\"}", "$where"),
        ("filter: {$text: {$search: \"x\"}}", "$text"),
        ("filter: {$jsonSchema: {encrypt: {}}}", "encrypt"),
    ] {
        assert_refused(Query::parse(doc(&format!("{{find: \"c\", {options}}}")).as_doc()), Code::NotImplemented, named);
    }
}

#[test]
fn contradictory_options_bad_ids_and_bad_locations_are_refused() {
    assert_refused(
        Query::parse(doc("{geoNear: \"c\", near: [0, 0], num: 1, limit: 2}").as_doc()),
        Code::BadValue,
        "limit",
    );
    assert_refused(Query::parse(doc("{find: \"c\", allowDiskUse: 1}").as_doc()), Code::TypeMismatch, "allowDiskUse");
    let upsert = |id| upserted(&format!("{{$set: {{_id: {id}}}}}"), &Filter::ALL, None);
    assert_refused(upsert("{b: [{$a: 1}]}"), Code::DollarPrefixedFieldName, "$a");
    assert!(upsert("{$ref: \"a\", $id: 1}").is_ok());
    for (given, code) in [("[1]", 13068), ("[[1, 2], [1]]", 13068), ("[1, \"a\"]", 13026), ("[[1, 2], 5]", 16804)] {
        let document = doc(&format!("{{p: {given}}}"));
        assert_refused(location::visit(document.as_doc(), &Path::new("p"), &mut |_, _| {}), Code(code), "pair");
    }
}

#[test]
fn results_cannot_outgrow_a_document() {
    let mut large = Writer::new();
    large.put("_id", 1).put("s", "x".repeat(9 << 20));
    let large = large.finish();
    for projection in ["{a: [\"$s\", \"$s\"]}", "{a: {$concat: [\"$s\", \"$s\"]}}", "{a: \"$s\", s: 1}"] {
        let projection = Projection::parse(doc(projection).as_doc(), &Scope::EMPTY).unwrap();
        assert_refused(projection.apply(large.as_doc()).map(drop), Code::BSONObjectTooLarge, "limit");
    }
    let padding = updated(value("{$set: {a.1400000: 1, b.1400000: 1}}").as_value(), doc("{a: [], b: []}").as_doc());
    assert_refused(padding.map(drop), Code::BSONObjectTooLarge, "limit");
}

#[test]
fn results_cannot_nest_without_end() {
    let set =
        |parts| updated(value(&format!("{{$set: {{{}: [1]}}}}", vec!["a"; parts].join("."))).as_value(), Doc::EMPTY);
    assert!(set(199).is_ok());
    assert_refused(set(200), Code::Overflow, "200");
    assert_refused(set(100_000), Code::Overflow, "200");
    let cluster = Cluster::new(&[doc("{_id: 1}")], None, 1, |_| 0);
    for stage in ["{$project: {a: \"$$ROOT\"}}", "{$group: {_id: \"$$ROOT\"}}"] {
        let command = doc(&format!("{{aggregate: \"c\", pipeline: [{}]}}", stage.repeat(300)));
        assert_refused(cluster.run(command.as_doc(), 1), Code::Overflow, "200");
    }
}

#[test]
fn a_replacement_is_inserted_with_a_new_id_and_the_filters_shard_key() {
    let shard_key = ShardKey::parse(doc("{k.a: 1}").as_doc()).unwrap();
    let filter = Filter::parse(doc("{k.a: 7, other: 1}").as_doc(), &Scope::EMPTY).unwrap();
    assert_eq!(upserted("{v: 2}", &filter, Some(&shard_key)), Ok(doc("{_id: 5, v: 2, k: {a: 7}}")));
}
