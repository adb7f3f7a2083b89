//! The user's Python package index: its settings, its listings and its downloads.

mod download;
mod listing;
mod release;
mod settings;
#[cfg(test)]
mod tests;
mod uv_config;

pub(super) use listing::normalize;
pub use settings::Index;
