//! `$nearest`: a nearest search by plain numeric fields, around one point or many, as the start of a pipeline.

use stipple_document::{Doc, Key, Path, Result, Value, Writer, bail};
use stipple_geo::Position;

use super::put::set_both;
use super::stage::Stage;
use crate::coordinates::{Named, options};
use crate::{Filter, Scope};

const POINTS_MAX: usize = 100_000;

const OWNER: &str = "$nearest";

#[derive(Debug)]
pub struct Nearby {
    /// Two or three.
    pub fields: Vec<Path>,
    /// At least one. With two fields, their heights are zero.
    pub points: Vec<Position>,
    /// For each point.
    pub count: Option<usize>,
    /// Inclusive, and the greatest finite number if none was given.
    pub radius: f64,
    distance_field: Option<Path>,
    index_field: Option<Path>,
}

impl Nearby {
    pub(super) fn parse(given: Value, scope: &Scope) -> Result<(Filter, Nearby)> {
        const NAMES: [&str; 7] = ["to", "count", "radius", "query", "fields", "distanceField", "indexField"];
        let given = options(OWNER, given, NAMES)?;
        let [to, count, radius, query, fields, distance_field, index_field] =
            std::array::from_fn(|at| Named::new(OWNER, NAMES[at], given[at]));
        let is_list = to.given.and_then(|to| to.as_array()?.values().next()?.as_array()).is_some();
        let listed = if is_list { to.elements("points", POINTS_MAX)? } else { vec![to] };
        let axes = listed[0].position()?.1;
        let alike = |point: Named| match point.position()? {
            (position, own) if own == axes => Ok(position),
            _ => bail!(BadValue, "'to' of $nearest mixes points of two and three coordinates"),
        };
        if count.given.or(radius.given).is_none() {
            bail!(BadValue, "$nearest needs a 'count', a 'radius' or both");
        }
        let nearby = Nearby {
            fields: fields.fields(axes)?,
            points: listed.into_iter().map(alike).collect::<Result<_>>()?,
            count: count.optional(Named::count)?,
            radius: radius.optional(Named::length)?.unwrap_or(f64::MAX),
            distance_field: distance_field.optional(Named::path)?,
            index_field: index_field.optional(Named::path)?,
        };
        if let (Some(distance), Some(index)) = (&nearby.distance_field, &nearby.index_field)
            && distance.parts().zip(index.parts()).all(|(left, right)| left == right)
        {
            bail!(BadValue, "'distanceField' and 'indexField' of $nearest overlap: '{distance}' and '{index}'");
        }
        let filter = query.optional(|query| Filter::parse(query.read("a filter", Value::as_doc)?, scope))?;
        Ok((filter.unwrap_or(Filter::ALL), nearby))
    }

    /// The stage that holds the neighbours from all shards to the count.
    pub(super) fn limit(&self) -> Option<Stage> {
        self.count.map(if self.points.len() == 1 { Stage::Limit } else { Stage::LimitEach })
    }

    /// The key for the merge, given that of the order among one point's neighbours.
    #[inline]
    pub(super) fn key(&self, point: u32, nearness: Key) -> Key {
        if self.points.len() == 1 { nearness } else { Key::from_bytes(&[&point.to_be_bytes(), &nearness[..]].concat()) }
    }

    /// The point that a key is of, if there are several.
    #[inline]
    pub(super) fn point_of(key: &[u8]) -> u32 {
        u32::from_be_bytes(*key.first_chunk().expect("the key starts with its point"))
    }

    /// Appends one result to `out`.
    #[inline]
    pub(super) fn report(&self, point: u32, distance: f64, doc: Doc, out: &mut Vec<u8>) {
        let mut result = Writer::after(std::mem::take(out));
        let distance = self.distance_field.as_ref().map(|path| (path, distance));
        set_both(doc, distance, self.index_field.as_ref().map(|path| (path, point as i32)), &mut result);
        *out = result.into_buffer();
    }
}
