//! The real binary on small repositories, in real sandboxes. They need the package index.

mod bad_input;
mod commands;
mod discover;
mod docker;
mod export;
mod gates;
mod grader;
mod harbor;
mod mining;
mod model;
mod package;
mod repair;
mod sandboxes;
mod server;
mod services;
mod support;
mod users;
