//! The HTTP API and the web console. Each request becomes a command that the router runs for the user who sent it, so
//! this crate has no authority of its own.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::State;
use axum::routing::get;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use stipple_router::{Http, Router, Stream};

pub struct Web {
    routes: axum::Router,
}

impl Web {
    pub fn new(router: Arc<Router>) -> Arc<Web> {
        Arc::new(Web { routes: axum::Router::new().route("/healthz", get(health)).with_state(router) })
    }
}

impl Http for Web {
    fn serve(self: Arc<Self>, stream: Box<dyn Stream>, _: SocketAddr) -> BoxFuture<'static, io::Result<()>> {
        let service = TowerToHyperService::new(self.routes.clone());
        let connection = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        Box::pin(async { connection.await.map_err(io::Error::other) })
    }
}

async fn health(State(router): State<Arc<Router>>) -> String {
    let ping = bson::rawdoc! {"ping": 1, "$db": "admin"};
    router.caller(([127, 0, 0, 1], 0).into(), None).run(Bytes::from(ping.into_bytes())).await.as_doc().to_string()
}
