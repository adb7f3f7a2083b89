//! Git repositories as sources: a checkout as it is on disk, or one commit of any repository.

mod checkout;
mod commit;
mod github;
mod ignored;
mod mirror;
#[cfg(test)]
mod tests;

pub(super) use checkout::{Checkout, Standing, standing};
pub(super) use commit::{date, files_of, read, read_bare, version};
pub use commit::{first_day, mainline};
pub(super) use ignored::ignored_by;
