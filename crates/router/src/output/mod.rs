//! Writing results to a collection, for `$out`, `$merge` and `mapReduce`.

mod merging;
mod replacement;

use bytes::Bytes;
use stipple_document::{Doc, Docs, Result, bail};
use stipple_query::{Batch, Output};

pub use self::replacement::Replacement;
use crate::Router;
use crate::namespace::Namespace;
use crate::read::Read;
use crate::reader::Pipeline;
use crate::request::Request;
use crate::routing::Aim;
use crate::write::{Inserts, Report, Work};

pub const BATCH_DOCUMENTS_MAX: usize = 20_000;
pub const BATCH_BYTES_MAX: usize = 8 << 20;

/// Where results go, and on what terms.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub router: &'a Router,
    pub namespace: &'a Namespace,
    pub bypasses_validation: bool,
}

/// The collection that a pipeline writes, if it may.
pub fn namespace(database: &str, output: &Output) -> Result<Namespace> {
    let (database, collection) = (output.target.database.as_deref().unwrap_or(database), &*output.target.collection);
    let is_out = output.merging.is_none();
    if is_out && collection.contains('$') {
        bail!(IllegalOperation, "$out cannot make a collection named '{collection:.300}'");
    }
    let namespace = Namespace::new(database, collection)?;
    match (collection.starts_with("system."), matches!(database, "admin" | "config" | "local"), is_out) {
        (true, _, true) => bail!(17385, "$out cannot write to {namespace}, whose name is reserved"),
        (true, _, false) => bail!(31319, "$merge cannot write to {namespace}, whose name is reserved"),
        (_, true, true) => bail!(31321, "$out cannot write to the {database} database"),
        (_, true, false) => bail!(31320, "$merge cannot write to the {database} database"),
        _ => Ok(namespace),
    }
}

/// Runs a pipeline to its end. It reads a pinned view, so it never sees what it writes.
pub async fn write(request: &Request<'_>, source: &Namespace, read: &Read, output: &Output) -> Result<()> {
    let (router, namespace) = (request.router, &namespace(request.database, output)?);
    let target = Target { router, namespace, bypasses_validation: request.fields.flag("bypassDocumentValidation")? };
    let mut results = Results { router, pipeline: Some(Pipeline::open(router, source, read).await?) };
    if let Some(modes) = &output.merging {
        let merger = merging::Merger::new(target, modes).await?;
        while let Some(batch) = results.next().await? {
            merger.write(batch).await?;
        }
        return Ok(());
    }
    let replacement = Replacement::begin(target).await?;
    while let Some(batch) = results.next().await? {
        replacement.insert(batch).await?;
    }
    replacement.commit().await
}

struct Results<'a> {
    router: &'a Router,
    /// Nothing once it has ended.
    pipeline: Option<Box<Pipeline>>,
}

impl Results<'_> {
    /// Documents that can be stored, laid end to end. No batch is empty.
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let Some(pipeline) = &mut self.pipeline else { return Ok(None) };
        let Batch { bytes, count, done } = pipeline.collect(self.router, BATCH_DOCUMENTS_MAX, BATCH_BYTES_MAX).await?;
        self.pipeline.take_if(|_| done);
        self.router.sized_work(bytes.len(), || {
            Docs::trusted(&bytes).try_for_each(|result| Doc::storable(result.as_bytes()).map(drop))
        })?;
        Ok((count > 0).then(|| bytes.into()))
    }
}

impl Target<'_> {
    /// Inserts of the documents, with new ids for those that have none.
    fn inserts(self, documents: Bytes) -> Work {
        let Target { router, .. } = self;
        let inserts = || {
            Inserts::new(documents.clone(), |_| router.object_ids.next(&router.host))
                .bypassing_validation(self.bypasses_validation)
        };
        Work::Inserts(router.sized_work(documents.len(), inserts))
    }

    /// Tries every write, and makes the collection first if `creates`.
    async fn attempt(self, work: Work, creates: bool) -> Result<Report> {
        let retry = self.router.sessions.lend(&self.router.host);
        work.run(Aim::new(self.router, self.namespace, creates).await?, false, &retry.id).await
    }

    /// [`Target::attempt`], which fails if any write does. It returns how many documents were written or matched.
    pub async fn apply(self, work: Work, creates: bool) -> Result<u64> {
        let report = self.attempt(work, creates).await?;
        report.errors.into_iter().next().map_or(Ok(report.count), |(_, error)| Err(error))
    }
}
