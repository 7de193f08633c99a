//! Read-only views. A view is an empty collection whose options name another and a pipeline.
//!
//! [`crate::routing::Aim`] refuses a view, so only a command that expects one gets past it. No shard is asked about a
//! view, and none would correct a cached definition, so each read fetches it anew.

use std::collections::BTreeSet;

use stipple_access::Action;
use stipple_config::View;
use stipple_document::{Code, Doc, DocBuf, Error, Result, Value, ValueBuf, Writer, bail};
use stipple_query::{Expr, Query, Scope, VIEWS_MAX};

use crate::access::check_sources;
use crate::namespace::Namespace;
use crate::past;
use crate::request::Request;

pub fn is_refusal(error: &Error) -> bool {
    error.code == Code::CommandNotSupportedOnView
}

/// Refuses a read whose options would act on what lies under the view, and so show what the view hides.
pub fn check_read(view: &Namespace, spec: Doc) -> Result<()> {
    let is_given = |bound: &&str| spec.get(bound).and_then(Value::as_doc).is_some_and(|key| !key.is_empty());
    if let Some(bound) = ["min", "max"].into_iter().find(is_given) {
        bail!(InvalidPipelineOperator, "'{bound}' bounds an index, which the view {view} lacks; use a filter");
    }
    if past::is_asked(spec) {
        bail!(CommandNotSupportedOnView, "the view {view} keeps no history; read the past of its collection");
    }
    // The view's stages are parsed among the reader's variables, of which only this one can change their meaning.
    let path = Expr::parse(ValueBuf::from("$field").as_value(), &Scope::attached_to(spec))?;
    if !matches!(path, Expr::Field(_)) {
        bail!(InvalidPipelineOperator, "the view {view} cannot be read under a 'let' that binds CURRENT");
    }
    Ok(())
}

/// The options of the view that a `create` or a `collMod` asks for. `former` fills in what the command leaves out.
pub async fn options(request: &Request<'_>, namespace: &Namespace, former: Option<View<'_>>) -> Result<Option<DocBuf>> {
    let (on, pipeline) = (request.fields.text("viewOn")?, request.fields.array("pipeline")?);
    let view = match (on.or(former.map(|view| view.on)), pipeline.or(former.map(|view| view.pipeline))) {
        (None, None) => return Ok(None),
        (None, Some(_)) => bail!(InvalidOptions, "'pipeline' needs 'viewOn'"),
        (Some(""), _) => bail!(BadValue, "'viewOn' cannot be empty"),
        (Some(on), pipeline) => View { on, pipeline: pipeline.unwrap_or(Doc::EMPTY) },
    };
    check_definition(request, namespace, view).await?;
    let mut options = Writer::new();
    options.put("viewOn", view.on).put("pipeline", view.pipeline.as_array_value());
    Ok(Some(options.finish()))
}

/// Refuses a view that the request may not put under this name.
pub async fn check_definition(request: &Request<'_>, namespace: &Namespace, view: View<'_>) -> Result<()> {
    let (database, scope) = (namespace.parts().0, Scope::of_request(None, &request.router.host)?);
    // Whoever may read the view reads through it, so its author has to be able to read all that it does.
    request.authority.demand_on(&Namespace::new(database, view.on)?, Action::Find)?;
    check_sources(request, database, &Query::of_view(view.pipeline.as_array_value(), &scope)?)?;
    check_foundations(request, namespace, view, &scope).await
}

/// Refuses a view that would rest on itself, or on too many others. Reads have a limit of their own, which holds
/// against views that are made at the same moment.
async fn check_foundations(request: &Request<'_>, namespace: &Namespace, view: View<'_>, scope: &Scope) -> Result<()> {
    let database = namespace.parts().0;
    let foundations = |view: View| -> Result<Vec<String>> {
        let query = Query::of_view(view.pipeline.as_array_value(), scope)?;
        let joined = query.joined_collections().iter().filter(|name| name.database.is_none());
        Ok(joined.map(|name| &*name.collection).chain([view.on]).map(|name| format!("{database}.{name}")).collect())
    };
    let mut level = BTreeSet::from_iter(foundations(view)?);
    let collections = request.router.cluster.collections_in(database).await?;
    for _ in 0..VIEWS_MAX {
        if level.contains(namespace.as_str()) {
            bail!(GraphContainsCycle, "view {namespace} would rest on itself");
        }
        let views = collections.iter().filter(|info| level.contains(&info.namespace)).filter_map(View::of);
        level = views.map(foundations).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if level.is_empty() {
            return Ok(());
        }
    }
    bail!(ViewDepthLimitExceeded, "at most {VIEWS_MAX} views can rest on each other")
}
