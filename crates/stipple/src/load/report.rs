//! What a load tells its user: progress, notes, failures, and a summary.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, HumanDuration, ProgressBar};
use parking_lot::Mutex;
use stipple_client::Loaded;

use crate::output::progress_bar;

/// The tiles of a survey tend to share their oddities, so a note is printed for only this many files.
const REPEATS_MAX: u64 = 3;
/// How often progress is written as a line, where there is no terminal for a bar.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Report {
    begun: Instant,
    bar: ProgressBar,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    loaded: Loaded,
    failures: u64,
    /// How many files have had each note.
    notes: BTreeMap<String, u64>,
}

impl Report {
    pub fn new() -> Self {
        Self { begun: Instant::now(), bar: progress_bar(0), tally: Mutex::default() }
    }

    /// Has it speak of documents, and not of points.
    pub fn count_documents(&self) {
        self.bar.set_message("documents");
    }

    pub fn has_loaded(&self) -> bool {
        self.tally.lock().loaded.inserted > 0
    }

    /// Replaces `estimate` of the points to send by `points`.
    pub fn expect(&self, estimate: u64, points: u64) {
        self.bar.inc_length(points);
        self.bar.dec_length(estimate);
    }

    pub fn advance(&self, points: u64) {
        self.bar.inc(points);
    }

    /// Counts points that are there to stay.
    pub fn add(&self, loaded: Loaded) {
        self.tally.lock().loaded += loaded;
    }

    pub fn print(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{line}"));
    }

    pub fn say(&self, note: &str) {
        self.print(&format!("note: {note}"));
    }

    pub fn note(&self, path: &Path, note: &str) {
        let times = *self.tally.lock().notes.entry(note.to_owned()).and_modify(|times| *times += 1).or_insert(1);
        if times <= REPEATS_MAX {
            self.say(&format!("{}: {note}", path.display()));
        }
    }

    /// `error` must name its file.
    pub fn fail(&self, error: &dyn Display) {
        self.tally.lock().failures += 1;
        self.print(&format!("error: {error}"));
    }

    pub fn failures(&self) -> u64 {
        self.tally.lock().failures
    }

    /// Never returns.
    pub async fn keep_log<T>(&self) -> T {
        loop {
            tokio::time::sleep(LOG_INTERVAL).await;
            let bar = &self.bar;
            if bar.is_hidden() && bar.position() > 0 {
                let [done, all, rate] =
                    [bar.position(), bar.length().unwrap_or(0), bar.per_sec() as u64].map(HumanCount);
                eprintln!("{done} of {all} {}, {rate}/s, {} left", bar.message(), HumanDuration(bar.eta()));
            }
        }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
        for (note, times) in self.tally.lock().notes.iter().filter(|&(_, &times)| times > REPEATS_MAX) {
            self.say(&format!("{} more files: {note}", HumanCount(times - REPEATS_MAX)));
        }
    }

    pub fn summary(&self, namespace: &str) -> String {
        let (Loaded { inserted, present }, seconds) = (self.tally.lock().loaded, self.begun.elapsed().as_secs_f64());
        let mut summary =
            format!("Loaded {} {} into {namespace} in {seconds:.1} s", HumanCount(inserted), self.bar.message());
        if inserted > 0 {
            summary += &format!(" ({}/s)", HumanCount((inserted as f64 / seconds) as u64));
        }
        if present > 0 {
            summary += &format!("; {} were there already", HumanCount(present));
        }
        summary + "."
    }
}
