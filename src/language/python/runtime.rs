//! The Python code that runs inside a sandbox, built into the binary.

use crate::tree::{Mode, Tree};

macro_rules! embedded {
    ($package:literal: $($module:literal)+) => {{
        let mut tree = Tree::default();
        $(tree.put(concat!($package, "/", $module, ".py"), include_str!(concat!("runtime/", $package, "/", $module, ".py")));)+
        tree
    }};
}

/// What every task carries in its `tests` folder.
pub fn grader() -> Tree {
    let mut tree = embedded!("taskmine_grader":
        "__init__" "__main__" "account" "clock" "confine" "cores" "doubt" "equality" "install" "originals" "outcome"
        "patch" "places" "reward" "runner" "stopwatch" "submission" "subtests" "suite" "tripwires" "verdict");
    tree.graft("", &diff());
    tree.insert("test.sh", Mode::Executable, include_str!("runtime/test.sh"));
    tree
}

/// The part of it that the graders of other kinds and languages build on.
pub fn shared() -> Tree {
    let used = crate::text::pattern!(
        r"grader/(__init__|account|confine|cores|doubt|patch|places|reward|stopwatch|submission|verdict)\.py$|^taskmine_diff/"
    );
    grader().filter(|path| used.is_match(path))
}

/// The part of it that mends a mangled patch.
pub fn diff() -> Tree {
    embedded!("taskmine_diff": "__init__" "__main__" "mend" "names" "parts" "place" "read" "saved")
}

/// What mining runs: the grader's own runner, with instruments around it.
pub fn probe() -> Tree {
    let mut tree = embedded!("taskmine_probe":
        "__init__" "__main__" "build" "closure" "counter" "draws" "extract" "forks" "modules" "mutants" "opened" "recorder"
        "replay" "spelling" "stubs" "survey" "tracer" "trial" "watch");
    tree.graft("", &grader());
    tree.graft("", &progress());
    tree
}

/// What the probes of every language tell their progress with.
pub fn progress() -> Tree {
    embedded!("taskmine_progress": "__init__")
}

/// The part of the probe that a baseline depends on.
pub fn surveyor() -> Tree {
    let used = crate::text::pattern!(
        r"grader/(clock|confine|cores|equality|places|runner|subtests|suite)\.py|probe/(__main__|opened|recorder|replay|spelling|survey|tracer)"
    );
    probe().filter(|path| used.is_match(path))
}
