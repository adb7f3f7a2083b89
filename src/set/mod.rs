//! Work on finished task sets: choosing from them, merging, exporting, scoring and reporting.

pub mod audit;
pub mod export;
pub mod merge;
pub mod report;
pub mod score;
pub mod subset;
