//! The commands that manage users. A role is given or taken only by someone who may do that in the role's database.

use std::collections::BTreeSet;

use stipple_access::Action::{self, *};
use stipple_access::{Accounts, Credential, MECHANISM, Name, Target, User};
use stipple_document::namespace::check_database;
use stipple_document::{Doc, Error, Result, Value, Writer, bail};
use stipple_query::{Filter, Scope};

use super::{Command, command, number};
use crate::access::Topic;
use crate::fields::Fields;
use crate::identifiers::uuid_value;
use crate::request::Request;

const CUSTOM_DATA_BYTES_MAX: usize = 4 << 10;
const FIELDS: [&str; 5] = ["pwd", "roles", "customData", "mechanisms", "digestPassword"];

pub static CREATE: Command =
    command!("createUser", Plain, create, Database(CreateUser), FIELDS, lacks "authenticationRestrictions");
pub static UPDATE: Command =
    command!("updateUser", Plain, update, Contents, FIELDS, lacks "authenticationRestrictions");
pub static DROP: Command = command!("dropUser", Plain, drop_one, Database(DropUser), []);
pub static DROP_ALL: Command = command!("dropAllUsersFromDatabase", Plain, drop_all, Database(DropUser), []);
pub static GRANT: Command = command!("grantRolesToUser", Plain, grant, Contents, ["roles"]);
pub static REVOKE: Command = command!("revokeRolesFromUser", Plain, revoke, Contents, ["roles"]);
pub static REFRESH: Command = command!("invalidateUserCache", Admin, refresh, Cluster(InvalidateUserCache), []);
pub static INFO: Command = command!(
    "usersInfo", Plain, info, Contents, ["showPrivileges", "showCustomData", "showAuthenticationRestrictions", "filter"],
    lacks "showCredentials",
);

async fn create(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let name = named(request)?;
    let roles = roles_to(GrantRole, request, request.fields.required("roles", Fields::array)?)?;
    let custom_data = custom_data(request)?;
    let Some(credential) = credential(request).await? else { bail!(BadValue, "a user needs a password in 'pwd'") };
    edit(request, |accounts| {
        accounts.create_user(&name, credential.clone())?;
        accounts
            .change_user(&name, |user| (user.roles, user.custom_data) = (roles.clone(), custom_data.map(Doc::to_buf)))
    })
    .await
}

async fn update(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, authority) = (named(request)?, request.authority);
    let (home, is_own) = (Target::Database(&name.database), is_own(request, &name));
    let changes = |field| request.fields.get(field).is_some();
    for (field, of_any, of_own) in
        [("pwd", ChangePassword, ChangeOwnPassword), ("customData", ChangeCustomData, ChangeOwnCustomData)]
    {
        if changes(field) && !(is_own && authority.allows(home, of_own)) {
            authority.demand(home, of_any)?;
        }
    }
    if !["pwd", "customData", "roles"].into_iter().any(changes) {
        bail!(BadValue, "updateUser needs at least one of 'pwd', 'customData' and 'roles'");
    }
    let (roles, custom_data) = (replacing_roles(request)?, custom_data(request)?);
    let credential = credential(request).await?;
    edit(request, |accounts| {
        // Setting a password gains the user's roles, so those of other databases need the right to grant them.
        let held = accounts.users().get(&name).filter(|_| credential.is_some() && !is_own);
        let mut foreign = held.iter().flat_map(|user| &user.roles).filter(|role| role.database != name.database);
        foreign.try_for_each(|role| authority.demand(Target::Database(&role.database), GrantRole))?;
        accounts.change_user(&name, |user| {
            credential.iter().for_each(|credential| user.credential = credential.clone());
            roles.iter().for_each(|roles| user.roles = roles.clone());
            user.custom_data = custom_data.map(Doc::to_buf).or(user.custom_data.take());
        })
    })
    .await
}

async fn drop_one(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let name = named(request)?;
    if edit(request, |accounts| Ok(accounts.drop_users(|user| *user == name))).await? == 0 {
        bail!(UserNotFound, "there is no user {name}");
    }
    Ok(())
}

async fn drop_all(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let count = edit(request, |accounts| Ok(accounts.drop_users(|user| user.database == request.database))).await?;
    reply.put("n", number(count as u64));
    Ok(())
}

async fn grant(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, roles) = (named(request)?, some_roles_to(GrantRole, request)?);
    edit(request, |accounts| accounts.change_user(&name, |user| user.roles.extend(roles.iter().cloned()))).await
}

async fn revoke(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    let (name, roles) = (named(request)?, some_roles_to(RevokeRole, request)?);
    edit(request, |accounts| {
        accounts.change_user(&name, |user| user.roles.retain(|role| !roles.contains(role)))?;
        accounts.check_roles(&roles)
    })
    .await
}

async fn refresh(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    request.router.access.directory.fresh().await.map(drop)
}

async fn info(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (fields, authority) = (&request.fields, request.authority);
    let is_everywhere = request.subject.as_doc().is_some_and(|subject| subject.get("forAllDBs").is_some());
    let names = if is_everywhere { None } else { asked_for(request, "user")? };
    match &names {
        Some(names) => (names.iter().filter(|name| !is_own(request, name)))
            .try_for_each(|name| authority.demand(Target::Database(&name.database), ViewUser))?,
        None if is_everywhere => authority.demand(Target::EveryDatabase, ViewUser)?,
        None => authority.demand(Target::Database(request.database), ViewUser)?,
    }
    let is_listed = |name: &Name| match &names {
        Some(names) => names.contains(name),
        None => is_everywhere || name.database == request.database,
    };
    let filter = Filter::parse(fields.doc_or_empty("filter")?, &Scope::EMPTY)?;
    let is_detailed = fields.flag("showPrivileges")? | fields.flag("showAuthenticationRestrictions")?;
    if is_detailed && names.is_none() {
        bail!(IllegalOperation, "privileges are shown only for users that are named");
    }
    let shows_data = fields.boolean("showCustomData")?.unwrap_or(true);
    let accounts = &request.router.access.directory.fresh().await?.accounts;
    reply.open_array("users");
    for (name, user) in accounts.users().iter().filter(|(name, _)| is_listed(name)) {
        let mut entry = Writer::new();
        describe(name, user, shows_data, &mut entry);
        if is_detailed {
            Name::write_all(&accounts.inherited(&user.roles), "role", "inheritedRoles", &mut entry);
            accounts.privileges(&user.roles).write("inheritedPrivileges", &mut entry);
            entry.open_array("inheritedAuthenticationRestrictions").close();
        }
        let entry = entry.finish();
        if filter.matches(entry.as_doc())? {
            reply.push(entry);
        }
    }
    reply.close();
    Ok(())
}

fn describe(name: &Name, user: &User, shows_data: bool, entry: &mut Writer) {
    entry.put("_id", format!("{}.{}", name.database, name.name)).put("userId", uuid_value(&user.id));
    entry.put("user", &name.name).put("db", &name.database);
    user.custom_data.iter().filter(|_| shows_data).fold(&mut *entry, |entry, data| entry.put("customData", data));
    Name::write_all(&user.roles, "role", "roles", entry);
    entry.open_array("mechanisms").push(MECHANISM).close();
}

fn is_own(request: &Request, name: &Name) -> bool {
    request.authority.member().is_some_and(|member| member.login.name() == name)
}

/// No error shows what was given as the password.
async fn credential(request: &Request<'_>) -> Result<Option<Credential>> {
    if let Some(mechanisms) = request.fields.array("mechanisms")?
        && !mechanisms.values().map(Value::as_str).eq([Some(MECHANISM)])
    {
        bail!(BadValue, "'mechanisms' must be [\"{MECHANISM}\"], the only one, not {}", mechanisms.as_array_value());
    }
    if request.fields.boolean("digestPassword")? == Some(false) {
        return Err(Error::unsupported("the option 'digestPassword: false'"));
    }
    let Some(given) = request.fields.get("pwd") else { return Ok(None) };
    let Some(password) = given.as_str() else { bail!(TypeMismatch, "'pwd' must be a string") };
    request.router.hash_password(password.to_owned()).await.map(Some)
}

fn custom_data<'a>(request: &Request<'a>) -> Result<Option<Doc<'a>>> {
    let Some(data) = request.fields.doc("customData")? else { return Ok(None) };
    // What a driver cannot read would keep it from listing any user.
    if data.as_bytes().len() > CUSTOM_DATA_BYTES_MAX || bson::Document::from_reader(data.as_bytes()).is_err() {
        bail!(BadValue, "'customData' must be a valid document of at most {CUSTOM_DATA_BYTES_MAX} bytes");
    }
    Ok(Some(data))
}

/// The user or the role that the command names.
pub fn named(request: &Request) -> Result<Name> {
    check_database(request.database)?;
    Name::new(request.database, request.subject_text()?)
}

/// The names that `usersInfo` or `rolesInfo` asks for, or `None` for all in the database.
pub fn asked_for(request: &Request, kind: &str) -> Result<Option<BTreeSet<Name>>> {
    let parse = |given| Name::parse(given, kind, request.database);
    match request.subject.as_array() {
        Some(list) => list.values().map(parse).collect::<Result<_>>().map(Some),
        None if request.subject.to_f64() == Some(1.0) => Ok(None),
        None => Ok(Some([parse(request.subject)?].into())),
    }
}

/// Reads a list of roles, and demands the action in the database of each.
pub fn roles_to(action: Action, request: &Request, list: Doc) -> Result<BTreeSet<Name>> {
    let read = |given| {
        let role = Name::parse(given, "role", request.database)?;
        check_database(&role.database)?;
        request.authority.demand(Target::Database(&role.database), action).map(|()| role)
    };
    list.values().map(read).collect()
}

/// [`roles_to`], for a command that would need nothing if its list were empty.
pub fn some_roles_to(action: Action, request: &Request) -> Result<BTreeSet<Name>> {
    let roles = roles_to(action, request, request.fields.required("roles", Fields::array)?)?;
    if roles.is_empty() {
        bail!(BadValue, "'roles' must name at least one role");
    }
    Ok(roles)
}

/// Roles that take the place of all others, whichever databases those are from.
pub fn replacing_roles(request: &Request) -> Result<Option<BTreeSet<Name>>> {
    let Some(list) = request.fields.array("roles")? else { return Ok(None) };
    request.authority.demand(Target::EveryDatabase, RevokeRole)?;
    roles_to(GrantRole, request, list).map(Some)
}

/// Every change to the accounts goes through here, after its demands.
pub async fn edit<T>(request: &Request<'_>, change: impl Fn(&mut Accounts) -> Result<T>) -> Result<T> {
    request.announce(Topic::Accounts).await;
    request.router.access.directory.edit(change).await
}
