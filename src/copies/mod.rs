//! Finds copies of code, and finds out how old code is. It parses no language.

pub mod history;
pub mod likeness;
pub mod novelty;
pub mod search;
