//! The seeds that every change must pass.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::{Event, run, sweep};

#[test]
fn the_fixed_seeds_pass_and_bring_about_every_event() {
    let (seen, failures) = (Mutex::new(BTreeSet::new()), Mutex::new(Vec::new()));
    sweep(0..200, |seed, outcome| {
        seen.lock().extend(outcome.counts.into_keys());
        failures.lock().extend(outcome.failure.map(|failure| (seed, failure)));
        true
    });
    assert_eq!(failures.into_inner(), []);
    let missed: Vec<_> = Event::ALL.iter().filter(|event| !seen.lock().contains(*event)).collect();
    assert!(missed.is_empty(), "no seed brought about {missed:?}");
}

#[test]
fn a_seed_replays_exactly_on_any_thread_and_after_any_other() {
    let hashes = Mutex::new(BTreeSet::new());
    sweep(0..10, |seed, outcome| hashes.lock().insert((seed, outcome.trace_hash)));
    let hashes = hashes.into_inner();
    assert_eq!(hashes, (0..10).rev().map(|seed| (seed, run(seed, false).trace_hash)).collect());
    assert_eq!(hashes.iter().map(|(_, hash)| hash).collect::<BTreeSet<_>>().len(), 10);
}
