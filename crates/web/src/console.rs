//! The console's files, which are built into the binary. They hold no data, so they need no login.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::Request;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::header::{CACHE_CONTROL, ETAG, HeaderValue, IF_NONE_MATCH};
use hyper::{Method, StatusCode};
use include_dir::{Dir, include_dir};
use stipple_document::{Result, bail};

use crate::reply::{JSON, Response, whole, with_status};

static FOLDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

/// By their paths in the folder. A request's path is only ever looked up here.
static FILES: LazyLock<HashMap<&str, File>> = LazyLock::new(|| {
    let (mut files, mut folders) = (HashMap::new(), vec![&FOLDER]);
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        files.extend(folder.files().filter_map(|file| {
            let (content_type, contents) = (content_type(file.path())?, file.contents());
            let tag = format!("\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&digest(&SHA256, contents).as_ref()[..18]));
            Some((file.path().to_str()?, File { content_type, contents, tag }))
        }));
    }
    files
});

struct File {
    content_type: &'static str,
    contents: &'static [u8],
    tag: String,
}

/// Nothing for what only tools read.
fn content_type(path: &Path) -> Option<&'static str> {
    Some(match path.extension()?.to_str()? {
        "html" => "text/html; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "txt" => "text/plain; charset=utf-8",
        "json" => JSON,
        "geojson" => "application/geo+json",
        "svg" => "image/svg+xml",
        "png" => "image/png",
        _ => return None,
    })
}

pub fn file(request: &Request) -> Result<Response> {
    let (method, path) = (request.method(), request.uri().path());
    let name = if path == "/" { "index.html" } else { path.trim_start_matches('/') };
    let Some(file) = FILES.get(name).filter(|_| matches!(*method, Method::GET | Method::HEAD)) else {
        bail!(NoSuchKey, "there is no route {:.20} {path:.300}; /api/v1/openapi.json lists them", method.as_str())
    };
    let known = request.headers().get(IF_NONE_MATCH).and_then(|known| known.to_str().ok());
    let mut response = match known.is_some_and(|known| known.contains(&file.tag)) {
        true => with_status(StatusCode::NOT_MODIFIED, Response::default()),
        false => whole(file.content_type, file.contents),
    };
    // The browser asks each time, so that it never mixes the files of two versions.
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response.headers_mut().insert(ETAG, HeaderValue::from_str(&file.tag).expect("a tag is Base64"));
    Ok(response)
}
