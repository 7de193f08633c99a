//! Pairs any number of input documents with any number of features, on all cores and in bounded memory.
//!
//! Features that fit in memory make one layer, and the input streams past it. Otherwise the plane is cut into [`Cells`],
//! both sides are dealt onto a pile for each cell, and the cells are joined in turn. Input that an index can find by cell
//! is not dealt. If a cell's features are still too many, its input is read once for each layer of them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use parking_lot::Mutex;
use stipple_document::{Docs, Result};
use stipple_geo::Rect;
use stipple_host::{Host, Workers};
use stipple_overlay::Cells;

use super::SpatialJoin;
use super::features::{Gathered, Layer, read_record};
use super::prober::{Outlet, Prober, Task};
use crate::spill::{Budget, Pile, Piles};
use crate::{Batch, poll};

/// A cell is meant to hold this part of the largest layer, which leaves room for features that are in several.
const CELLS_PER_LAYER: usize = 4;
const CELLS_MAX: usize = 4096;
/// Piles are read this much at a time.
const BATCH_BYTES_MAX: usize = 128 << 10;
/// Threads that have fallen idle since a wave began join in the next.
const BATCHES_PER_WAVE_AND_THREAD: usize = 32;
/// A batch may be all the work that is left, so it is cut in pieces.
const PIECES_PER_BATCH_AND_THREAD: usize = 4;

/// Gives the next input documents, laid end to end, or nothing if it has none now.
pub(super) type Load<'a> = &'a (dyn Fn() -> Result<Option<Vec<u8>>> + Sync);
pub(super) type Loader = Box<dyn Fn() -> Result<Option<Vec<u8>>> + Send + Sync>;
/// Finds at least the input that lies in a box and meets a feature of the layer.
pub(super) type Search = Box<dyn Fn(Rect, &Layer) -> Result<Loader> + Send + Sync>;

pub(super) struct Engine {
    phase: Phase,
    /// On invalid features.
    reports: Pile,
    crew: Crew,
    budget: Budget,
    layer_bytes_max: usize,
}

enum Phase {
    Streaming(Layer),
    Dealing(Box<Dealt>),
    Joining(Box<Dealt>, Box<Turn>),
    Ended,
}

struct Dealt {
    cells: Cells,
    reach: Rect,
    features: Piles,
    input: Mutex<Piles>,
    search: Option<Search>,
}

/// The cell at hand, which is the last of those begun.
#[derive(Default)]
struct Turn {
    cells_begun: usize,
    /// Those that have been in no layer yet.
    features: Pile,
    input: Pile,
    /// With the input that has yet to pass it.
    layer: Option<(Layer, Loader)>,
}

struct Crew {
    probers: Vec<Mutex<Prober>>,
    /// Input that has been loaded, and that no prober has taken.
    pieces: Mutex<VecDeque<Bytes>>,
    workers: Workers,
}

impl Engine {
    /// Each thread gets an outlet. This and [`Engine::advance`] are long work.
    pub fn new(
        join: &SpatialJoin,
        mut gathered: Gathered,
        search: Option<Search>,
        outlet: impl Fn() -> Outlet,
        host: &Host,
    ) -> Result<Engine> {
        let (budget, workers) = (join.budget(host), host.workers.clone());
        let layer_bytes_max = (workers.memory().stage_bytes_max() / 2).max(CELLS_PER_LAYER);
        let [mut records, reports] = [0, 1].map(|pile| gathered.piles.take(pile));
        let phase = if gathered.layer_bytes <= layer_bytes_max {
            Phase::Streaming(Layer::load(join, &mut records, usize::MAX, &budget)?)
        } else {
            let count = gathered.layer_bytes.div_ceil(layer_bytes_max / CELLS_PER_LAYER);
            let cells = Cells::new(&mut gathered.sample, count.min(CELLS_MAX));
            let [mut features, input] = [(); 2].map(|()| Piles::new(cells.count(), &budget));
            while let Some(batch) = poll().and_then(|()| records.next_batch(BATCH_BYTES_MAX))? {
                for record in Docs::trusted(&batch) {
                    cells.visit(&join.reach(read_record(record).0.bounds()), |cell| features.push(cell, record))?;
                }
            }
            let dealt = Box::new(Dealt { cells, reach: gathered.reach, features, input: Mutex::new(input), search });
            if dealt.search.is_some() { Phase::Joining(dealt, Box::default()) } else { Phase::Dealing(dealt) }
        };
        let probers = (0..workers.threads()).map(|_| Mutex::new(Prober::new(outlet()))).collect();
        Ok(Engine {
            phase,
            reports,
            crew: Crew { probers, pieces: Mutex::default(), workers },
            budget,
            layer_bytes_max,
        })
    }

    /// Does some work, and adds its results to `out`, which is marked done after the last. With `is_last`, no input
    /// follows what `load` has. Returns whether it can go on only with more.
    pub fn advance(&mut self, join: &SpatialJoin, load: Load, is_last: bool, out: &mut Batch) -> Result<bool> {
        poll()?;
        let is_dry = match &mut self.phase {
            _ if let Some(reports) = self.reports.next_batch(BATCH_BYTES_MAX)? => {
                let outlet = &mut self.crew.probers[0].get_mut().outlet;
                Docs::trusted(&reports).try_for_each(|report| outlet.take(report))?;
                false
            }
            Phase::Streaming(layer) => {
                self.crew.wave(join, Task::Probe { layer, cell: None, takes_records: false }, load)?
            }
            Phase::Dealing(dealt) => self.crew.wave(join, Task::Deal(&dealt.cells, dealt.reach, &dealt.input), load)?,
            Phase::Joining(dealt, turn) => {
                turn.load_layer(join, dealt, self.layer_bytes_max, &self.budget)?;
                match &turn.layer {
                    Some((layer, input)) => {
                        let (cell, takes_records) =
                            (Some((&dealt.cells, turn.cells_begun - 1)), dealt.search.is_none());
                        if self.crew.wave(join, Task::Probe { layer, cell, takes_records }, input)? {
                            turn.layer = None;
                        }
                    }
                    None => self.phase = Phase::Ended,
                }
                false
            }
            Phase::Ended => false,
        };
        if is_dry && is_last {
            self.phase = match std::mem::replace(&mut self.phase, Phase::Ended) {
                Phase::Dealing(dealt) => Phase::Joining(dealt, Box::default()),
                _ => Phase::Ended,
            };
        }
        self.outlets().for_each(|outlet| outlet.empty_into(out));
        out.done = matches!(self.phase, Phase::Ended);
        Ok(is_dry && !is_last)
    }

    /// All the features, if they fit in memory.
    pub fn only_layer(&self) -> Option<&Layer> {
        if let Phase::Streaming(layer) = &self.phase { Some(layer) } else { None }
    }

    pub fn outlets(&mut self) -> impl Iterator<Item = &mut Outlet> {
        self.crew.probers.iter_mut().map(|prober| &mut prober.get_mut().outlet)
    }

    pub fn held_bytes(&self) -> usize {
        let piled_bytes = |dealt: &Dealt| dealt.features.held_bytes() + dealt.input.lock().held_bytes();
        match &self.phase {
            Phase::Streaming(layer) => layer.bytes,
            Phase::Dealing(dealt) => piled_bytes(dealt),
            Phase::Joining(dealt, turn) => piled_bytes(dealt) + turn.layer.as_ref().map_or(0, |(layer, _)| layer.bytes),
            Phase::Ended => 0,
        }
    }
}

impl Turn {
    /// Leaves none only when every cell is done.
    fn load_layer(&mut self, join: &SpatialJoin, dealt: &mut Dealt, bytes_max: usize, budget: &Budget) -> Result<()> {
        while self.layer.is_none() {
            if !self.features.is_empty() && (dealt.search.is_some() || !self.input.is_empty()) {
                let layer = Layer::load(join, &mut self.features, bytes_max, budget)?;
                let input: Loader = match &dealt.search {
                    Some(search) => {
                        let window = dealt.cells.bounds(self.cells_begun - 1).intersection(&dealt.reach);
                        search(window.unwrap_or(Rect::EMPTY), &layer)?
                    }
                    None => {
                        let pile = Mutex::new(self.input.clone());
                        Box::new(move || pile.lock().next_batch(BATCH_BYTES_MAX))
                    }
                };
                self.layer = Some((layer, input));
            } else if self.cells_begun < dealt.cells.count() {
                self.features = dealt.features.take(self.cells_begun);
                self.input = dealt.input.get_mut().take(self.cells_begun);
                self.cells_begun += 1;
            } else {
                break;
            }
        }
        Ok(())
    }
}

impl Crew {
    /// Works until the outlets are full, or for a number of batches. Says whether all the input has been dealt with.
    fn wave(&mut self, join: &SpatialJoin, task: Task, load: Load) -> Result<bool> {
        let (threads, batches, is_dry) = (self.probers.len(), AtomicUsize::new(0), AtomicBool::new(false));
        let load_more = || -> Result<bool> {
            let may_load =
                !is_dry.load(Relaxed) && batches.fetch_add(1, Relaxed) < BATCHES_PER_WAVE_AND_THREAD * threads;
            match may_load.then(load).transpose()? {
                Some(Some(batch)) => self.pieces.lock().extend(pieces(batch.into(), threads)),
                Some(None) => is_dry.store(true, Relaxed),
                None => {}
            }
            Ok(may_load)
        };
        let next_piece = || -> Result<Option<Bytes>> {
            loop {
                let piece = self.pieces.lock().pop_front();
                if piece.is_some() || !load_more()? {
                    return Ok(piece);
                }
            }
        };
        // A thread that found no piece while another was loading the only batch would leave it all to that one.
        while self.pieces.lock().is_empty() && load_more()? {}
        let work = |numbers: &mut dyn Iterator<Item = usize>| {
            for number in numbers {
                self.probers[number].lock().work(join, task, &next_piece)?;
            }
            Ok(())
        };
        self.workers.each(threads, work).into_iter().collect::<Result<()>>()?;
        let are_idle = self.probers.iter_mut().all(|prober| prober.get_mut().is_idle());
        Ok(is_dry.into_inner() && self.pieces.get_mut().is_empty() && are_idle)
    }
}

/// Cuts documents that are laid end to end into pieces for so many threads.
pub(super) fn pieces(mut batch: Bytes, threads: usize) -> impl Iterator<Item = Bytes> {
    let bytes_min = batch.len().div_ceil(threads * PIECES_PER_BATCH_AND_THREAD);
    std::iter::from_fn(move || {
        let mut docs = Docs::trusted(&batch);
        while batch.len() - docs.rest().len() < bytes_min && docs.next().is_some() {}
        let end = batch.len() - docs.rest().len();
        (end > 0).then(|| batch.split_to(end))
    })
}
