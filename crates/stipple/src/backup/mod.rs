//! `stipple backup` and `stipple restore`: a running cluster into a folder, and a folder into a cluster of any shape.

mod archive;
mod copy;
mod restore;

pub use copy::{BackupArgs, backup};
pub use restore::{RestoreArgs, restore};

/// Where a restore notes its progress in the cluster that it fills. Backups leave it out.
pub(crate) const PROGRESS_DATABASE: &str = "stipple_restore";
