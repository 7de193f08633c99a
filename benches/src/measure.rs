//! Times the lines of a heat on a server. Their messages are made once, so every server gets the same bytes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bson::doc;

use crate::case::{Case, Condition};
use crate::check::{Depth, check};
use crate::data::{Dataset, Moment};
use crate::drive::{Pace, Timing, drive};
use crate::fields::Field;
use crate::line::{Line, Measure, Output, Work};
use crate::load::{Load, Loaded};
use crate::options::Options;
use crate::queries::Queries;
use crate::report::{Figure, Unit};
use crate::server::Server;
use crate::wire::{Connection, message, number};

const MOVES_PACE: Pace = Pace::steady(16, 2000);
/// A line of single writes ends early if a server takes more than this many a second.
const WRITES_PER_SECOND_MAX: f64 = 100_000.0;
const WRITES_MAX: usize = 1_000_000;
const MOVES_READ_BACK: usize = 20;

/// A line with its messages made.
pub struct Entry<'a> {
    line: Line,
    queries: Option<Queries<'a>>,
    writes: Vec<Vec<u8>>,
}

impl<'a> Entry<'a> {
    pub fn new(line: Line, dataset: Dataset<'a>, options: &Options) -> Self {
        let writes = ((options.window().as_secs_f64() * WRITES_PER_SECOND_MAX) as usize).clamp(1, WRITES_MAX);
        let (queries, writes) = match line.work {
            Work::Query(query, measure) => (Some(Queries::new(query, measure, dataset, options)), Vec::new()),
            Work::InsertOne { .. } => (None, (0..writes).map(|serial| dataset.insert_one(serial)).collect()),
            Work::Move { .. } => (None, (0..writes.min(dataset.movers())).map(|at| dataset.move_one(at)).collect()),
            _ => (None, Vec::new()),
        };
        Self { line, queries, writes }
    }
}

impl Work {
    pub fn unit(self) -> Unit {
        match self {
            Work::Load | Work::BuildIndex | Work::Query(_, Measure::Scan) => Unit::DocumentsPerSecond,
            Work::Create => Unit::CollectionsPerSecond,
            Work::StoredBytes => Unit::BytesPerDocument,
            Work::Ping { .. } | Work::Query(..) | Work::InsertOne { .. } | Work::Move { .. } => Unit::RequestsPerSecond,
        }
    }
}

/// A server that holds a dataset.
pub struct Contestant<'a> {
    server: &'a Server,
    dataset: Dataset<'a>,
    options: &'a Options,
    loaded: Loaded,
    index: &'static [Field],
    moves: usize,
}

impl<'a> Contestant<'a> {
    pub fn load(server: &'a Server, load: &Load<'a>, options: &'a Options) -> Result<Self> {
        let loaded = load.run(server, options).context("the load failed")?;
        Ok(Self { server, dataset: load.dataset, options, loaded, index: load.dataset.data.index, moves: 0 })
    }

    pub fn run(&mut self, entry: &Entry) -> Result<Figure> {
        let indexing = self.switch_index(entry.line.index)?;
        let (Loaded { creating, inserting, generating }, points) = (&self.loaded, self.dataset.cloud.count);
        let over = |count: usize, time: Duration| Figure::new(count as f64 / time.as_secs_f64(), format!("{time:.2?}"));
        match entry.line.work {
            Work::Load if generating.is_zero() => Ok(over(points, *inserting)),
            Work::Load => {
                let note = format!("{inserting:.2?}, of which the client generated for {generating:.2?}");
                Ok(Figure { note, ..over(points, *inserting) })
            }
            Work::Create => Ok(over(self.dataset.data.collections, *creating + *inserting)),
            Work::BuildIndex => Ok(over(points, indexing.expect("the line before has another index"))),
            Work::StoredBytes => {
                // MongoDB reports its size as of its last checkpoint, which this forces. Stipple has no such command.
                _ = self.server.admin(doc! {"fsync": 1});
                Ok(Figure::new(self.server.stored_bytes(&self.dataset.collection(0))? / points as f64, String::new()))
            }
            Work::Query(_, measure) => self.query(entry.queries.as_ref().expect("a query has cases"), measure),
            Work::Ping { connections } => {
                let ping = message(self.dataset.database, doc! {"ping": 1});
                let next = |sent, elapsed| (sent == 0 || elapsed < self.options.window()).then_some(&ping);
                Ok(rate(&drive(&self.server.address, Pace::flat_out(connections), next, |_, _| Ok(()))?))
            }
            Work::InsertOne { connections } => self.insert(&entry.writes, connections),
            Work::Move { connections } => self.move_points(&entry.writes, connections),
        }
    }

    /// Leaves the collection with just this secondary index, and says how long it took if it had to be built.
    fn switch_index(&mut self, wanted: &'static [Field]) -> Result<Option<Duration>> {
        let collection = self.dataset.collection(0);
        if self.index == wanted {
            return Ok(None);
        }
        if let [first, ..] = std::mem::take(&mut self.index) {
            self.server.command(doc! {"dropIndexes": &collection, "index": self.dataset.path(*first)})?;
        }
        if wanted.is_empty() {
            return Ok(None);
        }
        let (mut connection, start) = (Connection::open(&self.server.address)?, Instant::now());
        connection.exchange(&self.dataset.create_index(0, wanted))?;
        let building = start.elapsed();
        self.index = wanted;
        self.server.settle(&collection, false, self.options.settle / 4)?;
        Ok(Some(building))
    }

    fn query(&mut self, queries: &Queries, measure: Measure) -> Result<Figure> {
        let (address, window) = (&self.server.address, self.options.window());
        let (connections, requests_max) = match measure {
            Measure::Rate { connections } => (connections, usize::MAX),
            Measure::Scan => (1, usize::MAX),
            Measure::First { requests } => (1, requests),
        };
        let goes_on = |sent, elapsed| sent < requests_max && elapsed < window;
        let ask = || queries.ask(address, Pace::flat_out(connections), goes_on);
        let (asked, moves) = match self.dataset.data.moment {
            Moment::DuringMoves => self.during_moves(ask).map(|(asked, moves)| (asked, Some(moves)))?,
            _ => (ask()?, None),
        };
        let (timing, checked) = asked.check()?;
        let mut figure = match measure {
            Measure::Scan => {
                let median_ms = timing.percentile_ms(50);
                let note = format!("{median_ms:.2} ms, median of {}", timing.requests());
                Figure::new(self.dataset.rows(0).len() as f64 / median_ms * 1000.0, note)
            }
            _ => rate(&timing),
        };
        figure.note += &format!("; {checked}");
        figure.note.extend(moves.map(|moves| format!("; {:.0} moves/s", moves.per_second())));
        Ok(figure)
    }

    fn during_moves<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<(T, Timing)> {
        let (address, dataset, first, done) = (&self.server.address, self.dataset, self.moves, AtomicBool::new(false));
        let next = |serial, _| (serial == 0 || !done.load(Ordering::Relaxed)).then(|| dataset.move_one(first + serial));
        let (outcome, moves) = std::thread::scope(|scope| {
            let moves = scope.spawn(|| drive(address, MOVES_PACE, next, |_, answer| answer.expect_count("n", 1)));
            let outcome = work();
            done.store(true, Ordering::Relaxed);
            (outcome, moves.join().expect("the moves do not panic"))
        });
        let moves = moves.context("a move failed")?;
        self.moves += moves.requests();
        Ok((outcome?, moves))
    }

    fn write(&self, writes: &[Vec<u8>], connections: usize, counter: &str) -> Result<Timing> {
        let next = |serial, elapsed| writes.get(serial).filter(|_| serial == 0 || elapsed < self.options.window());
        drive(&self.server.address, Pace::flat_out(connections), next, |_, answer| answer.expect_count(counter, 1))
    }

    fn insert(&self, writes: &[Vec<u8>], connections: usize) -> Result<Figure> {
        let timing = self.write(writes, connections, "n")?;
        let count = Case::new(Vec::new(), Output::Count).message(&self.dataset);
        let mut connection = Connection::open(&self.server.address)?;
        let counts = connection.exchange(&count)?.documents()?;
        let found = counts.first().map_or(Ok(0.0), |&count| number(count, "count"))?;
        let expected = self.dataset.cloud.count + timing.requests();
        ensure!(found == expected as f64, "wrong answer: it holds {found} documents, not {expected}");
        Ok(rate(&timing))
    }

    /// Moves points, and looks for some of them where they went.
    fn move_points(&self, writes: &[Vec<u8>], connections: usize) -> Result<Figure> {
        let timing = self.write(writes, connections, "nModified")?;
        let mut moved = self.dataset;
        moved.data.moment = Moment::DuringMoves;
        let mut connection = Connection::open(&self.server.address)?;
        for serial in (0..timing.requests()).step_by(timing.requests().div_ceil(MOVES_READ_BACK)) {
            let row = moved.mover(serial);
            let corner = |side: f64| moved.cloud.clamp(moved.destination(row).map(|at| at + side * 1e-7));
            let conditions = vec![Condition::Id { row, pulse: row }, Condition::Box(corner(-1.0), corner(1.0))];
            let case = Case::new(conditions, Output::Documents);
            let found = connection.exchange(&case.message(&moved))?.documents()?;
            ensure!(found.len() == 1, "wrong answer: a point is not where it was moved to");
            check(&case, &moved, &found, Depth::Glance).context("wrong answer")?;
        }
        Ok(rate(&timing))
    }
}

pub fn rate(timing: &Timing) -> Figure {
    let [median, tail] = [50, 99].map(|percent| timing.percentile_ms(percent));
    Figure::new(timing.per_second(), format!("p50 {median:.3} ms, p99 {tail:.3} ms"))
}
