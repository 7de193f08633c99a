//! How a pipeline that goes on at the router reaches collections: each read is routed like a command of its own.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use stipple_access::Action;
use stipple_config::View;
use stipple_document::{Doc, Result};
use stipple_query::{Batch, CollectionName, Context, Flow, Opened, Query, Reader};

use crate::access::Authority;
use crate::join::JoiningShards;
use crate::namespace::Namespace;
use crate::preference::Preference;
use crate::read::Read;
use crate::{Router, buckets, reports, views};

/// A running pipeline, with the database in which it looks for collections.
pub struct Pipeline {
    flow: Flow,
    database: Box<str>,
    authority: Authority,
    preference: Preference,
}

struct Collections<'a> {
    router: &'a Router,
    database: &'a str,
    authority: &'a Authority,
    preference: &'a Preference,
}

impl Pipeline {
    pub async fn open(router: &Router, namespace: &Namespace, read: &Read) -> Result<Box<Pipeline>> {
        let (database, collection) = namespace.parts();
        let name = CollectionName { database: None, collection: collection.into() };
        let Read { authority, preference, .. } = read;
        let reader = Collections { router, database, authority, preference };
        let flow = Flow::open(&name, &read.query, read.spec.clone(), Context::new(&reader, &router.host)).await?;
        let (authority, preference) = (authority.clone(), preference.clone());
        Ok(Box::new(Pipeline { flow, database: database.into(), authority, preference }))
    }

    /// Offers up to `documents_max` results, until `take` refuses one. Returns whether none remains.
    pub async fn fill(&mut self, router: &Router, documents_max: usize, take: impl FnMut(Doc) -> bool) -> Result<bool> {
        let Pipeline { flow, database, authority, preference } = self;
        let reader = Collections { router, database, authority, preference };
        Box::pin(flow.fill(documents_max, take, Context::new(&reader, &router.host))).await
    }

    /// Takes up to `documents_max` results, until they pass `bytes_max`.
    pub async fn collect(&mut self, router: &Router, documents_max: usize, bytes_max: usize) -> Result<Batch> {
        let mut batch = Batch::default();
        let take = |document: Doc| (batch.bytes.len() <= bytes_max).then(|| batch.push(document)).is_some();
        let done = self.fill(router, documents_max, take).await?;
        Ok(Batch { done, ..batch })
    }

    pub fn held_bytes(&self) -> usize {
        self.flow.held_bytes()
    }
}

/// Whether the router makes the documents that the query starts from.
pub fn is_reported(namespace: &Namespace, query: &Query) -> bool {
    query.report().is_some() || namespace.as_str().starts_with("config.") || buckets::series_of(namespace).is_some()
}

impl Reader for Collections<'_> {
    fn open<'a>(&'a self, name: &'a CollectionName, query: &'a Query, spec: Bytes) -> BoxFuture<'a, Result<Opened>> {
        Box::pin(async move {
            // A shard of this process answers without a wait, so a long join would otherwise keep the thread.
            tokio::task::yield_now().await;
            let router = self.router;
            let namespace = Namespace::unchecked(name.database.as_deref().unwrap_or(self.database), &name.collection);
            if let Some(series) = buckets::series_of(&namespace) {
                let name = CollectionName { database: name.database.clone(), collection: series.parts().1.into() };
                self.authority.demand_on(&series, Action::Find)?;
                return Ok(Opened::View(name, buckets::pipeline(router, &series).await?));
            } else if is_reported(&namespace, query) {
                return reports::documents(router, self.authority, &namespace, query.report())
                    .await
                    .map(Opened::Documents);
            }
            let read = Read { preference: self.preference.clone(), ..Read::parsed(query.clone(), spec) };
            let refusal = match start(&read, router, &namespace).await {
                Err(error) if views::is_refusal(&error) => error,
                outcome => return outcome,
            };
            // The refusal has just fetched the definition.
            let collection = router.cluster.cached(&namespace);
            let view = collection.as_ref().and_then(|found| View::of(&found.routes.collection)).ok_or(refusal)?;
            views::check_read(&namespace, Doc::trusted(&read.spec))?;
            // An index orders and picks documents by fields that the view may hide.
            if Doc::trusted(&read.spec).get("hint").is_some_and(|it| !it.as_doc().is_some_and(Doc::is_empty)) {
                self.authority.demand_on(&Namespace::unchecked(namespace.parts().0, view.on), Action::Find)?;
            }
            Ok(Opened::View(
                CollectionName { database: name.database.clone(), collection: view.on.into() },
                view.pipeline.to_buf(),
            ))
        })
    }
}

async fn start(read: &Read, router: &Router, namespace: &Namespace) -> Result<Opened> {
    Ok(match JoiningShards::open(read, router, namespace).await? {
        Some(shards) => Opened::Joining(Box::new(shards)),
        None => Opened::Merged(read.start(router, namespace).await?),
    })
}
