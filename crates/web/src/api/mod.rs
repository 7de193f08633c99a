//! The handlers of the API. Each turns a request into commands, and their replies into an answer.

pub mod catalog;
pub mod command;
pub mod documents;
pub mod files;
pub mod nearest;
pub mod points;
pub mod reads;
pub mod session;
pub mod writes;
