//! A shard's part of `validate`.

use std::collections::BTreeMap;

use stipple_document::{Doc, IndexSpec, Key};
use stipple_query::scan::Morsels;
use stipple_store::Table;

use crate::Shard;
use crate::error::Result;
use crate::rules::partial_filter;

impl Shard {
    /// Reads every stored row under its checksum, and counts the keys that the documents have for each index.
    pub(crate) async fn verify(&self, table: &Table) -> Result<BTreeMap<String, u64>> {
        for part in table.parts() {
            let segment = part.segment().clone();
            self.host.workers.bulk_blocking(move || segment.verify()).await?;
        }
        let mut counts = BTreeMap::from([(IndexSpec::id().name, table.documents())]);
        for index in table.layout().indexes().iter().filter(|index| !index.is_id()) {
            counts.insert(index.name.clone(), self.count_keys(table, index)?);
        }
        Ok(counts)
    }

    fn count_keys(&self, table: &Table, index: &IndexSpec) -> Result<u64> {
        let members = partial_filter(index)?;
        let morsels = Morsels::new(table, &members)?;
        let counts = self.host.workers.each(morsels.len(), |numbers| {
            let mut count = 0;
            for number in numbers {
                stipple_query::poll()?;
                morsels.visit_documents(number, |document| key_count(index, document).map(|keys| count += keys))?;
            }
            Ok(count)
        });
        counts.into_iter().sum()
    }
}

/// A geo index has one box for a document, whatever its shape.
fn key_count(index: &IndexSpec, document: Doc) -> stipple_document::Result<u64> {
    if index.geo().is_some() {
        return Ok(index.geo_fields().iter().any(|field| field.holds(document)).into());
    }
    let mut keys = Vec::new();
    index.visit_keys(document, |values| {
        let mut key = Key::MIN;
        values.iter().for_each(|&value| key.push(value));
        keys.push(key);
    })?;
    keys.sort_unstable();
    keys.dedup();
    Ok(keys.len() as u64)
}
