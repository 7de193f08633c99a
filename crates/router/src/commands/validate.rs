//! `validate`. Each shard's leader reads all of the collection's stored rows, under their checksums. One that finds
//! damage is rebuilt from another replica, as after any read, so there is never anything for a client to repair.

use stipple_document::{Code, Docs, Result, Writer, bail};

use super::collection_stats::measure_with;
use super::{Command, command, number};
use crate::Router;
use crate::identifiers::uuid_value;
use crate::namespace::Namespace;
use crate::read::Read;
use crate::request::Request;

pub static VALIDATE: Command =
    command!("validate", Open, validate, ["metadata", "full", "repair", "checkBSONConformance"]);

async fn validate(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (router, namespace) = (request.router, request.namespace()?);
    let is_set = |name| request.fields.get(name).is_some_and(|value| value.is_truthy());
    if is_set("metadata") && ["full", "repair", "checkBSONConformance"].into_iter().any(is_set) {
        bail!(InvalidOptions, "validate takes no other option beside 'metadata'");
    }
    let collection = router.cluster.existing(&namespace).await?;
    let (documents, damage) = match measure_with(router, &namespace, !is_set("metadata")).await {
        Err(error) if error.code == Code::ChecksumMismatch => (None, Some(error.message)),
        measured => (measured?.map(|measured| measured.total().documents), None),
    };
    let info = &collection.routes.collection;
    let noncompliant =
        if documents.is_some() { count_noncompliant(router, &namespace, &info.options).await? } else { 0 };
    reply.put("valid", damage.is_none()).put("repaired", false);
    reply.put("ns", namespace.as_str()).put("uuid", uuid_value(&info.uuid));
    let warning = (noncompliant > 0).then_some("some documents do not pass the collection's validator");
    warning.into_iter().fold(reply.open_array("warnings"), Writer::push).close();
    damage.iter().fold(reply.open_array("errors"), Writer::push).close();
    if let Some(documents) = documents {
        reply
            .put("nInvalidDocuments", 0)
            .put("nNonCompliantDocuments", number(noncompliant))
            .put("nrecords", number(documents))
            .open_array("corruptRecords")
            .close();
    }
    reply.put("nIndexes", info.indexes.len() as i32);
    Ok(())
}

async fn count_noncompliant(router: &Router, namespace: &Namespace, options: &[u8]) -> Result<u64> {
    let Some(validator) = Docs::trusted(options).next().and_then(|options| options.get("validator")) else {
        return Ok(0);
    };
    let mut spec = Writer::new();
    spec.put("count", "").open_doc("query").open_array("$nor").push(validator).close().close();
    let counted = Read::new(spec.into_buffer().into())?.collect(router, namespace, usize::MAX).await?;
    Ok(Docs::trusted(&counted).next().and_then(|result| result.get("n")?.to_i64()).unwrap_or(0) as u64)
}
