//! A collection's `2d` and `2dsphere` indexes. The driver makes all others.

use bson::{Document, doc};
use futures_util::TryStreamExt;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::collection::or_default_if_missing;
use crate::resend::resend;
use crate::{Collection, Result};

#[derive(Clone, Debug, PartialEq)]
pub struct Index2d {
    pub field: String,
    /// The least and the greatest coordinate that the index accepts.
    pub bounds: [f64; 2],
    pub coordinates: Option<Coordinates>,
}

/// Two fields that give a document's location in other units. The server refuses a document in which they disagree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coordinates {
    pub fields: [String; 2],
    /// A PROJ string. Without one, the location equals the fields.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projection: Option<String>,
    /// Kept with the index, to name the coordinate system.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Document>,
}

/// An index as `listIndexes` gives it.
#[derive(Deserialize)]
pub(crate) struct Listed {
    pub key: Document,
    min: Option<f64>,
    max: Option<f64>,
    coordinates: Option<Coordinates>,
}

impl Collection {
    /// Creates a `2d` index that has no `coordinates`.
    pub async fn create_2d_index(&self, field: &str, bounds: [f64; 2]) -> Result<()> {
        self.create_2d(&Index2d { field: field.to_owned(), bounds, coordinates: None }).await
    }

    /// Creates the `2d` index, and fails if the collection has a different one. It must precede a spatial shard key.
    pub async fn create_2d(&self, index: &Index2d) -> Result<()> {
        let (key, name) = (doc! {&index.field: "2d"}, format!("{}_2d", index.field));
        let mut definition = doc! {"key": key, "name": name, "min": index.bounds[0], "max": index.bounds[1]};
        if let Some(coordinates) = &index.coordinates {
            definition.insert("coordinates", bson::serialize_to_document(coordinates)?);
        }
        self.create_index(definition).await
    }

    /// The `2d` index, if the collection exists and has one.
    pub async fn index_2d(&self) -> Result<Option<Index2d>> {
        Ok(self.indexes().await?.into_iter().find_map(|Listed { key, min, max, coordinates }| {
            let (field, _) = key.into_iter().find(|(_, kind)| kind.as_str() == Some("2d"))?;
            Some(Index2d { field, bounds: [min.unwrap_or(-180.0), max.unwrap_or(180.0)], coordinates })
        }))
    }

    /// The fields that have a `2dsphere` index, in the order of the indexes.
    pub async fn sphere_fields(&self) -> Result<Vec<String>> {
        let keys = self.indexes().await?.into_iter().flat_map(|index| index.key);
        Ok(keys.filter(|(_, kind)| kind.as_str() == Some("2dsphere")).map(|(field, _)| field).collect())
    }

    pub async fn create_sphere_index(&self, field: &str) -> Result<()> {
        self.create_index(doc! {"key": {field: "2dsphere"}, "name": format!("{field}_2dsphere")}).await
    }

    pub(crate) async fn create_index(&self, definition: Document) -> Result<()> {
        let command = doc! {"createIndexes": self.driver.name(), "indexes": [definition]};
        resend(|| self.ask::<IgnoredAny>(command.clone())).await.map(drop)
    }

    pub(crate) async fn indexes(&self) -> Result<Vec<Listed>> {
        let listed = async {
            let cursor = self.database().run_cursor_command(doc! {"listIndexes": self.driver.name()}).await?;
            Ok(cursor.with_type::<Listed>().try_collect::<Vec<_>>().await?)
        };
        or_default_if_missing(listed.await)
    }
}
