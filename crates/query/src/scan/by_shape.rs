//! Work that is compiled for each shape of a segment. Shapes that compile to the same thing share it, so a block of
//! documents that differ only in fields that the query ignores is still processed in one go.

use smallvec::SmallVec;
use stipple_document::Result;
use stipple_store::{BLOCK_ROWS, Segment, Shape};

use super::mask::Mask;

const UNKNOWN: u32 = u32::MAX;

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
        compile: impl Fn(&Shape) -> Result<T>,
        mut visit: impl FnMut(usize, &T, Mask) -> Result<()>,
    ) -> Result<()> {
        if let Some(shape) = segment.block_shape(block) {
            let position = self.position(segment, shape, &compile)?;
            return visit(position, &self.compiled[position], mask);
        }
        let (span, start) = (mask.span(), block * BLOCK_ROWS);
        let mut shapes = [0; BLOCK_ROWS];
        segment.shape_ids(start + span.start..start + span.end, &mut shapes[span])?;
        let mut shares: Vec<Mask> = Vec::new();
        for offset in mask.iter() {
            let position = self.position(segment, shapes[offset] as usize, &compile)?;
            if shares.len() <= position {
                shares.resize(position + 1, Mask::NONE);
            }
            shares[position].insert(offset);
        }
        let mut shares = shares.into_iter().enumerate().filter(|(_, share)| !share.is_empty());
        shares.try_for_each(|(position, share)| visit(position, &self.compiled[position], share))
    }

    #[inline]
    fn position(&mut self, segment: &Segment, shape: usize, compile: &impl Fn(&Shape) -> Result<T>) -> Result<usize> {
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

impl<T> PartialEq for Same<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}
