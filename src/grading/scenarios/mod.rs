//! Scenarios.

pub mod cases;
pub mod probe;
