//! What an `aggregate` that begins with `$changeStream` asks for.

use stipple_access::Action::{ChangeStream, Find};
use stipple_access::Target;
use stipple_config::View;
use stipple_document::{Error, Result, Value, Writer, bail};
use stipple_proto::journal::{Place, is_internal};
use stipple_query::{Query, Scope};

use super::token::{Ending, Token};
use crate::cluster_time;
use crate::fields::{Fields, Schema};
use crate::request::Request;

static OPTIONS: Schema = Schema {
    name: "$changeStream",
    accepted: &[
        "resumeAfter",
        "startAfter",
        "startAtOperationTime",
        "fullDocument",
        "fullDocumentBeforeChange",
        "allChangesForCluster",
        "showExpandedEvents",
    ],
    lacking: &["showSystemEvents", "showMigrationEvents", "showRawUpdateDescription"],
};

/// The stages that turn each event into one or none.
const STAGES: [&str; 8] =
    ["$match", "$project", "$addFields", "$set", "$unset", "$replaceRoot", "$replaceWith", "$redact"];

pub struct Wanted {
    /// As in [`stipple_proto::Watch`].
    pub scope: String,
    /// With none, the stream begins now.
    pub start: Option<Token>,
    pub shows_after: bool,
    pub shows_before: bool,
    /// The later stages, if there are any.
    pub query: Option<Query>,
}

/// The options of the first stage, if that is `$changeStream`.
pub fn stage<'a>(request: &Request<'a>) -> Option<Value<'a>> {
    request.fields.get("pipeline")?.as_array()?.values().next()?.as_doc()?.get("$changeStream")
}

impl Wanted {
    pub async fn parse(request: &Request<'_>, stage: Value<'_>) -> Result<Wanted> {
        let Some(options) = stage.as_doc() else { bail!(6188500, "$changeStream takes an object, not {stage}") };
        let options = Fields::parse(&OPTIONS, options)?;
        if options.strict_flag("showExpandedEvents")? {
            return Err(Error::unsupported("the option 'showExpandedEvents' of $changeStream"));
        } else if let Some(name) = ["hint", "shard", "explain"].into_iter().find(|it| request.fields.get(it).is_some())
        {
            return Err(Error::unsupported(format_args!("'{name}' on a change stream")));
        }
        let level = request.body.get("readConcern").and_then(Value::as_doc).and_then(|concern| concern.get("level"));
        if let Some(level) = level.filter(|level| level.as_str() != Some("majority")) {
            bail!(InvalidOptions, "a change stream takes only the read concern 'majority', not {level}");
        }
        let shows = |name, choices: &[&str]| -> Result<bool> {
            match options.text(name)? {
                Some(given) if !choices.contains(&given) => {
                    bail!(BadValue, "'{name}' is one of {}, not '{given:.100}'", choices.join(", "))
                }
                given => Ok(given.is_some_and(|given| given != choices[0])),
            }
        };
        Ok(Wanted {
            shows_after: shows("fullDocument", &["default", "updateLookup", "whenAvailable", "required"])?,
            shows_before: shows("fullDocumentBeforeChange", &["off", "whenAvailable", "required"])?,
            start: start(&options)?,
            query: later_stages(request)?,
            scope: scope(request, options.strict_flag("allChangesForCluster")?).await?,
        })
    }
}

fn start(options: &Fields) -> Result<Option<Token>> {
    let time_micros = options.typed("startAtOperationTime", "a timestamp", cluster_time::micros)?;
    match (options.doc("resumeAfter")?, options.doc("startAfter")?, time_micros) {
        (Some(_), Some(_), _) => bail!(50865, "'resumeAfter' and 'startAfter' cannot be given together"),
        (None, None, time_micros) => Ok(time_micros.map(|time_micros: u64| Token {
            place: Place::end_of(time_micros.saturating_sub(1)),
            ending: Ending::None,
            last_shard: u32::MAX,
        })),
        (_, _, Some(_)) => bail!(40674, "a resume token and 'startAtOperationTime' cannot be given together"),
        (None, Some(token), None) => Token::parse(token).map(Some),
        (Some(token), None, None) => match Token::parse(token)? {
            Token { ending: Ending::Invalidate, .. } => {
                bail!(
                    InvalidResumeToken,
                    "a stream cannot resume after 'invalidate'; 'startAfter' begins a new one there"
                )
            }
            token => Ok(Some(token)),
        },
    }
}

fn later_stages(request: &Request) -> Result<Option<Query>> {
    let mut stages = request.fields.required("pipeline", Fields::array)?.values();
    if stages.next().and_then(Value::as_doc).is_some_and(|first| first.iter().count() > 1) {
        bail!(40323, "a stage has exactly one field");
    }
    let mut command = Writer::new();
    stages.clone().fold(command.put("aggregate", "").open_array("pipeline"), Writer::push).close();
    let scope = Scope::of_request(request.fields.doc("let")?, &request.router.host)?;
    let query = Query::parse_in(command.finish().as_doc(), &scope)?;
    let mut names = stages.clone().filter_map(|stage| Some(stage.as_doc()?.fields().next()?.0));
    if let Some(name) = names.find(|name| !STAGES.contains(name)) {
        bail!(IllegalOperation, "{name} is not permitted after $changeStream");
    }
    Ok(stages.next().map(|_| query))
}

/// Also demands the right to read all of it.
async fn scope(request: &Request<'_>, is_cluster: bool) -> Result<String> {
    let (database, is_whole) = (request.database, request.subject.to_i64() == Some(1));
    if is_cluster && !(is_whole && database == "admin") {
        bail!(InvalidOptions, "'allChangesForCluster' needs the admin database, and no collection");
    } else if is_cluster {
        return request.authority.demand(Target::EveryDatabase, Find | ChangeStream).map(|()| String::new());
    } else if is_internal(database) {
        bail!(InvalidNamespace, "the database {database} cannot be watched");
    } else if is_whole {
        return request.authority.demand(Target::Database(database), Find | ChangeStream).map(|()| database.to_owned());
    }
    let namespace = request.namespace()?;
    request.authority.demand_on(&namespace, Find | ChangeStream)?;
    if namespace.parts().1.starts_with("system.") {
        bail!(InvalidNamespace, "the collection {namespace} cannot be watched");
    } else if let Some(collection) = request.router.cluster.fresh(&namespace).await? {
        View::refuse(&collection.routes.collection)?;
    }
    Ok(namespace.to_string())
}
