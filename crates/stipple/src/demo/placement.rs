//! The first experiment: where the documents and chunks lie under each key.

use std::time::{Duration, Instant};

use anstream::println;
use anyhow::{Result, ensure};
use stipple_client::Client;

use super::{KEYS, Trial, table};

const SETTLE_TIME_MAX: Duration = Duration::from_secs(20);
const POLL_PAUSE: Duration = Duration::from_millis(100);

/// Leaves the balancer stopped, so that nothing moves under the later experiments.
pub async fn run(client: &Client, shards: &[String], trials: &[Trial]) -> Result<()> {
    let begun = Instant::now();
    let settled = settle(trials).await?;
    let seconds = begun.elapsed().as_secs_f64();
    client.stop_balancer().await?;
    println!("Balance: {} after {seconds:.1} s", if settled { "settled" } else { "chunks were still moving" });

    println!("\n1. Documents (and chunks) per shard, with _id as the shard key");
    let mut rows = vec![[table::heading(&["points", "key"]), shards.to_vec()].concat()];
    for trial in trials {
        for (key, collection) in KEYS.iter().zip(&trial.collections) {
            let stats = collection.stats().await?;
            let shares = shards.iter().map(|shard| stats.shards.get(shard).copied().unwrap_or_default());
            let total: u64 = shares.clone().map(|share| share.documents).sum();
            ensure!(total == trial.points as u64, "wrong answer: {} holds {total} documents", collection.namespace());
            let cells = shares.map(|share| {
                format!("{} {:>5}", table::count(share.documents as usize), format!("({})", share.chunks))
            });
            rows.push([table::count(trial.points), key.name().to_owned()].into_iter().chain(cells).collect());
        }
    }
    table::print(&rows);
    Ok(())
}

/// Waits until the balancer has nothing left to do, and says whether that came in time.
async fn settle(trials: &[Trial]) -> Result<bool> {
    let deadline = Instant::now() + SETTLE_TIME_MAX;
    for collection in trials.iter().flat_map(|trial| &trial.collections) {
        while !collection.is_balanced().await? {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            tokio::time::sleep(POLL_PAUSE).await;
        }
    }
    Ok(true)
}
