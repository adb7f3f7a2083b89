//! Installing from a clone of this repository.

use std::process::Command;

use crate::support::*;

/// Cargo looks at every manifest in a repository, and stops if more than one has a program. The
/// clone here has the real layout and the fixtures' real manifests, but empty code, so that nothing
/// takes long to build.
#[test]
fn cargo_install_from_git_needs_no_package_name() {
    let place = Place::new();
    let root = env!("CARGO_MANIFEST_DIR");
    let files = ignore::WalkBuilder::new(root)
        .hidden(false)
        .require_git(false)
        .build()
        .map(Result::unwrap);
    for file in files {
        let copy = format!(
            "clone/{}",
            file.path().strip_prefix(root).unwrap().display()
        );
        if copy.ends_with("/Cargo.toml") {
            place.write(&copy, std::fs::read(file.path()).unwrap());
        } else if copy.ends_with(".rs") && !copy.starts_with("clone/.git/") {
            place.write(&copy, "fn main() {}\n");
        }
    }
    place.write(
        "clone/Cargo.toml",
        "[package]\nname = 'taskmine'\nversion = '0.1.0'\nedition = '2024'\n",
    );
    place.shell("cd clone && git init -q && git add -A && git commit -qm start");

    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([
        "install",
        "--debug",
        "--git",
        &format!("file://{}", place.path("clone").display()),
    ]);
    cargo
        .arg("--root")
        .arg(place.path("installed"))
        .arg("--target-dir")
        .arg(place.path("target"));
    Ran::of(cargo.env("CARGO_HOME", place.path("cargo"))).expect(0);
    assert!(place.path("installed/bin/taskmine").is_file());
}
