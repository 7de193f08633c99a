//! The certificates and keys beside a `cluster.toml`. A node checks its own when it starts, so that a mistake is
//! named there, and does not show only as other nodes' failed handshakes.

mod authority;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use stipple_rpc::tls::{Acceptor, Identity, PeerTls, provider};
use time::OffsetDateTime;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::ServerCertVerifier;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use tokio_rustls::rustls::{CertificateError, Error, RootCertStore};

pub use self::authority::{Authority, CERTIFICATE_LIFE};
use crate::topology::{Node, Topology};

/// The stem of the authority's files, which no node can therefore have as its name.
pub const AUTHORITY: &str = "authority";
const EXPIRY_NOTICE: time::Duration = time::Duration::days(30);
const EXPIRY_CHECK_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);
/// The year 10000, which no certificate can state.
const END_OF_TIME: Duration = Duration::from_secs(253_402_300_800);

/// The files of a certificate and its key.
pub struct Pair {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Pair {
    pub fn of(directory: &Path, stem: &str) -> Self {
        Self { certificate: directory.join(format!("{stem}.crt")), key: directory.join(format!("{stem}.key")) }
    }

    fn read(&self) -> Result<Identity> {
        let key = PrivateKeyDer::from_pem_file(&self.key);
        let key = key.with_context(|| format!("cannot read a private key from {}", self.key.display()))?;
        Ok(Identity { chain: read_certificates(&self.certificate)?, key })
    }

    fn unusable(&self) -> String {
        format!("cannot use {} with {}", self.certificate.display(), self.key.display())
    }
}

/// What a node needs for its two ports.
pub struct NodeTls {
    pub peers: PeerTls,
    pub clients: Acceptor,
    pub expiries: Expiries,
}

/// When each certificate in use ends.
pub struct Expiries(Vec<(PathBuf, OffsetDateTime)>);

impl NodeTls {
    /// `None` for a cluster without TLS.
    pub fn read(directory: &Path, topology: &Topology, node: &Node) -> Result<Option<Self>> {
        if !topology.tls {
            return Ok(None);
        }
        let (authority, own) = (read_authority(directory)?, Pair::of(directory, &node.name));
        ensure!(
            own.key.exists(),
            "{} has no key of node {}: it is in the folder of the host {}",
            directory.display(),
            node.name,
            node.host()
        );
        let identity = own.read()?;
        check(&identity, &authority, node.host().as_str()).map_err(|reason| {
            anyhow!("cannot use {}: {reason} (`stipple cluster renew` makes a new one)", own.certificate.display())
        })?;
        let peers = PeerTls::new(authority.clone(), &identity).with_context(|| own.unusable())?;
        let mut in_use = vec![(own, identity)];
        if let Some((certificate, key)) = topology.client_port_files().filter(|_| node.client_address().is_some()) {
            let files = Pair { certificate: directory.join(certificate), key: directory.join(key) };
            let identity = files.read()?;
            in_use.push((files, identity));
        }
        let (files, identity) = in_use.last().expect("a node has its own");
        let clients = Acceptor::for_clients(identity).with_context(|| files.unusable())?;
        let ends = |(files, identity): (Pair, Identity)| Some((files.certificate, expiry(&identity, &authority)?));
        Ok(Some(Self { peers, clients, expiries: Expiries(in_use.into_iter().filter_map(ends).collect()) }))
    }
}

impl Expiries {
    /// Warns once a day of each that is near.
    pub async fn watch(self) {
        loop {
            for (path, end) in self.0.iter().filter(|(_, end)| *end - OffsetDateTime::now_utc() < EXPIRY_NOTICE) {
                tracing::warn!("{} is valid only until {}: renew it, and restart the node", path.display(), end.date());
            }
            tokio::time::sleep(EXPIRY_CHECK_INTERVAL).await;
        }
    }
}

/// The nodes that can be run from `directory`: under TLS, those whose keys it has.
pub fn nodes_in<'a>(directory: &Path, topology: &'a Topology) -> Result<Vec<&'a Node>> {
    let is_here = |node: &&Node| !topology.tls || Pair::of(directory, &node.name).key.exists();
    let nodes: Vec<_> = topology.nodes().iter().filter(is_here).collect();
    ensure!(
        !nodes.is_empty(),
        "{} has no node's key: nodes run from the folders that `stipple cluster init` wrote under hosts/",
        directory.display()
    );
    Ok(nodes)
}

/// What the command line calls nodes with: a certificate of its own in the administrator's folder, and a node's on a
/// host. `None` for a cluster without TLS.
pub fn for_command_line(directory: &Path, topology: &Topology) -> Result<Option<PeerTls>> {
    if !topology.tls {
        return Ok(None);
    }
    match Authority::read(directory)? {
        Some(authority) => Ok(Some(PeerTls::new(read_authority(directory)?, &authority.command_line()?)?)),
        None => Ok(NodeTls::read(directory, topology, nodes_in(directory, topology)?[0])?.map(|tls| tls.peers)),
    }
}

fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = found.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!found.is_empty(), "{} holds no certificate in PEM form", path.display());
    Ok(found)
}

fn read_authority(directory: &Path) -> Result<Arc<RootCertStore>> {
    let (path, mut roots) = (Pair::of(directory, AUTHORITY).certificate, RootCertStore::empty());
    for certificate in read_certificates(&path)? {
        roots.add(certificate).with_context(|| format!("cannot use {}", path.display()))?;
    }
    Ok(Arc::new(roots))
}

/// Fails as a caller of `host` would, and says why.
fn check(identity: &Identity, authority: &Arc<RootCertStore>, host: &str) -> Result<()> {
    match verify(identity, authority, host, UnixTime::now()) {
        Ok(()) => Ok(()),
        Err(Error::InvalidCertificate(fault)) => match fault {
            CertificateError::UnknownIssuer => bail!("it is not signed by {AUTHORITY}.crt"),
            CertificateError::NotValidForNameContext { .. } => bail!("it does not name {host}"),
            CertificateError::ExpiredContext { not_after, .. } => bail!("it expired on {}", moment(not_after).date()),
            CertificateError::NotValidYetContext { not_before, .. } => {
                bail!("it is valid from {}, so this host's clock may be wrong", moment(not_before).date())
            }
            fault => bail!("{fault}"),
        },
        Err(error) => Err(error.into()),
    }
}

/// The dates are checked before the issuer and the name, so this works for a certificate of any authority.
fn expiry(identity: &Identity, authority: &Arc<RootCertStore>) -> Option<OffsetDateTime> {
    match verify(identity, authority, "localhost", UnixTime::since_unix_epoch(END_OF_TIME)) {
        Err(Error::InvalidCertificate(CertificateError::ExpiredContext { not_after, .. })) => Some(moment(not_after)),
        _ => None,
    }
}

fn verify(identity: &Identity, authority: &Arc<RootCertStore>, host: &str, now: UnixTime) -> Result<(), Error> {
    let verifier = WebPkiServerVerifier::builder_with_provider(authority.clone(), provider()).build();
    let verifier = verifier.map_err(|error| Error::General(error.to_string()))?;
    let name = host.try_into().map_err(|_| Error::UnsupportedNameType)?;
    verifier.verify_server_cert(&identity.chain[0], &identity.chain[1..], &name, &[], now).map(drop)
}

fn moment(time: UnixTime) -> OffsetDateTime {
    OffsetDateTime::UNIX_EPOCH + Duration::from_secs(time.as_secs())
}
