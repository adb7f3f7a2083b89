//! Sources: from what a user names to a snapshot of its files. A source is only ever read.

mod archive;
mod credentials;
#[cfg(test)]
mod fixtures;
mod folder;
mod git;
mod history;
mod index;
pub mod license;
mod limits;
mod list;
mod listing;
mod local;
pub mod nested;
mod own_output;
mod parcel;
#[cfg(test)]
mod privacy_tests;
mod release;
mod snapshot;
mod spec;
mod tidy;

pub use archive::unpack;
pub use folder::read_workspace;
pub use history::History;
pub use index::Index;
pub use limits::Limits;
pub use list::read_list;
pub use own_output::has_own_contents;
pub use parcel::{Packed, Parcel};
pub use snapshot::{Snapshot, fetch};
pub use spec::{Spec, without_credentials};
