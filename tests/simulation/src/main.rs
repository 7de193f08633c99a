//! The command that runs a range of seeds, or replays one.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use parking_lot::Mutex;
use stipple_simulation::{Event, Failure, Outcome};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PROGRESS_SEEDS: u64 = 500;

/// Runs Stipple clusters under simulated faults
#[derive(Parser)]
struct Arguments {
    /// The first seed. Given alone, it is replayed with its faults, commands and logs shown
    first: u64,
    /// Run every seed below this one too, on all cores
    end: Option<u64>,
    /// Stop after this many seeds have failed
    #[arg(long, default_value_t = 20)]
    failures_max: u64,
}

#[derive(Default)]
struct Totals {
    seeds: u64,
    failures: u64,
    /// How often each event occurred, and in how many seeds.
    events: BTreeMap<Event, (u64, u64)>,
}

impl Totals {
    fn add(&mut self, seed: u64, outcome: Outcome) {
        self.seeds += 1;
        for (event, count) in outcome.counts {
            let (times, seeds) = self.events.entry(event).or_default();
            (*times, *seeds) = (*times + count, *seeds + 1);
        }
        if let Some(Failure { checker, detail }) = outcome.failure {
            self.failures += 1;
            println!("seed {seed} FAILED {checker:?}: {detail}");
        }
        if self.seeds.is_multiple_of(PROGRESS_SEEDS) {
            println!("{} seeds, {} failed", self.seeds, self.failures);
        }
    }
}

fn main() -> ExitCode {
    let (Arguments { first, end, failures_max }, began) = (Arguments::parse(), Instant::now());
    let totals = Mutex::new(Totals::default());
    if let Some(end) = end {
        stipple_simulation::sweep(first..end, |seed, outcome| {
            let mut totals = totals.lock();
            totals.add(seed, outcome);
            totals.failures < failures_max
        });
    } else {
        let outcome = stipple_simulation::run(first, true);
        println!("trace hash {:016x}", outcome.trace_hash);
        totals.lock().add(first, outcome);
    }
    let Totals { seeds, failures, events } = totals.into_inner();
    println!("{:24}{:>10}{:>10}", "event", "times", "seeds");
    for event in Event::ALL {
        let (times, seeds) = events.get(event).copied().unwrap_or_default();
        println!("{:24}{times:10}{seeds:10}", format!("{event:?}"));
    }
    println!("{seeds} seeds in {:.1?}, {failures} failed", began.elapsed());
    if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
