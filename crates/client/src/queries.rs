//! Nearest neighbours and map-reduce.

use bson::{Bson, Document, doc};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Collection, Result};

/// A search for the documents nearest to a place, by the collection's `2d` index.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GeoNear {
    pub near: [f64; 2],
    #[serde(rename = "num")]
    pub count: u32,
    /// Distances are then in radians on a sphere, and otherwise in the units of the coordinates.
    pub spherical: bool,
    #[serde(rename = "query", skip_serializing_if = "Document::is_empty")]
    pub filter: Document,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_distance: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_distance: Option<f64>,
}

impl GeoNear {
    pub fn new(near: [f64; 2], count: u32) -> Self {
        Self { near, count, ..Self::default() }
    }
}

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
    pub map: String,
    pub reduce: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finalize: Option<String>,
    #[serde(rename = "query", skip_serializing_if = "Document::is_empty")]
    pub filter: Document,
    #[serde(skip_serializing_if = "Document::is_empty")]
    pub sort: Document,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<i64>,
    /// Global variables for the functions.
    #[serde(skip_serializing_if = "Document::is_empty")]
    pub scope: Document,
}

impl MapReduce {
    pub fn new(map: &str, reduce: &str) -> Self {
        Self { map: map.to_owned(), reduce: reduce.to_owned(), ..Self::default() }
    }
}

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
