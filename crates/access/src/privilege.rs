//! Actions on resources. Whatever no privilege allows is forbidden.

use std::collections::BTreeMap;
use std::fmt;

use stipple_document::{Doc, Result, Value, Writer, bail};

use crate::Actions;

/// What a privilege is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Resource {
    Anything,
    Cluster,
    /// An empty database stands for all but `config` and `local`. An empty collection stands for all of them, and for
    /// the database itself.
    Data {
        database: String,
        collection: String,
    },
}

/// What a command acts on.
#[derive(Clone, Copy, Debug)]
pub enum Target<'a> {
    Cluster,
    /// All the databases at once, which no privilege on one of them reaches.
    EveryDatabase,
    Database(&'a str),
    Collection(&'a str, &'a str),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Privileges(BTreeMap<Resource, Actions>);

impl Resource {
    pub fn database(name: &str) -> Resource {
        Resource::Data { database: name.to_owned(), collection: String::new() }
    }

    /// The one database that it lies in, if there is one.
    pub fn home(&self) -> Option<&str> {
        match self {
            Resource::Data { database, .. } if !database.is_empty() => Some(database),
            _ => None,
        }
    }

    fn touches(&self, name: &str) -> bool {
        match self {
            Resource::Anything => true,
            Resource::Cluster => false,
            Resource::Data { database, .. } if database.is_empty() => !matches!(name, "config" | "local"),
            Resource::Data { database, .. } => database == name,
        }
    }

    fn covers(&self, target: Target) -> bool {
        match (self, target) {
            (Resource::Anything, _) | (Resource::Cluster, Target::Cluster) => true,
            (Resource::Cluster, _) | (_, Target::Cluster) => false,
            (Resource::Data { database, collection }, Target::EveryDatabase) => {
                database.is_empty() && collection.is_empty()
            }
            (Resource::Data { collection, .. }, Target::Database(name)) => collection.is_empty() && self.touches(name),
            (Resource::Data { collection, .. }, Target::Collection(database, name)) => {
                (collection.is_empty() || collection == name) && self.touches(database)
            }
        }
    }

    /// Whether it covers all that `other` does.
    fn includes(&self, other: &Resource) -> bool {
        match other {
            Resource::Data { database, collection } if !database.is_empty() && collection.is_empty() => {
                self.covers(Target::Database(database))
            }
            Resource::Data { database, collection } if !database.is_empty() => {
                self.covers(Target::Collection(database, collection))
            }
            Resource::Data { .. } => self == other || self.covers(Target::EveryDatabase),
            _ => self == other || *self == Resource::Anything,
        }
    }

    fn parse(given: Doc) -> Result<Resource> {
        let (text, is_set) = (|name| given.get(name)?.as_str(), |name| given.get(name).and_then(Value::as_bool));
        match (given.iter().count(), text("db"), text("collection")) {
            (1, ..) if is_set("cluster") == Some(true) => Ok(Resource::Cluster),
            (1, ..) if is_set("anyResource") == Some(true) => Ok(Resource::Anything),
            (2, Some(database), Some(collection)) => {
                Ok(Resource::Data { database: database.to_owned(), collection: collection.to_owned() })
            }
            _ => bail!(
                BadValue,
                "a resource is {{db, collection}}, {{cluster: true}} or {{anyResource: true}}, not {}",
                given.as_value()
            ),
        }
    }
}

impl Privileges {
    /// Reads an array of `{resource, actions}`.
    pub fn parse(list: Doc) -> Result<Privileges> {
        let mut privileges = Privileges::default();
        for given in list.values() {
            let fields = given.as_doc().filter(|fields| fields.iter().count() == 2);
            let parts = fields.and_then(|it| Some((it.get("resource")?.as_doc()?, it.get("actions")?.as_array()?)));
            let Some((resource, names)) = parts.filter(|(_, names)| !names.is_empty()) else {
                bail!(BadValue, "a privilege is {{resource, actions}} with at least one action, not {given}")
            };
            let mut actions = Actions::NONE;
            for name in names.values() {
                let Some(name) = name.as_str() else { bail!(TypeMismatch, "an action is a string, not {name}") };
                actions |= Actions::named(name)?;
            }
            privileges.grant(Resource::parse(resource)?, actions);
        }
        Ok(privileges)
    }

    /// Writes the array that [`Privileges::parse`] reads.
    pub fn write(&self, field: &str, out: &mut Writer) {
        out.open_array(field);
        for (resource, actions) in &self.0 {
            out.push_doc().open_doc("resource");
            match resource {
                Resource::Anything => out.put("anyResource", true),
                Resource::Cluster => out.put("cluster", true),
                Resource::Data { database, collection } => out.put("db", database).put("collection", collection),
            };
            actions.names().into_iter().fold(out.close().open_array("actions"), Writer::push).close().close();
        }
        out.close();
    }

    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        self.0.keys()
    }

    pub fn grant(&mut self, resource: Resource, actions: Actions) {
        *self.0.entry(resource).or_default() |= actions;
    }

    pub fn add(&mut self, others: &Privileges) {
        others.0.iter().for_each(|(resource, actions)| self.grant(resource.clone(), *actions));
    }

    /// Only privileges on the very same resources lose actions.
    pub fn remove(&mut self, others: &Privileges) {
        self.0.retain(|resource, actions| {
            *actions = actions.without(others.0.get(resource).copied().unwrap_or_default());
            !actions.is_empty()
        });
    }

    /// The actions that are allowed on the target.
    pub fn on(&self, target: Target) -> Actions {
        self.actions_where(|resource| resource.covers(target))
    }

    /// Whether anything is allowed on the database, or on any collection in it.
    pub fn touch(&self, database: &str) -> bool {
        self.resources().any(|resource| resource.touches(database))
    }

    /// Whether they allow all that `others` do.
    pub fn include(&self, others: &Privileges) -> bool {
        others.0.iter().all(|(other, wanted)| wanted.without(self.actions_where(|own| own.includes(other))).is_empty())
    }

    fn actions_where(&self, applies: impl Fn(&Resource) -> bool) -> Actions {
        self.0.iter().filter(|(resource, _)| applies(resource)).fold(Actions::NONE, |all, (_, actions)| all | *actions)
    }
}

impl fmt::Display for Target<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Cluster => f.write_str("the cluster"),
            Target::EveryDatabase => f.write_str("every database"),
            Target::Database(database) => write!(f, "the database {database:.100}"),
            Target::Collection(database, collection) => write!(f, "{database:.100}.{collection:.300}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Action;

    fn resources() -> Vec<Resource> {
        let data = |database: &str| {
            ["", "x", "y"].map(|name| Resource::Data { database: database.to_owned(), collection: name.to_owned() })
        };
        ["", "a", "b", "config"].into_iter().flat_map(data).chain([Resource::Cluster, Resource::Anything]).collect()
    }

    fn targets() -> Vec<Target<'static>> {
        let within = |database| {
            ["x", "y", "z"]
                .map(|name| Target::Collection(database, name))
                .into_iter()
                .chain([Target::Database(database)])
        };
        ["a", "b", "c", "config"].into_iter().flat_map(within).chain([Target::Cluster, Target::EveryDatabase]).collect()
    }

    #[test]
    fn a_resource_includes_another_just_when_it_covers_all_its_targets() {
        for wide in resources() {
            for narrow in resources() {
                let expected = targets().into_iter().all(|target| !narrow.covers(target) || wide.covers(target));
                assert_eq!(wide.includes(&narrow), expected, "{wide:?} and {narrow:?}");
            }
        }
    }

    #[test]
    fn every_database_leaves_out_the_catalog_and_the_cluster() {
        let mut privileges = Privileges::default();
        privileges.grant(Resource::database(""), Action::Find.into());
        assert_eq!(privileges.on(Target::Collection("a", "x")), Action::Find.into());
        assert!(privileges.on(Target::Collection("config", "chunks")).is_empty());
        assert!(privileges.on(Target::Cluster).is_empty());
    }
}
