//! A client's stream, shared with the work that the client has asked for, so that the work can tell when the client
//! has gone or another has killed it.
//!
//! The test is to read one byte ahead. A quiet socket answers that from the runtime's readiness flags, with no system
//! call. A client that has already sent its next request counts as present.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use stipple_document::{Code, Error};
use stipple_host::Interrupt;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::task::coop::unconstrained;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

pub struct Link<S> {
    shared: Arc<Mutex<Shared<S>>>,
    kill: Arc<Kill>,
    interrupt: Interrupt,
}

/// Ends the work of a link from another task. It is never lowered, since abandoned work may still be looking at it.
pub struct Kill {
    is_raised: AtomicBool,
    waker: Waker,
}

impl Kill {
    pub fn raise(&self) {
        self.is_raised.store(true, SeqCst);
        self.waker.wake_by_ref();
    }

    pub fn is_raised(&self) -> bool {
        self.is_raised.load(SeqCst)
    }
}

/// How attended work ended.
pub enum Fate<T> {
    Done(T),
    Killed,
    Deserted,
}

pub fn killed() -> Error {
    Error::new(Code::Interrupted, "killOp ended it; a write may have been applied")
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
        Link::armed(Arc::new(Mutex::new(Shared { stream, ahead: Ahead::Nothing })), waker)
    }

    fn armed(shared: Arc<Mutex<Shared<S>>>, waker: Waker) -> Link<S> {
        let kill = Arc::new(Kill { is_raised: false.into(), waker });
        let (probed, watched) = (Arc::downgrade(&shared), kill.clone());
        let interrupt = Interrupt::new(move || {
            let context = &mut Context::from_waker(&watched.waker);
            watched.is_raised() || probed.upgrade().is_none_or(|shared| shared.lock().has_ended(context))
        });
        Link { shared, kill, interrupt }
    }

    /// What kills the next work.
    pub fn arm(&mut self) -> Arc<Kill> {
        if self.kill.is_raised() {
            *self = Link::armed(self.shared.clone(), self.kill.waker.clone());
        }
        self.kill.clone()
    }

    /// Runs `work` until it is killed, or, if it `needs_client`, until the client has gone. Work that computes is then
    /// interrupted, and work that waits is abandoned.
    pub async fn attend<T>(&self, work: Pin<&mut impl Future<Output = T>>, needs_client: bool) -> Fate<T> {
        let interrupt = if needs_client {
            self.interrupt.clone()
        } else {
            let kill = self.kill.clone();
            Interrupt::new(move || kill.is_raised())
        };
        let mut work = pin!(interrupt.scope(work));
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if self.kill.is_raised() => Poll::Ready(Fate::Killed),
            Poll::Pending if needs_client && self.shared.lock().has_ended(context) => Poll::Ready(Fate::Deserted),
            progress => progress.map(Fate::Done),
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
