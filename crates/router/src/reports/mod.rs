//! Documents that the router makes about the cluster, for queries to run over: the output of stages such as
//! `$collStats`, and the collections of the database `config`.

mod catalog;
pub mod operations;
mod sizes;

use stipple_access::{Action, Target};
use stipple_document::{Doc, Result, Writer, bail};

use crate::Router;
use crate::access::Authority;
use crate::namespace::Namespace;

pub use self::catalog::COLLECTIONS as CONFIG_COLLECTIONS;

/// Laid end to end. `report` is a stage's name and options. Without one, they are those of a collection in `config`.
pub async fn documents(
    router: &Router,
    authority: &Authority,
    namespace: &Namespace,
    report: Option<(&str, Doc<'_>)>,
) -> Result<Vec<u8>> {
    let (database, collection) = namespace.parts();
    let Some((stage, options)) = report else { return catalog::documents(router, collection).await };
    // A report can hide in any inner pipeline or view, and all of them come through here.
    match stage {
        "$collStats" => authority.demand_on(namespace, Action::CollStats)?,
        "$indexStats" => authority.demand_on(namespace, Action::IndexStats)?,
        "$currentOp" => {}
        _ => authority.demand(Target::Cluster, Action::ShardedDataDistribution)?,
    }
    match stage {
        "$collStats" => sizes::of_collection(router, namespace, options).await,
        "$indexStats" => sizes::of_indexes(router, namespace, options).await,
        "$currentOp" if database == "admin" => operations::list(router, authority, operations::Wanted::parse(options)?),
        "$currentOp" => bail!(InvalidNamespace, "$currentOp runs only against the admin database"),
        _ if database == "admin" => sizes::of_sharded_collections(router, options).await,
        name => bail!(6789102, "{name} runs only against the admin database"),
    }
}

/// Appends the document that `write` fills in.
fn append(documents: &mut Vec<u8>, write: impl FnOnce(&mut Writer)) {
    let mut document = Writer::after(std::mem::take(documents));
    write(&mut document);
    *documents = document.into_buffer();
}
