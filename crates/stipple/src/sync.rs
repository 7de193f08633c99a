//! `stipple sync` and `stipple sync verify`: their arguments, and what they print.

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anstream::println;
use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use stipple_document::{Doc, DocBuf};
use stipple_query::Scope;
use stipple_sync::{Fields, Filter, Job, Link, Progress, Target};
use tokio::sync::watch;
use tokio::time::{Instant, interval_at};
use tracing::Level;

use crate::logging;
use crate::selection::{Selection, require_coordinates};
use crate::signals::stop_signal;
use crate::target::{Namespace, Server};

/// Other users of a machine can read a command's arguments, but not its environment.
const TARGET_VARIABLE: &str = "STIPPLE_SYNC_TO";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(mut_arg("thin", |thin| thin.hide(true)))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// The collection to copy
    #[arg(value_name = "DB.COLLECTION", required = true)]
    namespace: Option<Namespace>,
    #[command(flatten)]
    ends: Ends,
    /// The fields to copy, each as [NAME=]PATH[:TYPE], and * for all others [default: *]
    #[arg(long, value_name = "LIST")]
    fields: Option<Fields>,
    /// Stop once the target has caught up
    #[arg(long)]
    once: bool,
    /// Empty the target that an earlier sync filled, and copy everything again
    #[arg(long)]
    start_over: bool,
    /// Fail once the source or the target has been away for this long [default: wait for ever]
    #[arg(long, value_name = "SECONDS")]
    give_up_seconds: Option<u32>,
    /// How often to print the progress and the lag
    #[arg(long, value_name = "SECONDS", default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    status_seconds: u32,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Compare a collection with its copy, field by field, under the filter and fields that the sync had
    Verify {
        /// The collection that was copied
        #[arg(value_name = "DB.COLLECTION")]
        namespace: Namespace,
        #[command(flatten)]
        ends: Ends,
    },
}

#[derive(clap::Args)]
struct Ends {
    /// postgresql://USER@HOST/DATABASE, kafka://HOST:PORT, or kafkas:// for TLS [default: $STIPPLE_SYNC_TO]
    #[arg(long, value_name = "URL")]
    to: Option<String>,
    /// The table in PostgreSQL [default: the collection's name]
    #[arg(long, value_name = "[SCHEMA.]NAME")]
    table: Option<String>,
    /// The topic in Kafka [default: DB.COLLECTION]
    #[arg(long, value_name = "NAME", conflicts_with = "table")]
    topic: Option<String>,
    /// The authorities that may sign the target's certificate, as PEM [default: the public ones]
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    #[command(flatten)]
    server: Server,
}

impl Ends {
    fn link(self, Namespace { database, collection }: Namespace) -> Result<Link> {
        let url = self.to.or_else(|| std::env::var(TARGET_VARIABLE).ok().filter(|url| !url.is_empty()));
        let url = url.with_context(|| format!("name the target with --to or {TARGET_VARIABLE}"))?;
        let target = Target { url, table: self.table, topic: self.topic, ca_file: self.ca_file };
        Ok(Link { uri: self.server.uri()?, database, collection, target })
    }
}

pub async fn run(args: Args) -> Result<()> {
    if let Some(Command::Verify { namespace, ends }) = args.command {
        return verify(ends.link(namespace)?).await;
    }
    let namespace = args.namespace.expect("it is required without a subcommand");
    // The job itself waits for a source that is away.
    if args.selection.has_region()
        && let Ok(collection) = args.ends.server.collection(&namespace).await
    {
        require_coordinates(&collection).await?;
    }
    let job = Job {
        link: args.ends.link(namespace)?,
        filter: filter(&args.selection)?,
        fields: args.fields.unwrap_or_default(),
        once: args.once,
        start_over: args.start_over,
        patience: args.give_up_seconds.map(|seconds| Duration::from_secs(seconds.into())),
    };
    let progress = watch::Sender::new(Progress::default());
    let show = || logging::report(Level::INFO, &progress.borrow().to_string());
    let period = Duration::from_secs(args.status_seconds.into());
    let mut status = interval_at(Instant::now() + period, period);
    let (mut syncing, mut stop) = (pin!(job.run(&progress)), pin!(stop_signal()?));
    loop {
        tokio::select! {
            outcome = &mut syncing => break outcome?,
            () = &mut stop => {
                ensure!(!job.once, "stopped before the target had caught up");
                break;
            }
            _ = status.tick() => show(),
        }
    }
    show();
    Ok(())
}

/// Changes are judged here, by the server's own evaluator, since one that does not match must remove its document.
fn filter(selection: &Selection) -> Result<Option<Filter>> {
    ensure!(selection.budget().is_none(), "sync does not take --thin, since any write can change a sample");
    let query = DocBuf::trusted(selection.filter().to_vec()?);
    if query.as_doc().is_empty() {
        return Ok(None);
    }
    // With no clock and no randomness in scope, a filter whose answer could change by itself is refused.
    let parsed = stipple_query::Filter::parse(query.as_doc(), &Scope::EMPTY).context("sync cannot use this filter")?;
    Ok(Some(Filter { query, matches: Arc::new(move |document: Doc| parsed.matches(document)) }))
}

async fn verify(link: Link) -> Result<()> {
    let mut differences = 0;
    let documents = link
        .verify(|difference| {
            differences += 1;
            println!("{difference}");
        })
        .await?;
    let documents = HumanCount(documents);
    ensure!(differences == 0, "documents compared: {documents}; differences: {}", HumanCount(differences));
    println!("Documents compared: {documents}; no differences.");
    Ok(())
}
