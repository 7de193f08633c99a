//! One client's connection: read a message, run it, write the reply. A small request costs one read and one write,
//! and memory grows only with the bytes that have arrived.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use stipple_document::Result;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::wire::{self, Header};
use crate::{Router, commands};

const READ_BYTES_MIN: usize = 16 << 10;
/// A buffer grows to at most this many times what it holds.
const READ_GROWTH_MAX: usize = 8;
/// A larger buffer is freed after use, so that idle connections stay small.
const KEPT_BUFFER_BYTES_MAX: usize = 256 << 10;
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

impl Router {
    /// Serves every connection that arrives, for ever.
    pub async fn serve(self: Arc<Self>, listener: TcpListener) {
        loop {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let router = self.clone();
                    self.host.spawn(async move {
                        let served = async {
                            stream.set_nodelay(true)?;
                            router.serve_connection(stream).await
                        };
                        if let Err(error) = served.await {
                            tracing::debug!(%peer, %error, "client connection ended");
                        }
                    });
                }
                Err(error) => {
                    // The usual cause is a lack of file descriptors, which passes as clients leave.
                    tracing::warn!(%error, "cannot accept a client");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    /// Serves one client until it leaves, or sends something that cannot be framed.
    pub async fn serve_connection(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin) -> io::Result<()> {
        let connection = self.connections.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        let (mut input, mut output) = (BytesMut::new(), Vec::new());
        let mut reply_id = 0i32;
        while let Some(frame) = read_frame(&mut stream, &mut input).await? {
            let mut header = Header::read(frame.as_deref().unwrap_or(&input));
            loop {
                output.clear();
                output.resize(header.reply_prefix_bytes(), 0);
                let (bytes, message) = match &frame {
                    Ok(frame) => (frame, self.sized_work(frame.len(), || wire::parse(frame))),
                    Err(error) => (&const { Bytes::new() }, Err(error.clone())),
                };
                let repeats = commands::answer(self, connection, bytes, message, &mut output).await;
                if !header.wants_reply() {
                    break;
                }
                let more_to_come = repeats && header.allows_exhaust();
                reply_id = reply_id.wrapping_add(1);
                header.seal_reply(&mut output, reply_id, more_to_come);
                stream.write_all(&output).await?;
                stream.flush().await?;
                if !more_to_come {
                    break;
                }
                // Each reply of a stream answers the one before it.
                header.request_id = reply_id;
            }
            let frame = frame.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
            if frame.len() > KEPT_BUFFER_BYTES_MAX {
                input = BytesMut::from(&input[..]);
            }
            if output.capacity() > KEPT_BUFFER_BYTES_MAX {
                output = Vec::new();
            }
        }
        Ok(())
    }
}

/// The next message, or `None` when the client has left. A refused one stays in `input`.
async fn read_frame(stream: &mut (impl AsyncRead + Unpin), input: &mut BytesMut) -> io::Result<Option<Result<Bytes>>> {
    loop {
        let mut missing_bytes = 0;
        if let Some(start) = input.first_chunk().filter(|_| input.len() >= wire::HEADER_BYTES) {
            match wire::frame_bytes(*start) {
                Ok(length) if length <= input.len() => return Ok(Some(Ok(input.split_to(length).freeze()))),
                Ok(length) => missing_bytes = length - input.len(),
                Err(error) => return Ok(Some(Err(error))),
            }
        }
        // A read that fills the buffer is followed by another, so there must be room to spare.
        if input.capacity() - input.len() < READ_BYTES_MIN / 2 {
            input.reserve(missing_bytes.min(input.len() * READ_GROWTH_MAX) + READ_BYTES_MIN);
        }
        if stream.read_buf(input).await? == 0 {
            return Ok(None);
        }
    }
}
