//! A limit on how many threads do something at once. The rest wait, in order, for as long as their callers do.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::Mutex;

use crate::Interrupt;

const INTERRUPT_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The two lines are served in turn, so a short query passes the long ones, and cannot starve them.
#[derive(Clone, Copy)]
pub(super) enum Line {
    Arriving,
    Returning,
}

pub(super) struct Gate {
    state: Mutex<State>,
    waiting: AtomicUsize,
}

struct State {
    free: usize,
    lines: [VecDeque<Thread>; 2],
    served_last: usize,
}

/// A place inside the gate, which goes to the next in line when dropped.
pub(super) struct Pass(Arc<Gate>);

impl Gate {
    pub fn new(places: usize) -> Arc<Gate> {
        let state = State { free: places, lines: Default::default(), served_last: 0 };
        Arc::new(Gate { state: Mutex::new(state), waiting: AtomicUsize::new(0) })
    }

    pub fn waiting(&self) -> usize {
        self.waiting.load(Ordering::Relaxed)
    }

    /// Nothing if the current interrupt is raised during the wait.
    pub fn enter(self: &Arc<Gate>, line: Line) -> Option<Pass> {
        let (mut state, this) = (self.state.lock(), thread::current());
        if state.free > 0 {
            state.free -= 1;
            return Some(Pass(self.clone()));
        }
        state.lines[line as usize].push_back(this.clone());
        self.waiting.fetch_add(1, Ordering::Relaxed);
        drop(state);
        loop {
            thread::park_timeout(INTERRUPT_POLL_INTERVAL);
            let is_interrupted = Interrupt::is_current_raised();
            let line = &mut self.state.lock().lines[line as usize];
            match line.iter().position(|waiter| waiter.id() == this.id()) {
                None => return Some(Pass(self.clone())),
                Some(position) if is_interrupted => {
                    line.remove(position);
                    self.waiting.fetch_sub(1, Ordering::Relaxed);
                    return None;
                }
                Some(_) => {}
            }
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let state = &mut *self.0.state.lock();
        for line in [1 - state.served_last, state.served_last] {
            if let Some(next) = state.lines[line].pop_front() {
                state.served_last = line;
                self.0.waiting.fetch_sub(1, Ordering::Relaxed);
                return next.unpark();
            }
        }
        state.free += 1;
    }
}
