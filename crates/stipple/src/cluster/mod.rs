//! The `cluster` commands. `up` is here, and each of the others in a module.

mod console;
mod hosts;
mod init;
mod resize;
mod roster;
mod sites;
mod status;

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use anstream::println;
use anyhow::Result;
use tracing::Level;

use self::console::Console;
pub use self::init::init;
use crate::logging;
use crate::signals::stop_signal;
use crate::supervisor::Supervisor;

/// How often `cluster up` looks for new nodes in the topology.
const TOPOLOGY_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a new cluster's folder: for this machine, or with --hosts for a network
    Init(init::Args),
    /// Run every node of a cluster, or under TLS of one host's folder, until Ctrl-C
    Up {
        /// The cluster's folder, or under TLS this host's
        dir: PathBuf,
    },
    /// Show the nodes, the replicas and the work in progress of a running cluster
    Status {
        /// The cluster's folder
        dir: PathBuf,
    },
    /// Add a node, and wait until it has its share of the replicas
    AddNode {
        #[command(flatten)]
        cluster: resize::Target,
        #[command(flatten)]
        node: resize::NewNode,
    },
    /// Move a node's replicas to the others, and then stop and forget it
    RemoveNode {
        #[command(flatten)]
        cluster: resize::Target,
        /// The node
        name: String,
    },
    /// Add a shard, and wait until it has its share of the data
    AddShard {
        #[command(flatten)]
        cluster: resize::Target,
        #[command(flatten)]
        shard: resize::NewShard,
    },
    /// Move a shard's data to the others, and then delete it
    RemoveShard {
        #[command(flatten)]
        cluster: resize::Target,
        /// The shard
        name: String,
    },
    /// Replace a node's labels, and move replicas to suit
    Label {
        /// The cluster's folder
        dir: PathBuf,
        node: String,
        /// Such as site=east rack=r1
        #[arg(value_name = "NAME=VALUE")]
        labels: Vec<String>,
    },
    /// Keep a shard's replicas on the nodes that have these labels, or with none on any node
    Confine {
        /// The cluster's folder
        dir: PathBuf,
        shard: String,
        #[arg(value_name = "NAME=VALUE")]
        labels: Vec<String>,
    },
    /// Keep leaders in a site, or with none anywhere
    LeadFrom {
        /// The cluster's folder
        dir: PathBuf,
        site: Option<String>,
        /// Only this shard's leader
        #[arg(long)]
        shard: Option<String>,
    },
    /// Give every node a new key and certificate, and bring the hosts' folders up to date
    Renew {
        /// The administrator's folder
        dir: PathBuf,
        /// Replace the authority too, so that no earlier certificate counts. The whole cluster must then restart
        #[arg(long)]
        new_authority: bool,
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Init(args) => init::run(args),
        Command::Up { dir } => up(&dir).await,
        Command::Status { dir } => status::run(&Console::connect(&dir)?).await,
        Command::AddNode { cluster, node } => resize::add_node(cluster, node).await,
        Command::RemoveNode { cluster, name } => resize::remove_node(cluster, name).await,
        Command::AddShard { cluster, shard } => resize::add_shard(cluster, shard).await,
        Command::RemoveShard { cluster, name } => resize::remove_shard(cluster, name).await,
        Command::Label { dir, node, labels } => sites::label(&dir, node, &labels).await,
        Command::Confine { dir, shard, labels } => sites::confine(&dir, shard, &labels).await,
        Command::LeadFrom { dir, site, shard } => sites::lead_from(&dir, site, shard).await,
        Command::Renew { dir, new_authority } => hosts::renew(&dir, new_authority),
    }
}

async fn up(directory: &Path) -> Result<()> {
    let mut stop = pin!(stop_signal()?);
    let mut cluster = Supervisor::start(&std::env::current_exe()?, directory).await?;
    println!("Connect to {}", cluster.topology().uri_with_options());
    println!("The console is at {}", cluster.topology().first_console_url());
    println!("Logs are in {}. Ctrl-C stops the cluster.", directory.join("*.log").display());
    // The other nodes outlive one that dies, as they would on separate machines.
    while cluster.running() > 0 {
        tokio::select! {
            biased;
            () = &mut stop => {
                cluster.stop().await;
                return Ok(());
            }
            reason = cluster.next_exit() => logging::report(Level::WARN, &reason.to_string()),
            () = tokio::time::sleep(TOPOLOGY_INTERVAL) => {
                for outcome in cluster.start_new_nodes().await {
                    match outcome {
                        Ok(name) => logging::report(Level::INFO, &format!("node {name} has started")),
                        Err(reason) => logging::report(Level::ERROR, &format!("{reason:#}")),
                    }
                }
            }
        }
    }
    anyhow::bail!("every node has stopped")
}
