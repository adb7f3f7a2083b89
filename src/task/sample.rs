//! A small task for unit tests. It has no environment, so it cannot be run.

use serde_json::json;

use super::*;

impl Task {
    /// Its fail-to-pass tests are `a` to `d`, and its pass-to-pass test is `guard`.
    pub fn sample(statement: &str, workspace: Tree) -> Self {
        let fail_to_pass = ["a", "b", "c", "d"];
        let evidence = json!({
            "format_version": FORMAT_VERSION, "grader_version": GRADER_VERSION, "grader": "conversations",
            "judged_outside": true, "id": "sample", "kind": "agent", "language": "python", "title": "A sample",
            "source": {"spec": "s", "revision": "0123456789abcdef", "date": "2024-01-01", "license": "MIT", "local": true},
            "content_hash": "", "agent_network": "closed",
            "environment": {"python": "3.12.1", "base_image": "python", "architecture": "", "memory_megabytes": 1},
            "solution": {"files": 1, "lines": 1}, "difficulty": "easy", "statement_characters": 0,
            "tests": {"fail_to_pass": 4, "hidden": 4, "checks": 0, "pass_to_pass": 1},
            "fail_to_pass": fail_to_pass, "pass_to_pass": ["guard"], "gates": {},
        });
        let plan = json!({
            "task": "sample", "kind": "agent", "fail_to_pass": fail_to_pass, "pass_to_pass": ["guard"], "workspace": {},
            "timeout_seconds": 1, "reward": "resolved", "free_tests": [],
            "grader": "conversations", "business": {"budget": 1, "seconds": 1},
        });
        let files = Tree::of(&[(STATEMENT, statement), (PLAN, &plan.to_string())]);
        Self::unpacked(
            serde_json::from_value(evidence).unwrap(),
            files,
            workspace,
            None,
        )
    }
}
