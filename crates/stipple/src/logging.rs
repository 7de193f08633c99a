//! What a process writes to standard error: its log, and the line that says why it failed. As JSON, each line is one
//! object, even that of a panic. A line that cannot be written is dropped, because a full disk or a dead reader of the
//! log must not stop a node.

use std::io::{IsTerminal, Write};
use std::sync::OnceLock;

use tracing::Level;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::prelude::*;

use crate::recent_log::RecentLog;

const FAILURE_PREFIX: &str = "error: ";

/// A process has one subscriber, and so one of these.
static FORMAT: OnceLock<Format> = OnceLock::new();

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// `RUST_LOG` overrides `default_filter`.
pub fn start(format: Format, default_filter: &str) {
    _ = FORMAT.set(format);
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default_filter));
    // It would report a failed write to the same stream, with a macro that panics when that fails too.
    let log = tracing_subscriber::fmt().log_internal_errors(false).with_env_filter(filter).with_writer(std::io::stderr);
    match format {
        Format::Text => log.with_ansi(std::io::stderr().is_terminal()).finish().with(RecentLog).init(),
        Format::Json => {
            log.json().flatten_event(true).finish().with(RecentLog).init();
            std::panic::set_hook(Box::new(|panic| report(Level::ERROR, &panic.to_string())));
        }
    }
}

fn is_json() -> bool {
    FORMAT.get() == Some(&Format::Json)
}

/// Makes another `stipple` log as this one does.
pub fn child_option() -> &'static str {
    if is_json() { "--log-format=json" } else { "--log-format=text" }
}

/// Writes a line that no filter hides. As text, it is the message alone.
pub fn report(level: Level, message: &str) {
    let line = if is_json() { &json_line(level, message) } else { message };
    _ = writeln!(std::io::stderr(), "{line}");
}

/// The last line of a process that fails.
pub fn report_failure(error: &anyhow::Error) {
    report(Level::ERROR, &format!("{FAILURE_PREFIX}{error:#}"));
}

/// The cause, if [`report_failure`] wrote this line.
pub fn failure_in(line: &str) -> Option<String> {
    let object = serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
    object["message"].as_str().unwrap_or(line).strip_prefix(FAILURE_PREFIX).map(str::to_owned)
}

fn json_line(level: Level, message: &str) -> String {
    let timestamp = bson::DateTime::now().try_to_rfc3339_string().ok();
    serde_json::json!({"timestamp": timestamp, "level": level.as_str(), "message": message, "target": "stipple"})
        .to_string()
}
