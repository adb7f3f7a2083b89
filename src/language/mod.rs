//! Languages.

pub mod answers;
pub mod javascript;
pub mod python;
pub mod rust;
pub mod suite;
pub mod syntax;
