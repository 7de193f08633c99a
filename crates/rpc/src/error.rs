//! The ways in which a call fails, and their form on the wire.

use stipple_proto::{Failure, NotLeader, Response, Stale, Stopped, response::Body};

use crate::NodeId;

/// MongoDB's `InternalError`.
const INTERNAL_ERROR: i32 = 1;
/// MongoDB's `HostUnreachable`.
const HOST_UNREACHABLE: i32 = 6;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The node cannot answer for the group, and may know who can. A write may or may not have taken effect.
    #[error("the replica is not the leader")]
    NotLeader { leader: Option<NodeId> },
    /// The caller must refresh its routes. Nothing was done.
    #[error("the request was routed by an out-of-date map")]
    Stale,
    /// The request was refused with a MongoDB error code.
    #[error("{message}")]
    Failure { code: i32, message: String },
    /// The node's replica has stopped on this fault. Nothing was done.
    #[error("{0}")]
    Stopped(String),
    /// No answer came. A write may or may not have taken effect.
    #[error("{0}")]
    Unreachable(String),
}

impl Error {
    pub fn internal(message: impl Into<String>) -> Self {
        Self::Failure { code: INTERNAL_ERROR, message: message.into() }
    }
}

pub(crate) fn to_wire(result: Result<Body, Error>) -> Response {
    let body = result.unwrap_or_else(|error| match error {
        Error::NotLeader { leader } => Body::NotLeader(NotLeader { leader }),
        Error::Stale => Body::Stale(Stale {}),
        Error::Stopped(fault) => Body::Stopped(Stopped { fault }),
        Error::Failure { code, message } => Body::Failure(Failure { code, message }),
        // A node that the handler could not reach says nothing about the node that answers.
        Error::Unreachable(message) => Body::Failure(Failure { code: HOST_UNREACHABLE, message }),
    });
    Response { body: Some(body) }
}

pub(crate) fn from_wire(response: Response) -> Result<Body, Error> {
    match response.body {
        Some(Body::NotLeader(NotLeader { leader })) => Err(Error::NotLeader { leader }),
        Some(Body::Stale(_)) => Err(Error::Stale),
        Some(Body::Failure(Failure { code, message })) => Err(Error::Failure { code, message }),
        Some(Body::Stopped(Stopped { fault })) => Err(Error::Stopped(fault)),
        Some(body) => Ok(body),
        None => Err(Error::internal("a node sent a kind of response that this version does not know")),
    }
}
