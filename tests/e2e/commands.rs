//! The commands around a task set.

use serde_json::json;

use crate::support::*;

#[test]
fn grade_gives_the_verdict_of_the_contract() {
    let place = Place::new();
    let task = calc_task();
    place
        .checkout(task)
        .append("work/calc/ops.py", "def mul(a, b): return 0\n");
    let verdict = place.grade(task, &["--workspace", "work"]);
    let [passed, total] =
        ["passed", "total"].map(|key| verdict["fail_to_pass"][key].as_f64().unwrap());
    assert_eq!(passed_project_tests(&place, task, &verdict), 1);
    assert_eq!(
        (&verdict["status"], &verdict["reward"]),
        (&json!("unresolved"), &json!(0))
    );
    assert!((verdict["passed"].as_f64().unwrap() - passed / total).abs() < 1e-9);
    assert_eq!(
        verdict["pass_to_pass"],
        json!({"passed": ADD_TESTS, "total": ADD_TESTS})
    );
    assert_eq!(
        verdict["failures"][0]["test"],
        "tests/test_mul.py::test_mul"
    );

    place
        .write("work/calc/ops.py", OPS)
        .shell("cd work; git diff > ../my.patch");
    place
        .run(&["grade", task, "--patch", "my.patch"])
        .expect(0)
        .says("resolved, reward 1");
}

#[test]
fn exec_runs_in_the_workspace_and_exits_as_the_command_does() {
    let place = Place::new();
    let task = calc_task();
    place
        .run(&["exec", task, "--", "python", "-m", "pytest", "-q"])
        .expect(0)
        .says("12 passed");
    assert_eq!(
        place.run(&["exec", task, "--", "calc"]).expect(0).out,
        "5\n"
    );
    place
        .run(&["exec", "calc", "--", "true"])
        .expect(125)
        .says("is not a task");
    place.run(&["exec", task]).expect(125);
}

#[test]
fn list_filters_and_checkout_never_overwrites() {
    let place = Place::new();
    let task = calc_task();
    let listed = |filter: &[&str]| {
        place
            .run(&[&["list", task, "--json"], filter].concat())
            .expect(0)
            .json()
    };
    assert_eq!(
        listed(&["--source", "CALC", "--max-lines", "20"])[0]["kind"],
        "feature"
    );
    assert_eq!(listed(&["--min-files", "2"]), json!([]));
    place
        .run(&["list", "nowhere"])
        .expect(2)
        .says("neither a task nor a task set");
    place
        .run(&["checkout", task, "calc"])
        .expect(2)
        .says("is in use");
}

#[test]
fn doctor_reports_and_clean_frees_only_its_own() {
    let place = Place::new();
    let run = |arguments: &[&str]| {
        Ran::of(
            place
                .command(arguments)
                .env("TASKMINE_CACHE", place.path("cache")),
        )
    };
    place
        .write("cache/mine.txt", "keep")
        .write("cache/v1/logs/old.log", "x");
    run(&["doctor"]).expect(0).says("bubblewrap");
    run(&["clean", "--dry-run"]).expect(0).says("logs");
    assert!(place.path("cache/v1/logs").exists());
    run(&["clean"]).expect(0).says("Freed");
    assert!(place.path("cache/mine.txt").exists() && !place.path("cache/v1/logs").exists());
    run(&["completions", "bash"]).expect(0).says("--max-tasks");
}
