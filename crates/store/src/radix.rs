//! Sorts the rows of a segment by integer keys, in time that depends on how many bits of the keys vary.
//!
//! Two kinds of key that merges meet have quicker ways: counters, and the keys of inputs that are each sorted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use multiversion::multiversion;

use crate::segment::SEGMENT_ROWS_MAX;
use crate::strip::bounds;

/// An entry holds a row in these low bits, and a piece of its key above them.
const ROW_BITS: u32 = SEGMENT_ROWS_MAX.ilog2();
const PIECE_BITS: u32 = u64::BITS - ROW_BITS;
/// More buckets than this are written to more slowly than another pass takes.
const DIGIT_BITS_MAX: u32 = 11;
/// A bitmap of a key's values, with its counts, then takes less memory than the entries would.
const BITMAP_BITS_PER_ROW_MAX: u64 = 32;
/// Merging sorted runs pays while this many rows come from a run at a time, on average.
const STRETCH_ROWS_MIN: usize = 4;

/// Sorts all the rows, stably. Each key has a word for every row, and the first key counts most.
pub(crate) fn sort_rows(mut rows: Vec<u32>, keys: &[Vec<i64>]) -> Vec<u32> {
    if rows.is_sorted_by(|&left, &right| words(keys, left).le(words(keys, right))) {
        return rows;
    }
    let (mut entries, mut spare) = (Vec::new(), Vec::new());
    for key in keys.iter().rev() {
        let (min, max) = bounds(key);
        if min == max || rows.is_sorted_by_key(|&row| key[row as usize]) {
            continue;
        }
        if place_by_rank(key, min, max.abs_diff(min), &mut rows) || merge_runs(key, &mut rows) {
            continue;
        }
        let width = max.abs_diff(min).ilog2() + 1;
        for start in (0..width).step_by(PIECE_BITS as usize) {
            let entry = |&row: &u32| key[row as usize].wrapping_sub(min) as u64 >> start << ROW_BITS | u64::from(row);
            entries.clear();
            entries.extend(rows.iter().map(entry));
            sort_by_bits(&mut entries, ROW_BITS, PIECE_BITS.min(width - start), &mut spare);
            rows.iter_mut().zip(&entries).for_each(|(row, &entry)| *row = entry as u32 % (1 << ROW_BITS));
        }
    }
    rows
}

/// Sorts some entries, stably, by `bits` of their bits from `lowest` up. There must be at least one of each.
pub(crate) fn sort_by_bits(entries: &mut Vec<u64>, lowest: u32, bits: u32, spare: &mut Vec<u64>) {
    let digit_bits = bits.div_ceil(bits.div_ceil(entries.len().ilog2().clamp(4, DIGIT_BITS_MAX)));
    spare.resize(entries.len(), 0);
    for shift in (lowest..lowest + bits).step_by(digit_bits as usize) {
        distribute(entries, shift, digit_bits, spare);
        std::mem::swap(entries, spare);
    }
}

/// A row's word in each key.
#[inline]
pub(crate) fn words(keys: &[Vec<i64>], row: u32) -> impl Iterator<Item = i64> {
    keys.iter().map(move |key| key[row as usize])
}

/// Sorts by a key whose values are close together and all differ, so that each one's rank is its place. It says false,
/// and changes nothing, for any other.
#[multiversion(targets = "simd")]
fn place_by_rank(key: &[i64], min: i64, span: u64, rows: &mut [u32]) -> bool {
    if !(rows.len() as u64 - 1..rows.len() as u64 * BITMAP_BITS_PER_ROW_MAX).contains(&span) {
        return false;
    }
    let locate = |value: i64| ((value - min) as usize / 64, 1u64 << ((value - min) as u64 % 64));
    let mut bitmap = vec![0u64; span as usize / 64 + 1];
    for &value in key {
        let (word, bit) = locate(value);
        if bitmap[word] & bit != 0 {
            return false;
        }
        bitmap[word] |= bit;
    }
    let (mut ranks, mut total) = (vec![0; bitmap.len()], 0);
    for (rank, word) in ranks.iter_mut().zip(&bitmap) {
        (*rank, total) = (total, total + word.count_ones());
    }
    for (row, &value) in key.iter().enumerate() {
        let (word, bit) = locate(value);
        rows[(ranks[word] + (bitmap[word] & (bit - 1)).count_ones()) as usize] = row as u32;
    }
    true
}

/// Sorts rows that lie in long sorted runs, which seldom take turns. It says false, and changes nothing, once that
/// proves not to be so.
fn merge_runs(key: &[i64], rows: &mut Vec<u32>) -> bool {
    let key_at = |at: usize| key[rows[at] as usize];
    // Each run's next key, the place of that, which breaks ties, and the run's end.
    let (mut heads, mut start) = (BinaryHeap::new(), 0);
    for run in rows.chunk_by(|&left, &right| key[left as usize] <= key[right as usize]) {
        if heads.len() > rows.len().isqrt() {
            return false;
        }
        heads.push(Reverse((key_at(start), start, start + run.len())));
        start += run.len();
    }
    let (mut merged, mut stretches) = (Vec::with_capacity(rows.len()), 0);
    while let Some(Reverse((_, start, end))) = heads.pop() {
        stretches += 1;
        if stretches * STRETCH_ROWS_MIN > merged.len() + rows.len() / 16 {
            return false;
        }
        // A tie goes to the earlier run. If that is the rival, its key is above the one just taken.
        let limit = heads.peek().map_or(i64::MAX, |&Reverse((rival, at, _))| rival - i64::from(at < start));
        let stop = start + rows[start..end].iter().take_while(|&&row| key[row as usize] <= limit).count();
        merged.extend_from_slice(&rows[start..stop]);
        if stop < end {
            heads.push(Reverse((key_at(stop), stop, end)));
        }
    }
    *rows = merged;
    true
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

    /// Runs a quicker way, checks what it leaves, and says whether it took the key.
    fn takes(key: &[i64], mut rows: Vec<u32>, way: impl Fn(&mut Vec<u32>) -> bool) -> bool {
        let mut expected = rows.clone();
        let is_taken = way(&mut rows);
        if is_taken {
            expected.sort_by_key(|&row| key[row as usize]);
        }
        assert_eq!(rows, expected);
        is_taken
    }

    #[test]
    fn close_values_are_placed_by_rank_unless_one_repeats() {
        let random = &mut fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let (count, step) = (random.i64(2..500), random.i64(1..20));
            let base = [i64::MIN, -100, i64::MAX - count * step][random.usize(..3)];
            let mut key: Vec<i64> = (0..count).map(|rank| base + rank * step + random.i64(0..step)).collect();
            let mut rows: Vec<u32> = (0..count as u32).collect();
            random.shuffle(&mut key);
            random.shuffle(&mut rows);
            let repeats = random.bool();
            if repeats {
                key[0] = key[count as usize - 1];
            }
            let (min, max) = bounds(&key);
            assert_eq!(takes(&key, rows, |rows| place_by_rank(&key, min, max.abs_diff(min), rows)), !repeats);
        }
    }

    #[test]
    fn sorted_runs_are_merged_unless_they_take_turns_often() {
        let random = &mut fastrand::Rng::with_seed(3);
        for values in [20, 1 << 40].repeat(50) {
            let key: Vec<i64> = (0..3000).map(|_| i64::MAX - random.i64(0..values)).collect();
            let mut rows: Vec<u32> = (0..key.len() as u32).collect();
            random.shuffle(&mut rows);
            rows.chunks_mut(random.usize(400..1500)).for_each(|run| run.sort_by_key(|&row| key[row as usize]));
            assert_eq!(takes(&key, rows, |rows| merge_runs(&key, rows)), values == 20);
        }
    }
}
