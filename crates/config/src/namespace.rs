//! MongoDB's rules for the names of databases and collections.

use stipple_document::{Result, bail};

const DATABASE_BYTES_MAX: usize = 63;
const NAMESPACE_BYTES_MAX: usize = 255;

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

pub fn check_database(name: &str) -> Result<()> {
    if !(1..=DATABASE_BYTES_MAX).contains(&name.len()) || name.contains(['/', '\\', '.', ' ', '"', '$', '\0']) {
        bail!(
            InvalidNamespace,
            "{name:?} is not a database name: use 1 to {DATABASE_BYTES_MAX} bytes, without /\\. \"$"
        );
    }
    Ok(())
}

pub fn check(namespace: &str) -> Result<()> {
    let (database, collection) = namespace.split_once('.').unwrap_or((namespace, ""));
    check_database(database)?;
    if namespace.len() > NAMESPACE_BYTES_MAX {
        bail!(InvalidNamespace, "a namespace has at most {NAMESPACE_BYTES_MAX} bytes, not {}", namespace.len());
    }
    if collection.is_empty() || collection.starts_with('.') || collection.contains(['$', '\0']) {
        bail!(
            InvalidNamespace,
            "{collection:?} is not a collection name: it is empty, starts with . or holds $ or NUL"
        );
    }
    Ok(())
}
