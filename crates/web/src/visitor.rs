//! Who sent a request. This is the crate's only way to the data: a command, run by the router in that user's name.

use std::net::SocketAddr;
use std::sync::Arc;

use stipple_document::{Code, Doc, DocBuf, Error, Result, Value, Writer};
use stipple_router::Login;

use crate::Site;

#[derive(Clone)]
pub struct Visitor {
    pub site: Arc<Site>,
    pub peer: SocketAddr,
    pub login: Option<Login>,
}

impl Visitor {
    /// A reply with `ok: 0` becomes an error.
    pub async fn run(&self, database: &str, mut command: Writer) -> Result<DocBuf> {
        command.put("$db", database);
        let reply = self.site.router.caller(self.peer, self.login.clone()).run(command.into_buffer().into()).await;
        if reply.as_doc().get("ok").is_some_and(Value::is_truthy) { Ok(reply) } else { Err(error_in(reply.as_doc())) }
    }
}

/// Reads a failed command's reply, or an entry of `writeErrors`.
pub fn error_in(failure: Doc) -> Error {
    let (mut error, mut details) = (Error::new(Code::InternalError, ""), Writer::new());
    for (name, value) in failure {
        match name {
            b"code" => error.code = value.to_i64().map_or(error.code, |code| Code(code as i32)),
            b"errmsg" => error.message = String::from_utf8_lossy(value.as_text().unwrap_or_default()).into(),
            b"ok" | b"codeName" => {}
            _ => _ = details.put(name, value),
        }
    }
    error.with_details(details.finish())
}
