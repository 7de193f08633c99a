//! A router's one port. It seats connections, puts TLS under them, and tells drivers from HTTP by their first bytes.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use rustix::process::{Resource, getrlimit};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use crate::Router;
use crate::link::Stream;

const CONNECTIONS_MAX: usize = 10_000;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Read as the length of a wire message, each of these is far over the limit, so no driver sends one.
const HTTP_STARTS: [&[u8; 4]; 7] = [b"GET ", b"HEAD", b"POST", b"PUT ", b"PATC", b"DELE", b"OPTI"];

/// What stands behind the port besides the wire protocol.
pub struct Door {
    pub tls: Option<TlsAcceptor>,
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
        let seats = Arc::new(Semaphore::new(connections_max));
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
            let Ok(seat) = seats.clone().try_acquire_owned() else {
                if !std::mem::replace(&mut was_full, true) {
                    tracing::warn!("closing new connections, because {connections_max} are open");
                }
                continue;
            };
            was_full = false;
            let (router, door) = (self.clone(), door.clone());
            self.host.spawn(async move {
                if let Err(error) = router.admit(&door, stream, peer).await {
                    tracing::debug!(%peer, %error, "client connection ended");
                }
                drop(seat);
            });
        }
    }

    async fn admit(self: &Arc<Self>, door: &Door, stream: TcpStream, peer: SocketAddr) -> io::Result<()> {
        stream.set_nodelay(true)?;
        match &door.tls {
            Some(tls) => Box::pin(self.usher(door, tls.accept(stream).await?, peer)).await,
            None => self.usher(door, stream, peer).await,
        }
    }

    async fn usher(self: &Arc<Self>, door: &Door, mut stream: impl Stream, peer: SocketAddr) -> io::Result<()> {
        let mut start = [0; 4];
        stream.read_exact(&mut start).await?;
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
