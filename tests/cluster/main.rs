//! Whole-cluster tests: real `stipple` processes, reached as users reach them.
//!
//! No test asserts how long anything takes. A wait has a bound only so that a hang becomes a failure.

mod backup;
mod bad_input;
mod command_line;
mod crud;
mod demo;
mod documents;
mod elasticity;
mod failover;
mod geo;
mod harness;
mod load;
mod map_reduce;
mod migration;
mod overload;
mod race;
mod repair;
mod retries;
mod sharding;
