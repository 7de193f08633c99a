//! The order in which the source is read: pages and changes by turns until the copy is done, and then changes alone.
//!
//! The change stream keeps moving during the copy, so a copy may take longer than the source keeps its log. A page is asked
//! for only after the changes before it have arrived, so it is at least as new as they are. That is why a change to a
//! pending document need not be written. A change after a page may be older than the page, and the changes after it then
//! bring the document up to date again.

use std::sync::Arc;
use std::time::Duration;

use bson::DateTime;
use stipple_document::Doc;
use tokio::sync::mpsc;

use super::pages::Pager;
use super::{Cursor, Reply, Source};
use crate::error::START_OVER;
use crate::offset::{Plan, Position};
use crate::{Result, fail};

const COPYING_WAIT: Duration = Duration::from_millis(1);
const ONCE_WAIT: Duration = Duration::from_millis(200);
/// An idle sync stores its offset this often, with the time that shows it to be alive.
const FOLLOWING_WAIT: Duration = Duration::from_secs(1);
/// A reply of this size suggests that more changes wait, and they go before the next page.
const BACKLOG_BYTES_MIN: usize = 256 << 10;
const BACKLOG_REPLIES_MAX: usize = 16;
/// The clocks of a router and its shards differ.
const CLOCK_SLACK_MILLISECONDS: i64 = 1000;

pub struct Batch {
    pub replies: Vec<Reply>,
    /// They hold documents, and otherwise events.
    pub is_page: bool,
    /// Where the target is once it has this batch.
    pub position: Position,
    /// The time up to which it then has the changes, if that is known.
    pub as_of: Option<DateTime>,
    /// The target has caught up, and that was all that was asked.
    pub is_last: bool,
}

pub struct Reader {
    pub source: Source,
    pub plan: Arc<Plan>,
    pub position: Position,
    pub once: bool,
}

struct Stream {
    cursor: Cursor,
    wait: Duration,
    is_lean: bool,
}

impl Source {
    /// Where an empty target is. The token comes first, so a document outside the pending ids is yet to make an event.
    pub async fn start(&self, filter: Doc<'_>) -> Result<Position> {
        let token = self.watch(None, COPYING_WAIT, false).await?.reply().await?.token()?;
        Ok(Position { token, pending: self.all_ids(filter).await? })
    }
}

impl Reader {
    /// Ends after the last batch, or when nobody listens.
    pub async fn run(mut self, out: &mpsc::Sender<Result<Batch>>) -> Result<()> {
        if self.position.pending.is_some() {
            self.copy(out).await?;
        }
        let mut stream = self.open(if self.once { ONCE_WAIT } else { FOLLOWING_WAIT }, false).await?;
        let goal = self.source.now().await?.saturating_add(CLOCK_SLACK_MILLISECONDS);
        loop {
            let mut batch = self.changes(&mut stream).await?;
            let is_past_goal = batch.as_of.is_some_and(|time| time.timestamp_millis() > goal);
            batch.is_last = self.once && (batch.is_empty() || is_past_goal);
            let is_last = batch.is_last;
            if out.send(Ok(batch)).await.is_err() || is_last {
                return Ok(());
            }
        }
    }

    async fn copy(&mut self, out: &mpsc::Sender<Result<Batch>>) -> Result<()> {
        let (mut stream, mut pager) = (self.open(COPYING_WAIT, false).await?, Pager::new());
        while let Some(pending) = self.position.pending.clone().filter(|_| !out.is_closed()) {
            let mut as_of = None;
            for _ in 0..BACKLOG_REPLIES_MAX {
                let batch = self.changes(&mut stream).await?;
                as_of = batch.as_of;
                let is_backlog = batch.replies[0].bytes() >= BACKLOG_BYTES_MIN;
                if !batch.is_empty() {
                    _ = out.send(Ok(batch)).await;
                }
                if !is_backlog {
                    break;
                }
            }
            let replies;
            (replies, self.position.pending) = pager.page(&self.source, &self.plan, &pending).await?;
            let page = Batch { replies, is_page: true, position: self.position.clone(), as_of, is_last: false };
            _ = out.send(Ok(page)).await;
        }
        Ok(())
    }

    /// The first reply was asked to hold no event.
    async fn open(&self, wait: Duration, is_lean: bool) -> Result<Stream> {
        let mut cursor = self.source.watch(Some(&self.position.token), wait, is_lean).await?;
        if cursor.reply().await?.documents().next().is_some() {
            fail!("the source's change stream ignored batchSize");
        }
        Ok(Stream { cursor, wait, is_lean })
    }

    async fn changes(&mut self, stream: &mut Stream) -> Result<Batch> {
        let asked = DateTime::now();
        let reply = loop {
            match stream.cursor.events().await? {
                Some(reply) => break reply,
                None if stream.is_lean => fail!("a document is too near 16 MiB to fit in a change event; {START_OVER}"),
                // An update's event has its new values twice.
                None => *stream = self.open(stream.wait, true).await?,
            }
        };
        self.position.token = reply.token()?;
        let time = |event: Doc| event.get("wallTime")?.as_date().map(DateTime::from_millis);
        let as_of = reply.documents().last().map_or(Some(asked), time);
        Ok(Batch { replies: vec![reply], is_page: false, position: self.position.clone(), as_of, is_last: false })
    }
}

impl Batch {
    pub fn documents(&self) -> impl Iterator<Item = Doc<'_>> {
        self.replies.iter().flat_map(Reply::documents)
    }

    fn is_empty(&self) -> bool {
        self.documents().next().is_none()
    }
}
