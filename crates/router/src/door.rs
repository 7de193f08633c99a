//! A router's one port. It seats connections, puts TLS under them, and tells drivers from HTTP by their first bytes.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rustix::process::{Resource, getrlimit};
use stipple_rpc::tls::{Acceptor, HANDSHAKE_TIME_MAX};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::Router;
use crate::link::Stream;
use crate::seats::Seats;

const CONNECTIONS_MAX: usize = 10_000;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Read as the length of a wire message, each of these is far over the limit, so no driver sends one.
const HTTP_STARTS: [&[u8; 4]; 7] = [b"GET ", b"HEAD", b"POST", b"PUT ", b"PATC", b"DELE", b"OPTI"];
const USE_HTTPS: &[u8] = b"HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n\
    This port uses TLS: begin the address with https://\n";
const REFUSED_REQUEST_BYTES_MAX: usize = 16 << 10;

/// What stands behind the port besides the wire protocol.
pub struct Door {
    pub tls: Option<Acceptor>,
    pub http: Arc<dyn Http>,
}

pub trait Http: Send + Sync {
    /// Serves one connection until it ends, which must be soon after [`Router::until_leaving`].
    fn serve(self: Arc<Self>, stream: Box<dyn Stream>, peer: SocketAddr) -> BoxFuture<'static, io::Result<()>>;
}

/// Clients must leave file descriptors for the store and the log.
pub fn connections_max() -> usize {
    (getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 2).min(CONNECTIONS_MAX as u64) as usize
}

impl Router {
    /// Serves every connection that arrives, until the router drains.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, door: Door) {
        let (door, connections_max) = (Arc::new(door), connections_max());
        let mut seats = Seats::new(connections_max);
        let mut was_full = false;
        loop {
            let accepted = tokio::select! {
                biased;
                () = self.traffic.until_leaving() => return,
                accepted = listener.accept() => accepted,
            };
            let (stream, peer) = match accepted {
                Ok(accepted) => accepted,
                Err(error) => {
                    // The usual cause is a lack of file descriptors, which passes as clients leave.
                    tracing::warn!(%error, "cannot accept a client");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            };
            let Some(seat) = seats.take(|| self.users()).await else {
                if !std::mem::replace(&mut was_full, true) {
                    tracing::warn!("closing new connections, because {connections_max} are open");
                }
                continue;
            };
            was_full = false;
            // A listener on `::` sees IPv4 clients under mapped addresses.
            let peer = SocketAddr::new(peer.ip().to_canonical(), peer.port());
            let (router, door) = (self.clone(), door.clone());
            let task = self.host.spawn(async move {
                if let Err(error) = router.admit(&door, stream, peer).await {
                    tracing::debug!(%peer, %error, "client connection ended");
                }
                drop(seat);
            });
            seats.note(peer, task);
        }
    }

    /// The peers that have logged in, if that is needed.
    fn users(&self) -> Option<BTreeSet<SocketAddr>> {
        let clients = self.needs_login().then(|| self.clients.open())?;
        Some(clients.iter().filter(|client| client.login().is_some()).filter_map(|client| client.address).collect())
    }

    async fn admit(self: &Arc<Self>, door: &Door, mut stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
        stream.set_nodelay(true)?;
        let mut start = [0; 4];
        if let Some(tls) = &door.tls {
            let opening = async {
                turn_away_plain_http(&mut stream).await?;
                let mut stream = tls.accept(stream).await?;
                stream.read_exact(&mut start).await.map(|_| stream)
            };
            let stream = Box::pin(timeout(HANDSHAKE_TIME_MAX, opening)).await??;
            return Box::pin(self.usher(door, start, stream, peer)).await;
        }
        stream.read_exact(&mut start).await?;
        // As a length, the start of a handshake is over 16 MB, which both sides would wait for.
        if let [0x16, 3, 1, 1..=255] = start {
            return Err(io::Error::other("it uses TLS, and this node does not"));
        }
        self.usher(door, start, stream, peer).await
    }

    async fn usher(
        self: &Arc<Self>,
        door: &Door,
        start: [u8; 4],
        stream: impl Stream,
        peer: SocketAddr,
    ) -> io::Result<()> {
        if !HTTP_STARTS.contains(&&start) {
            return self.serve_connection(&start, stream, Some(peer)).await;
        }
        let (reader, writer) = tokio::io::split(stream);
        let whole = tokio::io::join(io::Cursor::new(start).chain(reader), writer);
        // A drain waits for the connection, so that its last answer is sent whole.
        let _in_flight = self.traffic.begin();
        door.http.clone().serve(Box::new(whole), peer).await
    }
}

/// A browser would otherwise show only that the connection broke.
async fn turn_away_plain_http(stream: &mut TcpStream) -> io::Result<()> {
    let mut start = [0; 4];
    stream.peek(&mut start).await?;
    if !HTTP_STARTS.contains(&&start) {
        return Ok(());
    }
    // Closing a socket with unread bytes resets it, and the answer could be lost.
    stream.read_buf(&mut Vec::with_capacity(REFUSED_REQUEST_BYTES_MAX)).await?;
    stream.write_all(USE_HTTPS).await?;
    Err(io::Error::other("it uses HTTP without TLS"))
}
