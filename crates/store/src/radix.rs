//! Sorts the rows of a segment by integer keys, in time that depends on how many bits of the keys vary.

use crate::lane_writer::bounds;
use crate::segment::SEGMENT_ROWS_MAX;

/// An entry holds a row in these low bits, and a piece of its key above them.
const ROW_BITS: u32 = SEGMENT_ROWS_MAX.ilog2();
const PIECE_BITS: u32 = u64::BITS - ROW_BITS;
/// More buckets than this are written to more slowly than another pass takes.
const DIGIT_BITS_MAX: u32 = 11;

/// Sorts stably. Each key has a word for every row, and the first key counts most.
pub(crate) fn sort_rows(mut rows: Vec<u32>, keys: &[Vec<i64>]) -> Vec<u32> {
    if rows.is_sorted_by(|&left, &right| words(keys, left).le(words(keys, right))) {
        return rows;
    }
    let (mut entries, mut spare) = (Vec::with_capacity(rows.len()), vec![0; rows.len()]);
    let digit_bits_max = rows.len().ilog2().clamp(4, DIGIT_BITS_MAX);
    for key in keys.iter().rev() {
        let (min, max) = bounds(key);
        if min == max || rows.is_sorted_by_key(|&row| key[row as usize]) {
            continue;
        }
        let width = max.abs_diff(min).ilog2() + 1;
        for start in (0..width).step_by(PIECE_BITS as usize) {
            let entry = |&row: &u32| key[row as usize].wrapping_sub(min) as u64 >> start << ROW_BITS | u64::from(row);
            entries.clear();
            entries.extend(rows.iter().map(entry));
            let bits = PIECE_BITS.min(width - start);
            let digit_bits = bits.div_ceil(bits.div_ceil(digit_bits_max));
            for shift in (ROW_BITS..ROW_BITS + bits).step_by(digit_bits as usize) {
                distribute(&entries, shift, digit_bits, &mut spare);
                std::mem::swap(&mut entries, &mut spare);
            }
            rows.iter_mut().zip(&entries).for_each(|(row, &entry)| *row = entry as u32 % (1 << ROW_BITS));
        }
    }
    rows
}

/// A row's word in each key.
#[inline]
pub(crate) fn words(keys: &[Vec<i64>], row: u32) -> impl Iterator<Item = i64> {
    keys.iter().map(move |key| key[row as usize])
}

/// Copies the entries in the order of one digit.
fn distribute(entries: &[u64], shift: u32, digit_bits: u32, out: &mut [u64]) {
    let digit = |entry: u64| (entry >> shift) as usize % (1 << digit_bits) % (1 << DIGIT_BITS_MAX);
    let (mut places, mut total) = ([0u32; 1 << DIGIT_BITS_MAX], 0);
    entries.iter().for_each(|&entry| places[digit(entry)] += 1);
    for place in &mut places[..1 << digit_bits] {
        total += std::mem::replace(place, total);
    }
    for &entry in entries {
        let place = &mut places[digit(entry)];
        out[*place as usize] = entry;
        *place += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_stable_sort() {
        let random = &mut fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let count = random.usize(..3000) >> random.u8(..10);
            let mut key = || {
                let (high, low) = (random.u32(..64), random.u32(..64));
                (0..count).map(|_| random.i64(..) >> high >> low << low).collect()
            };
            let (keys, mut rows): ([Vec<i64>; 2], Vec<u32>) = ([key(), key()], (0..count as u32).collect());
            random.shuffle(&mut rows);
            let sorted = sort_rows(rows.clone(), &keys);
            rows.sort_by_key(|&row| (keys[0][row as usize], keys[1][row as usize]));
            assert_eq!(sorted, rows);
        }
    }
}
