//! taskmine turns repositories into coding tasks that are proven by execution.

mod cache;
mod digest;
mod fault;
mod interrupt;
mod language;
mod source;
mod text;
mod tree;

fn main() {}
