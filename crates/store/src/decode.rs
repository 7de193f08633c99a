//! Turns the packed values of a block into words. Where the processor can, `wide` does all the steps in one pass.

#[cfg(target_arch = "x86_64")]
mod wide;

use multiversion::multiversion;

use crate::block::{
    Block, FORM_DECIMAL, FORM_INTEGER, FORM_ORDERED_BITS, Model, POWERS_OF_TEN, Packed, References, TABLE_ENTRIES_MAX,
    decimal_bits, flip_order, trend,
};
use crate::packing;
use crate::strip::Strip;

/// Steps that need room of their own take this many rows at a time.
const STEP_ROWS: usize = 128;

/// Fills `out` with the words from offset `first` on.
#[inline]
pub(crate) fn decode(own: &Packed, references: &References, first: usize, out: &mut [i64]) {
    if own.model.table.entries == 0 {
        return decode_without_table(own, references, first, out);
    }
    decode_without_table(&Packed { block: &unscaled(own.block.offsets), ..*own }, references, first, out);
    add_entries(own, first, out);
    finish(own.block, out);
}

/// The same for two blocks that have the same references, which are then unpacked only once.
#[inline]
pub(crate) fn decode_pair(own: [&Packed; 2], references: &References, first: usize, out: [&mut [i64]; 2]) {
    #[cfg(target_arch = "x86_64")]
    if wide::is_supported() && own.iter().all(|own| own.model.table.entries == 0) {
        // SAFETY: the processor has the instructions.
        return unsafe { wide::decode(own, references, first, out) };
    }
    own.into_iter().zip(out).for_each(|(own, out)| decode(own, references, first, out));
}

/// Fills `out` with the quotients of a block that has no table or plane.
pub(crate) fn decode_quotients(own: &Packed, out: &mut [i64]) {
    decode_without_table(&Packed { block: &unscaled(own.block.offsets), ..*own }, &[None; 2], 0, out);
}

/// A block whose words are its quotients.
fn unscaled(offsets: Strip) -> Block {
    Block { offsets, ..Block::ZEROS }
}

#[inline]
fn decode_without_table(own: &Packed, references: &References, first: usize, out: &mut [i64]) {
    #[cfg(target_arch = "x86_64")]
    if wide::is_supported() {
        // SAFETY: the processor has the instructions.
        return unsafe { wide::decode([own], references, first, [out]) };
    }
    decode_in_steps(own, references, first, out);
}

fn add_entries(own: &Packed, first: usize, out: &mut [i64]) {
    let (table, mut entries, mut codes) = (&own.model.table, [0; TABLE_ENTRIES_MAX], [0; STEP_ROWS]);
    let entries = &mut entries[..table.entries.into()];
    packing::unpack(&own.bytes[table.entries_start.into()..], table.width.into(), 0, 0, entries);
    let packed =
        Packed { block: &unscaled(table.codes), model: &Model::NONE, bytes: &own.bytes[table.codes_start.into()..] };
    for (out, first) in out.chunks_mut(STEP_ROWS).zip((first..).step_by(STEP_ROWS)) {
        decode_without_table(&packed, &[None; 2], first, &mut codes[..out.len()]);
        for (quotient, &code) in out.iter_mut().zip(&codes) {
            *quotient = quotient.wrapping_add(entries[(code as usize).min(entries.len() - 1)]);
        }
    }
}

#[multiversion(targets = "simd")]
pub(crate) fn decode_in_steps(own: &Packed, references: &References, first: usize, out: &mut [i64]) {
    direct(own, first, out);
    if references[0].is_some() {
        let (plane, mut others) = (own.model.plane, [[0; STEP_ROWS]; 2]);
        for (out, first) in out.chunks_mut(STEP_ROWS).zip((first..).step_by(STEP_ROWS)) {
            for (reference, quotients) in references.iter().flatten().zip(&mut others) {
                direct(reference, first, &mut quotients[..out.len()]);
            }
            for ((quotient, &x), &y) in out.iter_mut().zip(&others[0]).zip(&others[1]) {
                *quotient = quotient.wrapping_add(plane.at(x, y));
            }
        }
    }
    finish(own.block, out);
}

#[inline(always)]
fn direct(packed: &Packed, first: usize, out: &mut [i64]) {
    packed.block.offsets.unpack(packed.bytes, first, out);
    let slope = packed.model.slope;
    if slope != 0 {
        for (index, quotient) in out.iter_mut().enumerate() {
            *quotient = quotient.wrapping_add(trend(slope, first + index));
        }
    }
}

/// Turns quotients into words.
#[multiversion(targets = "simd")]
fn finish(block: &Block, out: &mut [i64]) {
    if block.divisor == 1 {
        out.iter_mut().for_each(|quotient| *quotient = quotient.wrapping_add(block.base));
    } else {
        out.iter_mut().for_each(|quotient| *quotient = block.integer(*quotient));
    }
    if block.form == FORM_ORDERED_BITS {
        for integer in out {
            *integer = flip_order(*integer);
        }
    } else if block.form != FORM_INTEGER {
        let power = POWERS_OF_TEN[usize::from(block.form - FORM_DECIMAL)];
        for integer in out {
            *integer = decimal_bits(*integer, power);
        }
    }
}
