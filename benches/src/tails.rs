//! The latency of nearest searches on a quiet cluster, and then while it takes a bulk load and moves chunks.
//!
//! A migration counts only if the router names another shard for the chunk afterwards. A client cannot see merges, but
//! a load brings them about.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bson::doc;

use crate::data::{BATCH_ROWS, Dataset};
use crate::drive::{Pace, drive};
use crate::fields::id_of;
use crate::line::{Measure, Output, Query};
use crate::load::{LOAD_PACE, Load};
use crate::options::Options;
use crate::queries::Queries;
use crate::report::{Figure, Unit};
use crate::server::{Server, text};

pub const LINES: [(&str, Unit); 8] = [
    ("quiet: nearest 10, p50", Unit::Milliseconds),
    ("quiet: nearest 10, p99", Unit::Milliseconds),
    ("busy: nearest 10, p50", Unit::Milliseconds),
    ("busy: nearest 10, p99", Unit::Milliseconds),
    ("busy: nearest 10, slowest", Unit::Milliseconds),
    ("busy: p99 over the quiet p99", Unit::Factor),
    ("busy: load", Unit::DocumentsPerSecond),
    ("busy: migrations", Unit::Migrations),
];

const QUERY_PACE: Pace = Pace::steady(8, 500);
const MIGRATION_PAUSE: Duration = Duration::from_millis(100);
/// How long the busy phase goes on for a first migration. One that copies more slowly than the load writes never ends.
const OVERTIME_MAX: Duration = Duration::from_secs(60);
/// The balancer may be moving the same chunk, so one failure means little.
const FAILURES_IN_A_ROW_MAX: usize = 20;

/// A figure for each of [`LINES`].
pub fn run(server: &Server, dataset: Dataset, options: &Options) -> Result<[Figure; LINES.len()]> {
    ensure!(!server.shards.is_empty(), "the tails suite needs a router with several shards");
    Load::new(dataset).run(server, options).context("the load failed")?;
    let (address, window) = (&server.address, options.window());
    let nearest = Query { filter: &[], output: Output::Nearest(10) };
    let queries = Queries::new(nearest, Measure::Rate { connections: 1 }, dataset, options);
    // What a server builds on first use would otherwise swell the quiet tail, and so flatter the busy one.
    queries.ask(address, Pace::flat_out(1), |_, elapsed| elapsed < window / 20)?;
    let (quiet, _) = queries.ask(address, QUERY_PACE, |_, elapsed| elapsed < window)?.check()?;

    let (done, migrations) = (AtomicBool::new(false), AtomicUsize::new(0));
    let (asked, migrated, load, moved) = std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            let batch = |serial: usize, _| {
                let first = dataset.cloud.count + serial * BATCH_ROWS;
                (serial == 0 || !done.load(Relaxed)).then(|| dataset.insert(0, first..first + BATCH_ROWS))
            };
            drive(address, LOAD_PACE, batch, |_, answer| answer.expect_count("n", BATCH_ROWS))
        });
        let mover = scope.spawn(|| migrate_until(&done, &migrations, server, &dataset, options.seed));
        let lacks_migration = || migrations.load(Relaxed) == 0 && !mover.is_finished();
        let asked = queries.ask(address, QUERY_PACE, |_, elapsed| {
            elapsed < window || (lacks_migration() && elapsed < window + OVERTIME_MAX)
        });
        let migrated = migrations.load(Relaxed);
        done.store(true, Relaxed);
        (asked, migrated, load.join().expect("the load does not panic"), mover.join().expect("moves do not panic"))
    });
    moved.context("chunks could not be moved")?;
    ensure!(migrated > 0, "no migration ended during the load, even in {OVERTIME_MAX:?} of overtime");
    let (load, (busy, checked)) = (load.context("the bulk load failed")?, asked?.check()?);
    let plain = |value| Figure::new(value, String::new());
    Ok([
        Figure::new(quiet.percentile_ms(50), format!("{} requests", quiet.requests())),
        plain(quiet.percentile_ms(99)),
        Figure::new(busy.percentile_ms(50), format!("{} requests; {checked}", busy.requests())),
        Figure::new(busy.percentile_ms(99), format!("p90 {:.3} ms", busy.percentile_ms(90))),
        plain(busy.percentile_ms(100)),
        plain(busy.percentile_ms(99) / quiet.percentile_ms(99)),
        plain(load.per_second() * BATCH_ROWS as f64),
        Figure::new(migrated as f64, format!("begun and confirmed within {:.1?}", busy.elapsed)),
    ])
}

fn migrate_until(done: &AtomicBool, count: &AtomicUsize, server: &Server, dataset: &Dataset, seed: u64) -> Result<()> {
    let (mut random, mut failures) = (fastrand::Rng::with_seed(seed), 0);
    while !done.load(Relaxed) {
        match migrate(server, &dataset.collection(0), random.usize(..dataset.cloud.count)) {
            Ok(()) => {
                count.fetch_add(1, Relaxed);
                failures = 0;
            }
            Err(error) if failures == FAILURES_IN_A_ROW_MAX => return Err(error),
            Err(_) => failures += 1,
        }
        std::thread::sleep(MIGRATION_PAUSE);
    }
    Ok(())
}

/// Moves the chunk that holds `row` to the next shard.
fn migrate(server: &Server, collection: &str, row: usize) -> Result<()> {
    let filter = doc! {"_id": id_of(row)};
    let owner = || {
        let plan = server.command(doc! {"explain": {"find": collection, "filter": &filter}})?;
        let steps = ["queryPlanner", "winningPlan", "shards", "0"];
        let shard = steps.iter().try_fold(plan.as_doc(), |plan, step| plan.get(step)?.as_container());
        let name = shard.and_then(|shard| text(shard, "shardName"));
        server.shards.iter().position(|shard| Some(shard.as_str()) == name).context("explain names no shard")
    };
    let to = (owner()? + 1) % server.shards.len();
    server.admin(doc! {"moveChunk": server.namespace(collection), "find": &filter, "to": &server.shards[to]})?;
    ensure!(owner()? == to, "the chunk is not on {}", server.shards[to]);
    Ok(())
}
