//! Renaming a collection. One entry changes the catalog, and no document moves.
//!
//! Routers cache routes by name and shards know collections by id, so a router could go on using the old name. Each
//! owner therefore takes a new ownership version, and until all have, nobody is told what either name stands for.

use stipple_document::bail;
use stipple_proto::RenameCollection;

use crate::catalog::Collection;
use crate::collections::check_spelling;
use crate::error::Result;
use crate::format::{Change, Define, Receipt, Rename};
use crate::leader::Leader;
use crate::{View, namespace};

impl Leader {
    pub async fn rename(self, request: RenameCollection) -> Result<()> {
        let (from, to) = (request.from.clone(), request.to.clone());
        namespace::check(&to)?;
        if from == to {
            bail!(IllegalOperation, "{from} cannot be renamed to itself");
        }
        self.finish_renaming(&from).await?;
        let _turns = self.turns_to_replace(&to, Some(&from)).await?;
        let catalog = self.catalog()?;
        if catalog.receipt(request.request_id).is_some() {
            return Ok(());
        }
        let Some(collection) = catalog.named(&from) else { bail!(NamespaceNotFound, "{from} does not exist") };
        View::refuse(&collection.record.info)?;
        if catalog.named(&to).is_some_and(|target| View::of(&target.record.info).is_some()) {
            bail!(NamespaceExists, "{to} is a view, which no collection can replace");
        } else if catalog.named(&to).is_some() && !request.drops_target {
            bail!(NamespaceExists, "{to} exists already; 'dropTarget' replaces it");
        }
        catalog.check_has_no_zone_rules(&to)?;
        check_spelling(&catalog, namespace::database_of(&to))?;
        let receipt = Receipt::of(request.request_id);
        self.replace(&to, collection.id(), Change::Rename(request), receipt).await
    }

    /// An earlier leader's rename of this name must not be left unfinished behind its next use. The caller holds no
    /// turn of a name that a client can use.
    pub async fn finish_renaming(&self, from: &str) -> Result<()> {
        let Some(id) = self.catalog()?.renamed_from(from) else { return Ok(()) };
        self.turn_of(id).await.map(drop)
    }

    pub async fn push_rename(&self, collection: &Collection, rename: &Rename) -> Result<()> {
        if let Some(old) = &rename.replaced {
            self.drop_on(old.collection, &old.shards).await?;
        }
        let same = Define { chunks: collection.chunks.runs.to_vec(), ..Define::of(&collection.record.info) };
        match self.define(collection, &same).await? {
            Some(refused) => bail!(InternalError, "a shard refused to rename {}: {:?}", rename.from, refused.refusal),
            // Streams learn of it from its successor's rename.
            None if collection.record.was_replaced => Ok(()),
            None if collection.record.trashed.is_some() => self.announce_of(collection, "drop", &rename.from, "").await,
            None => self.announce_of(collection, "rename", &rename.from, collection.namespace()).await,
        }
    }
}
