//! The web console, as HTTP.

mod pages;
mod sign_in;
