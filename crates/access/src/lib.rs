//! Who may do what: privileges, roles, users, the SCRAM-SHA-256 exchange, and how failed logins are slowed.
//!
//! It does no I/O, and knows no command. Its only source of chance is the system's, since all that it draws is secret.

mod accounts;
mod action;
mod builtin;
mod credential;
mod name;
mod privilege;
mod saved;
mod scram;
mod stored;
mod throttle;

pub use accounts::{Accounts, Role, User};
pub use action::{Action, Actions};
pub use builtin::builtin_roles;
pub use credential::{Credential, MECHANISM, private_session, random_token};
pub use name::Name;
pub use privilege::{Privileges, Resource, Target};
pub use scram::{Challenge, Opening, login_failed};
pub use throttle::Throttle;
