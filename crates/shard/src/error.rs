//! The three ways in which a request fails on a shard.

use stipple_document::{Code, Error};
use stipple_proto::ShardError;
use stipple_replica::NotLeader;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    /// The request, or one statement of it, is wrong. The same would happen on every replica.
    Refused(Error),
    /// The request should go elsewhere or was cut short, or a call to another group failed. Nothing is recorded.
    Call(stipple_rpc::Error),
    /// This replica cannot read a file, which the error names. It must never become a result or a retry record.
    Damage(Error),
}

pub const STALE: Failure = Failure::Call(stipple_rpc::Error::Stale);
pub const DEPOSED: Failure = Failure::Call(stipple_rpc::Error::NotLeader { leader: None });

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error.code {
            // This is how a scan reports a fault of the store.
            Code::ChecksumMismatch => Failure::Damage(error),
            // These say nothing about the statement, and another attempt at it may succeed.
            Code::Interrupted | Code::ExceededTimeLimit => Failure::Call(to_call(error)),
            _ => Failure::Refused(error),
        }
    }
}

impl From<stipple_rpc::Error> for Failure {
    fn from(error: stipple_rpc::Error) -> Failure {
        Failure::Call(error)
    }
}

impl From<NotLeader> for Failure {
    fn from(error: NotLeader) -> Failure {
        Failure::Call(error.into())
    }
}

impl From<stipple_store::Fault> for Failure {
    fn from(fault: stipple_store::Fault) -> Failure {
        Error::from(fault).into()
    }
}

/// Separates a refusal, which is an outcome to report and record, from the failures that end the request.
pub fn refusal<T>(result: Result<T>) -> Result<Result<T, ShardError>> {
    match result {
        Err(Failure::Refused(error)) => Ok(Err(to_wire(error))),
        other => other.map(Ok),
    }
}

pub fn to_wire(error: Error) -> ShardError {
    ShardError { code: error.code.0, details: error.details_bytes().to_vec().into(), message: error.message }
}

pub fn to_call(error: Error) -> stipple_rpc::Error {
    stipple_rpc::Error::Failure { code: error.code.0, message: error.message }
}
