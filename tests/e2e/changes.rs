//! The kind `change`: tasks from a history, and refreshing a set with them.

use serde_json::json;

use crate::support::*;

const POWER: &str = r#""""Powers of whole numbers."""

from .ops import mul


class Power:
    START: int = 1


def power(base, exponent):
    """The base, multiplied by itself. A negative exponent is a ValueError (#40)."""
    if exponent < 0:
        raise ValueError("a negative exponent")
    result = Power.START
    for _ in range(exponent.bit_length()):
        if exponent % 2 == 1:
            result = mul(result, base)
        base = mul(base, base)
        exponent //= 2
    return result
"#;

const POWER_TESTS: &str = r#"import pytest

from calc.powers import Power, power


@pytest.mark.parametrize("base, exponent, expected", [(2, 10, 1024), (3, 5, 243), (7, 1, 7), (5, 3, 125)])
def test_positive(base, exponent, expected):
    assert power(base, exponent) == expected


def test_zeroth():
    assert power(9, 0) == Power.START


def test_negative_base():
    assert power(-2, 3) == -8
    assert power(-3, 4) == 81


def test_negative_exponent():
    with pytest.raises(ValueError):
        power(2, -1)
"#;

/// Its name is bound twice.
const DIGITS: &str = r#"digits = None


def digits(number, base):
    """The digits of a number that is not negative, the highest first."""
    if base < 2:
        raise ValueError("a base below 2")
    found = []
    for _ in range(number.bit_length()):
        number, digit = divmod(number, base)
        found.append(digit)
        if number == 0:
            break
    return found[::-1] or [0]
"#;

const DIGITS_TESTS: &str = r#"import pytest

from calc.digits import digits


@pytest.mark.parametrize("number, base, expected", [(1203, 10, [1, 2, 0, 3]), (6, 2, [1, 1, 0]), (255, 16, [15, 15])])
def test_bases(number, base, expected):
    assert digits(number, base) == expected


def test_zero():
    assert digits(0, 10) == [0]


def test_one_digit():
    assert digits(7, 8) == [7]


def test_small_base():
    with pytest.raises(ValueError):
        digits(3, 1)
"#;

/// A project that gains `power` in two commits, which also remove a file.
fn project() -> Place {
    let place = Place::new();
    place.write("calc/CHANGES.md", "# Changes\n\n- The first version.\n");
    place.write("calc/calc/planned.py", "NAMES = ['power']\n");
    commit(&place, "2025-01-10", "Begin");
    place
        .write("calc/calc/powers.py", POWER)
        .shell("rm calc/calc/planned.py");
    commit(
        &place,
        "2025-02-10",
        "feat: raise whole numbers to a power (#41)\n\nQuillon asked for it.",
    );
    place.write("calc/tests/test_powers.py", POWER_TESTS);
    place.append(
        "calc/CHANGES.md",
        "- `power` takes no negative exponent. Fixes #40\n",
    );
    commit(&place, "2025-02-11", "Add test_positive");
    place
}

fn mine(place: &Place, source: &str, more: &[&str]) -> Ran {
    let common = [
        "run",
        source,
        "-v",
        "--kinds",
        "change",
        "--since",
        "2025-02-01",
    ];
    place.run(&[&common, more].concat())
}

#[test]
fn a_feature_of_two_commits_is_one_task_and_nothing_later_is_in_reach() {
    let place = project();
    place.write("calc/LATER.md", "Powers are computed by squaring.\n");
    commit(&place, "2025-03-01", "Explain");
    mine(&place, "calc", &["--origin", "example/calc"]).expect(0);
    let [task] = &place.tasks("output")[..] else {
        panic!("not one task");
    };
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!(evidence["kind"], "change");
    assert_eq!(evidence["age"]["written"], "2025-02-10");
    assert!(
        evidence["source"]["spec"]
            .as_str()
            .unwrap()
            .contains("example/calc")
    );

    let statement = place.read(&format!("{task}/instruction.md"));
    for told in [
        "Raise whole numbers to a power",
        "takes no negative exponent",
        "def power(base, exponent)",
        "START: int = ...",
    ] {
        assert!(statement.contains(told), "{told} in {statement}");
    }
    for secret in ["#4", "Quillon", "test_positive", "bit_length"] {
        assert!(!statement.contains(secret), "{secret} in {statement}");
    }

    place.checkout(task);
    assert!(place.path("work/calc/planned.py").exists());
    assert!(!place.path("work/LATER.md").exists() && !place.path("work/calc/powers.py").exists());
    assert!(!place.read("work/CHANGES.md").contains("power"));
    assert_eq!(
        place.grade(task, &["--workspace", "work"])["status"],
        "unresolved"
    );
    // Another way to the same behaviour counts, and the old file may stay.
    place.write(
        "work/calc/powers.py",
        "class Power:\n    START = 1\n\n\ndef power(base, exponent):\n    if exponent < 0:\n        raise ValueError(exponent)\n    return base**exponent\n",
    );
    assert_eq!(
        place.grade(task, &["--workspace", "work"])["status"],
        "resolved"
    );
    place.run(&["verify", task]).expect(0);
}

#[test]
fn a_later_run_mines_only_what_is_new() {
    let place = project();
    mine(&place, "calc", &[]).expect(0);
    let first = place.tasks("output");
    let stored = files(&place.path(&first[0]));
    place
        .write("calc/calc/digits.py", DIGITS)
        .write("calc/tests/test_digits.py", DIGITS_TESTS);
    commit(&place, "2025-04-01", "Split a number into its digits");
    mine(&place, "calc", &[]).expect(0);
    assert_eq!(place.tasks("output").len(), 2);
    assert_eq!(files(&place.path(&first[0])), stored);

    // The same work under other commit ids is not new.
    place.shell("cd calc; git commit -q --amend -m 'Give the digits of a number'");
    mine(&place, "calc", &[]).says("history was rewritten");
    assert_eq!(place.tasks("output").len(), 2);

    mine(&place, "calc", &["--exclude", &first[0], "--out", "next"]).expect(0);
    let next = place.tasks("next");
    assert_eq!(next.len(), 1);
    assert!(
        place
            .read(&format!("{}/instruction.md", next[0]))
            .contains("digits")
    );

    // A model that resolves only the older task.
    let predictions = place.tasks("output").into_iter().map(|task| {
        let patch = if task == first[0] {
            place.read(&format!("{task}/solution/solution.patch"))
        } else {
            String::new()
        };
        let id = place.json(&format!("{task}/evidence.json"))["id"].clone();
        format!(
            "{}\n",
            json!({"instance_id": id, "model_name_or_path": "m", "model_patch": patch})
        )
    });
    place.write("m.jsonl", predictions.collect::<String>());
    let score = |more: &[&str]| {
        place.run(
            &[
                &["score", "output", "--predictions", "m.jsonl", "--cutoff"],
                more,
            ]
            .concat(),
        )
    };
    score(&["soon"]).expect(2).says("2025-06-30");
    score(&["2025-02-10"])
        .expect(0)
        .says("+100.0 points [-41.4, +100.0]");
    let split = &score(&["2025-04-01", "--json"]).json()["cutoff"]["models"][0];
    assert_eq!(split["before"]["resolved"]["mean"], 0.5);
    assert_eq!(
        (&split["after"]["tasks"], &split["difference"]),
        (&json!(0), &json!(null))
    );
    place
        .run(&["report", "output", "--cutoff", "2025-03-01"])
        .expect(0);
    assert!(place.read("output/report.html").contains("2025-03-01"));
}

#[test]
fn a_history_that_gives_nothing_says_why() {
    let place = Place::new();
    mine(&place, "calc", &[]).expect(1).says("needs a history");
    place
        .run(&["run", "calc", "--kinds", "change"])
        .expect(1)
        .says("it has no history");
    commit(&place, "2025-01-10", "Begin");
    mine(&place, "calc", &[])
        .expect(1)
        .says("none of it was written after");
    commit(
        place.write("calc/calc/powers.py", POWER),
        "2025-02-10",
        "Add powers",
    );
    mine(&place, "calc", &[])
        .expect(1)
        .says("none came with tests");
    place.shell("for n in $(seq 301); do echo \"N = $n\" > calc/calc/m$n.py; done");
    commit(
        place.write("calc/tests/test_powers.py", POWER_TESTS),
        "2025-03-10",
        "Import all",
    );
    mine(&place, "calc", &[])
        .expect(1)
        .says("too large for one feature");
    place.shell("git clone -q --depth 1 file://$PWD/calc shallow");
    mine(&place, "shallow", &[]).expect(1).says("--unshallow");
    mine(&place, "calc", &["--origin", "./calc"])
        .expect(2)
        .says("owner/name");
}
