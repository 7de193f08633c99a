//! Any command of the wire protocol, with its reply as it is.

use stipple_document::{Result, Writer, bail};

use crate::call::{Call, object};
use crate::reply::Response;

pub async fn run(mut call: Call) -> Result<Response> {
    let body = call.body().await?;
    let (given, mut command) = (object(&body)?, Writer::new());
    if given.is_empty() {
        bail!(CommandNotFound, "the body must be a command, such as {{\"ping\": 1}}");
    }
    if given.get("$db").is_some() {
        bail!(BadValue, "the path names the database, so the command takes no '$db'");
    }
    command.elements(given.body());
    call.answer(call.run(command).await?).await
}
