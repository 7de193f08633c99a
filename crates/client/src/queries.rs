//! Pipelines, nearest neighbours by the `2d` index, and map-reduce.

use bson::{Bson, Document, doc};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Collection, Error, Result};

/// A search for the documents nearest to a place, by the collection's `2d` index.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GeoNear {
    near: [f64; 2],
    #[serde(rename = "num")]
    count: u32,
    spherical: bool,
    #[serde(rename = "query", skip_serializing_if = "Document::is_empty")]
    filter: Document,
    #[serde(skip_serializing_if = "Option::is_none")]
    min_distance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_distance: Option<f64>,
}

impl GeoNear {
    /// At most `count` documents, with distances in the units of the locations.
    pub fn new(near: [f64; 2], count: u32) -> Self {
        Self { near, count, ..Self::default() }
    }

    /// Takes locations as longitude and latitude on a sphere. Distances are then in radians.
    pub fn spherical(self) -> Self {
        Self { spherical: true, ..self }
    }

    /// Only among the documents that match.
    pub fn filter(self, filter: Document) -> Self {
        Self { filter, ..self }
    }

    /// None that is nearer than this.
    pub fn min_distance(self, distance: f64) -> Self {
        Self { min_distance: Some(distance), ..self }
    }

    /// None that is further than this.
    pub fn max_distance(self, distance: f64) -> Self {
        Self { max_distance: Some(distance), ..self }
    }
}

/// A document that a nearest search found.
#[derive(Clone, Debug, Deserialize)]
pub struct Neighbour {
    #[serde(rename = "dis")]
    pub distance: f64,
    #[serde(rename = "obj")]
    pub document: Document,
}

/// A map-reduce job. The functions are JavaScript source.
#[derive(Clone, Debug, Default, Serialize)]
pub struct MapReduce {
    map: String,
    reduce: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    finalize: Option<String>,
    #[serde(rename = "query", skip_serializing_if = "Document::is_empty")]
    filter: Document,
    #[serde(skip_serializing_if = "Document::is_empty")]
    sort: Document,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<i64>,
    #[serde(skip_serializing_if = "Document::is_empty")]
    scope: Document,
}

impl MapReduce {
    /// A job over every document.
    pub fn new(map: &str, reduce: &str) -> Self {
        Self { map: map.to_owned(), reduce: reduce.to_owned(), ..Self::default() }
    }

    /// A function of a key and its reduced value, which gives the result.
    pub fn finalize(self, function: &str) -> Self {
        Self { finalize: Some(function.to_owned()), ..self }
    }

    /// Maps only the documents that match.
    pub fn filter(self, filter: Document) -> Self {
        Self { filter, ..self }
    }

    /// Maps the documents in this order.
    pub fn sort(self, sort: Document) -> Self {
        Self { sort, ..self }
    }

    /// Maps at most this many documents.
    pub fn limit(self, documents: i64) -> Self {
        Self { limit: Some(documents), ..self }
    }

    /// Global variables for the functions.
    pub fn scope(self, scope: Document) -> Self {
        Self { scope, ..self }
    }
}

/// One result of a map-reduce job.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Reduced {
    #[serde(rename = "_id")]
    pub key: Bson,
    pub value: Bson,
}

/// What becomes of the documents already in a job's output collection.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OutputMode {
    /// All of them go, in one atomic step.
    Replace,
    /// Those with the key of a result are overwritten.
    Merge,
    /// Those with the key of a result are reduced with it.
    Reduce,
}

#[derive(Deserialize)]
struct Results<T> {
    results: Vec<T>,
}

impl Collection {
    /// The results of a pipeline as documents. [`Collection::read_columns`] is quicker for many.
    pub fn aggregate(&self, pipeline: impl IntoIterator<Item = Document>) -> BoxStream<'static, Result<Document>> {
        let (collection, pipeline) = (self.driver.clone(), Vec::from_iter(pipeline));
        async move { collection.aggregate(pipeline).await }.try_flatten_stream().map_err(Error::from).boxed()
    }

    /// The nearest come first.
    pub async fn geo_near(&self, search: &GeoNear) -> Result<Vec<Neighbour>> {
        Ok(self.ask::<Results<_>>(self.command("geoNear", search)?).await?.results)
    }

    /// Runs a job and returns its results, which must fit in one reply.
    pub async fn map_reduce(&self, job: &MapReduce) -> Result<Vec<Reduced>> {
        let mut command = self.command("mapReduce", job)?;
        command.insert("out", doc! {"inline": 1});
        Ok(self.ask::<Results<_>>(command).await?.results)
    }

    /// Runs a job and writes its results to another collection of the same database.
    pub async fn map_reduce_into(&self, job: &MapReduce, output: &str, mode: OutputMode) -> Result<()> {
        let mode = match mode {
            OutputMode::Replace => "replace",
            OutputMode::Merge => "merge",
            OutputMode::Reduce => "reduce",
        };
        let mut command = self.command("mapReduce", job)?;
        command.insert("out", doc! {mode: output});
        self.ask::<IgnoredAny>(command).await.map(drop)
    }

    fn command(&self, name: &str, options: &impl Serialize) -> Result<Document> {
        let mut command = doc! {name: self.driver.name()};
        command.extend(bson::serialize_to_document(options)?);
        Ok(command)
    }
}
