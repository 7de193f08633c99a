//! Reading a request's body within bounds of size and time. Large bodies share a budget, which small ones never wait for.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::StreamExt;
use stipple_document::{Code, Error, Result, bail};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::LIGHT_WORK_BYTES_MAX;

/// Room for a document of the greatest size, whose JSON is longer than its BSON.
pub const BYTES_MAX: usize = 32 << 20;
/// On a route that needs no login.
pub const STRANGER_BYTES_MAX: usize = 8 << 10;
pub const BYTES_IN_FLIGHT_MAX: usize = 256 << 20;
/// A body may take this long, and as much longer as it would at the least rate.
const GRACE: Duration = Duration::from_secs(20);
const BYTES_PER_SECOND_MIN: usize = 32 << 10;

pub struct Received {
    pub bytes: Bytes,
    _room: Option<OwnedSemaphorePermit>,
}

pub async fn receive(body: Body, bytes_max: usize, budget: &Arc<Semaphore>) -> Result<Received> {
    let too_large =
        || Error::new(Code::BSONObjectTooLarge, format!("the body is larger than the limit of {bytes_max} bytes"));
    let expected_bytes = body.size_hint().exact().unwrap_or(bytes_max as u64);
    if expected_bytes > bytes_max as u64 {
        return Err(too_large());
    }
    let (mut pieces, mut bytes, mut room, mut begun) = (body.into_data_stream(), Vec::new(), None, Instant::now());
    loop {
        let deadline = begun + GRACE + Duration::from_secs((bytes.len() / BYTES_PER_SECOND_MIN) as u64);
        let piece = match timeout_at(deadline, pieces.next()).await {
            Ok(None) => return Ok(Received { bytes: bytes.into(), _room: room }),
            Ok(Some(Ok(piece))) => piece,
            Ok(Some(Err(error))) => bail!(ProtocolError, "cannot read the body: {error}"),
            Err(_) => bail!(NetworkTimeout, "the body arrives too slowly"),
        };
        if bytes.len() + piece.len() > bytes_max {
            return Err(too_large());
        }
        bytes.extend_from_slice(&piece);
        if room.is_none() && bytes.len() > LIGHT_WORK_BYTES_MAX {
            // The whole length is taken at once, because bodies that each held a part could wait for ever.
            room = budget.clone().acquire_many_owned(expected_bytes as u32).await.ok();
            begun = Instant::now();
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::stream;

    use super::*;

    async fn outcome(piece_bytes: usize, pieces: usize, pause: Duration) -> Result<usize, Code> {
        let pieces = stream::iter(0..pieces).then(move |_| async move {
            tokio::time::sleep(pause).await;
            Ok::<_, Error>(vec![b' '; piece_bytes])
        });
        let received = receive(Body::from_stream(pieces), 1 << 20, &Arc::new(Semaphore::new(1 << 20))).await;
        received.map(|received| received.bytes.len()).map_err(|error| error.code)
    }

    #[tokio::test(start_paused = true)]
    async fn bounds_a_body_of_unknown_length() {
        assert_eq!(outcome(32 << 10, 32, Duration::from_secs(1)).await, Ok(1 << 20));
        assert_eq!(outcome(32 << 10, 33, Duration::ZERO).await, Err(Code::BSONObjectTooLarge));
        assert_eq!(outcome(1, 32, Duration::from_secs(1)).await, Err(Code::NetworkTimeout));
    }
}
