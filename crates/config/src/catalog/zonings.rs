//! The catalog's zone rules, and the rule that ties them to the members: a zone that has keys has an open shard.

use stipple_document::{Result, bail};
use stipple_proto::{GroupMember, ListedZoneRule, Members, ZoneRuleList};

use super::Catalog;
use crate::ShardId;
use crate::format::{StoredRule, Zoning};
use crate::labels::TIER;
use crate::namespace::{TRASH, database_of};

/// Such a shard has fewer copies, or all in one place, so it takes only the data that a rule or a request sends there.
fn is_reserved(shard: &GroupMember) -> bool {
    shard.node_labels.contains_key(TIER) || !shard.node_labels.is_empty() && !shard.zones.is_empty()
}

fn serves(shard: &GroupMember, zone: &str) -> bool {
    !shard.draining && shard.zones.iter().any(|own| own == zone)
}

impl Catalog {
    pub fn zone_rules(&self, namespace: &str) -> &[StoredRule] {
        self.zone_rules.get(namespace).map_or(&[], |rules| rules)
    }

    pub fn list_zone_rules(&self) -> ZoneRuleList {
        let standing = self
            .zone_rules
            .iter()
            .filter(|(name, _)| self.named(name).is_none_or(|it| !it.is_dropping() && !it.is_hidden()));
        let rules = standing.flat_map(|(name, rules)| {
            rules.iter().map(|rule| ListedZoneRule { namespace: name.clone(), rule: Some(rule.given.clone()) })
        });
        ZoneRuleList { rules: rules.collect() }
    }

    /// The open shards of a zone.
    pub fn shards_in(&self, zone: &str) -> Vec<ShardId> {
        self.shards().filter(|shard| serves(shard, zone)).map(|shard| shard.id).collect()
    }

    /// The open shards for data that is in no zone. They are reserved ones only if there are no others, and those of
    /// a tier come last.
    pub fn common_shards(&self) -> Vec<ShardId> {
        let rank = |shard: &GroupMember| (is_reserved(shard), shard.node_labels.contains_key(TIER));
        let open = || self.shards().filter(|shard| !shard.draining);
        let best = open().map(rank).min();
        open().filter(|shard| Some(rank(shard)) == best).map(|shard| shard.id).collect()
    }

    /// The open shards for the unsharded data of one that is being removed. What was sent to a reserved
    /// shard stays on such nodes if it can.
    pub fn heirs(&self, former: ShardId) -> Vec<ShardId> {
        let labels = self.shards().find(|shard| shard.id == former && is_reserved(shard)).map(|it| &it.node_labels);
        let alike = self.shards().filter(|shard| !shard.draining && Some(&shard.node_labels) == labels);
        Some(Vec::from_iter(alike.map(|it| it.id))).filter(|it| !it.is_empty()).unwrap_or_else(|| self.common_shards())
    }

    /// Refuses members in which a zone that has keys has lost its last open shard.
    pub fn check_zones_keep_shards(&self, next: &Members) -> Result<()> {
        for listed in self.list_zone_rules().rules {
            let (namespace, zone) = (listed.namespace, listed.rule.unwrap_or_default().zone);
            if !next.groups.iter().any(|shard| serves(shard, &zone)) {
                bail!(
                    ZoneStillInUse,
                    "the zone {zone:?} holds keys of {namespace}, and would have no shard; add another to it first"
                );
            }
        }
        // Removing the shard would copy what it has in the trash out of the zone.
        let leaves = |shard: &GroupMember| next.groups.iter().any(|it| it.id == shard.id && it.draining);
        for (name, rules) in self.zone_rules.iter().filter(|(name, _)| database_of(name) == TRASH) {
            let trashed = self.undropped(name).and_then(|found| found.record.trashed.as_ref());
            let is_stranded = |zone: &&String| {
                self.shards().any(|shard| serves(shard, zone) && leaves(shard))
                    && !next.groups.iter().any(|shard| serves(shard, zone))
            };
            if let Some((trashed, zone)) = trashed.zip(rules.iter().map(|rule| &rule.given.zone).find(is_stranded)) {
                bail!(
                    ZoneStillInUse,
                    "the zone {zone:?} holds keys of {} in the trash, and would have no shard; empty the trash first",
                    trashed.namespace
                );
            }
        }
        Ok(())
    }

    /// A collection brings its own rules to a new name, so it must not be given one whose rules would then be lost.
    pub fn check_has_no_zone_rules(&self, namespace: &str) -> Result<()> {
        if !self.zone_rules(namespace).is_empty() {
            bail!(
                IllegalOperation,
                "{namespace} has zone rules, so no other collection can take its name; remove them first"
            );
        }
        Ok(())
    }

    pub(super) fn carry_zone_rules(&mut self, from: &str, to: &str) {
        let rules = self.zone_rules.remove(from).as_deref().unwrap_or_default().to_vec();
        self.set_zoning(Zoning { namespace: to.to_owned(), rules });
    }

    /// A collection in the trash keeps its rules, but they keep no shard from being taken out of their zone.
    pub(super) fn drop_orphaned_zone_rules(&mut self) {
        let trashed = self.zonings().filter(|zoning| database_of(&zoning.namespace) == TRASH);
        for mut zoning in Vec::from_iter(trashed) {
            zoning.rules.retain(|rule| !self.shards_in(&rule.given.zone).is_empty());
            self.set_zoning(zoning);
        }
    }

    pub(super) fn zonings(&self) -> impl Iterator<Item = Zoning> {
        self.zone_rules.iter().map(|(name, rules)| Zoning { namespace: name.clone(), rules: rules.to_vec() })
    }

    pub(super) fn set_zoning(&mut self, Zoning { namespace, rules }: Zoning) {
        if let Some(&id) = self.names.get(&namespace) {
            self.note_edit(id);
        }
        match rules.is_empty() {
            true => self.zone_rules.remove(&namespace),
            false => self.zone_rules.insert(namespace, rules.into()),
        };
    }
}
