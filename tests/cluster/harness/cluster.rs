//! Node processes in a scratch folder. Nothing outlives a `Cluster`, and the nodes also end if the tests are killed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};

use rustix::process::{Pid, Signal, kill_process};
use stipple::topology::{FILE_NAME, PORT_SPAN, Topology};
use stipple_client::Client;
use tempfile::TempDir;

use super::{Wire, eventually, stipple, succeeds};

/// The nodes of the default cluster.
pub const NODES: [&str; 3] = ["n1", "n2", "n3"];

/// A range of free ports. Listening on its last one keeps other tests out of it, even while its nodes are down.
pub struct Ports {
    pub first: u16,
    _claim: TcpListener,
}

impl Ports {
    pub fn claim() -> Self {
        let listen = |port| TcpListener::bind(("127.0.0.1", port)).ok();
        // These lie below the ports that the system hands to outgoing connections.
        // A socket that listened would hold its port for a moment longer in any child that is just being started.
        let is_free = |port| {
            let socket = tokio::net::TcpSocket::new_v4().unwrap();
            socket.set_reuseaddr(true).and_then(|()| socket.bind(([127, 0, 0, 1], port).into())).is_ok()
        };
        let claim = |first: u16| {
            let last = first + PORT_SPAN - 1;
            let claim = listen(last)?;
            (first..last).all(is_free).then_some(Self { first, _claim: claim })
        };
        loop {
            match (30_100..31_900).step_by(PORT_SPAN.into()).find_map(claim) {
                Some(ports) => return ports,
                None => std::thread::sleep(std::time::Duration::from_millis(100)),
            }
        }
    }
}

pub struct Cluster {
    running: BTreeMap<String, Child>,
    topology: Topology,
    directory: TempDir,
    _ports: Ports,
}

impl Cluster {
    /// The default cluster, for a test that kills nodes or needs the balancer to itself.
    pub fn start() -> Self {
        Self::start_with("")
    }

    /// The default cluster, with `settings` added to its topology.
    pub fn start_with(settings: &str) -> Self {
        Self::init(&["--shards", "3", "--replicas", "3"], settings)
    }

    /// The cluster that `cluster init` makes with these options, with `settings` added to its topology.
    pub fn init(options: &[&str], settings: &str) -> Self {
        let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
        let port = ["--port", &ports.first.to_string()];
        succeeds(stipple().args(["cluster", "init"]).arg(directory.path()).args(options).args(port));
        let path = directory.path().join(FILE_NAME);
        std::fs::write(&path, format!("{settings}\n{}", std::fs::read_to_string(&path).unwrap())).unwrap();
        Self::launch(ports, directory)
    }

    /// A default cluster with its balancer off, which lasts as long as any test holds it. Each test keeps to a
    /// database of its own.
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        shared.upgrade().unwrap_or_else(|| {
            let cluster = Arc::new(Self::start());
            cluster.wire("n1").succeed(bson::rawdoc! {"balancerStop": 1, "$db": "admin"});
            *shared = Arc::downgrade(&cluster);
            cluster
        })
    }

    /// The cluster that a topology file describes, moved to free ports.
    pub fn from_topology(text: &str) -> Self {
        let directory = TempDir::new().unwrap();
        std::fs::write(directory.path().join(FILE_NAME), text).unwrap();
        Self::from_folder(directory)
    }

    /// The cluster in a folder, with any data that it has, moved to free ports.
    pub fn from_folder(directory: TempDir) -> Self {
        let (ports, text) = (Ports::claim(), std::fs::read_to_string(directory.path().join(FILE_NAME)).unwrap());
        let mut free = ports.first..;
        let lines = text.lines().map(|line| match line.split_once(" = ") {
            Some((key @ ("client_port" | "peer_port"), _)) => format!("{key} = {}\n", free.next().unwrap()),
            _ => format!("{line}\n"),
        });
        std::fs::write(directory.path().join(FILE_NAME), lines.collect::<String>()).unwrap();
        Self::launch(ports, directory)
    }

    fn launch(ports: Ports, directory: TempDir) -> Self {
        let topology = Topology::read(directory.path()).unwrap();
        let mut cluster = Self { running: BTreeMap::new(), topology: topology.clone(), directory, _ports: ports };
        topology.nodes().iter().for_each(|node| cluster.start_node(&node.name));
        cluster
    }

    /// Returns once the node listens.
    pub fn start_node(&mut self, name: &str) {
        let log = File::options().create(true).append(true).open(self.directory().join(format!("{name}.log"))).unwrap();
        let mut command = stipple();
        command.args(["node", "--supervised"]).arg(self.directory()).arg(name);
        command.env("RUST_LOG", "warn,stipple=info,stipple_replica::replica::compaction=debug");
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let child = self.running.entry(name.to_owned()).or_insert(child);
        let ready = BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert!(ready > 0, "{name} did not start");
    }

    /// As `kill -9`.
    pub fn kill(&mut self, name: &str) {
        let mut child = self.running.remove(name).unwrap();
        assert_eq!(child.try_wait().unwrap(), None, "{name} had died by itself:\n{}", self.log(name));
        child.kill().unwrap();
        child.wait().unwrap();
    }

    /// Sends SIGTERM, and waits for the node to end in good order.
    pub async fn terminate(&mut self, name: &str) {
        kill_process(Pid::from_child(&self.running[name]), Signal::TERM).unwrap();
        self.await_exit(name).await;
    }

    async fn await_exit(&mut self, name: &str) {
        let child = self.running.get_mut(name).unwrap();
        eventually("the node exits", async || child.try_wait().unwrap().is_some()).await;
        assert!(self.running.remove(name).unwrap().wait().unwrap().success(), "{name} failed");
    }

    /// `stipple cluster COMMAND DIR`.
    pub fn command(&self, name: &str) -> Command {
        let mut command = stipple();
        command.args(["cluster", name]).arg(self.directory());
        command
    }

    /// Runs a `cluster` command that must succeed, and returns what it printed.
    pub async fn run(&mut self, name: &str, words: &[&str]) -> String {
        let mut command = tokio::process::Command::from(self.command(name));
        let finished = tokio::time::timeout(super::WAIT_MAX, command.args(words).kill_on_drop(true).output()).await;
        let Ok(output) = finished else { panic!("{name} hangs:\n{}", succeeds(&mut self.command("status"))) };
        let output = output.unwrap();
        assert!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr));
        self.topology = Topology::read(self.directory()).unwrap();
        String::from_utf8(output.stdout).unwrap()
    }

    /// Adds and starts a node, and waits until it has its share.
    pub async fn add_node(&mut self, name: &str) {
        self.run("add-node", &[name, "--no-wait"]).await;
        self.start_node(name);
        self.run("add-node", &[name]).await;
    }

    /// The node has to leave by itself.
    pub async fn remove_node(&mut self, name: &str) {
        self.run("remove-node", &[name]).await;
        self.await_exit(name).await;
    }

    /// Waits until `cluster status` has nothing pending, and returns it.
    pub async fn settle(&mut self) -> String {
        self.await_status("Every replica and leader is in place").await
    }

    pub async fn await_status(&mut self, text: &str) -> String {
        let mut status = String::new();
        eventually(text, async || {
            status = self.run("status", &[]).await;
            status.contains(text)
        })
        .await;
        status
    }

    pub async fn await_log(&self, name: &str, text: &str, times: usize) {
        eventually(text, async || self.log(name).matches(text).count() >= times).await;
    }

    #[cfg(target_os = "linux")]
    pub fn process_id(&self, name: &str) -> u32 {
        self.running[name].id()
    }

    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn log(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory().join(format!("{name}.log"))).unwrap_or_default()
    }

    /// The entries in the first file of a series of a node's audit log.
    pub fn audit(&self, name: &str, series: &str) -> Vec<serde_json::Value> {
        let path = self.directory().join(format!("{name}/audit/{series}-00000001.jsonl"));
        std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn uri(&self) -> String {
        self.topology.uri()
    }

    /// A client of all the routers.
    pub async fn client(&self) -> Client {
        Client::connect(&format!("{}/?serverSelectionTimeoutMS=60000", self.uri())).await.unwrap()
    }

    /// A bare connection to one router.
    pub fn wire(&self, name: &str) -> Wire {
        Wire::connect(self.topology.node(name).unwrap().client_address().unwrap())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for child in self.running.values_mut() {
            child.kill().ok();
            child.wait().ok();
        }
        let logs = self.topology.nodes().iter().map(|node| (&node.name, self.log(&node.name)));
        for (name, log) in logs {
            if std::thread::panicking() {
                let lines: Vec<&str> = log.lines().collect();
                eprintln!("--- the end of {name}.log\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
            } else {
                assert!(!log.contains("panicked"), "{name} panicked:\n{log}");
            }
        }
    }
}
