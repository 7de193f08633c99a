//! What a router can tell of the process that it runs in. Server code cannot look for itself, so it is given a view.

use stipple_document::{Error, Result, Writer};

use crate::Router;

/// Each `describe` writes the fields of a reply, and leaves out what the system does not tell.
pub trait Process: Send + Sync {
    /// Where clients reach the router, as `host:port`.
    fn address(&self) -> &str;

    /// For `getCmdLineOpts`.
    fn describe_options(&self, reply: &mut Writer);

    /// For `hostInfo`.
    fn describe_machine(&self, reply: &mut Writer);

    /// For `serverStatus`.
    fn describe_usage(&self, reply: &mut Writer);

    /// For `getLog`.
    fn describe_log(&self, reply: &mut Writer);
}

impl Router {
    /// Only the first call counts.
    pub fn run_in(&self, process: Box<dyn Process>) {
        _ = self.process.set(process);
    }

    pub(crate) fn process(&self) -> Result<&dyn Process> {
        self.process.get().map(Box::as_ref).ok_or_else(|| Error::unsupported("describing an embedded router's process"))
    }

    pub(crate) fn address(&self) -> &str {
        self.process.get().map_or("", |process| process.address())
    }

    /// The milliseconds since 1970.
    pub(crate) fn now_ms(&self) -> i64 {
        self.host.clock.wall().as_millis() as i64
    }
}
