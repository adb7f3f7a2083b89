//! The real binary on small repositories, in real sandboxes. They need the package index.

mod bad_input;
mod commands;
mod docker;
mod gates;
mod grader;
mod mining;
mod sandboxes;
mod support;
mod users;
