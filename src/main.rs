//! taskmine turns repositories into coding tasks that are proven by execution.
//!
//! The folders are layers, and each imports only those above it in this list. `tests/e2e/layers.rs`
//! enforces that, and `docs/architecture.md` says what each is for.

mod base;

mod config;

mod source;

mod sandbox;

mod model;

mod graph;

mod copies;

mod environment;

mod task;

mod language;

mod grading;

mod gate;

mod kind;

mod pipeline;

mod set;

mod cli;

fn main() -> std::process::ExitCode {
    cli::main().into()
}
