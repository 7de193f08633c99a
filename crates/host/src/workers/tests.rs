//! The pools under real threads. Each test waits for a state, never for a time, so a fault shows as a hang.

use std::sync::atomic::AtomicBool;
use std::thread::{Scope, scope, yield_now};

use super::*;

fn wait_until(condition: impl Fn() -> bool) {
    while !condition() {
        yield_now();
    }
}

fn waiting(workers: &Workers) -> usize {
    workers.0.pools.as_ref().unwrap().turns.waiting()
}

/// Takes the turn of one core, and keeps it without polling until `release` is set.
fn occupy<'a>(threads: &'a Scope<'a, '_>, workers: &'a Workers, release: &'a AtomicBool) {
    let (entered, has_entered) = std::sync::mpsc::channel();
    threads.spawn(move || {
        workers.query(|| {
            entered.send(()).unwrap();
            wait_until(|| release.load(Ordering::Relaxed));
        })
    });
    has_entered.recv().unwrap();
}

#[test]
fn queries_and_scripts_stay_within_their_bounds_and_all_finish() {
    let workers = Workers::with_cores(2);
    let [running, scripts, rounds] = [0; 3].map(AtomicUsize::new);
    let step = || {
        assert!(running.fetch_add(1, Ordering::SeqCst) < 2);
        yield_now();
        running.fetch_sub(1, Ordering::SeqCst);
        rounds.fetch_add(1, Ordering::SeqCst);
        assert!(!Workers::should_stop());
    };
    let script = || {
        assert!(scripts.fetch_add(1, Ordering::SeqCst) < 4);
        (0..20).for_each(|_| workers.query(step).unwrap());
        assert_eq!(workers.map(&[1, 2, 3], |number| workers.query(|| number * 2).unwrap()), [2, 4, 6]);
        scripts.fetch_sub(1, Ordering::SeqCst);
    };
    scope(|threads| (0..16).for_each(|_| _ = threads.spawn(|| workers.query(|| workers.script(script).unwrap()))));
    assert_eq!(rounds.into_inner(), 16 * 20);
}

#[test]
fn a_short_query_passes_endless_ones() {
    let (workers, started, finished) = (Workers::with_cores(1), AtomicUsize::new(0), AtomicBool::new(false));
    let endless = || {
        started.fetch_add(1, Ordering::Relaxed);
        wait_until(|| Workers::should_stop() || finished.load(Ordering::Relaxed));
    };
    scope(|threads| {
        (0..4).for_each(|_| _ = threads.spawn(|| workers.query(endless)));
        wait_until(|| started.load(Ordering::Relaxed) == 4);
        assert_eq!(workers.query(|| finished.store(true, Ordering::Relaxed)), Ok(()));
    });
}

#[test]
fn a_full_queue_refuses_queries_but_not_exempt_work() {
    let (workers, release) = (Workers::with_cores(1), AtomicBool::new(false));
    scope(|threads| {
        occupy(threads, &workers, &release);
        assert_eq!(Interrupt::new(|| true).during(|| workers.query(|| ())), Err(Refusal::Interrupted));
        (0..QUERIES_WAITING_MAX).for_each(|_| _ = threads.spawn(|| workers.query(|| ()).unwrap()));
        wait_until(|| waiting(&workers) == QUERIES_WAITING_MAX);
        let outcomes = [workers.query(|| ()), workers.heavy(|| workers.query(|| ()))];
        release.store(true, Ordering::Relaxed);
        assert_eq!(outcomes, [Err(Refusal::Overloaded), Ok(())]);
    });
    assert_eq!(workers.query(|| 1), Ok(1));
}

#[test]
fn shared_work_does_not_wait_for_a_busy_pool() {
    let (workers, started, release) = (Workers::with_cores(2), AtomicUsize::new(0), AtomicBool::new(false));
    let stall = |_: &u8| {
        started.fetch_add(1, Ordering::Relaxed);
        wait_until(|| release.load(Ordering::Relaxed));
    };
    scope(|threads| {
        (0..2).for_each(|_| _ = threads.spawn(|| workers.map(&[0, 0], stall)));
        wait_until(|| started.load(Ordering::Relaxed) == 4);
        let doubled = workers.map(&[1, 2, 3], |number| number * 2);
        release.store(true, Ordering::Relaxed);
        assert_eq!(doubled, [2, 4, 6]);
    });
}

#[test]
fn helpers_see_the_callers_interrupt() {
    let (workers, both) = (Workers::with_cores(2), std::sync::Barrier::new(2));
    let look = |_: &u8| {
        both.wait();
        Workers::should_stop()
    };
    assert_eq!(Interrupt::new(|| true).during(|| workers.map(&[0, 0], look)), [true, true]);
    assert_eq!(workers.map(&[0, 0], look), [false, false]);
}

#[tokio::test]
async fn bulk_work_has_low_priority_but_the_tasks_that_it_starts_do_not() {
    let niceness = || rustix::process::getpriority_process(None).unwrap();
    let (workers, usual) = (Workers::with_cores(1), niceness());
    let inner = workers.clone();
    let (lowered, nested, spawned) = workers
        .bulk(async move {
            let spawned = inner.spawn(async move { niceness() }).await.unwrap();
            (niceness(), inner.bulk_blocking(niceness).await, spawned)
        })
        .await;
    assert_eq!((nested, spawned), (lowered, usual));
    assert!(lowered > usual || usual == 19 || !cfg!(target_os = "linux"));
}

#[tokio::test]
async fn work_on_other_threads_follows_its_caller() {
    let workers = Workers::with_cores(1);
    assert!(Interrupt::new(|| true).scope(workers.bulk(async { Workers::should_stop() })).await);
    for is_bulk in [true, false] {
        let ((start, started), (alive, ended)) = (oneshot::channel(), oneshot::channel::<()>());
        let endless = async move {
            let _alive = alive;
            start.send(()).unwrap();
            std::future::pending().await
        };
        let work = async { if is_bulk { workers.bulk(endless).await } else { workers.on_own_thread(endless).await } };
        tokio::select! {
            biased;
            () = work => unreachable!(),
            _ = started => {}
        }
        assert!(ended.await.is_err());
    }
}
