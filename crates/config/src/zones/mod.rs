//! Zones: rules that give some of a collection's keys to some of the shards.
//!
//! A rule moves nothing by itself. It changes the collection's [`Share`]s, and whoever places data goes by those.

mod region;
mod rules;
mod shares;

use stipple_document::{Doc, ShardKey, bail};
use stipple_proto::UpdateZoneRule;
use stipple_proto::zone_rule::Keys;

pub use self::shares::{Share, has_moving_bounds};
use crate::catalog::{Catalog, Collection};
use crate::error::Result;
use crate::format::{Change, Split, StoredRule, Zoning};
use crate::leader::Leader;
use crate::routes::shard_key;
use crate::{View, namespace};

impl Leader {
    pub async fn update_zone_rule(self, request: UpdateZoneRule) -> Result<()> {
        let UpdateZoneRule { namespace, rule, removes } = request;
        namespace::check(&namespace)?;
        let (_turn, collection) = self.turn(&namespace).await?;
        let key = match &collection {
            Some(found) => View::refuse(&found.record.info).and_then(|()| shard_key(&found.record.info))?,
            None => None,
        };
        let rule = rules::resolve(rule.unwrap_or_default(), key.as_ref(), &namespace)?;

        // The zone must not lose its last shard between the check and the entry.
        let editing = self.server.editing.lock().await;
        let catalog = self.catalog()?;
        let mut rules = catalog.zone_rules(&namespace).to_vec();
        // Without this, bounds on another field would pass for the same keys.
        if key.is_none() {
            rules::check_same_fields(&rules, &rule)?;
        }
        if removes {
            rules.retain(|other| !rules::has_same_keys(other, &rule));
        } else if catalog.shards_in(&rule.given.zone).is_empty() {
            bail!(ZoneNotFound, "no shard is in the zone {:?}; addShardToZone puts one there", rule.given.zone);
        } else {
            rules::add(&mut rules, rule)?;
        }
        if rules != catalog.zone_rules(&namespace) {
            self.commit(Change::Zoning(Zoning { namespace, rules })).await?;
        }
        drop(editing);

        if let Some(collection) = collection.filter(|found| found.is_sharded()) {
            self.split_at_zones(collection.id()).await?;
            if !catalog.balancer_stopped {
                self.place_if_empty(collection.id()).await;
            }
        }
        Ok(())
    }

    /// The collection's shares at this moment.
    pub fn shares(&self, catalog: &Catalog, collection: &Collection) -> Vec<Share> {
        shares::of(catalog, collection.namespace(), self.server.host.clock.wall().as_secs())
    }

    /// Returns the shares, once each is made of whole chunks.
    pub async fn split_at_zones(&self, id: u64) -> Result<Vec<Share>> {
        let collection = self.collection(id)?;
        let shares = self.shares(&*self.catalog()?, &collection);
        let starts = shares.iter().flat_map(|share| &share.ranges).map(|range| &range.start[..]);
        let missing = starts.filter(|start| collection.chunks.chunk(start).start != *start);
        let starts: Vec<_> = missing.map(bytes::Bytes::copy_from_slice).collect();
        if !starts.is_empty() {
            self.commit(Change::Split(Split { collection: id, starts })).await?;
        }
        Ok(shares)
    }
}

/// Refuses a shard key that the rules which were given beforehand do not name.
pub fn check_key(rules: &[StoredRule], key: &ShardKey) -> stipple_document::Result<()> {
    for rule in rules {
        let Some(Keys::Bounds(bounds)) = &rule.given.keys else { continue };
        let (min, max) = (Doc::trusted(&bounds.min), Doc::trusted(&bounds.max));
        if key.spatial().is_some() || key.bound(min).is_err() || key.bound(max).is_err() {
            bail!(InvalidOptions, "shard key {} does not fit the zone range from {min} to {max}", key.pattern());
        }
    }
    Ok(())
}
