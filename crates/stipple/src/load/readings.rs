//! Tables of readings, which go into a time-series collection by the loader of places.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use stipple_client::{Collection, SeriesFields};
use stipple_formats::places::{Options, Readings, check_header};

/// Where several columns that tell the series apart go, in a new collection.
const META_FIELD_DEFAULT: &str = "meta";

/// The fields of the collection, if it is a time series. A user who may not list it can load it as any other.
pub async fn fields_of(collection: &Collection) -> Result<Option<SeriesFields>> {
    match collection.series_fields().await {
        Err(error) if error.is_unauthorized() => Ok(None),
        outcome => Ok(outcome?),
    }
}

/// What the named columns and the collection's own fields make of a table. Nothing if it does not hold readings.
pub fn of(times: &[String], metas: &[String], existing: Option<&SeriesFields>) -> Result<Option<Readings>> {
    ensure!(times.len() <= 2, "--time-field takes one name, or those of the date and the time of day");
    let field = |column: &String| column.replace('.', "_");
    let SeriesFields { time_field, meta_field } = match (existing, times, metas) {
        (Some(existing), ..) => existing.clone(),
        (None, [], []) => return Ok(None),
        (None, [], _) => anyhow::bail!("--meta-field needs --time-field, or a time-series collection"),
        (None, [time, ..], [] | [_]) => SeriesFields { time_field: field(time), meta_field: metas.first().map(field) },
        (None, [time, ..], _) => SeriesFields { time_field: field(time), meta_field: Some(META_FIELD_DEFAULT.into()) },
    };
    ensure!(metas.is_empty() || meta_field.is_some(), "--meta-field: the collection was made without a meta field");
    let time_columns = if times.is_empty() { vec![time_field.clone()] } else { times.to_vec() };
    Ok(Some(Readings { time_field, time_columns, meta_field, meta_columns: metas.to_vec() }))
}

/// Creates the collection, unless no file has its columns: a mistyped name would stay its field for good.
pub async fn create(collection: &Collection, paths: &[PathBuf], options: &Options) -> Result<()> {
    let (Some(readings), Some(first)) = (&options.readings, paths.first()) else { return Ok(()) };
    if paths.iter().all(|path| check_header(path, options).is_err()) {
        check_header(first, options)?;
    }
    let fields = SeriesFields { time_field: readings.time_field.clone(), meta_field: readings.meta_field.clone() };
    collection
        .create_series(&fields)
        .await
        .with_context(|| format!("cannot make {} a time series", collection.namespace()))
}
