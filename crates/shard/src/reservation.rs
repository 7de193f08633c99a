//! Keeps the answer to a check true until the write that follows it.
//!
//! A router checks an ordered batch on every shard and then writes on all at once, which keeps the order only if no
//! statement fails that the check let through. So a check reserves what it read, and writes that would disturb that
//! wait. A check never waits, and a write gives up its own reservation before it does, so nothing deadlocks.
//! Reservations live in the leader's memory and lapse by themselves: a router that dies only delays others.

use std::time::Duration;

use stipple_document::{Doc, Docs, Error, Key};
use stipple_proto::{RetryId, WriteStatement};
use stipple_query::{Filter, Scope};
use tokio::time::Instant;

use crate::change::{Action, Effect, id_of};
use crate::unique::UniqueIndex;

const RESERVATION_LIFE: Duration = Duration::from_secs(2);

/// The documents of one collection that some statements read or change.
pub enum Footprint {
    /// Their `_id`s, and the keys that they take in unique indexes, sorted.
    Ids(Vec<Key>),
    Everything,
}

impl Footprint {
    /// Any write could give a new match to a filter that does not name an `_id`, or take the key that an update needs.
    pub fn of_statements(statements: &[WriteStatement], unique: &[UniqueIndex]) -> Footprint {
        if !unique.is_empty() && statements.iter().any(|statement| !statement.update.is_empty()) {
            return Footprint::Everything;
        }
        let id = |statement: &WriteStatement| {
            Filter::parse(Doc::optional(&statement.filter)?, &Scope::EMPTY).ok()?.equality("_id").map(Key::of)
        };
        let singles = statements.iter().take_while(|statement| !statement.multi);
        singles.map(id).collect::<Option<_>>().map_or(Footprint::Everything, Footprint::of_keys)
    }

    pub fn of_effects(effects: &[Effect], unique: &[UniqueIndex]) -> Footprint {
        let mut keys = Vec::new();
        for action in effects.iter().filter_map(|effect| effect.action.as_ref()) {
            match action {
                Action::Insert(documents) | Action::Put(documents) => {
                    for document in Docs::trusted(documents) {
                        keys.push(Key::of(id_of(document)));
                        unique.iter().for_each(|index| index.reserve(document, &mut keys));
                    }
                }
                Action::Delete(identity) => keys.push(Key::of(identity.id())),
                Action::Segment(_) | Action::DeleteKeys(_) => return Footprint::Everything,
            }
        }
        Footprint::of_keys(keys)
    }

    pub fn of_keys(mut keys: Vec<Key>) -> Footprint {
        keys.sort_unstable();
        Footprint::Ids(keys)
    }

    fn meets(&self, other: &Footprint) -> bool {
        match (self, other) {
            (Footprint::Ids(left), Footprint::Ids(right)) => {
                let (few, many) = if left.len() < right.len() { (left, right) } else { (right, left) };
                few.iter().any(|key| many.binary_search(key).is_ok())
            }
            (Footprint::Ids(keys), _) | (_, Footprint::Ids(keys)) => !keys.is_empty(),
            _ => true,
        }
    }
}

pub struct Reservation {
    retry: RetryId,
    footprint: Footprint,
    /// What the check found of the disks, which the write must find too.
    pub shortage: Option<Error>,
    end: Instant,
}

/// Those of one collection. No two meet.
#[derive(Default)]
pub struct Reservations(Vec<Reservation>);

impl Reservations {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn expire(&mut self) {
        self.0.retain(|reservation| Instant::now() < reservation.end);
    }

    /// Returns false, and reserves nothing, if another write has reserved any of the footprint.
    pub fn reserve(&mut self, retry: &RetryId, footprint: Footprint, shortage: Option<Error>) -> bool {
        self.release(retry);
        let is_free = !self.0.iter().any(|other| other.footprint.meets(&footprint));
        if is_free {
            let end = Instant::now() + RESERVATION_LIFE;
            self.0.push(Reservation { retry: retry.clone(), footprint, shortage, end });
        }
        is_free
    }

    /// The write's own reservation, which now lasts for another of its turns.
    pub fn renew(&mut self, retry: &RetryId) -> Option<&Reservation> {
        let own = self.0.iter_mut().find(|reservation| reservation.retry == *retry)?;
        own.end = Instant::now() + RESERVATION_LIFE;
        Some(own)
    }

    /// Returns whether there was one.
    pub fn release(&mut self, retry: &RetryId) -> bool {
        let at = self.0.iter().position(|reservation| reservation.retry == *retry);
        at.map(|at| self.0.swap_remove(at)).is_some()
    }

    /// When another write's reservation that stands in the way will lapse. `footprint` is called only if there are any.
    pub fn obstacle(&self, retry: &RetryId, footprint: impl FnOnce() -> Footprint) -> Option<Instant> {
        let mut others = self.0.iter().filter(|reservation| reservation.retry != *retry).peekable();
        others.peek()?;
        let footprint = footprint();
        others.find(|other| other.footprint.meets(&footprint)).map(|other| other.end)
    }
}
