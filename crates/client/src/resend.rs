//! Sending a command again while the cluster is between leaders or a router is leaving. The driver does this only for
//! the commands that it has methods for.

use std::time::Duration;

use mongodb::error::ErrorKind;
use stipple_document::Code;
use tokio::time::{Instant, sleep};

use crate::{Error, Result};

/// Counted from the first failure.
const RESEND_TIME_MAX: Duration = Duration::from_secs(30);
const RESEND_PAUSE: Duration = Duration::from_millis(200);
/// The codes of a cluster that is between leaders, as opposed to one that objects to the command.
const PASSING_CODES: [Code; 6] = [
    Code::HostUnreachable,
    Code::NetworkTimeout,
    Code::ShutdownInProgress,
    Code::FailedToSatisfyReadPreference,
    Code::ExceededTimeLimit,
    Code::NotWritablePrimary,
];

/// Only for commands that do no harm when they run twice.
pub(crate) async fn resend<T, Attempt: Future<Output = Result<T>>>(attempt: impl Fn() -> Attempt) -> Result<T> {
    let mut give_up_at = None;
    loop {
        match attempt().await {
            Err(error)
                if error.may_pass() && Instant::now() < *give_up_at.get_or_insert(Instant::now() + RESEND_TIME_MAX) =>
            {
                sleep(RESEND_PAUSE).await
            }
            outcome => return outcome,
        }
    }
}

impl Error {
    /// Whether the cause is a failover or a server that is away, so that the same request may succeed later.
    pub fn may_pass(&self) -> bool {
        match self {
            Error::Refused { code, .. } => PASSING_CODES.contains(&Code(*code)),
            Error::Unreachable { .. } => true,
            Error::Driver(error) => matches!(
                *error.kind,
                ErrorKind::Io(_) | ErrorKind::ConnectionPoolCleared { .. } | ErrorKind::ServerSelection { .. }
            ),
            _ => false,
        }
    }
}
