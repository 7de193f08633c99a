//! `stipple restore`: decodes a backup's segments and inserts their documents through a router, so the cluster may
//! have any shape.
//!
//! Nothing is changed until every file has been checked and no collection is in the way. Progress is noted in the
//! cluster itself, which lets a second run tell its own unfinished collections from anyone else's.

use std::path::PathBuf;
use std::time::Instant;

use anstream::println;
use anyhow::{Context, Result, ensure};
use bson::{Binary, Document, doc};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{HumanBytes, HumanCount, ProgressBar};
use serde::{Deserialize, Serialize};
use stipple_client::backup::{Accounts, PinnedSegment};
use stipple_client::{Client, Collection, Expected, mongodb};
use stipple_document::{Docs, IndexSpec, Path};
use stipple_store::{Layout, Part};
use tokio::task::block_in_place;

use super::PROGRESS_DATABASE;
use super::archive::{Archive, Saved};
use crate::output::progress_bar;
use crate::target::Server;

const BATCH_BYTES_MAX: usize = 8 << 20;
const BATCH_DOCUMENTS_MAX: usize = 100_000;
const BATCHES_IN_FLIGHT_MAX: usize = 4;
/// So many of a segment's blocks show where its documents lie.
const SAMPLED_BLOCKS_MAX: usize = 64;

#[derive(Debug, clap::Args)]
pub struct RestoreArgs {
    /// The folder of backups
    dir: PathBuf,
    #[command(flatten)]
    server: Server,
    /// The backup to restore [default: the newest]
    #[arg(long, value_name = "NUMBER")]
    backup: Option<u32>,
    /// Drop existing collections that have the same names as those in the backup
    #[arg(long)]
    overwrite: bool,
    /// Check the backup's files, and restore nothing
    #[arg(long, conflicts_with = "overwrite")]
    check: bool,
    /// List the folder's backups, and restore nothing
    #[arg(long, conflicts_with_all = ["overwrite", "check", "backup"])]
    list: bool,
}

/// How far the restore of one collection has come.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    #[serde(rename = "_id")]
    namespace: String,
    /// Of the collection that the restore made. It is noted before any document is inserted.
    uuid: Option<Binary>,
    /// Of the collection that `--overwrite` found in the way.
    replaces: Option<Binary>,
    /// The cluster's own for the name, or else the backup's. They are given before any document.
    zone_rules: Vec<Document>,
    segments: usize,
    is_verified: bool,
}

pub async fn restore(args: RestoreArgs) -> Result<()> {
    let begun = Instant::now();
    let archive = Archive::open_to_read(&args.dir)?;
    let newest = archive.numbers()?.pop_last().with_context(|| format!("{} holds no backup", args.dir.display()))?;
    if args.list {
        return list(&archive);
    }
    let number = args.backup.unwrap_or(newest);
    ensure!(archive.numbers()?.contains(&number), "there is no backup {number}; --list shows those that there are");
    let manifest = archive.manifest(number)?;
    block_in_place(|| manifest.segments().try_for_each(|segment| open(&archive, segment).map(drop)))?;
    let (documents, collections) = (HumanCount(manifest.documents()), manifest.collections.len());
    if args.check {
        println!("Backup {number} is whole: {documents} documents of {collections} collections.");
        return Ok(());
    }

    let client = args.server.connect().await?;
    let database = client.driver().database(PROGRESS_DATABASE);
    let notes = database.collection(&manifest.id.to_hex());
    let restorer = Restorer { client, archive, notes, bar: progress_bar(manifest.documents()) };
    let (mut plan, mut in_the_way) = (Vec::new(), Vec::new());
    for saved in &manifest.collections {
        let (namespace, existing) = (&saved.definition.namespace, uuid(&restorer.collection(saved)?).await?);
        let earlier = if args.overwrite { None } else { restorer.resumable(saved, &existing).await? };
        if earlier.is_none() && !args.overwrite && existing.is_some() {
            in_the_way.push(namespace.as_str());
        }
        let is_resumed = earlier.is_some();
        let mut progress =
            earlier.unwrap_or(Progress { namespace: namespace.clone(), replaces: existing, ..Progress::default() });
        if args.overwrite || !is_resumed && in_the_way.is_empty() && !saved.zone_rules.is_empty() {
            let rules = restorer.zone_rules(saved).await;
            progress.zone_rules = rules.with_context(|| format!("cannot keep the zone rules of {namespace}"))?;
        }
        plan.push((saved, progress));
    }
    ensure!(in_the_way.is_empty(), "the cluster already has {}; --overwrite replaces them", in_the_way.join(", "));
    // The whole plan is noted first, so that a second run knows what it may replace.
    for (_, progress) in &plan {
        restorer.note(progress).await.context("cannot note the restore's progress")?;
    }
    for (saved, progress) in plan {
        let restored = restorer.restore(saved, progress).await;
        restored.with_context(|| format!("cannot restore {}", saved.definition.namespace))?;
    }
    let accounts = match &manifest.accounts {
        Some(accounts) => Some(restore_accounts(&restorer.client, accounts).await?),
        None => None,
    };
    restorer.notes.drop().await?;
    if database.list_collection_names().await?.is_empty() {
        database.drop().await?;
    }
    // The notes are of no use to anyone, so they do not stay in the trash.
    let notes = restorer.notes.namespace().to_string();
    for trashed in restorer.client.trash().await?.collections.iter().filter(|trashed| trashed.ns == notes) {
        restorer.client.purge_from_trash(trashed.id).await?;
    }
    restorer.bar.finish_and_clear();
    let seconds = begun.elapsed().as_secs_f64();
    println!("Restored {documents} documents of {collections} collections from backup {number} in {seconds:.1} s.");
    accounts.inspect(|outcome| println!("{outcome}"));
    Ok(())
}

/// Says what became of them.
async fn restore_accounts(client: &Client, accounts: &Accounts) -> Result<String> {
    Ok(match client.restore_accounts(accounts).await {
        Ok(0) => "The cluster keeps its own users and roles.".to_owned(),
        Ok(count) if accounts.has_passwords => format!("Restored {count} users and roles."),
        Ok(count) => format!("Restored {count} users and roles. The backup has no passwords, so give each user one."),
        Err(error) if error.is_unauthorized() => {
            "The cluster keeps its own users and roles: restoring them takes the role userAdminAnyDatabase.".to_owned()
        }
        Err(error) => return Err(error).context("cannot restore the users and roles"),
    })
}

fn list(archive: &Archive) -> Result<()> {
    for number in archive.numbers()? {
        match archive.manifest(number) {
            Ok(manifest) => println!(
                "{number}  {}  {} collections  {} documents  {}",
                manifest.taken.try_to_rfc3339_string()?,
                manifest.collections.len(),
                HumanCount(manifest.documents()),
                HumanBytes(manifest.segments().map(|segment| segment.bytes).sum()),
            ),
            Err(error) => println!("{number}  {error:#}"),
        }
    }
    Ok(())
}

fn open(archive: &Archive, segment: &PinnedSegment) -> Result<Part> {
    let name = archive.segment_path(segment).display().to_string();
    let part = Part::import(&name, archive.segment(segment)?.into(), &segment.deleted.bytes)?;
    ensure!(part.live_rows() as u64 == segment.documents, "{name} does not hold the documents that its backup counts");
    Ok(part)
}

/// `None` if there is no such collection.
async fn uuid(collection: &Collection) -> Result<Option<Binary>> {
    let driver = collection.driver();
    let database = driver.client().database(&driver.namespace().db);
    let found = database.list_collections().filter(doc! {"name": driver.name()}).await?.try_next().await?;
    Ok(found.and_then(|found| found.info.uuid))
}

struct Restorer {
    client: Client,
    archive: Archive,
    notes: mongodb::Collection<Progress>,
    bar: ProgressBar,
}

impl Restorer {
    fn collection(&self, saved: &Saved) -> Result<Collection> {
        let (database, name) = saved.definition.namespace.split_once('.').context("a namespace lacks its dot")?;
        Ok(self.client.collection(database, name))
    }

    /// The progress of an earlier run, if the collection is the one that it made or was to replace.
    async fn resumable(&self, saved: &Saved, existing: &Option<Binary>) -> Result<Option<Progress>> {
        let Some(progress) = self.notes.find_one(named(&saved.definition.namespace)).await? else { return Ok(None) };
        let is_own = match &progress.uuid {
            Some(_) => progress.uuid == *existing,
            None if progress.replaces == *existing => true,
            None => self.collection(saved)?.driver().estimated_document_count().await? == 0,
        };
        Ok(is_own.then_some(progress))
    }

    /// The rules that the cluster has for the name, or had before an earlier run dropped its collection, or
    /// else the backup's.
    async fn zone_rules(&self, saved: &Saved) -> Result<Vec<Document>> {
        let earlier = self.notes.find_one(named(&saved.definition.namespace)).await?;
        if let Some(earlier) = earlier.filter(|earlier| earlier.uuid.is_none() && !earlier.zone_rules.is_empty()) {
            return Ok(earlier.zone_rules);
        }
        let collection = self.collection(saved)?;
        let rules = collection.zone_rules().await?;
        let catalog = |name| self.client.driver().database("config").collection::<Document>(name);
        if rules.is_empty() {
            for zone in saved.zone_rules.iter().filter_map(|rule| rule.get_str("tag").ok()) {
                let has_shard =
                    catalog("shards").find_one(doc! {"tags": zone, "draining": {"$ne": true}}).await?.is_some();
                ensure!(has_shard, "the cluster has no shard in the zone {zone:?}; give it one with addShardToZone");
            }
            return Ok(saved.zone_rules.clone());
        }
        let listed = catalog("collections").find_one(named(&saved.definition.namespace)).await?;
        let key = listed.as_ref().and_then(|listed| listed.get_document("key").ok());
        let is_same = key.is_none_or(|key| saved.definition.shard_key.iter().flatten().eq(key));
        ensure!(is_same, "the backup has another shard key; remove the rules first");
        // A user who may not give them finds out before anything is dropped.
        collection.add_zone_rules(&rules).await?;
        Ok(rules)
    }

    async fn note(&self, progress: &Progress) -> Result<()> {
        self.notes
            .replace_one(named(&progress.namespace), progress)
            .upsert(true)
            .await
            .map_err(stipple_client::Error::from)?;
        Ok(())
    }

    async fn restore(&self, saved: &Saved, mut progress: Progress) -> Result<()> {
        let collection = self.collection(saved)?;
        if progress.uuid.is_none() {
            if progress.replaces.is_some() {
                collection.driver().drop().await?;
            }
            collection.define(&saved.definition).await?;
            if saved.definition.is_view() {
                return Ok(());
            }
            collection.add_zone_rules(&progress.zone_rules).await?;
            collection.presplit(&block_in_place(|| self.areas(saved))?).await?;
            progress.uuid = Some(uuid(&collection).await?.context("it was dropped meanwhile")?);
            self.note(&progress).await?;
        }
        self.bar.inc(saved.segments.iter().take(progress.segments).map(|segment| segment.documents).sum());
        for segment in saved.segments.iter().skip(progress.segments) {
            self.insert(&collection, &block_in_place(|| open(&self.archive, segment))?).await?;
            progress.segments += 1;
            self.note(&progress).await?;
        }
        if !progress.is_verified {
            let (found, wanted) = (collection.driver().estimated_document_count().await?, saved.documents());
            let is_whole = found == wanted || found < wanted && saved.definition.expires();
            ensure!(is_whole, "it has {found} documents, and the backup {wanted}; is something else writing?");
            progress.is_verified = true;
            self.note(&progress).await?;
        }
        Ok(())
    }

    /// Where the documents lie, if the shard key is spatial.
    fn areas(&self, saved: &Saved) -> Result<Vec<Expected>> {
        let mut fields = saved.definition.shard_key.iter().flatten();
        let Some((field, _)) = fields.find(|(_, kind)| kind.as_str() == Some("2d")) else { return Ok(Vec::new()) };
        let (layout, mut areas) = (Layout::new(None, vec![IndexSpec::geo_on(&Path::new(field.as_str()))?]), Vec::new());
        for segment in &saved.segments {
            let part = open(&self.archive, segment)?;
            let (Some(index), blocks) = (part.segment().spatial(&layout), part.segment().blocks()) else { continue };
            let sampled = (0..blocks).step_by(blocks.div_ceil(SAMPLED_BLOCKS_MAX).max(1));
            let documents = segment.documents / sampled.len().max(1) as u64;
            let boxes = sampled.filter_map(|block| index.block_box(block));
            areas
                .extend(boxes.map(|rect| Expected { corners: [rect.min, rect.max].map(|it| [it.x, it.y]), documents }));
        }
        Ok(areas)
    }

    async fn insert(&self, collection: &Collection, part: &Part) -> Result<()> {
        let send = async |batch: Result<Vec<u8>>| {
            self.bar.inc(collection.restore(&batch?).await?.rows());
            Ok(())
        };
        let (mut blocks, mut decoded) = (0..part.segment().blocks(), Vec::new());
        let batches = std::iter::from_fn(|| next_batch(part, &mut blocks, &mut decoded).transpose());
        stream::iter(batches).map(send).buffer_unordered(BATCHES_IN_FLIGHT_MAX).try_collect().await
    }
}

fn named(namespace: &str) -> Document {
    doc! {"_id": namespace}
}

/// Tops up `decoded` from `blocks`, and takes a batch from its front. A document that is too large goes alone.
fn next_batch(part: &Part, blocks: &mut std::ops::Range<usize>, decoded: &mut Vec<u8>) -> Result<Option<Vec<u8>>> {
    while decoded.len() < BATCH_BYTES_MAX
        && let Some(block) = blocks.next()
    {
        part.write_live(block, decoded)?;
    }
    let mut batch_bytes = 0;
    for document in Docs::trusted(decoded).take(BATCH_DOCUMENTS_MAX) {
        if batch_bytes > 0 && batch_bytes + document.as_bytes().len() > BATCH_BYTES_MAX {
            break;
        }
        batch_bytes += document.as_bytes().len();
    }
    let rest = decoded.split_off(batch_bytes);
    Ok(Some(std::mem::replace(decoded, rest)).filter(|batch| !batch.is_empty()))
}
