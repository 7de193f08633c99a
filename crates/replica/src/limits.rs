//! The bounds on a group's memory and log, and the timings that its safety and failover rest on.

use std::time::Duration;

/// Bounds for each group. An entry counts for its data and a fixed overhead.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// A leader holds proposals back while this much is in its log but not applied.
    pub backlog_bytes_max: u64,
    /// Entries stay in memory until they are applied, and after that while they fit in this.
    pub cache_bytes_max: u64,
    /// A checkpoint is asked for whenever this much has been applied since the last.
    pub checkpoint_bytes: u64,
    /// How much log is kept below a checkpoint, to spare a lagging follower a snapshot.
    pub tail_bytes_max: u64,
    pub snapshot_piece_bytes_max: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            backlog_bytes_max: 64 << 20,
            cache_bytes_max: 8 << 20,
            checkpoint_bytes: 64 << 20,
            tail_bytes_max: 32 << 20,
            snapshot_piece_bytes_max: 1 << 20,
        }
    }
}

pub(crate) const APPLY_BATCH_BYTES_MAX: u64 = 4 << 20;

pub(crate) const TICK: Duration = Duration::from_millis(100);
pub(crate) const HEARTBEAT_TICKS: u64 = 2;
/// The shortest election timeout, and how often a leader checks that it still has a quorum.
pub(crate) const ELECTION_TICKS: usize = 10;

/// A sync that takes this long counts as hung, and the node's leaders step aside.
pub(crate) const HUNG_TICKS: u64 = 20;
/// Between attempts to write to the log, or to apply entries, on a full disk.
pub(crate) const NO_SPACE_PAUSE: Duration = Duration::from_millis(250);

/// How often a follower asks its leader what is committed, and so how stale one that keeps up can seem.
pub const INQUIRY_PERIOD: Duration = Duration::from_secs(1);

/// How long after sending a heartbeat that a majority answered a leader may read without asking again.
pub(crate) const LEASE: Duration = Duration::from_millis(600);
/// How long after hearing from a leader a replica refuses to vote. The margin over a lease allows for clock drift.
pub(crate) const VOTE_BAR: Duration = Duration::from_millis(800);

const _: () = assert!(LEASE.as_millis() < VOTE_BAR.as_millis());
const _: () = assert!(VOTE_BAR.as_millis() < TICK.as_millis() * ELECTION_TICKS as u128);
