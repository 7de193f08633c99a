//! Any document comes back byte for byte, however it is stored.

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, DateTime, Decimal128, JavaScriptCodeWithScope, RawDocumentBuf, Regex, Timestamp, bson, doc};
use bson::{oid::ObjectId, raw::cstr, rawdoc};
use futures_util::TryStreamExt;

use crate::harness::*;

fn values_of_every_type() -> Vec<Bson> {
    let pointer = rawdoc! {"p": "db.c"}.into_bytes();
    // No constructor makes the deprecated pointer: it is a string and an ObjectId under the tag 12.
    let pointer = [&[pointer.len() as u8 + 12, 0, 0, 0, 12], &pointer[5..pointer.len() - 1], &[7; 12], &[0]].concat();
    let doubles =
        [0.0, -0.0, 0.1 + 0.2, 12.34, f64::MIN_POSITIVE / 2.0, f64::INFINITY, f64::from_bits(0x7ff8_0000_0000_beef)];
    let others = [
        bson!(i32::MIN),
        bson!(i64::MAX),
        bson!(1i64),
        bson!(""),
        bson!("nul \0 and \u{1f5fa}"),
        bson!(true),
        bson!({}),
        bson!([]),
        bson!({"b": 1, "a": {"": null, "x.y": [[1.5], {"z": "deep"}]}}),
        bson!([1, 2.0, "three"]),
        Bson::Null,
        Bson::Undefined,
        Bson::MinKey,
        Bson::MaxKey,
        ObjectId::from_bytes([9; 12]).into(),
        DateTime::from_millis(-1).into(),
        Timestamp { time: u32::MAX, increment: 3 }.into(),
        "1.500".parse::<Decimal128>().unwrap().into(),
        Binary { subtype: BinarySubtype::UserDefined(0x80), bytes: vec![0, 255] }.into(),
        Binary { subtype: BinarySubtype::BinaryOld, bytes: vec![1] }.into(),
        Regex { pattern: cstr!("^a.*").into(), options: cstr!("im").into() }.into(),
        Bson::JavaScriptCode("1 + 1".into()),
        JavaScriptCodeWithScope { code: "x".into(), scope: doc! {"x": 1} }.into(),
        Bson::Symbol("symbol".into()),
        bson::Document::from_reader(&pointer[..]).unwrap()["p"].clone(),
    ];
    doubles.into_iter().map(Bson::Double).chain(others).collect()
}

#[tokio::test]
async fn every_type_and_field_order_survives_storage_and_a_move() {
    let values = values_of_every_type();
    let mut random = fastrand::Rng::with_seed(1);
    let documents = (0..12_000).map(|id| {
        // `steady` keeps one type for long runs and `mixed` never does, so both columns and leftovers are met.
        let steady = ("steady", values[id as usize * values.len() / 12_000].clone());
        let mut fields = vec![steady, ("mixed", random.choice(&values).unwrap().clone()), ("n", bson!(random.i32(..)))];
        if id % 10 == 0 {
            random.shuffle(&mut fields);
            fields.truncate(random.usize(..=3));
        }
        let mut document = doc! {"_id": id};
        document.extend(fields.into_iter().map(|(name, value)| (name.to_owned(), value)));
        RawDocumentBuf::try_from(&document).unwrap()
    });
    let mut documents: Vec<_> = documents.collect();
    documents.push(rawdoc! {"_id": 12_000, "twice": 1, "twice": "again"});
    documents.push(rawdoc! {"_id": 12_001, "large": "x".repeat((16 << 20) - 26)});
    assert_eq!(documents[12_001].as_bytes().len(), 16 << 20);

    let cluster = Cluster::shared();
    let points = ranged(&cluster.client().await, "types", "_id", &[]).await;
    let raw = points.driver().clone_with_type::<RawDocumentBuf>();
    // Large batches become segments, and small ones stay in the memtable.
    raw.insert_many(&documents[..11_900]).await.unwrap();
    for batch in documents[11_900..].chunks(10) {
        raw.insert_many(batch).await.unwrap();
    }
    for shard in ["shard1", "shard2"] {
        points.move_chunk(doc! {"_id": 0}, shard).await.unwrap();
        let stored: Vec<_> = raw.find(doc! {}).sort(doc! {"_id": 1}).await.unwrap().try_collect().await.unwrap();
        assert_eq!(stored.len(), documents.len());
        for (id, (stored, sent)) in stored.iter().zip(&documents).enumerate() {
            assert!(stored.as_bytes() == sent.as_bytes(), "document {id} changed on {shard}");
        }
    }
}
