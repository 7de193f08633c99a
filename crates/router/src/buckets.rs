//! `system.buckets.NAME`, through which `mongodump` and `mongorestore` reach a time series.
//!
//! No bucket is stored. Each reading is shown as an uncompressed bucket of its own, which MongoDB takes too, and only
//! such buckets can be written.

use bson::{Bson, bson, doc};
use bytes::Bytes;
use stipple_access::Action;
use stipple_document::{Doc, DocBuf, Docs, Result, Series, Value, Writer, bail};

use crate::Router;
use crate::namespace::Namespace;
use crate::request::Request;

/// The time series whose buckets have this name.
pub fn series_of(buckets: &Namespace) -> Option<Namespace> {
    let (database, name) = buckets.parts();
    name.strip_prefix("system.buckets.").map(|name| Namespace::unchecked(database, name))
}

/// The fields of a time series, and the seconds to which its buckets' starts are rounded down.
async fn describe(router: &Router, namespace: &Namespace) -> Result<(Series, i64)> {
    let found = router.cluster.fresh(namespace).await?;
    let options = found.as_ref().map_or(&[][..], |found| &found.routes.collection.options);
    let Some(series) = Series::of(options) else { bail!(NamespaceNotFound, "there is no time series {namespace}") };
    let option = |name| Doc::trusted(options).get(Series::OPTION)?.as_doc()?.get(name);
    let seconds = match option("granularity").and_then(Value::as_str) {
        Some("minutes") => 3600,
        Some("hours") => 86_400,
        _ => option("bucketRoundingSeconds").and_then(Value::to_i64).unwrap_or(60),
    };
    Ok((series, seconds))
}

/// The pipeline that turns the readings of a time series into buckets.
pub async fn pipeline(router: &Router, namespace: &Namespace) -> Result<DocBuf> {
    let (Series { time, meta }, seconds) = describe(router, namespace).await?;
    let name = |field: &str| bson!({"$literal": field});
    let (millis, step) = (bson!({"$toLong": {"$getField": name(time.as_str())}}), seconds * 1000);
    let start = bson!({"$subtract": [&millis, {"$mod": [{"$add": [{"$mod": [&millis, step]}, step]}, step]}]});
    let fields = meta
        .as_ref()
        .map_or(bson!("$$ROOT"), |it| bson!({"$unsetField": {"field": name(it.as_str()), "input": "$$ROOT"}}));
    let random = hexadecimal(bson!({"$multiply": [{"$rand": {}}, (1_i64 << 32)]}));
    let bucket = doc! {
        // MongoDB finds a bucket by the time in its id.
        "_id": {"$toObjectId": {"$concat": [hexadecimal(bson!({"$divide": ["$$start", 1000]})), &random, &random]}},
        "control": {
            "version": {"$literal": 1},
            "min": {"$setField": {"field": name(time.as_str()), "input": "$$fields", "value": {"$toDate": "$$start"}}},
            "max": "$$fields",
        },
        "meta": meta.map_or(bson!("$$REMOVE"), |it| bson!({"$getField": name(it.as_str())})),
        "data": {"$arrayToObject": {"$map": {
            "input": {"$objectToArray": "$$fields"},
            "in": {"k": "$$this.k", "v": {"0": "$$this.v"}},
        }}},
    };
    let stages = doc! {"0": {"$replaceWith": {"$let": {"vars": {"start": start, "fields": fields}, "in": bucket}}}};
    Ok(DocBuf::trusted(stages.to_vec().expect("no name has a null character")))
}

/// The expression for the eight digits of a number's last 32 bits.
fn hexadecimal(number: Bson) -> Bson {
    let nine_digits = bson!({"$add": [{"$bitAnd": [{"$toLong": number}, i64::from(u32::MAX)]}, (1_i64 << 32)]});
    bson!({"$substrBytes": [{"$convert": {"input": nine_digits, "to": "string", "base": 16}}, 1, 8]})
}

/// The reading in each of these buckets, if the client may insert them into the time series.
pub async fn readings(request: &Request<'_>, namespace: &Namespace, buckets: Bytes) -> Result<Bytes> {
    request.demand_write(namespace, Action::Insert)?;
    let (series, mut readings) = (describe(request.router, namespace).await?.0, Vec::new());
    for bucket in Docs::trusted(&buckets) {
        let mut reading = Writer::after(readings);
        for (name, column) in bucket.get("data").and_then(Value::as_doc).unwrap_or(Doc::EMPTY).fields() {
            let mut values = column.as_doc().unwrap_or(Doc::EMPTY).values();
            let (Some(value), None) = (values.next(), values.next()) else {
                bail!(NotImplemented, "buckets that MongoDB packed cannot be read; move {namespace} with mongoexport")
            };
            reading.put(name, value);
        }
        if let Some((field, value)) = series.meta.as_ref().zip(bucket.get("meta")) {
            reading.put(field.as_str(), value);
        }
        readings = reading.into_buffer();
    }
    Ok(readings.into())
}
