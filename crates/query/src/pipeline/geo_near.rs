//! A nearest search as the start of a pipeline, and how each form of it reports distances.

use stipple_document::{Doc, GeoIndex, Path, Put, Result, Value, Writer, bail, location};
use stipple_geo::Metric;
use stipple_store::Table;

use crate::near::non_negative;
use crate::scan::Neighbour;
use crate::{Filter, Near, Scope, field_path};

#[derive(Debug)]
pub(super) struct Search {
    pub near: Near,
    multiplier: f64,
    report: Report,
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
        Search { near, multiplier: 1.0, report: Report::Nothing }
    }

    pub fn parse_stage(given: Value, scope: &Scope) -> Result<(Filter, Search)> {
        let Some(options) = given.as_doc() else { bail!(10065, "$geoNear needs a document, not {given}") };
        let (mut distance, mut location) = (None, None);
        for (name, value) in options {
            match name {
                b"near"
                | b"spherical"
                | b"minDistance"
                | b"maxDistance"
                | b"key"
                | b"query"
                | b"distanceMultiplier" => {}
                b"distanceField" => match value.as_str() {
                    Some(path) => distance = Some(field_path::parse(path)?),
                    None => bail!(16606, "the 'distanceField' of $geoNear must be a string, not {value}"),
                },
                b"includeLocs" => match value.as_str() {
                    Some(path) => location = Some(field_path::parse(path)?),
                    None => bail!(16607, "the 'includeLocs' of $geoNear must be a string, not {value}"),
                },
                b"num" => bail!(50857, "$geoNear has no 'num': follow it with $limit"),
                b"limit" => bail!(50858, "$geoNear has no 'limit': follow it with $limit"),
                _ => bail!(BadValue, "unknown argument to $geoNear: {}", name.escape_ascii()),
            }
        }
        Search::parse_shared(options, Report::Fields { distance, location }, scope)
    }

    pub fn parse_command(command: Doc, scope: &Scope) -> Result<(Filter, Search)> {
        Search::parse_shared(
            command,
            Report::Wrapped { location: command.get("includeLocs").is_some_and(Value::is_truthy) },
            scope,
        )
    }

    fn parse_shared(options: Doc, report: Report, scope: &Scope) -> Result<(Filter, Search)> {
        let filter = match options.get("query").map(Value::as_doc) {
            None => Filter::ALL,
            Some(Some(query)) => Filter::parse(query, scope)?,
            Some(None) => bail!(TypeMismatch, "the 'query' of $geoNear must be a document"),
        };
        let multiplier =
            options.get("distanceMultiplier").map_or(Ok(1.0), |given| non_negative("distanceMultiplier", given))?;
        Ok((filter, Search { near: Near::parse_options(options)?, multiplier, report }))
    }

    pub fn is_geo_near(&self) -> bool {
        !matches!(self.report, Report::Nothing)
    }

    /// Checks that the collection's 2d index, if it has one, can serve the search.
    pub fn check_index(&self, index: Option<&GeoIndex>) -> Result<()> {
        let Near { path, center, metric, .. } = &self.near;
        match (index, path) {
            (None, None) => bail!(IndexNotFound, "$geoNear needs a 2d index, and the collection has none"),
            (_, Some(path)) if index.is_none_or(|index| index.path != *path) => {
                bail!(NoQueryExecutionPlans, "unable to find index for $geoNear query: '{path}' has no 2d index")
            }
            (Some(index), _) if *metric == Metric::Flat && !index.grid.contains(*center) => {
                bail!(
                    16433,
                    "point [{}, {}] is outside the bounds of the 2d index on '{}'",
                    center.x,
                    center.y,
                    index.path
                )
            }
            _ => Ok(()),
        }
    }

    /// Appends one result to `out`.
    #[inline]
    pub fn report(&self, neighbour: &Neighbour, table: &Table, out: &mut Vec<u8>) {
        let (doc, distance) = (neighbour.doc, neighbour.distance * self.multiplier);
        let location = || stored_location(neighbour, table);
        let mut result = Writer::after(std::mem::take(out));
        match &self.report {
            Report::Nothing | Report::Fields { distance: None, location: None } => _ = result.elements(doc.body()),
            Report::Fields { distance: Some(path), location: None } => set(doc, path.as_str(), &distance, &mut result),
            Report::Fields { distance: None, location: Some(path) } => {
                set(doc, path.as_str(), &location(), &mut result)
            }
            Report::Fields { distance: Some(first), location: Some(second) } => {
                let mut halfway = Writer::new();
                set(doc, first.as_str(), &distance, &mut halfway);
                set(halfway.finish().as_doc(), second.as_str(), &location(), &mut result);
            }
            Report::Wrapped { location: false } => _ = result.put("dis", distance).put("obj", doc),
            Report::Wrapped { location: true } => {
                _ = result.put("dis", distance).put("loc", location()).put("obj", doc)
            }
        }
        *out = result.into_buffer();
    }
}

/// The neighbour's nearest location, in the form that its document gives it.
fn stored_location<'a>(neighbour: &Neighbour<'a>, table: &Table) -> Value<'a> {
    let (index, mut stored) = (table.layout().geo().expect("the search checked the index"), None);
    // The index accepted the document, so its locations are well formed.
    let _ = location::visit(neighbour.doc, &index.path, &mut |point, value| {
        stored = stored.or((point == neighbour.location).then_some(value));
    });
    stored.expect("the location came from the document")
}

/// Writes the fields of `doc` with one of them set. A new name goes last, so that case is a copy and an append.
pub(super) fn set(doc: Doc, dotted: &str, value: &impl Put, out: &mut Writer) {
    let (name, rest) = field_path::split(dotted);
    let (mut elements, mut before, mut current) = (doc.iter(), 0, None);
    while let Some((found, value)) = elements.next() {
        if found == name.as_bytes() {
            current = value.as_doc();
            break;
        }
        before = doc.body().len() - elements.rest().len();
    }
    out.elements(&doc.body()[..before]);
    match rest {
        None => out.put(name, value),
        Some(rest) => {
            set(current.unwrap_or(Doc::EMPTY), rest, value, out.open_doc(name));
            out.close()
        }
    };
    out.elements(elements.rest());
}
