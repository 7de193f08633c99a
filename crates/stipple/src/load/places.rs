//! Files of places into a collection, one after another. The next is read while the last is sent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::HumanCount;
use stipple_client::{Collection, Error, Refusal};
use stipple_document::Doc;
use stipple_formats::places::{self, BadRow, Batch, Options, Places};
use tokio::task::{block_in_place, spawn_blocking};

use super::versions::{self, Verdict};
use super::{Key, Report, originals};

const FILES_AT_ONCE: usize = 2;
/// Enough to keep the server encoding one batch while it syncs another.
const BATCHES_IN_FLIGHT_MAX: usize = 3;
const REFUSALS_SHOWN_MAX: usize = 20;

pub struct Loader<'a> {
    pub collection: &'a Collection,
    pub key: Option<Key>,
    pub skips_bad_rows: bool,
    pub report: &'a Report,
}

impl Loader<'_> {
    pub async fn load(&self, paths: Vec<PathBuf>, mut options: Options) -> Result<()> {
        ensure!(self.key != Some(Key::Spatial), "--key spatial is for point clouds; places take hashed or range");
        let is_cloud = self.collection.index_2d().await?.is_some_and(|index| index.coordinates.is_some())
            && !self.collection.sources().systems().await?.is_empty();
        ensure!(!is_cloud, "{} holds a point cloud; load places into another collection", self.collection.namespace());
        let mut indexed = self.collection.sphere_fields().await?;
        options.geometry_field = options.geometry_field.or(indexed.first().cloned());
        let options = Arc::new(options);
        let read = |path: PathBuf| {
            let options = options.clone();
            spawn_blocking(move || (places::read(&path, &options), path))
        };
        let (mut files, mut key) = (stream::iter(paths).map(read).buffered(FILES_AT_ONCE), self.key);
        while let Some((file, path)) = files.try_next().await? {
            let Some(file) =
                file.map_err(|error| self.report.fail(&error)).ok().filter(|file| self.admits(&path, file))
            else {
                continue;
            };
            if let Some(key) = key.take() {
                let context = || format!("cannot give {} a {} key", self.collection.namespace(), key.name());
                self.collection.shard(&key.shard_key()).await.with_context(context)?;
            }
            if let Some(field) = file.geometry_field.clone().filter(|field| !indexed.contains(field)) {
                let context = || format!("cannot give {} a 2dsphere index on {field}", self.collection.namespace());
                self.collection.create_sphere_index(&field).await.with_context(context)?;
                indexed.push(field);
            }
            self.keep(&path, file).await.context("the load is unfinished, and the same command will go on with it")?;
        }
        Ok(())
    }

    async fn keep(&self, path: &Path, mut file: Places) -> Result<()> {
        let (sources, mut wanted) = (self.collection.sources(), originals::record_of(path, &file));
        let begun = async {
            let superseded = match versions::follow(self.collection, &mut wanted, &mut file).await? {
                Verdict::Load(superseded) => superseded,
                Verdict::Skip(reason) => {
                    self.report.note(path, &reason);
                    return Ok(None);
                }
                Verdict::Refuse(reason) => {
                    self.report.fail(&reason);
                    return Ok(None);
                }
            };
            anyhow::Ok(Some((originals::begin(&sources, path, wanted).await?, superseded)))
        };
        let is_unauthorized = |error: &anyhow::Error| error.downcast_ref().is_some_and(Error::is_unauthorized);
        match begun.await {
            Ok(Some((source, superseded))) => {
                self.send(path, file).await?;
                originals::end(&sources, source).await?;
                if !superseded.is_empty() {
                    sources.forget(&superseded).await?;
                }
            }
            Ok(None) => {}
            // A user with rights to the collection alone loads without a record.
            Err(error) if file.layer.is_none() && is_unauthorized(&error) => self.send(path, file).await?,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// A file with a bad row is not loaded in part unless that is asked for, since once mended it is another version.
    fn admits(&self, path: &Path, file: &Places) -> bool {
        file.notices.iter().for_each(|notice| self.report.note(path, notice));
        self.name_rows(path, file.unit, &file.bad_rows);
        let (bad, all) = (HumanCount(file.bad_row_count), HumanCount(file.bad_row_count + file.rows));
        match (file.bad_row_count, self.skips_bad_rows) {
            (0, _) if file.rows == 0 => self.report.note(path, "it holds no rows"),
            (0, _) => {}
            (_, true) => self.report.note(path, &format!("{bad} of its {all} rows are bad, and are left out")),
            (_, false) => {
                let remedy = "mend them, or leave them out with --skip-bad-rows";
                self.report
                    .fail(&format!("{}: {bad} of its {all} rows are bad, so none is loaded; {remedy}", path.display()));
                return false;
            }
        }
        file.rows > 0
    }

    fn name_rows(&self, path: &Path, unit: &str, rows: &[BadRow]) {
        for BadRow { number, reason } in rows {
            self.report.print(&format!("{}: {unit} {number}: {reason}", path.display()));
        }
    }

    async fn send(&self, path: &Path, mut file: Places) -> Result<()> {
        self.report.expect(0, file.rows);
        let (unit, has_ids) = (file.unit, file.has_ids);
        let (mut refused, mut refused_count, mut present) = (Vec::new(), 0, 0);
        let batches = stream::iter(std::iter::from_fn(|| block_in_place(|| file.next_batch().transpose())));
        let send = |batch: Batch| async move {
            let documents: Vec<_> = batch.documents().map(Doc::as_raw).collect();
            anyhow::Ok((self.collection.load_documents(&documents).await?, batch.numbers))
        };
        let mut outcomes = std::pin::pin!(batches.err_into().map_ok(send).try_buffered(BATCHES_IN_FLIGHT_MAX));
        while let Some(((loaded, refusals), numbers)) = outcomes.try_next().await? {
            self.report.advance(numbers.len() as u64);
            present += loaded.present;
            self.report.add(loaded);
            refused_count += refusals.len() as u64;
            let bad_row = |Refusal { position, message }| BadRow { number: numbers[position], reason: message };
            refused.extend(refusals.into_iter().map(bad_row).take(REFUSALS_SHOWN_MAX - refused.len()));
        }
        if has_ids && present > 0 {
            let cause = "an earlier row or the collection has the same _id; the other fields are not compared";
            self.report.note(path, &format!("{} of its rows are left out, as {cause}", HumanCount(present)));
        }
        self.name_rows(path, unit, &refused);
        let outcome =
            format!("the collection refused {} of its rows, and the rest are loaded", HumanCount(refused_count));
        match (refused_count, self.skips_bad_rows) {
            (0, _) => {}
            (_, true) => self.report.note(path, &outcome),
            (_, false) => self.report.fail(&format!("{}: {outcome}", path.display())),
        }
        Ok(())
    }
}
