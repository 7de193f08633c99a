//! The HTTP API and the web console. Each request becomes a command that the router runs for the user who sent it, so
//! this crate has no authority of its own.

mod api;
mod body;
mod call;
mod connection;
mod console;
mod cursor;
mod guard;
mod health;
mod json;
mod logins;
mod metrics;
mod passes;
mod reply;
mod results;
mod routes;
mod visitor;

use std::sync::Arc;

use stipple_router::Router;
use tokio::sync::Semaphore;

use crate::guard::Guard;
use crate::logins::Logins;
pub use crate::routes::{Gate, ROUTES, Route};

/// Work on more bytes than this goes to the bulk threads, so that it holds up no short request.
const LIGHT_WORK_BYTES_MAX: usize = 64 << 10;

pub struct Web {
    site: Arc<Site>,
    routes: axum::Router,
}

/// What all requests share.
struct Site {
    router: Arc<Router>,
    guard: Guard,
    logins: Logins,
    body_bytes: Arc<Semaphore>,
    long_answers: Arc<Semaphore>,
}

impl Web {
    /// `hosts` are the names and addresses of this node, without ports. Those of the loopback interface are implied.
    pub fn new(router: Arc<Router>, hosts: Vec<String>, is_tls: bool) -> Arc<Web> {
        let site = Arc::new(Site {
            logins: Logins::new(router.clone()),
            router,
            guard: Guard::new(hosts, is_tls),
            body_bytes: Arc::new(Semaphore::new(body::BYTES_IN_FLIGHT_MAX)),
            long_answers: Arc::new(Semaphore::new(results::LONG_ANSWERS_MAX)),
        });
        Arc::new(Web { routes: routes::service(site.clone()), site })
    }
}

impl Site {
    async fn sized_work<T: Send + 'static>(&self, bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
        if bytes > LIGHT_WORK_BYTES_MAX { self.router.host().workers.bulk_blocking(work).await } else { work() }
    }
}
