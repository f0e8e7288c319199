//! The one error type: what went wrong, in words for the caller.

use std::fmt;

use crate::ids::Id;

/// A result whose error is Wakeline's [`Error`] unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with all that the API needs to report it.
#[derive(Clone, Debug)]
pub struct Error {
    /// The class of failure, which decides the HTTP status.
    pub kind: Kind,
    /// A stable name for the failure, for programs to branch on.
    pub code: &'static str,
    /// What went wrong, in words for a person.
    pub message: String,
    /// The input that is at fault, as a dotted path.
    pub field: Option<String>,
}

/// The classes of failure. Each has one HTTP status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The request cannot be parsed (400).
    Unreadable,
    /// The credential or the signature is missing or wrong (401).
    Unauthenticated,
    /// The caller is known, but may not do this (403).
    Forbidden,
    /// The resource does not exist, or the caller may not know that it does (404).
    NotFound,
    /// The route does not take this HTTP method (405).
    WrongMethod,
    /// The request did not arrive in time (408).
    TooSlow,
    /// The current state does not allow the change (409).
    Conflict,
    /// The body is larger than its limit (413).
    TooLarge,
    /// The request can be parsed, but a value in it breaks a rule (422).
    Invalid,
    /// The caller has used up a quota or a rate (429).
    OverQuota,
    /// A provider has asked for a pause (429).
    Throttled {
        /// How long the caller should wait before it tries again.
        seconds: u32,
    },
    /// The failure is temporary, so trying again later may work (503).
    Unavailable,
    /// The server is at fault (500). The message is for the log, and the caller sees it only if it names a
    /// damaged record.
    Internal,
}

impl Error {
    /// Makes an error that names no field. [`Self::at`] adds one.
    pub fn new(kind: Kind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), field: None }
    }

    /// Refuses an input that breaks a rule. The message should say which.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, "invalid", message)
    }

    /// Refuses a caller who lacks a permission.
    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Kind::Forbidden, "forbidden", message)
    }

    /// Reports a missing resource, or one that exists but that the caller may not know of.
    pub fn not_found(noun: &str, id: impl fmt::Display) -> Self {
        Self::new(Kind::NotFound, "not_found", format!("there is no {noun} {id}"))
    }

    /// Refuses a change that the current state does not allow. The code tells the causes apart.
    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, code, message)
    }

    /// Refuses the `name` field because `holder` already has that name.
    pub fn name_taken(holder: impl fmt::Display, name: &str) -> Self {
        Self::conflict("name_taken", format!("{holder} is already called `{name}`")).at("name")
    }

    /// Refuses what a confined run may not do. That is a routine's run that a private chat started.
    pub fn confined() -> Self {
        let message = "a routine's run from a private chat may only read, keep that chat's memory and files, \
                       and report";
        Self::new(Kind::Forbidden, "confined", message)
    }

    /// Refuses what a closed run may not do. That is a run in a chat that may have outsiders in it.
    pub fn closed() -> Self {
        let message = "a run in a chat that has outsiders in it, or may have, can use only that chat, its memory, \
                       files and questions, and the tables that are open to its binding";
        Self::new(Kind::Forbidden, "closed", message)
    }

    /// Sheds a request for which the server has no room now.
    pub fn overloaded() -> Self {
        Self::new(Kind::Unavailable, "overloaded", "the server is overloaded; try again shortly")
    }

    /// Turns a request away because the server is shutting down.
    pub fn stopping() -> Self {
        Self::new(Kind::Unavailable, "stopping", "the server is stopping")
    }

    /// Reports a fault of the server's own. The cause is logged, and the caller does not see it.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Kind::Internal, "internal", cause.to_string())
    }

    /// Replaces the code with a more specific one.
    pub fn code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// Makes a "not found" name the resource that was asked for, so that it does not reveal the resource's
    /// parent. Other errors are unchanged.
    pub fn hiding(self, asked_for: impl Id) -> Self {
        if self.kind == Kind::NotFound { asked_for.not_found() } else { self }
    }

    /// The message, prefixed with the field at fault if there is one.
    pub fn located(&self) -> String {
        self.field.as_ref().map_or_else(|| self.message.clone(), |field| format!("{field}: {self}"))
    }

    /// Names the field at fault. If one is already named, `field` becomes its parent in the path.
    pub fn at(self, field: impl fmt::Display) -> Self {
        let field = match &self.field {
            Some(inner) => format!("{field}.{inner}"),
            None => field.to_string(),
        };
        Self { field: Some(field), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Adds [`Error::at`] to results.
pub trait At {
    /// Names the field at fault if this is an error.
    fn at(self, field: impl fmt::Display) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, field: impl fmt::Display) -> Self {
        self.map_err(|error| error.at(field))
    }
}
