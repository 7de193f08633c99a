//! TLS under a node's two ports. Clients check the node, and nodes check each other against their cluster's authority.
//!
//! It reads no files, and says nothing of who a client is: that takes a login.

use std::io::{self, ErrorKind, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};
use tokio_rustls::rustls::InvalidMessage::{InvalidContentType, UnknownProtocolVersion};
use tokio_rustls::rustls::crypto::{CryptoProvider, aws_lc_rs, ring};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::version::TLS13;
use tokio_rustls::rustls::{CipherSuite, ClientConfig, Error, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};
use tonic::transport::server::Connected;

pub const HANDSHAKE_TIME_MAX: Duration = Duration::from_secs(10);
/// Anyone can knock, so failed handshakes must not be able to fill the log.
const WARNING_PAUSE_MIN: Duration = Duration::from_secs(10);
/// There may be thousands of clients, and there are few peers.
const CLIENT_READ_BYTES: usize = 32 << 10;
const PEER_READ_BYTES: usize = 128 << 10;

/// A certificate, with any intermediates after it, and its key.
pub struct Identity {
    pub chain: Vec<CertificateDer<'static>>,
    pub key: PrivateKeyDer<'static>,
}

/// The answering side of one port.
pub struct Acceptor {
    acceptor: TlsAcceptor,
    port: &'static str,
    read_bytes: usize,
    warned: Mutex<Option<Instant>>,
}

/// Both sides of the calls between nodes.
pub struct PeerTls {
    pub(crate) acceptor: Acceptor,
    connector: TlsConnector,
}

/// The ciphers, with the quickest first. They are ring's, whose AES uses wide vectors on processors without AVX-512 too.
/// The rest is AWS-LC's, which has post-quantum key exchange.
pub fn provider() -> Arc<CryptoProvider> {
    let cipher_suites = ring::DEFAULT_CIPHER_SUITES.to_vec();
    let mut provider = CryptoProvider { cipher_suites, ..aws_lc_rs::default_provider() };
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    Arc::new(provider)
}

impl Acceptor {
    /// It asks for no certificate, and takes TLS 1.2 as well as 1.3.
    pub fn for_clients(identity: &Identity) -> Result<Self, Error> {
        let config = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let config = config.with_no_client_auth().with_single_cert(identity.chain.clone(), identity.key.clone_key())?;
        Ok(Self::new(config, "client", CLIENT_READ_BYTES))
    }

    fn new(mut config: ServerConfig, port: &'static str, read_bytes: usize) -> Self {
        config.ignore_client_order = true;
        Self { acceptor: Arc::new(config).into(), port, read_bytes, warned: Mutex::default() }
    }

    /// Shakes hands, and logs why if that fails.
    pub async fn accept(&self, stream: TcpStream) -> io::Result<server::TlsStream<Socket>> {
        let caller = stream.peer_addr()?;
        let handshake = timeout(HANDSHAKE_TIME_MAX, self.acceptor.accept(Socket::new(stream, self.read_bytes)));
        handshake.await?.inspect_err(|error| {
            // A caller that only hangs up or stays silent is a health check, or has crashed.
            if error.kind() != ErrorKind::InvalidData || !self.may_warn() {
                return;
            }
            let reason = match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                // A driver's message starts with its length, whose first byte may pass for a kind of record.
                Some(Error::InvalidMessage(InvalidContentType | UnknownProtocolVersion)) => {
                    "it does not use TLS".to_owned()
                }
                _ => error.to_string(),
            };
            tracing::warn!("refused {caller} on the {} port: {reason}", self.port);
        })
    }

    fn may_warn(&self) -> bool {
        let mut warned = self.warned.lock();
        let is_due = warned.is_none_or(|warned| warned.elapsed() >= WARNING_PAUSE_MIN);
        if is_due {
            *warned = Some(Instant::now());
        }
        is_due
    }
}

impl PeerTls {
    /// Whoever has a certificate from `authority` counts as a node, and no one else.
    pub fn new(authority: Arc<RootCertStore>, identity: &Identity) -> Result<Self, Error> {
        let callers = WebPkiClientVerifier::builder_with_provider(authority.clone(), provider()).build();
        let server = ServerConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_client_cert_verifier(callers.map_err(|error| Error::General(error.to_string()))?)
            .with_single_cert(identity.chain.clone(), identity.key.clone_key())?;
        let client = ClientConfig::builder_with_provider(provider())
            .with_protocol_versions(&[&TLS13])?
            .with_root_certificates(authority)
            .with_client_auth_cert(identity.chain.clone(), identity.key.clone_key())?;
        Ok(Self { acceptor: Acceptor::new(server, "peer", PEER_READ_BYTES), connector: Arc::new(client).into() })
    }

    /// The certificate that answers at `host:port` must name that host.
    pub(crate) async fn connect(&self, address: &str) -> io::Result<client::TlsStream<Socket>> {
        let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        self.connector.connect(name, Socket::new(stream, PEER_READ_BYTES)).await
    }
}

/// A socket that reads ahead. Rustls asks for 4 KiB at a time, and a system call costs more than decrypting those.
pub struct Socket(BufReader<TcpStream>);

impl Socket {
    fn new(stream: TcpStream, read_bytes: usize) -> Self {
        Self(BufReader::with_capacity(read_bytes, stream))
    }
}

impl Connected for Socket {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        slices: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        match slices {
            // `send` takes a shorter way through the kernel than `writev`.
            [one] => self.poll_write(context, one),
            _ => Pin::new(&mut self.0).poll_write_vectored(context, slices),
        }
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}
