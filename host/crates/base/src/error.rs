//! The one error type: what went wrong, in words for the caller.

use std::fmt;

use crate::ids::Id;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: Kind,
    /// Stable, for programs to branch on.
    pub code: &'static str,
    pub message: String,
    /// The input that is at fault, as a dotted path.
    pub field: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unreadable,
    Unauthenticated,
    Forbidden,
    NotFound,
    WrongMethod,
    TooSlow,
    Conflict,
    TooLarge,
    Invalid,
    OverQuota,
    /// A provider asks for a pause.
    Throttled {
        seconds: u32,
    },
    /// Trying again later may work.
    Unavailable,
    /// Our fault. The message is for the log and never for the caller.
    Internal,
}

impl Error {
    pub fn new(kind: Kind, code: &'static str, message: impl Into<String>) -> Self {
        Self { kind, code, message: message.into(), field: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, "invalid", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(Kind::Forbidden, "forbidden", message)
    }

    /// Also for what exists but is not the caller's to know of.
    pub fn not_found(noun: &str, id: impl fmt::Display) -> Self {
        Self::new(Kind::NotFound, "not_found", format!("there is no {noun} {id}"))
    }

    pub fn conflict(code: &'static str, message: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, code, message)
    }

    pub fn name_taken(holder: impl fmt::Display, name: &str) -> Self {
        Self::conflict("name_taken", format!("{holder} is already called `{name}`")).at("name")
    }

    pub fn confined() -> Self {
        let message = "a routine's run from a private chat may only read, keep that chat's memory and files, \
                       and report";
        Self::new(Kind::Forbidden, "confined", message)
    }

    pub fn closed() -> Self {
        let message = "a run in a chat that has outsiders in it, or may have, can use only that chat, its memory, \
                       files and questions, and the tables that are open to its binding";
        Self::new(Kind::Forbidden, "closed", message)
    }

    pub fn overloaded() -> Self {
        Self::new(Kind::Unavailable, "overloaded", "the server is overloaded; try again shortly")
    }

    pub fn stopping() -> Self {
        Self::new(Kind::Unavailable, "stopping", "the server is stopping")
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Kind::Internal, "internal", cause.to_string())
    }

    pub fn code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// Where a thing is not found because what holds it is not, names only the thing.
    pub fn hiding(self, asked_for: impl Id) -> Self {
        if self.kind == Kind::NotFound { asked_for.not_found() } else { self }
    }

    /// The message, after the field that it is about.
    pub fn located(&self) -> String {
        self.field.as_ref().map_or_else(|| self.message.clone(), |field| format!("{field}: {self}"))
    }

    /// Names the field at fault, or what holds the field that is already named.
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

/// [`Error::at`] for results.
pub trait At {
    fn at(self, field: impl fmt::Display) -> Self;
}

impl<T> At for Result<T> {
    fn at(self, field: impl fmt::Display) -> Self {
        self.map_err(|error| error.at(field))
    }
}
