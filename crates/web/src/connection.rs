//! One HTTP/1.1 connection. It ends when its client is idle, stalls or leaves, or when the router drains.

use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use hyper::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use stipple_router::{Http, Stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::{Sleep, sleep};

use crate::{Web, guard};

const HEAD_BYTES_MAX: usize = 32 << 10;
/// From the end of one answer to the end of the next request's headers.
const IDLE_MAX: Duration = Duration::from_secs(60);
/// How long a client may read nothing of an answer, which holds memory and perhaps a cursor.
const STALL_MAX: Duration = Duration::from_secs(60);

/// Tells an answer when all that it has given so far is on its way to the client.
#[derive(Clone, Default)]
pub struct Flushes(Arc<Notify>);

impl Flushes {
    /// The error with which a body breaks the connection. hyper then discards what a slow reader has left waiting, so
    /// it comes only after a flush, which hyper makes whenever a body has nothing to give.
    pub async fn break_off(&self) -> io::Error {
        self.0.notified().await;
        io::Error::other("the answer failed after it had begun")
    }
}

impl Http for Web {
    fn serve(self: Arc<Self>, stream: Box<dyn Stream>, peer: SocketAddr) -> BoxFuture<'static, io::Result<()>> {
        let routes = TowerToHyperService::new(self.routes.clone());
        let flushes = Flushes::default();
        let stream = Impatient { stream, stall: None, flushes: flushes.clone() };
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(peer);
            request.extensions_mut().insert(flushes.clone());
            routes.call(request).map_ok(guard::shield)
        });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(IDLE_MAX)
            .max_header_size(HEAD_BYTES_MAX)
            .serve_connection(TokioIo::new(stream), service);
        Box::pin(async move {
            let mut connection = pin!(connection);
            tokio::select! {
                biased;
                ended = &mut connection => return ended.map_err(io::Error::other),
                () = self.site.router.until_leaving() => connection.as_mut().graceful_shutdown(),
            }
            connection.await.map_err(io::Error::other)
        })
    }
}

/// A stream whose writes fail when they make no progress for [`STALL_MAX`].
struct Impatient<S> {
    stream: S,
    stall: Option<Pin<Box<Sleep>>>,
    flushes: Flushes,
}

impl<S: Stream> Impatient<S> {
    fn watch<T>(
        &mut self,
        context: &mut Context,
        step: impl FnOnce(Pin<&mut S>, &mut Context) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        if let Poll::Ready(outcome) = step(Pin::new(&mut self.stream), context) {
            self.stall = None;
            return Poll::Ready(outcome);
        }
        ready!(self.stall.get_or_insert_with(|| Box::pin(sleep(STALL_MAX))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl<S: Stream> AsyncRead for Impatient<S> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: Stream> AsyncWrite for Impatient<S> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.watch(context, |stream, context| stream.poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.watch(context, S::poll_flush).map_ok(|()| self.flushes.0.notify_waiters())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.watch(context, S::poll_shutdown)
    }
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use futures_util::{StreamExt, stream};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn waits_for_a_slow_reader_but_not_for_one_that_has_stopped() {
        let (stream, mut client) = tokio::io::duplex(1);
        let mut server = Impatient { stream, stall: None, flushes: Flushes::default() };
        let slowly = async {
            for _ in 0..5 {
                sleep(STALL_MAX / 2).await;
                client.read_u8().await.unwrap();
            }
        };
        tokio::join!(server.write_all(&[0; 5]), slowly).0.unwrap();
        assert_eq!(server.write_all(&[0; 5]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_reader_gets_all_that_came_before_a_break() {
        let ((stream, mut client), flushes) = (tokio::io::duplex(64), Flushes::default());
        let stream = TokioIo::new(Impatient { stream, stall: None, flushes: flushes.clone() });
        let service = service_fn(|_| {
            let flushes = flushes.clone();
            let end = stream::once(async move { Err(flushes.break_off().await) });
            let body = Body::from_stream(stream::iter([Ok("x".repeat(1000) + "last line")]).chain(end));
            async { io::Result::Ok(hyper::Response::new(body)) }
        });
        let serve = async { http1::Builder::new().serve_connection(stream, service).await.unwrap_err() };
        let mut received = String::new();
        let read = async {
            client.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
            sleep(STALL_MAX / 2).await;
            client.read_to_string(&mut received).await.unwrap();
        };
        tokio::join!(serve, read);
        assert!(received.ends_with("last line\r\n"), "{received}");
    }
}
