//! What a side of a migration will hold once it has obeyed a commit, for reads that learn of the commit before it does.
//!
//! Only a commit makes the config server hand out the migration's ownership version, so a read that names it proves the
//! decision. The moved rows cannot change until the recipient has settled.

use std::sync::Arc;

use stipple_host::Workers;
use stipple_store::{Result, Table};
use tokio::sync::OnceCell;

use crate::standing::Standing;

/// Belongs to one version of a collection's table.
pub struct Handover {
    pub ownership_version: u64,
    standing: Arc<Standing>,
    table: Arc<Table>,
    staged: Option<Arc<Table>>,
    outcome: OnceCell<Arc<Table>>,
}

impl Handover {
    /// `None` unless a migration is open. All three must stem from the same entry.
    pub fn of(
        standing: &Arc<Standing>,
        table: &Arc<Table>,
        staged: impl FnOnce() -> Option<Arc<Table>>,
    ) -> Option<Arc<Handover>> {
        Some(Arc::new(Handover {
            ownership_version: standing.migration.as_ref()?.ownership_version,
            standing: standing.clone(),
            table: table.clone(),
            staged: staged(),
            outcome: OnceCell::new(),
        }))
    }

    /// A donor's table without its frozen keys, or a recipient's with its staged rows. The first read works it out.
    pub async fn outcome(&self, workers: &Workers) -> Result<Arc<Table>> {
        self.outcome.get_or_try_init(|| async { workers.heavy(|| self.work_out()) }).await.cloned()
    }

    fn work_out(&self) -> Result<Arc<Table>> {
        let mut table = Table::clone(&self.table);
        if let Some(staged) = &self.staged {
            table.absorb(Table::clone(staged));
        }
        table.usable()?;
        if !self.standing.frozen.is_empty() {
            table.delete_ranges(&self.standing.frozen.ranges())?;
        }
        Ok(Arc::new(table))
    }
}
