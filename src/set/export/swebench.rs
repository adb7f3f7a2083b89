//! Rows for the SWE-bench harness. Each row's `eval_script` carries the task's grader.

use anyhow::Result;
use serde_json::json;

use super::{Limits, Target, Writer, quote, relay, solution_text};
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::task::{Evidence, Task};

pub struct SweBench;

/// Where the harness puts a prediction before it applies it.
const PREDICTION: &str = "/tmp/patch.diff";

impl Writer for SweBench {
    type Entry = String;

    fn prepare(&self, task: &Task, target: &Target) -> Result<Self::Entry> {
        relay::refuse_unfit(task)?;
        let evidence = &task.evidence;
        let graded = [&evidence.fail_to_pass[..], &evidence.pass_to_pass].concat();
        if let Some(test) = graded.iter().find(|test| is_mangled(test)) {
            fail!(
                Unsuitable,
                "SWE-bench's parser would change the test id {test:?}; \
                 the format harbor can hold it"
            );
        }
        // The markers appear as the shell's trace, which must stay in order with the results.
        let script = format!(
            "#!/bin/bash\nset -uxo pipefail\nexec 2>&1\n{}: '>>>>> Start Test Output'\n\
             {} {PREDICTION}\n: '>>>>> End Test Output'\n",
            relay::installer(task, &graded)?,
            relay::COMMAND
        );
        let row = json!({
            "instance_id": evidence.id,
            "repo": evidence.source.spec,
            "version": evidence.source.revision,
            "license": evidence.source.license,
            "agent_network": evidence.agent_network,
            "image": task.image_name(target.prefix)?,
            "problem_statement": task.statement()?,
            "patch": solution_text(task)?,
            "FAIL_TO_PASS": evidence.fail_to_pass,
            "PASS_TO_PASS": evidence.pass_to_pass,
            "log_parser": "parse_log_pytest_v2",
            "eval_type": "pass_and_fail",
            "eval_script": script,
        });
        Ok(quote::json(&row))
    }

    fn add(&mut self, _: &Evidence, row: Self::Entry, target: &Target) -> Result<()> {
        target.add_line("rows.jsonl", &row)
    }

    fn finish(self, target: &Target) -> Result<String> {
        Ok(format!(
            "# Tasks for the SWE-bench harness\n\n\
             An agent gets a row's `problem_statement` and works in `/testbed` of its `image`.\n\
             `patch` and `eval_script` give the answer away. In this folder, with swebench 5:\n\n\
             ```sh\n{}\nswebench eval rows.jsonl --gold --run-id gold\n\
             swebench eval rows.jsonl -p predictions.jsonl --run-id mine\n```\n",
            target.build_command()
        ))
    }

    fn limits(&self) -> Limits {
        Limits {
            always: &[
                "SWE-bench runs no agent: a task's `agent_network` and time limit are yours to \
                 enforce.",
                "Where its containers may make no namespaces, graded code can still reach an \
                 address, though no name.",
            ],
            restricted_network: None,
            lacks_partial_reward: true,
        }
    }
}

/// The parser joins words with one space and drops colour codes, and the harness looks for its
/// markers everywhere.
fn is_mangled(test: &str) -> bool {
    pattern!(r"^$|^ | $|  |[\s--[ ]]|\p{Cc}|\[\d+m|>>>>>").is_match(test)
}

#[test]
fn only_ids_that_the_parser_keeps_are_held() {
    for test in ["a.py::t", "a.py::t[two words - é]", r"a.py::t[\n]"] {
        assert!(!is_mangled(test), "{test}");
    }
    for test in [
        "t[a  b]",
        "t[a\tb]",
        "t[\u{a0}]",
        "t[5m]",
        "t[>>>>> End Test Output]",
        "t ",
    ] {
        assert!(is_mangled(test), "{test}");
    }
}
