//! Answers that are sent whole, and the HTTP status that each error code stands for.

use axum::body::Body;
pub use axum::response::Response;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use stipple_document::{Code, Doc, Error, Result, Writer};

use crate::json::{Dialect, Style};

pub const JSON: &str = "application/json";
/// MongoDB's `IngressRequestRateLimitExceeded`.
pub const TOO_MANY_REQUESTS: Code = Code(462);
const ROLE_EXISTS: Code = Code(51002);
const USER_EXISTS: Code = Code(51003);

pub fn whole(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(document: Doc) -> Result<Response> {
    Ok(whole(JSON, line(document)?))
}

pub fn with_status(status: StatusCode, mut response: Response) -> Response {
    *response.status_mut() = status;
    response
}

pub fn failure(error: &Error) -> Response {
    let status = status_of(error.code);
    let mut response = refusal(status, error);
    let header = match status {
        // A challenge for Basic would make a browser ask for the password, and send it from then on.
        StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from(1))),
        _ => None,
    };
    response.headers_mut().extend(header);
    response
}

/// For a status that no error code stands for.
pub fn refusal(status: StatusCode, error: &Error) -> Response {
    with_status(status, whole(JSON, error_line(error)))
}

pub fn error_line(error: &Error) -> Vec<u8> {
    let written = |details: Doc| {
        let mut all = Writer::new();
        all.open_doc("error").put("code", error.code.0).put("codeName", error.code.name());
        all.put("message", &error.message).elements(details.body()).close();
        line(all.finish().as_doc())
    };
    let detailed = error.details.as_ref().and_then(|details| written(details.as_doc()).ok());
    detailed.unwrap_or_else(|| written(Doc::EMPTY).expect("numbers and strings can always be written"))
}

fn line(document: Doc) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(document.as_bytes().len() * 3 / 2);
    Style::Extended.write(document.as_value(), &mut out)?;
    out.push(b'\n');
    Ok(out)
}

fn status_of(code: Code) -> StatusCode {
    match code {
        Code::AuthenticationFailed => StatusCode::UNAUTHORIZED,
        Code::Unauthorized => StatusCode::FORBIDDEN,
        Code::NoSuchKey | Code::NamespaceNotFound | Code::CursorNotFound | Code::UserNotFound | Code::RoleNotFound => {
            StatusCode::NOT_FOUND
        }
        Code::NetworkTimeout => StatusCode::REQUEST_TIMEOUT,
        Code::DuplicateKey
        | Code::NamespaceExists
        | Code::IndexOptionsConflict
        | Code::IndexKeySpecsConflict
        | Code::WriteConflict
        | Code::ConflictingOperationInProgress
        | Code::CursorInUse
        | Code::Interrupted
        | ROLE_EXISTS
        | USER_EXISTS => StatusCode::CONFLICT,
        Code::BSONObjectTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        TOO_MANY_REQUESTS => StatusCode::TOO_MANY_REQUESTS,
        Code::InternalError | Code::ChecksumMismatch => StatusCode::INTERNAL_SERVER_ERROR,
        Code::HostUnreachable
        | Code::ShutdownInProgress
        | Code::ExceededTimeLimit
        | Code::NotWritablePrimary
        | Code::CursorKilled
        | Code::QueryPlanKilled => StatusCode::SERVICE_UNAVAILABLE,
        Code::MaxTimeMSExpired => StatusCode::GATEWAY_TIMEOUT,
        Code::OutOfDiskSpace => StatusCode::INSUFFICIENT_STORAGE,
        _ => StatusCode::BAD_REQUEST,
    }
}
