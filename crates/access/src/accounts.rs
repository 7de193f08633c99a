//! The users and the custom roles of a cluster, and the changes that keep them consistent.
//!
//! Every role that is named exists, none inherits from itself, and one outside `admin` reaches only its own database.
//! A change that fails may leave the accounts half changed, so it is made on a copy.

use std::collections::{BTreeMap, BTreeSet};

use stipple_document::{DocBuf, Result, bail};

use crate::credential::{hash, random};
use crate::{Credential, Name, Privileges, builtin};

#[derive(Clone, Default)]
pub struct Accounts {
    pub(crate) users: BTreeMap<Name, User>,
    pub(crate) roles: BTreeMap<Name, Role>,
    /// Makes the decoys. It is drawn with the first user.
    pub(crate) secret: String,
    /// The salt of every first administrator that has been installed, and the origin of each restored backup.
    pub(crate) installed: BTreeSet<Vec<u8>>,
}

#[derive(Clone)]
pub struct User {
    /// A version 4 UUID, which a later user of the same name does not share.
    pub id: [u8; 16],
    pub credential: Credential,
    pub roles: BTreeSet<Name>,
    pub custom_data: Option<DocBuf>,
}

#[derive(Clone, Default)]
pub struct Role {
    pub privileges: Privileges,
    pub roles: BTreeSet<Name>,
    pub is_builtin: bool,
}

impl Accounts {
    pub fn users(&self) -> &BTreeMap<Name, User> {
        &self.users
    }

    pub fn custom_roles(&self) -> impl Iterator<Item = &Name> {
        self.roles.keys()
    }

    pub fn role(&self, name: &Name) -> Option<Role> {
        let built_in =
            || builtin::privileges(name).map(|privileges| Role { privileges, is_builtin: true, ..Role::default() });
        self.roles.get(name).cloned().or_else(built_in)
    }

    /// The user's credential, or a decoy that nobody can tell from one.
    pub fn credential(&self, name: &Name) -> Credential {
        let decoy = || Credential::decoy(&hash(self.secret.as_bytes()), &format!("{name:?}"));
        self.users.get(name).map_or_else(decoy, |user| user.credential.clone())
    }

    /// These roles, and all that they inherit.
    pub fn inherited(&self, roles: &BTreeSet<Name>) -> BTreeSet<Name> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(roles));
        while let Some(name) = pending.pop() {
            if found.insert(name.clone()) {
                pending.extend(self.roles.get(name).into_iter().flat_map(|role| &role.roles));
            }
        }
        found
    }

    /// All that these roles allow, with what they inherit.
    pub fn privileges(&self, roles: &BTreeSet<Name>) -> Privileges {
        let mut all = Privileges::default();
        self.inherited(roles).iter().filter_map(|name| self.role(name)).for_each(|role| all.add(&role.privileges));
        all
    }

    pub fn check_roles(&self, roles: &BTreeSet<Name>) -> Result<()> {
        match roles.iter().find(|name| self.role(name).is_none()) {
            Some(name) => bail!(RoleNotFound, "there is no role {name}"),
            None => Ok(()),
        }
    }

    pub fn create_user(&mut self, name: &Name, credential: Credential) -> Result<()> {
        if self.users.contains_key(name) {
            bail!(51003, "the user {name} already exists");
        }
        if self.secret.is_empty() {
            self.secret = crate::random_token();
        }
        let mut id = random::<16>();
        (id[6], id[8]) = (id[6] & 0x0F | 0x40, id[8] & 0x3F | 0x80);
        self.users.insert(name.clone(), User { id, credential, roles: BTreeSet::new(), custom_data: None });
        Ok(())
    }

    pub fn change_user(&mut self, name: &Name, change: impl FnOnce(&mut User)) -> Result<()> {
        let Some(user) = self.users.get_mut(name) else { bail!(UserNotFound, "there is no user {name}") };
        change(user);
        self.check_roles(&self.users[name].roles)
    }

    /// Returns how many there were.
    pub fn drop_users(&mut self, is_named: impl Fn(&Name) -> bool) -> usize {
        self.users.extract_if(.., |name, _| is_named(name)).count()
    }

    pub fn create_role(&mut self, name: &Name) -> Result<()> {
        if builtin::privileges(name).is_some() {
            bail!(BadValue, "{name} is the name of a built-in role");
        }
        if self.roles.insert(name.clone(), Role::default()).is_some() {
            bail!(51002, "the role {name} already exists");
        }
        Ok(())
    }

    pub fn change_role(&mut self, name: &Name, change: impl FnOnce(&mut Role)) -> Result<()> {
        if builtin::privileges(name).is_some() {
            bail!(BadValue, "{name} is a built-in role, which cannot be changed");
        }
        let Some(role) = self.roles.get_mut(name) else { bail!(RoleNotFound, "there is no role {name}") };
        change(role);
        let role = &self.roles[name];
        let mut homes =
            role.privileges.resources().map(|it| it.home()).chain(role.roles.iter().map(|it| Some(&*it.database)));
        if name.database != "admin" && homes.any(|home| home != Some(&name.database)) {
            bail!(InvalidRoleModification, "{name} can reach only its own database; make a wider role in admin");
        }
        self.check_roles(&role.roles)?;
        if self.inherited(&role.roles).contains(name) {
            bail!(InvalidRoleModification, "{name} would inherit from itself");
        }
        Ok(())
    }

    /// Takes them from all who have them. Returns how many there were.
    pub fn drop_roles(&mut self, is_named: impl Fn(&Name) -> bool) -> usize {
        let dropped: BTreeSet<Name> =
            self.roles.extract_if(.., |name, _| is_named(name)).map(|(name, _)| name).collect();
        let holders = self.users.values_mut().map(|user| &mut user.roles);
        for roles in holders.chain(self.roles.values_mut().map(|role| &mut role.roles)) {
            roles.retain(|role| !dropped.contains(role));
        }
        dropped.len()
    }

    /// Each credential is installed once, so that the administrator can change it, or be dropped, for good.
    pub fn has_installed(&self, credential: &Credential) -> bool {
        self.installed.contains(credential.salt())
    }

    /// Makes a user with the role `root`, in place of any of that name.
    pub fn install_administrator(&mut self, name: &Name, credential: &Credential) -> Result<()> {
        self.installed.insert(credential.salt().to_owned());
        self.users.remove(name);
        self.create_user(name, credential.clone())?;
        let root = Name::new("admin", "root")?;
        self.change_user(name, |user| _ = user.roles.insert(root))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Action, Resource, Target};

    fn name(text: &str) -> Name {
        let (name, database) = text.split_once('@').unwrap();
        Name::new(database, name).unwrap()
    }

    /// A user with `outer`, which inherits `inner`, which inserts into `a` and inherits `read`.
    fn chain() -> Accounts {
        let mut accounts = Accounts::default();
        for (role, parent) in [("inner@a", "read@a"), ("outer@admin", "inner@a")] {
            accounts.create_role(&name(role)).unwrap();
            accounts.change_role(&name(role), |role| _ = role.roles.insert(name(parent))).unwrap();
        }
        let insert = |role: &mut Role| role.privileges.grant(Resource::database("a"), Action::Insert.into());
        accounts.change_role(&name("inner@a"), insert).unwrap();
        accounts.create_user(&name("ada@a"), Credential::new("secret").unwrap()).unwrap();
        accounts.change_user(&name("ada@a"), |user| _ = user.roles.insert(name("outer@admin"))).unwrap();
        accounts
    }

    fn allowed(accounts: &Accounts) -> Vec<&'static str> {
        accounts.privileges(&accounts.users[&name("ada@a")].roles).on(Target::Collection("a", "x")).names()
    }

    #[test]
    fn privileges_are_inherited_survive_storage_and_go_with_a_dropped_role() {
        let mut accounts = Accounts::decode(&chain().encode().unwrap()).unwrap();
        assert!(allowed(&accounts).contains(&"find") && allowed(&accounts).contains(&"insert"));
        assert!(accounts.credential(&name("ada@a")).accepts("secret"));
        assert_eq!(accounts.drop_roles(|role| role.database == "a"), 1);
        accounts.create_role(&name("inner@a")).unwrap();
        accounts.change_role(&name("inner@a"), |role| _ = role.roles.insert(name("read@a"))).unwrap();
        assert!(allowed(&accounts).is_empty());
    }

    #[test]
    fn a_role_cannot_loop_leave_its_database_or_name_a_missing_one() {
        let accounts = chain();
        for (role, parent, cause) in [
            ("outer@admin", "outer@admin", "from itself"),
            ("inner@a", "root@admin", "only its own database"),
            ("inner@a", "absent@a", "no role absent@a"),
            ("read@a", "inner@a", "built-in"),
        ] {
            let refusal = accounts.clone().change_role(&name(role), |role| _ = role.roles.insert(name(parent)));
            assert!(refusal.unwrap_err().message.contains(cause), "{cause}");
        }
        for resource in [Resource::Cluster, Resource::Anything, Resource::database(""), Resource::database("b")] {
            let widen = |role: &mut Role| role.privileges.grant(resource, Action::Find.into());
            assert!(accounts.clone().change_role(&name("inner@a"), widen).is_err());
        }
    }

    #[test]
    fn a_missing_user_has_a_steady_salt_of_the_usual_length() {
        let (accounts, other_cluster) = (chain(), chain());
        let salt = |accounts: &Accounts, user| accounts.credential(&name(user)).salt().to_owned();
        assert_eq!(salt(&accounts, "eve@a"), salt(&Accounts::decode(&accounts.encode().unwrap()).unwrap(), "eve@a"));
        assert_eq!(salt(&accounts, "eve@a").len(), salt(&accounts, "ada@a").len());
        assert_ne!(salt(&accounts, "eve@a"), salt(&accounts, "eve@b"));
        assert_ne!(salt(&accounts, "eve@a"), salt(&other_cluster, "eve@a"));
    }
}
