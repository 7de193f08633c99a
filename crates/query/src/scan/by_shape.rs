//! Work that is compiled for each shape of a segment. Shapes that compile to the same thing share it, so a block of
//! documents that differ only in fields that the query ignores is still processed in one go.

use smallvec::SmallVec;
use stipple_document::Result;
use stipple_store::{BLOCK_ROWS, Segment, Shape};

use super::mask::Mask;

const UNKNOWN: u32 = u32::MAX;

/// For this many rows it pays to compile every shape, and to decode their shapes together.
const DENSE_ROWS_MIN: usize = 48;
/// Up to this many shares, a pass over the block for each is quicker than a step for each row.
const COMPARED_SHARES_MAX: usize = 16;

/// Serves one segment.
pub(super) struct ByShape<T> {
    positions: SmallVec<[u32; 4]>,
    pub compiled: SmallVec<[T; 1]>,
}

impl<T: PartialEq> ByShape<T> {
    pub fn new() -> ByShape<T> {
        ByShape { positions: SmallVec::new(), compiled: SmallVec::new() }
    }

    /// Splits the masked rows by what their shapes compile to, and visits each share with that thing's position.
    #[inline]
    pub fn split(
        &mut self,
        segment: &Segment,
        block: usize,
        mask: Mask,
        mut compile: impl FnMut(&Shape) -> Result<T>,
        mut visit: impl FnMut(usize, &T, Mask) -> Result<()>,
    ) -> Result<()> {
        if let Some(shape) = segment.block_shape(block) {
            let position = self.position(segment, shape, &mut compile)?;
            return visit(position, &self.compiled[position], mask);
        }
        let (rows, start, shape_count) = (mask.count(), block * BLOCK_ROWS, segment.shapes().len());
        let is_dense = rows >= DENSE_ROWS_MIN.max(shape_count);
        if is_dense {
            (0..shape_count).try_for_each(|shape| self.position(segment, shape, &mut compile).map(drop))?;
            if let [only] = &self.compiled[..] {
                return visit(0, only, mask);
            }
        }
        if is_dense && self.compiled.len() <= COMPARED_SHARES_MAX {
            let (span, mut shapes) = (mask.span(), [0; BLOCK_ROWS]);
            let shapes = &mut shapes[..span.len()];
            segment.shape_ids(start + span.start..start + span.end, shapes)?;
            shapes.iter_mut().for_each(|shape| *shape = self.positions[*shape as usize].into());
            for (position, compiled) in self.compiled.iter().enumerate() {
                let share = mask & Mask::between(span.start, shapes, position as i64, position as i64);
                if !share.is_empty() {
                    visit(position, compiled, share)?;
                }
            }
            return Ok(());
        }
        let mut shares = SmallVec::<[Mask; 4]>::new();
        for offset in mask.iter() {
            let position = self.position(segment, segment.shape_of(start + offset)?, &mut compile)?;
            if shares.len() <= position {
                shares.resize(position + 1, Mask::NONE);
            }
            shares[position].insert(offset);
        }
        let mut shares = shares.iter().enumerate().filter(|(_, share)| !share.is_empty());
        shares.try_for_each(|(position, share)| visit(position, &self.compiled[position], *share))
    }

    #[inline]
    fn position(
        &mut self,
        segment: &Segment,
        shape: usize,
        compile: &mut impl FnMut(&Shape) -> Result<T>,
    ) -> Result<usize> {
        if self.positions.len() <= shape {
            self.positions.resize(shape + 1, UNKNOWN);
        }
        if self.positions[shape] == UNKNOWN {
            let compiled = compile(&segment.shapes()[shape])?;
            let known = self.compiled.iter().position(|known| *known == compiled);
            self.positions[shape] = known.unwrap_or(self.compiled.len()) as u32;
            self.compiled.extend(known.is_none().then_some(compiled));
        }
        Ok(self.positions[shape] as usize)
    }
}

/// A reference that equals only itself, for parts of a query that are kept in what is compiled.
pub(super) struct Same<'a, T>(pub &'a T);

impl<T> Clone for Same<'_, T> {
    fn clone(&self) -> Self {
        Same(self.0)
    }
}

impl<T> PartialEq for Same<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}
