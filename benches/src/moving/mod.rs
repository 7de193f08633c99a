//! The work of a "what is near me" app: vehicles under a `2dsphere` index report where they are, while riders look for
//! them. An answer may hold any version of a vehicle that was current while it was being made, and no other.

mod fleet;
mod journal;
mod question;

use std::borrow::Cow;
use std::cell::RefCell;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bson::{Document, doc};
use fastrand::Rng;

use self::fleet::{COLLECTION, Fleet};
use self::journal::Journal;
use self::question::{Ask, Question, Versions};
use crate::cloud::shuffle;
use crate::concern::Concern;
use crate::data::BATCH_ROWS;
use crate::drive::{Pace, drive};
use crate::load::LOAD_PACE;
use crate::measure::rate;
use crate::options::{Key, Options};
use crate::queries::Sample;
use crate::report::{Figure, Report, Unit};
use crate::server::Server;
use crate::wire::Answer;

const VEHICLES_MIN: usize = 1000;
const LAP_BATCH_MOVES: usize = 1000;
const LAP_PACE: Pace = Pace::flat_out(4);
/// A line has a question for each so many microseconds that it lasts, and then meets the same ones again.
const QUESTION_MICROSECONDS: usize = 50;
const QUESTIONS_MAX: usize = 20_001;
const PASSES_MAX: usize = 20;

#[derive(Clone, Copy)]
struct Line {
    name: &'static str,
    connections: usize,
    /// How many of each five requests are moves.
    moves: usize,
    ask: Ask,
}

const fn line(name: &'static str, connections: usize, moves: usize, ask: Ask) -> Line {
    Line { name, connections, moves, ask }
}

const FILTERED: Line = line("nearest 10 with a filter", 16, 0, Ask::NearestAvailable);
const MIXED_16: Line = line("80% moves, 20% nearest, 16 connections", 16, 4, Ask::NearestAvailable);
const MIXED_64: Line = line("80% moves, 20% nearest, 64 connections", 64, 4, Ask::NearestAvailable);

/// Each has a load of its own, and an index with these fields before the location.
const HEATS: [(&str, &[&str], &[Line]); 2] = [
    (
        "2dsphere",
        &[],
        &[
            line("nearest 10 of all", 16, 0, Ask::Nearest),
            FILTERED,
            line("nearest 10 with a filter, by $near", 16, 0, Ask::FindAvailable),
            line("fetch a polygon of 100", 16, 0, Ask::Fetch(100)),
            line("fetch a polygon of 2,000", 4, 0, Ask::Fetch(2000)),
            line("count a polygon of 10,000", 4, 0, Ask::Count(10_000)),
            MIXED_16,
            MIXED_64,
            line("right after moves, nearest 10 of all", 16, 0, Ask::Nearest),
            line("right after moves, fetch a polygon of 100", 16, 0, Ask::Fetch(100)),
        ],
    ),
    ("compound", &["status", "kind"], &[FILTERED, MIXED_16, MIXED_64]),
];

/// The lines of a heat that the options select, with their full names.
fn selected(topic: &str, lines: &[Line], options: &Options) -> Vec<(String, Line)> {
    let named = lines.iter().map(|&line| (format!("{topic}: {}", line.name), line));
    named.filter(|(name, _)| options.selects(name)).collect()
}

pub fn names(options: &Options) -> Vec<String> {
    HEATS.iter().flat_map(|(topic, _, lines)| selected(topic, lines, options)).map(|(name, _)| name).collect()
}

pub fn run(servers: &[Server], options: &Options, report: &mut Report) -> Result<()> {
    ensure!(options.points >= VEHICLES_MIN, "the moving suite needs at least {VEHICLES_MIN} points");
    ensure!(options.key != Key::Spatial, "a point cannot move under a spatial key");
    let fleet = Fleet::new(&options.database, Concern::of(servers), options.points, options.seed);
    for (topic, leading, lines) in HEATS {
        let lines = selected(topic, lines, options);
        for (number, server) in servers.iter().enumerate().filter(|_| !lines.is_empty()) {
            let outcome = server.in_scratch(options.keep, || {
                let (journal, random) = (Journal::new(fleet.count()).into(), Rng::with_seed(options.seed));
                let mut contestant = Contestant { server, fleet: &fleet, options, journal, random };
                contestant.load(leading).context("the load failed")?;
                for (name, line) in &lines {
                    report.record(number, name, Unit::RequestsPerSecond, contestant.run(*line));
                }
                Ok(())
            });
            outcome.with_context(|| server.address.to_string())?;
        }
    }
    Ok(())
}

struct Contestant<'a> {
    server: &'a Server,
    fleet: &'a Fleet<'a>,
    options: &'a Options,
    journal: RefCell<Journal>,
    random: Rng,
}

/// What is needed to check the answer to a request.
#[derive(Clone, Copy)]
enum Sent {
    Move { fix: u32 },
    Question { serial: usize, settled: usize },
}

impl Contestant<'_> {
    fn load(&self, leading: &[&str]) -> Result<()> {
        let Self { server, fleet, options, .. } = self;
        server.shard(COLLECTION, options.key, "location")?;
        let mut key: Document = leading.iter().map(|&name| (name.to_owned(), 1.into())).collect();
        key.insert("location", "2dsphere");
        server.command(doc! {"createIndexes": COLLECTION, "indexes": [{"key": key, "name": "location"}]})?;
        let rows = |batch: usize| batch * BATCH_ROWS..fleet.count().min((batch + 1) * BATCH_ROWS);
        let next = |batch, _| (!rows(batch).is_empty()).then(|| fleet.insert(rows(batch)));
        drive(&server.address, LOAD_PACE, next, |batch, answer| answer.expect_count("n", rows(batch).len()))?;
        server.settle(COLLECTION, true, options.settle)
    }

    /// Moves every vehicle once, in batches and in no order.
    fn lap(&self) -> Result<Duration> {
        let (count, first) = (self.fleet.count(), self.journal.borrow().sent());
        let turns = |batch: usize| batch * LAP_BATCH_MOVES..count.min((batch + 1) * LAP_BATCH_MOVES);
        let next = |batch, _| {
            let mut journal = self.journal.borrow_mut();
            let rows = turns(batch).map(|turn| (shuffle(turn, count) + first / count) % count);
            (!turns(batch).is_empty()).then(|| self.fleet.update(rows.map(|row| (row, journal.send(row))), false))
        };
        let answered = |batch, answer: Answer| {
            turns(batch).for_each(|turn| self.journal.borrow_mut().acknowledge((first + turn + 1) as u32));
            answer.expect_count("nModified", turns(batch).len())
        };
        Ok(drive(&self.server.address, LAP_PACE, next, answered)?.elapsed)
    }

    fn run(&mut self, line: Line) -> Result<Figure> {
        let window = self.options.window();
        let count = (window.as_micros() as usize / QUESTION_MICROSECONDS).min(QUESTIONS_MAX) | 1;
        let mut random = Rng::with_seed(self.options.seed);
        let questions: Vec<Question> = (0..count).map(|_| Question::new(line.ask, self.fleet, &mut random)).collect();
        let messages: Vec<Vec<u8>> = questions.iter().map(|question| question.message(self.fleet)).collect();
        let mut note = String::new();
        if line.moves > 0 && self.journal.borrow().sent() == 0 && self.options.laps > 0 {
            let laps = (0..self.options.laps).map(|_| self.lap()).sum::<Result<Duration>>().context("a lap failed")?;
            note = format!("; after {} moves in batches, which took {laps:.1?}", self.journal.borrow().sent());
        }

        let (fleet, journal) = (self.fleet, &self.journal);
        let (mut fixes, mut replayed) = (journal.borrow().fixes.clone(), journal.borrow().sent());
        let (requests, mut asked, mut sample) = (RefCell::new(Vec::new()), 0, Sample::default());
        // A line of moves ends only once it has asked something, so that they too are checked.
        let next = |request: usize, elapsed| {
            let (mut journal, mut requests) = (journal.borrow_mut(), requests.borrow_mut());
            if asked > 0 && elapsed >= window {
                None
            } else if request % 5 < line.moves {
                let row = journal.idle_row(&mut self.random);
                let fix = journal.send(row);
                requests.push(Sent::Move { fix });
                Some(Cow::Owned(fleet.update([(row, fix)], true)))
            } else {
                requests.push(Sent::Question { serial: asked, settled: journal.settled() });
                asked += 1;
                Some(Cow::Borrowed(&messages[(asked - 1) % count][..]))
            }
        };
        let timing = drive(&self.server.address, Pace::flat_out(line.connections), next, |request, answer| {
            match requests.borrow()[request] {
                Sent::Move { fix } => {
                    journal.borrow_mut().acknowledge(fix);
                    answer.expect_count("nModified", 1)?;
                }
                Sent::Question { serial, settled } => sample.offer(serial, settled..journal.borrow().sent(), answer),
            }
            Ok(())
        })?;

        let moves = &journal.borrow().rows;
        let version = |at: usize| (moves[at] as usize, at as u32 + 1);
        let checked = sample.check(PASSES_MAX, |serial, doubtful, answer, depth| {
            (replayed..doubtful.start).map(version).for_each(|(row, fix)| fixes[row] = fix);
            replayed = doubtful.start;
            let versions = Versions { settled: &fixes, doubtful: doubtful.map(version).collect() };
            questions[serial % count].check(fleet, &versions, answer, depth)
        })?;
        let figure = rate(&timing);
        Ok(Figure { note: format!("{}; {checked}{note}", figure.note), ..figure })
    }
}
