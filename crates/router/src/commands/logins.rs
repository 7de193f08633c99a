//! `saslStart`, `saslContinue`, `logout` and `connectionStatus`, and what `hello` has of logins.

use stipple_access::{MECHANISM, Name};
use stipple_document::{Result, Value, Writer, bail};

use super::{Command, command};
use crate::fields::Fields;
use crate::identifiers::{binary_value, random_uuid, uuid_value};
use crate::request::Request;

/// A connection has one at a time.
const CONVERSATION_ID: i32 = 1;

pub static START: Command =
    command!("saslStart", Plain, start, Nothing, ["mechanism", "payload", "options", "autoAuthorize"]);
pub static CONTINUE: Command =
    command!("saslContinue", Plain, proceed, Nothing, ["conversationId", "payload", "mechanism"]);
pub static LOG_OUT: Command = command!("logout", Plain, log_out, Nothing, []);
pub static STATUS: Command = command!("connectionStatus", Plain, status, Nothing, ["showPrivileges"]);

async fn start(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (router, mechanism) = (request.router, request.fields.required("mechanism", Fields::text)?);
    if mechanism != MECHANISM {
        bail!(MechanismUnavailable, "the only mechanism is {MECHANISM}, not '{mechanism:.100}'");
    }
    let (payload, is_short) = (payload(request.fields.get("payload"))?, is_short(request.fields.get("options")));
    let edition = router.access.directory.for_login().await?;
    write_step(&router.challenge(&edition, request.connection, request.database, payload, is_short)?, false, reply);
    Ok(())
}

async fn proceed(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    if request.fields.required("conversationId", Fields::integer)? != i64::from(CONVERSATION_ID) {
        bail!(ProtocolError, "'conversationId' is not the one that saslStart gave");
    }
    let (answer, is_done) =
        request.router.converse(request.connection, payload(request.fields.get("payload"))?).await?;
    write_step(&answer, is_done, reply);
    Ok(())
}

/// The same for any user, so that it does not tell who exists. A driver whose early start is passed over starts again.
pub fn greet(request: &Request, reply: &mut Writer) {
    if request.fields.get("saslSupportedMechs").is_some() {
        reply.open_array("saslSupportedMechs").push(MECHANISM).close();
    }
    let challenge = || {
        let (router, early) = (request.router, request.fields.get("speculativeAuthenticate")?.as_doc()?);
        early.get("mechanism")?.as_str().filter(|mechanism| *mechanism == MECHANISM)?;
        let (edition, database) = (router.access.directory.confirmed().ok()?, early.get("db")?.as_str()?);
        let (payload, is_short) = (payload(early.get("payload")).ok()?, is_short(early.get("options")));
        router.challenge(&edition, request.connection, database, payload, is_short).ok()
    };
    if let Some(answer) = challenge() {
        write_step(&answer, false, reply.open_doc("speculativeAuthenticate"));
        reply.close();
    }
}

/// The error does not show what was given.
fn payload(given: Option<Value<'_>>) -> Result<&[u8]> {
    let Some((_, payload)) = given.and_then(Value::as_binary) else {
        bail!(TypeMismatch, "'payload' must be binary data")
    };
    Ok(payload)
}

fn is_short(options: Option<Value>) -> bool {
    options.and_then(|options| options.as_doc()?.get("skipEmptyExchange")).is_some_and(Value::is_truthy)
}

fn write_step(answer: &str, is_done: bool, reply: &mut Writer) {
    reply.put("conversationId", CONVERSATION_ID).put("done", is_done).put("payload", binary_value(answer.as_bytes()));
}

async fn log_out(request: &Request<'_>, _: &mut Writer) -> Result<()> {
    request.connection.set_login(None);
    Ok(())
}

async fn status(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let edition = request.router.access.directory.latest();
    let member = request.connection.login().and_then(|login| edition.member(&login));
    let (accounts, name) = (&edition.accounts, member.as_ref().map(|member| member.login.name()));
    let roles = name.map(|name| accounts.inherited(&accounts.users()[name].roles)).unwrap_or_default();
    Name::write_all(name, "user", "authenticatedUsers", reply.open_doc("authInfo"));
    Name::write_all(&roles, "role", "authenticatedUserRoles", reply);
    if request.fields.flag("showPrivileges")? {
        accounts.privileges(&roles).write("authenticatedUserPrivileges", reply);
    }
    let uuid = request.connection.uuid.get_or_init(|| random_uuid(&request.router.host));
    reply.close().put("uuid", uuid_value(uuid));
    Ok(())
}
