//! A nearest search as the start of a pipeline, and how each form of it reports distances.

use stipple_document::{Code, DOCUMENT_DEPTH_MAX, Doc, Error, Path, Result, Value, ValueBuf, Writer, bail, location};
use stipple_geo::Origin;
use stipple_store::Table;

use super::put::set_both;
use crate::expr::meta;
use crate::scan::Neighbour;
use crate::{Expr, Filter, Near, Scope, field_path};

const KEY_PARTS_MAX: usize = 180;

/// Options of the stage that MongoDB once had, with the code and the advice for each.
const WITHDRAWN: [(&str, i32, &str); 4] = [
    ("collation", 40227, "give it to the whole command"),
    ("limit", 50858, "follow the stage with $limit"),
    ("num", 50857, "follow the stage with $limit"),
    ("start", 50856, "use 'minDistance'"),
];

/// The options that the stage and the command share, found in one pass.
#[derive(Default)]
struct Options<'a> {
    near: Option<Value<'a>>,
    distance_field: Option<Value<'a>>,
    max_distance: Option<Value<'a>>,
    min_distance: Option<Value<'a>>,
    multiplier: Option<Value<'a>>,
    query: Option<Value<'a>>,
    spherical: Option<Value<'a>>,
    include_locations: Option<Value<'a>>,
    key: Option<Value<'a>>,
    unknown: Option<&'a [u8]>,
}

#[derive(Debug)]
pub(super) struct Search {
    pub near: Near,
    multiplier: f64,
    report: Report,
    /// Whether each result ends with [`meta::NOTES`].
    takes_notes: bool,
}

#[derive(Debug)]
enum Report {
    /// `$near` in a filter gives the documents as they are.
    Nothing,
    /// The `$geoNear` stage sets fields of each document.
    Fields { distance: Option<Path>, location: Option<Path> },
    /// The `geoNear` command wraps each document.
    Wrapped { location: bool },
}

impl Search {
    pub fn plain(near: Near) -> Search {
        Search { near, multiplier: 1.0, report: Report::Nothing, takes_notes: false }
    }

    pub fn parse_stage(given: Value, scope: &Scope) -> Result<(Filter, Search)> {
        let Some(given) = given.as_container() else { bail!(10065, "$geoNear needs a document, not {given}") };
        let options = Options::of(given);
        if options.unknown.is_some()
            && let Some((name, code, advice)) = WITHDRAWN.iter().find(|(name, ..)| given.get(name).is_some())
        {
            return Err(Error::new(Code(*code), format!("$geoNear has no '{name}': {advice}")));
        }
        let field = |option, given: Option<Value>, code| match given.map(|it| path(option, it, code)).transpose()? {
            Some(path) if path.parts().count() >= DOCUMENT_DEPTH_MAX => {
                bail!(5984700, "the '{option}' of $geoNear must have fewer than {DOCUMENT_DEPTH_MAX} parts")
            }
            path => Ok::<_, Error>(path),
        };
        let center = options.center()?;
        let distance = field("distanceField", options.distance_field, Code(16606))?;
        let location = field("includeLocs", options.include_locations, Code(16607))?;
        options.search(center, Report::Fields { distance, location }, scope)
    }

    pub fn parse_command(command: Doc, scope: &Scope) -> Result<(Filter, Search)> {
        // The router checks the command's other fields.
        let options = Options { unknown: None, ..Options::of(command) };
        let location = options.include_locations.is_some_and(Value::is_truthy);
        options.search(options.center()?, Report::Wrapped { location }, scope)
    }

    /// Has the search note what `$meta` may ask for, and gives the scope in which it can.
    pub fn take_notes(&mut self, scope: &Scope) -> Scope {
        self.takes_notes = true;
        scope.with_constants([(meta::NOTES, None)])
    }

    pub fn is_geo_near(&self) -> bool {
        !matches!(self.report, Report::Nothing)
    }

    /// Appends one result to `out`.
    #[inline]
    pub fn report(&self, neighbour: &Neighbour, table: &Table, out: &mut Vec<u8>) {
        let unscaled = self.near.reported(neighbour.distance);
        let (doc, distance) = (neighbour.doc, unscaled * self.multiplier);
        let location = || stored_location(&self.near, doc, table);
        let mut result = Writer::after(std::mem::take(out));
        match &self.report {
            Report::Nothing => _ = result.elements(doc.body()),
            Report::Fields { distance: first, location: second } => {
                let (first, second) =
                    (first.as_ref().map(|path| (path, distance)), second.as_ref().map(|path| (path, location())));
                set_both(doc, first, second, &mut result);
            }
            Report::Wrapped { location: false } => _ = result.put("dis", distance).put("obj", doc),
            Report::Wrapped { location: true } => {
                _ = result.put("dis", distance).put("loc", location()).put("obj", doc)
            }
        }
        if self.takes_notes {
            result.open_doc(meta::NOTES).put(meta::NOTED[0], unscaled).put(meta::NOTED[1], location()).close();
        }
        *out = result.into_buffer();
    }
}

impl<'a> Options<'a> {
    fn of(given: Doc<'a>) -> Options<'a> {
        let mut options = Options::default();
        for (name, value) in given {
            let option = match name {
                b"near" => &mut options.near,
                b"distanceField" => &mut options.distance_field,
                b"maxDistance" => &mut options.max_distance,
                b"minDistance" => &mut options.min_distance,
                b"distanceMultiplier" => &mut options.multiplier,
                b"query" => &mut options.query,
                b"spherical" => &mut options.spherical,
                b"includeLocs" => &mut options.include_locations,
                b"key" => &mut options.key,
                _ => {
                    options.unknown = options.unknown.or((name != b"uniqueDocs").then_some(name));
                    continue;
                }
            };
            option.get_or_insert(value);
        }
        options
    }

    fn center(&self) -> Result<Value<'a>> {
        self.near.ok_or_else(|| Error::new(Code(5860400), "$geoNear needs a 'near' point"))
    }

    fn search(&self, center: Value, report: Report, scope: &Scope) -> Result<(Filter, Search)> {
        if self.key.and_then(Value::as_str) == Some("") {
            bail!(BadValue, "the 'key' of $geoNear cannot be empty");
        }
        let path = self.key.map(|given| path("key", given, Code::TypeMismatch)).transpose()?;
        if path.as_ref().is_some_and(|path| path.parts().count() > KEY_PARTS_MAX) {
            bail!(5729100, "the 'key' of $geoNear can have at most {KEY_PARTS_MAX} parts");
        }
        let filter = match self.query.map(Value::as_doc) {
            None => Filter::ALL,
            Some(Some(query)) if query.iter().any(|(name, _)| matches!(name, b"$text" | b"$where")) => {
                bail!(BadValue, "$text and $where are not allowed in the 'query' of $geoNear")
            }
            Some(Some(query)) => Filter::parse(query, scope)?,
            Some(None) => bail!(TypeMismatch, "the 'query' of $geoNear must be a document"),
        };
        let multiplier = self.multiplier.map_or(Ok(1.0), |given| non_negative("distanceMultiplier", given))?;
        if let Some(name) = self.unknown {
            bail!(BadValue, "unknown argument to $geoNear: {}", name.escape_ascii());
        }
        let bound = |option, given: Option<Value>, code| {
            given.map(|given| non_negative(option, constant(option, given, scope, code)?.as_value())).transpose()
        };
        let near = around(center, self.spherical.is_some_and(Value::is_truthy), scope)?.between(
            bound("minDistance", self.min_distance, Code(7555701))?,
            bound("maxDistance", self.max_distance, Code(7555702))?,
        );
        Ok((filter, Search { near: Near { path, ..near }, multiplier, report, takes_notes: false }))
    }
}

/// The centre is an expression, but nearly always a plain point, which is read without one.
fn around(given: Value, is_spherical: bool, scope: &Scope) -> Result<Near> {
    let is_plain = given.as_container().is_some_and(|fields| fields.values().nth(2).is_none());
    if is_plain && let Ok(near) = Near::around(given, is_spherical) {
        return Ok(near);
    }
    match constant("near", given, scope, Code(5860402))?.as_value() {
        point if point.as_container().is_some() => Near::around(point, is_spherical),
        other => bail!(5860401, "the 'near' of $geoNear must be a GeoJSON point or a pair of numbers, not {other}"),
    }
}

fn constant(option: &str, given: Value, scope: &Scope, code: Code) -> Result<ValueBuf> {
    match Expr::parse(given, scope)?.constant() {
        Some(value) => Ok(value.or_null().to_buf()),
        None => Err(Error::new(
            code,
            format!("the '{option}' of $geoNear must be the same for every document, unlike {given}"),
        )),
    }
}

fn non_negative(option: &str, value: Value) -> Result<f64> {
    match value.to_f64() {
        Some(number @ 0.0..) => Ok(number),
        Some(_) => bail!(BadValue, "{option} cannot be {value}: it must be zero or more"),
        None => bail!(TypeMismatch, "{option} must be a number, not {value}"),
    }
}

fn path(option: &str, given: Value, code: Code) -> Result<Path> {
    match given.as_str() {
        Some(dotted) => field_path::parse(dotted),
        None => Err(Error::new(code, format!("the '{option}' of $geoNear must be a string, not {given}"))),
    }
}

/// The nearest location of a document that the search found, in the form that the document gives it.
fn stored_location<'a>(near: &Near, doc: Doc<'a>, table: &Table) -> Value<'a> {
    let path = near.field(table.layout().indexes()).expect("the search found its index");
    location::nearest(doc, path, &Origin::new(near.center, near.metric)).expect("the search measured the document").1
}
