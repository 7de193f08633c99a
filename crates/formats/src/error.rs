//! Why a file cannot be read.

use std::path::{Path, PathBuf};

/// A problem, and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub path: PathBuf,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("not a LAS or LAZ file")]
    NotLas,
    #[error("the file is cut short: its header counts {declared} points, but it holds {present}")]
    MissingPoints { declared: u64, present: u64 },
    #[error("the file is cut short or damaged: {0}")]
    Damaged(String),
    #[error("line {line}: {reason}")]
    Line { line: u64, reason: String },
    #[error("{0}")]
    Unsupported(String),
    /// The file's coordinate system does not go with the collection's.
    #[error("{0}")]
    System(String),
    #[error("the point at X {x}, Y {y} cannot be given a location: {reason}")]
    Unplaceable { x: f64, y: f64, reason: String },
}

impl Problem {
    pub(crate) fn damaged(reason: impl ToString) -> Self {
        Problem::Damaged(reason.to_string())
    }

    pub fn of(self, path: &Path) -> Error {
        Error { path: path.to_owned(), problem: self }
    }
}
