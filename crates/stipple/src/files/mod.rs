//! `stipple files`: storing, fetching, listing and removing the files of a GridFS bucket.

mod get;
mod put;

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use anstream::println;
use anyhow::{Context, Result, ensure};
use bson::Bson;
use bson::oid::ObjectId;
use futures_util::future::ready;
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{HumanBytes, HumanCount};
use stipple_client::Error;
use stipple_client::files::{BUCKET_DEFAULT, Bucket, File, Swept};

use crate::backup::PROGRESS_DATABASE;
use crate::output::{counted, print, printable, to_the_second};
use crate::selection::parse_json;
use crate::signals::unless_interrupted;
use crate::target::Server;

/// Small files wait for a round trip or a sync, which many can share.
const FILES_AT_ONCE: usize = 16;
const NAMES_AT_ONCE: usize = 1000;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Store files and folders. A name that is there already gains a revision
    Put(put::Args),
    /// Fetch the newest revision of files
    Get(get::Args),
    /// List every revision of the files
    Ls {
        #[command(flatten)]
        place: Place,
        /// Only the names that start with this
        #[arg(default_value = "", hide_default_value = true)]
        prefix: String,
    },
    /// Remove files for good, with all their revisions
    Rm {
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        names: Names,
    },
    /// Clear the chunks that interrupted uploads and removals have left
    Sweep {
        #[command(flatten)]
        place: Place,
        /// Spare an upload that has sent a chunk within this time
        #[arg(long, default_value_t = 86_400, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(60..))]
        idle_seconds: u64,
    },
}

#[derive(Debug, clap::Args)]
pub struct Place {
    /// A database alone stands for its bucket `fs`, which drivers use by default
    #[arg(value_name = "DB[.BUCKET]")]
    bucket: BucketName,
    #[command(flatten)]
    server: Server,
}

#[derive(Clone, Debug)]
struct BucketName {
    database: String,
    name: String,
}

impl FromStr for BucketName {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (database, name) = text.split_once('.').unwrap_or((text, BUCKET_DEFAULT));
        ensure!(!database.is_empty() && !name.is_empty(), "expected a name like survey or survey.photos");
        Ok(Self { database: database.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for BucketName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{}", self.database, self.name)
    }
}

impl Place {
    async fn open(&self) -> Result<Bucket> {
        Ok(self.server.connect().await?.bucket(&self.bucket.database, &self.bucket.name))
    }
}

#[derive(Debug, clap::Args)]
pub struct Names {
    /// A name that ends with / stands for all that start with it
    #[arg(required = true, value_name = "NAME")]
    names: Vec<String>,
    /// Take the names for the ids of single revisions, as `ls` shows them
    #[arg(long)]
    id: bool,
}

impl Names {
    /// Each name with the revisions that it stands for, by name and then oldest first. Every name must have one.
    async fn find(&self, bucket: &Bucket, place: &Place) -> Result<Vec<(&str, Vec<File>)>> {
        let is_plain = |name: &&str| !self.id && !name.ends_with('/');
        let plain: Vec<&str> = self.names.iter().map(String::as_str).filter(is_plain).collect();
        let mut by_name = HashMap::new();
        for names in plain.chunks(NAMES_AT_ONCE) {
            for files in bucket.revisions(names).await?.chunk_by(|left, right| left.name() == right.name()) {
                by_name.insert(files[0].name().to_owned(), files.to_vec());
            }
        }
        let by_name = &by_name;
        let finds = stream::iter(&self.names).map(|name| async move {
            let files: Vec<File> = if self.id {
                let id = ObjectId::parse_str(name).map(Bson::from).or_else(|_| parse_json(name))?;
                Vec::from_iter(bucket.with_id(&id).await?)
            } else if name.ends_with('/') {
                bucket.list(name).try_collect().await?
            } else {
                by_name.get(name).cloned().unwrap_or_default()
            };
            ensure!(!files.is_empty(), "{0} has no file {name}; `stipple files ls {0}` lists them", place.bucket);
            Ok((&name[..], files))
        });
        finds.buffered(FILES_AT_ONCE).try_collect().await
    }
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Put(args) => put::run(args).await,
        Command::Get(args) => unless_interrupted(get::run(&args)).await,
        Command::Ls { place, prefix } => list(&place, &prefix).await,
        Command::Rm { place, names } => remove(&place, &names).await,
        Command::Sweep { place, idle_seconds } => sweep(&place, Duration::from_secs(idle_seconds)).await,
    }
}

/// Refuses while the records of files may be away for a time. A user who may not look for that is trusted to know.
async fn sweep(place: &Place, idle: Duration) -> Result<()> {
    let (client, records) = (place.server.connect().await?, format!("{}.files", place.bucket));
    let restores = client.driver().database(PROGRESS_DATABASE).list_collection_names().await.map_err(Error::from);
    ensure!(if_allowed(restores)?.is_none_or(|all| all.is_empty()), "a restore is unfinished; sweep once it is done");
    let is_trashed =
        if_allowed(client.trash().await)?.is_some_and(|it| it.collections.iter().any(|it| it.ns == records));
    ensure!(!is_trashed, "the trash has {records}, which may own chunks; restore it or empty it first");
    let Swept { uploads, chunks } = client.bucket(&place.bucket.database, &place.bucket.name).sweep(idle).await?;
    println!("Cleared {} of {}.", counted(chunks, "chunk"), counted(uploads, "unfinished file"));
    Ok(())
}

fn if_allowed<T>(answer: stipple_client::Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.is_unauthorized() => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

async fn list(place: &Place, prefix: &str) -> Result<()> {
    let bucket = place.open().await?;
    // A mistyped name must not pass for an empty bucket.
    ensure!(if_allowed(bucket.exists().await)? != Some(false), "there is no bucket {}", place.bucket);
    let line =
        |id: &str, uploaded: &str, bytes: &str, name: &str| format!("{id:24}  {uploaded:20}  {bytes:>15}  {name}\n");
    print(&line("id", "uploaded", "bytes", "name"))?;
    let mut pages = std::pin::pin!(bucket.list(prefix).ready_chunks(NAMES_AT_ONCE));
    while let Some(files) = pages.next().await {
        let mut page = String::new();
        for file in files {
            let file = file?;
            let id = file.id().as_object_id().map(ObjectId::to_hex);
            let id = id.unwrap_or_else(|| file.id().clone().into_relaxed_extjson().to_string());
            let uploaded = file.uploaded().map(to_the_second).unwrap_or_default();
            page += &line(&printable(&id), &uploaded, &HumanCount(file.length()).to_string(), &printable(file.name()));
        }
        print(&page)?;
    }
    Ok(())
}

async fn remove(place: &Place, names: &Names) -> Result<()> {
    let (bucket, begun) = (&place.open().await?, Instant::now());
    let files: Vec<File> = names.find(bucket, place).await?.into_iter().flat_map(|(_, files)| files).collect();
    let bytes = each(&files, FILES_AT_ONCE, async |file| {
        bucket.remove(file).await.with_context(|| format!("cannot remove {}", printable(file.name())))?;
        Ok(file.length())
    });
    println!("Removed {}.", summary(files.len(), bytes.await?, begun));
    Ok(())
}

/// Sums the bytes that `work` gives. After a failure no more is begun, but what has begun is finished.
async fn each<T>(items: &[T], at_once: usize, work: impl AsyncFn(&T) -> Result<u64>) -> Result<u64> {
    let (has_failed, mut total) = (Cell::new(false), Ok(0));
    let begun = stream::iter(items).take_while(|_| ready(!has_failed.get())).map(|item| work(item));
    let mut outcomes = std::pin::pin!(begun.buffer_unordered(at_once));
    while let Some(outcome) = outcomes.next().await {
        total = total.and_then(|bytes: u64| anyhow::Ok(bytes + outcome?));
        has_failed.set(total.is_err());
    }
    total
}

fn summary(files: usize, bytes: u64, begun: Instant) -> String {
    format!("{} of {} in {:.1} s", counted(files as u64, "file"), HumanBytes(bytes), begun.elapsed().as_secs_f64())
}
