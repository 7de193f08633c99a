//! A journal's row as the change event that MongoDB would give.

use stipple_document::{Kind, Value, ValueBuf, Writer};
use stipple_proto::cluster_time::timestamp;

use super::describe::describe;
use super::row::Row;

#[derive(Clone, Copy)]
pub struct Images {
    /// An insert and a replacement show the document in any case.
    pub after: bool,
    pub before: bool,
}

/// Writes every field but `_id`.
pub fn write(row: &Row, images: Images, event: &mut Writer) {
    let operation = match (row.operation, row.before, row.after) {
        (Some(operation), ..) => operation,
        (_, None, _) => "insert",
        (_, _, None) => "delete",
        _ if row.paths.is_some() => "update",
        _ => "replace",
    };
    let time_micros = row.place.time_micros();
    event.put("operationType", operation).put("clusterTime", Value::new(Kind::Timestamp, &timestamp(time_micros)));
    event.put("wallTime", ValueBuf::date((time_micros / 1000) as i64));
    row.after.filter(|_| images.after || operation != "update").map(|after| event.put("fullDocument", after));
    put_namespace("ns", row.namespace, event);
    row.to.inspect(|to| put_namespace("to", to, event));
    row.key.map(|key| event.put("documentKey", key));
    if let (Some(before), Some(after), Some(paths)) = (row.before, row.after, row.paths) {
        describe(before, after, paths, event.open_doc("updateDescription"));
        event.close();
    }
    row.before.filter(|_| images.before).map(|before| event.put("fullDocumentBeforeChange", before));
}

fn put_namespace(name: &str, namespace: &str, event: &mut Writer) {
    match namespace.split_once('.') {
        Some((database, collection)) => event.open_doc(name).put("db", database).put("coll", collection).close(),
        None => event.open_doc(name).put("db", namespace).close(),
    };
}
