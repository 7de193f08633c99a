//! Stages that look at a document's neighbours in an order: `$setWindowFields`, `$fill` and `$densify`.
//!
//! Each follows a sort, which the shards do, and then takes the documents as a stream. It holds only those whose
//! results depend on documents that are still to come.

mod axis;
mod densify;
mod fill;
mod frame;
mod function;
mod queue;
mod series;
mod slider;
mod summary;
mod window;

use std::sync::Arc;

use stipple_document::{Doc, DocBuf, Result};

use self::densify::{Densifier, Densify};
use self::window::{Windower, Windows};
use super::fields::Fields;
use crate::spill::Budget;

pub(super) use self::densify::parse as parse_densify;
pub(super) use self::fill::parse as parse_fill;
pub(super) use self::window::parse as parse_windows;

#[derive(Debug)]
pub(super) enum Sequence {
    Windows(Arc<Windows>),
    Densify(Arc<Densify>),
}

/// A [`Sequence`] at work. It takes a document only when it has none to give.
pub(super) trait Sequencer: Send + Sync {
    fn push(&mut self, doc: Doc) -> Result<()>;

    /// Says that no more documents will come. It may be repeated.
    fn end(&mut self);

    /// Nothing until more is pushed, or for good after the end.
    fn pop(&mut self) -> Result<Option<DocBuf>>;

    fn held_bytes(&self) -> usize;
}

impl Sequence {
    pub fn start(&self, budget: impl Fn(&'static str) -> Budget) -> Box<dyn Sequencer> {
        match self {
            Sequence::Windows(windows) => Box::new(Windower::new(windows.clone(), || budget("$setWindowFields"))),
            Sequence::Densify(densify) => Box::new(Densifier::new(densify.clone(), budget("$densify"))),
        }
    }

    pub fn note_reads(&self, fields: &mut Fields) {
        match self {
            Sequence::Windows(windows) => windows.note_reads(fields),
            Sequence::Densify(densify) => densify.note_reads(fields),
        }
    }
}
