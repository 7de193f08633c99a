//! What makes a collection a time series: the field of its readings' times, and the one that tells its series apart.
//!
//! The definition of the index on `_id` carries both, so whoever has a collection's indexes knows how to order and check
//! its rows. Clients never see that definition.

use super::IndexSpec;
use crate::{Doc, Kind, Path, Result, Value, Writer, bail};

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub time: Path,
    pub meta: Option<Path>,
}

impl Series {
    /// Its name among the options of a collection, and among those of the index on `_id`.
    pub const OPTION: &str = "timeseries";

    /// Takes a collection's options or an index's definition as they are stored, which is as no bytes if there are none.
    pub fn of(options: &[u8]) -> Option<Series> {
        let own = Series::option_in(options)?;
        let field = |name| own.get(name).and_then(Value::as_str).map(Path::new);
        Some(Series { time: field("timeField")?, meta: field("metaField") })
    }

    /// The value of [`Series::OPTION`], for the same bytes as [`Series::of`].
    pub fn option_in(options: &[u8]) -> Option<Doc<'_>> {
        Doc::optional(options)?.get(Series::OPTION)?.as_doc()
    }

    /// The indexes of a new collection: that on `_id`, and with a meta field the one that the order of the rows serves.
    pub fn first_indexes(&self) -> Result<Vec<IndexSpec>> {
        let mut option = Writer::new();
        option.open_doc(Series::OPTION).put("timeField", self.time.as_str());
        self.meta.iter().fold(&mut option, |option, meta| option.put("metaField", meta.as_str())).close();
        let mut indexes = vec![IndexSpec::id().with_options(option.finish().as_doc())?];
        if let Some(meta) = &self.meta {
            let mut definition = Writer::new();
            definition.open_doc("key").put(meta.as_str(), 1).put(self.time.as_str(), 1).close();
            indexes.push(IndexSpec::parse(definition.finish().as_doc())?);
        }
        Ok(indexes)
    }

    /// Whether the index is on the meta field and then the time, and so needs nothing but the order of the rows.
    pub fn is_order_of(&self, index: &IndexSpec) -> bool {
        self.meta.as_ref().is_some_and(|meta| index.fields.iter().map(|field| &field.path).eq([meta, &self.time]))
    }

    /// Whether the path is the meta field, or lies within it.
    pub fn is_meta(&self, path: &str) -> bool {
        self.meta.as_ref().is_some_and(|meta| path.split('.').next() == Some(meta.as_str()))
    }

    #[inline]
    pub(super) fn check(&self, reading: Doc) -> Result<()> {
        if reading.get(self.time.as_str()).is_none_or(|time| time.kind != Kind::Date) {
            bail!(BadValue, "'{}' must be present and contain a valid BSON UTC datetime value", self.time);
        }
        Ok(())
    }
}
