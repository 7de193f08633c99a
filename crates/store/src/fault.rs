//! What can go wrong in the store. Every failure is local to this replica, and names its file.

use std::io;

use stipple_document::{Code, Error};

/// A local fault. It must stop the replica, and never become the result of a request.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("{file} is damaged: {cause}")]
    Damaged { file: String, cause: &'static str },
    #[error("{file}: {source}")]
    Disk { file: String, source: io::Error },
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    #[cold]
    pub(crate) fn damaged(file: &str, cause: &'static str) -> Fault {
        Fault::Damaged { file: file.to_owned(), cause }
    }
}

/// Lets a fault pass through query code. Whoever meets this code must treat it as the fault that it is.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::new(Code::ChecksumMismatch, fault.to_string())
    }
}
