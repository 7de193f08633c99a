//! The documents nearest to a point, each with its distance.

use stipple_document::{Code, Doc, Kind, Result, Value, ValueBuf, Writer, bail};

use super::reads::aggregation;
use crate::call::{Call, missing, pass_on};
use crate::json;
use crate::reply::Response;
use crate::results::Format;

const LIMIT_DEFAULT: i32 = 10;
const DISTANCE_FIELD_DEFAULT: &str = "distance";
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
    let cursor = match call.cursor(search(&call, near.as_value(), options)).await {
        // There is no `2d` index, so the pair is a longitude and a latitude, and distances are in metres.
        Err(error) if error.code == Code::NoQueryExecutionPlans && is_bare_pair => {
            let mut point = Writer::new();
            point.put("type", "Point").put("coordinates", &near);
            call.cursor(search(&call, point.finish().as_doc().as_value(), options)).await?
        }
        outcome => outcome?,
    };
    format.answer(&call, cursor).await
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

fn search(call: &Call, near: Value, options: Doc) -> Writer {
    let or = |name: &str, default: ValueBuf| options.get(name).map_or(default, Value::to_buf);
    let mut command = aggregation(call);
    pass_on(options, &["maxTimeMS"], &mut command);
    command.open_array("pipeline").push_doc().open_doc("$geoNear").put("near", near);
    command.put("distanceField", or("distanceField", DISTANCE_FIELD_DEFAULT.into()));
    options.get("filter").into_iter().for_each(|filter| _ = command.put("query", filter));
    pass_on(options, &["minDistance", "maxDistance", "key", "spherical"], &mut command);
    command.close().close().push_doc().put("$limit", or("limit", LIMIT_DEFAULT.into())).close();
    options.get("projection").into_iter().for_each(|fields| _ = command.push_doc().put("$project", fields).close());
    command.close();
    command
}
