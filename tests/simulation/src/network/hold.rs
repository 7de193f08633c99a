//! Stops chosen calls in mid-air, so that a fault can be placed at an exact step of a protocol.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use stipple_proto::{Request, config_request, replica_request, request, shard_request};
use stipple_rpc::{GroupId, NodeId};
use tokio::sync::watch;

/// The calls that can be held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    Donate,
    /// The first message of a migration, and any later one.
    Copy,
    CatchUp,
    Commit,
    Settle,
    Write,
    Define,
    Install,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leg {
    /// Before the callee has seen it.
    Request,
    /// After the callee has done the work.
    Reply,
}

#[derive(Clone, Copy, Debug)]
pub struct Held {
    pub from: NodeId,
    pub to: NodeId,
}

struct Trap {
    call: Call,
    leg: Leg,
    group: Option<GroupId>,
    caught: watch::Sender<Option<Held>>,
}

/// Holds every matching call until it is dropped.
pub struct Hold(Arc<Trap>);

#[derive(Default)]
pub struct Holds(Mutex<Vec<Weak<Trap>>>);

impl Call {
    pub fn of(request: &Request) -> Option<Call> {
        Some(match request.body.as_ref()? {
            request::Body::Shard(request) => match request.kind.as_ref()? {
                shard_request::Kind::Donate(_) => Call::Donate,
                shard_request::Kind::Receive(receive) if receive.sequence == 0 => Call::Copy,
                shard_request::Kind::Receive(_) => Call::CatchUp,
                shard_request::Kind::Settle(_) => Call::Settle,
                shard_request::Kind::Write(_) => Call::Write,
                shard_request::Kind::Define(_) => Call::Define,
                _ => return None,
            },
            request::Body::Config(request) => match request.kind.as_ref()? {
                config_request::Kind::DecideMigration(proposal) if proposal.commit => Call::Commit,
                _ => return None,
            },
            request::Body::Replica(request) => match request.body.as_ref()? {
                replica_request::Body::End(_) => Call::Install,
                _ => return None,
            },
            _ => return None,
        })
    }
}

impl Holds {
    /// `group` narrows it to the calls to one group.
    pub fn hold(&self, call: Call, leg: Leg, group: Option<GroupId>) -> Hold {
        let trap = Arc::new(Trap { call, leg, group, caught: watch::Sender::default() });
        let mut traps = self.0.lock();
        traps.retain(|trap| trap.strong_count() > 0);
        traps.push(Arc::downgrade(&trap));
        Hold(trap)
    }

    pub(super) async fn pass(&self, call: Call, leg: Leg, group: GroupId, held: Held) {
        let fits = |trap: &Arc<Trap>| (trap.call, trap.leg) == (call, leg) && trap.group.is_none_or(|it| it == group);
        let caught = self.0.lock().iter().filter_map(Weak::upgrade).find(fits).map(|trap| {
            trap.caught.send_modify(|first| _ = first.get_or_insert(held));
            trap.caught.subscribe()
        });
        if let Some(mut caught) = caught {
            while caught.changed().await.is_ok() {}
        }
    }
}

impl Hold {
    /// Waits for the first call that it catches.
    pub async fn reached(&self) -> Held {
        let mut caught = self.0.caught.subscribe();
        caught.wait_for(Option::is_some).await.ok().and_then(|held| *held).expect("the hold keeps its sender")
    }
}
