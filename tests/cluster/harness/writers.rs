//! A steady load of single writes, and the audit of it.
//!
//! Each writer inserts a numbered document and then increments its own counter, over and over. A write that fails may
//! or may not have happened, so the audit allows either; one that was acknowledged must be there exactly once.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use bson::doc;
use stipple_client::Collection;
use tokio::task::JoinHandle;

use super::{eventually, find, ids};

/// Writer `n` owns the ids that leave the remainder `n`, and the first of them is its counter.
const WRITERS: i32 = 6;

pub struct Writers {
    collection: Collection,
    stop: Arc<AtomicBool>,
    running: Vec<(Arc<AtomicUsize>, JoinHandle<Ledger>)>,
}

#[derive(Default)]
struct Ledger {
    inserted: BTreeSet<i32>,
    maybe_inserted: BTreeSet<i32>,
    increments: i32,
    maybe_increments: i32,
    errors: Vec<String>,
}

impl Writers {
    /// Writes documents marked `writer`, with ids from 0 up.
    pub async fn start(collection: &Collection) -> Self {
        let counters = (0..WRITERS).map(|writer| doc! {"_id": writer, "writer": writer, "total": 0});
        collection.driver().insert_many(counters).await.unwrap();
        let stop = Arc::new(AtomicBool::new(false));
        let running = (0..WRITERS).map(|writer| {
            let acknowledged = Arc::new(AtomicUsize::new(0));
            (acknowledged.clone(), tokio::spawn(write(collection.clone(), writer, stop.clone(), acknowledged)))
        });
        Self { collection: collection.clone(), running: running.collect(), stop }
    }

    /// Waits until every writer has had more writes acknowledged.
    pub async fn make_progress(&self) {
        for (acknowledged, _) in &self.running {
            let goal = acknowledged.load(Ordering::Relaxed) + 10;
            eventually("writes are acknowledged", async || acknowledged.load(Ordering::Relaxed) >= goal).await;
        }
    }

    /// Stops, audits the collection, and returns the errors that the writers met.
    pub async fn audit(self) -> Vec<String> {
        self.stop.store(true, Ordering::Relaxed);
        let mut errors = Vec::new();
        for (writer, (_, task)) in self.running.into_iter().enumerate() {
            let ledger = task.await.unwrap();
            let documents = find(&self.collection, doc! {"writer": writer as i32}).await;
            let (counter, documents) = documents.split_first().expect("the counter is lost");
            let total = counter.get_i32("total").unwrap();
            let allowed = ledger.increments..=ledger.increments + ledger.maybe_increments;
            assert!(allowed.contains(&total), "a counter is at {total}, not within {allowed:?}");
            let mut stored = ids(documents);
            assert!(stored.is_sorted_by(|earlier, later| earlier < later), "a document is doubled");
            stored.retain(|id| !ledger.maybe_inserted.contains(id));
            assert_eq!(stored, Vec::from_iter(ledger.inserted));
            errors.extend(ledger.errors);
        }
        errors
    }
}

async fn write(collection: Collection, writer: i32, stop: Arc<AtomicBool>, acknowledged: Arc<AtomicUsize>) -> Ledger {
    let mut ledger = Ledger::default();
    for id in (1..).map(|round| round * WRITERS + writer).take_while(|_| !stop.load(Ordering::Relaxed)) {
        match collection.driver().insert_one(doc! {"_id": id, "writer": writer}).await {
            Ok(_) => {
                ledger.inserted.insert(id);
                acknowledged.fetch_add(1, Ordering::Relaxed);
            }
            Err(error) => {
                ledger.maybe_inserted.insert(id);
                ledger.errors.push(error.to_string());
            }
        }
        match collection.driver().update_one(doc! {"_id": writer}, doc! {"$inc": {"total": 1}}).await {
            Ok(_) => ledger.increments += 1,
            Err(error) => {
                ledger.maybe_increments += 1;
                ledger.errors.push(error.to_string());
            }
        }
    }
    ledger
}
