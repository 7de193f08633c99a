//! The `cluster` commands. Those that make and run a cluster are here, and those that change one in `resize`.

mod console;
mod resize;
mod roster;
mod status;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::console::Console;
use crate::supervisor::Supervisor;
use crate::topology::{self, Topology};
use crate::{folder, process};

/// How often `cluster up` looks for new nodes in the topology.
const TOPOLOGY_INTERVAL: Duration = Duration::from_millis(500);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the topology of a new cluster to DIR/cluster.toml
    Init {
        dir: PathBuf,
        #[arg(long, default_value_t = 3)]
        shards: u32,
        /// The number of nodes, each of which holds a replica of every shard
        #[arg(long, default_value_t = 3)]
        replicas: u16,
        /// The first router's port. The cluster uses no port beyond the next 99
        #[arg(long, default_value_t = process::PORT_DEFAULT)]
        port: u16,
    },
    /// Run every node of a cluster until Ctrl-C
    Up { dir: PathBuf },
    /// Show the nodes, the replicas and the work in progress of a running cluster
    Status { dir: PathBuf },
    /// Add a node, and wait until it has its share of the replicas
    AddNode {
        #[command(flatten)]
        cluster: resize::Target,
        /// The default is n and the next id. Naming a node that was added already waits for it again
        name: Option<String>,
    },
    /// Move a node's replicas to the others, and then stop and forget it
    RemoveNode {
        #[command(flatten)]
        cluster: resize::Target,
        name: String,
    },
    /// Add a shard, and wait until it has its share of the data
    AddShard {
        #[command(flatten)]
        cluster: resize::Target,
        /// The default is shard and the next id. Naming a shard that was added already waits for it again
        name: Option<String>,
    },
    /// Move a shard's data to the others, and then delete it
    RemoveShard {
        #[command(flatten)]
        cluster: resize::Target,
        name: String,
    },
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Init { dir, shards, replicas, port } => {
            init(&dir, shards, replicas, port)?;
            println!("Wrote {}", dir.join(topology::FILE_NAME).display());
            println!("Start the cluster with: stipple cluster up {}", dir.display());
            Ok(())
        }
        Command::Up { dir } => up(&dir).await,
        Command::Status { dir } => status::print(&Console::connect(&dir)?).await,
        Command::AddNode { cluster, name } => resize::add_node(cluster, name).await,
        Command::RemoveNode { cluster, name } => resize::remove_node(cluster, name).await,
        Command::AddShard { cluster, name } => resize::add_shard(cluster, name).await,
        Command::RemoveShard { cluster, name } => resize::remove_shard(cluster, name).await,
    }
}

/// Writes a new cluster's topology, and refuses a folder that already holds a cluster or its data.
pub fn init(directory: &Path, shards: u32, replicas: u16, port: u16) -> Result<()> {
    let text = Topology::generate(&format!("stipple-{:08x}", fastrand::u32(..)), shards, replicas, port)?;
    let (name, path) = (directory.display(), directory.join(topology::FILE_NAME));
    ensure!(!path.exists(), "{name} already holds a cluster");
    let topology = Topology::parse(&text)?;
    for data in topology.nodes().iter().map(|node| directory.join(&node.name)).chain([directory.to_owned()]) {
        ensure!(!data.join(folder::OWNER_FILE).exists(), "{} already holds a server's data", data.display());
    }
    let write = || {
        folder::create_durably(directory)?;
        let mut file = File::create_new(&path)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        File::open(directory)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

async fn up(directory: &Path) -> Result<()> {
    let mut stop = pin!(process::stop_signal()?);
    let mut cluster = Supervisor::start(&std::env::current_exe()?, directory).await?;
    println!("Connect to {}", cluster.topology().uri());
    println!("Logs are in {}. Ctrl-C stops the cluster.", directory.join("*.log").display());
    // The other nodes outlive one that dies, as they would on separate machines.
    while cluster.running() > 0 {
        tokio::select! {
            biased;
            () = &mut stop => {
                cluster.stop().await;
                return Ok(());
            }
            reason = cluster.next_exit() => eprintln!("{reason}"),
            () = tokio::time::sleep(TOPOLOGY_INTERVAL) => {
                for outcome in cluster.start_new_nodes().await {
                    match outcome {
                        Ok(name) => eprintln!("node {name} has started"),
                        Err(reason) => eprintln!("{reason:#}"),
                    }
                }
            }
        }
    }
    anyhow::bail!("every node has stopped")
}
