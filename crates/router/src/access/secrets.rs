//! Taking the secrets out of a command, before it is shown or logged.

use stipple_document::{Doc, DocBuf, Writer};

/// They go by their names alone, so that a misspelt command gives nothing away either.
const SECRET_FIELDS: [&str; 4] = ["pwd", "password", "payload", "speculativeAuthenticate"];

pub fn redacted(command: Doc) -> DocBuf {
    let mut shown = Writer::new();
    for (name, value) in command.iter() {
        match value.as_doc() {
            _ if SECRET_FIELDS.iter().any(|secret| secret.as_bytes().eq_ignore_ascii_case(name)) => {
                shown.put(name, "xxx")
            }
            // A shell's helper takes `{user, pwd}`, which is easily given to the command instead of a name.
            Some(inner) if name == b"explain" || name.to_ascii_lowercase().ends_with(b"user") => {
                shown.put(name, redacted(inner))
            }
            _ => shown.put(name, value),
        };
    }
    shown.finish()
}
