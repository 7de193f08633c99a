//! The command line of `race`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use clap::{Parser, ValueEnum};

/// Every point gets a different 32-bit serial number.
const POINTS_MAX: u64 = 1 << 31;

/// Send the same work to MongoDB-protocol servers, check their answers, and compare their speed.
#[derive(Parser)]
#[command(name = "race", version)]
pub struct Options {
    /// HOST:PORT or mongodb://[USER:PASSWORD@]HOST:PORT[/?tlsCAFile=FILE]. The first is held against the best of the others
    #[arg(value_name = "ADDRESS", required_unless_present = "list")]
    pub addresses: Vec<String>,
    /// What to time
    #[arg(long, value_enum, default_value_t = Suite::Core)]
    pub suite: Suite,
    /// Run only the lines whose names contain this. It may be repeated
    #[arg(long, value_name = "TEXT")]
    pub only: Vec<String>,
    /// Name the lines, and run nothing
    #[arg(long)]
    pub list: bool,
    /// How long to time each line [default: 1, but 0.5 for general, 3 for moving and changes, and 10 for tails]
    #[arg(long, value_parser = seconds)]
    pub seconds: Option<Duration>,
    /// How many points to generate, or the most to read from a file. The scale suite goes by --sizes
    #[arg(long, value_parser = points(), default_value_t = 1_000_000)]
    pub points: usize,
    /// A LAS or LAZ file, in place of the generated airborne scan
    #[arg(long)]
    pub file: Option<PathBuf>,
    /// A LAS or LAZ file, in place of the generated terrestrial scan (general suite)
    #[arg(long, value_name = "FILE")]
    pub terrestrial: Option<PathBuf>,
    /// A CSV file with the columns `longitude` and `latitude`, in place of the generated places (general suite)
    #[arg(long, value_name = "FILE")]
    pub places: Option<PathBuf>,
    /// How many small collections the general suite makes
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::from(1..=100_000), default_value_t = 1000)]
    pub collections: usize,
    /// The numbers of points of the scale suite [default: 1000000,10000000,100000000]
    #[arg(long, value_parser = points(), value_delimiter = ',')]
    pub sizes: Vec<usize>,
    /// Load the points in random order, not in the order of the scan (scale suite)
    #[arg(long)]
    pub shuffled: bool,
    /// How many times every vehicle moves, in batches, before single moves are timed (moving suite)
    #[arg(long, value_parser = RangedU64ValueParser::<usize>::from(0..=100), default_value_t = 1)]
    pub laps: usize,
    /// The kind of shard key, behind a router with several shards
    #[arg(long, value_enum, default_value_t = Key::Hashed)]
    pub key: Key,
    /// After a load, wait until the collection's size on disk has stood still for this many seconds
    #[arg(long, value_parser = seconds, default_value = "3")]
    pub settle: Duration,
    /// The scratch database. One that race did not make is refused
    #[arg(long, default_value = "stipple_race")]
    pub database: String,
    /// Leave the data that was loaded last in the scratch database
    #[arg(long)]
    pub keep: bool,
    /// Write the figures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Draw the ratios in this SVG file. It needs two addresses
    #[arg(long, value_name = "FILE")]
    pub chart: Option<PathBuf>,
    /// For the generated points and the queries
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Suite {
    /// Loads, spatial queries, summaries and single writes on one scan
    Core,
    /// Other documents, clouds, indexes and moments
    General,
    /// Load, scan and nearest search as the cloud grows
    Scale,
    /// Latency while a cluster loads, merges and migrates
    Tails,
    /// Vehicles that report where they are, and searches for them, under a 2dsphere index
    Moving,
    /// The rate and the delay of a change stream
    Changes,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Key {
    /// On `_id`
    Hashed,
    /// On `_id`
    Range,
    /// On the location, which MongoDB refuses
    Spatial,
}

impl Options {
    pub(crate) fn window(&self) -> Duration {
        self.seconds.unwrap_or(Duration::from_millis(match self.suite {
            Suite::Core | Suite::Scale => 1000,
            Suite::General => 500,
            Suite::Moving | Suite::Changes => 3000,
            Suite::Tails => 10_000,
        }))
    }

    pub(crate) fn selects(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| name.contains(text))
    }
}

fn points() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::from(1..=POINTS_MAX)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it must be a number of seconds, up to a day")
}
