//! Git repositories as sources: a checkout as it is on disk, or one commit of any repository.

mod checkout;
mod commit;
mod mirror;
#[cfg(test)]
mod tests;

pub(super) use checkout::read as read_checkout;
pub(super) use commit::read;
