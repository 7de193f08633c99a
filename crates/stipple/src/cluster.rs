//! The commands `cluster init` and `cluster up`.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::pin::pin;

use anyhow::{Context, Result, ensure};

use crate::supervisor::Supervisor;
use crate::topology::{self, Topology};
use crate::{folder, process};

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
        }
    }
    anyhow::bail!("every node has stopped")
}
