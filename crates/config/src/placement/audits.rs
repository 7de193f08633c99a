//! Keeps a shard's replica listed until another copy is known to be whole.
//!
//! A replica that reports no damage may only have yet to read it, and a faulty one may hold the last good copy of that
//! very part. So before one is unlisted, the leader, which is the source of snapshots, reads back all that it stores.
//! The other replicas do so too, since any of them may come to lead.

use stipple_proto::ReplicaMember;
use stipple_rpc::{CONFIG_GROUP, NodeId};

use super::{Led, Plan};

impl Plan<'_> {
    /// Whether the group's data is safe without the replica. The first call orders the audit that will tell.
    pub(super) fn may_unlist(&mut self, at: usize, led: Led, replica: &ReplicaMember) -> bool {
        let group = &self.members.groups[at];
        // The catalog is checked whole when it is opened, and its snapshots come from memory.
        if group.id == CONFIG_GROUP || has_passed(led, replica) {
            return true;
        }
        let (name, node, leader) = (&group.name, self.name(replica.node), self.name(led.node));
        let wait = format!("the replica of {name} on {node} is kept until {leader} has verified its own copy");
        if replica.audit == 0 {
            self.steps.push(wait);
            self.set_audit(at, replica.node, self.members.version + 1);
        } else {
            self.obstacles.push(wait);
        }
        false
    }

    /// A replica that has recovered needs a new audit for its next fault. The present one is let finish, or a fault
    /// that comes and goes could put it off for ever.
    pub(super) fn close_audit(&mut self, at: usize, led: Led, replica: &ReplicaMember) {
        if has_passed(led, replica) {
            let (name, node) = (&self.members.groups[at].name, self.name(replica.node));
            self.steps.push(format!("the replica of {name} on {node} has recovered"));
            self.set_audit(at, replica.node, 0);
        }
    }

    fn set_audit(&mut self, at: usize, node: NodeId, number: u64) {
        let replicas = self.members.groups[at].replicas.iter_mut();
        replicas.filter(|replica| replica.node == node).for_each(|replica| replica.audit = number);
    }
}

fn has_passed(led: Led, replica: &ReplicaMember) -> bool {
    replica.audit != 0 && led.status.audit_passed >= replica.audit
}
