//! Whole documents into GeoJSON, JSON, a shapefile, or CSV with their geometry.

use std::fs::File;
use std::path::Path;

use anyhow::Result;
use bson::Document;
use futures_util::TryStreamExt;
use indicatif::ProgressBar;
use stipple_client::Collection;
use stipple_document::Doc;
use stipple_formats::places::write::{self, JsonForm, PlaceWriter, SHAPEFILE_ENDINGS};
use stipple_formats::write::Written;
use tokio::task::block_in_place;

use crate::staged::Staged;

const BATCH_DOCUMENTS: u32 = 10_000;

#[derive(Clone, Copy)]
pub enum PlaceKind {
    Csv,
    Json(JsonForm),
    Shapefile,
    Zip,
}

pub struct Target<'a> {
    pub kind: PlaceKind,
    pub path: &'a Path,
    pub main: &'a Staged,
    pub overwrite: bool,
    pub geometry_field: Option<&'a str>,
}

impl Target<'_> {
    /// Also gives the files that go with the main one.
    pub async fn fill(
        &self,
        collection: &Collection,
        pipeline: Vec<Document>,
        bar: &ProgressBar,
    ) -> Result<(Written, Vec<Staged>)> {
        let (mut writer, companions) = self.open()?;
        let mut batches = collection.driver().aggregate(pipeline).batch_size(BATCH_DOCUMENTS).batch().await?;
        let mut points = 0;
        while let Some(batch) = batches.try_next().await? {
            let documents = Doc::trusted(batch.doc_slices()?.as_bytes()).values().filter_map(|value| value.as_doc());
            block_in_place(|| documents.inspect(|_| points += 1).try_for_each(|document| writer.write(document)))?;
            bar.set_position(points);
        }
        let notes = block_in_place(|| writer.finish())?;
        Ok((Written { points, notes, waveforms: None }, companions))
    }

    fn open(&self) -> Result<(Box<dyn PlaceWriter>, Vec<Staged>)> {
        let (file, field) = (self.main.file()?, self.geometry_field);
        let writer = match self.kind {
            PlaceKind::Csv => write::csv_writer(file, field),
            PlaceKind::Json(form) => write::json_writer(file, form, field),
            PlaceKind::Zip => {
                let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
                write::zip_writer(file, stem.trim_end_matches(".shp").to_owned(), field)?
            }
            PlaceKind::Shapefile => {
                let stage = |ending| Staged::beside(&self.path.with_extension(ending), self.overwrite);
                let companions: Vec<Staged> = SHAPEFILE_ENDINGS[1..].iter().map(stage).collect::<Result<_>>()?;
                let files: Vec<File> =
                    [Ok(file)].into_iter().chain(companions.iter().map(Staged::file)).collect::<Result<_, _>>()?;
                let files = files.try_into().expect("there is a file for each ending");
                return Ok((write::shapefile_writer(files, field)?, companions));
            }
        };
        Ok((writer, Vec::new()))
    }
}
