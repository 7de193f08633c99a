//! The errors that clients see: one of MongoDB's codes, and a message that names the cause.

use crate::DocBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// Further fields for the reply, such as the key that is a duplicate.
    pub details: Option<Box<DocBuf>>,
}

impl Error {
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Error {
        Error { code, message: message.into(), details: None }
    }

    pub fn with_details(self, details: DocBuf) -> Error {
        Error { details: Some(Box::new(details)), ..self }
    }

    /// [`Error::details`] as a message between nodes holds them: BSON, or nothing.
    pub fn details_bytes(&self) -> &[u8] {
        self.details.as_ref().map_or(&[], |details| details.as_bytes())
    }

    /// An error that another node has sent.
    pub fn received(code: i32, message: String, details: &[u8]) -> Error {
        let details = (!details.is_empty()).then(|| Box::new(DocBuf::trusted(details.to_vec())));
        Error { code: Code(code), message, details }
    }

    /// Refuses something that MongoDB has and Stipple lacks. `what` names it.
    #[cold]
    pub fn unsupported(what: impl std::fmt::Display) -> Error {
        Error::new(Code::NotImplemented, format!("{what} is not supported"))
    }
}

/// Returns an [`Error`]: `bail!(BadValue, "{name} is negative")`, or `bail!(16755, "...")` for a code with no name.
#[macro_export]
macro_rules! bail {
    ($code:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Code::$code, format!($($message)+)).into())
    };
    ($code:literal, $($message:tt)+) => {
        return Err($crate::Error::new($crate::Code($code), format!($($message)+)).into())
    };
}

/// A MongoDB error code. Many have only a number, which MongoDB names `Location<number>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code(pub i32);

macro_rules! codes {
    ($($name:ident = $number:literal,)+) => {
        // The constants are spelt as drivers see them in `codeName`.
        #[allow(non_upper_case_globals)]
        impl Code {
            $(pub const $name: Code = Code($number);)+

            pub fn name(self) -> String {
                match self.0 {
                    $($number => stringify!($name).to_owned(),)+
                    number => format!("Location{number}"),
                }
            }
        }
    };
}

codes! {
    InternalError = 1,
    BadValue = 2,
    NoSuchKey = 4,
    GraphContainsCycle = 5,
    HostUnreachable = 6,
    FailedToParse = 9,
    UserNotFound = 11,
    Unauthorized = 13,
    TypeMismatch = 14,
    Overflow = 15,
    InvalidLength = 16,
    ProtocolError = 17,
    AuthenticationFailed = 18,
    IllegalOperation = 20,
    InvalidBSON = 22,
    AlreadyInitialized = 23,
    NamespaceNotFound = 26,
    IndexNotFound = 27,
    PathNotViable = 28,
    RoleNotFound = 31,
    CannotBackfillArray = 34,
    ConflictingUpdateOperators = 40,
    CursorNotFound = 43,
    NamespaceExists = 48,
    InvalidRoleModification = 49,
    MaxTimeMSExpired = 50,
    DollarPrefixedFieldName = 52,
    InvalidIdField = 53,
    NotSingleValueField = 54,
    InvalidDBRef = 55,
    EmptyFieldName = 56,
    CommandNotFound = 59,
    ShardKeyNotFound = 61,
    ImmutableField = 66,
    CannotCreateIndex = 67,
    IndexAlreadyExists = 68,
    ShardNotFound = 70,
    InvalidOptions = 72,
    InvalidNamespace = 73,
    NodeNotFound = 74,
    UnknownReplWriteConcern = 79,
    IndexOptionsConflict = 85,
    IndexKeySpecsConflict = 86,
    CannotSplit = 87,
    NetworkTimeout = 89,
    ShutdownInProgress = 91,
    OperationFailed = 96,
    UnsatisfiableWriteConcern = 100,
    NotExactValueField = 111,
    WriteConflict = 112,
    CommandNotSupported = 115,
    ConflictingOperationInProgress = 117,
    NamespaceNotSharded = 118,
    DocumentValidationFailure = 121,
    FailedToSatisfyReadPreference = 133,
    JSInterpreterFailure = 139,
    ExceededMemoryLimit = 146,
    DurationOverflow = 159,
    MaxStalenessOutOfRange = 160,
    ViewDepthLimitExceeded = 165,
    CommandNotSupportedOnView = 166,
    OptionNotSupportedOnView = 167,
    InvalidPipelineOperator = 168,
    CannotIndexParallelArrays = 171,
    QueryPlanKilled = 175,
    ZoneStillInUse = 176,
    ZoneNotFound = 177,
    RangeOverlapConflict = 178,
    AmbiguousIndexKeyPattern = 181,
    InvalidIndexSpecificationOption = 197,
    InvalidUUID = 207,
    IncompleteTransactionHistory = 217,
    QueryFeatureNotAllowed = 224,
    TransactionTooOld = 225,
    MaxSubPipelineDepthExceeded = 232,
    CursorKilled = 237,
    NotImplemented = 238,
    SnapshotTooOld = 239,
    ConversionFailure = 241,
    InvalidResumeToken = 260,
    ExceededTimeLimit = 262,
    ChangeStreamFatalError = 280,
    ChangeStreamHistoryLost = 286,
    ChecksumMismatch = 288,
    NoQueryExecutionPlans = 291,
    QueryExceededMemoryLimitNoDiskUseAllowed = 292,
    CursorInUse = 143,
    APIVersionError = 322,
    APIStrictError = 323,
    MechanismUnavailable = 334,
    UnsupportedOpQueryCommand = 352,
    CannotConvertIndexToUnique = 359,
    NotWritablePrimary = 10107,
    BSONObjectTooLarge = 10334,
    DuplicateKey = 11000,
    Interrupted = 11601,
    DatabaseDifferCase = 13297,
    MergeStageNoMatchingDocument = 13113,
    OutOfDiskSpace = 14031,
    IDLFailedToParse = 40414,
    IDLUnknownField = 40415,
}
