//! The `stipple` command line. Every failure ends as one line on standard error and a non-zero exit.

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use stipple::recent_log::RecentLog;
use stipple::{backup, cluster, demo, export, info, load, process, query, sources};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A sharded, replicated database for point clouds and spatial points, which MongoDB drivers can talk to.
#[derive(Parser)]
#[command(name = "stipple", version)]
enum Command {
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
    /// Describe a file of points or places, or a collection
    Info(info::Args),
    /// Copy a running database to a folder, as of one moment
    Backup(backup::BackupArgs),
    /// Put a backup into a running database of any shape
    Restore(backup::RestoreArgs),
    /// Start a scratch cluster, load points, and run three experiments
    Demo(demo::Args),
}

/// The allocator hands a block over 32 MiB straight back to the system, and a buffer that grows to hold a full batch
/// passes that size. Clearing fresh pages for each batch would then take longer than filling them.
const REUSED_BLOCK_KIBIBYTES_MAX: std::ffi::c_long = 128 << 10;

fn main() -> ExitCode {
    for option in [mimalloc::sys::mi_option_arena_purge_immediate_size, mimalloc::sys::mi_option_remap_threshold] {
        mimalloc::option_set(option, REUSED_BLOCK_KIBIBYTES_MAX);
    }
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<()> {
    let is_server = matches!(command, Command::Serve(_) | Command::Node(_));
    let default = if is_server { "warn,stipple=info" } else { "warn" };
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default)))
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .finish()
        .with(RecentLog)
        .init();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    if is_server {
        runtime.worker_threads(stipple_host::serving_threads());
    }
    let runtime = runtime.enable_all().thread_stack_size(stipple_host::THREAD_STACK_BYTES).build()?;
    let result = runtime.block_on(async {
        match command {
            Command::Serve(args) => process::serve(args).await,
            Command::Cluster(command) => cluster::run(command).await,
            Command::Node(args) => process::node(args).await,
            Command::Load(args) => load::run(args).await,
            Command::Export(args) => export::run(*args).await,
            Command::Query(args) => query::run(*args).await,
            Command::Sources(args) => sources::run(args).await,
            Command::Info(args) => info::run(args).await,
            Command::Backup(args) => backup::backup(args).await,
            Command::Restore(args) => backup::restore(args).await,
            Command::Demo(args) => demo::run(args).await,
        }
    });
    // Every acknowledged write is durable already, so there is nothing to wait for.
    runtime.shutdown_background();
    result
}
