//! `stipple load`: point clouds, files of `places` or tables of `readings`, into a collection.
//!
//! The files are found (`files`). The first good cloud founds the collection (`collection`), their headers say which are
//! admitted and where their points will lie (`plan`), and then several are decoded and sent at once (`send`). A file
//! that cannot be loaded is named and leaves nothing behind, and the rest go on. A failure of the server ends the
//! command, and running it again goes on from there.

mod collection;
mod files;
mod hints;
mod open;
mod originals;
mod outbox;
mod places;
mod plan;
mod readings;
mod report;
mod send;
mod versions;

use std::path::PathBuf;
use std::sync::Arc;

use anstream::println;
use anyhow::{Context, Result, ensure};
use stipple_client::{Collection, ShardKey};
use stipple_formats::{Frame, LOCATION_FIELD, Options, Scan};
use tokio::task::spawn_blocking;

pub use self::collection::{collection_crs, recorded_frame};
use self::files::Found;
pub use self::files::{find_clouds, recorded_path};
pub use self::hints::Hints;
use self::plan::Plan;
use self::report::Report;
use self::send::Loader;
use crate::target::{Namespace, Server};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Clouds (LAS, LAZ, COPC, PLY, text), places (CSV, GeoJSON, JSON lines, shapefiles, zip), readings, or folders
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The collection, which is created if it does not exist
    #[arg(long, value_name = "DB.COLLECTION")]
    into: Namespace,
    #[command(flatten)]
    server: Server,
    /// The shard key [default: as the collection is sharded already, else spatial for clouds and none for places]
    #[arg(long)]
    key: Option<Key>,
    #[command(flatten)]
    hints: Hints,
    /// Convert a file that is in another coordinate system to the collection's, rather than refuse it
    #[arg(long)]
    convert: bool,
    /// Load the good rows of a file of places or readings that has bad ones, rather than refuse it
    #[arg(long)]
    skip_bad_rows: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Key {
    /// By location, so that a local query visits one shard
    Spatial,
    /// By _id, so that each file stays together
    Range,
    /// By a hash of _id, so that every region is spread over all shards
    Hashed,
}

impl Key {
    pub fn name(self) -> &'static str {
        match self {
            Key::Spatial => "spatial",
            Key::Range => "range",
            Key::Hashed => "hashed",
        }
    }

    pub fn shard_key(self) -> ShardKey {
        match self {
            Key::Spatial => ShardKey::spatial(LOCATION_FIELD),
            Key::Range => ShardKey::range(&["_id"]),
            Key::Hashed => ShardKey::hashed("_id"),
        }
    }
}

pub async fn run(args: Args) -> Result<()> {
    let collection = args.server.collection(&args.into).await?;
    let series = readings::fields_of(&collection).await?;
    let (report, for_places) = (Arc::new(Report::new()), args.hints.for_rows(series.as_ref())?);
    let Found { paths, are_places } = files::find(&args.paths, &for_places, &report)?;
    let file_count = paths.len() as u64 + report.failures();
    let work = async {
        if are_places {
            report.count_documents();
            if for_places.readings.is_some() {
                ensure!(args.key.is_none(), "--key is not for readings; shardCollection shards them by meta or time");
            }
            originals::clear_if_dropped(&collection).await?;
            if series.is_none() {
                readings::create(&collection, &paths, &for_places).await?;
            }
            let (key, skips_bad_rows) = (args.key, args.skip_bad_rows);
            places::Loader { collection: &collection, key, skips_bad_rows, report: &report }
                .load(paths, for_places)
                .await
        } else {
            ensure!(!args.skip_bad_rows, "--skip-bad-rows is for places, not for point clouds");
            load(&collection, paths, Arc::new(args.hints.for_clouds()?), args.key, args.convert, &report).await
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = report.keep_log() => never,
    };
    report.finish();
    outcome?;
    let failures = report.failures();
    if failures < file_count || report.has_loaded() {
        println!("{}", report.summary(&collection.namespace()));
    }
    ensure!(failures == 0, "{failures} of {file_count} files could not be loaded");
    Ok(())
}

async fn load(
    collection: &Collection,
    paths: Vec<PathBuf>,
    options: Arc<Options>,
    key: Option<Key>,
    convert: bool,
    report: &Arc<Report>,
) -> Result<()> {
    let prepared = match tokio::task::block_in_place(|| founding_frame(&paths, &options)) {
        Some(frame) => Some(collection::prepare(collection, frame, key, report).await?),
        None => None,
    };
    let frame = prepared.as_ref().map(|prepared| prepared.frame.clone()).unwrap_or_default();
    let loaded_before = collection.sources().complete_paths().await?;
    let plan = spawn_blocking({
        let (paths, options, report) = (paths.clone(), options.clone(), report.clone());
        move || Plan::make(&paths, &options, frame, convert, &loaded_before, &report)
    });
    let Plan { frame, groups, expected } = plan.await?;
    let Some(prepared) = prepared else { return Ok(()) };
    if prepared.is_spatial {
        collection.presplit(&expected).await?;
    }
    let loader = Loader::new(collection.clone(), options, frame, convert, report.clone());
    loader.load(groups).await.context("the load is unfinished, and the same command will go on with it")?;
    prepared.finish(collection).await
}

/// That of the first file with points and a coordinate system, so that a stray file with none cannot shut out the rest.
/// A file that cannot be opened is reported by the plan.
fn founding_frame(paths: &[PathBuf], options: &Options) -> Option<Frame> {
    let scans = paths.iter().filter_map(|path| Scan::open(path, options).ok());
    let mut frames = scans.filter(|scan| scan.expected_points() > 0).map(|scan| Frame::of(scan.crs())).peekable();
    frames.peek()?;
    Some(frames.find(|frame| frame.crs().is_some()).unwrap_or_default())
}
