//! The error type of both sides.

use crate::abi::Status;
use std::fmt;

/// What a call across the ABI gives.
pub type Result<T> = std::result::Result<T, Error>;

/// An OpenCL error code, with the sentence that the user is shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// A negative OpenCL error code.
    pub code: Status,
    /// What went wrong.
    pub message: String,
}

impl Error {
    /// An error with one of OpenCL's negative codes.
    #[cold]
    pub fn new(code: Status, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }

    /// `CL_INVALID_OPERATION`, for something that the driver does not offer.
    pub fn unsupported(what: &str) -> Self {
        Self::new(opencl_sys::CL_INVALID_OPERATION, format!("the driver does not support {what}"))
    }

    /// The code, or `CL_OUT_OF_RESOURCES` if it could be taken for success or progress.
    pub(crate) fn status(&self) -> Status {
        if self.code < 0 { self.code } else { opencl_sys::CL_OUT_OF_RESOURCES }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} (error {})", self.message, self.code)
    }
}

impl std::error::Error for Error {}
