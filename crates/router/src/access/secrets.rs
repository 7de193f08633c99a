//! Taking the secrets out of a command, before it is shown or logged.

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
