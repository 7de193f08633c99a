//! `stipple export`: a collection, one source or a query into a file, which appears whole or not at all.
//!
//! The server is read while a thread turns the batches before into the file. A file's layout depends on all its points,
//! so a writer may ask for them again once it has seen them.

mod places;
mod points;
mod table;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anstream::println;
use anyhow::{Context, Result, bail, ensure};
use bson::{Document, doc};
use futures_util::TryStreamExt;
use indicatif::{HumanCount, ProgressBar};
use stipple_client::sources::{Source, State};
use stipple_client::{Collection, Columns};
use stipple_formats::places::write::JsonForm;
use stipple_formats::write::{Container, Options, Written};
use tokio::task::spawn_blocking;

use self::places::{PlaceKind, Target};
use self::table::{Table, TableKind};
use crate::load::collection_crs;
use crate::output::progress_bar;
use crate::selection::{Selection, all_of, parse_numbers, require_coordinates};
use crate::signals::unless_interrupted;
use crate::staged::{self, Staged};
use crate::target::{Namespace, Server};

const BATCHES_WAITING_MAX: usize = 8;
/// The second pass is the last unless the points change meanwhile.
const PASSES_MAX: usize = 4;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The collection
    #[arg(value_name = "DB.COLLECTION")]
    namespace: Namespace,
    /// The file to write. Its ending gives the format: .las, .laz, .copc.laz, .csv, .parquet, .geojson, .json,
    /// .jsonl, .shp or .zip
    #[arg(value_name = "FILE")]
    path: PathBuf,
    /// Only the points of this source, by its file name, path or id
    #[arg(long)]
    source: Option<String>,
    /// Replace the file if it exists
    #[arg(long)]
    overwrite: bool,
    /// The LAS point format [default: that of the sources, or the first that holds all their fields]
    #[arg(long, value_name = "0..10", value_parser = clap::value_parser!(u8).range(0..=10))]
    point_format: Option<u8>,
    /// Round LAS coordinates to this step: one for all, or X,Y,Z [default: a step that keeps them exact]
    #[arg(long, value_name = "STEP", value_parser = parse_scales)]
    scale: Option<[f64; 3]>,
    /// The field of each place's geometry [default: that of the collection's spatial index]
    #[arg(long, value_name = "FIELD")]
    geometry_field: Option<String>,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    selection: Selection,
}

fn parse_scales(text: &str) -> Result<[f64; 3]> {
    let scales = parse_numbers(text)?;
    ensure!(scales.iter().all(|&scale| scale > 0.0), "a step must be above 0");
    match scales[..] {
        [all] => Ok([all; 3]),
        [x, y, z] => Ok([x, y, z]),
        _ => bail!("expected one step or three, like 0.001 or 1e-7,1e-7,0.01"),
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Points(Container),
    Table(TableKind),
    Places(PlaceKind),
}

impl Kind {
    fn of(path: &Path) -> Result<Self> {
        const ENDINGS: [(&str, Kind); 11] = [
            (".las", Kind::Points(Container::Las)),
            (".copc.laz", Kind::Points(Container::Copc)),
            (".laz", Kind::Points(Container::Laz)),
            (".csv", Kind::Table(TableKind::Csv)),
            (".parquet", Kind::Table(TableKind::Parquet)),
            (".geojson", Kind::Places(PlaceKind::Json(JsonForm::FeatureCollection))),
            (".json", Kind::Places(PlaceKind::Json(JsonForm::Array))),
            (".jsonl", Kind::Places(PlaceKind::Json(JsonForm::Lines))),
            (".ndjson", Kind::Places(PlaceKind::Json(JsonForm::Lines))),
            (".shp", Kind::Places(PlaceKind::Shapefile)),
            (".zip", Kind::Places(PlaceKind::Zip)),
        ];
        let name = path.to_string_lossy().to_ascii_lowercase();
        ENDINGS.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, kind)| kind).with_context(|| {
            format!(
                "the file to write, {}, does not end in any of {}",
                path.display(),
                ENDINGS.map(|(ending, _)| ending).join(", ")
            )
        })
    }
}

/// A file that is given all the points, as often as it asks.
trait Sink: Send {
    fn write(&mut self, batch: Columns) -> Result<()>;
    /// `None` asks for the points again.
    fn end_pass(&mut self) -> Result<Option<Written>>;
}

pub async fn run(args: Args) -> Result<()> {
    unless_interrupted(async {
        let (kind, staged) = (Kind::of(&args.path)?, Staged::beside(&args.path, args.overwrite)?);
        export(&args, kind, staged).await.with_context(|| format!("{} was not written", args.path.display()))
    })
    .await
}

async fn export(args: &Args, kind: Kind, staged: Staged) -> Result<()> {
    let begun = Instant::now();
    let has_las_options = args.point_format.is_some() || args.scale.is_some();
    ensure!(
        matches!(kind, Kind::Points(_)) || !has_las_options,
        "--point-format and --scale are for LAS, LAZ and COPC"
    );
    let collection = args.server.existing_collection(&args.namespace).await?;
    if args.selection.has_region() {
        require_coordinates(&collection).await?;
    }
    let (sources, of_source) = match &args.source {
        Some(name) => {
            let source = crate::sources::named(&collection, name).await?;
            ensure!(!source.has_own_ids, "the features of {name} brought their own _id, so nothing ties them to it");
            let filter = source.filter();
            (vec![source], filter)
        }
        None => (collection.sources().list().await?, Document::new()),
    };
    sources.iter().for_each(note_if_incomplete);
    let crs = collection_crs(&collection).await?;
    let mut location = collection.index_2d().await?.map(|index| index.field);
    let geometry_field = args.geometry_field.clone().or(collection.sphere_fields().await?.into_iter().next());
    let kind = match kind {
        Kind::Table(TableKind::Csv) if geometry_field.is_some() => Kind::Places(PlaceKind::Csv),
        kind => kind,
    };
    ensure!(
        matches!(kind, Kind::Places(_)) || args.geometry_field.is_none(),
        "--geometry-field is for CSV, GeoJSON and shapefiles"
    );

    // The loader derives a point's location and `_id`, so neither is part of the survey.
    let mut derived = Document::new();
    if sources.iter().any(|source| source.layer.is_none()) && !matches!(kind, Kind::Places(_)) {
        derived.extend(location.take().map(|field| (field, 0.into())));
        derived.extend(matches!(kind, Kind::Table(_)).then(|| ("_id".to_owned(), 0.into())));
    }
    let mut pipeline = args.selection.stages(of_source.clone());
    pipeline.extend((!derived.is_empty()).then(|| doc! {"$project": derived}));

    let bar = progress_bar(0);
    if !bar.is_hidden() {
        let matches = collection.count(&all_of([args.selection.filter(), of_source])).await?;
        bar.set_length(matches.min(args.selection.budget().unwrap_or(u64::MAX)));
    }
    let unit = if matches!(kind, Kind::Places(_)) { "documents" } else { "points" };
    bar.set_message(unit);
    let (mut written, mut files) = match kind {
        Kind::Table(kind) => {
            (fill(Box::new(Table::new(kind, staged.file()?, crs)), &collection, &pipeline, &bar).await?, Vec::new())
        }
        Kind::Points(container) => {
            let defaults = Options::new(container, staged.folder().to_owned());
            let options = Options { crs, point_format: args.point_format, scales: args.scale, ..defaults };
            let sink = points::Points::new(&collection, &sources, location, staged.file()?, options).await?;
            (fill(Box::new(sink), &collection, &pipeline, &bar).await?, Vec::new())
        }
        Kind::Places(kind) => {
            let geometry_field = geometry_field.as_deref().or(location.as_deref());
            let target = Target { kind, path: &args.path, main: &staged, overwrite: args.overwrite, geometry_field };
            target.fill(&collection, pipeline, &bar).await?
        }
    };
    bar.finish_and_clear();

    if let Some(waveforms) = &written.waveforms {
        if waveforms.external {
            let path = args.path.with_extension("wdp");
            written.notes.push(format!("the waveform samples are in {}", path.display()));
            files.push(Staged::beside(&path, args.overwrite)?);
        }
        points::append_waveforms(&collection, &sources, waveforms, files.first().unwrap_or(&staged).file()?).await?;
    }
    files.push(staged);
    staged::publish(files).await?;
    written.notes.iter().for_each(|note| eprintln!("note: {note}"));
    let (points, seconds) = (HumanCount(written.points), begun.elapsed().as_secs_f64());
    println!("Exported {points} {unit} to {} in {seconds:.1} s.", args.path.display());
    Ok(())
}

fn note_if_incomplete(source: &Source) {
    let doing = match source.state {
        State::Complete => return,
        State::Loading => "is still loading, or its load was cut short",
        State::Removing => "is being removed",
    };
    eprintln!("note: {} {doing}, so some of its points may be missing", source.path);
}

async fn fill(
    mut sink: Box<dyn Sink>,
    collection: &Collection,
    pipeline: &[Document],
    bar: &ProgressBar,
) -> Result<Written> {
    for _ in 0..PASSES_MAX {
        bar.reset();
        // `None` ends a pass. A channel that closes without it has failed.
        let (sender, mut receiver) = tokio::sync::mpsc::channel(BATCHES_WAITING_MAX);
        let writer = spawn_blocking(move || {
            while let Some(batch) = receiver.blocking_recv().context("the points stopped coming")? {
                sink.write(batch)?;
            }
            anyhow::Ok((sink.end_pass()?, sink))
        });
        let mut batches = collection.read_columns(pipeline.to_vec());
        loop {
            let batch = batches.try_next().await?;
            bar.inc(batch.as_ref().map_or(0, Columns::rows) as u64);
            let is_last = batch.is_none();
            if sender.send(batch).await.is_err() || is_last {
                break;
            }
        }
        match writer.await?? {
            (Some(written), _) => return Ok(written),
            (None, unfinished) => sink = unfinished,
        }
    }
    bail!("{} gained new sources or fields each of the {PASSES_MAX} times it was read", collection.namespace())
}
