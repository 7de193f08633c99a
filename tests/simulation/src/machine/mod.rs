//! One simulated machine: a clock and a device that last, and processes that come and go on them.

mod clock;
mod device;
mod disk;
mod files;
mod life;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use stipple::node::{Limits, Node};
use stipple_host::{Disk, Host, Priority, Workers};
use stipple_rpc::{Network, NodeId};

use self::clock::SkewedClock;
pub use self::device::{CAPACITY_BYTES, Device, Fuse, IO_ERROR, Step};
use self::disk::FaultyDisk;
use self::files::Files;
pub use self::life::Life;
use crate::chance::{percent, up_to};
use crate::network::{Endpoint, Fabric};
use crate::plan::Plan;
use crate::record::{self, Checker};

const SCRUB_PAUSE: Duration = Duration::from_secs(8);
const BLOCKING_TIME_MAX: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crash {
    /// Unsynced bytes and names stay, unsynced.
    Kill,
    PowerCut,
}

pub struct Machine {
    pub id: NodeId,
    pub clock: Arc<SkewedClock>,
    device: Mutex<Arc<Device>>,
    process: Mutex<Option<Process>>,
}

#[derive(Clone)]
pub struct Process {
    pub endpoint: Arc<Endpoint>,
    /// Set once it has started.
    node: Arc<Mutex<Option<Arc<Node>>>>,
}

impl Process {
    pub fn node(&self) -> Option<Arc<Node>> {
        self.node.lock().clone()
    }
}

impl Machine {
    pub fn new(id: NodeId) -> Machine {
        let device = Device::new(Files::default()).into();
        Machine { id, clock: Arc::new(SkewedClock::new()), device, process: Mutex::default() }
    }

    pub fn device(&self) -> Arc<Device> {
        self.device.lock().clone()
    }

    /// `None` while the machine is down.
    pub fn process(&self) -> Option<Process> {
        self.process.lock().clone().filter(|process| process.endpoint.life.is_alive())
    }

    /// Does nothing if a process is running.
    pub fn start(&self, fabric: &Arc<Fabric>, plan: &Plan) {
        if self.process().is_some() {
            return;
        }
        self.reap();
        record::show(format_args!("n{} starts", self.id));
        let (life, device) = (Life::new(self.id), self.device());
        let disk = Arc::new(FaultyDisk { device: device.clone(), life: life.clone() });
        let workers = paced(device.clone(), plan.background_time_max);
        workers.memory().set_stage_bytes_max(plan.stage_bytes_max);
        let host = Host::new(self.clock.clone(), disk.clone(), workers, fastrand::u64(..)).with_gate(life.clone());
        let process = Process { endpoint: fabric.join(host.clone(), life, device), node: Arc::default() };
        *self.process.lock() = Some(process.clone());
        let shard = stipple_shard::Limits { scrub_pause: SCRUB_PAUSE, ..Default::default() };
        let (topology, limits) = (plan.topology(self.id), Limits { replica: plan.limits, shard });
        host.clone().spawn(async move {
            let life = &process.endpoint.life;
            match Node::start_with(host, process.endpoint.clone(), disk, &topology, limits).await {
                Ok(node) => *process.node.lock() = Some(node),
                Err(fault) => {
                    if life.is_alive()
                        && !record::is_excused(life.node)
                        && !fault.downcast_ref().is_some_and(stipple_host::is_full)
                    {
                        record::fail(Checker::Fault, format_args!("node {} cannot start: {fault}", life.node));
                    }
                    life.end();
                }
            }
        });
    }

    pub fn crash(&self, crash: Crash) {
        let life = self.process.lock().as_ref().map(|process| process.endpoint.life.clone());
        self.device().crash(&life.unwrap_or_else(|| Life::new(self.id)), crash);
        self.reap();
    }

    pub fn wipe(&self) {
        self.crash(Crash::Kill);
        *self.device.lock() = Device::new(Files::default());
    }

    /// A separate disk with the same files, for a checker to read.
    pub fn copy_of_disk(&self) -> Arc<dyn Disk> {
        Arc::new(FaultyDisk { device: Device::new(self.device().files.lock().copy()), life: Life::new(self.id) })
    }

    /// Frees a process that has ended.
    fn reap(&self) {
        let Some(process) = self.process.lock().take() else { return };
        process.endpoint.host.stop();
        process.endpoint.services().clear();
        process.node.lock().take();
    }
}

/// Makes work take time, so that writes overlap checkpoints and merges.
fn paced(device: Arc<Device>, background_time_max: Duration) -> Workers {
    Workers::paced(Arc::new(move |priority| match priority {
        Priority::Background => up_to(background_time_max),
        Priority::Blocking if percent(50) => up_to(BLOCKING_TIME_MAX + device.condition.lock().slowness),
        Priority::Blocking => Duration::ZERO,
    }))
}
