//! How far a sync has come, as one line.

use std::fmt;

use bson::DateTime;
use indicatif::HumanCount;

/// Counts what the target has accepted since the job began.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub copied: u64,
    pub written: u64,
    pub removed: u64,
    pub is_copying: bool,
    /// Why nothing moves, while an end is away.
    pub waiting_for: Option<String>,
    /// The target has the changes that were made up to this time.
    pub as_of: Option<DateTime>,
}

impl fmt::Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = match self {
            Progress { waiting_for: Some(_), .. } => "Waiting",
            Progress { is_copying: true, .. } => "Copying",
            Progress { as_of: None, .. } => "Starting",
            _ => "Following",
        };
        let [copied, written, removed] = [self.copied, self.written, self.removed].map(HumanCount);
        write!(f, "{stage}: {copied} copied, {written} written, {removed} removed")?;
        if let Some(as_of) = self.as_of {
            let milliseconds = DateTime::now().timestamp_millis().saturating_sub(as_of.timestamp_millis()).max(0);
            write!(f, ", lag {:.1} s", milliseconds as f64 / 1e3)?;
        }
        self.waiting_for.iter().try_for_each(|cause| write!(f, " ({cause})"))
    }
}
