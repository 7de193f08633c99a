//! Decides whether each key's history is linearizable.
//!
//! A key holds a number or nothing. The search walks through the history once, and keeps every way in which the
//! operations so far could have been ordered. An operation is put in order no sooner than some return forces it to be.

use std::collections::{BTreeMap, BTreeSet};

use crate::data::Key;

pub type Value = Option<i64>;
/// A place in the order of all invocations and returns.
pub type Moment = u64;

/// What an operation's answer says that the key held just before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saw {
    Anything,
    Something,
    Exactly(Value),
    Other(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Did {
    Nothing,
    Store(Value),
    /// Leaves a missing key missing.
    Add(i64),
}

#[derive(Clone, Copy, Debug)]
struct Operation {
    invoked: Moment,
    /// `None` if the outcome is unknown: it takes effect once at any later time, or never.
    returned: Option<Moment>,
    saw: Saw,
    did: Did,
}

#[derive(Default)]
pub struct History {
    moments: Moment,
    keys: BTreeMap<Key, Vec<Operation>>,
}

/// One possible order, by what it leaves: the value, and a bit for each open operation that it has placed.
type Order = (Value, u128);

impl History {
    pub fn now(&mut self) -> Moment {
        self.moments += 1;
        self.moments
    }

    /// Notes an operation that has just returned.
    pub fn add(&mut self, key: Key, invoked: Moment, saw: Saw, did: Did) {
        let returned = Some(self.now());
        self.keys.entry(key).or_default().push(Operation { invoked, returned, saw, did });
    }

    pub fn add_unknown(&mut self, key: Key, invoked: Moment, saw: Saw, did: Did) {
        self.keys.entry(key).or_default().push(Operation { invoked, returned: None, saw, did });
    }

    /// The search takes time exponential in this, so clients keep it small.
    pub fn unknown_outcomes(&self, key: Key) -> usize {
        self.keys.get(&key).into_iter().flatten().filter(|operation| operation.returned.is_none()).count()
    }

    /// Every key starts missing.
    pub fn check(&self) -> Result<(), String> {
        self.keys.iter().try_for_each(|(key, operations)| check(operations).map_err(|why| format!("key {key}: {why}")))
    }
}

impl Operation {
    /// The value after this operation, if it can come at a time when the key holds `value`.
    fn after(&self, value: Value) -> Option<Value> {
        let fits = match self.saw {
            Saw::Anything => true,
            Saw::Something => value.is_some(),
            Saw::Exactly(seen) => value == seen,
            Saw::Other(unseen) => value != Some(unseen),
        };
        fits.then(|| match self.did {
            Did::Nothing => value,
            Did::Store(stored) => stored,
            Did::Add(amount) => value.map(|value| value + amount),
        })
    }
}

fn check(operations: &[Operation]) -> Result<(), String> {
    let moments = |(number, operation): (usize, &Operation)| {
        [Some(operation.invoked), operation.returned].into_iter().flatten().map(move |moment| (moment, number))
    };
    let mut events: Vec<_> = operations.iter().enumerate().flat_map(moments).collect();
    events.sort_unstable();
    let mut open: Vec<(u128, usize)> = Vec::new();
    let mut orders: Vec<Order> = vec![(None, 0)];
    for (moment, number) in events {
        let operation = &operations[number];
        if moment == operation.invoked {
            let taken = open.iter().fold(0, |taken, (bit, _)| taken | bit);
            assert!(taken != u128::MAX, "at most 128 operations on a key are open at once");
            open.push((1 << taken.trailing_ones(), number));
            continue;
        }
        let place = open.iter().position(|&(_, other)| other == number).expect("a return follows its invocation");
        let candidates: Vec<_> = open.iter().map(|&(bit, other)| (bit, &operations[other])).collect();
        let extended = extend(&orders, &candidates, open.remove(place).0);
        if extended.is_empty() {
            let values: BTreeSet<_> = orders.iter().map(|(value, _)| value).collect();
            let others: Vec<_> = open.iter().map(|&(_, other)| &operations[other]).collect();
            return Err(format!(
                "no order explains {operation:?}: the key held one of {values:?}, with {others:?} open"
            ));
        }
        orders = extended;
    }
    Ok(())
}

/// Every way to place open operations up to the one whose bit is `returning`, with that bit cleared.
fn extend(orders: &[Order], open: &[(u128, &Operation)], returning: u128) -> Vec<Order> {
    let (mut stack, mut visited, mut extended) = (orders.to_vec(), BTreeSet::new(), Vec::new());
    while let Some((value, mut placed)) = stack.pop() {
        // To place a read as soon as it fits rules nothing out.
        for (bit, operation) in open {
            if operation.did == Did::Nothing && operation.after(value).is_some() {
                placed |= bit;
            }
        }
        if !visited.insert((value, placed)) {
            continue;
        }
        if placed & returning != 0 {
            extended.push((value, placed & !returning));
            continue;
        }
        let unplaced = open.iter().filter(|(bit, _)| placed & bit == 0);
        stack.extend(unplaced.filter_map(|(bit, operation)| Some((operation.after(value)?, placed | bit))));
    }
    // An order adds nothing if another differs from it only by having more writes of unknown outcome to spare.
    let unknown = open.iter().filter(|(_, operation)| operation.returned.is_none()).fold(0, |all, (bit, _)| all | bit);
    extended.sort_unstable_by_key(|(_, placed)| placed.count_ones());
    let mut kept: Vec<Order> = Vec::new();
    for (value, placed) in extended {
        if !kept.iter().any(|&(other, fewer)| other == value && (fewer ^ placed) & !(placed & unknown) == 0) {
            kept.push((value, placed));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tries every order of every choice of the operations whose outcome is unknown.
    fn brute_force(value: Value, rest: &[Operation]) -> bool {
        let may_lead = |next: &Operation| rest.iter().all(|other| other.returned.is_none_or(|at| at > next.invoked));
        rest.iter().all(|operation| operation.returned.is_none())
            || rest.iter().enumerate().filter(|(_, next)| may_lead(next)).any(|(at, next)| {
                next.after(value).is_some_and(|value| brute_force(value, &[&rest[..at], &rest[at + 1..]].concat()))
            })
    }

    #[test]
    fn the_search_agrees_with_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut verdicts = [0, 0];
        for _ in 0..20_000 {
            let mut moments: Vec<Moment> = (0..14).collect();
            random.shuffle(&mut moments);
            let operation = |pair: &[Moment]| {
                let number = random.i64(0..3);
                let value = Some(random.i64(0..4)).filter(|&value| value < 3);
                let saw = [Saw::Anything, Saw::Something, Saw::Exactly(value), Saw::Other(number)][random.usize(..4)];
                let did = [Did::Nothing, Did::Store(Some(number)), Did::Store(None), Did::Add(1)][random.usize(..4)];
                let returned = (random.u8(..4) > 0).then(|| pair[0].max(pair[1]));
                Operation { invoked: pair[0].min(pair[1]), returned, saw, did }
            };
            let operations: Vec<_> = moments.chunks(2).map(operation).collect();
            let expected = brute_force(None, &operations);
            assert_eq!(check(&operations).is_ok(), expected, "{operations:#?}");
            verdicts[usize::from(expected)] += 1;
        }
        assert!(verdicts.iter().all(|&count| count > 2000), "{verdicts:?}");
    }

    #[test]
    fn a_write_of_unknown_outcome_counts_at_most_once() {
        let is_linearizable = |reads: &[i64]| {
            let mut history = History::default();
            let invoked = history.now();
            history.add(1, invoked, Saw::Exactly(None), Did::Store(Some(0)));
            let invoked = history.now();
            history.add_unknown(1, invoked, Saw::Anything, Did::Add(1));
            for &read in reads {
                let invoked = history.now();
                history.add(1, invoked, Saw::Exactly(Some(read)), Did::Nothing);
            }
            history.check().is_ok()
        };
        assert!(is_linearizable(&[0, 0]) && is_linearizable(&[0, 1, 1]));
        assert!(!is_linearizable(&[1, 0]) && !is_linearizable(&[1, 2]));
    }
}
