//! What a nearest search asks for, as `$near`, `$nearSphere` and both forms of `geoNear` state it.

use stipple_document::{Doc, Error, Kind, Path, Result, Value, bail, location};
use stipple_geo::{Metric, Point};

#[derive(Clone, Debug, PartialEq)]
pub struct Near {
    /// The field that the query names. Without one, the collection's 2d index decides.
    pub path: Option<Path>,
    /// Finite, and on the globe if the metric is spherical.
    pub center: Point,
    pub metric: Metric,
    /// Both bounds are inclusive.
    pub distance_min: f64,
    pub distance_max: f64,
}

impl Near {
    pub(crate) fn is_operator(name: &[u8]) -> bool {
        matches!(name, b"$near" | b"$nearSphere" | b"$geoNear")
    }

    /// Reads `[x, y]`, or `[x, y, distance_max]`.
    pub(crate) fn around(given: Value, metric: Metric) -> Result<Near> {
        let Some(center) = location::pair(given).filter(|point| point.x.is_finite() && point.y.is_finite()) else {
            if given.as_doc().is_some_and(|doc| doc.get("$geometry").or(doc.get("coordinates")).is_some()) {
                return Err(Error::unsupported("a GeoJSON point ($geometry)"));
            }
            bail!(BadValue, "a nearest search needs a pair of finite numbers, not {given}");
        };
        if metric == Metric::Spherical && !center.is_on_globe() {
            bail!(BadValue, "a spherical search needs a longitude and a latitude, not {given}");
        }
        let distance_max = match Doc::trusted(given.bytes).values().nth(2).map(Value::to_f64) {
            None => f64::INFINITY,
            Some(Some(distance @ 0.0..)) => distance,
            Some(_) => bail!(BadValue, "the greatest distance in {given} must be a number that is not negative"),
        };
        Ok(Near { path: None, center, metric, distance_min: 0.0, distance_max })
    }

    /// Reads `{$near: [x, y], $minDistance, $maxDistance}`, which is known to hold an operator.
    pub(crate) fn parse_operator(path: &str, given: Doc) -> Result<Near> {
        let (operator, center) = given.iter().find(|(name, _)| Near::is_operator(name)).expect("the caller found one");
        let metric = if operator == b"$nearSphere" { Metric::Spherical } else { Metric::Flat };
        let mut near = Near { path: Some(Path::new(path)), ..Near::around(center, metric)? };
        for (name, value) in given.fields().filter(|(name, _)| name.as_bytes() != operator) {
            match (name, value.to_f64()) {
                ("$minDistance", Some(distance @ 0.0..)) => near.distance_min = distance,
                ("$maxDistance", Some(distance @ 0.0..)) => near.distance_max = distance,
                ("$minDistance", None) => bail!(16893, "$minDistance must be a number, not {value}"),
                ("$minDistance", _) => bail!(16894, "$minDistance cannot be {value}"),
                ("$maxDistance", None) => bail!(16895, "$maxDistance must be a number, not {value}"),
                ("$maxDistance", _) => bail!(16896, "$maxDistance cannot be {value}"),
                _ => bail!(34413, "{name} cannot be used beside $near or $nearSphere"),
            }
        }
        Ok(near)
    }

    /// Reads the options that the `$geoNear` stage and the `geoNear` command share.
    pub(crate) fn parse_options(options: Doc) -> Result<Near> {
        let (mut center, mut metric, mut path, mut distance_min, mut distance_max) =
            (None, Metric::Flat, None, None, None);
        for (name, value) in options {
            match name {
                b"near" => center = Some(value),
                b"spherical" if value.is_truthy() => metric = Metric::Spherical,
                b"minDistance" => distance_min = Some(non_negative("minDistance", value)?),
                b"maxDistance" => distance_max = Some(non_negative("maxDistance", value)?),
                b"key" => match value.as_str() {
                    Some("") => bail!(BadValue, "the 'key' of $geoNear cannot be empty"),
                    Some(key) => path = Some(Path::new(key)),
                    None => bail!(TypeMismatch, "the 'key' of $geoNear must be a string, not {value}"),
                },
                _ => {}
            }
        }
        let near = match center {
            None => bail!(5860400, "$geoNear needs a 'near' point"),
            Some(center) if matches!(center.kind, Kind::Array | Kind::Document) => Near::around(center, metric)?,
            Some(center) => bail!(5860401, "the 'near' of $geoNear must be a pair of numbers, not {center}"),
        };
        let (distance_min, distance_max) = (distance_min.unwrap_or(0.0), distance_max.unwrap_or(near.distance_max));
        Ok(Near { path, distance_min, distance_max, ..near })
    }
}

pub(crate) fn non_negative(option: &str, value: Value) -> Result<f64> {
    match value.to_f64() {
        Some(number @ 0.0..) => Ok(number),
        Some(_) => bail!(BadValue, "{option} cannot be {value}: it must be zero or more"),
        None => bail!(TypeMismatch, "{option} must be a number, not {value}"),
    }
}
