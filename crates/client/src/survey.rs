//! Queries in a survey's own units: regions, nearest neighbours, statistics, height models and even samples.
//!
//! They read the fields `X`, `Y` and `Z` unless they are told others, and need no index. Each builder also gives its
//! filter or stage as a document, for use in a pipeline of your own.

use std::collections::BTreeMap;

use bson::{Bson, Document, doc};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use serde::Deserialize;

use crate::{Collection, Neighbour, Result};

/// Where [`Collection::nearest`] has the server put what it then takes out of each document again.
const DISTANCE_FIELD: &str = "_nearestDistance";
const INDEX_FIELD: &str = "_nearestIndex";

/// A shape that selects the points inside it or on its boundary. The server checks its numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Region(Document);

fn list(points: impl IntoIterator<Item = [f64; 2]>) -> Bson {
    points.into_iter().map(Vec::from).collect()
}

impl Region {
    /// Between two opposite corners.
    pub fn rectangle(corner: [f64; 2], opposite: [f64; 2]) -> Self {
        Self(doc! {"rectangle": list([corner, opposite])})
    }

    /// Within a distance of a place, at any height.
    pub fn circle(center: [f64; 2], radius: f64) -> Self {
        Self(doc! {"circle": {"center": center.to_vec(), "radius": radius}})
    }

    /// Within a distance of a place in three dimensions.
    pub fn ball(center: [f64; 3], radius: f64) -> Self {
        Self(doc! {"circle": {"center": center.to_vec(), "radius": radius}})
    }

    /// Within a ring of at least three vertices, which closes by itself.
    pub fn polygon(ring: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self(doc! {"polygon": [list(ring)]})
    }

    /// Within a ring but not within its holes, which must not overlap.
    pub fn polygon_with_holes(
        ring: impl IntoIterator<Item = [f64; 2]>,
        holes: impl IntoIterator<Item = impl IntoIterator<Item = [f64; 2]>>,
    ) -> Self {
        Self(doc! {"polygon": Bson::from_iter([list(ring)].into_iter().chain(holes.into_iter().map(list)))})
    }

    /// Within half the width of a line, so its ends and bends are round.
    pub fn corridor(line: impl IntoIterator<Item = [f64; 2]>, width: f64) -> Self {
        Self(doc! {"corridor": {"line": list(line), "width": width}})
    }

    /// Takes the coordinates from these fields.
    pub fn fields(mut self, fields: &[&str]) -> Self {
        self.0.insert("fields", fields.to_vec());
        self
    }

    /// The filter for any read or write. Further conditions, such as on height or class, can be inserted into it.
    pub fn filter(&self) -> Document {
        doc! {"$inside": &self.0}
    }
}

/// A search for the neighbours of one place or many. It needs a count, a radius or both.
#[derive(Clone, Debug, PartialEq)]
pub struct Nearest {
    options: Document,
    places: usize,
}

impl Nearest {
    /// Around `[x, y]`, which ignores heights, or `[x, y, z]`.
    pub fn to<const AXES: usize>(place: [f64; AXES]) -> Self {
        Self::to_each([place])
    }

    /// Around each of up to 100,000 places, in one request.
    pub fn to_each<const AXES: usize>(places: impl IntoIterator<Item = [f64; AXES]>) -> Self {
        const { assert!(AXES == 2 || AXES == 3, "a place has two or three coordinates") };
        let places: Vec<Vec<f64>> = places.into_iter().map(Vec::from).collect();
        Self { places: places.len(), options: doc! {"to": places} }
    }

    /// At most so many neighbours of each place.
    pub fn count(self, count: u32) -> Self {
        self.with("count", i64::from(count))
    }

    /// No farther than this.
    pub fn radius(self, radius: f64) -> Self {
        self.with("radius", radius)
    }

    /// Among the documents that match.
    pub fn filter(self, filter: Document) -> Self {
        self.with("query", filter)
    }

    /// Takes the coordinates from these fields.
    pub fn fields(self, fields: &[&str]) -> Self {
        self.with("fields", fields.to_vec())
    }

    /// The `$nearest` stage. It sets the two named fields of each result to its distance and to the index of its place.
    pub fn stage(&self, distance_field: &str, index_field: &str) -> Document {
        doc! {"$nearest": self.clone().with("distanceField", distance_field).with("indexField", index_field).options}
    }

    fn with(mut self, name: &str, value: impl Into<Bson>) -> Self {
        self.options.insert(name, value);
        self
    }
}

/// What [`Collection::statistics`] finds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// How many documents match.
    pub count: u64,
    /// By name. A field in which no match has a finite number is left out.
    pub fields: BTreeMap<String, FieldStatistics>,
}

/// Figures of the finite numbers in one field.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct FieldStatistics {
    /// How many there are.
    pub count: u64,
    /// The least.
    pub min: f64,
    /// The greatest.
    pub max: f64,
    /// The arithmetic mean.
    pub mean: f64,
    /// The standard deviation of the population.
    pub deviation: f64,
}

/// A height model: figures of one field in each cell of a square grid.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    options: Document,
    filter: Document,
}

impl Grid {
    /// With cells of this side.
    pub fn new(cell: f64) -> Self {
        Self { options: doc! {"cell": cell}, filter: Document::new() }
    }

    /// The least corner of cell (0, 0), which is otherwise at zero.
    pub fn origin(self, origin: [f64; 2]) -> Self {
        self.with("origin", origin.to_vec())
    }

    /// Summarises this field in place of `Z`.
    pub fn field(self, field: &str) -> Self {
        self.with("field", field)
    }

    /// Takes the two coordinates from these fields, and summarises any third in place of `Z`.
    pub fn fields(self, fields: &[&str]) -> Self {
        self.with("fields", fields.to_vec())
    }

    /// Of the documents that match.
    pub fn filter(self, filter: Document) -> Self {
        Self { filter, ..self }
    }

    /// The `$match` and `$grid` stages.
    pub fn stages(&self) -> [Document; 2] {
        [doc! {"$match": &self.filter}, doc! {"$grid": &self.options}]
    }

    fn with(mut self, name: &str, value: impl Into<Bson>) -> Self {
        self.options.insert(name, value);
        self
    }
}

/// A cell of a [`Grid`] that holds at least one value.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Cell {
    /// How many cells it lies from the origin along x.
    pub column: i64,
    /// How many cells it lies from the origin along y.
    pub row: i64,
    /// The x of its centre.
    pub x: f64,
    /// The y of its centre.
    pub y: f64,
    /// How many values it holds.
    pub count: u64,
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The mean value.
    pub mean: f64,
}

impl Collection {
    /// For each place of the search, its neighbours by distance and then by `_id`.
    pub async fn nearest(&self, search: &Nearest) -> Result<Vec<Vec<Neighbour>>> {
        let mut neighbours = vec![Vec::new(); search.places];
        if search.places == 0 {
            return Ok(neighbours);
        }
        let mut results = self.aggregate([search.stage(DISTANCE_FIELD, INDEX_FIELD)]);
        while let Some(mut document) = results.try_next().await? {
            let (distance, index) = (document.get_f64(DISTANCE_FIELD)?, document.get_i32(INDEX_FIELD)?);
            document.remove(INDEX_FIELD);
            document.remove(DISTANCE_FIELD);
            neighbours[index as usize].push(Neighbour { distance, document });
        }
        Ok(neighbours)
    }

    /// How many documents match, and figures of up to 32 of their fields.
    pub async fn statistics(&self, filter: Document, fields: &[&str]) -> Result<Statistics> {
        let pipeline = [doc! {"$match": filter}, doc! {"$statistics": {"fields": fields.to_vec()}}];
        let Some(result) = self.aggregate(pipeline).try_next().await? else { return Ok(Statistics::default()) };
        let count = bson::deserialize_from_bson(result.get("count").cloned().unwrap_or_default())?;
        let mut statistics = Statistics { count, ..Statistics::default() };
        for &field in fields {
            let figures = field.split('.').try_fold(result.get_document("fields")?, Document::get_document)?;
            if figures.get("min") != Some(&Bson::Null) {
                statistics.fields.insert(field.to_owned(), bson::deserialize_from_document(figures.clone())?);
            }
        }
        Ok(statistics)
    }

    /// The cells that hold a value, in no particular order.
    pub fn grid(&self, grid: &Grid) -> BoxStream<'static, Result<Cell>> {
        self.aggregate(grid.stages()).map(|cell| Ok(bson::deserialize_from_document(cell?)?)).boxed()
    }

    /// So many of the matching documents, or all if there are fewer, spread as the matches are. Any first few of them
    /// are such a sample too.
    pub fn thin(&self, filter: Document, budget: u32) -> BoxStream<'static, Result<Document>> {
        self.aggregate([doc! {"$match": filter}, doc! {"$thin": {"budget": i64::from(budget)}}])
    }
}
