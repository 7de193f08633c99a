//! What is kept of a shapefile beside its features: a record among the collection's sources, and its own files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bson::doc;
use stipple_client::sources::{Claim, Source, Sources};
use stipple_formats::places::Places;

use super::files::recorded_path;

/// What follows the name of a shapefile in those of its other files.
#[rustfmt::skip]
const ENDINGS: [&str; 16] = [
    "shx", "dbf", "prj", "cpg", "qpj", "qmd", "shp.xml", "sbn", "sbx", "fbn", "fbx", "qix", "ain", "aih", "ixs", "mxs",
];

/// Records a shapefile as loading, and stores those of its files that are not there yet. Other formats get no record.
pub async fn begin(sources: &Sources, path: &Path, file: &Places) -> Result<Option<Source>> {
    let Some(layer) = file.layer.clone() else { return Ok(None) };
    let id = format!("{:032x}", file.content_hash);
    let mut wanted = Source::new(id, file.prefix(), recorded_path(path), file.format.to_owned());
    (wanted.points, wanted.system) = (file.rows, file.system.clone());
    wanted.describe_layer(layer, file.has_ids);
    let claim = sources.claim(vec![wanted]).await?.remove(0);
    // The same features always get the same ids, so no earlier load can be in conflict with this one.
    let (Claim::Fresh(source) | Claim::Resumed(source) | Claim::Present(source) | Claim::Conflict(source)) = claim;
    let (bucket, folder) = (sources.originals(), source.originals.as_ref().context("its record is not a shapefile's")?);
    for path in files_of(path) {
        let name = format!("{folder}{}", path.file_name().unwrap_or_default().to_string_lossy());
        let content = fs::File::open(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let length = content.metadata()?.len();
        if bucket.newest(&name).await?.is_none_or(|stored| stored.length() != length) {
            let stored = bucket.put(&name, Some(doc! {"source": &source.id}), content).await;
            stored.with_context(|| format!("cannot store {}", path.display()))?;
        }
    }
    Ok(Some(source))
}

/// Marks it complete, once its features are durable.
pub async fn end(sources: &Sources, source: Source) -> Result<()> {
    let is_complete = sources.complete(std::slice::from_ref(&source)).await?[0];
    ensure!(is_complete, "the source of {} was removed during the load", source.path);
    Ok(())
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
