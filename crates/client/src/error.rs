//! What can go wrong, worded for one line of a terminal.

use mongodb::error::{ErrorKind, WriteFailure};

/// The outcome of every call.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. The driver's errors convert to it, so `?` serves for both.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server refused a command or a document, with one of MongoDB's codes.
    #[error("{message} (code {code})")]
    Refused { code: i32, message: String },
    /// [`Client::connect`](crate::Client::connect) gave up waiting.
    #[error("no server answers at {hosts}")]
    Unreachable { hosts: String },
    /// A server is there, and no connection to it could be set up. Most often the two disagree about TLS.
    #[error("cannot talk to {host}: {cause} (check tls and tlsCAFile in the connection string)")]
    Handshake { host: String, cause: String },
    /// The server knows no such user in this database, or the password is wrong.
    #[error("authentication failed: check the password, and that the user is in the database {database} (authSource)")]
    Login { database: String },
    /// The connection string is a bare address, or that of a web page.
    #[error("a connection string starts with mongodb://, as in mongodb://127.0.0.1:27017")]
    Scheme,
    /// The driver's own message could have shown part of the password.
    #[error("the connection string is not valid: in a user or a password, write ? as %3F, @ as %40 and / as %2F")]
    ConnectionString,
    /// A bulk load was given rows with no `_id`.
    #[error("the rows of a bulk load need an _id, or a batch that is sent again would double them")]
    NoId,
    /// Part of what was kept of a source's file is no longer there.
    #[error("the piece {id} of the source {path} is missing")]
    MissingPiece { path: String, id: String },
    /// The chunks of stored files do not agree with their records.
    #[error("{0}")]
    Damaged(String),
    /// The content of a file could not be read or written on this side.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// Columns do not fit each other, or pass the limits of a batch.
    #[error(transparent)]
    Columns(#[from] stipple_document::Error),
    /// A value has no exact counterpart in Arrow, or in BSON.
    #[error("the field {field:?} cannot be converted: {reason}")]
    Arrow { field: String, reason: String },
    /// Any other error of the driver, such as a lost connection.
    #[error("{}", .0.kind)]
    Driver(mongodb::error::Error),
    /// A request or a reply is not the BSON that was expected.
    #[error(transparent)]
    Bson(#[from] bson::error::Error),
}

impl Error {
    /// Whether the user lacks a privilege.
    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Error::Refused { code, .. } if *code == stipple_document::Code::Unauthorized.0)
    }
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
