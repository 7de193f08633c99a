//! Decides when each fault strikes.
//!
//! Passing faults overlap freely, and may take down every node at once. A fault that destroys a replica waits until the
//! one before has been repaired, since no cluster survives losing a majority of its copies.

mod lasting;
mod members;
mod passing;

use std::sync::Arc;

use futures_util::future::join5;
use tokio::time::{Instant, timeout_at};

pub use self::passing::disturb_founding;
use crate::chance::{pause, percent, pick};
use crate::client::RECOVERY_TIME_MAX;
use crate::record::{self, Checker};
use crate::world::World;
use crate::zones;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Passing(Passing),
    Lasting(Lasting),
    Members,
    Zones,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Crash,
    Blackout,
    Fuse,
    GracefulStop,
    LongDeath,
    Freeze,
    Partition,
    SlowNetwork,
    Ambush,
    Skew,
    SlowDisk,
    FullDisk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lasting {
    IoErrors,
    Damage,
    Wipe,
}

impl Fault {
    pub const ALL: [Fault; 17] = [
        Fault::Passing(Passing::Crash),
        Fault::Passing(Passing::Blackout),
        Fault::Passing(Passing::Fuse),
        Fault::Passing(Passing::GracefulStop),
        Fault::Passing(Passing::LongDeath),
        Fault::Passing(Passing::Freeze),
        Fault::Passing(Passing::Partition),
        Fault::Passing(Passing::SlowNetwork),
        Fault::Passing(Passing::Ambush),
        Fault::Passing(Passing::Skew),
        Fault::Passing(Passing::SlowDisk),
        Fault::Passing(Passing::FullDisk),
        Fault::Lasting(Lasting::IoErrors),
        Fault::Lasting(Lasting::Damage),
        Fault::Lasting(Lasting::Wipe),
        Fault::Members,
        Fault::Zones,
    ];
}

/// Returns once every fault has been undone or repaired.
pub async fn run(world: &Arc<World>, end: Instant) {
    let (mut passing, mut lasting) = (Vec::new(), Vec::new());
    for fault in &world.plan.faults {
        match *fault {
            // A fuse seldom finds the operation that it waits for.
            Fault::Passing(Passing::Fuse) => passing.extend([Passing::Fuse; 3]),
            Fault::Passing(fault) => passing.push(fault),
            Fault::Lasting(fault) if fault == Lasting::IoErrors || world.plan.is_replicated() => lasting.push(fault),
            Fault::Lasting(_) | Fault::Members | Fault::Zones => {}
        }
    }
    let next = async |is_wanted: bool, pause_max| {
        pause(0..pause_max).await;
        is_wanted && Instant::now() < end
    };
    let strike = async |is_wanted: bool| {
        while next(is_wanted && !passing.is_empty(), 2500).await {
            passing::strike(world, pick(&passing)).await;
        }
    };
    let destroy = async {
        while next(!lasting.is_empty(), 8000).await {
            lasting::strike(world, pick(&lasting)).await;
        }
    };
    let reshape = async {
        let mut is_spare_added = false;
        while next(world.plan.faults.contains(&Fault::Members), 4000).await {
            members::change(world, &mut is_spare_added).await;
        }
    };
    let rezone = async {
        while next(world.plan.faults.contains(&Fault::Zones), 2000).await {
            zones::change(world).await;
        }
    };
    let all = join5(strike(true), strike(percent(50)), destroy, reshape, rezone);
    if timeout_at(end + RECOVERY_TIME_MAX, all).await.is_err() {
        let work = world.status().await.map(|status| status.work);
        record::fail(Checker::Progress, format_args!("a repair or a change of members did not end: {work:?}"));
    }
}
