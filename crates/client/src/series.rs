//! Time-series collections.

use bson::doc;
use futures_util::TryStreamExt;
use serde::Serialize;
use serde::de::IgnoredAny;

use crate::resend::resend;
use crate::{Collection, Result};

/// The fields that make a collection a time series.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SeriesFields {
    /// Every reading has a date there.
    pub time_field: String,
    /// It tells the series apart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meta_field: Option<String>,
}

impl Collection {
    /// Creates the collection as a time series. It may be repeated.
    pub async fn create_series(&self, fields: &SeriesFields) -> Result<()> {
        let command = doc! {"create": self.driver.name(), "timeseries": bson::serialize_to_document(fields)?};
        resend(|| self.ask::<IgnoredAny>(command.clone())).await.map(drop)
    }

    /// Its fields, if it exists and is a time series.
    pub async fn series_fields(&self) -> Result<Option<SeriesFields>> {
        let database = self.database();
        let listed = resend(|| async {
            Ok(database.list_collections().filter(doc! {"name": self.driver.name()}).await?.try_next().await?)
        });
        let options = listed.await?.and_then(|listed| listed.options.timeseries);
        Ok(options.map(|options| SeriesFields { time_field: options.time_field, meta_field: options.meta_field }))
    }
}
