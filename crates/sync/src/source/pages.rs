//! The first copy, as ranges of `_id`. No cursor outlives a page, so the copy can go on from any page after a restart.
//!
//! A range holds all the documents that share an `_id`. A filter compares only values of one class, such as numbers or
//! strings, so a range never spans two.

use stipple_document::{Doc, Kind, Value, ValueBuf, Writer, order};

use super::{Reply, Source, id_range};
use crate::Result;
use crate::fields::ID;
use crate::identity::id_of;
use crate::offset::{Pending, Plan};

const FIRST_PAGE_ROWS: usize = 1024;
const PAGE_ROWS_MAX: usize = 32_768;
const PAGE_BYTES: usize = 8 << 20;
/// A page that meets much larger documents is given up at this size, and read again in parts.
const PAGE_BYTES_MAX: usize = 64 << 20;

pub struct Pager {
    rows: usize,
}

impl Source {
    /// The least and the greatest `_id` that match now.
    pub(super) async fn all_ids(&self, filter: Doc<'_>) -> Result<Option<Pending>> {
        let next = self.nth_id(filter, Doc::EMPTY, 1, 0).await?;
        let last = self.nth_id(filter, Doc::EMPTY, -1, 0).await?;
        let pending = next.zip(last).map(|(next, last)| Pending { next, last });
        Ok(pending.filter(|pending| pending.contains(pending.next.as_value())))
    }

    async fn nth_id(&self, filter: Doc<'_>, also: Doc<'_>, direction: i32, skip: usize) -> Result<Option<ValueBuf>> {
        let mut command = self.find(filter, also);
        command.open_doc("sort").put(ID, direction).close().open_doc("projection").put(ID, 1).close();
        command.put("skip", skip as i64).put("limit", 1);
        let reply = self.cursor(command, None).await?.reply().await?;
        Ok(reply.documents().next().map(|document| id_of(document).to_buf()))
    }
}

/// A filter compares NaN only with NaN.
fn class(id: Value) -> (u8, bool) {
    (order::rank(id.kind), id.to_f64().is_some_and(f64::is_nan))
}

impl Pager {
    pub fn new() -> Pager {
        Pager { rows: FIRST_PAGE_ROWS }
    }

    /// The first documents of `pending`, and what is pending after them.
    pub async fn page(
        &mut self,
        source: &Source,
        plan: &Plan,
        pending: &Pending,
    ) -> Result<(Vec<Reply>, Option<Pending>)> {
        let (filter, next, last) = (plan.filter.as_doc(), pending.next.as_value(), pending.last.as_value());
        // Every value compares with MinKey.
        let from = (if next.kind == Kind::MinKey { "$eq" } else { "$gte" }, next);
        'again: loop {
            let end = match next.kind {
                Kind::MinKey => None,
                _ => source.nth_id(filter, id_range(&[("$gt", next)]).as_doc(), 1, self.rows - 1).await?,
            };
            let end = end.filter(|end| pending.contains(end.as_value()));
            let range = match &end {
                Some(end) => id_range(&[from, ("$lt", end.as_value())]),
                None if class(next) == class(last) => id_range(&[from, ("$lte", last)]),
                None => id_range(&[from]),
            };
            let (mut cursor, mut replies, mut bytes) = (source.read(plan, range.as_doc()).await?, Vec::new(), 0);
            while let Some(reply) = cursor.next().await? {
                bytes += reply.bytes();
                replies.push(reply);
                if bytes > PAGE_BYTES_MAX && self.rows > 1 {
                    self.rows = (replies.iter().flat_map(Reply::documents).count() / 8).clamp(1, self.rows / 2);
                    continue 'again;
                }
            }
            let next = match end {
                Some(end) => {
                    self.rows = (self.rows * PAGE_BYTES / bytes.max(1)).clamp(1, PAGE_ROWS_MAX.min(self.rows * 8));
                    Some(end)
                }
                None if class(next) == class(last) => None,
                None => {
                    let mut later = Writer::new();
                    later.open_doc(ID).open_doc("$not").put(from.0, next).close().close();
                    later.open_doc("$expr").open_array("$gt").push("$_id").push_doc().put("$literal", next);
                    later.close().close().close();
                    source.nth_id(filter, later.finish().as_doc(), 1, 0).await?
                }
            };
            let next = next.filter(|next| pending.contains(next.as_value()));
            return Ok((replies, next.map(|next| Pending { next, last: pending.last.clone() })));
        }
    }
}
