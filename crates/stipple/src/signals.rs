//! Ctrl-C and SIGTERM, for the commands that have something to finish or to clean up.

use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};

/// Ends on Ctrl-C or SIGTERM. It hears them from this call on.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            biased;
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

/// Drops the work at a signal, so that it removes its unfinished files.
pub async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::select! {
        biased;
        () = stop_signal()? => bail!("interrupted"),
        outcome = work => outcome,
    }
}
