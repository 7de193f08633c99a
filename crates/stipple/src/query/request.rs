//! What `stipple query` asks for, as one pipeline.

use anyhow::{Result, bail, ensure};
use bson::{Bson, Document, doc};

use crate::selection::{Selection, all_of, parse_json, parse_numbers};

pub const COUNT_FIELD: &str = "count";
/// The underscore keeps it clear of a stored `distance`.
const DISTANCE_FIELD: &str = "_distance";
const NEAREST_DEFAULT: i64 = 10;
/// The stages that give something else to read than the collection as it is.
const SOURCES: [&str; 3] = ["$asOf", "$versions", "$changeStream"];

#[derive(Debug, clap::Args)]
pub struct Request {
    /// A filter {...} or a pipeline [...], as extended JSON [default: every document]
    #[arg(value_name = "FILTER|PIPELINE", value_parser = parse_query)]
    query: Option<Query>,
    /// The points nearest to a place, with their _distance: ten, or as many as --limit
    #[arg(long, value_name = "X,Y[,Z]", allow_hyphen_values = true, conflicts_with = "thin", value_parser = parse_place)]
    nearest: Option<Place>,
    /// Only these fields
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',')]
    fields: Vec<String>,
    /// In order of these fields; -FIELD descends
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',', allow_hyphen_values = true)]
    sort: Vec<String>,
    /// At most this many documents
    #[arg(long, value_parser = clap::value_parser!(i64).range(1..))]
    limit: Option<i64>,
    /// Only the number of documents
    #[arg(long, conflicts_with_all = ["fields", "sort", "format"])]
    count: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Debug, Default)]
struct Query {
    filter: Document,
    stages: Vec<Document>,
}

/// A name of its own keeps clap from taking each coordinate for an argument.
type Place = Vec<f64>;

impl Request {
    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    /// The pipeline then gives a document with [`COUNT_FIELD`], or none for 0.
    pub fn is_count(&self) -> bool {
        self.count
    }

    pub fn needs_coordinates(&self) -> bool {
        self.nearest.is_some() || self.selection.has_region()
    }

    /// Whether the results are change events, of which the next may be long in coming.
    pub fn is_stream(&self) -> bool {
        self.query.as_ref().and_then(|query| query.stages.first()).is_some_and(|it| it.contains_key("$changeStream"))
    }

    /// The stage that says what is read, then the selection, the other stages, the sort, the limit and the fields.
    pub fn pipeline(&self) -> Result<Vec<Document>> {
        let Query { mut filter, mut stages } = self.query.clone().unwrap_or_default();
        let has_source = stages.first().is_some_and(|first| SOURCES.iter().any(|name| first.contains_key(name)));
        let mut pipeline = Vec::from_iter(stages.drain(..usize::from(has_source)));
        let search = match (take_near(&mut filter)?, &self.nearest) {
            (Some(_), Some(_)) => bail!("--nearest cannot be used with a filter that has a nearest search"),
            (Some(options), None) => Some(("$geoNear", options)),
            (None, Some(place)) => {
                Some(("$nearest", doc! {"to": place, "count": self.limit.unwrap_or(NEAREST_DEFAULT)}))
            }
            (None, None) => None,
        };
        let has_distance = search.is_some() && stages.is_empty();
        pipeline.extend(match search {
            Some((stage, mut options)) => {
                ensure!(self.selection.budget().is_none(), "--thin cannot be used with a nearest search");
                options
                    .extend(doc! {"query": all_of([self.selection.filter(), filter]), "distanceField": DISTANCE_FIELD});
                vec![doc! {stage: options}]
            }
            None => self.selection.stages(filter),
        });
        pipeline.extend(stages);
        if !self.sort.is_empty() {
            let key = |field: &String| match field.strip_prefix('-') {
                Some(field) => (field.to_owned(), Bson::Int32(-1)),
                None => (field.clone(), Bson::Int32(1)),
            };
            pipeline.push(doc! {"$sort": self.sort.iter().map(key).collect::<Document>()});
        }
        pipeline.extend(self.limit.map(|limit| doc! {"$limit": limit}));
        if !self.fields.is_empty() {
            let kept = self.fields.iter().map(String::as_str).chain(has_distance.then_some(DISTANCE_FIELD));
            let mut projection: Document = kept.map(|field| (field.to_owned(), Bson::Int32(1))).collect();
            if !self.fields.iter().any(|field| field.split('.').next() == Some("_id")) {
                projection.insert("_id", 0);
            }
            pipeline.push(doc! {"$project": projection});
        }
        pipeline.extend(self.count.then(|| doc! {"$count": COUNT_FIELD}));
        Ok(pipeline)
    }
}

/// A pipeline cannot have `$near` or `$nearSphere`, so this takes it out of a filter, as the options of `$geoNear`.
fn take_near(filter: &mut Document) -> Result<Option<Document>> {
    let is_near = |condition: &Document| condition.contains_key("$near") || condition.contains_key("$nearSphere");
    let mut conditions = filter.iter().filter_map(|(field, condition)| Some((field, condition.as_document()?)));
    let Some((field, condition)) = conditions.find(|(_, condition)| is_near(condition)) else { return Ok(None) };
    let mut options = doc! {"key": field, "spherical": condition.contains_key("$nearSphere")};
    // Beside a `$geometry`, the limits stand inside the search.
    let parts = condition.iter().flat_map(|part| match part.1.as_document() {
        Some(search) if search.contains_key("$geometry") => Vec::from_iter(search),
        _ => vec![part],
    });
    for (operator, operand) in parts {
        let option = match operator.as_str() {
            "$near" | "$nearSphere" | "$geometry" => "near",
            "$minDistance" => "minDistance",
            "$maxDistance" => "maxDistance",
            _ => bail!("{operator} cannot be used beside a nearest search"),
        };
        ensure!(options.insert(option, operand).is_none(), "a filter can have only one nearest search");
    }
    filter.remove(field.clone());
    Ok(Some(options))
}

fn parse_query(text: &str) -> Result<Query> {
    let stage = |stage| match stage {
        Bson::Document(stage) => Ok(stage),
        _ => bail!("each stage of a pipeline is a JSON object"),
    };
    match parse_json(text)? {
        Bson::Document(filter) => Ok(Query { filter, ..Query::default() }),
        Bson::Array(stages) => {
            Ok(Query { stages: stages.into_iter().map(stage).collect::<Result<_>>()?, ..Query::default() })
        }
        _ => bail!("expected a filter {{...}} or a pipeline [...]"),
    }
}

fn parse_place(text: &str) -> Result<Place> {
    let place = parse_numbers(text)?;
    ensure!(matches!(place.len(), 2 | 3), "expected two or three numbers");
    Ok(place)
}
