//! Runs the tests of the Python package, in `python/tests`, against the program.

use std::process::Command;

use crate::support::*;

fn episodes_are_played(sandbox: &str, tests: &[&str]) {
    let place = Place::new();
    let package = concat!(env!("CARGO_MANIFEST_DIR"), "/python");
    let mut python = Command::new("python3");
    python
        .args(["-B", "-m", "unittest"])
        .args(tests)
        .current_dir(place.path(""))
        .env("PYTHONPATH", format!("{package}:{package}/tests"))
        .env("TASKMINE_PROGRAM", PROGRAM)
        .env("TASKMINE_CACHE", shared_cache())
        .env("DOCKER_HOST", place.docker_host())
        .env("SANDBOX", sandbox)
        .env("TASK", calc_task());
    Ran::of(&mut python).expect(0).says("\nOK");
}

#[test]
fn episodes_are_played_under_bubblewrap() {
    episodes_are_played("bubblewrap", &["test_episode"]);
}

#[test]
fn an_episode_is_played_under_docker() {
    if has_engine() {
        episodes_are_played("docker", &["test_episode.AnySandbox"]);
    }
}
