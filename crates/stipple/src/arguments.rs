//! The command line's grammar, from which come its help and its shell completions, and the module that runs each command.

use std::io::Write;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches};
use clap_complete::Shell;

use crate::{
    backup, cluster, demo, examples, export, files, info, load, logging, process, query, sources, sync, trash,
};

const NAME: &str = "stipple";

/// A sharded, replicated database for point clouds and spatial points, which MongoDB drivers can talk to.
#[derive(clap::Parser)]
#[command(name = NAME, version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// How to write the log, which goes to standard error
    #[arg(long, global = true, value_enum, default_value_t, value_name = "FORMAT", help_heading = "Logging")]
    pub log_format: logging::Format,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a whole database in one process
    Serve(process::ServeArgs),
    /// Make, run, inspect or resize a cluster
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Run one node of a cluster in the foreground
    Node(process::NodeArgs),
    /// Load point clouds or places into a collection
    Load(load::Args),
    /// Write a collection, a source or a query to LAS, LAZ, COPC, CSV, Parquet, GeoJSON, JSON or a shapefile
    Export(Box<export::Args>),
    /// Print the results of a filter or a pipeline
    Query(Box<query::Args>),
    /// List the files that a collection was loaded from, or remove one
    Sources(sources::Args),
    /// Store, fetch, list or remove files of any size, as GridFS keeps them
    #[command(subcommand)]
    Files(files::Command),
    /// Describe a file of points or places, or a collection
    Info(info::Args),
    /// Copy a running database to a folder, as of one moment
    Backup(backup::BackupArgs),
    /// Put a backup into a running database of any shape
    Restore(backup::RestoreArgs),
    /// List dropped collections, restore them, or remove them for good
    #[command(subcommand)]
    Trash(trash::Command),
    /// Copy a collection into PostgreSQL or Kafka, and follow its changes
    Sync(Box<sync::Args>),
    /// Start a scratch cluster, load points, and run three experiments
    Demo(demo::Args),
    /// Print the script with which a shell completes commands and options
    Completions { shell: Shell },
}

impl Command {
    pub async fn run(self) -> Result<()> {
        match self {
            Command::Serve(args) => process::serve(args).await,
            Command::Cluster(command) => cluster::run(command).await,
            Command::Node(args) => process::node(args).await,
            Command::Load(args) => load::run(args).await,
            Command::Export(args) => export::run(*args).await,
            Command::Query(args) => query::run(*args).await,
            Command::Sources(args) => sources::run(args).await,
            Command::Files(command) => files::run(command).await,
            Command::Info(args) => info::run(args).await,
            Command::Backup(args) => backup::backup(args).await,
            Command::Restore(args) => backup::restore(args).await,
            Command::Trash(command) => trash::run(command).await,
            Command::Sync(args) => sync::run(*args).await,
            Command::Demo(args) => demo::run(args).await,
            Command::Completions { shell } => print_completions(shell),
        }
    }
}

impl Arguments {
    /// Those of this process. A mistake or a request for help ends it.
    pub fn read() -> Self {
        Self::from_arg_matches(&Self::definition().get_matches()).unwrap_or_else(|error| error.exit())
    }

    pub(crate) fn definition() -> clap::Command {
        examples::add(Self::command(), NAME)
    }
}

fn print_completions(shell: Shell) -> Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::definition(), NAME, &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
