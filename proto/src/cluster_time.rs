//! A log entry's time as clients see it: a BSON timestamp of the seconds, and the microseconds within the second.

const MICROS_PER_SECOND: u64 = 1_000_000;

pub fn timestamp(time_micros: u64) -> [u8; 8] {
    ((time_micros / MICROS_PER_SECOND) << 32 | (time_micros % MICROS_PER_SECOND)).to_le_bytes()
}

pub fn micros(timestamp: [u8; 8]) -> u64 {
    let both = u64::from_le_bytes(timestamp);
    (both >> 32) * MICROS_PER_SECOND + u64::from(both as u32).min(MICROS_PER_SECOND - 1)
}
