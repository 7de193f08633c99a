//! What the run on this thread has done so far: a hash of its trace, counts of what occurred, and its first failure.
//!
//! The nodes' logs and panics arrive here too, which is why the record belongs to the thread.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Once};

use stipple_rpc::NodeId;
use tokio::sync::Notify;
use tokio::time::Instant;
use tracing::{Level, Metadata};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use xxhash_rust::xxh3::Xxh3Default;

use crate::machine::Life;

macro_rules! events {
    ($($name:ident),+ $(,)?) => {
        /// Something that the seeds are meant to bring about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Event {
            $($name),+
        }

        impl Event {
            pub const ALL: &[Event] = &[$(Event::$name),+];
        }
    };
}

events! {
    Kill, PowerCut, Blackout, CrashBetweenDiskSteps, GracefulStop, Freeze, Partition, OneWayPartition, SlowNetwork,
    LostMessage, Ambush, ClockJump, ClockDrift, SlowDisk, LostBytes, LostName, TornWrite, IoError, FullDisk, NoSpace,
    Damage, Wipe, LongDeath, NodeAdded, NodeRemoved, ShardAdded, ShardRemoved, Election, Split, MigrationCommitted,
    MigrationAborted, Seal, Merge, Checkpoint, SegmentFile, Snapshot, Spill, ReplicaFault, Write, Retry,
    UnknownOutcome, RefusedForSpace, LargeInsert, MultiWrite, Read, Scan, Count, Nearest, ReplicasCompared,
    Zoned, Labelled, ZoneChecked, ChangeEvent, StreamChecked, PastRead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checker {
    /// Covers lost and repeated writes too, since the last reads are part of each key's history.
    Linearizability,
    Scan,
    /// A replica promised something that its log had not synced.
    Durability,
    Agreement,
    /// A document lies outside its zone, though the balancer is done.
    Zone,
    /// A change event does not follow on from the last of its document, or time went back.
    Stream,
    /// A read of the past differs from what the events up to then add up to.
    Past,
    Progress,
    /// A client got an error that no fault explains.
    Reply,
    /// A node logged an error, though nothing was wrong with its disk.
    Fault,
    Panic,
    Leak,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub checker: Checker,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub failure: Option<Failure>,
    /// Covers every message, disk operation and reply, and the time of each.
    pub trace_hash: u64,
    pub counts: BTreeMap<Event, u64>,
}

struct Record {
    began: Instant,
    verbose: bool,
    hasher: Xxh3Default,
    counts: BTreeMap<Event, u64>,
    failure: Option<Failure>,
    failed: Arc<Notify>,
    /// The process whose task was polled last.
    running: Option<Arc<Life>>,
    excused: BTreeSet<NodeId>,
}

thread_local!(static RECORD: RefCell<Option<Record>> = const { RefCell::new(None) });

fn with<T>(work: impl FnOnce(&mut Record) -> T) -> Option<T> {
    RECORD.with_borrow_mut(|record| record.as_mut().map(work))
}

/// Call it inside the runtime. The result is notified at the first failure.
pub fn begin(verbose: bool) -> Arc<Notify> {
    static LISTEN: Once = Once::new();
    LISTEN.call_once(listen);
    let (began, (hasher, counts, failure, failed, running, excused)) = (Instant::now(), Default::default());
    let record = Record { began, verbose, hasher, counts, failure, failed, running, excused };
    let failed = record.failed.clone();
    RECORD.set(Some(record));
    failed
}

pub fn end() -> Outcome {
    let Record { failure, hasher, counts, .. } = RECORD.take().expect("a run has begun");
    Outcome { failure, trace_hash: hasher.finish(), counts }
}

pub fn trace(step: impl Hash) {
    with(|record| (record.began.elapsed(), step).hash(&mut record.hasher));
}

pub fn count(event: Event) {
    with(|record| *record.counts.entry(event).or_default() += 1);
}

/// Counts a fault, and shows it in a replay.
pub fn inject(event: Event, on: impl fmt::Debug) {
    count(event);
    show(format_args!("*** {event:?} {on:?}"));
}

pub fn show(line: fmt::Arguments) {
    with(|record| record.verbose.then(|| println!("{:8.3} {line}", record.began.elapsed().as_secs_f64())));
}

pub fn fail(checker: Checker, detail: impl fmt::Display) {
    show(format_args!("FAILED {checker:?}: {detail}"));
    with(|record| {
        record.failure.get_or_insert_with(|| Failure { checker, detail: detail.to_string() });
        record.failed.notify_one();
    });
}

/// From now on the node has reason to log errors, or no longer has.
pub fn excuse(node: NodeId, is_excused: bool) {
    with(|record| if is_excused { record.excused.insert(node) } else { record.excused.remove(&node) });
}

pub fn is_excused(node: NodeId) -> bool {
    with(|record| record.excused.contains(&node)) == Some(true)
}

/// Notes whose task is about to be polled.
pub fn enter(life: &Arc<Life>) {
    with(|record| record.running = Some(life.clone()));
}

fn listen() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Logs)).expect("nothing else listens");
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if with(|record| record.verbose) != Some(false) {
            usual(panic);
        }
        fail(Checker::Panic, panic);
    }));
}

struct Logs;

impl<S: tracing::Subscriber> Layer<S> for Logs {
    fn enabled(&self, metadata: &Metadata, _: Context<S>) -> bool {
        metadata.target().starts_with("stipple") && *metadata.level() <= Level::DEBUG
    }

    fn on_event(&self, event: &tracing::Event, _: Context<S>) {
        // A process that crashes in the middle of a poll finishes that poll, but nothing that it does counts.
        let Some(life) = with(|record| record.running.clone()).flatten().filter(|life| life.is_alive()) else { return };
        let mut line = String::new();
        event.record(&mut |field: &tracing::field::Field, value: &dyn fmt::Debug| {
            _ = if field.name() == "message" { write!(line, "{value:?}") } else { write!(line, " {field}={value:?}") };
        });
        let level = *event.metadata().level();
        show(format_args!("n{} {level} {line}", life.node));
        let known = [
            ("now leading", Event::Election),
            ("installed a snapshot", Event::Snapshot),
            ("sealed a memtable", Event::Seal),
            ("merged segments", Event::Merge),
        ];
        known.into_iter().filter(|(start, _)| line.starts_with(start)).for_each(|(_, event)| count(event));
        if level == Level::ERROR {
            count(Event::ReplicaFault);
            if !is_excused(life.node) {
                fail(Checker::Fault, format_args!("node {}: {line}", life.node));
            }
        }
    }
}
