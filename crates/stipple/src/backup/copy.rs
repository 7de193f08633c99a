//! `stipple backup`: pins the cluster at one moment, and copies the segments that the folder lacks.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use futures_util::future::{join_all, try_join_all};
use indicatif::{HumanBytes, HumanCount};
use parking_lot::Mutex;
use stipple_client::Client;
use stipple_client::backup::{Pin, PinnedCollection, PinnedSegment, Snapshot};
use stipple_document::Code;
use tokio::task::block_in_place;

use super::PROGRESS_DATABASE;
use super::archive::{Archive, Manifest, Saved};
use crate::signals::stop_signal;
use crate::target::Server;

/// A pin is lost with its node. Each new attempt keeps what the earlier ones copied.
const ATTEMPTS_MAX: usize = 5;

#[derive(Debug, clap::Args)]
pub struct BackupArgs {
    /// The folder of backups, which is made if it is missing
    dir: PathBuf,
    #[command(flatten)]
    server: Server,
}

pub async fn backup(args: BackupArgs) -> Result<()> {
    let begun = Instant::now();
    let client = args.server.connect().await?;
    let archive = Archive::open_to_write(&args.dir)?;
    let copier = Copier { client, archive, taken_up: Mutex::default(), copied_bytes: AtomicU64::new(0) };
    let mut attempts = 1;
    let manifest = loop {
        match copier.attempt().await {
            Err(error) if is_pin_lost(&error) && attempts < ATTEMPTS_MAX => {
                eprintln!("note: {error:#}; starting again");
                attempts += 1;
            }
            manifest => break manifest?,
        }
    };
    let number = copier.archive.add_manifest(&manifest)?;
    println!(
        "Backup {number} holds {} documents of {} collections in {}. Copied {} in {:.1} s.",
        HumanCount(manifest.documents()),
        manifest.collections.len(),
        HumanBytes(manifest.segments().map(|segment| segment.bytes).sum()),
        HumanBytes(copier.copied_bytes.into_inner()),
        begun.elapsed().as_secs_f64(),
    );
    match manifest.accounts.map(|accounts| accounts.has_passwords) {
        Some(true) => println!("It holds the users and roles, with the hashes of their passwords."),
        Some(false) => {
            println!("It holds the users and roles. Their passwords would take the role userAdminAnyDatabase.")
        }
        None => {}
    }
    if let Err(error) = copier.archive.sweep() {
        eprintln!("note: unused segments were kept: {error:#}");
    }
    Ok(())
}

fn is_pin_lost(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(stipple_client::Error::Refused { code, .. }) if Code(*code) == Code::CursorNotFound)
}

struct Copier {
    client: Client,
    archive: Archive,
    /// The hashes that this attempt has copied or is copying, since two shards can hold the same segment.
    taken_up: Mutex<BTreeSet<Vec<u8>>>,
    copied_bytes: AtomicU64,
}

impl Copier {
    async fn attempt(&self) -> Result<Manifest> {
        self.taken_up.lock().clear();
        let mut snapshot = self.client.begin_backup().await?;
        let (stop, taken) = (stop_signal()?, bson::DateTime::now());
        snapshot.collections.retain(|pinned| pinned.definition.namespace.split('.').next() != Some(PROGRESS_DATABASE));
        // All shards are read at once, because a pin that is left unused expires.
        let copied = tokio::select! {
            biased;
            () = stop => Err(anyhow::anyhow!("interrupted; the earlier backups are whole")),
            copied = try_join_all(snapshot.pins.iter().map(|&pin| self.copy_shard(&snapshot, pin))) => copied,
        };
        join_all(snapshot.pins.iter().map(|&pin| self.client.release(pin))).await;
        let (copied, mut collections) = (copied?, Vec::new());
        for PinnedCollection { definition, .. } in snapshot.collections {
            let zone_rules = match definition.namespace.split_once('.').filter(|_| definition.shard_key.is_some()) {
                Some((database, name)) => self.client.collection(database, name).zone_rules().await?,
                None => Vec::new(),
            };
            collections.push(Saved { definition, segments: Vec::new(), zone_rules });
        }
        for shard in copied {
            collections.iter_mut().zip(shard).for_each(|(collection, segments)| collection.segments.extend(segments));
        }
        Ok(Manifest { id: bson::oid::ObjectId::new(), taken, collections, accounts: snapshot.accounts })
    }

    /// The shard's segments of each collection.
    async fn copy_shard(&self, snapshot: &Snapshot, pin: Pin) -> Result<Vec<Vec<PinnedSegment>>> {
        let mut collections = Vec::new();
        for collection in &snapshot.collections {
            let copy = async {
                let Some(owner) = collection.owners.iter().find(|owner| owner.shard == pin.shard) else {
                    return Ok(Vec::new());
                };
                let mut segments = self.client.pinned_segments(pin, collection).await?;
                let listed: u64 = segments.iter().map(|segment| segment.documents).sum();
                ensure!(listed == owner.documents, "a shard pinned {} documents, but listed {listed}", owner.documents);
                segments.retain(|segment| segment.documents > 0);
                for segment in &segments {
                    self.copy_segment(pin, segment).await?;
                }
                Ok(segments)
            };
            collections.push(copy.await.with_context(|| format!("cannot copy {}", collection.definition.namespace))?);
        }
        Ok(collections)
    }

    async fn copy_segment(&self, pin: Pin, segment: &PinnedSegment) -> Result<()> {
        let is_new = self.taken_up.lock().insert(segment.hash.bytes.clone());
        if !is_new || block_in_place(|| self.archive.segment(segment).is_ok()) {
            // Checking a large folder can take longer than a pin lasts, so the pin is used, and other shards get a turn.
            self.client.read_segment(pin, segment, segment.bytes).await?;
            return Ok(());
        }
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < segment.bytes {
            let piece = self.client.read_segment(pin, segment, bytes.len() as u64).await?;
            if piece.is_empty() {
                bail!("a segment of {} bytes ended after {}", segment.bytes, bytes.len());
            }
            bytes.extend(piece);
        }
        self.copied_bytes.fetch_add(segment.bytes, Ordering::Relaxed);
        block_in_place(|| self.archive.add_segment(segment, &bytes))
    }
}
