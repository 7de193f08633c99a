//! The commands that manage roles. A privilege is given or taken only by someone who may do that in its database, and
//! one that lies in no single database counts as lying in `admin`.

use std::collections::BTreeSet;

use stipple_access::Action::{self, *};
use stipple_access::{Name, Privileges, Target, builtin_roles};
use stipple_document::{Doc, Error, Result, Writer, bail};

use super::users::{asked_for, edit, named, replacing_roles, roles_to, some_roles_to};
use super::{Command, command, number};
use crate::fields::Fields;
use crate::request::Request;

const FIELDS: [&str; 2] = ["privileges", "roles"];

pub static CREATE: Command =
    command!("createRole", Plain, create, Database(CreateRole), FIELDS, lacks "authenticationRestrictions");
pub static UPDATE: Command =
    command!("updateRole", Plain, update, Contents, FIELDS, lacks "authenticationRestrictions");
pub static DROP: Command = command!("dropRole", Plain, drop_one, Database(DropRole), []);
pub static DROP_ALL: Command = command!("dropAllRolesFromDatabase", Plain, drop_all, Database(DropRole), []);
pub static GRANT_ROLES: Command = command!("grantRolesToRole", Plain, grant_roles, Contents, ["roles"]);
pub static REVOKE_ROLES: Command = command!("revokeRolesFromRole", Plain, revoke_roles, Contents, ["roles"]);
pub static GRANT_PRIVILEGES: Command =
    command!("grantPrivilegesToRole", Plain, grant_privileges, Contents, ["privileges"]);
pub static REVOKE_PRIVILEGES: Command =
    command!("revokePrivilegesFromRole", Plain, revoke_privileges, Contents, ["privileges"]);
pub static INFO: Command = command!(
    "rolesInfo",
    Plain,
    info,
    Contents,
    ["showPrivileges", "showBuiltinRoles", "showAuthenticationRestrictions"]
);

async fn create(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, fields) = (named(request)?, &request.fields);
    let roles = roles_to(GrantRole, request, fields.required("roles", Fields::array)?)?;
    let privileges = privileges_to(GrantRole, request, fields.required("privileges", Fields::array)?)?;
    edit(request, |accounts| {
        accounts.create_role(&name)?;
        accounts.change_role(&name, |role| (role.roles, role.privileges) = (roles.clone(), privileges.clone()))
    })
    .await
}

async fn update(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    request.authority.demand(Target::EveryDatabase, RevokeRole)?;
    let (name, roles) = (named(request)?, replacing_roles(request)?);
    let privileges =
        request.fields.array("privileges")?.map(|list| privileges_to(GrantRole, request, list)).transpose()?;
    if roles.is_none() && privileges.is_none() {
        bail!(BadValue, "updateRole needs 'privileges' or 'roles'");
    }
    edit(request, |accounts| {
        accounts.change_role(&name, |role| {
            roles.iter().for_each(|roles| role.roles = roles.clone());
            privileges.iter().for_each(|privileges| role.privileges = privileges.clone());
        })
    })
    .await
}

async fn drop_one(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let name = named(request)?;
    edit(request, |accounts| match (accounts.drop_roles(|role| *role == name), accounts.role(&name)) {
        (0, None) => bail!(RoleNotFound, "there is no role {name}"),
        (0, Some(_)) => bail!(BadValue, "{name} is a built-in role, which cannot be dropped"),
        _ => Ok(()),
    })
    .await
}

async fn drop_all(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let count = edit(request, |accounts| Ok(accounts.drop_roles(|role| role.database == request.database))).await?;
    reply.put("n", number(count as u64));
    Ok(())
}

async fn grant_roles(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, roles) = (named(request)?, some_roles_to(GrantRole, request)?);
    edit(request, |accounts| accounts.change_role(&name, |role| role.roles.extend(roles.iter().cloned()))).await
}

async fn revoke_roles(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, roles) = (named(request)?, some_roles_to(RevokeRole, request)?);
    edit(request, |accounts| {
        accounts.change_role(&name, |role| role.roles.retain(|held| !roles.contains(held)))?;
        accounts.check_roles(&roles)
    })
    .await
}

async fn grant_privileges(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, privileges) = (named(request)?, some_privileges_to(GrantRole, request)?);
    edit(request, |accounts| accounts.change_role(&name, |role| role.privileges.add(&privileges))).await
}

async fn revoke_privileges(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, privileges) = (named(request)?, some_privileges_to(RevokeRole, request)?);
    edit(request, |accounts| accounts.change_role(&name, |role| role.privileges.remove(&privileges))).await
}

async fn info(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (fields, authority) = (&request.fields, request.authority);
    if fields.get("showPrivileges").is_some_and(|form| form.as_str() == Some("asUserFragment")) {
        return Err(Error::unsupported("the option 'showPrivileges: \"asUserFragment\"'"));
    }
    let (names, accounts) = (asked_for(request, "role")?, &request.router.access.directory.fresh().await?.accounts);
    let names = match names {
        Some(names) => {
            let own = authority.member().and_then(|member| accounts.users().get(member.login.name()));
            let held = own.map(|user| accounts.inherited(&user.roles)).unwrap_or_default();
            names
                .difference(&held)
                .try_for_each(|name| authority.demand(Target::Database(&name.database), ViewRole))?;
            names
        }
        None => {
            authority.demand(Target::Database(request.database), ViewRole)?;
            let shows_builtin = fields.flag("showBuiltinRoles")?;
            let custom = accounts.custom_roles().filter(|name| name.database == request.database).cloned();
            BTreeSet::from_iter(custom.chain(builtin_roles(request.database).filter(|_| shows_builtin)))
        }
    };
    reply.open_array("roles");
    for (name, role) in names.iter().filter_map(|name| Some((name, accounts.role(name)?))) {
        reply.push_doc();
        if !role.is_builtin {
            reply.put("_id", format!("{}.{}", name.database, name.name));
        }
        reply.put("role", &name.name).put("db", &name.database).put("isBuiltin", role.is_builtin);
        Name::write_all(&role.roles, "role", "roles", reply);
        Name::write_all(&accounts.inherited(&role.roles), "role", "inheritedRoles", reply);
        if fields.flag("showPrivileges")? {
            role.privileges.write("privileges", reply);
            accounts.privileges(&[name.clone()].into()).write("inheritedPrivileges", reply);
        }
        if fields.flag("showAuthenticationRestrictions")? {
            reply.open_array("authenticationRestrictions").close();
            reply.open_array("inheritedAuthenticationRestrictions").close();
        }
        reply.close();
    }
    reply.close();
    Ok(())
}

/// Reads a list of privileges, and demands the action in the database of each.
fn privileges_to(action: Action, request: &Request, list: Doc) -> Result<Privileges> {
    let privileges = Privileges::parse(list)?;
    for resource in privileges.resources() {
        request.authority.demand(Target::Database(resource.home().unwrap_or("admin")), action)?;
    }
    Ok(privileges)
}

/// [`privileges_to`], for a command that would need nothing if its list were empty.
fn some_privileges_to(action: Action, request: &Request) -> Result<Privileges> {
    let list = request.fields.required("privileges", Fields::array)?;
    if list.is_empty() {
        bail!(BadValue, "'privileges' must hold at least one privilege");
    }
    privileges_to(action, request, list)
}
