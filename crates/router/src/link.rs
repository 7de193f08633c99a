//! A client's stream, shared with the work that the client has asked for, so that the work can tell when the client
//! has gone.
//!
//! The test is to read one byte ahead. A quiet socket answers that from the runtime's readiness flags, with no system
//! call. A client that has already sent its next request counts as present.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use stipple_host::Interrupt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::coop::unconstrained;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub struct Link<S> {
    shared: Arc<Mutex<Shared<S>>>,
    interrupt: Interrupt,
}

struct Shared<S> {
    stream: S,
    ahead: Ahead,
}

#[derive(Clone, Copy, PartialEq)]
enum Ahead {
    Nothing,
    Byte(u8),
    End,
}

impl<S: Stream> Shared<S> {
    fn has_ended(&mut self, context: &mut Context) -> bool {
        if self.ahead == Ahead::Nothing {
            let mut byte = [0];
            let mut buffer = ReadBuf::new(&mut byte);
            // A busy task has used up its budget, and would be told to wait whatever the stream held.
            let read = unconstrained(poll_fn(|context| Pin::new(&mut self.stream).poll_read(context, &mut buffer)));
            let read = pin!(read).poll(context);
            if let Poll::Ready(read) = read {
                self.ahead = match (read, buffer.filled()) {
                    (Ok(()), &[byte]) => Ahead::Byte(byte),
                    _ => Ahead::End,
                };
                context.waker().wake_by_ref();
            }
        }
        self.ahead == Ahead::End
    }
}

impl<S: Stream> Link<S> {
    /// The link must stay on the task that made it.
    pub async fn new(stream: S) -> Link<S> {
        // A stream remembers only its latest reader, so the probe reads in this task's name.
        let waker: Waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        let shared = Arc::new(Mutex::new(Shared { stream, ahead: Ahead::Nothing }));
        let probed = Arc::downgrade(&shared);
        let interrupt = Interrupt::new(move || {
            probed.upgrade().is_none_or(|shared| shared.lock().has_ended(&mut Context::from_waker(&waker)))
        });
        Link { shared, interrupt }
    }

    /// Runs `work` for as long as the client is there. Work that computes is interrupted, and work that waits is
    /// abandoned.
    pub async fn attend<T>(&self, work: Pin<&mut impl Future<Output = T>>) -> Option<T> {
        let mut work = pin!(self.interrupt.clone().scope(work));
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if self.shared.lock().has_ended(context) => Poll::Ready(None),
            progress => progress.map(Some),
        })
        .await
    }
}

impl<S: Stream> AsyncRead for Link<S> {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let mut shared = self.shared.lock();
        match shared.ahead {
            Ahead::Nothing => return Pin::new(&mut shared.stream).poll_read(context, buffer),
            Ahead::Byte(byte) if buffer.remaining() > 0 => {
                buffer.put_slice(&[byte]);
                shared.ahead = Ahead::Nothing;
            }
            Ahead::Byte(_) | Ahead::End => {}
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: Stream> AsyncWrite for Link<S> {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.shared.lock().stream).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.shared.lock().stream).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.shared.lock().stream).poll_shutdown(context)
    }
}
