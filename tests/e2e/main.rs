//! The real binary on small repositories, in real sandboxes. They need the package index.

mod agents;
mod bad_input;
mod browser;
mod cluster;
mod commands;
mod discover;
mod docker;
mod export;
mod gates;
mod grader;
mod harbor;
mod languages;
mod mining;
mod model;
mod package;
mod refresh;
mod repair;
mod report;
mod resume;
mod sandboxes;
mod score;
mod server;
mod services;
mod subsets;
mod support;
mod users;
