//! A write takes effect once, however its attempts are timed.

use std::time::Duration;

use bson::rawdoc;
use futures_util::future::{join, join_all};
use stipple_document::Code;
use stipple_document::columns::{Column, Columns};
use stipple_proto::shard_request::Kind;
use stipple_proto::shard_response::Kind as Answer;
use stipple_proto::{RecallRequest, WriteRequest, WriteStatement};
use stipple_rpc::Error;
use tokio::time::sleep;

use super::cluster::*;

#[tokio::test(start_paused = true)]
async fn a_retry_gets_its_first_answer_after_a_failover_and_a_migration() {
    let cluster = Cluster::start(1).await;
    let documents = counters((0..3000).chain([5]));
    let inserted = cluster.insert(&retry(1, 1), &documents).await;
    assert_eq!((inserted.inserted, inserted.outcomes[0].id), (3000, 3000));
    let bump = increment(rawdoc! { "_id": 1500 });
    let first = cluster.run(&retry(2, 1), 1500, &bump).await.unwrap();
    assert_eq!(number(&first.document, "n"), 1);

    cluster.restart(cluster.leader(1).await, Duration::from_secs(3)).await;
    assert_eq!(cluster.run(&retry(2, 1), 1500, &bump).await.unwrap(), first);
    assert!(cluster.migrate(&cluster.plan(&[1])).await);
    assert_eq!(cluster.run(&retry(2, 1), 1500, &bump).await.unwrap(), first);
    assert_eq!(cluster.insert(&retry(1, 1), &documents).await, inserted);

    assert_eq!(number(&cluster.run(&retry(2, 2), 1500, &bump).await.unwrap().document, "n"), 2);
    let late = cluster.run(&retry(2, 1), 1500, &bump).await;
    assert!(matches!(late, Err(Error::Failure { code, .. }) if code == Code::TransactionTooOld.0));
}

#[tokio::test(start_paused = true)]
async fn columns_that_are_sent_again_get_their_first_answer_from_a_new_leader_and_a_new_owner() {
    let cluster = Cluster::start(5).await;
    cluster.insert(&retry(1, 1), &counters([1007])).await;
    let columns = Columns::default()
        .with("_id", Column::Int64((1000..2000).collect()))
        .with("long enough for these rows to be a segment", Column::Bool(vec![true; 1000]));
    let columns = bytes::Bytes::copy_from_slice(columns.encode().unwrap().as_bytes());
    let send = async |txn_number| {
        let retry = Some(retry(2, txn_number));
        let request = WriteRequest { retry, columns: columns.clone(), skips_duplicates: true, ..Default::default() };
        let attempt = async |routes: Routes| cluster.write(routes.owner(1000), &routes, request.clone()).await;
        let response = cluster.routed(attempt).await.unwrap();
        (response.inserted, response.skipped, response.outcomes.len())
    };
    assert_eq!(send(1).await, (999, 1, 0));
    cluster.restart(cluster.leader(cluster.routes().owner(1000)).await, Duration::from_secs(3)).await;
    assert_eq!(send(1).await, (999, 1, 0));
    assert!(cluster.migrate(&cluster.plan(&[1])).await);
    assert_eq!(send(1).await, (999, 1, 0));
    assert_eq!(send(2).await, (0, 1000, 0));
    assert_eq!(cluster.find(rawdoc! {}).await.len(), 1000);
}

#[tokio::test(start_paused = true)]
async fn writes_in_flight_see_each_other_and_twin_attempts_apply_once() {
    let cluster = Cluster::start(2).await;
    cluster.insert(&retry(0, 1), &counters([1])).await;
    let bump = increment(rawdoc! { "_id": 1 });
    let retries: Vec<_> = (1..=100).flat_map(|session| [retry(session, 1), retry(session, 1)]).collect();
    let outcomes = join_all(retries.iter().map(|retry| cluster.run(retry, 1, &bump))).await;
    let mut seen: Vec<i64> = outcomes.into_iter().map(|outcome| number(&outcome.unwrap().document, "n")).collect();
    seen.sort();
    assert_eq!(seen, (1..=100).flat_map(|n| [n, n]).collect::<Vec<_>>());
}

#[tokio::test(start_paused = true)]
async fn a_miss_stays_a_miss_until_its_record_expires() {
    let cluster = Cluster::start(3).await;
    let bump = increment(rawdoc! { "_id": 1 });
    assert_eq!(cluster.run(&retry(1, 1), 1, &bump).await.unwrap().matched, 0);
    cluster.insert(&retry(2, 1), &counters([1])).await;
    assert_eq!(cluster.run(&retry(1, 1), 1, &bump).await.unwrap().matched, 0);
    sleep(Duration::from_secs(32 * 60)).await;
    cluster.insert(&retry(2, 2), &counters([2])).await;
    assert_eq!(cluster.run(&retry(1, 1), 1, &bump).await.unwrap().matched, 1);
}

#[tokio::test(start_paused = true)]
async fn a_claim_fences_earlier_attempts() {
    let cluster = Cluster::start(4).await;
    cluster.insert(&retry(0, 1), &counters([1, 2])).await;
    let write = retry(1, 1);
    let recall = async |claim| {
        let request = RecallRequest {
            collection: COLLECTION,
            ownership_version: 1,
            retry: Some(write.clone()),
            statement: 0,
            claim,
        };
        let Ok(Answer::Recalled(response)) = cluster.call(1, Kind::Recall(request)).await else { panic!() };
        response
    };
    let aimed = async |claim, id: i64| {
        let statement = WriteStatement { claim, target: bytes(rawdoc! { "_id": id }), ..increment(rawdoc! { "n": 0 }) };
        cluster.run(&write, id, &statement).await.unwrap()
    };
    assert_eq!((recall(20).await.claim, recall(10).await.claim), (20, 20));
    assert!(aimed(10, 1).await.again, "the claim was outbid");
    assert!(aimed(20, 3).await.again, "the target is not there");
    assert!(aimed(20, 1).await.again, "the miss used up the claim");
    let outcome = aimed(30, 2).await;
    assert_eq!(recall(40).await.outcome, Some(outcome));
    assert_eq!(cluster.find(rawdoc! { "n": 1 }).await.into_keys().collect::<Vec<_>>(), [2]);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_update_of_many_resumes_on_the_new_owner() {
    let cluster = Cluster::start(5).await;
    cluster.insert(&retry(0, 1), &counters(0..5000)).await;
    let (write, bump) = (retry(1, 1), WriteStatement { multi: true, ..increment(rawdoc! {}) });

    // The attempt is dropped as soon as it has proposed its first entry.
    let leader = cluster.replicas(1).into_iter().find(|replica| replica.group.leadership().is_ok()).unwrap();
    let first = WriteRequest { collection: COLLECTION, ownership_version: 1, ..request(&write, &bump) };
    assert!(futures_util::FutureExt::now_or_never(leader.write(&first)).is_none());
    sleep(Duration::from_millis(100)).await;
    assert!((1001..2000).contains(&cluster.find(rawdoc! { "n": 1 }).await.len()), "it stopped inside chunk 1");

    assert!(cluster.migrate(&cluster.plan(&[1, 3])).await);
    cluster.restart(cluster.leader(2).await, Duration::from_secs(3)).await;
    assert_eq!(join(cluster.run_many(&write, &bump), cluster.run_many(&write, &bump)).await, (5000, 5000));
    assert_eq!(cluster.find(rawdoc! { "n": 1 }).await.len(), 5000);
}

#[tokio::test(start_paused = true)]
async fn an_ordered_batch_stops_at_its_first_failure_and_a_check_changes_nothing() {
    let cluster = Cluster::start(6).await;
    cluster.insert(&retry(0, 1), &counters([3])).await;
    let documents: Vec<u8> = counters(1..6).into_iter().flat_map(|document| document.into_bytes()).collect();
    for (check_only, stored) in [(true, 1), (false, 3)] {
        let documents = documents.clone().into();
        let request =
            WriteRequest { retry: Some(retry(1, 1)), ordered: true, documents, check_only, ..Default::default() };
        let response = cluster.write(1, &cluster.routes(), request).await.unwrap();
        let error = response.outcomes[0].error.clone().unwrap();
        assert_eq!((response.inserted, response.outcomes[0].id, error.code), (2, 2, Code::DuplicateKey.0));
        assert!(error.message.contains("test.points") && error.message.contains("_id: 3"), "{}", error.message);
        assert_eq!(cluster.find(rawdoc! {}).await.len(), stored);
    }
}
