//! Horizontal bit-packing: value `i` of width `w` starts at bit `i * w`, lowest bit first.
//!
//! One unaligned load reads any value, and one of a vector reads eight, so readers need `PADDING_BYTES` after the last.

use multiversion::multiversion;

pub const PADDING_BYTES: usize = 64;

/// A wider value could straddle nine bytes, so it takes all 64 bits.
pub const WIDTH_MAX: u32 = 57;

/// The width that holds `0..=span`.
#[inline(always)]
pub fn width_of(span: u64) -> u32 {
    let bits = u64::BITS - span.leading_zeros();
    if bits > WIDTH_MAX { 64 } else { bits }
}

pub fn is_width(width: u32) -> bool {
    width <= WIDTH_MAX || width == 64
}

pub fn packed_bytes(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

/// Appends `values`, each of which must fit in `width` bits.
#[multiversion(targets = "simd")]
pub fn pack(values: &[i64], width: u32, out: &mut Vec<u8>) {
    match width {
        0 => {}
        1..=7 => pack_joined::<8>(values, width, out),
        8..=14 => pack_joined::<4>(values, width, out),
        15..=28 => pack_joined::<2>(values, width, out),
        _ => pack_joined::<1>(values, width, out),
    }
}

/// Each value written must wait for the one before, so `COUNT` neighbours are first joined into one wider value.
#[inline(always)]
fn pack_joined<const COUNT: usize>(values: &[i64], width: u32, out: &mut Vec<u8>) {
    let join = |group: &[i64]| group.iter().zip(0..).fold(0, |all, (&value, place)| all | value << (place * width));
    let (groups, tail) = values.as_chunks::<COUNT>();
    let start = out.len();
    let end = start + packed_bytes(values.len(), width);
    out.resize(end + size_of::<u64>(), 0);
    let (bytes, mut at, mut pending, mut pending_bits) = (&mut out[..], start, 0u64, 0);
    let mut write = |joined: i64| {
        pending |= (joined as u64) << pending_bits;
        pending_bits += width * COUNT as u32;
        bytes[at..at + 8].copy_from_slice(&pending.to_le_bytes());
        at += pending_bits as usize / 8;
        pending = pending.unbounded_shr(pending_bits & !7);
        pending_bits %= 8;
    };
    groups.iter().for_each(|group| write(join(group)));
    write(join(tail));
    out.truncate(end);
}

#[inline(always)]
fn load(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

#[inline(always)]
pub fn get(bytes: &[u8], width: u32, index: usize) -> i64 {
    let bit = index * width as usize;
    ((load(bytes, bit / 8) >> (bit % 8)) & u64::MAX.unbounded_shr(64 - width)) as i64
}

/// Unpacks groups of eight values, which take exactly `WIDTH` bytes. Neighbours share a load where they fit in
/// one, which lets the compiler turn a group into a broadcast and one vector shift.
#[inline(always)]
fn unpack_groups<const WIDTH: usize>(bytes: &[u8], base: i64, groups: &mut [[i64; 8]]) {
    let values_per_load = match WIDTH {
        0..=8 => 8,
        9..=16 => 4,
        17..=28 => 2,
        _ => 1,
    };
    for (number, group) in groups.iter_mut().enumerate() {
        let bytes = &bytes[number * WIDTH..][..WIDTH + size_of::<u64>()];
        *group = std::array::from_fn(|index| {
            let at = (index - index % values_per_load) * WIDTH / 8;
            let value = (load(bytes, at) >> (index * WIDTH - at * 8)) & ((1 << WIDTH) - 1);
            base.wrapping_add(value as i64)
        });
    }
}

#[inline(always)]
fn unpack_each(bytes: &[u8], width: u32, first: usize, base: i64, out: &mut [i64]) {
    for (index, value) in out.iter_mut().enumerate() {
        *value = base.wrapping_add(get(bytes, width, first + index));
    }
}

/// Fills `out` with `base` plus the values from index `first` on.
///
/// Given AVX-512, the compiler would vectorise across groups instead of within them, which takes three times as long.
#[multiversion(targets("x86_64+avx2"))]
pub fn unpack(bytes: &[u8], width: u32, first: usize, base: i64, out: &mut [i64]) {
    if width == 0 {
        return out.fill(base);
    }
    let (head, body) = out.split_at_mut((first.wrapping_neg() % 8).min(out.len()));
    unpack_each(bytes, width, first, base, head);
    let first = first + head.len();
    let (groups, tail) = body.as_chunks_mut::<8>();
    unpack_each(bytes, width, first + groups.len() * 8, base, tail);
    let aligned = &bytes[first / 8 * width as usize..];
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => unpack_groups::<$width>(aligned, base, groups),)*
                _ => unpack_each(bytes, width, first, base, groups.as_flattened_mut()),
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_returns_every_run() {
        let mut random = fastrand::Rng::with_seed(1);
        for width in (0..=57).chain([64]) {
            let values: Vec<i64> = (0..77).map(|_| random.u64(..).unbounded_shr(64 - width) as i64).collect();
            let mut bytes = Vec::new();
            pack(&values, width, &mut bytes);
            bytes.extend([0xFF; PADDING_BYTES]);
            for first in 0..values.len() {
                let mut out = vec![0; random.usize(..=values.len() - first)];
                unpack(&bytes, width, first, 0, &mut out);
                assert_eq!(out, values[first..first + out.len()], "width {width}");
                assert_eq!(get(&bytes, width, first), values[first]);
            }
        }
    }
}
