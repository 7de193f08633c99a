//! MongoDB's rules for the names of databases and collections.

use crate::{Result, bail};

const DATABASE_BYTES_MAX: usize = 63;
const NAMESPACE_BYTES_MAX: usize = 255;

pub fn check_database(name: &str) -> Result<()> {
    let is_forbidden = |byte| matches!(byte, b'/' | b'\\' | b'.' | b' ' | b'"' | b'$' | 0);
    if name.is_empty() || name.len() > DATABASE_BYTES_MAX || name.bytes().any(is_forbidden) {
        bail!(InvalidNamespace, "invalid database name: '{name:.300}'");
    }
    Ok(())
}

/// For a name that is only looked up. It may hold a `$`, as those of cursors such as `$cmd.listCollections` do.
pub fn check_collection(name: &str) -> Result<()> {
    if name.is_empty() || name.starts_with('.') || name.contains('\0') {
        bail!(InvalidNamespace, "invalid collection name: '{name:.300}'");
    }
    Ok(())
}

/// For a collection that a client may have made.
pub fn check(database: &str, collection: &str) -> Result<()> {
    check_database(database)?;
    check_collection(collection)?;
    if collection.contains('$') {
        bail!(InvalidNamespace, "invalid collection name: '{collection:.300}'");
    } else if database.len() + 1 + collection.len() > NAMESPACE_BYTES_MAX {
        bail!(InvalidNamespace, "namespace '{database}.{collection:.300}' is over {NAMESPACE_BYTES_MAX} bytes long");
    }
    Ok(())
}
