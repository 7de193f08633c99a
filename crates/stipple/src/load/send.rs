//! Decoding and sending, for several groups of files at once, so that neither the cores nor the server wait at the end
//! of a file. A group is claimed, sent, and marked complete only once all of it is durable.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt, stream};
use rayon::prelude::*;
use stipple_client::sources::{Claim, PIECE_BYTES, Part, Source, Sources};
use stipple_client::{Collection, ColumnBatch, Columns, Loaded};
use stipple_formats::{Extent, Frame, Options, join_by_shape};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::open::{Content, Opened};
use super::outbox::Outbox;
use super::plan::Group;
use super::{Report, versions};

/// These three bound the loader's memory. One window is decoded on every core, but sorted and encoded on one. The driver
/// holds several copies of a batch in flight, and clearing fresh pages for more of them costs more than it gains.
const GROUPS_AT_ONCE: usize = 4;
const WINDOWS_AT_ONCE: usize = 2;
const BATCHES_IN_FLIGHT_MAX: usize = 3;

/// The outer error is the server's, and the inner one the file's.
type Outcome<T> = Result<Result<T, String>>;

pub struct Loader {
    collection: Collection,
    sources: Sources,
    options: Arc<Options>,
    frame: Frame,
    convert: bool,
    report: Arc<Report>,
    windows: Semaphore,
    batches: Arc<Semaphore>,
}

impl Loader {
    pub fn new(
        collection: Collection,
        options: Arc<Options>,
        frame: Frame,
        convert: bool,
        report: Arc<Report>,
    ) -> Self {
        let (windows, batches) = (Semaphore::new(WINDOWS_AT_ONCE), Arc::new(Semaphore::new(BATCHES_IN_FLIGHT_MAX)));
        Self { sources: collection.sources(), collection, options, frame, convert, report, windows, batches }
    }

    pub async fn load(&self, groups: Vec<Group>) -> Result<()> {
        stream::iter(groups).map(|group| self.load_group(group)).buffer_unordered(GROUPS_AT_ONCE).try_collect().await
    }

    async fn load_group(&self, group: Group) -> Result<()> {
        let (files, wanted) = self.without_other_versions(self.open(group).await?).await?;
        let claims = self.sources.claim(wanted).await?;
        let mut outbox = Outbox::new(self.collection.clone(), self.batches.clone(), self.report.clone());
        let (mut sent, mut shared) = (Vec::new(), Vec::new());
        for (file, claim) in files.into_iter().zip(claims) {
            let (path, estimate) = (file.planned.path.clone(), file.planned.expected_points);
            let is_resumed = matches!(claim, Claim::Resumed(_));
            let mut source = match claim {
                Claim::Fresh(source) | Claim::Resumed(source) => source,
                Claim::Present(source) => {
                    self.report.expect(estimate, 0);
                    self.report.add(Loaded { inserted: 0, present: source.points });
                    continue;
                }
                Claim::Conflict(source) => {
                    self.report.expect(estimate, 0);
                    let remedy = format!("stipple sources {} --remove {}", self.collection.namespace(), source.id);
                    let path = path.display();
                    self.report.fail(&format!("{path}: it was loaded before with other options; first run `{remedy}`"));
                    continue;
                }
            };
            match self.send_file(file, &mut source, is_resumed, &mut outbox, &mut shared).await? {
                Ok(()) => {
                    self.report.expect(estimate, source.points);
                    sent.push(source);
                }
                Err(error) => {
                    // A batch that landed after the deletion would stay.
                    let loaded = outbox.drain().await?;
                    self.sources.abandon(&source).await?;
                    self.report.fail(&error);
                    // Only a file that has a group to itself can fail once its points are on their way.
                    if sent.is_empty() {
                        self.report.expect(estimate, loaded.rows());
                    } else {
                        self.report.add(loaded);
                    }
                }
            }
        }
        if !shared.is_empty() {
            let batches = spawn_blocking(|| join_by_shape(shared).iter().map(Columns::batches).collect::<Vec<_>>());
            for batches in batches.await? {
                for batch in batches? {
                    outbox.send(batch, None).await?;
                }
            }
        }
        self.report.add(outbox.drain().await?);
        for (source, is_complete) in sent.iter().zip(self.sources.complete(&sent).await?) {
            if !is_complete {
                let path = &source.path;
                self.report.fail(&format!("{path}: its source was removed or started afresh during the load"));
            }
        }
        Ok(())
    }

    /// Refuses each file that is new, while another from its path has points in the collection.
    async fn without_other_versions(&self, opened: Vec<(Opened, Source)>) -> Result<(Vec<Opened>, Vec<Source>)> {
        let (files, wanted): (Vec<_>, Vec<_>) = opened.into_iter().unzip();
        let (known, mut admitted) = (self.sources.versions_of(&wanted).await?, Vec::new());
        for (file, source) in files.into_iter().zip(wanted) {
            let is_new = known.iter().all(|held| held.id != source.id);
            match versions::others(&self.collection, &known, &source).await?.first().filter(|_| is_new) {
                None => admitted.push((file, source)),
                Some(other) => {
                    self.report.expect(file.planned.expected_points, 0);
                    self.report.fail(&versions::refusal(&self.collection, other));
                }
            }
        }
        Ok(admitted.into_iter().unzip())
    }

    /// In the order of their ids, which must rise through a shared batch.
    async fn open(&self, Group { files, is_small, .. }: Group) -> Result<Vec<(Opened, Source)>> {
        let (options, frame, convert, report) =
            (self.options.clone(), self.frame.clone(), self.convert, self.report.clone());
        let opened = spawn_blocking(move || {
            let opened = files.into_par_iter().filter_map(|planned| {
                let estimate = planned.expected_points;
                let opened = Opened::new(planned, &options, &frame, convert, is_small).inspect_err(|error| {
                    report.expect(estimate, 0);
                    report.fail(error);
                });
                opened.ok()
            });
            opened.collect::<Vec<_>>()
        });
        let mut opened = opened.await?;
        opened.sort_by_key(|(_, source)| source.prefix());
        Ok(opened)
    }

    /// Starts a file's points on their way, or adds them to `shared`, and puts what they came to in `source`.
    async fn send_file(
        &self,
        mut file: Opened,
        source: &mut Source,
        is_resumed: bool,
        outbox: &mut Outbox,
        shared: &mut Vec<Columns>,
    ) -> Outcome<()> {
        if let Err(error) = self.send_pieces(&file.parts, source).await? {
            return Ok(Err(error));
        }
        match &mut file.content {
            Content::Decoded(tables) if !is_resumed => shared.append(tables),
            _ => {
                let mut place = 0;
                let _window = self.windows.acquire().await?;
                loop {
                    let batches;
                    (batches, file) = spawn_blocking(move || (next_batches(&mut file), file)).await?;
                    let batches = match batches {
                        Some(Ok(batches)) => batches,
                        Some(Err(error)) => return Ok(Err(error)),
                        None => break,
                    };
                    for batch in batches {
                        let places = place..=place + batch.rows() as u64 - 1;
                        place = places.end() + 1;
                        outbox.send(batch, is_resumed.then(|| source.filter_of(places))).await?;
                    }
                }
            }
        }
        file.notices.iter().for_each(|notice| self.report.note(&file.planned.path, notice));
        (source.points, source.bounds) = (file.points, file.bounds.corners());
        Ok(Ok(()))
    }

    async fn send_pieces(&self, parts: &[(Part, Extent)], source: &Source) -> Outcome<()> {
        // A waveform that was kept before stays, even if its `.wdp` is no longer beside the file.
        for (part, extent) in parts.iter().filter(|(part, extent)| extent.bytes() == source.bytes(*part)) {
            let puts = stream::iter(0..source.pieces(*part)).map(|number| async move {
                let extent = extent.clone();
                match spawn_blocking(move || extent.read(number * PIECE_BYTES as u64, PIECE_BYTES)).await? {
                    Ok(data) => Ok(Ok(self.sources.put_piece(source, *part, number, data).await?)),
                    Err(error) => Outcome::Ok(Err(error.to_string())),
                }
            });
            // Every piece is waited for, so that none lands after the file has been given up.
            let first_error = |first: Result<(), String>, next| async { Ok(first.and(next)) };
            if let Err(error) = puts.buffer_unordered(BATCHES_IN_FLIGHT_MAX).try_fold(Ok(()), first_error).await? {
                return Ok(Err(error));
            }
        }
        Ok(Ok(()))
    }
}

fn next_batches(file: &mut Opened) -> Option<Result<Vec<ColumnBatch>, String>> {
    let table = file.next_table()?.map_err(|error| error.to_string());
    Some(table.and_then(|table| table.batches().map_err(|error| format!("{}: {error}", file.planned.path.display()))))
}
