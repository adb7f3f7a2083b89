//! What the agent gets in `/opt/examples`: the command `check-examples`, and all that it runs.
//!
//! The command is the task's own grader with a plan that lacks the hidden checks. So whatever else
//! can cost a reward can be read and run by the agent.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{CheckList, EXAMPLES, Grading, OWN_EXAMPLES, Plan, Task};
use crate::base::tree::{Mode, Tree, folder_of};
use crate::config::Reward;
use crate::sandbox::runtime;

const INTRODUCTION: &str = "Each example is a program. `show` reports a value, and each line that \
                            starts with `=>` is one report of a correct solution.\n";

impl Task {
    /// The files of `/opt/examples`, if the task has that folder.
    pub fn examples(&self) -> Result<Option<Tree>> {
        let has_examples = self.files.contains(EXAMPLES);
        has_examples
            .then(|| self.unpack_both(EXAMPLES, OWN_EXAMPLES))
            .transpose()
    }

    pub(super) fn write_examples(&mut self) -> Result<()> {
        let list = self.check_list()?;
        let shown = CheckList {
            setting: list.setting.clone(),
            checks: list.examples().cloned().collect(),
        };
        let mut tests = self.tests_beyond_the_workspace()?;
        let mut plan = visible_plan(self.plan()?, &list, &tests);
        if let Some(common) = &self.common {
            // What the grader adds to every task of the source tells nothing, and the build needs it.
            let (workspace, test_files) = (self.workspace()?, self.test_files()?);
            let is_untouched = |path: &str| common.project().entry(path) == workspace.entry(path);
            let added = tests.filter(|path| test_files.contains(path) && is_untouched(path));
            keep_only_examples(&mut plan, &mut tests, &shown);
            tests.graft("", &added);
        }

        let mut files = Tree::default();
        files.insert("check-examples", Mode::Executable, runtime::CHECK_EXAMPLES);
        files.graft("grader/", &self.grader());
        files.graft("grader/", &runtime::example_checker());
        let mut own = Tree::default();
        own.put("examples.txt", as_text(&shown));
        own.graft("tests/", &tests);
        own.put("grader/plan.json", serde_json::to_string(&plan)?);
        own.put("grader/checks.json", serde_json::to_string(&shown)?);
        let Some(common) = &self.common else {
            files.graft("", &own);
            self.files.put(EXAMPLES, files.to_tar_gz()?);
            return Ok(());
        };
        // The whole of the grader's copy would show which tests the workspace lacks.
        let test_files = self.test_files()?;
        let laid_over = test_files.filter(|path| tests.contains(path));
        own.put("grader/files.tar.gz", laid_over.to_tar_gz()?);
        let shared = files.filter(|path| !own.contains(path));
        self.files.put(EXAMPLES, common.archive(&shared)?);
        self.files.put(OWN_EXAMPLES, own.to_tar_gz()?);
        Ok(())
    }

    /// The tests' files that the workspace lacks or has only in part.
    fn tests_beyond_the_workspace(&self) -> Result<Tree> {
        let workspace = self.workspace()?;
        let test_files = self.test_files()?;
        let mut tests = test_files.filter(|path| workspace.bytes(path) != test_files.bytes(path));
        if let Grading::Suite { suite } = self.plan()?.grading {
            for (path, module) in &suite.appended {
                tests.put(path, module);
            }
        }
        Ok(tests)
    }
}

/// The plan without the hidden checks. Under pytest it also goes without the guards that the agent
/// can run in the workspace, which keeps the command quick.
fn visible_plan(mut plan: Plan, list: &CheckList, tests_beyond: &Tree) -> Plan {
    let hidden: BTreeSet<_> = list.hidden().map(|check| &check.id).collect();
    plan.fail_to_pass.retain(|id| !hidden.contains(id));
    if matches!(plan.grading, Grading::Pytest(_)) {
        let is_beyond = |id: &String| id.split("::").any(|file| tests_beyond.contains(file));
        plan.pass_to_pass.retain(is_beyond);
    }
    Plan {
        reward: Reward::Resolved,
        free_tests: BTreeSet::new(),
        ..plan
    }
}

/// Which tests guard a bug, and which it broke, would tell where it is. Only a language whose
/// examples run among the tests needs any of those.
fn keep_only_examples(plan: &mut Plan, tests: &mut Tree, shown: &CheckList) {
    plan.pass_to_pass.clear();
    if let Grading::Pytest(pytest) = &mut plan.grading {
        pytest.tripwire_files.clear();
        pytest.runner.originals.doctests.clear();
    }
    let frames = shown.checks.iter().filter(|check| !check.frame.is_empty());
    let folders: BTreeSet<_> = frames
        .flat_map(|check| super::parts_of_frame(&check.frame))
        .map(folder_of)
        .collect();
    *tests = tests.filter(|path| folders.contains(folder_of(path)));
}

fn as_text(shown: &CheckList) -> String {
    let mut text = INTRODUCTION.to_owned();
    for check in &shown.checks {
        let file = check.frame_file();
        let place = if file.is_empty() {
            String::new()
        } else {
            format!(", with the imports of {file}")
        };
        text += &format!("\n--- {}{place}\n{}\n", check.id, check.transcript());
    }
    text
}
