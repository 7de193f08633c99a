//! The name of a user or a role, which belongs to a database.

use std::fmt;

use stipple_document::{Result, Value, Writer, bail};

const NAME_BYTES_MAX: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub database: String,
    pub name: String,
}

impl Name {
    pub fn new(database: &str, name: &str) -> Result<Name> {
        for part in [database, name] {
            if part.is_empty() || part.len() > NAME_BYTES_MAX || part.contains('\0') {
                bail!(BadValue, "a user's or a role's name has 1 to {NAME_BYTES_MAX} bytes, none of them zero");
            }
        }
        Ok(Name { database: database.to_owned(), name: name.to_owned() })
    }

    /// Reads a name in `database`, or `{KIND: name, db: database}`, where `kind` is "user" or "role".
    pub fn parse(given: Value, kind: &str, database: &str) -> Result<Name> {
        let field = |name| given.as_doc()?.get(name)?.as_str();
        match (given.as_str(), field(kind), field("db")) {
            (Some(name), ..) => Name::new(database, name),
            (_, Some(name), Some(database)) => Name::new(database, name),
            // What was given instead may hold a password.
            _ => bail!(BadValue, "a {kind} is given as a name or as {{{kind}: NAME, db: DATABASE}}"),
        }
    }

    /// Writes an array of the documents that [`Name::parse`] reads.
    pub fn write_all<'a>(names: impl IntoIterator<Item = &'a Name>, kind: &str, field: &str, out: &mut Writer) {
        out.open_array(field);
        for name in names {
            out.push_doc().put(kind, &name.name).put("db", &name.database).close();
        }
        out.close();
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.database)
    }
}
