//! `validate`. Each shard's leader reads all of the collection's stored rows, under their checksums. One that finds
//! damage is rebuilt from another replica, as after any read, so there is never anything for a client to repair.

use stipple_document::{Code, Doc, Docs, Result, Writer, bail};

use super::{Command, command, number};
use crate::Router;
use crate::identifiers::uuid_value;
use crate::measure::measure_with;
use crate::namespace::Namespace;
use crate::read::Read;
use crate::request::Request;

pub static VALIDATE: Command =
    command!("validate", Open, validate, Collection(Validate), ["metadata", "full", "repair", "checkBSONConformance"]);

async fn validate(request: &Request<'_>, reply: &mut Writer) -> Result<()> {
    let (router, namespace) = (request.router, request.namespace()?);
    let is_set = |name| request.fields.get(name).is_some_and(|value| value.is_truthy());
    if is_set("metadata") && ["full", "repair", "checkBSONConformance"].into_iter().any(is_set) {
        bail!(InvalidOptions, "validate takes no other option beside 'metadata'");
    }
    let collection = router.cluster.existing(&namespace).await?;
    let (info, reads_rows) = (&collection.routes.collection, !is_set("metadata"));
    let measured = measure_with(router, &namespace, reads_rows).await;
    reply.put("valid", measured.is_ok()).put("repaired", false);
    reply.put("ns", namespace.as_str()).put("uuid", uuid_value(&info.uuid)).put("nIndexes", info.indexes.len() as i32);
    let (mut warning, mut damage) = (None, None);
    match measured {
        Err(error) if error.code == Code::ChecksumMismatch => damage = Some(error.message),
        Err(error) => return Err(error),
        Ok(Some(measured)) if reads_rows => {
            let (mut total, noncompliant) =
                (measured.total(), count_noncompliant(router, &namespace, &info.options).await?);
            total.indexes.sort_by(|left, right| left.name.cmp(&right.name));
            warning = (noncompliant > 0).then_some("some documents do not pass the collection's validator");
            reply.put("nInvalidDocuments", 0).put("nNonCompliantDocuments", number(noncompliant));
            reply
                .put("nrecords", number(total.documents))
                .open_array("corruptRecords")
                .close()
                .open_doc("keysPerIndex");
            total.indexes.iter().fold(&mut *reply, |all, index| all.put(&index.name, number(index.keys))).close();
        }
        Ok(_) => {}
    }
    warning.into_iter().fold(reply.open_array("warnings"), Writer::push).close();
    damage.into_iter().fold(reply.open_array("errors"), Writer::push).close();
    Ok(())
}

async fn count_noncompliant(router: &Router, namespace: &Namespace, options: &[u8]) -> Result<u64> {
    let Some(validator) = Doc::or_empty(options).get("validator") else { return Ok(0) };
    let mut spec = Writer::new();
    spec.put("count", "").open_doc("query").open_array("$nor").push(validator).close().close();
    let counted = Read::new(spec.into_buffer().into())?.collect(router, namespace, usize::MAX).await?;
    Ok(Docs::trusted(&counted).next().and_then(|result| result.get("n")?.to_i64()).unwrap_or(0) as u64)
}
