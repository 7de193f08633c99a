//! Change streams: a cursor over the shards' journals, which ends only when what it watches does.

mod feeds;
mod request;
mod token;

use std::collections::VecDeque;
use std::time::Duration;

use stipple_document::{Code, DOCUMENT_BYTES_MAX, Doc, Docs, Error, Result, Value, Writer, bail};
use stipple_proto::journal::Place;
use tokio::time::Instant;

use self::feeds::Feeds;
use self::request::Wanted;
pub use self::request::stage;
use self::token::{Ending, Token};
use crate::Router;
use crate::request::Request;

/// How long a `getMore` waits for an event, unless it says otherwise.
pub const WAIT_DEFAULT: Duration = Duration::from_secs(1);
/// Events go through the pipeline about this many bytes at a time.
const READY_BYTES_MAX: usize = 256 << 10;

pub struct Stream {
    wanted: Wanted,
    feeds: Feeds,
    /// Results, of which the first `taken_bytes` have been given, and the tokens of the rest.
    ready: Vec<u8>,
    taken_bytes: usize,
    tokens: VecDeque<Token>,
    /// Where the client resumes.
    given: Token,
    is_invalidated: bool,
    /// How long the next batch may wait for its first event.
    pub wait: Duration,
}

impl Stream {
    pub async fn open(request: &Request<'_>, stage: Value<'_>) -> Result<Box<Stream>> {
        let wanted = Wanted::parse(request, stage).await?;
        // An event that ends its stream is read again, for the sake of the `invalidate` that follows it.
        let place = |token: Token| if token.ending == Ending::Next { token.place.previous() } else { token.place };
        let start = wanted.start.map(|token| (place(token), token.last_shard));
        let feeds = Feeds::open(request.router, &wanted, start).await.map_err(labelled)?;
        let now = Token { place: feeds.position, ending: Ending::None, last_shard: feeds.last_shard };
        Ok(Box::new(Stream {
            given: wanted.start.filter(|token| token.ending == Ending::Next).unwrap_or(now),
            wanted,
            feeds,
            ready: Vec::new(),
            taken_bytes: 0,
            tokens: VecDeque::new(),
            is_invalidated: false,
            wait: Duration::ZERO,
        }))
    }

    pub fn held_bytes(&self) -> usize {
        self.ready.len() + self.feeds.held_bytes()
    }

    pub fn put_resume_token(&self, cursor: &mut Writer) {
        self.given.put("postBatchResumeToken", cursor);
    }

    /// Offers up to `documents_max` events, until `take` refuses one. Returns whether the stream has ended.
    ///
    /// If it offers none, it has passed every write that was acknowledged before the call.
    pub async fn fill(&mut self, router: &Router, documents_max: usize, take: impl FnMut(Doc) -> bool) -> Result<bool> {
        self.offer(router, documents_max, take).await.map_err(labelled)
    }

    async fn offer(
        &mut self,
        router: &Router,
        documents_max: usize,
        mut take: impl FnMut(Doc) -> bool,
    ) -> Result<bool> {
        let (deadline, begun_micros) = (Instant::now() + self.wait, router.host.clock.wall().as_micros() as u64);
        let (mut count, mut has_asked) = (0, false);
        loop {
            for result in Docs::trusted(&self.ready[self.taken_bytes..]) {
                if result.as_bytes().len() > DOCUMENT_BYTES_MAX && count == 0 {
                    bail!(
                        BSONObjectTooLarge,
                        "a change event is over {DOCUMENT_BYTES_MAX} bytes; $project can shrink it"
                    );
                } else if count == documents_max || !take(result) {
                    return Ok(false);
                }
                self.given = self.tokens.pop_front().expect("each result has a token");
                (self.taken_bytes, count) = (self.taken_bytes + result.as_bytes().len(), count + 1);
            }
            if self.is_invalidated {
                self.given = Token { place: self.feeds.position, ending: Ending::Invalidate, ..self.given };
                return Ok(true);
            } else if self.prepare(router)? {
                // A shard of this process answers without a wait.
                tokio::task::yield_now().await;
                continue;
            }
            if self.feeds.position > self.given.place {
                let last_shard = self.feeds.last_shard;
                self.given = Token { place: self.feeds.position, ending: Ending::None, last_shard };
            }
            let wait = deadline.saturating_duration_since(Instant::now());
            let is_over = match count {
                0 => has_asked && wait.is_zero() && self.feeds.position.time_micros() > begun_micros,
                _ => !self.feeds.is_behind(),
            };
            if is_over || count == documents_max {
                return Ok(false);
            }
            let wait = if count == 0 { wait } else { Duration::ZERO };
            let has_news = self.feeds.advance(router, wait).await?;
            if !has_news && (count > 0 || Instant::now() >= deadline || router.traffic.is_refusing()) {
                return Ok(false);
            }
            has_asked = true;
        }
    }

    /// Replaces the results with those of the next events. Returns whether there were events.
    fn prepare(&mut self, router: &Router) -> Result<bool> {
        let (mut events, last_shard) = (std::mem::take(&mut self.ready), self.feeds.last_shard);
        events.clear();
        self.taken_bytes = 0;
        self.feeds.take(|place: Place, event| {
            self.is_invalidated = ends(&self.wanted.scope, event);
            let ending = if self.is_invalidated { Ending::Next } else { Ending::None };
            let mut add = |token: Token, fields: &mut dyn FnMut(&mut Writer)| {
                let mut writer = Writer::after(std::mem::take(&mut events));
                token.put("_id", &mut writer);
                fields(&mut writer);
                events = writer.into_buffer();
                self.tokens.push_back(token);
            };
            if place > self.given.place {
                let mut fields = event.iter();
                fields.next();
                add(Token { place, ending, last_shard }, &mut |writer| _ = writer.elements(fields.rest()));
            }
            if self.is_invalidated {
                let times = event.fields().filter(|(name, _)| matches!(*name, "clusterTime" | "wallTime"));
                add(Token { place, ending: Ending::Invalidate, last_shard }, &mut |writer| {
                    times
                        .clone()
                        .fold(writer.put("operationType", "invalidate"), |all, (name, time)| all.put(name, time));
                });
            }
            !self.is_invalidated && events.len() < READY_BYTES_MAX
        });
        let has_events = !events.is_empty();
        self.ready = if has_events { self.run_stages(router, events)? } else { events };
        Ok(has_events)
    }

    /// Also drops the tokens of the events that give no result.
    fn run_stages(&mut self, router: &Router, events: Vec<u8>) -> Result<Vec<u8>> {
        let Some(query) = &self.wanted.query else { return Ok(events) };
        let (events, mut merger) = (bytes::Bytes::from(events), query.local_merger(&router.host)?);
        merger.feed(0, events.clone(), true);
        let results = merger.take_batch(usize::MAX)?.0.bytes;
        let mut candidates = Docs::trusted(&events).zip(std::mem::take(&mut self.tokens));
        for result in Docs::trusted(&results) {
            let id = result.id().and_then(Value::as_doc).map(Doc::as_bytes);
            let Some((_, token)) = candidates.find(|(event, _)| event.id().map(|id| id.bytes) == id) else {
                bail!(ChangeStreamFatalError, "the pipeline has changed an event's _id, which is its resume token");
            };
            self.tokens.push_back(token);
        }
        Ok(results)
    }
}

/// A shard sends only the events of the scope, so their kind tells.
fn ends(scope: &str, event: Doc) -> bool {
    match event.get("operationType").and_then(Value::as_text) {
        Some(b"drop" | b"rename") => scope.contains('.'),
        Some(b"dropDatabase") => !scope.is_empty(),
        _ => false,
    }
}

fn labelled(error: Error) -> Error {
    if !matches!(error.code, Code::ChangeStreamHistoryLost | Code::ChangeStreamFatalError) {
        return error;
    }
    let mut details = Writer::new();
    details.open_array("errorLabels").push("NonResumableChangeStreamError").close();
    error.with_details(details.finish())
}
