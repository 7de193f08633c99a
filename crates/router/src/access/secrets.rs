//! Making a command safe to show or to log.

use bson::{Bson, Document};
use stipple_document::{Doc, DocBuf, Value, Writer};

/// They go by their names alone, at any depth, so that a misspelt or misshapen command gives nothing away either.
const SECRET_FIELDS: [&str; 4] = ["pwd", "password", "payload", "speculativeAuthenticate"];

pub fn redacted(command: Doc) -> DocBuf {
    let mut shown = Writer::new();
    for (name, value) in command.iter() {
        match value.as_container() {
            _ if SECRET_FIELDS.iter().any(|secret| secret.as_bytes().eq_ignore_ascii_case(name)) => {
                shown.put(name, "xxx")
            }
            Some(inner) => shown.put(name, Value::new(value.kind, redacted(inner).as_bytes())),
            None => shown.put(name, value),
        };
    }
    shown.finish()
}

/// One line of JSON that is safe to show in a terminal.
pub fn log_line(entry: Document) -> String {
    // JSON escapes only the first 32 of the characters that a terminal obeys.
    Bson::from(entry).into_relaxed_extjson().to_string().replace(char::is_control, "\u{fffd}")
}
