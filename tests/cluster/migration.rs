//! Chunks move while they are read and written, and no client can tell.

use std::cell::Cell;

use bson::{Document, doc};
use futures_util::TryStreamExt;

use crate::harness::*;

const RESIDENTS: i32 = 6000;
const MOVES: usize = 12;

#[tokio::test]
async fn writes_scans_and_update_many_are_exact_while_chunks_move() {
    let cluster = Cluster::shared();
    // The residents have negative ids, and the writers the rest.
    let points = ranged(&cluster.client().await, "moves", "_id", &[-4000, -2000, 3]).await;
    let residents = || doc! {"resident": true};
    points
        .driver()
        .insert_many((-RESIDENTS..0).map(|id| doc! {"_id": id, "resident": true, "visits": 0}))
        .await
        .unwrap();
    let old_cursor = points.driver().find(residents()).batch_size(100).await.unwrap();
    let writers = Writers::start(&points).await;
    let assert_each_once = |documents: &[Document]| {
        let mut found = ids(documents);
        found.sort();
        assert!(found.into_iter().eq(-RESIDENTS..0), "a scan found {} documents", documents.len());
    };

    let moving = Cell::new(true);
    let mover = async {
        for step in 0..MOVES {
            // Each chunk goes on to the next shard, and so comes back to one that held it before.
            let (chunk, lap) = (step % 4, step / 4);
            let resident = [-5000, -3000, 0, 3][chunk];
            points.move_chunk(doc! {"_id": resident}, SHARDS[(chunk + lap + 1) % 3]).await.unwrap();
            writers.make_progress().await;
        }
        moving.set(false);
    };
    let updater = async {
        let mut rounds = 0;
        while moving.get() {
            let updated = points.driver().update_many(residents(), doc! {"$inc": {"visits": 1}}).await.unwrap();
            assert_eq!(updated.modified_count, RESIDENTS as u64);
            rounds += 1;
        }
        rounds
    };
    let reader = async {
        while moving.get() {
            let cursor = points.driver().find(residents()).batch_size(500).await.unwrap();
            assert_each_once(&cursor.try_collect::<Vec<_>>().await.unwrap());
            assert_eq!(count(&points, residents()).await, RESIDENTS as u64);
        }
    };
    let ((), rounds, ()) = tokio::join!(mover, updater, reader);

    assert_eq!(writers.audit().await, Vec::<String>::new());
    assert_eq!(count(&points, doc! {"visits": rounds}).await, RESIDENTS as u64);
    let old_view: Vec<_> = old_cursor.try_collect().await.unwrap();
    assert_each_once(&old_view);
    assert!(old_view.iter().all(|document| document.get_i32("visits").unwrap() == 0));
    assert_eq!(points.stats().await.unwrap().documents, count(&points, doc! {}).await, "a donor kept what it gave");
}
