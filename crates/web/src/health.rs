//! Probes for a supervisor or a load balancer. Anyone may send them, so they tell nothing but yes or no.

use hyper::StatusCode;
use stipple_document::Result;

use crate::call::Call;
use crate::reply::{Response, whole, with_status};

const TEXT: &str = "text/plain; charset=utf-8";

/// Answering at all shows that the serving threads run. A restart would mend nothing else.
pub async fn health(_: Call) -> Result<Response> {
    Ok(whole(TEXT, "ok\n"))
}

pub async fn readiness(call: Call) -> Result<Response> {
    if call.router().is_ready().await {
        return Ok(whole(TEXT, "ok\n"));
    }
    Ok(with_status(StatusCode::SERVICE_UNAVAILABLE, whole(TEXT, "not ready\n")))
}
