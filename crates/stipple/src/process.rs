//! The commands `serve` and `node`: a node on the real machine, with its folder, its ports and its signals.

use std::io::{ErrorKind, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, umask};
use stipple_host::Host;
use stipple_replica::EngineLog;
use stipple_router::Door;
use stipple_rpc::GrpcNetwork;
use stipple_shard::{LOG_FOLDER, attachments_of};
use stipple_web::Web;
use tokio::net::{TcpListener, TcpSocket};

use crate::certificates::{self, NodeTls};
use crate::folder;
use crate::introspection::ThisProcess;
use crate::node::Node;
use crate::signals::stop_signal;
use crate::topology::{self, Topology};

pub const PORT_DEFAULT: u16 = 27017;
/// A driver opens its whole pool at once.
const CONNECTION_BACKLOG_MAX: u32 = 4096;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The data folder: a new or empty one, or that of an earlier run
    #[arg(long)]
    dir: PathBuf,
    /// Where drivers and browsers connect, from this machine only
    #[arg(long, default_value_t = PORT_DEFAULT, value_parser = clap::value_parser!(u16).range(1..))]
    port: u16,
    /// Memory for caching stored data
    #[arg(long, value_name = "MEGABYTES", default_value_t = topology::CACHE_MEGABYTES_DEFAULT)]
    cache_megabytes: u32,
    /// Refuse writes that add data when less disk than this is free [default: 512, or an eighth of a small disk]
    #[arg(long, value_name = "MEGABYTES")]
    disk_headroom_megabytes: Option<u32>,
    /// Log each command that takes this long
    #[arg(long, value_name = "MILLISECONDS", default_value_t = stipple_router::SLOW_QUERY_MILLISECONDS_DEFAULT)]
    slow_query_milliseconds: u32,
}

#[derive(clap::Args)]
pub struct NodeArgs {
    /// The cluster's folder, or under TLS this host's
    dir: PathBuf,
    /// The node's name in cluster.toml [default: the only node that can run from DIR]
    name: Option<String>,
    /// The data folder, which leaves DIR unwritten [default: DIR/NAME]
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// The IP address to listen on, if the node's own is not one of this machine's
    #[arg(long, value_name = "IP")]
    listen: Option<IpAddr>,
    /// Exit when standard input closes
    #[arg(long, hide = true)]
    supervised: bool,
}

pub async fn serve(args: ServeArgs) -> Result<()> {
    let mut topology = Topology::single(args.port, args.cache_megabytes)?;
    topology.disk_headroom_megabytes = args.disk_headroom_megabytes;
    topology.slow_query_milliseconds = Some(args.slow_query_milliseconds);
    run(&topology, &topology.nodes()[0], None, &args.dir, "`stipple serve`").await
}

pub async fn node(args: NodeArgs) -> Result<()> {
    refuse_huge_pages();
    let mut topology = Topology::read(&args.dir)?;
    let name = args.name.map_or_else(|| only_node(&args.dir, &topology), Ok)?;
    if let Some(ip) = args.listen {
        topology = topology.listening_on(&name, ip)?;
    }
    let node = topology.node(&name)?;
    let tls = NodeTls::read(&args.dir, &topology, node)?;
    let folder = args.data.unwrap_or_else(|| args.dir.join(&name));
    let owner = format!("node {} of cluster {}", node.id, topology.name);
    let orphaned = async { tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await };
    tokio::select! {
        biased;
        _ = orphaned, if args.supervised => Ok(()),
        result = run(&topology, node, tls, &folder, &owner) => result,
    }
}

fn only_node(directory: &Path, topology: &Topology) -> Result<String> {
    match Vec::from_iter(certificates::nodes_in(directory, topology)?.iter().map(|node| node.name.as_str()))[..] {
        [name] => Ok(name.to_owned()),
        ref names => bail!("name the node to run: one of {}", names.join(", ")),
    }
}

async fn run(
    topology: &Topology,
    own: &topology::Node,
    tls: Option<NodeTls>,
    folder: &Path,
    owner: &str,
) -> Result<()> {
    let stop = stop_signal()?;
    // The folder may have been made by someone else, for all to read, and it will hold accounts and the audit log.
    umask(Mode::RWXG | Mode::RWXO);
    // Threads may write until the process is gone, so only its end releases the folder.
    let claim = || folder::claim(folder, owner).map(std::mem::forget);
    // A node that was started on the wrong host must not mark a new folder as its own. A used folder comes first,
    // since the process that holds it is the likely reason for a busy port.
    let is_used = folder.join(folder::OWNER_FILE).exists();
    if is_used {
        claim()?;
    }
    let [clients, peers] = own.sockets().map(|socket| socket.map(listen).transpose());
    let (clients, peers) = (clients?, peers?);
    if !is_used {
        claim()?;
    }
    raise_open_file_limit();
    let node = start(topology, own, tls, folder, clients, peers).await?;

    let options = topology.uri_options();
    let connect = own.client_address().map(|address| format!(" on mongodb://{address}{options}")).unwrap_or_default();
    let console = topology.console_url(own).map(|url| format!(", with its console at {url}")).unwrap_or_default();
    // The supervisor waits for this line. A closed output is no reason to stop serving.
    _ = writeln!(std::io::stdout(), "Stipple is ready{connect}{console}");
    tokio::select! {
        biased;
        () = stop => tracing::info!("stopping; a second signal stops at once"),
        () = node.removed() => tracing::info!("stopping, because the cluster has removed this node"),
    }
    tokio::select! {
        biased;
        () = stop_signal()? => {}
        () = node.stop_gracefully() => {}
    }
    Ok(())
}

/// Opens a node's folder, and serves on the listeners until the runtime ends.
pub(crate) async fn start(
    topology: &Topology,
    own: &topology::Node,
    tls: Option<NodeTls>,
    folder: &Path,
    clients: Option<TcpListener>,
    peers: Option<TcpListener>,
) -> Result<Arc<Node>> {
    let host = Host::system(folder);
    host.spawn(host.workers.keep_vigil(topology.nodes().len()));
    let tls = tls.map(|tls| {
        host.spawn(tls.expiries.watch());
        (tls.peers, tls.clients)
    });
    let (peer_tls, client_tls) = tls.unzip();
    let network = GrpcNetwork::new(host.clone(), &topology.name, own.id, peer_tls);
    let log = EngineLog::open_attaching(&folder.join(LOG_FOLDER), attachments_of);
    let log = log.with_context(|| format!("cannot open {}/{LOG_FOLDER}", folder.display()))?;
    let node = Node::start(host.clone(), network.clone(), log, topology).await;
    let node = node.map_err(|fault| anyhow!("cannot open the data in {}: {fault}", folder.display()))?;
    if let Some(peers) = peers {
        network.serve(peers);
    }
    if let (Some(router), Some(clients), Some(address)) = (node.router(), clients, own.client_address()) {
        router.run_in(Box::new(ThisProcess::new(&address, clients.local_addr()?, folder)));
        let http = Web::new(router.clone(), topology.names_of(own), topology.tls);
        host.spawn(router.clone().serve(clients, Door { tls: client_tls, http }));
    }
    Ok(node)
}

fn listen(address: SocketAddr) -> Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // A restart must not wait for the connections of the process before to time out.
        socket.set_reuseaddr(true)?;
        // Connections inherit this, so a client whose machine vanished gives up its seat in the end.
        socket.set_keepalive(true)?;
        socket.bind(address)?;
        socket.listen(CONNECTION_BACKLOG_MAX)
    };
    bind().map_err(|error| match error.kind() {
        ErrorKind::AddrNotAvailable => {
            anyhow!("cannot listen on {address}, which is not this machine's (behind NAT, use --listen 0.0.0.0)")
        }
        _ => anyhow!("cannot listen on {address}: {error}"),
    })
}

/// The usual soft limit is as low as 256, and every connection takes one. Where this is refused, the old limit stays.
fn raise_open_file_limit() {
    let limit = getrlimit(Resource::Nofile);
    _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
}

/// Clearing a fresh huge page stops a thread for a millisecond or more, and a query waits for the slowest of the nodes
/// that it asks. They also double the memory of a small node.
fn refuse_huge_pages() {
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}
