//! A stable radix sort of a window's rows by their geohashes.

/// A row's number shares a word with a part of its key, so that a pass moves eight bytes a row.
const ROW_BITS: u32 = 20;
pub(crate) const ROWS_MAX: usize = 1 << ROW_BITS;
const DIGIT_BITS: u32 = 11;
const DIGIT_VALUES: usize = 1 << DIGIT_BITS;
/// Below this, clearing the counts costs more than comparing.
const RADIX_ROWS_MIN: usize = 512;

/// The rows in rising order of their keys, and those with equal keys in their own order.
pub(crate) fn sorted_rows(keys: &[u64]) -> Vec<u32> {
    assert!(keys.len() <= ROWS_MAX);
    if keys.len() < RADIX_ROWS_MIN {
        let mut rows: Vec<u32> = (0..keys.len() as u32).collect();
        rows.sort_by_key(|&row| keys[row as usize]);
        return rows;
    }
    // Neighbouring points share their high bits, which need no pass.
    let key_bits = u64::BITS - keys.iter().fold(0, |varying, key| varying | (key ^ keys[0])).leading_zeros();
    let row_of = |entry: u64| entry as usize % ROWS_MAX;
    let mut entries: Vec<u64> = (0..keys.len() as u64).collect();
    let mut spare = vec![0; keys.len()];
    for low in (0..key_bits).step_by((u64::BITS - ROW_BITS) as usize) {
        entries.iter_mut().for_each(|entry| *entry = keys[row_of(*entry)] >> low << ROW_BITS | row_of(*entry) as u64);
        for shift in (ROW_BITS..u64::BITS.min(ROW_BITS + key_bits - low)).step_by(DIGIT_BITS as usize) {
            let digit = |entry: u64| (entry >> shift) as usize % DIGIT_VALUES;
            let mut places = [0u32; DIGIT_VALUES];
            entries.iter().for_each(|&entry| places[digit(entry)] += 1);
            places.iter_mut().fold(0, |before, place| before + std::mem::replace(place, before));
            for &entry in &entries {
                let place = &mut places[digit(entry)];
                spare[*place as usize] = entry;
                *place += 1;
            }
            std::mem::swap(&mut entries, &mut spare);
        }
    }
    entries.iter().map(|&entry| row_of(entry) as u32).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_a_stable_sort() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in 0..64 {
            let (shared, rows) = (random.u64(..), random.usize(..3000));
            let mask = (u64::MAX >> bits) & (random.u64(..) | random.u64(..));
            let keys: Vec<u64> = (0..rows).map(|_| shared ^ (random.u64(..) & mask)).collect();
            let mut expected: Vec<u32> = (0..rows as u32).collect();
            expected.sort_by_key(|&row| keys[row as usize]);
            assert_eq!(sorted_rows(&keys), expected);
        }
    }
}
