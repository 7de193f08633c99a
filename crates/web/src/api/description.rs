//! What the API says of itself, to anyone.

use bson::rawdoc;
use stipple_document::{Doc, Result};

use crate::call::Call;
use crate::reply::{JSON, Response, json, whole};

pub async fn openapi(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    Ok(whole(JSON, include_str!("../openapi.json")))
}

pub async fn session(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    tracing::trace!(threads = call.router().host().workers.threads());
    json(Doc::from(&rawdoc! {"needsLogin": false, "user": null, "version": env!("CARGO_PKG_VERSION")}))
}
