//! The bound on a router's connections. Strangers, which have not logged in, cannot keep users out.
//!
//! A driver's monitoring connections never log in, so no time limit can tell strangers from them. Instead, when every
//! seat is taken and strangers hold over half, the address that has the most of them gives up its oldest.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;

/// Finding the strangers takes a pass over all connections, so each pass frees many seats.
const EVICTED_MAX: usize = 256;

pub struct Seats {
    count: usize,
    free: Arc<Semaphore>,
    /// Oldest first. Some have ended.
    connections: Vec<(SocketAddr, JoinHandle<()>)>,
}

impl Seats {
    pub fn new(count: usize) -> Seats {
        Seats { count, free: Arc::new(Semaphore::new(count)), connections: Vec::new() }
    }

    /// `users` gives the peers that have logged in, or `None` if nobody needs to.
    pub async fn take(&mut self, users: impl FnOnce() -> Option<BTreeSet<SocketAddr>>) -> Option<OwnedSemaphorePermit> {
        if let Ok(seat) = self.free.clone().try_acquire_owned() {
            return Some(seat);
        }
        let (users, mut strangers) = (users()?, BTreeMap::<IpAddr, Vec<_>>::new());
        for (peer, task) in self.connections.iter().filter(|(peer, task)| !task.is_finished() && !users.contains(peer))
        {
            strangers.entry(peer.ip()).or_default().push(task);
        }
        let are_many = strangers.values().map(Vec::len).sum::<usize>() > self.count / 2;
        let crowd = strangers.into_values().max_by_key(Vec::len).filter(|_| are_many)?;
        crowd.iter().take(crowd.len().div_ceil(2).min(EVICTED_MAX)).for_each(|task| task.abort());
        self.free.clone().acquire_owned().await.ok()
    }

    /// Notes the task that serves a peer, and holds its seat.
    pub fn note(&mut self, peer: SocketAddr, task: JoinHandle<()>) {
        if self.connections.len() >= 2 * self.count {
            self.connections.retain(|(_, task)| !task.is_finished());
        }
        self.connections.push((peer, task));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_crowd_of_strangers_gives_way_and_users_do_not() {
        let peer = |host, port| SocketAddr::from(([192, 0, 2, host], port));
        let mut seats = Seats::new(8);
        let (user, monitor) = (peer(1, 1), peer(2, 1));
        for peer in [user, monitor].into_iter().chain((2..40).map(|port| peer(1, port))) {
            let seat = seats.take(|| Some([user].into())).await.unwrap();
            let task = tokio::spawn(async move {
                let _seat = seat;
                std::future::pending().await
            });
            seats.note(peer, task);
        }
        let open = BTreeSet::from_iter(seats.connections.iter().filter(|it| !it.1.is_finished()).map(|it| it.0));
        assert!(open.len() <= 8 && open.is_superset(&[user, monitor, peer(1, 39)].into()), "{open:?}");

        let _rest = seats.free.clone().try_acquire_many_owned(seats.free.available_permits() as u32);
        assert!(seats.take(|| Some(open)).await.is_none() && seats.take(|| None).await.is_none());
    }
}
