//! Questions: asking, answering, and where the outcome goes.

mod answers;
mod callbacks;
mod limits;
mod outcomes;
mod unwanted;
