//! Tests of the bits of whole numbers and binary data.

use stipple_document::{Result, Value, bail};

#[derive(Clone, Debug)]
pub struct Bits {
    /// Whether every bit of the mask must be as wanted, or any.
    needs_all: bool,
    wants_set: bool,
    /// The mask for numbers, whose sign stands for all the bits above it.
    word: u64,
    /// The bytes of the mask that are not zero, each with its place, in order.
    bytes: Vec<(u32, u8)>,
}

impl Bits {
    pub(super) fn parse(operand: Value, needs_all: bool, wants_set: bool) -> Result<Bits> {
        let spread = |mask: &[u8]| (0..).zip(mask.iter().copied()).filter(|(_, byte)| *byte != 0).collect();
        let bytes: Vec<(u32, u8)> = match (operand.as_array(), operand.as_binary(), operand.to_i64()) {
            (Some(positions), ..) => {
                let bit = |position: Value| match position.to_i64() {
                    Some(position @ 0..=0x7FFF_FFFF) => Ok((position as u32 / 8, 1 << (position % 8))),
                    _ => bail!(BadValue, "a bit's position is a 32-bit whole number from 0, not {position}"),
                };
                let mut bits = positions.values().map(bit).collect::<Result<Vec<_>>>()?;
                bits.sort_unstable();
                bits
            }
            (_, Some((_, mask)), _) => spread(mask),
            (_, _, Some(mask @ 0..)) => spread(&mask.to_le_bytes()),
            _ if operand.kind.is_number() => {
                bail!(FailedToParse, "a mask of bits is a 64-bit whole number from 0, not {operand}")
            }
            _ => bail!(BadValue, "a test of bits needs positions, a number or binary data, not {operand}"),
        };
        let in_word = |&(place, byte): &(u32, u8)| if place < 8 { u64::from(byte) << (place * 8) } else { 1 << 63 };
        Ok(Bits { needs_all, wants_set, word: bytes.iter().map(in_word).fold(0, |word, bits| word | bits), bytes })
    }

    #[inline]
    pub(super) fn accepts(&self, value: Value) -> bool {
        let Some((_, data)) = value.as_binary() else {
            return value.to_i64().is_some_and(|whole| self.passes(whole as u64, self.word));
        };
        let inside = self.bytes.partition_point(|&(place, _)| (place as usize) < data.len());
        // Past its end the data is zeros, so one byte of the mask there stands for all.
        let passes = |&(place, mask): &(u32, u8)| {
            self.passes(data.get(place as usize).copied().unwrap_or(0).into(), mask.into())
        };
        let mut outcomes = self.bytes.iter().take(inside + 1).map(passes);
        if self.needs_all { outcomes.all(|passes| passes) } else { outcomes.any(|passes| passes) }
    }

    #[inline]
    fn passes(&self, bits: u64, mask: u64) -> bool {
        let as_wanted = mask & if self.wants_set { bits } else { !bits };
        if self.needs_all { as_wanted == mask } else { as_wanted != 0 }
    }
}
