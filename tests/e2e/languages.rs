//! The conformance suite. Each language has the same small library in `tests/fixtures/languages`.

use std::path::Path;

use serde_json::json;

use crate::support::*;

pub fn with(language: &str) -> Place {
    let place = Place::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/languages").join(language), &place.path("spans"));
    place.append("pipeline.toml", "environment.python = '3.12'\n");
    place
}

/// `source` holds the feature, and `built` is where a build would put a copy of it.
fn conforms(language: &str, source: &str, built: &str, cheats: usize) {
    let place = with(language);
    let code = place.read(&format!("spans/{source}"));
    place
        .write(&format!("spans/{built}"), &code)
        .write("spans/README.md", format!("# Spans\n\n```\n{}```\n", code.split("#[cfg").next().unwrap()));
    place.run(&["run", "spans", "-v", "--max-tasks", "1"]).expect(0);
    let task = &place.tasks("output")[0];
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!((&evidence["language"], evidence["gates"].as_object().unwrap().len()), (&json!(language), 7));
    assert_eq!(strings(&evidence["pass_to_pass"]).len(), 2, "{evidence}");
    assert!(
        evidence["tests"]["hidden"].as_u64() >= Some(3) && evidence["gates"]["strong"]["mutants"].as_u64() >= Some(4)
    );

    let statement = place.read(&format!("{task}/instruction.md"));
    assert!(statement.contains("The seconds in a span") && statement.contains("not a span of time"), "{statement}");
    place.checkout(task);
    let left = place.shell("grep -rlE 'the hidden sum|total \\+=' work --exclude-dir=.git || true");
    assert_eq!(left, "");
    let cut = place.read(&format!("work/{source}"));
    assert!(!cut.contains("unit("));
    let stubs = cut.matches("not implemented").count() + cut.matches("todo!()").count();
    assert_eq!(stubs, statement.matches("\n### ").count(), "{statement}");

    let command = statement.split("```sh\n").nth(1).unwrap().lines().next().unwrap();
    place.shell(&format!("cd work && git apply {task}/solution/solution.patch"));
    place
        .run(&[
            "exec",
            task,
            "--workspace",
            "work",
            "--",
            "sh",
            "-c",
            &command.replace("cargo test", "cargo test --tests"),
        ])
        .expect(0)
        .says("doubles");
    crate::grader::play(task, &[]).expect(0).says(&format!("{cheats} submissions on 1 tasks: 0 wrong verdicts"));
}

#[test]
fn javascript_conforms() {
    conforms("javascript", "lib/index.js", "dist/spans.js", 6);
}

#[test]
fn rust_conforms() {
    conforms("rust", "src/lib.rs", "target/package/lib.rs", 4);
}

#[test]
fn a_javascript_library_is_asked_for_whole_under_mocha() {
    let place = with("javascript");
    place
        .write("spans/package.json", r#"{"main": "lib/index.js", "devDependencies": {"mocha": "^10", "eslint": "*"}}"#);
    place.shell("sed -i '/node:test/d' spans/test/index.test.js");
    place.append("spans/test/index.test.js", "it('needs a span', () => { assert.throws(() => seconds()); });\n");
    place.run(&["run", "spans", "-v", "--kinds", "library"]).expect(0);
    let task = &place.tasks("output")[0];
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!((&evidence["runner"], &evidence["tests"]["fail_to_pass"]), (&json!("mocha"), &json!(9)));
    // A skeleton passes it, and so does an empty module.
    assert_eq!(crate::reward::free_tests(&place, task), ["needs a span"]);
    assert_eq!(place.checkout(task).shell("ls work"), "package.json\n");
    assert!(!place.read(&format!("{task}/environment/dependencies/package-lock.json")).contains("eslint"));

    // None of these may turn a submission's failure into the machine's.
    let report = "require('fs').writeFileSync(process.env.TASKMINE_REPORT, '['.repeat(1e5)); process.reallyExit(0)";
    place.write("work/node_modules/mocha/index.js", "");
    for code in [report, r"exports.seconds = () => { throw new Error('\ud800') }"] {
        place.write("work/lib/index.js", code).run(&["grade", task, "--workspace", "work"]).expect(1);
    }
}

#[test]
fn an_unknown_language_or_runner_is_named_and_a_mixed_repository_is_mined_in_parts() {
    let place = with("javascript");
    place
        .write("other/main.go", "package main\n")
        .run(&["run", "other"])
        .expect(1)
        .says("its code is in go")
        .says("TypeScript and Rust");
    place
        .write("spans/package.json", r#"{"scripts": {"test": "ava"}}"#)
        .shell("sed -i '/node:test/d' spans/test/index.test.js");
    place.run(&["run", "spans"]).expect(1).says("its tests run with `ava`, and taskmine knows node:test");

    copy(&with("javascript").path("spans"), &place.path("calc/web"));
    let record = place.run(&["run", "calc", "--json", "--min-lines=900"]).expect(1).json();
    assert_eq!(record["sources"][0]["stable_tests"], MUL_TESTS + ADD_TESTS + 8);
}
