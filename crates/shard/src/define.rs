//! Creating, changing and dropping collections. Requests may come late or twice, and never undo a newer one.

use stipple_document::{Code, Doc, Error, IndexSpec};
use stipple_proto::{CollectionDefinition, DefineResponse, ShardOwnership};
use stipple_query::Filter;
use stipple_query::scan::Morsels;
use stipple_store::{Layout, Table};

use crate::Shard;
use crate::change::Change;
use crate::error::{Result, refusal, to_wire};
use crate::rules::partial_filter;
use crate::spans::KeySet;
use crate::standing::{RefusedDefinition, Standing, layout_of, same_layout};
use crate::unique::UniqueIndex;

impl Shard {
    pub(crate) async fn define(
        &self,
        definition: CollectionDefinition,
        ownership: Option<ShardOwnership>,
    ) -> Result<DefineResponse> {
        let (collection, is_hidden) = (definition.id, definition.is_hidden);
        let response = self.adopt(definition, ownership).await?;
        if !is_hidden {
            self.rebuild(collection).await?;
        }
        Ok(response)
    }

    /// Makes the definition durable, without waiting for its indexes to be built.
    pub(crate) async fn adopt(
        &self,
        definition: CollectionDefinition,
        ownership: Option<ShardOwnership>,
    ) -> Result<DefineResponse> {
        let layout = layout_of(&definition)?;
        let (mut turn, before) = loop {
            let turn = self.turn(definition.id).await?;
            let before = turn.standing().unwrap_or_default();
            let is_news = definition.version > before.definition.version
                || definition.version == before.definition.version
                    && ownership.as_ref().is_some_and(|ownership| ownership.version > before.ownership_version);
            let refused = before.refused.as_ref().filter(|refused| refused.version >= definition.version && is_news);
            if !is_news || refused.is_some() || self.machine.state().dropped.contains(&definition.id) {
                turn.confirm().await?;
                return Ok(refused.map(|refused| refused.response.clone()).unwrap_or_default());
            }
            // Staged rows would escape the checks below.
            let Some(plan) = &before.migration else { break (turn, before) };
            drop(turn);
            self.resolve(plan, false).await?;
        };

        let version = definition.version;
        let mut next = Standing { definition, ..Standing::clone(&before) };
        if let Some(ownership) = ownership.filter(|ownership| ownership.version > before.ownership_version) {
            (next.ownership_version, next.owned) = (ownership.version, KeySet::from_wire(&ownership.ranges));
        }
        let mut response = DefineResponse::default();
        // A rename has nothing to check, so a damaged collection can still go to the trash.
        let asks_more = !same_layout(&before.definition, &next.definition) || before.owned != next.owned;
        if turn.standing().is_some() && asks_more {
            // The turn is held from the check to the change, so no document can come between them.
            turn.drain().await?;
            response = self.check(&*turn.table()?, &layout, &before, &next)?;
        }
        if response.refusal.is_some() {
            let refused = Some(RefusedDefinition { version, response: response.clone() });
            next = Standing { refused, ..Standing::clone(&before) };
        }
        turn.enact(Change::standing(next)).await?;
        Ok(response)
    }

    fn check(&self, table: &Table, layout: &Layout, before: &Standing, next: &Standing) -> Result<DefineResponse> {
        // Retry records, like rows, leave a shard only by migration.
        let has_records =
            self.machine.state().collections.get(&next.definition.id).is_some_and(|found| found.records.sessions() > 0);
        if (table.documents() > 0 || has_records) && !before.owned.without(&next.owned).is_empty() {
            let error =
                Error::new(Code::IllegalOperation, "a collection that is in use gives up keys only by migration");
            return Ok(DefineResponse { refusal: Some(to_wire(error)), not_empty: true });
        }
        let checked = self.check_table(table, layout, &next.definition.namespace);
        Ok(DefineResponse { refusal: refusal(checked)?.err(), not_empty: false })
    }

    /// Checks the documents against what the new layout asks and the table's own does not.
    fn check_table(&self, table: &Table, layout: &Layout, namespace: &str) -> Result<()> {
        let old = table.layout();
        if let Some(key) = layout.shard_key().filter(|&key| old.shard_key() != Some(key)) {
            self.check_documents(table, &Filter::ALL, |document| key.key(document).map(drop))?;
        }
        for index in layout.indexes() {
            let earlier = || old.indexes().iter().filter(|earlier| holds_the_same(earlier, index));
            if index.is_restrictive() && earlier().next().is_none() {
                let suspects = if index.geo().is_some() { Filter::ALL } else { Filter::of_arrays(index) };
                self.check_documents(table, &suspects.and(partial_filter(index)?), |document| index.check(document))?;
            }
            if index.is_unique && index.needs_duplicate_check() && !earlier().any(|earlier| earlier.is_unique) {
                UniqueIndex::new(index, namespace)?.check_table(table, &self.host)?;
            }
        }
        Ok(())
    }

    fn check_documents(
        &self,
        table: &Table,
        filter: &Filter,
        check: impl Fn(Doc) -> stipple_document::Result<()> + Sync,
    ) -> Result<()> {
        let morsels = Morsels::new(table, filter)?;
        let results = self.host.workers.each(morsels.len(), |numbers| {
            for number in numbers {
                morsels.visit_documents(number, &check)?;
            }
            Ok(())
        });
        results.into_iter().collect()
    }

    pub(crate) async fn drop_collection(&self, collection: u64) -> Result<()> {
        let mut turn = self.turn(collection).await?;
        if self.machine.state().dropped.contains(&collection) {
            return turn.confirm().await;
        }
        (turn.lane.outgoing, turn.lane.incoming) = (None, None);
        turn.enact(Change { drop: true, ..Default::default() }).await
    }
}

/// Whether two indexes have the same keys for every document, and so can hold the same ones.
fn holds_the_same(left: &IndexSpec, right: &IndexSpec) -> bool {
    (&left.fields, left.geo_fields(), &left.coordinates) == (&right.fields, right.geo_fields(), &right.coordinates)
        && (left.is_sparse, left.partial_filter()) == (right.is_sparse, right.partial_filter())
}
