//! The latest lines of this process's log, in the form that `getLog` gives them.

use std::collections::VecDeque;
use std::fmt::{Debug, Write};

use parking_lot::Mutex;
use stipple_document::Writer;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer};

const LINES_MAX: usize = 1024;
const MESSAGE_CHARACTERS_MAX: usize = 1024;

/// How many lines there have been, and the latest. A process has one subscriber, and so one of these.
static LINES: Mutex<(u64, VecDeque<String>)> = Mutex::new((0, VecDeque::new()));

pub struct RecentLog;

impl RecentLog {
    pub fn describe(reply: &mut Writer) {
        let (count, lines) = &*LINES.lock();
        reply.put("totalLinesWritten", i32::try_from(*count).unwrap_or(i32::MAX));
        lines.iter().fold(reply.open_array("log"), Writer::push).close();
    }
}

impl<S: Subscriber> Layer<S> for RecentLog {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(message, " {name}={value:?}"),
            };
        });
        let severity = match *event.metadata().level() {
            Level::ERROR => "E",
            Level::WARN => "W",
            Level::INFO => "I",
            _ => "D1",
        };
        let line = serde_json::json!({
            "t": {"$date": bson::DateTime::now().try_to_rfc3339_string().ok()},
            "s": severity,
            "c": "-",
            "id": 0,
            "ctx": event.metadata().target(),
            "msg": format!("{message:.MESSAGE_CHARACTERS_MAX$}"),
        });
        let (count, lines) = &mut *LINES.lock();
        if lines.len() == LINES_MAX {
            lines.pop_front();
        }
        lines.push_back(line.to_string());
        *count += 1;
    }
}
