//! `getParameter`, `setParameter` and `getDefaultRWConcern`. Only the parameters that describe Stipple exist, and none
//! can be changed while it runs.

use stipple_document::{DOCUMENT_DEPTH_MAX, Doc, DocBuf, Error, Result, Value, Writer, bail, order};
use tracing::level_filters::LevelFilter;

use super::server::VERSION;
use super::sessions::SESSION_TIMEOUT_MINUTES;
use super::{Command, command};
use crate::fields::{Fields, Schema};
use crate::request::Request;
use stipple_query::CURSOR_IDLE_MAX;

pub static GET: Command = command!("getParameter", OpenAdmin, get, Cluster(GetParameter), []);
pub static SET: Command = command!("setParameter", OpenAdmin, set, Cluster(SetParameter), []);
pub static DEFAULT_CONCERNS: Command =
    command!("getDefaultRWConcern", Admin, default_concerns, Cluster(GetDefaultRWConcern), ["inMemory"]);

static OPTIONS: Schema =
    Schema { name: "getParameter", accepted: &["showDetails", "allParameters"], lacking: &["setAt"] };

fn parameters() -> DocBuf {
    let mut all = Writer::new();
    all.put("allowDiskUseByDefault", true)
        .open_array("authenticationMechanisms")
        .push(stipple_access::MECHANISM)
        .close();
    all.put("cursorTimeoutMillis", CURSOR_IDLE_MAX.as_millis() as i64).put("enableTestCommands", false);
    all.open_doc("featureCompatibilityVersion").put("version", &VERSION[..VERSION.len() - ".0".len()]).close();
    all.put("localLogicalSessionTimeoutMinutes", SESSION_TIMEOUT_MINUTES);
    let detail = [LevelFilter::DEBUG, LevelFilter::TRACE].into_iter().filter(|level| *level <= LevelFilter::current());
    all.put("logLevel", detail.count() as i32);
    all.put("maxBSONDepth", DOCUMENT_DEPTH_MAX as i32).put("notablescan", false).put("quiet", true);
    all.put("ttlMonitorEnabled", true);
    all.finish()
}

async fn get(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let options = Fields::parse(&OPTIONS, request.subject.as_doc().unwrap_or(Doc::EMPTY))?;
    let wants_all = options.strict_flag("allParameters")? || request.subject.as_str() == Some("*");
    let (shows_details, all) = (options.strict_flag("showDetails")?, parameters());
    let mut wanted = all.as_doc().fields().filter(|(name, _)| wants_all || request.body.get(name).is_some()).peekable();
    if wanted.peek().is_none() {
        bail!(InvalidOptions, "no option found to get; {{getParameter: \"*\"}} lists them all");
    }
    for (name, value) in wanted {
        if shows_details {
            reply
                .open_doc(name)
                .put("value", value)
                .put("settableAtRuntime", false)
                .put("settableAtStartup", false)
                .close();
        } else {
            reply.put(name, value);
        }
    }
    Ok(())
}

/// Succeeds where the value that is asked for holds already.
async fn set(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (all, mut was) = (parameters(), None::<Value>);
    for (name, wanted) in request.own_fields() {
        let Some(value) = all.as_doc().get(name) else {
            bail!(InvalidOptions, "Stipple has no parameter '{name:.100}' to set")
        };
        if !order::equal(value, wanted) && value.as_bool() != Some(wanted.is_truthy()) {
            return Err(Error::unsupported(format_args!("changing the parameter '{name}' from {value}")));
        }
        was = was.or(Some(value));
    }
    let Some(was) = was else { bail!(InvalidOptions, "no option found to set") };
    reply.put("was", was);
    Ok(())
}

async fn default_concerns(_: &Request<'_>, reply: &mut Writer) -> Result<()> {
    reply.open_doc("defaultReadConcern").put("level", "majority").close();
    reply.open_doc("defaultWriteConcern").put("w", "majority").put("wtimeout", 0).close();
    reply.put("defaultWriteConcernSource", "implicit").put("defaultReadConcernSource", "implicit");
    Ok(())
}
