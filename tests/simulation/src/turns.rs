//! Takes the order in which tasks run from the seed. Tokio's own order would not replay, because a `watch` channel
//! wakes its receivers in a random one.
//!
//! A task that is woken only joins the next round. Once tokio has nothing left to poll, that round is shuffled and run.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::{Builder, Runtime};
use tokio::task::Id;
use tokio::time::Instant;

use crate::record::{self, Checker};

/// So many rounds with no time passing mean that some loop never sleeps.
const ROUNDS_PER_INSTANT_MAX: u32 = 50_000;

#[derive(Default)]
struct Turns {
    /// Ids differ between runs, but their order is always that in which the tasks began.
    next_round: BTreeMap<Id, Waker>,
    this_round: Vec<Id>,
    dealer: Option<Waker>,
}

thread_local!(static TURNS: RefCell<Turns> = RefCell::default());

/// A paused runtime, which polls the future given to `block_on` only when no task is ready.
pub fn runtime() -> Runtime {
    let runtime = Builder::new_current_thread().enable_time().start_paused(true).event_interval(u32::MAX).build();
    runtime.expect("a runtime without threads or sockets needs nothing from the system")
}

/// Ready once it is the current task's turn.
pub fn poll_turn(context: &mut Context<'_>) -> Poll<()> {
    let task = tokio::task::id();
    TURNS.with_borrow_mut(|turns| {
        if let Some(place) = turns.this_round.iter().position(|&other| other == task) {
            turns.this_round.swap_remove(place);
            return Poll::Ready(());
        }
        turns.next_round.insert(task, context.waker().clone());
        turns.dealer.take().into_iter().for_each(Waker::wake);
        Poll::Pending
    })
}

/// Spares the story a poll for each round that has nothing to do with it.
struct Alarm {
    has_rung: AtomicBool,
    dealer: Waker,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.has_rung.store(true, Relaxed);
        self.dealer.wake_by_ref();
    }
}

/// Deals out rounds until `story` ends. It must be the future given to `block_on`.
pub async fn deal(story: impl Future<Output = ()>) {
    TURNS.take();
    let dealer = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
    let alarm = Arc::new(Alarm { has_rung: true.into(), dealer });
    let (mut story, waker) = (pin!(story), Waker::from(alarm.clone()));
    let (mut instant, mut rounds) = (Instant::now(), 0);
    poll_fn(|context| {
        if alarm.has_rung.swap(false, Relaxed) && story.as_mut().poll(&mut Context::from_waker(&waker)).is_ready() {
            return Poll::Ready(());
        }
        let mut round: Vec<_> =
            TURNS.with_borrow_mut(|turns| std::mem::take(&mut turns.next_round).into_iter().collect());
        fastrand::shuffle(&mut round);
        TURNS.with_borrow_mut(|turns| {
            turns.this_round.clear();
            turns.this_round.extend(round.iter().map(|(task, _)| *task));
            turns.dealer = Some(context.waker().clone());
        });
        round.into_iter().for_each(|(_, task)| task.wake());

        rounds = if std::mem::replace(&mut instant, Instant::now()) == instant { rounds + 1 } else { 0 };
        if rounds == ROUNDS_PER_INSTANT_MAX {
            record::fail(Checker::Progress, "a task spins while time stands still");
        }
        Poll::Pending
    })
    .await;
}
