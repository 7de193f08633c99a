//! Slows the guessing of passwords, without letting a stranger lock a user out.
//!
//! An address that has failed gets its verdicts one at a time, with growing pauses between them. Right and wrong
//! passwords wait alike, so neither hanging up early nor opening more connections tells a guesser anything sooner. A
//! user who has failed adds a pause to each attempt, which never becomes a refusal. Where a user has logged in before,
//! only the failures of that user at that address since the last login count.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use stipple_document::{Result, bail};

use crate::Name;

const FREE_FAILURES: u32 = 5;
const PAUSE_MIN: Duration = Duration::from_millis(100);
const PAUSE_MAX: Duration = Duration::from_secs(2);
/// An attempt that would wait longer for its turn is refused.
const QUEUE_MAX: Duration = Duration::from_secs(6);
/// Failures are forgotten when there has been none for this long.
const MEMORY: Duration = Duration::from_secs(600);
/// In each table. The one that has been unused for longest makes room.
const RECORDS_MAX: usize = 10_000;

/// Times are monotonic.
#[derive(Default)]
pub struct Throttle {
    addresses: Table<IpAddr>,
    users: Table<Name>,
    regulars: Table<(IpAddr, Name)>,
}

struct Table<K>(BTreeMap<K, Record>);

#[derive(Clone, Copy, Default)]
struct Record {
    failures: u32,
    used_at: Duration,
    /// When the next verdict may be given.
    free_at: Duration,
}

impl Throttle {
    /// Refuses an attempt that is not worth checking, because too many wait before it.
    pub fn admit(&self, address: IpAddr, user: &Name, now: Duration) -> Result<()> {
        let address = network(address);
        let record = self.regulars.0.get(&(address, user.clone())).or(self.addresses.0.get(&address));
        if record.is_some_and(|record| record.free_at > now + QUEUE_MAX) {
            bail!(462, "too many logins from this address have failed; try again in a few seconds");
        }
        Ok(())
    }

    /// Counts an attempt, and returns how long its verdict has to be withheld.
    pub fn judge(&mut self, address: IpAddr, user: &Name, is_right: bool, now: Duration) -> Result<Duration> {
        self.admit(address, user, now)?;
        let address = network(address);
        if let Some(regular) = self.regulars.0.get_mut(&(address, user.clone())) {
            return Ok(regular.take_turn(is_right, now));
        }
        let of_user = self.users.record(user.clone(), now).count(is_right, now);
        Ok(self.addresses.record(address, now).take_turn(is_right, now).max(of_user))
    }

    /// Notes a login, once its verdict is no longer withheld.
    pub fn welcome(&mut self, address: IpAddr, user: &Name, now: Duration) {
        *self.regulars.record((network(address), user.clone()), now) = Record { used_at: now, ..Record::default() };
    }
}

impl Record {
    /// Returns the pause that the earlier failures have earned.
    fn count(&mut self, is_right: bool, now: Duration) -> Duration {
        if now > self.used_at + MEMORY {
            self.failures = 0;
        }
        let doublings = self.failures.checked_sub(FREE_FAILURES);
        if !is_right {
            (self.failures, self.used_at) = (self.failures.saturating_add(1), now);
        }
        doublings.map_or(Duration::ZERO, |count| (PAUSE_MIN * 2u32.pow(count.min(16))).min(PAUSE_MAX))
    }

    fn take_turn(&mut self, is_right: bool, now: Duration) -> Duration {
        let start = self.free_at.max(now);
        self.free_at = start + self.count(is_right, now);
        start - now
    }
}

impl<K> Default for Table<K> {
    fn default() -> Self {
        Table(BTreeMap::new())
    }
}

impl<K: Ord + Clone> Table<K> {
    fn record(&mut self, key: K, now: Duration) -> &mut Record {
        if self.0.len() >= RECORDS_MAX && !self.0.contains_key(&key) {
            let oldest = self.0.iter().min_by_key(|(_, record)| record.used_at).map(|(key, _)| key.clone());
            self.0.remove(&oldest.expect("the table is full"));
        }
        self.0.entry(key).or_insert(Record { used_at: now, ..Record::default() })
    }
}

/// One machine may have all of a /64.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Duration = Duration::from_secs(1000);

    fn address(number: u32) -> IpAddr {
        std::net::Ipv4Addr::from_bits(number).into()
    }

    fn user(name: &str) -> Name {
        Name::new("admin", name).unwrap()
    }

    #[test]
    fn an_address_gets_few_verdicts_however_many_attempts_it_makes_at_once() {
        let mut throttle = Throttle::default();
        let mut verdicts = 0;
        for tick in 0..6000 {
            let now = NOW + Duration::from_millis(10 * tick);
            verdicts += u32::from(throttle.judge(address(1), &user(&tick.to_string()), false, now).is_ok());
        }
        assert!((30..50).contains(&verdicts), "{verdicts} in a minute");
        let later = NOW + 2 * MEMORY;
        assert_eq!(throttle.judge(address(1), &user("ada"), false, later), Ok(Duration::ZERO));
        assert_eq!(throttle.judge(address(1), &user("ada"), true, later), Ok(Duration::ZERO));
    }

    #[test]
    fn the_right_password_waits_as_long_as_a_wrong_one() {
        let waits = [true, false].map(|is_right| {
            let mut throttle = Throttle::default();
            (0..8).for_each(|_| _ = throttle.judge(address(1), &user("ada"), false, NOW));
            throttle.judge(address(1), &user("ada"), is_right, NOW).unwrap()
        });
        assert!(waits[0] == waits[1] && waits[0] >= PAUSE_MIN);
    }

    #[test]
    fn strangers_delay_a_user_only_at_a_new_address_and_fill_no_table() {
        let (mut throttle, ada) = (Throttle::default(), user("ada"));
        throttle.welcome(address(1), &ada, NOW);
        (2..RECORDS_MAX as u32 + 50).for_each(|stranger| _ = throttle.judge(address(stranger), &ada, false, NOW));
        (0..50).for_each(|_| _ = throttle.judge(address(1), &user("neighbour"), false, NOW));
        assert_eq!(throttle.addresses.0.len(), RECORDS_MAX);
        assert_eq!(throttle.judge(address(1), &ada, true, NOW), Ok(Duration::ZERO));
        assert_eq!(throttle.judge(address(0), &ada, true, NOW), Ok(PAUSE_MAX));
    }
}
