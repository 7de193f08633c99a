//! Config replicas on a paused clock and a network in memory.

mod areas;
mod balancing;
mod cluster;
mod definitions;
mod elasticity;
mod zones;

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
