//! `stipple load`: LAS and LAZ files into a collection.
//!
//! A thread decodes the next window of a file while the batches of the last one are in flight. A file that cannot be
//! loaded is named and the rest go on; a failure of the server ends the command.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use futures_util::{StreamExt, stream};
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use stipple_client::{Client, Collection, Loaded, ShardKey};
use stipple_formats::{Frame, LOCATION_FIELD, Scan};
use tokio::task::spawn_blocking;

use crate::process::PORT_DEFAULT;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// LAS or LAZ files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The collection, which is created if it does not exist
    #[arg(long, value_name = "DB.COLLECTION", value_parser = parse_namespace)]
    into: (String, String),
    /// The connection string of the server or cluster
    #[arg(long, default_value_t = format!("mongodb://127.0.0.1:{PORT_DEFAULT}"))]
    uri: String,
    /// How to shard by _id [default: as the collection is sharded already, else hashed]
    #[arg(long)]
    key: Option<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Key {
    /// Keep neighbouring ids together, and let the balancer spread them
    Range,
    /// Spread points evenly over the shards as they arrive
    Hashed,
}

impl Key {
    pub fn name(self) -> &'static str {
        match self {
            Key::Range => "range",
            Key::Hashed => "hashed",
        }
    }

    pub fn on_id(self) -> ShardKey {
        match self {
            Key::Range => ShardKey::range(&["_id"]),
            Key::Hashed => ShardKey::hashed("_id"),
        }
    }
}

fn parse_namespace(text: &str) -> Result<(String, String)> {
    let parts = text.split_once('.').filter(|(database, name)| !database.is_empty() && !name.is_empty());
    parts.map(|(database, name)| (database.to_owned(), name.to_owned())).context("expected a name like survey.points")
}

pub async fn run(args: Args) -> Result<()> {
    let begun = Instant::now();
    let collection = Client::connect(&args.uri).await?.collection(&args.into.0, &args.into.1);
    // A file with no readable header is reported when its turn comes.
    let points = args.files.iter().filter_map(|path| stipple_formats::point_count(path).ok());
    let bar = progress_bar(points.fold(0, u64::saturating_add));
    let mut loader = Loader { collection, key: args.key, index_bounds: None, bar, loaded: Loaded::default() };
    let mut failures = 0;
    for path in &args.files {
        if let Err(error) = loader.load_file(path).await? {
            loader.bar.suspend(|| eprintln!("error: {error}"));
            failures += 1;
        }
    }
    loader.bar.finish_and_clear();
    if failures < args.files.len() {
        loader.report(begun.elapsed().as_secs_f64());
    }
    ensure!(failures == 0, "{failures} of {} files could not be loaded", args.files.len());
    Ok(())
}

/// A bar that shows on a terminal only, and that clears itself when dropped.
pub fn progress_bar(points: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} points, {per_sec:0}, {eta} left");
    ProgressBar::new(points).with_style(style.expect("the template is valid"))
}

struct Loader {
    collection: Collection,
    key: Option<Key>,
    /// The bounds of the collection's `2d` index, once the first good file has had it prepared.
    index_bounds: Option<[f64; 2]>,
    bar: ProgressBar,
    loaded: Loaded,
}

impl Loader {
    /// The outer error is the server's, and the inner one the file's.
    async fn load_file(&mut self, path: &Path) -> Result<Result<()>> {
        let owned_path = path.to_owned();
        let scan = match spawn_blocking(move || Scan::open(&owned_path)).await? {
            Ok(scan) => scan,
            Err(error) => return Ok(Err(error.into())),
        };
        if scan.point_count() == 0 {
            self.note(path, "it holds no points");
            return Ok(Ok(()));
        }
        scan.notices().iter().for_each(|notice| self.note(path, notice));
        let frame = scan.frame();
        let [min, max] = self.prepare(frame).await?;
        if [min, max] != frame.bounds() {
            let known = [Frame::Geographic, Frame::Planar].into_iter().find(|known| known.bounds() == [min, max]);
            let held = known.map_or(format!("coordinates from {min} to {max}"), |known| known.to_string());
            let (path, namespace) = (path.display(), self.collection.namespace());
            return Ok(Err(anyhow!("{path}: its {LOCATION_FIELD} would be {frame}, but {namespace} holds {held}")));
        }

        let (sender, mut windows) = tokio::sync::mpsc::channel(1);
        let decoder = spawn_blocking(move || {
            for window in scan {
                if sender.blocking_send(window?.batches()).is_err() {
                    break;
                }
            }
            Ok::<(), stipple_formats::Error>(())
        });
        let batches = stream::poll_fn(move |context| windows.poll_recv(context)).flat_map(stream::iter);
        let loaded = self.collection.load(batches, |batch| self.bar.inc(batch.rows())).await;
        let loaded = loaded.with_context(|| format!("{} was loaded only in part", path.display()))?;
        self.loaded += loaded;
        Ok(decoder.await?.map_err(|error| anyhow!("{error}; {} of its points were loaded", HumanCount(loaded.rows()))))
    }

    /// Shards and indexes the collection as far as it is not yet, and returns the bounds of its index.
    async fn prepare(&mut self, frame: Frame) -> Result<[f64; 2]> {
        if let Some(bounds) = self.index_bounds {
            return Ok(bounds);
        }
        let (collection, namespace) = (&self.collection, self.collection.namespace());
        let index = collection.index_2d().await?;
        if let Some(index) = &index {
            ensure!(
                index.field == LOCATION_FIELD,
                "{namespace} has its 2d index on {}, not {LOCATION_FIELD}",
                index.field
            );
        }
        if self.key.is_some() || !collection.stats().await?.sharded {
            let key = self.key.unwrap_or(Key::Hashed);
            collection
                .shard(&key.on_id())
                .await
                .with_context(|| format!("cannot give {namespace} a {} key", key.name()))?;
        }
        if index.is_none() {
            collection.create_2d_index(LOCATION_FIELD, frame.bounds()).await?;
        }
        Ok(*self.index_bounds.insert(index.map_or(frame.bounds(), |index| index.bounds)))
    }

    fn note(&self, path: &Path, notice: &str) {
        self.bar.suspend(|| eprintln!("note: {}: {notice}", path.display()));
    }

    fn report(&self, seconds: f64) {
        let Loaded { inserted, present } = self.loaded;
        print!("Loaded {} points into {} in {seconds:.1} s", HumanCount(inserted), self.collection.namespace());
        if present > 0 {
            print!("; {} were there already", HumanCount(present));
        }
        println!(".");
    }
}
