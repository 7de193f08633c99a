//! Which losses of a node, a rack or a site the groups would survive, as their replicas are at this moment.

use std::collections::BTreeMap;

use stipple_proto::{FatalLoss, GroupMember, Members, NodeMember, Survival};
use stipple_rpc::NodeId;

use super::labels::{RACK, SITE, rack_of, site_of};
use super::{Condition, Sight, id_of, voters};

pub fn survival(members: &Members, sight: &Sight) -> Vec<Survival> {
    let judge = |kind: &str, domain: fn(&NodeMember) -> Option<String>| {
        let mut domains: BTreeMap<String, Vec<NodeId>> = BTreeMap::new();
        for (name, node) in members.nodes.iter().filter_map(|node| Some((domain(node)?, node.id))) {
            domains.entry(name).or_default().push(node);
        }
        let losses = domains.into_iter().map(|(name, lost)| {
            let groups = members.groups.iter().filter(|group| needs(group, sight, &lost));
            FatalLoss { name, groups: groups.map(|group| group.name.clone()).collect() }
        });
        Survival { kind: kind.to_owned(), fatal: losses.filter(|loss| !loss.groups.is_empty()).collect() }
    };
    let is_used = |label| members.nodes.iter().any(|node| node.labels.contains_key(label));
    let mut all = vec![judge("node", |node| Some(node.name.clone()))];
    all.extend(is_used(RACK).then(|| judge(RACK, rack_name)));
    all.extend(is_used(SITE).then(|| judge(SITE, |node| Some(site_of(&node.labels).to_owned()))));
    all
}

fn rack_name(node: &NodeMember) -> Option<String> {
    rack_of(&node.labels).map(|(site, rack)| if site.is_empty() { rack.to_owned() } else { format!("{site}/{rack}") })
}

/// Whether the group has a voter on these nodes, and no running majority without them.
fn needs(group: &GroupMember, sight: &Sight, lost: &[NodeId]) -> bool {
    let ids = match sight.leader(group) {
        Some(led) => led.membership.voters.clone(),
        None => voters(group).map(id_of).collect(),
    };
    let voting = || group.replicas.iter().filter(|replica| ids.contains(&id_of(replica)));
    let left = voting().filter(|replica| {
        !lost.contains(&replica.node)
            && matches!(sight.condition(group.id, replica), Condition::Voting | Condition::Damaged(_))
    });
    voting().any(|replica| lost.contains(&replica.node)) && left.count() <= ids.len() / 2
}
