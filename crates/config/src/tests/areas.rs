//! Sharing out and balancing under a spatial key, against real shards.

use std::ops::Range;
use std::time::Duration;

use bson::rawdoc;
use stipple_proto::Presplit;
use stipple_proto::config_request::Kind;
use tokio::time::sleep;

use super::cluster::{Cluster, POINTS, location};

const SHARDS: Range<u32> = 1..5;

async fn sharded() -> Cluster {
    let cluster = Cluster::start(&[&[1], &[2], &[3], &[4], &[5]]).await;
    cluster.shard(POINTS, rawdoc! { "at": "2d" }).await;
    cluster
}

impl Cluster {
    /// Announces as many documents as `ids`, at the locations of these ids.
    async fn presplit(&self, ids: Range<i32>) {
        let (documents, sample) = (ids.len() as u64, ids.step_by(7).flat_map(location).collect());
        self.ask(Kind::Presplit(Presplit { namespace: POINTS.into(), request_id: self.fresh_id(), sample, documents }))
            .await;
    }

    /// Takes long enough for the balancer to see every step.
    async fn load_slowly(&self, ids: Range<i32>) {
        for start in ids.step_by(2000) {
            self.insert(POINTS, start..start + 2000).await;
            sleep(Duration::from_secs(5)).await;
        }
    }

    async fn ownership_versions(&self) -> Vec<u64> {
        let routes = self.routes(POINTS).await;
        SHARDS.map(|shard| routes.shard_version(shard)).collect()
    }

    async fn runs(&self) -> usize {
        self.routes(POINTS).await.chunks.runs.len()
    }

    /// The gap between the fullest shard and the emptiest, in hundredths of the mean.
    async fn gap_percent(&self) -> u64 {
        let counts: Vec<_> = self.status().await.groups[1..].iter().map(|group| group.documents).collect();
        let gap = counts.iter().max().unwrap() - counts.iter().min().unwrap();
        gap * 100 * counts.len() as u64 / counts.iter().sum::<u64>()
    }
}

#[tokio::test(start_paused = true)]
async fn loads_that_are_announced_land_evenly_and_never_move() {
    let cluster = sharded().await;
    // The second borders on the first, and the third lies apart.
    for (ids, runs_max) in [(0..20_000, 4), (20_000..40_000, 16), (900_000..920_000, 20)] {
        cluster.presplit(ids.clone()).await;
        let versions = cluster.ownership_versions().await;
        cluster.load_slowly(ids).await;
        sleep(Duration::from_secs(90)).await;
        assert_eq!(cluster.ownership_versions().await, versions);
        let (gap, runs) = (cluster.gap_percent().await, cluster.runs().await);
        assert!(gap <= 10 && runs <= runs_max && cluster.is_compliant(None).await, "{gap}% in {runs} runs");
    }
}

#[tokio::test(start_paused = true)]
async fn a_load_that_stops_short_is_evened_out_later() {
    let cluster = sharded().await;
    cluster.presplit(0..80_000).await;
    cluster.insert(POINTS, 0..12_000).await;
    sleep(Duration::from_secs(30)).await;
    assert!(cluster.gap_percent().await > 100 && !cluster.is_compliant(None).await);
    sleep(Duration::from_secs(60)).await;
    assert!(cluster.gap_percent().await <= 10 && cluster.is_compliant(None).await);
}

#[tokio::test(start_paused = true)]
async fn a_load_that_misses_its_sample_is_evened_out_in_few_runs() {
    let cluster = sharded().await;
    cluster.presplit(900_000..920_000).await;
    cluster.load_slowly(0..60_000).await;
    sleep(Duration::from_secs(10)).await;
    let (gap, runs) = (cluster.gap_percent().await, cluster.runs().await);
    let chunks = cluster.routes(POINTS).await.chunks.chunk_count();
    assert!(gap <= 10 && runs * 15 < chunks, "{gap}% in {runs} runs of {chunks} chunks");
}

#[tokio::test(start_paused = true)]
async fn what_one_shard_holds_is_spread_in_a_run_for_each() {
    let cluster = sharded().await;
    cluster.is_compliant(Some(false)).await;
    cluster.insert(POINTS, 0..20_000).await;
    cluster.is_compliant(Some(true)).await;
    sleep(Duration::from_secs(20)).await;
    assert!(cluster.gap_percent().await <= 10);
    assert_eq!(cluster.runs().await, SHARDS.len());
}
