//! The code that runs inside a sandbox. It lies in the top folder `runtime/`, and is built into the
//! binary.

use include_dir::{Dir, include_dir};

use crate::base::text::pattern;
use crate::base::tree::{Mode, Tree};

static PACKAGES: Dir = include_dir!("$CARGO_MANIFEST_DIR/runtime/packages");

const TEST_PYTEST: &str = include_str!("../../runtime/scripts/test-pytest.sh");
const TEST_SUITE: &str = include_str!("../../runtime/scripts/test-suite.sh");
const TEST_SCENARIOS: &str = include_str!("../../runtime/scripts/test-scenarios.sh");
pub const TEST_CONVERSATIONS: &str = include_str!("../../runtime/scripts/test-conversations.sh");
pub const START_SERVICE: &str = include_str!("../../runtime/scripts/start-service");
pub const CHECK_EXAMPLES: &str = include_str!("../../runtime/scripts/check-examples");
pub const GATHER_CODE: &str = include_str!("../../runtime/scripts/gather.sh");
pub const DOCKER_JOB: &str = include_str!("../../runtime/scripts/job.sh");
pub const SHELL: &str = include_str!("../../runtime/scripts/shell.py");
pub const RELAY: &str = include_str!("../../runtime/scripts/relay.py");
pub const OFFLINE: &str = include_str!("../../runtime/scripts/offline.py");

/// All files of these folders of `runtime/packages`.
pub fn packages(names: &[&str]) -> Tree {
    let mut tree = Tree::default();
    let mut folders: Vec<_> = names
        .iter()
        .map(|name| PACKAGES.get_dir(name).expect("a built-in package"))
        .collect();
    while let Some(folder) = folders.pop() {
        folders.extend(
            folder
                .dirs()
                .filter(|inner| !inner.path().ends_with("__pycache__")),
        );
        for file in folder.files() {
            tree.put(file.path().to_string_lossy(), file.contents());
        }
    }
    tree
}

/// The code in the `tests` folder of a task that pytest grades.
pub fn pytest_grader() -> Tree {
    with_test_script(packages(&["taskmine_grader", "taskmine_diff"]), TEST_PYTEST)
}

/// The code in the `tests` folder of a task that its project's own test runner grades.
pub fn suite_grader() -> Tree {
    let mut tree = grader_base();
    tree.graft("", &packages(&["taskmine_suite"]));
    tree.remove("taskmine_suite/bugs.py");
    tree.remove("taskmine_suite/lab.py");
    tree.remove("taskmine_suite/probe.py");
    with_test_script(tree, TEST_SUITE)
}

/// The code in the `tests` folder of a task that scenarios grade.
pub fn scenario_grader() -> Tree {
    let mut tree = grader_base();
    tree.graft("", &packages(&["taskmine_service", "taskmine_launch"]));
    with_test_script(tree, TEST_SCENARIOS)
}

/// What `check-examples` runs beside the task's grader.
pub fn example_checker() -> Tree {
    packages(&["taskmine_examples"])
}

/// The modules that all graders build on.
pub fn grader_base() -> Tree {
    let is_shared = pattern!(
        r"grader/(__init__|account|answers|confine|cores|doubt|patch|places|reward|stopwatch|submission|verdict)\.py$|^taskmine_diff/"
    );
    pytest_grader().filter(|path| is_shared.is_match(path))
}

/// What mining runs on a Python project: the grader's own runner, with instruments around it.
pub fn pytest_probe() -> Tree {
    let mut tree = pytest_grader();
    tree.graft(
        "",
        &packages(&[
            "taskmine_probe",
            "taskmine_checks",
            "taskmine_bugs",
            "taskmine_progress",
        ]),
    );
    tree
}

/// The part of that probe on which a cached baseline depends.
pub fn pytest_surveyor() -> Tree {
    let is_used = pattern!(
        r"grader/(clock|confine|cores|entry|equality|places|runner|subtests|suite)\.py|probe/(__main__|coverage|exports|opened|sample|survey|tracer|weights)"
    );
    pytest_probe().filter(|path| is_used.is_match(path))
}

/// What mining runs on a project with a test runner of its own.
pub fn suite_probe() -> Tree {
    let mut tree = suite_grader();
    tree.graft(
        "",
        &packages(&[
            "taskmine_suite",
            "taskmine_checks",
            "taskmine_bugs",
            "taskmine_progress",
        ]),
    );
    tree
}

fn with_test_script(mut tree: Tree, script: &str) -> Tree {
    tree.insert("test.sh", Mode::Executable, script);
    tree
}
