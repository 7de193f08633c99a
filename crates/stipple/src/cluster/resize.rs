//! The commands that add and remove nodes and shards.
//!
//! Each records a wish in the catalog, and then only watches: the cluster does the work, and goes on with it if the
//! command is interrupted. Run again with the same name, a command takes up the watch.

use std::path::PathBuf;
use std::time::Duration;

use anstream::println;
use anyhow::{Context, Result, ensure};
use indicatif::HumanCount;
use stipple_proto::{AddNode, AddShard, ClusterStatus, NodeMember, RemovalState, RemoveNode, RemoveShard};
use tokio::time::{Instant, sleep};

use super::console::{Console, ask};
use super::sites::parse_labels;
use super::{hosts, roster};
use crate::folder::OWNER_FILE;
use crate::topology::{HostName, Topology, check_name};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Target {
    /// The cluster's folder
    dir: PathBuf,
    /// Return once the cluster has accepted the change
    #[arg(long)]
    no_wait: bool,
}

#[derive(clap::Args)]
pub struct NewNode {
    /// The default is n and the next id. Naming a node that was added already waits for it again
    name: Option<String>,
    /// Its DNS name or IP address, unless all nodes share one loopback address
    #[arg(long)]
    host: Option<HostName>,
    /// Such as site=east, rack=r1 or tier=cold. It may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    label: Vec<String>,
    /// Give it a replica of every shard that never votes
    #[arg(long)]
    analysis: bool,
}

#[derive(clap::Args)]
pub struct NewShard {
    /// The default is shard and the next id. Naming a shard that was added already waits for it again
    name: Option<String>,
    /// Its number of copies [default: as many as the other shards have]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    replicas: Option<u32>,
    /// A label that its nodes must have, such as site=east or tier=cold. It may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    on: Vec<String>,
    /// A zone that it is in. It may be repeated
    #[arg(long)]
    zone: Vec<String>,
    /// With best, its data is smaller and slower to read [default: that of its tier's other shards, or fast]
    #[arg(long, value_parser = ["fast", "best"])]
    compression: Option<String>,
}

pub async fn add_node(target: Target, NewNode { name, host, label, analysis }: NewNode) -> Result<()> {
    let labels = parse_labels(&label)?;
    let (console, directory) = (Console::connect(&target.dir)?, target.dir.display());
    roster::update(&target.dir, &console.members().await?)?;
    let topology = Topology::read(&target.dir)?;
    let members = console.members().await?;
    let node = match name.as_deref().and_then(|name| topology.node(name).ok()) {
        Some(node) => {
            ensure!(host.is_none_or(|host| host == *node.host()), "{} is on {} already", node.name, node.host());
            let node = node.member();
            let is_same = (labels.is_empty() || labels == node.labels) && (!analysis || node.non_voting);
            ensure!(is_same, "{} exists already, with other labels or another role", node.name);
            node
        }
        None => {
            let node = roster::next_node(&topology, &members, name, host)?;
            let node = NodeMember { labels, non_voting: analysis, holds_config: !analysis, ..node };
            check_name(&node.name)?;
            // Once the catalog has the node, it is too late to find that it could not run.
            roster::check_addition(&target.dir, &members, &node)?;
            if topology.tls {
                hosts::authority_in(&target.dir)?;
            }
            let folder = target.dir.join(&node.name);
            ensure!(!folder.join(OWNER_FILE).exists(), "{} holds the data of another node", folder.display());
            node
        }
    };
    let (id, name) = (node.id, node.name.clone());
    match members.nodes.iter().find(|member| member.id == id) {
        Some(member) => {
            ensure!(!member.draining, "{name} is being removed");
            if node.holds_config && !member.holds_config {
                ask!(console, AddNode(AddNode { node: Some(node) }) => Members);
                println!("{name} may now hold the config server.");
            } else {
                println!("{name} is a member already.");
            }
        }
        None => {
            roster::update(&target.dir, &ask!(console, AddNode(AddNode { node: Some(node) }) => Members))?;
            if topology.tls {
                let host = Topology::read(&target.dir)?.node(&name)?.host().clone();
                let folder = hosts::folder_of(&target.dir, &host);
                println!(
                    "Added {name}. Copy {} to {host}, and run there: stipple node FOLDER {name}",
                    folder.display()
                );
            } else {
                println!(
                    "Added {name}. A running `cluster up` starts it; otherwise run: stipple node {directory} {name}"
                );
            }
        }
    }
    if target.no_wait {
        return Ok(());
    }
    let mut progress = Progress::begin(&target, "add-node", &name);
    loop {
        let status = console.status().await?;
        let node = status.nodes.iter().find(|node| node.member.as_ref().is_some_and(|member| member.id == id));
        if !node.with_context(|| format!("{name} has been removed"))?.alive {
            progress.show(format!("waiting for {name} to start")).await;
        } else if !status.work.is_empty() {
            progress.show(first_of(&status.work)).await;
        } else {
            let held = status.groups.iter().filter(|group| group.replicas.iter().any(|replica| replica.node == id));
            let held: Vec<_> = held.map(|group| group.name.as_str()).collect();
            println!(
                "{name} is serving, and holds {}.",
                if held.is_empty() { "no replica".into() } else { held.join(", ") }
            );
            println!("Connect to {}", Topology::read(&target.dir)?.uri_with_options());
            return Ok(());
        }
    }
}

pub async fn remove_node(target: Target, name: String) -> Result<()> {
    let console = Console::connect(&target.dir)?;
    let request = RemoveNode { name: name.clone(), request_id: fastrand::u64(1..) };
    let mut removal = ask!(console, RemoveNode(request.clone()) => Removal);
    if removal.state() != RemovalState::Completed {
        roster::update(&target.dir, &console.members().await?)?;
        println!("Moving the replicas of {name} to other nodes.");
        if target.no_wait {
            println!("Run this again later, to take it out of the topology.");
            return Ok(());
        }
        let mut progress = Progress::begin(&target, "remove-node", &name);
        while removal.state() != RemovalState::Completed {
            let work = first_of(&console.status().await?.work);
            progress.show(format!("replicas left: {}; {work}", removal.replicas)).await;
            removal = ask!(console, RemoveNode(request.clone()) => Removal);
        }
    }
    roster::update(&target.dir, &console.members().await?)?;
    let topology = Topology::read(&target.dir)?;
    let data = if topology.tls { "its data folder".to_owned() } else { target.dir.join(&name).display().to_string() };
    println!("Removed {name}. It stops by itself, and then {data} can be deleted.");
    println!("Connect to {}", topology.uri_with_options());
    Ok(())
}

pub async fn add_shard(target: Target, NewShard { name, replicas, on, zone, compression }: NewShard) -> Result<()> {
    let console = Console::connect(&target.dir)?;
    let request = AddShard {
        name: name.unwrap_or_default(),
        request_id: fastrand::u64(1..),
        replicas: replicas.unwrap_or(0),
        node_labels: parse_labels(&on)?,
        zones: zone,
        best_compression: compression.map(|name| name == "best"),
    };
    let is_new = console.status().await?.groups.iter().all(|group| group.name != request.name);
    let shard = ask!(console, AddShard(request) => Shard);
    let members = console.members().await?;
    roster::update(&target.dir, &members)?;
    let nodes = members.nodes.iter().filter(|node| shard.nodes.contains(&node.id));
    let (name, nodes) = (&shard.name, Vec::from_iter(nodes.map(|node| node.name.as_str())).join(", "));
    if is_new {
        println!("Added {name}, on {nodes}.")
    } else {
        println!("{name} exists already, on {nodes}.")
    }
    if target.no_wait {
        return Ok(());
    }
    let mut progress = Progress::begin(&target, "add-shard", &shard.name);
    loop {
        let status = console.status().await?;
        let holds = holdings(&status, &shard.name).with_context(|| format!("{} has been removed", shard.name))?;
        if !status.balancer_enabled {
            println!("The balancer is off, so no data moves to it until `balancerStart`.");
            return Ok(());
        }
        if status.work.is_empty() {
            println!("{} is serving, and holds {holds}.", shard.name);
            return Ok(());
        }
        progress.show(format!("{} holds {holds}; {}", shard.name, first_of(&status.work))).await;
    }
}

pub async fn remove_shard(target: Target, name: String) -> Result<()> {
    let console = Console::connect(&target.dir)?;
    let request = RemoveShard { name: name.clone(), request_id: fastrand::u64(1..) };
    let mut removal = ask!(console, RemoveShard(request.clone()) => Removal);
    roster::update(&target.dir, &console.members().await?)?;
    if removal.state() != RemovalState::Completed {
        println!("Draining {name}.");
        if target.no_wait {
            return Ok(());
        }
        let mut progress = Progress::begin(&target, "remove-shard", &name);
        while removal.state() != RemovalState::Completed {
            let (chunks, collections, databases) = (removal.chunks, removal.collections, removal.databases.len());
            let left =
                format!("left on {name}: {chunks} chunks, {collections} unsharded collections, {databases} databases");
            progress.show(left).await;
            removal = ask!(console, RemoveShard(request.clone()) => Removal);
        }
    }
    println!("Removed {name}.");
    Ok(())
}

/// `cluster status` lists all the work, which is too much for a line.
fn first_of(work: &[String]) -> String {
    match work {
        [first, others @ ..] if !others.is_empty() => format!("{first} (and {} more)", others.len()),
        _ => work.concat(),
    }
}

fn holdings(status: &ClusterStatus, shard: &str) -> Option<String> {
    let group = status.groups.iter().find(|group| group.name == shard)?;
    Some(format!("{} documents in {} chunks", HumanCount(group.documents), HumanCount(group.chunks)))
}

/// Paces a wait, and prints how it stands whenever that has changed, though not too often.
struct Progress {
    began: Instant,
    due: Instant,
    shown: String,
}

impl Progress {
    fn begin(target: &Target, command: &str, name: &str) -> Self {
        let directory = target.dir.display();
        println!("The work goes on after Ctrl-C. To wait for it again: stipple cluster {command} {directory} {name}");
        Self { began: Instant::now(), due: Instant::now() + POLL_INTERVAL, shown: String::new() }
    }

    async fn show(&mut self, line: String) {
        if line != self.shown && Instant::now() >= self.due {
            println!("{:>5} s  {line}", self.began.elapsed().as_secs());
            (self.due, self.shown) = (Instant::now() + PROGRESS_INTERVAL, line);
        }
        sleep(POLL_INTERVAL).await;
    }
}
