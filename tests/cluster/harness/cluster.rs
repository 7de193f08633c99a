//! Node processes in a scratch folder. Nothing outlives a `Cluster`, and the nodes also end if the tests are killed.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, Weak};

use stipple::topology::{FILE_NAME, PORT_SPAN, Topology};
use stipple_client::Client;
use tempfile::TempDir;

use super::{Wire, stipple, succeeds};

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
        let mut ranges = (12_000..20_000).step_by(PORT_SPAN.into()).filter_map(|first| {
            let last = first + PORT_SPAN - 1;
            let claim = listen(last)?;
            let in_use = |port| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok();
            (!(first..last).any(in_use)).then_some(Self { first, _claim: claim })
        });
        ranges.next().expect("no range of ports is free")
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
        let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
        let layout = ["--shards", "3", "--replicas", "3", "--port", &ports.first.to_string()];
        succeeds(stipple().args(["cluster", "init"]).arg(directory.path()).args(layout));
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
        let (ports, directory) = (Ports::claim(), TempDir::new().unwrap());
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

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    pub fn log(&self, name: &str) -> String {
        std::fs::read_to_string(self.directory().join(format!("{name}.log"))).unwrap_or_default()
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
