//! One error type for refusals, lost leadership and unreachable shards, so that `?` works on all three.

use stipple_replica::NotLeader;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Error(pub stipple_rpc::Error);

impl From<stipple_rpc::Error> for Error {
    fn from(error: stipple_rpc::Error) -> Self {
        Self(error)
    }
}

impl From<NotLeader> for Error {
    fn from(error: NotLeader) -> Self {
        Self(error.into())
    }
}

impl From<stipple_document::Error> for Error {
    fn from(error: stipple_document::Error) -> Self {
        Self(stipple_rpc::Error::Failure { code: error.code.0, message: error.message })
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(formatter)
    }
}
