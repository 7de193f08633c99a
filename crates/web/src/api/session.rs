//! Logging in and out, and who the caller is.

use stipple_document::{Code, Doc, Result, Value, Writer, bail};

use crate::call::{Call, missing};
use crate::logins::TOKEN_LIFE;
use crate::reply::{Response, json};

pub async fn describe(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    let mut answer = Writer::new();
    answer.put("needsLogin", call.router().needs_login());
    match call.visitor.site.logins.identify(call.visitor.peer, &call.head.headers).await {
        Ok(Some(login)) => answer.open_doc("user").put("name", login.user()).put("database", login.database()).close(),
        Err(error) if error.code != Code::AuthenticationFailed => return Err(error),
        _ => answer.put("user", Value::NULL),
    };
    answer.put("version", env!("CARGO_PKG_VERSION"));
    json(answer.finish().as_doc())
}

pub async fn log_in(mut call: Call) -> Result<Response> {
    let options = call.options(&["user", "password", "database"]).await?;
    let text = |name: &str| match options.as_doc().get(name).map(Value::as_str) {
        Some(Some(text)) => Ok(text),
        Some(None) => bail!(TypeMismatch, "'{name}' must be a string"),
        None if name == "database" => Ok("admin"),
        None => Err(missing(name)),
    };
    let login = call.router().log_in(call.visitor.peer, text("database")?, text("user")?, text("password")?).await?;
    let mut answer = Writer::new();
    answer.put("token", call.visitor.site.logins.issue_token(login)).put("expiresIn", TOKEN_LIFE.as_secs() as i64);
    json(answer.finish().as_doc())
}

pub async fn log_out(mut call: Call) -> Result<Response> {
    call.options(&[]).await?;
    call.visitor.site.logins.end_token(&call.head.headers)?;
    json(Doc::EMPTY)
}
