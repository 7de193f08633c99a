//! The columns of a new table, from a sample of the collection and from its indexes.

use stipple_document::{Doc, Kind, Lookup, Path, Value, Writer};

use super::connect::NAME_BYTES_MAX;
use super::rows::Column;
use crate::Result;
use crate::convert::Type;
use crate::fields::{Field, REST, SHARD_KEY};
use crate::geometry::{self, LONGITUDE_LATITUDE, Position, Shape};
use crate::offset::Offset;
use crate::source::Source;

const SAMPLE_DOCUMENTS: i32 = 1000;
/// More could make a row too large for a page.
const FOUND_COLUMNS_MAX: usize = 200;
const TAKEN_NAMES: [&str; 8] = [SHARD_KEY, REST, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];
/// The field that `stipple load` gives every point.
const LOCATION: &str = "Loc";
const PLAIN_TYPES: [Type; 8] =
    [Type::Bigint, Type::Double, Type::Numeric, Type::Boolean, Type::Text, Type::Timestamp, Type::Uuid, Type::Bytea];

/// What a geo index says of its field.
#[derive(Clone, Copy)]
struct Indexed {
    is_flat: bool,
    srid: i32,
}

/// Adds to the plan the fields that `*` finds, and gives a column for each field of the plan.
pub async fn columns(source: &Source, Offset { plan, position }: &mut Offset) -> Result<Vec<Column>> {
    let mut sample = source.sample(plan.filter.as_doc(), Doc::EMPTY, SAMPLE_DOCUMENTS).await?;
    if sample.documents().next().is_none() {
        sample = source.sample(Doc::EMPTY, Doc::EMPTY, SAMPLE_DOCUMENTS).await?;
    }
    let indexes = source.indexes().await?;
    let indexed: Vec<_> = indexes.documents().flat_map(geo_fields).collect();
    if plan.fields.has_rest {
        let names = sample.documents().flat_map(|it| it.iter().filter_map(|(name, _)| str::from_utf8(name).ok()));
        for name in names.chain(indexed.iter().map(|(path, _)| *path)) {
            let is_taken = plan.fields.named.iter().any(|field| field.name == name || field.path.as_str() == name);
            let is_new = !is_taken && plan.found.len() < FOUND_COLUMNS_MAX && !plan.found.iter().any(|it| it == name);
            let is_plain = Path::new(name).is_plain() && !name.contains('.') && name.len() <= NAME_BYTES_MAX;
            if is_new && is_plain && !TAKEN_NAMES.contains(&name) {
                plan.found.push(name.to_owned());
            }
        }
    }
    if sample.documents().next().is_none() {
        tracing::warn!("{} is empty, so the fields that --fields gives no type become jsonb", plan.origin.namespace);
    }

    let mut columns = Vec::new();
    for field in plan.columns() {
        let rare;
        let mut values = values_in(sample.documents(), &field.path);
        if columns.is_empty() {
            // The least and the greatest `_id` tell whether the types are mixed.
            values.extend(position.pending.iter().flat_map(|ids| [ids.next.as_value(), ids.last.as_value()]));
            // Where there is none yet, they are what drivers will make.
            plan.has_object_ids = values.is_empty() || values.iter().any(|id| id.kind == Kind::ObjectId);
            let is_mixed = plan.has_object_ids && values.iter().any(|id| id.kind != Kind::ObjectId);
            columns.push(Column::of(field.wanted.unwrap_or(if is_mixed { Type::Json } else { plain(&values) })));
            continue;
        }
        if values.is_empty() {
            let mut present = Writer::new();
            present.open_doc(field.path.as_str()).put("$ne", Value::NULL).close();
            rare = source.sample(Doc::EMPTY, present.finish().as_doc(), SAMPLE_DOCUMENTS).await?;
            values = values_in(rare.documents(), &field.path);
        }
        if values.is_empty() && sample.documents().next().is_some() && plan.fields.named.contains(&field) {
            tracing::warn!("no document of {} has a value for {} yet", plan.origin.namespace, field.path);
        }
        let index = indexed.iter().find(|(path, _)| *path == field.path.as_str()).map(|(_, index)| *index);
        columns.push(column(&field, &values, index));
    }
    Ok(columns)
}

fn values_in<'a>(documents: impl Iterator<Item = Doc<'a>>, path: &Path) -> Vec<Value<'a>> {
    let found = |document| match path.lookup(document) {
        Lookup::Found(value) if value.kind != Kind::Null => Some(value),
        _ => None,
    };
    documents.filter_map(found).collect()
}

fn geo_fields(index: Doc<'_>) -> impl Iterator<Item = (&str, Indexed)> {
    let bound = |name| index.get(name).and_then(Value::to_f64);
    // `stipple load` gives wider bounds to a cloud whose coordinate system is unknown.
    let is_globe = bound("min").is_none_or(|min| min == -180.0) && bound("max").is_none_or(|max| max == 180.0);
    let key = index.get("key").and_then(Value::as_doc).unwrap_or(Doc::EMPTY);
    key.fields().filter_map(move |(path, form)| match form.as_str()? {
        "2d" => Some((path, Indexed { is_flat: true, srid: if is_globe { LONGITUDE_LATITUDE } else { 0 } })),
        "2dsphere" => Some((path, Indexed { is_flat: false, srid: LONGITUDE_LATITUDE })),
        _ => None,
    })
}

fn column(field: &Field, values: &[Value], index: Option<Indexed>) -> Column {
    let is_geojson = !values.is_empty() && values.iter().all(|value| geometry::is_geojson(*value));
    let is_location = index.is_some() || is_geojson || field.path.as_str() == LOCATION;
    match field.wanted {
        Some(kind @ (Type::Point | Type::Geometry)) => Column { kind, shape: shape(kind, values, index), bound: None },
        Some(kind) => Column::of(kind),
        None if is_location && values.iter().all(|value| Shape::of(*value).is_some()) => {
            let are_points = values.iter().all(|value| Position::of_point(*value).is_some());
            let may_be_any = values.is_empty() && index.is_some_and(|index| !index.is_flat);
            let kind = if are_points && !may_be_any { Type::Point } else { Type::Geometry };
            Column { kind, shape: shape(kind, values, index), bound: None }
        }
        None => Column::of(plain(values)),
    }
}

/// There is none for geometries of which only some have heights.
fn shape(kind: Type, values: &[Value], index: Option<Indexed>) -> Option<Shape> {
    let shapes: Vec<_> = values.iter().filter_map(|value| Shape::of(*value)).collect();
    let has_z = shapes.iter().any(|shape| shape.has_z);
    let is_off_globe = |Position([x, y], _)| x.abs() > 180.0 || y.abs() > 90.0;
    let srid = match index {
        _ if values.iter().filter_map(|value| Position::of_point(*value)).any(is_off_globe) => 0,
        Some(index) => index.srid,
        None => LONGITUDE_LATITUDE,
    };
    let kind = if kind == Type::Point { geometry::POINT } else { geometry::ANY };
    shapes.iter().all(|shape| shape.has_z == has_z).then_some(Shape { kind, has_z, srid })
}

/// The first type that takes all the values. A number's own type counts, since its later values are unknown.
fn plain(values: &[Value]) -> Type {
    let has = |kind| values.iter().any(|value| value.kind == kind);
    let fits = |kind: &Type| match kind {
        Type::Bigint if has(Kind::Double) => false,
        Type::Bigint | Type::Double if has(Kind::Decimal) => false,
        _ => !values.is_empty() && values.iter().all(|value| kind.convert(*value).is_ok()),
    };
    PLAIN_TYPES.into_iter().find(fits).unwrap_or(Type::Json)
}

#[cfg(test)]
mod tests {
    use bson::{RawBson, rawbson, rawdoc};

    use super::*;

    fn sql(field: &str, values: RawBson, index: Option<Indexed>) -> String {
        let holder = rawdoc! {"values": values};
        let values: Vec<_> =
            Doc::trusted(holder.as_bytes()).get("values").unwrap().as_array().unwrap().values().collect();
        column(&field.parse::<crate::Fields>().unwrap().named[1], &values, index).sql("geometry")
    }

    #[test]
    fn a_column_takes_every_value_of_its_sample() {
        let line = rawbson!({"type": "LineString", "coordinates": [[0, 0], [1, 1]]});
        let (unknown, sphere) = (Indexed { is_flat: true, srid: 0 }, Indexed { is_flat: false, srid: 4326 });
        for (field, values, index, expected) in [
            ("n", rawbson!([1, 2i64]), None, "int8"),
            ("n", rawbson!([1, 2.0]), None, "float8"),
            ("n", rawbson!([i64::MAX, 0.5]), None, "numeric"),
            ("n", rawbson!([1, "1"]), None, "jsonb"),
            ("n", rawbson!([]), None, "jsonb"),
            ("n:real", rawbson!([1]), None, "float4"),
            ("pair", rawbson!([[1, 2]]), None, "jsonb"),
            ("pair:point", rawbson!([[1, 2, 3]]), None, "geometry(PointZ,4326)"),
            ("Loc", rawbson!([[1, 2]]), None, "geometry(Point,4326)"),
            ("Loc", rawbson!([[1, 2], [484_000, 6_632_000]]), None, "geometry(Point,0)"),
            ("Loc", rawbson!([[1, 2], [1, 2, 3]]), None, "geometry"),
            ("Loc", rawbson!(["Lyon"]), None, "text"),
            ("at", rawbson!([[1, 2]]), Some(unknown), "geometry(Point,0)"),
            ("at", rawbson!([[[1, 2], [3, 4]]]), Some(unknown), "jsonb"),
            ("at", rawbson!([]), Some(sphere), "geometry(Geometry,4326)"),
            ("road", rawbson!([line]), None, "geometry(Geometry,4326)"),
        ] {
            assert_eq!(sql(field, values.clone(), index), expected, "{field} {values:?}");
        }
    }
}
