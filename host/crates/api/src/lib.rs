//! The HTTP API as types, so that its clients stop compiling when it changes.
//!
//! Everything that is named after the API is generated from `docs/openapi.json`, which a test holds equal
//! to the document that the server serves. The crate makes no requests of its own.
//!
//! An operation, such as `list_runs`, is a function that starts a [`Builder`], with a method to set each
//! of its parameters and each field of its body. An object, such as [`Run`], wraps JSON, with a method to
//! read each of its fields. Where code needs a field's name, both have a [`Field`] constant for it.
//!
//! ```
//! use wakeline_api::{self as api, Call, Object, Run};
//!
//! let call = Call::from(api::list_runs().state("failed").agent_id(None::<&str>));
//! assert_eq!(call.query(), [("state", "failed".into())]);
//!
//! let run = Run::from(serde_json::json!({ "error": { "message": "it broke" } }));
//! assert_eq!(run.error().message(), "it broke");
//! assert!(!run.has(Run::PARKED_ON));
//! ```
//!
//! A field belongs to one schema, so it cannot be used on a value of another:
//!
//! ```compile_fail,E0308
//! use wakeline_api::{Object, Run, Wait};
//!
//! Run::default().has(Wait::ID);
//! ```

#![warn(missing_docs, unreachable_pub)]

mod builder;
mod call;
mod field;
mod generated;
mod read;

pub use self::builder::{Argument, Builder, ValueFor};
pub use self::call::{Call, Operation};
pub use self::field::{Field, Includes, Location, Path};
pub use self::generated::*;
pub use self::read::{Object, Read};
