//! What is kept of a file beside its rows: a record among the collection's sources, and for a shapefile its own files.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bson::doc;
use stipple_client::Collection;
use stipple_client::sources::{Claim, Source, Sources};
use stipple_formats::places::Places;
use tokio::task::block_in_place;
use xxhash_rust::xxh3::Xxh3Default;

use super::files::recorded_path;
use super::versions::id_of;

/// What follows the name of a shapefile in those of its other files.
#[rustfmt::skip]
const ENDINGS: [&str; 16] = [
    "shx", "dbf", "prj", "cpg", "qpj", "qmd", "shp.xml", "sbn", "sbx", "fbn", "fbx", "qix", "ain", "aih", "ixs", "mxs",
];

/// Deletes the records and files that a dropped collection has left. A user who may not can still load.
pub async fn clear_if_dropped(collection: &Collection) -> Result<()> {
    let clear =
        async { if collection.exists().await? { Ok(()) } else { collection.sources().clear_if_orphaned().await } };
    let cleared: stipple_client::Result<()> = clear.await;
    Ok(cleared.or_else(|error| if error.is_unauthorized() { Ok(()) } else { Err(error) })?)
}

/// The record that a file is to get.
pub fn record_of(path: &Path, file: &Places) -> Source {
    let mut wanted = Source::new(id_of(file.content_hash), file.prefix, recorded_path(path), file.format.to_owned());
    (wanted.points, wanted.system) = (file.rows, file.system.clone());
    wanted.describe_rows(file.layer.clone(), file.has_ids);
    wanted
}

/// Records a file as loading, and stores those of a shapefile's own files that are not there yet.
pub async fn begin(sources: &Sources, path: &Path, wanted: Source) -> Result<Source> {
    let is_shapefile = wanted.originals.is_some();
    let claim = sources.claim(vec![wanted]).await?.remove(0);
    // The same rows always get the same ids, so no earlier load can be in conflict with this one.
    let (Claim::Fresh(source) | Claim::Resumed(source) | Claim::Present(source) | Claim::Conflict(source)) = claim;
    let (bucket, Some(folder)) = (sources.originals(), source.originals.as_ref().filter(|_| is_shapefile)) else {
        return Ok(source);
    };
    for path in files_of(path) {
        let name = format!("{folder}{}", path.file_name().unwrap_or_default().to_string_lossy());
        // The same features can come from other bytes, such as after a change to measures or to the `.shp.xml`.
        let hash = block_in_place(|| hash_of(&path)).with_context(|| format!("cannot read {}", path.display()))?;
        let metadata = doc! {"source": &source.id, "xxh3": hash};
        if bucket.newest(&name).await?.is_none_or(|stored| stored.metadata() != Some(&metadata)) {
            let stored = bucket.put(&name, Some(metadata), fs::File::open(&path)?).await;
            stored.with_context(|| format!("cannot store {}", path.display()))?;
        }
    }
    Ok(source)
}

/// Marks it complete, once its rows are durable.
pub async fn end(sources: &Sources, source: Source) -> Result<()> {
    let is_complete = sources.complete(std::slice::from_ref(&source)).await?[0];
    ensure!(is_complete, "the source of {} was removed during the load", source.path);
    Ok(())
}

fn hash_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (fs::File::open(path)?, Xxh3Default::new(), vec![0; 256 << 10]);
    while let bytes @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..bytes]);
    }
    Ok(format!("{:032x}", hasher.digest128()))
}

/// An archive is kept whole.
fn files_of(path: &Path) -> Vec<PathBuf> {
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip")) {
        return vec![path.to_owned()];
    }
    let spelled = |ending: &str| [ending.to_owned(), ending.to_uppercase()].map(|it| path.with_extension(it));
    let beside = ENDINGS.iter().filter_map(|ending| spelled(ending).into_iter().find(|path| path.is_file()));
    [path.to_owned()].into_iter().chain(beside).collect()
}
