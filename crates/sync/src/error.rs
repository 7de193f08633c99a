//! The two ways in which a sync fails.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// No message holds a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source or the target is away, and waiting may cure it.
    #[error("{0}")]
    Passing(String),
    /// Someone has to act.
    #[error("{0}")]
    Lasting(String),
}

impl Error {
    pub(crate) fn new(may_pass: bool, message: String) -> Error {
        if may_pass { Error::Passing(message) } else { Error::Lasting(message) }
    }
}

/// Returns an [`Error::Lasting`].
macro_rules! fail {
    ($($message:tt)+) => {
        return Err($crate::Error::Lasting(format!($($message)+)))
    };
}
pub(crate) use fail;

/// Ends each message about a target that can no longer follow its source.
pub(crate) const START_OVER: &str = "--start-over empties the target and copies everything again";
