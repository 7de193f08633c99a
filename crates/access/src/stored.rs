//! The accounts as one BSON document, which the catalog keeps without looking into it:
//!
//! ```text
//! {secret, installed: [salt], users: [{user, db, id, credential, roles, customData?}], roles: [{role, db, privileges, roles}]}
//! ```
//!
//! Salts and ids are in base 64.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stipple_document::{Code, Doc, Error, Result, Value, Writer, bail};

use crate::{Accounts, Name, Privileges, Role, User};

/// Every change sends all of them to the log and to each router. There is room for about 6,000 users.
const ACCOUNTS_BYTES_MAX: usize = 2 << 20;

impl Accounts {
    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut out = Writer::new();
        out.put("secret", &self.secret).open_array("installed");
        self.installed.iter().map(|salt| BASE64_STANDARD.encode(salt)).fold(&mut out, Writer::push);
        out.close().open_array("users");
        for (name, user) in &self.users {
            out.push_doc().put("user", &name.name).put("db", &name.database);
            out.put("id", BASE64_STANDARD.encode(user.id)).put("credential", user.credential.to_string());
            Name::write_all(&user.roles, "role", "roles", &mut out);
            user.custom_data.iter().fold(&mut out, |out, data| out.put("customData", data)).close();
        }
        out.close().open_array("roles");
        for (name, role) in &self.roles {
            role.privileges.write("privileges", out.push_doc().put("role", &name.name).put("db", &name.database));
            Name::write_all(&role.roles, "role", "roles", &mut out);
            out.close();
        }
        out.close();
        if out.written_bytes() > ACCOUNTS_BYTES_MAX {
            bail!(ExceededMemoryLimit, "all users and roles together may take at most {ACCOUNTS_BYTES_MAX} bytes");
        }
        Ok(out.into_buffer())
    }

    /// Reads what [`Accounts::encode`] wrote. No bytes stand for no accounts.
    pub fn decode(bytes: &[u8]) -> Result<Accounts> {
        if bytes.is_empty() {
            return Ok(Accounts::default());
        }
        let unreadable = || Error::new(Code::InternalError, "the accounts are from a newer version");
        read(Doc::trusted(bytes)).ok_or_else(unreadable)
    }
}

fn read(stored: Doc) -> Option<Accounts> {
    let list = |name| Some(stored.get(name)?.as_array()?.values());
    Some(Accounts {
        secret: stored.get("secret")?.as_str()?.to_owned(),
        installed: list("installed")?.map(bytes).collect::<Option<_>>()?,
        users: list("users")?.map(user).collect::<Option<_>>()?,
        roles: list("roles")?.map(role).collect::<Option<_>>()?,
    })
}

fn user(stored: Value) -> Option<(Name, User)> {
    let fields = stored.as_doc()?;
    let user = User {
        id: bytes(fields.get("id")?)?.try_into().ok()?,
        credential: fields.get("credential")?.as_str()?.parse().ok()?,
        roles: roles(fields)?,
        custom_data: fields.get("customData").and_then(Value::as_doc).map(Doc::to_buf),
    };
    Some((Name::parse(stored, "user", "").ok()?, user))
}

fn role(stored: Value) -> Option<(Name, Role)> {
    let fields = stored.as_doc()?;
    let privileges = Privileges::parse(fields.get("privileges")?.as_array()?).ok()?;
    Some((Name::parse(stored, "role", "").ok()?, Role { privileges, roles: roles(fields)?, is_builtin: false }))
}

fn roles(holder: Doc) -> Option<BTreeSet<Name>> {
    holder.get("roles")?.as_array()?.values().map(|role| Name::parse(role, "role", "").ok()).collect()
}

fn bytes(text: Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.as_str()?).ok()
}
