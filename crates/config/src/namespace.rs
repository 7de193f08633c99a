//! The names that the catalog takes from clients, and those that it gives collections itself.

use stipple_document::Result;

pub fn database_of(namespace: &str) -> &str {
    namespace.split_once('.').map_or(namespace, |(database, _)| database)
}

/// No client can create or collide with this name, because of its `$`.
pub fn temporary(database: &str, request_id: u64) -> String {
    format!("{database}.$temporary.{request_id:x}")
}

/// The database of dropped collections, which no client can name either.
pub const TRASH: &str = "$trash";

pub fn trashed(collection: u64) -> String {
    format!("{TRASH}.{collection}")
}

pub fn check(namespace: &str) -> Result<()> {
    let (database, collection) = namespace.split_once('.').unwrap_or((namespace, ""));
    stipple_document::namespace::check(database, collection)
}
