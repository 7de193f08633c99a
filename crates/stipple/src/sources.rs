//! `stipple sources`: the files that a collection was loaded from, and taking one out again.

use anstream::println;
use anyhow::{Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::HumanCount;
use stipple_client::Collection;
use stipple_client::sources::{ID_DIGITS, Source};

use crate::output::{heading, print, table};
use crate::target::{Namespace, Server};

const COUNTS_IN_FLIGHT_MAX: usize = 16;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[arg(value_name = "DB.COLLECTION")]
    namespace: Namespace,
    #[command(flatten)]
    server: Server,
    /// Delete the points, the record and any kept files of this source: its path, its file name or the start of its id
    #[arg(long, value_name = "SOURCE")]
    remove: Option<String>,
}

pub async fn run(args: Args) -> Result<()> {
    let collection = args.server.existing_collection(&args.namespace).await?;
    let Some(name) = args.remove else { return list(&collection).await };
    let source = named(&collection, &name).await?;
    let points = collection.sources().remove(&source).await?;
    let unit = if source.layer.is_some() { "documents" } else { "points" };
    println!("Removed {} and its {} {unit} from {}.", source.path, HumanCount(points), args.namespace);
    if source.has_own_ids {
        eprintln!("note: the documents that brought an _id of their own stay, as nothing ties them to the file");
    }
    Ok(())
}

/// The one source that `name` stands for.
pub async fn named(collection: &Collection, name: &str) -> Result<Source> {
    let (sources, namespace) = (collection.sources(), collection.namespace());
    let mut found = sources.find(name).await?;
    if found.is_empty() {
        found = sources.find(&crate::load::recorded_path(name.as_ref())).await?;
    }
    match found.as_slice() {
        [] => bail!("{namespace} has no source {name}; `stipple sources {namespace}` lists them"),
        [_] => Ok(found.remove(0)),
        [first, second, ..] => {
            let [first, second] = [first, second].map(|source| format!("{:.ID_DIGITS$} ({})", source.id, source.path));
            bail!("{name} could be {} sources of {namespace}, such as {first} and {second}", found.len())
        }
    }
}

async fn list(collection: &Collection) -> Result<()> {
    let sources = collection.sources();
    let all = sources.list().await?;
    if all.is_empty() {
        println!("{} has no sources.", collection.namespace());
        return Ok(());
    }
    let counts = stream::iter(&all).map(|source| sources.count(source)).buffered(COUNTS_IN_FLIGHT_MAX);
    let counts: Vec<u64> = counts.try_collect().await?;
    let mut rows = vec![heading(&["id", "state", "points", "in the file", "format", "path"])];
    for (source, present) in all.iter().zip(counts) {
        let [present, points] = [present, source.points].map(|count| HumanCount(count).to_string());
        let present = if source.has_own_ids { "unknown".to_owned() } else { present };
        let converted = source.system.as_ref().filter(|_| source.converted.is_some());
        let path = converted.map_or(source.path.clone(), |system| format!("{} (converted from {system})", source.path));
        let id = format!("{:.ID_DIGITS$}", source.id);
        rows.push(vec![id, source.state.to_string(), present, points, source.format.clone(), path]);
    }
    print(&table(&rows, &[2, 3]))
}
