//! The command `cluster init`: a new cluster's folder, for this machine alone or for several hosts.

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, ensure};
use stipple_access::Credential;

use super::hosts::{self, Issue};
use crate::certificates::{AUTHORITY, Authority, Pair};
use crate::topology::{ADMINISTRATOR, FILE_NAME, HostName, Layout, Place, Topology};
use crate::{folder, process};

const PASSWORD_FILE: &str = "admin.password";
const REPLICAS_DEFAULT: u16 = 3;
const SHARDS_DEFAULT: u32 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The cluster's folder, which is made if it is missing
    dir: PathBuf,
    /// DNS names or IP addresses, a node on each. Turns on TLS and logins, and writes a folder for each host
    #[arg(long, value_delimiter = ',', value_name = "HOST,...")]
    hosts: Vec<HostName>,
    /// Another name by which clients reach the nodes, such as a load balancer's. It may be repeated
    #[arg(long, requires = "hosts", value_delimiter = ',', value_name = "NAME")]
    alias: Vec<HostName>,
    /// The site, or SITE/RACK, of each node in turn. Replicas are spread over them
    #[arg(long, value_delimiter = ',', value_name = "SITE,...")]
    sites: Vec<Place>,
    /// The site that leaders are to be in
    #[arg(long, requires = "sites", value_name = "SITE")]
    leader_site: Option<String>,
    /// So many of the last nodes get a replica of every shard that never votes
    #[arg(long, default_value_t = 0, value_name = "COUNT")]
    analysis_nodes: u8,
    /// The number of shards [default: 3, or one for each voting node of --hosts or --sites]
    #[arg(long)]
    shards: Option<u32>,
    /// The copies of each shard, and without --hosts or --sites the number of voting nodes [default: 3, or fewer on fewer hosts]
    #[arg(long)]
    replicas: Option<u16>,
    /// The first router's port. The cluster uses no port beyond the next 99
    #[arg(long, default_value_t = process::PORT_DEFAULT)]
    port: u16,
}

pub fn run(args: Args) -> Result<()> {
    let (directory, analysis_nodes) = (&args.dir, args.analysis_nodes.into());
    let listed = if args.hosts.is_empty() { args.sites.len() } else { args.hosts.len() };
    let voters = (listed > 0).then(|| listed.saturating_sub(analysis_nodes).max(1));
    let replicas =
        args.replicas.unwrap_or(voters.map_or(REPLICAS_DEFAULT, |it| it.min(REPLICAS_DEFAULT.into()) as u16));
    let layout = Layout {
        name: &new_name(),
        hosts: &args.hosts,
        places: &args.sites,
        leader_site: args.leader_site.as_deref(),
        analysis_nodes,
        aliases: &args.alias,
        shards: args.shards.unwrap_or(voters.map_or(SHARDS_DEFAULT, |voters| voters as u32)),
        replicas,
        port: args.port,
        administrator: None,
    };
    if args.hosts.is_empty() {
        let nodes = if listed > 0 { listed } else { usize::from(replicas) + analysis_nodes };
        begin(directory, &Layout { hosts: &vec![HostName::loopback(); nodes], ..layout }.text()?, [])?;
        println!("Wrote {}", directory.join(FILE_NAME).display());
        println!("Start the cluster with: stipple cluster up {}", directory.display());
        return Ok(());
    }
    let password = stipple_access::random_token();
    let text = Layout { administrator: Some(&Credential::new(&password)?), ..layout }.text()?;
    let secrets = [PASSWORD_FILE, hosts::FOLDER].map(|name| directory.join(name));
    let authority = Pair::of(directory, AUTHORITY);
    let topology = begin(directory, &text, secrets.into_iter().chain([authority.key, authority.certificate]))?;
    folder::write_privately(&directory.join(PASSWORD_FILE), &format!("{password}\n"))?;
    hosts::write(directory, &Authority::create(directory)?, Issue::All)?;
    print_next_steps(directory, &topology)
}

/// Writes the topology of a cluster on loopback.
pub fn init(directory: &Path, shards: u32, replicas: u16, port: u16) -> Result<()> {
    begin(directory, &Topology::generate(&new_name(), shards, replicas, port)?, []).map(drop)
}

fn new_name() -> String {
    format!("stipple-{:08x}", fastrand::u32(..))
}

/// Writes the topology, unless the folder already holds a cluster, its data, or one of the `others` to be written.
fn begin(directory: &Path, text: &str, others: impl IntoIterator<Item = PathBuf>) -> Result<Topology> {
    let (topology, path) = (Topology::parse(text)?, directory.join(FILE_NAME));
    folder::create_durably(directory).with_context(|| format!("cannot write {}", path.display()))?;
    let _lock = folder::lock(directory)?;
    ensure!(!path.exists(), "{} already holds a cluster", directory.display());
    for data in topology.nodes().iter().map(|node| directory.join(&node.name)).chain([directory.to_owned()]) {
        ensure!(!data.join(folder::OWNER_FILE).exists(), "{} already holds a server's data", data.display());
    }
    for other in others {
        ensure!(!other.exists(), "{} exists already", other.display());
    }
    folder::write_privately(&path, text)?;
    Ok(topology)
}

/// The password is named by its file, so that it stays out of the terminal and out of a script's log.
fn print_next_steps(directory: &Path, topology: &Topology) -> Result<()> {
    println!("Wrote {}. Keep it private: it has the authority's key and the password.", directory.display());
    println!(
        "\n1. Start the nodes, each in a terminal of its own or as a service. They must reach each other's ports."
    );
    for host in topology.hosts() {
        let folder = quoted(&hosts::folder_of(directory, host));
        if host.is_loopback() {
            println!("     stipple cluster up {folder}");
            continue;
        }
        // Some shells take bare brackets for a pattern.
        let remote = if host.as_str().contains(':') { format!("'[{host}]'") } else { host.to_string() };
        let is_alone = topology.nodes().iter().filter(|node| node.host() == host).count() == 1;
        let start = if is_alone { "node" } else { "cluster up" };
        println!("     rsync -a {folder}/ {remote}:stipple-node && ssh -t {host} stipple {start} stipple-node");
    }
    println!("\n2. Check them.\n     stipple cluster status {}", quoted(directory));

    let password = quoted(&directory.join(PASSWORD_FILE));
    let authority = std::path::absolute(Pair::of(directory, AUTHORITY).certificate)?;
    let authority = percent_encoding::percent_encode(authority.as_os_str().as_encoded_bytes(), ESCAPED_IN_URI);
    let uri = topology.uri().replacen("://", &format!("://{ADMINISTRATOR}:$(cat {password})@"), 1);
    println!("\n3. Connect. Stipple's commands read this variable, and drivers take the same string.");
    println!("     export STIPPLE_URI=\"{uri}/?tls=true&tlsCAFile={authority}\"");
    let console = topology.first_console_url();
    println!("   The console is at {console}, for the user {ADMINISTRATOR} with the password in {password}.");
    Ok(())
}

/// What is left means nothing to a connection string or to a shell.
const ESCAPED_IN_URI: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// As one word of a shell's command.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    let is_plain = text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/._-".contains(letter));
    if is_plain { text.into_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}
