//! What one request may do.

use std::sync::Arc;

use stipple_access::{Actions, Target};
use stipple_document::{Code, Error, Result, bail};

use super::Member;
use crate::Router;
use crate::clients::Client;
use crate::namespace::Namespace;

#[derive(Clone)]
pub enum Authority {
    /// Logins are off.
    Unlimited,
    /// Allows nothing.
    Nobody,
    Of(Arc<Member>),
}

impl Authority {
    /// Fails if logins are on, and the client has none that holds.
    pub fn of(router: &Router, client: &Client) -> Result<Authority> {
        if !router.needs_login() {
            return Ok(Authority::Unlimited);
        }
        let login = client.login().ok_or_else(not_logged_in)?;
        match router.access.directory.confirmed()?.member(&login) {
            Some(member) => Ok(Authority::Of(member)),
            None => bail!(
                Unauthorized,
                "{login} has been dropped or has a new password; this requires authentication again"
            ),
        }
    }

    pub fn member(&self) -> Option<&Member> {
        if let Authority::Of(member) = self { Some(member) } else { None }
    }

    pub fn is_unlimited(&self) -> bool {
        matches!(self, Authority::Unlimited)
    }

    pub fn allows(&self, target: Target, actions: impl Into<Actions>) -> bool {
        self.lacks(target, actions.into()).is_empty()
    }

    pub fn demand(&self, target: Target, actions: impl Into<Actions>) -> Result<()> {
        match (self.lacks(target, actions.into()), self.member()) {
            (Actions::NONE, _) => Ok(()),
            (lacking, Some(member)) => {
                bail!(Unauthorized, "not authorized: {} lacks {lacking} on {target}", member.login)
            }
            (_, None) => Err(not_logged_in()),
        }
    }

    pub fn demand_on(&self, namespace: &Namespace, actions: impl Into<Actions>) -> Result<()> {
        self.demand(namespace.target(), actions)
    }

    /// Whether anything at all is allowed on the target.
    pub fn can_use(&self, target: Target) -> bool {
        self.is_unlimited() || self.member().is_some_and(|member| !member.privileges.on(target).is_empty())
    }

    /// Whether anything is allowed on the database, or on a collection in it.
    pub fn touches(&self, database: &str) -> bool {
        self.is_unlimited() || self.member().is_some_and(|member| member.privileges.touch(database))
    }

    /// Whether what `earlier` left behind, such as a cursor, is this user's own.
    pub fn owns(&self, earlier: &Authority) -> bool {
        self.is_unlimited() || self.member().zip(earlier.member()).is_some_and(|(own, other)| own.id == other.id)
    }

    /// Whether the client is logged in as this user.
    pub fn owns_client(&self, client: &Client) -> bool {
        self.is_unlimited() || self.member().is_some_and(|own| client.login().as_ref() == Some(&own.login))
    }

    /// Whether it allows all that `earlier` did.
    pub fn includes(&self, earlier: &Authority) -> bool {
        match (self, earlier) {
            (Authority::Of(own), Authority::Of(other)) => {
                Arc::ptr_eq(own, other) || own.privileges.include(&other.privileges)
            }
            _ => self.is_unlimited(),
        }
    }

    fn lacks(&self, target: Target, actions: Actions) -> Actions {
        match self {
            Authority::Unlimited => Actions::NONE,
            Authority::Nobody => actions,
            Authority::Of(member) => actions.without(member.privileges.on(target)),
        }
    }
}

fn not_logged_in() -> Error {
    Error::new(Code::Unauthorized, "this command requires authentication: log in with a user's name and password")
}
