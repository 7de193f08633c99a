//! Replacing a collection in one step. A temporary one with its indexes and validator is filled, and takes its name.

use bytes::Bytes;
use stipple_document::Result;
use stipple_proto::{RenameOver, config_request};

use super::Target;
use crate::commands::is_outcome_unknown;
use crate::namespace::Namespace;

/// The temporary collection is dropped unless it is renamed, however the command ends.
pub struct Replacement<'a> {
    target: Target<'a>,
    namespace: Namespace,
    id: u64,
    /// False once the rename has been asked for and has not been refused.
    is_ours: bool,
}

impl<'a> Replacement<'a> {
    pub async fn begin(target: Target<'a>) -> Result<Replacement<'a>> {
        let (made, _) = target.router.cluster.create(target.namespace, target.router.host.random(), true).await?;
        let (database, name) = made.routes.collection.namespace.split_once('.').expect("a namespace has a dot");
        Ok(Replacement { target, namespace: Namespace::unchecked(database, name), id: made.id(), is_ours: true })
    }

    /// `documents` are laid end to end.
    pub async fn insert(&self, documents: Bytes) -> Result<()> {
        let temporary = Target { namespace: &self.namespace, ..self.target };
        temporary.apply(temporary.inserts(documents), false).await.map(drop)
    }

    pub async fn commit(mut self) -> Result<()> {
        let cluster = &self.target.router.cluster;
        // A rename keeps the id, so after one whose fate is unknown, a drop could take the target.
        self.is_ours = false;
        let renamed = cluster.config(config_request::Kind::RenameOver(RenameOver { collection_id: self.id })).await;
        cluster.forget(self.target.namespace);
        self.is_ours = renamed.as_ref().is_err_and(|error| !is_outcome_unknown(error))
            && cluster.fresh(&self.namespace).await.is_ok_and(|found| found.is_some());
        renamed.map(drop)
    }
}

impl Drop for Replacement<'_> {
    /// If this is lost, the config server drops the collection when it expires.
    fn drop(&mut self) {
        let router = self.target.router;
        router.cluster.forget(&self.namespace);
        if self.is_ours && tokio::runtime::Handle::try_current().is_ok() {
            router.host.spawn(router.cluster.drop_collection(self.id));
        }
    }
}
