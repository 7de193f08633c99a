//! The table of routes, and the one path from a request to its handler. `openapi.json` describes each of them.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::routing::{MethodFilter, on};
use futures_util::future::BoxFuture;
use hyper::header::CONTENT_TYPE;
use hyper::{HeaderMap, Method, StatusCode};
use stipple_document::{Code, Error, Result};

use crate::api::{catalog, command, documents, files, nearest, points, reads, session, writes};
use crate::call::Call;
use crate::reply::{JSON, Response, failure, refusal, whole};
use crate::visitor::Visitor;
use crate::{Site, body, console, health, metrics};

/// Who gets as far as a route's handler. What a user may then do is for the router to say, command by command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gate {
    /// Whoever has logged in, or anyone if the cluster needs no logins.
    User,
    Anyone,
    /// Anyone, under any `Host`, as load balancers ask. The answer must tell nothing of the data.
    Probe,
}

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub gate: Gate,
    handler: fn(Call) -> BoxFuture<'static, Result<Response>>,
}

macro_rules! route {
    ($method:ident, $path:expr, $gate:ident, $handler:path) => {
        Route { method: Method::$method, path: $path, gate: Gate::$gate, handler: |call| Box::pin($handler(call)) }
    };
}

macro_rules! collection {
    ($rest:literal) => {
        concat!("/api/v1/databases/{db}/collections/{name}", $rest)
    };
}

/// Every route but the console's files.
pub static ROUTES: &[Route] = &[
    route!(GET, "/healthz", Probe, health::health),
    route!(GET, "/readyz", Probe, health::readiness),
    route!(GET, "/metrics", User, metrics::metrics),
    route!(GET, "/api/v1/openapi.json", Anyone, description),
    route!(GET, "/api/v1/session", Anyone, session::describe),
    route!(POST, "/api/v1/login", Anyone, session::log_in),
    route!(POST, "/api/v1/logout", Anyone, session::log_out),
    route!(GET, "/api/v1/databases", User, catalog::databases),
    route!(GET, "/api/v1/databases/{db}/collections", User, catalog::collections),
    route!(POST, "/api/v1/databases/{db}/command", User, command::run),
    route!(GET, "/api/v1/databases/{db}/buckets/{name}/files/{filename}", User, files::by_name),
    route!(GET, "/api/v1/databases/{db}/buckets/{name}/ids/{id}", User, files::by_id),
    route!(GET, collection!(""), User, catalog::collection),
    route!(POST, collection!("/documents"), User, documents::insert),
    route!(GET, collection!("/documents/{id}"), User, documents::get),
    route!(PUT, collection!("/documents/{id}"), User, documents::put),
    route!(PATCH, collection!("/documents/{id}"), User, documents::patch),
    route!(DELETE, collection!("/documents/{id}"), User, documents::delete),
    route!(POST, collection!("/find"), User, reads::find),
    route!(POST, collection!("/count"), User, reads::count),
    route!(POST, collection!("/aggregate"), User, reads::aggregate),
    route!(GET, collection!("/nearest"), User, nearest::nearest),
    route!(POST, collection!("/nearest"), User, nearest::nearest),
    route!(POST, collection!("/points"), User, points::points),
    route!(POST, collection!("/update"), User, writes::update),
    route!(POST, collection!("/delete"), User, writes::delete),
];

pub(crate) fn service(site: Arc<Site>) -> axum::Router {
    let add = |routes: axum::Router<Arc<Site>>, route: &'static Route| {
        let method = MethodFilter::try_from(route.method.clone()).expect("the table has only the usual methods");
        let handler = move |State(site): State<Arc<Site>>, request: Request| async move {
            answer(route, site, request).await.unwrap_or_else(|error| failure(&error))
        };
        routes.route(route.path, on(method, handler))
    };
    let routes = ROUTES.iter().fold(axum::Router::new(), add);
    routes.method_not_allowed_fallback(wrong_method).fallback(file).with_state(site)
}

async fn answer(route: &'static Route, site: Arc<Site>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    if route.gate != Gate::Probe {
        site.guard.check(&head.headers)?;
    }
    let peer = *head.extensions.get::<SocketAddr>().expect("the connection has added its peer");
    let login = if route.gate == Gate::User { site.logins.require(peer, &head.headers).await? } else { None };
    if !body.is_end_stream() && !is_json(&head.headers) {
        let error = Error::new(Code::BadValue, format!("a body needs the header 'Content-Type: {JSON}'"));
        return Ok(refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, &error));
    }
    let bytes_max = if route.gate == Gate::User { body::BYTES_MAX } else { body::STRANGER_BYTES_MAX };
    let body = body::receive(body, bytes_max, &site.body_bytes).await?;
    (route.handler)(Call::new(Visitor { site, peer, login }, head, body).await?).await
}

fn is_json(headers: &HeaderMap) -> bool {
    let stated = headers.get(CONTENT_TYPE).and_then(|stated| stated.to_str().ok()?.split(';').next());
    stated.is_some_and(|stated| stated.trim().eq_ignore_ascii_case(JSON))
}

async fn description(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    Ok(whole(JSON, include_str!("openapi.json")))
}

async fn wrong_method(method: Method) -> Response {
    let error = Error::new(Code::BadValue, format!("this route does not take {:.20}", method.as_str()));
    refusal(StatusCode::METHOD_NOT_ALLOWED, &error)
}

async fn file(State(site): State<Arc<Site>>, request: Request) -> Response {
    site.guard.check(request.headers()).and_then(|()| console::file(&request)).unwrap_or_else(|error| failure(&error))
}
