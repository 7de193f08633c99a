//! `stipple query`: the results of a filter or a pipeline as a table, JSON or CSV.
//!
//! Results are printed as they arrive, in memory that does not grow with their number. A reader that closes the pipe
//! ends the command as a success.

mod request;
mod table;

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use bson::{Bson, Document};
use futures_util::stream::{FusedStream, StreamExt, TryStreamExt};
use stipple_client::{Collection, Columns};
use stipple_formats::json::relaxed;
use stipple_formats::table::{TableSchema, csv_writer, held_bytes};

use self::request::Request;
use self::table::Table;
use crate::output::is_unprintable;
use crate::selection::require_coordinates;
use crate::target::{Namespace, Server};

/// How much of the results is read ahead to settle the columns: some tens of thousands of points.
const PAGE_BYTES: usize = 8 << 20;
const OUTPUT_BUFFER_BYTES: usize = 64 << 10;
/// How long to wait for the server to free a cursor that was not read to its end.
const CLOSE_TIME_MAX: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The collection
    #[arg(value_name = "DB.COLLECTION")]
    namespace: Namespace,
    #[command(flatten)]
    server: Server,
    /// How to print the results
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
    #[command(flatten)]
    request: Request,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// Aligned columns, for reading
    Table,
    /// A document on each line, as relaxed extended JSON
    Json,
    /// A header, then a document on each line
    Csv,
}

pub async fn run(args: Args) -> Result<()> {
    let (pipeline, is_stream) = (args.request.pipeline()?, args.request.is_stream());
    ensure!(!is_stream || matches!(args.format, Format::Json), "$changeStream needs --format json");
    let collection = args.server.existing_collection(&args.namespace).await?;
    if args.request.needs_coordinates() {
        require_coordinates(&collection).await?;
    }
    let fields = args.request.fields();
    let printed = match args.format {
        _ if args.request.is_count() => print_count(&collection, pipeline).await,
        Format::Table => print_table(collection.read_columns(pipeline).fuse(), fields).await,
        Format::Json => print_json(&collection, pipeline, is_stream).await,
        Format::Csv => print_csv(collection.read_columns(pipeline).fuse(), fields).await,
    };
    _ = tokio::time::timeout(CLOSE_TIME_MAX, collection.client().clone().close()).await;
    match printed {
        Err(error) if error.downcast_ref().is_some_and(is_closed_pipe) => Ok(()),
        printed => printed,
    }
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn output() -> impl Write {
    BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout())
}

async fn print_count(collection: &Collection, pipeline: Vec<Document>) -> Result<()> {
    let counted = collection.aggregate(pipeline).try_next().await?;
    let count = counted.and_then(|mut counted| counted.remove(request::COUNT_FIELD)).unwrap_or(Bson::Int32(0));
    Ok(writeln!(io::stdout(), "{}", count.into_relaxed_extjson())?)
}

async fn print_json(collection: &Collection, pipeline: Vec<Document>, is_stream: bool) -> Result<()> {
    let (mut documents, mut out) = (collection.aggregate(pipeline), output());
    while let Some(document) = documents.try_next().await? {
        let line = serde_json::to_string(&relaxed(Bson::Document(document)))?;
        // JSON need not escape all that a terminal acts on. Such characters lie only in strings, where it may.
        let mut written = 0;
        for (at, character) in line.char_indices().filter(|&(_, character)| is_unprintable(character)) {
            write!(out, "{}\\u{:04x}", &line[written..at], u32::from(character))?;
            written = at + character.len_utf8();
        }
        writeln!(out, "{}", &line[written..])?;
        if is_stream {
            out.flush()?;
        }
    }
    Ok(out.flush()?)
}

async fn print_table(mut batches: impl Batches, fields: &[String]) -> Result<()> {
    let (mut schema, mut table) = (TableSchema::default(), Table::new(output()));
    let mut page = read_page(&mut batches, &mut schema, fields).await?;
    if page.is_empty() {
        eprintln!("No document matches.");
    }
    while !page.is_empty() {
        table.print(&schema, &page)?;
        page = read_page(&mut batches, &mut schema, fields).await?;
    }
    Ok(())
}

async fn print_csv(mut batches: impl Batches, fields: &[String]) -> Result<()> {
    let mut schema = TableSchema::default();
    let page = read_page(&mut batches, &mut schema, fields).await?;
    let mut writer = csv_writer(io::stdout(), &schema)?;
    page.into_iter().try_for_each(|batch| writer.write(&batch))?;
    while let Some(batch) = batches.try_next().await? {
        writer.write(&batch).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => anyhow!(
                "{error}, as it first came after the header was printed; \
                 name it in --fields, or use --format json or `stipple export`"
            ),
            _ => error.into(),
        })?;
    }
    Ok(writer.finish()?)
}

trait Batches: FusedStream<Item = stipple_client::Result<Columns>> + Unpin {}

impl<S: FusedStream<Item = stipple_client::Result<Columns>> + Unpin> Batches for S {}

/// Reads the next batches and gives their fields columns. The page is empty at the end of the results.
async fn read_page(batches: &mut impl Batches, schema: &mut TableSchema, fields: &[String]) -> Result<Vec<Columns>> {
    let (mut page, mut bytes) = (Vec::new(), 0);
    while bytes < PAGE_BYTES
        && let Some(batch) = batches.try_next().await?
    {
        bytes += held_bytes(&batch);
        schema.widen(&batch);
        page.push(batch);
    }
    schema.arrange(fields);
    Ok(page)
}
