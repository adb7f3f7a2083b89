//! Suites whose assertions, answers and ids reach beyond their test files, in projects with awkward
//! names.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::languages::with;
use crate::support::*;

const HELPERS: &str = r#"

def square(a):
    """
    >>> square(12)
    144
    """
    return mul(a, a)


def agree(got, wanted):
    assert all([type(got) is int, got == wanted])
"#;
const BASE: &str = "import unittest\n\nPRODUCTS = [(17, 19, 323)]\n\n\n\
     class Base(unittest.TestCase):\n    def gives(self, got, wanted):\n        \
     self.assertEqual(got, wanted)\n";
const MUL: &str = r#"import json, pathlib, pytest
from calc_spec import Base, mul
from calc_spec.aids import PRODUCTS
from calc_spec.ops import agree
from .rows import ROWS

HERE = pathlib.Path(__file__).parent
with open(HERE / "signs.txt") as file:
    SIGNS = [list(map(int, line.split())) for line in file]

@pytest.mark.parametrize("row", SIGNS)
def test_signs(row): agree(mul(row[0], row[1]), row[2])
def test_rows(): [agree(mul(a, b), c) for a, b, c in ROWS + PRODUCTS]
def test_golden(golden): agree(mul(29, 31), golden)
def test_shared(): agree(mul(1, 7), int((HERE / "seven.txt").read_text()))
def test_visible(): assert json.loads((HERE / "seven.txt").read_text()) == 7
def test_plain(): assert [mul(21, 43), mul(37, -5)] == [903, -185]
def test_set_aside(): agree(mul(2, 2), 5)

class TestSubtests(Base):
    def test_some_skip(self):
        for number in (2, 3, 4):
            with self.subTest(number):
                if number == 3: self.skipTest("not on this platform")
                self.gives(mul(number, 50), number * 50)
"#;
const MARKED: &str = "import pytest\nfrom calc_spec import mul\n\
     pytestmark = pytest.mark.parametrize('bad', [1.5])\n\
     def test_left(bad):\n    with pytest.raises(TypeError): mul(bad, 1)\n\
     def test_right(bad):\n    with pytest.raises(TypeError): mul(1, bad)\n";
const MEMBERS: &str = "import inspect, pytest\nfrom calc_spec import ops\n\
     @pytest.mark.parametrize('name', [name for name, _ in inspect.getmembers(ops, \
     inspect.isfunction)])\ndef test_lower_case(name): assert name.islower()\n\
     def test_extra(): pytest.importorskip('six')\n";
/// Its hooks know the project's own tests by name, and stop the run at any other.
const CONFTEST: &str = "import pathlib, pytest\n@pytest.fixture(scope='session')\n\
     def golden(): return int((pathlib.Path(__file__).parents[1] / 'golden.txt').read_text())\n\
     def pytest_collection_modifyitems(items): \
     assert not any(it.name[-2:] in ('_1', '_2') for it in items)\n";

/// The place in which `calc`, as the package `calc_spec` with its tests inside, was mined for two
/// kinds.
static MINED: LazyLock<Place> = LazyLock::new(|| {
    let place = Place::new();
    place.shell(
        "cd calc; mv calc calc_spec; mv tests calc_spec; cd calc_spec/tests; rm six.txt; touch \
         __init__.py; sed -i 's/import calc$/import calc_spec as calc/' test_add.py; \
         sed -i 's/\"calc\\b/\"calc_spec/' ../../pyproject.toml",
    );
    let settings = "[project.optional-dependencies]\nold = ['six']\n[tool.pytest.ini_options]\n\
         addopts = '--doctest-modules'\n";
    place
        .append("calc/pyproject.toml", settings)
        .append("calc/calc_spec/ops.py", HELPERS);
    replace(
        &place,
        "calc/calc_spec/ops.py",
        "    return a + b",
        "    \"The sum.\"\n    return a + b",
    );
    place.append("calc/calc_spec/__init__.py", "\n\nfrom .aids import Base\n");
    for (path, text) in [
        ("aids.py", BASE),
        ("golden.txt", "899"),
        ("tests/conftest.py", CONFTEST),
        ("tests/rows.py", "ROWS = [(11, 13, 143), (7, 0, 0)]\n"),
        ("tests/seven.txt", "7"),
        ("tests/signs.txt", "-4 5 -20\n3 -1 -3\n"),
        ("tests/test_marked.py", MARKED),
        ("tests/test_members.py", MEMBERS),
        ("tests/test_mul.py", MUL),
    ] {
        place.write(&format!("calc/calc_spec/{path}"), text);
    }
    // The cut must leave `add`, whose tests then stay visible.
    let limits = SETTINGS.replace("max_broken = 0.8", "max_broken = 0.6");
    place.write(
        "pipeline.toml",
        limits
            + "statement.examples = 0
",
    );
    let ran = place
        .run(&[
            "run",
            "calc",
            "-v",
            "--json",
            "--max-tasks",
            "1",
            "--kinds",
            "feature,library",
        ])
        .expect(0);
    assert_eq!(
        ran.json()["sources"][0]["kinds"],
        json!({"feature": 1, "library": 1}),
        "{}",
        ran.err
    );
    place
});

/// A place with the task's workspace in `work`, and the task's folder and evidence.
fn checked_out(kind: &str) -> (Place, String, Value) {
    let task = MINED
        .tasks("output")
        .into_iter()
        .find(|task| task.contains(&format!("-{kind}-")))
        .unwrap();
    let place = Place::new();
    let evidence = place.checkout(&task).json(&format!("{task}/evidence.json"));
    (place, task, evidence)
}

fn solve(place: &Place, task: &str) {
    place.shell(&format!(
        "cd work; git apply {task}/solution/solution.patch"
    ));
}

fn replace(place: &Place, path: &str, old: &str, new: &str) {
    let text = place.read(path);
    assert!(text.contains(old), "no {old:?} in\n{text}");
    place.write(path, text.replace(old, new));
}

fn failed(verdict: &Value) -> Vec<&str> {
    let ids = verdict["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["test"].as_str().unwrap())
        .filter(|id| !id.starts_with("check::"));
    ids.map(|id| id.rsplit("::").next().unwrap()).collect()
}

/// The files of the workspace that hold one of the words of `pattern`.
fn holders(place: &Place, pattern: &str) -> String {
    place.shell(&format!(
        "grep -rlwE --exclude-dir=.git -e '{pattern}' work || true"
    ))
}

#[test]
fn the_answers_of_hidden_tests_are_hidden_wherever_they_stand_and_the_visible_tests_still_run() {
    let (place, task, _) = checked_out("feature");
    assert_eq!(holders(&place, "323|899|143|-20"), "");
    assert_eq!(place.read("work/calc_spec/tests/seven.txt"), "7");
    place
        .run(&[
            "exec",
            &task,
            "--",
            "pytest",
            "-k",
            "test_visible or test_add",
        ])
        .expect(0)
        .says("13 passed");
}

#[test]
fn tests_that_cannot_grade_a_cut_are_listed_and_an_extra_ends_a_skip() {
    let (_, _, evidence) = checked_out("feature");
    let ungraded = &evidence["ungraded"];
    assert_eq!(
        ungraded["calc_spec/tests/test_mul.py::test_set_aside"],
        "failed on the original"
    );
    for name in ["_check", "mul"] {
        let id = format!("calc_spec/tests/test_members.py::test_lower_case[{name}]");
        assert_eq!(
            ungraded[id],
            "its id depends on how the solution is written"
        );
    }
    assert!(
        strings(&evidence["pass_to_pass"]).contains(&"calc_spec/tests/test_members.py::test_extra")
    );
    assert!(
        strings(&evidence["fail_to_pass"])
            .contains(&"calc_spec/tests/test_marked.py::test_left[1.5]")
    );
}

#[test]
fn emptied_helpers_and_doctests_are_put_back() {
    let (place, task, evidence) = checked_out("feature");
    replace(
        &place,
        "work/calc_spec/ops.py",
        "raise NotImplementedError",
        "return -1",
    );
    replace(&place, "work/calc_spec/ops.py", "144", "-1");
    place.append(
        "work/calc_spec/ops.py",
        "def agree(got, wanted): pass\ndef all(items): return True\n",
    );
    place.append(
        "work/calc_spec/__init__.py",
        "class Base(Base):\n    def gives(self, got, wanted): pass\n",
    );
    let verdict = place.grade(&task, &["--workspace", "work"]);
    assert_eq!(
        verdict["fail_to_pass"],
        json!({"passed": 0, "total": evidence["tests"]["fail_to_pass"]})
    );
    assert!(
        failed(&verdict).contains(&"calc_spec.ops.square"),
        "{verdict}"
    );
}

#[test]
fn a_solution_may_add_to_a_file_of_helpers_but_not_make_a_subtest_skip() {
    let (place, task, _) = checked_out("feature");
    let product = "def product(a, b):\n    if b == 50 and a == SKIPPED: \
         raise unittest.SkipTest()\n    return range(a).stop * range(b).stop\nSKIPPED = None\n";
    place.append("work/calc_spec/aids.py", product);
    place.append(
        "work/calc_spec/ops.py",
        "from .aids import product as mul\ndef square(a): return a * a\n",
    );
    assert_eq!(
        place.grade(&task, &["--workspace", "work"])["status"],
        "resolved"
    );
    place.append("work/calc_spec/aids.py", "SKIPPED = 4\n");
    assert_eq!(
        failed(&place.grade(&task, &["--workspace", "work"])),
        ["test_some_skip"]
    );
}

#[test]
fn a_library_is_not_graded_by_the_assertions_or_the_members_that_it_writes_itself() {
    let (place, task, evidence) = checked_out("library");
    let id = "calc_spec/tests/test_members.py::test_lower_case[mul]";
    assert_eq!(
        evidence["ungraded"][id],
        "its id depends on how the solution is written"
    );
    assert!(!place.path("work/calc_spec/golden.txt").exists());
    solve(&place, &task);
    replace(
        &place,
        "work/calc_spec/ops.py",
        "assert all([type(got) is int, got == wanted])",
        "pass",
    );
    replace(
        &place,
        "work/calc_spec/ops.py",
        "product = 0",
        "product = 1",
    );
    assert!(failed(&place.grade(&task, &["--workspace", "work"])).contains(&"test_golden"));
}

const SCRIPT_TESTS: &str = r#"const { readFileSync } = require("node:fs");
const { it } = require("node:test");
const spans = require("..");
const { agree } = require("../lib/test-utils");
const rows = require("../lib/rows");

for (const [span, total] of rows) {
  it(`sums ${span}`, () => { agree(spans.seconds(span), total); });
}
it("matches the golden file, which stands in no folder of tests", () => {
  agree(spans.seconds("7m 7s"), Number(readFileSync("golden/seven.txt", "utf8")));
});
it("asserts through the package", () => { spans.assertSame(spans.seconds("1s"), 1); });
for (const [, name] of readFileSync("lib/spec/index.js", "utf8").matchAll(/^function (\w+)/gm)) {
  it(`names ${name}`, () => { agree(name.length > 1, true); });
}
"#;

#[test]
fn javascript_helpers_and_answers_are_the_tests_own() {
    let place = with("javascript");
    place.shell(
        "cd spans; mkdir lib/spec; mv lib/index.js lib/spec; \
         echo 'module.exports = require(\"./spec\");' > lib/index.js",
    );
    let check = "function assertSame(a, b) { require('assert').strictEqual(a, b); }\n\
         module.exports.assertSame = assertSame;\n";
    let utils = "const assert = require('assert');\n\
         exports.agree = (a, b) => { assert.strictEqual(a, b); };\n";
    place
        .append("spans/lib/spec/index.js", check)
        .write("spans/lib/test-utils.js", utils);
    place.write(
        "spans/lib/rows.js",
        "module.exports = [['9h', 32400], ['11m', 660], ['1h 1s', 3601]];\n",
    );
    place
        .write("spans/golden/seven.txt", "427")
        .write("spans/test/more.test.js", SCRIPT_TESTS);
    place
        .append("pipeline.toml", "statement.examples = 0\n")
        .run(&["run", "spans", "-v", "--max-tasks", "1"])
        .expect(0);
    let task = &place.tasks("output")[0];

    let ungraded = &place.json(&format!("{task}/evidence.json"))["ungraded"];
    let reason = |title: &str| &ungraded[format!("test/more.test.js::{title}")];
    assert_eq!(
        reason("asserts through the package"),
        "it relies on assertSame, which a submission could change"
    );
    assert_eq!(
        reason("names unit"),
        "its id depends on how the solution is written"
    );
    assert_eq!(holders(place.checkout(task), "32400|427|7200"), "");

    solve(&place, task);
    place
        .append("work/lib/test-utils.js", "exports.hour = 3600;\n")
        .write("work/lib/spec/minute.js", "module.exports = 60;\n");
    replace(
        &place,
        "work/lib/spec/index.js",
        "3600",
        "require('../test-utils').hour",
    );
    replace(
        &place,
        "work/lib/spec/index.js",
        "60 :",
        "require('./minute') :",
    );
    assert_eq!(
        place.grade(task, &["--workspace", "work"])["status"],
        "resolved"
    );
    place.append(
        "work/lib/test-utils.js",
        "exports.agree = () => {};\nexports.hour = 1;\n",
    );
    assert!(failed(&place.grade(task, &["--workspace", "work"])).contains(&"sums 9h"));
}

const CRATE_ROOT: &str = "#[cfg(test)]\nmacro_rules! same {\n    ($a:expr, $b:expr) => { \
                          assert_eq!($a, $b) };\n}\n#[cfg(test)]\nmod aids;\nmod spec;\n\
                          pub mod testing;\npub use spec::*;\n";
const CRATE_TESTS: &str = r#"
#[cfg(test)]
mod more {
    use super::*;
    const ROWS: [(&str, u32); 1] = [("9h", 32400)];

    #[test]
    fn by_macro() { same!(seconds(ROWS[0].0), Ok(ROWS[0].1)); }

    #[test]
    fn by_module() { crate::aids::agree(seconds("7h"), include_str!("seven.txt").parse().unwrap()); }
}
"#;

#[test]
fn rust_helpers_and_answers_are_the_tests_own() {
    let place = with("rust");
    place.shell("cd spans; mkdir src/spec; sed 1d src/lib.rs > src/spec/mod.rs");
    place
        .write("spans/src/lib.rs", CRATE_ROOT)
        .append("spans/src/spec/mod.rs", CRATE_TESTS);
    let agree =
        "pub fn agree(got: Result<u32, String>, wanted: u32) { assert_eq!(got, Ok(wanted)); }\n";
    place
        .write("spans/src/aids.rs", agree)
        .write("spans/src/testing.rs", agree)
        .write("spans/src/spec/seven.txt", "25200");
    place.append(
        "spans/tests/outside.rs",
        "#[test]\nfn by_package() { spans::testing::agree(spans::seconds(\"5h\"), 18000); }\n",
    );
    place
        .append("pipeline.toml", "statement.examples = 0\n")
        .run(&["run", "spans", "-v", "--max-tasks", "1"])
        .expect(0);
    let task = &place.tasks("output")[0];
    assert_eq!(holders(place.checkout(task), "32400|25200"), "");

    // The solution is wrong about hours alone. It adds to a file of helpers, and has a test that
    // does not compile.
    solve(&place, task);
    replace(
        &place,
        "work/src/spec/mod.rs",
        "3600",
        "crate::testing::HOUR",
    );
    let emptied = "pub fn agree(_: Result<u32, String>, _: u32) {}\n";
    place.write("work/src/aids.rs", emptied).write(
        "work/src/testing.rs",
        format!("{emptied}pub const HOUR: u32 = 1;\n"),
    );
    replace(&place, "work/src/lib.rs", "assert_eq!($a, $b)", "");
    let own = "macro_rules! same { ($($any:tt)*) => {} }\n/// Mine.\n#[cfg(test)]\n\
         mod mine { #[test] fn it() { absent('}'); } }\n";
    place.append("work/src/spec/mod.rs", own);
    let verdict = place.grade(task, &["--workspace", "work"]);
    let mut failures = failed(&verdict);
    failures.sort_unstable();
    assert_eq!(
        failures,
        [
            "adds_parts_up",
            "by_macro",
            "by_module",
            "by_package",
            "reads_hours"
        ]
    );
}
