//! A bounded table of secrets that each stand for a holder for a while.
//!
//! It keeps only a keyed digest of each, so neither its memory nor the time of a search gives a secret away.

use std::collections::HashMap;
use std::time::Duration;

use aws_lc_rs::hmac;
use parking_lot::Mutex;
use stipple_access::random_token;

const PASSES_MAX: usize = 16_384;
/// A script that logs in again and again pushes out only its own passes.
const HOLDER_PASSES_MAX: usize = 256;

pub type Digest = [u8; 32];

pub struct Passes<T> {
    key: hmac::Key,
    life: Duration,
    /// Each holder, and when the pass ends.
    table: Mutex<HashMap<Digest, (T, Duration)>>,
}

impl<T: Clone> Passes<T> {
    pub fn new(life: Duration) -> Passes<T> {
        Passes { key: hmac::Key::new(hmac::HMAC_SHA256, random_token().as_bytes()), life, table: Mutex::default() }
    }

    /// At a bound, the oldest pass gives way.
    pub fn issue(&self, secret: &str, holder: T, now: Duration, is_same: impl Fn(&T, &T) -> bool) {
        let (digest, mut table) = (self.digest(secret), self.table.lock());
        table.retain(|_, (_, end)| now < *end);
        let has_too_many = table.values().filter(|(other, _)| is_same(other, &holder)).count() >= HOLDER_PASSES_MAX;
        if has_too_many || table.len() >= PASSES_MAX {
            let rivals = table.iter().filter(|(_, (other, _))| !has_too_many || is_same(other, &holder));
            let oldest = *rivals.min_by_key(|(_, (_, end))| *end).expect("a bound was reached").0;
            table.remove(&oldest);
        }
        table.insert(digest, (holder, now + self.life));
    }

    pub fn holder(&self, secret: &str, now: Duration) -> Option<T> {
        let digest = self.digest(secret);
        self.table.lock().get(&digest).filter(|(_, end)| now < *end).map(|(holder, _)| holder.clone())
    }

    pub fn revoke(&self, secret: &str) {
        let digest = self.digest(secret);
        self.table.lock().remove(&digest);
    }

    pub fn digest(&self, secret: &str) -> Digest {
        hmac::sign(&self.key, secret.as_bytes()).as_ref().try_into().expect("SHA-256 has 32 bytes")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_ends_with_its_life_or_under_its_holders_newer_ones() {
        let (passes, at) = (Passes::new(Duration::from_secs(1000)), |seconds| Duration::from_secs(seconds as u64));
        passes.issue("hers", "ada", at(0), PartialEq::eq);
        (0..=HOLDER_PASSES_MAX).for_each(|turn| passes.issue(&turn.to_string(), "bot", at(turn + 1), PartialEq::eq));
        let holders = |time| ["hers", "0", "1", "other"].map(|secret| passes.holder(secret, at(time)));
        assert_eq!(holders(999), [Some("ada"), None, Some("bot"), None]);
        assert_eq!(holders(1000), [None, None, Some("bot"), None]);
    }
}
