//! A collection's whole name, and the names that are the server's own.

use std::fmt;

use smallvec::SmallVec;
use stipple_access::Target;
use stipple_document::{Result, bail, namespace};

/// A valid `database.collection`.
#[derive(Clone, PartialEq, Eq)]
pub struct Namespace(SmallVec<[u8; 64]>);

impl Namespace {
    pub fn new(database: &str, collection: &str) -> Result<Namespace> {
        namespace::check(database, collection)?;
        Ok(Namespace::unchecked(database, collection))
    }

    /// Reads `database.collection`.
    pub fn parse(whole: &str) -> Result<Namespace> {
        let Some((database, collection)) = whole.split_once('.') else {
            bail!(InvalidNamespace, "namespace '{whole:.300}' is not of the form database.collection")
        };
        Namespace::new(database, collection)
    }

    /// For cursors that belong to no collection, such as `$cmd.listCollections`.
    pub fn unchecked(database: &str, collection: &str) -> Namespace {
        let mut name = SmallVec::from_slice(database.as_bytes());
        name.push(b'.');
        name.extend_from_slice(collection.as_bytes());
        Namespace(name)
    }

    /// Refuses the names that drivers and tools take to be the server's own.
    pub fn check_creatable(&self) -> Result<()> {
        let (database, collection) = self.parts();
        if collection.starts_with("system.") && collection != "system.js" || matches!(database, "config" | "local") {
            bail!(InvalidNamespace, "namespace '{self}' is reserved");
        }
        Ok(())
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("a namespace is built from text")
    }

    pub fn target(&self) -> Target<'_> {
        let (database, collection) = self.parts();
        Target::Collection(database, collection)
    }

    /// The database and the collection.
    pub fn parts(&self) -> (&str, &str) {
        self.as_str().split_once('.').expect("a namespace has a dot")
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A write to `config` would find nothing to change, and so seem to have set what it meant to.
pub fn check_writable(database: &str) -> Result<()> {
    if database == "config" {
        bail!(InvalidNamespace, "the database config is reserved, and can only be read");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_naming_rules() {
        assert_eq!(Namespace::parse("survey.points.2024").unwrap().parts(), ("survey", "points.2024"));
        for name in ["a", "a.", ".b", "a..b", "a b.c", "a.b$", "a.b\0", &format!("a.{}", "b".repeat(254))] {
            assert!(Namespace::parse(name).is_err(), "{name}");
        }
        assert!(Namespace::parse("a.system.views").unwrap().check_creatable().is_err());
    }
}
