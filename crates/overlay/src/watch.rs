//! Keeping geometry stoppable. Some pairs of shapes cost the product of their sizes.

use std::cell::Cell;

const STEPS_PER_QUESTION: u32 = 256;
/// An intersection with more vertices would not fit in a document.
pub(crate) const CONTACTS_MAX: usize = 1 << 20;

/// Why there is no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Halt {
    #[error("the work was interrupted")]
    Interrupted,
    #[error("their edges meet more than {CONTACTS_MAX} times")]
    TooManyContacts,
}

pub struct Watch {
    should_stop: fn() -> bool,
    steps: Cell<u32>,
    halt: Cell<Option<Halt>>,
}

impl Watch {
    pub fn new(should_stop: fn() -> bool) -> Watch {
        Watch { should_stop, steps: Cell::new(0), halt: Cell::new(None) }
    }

    /// Counts a step, which may go through a whole shape. If true, the loop must end, and what it has found is void.
    #[inline]
    pub(crate) fn is_over(&self) -> bool {
        self.steps.set(self.steps.get().wrapping_add(1));
        if self.steps.get().is_multiple_of(STEPS_PER_QUESTION) && (self.should_stop)() {
            self.halt.set(Some(Halt::Interrupted));
        }
        self.halt.get().is_some()
    }

    /// [`Watch::is_over`], for a loop that gathers the places where edges meet.
    #[inline]
    pub(crate) fn is_over_with(&self, contacts: usize) -> bool {
        if contacts > CONTACTS_MAX {
            self.halt.set(Some(Halt::TooManyContacts));
        }
        self.is_over()
    }

    /// Every public answer passes through here.
    #[inline]
    pub(crate) fn outcome<T>(&self, found: T) -> Result<T, Halt> {
        self.halt.get().map_or(Ok(found), Err)
    }
}
