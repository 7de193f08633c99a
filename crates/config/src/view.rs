//! Which collections are views. The catalog keeps a view as an empty collection, whose options define it.

use stipple_document::{Doc, Result, bail};
use stipple_proto::CollectionInfo;

#[derive(Clone, Copy)]
pub struct View<'a> {
    /// A collection or another view, in the same database.
    pub on: &'a str,
    /// An array of stages.
    pub pipeline: Doc<'a>,
}

impl<'a> View<'a> {
    #[inline]
    pub fn of(info: &'a CollectionInfo) -> Option<View<'a>> {
        let options = Doc::optional(&info.options)?;
        Some(View { on: options.get("viewOn")?.as_str()?, pipeline: options.get("pipeline")?.as_array()? })
    }

    /// For whatever has a meaning only with documents that are stored.
    pub fn refuse(info: &CollectionInfo) -> Result<()> {
        if View::of(info).is_some() {
            bail!(CommandNotSupportedOnView, "{} is a view, not a collection", info.namespace);
        }
        Ok(())
    }
}
