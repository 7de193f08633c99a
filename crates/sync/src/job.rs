//! Running a sync: starting or resuming, the three stages, and waiting for an end that is away.

use std::sync::Arc;
use std::time::Duration;

use bson::DateTime;
use stipple_document::Doc;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::changes::{Encoded, Encoder, Overlap, Translator};
use crate::error::START_OVER;
use crate::identity::{Keyed, id_of};
use crate::offset::{Offset, Plan, Position};
use crate::source::{Batch, Reader, Source};
use crate::{Address, Error, Job, Progress, Result, fail, kafka, postgres};

const PAUSE_MIN: Duration = Duration::from_millis(100);
const PAUSE_MAX: Duration = Duration::from_secs(5);
/// How long PostgreSQL may take over a step before it counts as away. A job with less patience waits less, down to the
/// first of these.
const ANSWER_TIME_MIN: Duration = Duration::from_secs(3);
const ANSWER_TIME_MAX: Duration = Duration::from_secs(60);

/// A connection to a target, which no other sync writes meanwhile.
pub trait Sink {
    type Encoder: Encoder;

    /// The stored offset, if the target has one.
    async fn stored(&mut self) -> Result<Option<Vec<u8>>>;
    /// Makes the target, or empties one that a sync filled, and stores its first offset. It may add to the plan.
    async fn begin(&mut self, source: &Source, offset: &mut Offset) -> Result<()>;
    /// Comes before any write.
    async fn prepare(&mut self, offset: &Offset) -> Result<Self::Encoder>;
    /// The position is never stored without the rows.
    async fn write(&mut self, plan: &Plan, write: Write<<Self::Encoder as Encoder>::Rows>) -> Result<()>;
}

pub struct Write<Rows> {
    pub rows: Rows,
    pub overlap: Overlap,
    pub position: Position,
    pub as_of: Option<DateTime>,
}

/// A write, and what to make of it once it is done.
struct Step<Rows> {
    write: Write<Rows>,
    puts: u64,
    removals: u64,
    is_last: bool,
}

/// What lasts from one attempt to the next.
struct Run<'a> {
    job: &'a Job,
    progress: &'a watch::Sender<Progress>,
    source: Option<Source>,
    must_start_over: bool,
    /// When the first of the latest run of attempts failed.
    stalled_since: Option<Instant>,
    /// Kafka's client has time limits of its own.
    answer_time: Option<Duration>,
}

impl Job {
    /// Runs until the target has caught up if the job says `once`, and otherwise until it fails or is dropped.
    pub async fn run(&self, progress: &watch::Sender<Progress>) -> Result<()> {
        let (source, must_start_over) = (None, self.start_over);
        let mut run = Run { job: self, progress, source, must_start_over, stalled_since: None, answer_time: None };
        match self.link.address()? {
            Address::Postgres(address) => {
                run.answer_time =
                    Some(self.patience.unwrap_or(ANSWER_TIME_MAX).clamp(ANSWER_TIME_MIN, ANSWER_TIME_MAX));
                run.persist(async || postgres::Table::claim(&address).await).await
            }
            Address::Kafka(address) => run.persist(async || kafka::Topic::provide(&address).await).await,
        }
    }
}

impl Run<'_> {
    async fn persist<S: Sink>(mut self, connect: impl AsyncFn() -> Result<S>) -> Result<()> {
        let outcome = loop {
            let cause = match async { self.attempt(connect().await?).await }.await {
                Err(Error::Passing(cause)) => cause,
                outcome => break outcome,
            };
            if self.progress.borrow().waiting_for.is_none() {
                tracing::warn!("{cause}; trying again");
            }
            let waited = self.stalled_since.get_or_insert_with(Instant::now).elapsed();
            if self.job.patience.is_some_and(|patience| waited >= patience) {
                break Err(Error::Passing(format!("gave up after {} s: {cause}", waited.as_secs())));
            }
            self.progress.send_modify(|progress| progress.waiting_for = Some(cause));
            sleep((waited / 4).clamp(PAUSE_MIN, PAUSE_MAX)).await;
        };
        if let Some(source) = self.source {
            source.close().await;
        }
        outcome
    }

    /// Fails for now if the target is silent. The next step gets twice the time, so a target that is merely slow goes on.
    async fn answer<T>(&mut self, step: impl Future<Output = Result<T>>) -> Result<T> {
        let (Some(limit), begun) = (self.answer_time, Instant::now()) else { return step.await };
        timeout(limit, step).await.unwrap_or_else(|_| {
            self.stalled_since.get_or_insert(begun);
            self.answer_time = Some(limit * 2);
            Err(Error::Passing(format!("PostgreSQL: no answer within {} s; the table may be locked", limit.as_secs())))
        })
    }

    async fn attempt<S: Sink>(&mut self, mut sink: S) -> Result<()> {
        let source = match &self.source {
            Some(source) => source.clone(),
            None => self.source.insert(Source::connect(&self.job.link).await?).clone(),
        };
        let offset = self.offset(&source, &mut sink).await?;
        let encoder = self.answer(sink.prepare(&offset)).await?;
        let (plan, position) = (Arc::new(offset.plan), offset.position);
        self.progress.send_modify(|progress| progress.is_copying = position.pending.is_some());

        let matches = self.job.filter.as_ref().map(|filter| filter.matches.clone());
        let translator = Arc::new(Translator::new(encoder, plan.clone(), matches));
        let reader = Reader { source: source.clone(), plan: plan.clone(), position, once: self.job.once };
        // An error goes down the same queues, so all that was read before it is written first.
        let ((batches_in, batches), (steps_in, mut steps)) = (mpsc::channel(1), mpsc::channel(1));
        let mut stages = JoinSet::new();
        stages.spawn(async move {
            if let Err(error) = reader.run(&batches_in).await {
                _ = batches_in.send(Err(error)).await;
            }
        });
        let shared_plan = plan.clone();
        stages.spawn(async move {
            if let Err(error) = translate(&source, &shared_plan, translator, batches, &steps_in).await {
                _ = steps_in.send(Err(error)).await;
            }
        });

        while let Some(step) = steps.recv().await {
            let Step { write, puts, removals, is_last } = step?;
            let (is_page, is_copying) = (write.overlap == Overlap::Never, write.position.pending.is_some());
            let as_of = write.as_of;
            self.answer(sink.write(&plan, write)).await?;
            self.stalled_since = None;
            self.progress.send_modify(|progress| {
                *(if is_page { &mut progress.copied } else { &mut progress.written }) += puts;
                progress.removed += removals;
                (progress.is_copying, progress.waiting_for) = (is_copying, None);
                progress.as_of = as_of.or(progress.as_of);
            });
            if is_last {
                return Ok(());
            }
        }
        stages.join_all().await;
        unreachable!("a stage that ends without an error or a last batch has panicked");
    }

    /// The stored offset if it is of this job, or a first one.
    async fn offset(&mut self, source: &Source, sink: &mut impl Sink) -> Result<Offset> {
        let (origin, fields) = (source.origin().await?, self.job.fields.clone());
        let filter = self.job.filter.as_ref().map_or(Doc::EMPTY, |filter| filter.query.as_doc()).to_buf();
        if let Some(stored) = self.answer(sink.stored()).await?.filter(|_| !self.must_start_over) {
            let offset = Offset::decode(&stored)?;
            let plan = &offset.plan;
            plan.check_origin(&origin)?;
            if plan.filter != filter {
                fail!("the target was filled under another filter, {}; {START_OVER}", plan.filter.as_doc());
            }
            if plan.fields != fields {
                fail!("the target was filled with other fields, {}; {START_OVER}", plan.fields);
            }
            return Ok(offset);
        }
        let position = source.start(filter.as_doc()).await?;
        // The stream tells only of what happens to the collection after its first token.
        if source.origin().await? != origin {
            return Err(Error::Passing(format!("source: {} has just been replaced or sharded", origin.namespace)));
        }
        let plan = Plan { origin, filter, fields, found: Vec::new(), has_object_ids: false, id_type: None };
        let mut offset = Offset { plan, position };
        sink.begin(source, &mut offset).await?;
        self.must_start_over = false;
        Ok(offset)
    }
}

async fn translate<E: Encoder>(
    source: &Source,
    plan: &Plan,
    translator: Arc<Translator<E>>,
    mut batches: mpsc::Receiver<Result<Batch>>,
    out: &mpsc::Sender<Result<Step<E::Rows>>>,
) -> Result<()> {
    while let Some(batch) = batches.recv().await {
        let (batch, translator) = (batch?, translator.clone());
        let encoding = tokio::task::spawn_blocking(move || {
            let encoded = match batch.is_page {
                true => translator.page(batch.documents()),
                false => translator.events(batch.documents(), batch.position.pending.as_ref()),
            };
            (encoded, batch.position, batch.as_of, batch.is_last)
        });
        let (encoded, position, as_of, is_last) = encoding.await.expect("encoding does not panic");
        let Encoded { rows, overlap, puts, removals, misfits, end } = encoded;
        for (document, misfit) in &misfits {
            if is_current(source, plan, document.as_doc()).await? {
                fail!("cannot copy the document with _id {}: {misfit}; {}", id_of(document.as_doc()), E::REMEDY);
            }
        }
        if let Some((document, misfit)) = misfits.first() {
            let (id, count) = (id_of(document.as_doc()), misfits.len());
            tracing::warn!("passed over {count} outdated versions that do not fit, such as one of _id {id}: {misfit}");
        }
        let mut step = Step { write: Write { rows, overlap, position, as_of }, puts, removals, is_last };
        match end {
            None => _ = out.send(Ok(step)).await,
            Some((error, token)) => {
                if let Some(token) = token {
                    (step.write.position.token, step.is_last) = (token, false);
                    _ = out.send(Ok(step)).await;
                }
                return Err(error);
            }
        }
    }
    Ok(())
}

/// Whether the source still has the fields to copy as they are in this version of a document. If not, a later event will
/// replace or remove it, so correcting a document in the source gets a sync past it.
async fn is_current(source: &Source, plan: &Plan, version: Doc<'_>) -> Result<bool> {
    let identity = plan.identity();
    let key = identity.key(Keyed::Whole(version));
    let is_same = |now: Doc| match plan.fields.has_rest {
        true => now == version,
        false => {
            identity.key(Keyed::Whole(now)) == key
                && plan.fields.named.iter().all(|field| field.path.lookup(now) == field.path.lookup(version))
        }
    };
    let mut cursor = source.read_id(plan, id_of(version)).await?;
    while let Some(reply) = cursor.next().await? {
        if reply.documents().any(is_same) {
            return Ok(true);
        }
    }
    Ok(false)
}
