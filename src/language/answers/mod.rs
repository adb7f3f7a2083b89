//! Hides what only the hidden tests used, since it holds their answers: tables of cases, modules of
//! them, data files and snapshots. It reads Python, JavaScript, TypeScript and Rust alike. In
//! doubt, something stays.

pub mod data;
pub mod orphans;
pub mod statements;
pub mod tables;
#[cfg(test)]
mod tests;

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}
