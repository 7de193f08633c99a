//! What can go wrong in the store. Every failure is local to this replica, and names its file.

use std::io;

use stipple_document::{Code, Error};

/// A local fault. It must never be recorded as the outcome of a request, since other replicas would not meet it.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// Stored data is lost here: the file is missing, unreadable or not as it was written.
    #[error("{file} is damaged: {cause}")]
    Damaged { file: String, cause: &'static str },
    /// Nothing is lost, and the operation can be repeated once there is room.
    #[error("{file} cannot be written: the disk is full")]
    Full { file: String },
    /// Any other failure of the disk, which may or may not last.
    #[error("{file}: {source}")]
    Disk { file: String, source: io::Error },
}

pub type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    pub fn is_damage(&self) -> bool {
        matches!(self, Fault::Damaged { .. })
    }

    pub fn is_full(&self) -> bool {
        matches!(self, Fault::Full { .. })
    }

    pub fn file(&self) -> &str {
        let (Fault::Damaged { file, .. } | Fault::Full { file } | Fault::Disk { file, .. }) = self;
        file
    }

    #[cold]
    pub(crate) fn of_disk(file: String, source: io::Error) -> Fault {
        if stipple_host::is_full(&source) { Fault::Full { file } } else { Fault::Disk { file, source } }
    }

    /// Whether the disk has no such file.
    pub(crate) fn is_missing(&self) -> bool {
        matches!(self, Fault::Disk { source, .. } if source.kind() == io::ErrorKind::NotFound)
    }

    #[cold]
    pub(crate) fn damaged(file: &str, cause: &'static str) -> Fault {
        Fault::Damaged { file: file.to_owned(), cause }
    }
}

/// Lets a fault pass through query code. Whoever meets `ChecksumMismatch` must treat it as the fault that it is.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::new(if fault.is_full() { Code::OutOfDiskSpace } else { Code::ChecksumMismatch }, fault.to_string())
    }
}
