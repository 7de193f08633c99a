//! Where each field of the documents goes in a point's record.

use std::collections::BTreeMap;

use super::format::Format;
use super::grid::Grid;
use super::profile::Spread;
use super::waveforms::Relocation;
use crate::las::{Dimension, Field, Layout, Stored};

/// Where in a record a field of the documents goes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    pub name: String,
    pub dimensions: Vec<Dimension>,
    /// The field with the stored values, where scaling them loses bits.
    pub twin: Option<String>,
}

impl Slot {
    pub fn moved(&self, from: usize, to: usize) -> Slot {
        let mut moved = self.clone();
        moved.dimensions.iter_mut().for_each(|dimension| dimension.offset = dimension.offset - from + to);
        moved
    }

    pub fn all_of(layout: &Layout) -> impl Iterator<Item = (Slot, &Field)> {
        let fields = layout.fields();
        fields.iter().enumerate().filter(|(_, field)| field.raw_of.is_none()).map(move |(index, field)| {
            let twin = fields.iter().find(|twin| twin.raw_of == Some(index)).map(|twin| twin.name.clone());
            (Slot { name: field.name.clone(), dimensions: field.dimensions.clone(), twin }, field)
        })
    }

    /// Whether a standard field can take these values, if need be rounded to its step.
    pub fn holds(&self, spreads: &[Spread]) -> bool {
        let ([Dimension { stored, scaling, .. }], [spread]) = (&self.dimensions[..], spreads) else { return false };
        let Some([min, max]) = stored.integer_range() else { return *stored == Stored::F64 || spread.singles };
        let [least, greatest] = spread.range.map(|end| scaling.map_or(end, |scaling| scaling.invert(end)));
        (scaling.is_some() || spread.decimals == Some(0)) && min as f64 <= least && greatest <= max as f64
    }
}

/// What decides the bytes of a record.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Shape {
    pub format: Format,
    pub grids: [Grid; 3],
    /// The standard fields, then the extra ones.
    pub slots: Vec<Slot>,
    pub standard_slots: usize,
    /// The record of a point that has none of the fields.
    pub blank: Vec<u8>,
    /// Loose fields with a standard name whose values the standard field cannot hold, and which are extra instead.
    pub displaced: Vec<String>,
    /// Whether no point has a `Z`.
    pub flat: bool,
    /// By origin.
    pub relocations: BTreeMap<usize, Relocation>,
}

impl Shape {
    pub fn record_bytes(&self) -> usize {
        self.blank.len()
    }

    pub fn extra_bytes(&self) -> usize {
        self.record_bytes() - self.format.standard_bytes()
    }

    /// A coordinate as every reader computes it.
    pub fn coordinate(&self, axis: usize, stored: i32) -> f64 {
        f64::from(stored) * self.grids[axis].scale + self.grids[axis].offset
    }
}
