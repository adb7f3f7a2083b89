//! Mining and grading from an empty cache, as root and as an ordinary user.

use std::os::unix::process::CommandExt as _;
use std::process::Command;

use crate::support::*;

const NOBODY: u32 = 65534;

fn mines_and_grades(user: Option<u32>, source: &str) {
    let place = Place::new();
    std::fs::copy(PROGRAM, place.path("taskmine")).unwrap();
    place.shell("chmod -R a+rwX .");
    let run = |arguments: &[&str]| {
        let mut command = Command::new("sh");
        // Through a shell, because another test's fork may still hold the fresh copy open for
        // writing.
        command.args([
            "-c",
            "until ./taskmine -V >/dev/null 2>&1; do sleep 1; done; exec ./taskmine \"$@\"",
            "sh",
        ]);
        command
            .args(arguments)
            .current_dir(place.path(""))
            .env("TASKMINE_CACHE", place.path("cache"));
        command.env("DOCKER_HOST", place.docker_host());
        if let Some(user) = user {
            command.uid(user).gid(user).env("HOME", place.path(""));
        }
        Ran::of(&mut command)
    };
    run(&["run", source, "--max-tasks", "1"]).expect(0);
    let tasks = place.tasks("output");
    assert_eq!(tasks.len(), 1);
    run(&["grade", &tasks[0], "--solution"]).expect(0);
    run(&["grade", &tasks[0], "--empty"]).expect(1);
    run(&["clean"]).expect(0);
}

#[test]
fn as_root() {
    if nix::unistd::geteuid().is_root() {
        mines_and_grades(None, "calc")
    } else {
        skip("it needs root")
    }
}

#[test]
fn as_an_ordinary_user() {
    let user = nix::unistd::geteuid().is_root().then_some(NOBODY);
    mines_and_grades(user, "pypi:cachetools==6.1.0");
}
