//! `stipple demo`: a scratch cluster, a scan, and three experiments whose answers are checked by brute force.
//!
//! Each size of the scan is loaded twice, once under each shard key, before anything is measured. The balancer then
//! works on all the collections at once, and the queries are timed on a quiet cluster.

mod cloud;
mod histogram;
mod nearest;
mod placement;
mod table;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anstream::println;
use anyhow::{Context, Result, bail};
use futures_util::stream;
use indicatif::HumanCount;
use stipple_client::{Client, Collection};
use stipple_formats::LOCATION_FIELD;

use self::cloud::Cloud;
use crate::load::{Key, find_clouds};
use crate::output::progress_bar;
use crate::signals::stop_signal;
use crate::supervisor::{Supervisor, free_port};

const SIZES: [usize; 5] = [10_000, 50_000, 100_000, 500_000, 1_000_000];
const KEYS: [Key; 2] = [Key::Range, Key::Hashed];
const DATABASE: &str = "demo";
const SHARDS: u32 = 3;
const REPLICAS: u16 = 3;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Point clouds, or folders of them [default: a generated scan of a million points]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The cluster's first port [default: a free one]
    #[arg(long)]
    port: Option<u16>,
    /// Keep the cluster running afterwards, until Ctrl-C
    #[arg(long)]
    keep: bool,
}

/// The first `points` of the cloud, in a collection per entry of [`KEYS`].
struct Trial {
    points: usize,
    collections: [Collection; 2],
}

pub async fn run(args: Args) -> Result<()> {
    let files = find_clouds(&args.paths)?;
    let mut stop = std::pin::pin!(stop_signal()?);
    let scratch = tempfile::Builder::new().prefix("stipple-demo-").tempdir().context("cannot make a scratch folder")?;
    let directory = scratch.path().join("cluster");
    crate::cluster::init(&directory, SHARDS, REPLICAS, args.port.map_or_else(|| free_port(REPLICAS), Ok)?)?;
    let mut cluster = Supervisor::start(&std::env::current_exe()?, &directory).await?;
    let (uri, console) = (cluster.topology().uri(), cluster.topology().first_console_url());

    let mut finished = false;
    let work = async {
        experiments(files, scratch.path().join("generated.las"), &uri).await?;
        finished = true;
        if args.keep {
            println!("\nThe cluster is still running, with its data in {}. Connect with:", directory.display());
            println!("  mongosh {uri}/{DATABASE}");
            println!("The console is at {console}");
            println!("Ctrl-C stops it and removes the data.");
            std::future::pending::<()>().await;
        }
        Ok(())
    };
    let outcome = tokio::select! {
        biased;
        _ = &mut stop => Ok(()),
        error = cluster.next_exit() => Err(error),
        outcome = work => outcome,
    };
    cluster.stop().await;
    outcome?;
    if !finished {
        bail!("interrupted");
    }
    Ok(())
}

async fn experiments(files: Vec<PathBuf>, generated: PathBuf, uri: &str) -> Result<()> {
    let cloud = tokio::task::spawn_blocking(move || Cloud::read(files, generated, SIZES[SIZES.len() - 1])).await??;
    let client = Client::connect(uri).await?;
    let shards: Vec<String> = client.list_shards().await?.into_iter().map(|shard| shard.name).collect();
    println!("Cluster: {} shards of {REPLICAS} replicas each, at {uri}", shards.len());

    let sizes = SIZES.into_iter().filter(|&size| size < cloud.points.len()).chain([cloud.points.len()]);
    let trials = sizes.map(|points| Trial {
        points,
        collections: KEYS.map(|key| client.collection(DATABASE, &format!("{}_{points}", key.name()))),
    });
    let trials: Vec<Trial> = trials.collect();
    client.enable_sharding(DATABASE).await?;
    load(&cloud, &trials).await?;

    placement::run(&client, &shards, &trials).await?;
    nearest::run(&cloud, &trials).await?;
    histogram::run(&cloud, &trials).await?;
    client.start_balancer().await?;
    println!("\nEvery answer agrees with brute force.");
    Ok(())
}

async fn load(cloud: &Cloud, trials: &[Trial]) -> Result<()> {
    let begun = Instant::now();
    let total = trials.iter().map(|trial| (trial.points * KEYS.len()) as u64).sum();
    let bar = progress_bar(total);
    // The largest goes first, as it leaves the balancer the most to do.
    for trial in trials.iter().rev() {
        for (key, collection) in KEYS.iter().zip(&trial.collections) {
            collection.shard(&key.shard_key()).await?;
            collection.create_2d_index(LOCATION_FIELD, cloud.frame.bounds()).await?;
            collection.load(stream::iter(cloud.batches(trial.points)), |batch| bar.inc(batch.rows())).await?;
        }
    }
    bar.finish_and_clear();
    let (collections, seconds) = (trials.len() * KEYS.len(), begun.elapsed().as_secs_f64());
    println!("Loaded:  {} documents into {collections} collections in {seconds:.1} s", HumanCount(total));
    Ok(())
}

/// Runs `query` `runs` times, has `check` judge every answer, and returns the median time.
async fn measure<T>(
    runs: usize,
    query: impl AsyncFn() -> stipple_client::Result<T>,
    mut check: impl FnMut(T) -> Result<()>,
) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..runs {
        let begun = Instant::now();
        let answer = query().await?;
        times.push(begun.elapsed());
        check(answer)?;
    }
    times.sort();
    Ok(times[runs / 2])
}
