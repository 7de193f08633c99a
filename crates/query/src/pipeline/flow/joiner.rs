//! `$lookup` at work, on a window of its input at a time.
//!
//! Where the stage has a key, one query fetches the documents of the whole window into a hash table. Otherwise each
//! input has a query of its own, and several are under way at once. Either way, inputs that are alike share their
//! results. What is found for one input and is too large to hold is read again and passed on in batches.

use std::collections::VecDeque;

use bytes::Bytes;
use futures_util::future::try_join_all;
use hashbrown::HashMap;
use stipple_document::{Doc, DocBuf, Result};
use stipple_host::Host;

use super::attachment::{Attaching, GATHERED_BYTES_MAX};
use super::batching::Batching;
use super::candidates::{Candidates, Fetched, KEY_BYTES_MAX, Numbers, Wanted};
use super::chain::Inlet;
use super::{BATCH_BYTES_MAX, Context, Lookup};
use crate::pace::long_if;
use crate::{Batch, Pace, Query};

/// Windows start small, for a pipeline that wants few results, and grow by a factor while their tables stay small.
const WINDOW_DOCUMENTS_FIRST: usize = 128;
const WINDOW_DOCUMENTS_MAX: usize = 1 << 16;
const WINDOW_GROWTH: usize = 8;
const WINDOW_BYTES_MAX: usize = 8 << 20;

/// With more documents than this for each key, a pipeline is better run where they are.
const FETCHED_PER_KEY_MAX: usize = 1024;
/// How many queries are under way at once, by the depth of the pipeline. Deeper ones run one at a time.
const QUERIES_MAX: [usize; 2] = [32, 4];
/// The bound on the results that are kept for inputs that are alike, and on those of one window's queries.
const REMEMBERED_BYTES_MAX: usize = 16 << 20;
/// So many inputs are dealt with without taking a turn.
pub(super) const BRIEF_DOCUMENTS_MAX: usize = 32;

pub(super) struct Joiner {
    window: Window,
    /// One for each of the first documents of the inlet.
    answers: VecDeque<Answer>,
    candidates: Candidates,
    /// Whether the keys have proved too common to fetch by.
    has_given_up_keys: bool,
    /// The stages that run for each input, if they are the same for all.
    fixed_query: Option<Query>,
    /// Results by signature. Nothing stands for those that were too large.
    remembered: HashMap<Vec<u8>, Option<Bytes>>,
    remembered_bytes: usize,
    attaching: Option<Attaching>,
}

enum Answer {
    Keys(Numbers),
    Found(Bytes),
    /// The input's query is to be run when its turn comes.
    Later,
}

/// How many inputs to take at once.
pub(super) struct Window(pub usize);

impl Default for Window {
    fn default() -> Window {
        Window(WINDOW_DOCUMENTS_FIRST)
    }
}

impl Window {
    pub fn is_filled_by(&self, inlet: &Inlet) -> bool {
        inlet.has(self.0, WINDOW_BYTES_MAX)
    }

    pub fn grow_after(&mut self, table: &Candidates, host: &Host) {
        if table.held_bytes() * WINDOW_GROWTH * 2 < host.workers.memory().stage_bytes_max() {
            self.0 = WINDOW_DOCUMENTS_MAX.min(self.0 * WINDOW_GROWTH);
        }
    }

    /// So many inputs were too many.
    pub fn shrink_below(&mut self, count: usize) {
        self.0 = count.div_ceil(WINDOW_GROWTH);
    }
}

impl Joiner {
    pub fn new(host: &Host) -> Joiner {
        Joiner {
            window: Window::default(),
            answers: VecDeque::new(),
            candidates: Candidates::new(host),
            has_given_up_keys: false,
            fixed_query: None,
            remembered: HashMap::new(),
            remembered_bytes: 0,
            attaching: None,
        }
    }

    pub async fn pull(&mut self, lookup: &Lookup, inlet: &mut Inlet, context: Context<'_>) -> Result<Option<Batch>> {
        let mut out = Batch::default();
        while out.bytes.len() < BATCH_BYTES_MAX {
            if let Some(attaching) = &mut self.attaching {
                let is_finished = attaching.resume(&lookup.attachment, &mut out, context).await?;
                self.attaching.take_if(|_| is_finished);
            } else if let Some(Answer::Later) = self.answers.front() {
                self.attaching = Some(Attaching::new(inlet.first(), lookup.open(inlet.first(), context).await?));
                self.answers.pop_front();
                inlet.remove_first();
            } else if !self.answers.is_empty() {
                let is_long = self.answers.len() > BRIEF_DOCUMENTS_MAX;
                long_if(is_long, &context.host.workers, || self.write(lookup, inlet, &mut out, context.host))?;
            } else if out.count > 0 || inlet.is_finished() {
                break;
            } else if !self.window.is_filled_by(inlet) {
                return Ok(None);
            } else if let Some(batching) = lookup.batching.as_ref().filter(|_| !self.has_given_up_keys) {
                self.fetch_by_keys(lookup, batching, inlet, context).await?;
            } else {
                self.ask_each(lookup, inlet, context).await?;
            }
        }
        out.done = inlet.is_finished() && self.attaching.is_none();
        Ok(Some(out))
    }

    /// Answers a window, or else changes how the next attempt is made.
    async fn fetch_by_keys(
        &mut self,
        lookup: &Lookup,
        batching: &Batching,
        inlet: &Inlet,
        context: Context<'_>,
    ) -> Result<()> {
        self.candidates = Candidates::new(context.host);
        let is_long = inlet.documents().nth(WINDOW_DOCUMENTS_FIRST).is_some();
        long_if(is_long, &context.host.workers, || self.take_keys(batching, inlet))?;
        let keys_max = self.candidates.key_count().saturating_mul(FETCHED_PER_KEY_MAX);
        let wanted = Wanted {
            foreign: &lookup.foreign,
            path: &batching.foreign_path,
            stages: &batching.shared,
            null_finds_missing: true,
            documents_max: if batching.own.is_empty() { usize::MAX } else { keys_max },
        };
        let fetched = self.candidates.fetch(wanted, context).await?;
        if fetched == Fetched::All {
            self.window.grow_after(&self.candidates, context.host);
            return Ok(());
        }
        let count = std::mem::take(&mut self.answers).len();
        self.candidates = Candidates::new(context.host);
        match fetched {
            Fetched::TooMany => self.has_given_up_keys = true,
            _ if count == 1 => self.answers.push_back(Answer::Later),
            _ => self.window.shrink_below(count),
        }
        Ok(())
    }

    fn take_keys(&mut self, batching: &Batching, inlet: &Inlet) -> Result<()> {
        let mut pace = Pace::default();
        for doc in inlet.documents().take(self.window.0) {
            pace.step(doc.as_bytes().len())?;
            let mut numbers = Numbers::new();
            let has_keys = batching.keys.visit(doc, |key| numbers.push(self.candidates.add_key(key)))?;
            numbers.sort_unstable();
            numbers.dedup();
            self.answers.push_back(if has_keys { Answer::Keys(numbers) } else { Answer::Later });
            if self.candidates.key_bytes() > KEY_BYTES_MAX {
                break;
            }
        }
        Ok(())
    }

    /// Answers the next inputs, as far as the queries that can be under way at once go.
    async fn ask_each(&mut self, lookup: &Lookup, inlet: &Inlet, context: Context<'_>) -> Result<()> {
        self.make_room();
        let queries_max = QUERIES_MAX.get(context.depth).copied().unwrap_or(1);
        let (mut signatures, mut asked) = (Vec::new(), Vec::<(usize, Doc)>::new());
        for doc in inlet.documents().take(WINDOW_DOCUMENTS_FIRST * WINDOW_GROWTH) {
            let mut signature = lookup.signature(doc)?;
            if lookup.is_random {
                signature.extend_from_slice(&signatures.len().to_le_bytes());
            }
            if !self.remembered.contains_key(&signature) {
                if asked.len() == queries_max {
                    break;
                }
                asked.push((signatures.len(), doc));
                self.remember(signature.clone(), None);
            }
            signatures.push(signature);
        }
        let bytes_max = REMEMBERED_BYTES_MAX / asked.len().max(1);
        let queries: Vec<_> = asked.iter().map(|&(_, doc)| collect(lookup, doc, bytes_max, context)).collect();
        for ((at, _), found) in asked.iter().zip(try_join_all(queries).await?) {
            self.remember(signatures[*at].clone(), found);
        }
        let answer = |signature| self.remembered[signature].clone().map_or(Answer::Later, Answer::Found);
        self.answers = signatures.iter().map(answer).collect();
        if lookup.is_random {
            self.forget();
        }
        Ok(())
    }

    /// Deals with inputs until the batch is full, or one needs to wait.
    fn write(&mut self, lookup: &Lookup, inlet: &mut Inlet, out: &mut Batch, host: &Host) -> Result<()> {
        let (mut gathered, mut pace) = (Vec::new(), Pace::default());
        while out.bytes.len() < BATCH_BYTES_MAX
            && self.attaching.is_none()
            && let Some(answer) = self.answers.pop_front()
        {
            let doc = inlet.first();
            let found = match (answer, &lookup.batching) {
                (Answer::Found(found), _) => Some(found),
                (Answer::Keys(keys), Some(batching)) if batching.own.is_empty() => {
                    self.candidates.gather(&keys, &mut gathered);
                    lookup.variables.bind(doc, &lookup.foreign.scope)?;
                    Some(Bytes::new())
                }
                (Answer::Keys(keys), Some(batching)) => self.run_own(lookup, batching, doc, &keys, host)?,
                _ => None,
            };
            let Some(found) = found else {
                self.answers.push_front(Answer::Later);
                break;
            };
            let found = if found.is_empty() { &gathered[..] } else { &found[..] };
            pace.step(doc.as_bytes().len() + found.len())?;
            self.attaching = lookup.attachment.write(doc, found, out)?;
            gathered.clear();
            inlet.remove_first();
        }
        Ok(())
    }

    /// Runs an input's own stages on the documents that have its keys. Nothing if the results are too large.
    fn run_own(
        &mut self,
        lookup: &Lookup,
        batching: &Batching,
        doc: Doc,
        keys: &[u32],
        host: &Host,
    ) -> Result<Option<Bytes>> {
        let signature = lookup.signature(doc)?;
        if let Some(found) = self.remembered.get(&signature) {
            return Ok(found.clone());
        }
        let query = match &self.fixed_query {
            Some(query) => query.clone(),
            None => {
                let scope = lookup.variables.bind(doc, &lookup.foreign.scope)?;
                lookup.foreign.parse(batching.own.iter().map(DocBuf::as_doc), &scope)?.0
            }
        };
        let (mut merger, mut gathered) = (query.local_merger(host)?, Vec::new());
        self.fixed_query = Some(query).filter(|_| !lookup.is_correlated());
        self.candidates.gather(keys, &mut gathered);
        merger.feed(0, gathered.into(), true);
        let (results, _) = merger.take_batch(GATHERED_BYTES_MAX)?;
        let found = results.done.then(|| Bytes::from(results.bytes));
        self.make_room();
        self.remember(signature, found.clone());
        Ok(found)
    }

    fn remember(&mut self, signature: Vec<u8>, found: Option<Bytes>) {
        const ENTRY_BYTES: usize = 256;
        self.remembered_bytes += ENTRY_BYTES + signature.len() + found.as_ref().map_or(0, Bytes::len);
        self.remembered.insert(signature, found);
    }

    fn make_room(&mut self) {
        if self.remembered_bytes > REMEMBERED_BYTES_MAX * 2 {
            self.forget();
        }
    }

    fn forget(&mut self) {
        self.remembered.clear();
        self.remembered_bytes = 0;
    }

    pub fn held_bytes(&self) -> usize {
        self.candidates.held_bytes() + self.remembered_bytes + self.attaching.as_ref().map_or(0, Attaching::held_bytes)
    }
}

/// All that is found for a document, unless that is too large.
async fn collect(lookup: &Lookup, doc: Doc<'_>, bytes_max: usize, context: Context<'_>) -> Result<Option<Bytes>> {
    let (mut flow, mut found) = (lookup.open(doc, context).await?, Vec::new());
    while found.len() <= bytes_max {
        let batch = flow.next_batch(context.inner()).await?;
        found.extend_from_slice(&batch.bytes);
        if batch.done {
            return Ok(Some(found.into()));
        }
    }
    Ok(None)
}
