//! Dropped collections, for as long as they can be restored.

use bson::{DateTime, doc};
use serde::Deserialize;

use crate::{Client, Result};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trash {
    pub retention_seconds: u32,
    /// Those that the user has a right to, the latest drop first.
    pub collections: Vec<Trashed>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trashed {
    pub id: i64,
    /// The `database.collection` that it had.
    pub ns: String,
    pub dropped_at: DateTime,
    pub expires_at: DateTime,
    /// The same for the collections that went with one drop of their database.
    pub database_drop: Option<i64>,
}

impl Client {
    pub async fn trash(&self) -> Result<Trash> {
        self.ask_admin(doc! {"listTrash": 1}).await
    }

    /// Brings a collection back as `to`, a `database.collection` that does not exist.
    pub async fn restore_from_trash(&self, id: i64, to: &str) -> Result<()> {
        self.order(doc! {"restoreTrash": id, "to": to}).await
    }

    /// Removes a collection in the trash for good.
    pub async fn purge_from_trash(&self, id: i64) -> Result<()> {
        self.order(doc! {"purgeTrash": id}).await
    }

    /// Applies to what is in the trash already. With zero, a drop is final.
    pub async fn set_trash_retention(&self, seconds: u32) -> Result<()> {
        self.order(doc! {"configureTrash": 1, "retentionSeconds": i64::from(seconds)}).await
    }
}
