//! The accounts in a backup: as they are stored, but with a hash of the secret, which tells their cluster from others.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stipple_document::{Doc, Result};

use crate::credential::{hash, random};
use crate::{Accounts, Credential};

impl Accounts {
    /// Without passwords, each user gets a credential that none fits.
    pub fn save(&self, with_passwords: bool) -> Result<Vec<u8>> {
        let mut saved = Accounts { secret: self.origin(), installed: Default::default(), ..self.clone() };
        for user in saved.users.values_mut().filter(|_| !with_passwords) {
            user.credential = Credential::decoy(&random::<32>(), "");
        }
        saved.encode()
    }

    /// Adds saved accounts to those of a new cluster, whose first administrator stays as it is. Returns how many users
    /// and roles it added.
    ///
    /// Any other cluster's own accounts are the ones that count, and nothing is added: a user who was dropped after
    /// the backup must not come back, and a name must not gain the rights of a role that merely shares its role's name.
    pub fn restore(&mut self, saved: &[u8]) -> Result<usize> {
        let saved = Accounts::decode(Doc::storable(saved)?.as_bytes())?;
        let is_new = self.users.len() <= 1 && self.roles.is_empty() && self.origin() != saved.secret;
        if !is_new || !self.installed.insert(saved.secret.into_bytes()) {
            return Ok(0);
        }
        saved.roles.keys().try_for_each(|name| self.create_role(name))?;
        for (name, role) in &saved.roles {
            self.change_role(name, |own| *own = role.clone())?;
        }
        let users = Vec::from_iter(saved.users.into_iter().filter(|(name, _)| !self.users.contains_key(name)));
        for (name, user) in &users {
            self.create_user(name, user.credential.clone())?;
            self.change_user(name, |own| *own = user.clone())?;
        }
        Ok(users.len() + saved.roles.len())
    }

    fn origin(&self) -> String {
        BASE64_STANDARD.encode(hash(format!("origin {}", self.secret).as_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Name;

    fn name(text: &str) -> Name {
        Name::new("admin", text).unwrap()
    }

    fn with_users(names: &[&str], credential: &Credential) -> Accounts {
        let mut accounts = Accounts::default();
        names.iter().for_each(|user| accounts.create_user(&name(user), credential.clone()).unwrap());
        accounts
    }

    #[test]
    fn saved_accounts_go_once_to_a_new_cluster_and_to_no_other() {
        let [old, new] = ["old", "new"].map(|password| Credential::new(password).unwrap());
        let mut source = with_users(&["admin", "ada"], &old);
        let saved = source.save(true).unwrap();
        assert!(!String::from_utf8_lossy(&saved).contains(&source.secret));

        let mut target = with_users(&["admin"], &new);
        assert_eq!(target.restore(&saved).unwrap(), 1);
        assert_eq!(
            ["ada", "admin"].map(|user| target.credential(&name(user)).to_string()),
            [&old, &new].map(Credential::to_string)
        );
        for accounts in [&mut source, &mut target] {
            accounts.drop_users(|user| *user == name("ada"));
            assert_eq!(accounts.restore(&saved).unwrap(), 0);
        }
        assert_eq!(with_users(&["admin", "grace"], &new).restore(&saved).unwrap(), 0);
        assert!(target.restore(&saved[1..]).is_err());
    }
}
