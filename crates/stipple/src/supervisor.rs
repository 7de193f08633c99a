//! Runs a cluster's nodes on this host as child processes, and never leaves one behind.
//!
//! A child's standard input is a pipe from this process, and the child exits when the pipe closes. The system closes
//! it however this process ends, so even `kill -9` takes the children along.

use std::fs::File;
use std::net::TcpListener;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::select_all;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};

use crate::certificates::nodes_in;
use crate::topology::{PORT_SPAN, Topology};

/// How long a node gets to exit by itself before it is killed.
const STOP_WAIT: Duration = Duration::from_secs(5);

/// The running nodes of one cluster. Dropping it kills them.
pub struct Supervisor {
    program: PathBuf,
    directory: PathBuf,
    topology: Topology,
    nodes: Vec<NodeProcess>,
}

struct NodeProcess {
    name: String,
    log: PathBuf,
    child: Child,
    /// Kept apart from `child`, because waiting for a child closes its input.
    lifeline: Option<ChildStdin>,
}

impl Supervisor {
    /// Starts the cluster in `directory` with `program`, a `stipple` binary, and returns once every node listens.
    /// Each node logs to `NAME.log` there.
    pub async fn start(program: &Path, directory: &Path) -> Result<Self> {
        let topology = Topology::read(directory)?;
        let nodes = nodes_in(directory, &topology)?;
        let nodes = nodes.into_iter().map(|node| NodeProcess::spawn(program, directory, &node.name));
        let mut supervisor = Self {
            nodes: nodes.collect::<Result<_>>()?,
            topology,
            program: program.into(),
            directory: directory.into(),
        };
        for node in &mut supervisor.nodes {
            if let Err(error) = node.ready().await {
                supervisor.stop().await;
                return Err(error);
            }
        }
        Ok(supervisor)
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// Starts the nodes that the topology has gained since it was last read, and says how that went for each.
    pub async fn start_new_nodes(&mut self) -> Vec<Result<String>> {
        // Someone may be editing the file, so a mistake in it can wait for the next look.
        let Ok(topology) = Topology::read(&self.directory) else { return Vec::new() };
        let before = std::mem::replace(&mut self.topology, topology);
        let mut outcomes = Vec::new();
        let here = nodes_in(&self.directory, &self.topology).unwrap_or_default();
        for node in here.into_iter().filter(|node| before.nodes().iter().all(|old| old.id != node.id)) {
            let start = async {
                let mut process = NodeProcess::spawn(&self.program, &self.directory, &node.name)?;
                process.ready().await?;
                self.nodes.push(process);
                Ok(node.name.clone())
            };
            outcomes.push(start.await);
        }
        outcomes
    }

    /// How many nodes [`Self::next_exit`] has yet to report.
    pub fn running(&self) -> usize {
        self.nodes.len()
    }

    /// Waits for a node to exit, and says why it did. The others keep running. It is safe to cancel.
    pub async fn next_exit(&mut self) -> anyhow::Error {
        if self.nodes.is_empty() {
            return anyhow!("no node is running");
        }
        let (reason, at, _) = select_all(self.nodes.iter_mut().map(|node| Box::pin(node.exit("stopped")))).await;
        self.nodes.remove(at);
        reason
    }

    /// Stops every node, and returns once their ports and folders are free.
    pub async fn stop(mut self) {
        self.nodes.iter_mut().for_each(|node| node.lifeline = None);
        for node in &mut self.nodes {
            if tokio::time::timeout(STOP_WAIT, node.child.wait()).await.is_err() {
                // Killing fails only if the node has just exited.
                node.child.kill().await.ok();
            }
        }
    }
}

impl NodeProcess {
    fn spawn(program: &Path, directory: &Path, name: &str) -> Result<Self> {
        let log = directory.join(format!("{name}.log"));
        let file = File::options().create(true).append(true).mode(0o600).open(&log);
        let mut child = Command::new(program)
            .args(["node", "--supervised", crate::logging::child_option(), "--"])
            .arg(directory)
            .arg(name)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(file.with_context(|| format!("cannot write {}", log.display()))?)
            // Ctrl-C then reaches only the supervisor, which does not mistake the exits for failures.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        Ok(Self { name: name.to_owned(), log, lifeline: child.stdin.take(), child })
    }

    /// A node prints one line once it holds its folder and its ports.
    async fn ready(&mut self) -> Result<()> {
        let output = self.child.stdout.as_mut().expect("the output is piped");
        match BufReader::new(output).read_line(&mut String::new()).await? {
            0 => Err(self.exit("cannot start").await),
            _ => Ok(()),
        }
    }

    /// `verb` says what its end amounts to.
    async fn exit(&mut self, verb: &str) -> anyhow::Error {
        let status = match self.child.wait().await {
            Ok(status) => status,
            Err(error) => return anyhow!("lost track of node {}: {error}", self.name),
        };
        // A node that fails in an orderly way exits with 1, and its last line gives the cause.
        let log = if status.code() == Some(1) { std::fs::read_to_string(&self.log).ok() } else { None };
        match log.as_deref().and_then(|log| log.lines().rev().find_map(crate::logging::failure_in)) {
            Some(cause) => anyhow!("node {} {verb}: {cause}", self.name),
            None if status.success() => anyhow!("node {} was stopped or removed", self.name),
            None => anyhow!("node {} {verb} ({status}); its log is {}", self.name, self.log.display()),
        }
    }
}

/// Finds a first port for a scratch cluster of the given size. The search starts at a place that depends on the
/// process id, so two processes rarely pick the same, and stays below the ports that the system hands to clients.
pub fn free_port(replicas: u16) -> Result<u16> {
    const FIRST: u16 = 20_000;
    const RANGES: u32 = 120;
    let is_free = |port: &u16| {
        let Ok(topology) = Topology::generate("probe", 1, replicas, *port).and_then(|text| Topology::parse(&text))
        else {
            return false;
        };
        let mut addresses = topology.nodes().iter().flat_map(|node| node.sockets());
        addresses.all(|address| address.is_none_or(|at| TcpListener::bind(at).is_ok()))
    };
    let mut ports = (0..RANGES).map(|step| FIRST + ((std::process::id() + step) % RANGES) as u16 * PORT_SPAN);
    ports.find(is_free).context("found no free range of ports")
}
