//! Long queries take turns on the cores.
//!
//! Nothing here can deadlock: a thread gives up its turn before it waits for an interpreter or for its helpers, and
//! helpers never wait here.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use super::gate::{Gate, Line, Pass};

/// Each holds a thread, and the runtime must have threads left to take over their other tasks. It allows 512.
pub const QUERIES_WAITING_MAX: usize = 256;

/// How long a query keeps its turn while another waits.
const SLICE: Duration = Duration::from_millis(5);

/// Why a query did not get its turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    Interrupted,
    Overloaded,
}

pub(super) struct Turns {
    cores: Arc<Gate>,
    scripts: Arc<Gate>,
    /// Queries that are running or waiting.
    admitted: AtomicUsize,
    admitted_max: usize,
}

enum Role {
    /// The thread is doing no long work.
    Idle,
    /// The work must not wait for queries.
    Exempt,
    /// The pass is absent while the thread waits, and after an interrupt has ended the wait.
    Query { cores: Arc<Gate>, pass: Option<Pass>, since: Instant },
}

thread_local! {
    static ROLE: RefCell<Role> = const { RefCell::new(Role::Idle) };
}

/// Runs when dropped, so also during a panic.
pub(super) struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn in_role<T>(role: Role, work: impl FnOnce() -> T) -> T {
    let mut outer = Some(ROLE.replace(role));
    let _restore = Finally(|| outer.take().into_iter().for_each(|outer| ROLE.set(outer)));
    work()
}

pub(super) fn exempt<T>(work: impl FnOnce() -> T) -> T {
    in_role(Role::Exempt, work)
}

pub(super) fn is_idle() -> bool {
    ROLE.with_borrow(|role| matches!(role, Role::Idle))
}

/// Lets the others run, if this thread has had its slice.
#[inline]
pub(super) fn give_way() {
    let is_due = |role: &Role| matches!(role, Role::Query { cores, since, .. } if cores.waiting() > 0 && since.elapsed() > SLICE);
    if ROLE.with_borrow(is_due) {
        leave_turn();
        retake_turn();
    }
}

/// Returns whether the thread is in a query. If not, neither this nor [`retake_turn`] does anything.
pub(super) fn leave_turn() -> bool {
    ROLE.with_borrow_mut(|role| {
        let Role::Query { pass, .. } = role else { return false };
        *pass = None;
        true
    })
}

pub(super) fn retake_turn() {
    let left = |role: &Role| match role {
        Role::Query { cores, pass: None, .. } => Some(cores.clone()),
        _ => None,
    };
    if let Some(cores) = ROLE.with_borrow(left) {
        let pass = cores.enter(Line::Returning);
        ROLE.set(Role::Query { cores, pass, since: Instant::now() });
    }
}

impl Turns {
    pub fn new(cores: usize) -> Turns {
        Turns {
            cores: Gate::new(cores),
            scripts: Gate::new(cores * 2),
            admitted: AtomicUsize::new(0),
            admitted_max: cores + QUERIES_WAITING_MAX,
        }
    }

    pub fn query<T>(&self, work: impl FnOnce() -> T) -> Result<T, Refusal> {
        let ahead = self.admitted.fetch_add(1, Ordering::Relaxed);
        let _leave = Finally(|| _ = self.admitted.fetch_sub(1, Ordering::Relaxed));
        if ahead >= self.admitted_max {
            return Err(Refusal::Overloaded);
        }
        tokio::task::block_in_place(|| {
            let pass = Some(self.cores.enter(Line::Arriving).ok_or(Refusal::Interrupted)?);
            Ok(in_role(Role::Query { cores: self.cores.clone(), pass, since: Instant::now() }, work))
        })
    }

    pub fn script<T>(&self, work: impl FnOnce() -> T) -> Result<T, Refusal> {
        let _pass = leave_turn().then(|| self.scripts.enter(Line::Arriving).ok_or(Refusal::Interrupted)).transpose()?;
        retake_turn();
        Ok(work())
    }

    pub fn admitted(&self) -> usize {
        self.admitted.load(Ordering::Relaxed)
    }

    #[cfg(test)]
    pub fn waiting(&self) -> usize {
        self.cores.waiting() + self.scripts.waiting()
    }
}
