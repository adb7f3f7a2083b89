pub mod dialect;
pub mod python;
