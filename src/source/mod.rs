//! Sources: from what a user names to a snapshot of its files. A source is only ever read.

pub mod archive;
mod credentials;
pub mod discover;
#[cfg(test)]
mod fixtures;
mod folder;
pub mod git;
mod index;
pub mod license;
mod list;
mod listing;
mod local;
pub mod nested;
mod origin;
mod own_output;
pub mod packs;
mod parcel;
pub mod past;
#[cfg(test)]
mod privacy_tests;
mod release;
mod settings;
mod snapshot;
mod spec;
mod tidy;

pub use archive::unpack;
pub use folder::read_workspace;
pub use index::Index;
pub use list::read_list;
pub use origin::origin_of;
pub use own_output::has_own_contents;
pub use parcel::{Packed, Parcel};
pub use settings::{settings_for, settings_for_name, unused_tables};
pub use snapshot::{Head, Snapshot, fetch};
pub use spec::{Spec, without_credentials};
