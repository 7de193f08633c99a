//! Clusters that `init --hosts` makes, with every node on this machine. `tests/network` has them on separate ones.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bson::doc;
use stipple::supervisor::Supervisor;
use stipple_client::Client;
use tempfile::TempDir;

use crate::harness::*;

/// An administrator's folder, whose hosts are all `localhost`.
struct Secure {
    scratch: TempDir,
    ports: Ports,
    printed: String,
}

impl Secure {
    fn init(hosts: &str) -> Self {
        let mut secure = Self { scratch: TempDir::new().unwrap(), ports: Ports::claim(), printed: String::new() };
        let port = secure.ports.first.to_string();
        secure.printed = succeeds(secure.command("init").args(["--hosts", hosts, "--port", &port]));
        secure
    }

    /// The name tries the quoting of what `init` prints.
    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join("Ann's & $1").join(name)
    }

    fn command(&self, name: &str) -> Command {
        let mut command = stipple();
        command.args(["cluster", name]).arg(self.path(""));
        command
    }

    async fn start(&self) -> Supervisor {
        Supervisor::start(Path::new(stipple().get_program()), &self.path("hosts/localhost")).await.unwrap()
    }

    /// What a shell makes of the line that `init` printed.
    fn uri(&self) -> String {
        let line = self.printed.lines().find(|line| line.contains("export STIPPLE_URI")).unwrap();
        succeeds(Command::new("sh").arg("-c").arg(format!("{line}; printf %s \"$STIPPLE_URI\"")))
    }

    fn password(&self) -> String {
        fs::read_to_string(self.path("admin.password")).unwrap().trim().to_owned()
    }

    /// Waits for the cluster to be founded, since there is no account before that.
    async fn client(&self) -> Client {
        eventually("a login works", async || Client::connect(&self.uri()).await.is_ok()).await;
        Client::connect(&format!("{}&serverSelectionTimeoutMS=60000", self.uri())).await.unwrap()
    }
}

fn query(uri: &str) -> Command {
    let mut command = stipple();
    command.args(["query", "tls.points"]).env("STIPPLE_URI", uri);
    command
}

fn assert_private(folder: &Path) {
    // A running node's files come and go.
    for entry in walkdir::WalkDir::new(folder).min_depth(1).into_iter().flatten() {
        let mode = fs::metadata(entry.path()).map_or(0, |metadata| metadata.permissions().mode());
        assert_eq!(mode & 0o077, 0, "{entry:?}");
    }
}

#[test]
fn each_host_gets_its_own_key_and_no_other_secret() {
    let secure = Secure::init("a.test,[2001:db8::1],192.0.2.1");
    assert!(secure.printed.contains(" '[2001:db8::1]':stipple-node && ssh -t 2001:db8::1 "), "{}", secure.printed);
    for (host, node) in [("a.test", "n1"), ("2001-db8--1", "n2"), ("192.0.2.1", "n3")] {
        let files = fs::read_dir(secure.path("hosts").join(host)).unwrap();
        let mut names = Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
        names.sort();
        assert_eq!(names, ["authority.crt", "cluster.toml", &format!("{node}.crt"), &format!("{node}.key")]);
    }
    assert_private(secure.scratch.path());
    for entry in walkdir::WalkDir::new(secure.path("")).into_iter().map(Result::unwrap) {
        let has_password = fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(&secure.password()));
        assert_eq!(has_password, entry.file_name() == "admin.password");
    }
    assert!(!secure.printed.contains(&secure.password()));
    assert!(fails(secure.command("init").args(["--hosts", "a.test"])).contains("already holds a cluster"));
}

#[test]
fn a_node_says_why_it_will_not_start() {
    let (secure, other) = (Secure::init("localhost,127.0.0.1"), Secure::init("localhost"));
    let folder = secure.path("hosts/localhost");
    let refusal = |words: &[&str]| fails(stipple().args(["node", "--supervised"]).arg(&folder).args(words));
    assert!(refusal(&["n2"]).contains("has no key of node n2"));
    assert!(fails(&mut secure.command("up")).contains("has no node's key"));
    for (source, name, cause) in [
        (other.path("hosts/localhost/n1.key"), "n1.key", "n1.crt with"),
        (other.path("hosts/localhost/n1.crt"), "n1.crt", "it is not signed by authority.crt"),
        (other.path("admin.password"), "n1.crt", "holds no certificate"),
    ] {
        fs::copy(source, folder.join(name)).unwrap();
        assert!(refusal(&[]).contains(cause), "{}", refusal(&[]));
    }
    let topology = fs::read_to_string(folder.join("cluster.toml")).unwrap();
    for switch in ["\ntls = true", "\nlogins = true"] {
        fs::write(folder.join("cluster.toml"), topology.replace(switch, "")).unwrap();
        assert!(refusal(&["n1", "--listen", "0.0.0.0"]).contains("needs both tls = true and logins = true"));
    }
}

#[test]
fn a_node_that_cannot_listen_leaves_a_new_folder_free_for_another() {
    let secure = Secure::init("localhost");
    let _occupant = TcpListener::bind(("127.0.0.1", secure.ports.first)).unwrap();
    let (folder, data) = (secure.path("hosts/localhost"), secure.path("data"));
    assert!(fails(stipple().arg("node").arg(folder).arg("--data").arg(&data)).contains("cannot listen on"));
    assert!(!data.exists());
}

#[tokio::test]
async fn a_cluster_serves_grows_and_is_renewed_under_tls() {
    let secure = Secure::init("localhost,localhost,localhost");
    let mut nodes = secure.start().await;
    let documents = Vec::from_iter((0..2000).map(|id| doc! {"_id": id, "filler": "x".repeat(1000)}));
    let points = hashed(&secure.client().await, "tls", &documents).await;
    assert_eq!(find(&points, doc! {}).await, documents);
    assert!(succeeds(&mut query(&secure.uri())).contains("xxx"));
    assert!(succeeds(stipple().args(["cluster", "status"]).arg(secure.path("hosts/localhost"))).contains("shard3"));

    // A node that the others could not reach is refused before the catalog has it.
    assert!(fails(secure.command("add-node").args(["--host", "a.test"])).contains("cannot reach"));
    assert!(succeeds(secure.command("add-node").arg("--no-wait")).contains("Added n4"));
    assert_eq!(Vec::from_iter(nodes.start_new_nodes().await.into_iter().map(Result::unwrap)), ["n4"]);
    assert!(succeeds(secure.command("remove-node").arg("n1")).contains("Removed n1"));
    assert!(nodes.next_exit().await.to_string().contains("n1 was stopped or removed"));
    nodes.stop().await;

    let old = TempDir::new().unwrap();
    for name in ["cluster.toml", "authority.crt", "authority.key"] {
        fs::copy(secure.path(name), old.path().join(name)).unwrap();
    }
    succeeds(secure.command("renew").arg("--new-authority"));
    let _nodes = secure.start().await;
    assert_eq!(count(&secure.client().await.collection("tls", "points"), doc! {}).await, 2000);
    assert!(fails(stipple().args(["cluster", "status"]).arg(old.path())).contains("UnknownIssuer"));
}

#[tokio::test]
async fn a_client_is_told_what_it_got_wrong_and_its_password_is_never_shown() {
    let secure = Secure::init("localhost");
    let key = fs::read(secure.path("hosts/localhost/n1.key")).unwrap();
    succeeds(&mut secure.command("renew"));
    assert_ne!(fs::read(secure.path("hosts/localhost/n1.key")).unwrap(), key);
    let _nodes = secure.start().await;
    let status = secure.client().await.driver().database("admin").run_command(doc! {"serverStatus": 1}).await.unwrap();
    assert_eq!(status.get_str("host").unwrap(), format!("localhost:{}", secure.ports.first));
    let (_plain, _) = serve(&secure.scratch.path().join("plain"), secure.ports.first + 1, &[]).await;

    let (uri, password, port) = (secure.uri(), secure.password(), secure.ports.first);
    // The length of this message begins as a handshake does.
    let mut plain = TcpStream::connect(("127.0.0.1", port)).unwrap();
    plain.write_all(&[0x16, 1, 0, 0, 1, 0, 0, 0]).unwrap();
    _ = plain.read_to_end(&mut Vec::new());
    let (start, wait) = (uri.split_once('?').unwrap().0, "serverSelectionTimeoutMS=2000");
    for (uri, cause) in [
        (format!("{start}?{wait}"), "it closed the connection (check tls"),
        (format!("{start}?{wait}&tls=true"), "UnknownIssuer"),
        (format!("{uri}&{wait}").replace(&format!(":{port}/"), &format!(":{}/", port + 1)), "(check tls"),
        (format!("mongodb://[::1]:{port}/?serverSelectionTimeoutMS=1"), "no server answers at [::1]:"),
        (uri.replace(&password, &format!("{password}x")), "the user is in the database admin"),
        (uri.replace("/?", "/survey?"), "the user is in the database survey"),
        (uri.replace("mongodb://", ""), "starts with mongodb://"),
        (uri.replace(&password, &format!("1?{password}")), "%3F"),
        (uri.replace(&password, &format!("1/{password}")), "password"),
        (format!("mongodb://admin:{password}"), "connection string"),
    ] {
        let errors = fails(&mut query(&uri));
        assert!(errors.contains(cause) && !errors.to_lowercase().contains(&password.to_lowercase()), "{errors}");
    }
    let help = succeeds(query(&uri).arg("--help"));
    assert!(help.contains("STIPPLE_URI") && !help.contains(&password));

    let (mut browser, mut page) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    browser.write_all(b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    browser.read_to_string(&mut page).unwrap();
    assert!(page.starts_with("HTTP/1.1 400") && page.contains("https://"), "{page}");
    let log = fs::read_to_string(secure.path("hosts/localhost/n1.log")).unwrap();
    let refusal = format!("refused {} on the client port: it does not use TLS", plain.local_addr().unwrap());
    assert!(log.contains(&refusal) && !log.contains(&password), "{log}");
    assert_private(&secure.path("hosts/localhost"));

    crate::race::race(&[&uri, "--only", "nearest 1,000"]).unwrap();
}

#[tokio::test]
async fn the_client_port_can_show_another_authoritys_certificate() {
    let (secure, public) = (Secure::init("localhost"), Secure::init("localhost"));
    let (folder, mut keys) = (secure.path("hosts/localhost"), String::new());
    for (key, ending) in [("client_port_certificate", "crt"), ("client_port_key", "key")] {
        fs::copy(public.path(&format!("hosts/localhost/n1.{ending}")), folder.join(format!("web.{ending}"))).unwrap();
        keys += &format!("{key} = 'web.{ending}'\n");
    }
    fs::write(folder.join("cluster.toml"), keys + &fs::read_to_string(secure.path("cluster.toml")).unwrap()).unwrap();
    let _nodes = secure.start().await;
    let (uri, public_uri) = (secure.uri(), public.uri());
    let trusting_public = format!("{}?{}", uri.split_once('?').unwrap().0, public_uri.split_once('?').unwrap().1);
    eventually("a login works", async || Client::connect(&trusting_public).await.is_ok()).await;
    assert!(fails(&mut query(&format!("{uri}&serverSelectionTimeoutMS=2000"))).contains("UnknownIssuer"));
    assert!(succeeds(&mut secure.command("status")).contains("shard1"));
}
