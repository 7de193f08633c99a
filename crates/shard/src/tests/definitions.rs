//! Definitions that are refused, late or dropped, and the sizes that the config server asks for.

use bson::rawdoc;
use stipple_document::Code;
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{DropRequest, KeyRange, ShardOwnership, SurveyRequest, WriteStatement};
use stipple_rpc::Error;

use super::cluster::*;

#[tokio::test(start_paused = true)]
async fn a_2d_index_is_checked_against_old_and_new_documents() {
    let cluster = Cluster::start(1).await;
    let index = [rawdoc! { "key": { "place": "2d" } }];
    let far = [rawdoc! { "_id": 5000_i64, "place": [500, 0] }];
    let near: Vec<_> = (0..2000_i64).map(|id| rawdoc! { "_id": id, "place": [id % 90, 1] }).collect();
    cluster.insert(&retry(1, 1), &[&near[..], &far].concat()).await;
    let refused = cluster.define(1, 2, &index, None).await;
    assert_eq!(refused.refusal.as_ref().unwrap().code, 13027);

    let delete = WriteStatement { filter: bytes(rawdoc! { "_id": 5000 }), ..Default::default() };
    assert_eq!(cluster.run(&retry(1, 2), 5000, &delete).await.unwrap().matched, 1);
    assert_eq!(cluster.define(1, 2, &index, None).await, refused, "a refused version stays refused");
    assert_eq!(cluster.define(1, 4, &index, None).await.refusal, None);
    assert_eq!(cluster.define(1, 3, &[], None).await.refusal, None, "an older version is ignored");

    assert_eq!(cluster.insert(&retry(1, 3), &far).await.outcomes[0].error.as_ref().unwrap().code, 13027);
    let update = bytes(rawdoc! { "$set": { "place": [0, 500] } });
    let leave = WriteStatement { update, ..increment(rawdoc! { "_id": 1 }) };
    assert_eq!(cluster.run(&retry(1, 4), 1, &leave).await.unwrap().error.unwrap().code, 13027);
}

#[tokio::test(start_paused = true)]
async fn keys_are_not_taken_from_documents_and_a_dropped_id_stays_gone() {
    let cluster = Cluster::start(2).await;
    cluster.insert(&retry(1, 1), &counters([1])).await;
    let response = cluster.define(1, 2, &[], Some(ShardOwnership { version: 2, ranges: Vec::new() })).await;
    assert!(response.not_empty && response.refusal.unwrap().code == Code::IllegalOperation.0);

    for shard in SHARDS {
        cluster.call(shard, Kind::Drop(DropRequest { collection: COLLECTION })).await.unwrap();
        cluster.define(shard, 3, &[], Some(ShardOwnership { version: 3, ranges: vec![KeyRange::default()] })).await;
        for version in [1, 3] {
            assert_eq!(cluster.read(shard, version, &rawdoc! {}, 0).await, Err(Error::Stale));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_survey_cuts_only_the_chunks_that_are_too_large() {
    let cluster = Cluster::start(3).await;
    cluster.insert(&retry(1, 1), &counters((0..2000).chain(3000..3100))).await;
    let chunks = cluster.plan(&[1, 3]).ranges;
    let request = SurveyRequest {
        collection: COLLECTION,
        chunks: chunks.clone(),
        chunk_bytes_max: 10_000,
        grain_bytes: 100,
        pieces_max: 100,
    };
    let Ok(Answer::Survey(survey)) = cluster.call(1, Kind::Survey(request)).await else { panic!() };
    let (small, large) = survey.pieces.split_last().unwrap();
    assert_eq!((&large[0].start, &small.start), (&chunks[0].start, &chunks[1].start));
    assert!(large.len() >= 3 && large.iter().all(|piece| piece.start < chunks[0].end && piece.bson_bytes <= 10_000));
    let documents = large.iter().map(|piece| piece.bson_bytes).sum::<u64>() / counters([0])[0].as_bytes().len() as u64;
    assert!((900..1100).contains(&documents));
}
