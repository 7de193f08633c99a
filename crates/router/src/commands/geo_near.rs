//! `geoNear`, the classic command, which answers in one document.

use stipple_document::{DOCUMENT_BYTES_MAX, Docs, Result, Writer};

use super::{Command, command, number, too_large};
use crate::read::Read;
use crate::request::Request;

pub static GEO_NEAR: Command = command!(
    "geoNear", Plain, geo_near, Collection(Find),
    ["near", "num", "limit", "query", "spherical", "minDistance", "maxDistance", "distanceMultiplier", "includeLocs", "key"],
    lacks "collation", "uniqueDocs",
);

async fn geo_near(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (namespace, clock) = (request.namespace()?, &request.router.host.clock);
    let begun = clock.monotonic();
    let results = Read::of(request)?.collect(request.router, &namespace, DOCUMENT_BYTES_MAX).await?;
    if results.len() > DOCUMENT_BYTES_MAX {
        return Err(too_large("geoNear"));
    }
    let (mut count, mut distance_sum, mut distance_max) = (0, 0.0, 0.0);
    reply.put("ns", namespace.as_str()).open_array("results");
    for result in Docs::trusted(&results) {
        let distance = result.get("dis").and_then(|distance| distance.to_f64()).expect("a result has a distance");
        (count, distance_sum, distance_max) = (count + 1, distance_sum + distance, distance.max(distance_max));
        reply.push(result);
    }
    reply.close().open_doc("stats").put("objectsLoaded", number(count));
    reply.put("avgDistance", distance_sum / count.max(1) as f64).put("maxDistance", distance_max);
    reply.put("time", number((clock.monotonic() - begun).as_millis() as u64)).close();
    Ok(())
}
