//! A segment's rows by a spatial key. They lie in geohash order, so all but a few blocks are settled by their boxes.

use std::ops::Range;

use stipple_document::{Doc, GeoIndex, Key, KeyRange, spatial_key};
use stipple_geo::Point;

use super::selection::Ranges;
use crate::fault::Result;
use crate::layout::Layout;
use crate::segment::Segment;
use crate::shape::Location;

impl Segment {
    pub(super) fn spatial_key_at(&self, row: usize, index: &GeoIndex, layout: &Layout) -> Result<Key> {
        // A segment from before the index knows nothing of locations.
        let location = match (self.spatial(layout), self.shapes()[self.shape_of(row)?].location()) {
            (Some(_), Location::None) => None,
            (Some(_), Location::Columns { x, y, .. }) => {
                Some(Point { x: self.column(x).get_f64(row)?, y: self.column(y).get_f64(row)? })
            }
            _ => {
                let mut document = Vec::new();
                self.write_document(row, &mut document)?;
                return Ok(layout.key_of(Doc::trusted(&document)));
            }
        };
        let mut key = spatial_key::start_at(&index.grid, location);
        self.with_value(row, &layout.key_fields()[1].path, |id| key.push(id))?;
        Ok(key)
    }

    pub(super) fn mark_by_location(
        &self,
        index: &GeoIndex,
        ranges: &Ranges,
        layout: &Layout,
        mut mark: impl FnMut(Range<usize>),
    ) -> Result<()> {
        for block in 0..self.blocks() {
            match self.block_keys(block, index, layout).and_then(|keys| ranges.contains_all_or_none(&keys)) {
                Some(true) => mark(self.block_rows(block)),
                Some(false) => {}
                None => {
                    for row in self.block_rows(block) {
                        if ranges.contains(&self.spatial_key_at(row, index, layout)?) {
                            mark(row..row + 1);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A range that holds the keys of a block's live rows, if its box tells.
    fn block_keys(&self, block: usize, index: &GeoIndex, layout: &Layout) -> Option<KeyRange> {
        let Some(rect) = self.spatial(layout)?.block_box(block) else {
            return Some(KeyRange::prefix(spatial_key::start_at(&index.grid, None)));
        };
        // A geohash rises with each coordinate, so the corners have the least and the greatest.
        let located = spatial_key::range(index.grid.geohash(rect.min)..=index.grid.geohash(rect.max));
        let shapes = self.block_shape(block).map_or(self.shapes(), |shape| &self.shapes()[shape..=shape]);
        shapes.iter().all(|shape| matches!(shape.location(), Location::Columns { .. })).then_some(located)
    }
}
