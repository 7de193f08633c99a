//! A collection's stored options, and how a change applies to them.

use bytes::Bytes;
use stipple_document::{Doc, Series, Value, Writer};

/// In the order in which they are listed.
const COLLECTION_OPTIONS: [&str; 9] = [
    "validator",
    "validationLevel",
    "validationAction",
    "historySeconds",
    "historyBytes",
    "viewOn",
    "pipeline",
    "expireAfterSeconds",
    Series::OPTION,
];

/// Whether an option is worth storing. An empty or zero one means the same as none, except that a time series can
/// expire its readings at once.
pub fn is_set(name: &str, value: Value) -> bool {
    match name {
        "expireAfterSeconds" => value.kind.is_number(),
        _ => !value.as_doc().is_some_and(Doc::is_empty) && value.to_i64() != Some(0),
    }
}

/// As in MongoDB, a change where there is a validator also writes down the defaults of the other two options.
pub(crate) fn changed(old: &Bytes, changes: Doc) -> Bytes {
    if changes.is_empty() {
        return old.clone();
    }
    let old = Doc::or_empty(old);
    let mut defaults = Writer::new();
    if [changes, old].iter().any(|options| options.get("validator").is_some()) {
        defaults.put("validationLevel", "strict").put("validationAction", "error");
    }
    let (defaults, mut options) = (defaults.finish(), Writer::new());
    for name in COLLECTION_OPTIONS {
        let value = [changes, old, defaults.as_doc()].into_iter().find_map(|options| options.get(name));
        if let Some(value) = value.filter(|&value| is_set(name, value)) {
            options.put(name, value);
        }
    }
    options.into_buffer().into()
}
