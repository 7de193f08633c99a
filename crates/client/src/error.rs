//! What can go wrong, worded for one line of a terminal.

use mongodb::error::{ErrorKind, WriteFailure};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server refused a command or a document, with one of MongoDB's codes.
    #[error("{message} (code {code})")]
    Refused { code: i32, message: String },
    #[error("no server answers at {hosts}")]
    Unreachable { hosts: String },
    #[error("the rows of a bulk load need an _id, or a batch that is sent again would double them")]
    NoId,
    /// Columns do not fit each other, or pass the limits of a batch.
    #[error(transparent)]
    Columns(#[from] stipple_document::Error),
    /// A value has no exact counterpart in Arrow, or in BSON.
    #[error("the field {field:?} cannot be converted: {reason}")]
    Arrow { field: String, reason: String },
    #[error("{}", .0.kind)]
    Driver(mongodb::error::Error),
    #[error(transparent)]
    Bson(#[from] bson::error::Error),
}

impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Self {
        match &*error.kind {
            ErrorKind::Command(refusal) => Error::Refused { code: refusal.code, message: refusal.message.clone() },
            ErrorKind::Write(WriteFailure::WriteError(refusal)) => {
                Error::Refused { code: refusal.code, message: refusal.message.clone() }
            }
            _ => Error::Driver(error),
        }
    }
}
