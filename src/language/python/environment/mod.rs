//! Infers a Python project's environment: builds its wheel, and locks what it and its tests need.

pub mod backends;
mod basis;
mod compiled;
mod infer;
mod resolve;
mod wheel;

pub use self::basis::Basis;
pub use self::infer::{Prepared, prepare, usual_roots};
pub use self::resolve::plain_words;
