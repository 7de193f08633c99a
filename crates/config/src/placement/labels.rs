//! What labels mean: which nodes may hold a group, and how well a set of nodes stands the loss of a site or a rack.
//!
//! An [`Exposure`] is a sum of convex costs over nested sets of nodes. So adding the best node each time gives a best
//! set, and a set that no single exchange improves is a best one too. Placement never has to search.

use std::collections::BTreeMap;

use stipple_document::{Result, bail};
use stipple_proto::{GroupMember, Members, NodeMember};
use stipple_rpc::CONFIG_GROUP;

pub type Labels = BTreeMap<String, String>;

pub const SITE: &str = "site";
/// Racks of different sites are different racks, whatever their names.
pub const RACK: &str = "rack";
/// A node with this label holds only the shards that ask for it.
pub const TIER: &str = "tier";

/// Every node is sent all labels with each change of the members.
const LABELS_MAX: usize = 16;
const WORD_BYTES_MAX: usize = 64;

pub fn check_labels(labels: &Labels) -> Result<()> {
    if labels.len() > LABELS_MAX {
        bail!(BadValue, "there are at most {LABELS_MAX} labels, not {}", labels.len());
    }
    let is_plain = |word: &&String| {
        let is_allowed = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        (1..=WORD_BYTES_MAX).contains(&word.len()) && word.chars().all(is_allowed)
    };
    match labels.iter().flat_map(|(name, value)| [name, value]).find(|word| !is_plain(word)) {
        Some(word) => bail!(
            BadValue,
            "a label's name and value have 1 to {WORD_BYTES_MAX} bytes of letters, digits, -, _ and ., unlike \"{word:.80}\""
        ),
        None => Ok(()),
    }
}

/// The nodes without a site count as one, since nothing says that they fail apart.
pub fn site_of(labels: &Labels) -> &str {
    labels.get(SITE).map_or("", String::as_str)
}

/// A node without one shares its rack with no other.
pub fn rack_of(labels: &Labels) -> Option<(&str, &str)> {
    Some((site_of(labels), labels.get(RACK)?))
}

/// Empty if any site will do.
pub fn leader_site<'a>(members: &'a Members, group: &'a GroupMember) -> &'a str {
    if group.leader_site.is_empty() { &members.leader_site } else { &group.leader_site }
}

/// Whether the node's labels let it vote in the group.
pub fn fits(node: &NodeMember, group: &GroupMember) -> bool {
    node.labels.get(TIER) == group.node_labels.get(TIER)
        && group.node_labels.iter().all(|(name, value)| node.labels.get(name) == Some(value))
}

/// Whether the node may be given a voting replica of the group.
pub fn allows(node: &NodeMember, group: &GroupMember) -> bool {
    let has_role = if group.id == CONFIG_GROUP { node.holds_config } else { node.holds_shards };
    has_role && !node.draining && !node.non_voting && fits(node, group)
}

/// How badly a group's voters are placed. The lower is the better, and the default is as good as can be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exposure {
    /// The replicas that sites hold beyond what the group can lose.
    sites: usize,
    racks: usize,
    lacks_leader_site: bool,
}

impl Exposure {
    /// Of these nodes, as all or the first of a group's `replicas`.
    pub fn of(nodes: &[&Labels], replicas: usize, leader_site: &str) -> Self {
        // A group of two can lose nothing, but is still better off with its copies apart.
        let spare = (replicas.saturating_sub(1) / 2).max(1);
        let excess = |is_shared: fn(&Labels, &Labels) -> bool| {
            let earlier = |at: usize| nodes[..at].iter().filter(|other| is_shared(other, nodes[at])).count();
            (0..nodes.len()).filter(|at| earlier(*at) >= spare).count()
        };
        Self {
            sites: excess(|one, other| site_of(one) == site_of(other)),
            racks: excess(|one, other| rack_of(one).is_some() && rack_of(one) == rack_of(other)),
            lacks_leader_site: !leader_site.is_empty() && nodes.iter().all(|node| site_of(node) != leader_site),
        }
    }
}

/// The places in `nodes` of a best set for a new group. Among equals, the earlier node is taken.
pub fn spread(nodes: &[&Labels], replicas: usize, leader_site: &str) -> Vec<usize> {
    let mut chosen: Vec<usize> = Vec::new();
    for _ in 0..replicas {
        let exposure = |next: &usize| {
            Exposure::of(&Vec::from_iter(chosen.iter().chain([next]).map(|at| nodes[*at])), replicas, leader_site)
        };
        let best = (0..nodes.len()).filter(|at| !chosen.contains(at)).min_by_key(exposure);
        chosen.extend(best);
    }
    chosen
}
