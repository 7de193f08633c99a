//! Whole-cluster tests: real `stipple` processes, reached as users reach them.
//!
//! No test asserts how long anything takes. A wait has a bound only so that a hang becomes a failure.

mod access;
mod administration;
mod backup;
mod bad_input;
mod change_streams;
mod columns;
mod command_line;
mod crud;
mod demo;
mod documents;
mod elasticity;
mod examples;
mod export;
mod failover;
mod files;
mod geo;
mod harness;
mod history;
mod http;
mod indexes;
mod load;
mod map_reduce;
mod migration;
mod operations;
mod overload;
mod places;
mod query;
mod race;
mod repair;
mod retries;
mod series;
mod sharding;
mod sites;
mod spatial_key;
mod stages;
mod stored_format;
mod survey;
mod tls;
mod trash;
