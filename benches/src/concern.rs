//! The write concern under which every server of a race syncs a write before it answers.

use bson::{Document, doc};
use stipple_document::Writer;

use crate::server::Server;

#[derive(Clone, Copy)]
pub enum Concern {
    Majority,
    /// A standalone MongoDB 8.3 answers `w: "majority"` before it has synced, even with `j: true`. Stipple waits for a
    /// majority under either.
    One,
}

impl Concern {
    /// One serves for all, since they get the same bytes.
    pub fn of(servers: &[Server]) -> Concern {
        if servers.iter().any(|server| server.is_standalone) { Concern::One } else { Concern::Majority }
    }

    pub fn document(self) -> Document {
        match self {
            Concern::Majority => doc! {"w": "majority", "j": true},
            Concern::One => doc! {"w": 1, "j": true},
        }
    }

    /// Adds it to a command that is made while the clock runs.
    pub fn put(self, command: &mut Writer) {
        command.open_doc("writeConcern");
        match self {
            Concern::Majority => command.put("w", "majority"),
            Concern::One => command.put("w", 1),
        };
        command.put("j", true).close();
    }
}
