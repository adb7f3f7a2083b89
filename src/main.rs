//! taskmine turns repositories into coding tasks that are proven by execution.

mod answers;
mod audit;
mod cache;
mod cli;
mod cluster;
mod config;
mod digest;
mod discover;
mod domain;
mod ecosystem;
mod environment;
mod export;
mod fault;
mod gate;
mod grade;
mod graph;
mod ini;
mod interrupt;
mod kind;
mod language;
mod leak;
mod likeness;
mod machine;
mod merge;
mod meter;
mod model;
mod novelty;
mod patch;
mod pipeline;
mod process;
mod prompts;
mod repair;
mod report;
mod sandbox;
mod score;
mod service;
mod source;
mod subset;
mod sync;
mod task;
mod text;
mod tree;

fn main() -> std::process::ExitCode {
    cli::main().into()
}
