//! Ids that the router makes: for documents that lack one, for sessions, and for writes that came without one.

use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_access::private_session;
use stipple_document::{Kind, ValueBuf};
use stipple_host::Host;
use stipple_proto::RetryId;

use crate::request::Request;

/// The time in seconds, then a counter that starts at a random place.
pub struct ObjectIds(AtomicU64);

impl ObjectIds {
    pub fn new(host: &Host) -> ObjectIds {
        ObjectIds(AtomicU64::new(host.random()))
    }

    pub fn next(&self, host: &Host) -> ValueBuf {
        ValueBuf::object_id(host.clock.wall().as_secs() as u32, self.0.fetch_add(1, Ordering::Relaxed))
    }
}

/// A version 4 UUID.
pub fn random_uuid(host: &Host) -> [u8; 16] {
    let mut bytes = (u128::from(host.random()) << 64 | u128::from(host.random())).to_le_bytes();
    bytes[6] = bytes[6] & 0x0F | 0x40;
    bytes[8] = bytes[8] & 0x3F | 0x80;
    bytes
}

pub fn uuid_value(uuid: &[u8]) -> ValueBuf {
    const UUID_SUBTYPE: u8 = 4;
    binary(UUID_SUBTYPE, uuid)
}

pub fn binary_value(bytes: &[u8]) -> ValueBuf {
    binary(0, bytes)
}

fn binary(subtype: u8, bytes: &[u8]) -> ValueBuf {
    ValueBuf::from_vec(Kind::Binary, [&(bytes.len() as u32).to_le_bytes()[..], &[subtype], bytes].concat())
}

/// The router's own idle sessions. A shard keeps a record for each session, so they are reused, and there are only as
/// many as writes were ever in flight at once.
#[derive(Default)]
pub struct Sessions(Mutex<Vec<RetryId>>);

/// Names one write, so that sending it again does no harm.
pub struct Retry<'a> {
    pub id: RetryId,
    lender: Option<&'a Sessions>,
}

impl<'a> Retry<'a> {
    /// The driver's own id if it gave one, since it may retry through another router. Each user has sessions apart, so
    /// that nobody can read or spoil the record of another's write.
    pub fn of(request: &Request<'a>) -> Retry<'a> {
        match request.session.zip(request.txn_number) {
            Some((session, txn_number)) => {
                let private = request.authority.member().map(|member| private_session(&member.id, session));
                let session = Bytes::copy_from_slice(private.as_ref().map_or(session, |private| private));
                Retry { id: RetryId { session, txn_number }, lender: None }
            }
            None => request.router.sessions.lend(&request.router.host),
        }
    }
}

impl Sessions {
    pub fn lend(&self, host: &Host) -> Retry<'_> {
        let fresh = || RetryId { session: Bytes::copy_from_slice(&random_uuid(host)), txn_number: 0 };
        let mut id = self.0.lock().pop().unwrap_or_else(fresh);
        id.txn_number += 1;
        Retry { id, lender: Some(self) }
    }
}

impl Drop for Retry<'_> {
    fn drop(&mut self) {
        if let Some(sessions) = self.lender {
            sessions.0.lock().push(std::mem::take(&mut self.id));
        }
    }
}
