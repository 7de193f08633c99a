//! The documents nearest to a point, each with its distance.

use stipple_document::{Code, Doc, DocBuf, Kind, Result, Value, ValueBuf, Writer, bail};

use super::catalog::field;
use super::reads::aggregation;
use crate::call::{Call, missing, pass_on};
use crate::json;
use crate::reply::Response;
use crate::results::Format;

const LIMIT_DEFAULT: i32 = 10;
/// Few documents have a field of this name, which it would hide.
const DISTANCE_FIELD_DEFAULT: &str = "_distance";
/// As under a `2dsphere` index.
const METRES_PER_RADIAN: f64 = 6_378_100.0;
#[rustfmt::skip]
const OPTIONS: [&str; 10] = [
    "near", "limit", "filter", "projection", "minDistance", "maxDistance", "key", "spherical", "distanceField", "maxTimeMS",
];

pub async fn nearest(mut call: Call) -> Result<Response> {
    let format = Format::of(&mut call)?;
    let options = call.options(&OPTIONS).await?;
    let options = options.as_doc();
    let near = centre(options.get("near").ok_or_else(|| missing("near"))?)?;
    let is_bare_pair = near.as_value().kind == Kind::Array && options.get("spherical").is_none();
    let mut point = Writer::new();
    point.put("type", "Point").put("coordinates", &near);
    let point = point.finish();
    let on_sphere = || search(&call, point.as_doc().as_value(), options, false);
    let cursor = match if is_bare_pair { index_kind(&call, options).await } else { None } {
        Some(Index::Sphere) => call.cursor(on_sphere()).await?,
        kind => match call.cursor(search(&call, near.as_value(), options, kind == Some(Index::Degrees))).await {
            // There is no `2d` index after all, so the pair is a longitude and a latitude.
            Err(error) if error.code == Code::NoQueryExecutionPlans && is_bare_pair => call.cursor(on_sphere()).await?,
            outcome => outcome?,
        },
    };
    format.answer(&call, cursor).await
}

#[derive(PartialEq)]
enum Index {
    Plane,
    /// A `2d` index whose locations are projected from a survey's coordinates, as a cloud's are.
    Degrees,
    /// Any but a `2d` index.
    Sphere,
}

/// Unknown for a view, and for a user who may not list indexes.
async fn index_kind(call: &Call, options: Doc<'_>) -> Option<Index> {
    let indexes = call.cursor(call.command("listIndexes")).await.ok()?.collect().await.ok()?;
    let key = options.get("key").and_then(Value::as_str);
    let is_2d = |index: &&DocBuf| {
        let first = field(index, "key").as_doc().and_then(|fields| fields.fields().next());
        first.is_some_and(|(name, kind)| kind.as_str() == Some("2d") && key.is_none_or(|key| key == name))
    };
    let projection = |index| field(index, "coordinates").as_doc()?.get("projection");
    Some(indexes.iter().find(is_2d).map_or(Index::Sphere, |it| projection(it).map_or(Index::Plane, |_| Index::Degrees)))
}

/// A query string may have a pair as `x,y`.
fn centre(given: Value) -> Result<ValueBuf> {
    let listed = given.as_str().and_then(|text| json::read("'near'", format!("[{text}]").as_bytes()).ok());
    let near = listed.unwrap_or_else(|| given.to_buf());
    if near.as_value().as_container().is_none() {
        bail!(BadValue, "'near' must be two numbers or a GeoJSON point, not {given}");
    }
    // `$geoNear` would pass over a height, and its results would be taken for neighbours in three dimensions.
    if near.as_value().as_array().is_some_and(|numbers| numbers.values().count() > 2) {
        bail!(BadValue, "'near' takes no height; for three dimensions, send $nearest to /aggregate");
    }
    Ok(near)
}

/// `in_metres` is for a pair in degrees under a `2d` index, which itself measures the sphere in radians.
fn search(call: &Call, near: Value, options: Doc, in_metres: bool) -> Writer {
    let or = |name: &str, default: ValueBuf| options.get(name).map_or(default, Value::to_buf);
    let mut command = aggregation(call);
    pass_on(options, &["maxTimeMS"], &mut command);
    command.open_array("pipeline").push_doc().open_doc("$geoNear").put("near", near);
    command.put("distanceField", or("distanceField", DISTANCE_FIELD_DEFAULT.into()));
    options.get("filter").into_iter().for_each(|filter| _ = command.put("query", filter));
    pass_on(options, &["key", "spherical"], &mut command);
    for (name, bound) in options.fields().filter(|(name, _)| ["minDistance", "maxDistance"].contains(name)) {
        match bound.to_f64().filter(|_| in_metres) {
            Some(metres) => command.put(name, metres / METRES_PER_RADIAN),
            None => command.put(name, bound),
        };
    }
    if in_metres {
        command.put("spherical", true).put("distanceMultiplier", METRES_PER_RADIAN);
    }
    command.close().close().push_doc().put("$limit", or("limit", LIMIT_DEFAULT.into())).close();
    options.get("projection").into_iter().for_each(|fields| _ = command.push_doc().put("$project", fields).close());
    command.close();
    command
}
