//! What a check lets through, the write that follows it can do.

use std::time::Duration;

use bson::rawdoc;
use futures_util::future::{join, join_all};
use stipple_document::Code;
use stipple_proto::{WriteRequest, WriteResponse, WriteStatement};
use tokio::time::{Instant, sleep};

use super::cluster::*;

const MOMENT: Duration = Duration::from_millis(500);

async fn check(cluster: &Cluster, write: &WriteRequest) -> WriteResponse {
    cluster.send(1, WriteRequest { check_only: true, ..write.clone() }).await.unwrap()
}

fn changing(session: u8, statement: WriteStatement) -> WriteRequest {
    WriteRequest {
        collection: COLLECTION,
        ownership_version: 1,
        ordered: true,
        ..request(&retry(session, 1), &statement)
    }
}

fn error_codes(response: &WriteResponse) -> Vec<Code> {
    response.outcomes.iter().filter_map(|outcome| Some(Code(outcome.error.as_ref()?.code))).collect()
}

#[tokio::test(start_paused = true)]
async fn rivals_for_a_checked_id_wait_and_lose_while_others_pass() {
    let cluster = Cluster::start(1).await;
    let batch = inserting(COLLECTION, &retry(1, 1), &counters(0..10));
    assert_eq!(check(&cluster, &batch).await.inserted, 10);

    let start = Instant::now();
    let upsert = WriteStatement { upsert: true, ..increment(rawdoc! { "_id": 6 }) };
    let others = [
        inserting(COLLECTION, &retry(2, 1), &counters([5])),
        changing(3, upsert),
        inserting(COLLECTION, &retry(4, 1), &counters([10])),
    ];
    let timed = async |write| (cluster.send(1, write).await.unwrap(), start.elapsed());
    let write = async {
        sleep(MOMENT).await;
        cluster.send(1, batch).await.unwrap()
    };
    let (written, others) = join(write, join_all(others.map(timed))).await;
    assert_eq!(written.inserted, 10);
    assert_eq!(error_codes(&others[0].0), [Code::DuplicateKey]);
    assert_eq!(others[1].0.outcomes[0].modified, 1);
    assert!(others[0].1 < 2 * MOMENT && others[2].1 < MOMENT);
}

#[tokio::test(start_paused = true)]
async fn no_write_spoils_a_checked_statement() {
    let spoil =
        |multi| WriteStatement { update: bytes(rawdoc! { "$set": { "n": "text" } }), multi, ..Default::default() };
    for (filter, multi) in [(rawdoc! { "_id": 1 }, false), (rawdoc! {}, false), (rawdoc! { "_id": 1 }, true)] {
        let cluster = Cluster::start(2).await;
        cluster.insert(&retry(0, 1), &counters([1])).await;
        let bump = changing(1, increment(filter));
        assert_eq!(error_codes(&check(&cluster, &bump).await), []);
        let write = async {
            sleep(MOMENT).await;
            cluster.send(1, bump).await.unwrap()
        };
        let (written, _) = join(write, cluster.send(1, changing(2, spoil(multi)))).await;
        assert_eq!(error_codes(&written), []);
        assert_eq!(cluster.find(rawdoc! { "n": "text" }).await.len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_check_never_waits_and_a_reservation_is_released_or_lapses() {
    let cluster = Cluster::start(3).await;
    let [first, second, third] = [1, 2, 3].map(|session| inserting(COLLECTION, &retry(session, 1), &counters([4, 5])));
    check(&cluster, &first).await;
    let start = Instant::now();
    let contended = check(&cluster, &WriteRequest { first_document_id: 7, ..second.clone() }).await;
    assert_eq!((contended.inserted, contended.outcomes[0].id, contended.outcomes[0].again), (0, 7, true));

    cluster.send(1, inserting(COLLECTION, &retry(1, 1), &[])).await.unwrap();
    assert_eq!(check(&cluster, &second).await.inserted, 2);
    assert!(start.elapsed() < MOMENT);

    assert_eq!(cluster.send(1, third).await.unwrap().inserted, 2);
    assert!((2..3).contains(&start.elapsed().as_secs()));
}
