//! The network between processes. Each direction of each link can be cut, slowed or made to lose messages.
//!
//! It keeps the promises of the real one and no more: Raft messages stay in order within a lane, a caller gives up
//! after a second of silence, and a request may still arrive after that.

mod hold;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use stipple_host::Host;
use stipple_proto::{RaftMessage, Request, response};
use stipple_rpc::{Error, Lane, Network, NodeId, Services, node_of};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};

#[cfg(test)]
pub use self::hold::Hold;
pub use self::hold::{Call, Held, Holds, Leg};
use self::watch::{Question, Watch};
use crate::chance::{percent, up_to};
use crate::machine::{Device, Life};
use crate::record::{self, Event};

const LATENCY_MAX: Duration = Duration::from_millis(2);
const CHECK_INTERVAL: Duration = Duration::from_millis(250);
const SILENT_CHECKS_MAX: u32 = 4;

#[derive(Default)]
pub struct Fabric {
    pub holds: Holds,
    endpoints: Mutex<BTreeMap<NodeId, Weak<Endpoint>>>,
    /// By sender and receiver.
    links: Mutex<BTreeMap<(NodeId, NodeId), Link>>,
    watch: Mutex<Watch>,
}

#[derive(Clone, Copy, Default)]
pub struct Link {
    /// How many partitions cut it.
    pub cuts: u32,
    pub delay_max: Duration,
    pub loss_percent: u8,
}

/// Raft messages on their way, and when each arrives.
type Arrivals = UnboundedSender<(Instant, RaftMessage)>;

/// One process's place on the network.
pub struct Endpoint {
    pub host: Host,
    pub life: Arc<Life>,
    device: Arc<Device>,
    own: Weak<Endpoint>,
    fabric: Arc<Fabric>,
    services: Services,
    /// By sender and lane.
    incoming: Mutex<BTreeMap<(NodeId, Lane), Arrivals>>,
    /// Calls to these fail at once, for as long as they stay silent.
    given_up: Mutex<BTreeSet<NodeId>>,
}

impl Fabric {
    pub fn join(self: &Arc<Self>, host: Host, life: Arc<Life>, device: Arc<Device>) -> Arc<Endpoint> {
        let (fabric, (services, incoming, given_up)) = (self.clone(), Default::default());
        let endpoint = Arc::new_cyclic(|own| Endpoint {
            host,
            life,
            device,
            own: own.clone(),
            fabric,
            services,
            incoming,
            given_up,
        });
        self.endpoints.lock().insert(endpoint.life.node, Arc::downgrade(&endpoint));
        endpoint
    }

    pub fn change(&self, from: NodeId, to: NodeId, change: impl FnOnce(&mut Link)) {
        change(self.links.lock().entry((from, to)).or_default());
    }

    fn link(&self, from: NodeId, to: NodeId) -> Link {
        self.links.lock().get(&(from, to)).copied().unwrap_or_default()
    }

    /// Takes as long as a frame does on a stream, which outlasts a short cut. Returns `None` if the stream breaks.
    async fn cross(&self, from: NodeId, to: NodeId) -> Option<()> {
        sleep(self.link(from, to).latency()).await;
        while self.link(from, to).cuts > 0 {
            sleep(CHECK_INTERVAL).await;
            (!percent(10)).then_some(())?;
        }
        (!self.link(from, to).loses()).then_some(())
    }
}

impl Link {
    fn latency(&self) -> Duration {
        up_to(LATENCY_MAX + self.delay_max)
    }

    fn loses(&self) -> bool {
        let is_lost = self.loss_percent > 0 && percent(self.loss_percent);
        is_lost.then(|| record::count(Event::LostMessage)).is_some()
    }
}

impl Endpoint {
    fn shared(&self) -> Arc<Endpoint> {
        self.own.upgrade().expect("an endpoint lives in an Arc")
    }

    /// Finds a running process, unless this one has ended itself.
    fn peer(&self, to: NodeId) -> Option<Arc<Endpoint>> {
        let peer = self.fabric.endpoints.lock().get(&to)?.upgrade()?;
        (self.life.is_alive() && peer.life.is_alive()).then_some(peer)
    }

    fn hears(&self, peer: &Endpoint) -> bool {
        let (here, there) = (self.life.node, peer.life.node);
        peer.life.is_responsive() && self.fabric.link(here, there).cuts + self.fabric.link(there, here).cuts == 0
    }

    async fn answer(self: Arc<Self>, from: NodeId, request: Request) -> Result<response::Body, Error> {
        let (call, question, group) = (Call::of(&request), Question::of(&request), request.group);
        let held = Held { from, to: self.life.node };
        record::trace((from, held.to, group));
        if let Some(call) = call {
            self.fabric.holds.pass(call, Leg::Request, group, held).await;
        }
        let services = &self.services;
        let answer = if from == held.to { services.dispatch(request).await } else { services.serve(request).await };
        record::trace((from, held.to, answer.is_ok()));
        if let (Some(question), Ok(answer)) = (question, &answer) {
            self.fabric.watch.lock().answered(question, answer);
        }
        if let (Some(call), Ok(_)) = (call, &answer) {
            self.fabric.holds.pass(call, Leg::Reply, group, held).await;
        }
        answer
    }

    /// Runs on the callee. The news that the caller has gone takes time too.
    async fn exchange(
        self: Arc<Self>,
        from: NodeId,
        request: Request,
        mut caller: oneshot::Sender<Result<response::Body, Error>>,
    ) -> Option<()> {
        let (fabric, to) = (&self.fabric, self.life.node);
        fabric.cross(from, to).await?;
        let cancelled = async {
            caller.closed().await;
            fabric.cross(from, to).await
        };
        let answer = tokio::select! {
            biased;
            answer = self.clone().answer(from, request) => answer,
            _ = cancelled => return None,
        };
        fabric.cross(to, from).await?;
        self.life.is_alive().then(|| _ = caller.send(answer))
    }

    fn open_lane(&self, from: NodeId) -> Arrivals {
        let (sender, mut queue) = unbounded_channel();
        let receiver = self.shared();
        self.host.spawn(async move {
            while let Some((arrival, message)) = queue.recv().await {
                sleep_until(arrival).await;
                if receiver.fabric.link(from, receiver.life.node).cuts == 0 {
                    receiver.services.deliver(vec![message]);
                }
            }
        });
        sender
    }
}

impl Network for Endpoint {
    fn node(&self) -> NodeId {
        self.life.node
    }

    fn services(&self) -> &Services {
        &self.services
    }

    fn call(&self, to: NodeId, request: Request) -> stipple_rpc::Call {
        let (caller, from) = (self.shared(), self.life.node);
        if to == from {
            return Box::pin(caller.answer(from, request));
        }
        let unreachable = move || Err(Error::Unreachable(format!("cannot reach node {to}")));
        let Some(peer) = self.peer(to).filter(|peer| self.hears(peer) || !self.given_up.lock().contains(&to)) else {
            return Box::pin(ready(unreachable()));
        };
        self.given_up.lock().remove(&to);
        let (sender, mut answer) = oneshot::channel();
        peer.host.spawn(peer.clone().exchange(from, request, sender));
        Box::pin(async move {
            let mut silent_checks = 0;
            while silent_checks < SILENT_CHECKS_MAX {
                tokio::select! {
                    biased;
                    answer = &mut answer => return answer.unwrap_or_else(|_| unreachable()),
                    () = sleep(CHECK_INTERVAL) => {}
                }
                silent_checks = if caller.hears(&peer) { 0 } else { silent_checks + 1 };
            }
            caller.given_up.lock().insert(to);
            unreachable()
        })
    }

    fn send(&self, lane: Lane, message: RaftMessage) -> bool {
        let (from, to) = (self.life.node, node_of(message.to));
        let Some(peer) = self.peer(to) else { return false };
        self.fabric.watch.lock().sent(&message, &self.device);
        let link = self.fabric.link(from, to);
        if link.cuts > 0 || link.loses() {
            return true;
        }
        let mut incoming = peer.incoming.lock();
        let queue = incoming.entry((from, lane)).or_insert_with(|| peer.open_lane(from));
        queue.send((Instant::now() + link.latency(), message)).is_ok()
    }
}
