//! Putting what a join finds into the document that it was found for.

use bytes::{Buf, Bytes};
use stipple_document::{Doc, DocBuf, Docs, Kind, Path, Result, Value, Writer, bail};

use super::{BATCH_BYTES_MAX, Context, Flow};
use crate::Batch;
use crate::pipeline::put::write_with;
use crate::pipeline::unwind::Unwind;

/// The most that can be gathered into one document for later stages. A result must still fit the usual limit.
pub(super) const GATHERED_BYTES_MAX: usize = 100 << 20;

#[derive(Debug)]
pub(in crate::pipeline) struct Attachment {
    pub path: Path,
    /// An `$unwind` of the path that came next. The array is then never built.
    pub unwind: Option<Unwind>,
}

/// A document for which so much is found that it is dealt with a batch at a time.
pub(super) struct Attaching {
    doc: DocBuf,
    found: Bytes,
    /// What is found after that.
    more: Option<Flow>,
    index: i64,
}

impl Attachment {
    pub fn new(path: Path) -> Attachment {
        Attachment { path, unwind: None }
    }

    /// The paths that it sets.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [&self.path].into_iter().chain(self.unwind.iter().flat_map(|unwind| &unwind.index_path))
    }

    /// Adds what comes of a document and all that was found for it, or as much as fits a batch and returns the rest.
    pub(super) fn write(&self, doc: Doc, found: &[u8], out: &mut Batch) -> Result<Option<Attaching>> {
        match &self.unwind {
            Some(unwind) if !found.is_empty() => {
                let mut index = 0;
                let rest = write_unwound(unwind, doc, found, &mut index, out)?;
                let unfinished = || Attaching { doc: doc.to_buf(), found: rest.to_vec().into(), more: None, index };
                Ok((!rest.is_empty()).then(unfinished))
            }
            _ => self.write_array(doc, found, out).map(|()| None),
        }
    }

    fn write_array(&self, doc: Doc, found: &[u8], out: &mut Batch) -> Result<()> {
        check_gathered_bytes(found.len())?;
        let mut array = Writer::after(Vec::with_capacity(found.len() + 64));
        Docs::trusted(found).fold(&mut array, Writer::push);
        let array = array.into_buffer();
        let Some(unwind) = &self.unwind else {
            out.count += 1;
            return write_with(doc, &self.path, Value::new(Kind::Array, &array), &mut out.bytes);
        };
        let mut joined = Vec::new();
        write_with(doc, &self.path, Value::new(Kind::Array, &array), &mut joined)?;
        unwind.write_empty(Doc::trusted(&joined), out)
    }
}

impl Attaching {
    pub fn new(doc: Doc, found: Flow) -> Attaching {
        Attaching { doc: doc.to_buf(), found: Bytes::new(), more: Some(found), index: 0 }
    }

    /// Adds a batch of results, and says whether that was all. `context` is that of the pipeline around the join.
    pub async fn resume(&mut self, attachment: &Attachment, out: &mut Batch, context: Context<'_>) -> Result<bool> {
        let mut gathered = Vec::new();
        while self.found.is_empty()
            && (gathered.is_empty() || attachment.unwind.is_none())
            && let Some(flow) = &mut self.more
        {
            let batch = flow.next_batch(context.inner()).await?;
            self.more.take_if(|_| batch.done);
            gathered.extend_from_slice(&batch.bytes);
            check_gathered_bytes(gathered.len())?;
        }
        if self.found.is_empty() {
            self.found = gathered.into();
        }
        match &attachment.unwind {
            Some(unwind) if self.index > 0 || !self.found.is_empty() => {
                let left_bytes = write_unwound(unwind, self.doc.as_doc(), &self.found, &mut self.index, out)?.len();
                self.found.advance(self.found.len() - left_bytes);
                Ok(self.found.is_empty() && self.more.is_none())
            }
            _ => attachment.write_array(self.doc.as_doc(), &self.found, out).map(|()| true),
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.doc.as_bytes().len() + self.found.len() + self.more.as_ref().map_or(0, Flow::held_bytes)
    }
}

/// Returns the documents for which the batch had no room.
fn write_unwound<'a>(unwind: &Unwind, doc: Doc, found: &'a [u8], index: &mut i64, out: &mut Batch) -> Result<&'a [u8]> {
    let mut found = Docs::trusted(found);
    while out.bytes.len() < BATCH_BYTES_MAX
        && let Some(element) = found.next()
    {
        unwind.write_element(doc, element.as_value(), *index, &mut out.bytes)?;
        out.count += 1;
        *index += 1;
    }
    Ok(found.rest())
}

fn check_gathered_bytes(bytes: usize) -> Result<()> {
    if bytes > GATHERED_BYTES_MAX {
        bail!(4568, "more than {GATHERED_BYTES_MAX} bytes are joined to one document; follow the stage with $unwind");
    }
    Ok(())
}
