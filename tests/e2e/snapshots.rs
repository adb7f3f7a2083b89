//! What users and agents read, pinned word for word in `snapshots/`. After a change that is meant,
//! `INSTA_UPDATE=always scripts/test` writes them anew.

use crate::agents::agent_task;
use crate::services::plain_task;
use crate::support::*;

/// Compares `text` with its snapshot, apart from what differs between machines and builds.
#[track_caller]
fn assert_text(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.add_filter(r"-[0-9a-f]{8}\b", "-HASH");
    settings.add_filter(r"sha256:[0-9a-f]+", "sha256:HASH");
    settings.add_filter(r"\b3\.(8|9|1\d)\.\d+\b", "3.X");
    settings.add_filter(r"\b\d+(\.\d)? s\b", "N s");
    settings.add_filter(&regex::escape(env!("CARGO_TARGET_TMPDIR")), "TMP");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

#[track_caller]
pub fn assert_statement(name: &str, task: &str) {
    assert_text(
        &format!("statement_{name}"),
        &std::fs::read_to_string(format!("{task}/instruction.md")).unwrap(),
    );
}

#[test]
fn the_statements_of_the_shared_tasks() {
    assert_statement("feature_python", calc_task());
    assert_statement("backend", plain_task());
    assert_statement("agent", agent_task());
}

#[test]
fn what_the_commands_print_on_the_way_from_a_source_to_a_verdict() {
    let place = Place::new();
    let mut transcript = String::new();
    let mut run = |words: &[&str]| {
        let ran = place.run(words);
        transcript += &format!(
            "$ taskmine {}\n{}exit {}\n\n",
            words.join(" "),
            ran.out,
            ran.code
        );
        // A run's progress depends on timing. An error does not.
        if ran.code > 1 {
            transcript += &format!("{}\n", ran.err);
        }
    };
    run(&["run", "calc", "--max-tasks", "1"]);
    let task = place.tasks("output").remove(0);
    let task = &task[task.rfind("output/").unwrap()..];
    run(&["list"]);
    run(&["grade", task, "--empty"]);
    run(&[
        "grade",
        task,
        "--patch",
        &format!("{task}/solution/solution.patch"),
    ]);
    run(&["verify", "output"]);
    run(&["grade", "calc", "--empty"]);
    place.write("pipeline.toml", b"# caf\xe9\n");
    run(&["run", "calc"]);
    place
        .write("pipeline.toml", "")
        .write("prompts/native.md", "Mine.");
    run(&["run", "calc"]);
    assert_text("commands", &transcript);
}
