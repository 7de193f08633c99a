//! Which losses of a node, a rack or a site the groups would survive, as their replicas are at this moment.

use std::collections::BTreeMap;

use stipple_proto::{FatalLoss, GroupMember, Members, NodeMember, ReplicaMember, Survival};
use stipple_rpc::NodeId;

use super::labels::{RACK, SITE, site_of};
use super::{Condition, Sight, id_of, voters};

pub fn survival(members: &Members, sight: &Sight) -> Vec<Survival> {
    let judge = |kind: &str, domain: fn(&NodeMember) -> String| {
        let mut domains: BTreeMap<String, Vec<NodeId>> = BTreeMap::new();
        for node in &members.nodes {
            domains.entry(domain(node)).or_default().push(node.id);
        }
        let losses = domains.into_iter().map(|(name, lost)| {
            let groups = members.groups.iter().filter(|group| needs(group, sight, &lost));
            FatalLoss { name, groups: groups.map(|group| group.name.clone()).collect() }
        });
        Survival { kind: kind.to_owned(), fatal: losses.filter(|loss| !loss.groups.is_empty()).collect() }
    };
    let is_used = |label| members.nodes.iter().any(|node| node.labels.contains_key(label));
    let mut all = vec![judge("node", |node| node.name.clone())];
    all.extend(is_used(RACK).then(|| judge(RACK, rack_name)));
    all.extend(is_used(SITE).then(|| judge(SITE, |node| site_of(&node.labels).to_owned())));
    all
}

/// A node without a rack is one by itself. No label holds a bracket, so that name is no other rack's.
fn rack_name(node: &NodeMember) -> String {
    let rack = node.labels.get(RACK).cloned().unwrap_or_else(|| format!("({})", node.name));
    match site_of(&node.labels) {
        "" => rack,
        site => format!("{site}/{rack}"),
    }
}

/// Whether the group has a voter on these nodes, and without them no majority that can write, or no sound copy.
fn needs(group: &GroupMember, sight: &Sight, lost: &[NodeId]) -> bool {
    let led = sight.leader(group);
    let ids = led.map_or_else(|| voters(group).map(id_of).collect(), |led| led.membership.voters.clone());
    let voting = || group.replicas.iter().filter(|replica| ids.contains(&id_of(replica)));
    let takes_writes = |replica: &&ReplicaMember| {
        led.is_none_or(|led| led.reaches(replica))
            && sight.status(group.id, replica).is_some_and(|status| status.stall.is_none())
    };
    let left: Vec<_> = voting()
        .filter(|replica| !lost.contains(&replica.node))
        .filter(takes_writes)
        .map(|replica| sight.condition(group.id, replica))
        .filter(|condition| matches!(condition, Condition::Voting | Condition::Damaged(_)))
        .collect();
    let goes_on = left.len() > ids.len() / 2 && left.contains(&Condition::Voting);
    voting().any(|replica| lost.contains(&replica.node)) && !goes_on
}
