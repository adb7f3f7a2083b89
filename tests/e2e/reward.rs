//! The partial reward of Python tasks. Those of other kinds and languages are tried beside their
//! tasks.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::json;

use crate::support::*;

const TALLY: &str = r#"LIMIT = 9


class Tally:
    """Counts from one above a whole number."""

    def __init__(self, start):
        self.count = start + 1


def upto(end):
    """The numbers below a whole number."""
    yield from range(end)
"#;
const TALLY_TESTS: &str = "import pytest\nfrom calc.tally import LIMIT, Tally, upto\n\
    def test_start(): assert Tally(2).count == 3\n\
    def test_upto(): assert list(upto(2)) == [0, 1]\n\
    def test_limit(): assert LIMIT == 9\n\
    def test_no_numbers(): assert list(upto(0)) == []\n\
    def test_bad_start():\n    with pytest.raises(TypeError): Tally('a')\n\
    def test_bad_end():\n    with pytest.raises(TypeError): list(upto('a'))\n";
const WEAK_TESTS: &str = "import pytest, calc\ndef test_runs(): calc.mul(2, 2)\n\
     def test_one(): assert calc.mul(1, 1) == 1\n\
     def test_fails_somehow():\n    with pytest.raises(Exception): calc.mul(None, 1)\n\
     def test_exports():\n    for name in getattr(calc, '__all__', []): \
     assert getattr(calc, name)(2, 2) + 0 == 4\n";

/// A `feature` and a `library` task, of which stubs pass some tests. They are mined with the
/// default reward.
fn task(place: &Place, kind: &str) -> &'static str {
    static SET: LazyLock<String> = LazyLock::new(|| {
        let place = Place::new();
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("reward-set");
        place
            .write("calc/calc/tally.py", TALLY)
            .write("calc/tests/test_tally.py", TALLY_TESTS);
        place.write("calc/tests/test_weak.py", WEAK_TESTS);
        place
            .run(&[
                "run",
                "calc",
                "-v",
                "--kinds",
                "feature,library",
                "--max-tasks",
                "1",
            ])
            .expect(0);
        let _ = std::fs::remove_dir_all(&kept);
        copy(&place.path("output"), &kept);
        kept.to_str().unwrap().to_owned()
    });
    let mined = place
        .tasks(&SET)
        .into_iter()
        .find(|task| task.contains(&format!("calc-{kind}")));
    with_partial_reward(place, &mined.unwrap())
}

/// Copies a task to `task`, with no change but `reward` in its plan.
pub fn with_partial_reward(place: &Place, task: &str) -> &'static str {
    copy(Path::new(task), &place.path("task"));
    let mut plan = place.json("task/tests/plan.json");
    plan["reward"] = json!("passed");
    place
        .allow_edits("task")
        .write("task/tests/plan.json", plan.to_string());
    "task"
}

/// The last part of each id.
pub fn free_tests(place: &Place, task: &str) -> Vec<String> {
    let plan = place.json(&format!("{task}/tests/plan.json"));
    strings(&plan["free_tests"])
        .iter()
        .map(|id| id.rsplit("::").next().unwrap().to_owned())
        .collect()
}

#[test]
fn stubs_earn_nothing_and_a_broken_guard_costs_a_part() {
    let place = Place::new();
    let task = task(&place, "feature");
    let plan = place.json("task/tests/plan.json");
    let free = strings(&plan["free_tests"]);
    assert!(project_tests(&plan).iter().all(|test| free.contains(test)));
    let grade = |code: &str| {
        let verdict = place
            .write("work/calc/ops.py", format!("{OPS}{code}\n"))
            .grade(task, &["--workspace", "work"]);
        let tally = &verdict["fail_to_pass"];
        let missed = tally["total"].as_f64().unwrap() - tally["passed"].as_f64().unwrap();
        (missed, verdict["reward"].as_f64().unwrap())
    };
    place.checkout(task);
    assert_eq!(grade("def mul(a, b): return None").1, 0.0);
    assert_eq!(grade("def mul(a, b): return True").1, 0.0);
    // It misses only the errors, and those earn nothing.
    let (missed, reward) = grade("def mul(a, b): return a * b");
    let earned = (strings(&plan["fail_to_pass"]).len() - free.len()) as f64;
    assert!(missed >= 2.0);
    assert_eq!(reward, earned / (earned + missed));
    // Only the guard `test_fails_somehow` gives it `None`.
    assert_eq!(
        grade("def mul(a, b, real=mul): return a and real(a, b)"),
        (0.0, 0.8)
    );
}

#[test]
fn a_package_earns_nothing_as_a_skeleton_or_with_one_line_in_every_body() {
    let place = Place::new();
    let task = task(&place, "library");
    place
        .checkout(task)
        .shell("cd work && git apply ../task/solution/solution.patch");
    for line in ["raise NotImplementedError", "return True"] {
        place.write(
            "work/calc/ops.py",
            format!("def add(a, b): {line}\ndef mul(a, b): {line}\n"),
        );
        let tally = format!(
            "LIMIT = 9\nclass Tally:\n    def __init__(self, start): {line}\n\
             def upto(end): {line}\n"
        );
        let verdict = place
            .write("work/calc/tally.py", tally)
            .grade(task, &["--workspace", "work"]);
        assert!(
            verdict["passed"].as_f64() > Some(0.0) && verdict["reward"] == 0,
            "{verdict}"
        );
    }
}

#[test]
fn verify_finds_a_test_that_would_pay_a_stub() {
    let place = Place::new();
    let task = task(&place, "feature");
    let mut plan = place.json("task/tests/plan.json");
    plan["free_tests"].as_array_mut().unwrap().pop();
    place.write("task/tests/plan.json", plan.to_string());
    let ran = place.run(&["verify", task]).expect(1);
    ran.says("gate honest fails: a stub would earn a reward for tests/test_weak.py::test_runs");
}
