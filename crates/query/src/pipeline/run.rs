//! One side's stages at work. Documents are pushed through them one at a time, so no pipeline deepens the stack.
//!
//! A sort or a group keeps what it is given. Once its input has ended, it is drained one document at a time. An
//! `$unwind` keeps one document, which is drained in the same way before any more input is taken. So is
//! a sequence, of all that it can give so far.

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Key, Result, Writer};
use stipple_host::Host;

use super::bucket::Bucketer;
use super::reshape::replace;
use super::sequence::Sequencer;
use super::stage::{Stage, wanted};
use super::unwind::{Begun, Unwinding};
use super::{Nearby, Plan};
use crate::expr::check_depth;
use crate::pack::Packer;
use crate::spill::{Budget, Grouper, Sorter};
use crate::{GroupSpec, Pace};

/// Which part of a plan runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    /// All of it, on the only shard or over documents that the router has.
    Whole,
    /// One of several shards' part.
    Partial,
    /// What is left for the router after several shards, or none.
    Merge,
    /// Nothing, on the router after the only shard.
    Relay,
}

pub(super) struct Run {
    pub plan: Arc<Plan>,
    steps: Vec<Step>,
    /// Whether the source has ended, or a limit has made the rest of it needless.
    input_ended: bool,
    /// The steps before this one have nothing more to give.
    live_from: usize,
    /// The steps that are part of the way through an array, or through what a sequence can give, the latest last.
    unwinding: Vec<usize>,
    /// The memory for what they give.
    unwound: Vec<u8>,
    pace: Pace,
}

struct Step {
    stage: usize,
    state: State,
}

enum State {
    Stateless,
    Remaining(usize),
    /// The latest point of a `$nearest`, and how many of its neighbours have come.
    Counting(u32, usize),
    Sorting(Box<Sorter>),
    Shuffling(Box<Sorter>, fastrand::Rng),
    Grouping(Box<Grouping>),
    Bucketing(Box<Bucketer>),
    Unwinding(Box<Unwinding>),
    Sequencing(Box<dyn Sequencer>),
    Packing(Box<Packer>),
}

struct Grouping {
    groups: Grouper,
    takes_partials: bool,
    gives_partials: bool,
}

impl Run {
    pub fn new(plan: Arc<Plan>, side: Side, host: &Host) -> Run {
        let budget = |stage| Budget::new(host, stage, plan.allows_disk);
        let end = match side {
            Side::Whole | Side::Merge => plan.stages.len(),
            Side::Partial => plan.split,
            Side::Relay => 0,
        };
        let (mut steps, mut skipped) = (Vec::new(), 0usize);
        for (at, stage) in plan.stages[..end].iter().enumerate() {
            let shards_ran_it = side == Side::Merge && at < plan.split;
            let state = match (stage, stage.group_spec()) {
                (Stage::Skip(count), _) if side == Side::Partial => {
                    skipped = skipped.saturating_add(*count);
                    continue;
                }
                (Stage::Limit(count), _) => State::Remaining(count.saturating_add(skipped)),
                (Stage::LimitEach(_), _) if side == Side::Merge => State::Counting(0, 0),
                (Stage::LimitEach(_) | Stage::Thin, _) => continue,
                (Stage::Skip(count), _) => State::Remaining(*count),
                (_, Some(spec)) => State::Grouping(Box::new(Grouping {
                    groups: Grouper::new(spec, &budget("$group")),
                    takes_partials: shards_ran_it,
                    gives_partials: side == Side::Partial,
                })),
                _ if shards_ran_it => continue,
                (Stage::Columns { .. }, _) => {
                    let is_sorted = plan.ordered || plan.stages.iter().any(|stage| matches!(stage, Stage::Sort(_)));
                    State::Packing(Box::new(Packer::new(is_sorted)))
                }
                (Stage::Sort(_), _) => {
                    State::Sorting(Box::new(Sorter::new(&budget("$sort"), wanted(&plan.stages[at + 1..]))))
                }
                (Stage::Shuffle, _) => {
                    let sorter = Sorter::new(&budget("$sample"), wanted(&plan.stages[at + 1..]));
                    State::Shuffling(Box::new(sorter), fastrand::Rng::with_seed(host.random()))
                }
                (Stage::AutoBuckets(buckets), _) => {
                    State::Bucketing(Box::new(Bucketer::new(buckets, budget("$bucketAuto"))))
                }
                (Stage::Unwind(_), _) => State::Unwinding(Box::default()),
                (Stage::Sequence(sequence), _) => State::Sequencing(sequence.start(budget)),
                _ => State::Stateless,
            };
            steps.push(Step { stage: at, state });
        }
        let (unwinding, unwound, pace) = Default::default();
        Run { plan, steps, input_ended: false, live_from: 0, unwinding, unwound, pace }
    }

    /// Leaves the first step to the source.
    pub fn drop_first(&mut self) {
        self.steps.remove(0);
    }

    /// Leaves the skips and limits that come first to the source, and says how many documents it must pass over.
    pub fn drop_window(&mut self) -> usize {
        let mut skipped = 0usize;
        while let Some(stage @ (Stage::Skip(_) | Stage::Limit(_))) = self.first().map(|first| &self.plan.stages[first])
        {
            if let Stage::Skip(count) = stage {
                skipped = skipped.saturating_add(*count);
            }
            self.drop_first();
        }
        skipped
    }

    /// The first step's place among the plan's stages.
    pub fn first(&self) -> Option<usize> {
        self.steps.first().map(|step| step.stage)
    }

    /// Whether documents come out just as they go in.
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    pub fn wants_input(&self) -> bool {
        !self.input_ended && self.unwinding.is_empty()
    }

    pub fn end_input(&mut self) {
        self.input_ended = true;
    }

    pub fn is_done(&self) -> bool {
        self.input_ended
            && self.unwinding.is_empty()
            && self.steps[self.live_from..].iter().all(|step| !step.state.holds_documents())
    }

    pub fn held_bytes(&self) -> usize {
        let held_bytes = |step: &Step| match &step.state {
            State::Sorting(sorter) | State::Shuffling(sorter, _) => sorter.held_bytes(),
            State::Bucketing(bucketer) => bucketer.held_bytes(),
            State::Unwinding(unwinding) => unwinding.held_bytes(),
            State::Grouping(grouping) => grouping.groups.held_bytes(),
            State::Sequencing(sequencer) => sequencer.held_bytes(),
            State::Packing(packer) => packer.held_bytes(),
            _ => 0,
        };
        self.steps.iter().map(held_bytes).sum()
    }

    /// The groups of a step, for a kernel to fill in place of input.
    pub fn groups_at(&mut self, step: usize) -> &mut Grouper {
        match &mut self.steps[step].state {
            State::Grouping(grouping) => &mut grouping.groups,
            _ => unreachable!("the step is a group"),
        }
    }

    /// The groups of a step that is the last.
    pub fn into_groups(mut self, step: usize) -> Grouper {
        match self.steps.swap_remove(step).state {
            State::Grouping(grouping) => grouping.groups,
            _ => unreachable!("the step is a group"),
        }
    }

    /// Takes one document all the way through steps that end in a group.
    #[inline]
    pub fn absorb(&mut self, doc: Doc) -> Result<()> {
        self.push(&[], doc, &mut |_, _| {})?;
        while !self.wants_input() {
            self.drain(&mut |_, _| {})?;
        }
        Ok(())
    }

    /// Takes one document of input, with its sort key if it has one, and emits at most one.
    #[inline]
    pub fn push(&mut self, key: &[u8], doc: Doc, emit: &mut impl FnMut(&[u8], Doc)) -> Result<()> {
        self.push_from(0, key, doc, emit)
    }

    /// Moves one held document along, which emits at most one. It is for when no input is wanted.
    pub fn drain(&mut self, emit: &mut impl FnMut(&[u8], Doc)) -> Result<()> {
        if let Some(&at) = self.unwinding.last() {
            return self.unwind(at, emit);
        }
        let Some(at) = self.next_blocking() else { return Ok(()) };
        let step = &mut self.steps[at];
        match step.state.pop(&self.plan.stages[step.stage])? {
            Some((key, doc)) => self.push_from(at + 1, &key, doc.as_doc(), emit)?,
            // What it held is no use to the later stages, which may run for long.
            None => (step.state, self.live_from) = (State::Stateless, at + 1),
        }
        Ok(())
    }

    fn unwind(&mut self, at: usize, emit: &mut impl FnMut(&[u8], Doc)) -> Result<()> {
        let Step { stage, state } = &mut self.steps[at];
        if let State::Sequencing(sequencer) = state {
            let Some(doc) = sequencer.pop()? else {
                self.unwinding.pop();
                return Ok(());
            };
            return self.push_from(at + 1, &[], doc.as_doc(), emit);
        }
        let (Stage::Unwind(unwind), State::Unwinding(unwinding)) = (&self.plan.stages[*stage], state) else {
            unreachable!("the step unwinds");
        };
        let (key, mut unwound) = (unwinding.key.clone(), std::mem::take(&mut self.unwound));
        if !unwinding.next(unwind, &mut unwound)? {
            self.unwinding.pop();
        }
        self.push_from(at + 1, &key, Doc::trusted(&unwound), emit)?;
        self.unwound = unwound;
        Ok(())
    }

    fn next_blocking(&self) -> Option<usize> {
        use State::{Bucketing, Grouping, Packing, Sequencing, Shuffling, Sorting};
        (self.live_from..self.steps.len()).find(|&at| {
            matches!(
                self.steps[at].state,
                Sorting(_) | Shuffling(..) | Grouping(_) | Bucketing(_) | Sequencing(_) | Packing(_)
            )
        })
    }

    #[inline]
    fn push_from(&mut self, from: usize, key: &[u8], given: Doc, emit: &mut impl FnMut(&[u8], Doc)) -> Result<()> {
        // Many stages make a long step of one document.
        self.pace.step(given.as_bytes().len() * self.steps.len())?;
        let mut projected: Option<DocBuf> = None;
        for (at, step) in self.steps.iter_mut().enumerate().skip(from) {
            let doc = projected.as_ref().map_or(given, DocBuf::as_doc);
            match (&self.plan.stages[step.stage], &mut step.state) {
                (Stage::Match(filter), _) if filter.matches(doc)? => {}
                (Stage::Match(_), _) => return Ok(()),
                (Stage::Project(projection), _) => projected = Some(projection.apply(doc)?),
                (Stage::Replace(root), _) => projected = Some(replace(root, doc)?),
                (Stage::NameBuckets(buckets), _) => projected = Some(buckets.name(doc)?),
                (Stage::Redact(redaction), _) => match redaction.apply(doc)? {
                    None => return Ok(()),
                    left => projected = left,
                },
                (Stage::Unwind(unwind), State::Unwinding(unwinding)) => match unwinding.begin(unwind, key, doc)? {
                    Begun::Dropped => return Ok(()),
                    Begun::Unchanged => {}
                    Begun::Changed(changed) => projected = Some(changed),
                    Begun::Held => {
                        self.unwinding.push(at);
                        return Ok(());
                    }
                },
                (_, State::Sequencing(sequencer)) => {
                    self.unwinding.push(at);
                    return sequencer.push(doc);
                }
                (Stage::Skip(_), State::Remaining(0)) => {}
                (Stage::Skip(_), State::Remaining(count)) => {
                    *count -= 1;
                    return Ok(());
                }
                (Stage::LimitEach(count_max), State::Counting(point, count)) => {
                    let own = Nearby::point_of(key);
                    (*point, *count) = (own, if own == *point { *count + 1 } else { 1 });
                    if *count > *count_max {
                        return Ok(());
                    }
                }
                (Stage::Limit(_), State::Remaining(count)) => {
                    *count -= 1;
                    if *count == 0 {
                        (self.input_ended, self.live_from) = (true, at + 1);
                        self.unwinding.clear();
                    }
                }
                (_, State::Packing(packer)) => match packer.push(doc)? {
                    Some(batch) => projected = Some(batch),
                    None => return Ok(()),
                },
                (Stage::Sort(sort), State::Sorting(sorter)) => return sorter.add(sort.key(doc)?, doc),
                (_, State::Shuffling(sorter, chance)) => {
                    return sorter.add(Key::from_bytes(&chance.u64(..).to_be_bytes()), doc);
                }
                (Stage::AutoBuckets(buckets), State::Bucketing(bucketer)) => return bucketer.add(buckets, doc),
                (_, State::Grouping(grouping)) if grouping.takes_partials => {
                    return grouping.groups.update(|groups| groups.merge_partial(doc));
                }
                (Stage::Group(spec), State::Grouping(grouping)) => {
                    return grouping.groups.update(|groups| groups.add(spec, doc));
                }
                (Stage::Distinct(path), State::Grouping(grouping)) => {
                    return grouping.groups.update(|groups| groups.add_distinct(path, doc));
                }
                _ => unreachable!("each step has the state of its stage"),
            }
        }
        emit(key, projected.as_ref().map_or(given, DocBuf::as_doc));
        Ok(())
    }
}

impl State {
    fn holds_documents(&self) -> bool {
        match self {
            State::Sorting(sorter) | State::Shuffling(sorter, _) => !sorter.is_empty(),
            State::Bucketing(bucketer) => !bucketer.is_empty(),
            State::Grouping(grouping) => !grouping.groups.is_empty(),
            State::Sequencing(_) => true,
            State::Packing(packer) => !packer.is_empty(),
            _ => false,
        }
    }

    fn pop(&mut self, stage: &Stage) -> Result<Option<(Key, DocBuf)>> {
        let doc = match (self, stage, stage.group_spec()) {
            (State::Sorting(sorter) | State::Shuffling(sorter, _), ..) => return sorter.pop(),
            (State::Packing(packer), ..) => packer.pop()?,
            (State::Sequencing(sequencer), ..) => {
                sequencer.end();
                sequencer.pop()?
            }
            (State::Grouping(grouping), _, Some(spec)) => {
                pop_group(&mut grouping.groups, spec, grouping.gives_partials)?
            }
            (State::Bucketing(bucketer), Stage::AutoBuckets(buckets), _) => {
                pop_group(bucketer.groups(buckets)?, &buckets.spec, false)?
            }
            _ => None,
        };
        Ok(doc.map(|doc| (Key::MIN, doc)))
    }
}

fn pop_group(groups: &mut Grouper, spec: &GroupSpec, is_partial: bool) -> Result<Option<DocBuf>> {
    let Some((groups, position)) = groups.pop()? else { return Ok(None) };
    let mut out = Writer::new();
    if is_partial {
        groups.write_partial(position, &mut out)?;
        return Ok(Some(out.finish()));
    }
    groups.write(spec, position, &mut out)?;
    let doc = out.finish();
    check_depth(doc.as_doc().as_value()).map(|()| Some(doc))
}
