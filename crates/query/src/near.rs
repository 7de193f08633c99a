//! What a nearest search asks for, as `$near`, `$nearSphere` and both forms of `geoNear` state it, and the index that
//! serves it.

use stipple_document::geojson::{self, GeoJson};
use stipple_document::{Doc, GeoKind, IndexSpec, Path, Result, Value, bail, location};
use stipple_geo::{Metric, Origin, Point, Region};
use stipple_store::{Choice, Table};

use crate::filter::Test;
use crate::filter::geo::{exact_pair, is_legacy};
use crate::{Filter, Scope};

/// The radius that MongoDB gives the Earth.
const EARTH_RADIUS_METRES: f64 = 6_378_100.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Near {
    /// The field that the query names. Without one, the collection's geo index decides.
    pub path: Option<Path>,
    /// On the globe if the metric is spherical.
    pub center: Point,
    pub metric: Metric,
    /// Whether the centre was GeoJSON. The request and its results then speak of metres.
    pub is_in_metres: bool,
    /// Both bounds are inclusive, and in radians on the sphere.
    pub distance_min: f64,
    pub distance_max: f64,
}

impl Near {
    pub(crate) fn is_operator(name: &[u8]) -> bool {
        matches!(name, b"$near" | b"$nearSphere" | b"$geoNear")
    }

    /// Reads a GeoJSON point, `[x, y]` or `[x, y, distance_max]`.
    pub(crate) fn around(given: Value, is_spherical: bool) -> Result<Near> {
        let mut rest = given.as_container().unwrap_or(Doc::EMPTY).values().skip(2).map(Value::to_f64);
        let (center, is_in_metres, distance_max) =
            match (given.as_doc(), location::pair(given), rest.next(), rest.next()) {
                (Some(doc), ..) if !is_legacy(given) => (GeoJson::of(doc).point()?, true, None),
                (_, Some(center), Some(Some(distance @ 0.0..)), None) => (center, false, Some(distance)),
                (_, Some(_), Some(Some(_)), None) => {
                    bail!(18522, "the greatest distance in {given} cannot be negative")
                }
                _ if let Some(center) = exact_pair(given) => (center, false, None),
                _ => bail!(BadValue, "a nearest search needs a GeoJSON point or a pair of finite numbers, not {given}"),
            };
        let (center, metric) = match is_spherical || is_in_metres {
            true => (geojson::on_globe(center)?, Metric::Spherical),
            false => (center, Metric::Flat),
        };
        let near = Near { path: None, center, metric, is_in_metres, distance_min: 0.0, distance_max: f64::INFINITY };
        Ok(near.between(None, distance_max))
    }

    /// Takes bounds in the request's unit, and keeps the last distances that pass MongoDB's comparisons with them.
    ///
    /// On the sphere it compares metres. On the plane it adds the bound to a coordinate if the point is level with the
    /// centre, so that 1.1 is within 0.1 of 1.
    pub(crate) fn between(mut self, min: Option<f64>, max: Option<f64>) -> Near {
        let Near { center, metric, is_in_metres, .. } = self;
        let convert = |given: f64, outwards: fn(f64) -> f64, passes: fn(&f64, &f64) -> bool| {
            if metric == Metric::Flat {
                let reaches = [center.x, center.y, -center.x, -center.y].map(|from| from + given - from);
                return reaches.into_iter().fold(given, |last, reach| if passes(&last, &reach) { reach } else { last });
            }
            let metres = if is_in_metres { given } else { given * EARTH_RADIUS_METRES };
            let radians = metres / EARTH_RADIUS_METRES;
            let around = [outwards(outwards(radians)), outwards(radians), radians, -outwards(-radians)];
            around.into_iter().find(|radians| passes(&(radians * EARTH_RADIUS_METRES), &metres)).unwrap_or(radians)
        };
        self.distance_min = min.map_or(self.distance_min, |min| convert(min, f64::next_down, f64::ge).abs());
        self.distance_max = max.map_or(self.distance_max, |max| convert(max, f64::next_up, f64::le).abs());
        self
    }

    /// A distance of the search in the request's unit. Radians go by way of metres, which rounds them as in MongoDB.
    #[inline]
    pub(crate) fn reported(&self, distance: f64) -> f64 {
        match self.metric {
            Metric::Flat => distance,
            Metric::Spherical if self.is_in_metres => distance * EARTH_RADIUS_METRES,
            Metric::Spherical => distance * EARTH_RADIUS_METRES / EARTH_RADIUS_METRES,
        }
    }

    /// Reads `{$near: point, $minDistance, $maxDistance}` or `{$near: {$geometry, $minDistance, $maxDistance}}`.
    pub(crate) fn parse_operator(path: &str, given: Doc) -> Result<Near> {
        let (mut near, mut wrapped, mut min, mut max) = (None, None, None, None);
        for (name, value) in given.fields() {
            match (name, value.to_f64()) {
                _ if Near::is_operator(name.as_bytes()) => {
                    match value.as_doc().filter(|it| it.get("$geometry").is_some_and(|it| !it.kind.is_number())) {
                        Some(inner) => wrapped = Some(inner),
                        None => near = Some(Near::around(value, name == "$nearSphere")?),
                    }
                }
                ("$minDistance", Some(distance @ 0.0..)) => min = Some(distance),
                ("$maxDistance", Some(distance @ 0.0..)) => max = Some(distance),
                ("$minDistance", None) => bail!(16893, "$minDistance must be a number, not {value}"),
                ("$minDistance", _) => bail!(16894, "$minDistance cannot be {value}"),
                ("$maxDistance", None) => bail!(16895, "$maxDistance must be a number, not {value}"),
                ("$maxDistance", _) => bail!(16896, "$maxDistance cannot be {value}"),
                ("$uniqueDocs", _) => {}
                _ => bail!(34413, "{name} cannot be used beside $near or $nearSphere"),
            }
        }
        let near = match (near, wrapped) {
            (Some(near), _) => near.between(min, max),
            (None, Some(inner)) if given.iter().nth(1).is_none() => Near::parse_wrapped(inner)?,
            _ => {
                bail!(BadValue, "nothing can follow a $near with $geometry: $minDistance and $maxDistance go inside it")
            }
        };
        Ok(Near { path: Some(Path::new(path)), ..near })
    }

    fn parse_wrapped(given: Doc) -> Result<Near> {
        let (mut near, mut min, mut max) = (None, None, None);
        for (name, value) in given.fields() {
            match (name, value.to_f64()) {
                ("$geometry", _) if !is_legacy(value) => near = Some(Near::around(value, true)?),
                ("$geometry", _) => bail!(BadValue, "the $geometry of $near must be a GeoJSON point, not {value}"),
                ("$minDistance", Some(distance @ 0.0..=f64::MAX)) => min = Some(distance),
                ("$maxDistance", Some(distance @ 0.0..=f64::MAX)) => max = Some(distance),
                ("$minDistance" | "$maxDistance", _) => {
                    bail!(BadValue, "{name} must be a finite number that is not negative, not {value}")
                }
                _ => bail!(BadValue, "{name} cannot be used beside the $geometry of $near"),
            }
        }
        Ok(near.expect("the caller found $geometry").between(min, max))
    }

    /// The documents that a `$near` finds, in no order.
    pub(crate) fn selection(&self) -> Filter {
        let (path, center) =
            (self.path.as_ref().expect("an operator has a field"), Origin::new(self.center, self.metric));
        let reaching = |radius| Filter::Field(path.clone(), Test::Within(Region::Reaching { center, radius }));
        let too_near = (self.distance_min > 0.0).then(|| reaching(self.distance_min.next_down()));
        reaching(self.distance_max).and(too_near.map_or(Filter::ALL, |too_near| Filter::Not(too_near.into())))
    }

    /// The field to search. A `$geoNear` without `key` takes the only `2d` index, or else the only `2dsphere` one.
    pub(crate) fn field<'a>(&'a self, indexes: &'a [IndexSpec]) -> Result<&'a Path> {
        if let Some(path) = &self.path {
            return Ok(path);
        }
        for (is_flat, kind) in [(true, "2d"), (false, "2dsphere")] {
            let alike = indexes.iter().filter(|it| !it.is_hidden && (it.geo_kind == Some(GeoKind::Flat)) == is_flat);
            let mut fields = alike.filter_map(IndexSpec::geo);
            match (fields.next(), fields.next()) {
                (Some(only), None) => return Ok(&only.path),
                (Some(_), Some(_)) => {
                    bail!(IndexNotFound, "there are several {kind} indexes, so $geoNear needs a 'key'")
                }
                (None, _) => {}
            }
        }
        bail!(IndexNotFound, "$geoNear needs a 2d or 2dsphere index, and the collection has none")
    }

    /// The same search with its field named, and the index that serves it under this filter.
    pub fn resolved<'a>(&self, table: &'a Table, filter: &Filter) -> Result<(Near, &'a IndexSpec)> {
        let (path, Point { x, y }) = (self.field(table.layout().indexes())?, self.center);
        if matches!(table.choice(), Choice::NoIndex) {
            bail!(BadValue, "a nearest search needs an index, so it takes no $natural hint");
        }
        let mut fault = "it has no 2d or 2dsphere index that the query may use";
        for index in table.offered() {
            let Some(geo) = index.geo_fields().iter().find(|geo| geo.path == *path) else { continue };
            let (is_flat, first) = (index.geo_kind == Some(GeoKind::Flat), &index.fields[0].path);
            fault = match self.metric {
                _ if is_flat && self.is_in_metres => "a GeoJSON point needs a 2dsphere index",
                Metric::Flat if !is_flat => "under a 2dsphere index, give a GeoJSON point or search on the sphere",
                _ if first != path && !constrains(filter, first) => {
                    "the query has no condition on the index's first field"
                }
                _ if let Some(partial) = index.partial_filter()
                    && !filter.implies(&Filter::parse(partial, &Scope::EMPTY)?) =>
                {
                    "the index is partial, and the query does not keep to its filter"
                }
                _ if !geo.grid.contains(self.center) => {
                    bail!(16433, "point [{x:?}, {y:?}] is outside the bounds of the 2d index on '{path}'")
                }
                _ => return Ok((Near { path: Some(path.clone()), ..*self }, index)),
            };
        }
        bail!(NoQueryExecutionPlans, "unable to find index for $geoNear query on '{path}': {fault}")
    }
}

/// Whether the filter has a condition on the path that every result meets.
fn constrains(filter: &Filter, path: &Path) -> bool {
    match filter {
        Filter::And(members) => members.iter().any(|member| constrains(member, path)),
        Filter::Or(members) => members.iter().all(|member| constrains(member, path)),
        Filter::Not(inner) => constrains(inner, path),
        Filter::Field(own, _) => {
            path.as_str().strip_prefix(own.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        }
        _ => false,
    }
}
