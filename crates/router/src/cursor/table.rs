//! The table where cursors wait between batches, which bounds them and says who may go on with each.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stipple_document::{Code, Error, Result, Writer, bail};
use stipple_host::Host;
use stipple_query::cursor_idle_max;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::Cursor;
use crate::access::Authority;
use crate::cluster::Setback;
use crate::namespace::Namespace;
use crate::request::Request;
use crate::watch;

const CURSORS_MAX: usize = 10_000;
const CURSOR_BYTES_MAX: usize = 1 << 30;
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

pub struct Cursors {
    table: Mutex<BTreeMap<i64, Parked>>,
    bytes: Arc<Semaphore>,
}

pub struct OpenCursor {
    pub id: i64,
    pub namespace: Namespace,
    pub authority: Authority,
    pub is_in_use: bool,
}

struct Parked {
    /// `None` while a `getMore` has it.
    cursor: Option<Resting>,
    namespace: Namespace,
    /// That of the request which opened it.
    authority: Authority,
    session: Option<Box<[u8]>>,
    idle_since: Instant,
    idle_max: Duration,
    /// It is a change stream, whose batches wait for events.
    awaits: bool,
}

/// A cursor between batches, with its share of the bytes that all may hold.
struct Resting {
    cursor: Cursor,
    _room: OwnedSemaphorePermit,
}

/// Removes a cursor's entry unless the cursor was put back, so that one which failed can never skip documents.
struct Loan<'a> {
    cursors: &'a Cursors,
    id: i64,
    returned: Option<Resting>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut table = self.cursors.table.lock();
        match table.get_mut(&self.id) {
            Some(parked) if self.returned.is_some() => {
                (parked.cursor, parked.idle_since) = (self.returned.take(), Instant::now());
            }
            _ => drop(table.remove(&self.id)),
        }
    }
}

impl Cursors {
    /// An empty table, and the task that ends idle cursors for as long as the table lives.
    pub fn start(host: &Host) -> Arc<Cursors> {
        let cursors = Arc::new(Cursors { table: Mutex::default(), bytes: Arc::new(Semaphore::new(CURSOR_BYTES_MAX)) });
        let swept = Arc::downgrade(&cursors);
        host.spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                let Some(cursors) = swept.upgrade() else { return };
                cursors
                    .table
                    .lock()
                    .retain(|_, parked| parked.cursor.is_none() || parked.idle_since.elapsed() < parked.idle_max);
            }
        });
        cursors
    }

    fn rest(&self, cursor: Cursor) -> Result<Resting> {
        let held_bytes = cursor.held_bytes().try_into().unwrap_or(u32::MAX);
        let Ok(_room) = self.bytes.clone().try_acquire_many_owned(held_bytes) else {
            bail!(ExceededMemoryLimit, "this router's cursors may hold {CURSOR_BYTES_MAX} bytes; close some first")
        };
        Ok(Resting { cursor, _room })
    }

    pub(super) fn park(&self, cursor: Cursor, request: &Request, namespace: &Namespace) -> Result<i64> {
        let awaits = matches!(cursor, Cursor::Watching(_));
        let cursor = self.rest(cursor)?;
        let mut table = self.table.lock();
        if table.len() >= CURSORS_MAX {
            bail!(OperationFailed, "this router already has {CURSORS_MAX} open cursors; close some first");
        }
        let mut ids = std::iter::repeat_with(|| (request.router.host.random() >> 1) as i64);
        let id = ids.find(|id| *id != 0 && !table.contains_key(id)).expect("the ids never run out");
        let (session, idle_max) = (request.session.map(Box::from), cursor_idle_max(request.body));
        table.insert(
            id,
            Parked {
                cursor: Some(cursor),
                namespace: namespace.clone(),
                authority: request.authority.clone(),
                session,
                idle_since: Instant::now(),
                idle_max,
                awaits,
            },
        );
        Ok(id)
    }

    /// Writes the whole reply to a `getMore`.
    pub async fn next_reply(
        &self,
        request: &Request<'_>,
        id: i64,
        namespace: &Namespace,
        documents_max: usize,
        reply: &mut Writer,
    ) -> Result<()> {
        let Resting { mut cursor, _room: room } = match self.table.lock().get_mut(&id) {
            None => bail!(CursorNotFound, "cursor id {id} not found"),
            Some(parked) if !request.authority.owns(&parked.authority) => {
                bail!(Unauthorized, "cursor {id} belongs to another user")
            }
            Some(parked) if !request.authority.includes(&parked.authority) => {
                bail!(Unauthorized, "the user has lost a privilege since cursor {id} was opened; run the query again")
            }
            Some(parked) if parked.namespace != *namespace => {
                bail!(Unauthorized, "cursor {id} belongs to another namespace than {namespace}")
            }
            Some(parked) if parked.session.as_deref() != request.session => match (&parked.session, request.session) {
                (None, _) => bail!(50736, "cursor {id} was opened in no session, so its getMore can be in none"),
                (_, None) => bail!(50737, "cursor {id} was opened in a session, which its getMore must name"),
                _ => bail!(50738, "cursor {id} was opened in another session"),
            },
            Some(parked)
                if !parked.awaits && request.body.get("maxTimeMS").is_some_and(|limit| limit.kind.is_number()) =>
            {
                bail!(BadValue, "getMore takes 'maxTimeMS' only for a cursor that awaits data")
            }
            Some(parked) => {
                parked.cursor.take().ok_or_else(|| Error::new(Code::CursorInUse, format!("cursor {id} is in use")))?
            }
        };
        if let Cursor::Watching(stream) = &mut cursor {
            let is_given = request.body.get("maxTimeMS").is_some_and(|limit| limit.kind.is_number());
            stream.wait = if is_given { request.time_limit.unwrap_or_default() } else { watch::WAIT_DEFAULT };
        }
        let mut loan = Loan { cursors: self, id, returned: None };
        let done =
            cursor.write_batch(request.router, "nextBatch", documents_max, reply).await.map_err(Setback::into_error)?;
        drop(room);
        loan.returned = (!done).then(|| self.rest(cursor)).transpose()?;
        reply.put("id", if done { 0 } else { id }).put("ns", namespace.as_str()).close();
        Ok(())
    }

    pub fn list(&self) -> Vec<OpenCursor> {
        let describe = |(&id, parked): (&i64, &Parked)| OpenCursor {
            id,
            namespace: parked.namespace.clone(),
            authority: parked.authority.clone(),
            is_in_use: parked.cursor.is_none(),
        };
        self.table.lock().iter().map(describe).collect()
    }

    /// Change streams do not count, since they never end by themselves and can resume elsewhere.
    pub fn is_any_used_within(&self, time: Duration) -> bool {
        let is_used = |parked: &Parked| parked.cursor.is_none() || parked.idle_since.elapsed() < time;
        self.table.lock().values().any(|parked| !parked.awaits && is_used(parked))
    }

    pub fn awaits(&self, id: i64) -> bool {
        self.table.lock().get(&id).is_some_and(|parked| parked.awaits)
    }

    pub fn is_of_another(&self, id: i64, namespace: &Namespace, authority: &Authority) -> bool {
        let table = self.table.lock();
        table.get(&id).is_some_and(|parked| parked.namespace == *namespace && !authority.owns(&parked.authority))
    }

    /// Returns whether there was such a cursor.
    pub fn kill(&self, id: i64, namespace: &Namespace) -> bool {
        let mut table = self.table.lock();
        table.get(&id).is_some_and(|parked| parked.namespace == *namespace) && table.remove(&id).is_some()
    }

    /// `is_named` is given the authority that each cursor was opened with, and its session.
    pub fn kill_sessions(&self, is_named: impl Fn(&Authority, &[u8]) -> bool) {
        self.table
            .lock()
            .retain(|_, parked| !parked.session.as_ref().is_some_and(|id| is_named(&parked.authority, id)));
    }
}
