//! What `run` makes of a repository.

use std::path::Path;

use serde_json::json;

use crate::support::*;

/// The functions of `ops.py` with another method for `mul`, so that neither is a copy of the other.
fn other_ops() -> String {
    let (start, _) = OPS.split_once("    negative = b < 0\n").unwrap();
    let method = "    total = 0\n    for _ in range(abs(b)):\n        total += a\n    if b < \
                  0:\n        return -total\n    return total\n";
    format!("{start}{method}")
}

#[test]
fn a_task_hides_the_feature_and_its_tests_and_states_the_interface() {
    let place = Place::new();
    let task = calc_task();
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert!(
        project_tests(&evidence)
            .iter()
            .all(|id| id.starts_with("tests/test_mul.py::"))
    );
    let checks =
        [true, false].map(|is_hidden| crate::checks::checks(&place, task, is_hidden).len());
    let checks = checks[0] + checks[1];
    assert_eq!(
        evidence["tests"],
        json!({"fail_to_pass": MUL_TESTS + checks, "hidden": MUL_TESTS, "checks": checks, "pass_to_pass": ADD_TESTS})
    );
    assert_eq!(
        (&evidence["source"]["spec"], &evidence["source"]["license"]),
        (&json!("local:calc"), &json!("MIT"))
    );
    assert_eq!(
        evidence["solution"],
        json!({"files": 1, "lines": 16, "depth": 2})
    );
    assert!(
        place
            .read(&format!("{task}/NOTICE"))
            .contains("Permission is hereby granted")
    );

    let statement = place.read(&format!("{task}/instruction.md"));
    for wanted in [
        "from calc import mul",
        "def mul(a, b):",
        "The product of two",
        "bad operand {operand!r}",
        "show(calc.mul(1.5, 2))\n=> raises TypeError",
    ] {
        assert!(statement.contains(wanted), "no {wanted} in {statement}");
    }
    assert!(
        !statement.contains("_check")
            && !statement.contains("remaining")
            && !statement.contains("test_signs")
    );

    place.checkout(task);
    let cut = "\"\"\"Arithmetic on whole numbers.\"\"\"\n\n\ndef add(a, b):\n    return a + b\n\n\n\
         def mul(a, b):\n    \"\"\"The product of two whole numbers.\"\"\"\n    raise \
         NotImplementedError\n";
    assert_eq!(place.read("work/calc/ops.py"), cut);
    assert!(!place.path("work/tests/test_mul.py").exists());
    assert_eq!(
        place.shell("cd work; git status --short; git rev-list --all --count"),
        "1\n"
    );
    place.shell(&format!(
        "cd work; git apply {task}/solution/solution.patch"
    ));
    assert_eq!(place.read("work/calc/ops.py"), OPS);
}

#[test]
fn two_runs_give_the_same_bytes_whatever_the_jobs_the_folder_and_the_cache() {
    let mined = ["1", "8"].map(|jobs| {
        let place = Place::new();
        // Some mutants of this loop never end, which must not depend on the load either.
        let looping = OPS.replace(
            "for _ in range(remaining.bit_length())",
            "while remaining > 0",
        );
        assert_ne!(looping, OPS);
        place.write("calc/calc/ops.py", looping);
        place.write("calc/calc/twin.py", other_ops());
        place.write(
            "calc/tests/test_twin.py",
            place
                .read("calc/tests/test_mul.py")
                .replace("import calc", "import calc.twin as calc"),
        );
        place.shell("find calc -exec touch -d 2025-01-01 {} +");
        Ran::of(
            place
                .command(&["run", "calc", "--jobs", jobs])
                .env("TASKMINE_CACHE", place.path("cache")),
        )
        .expect(0);
        assert_eq!(place.tasks("output").len(), 2);
        let files = files(&place.path("output/tasks"));
        let here = place.path("").to_str().unwrap().to_owned();
        assert!(
            files
                .values()
                .all(|bytes| !String::from_utf8_lossy(bytes).contains(&here))
        );
        files
    });
    assert!(mined[0] == mined[1]);
}

#[test]
fn a_copied_task_grades_with_an_empty_cache() {
    let place = Place::new();
    copy(Path::new(calc_task()), &place.path("else where"));
    for (how, code) in [("--solution", 0), ("--empty", 1)] {
        Ran::of(
            place
                .command(&["grade", "else where", how])
                .env("TASKMINE_CACHE", place.path("cache")),
        )
        .expect(code);
    }
}

#[test]
fn a_second_run_overwrites_nothing_and_other_settings_take_another_set() {
    let place = Place::new();
    let first = place.mine();
    place.append(&format!("{first}/instruction.md"), "my note");
    assert_eq!(
        place.run(&["run", "calc", "--json"]).expect(0).json()["sources"][0]["tasks"],
        1
    );
    place.append(
        "pipeline.toml",
        "tests.hide = false\nstatement.interfaces = false\ntask.reward = 'passed'\n",
    );
    place.run(&["run", "calc"]).expect(0);
    assert!(
        place
            .read(&format!("{first}/instruction.md"))
            .ends_with("my note")
    );
    assert_eq!(place.read("output/tasks.jsonl").lines().count(), 1);

    place.run(&["run", "calc", "--out", "other"]).expect(0);
    let second = place.tasks("other").remove(0);
    assert!(
        !place
            .read(&format!("{second}/instruction.md"))
            .contains("def mul")
    );
    assert!(
        place
            .checkout(&second)
            .path("work/tests/test_mul.py")
            .exists()
    );
    place.append("work/calc/ops.py", "def mul(a, b): return a * b\n");
    let reward = place.grade(&second, &["--workspace", "work"])["reward"].as_f64();
    assert!(Some(0.0) < reward && reward < Some(1.0), "{reward:?}");
}

#[test]
fn the_oldest_and_newest_python_of_each_tracer_trace_and_grade() {
    // The other tests run on 3.12.
    for minor in [8, 11, 13] {
        let place = Place::new();
        place.append(
            "pipeline.toml",
            &format!("[sources.calc.environment]\npython = '3.{minor}'\n"),
        );
        let task = place.mine();
        assert_eq!(
            place.json(&format!("{task}/evidence.json"))["tests"]["hidden"],
            MUL_TESTS
        );
        assert!(
            place
                .read(&format!("{task}/instruction.md"))
                .contains("show(calc.mul("),
            "3.{minor}"
        );
        place
            .run(&["exec", &task, "--", "python", "-V"])
            .expect(0)
            .says(&format!("Python 3.{minor}."));
    }
}

#[test]
fn a_python_that_is_installed_below_tmp_gets_its_packages_and_time_zones() {
    let place = Place::new();
    let minor =
        place.shell("/usr/bin/python3 -c 'import sys; print(sys.version_info[1], end=str())'");
    let name = format!("python3.{minor}");
    place.shell(&format!(
        "mkdir -p py/bin py/lib py/share/zoneinfo; cp /usr/bin/{name} py/bin; \
         cp -RL /usr/lib/{name} py/lib"
    ));
    let test = "import os\ndef test_it(): assert os.path.isdir('/usr/local/share/zoneinfo')\n";
    place.write("calc/tests/test_zones.py", test).append(
        "pipeline.toml",
        &format!("environment.python = '3.{minor}'\n"),
    );
    let mut command = place.command(&["run", "calc", "--json", "--min-lines=900"]);
    command.env("PYENV_ROOT", place.path("none")).env(
        "PATH",
        format!("{}:/usr/bin:/bin", place.path("py/bin").display()),
    );
    assert_eq!(
        Ran::of(&mut command).expect(1).json()["sources"][0]["stable_tests"],
        MUL_TESTS + ADD_TESTS + 1
    );
}

#[test]
fn a_git_history_and_untracked_files_stay_out_of_the_task() {
    let place = Place::new();
    place.shell(
        "cd calc; git init -q; git add -A; git commit -qm one; git tag v1; cp calc/ops.py notes.py",
    );
    place.shell("cd calc; echo later > later.txt; git add later.txt; git commit -qm two");
    place
        .run(&[
            "run",
            &format!("file://{}@v1", place.path("calc").display()),
        ])
        .expect(0);
    place.checkout(&place.tasks("output")[0]);
    let objects = place.shell("cd work; git cat-file --batch-all-objects --batch");
    assert!(
        objects.contains("def add")
            && !objects.contains("remaining")
            && !objects.contains("test_signs")
    );
    assert!(!place.path("work/later.txt").exists());
}

#[test]
fn a_project_without_packaging_or_with_a_file_that_does_not_parse_is_mined() {
    let place = Place::new();
    place.shell(
        "cd calc; rm pyproject.toml; mkdir src; mv calc src; echo 'def (:' > src/calc/old.py",
    );
    place
        .run(&["run", "calc"])
        .expect(0)
        .says("src/calc/old.py does not parse");
}

#[test]
fn a_dependency_without_a_wheel_is_built_in_the_sandbox() {
    let place = Place::new();
    place.append(
        "pipeline.toml",
        "environment.more_requirements = ['docopt==0.6.2']\n",
    );
    place
        .run(&["exec", &place.mine(), "--", "python", "-c", "import docopt"])
        .expect(0);
}

#[test]
fn tests_that_fail_flake_hang_or_crash_on_the_original_are_set_aside_with_the_reason() {
    let place = Place::new();
    let tests = r#"
import datetime, os, shutil, time, uuid, pytest
state = []
def test_tool(): assert shutil.which("perl")
def test_fails(): assert False
def test_hangs(): time.sleep(600)
def test_crashes(): os._exit(1)
def test_seed(): assert os.environ["PYTHONHASHSEED"] == "0"
def test_zone(): assert time.timezone == 0
def test_clock(): assert datetime.date.today().year - THIS_YEAR < 2
def test_sets_up(): state.append(1); assert False
def test_leans(): assert state
@pytest.mark.parametrize("x", [str(uuid.uuid4()), __file__])
def test_id(x): pass
@pytest.mark.xfail
def test_xfail(): assert False
@pytest.mark.xfail
def test_xpass(): pass
@pytest.mark.xfail(strict=True)
def test_strict(): pass
"#;
    let this_year = place.shell("date -u +%Y");
    let tests = tests.replace("THIS_YEAR", this_year.trim());
    place
        .write("calc/tests/test_odd.py", tests)
        .append("pipeline.toml", "limits.test_seconds = 3\n");
    assert_eq!(
        place.json(&format!("{}/evidence.json", place.mine()))["tests"]["pass_to_pass"],
        ADD_TESTS
    );
    let set_aside = &place.json("output/run.json")["sources"][0]["set_aside"];
    for (test, reason) in [
        ("fails", "failed on the original"),
        ("tool", "failed on the original"),
        ("hangs", "did not end within 3 s"),
        ("crashes", "ends the test run"),
        ("seed", "another hash seed"),
        ("zone", "time zone"),
        ("clock", "clock"),
        ("leans", "failed"),
        ("id[/testbed/tests/test_odd.py]", "holds a path"),
        ("xfail", "xfailed"),
        ("xpass", "xpassed on"),
        ("strict", "xpassed-strict"),
    ] {
        let found = set_aside[format!("tests/test_odd.py::test_{test}")]
            .as_str()
            .unwrap_or_default();
        assert!(found.contains(reason), "{test}: {set_aside:#}");
    }
}

#[test]
fn the_real_run_decides_which_tests_a_cut_breaks() {
    let place = Place::new();
    let source = "import functools\nfrom .ops import mul\n@functools.lru_cache\n\
         def table(): return mul(2, 2)\ndef square(x): return mul(x, x)\n\
         def safe():\n    try: return mul(1, 1)\n    except Exception: return 1\n";
    let tests = "from calc.more import *\ndef test_first(): assert table() == 4\n\
         def test_cached(): assert table() == 4\ndef test_square(): assert square(3) == 9\n\
         def test_swallowed(): assert safe() == 1\n";
    place
        .write("calc/calc/more.py", source)
        .write("calc/tests/test_more.py", tests);
    place.append(
        "pipeline.toml",
        "tests.max_guards = 2\ncut.max_lines = 16\n",
    );
    let evidence = place.json(&format!("{}/evidence.json", place.mine()));
    let failing: Vec<_> = strings(&evidence["fail_to_pass"])
        .into_iter()
        .filter_map(|id| id.strip_prefix("tests/test_more.py::"))
        .collect();
    assert_eq!(failing, ["test_first", "test_cached", "test_square"]);
    assert_eq!(evidence["tests"]["pass_to_pass"], 2);
}

#[test]
fn every_passing_test_is_a_guard_while_all_fit_the_budget() {
    let place = Place::new();
    let far =
        "import pytest\n@pytest.mark.parametrize('n', range(6))\ndef test_far(n): assert n < 6\n";
    place.write("calc/tests/test_far.py", far);
    place.append("pipeline.toml", "tests.max_guards = 18\n");
    let evidence = place.json(&format!("{}/evidence.json", place.mine()));
    assert_eq!(evidence["tests"]["pass_to_pass"], ADD_TESTS + 6);
}

#[test]
fn a_test_that_times_the_code_is_not_graded() {
    let place = Place::new();
    let timed = "import time\ndef clock(): return time.perf_counter()\n\
                 def test_quick():\n    first = clock()\n    calc.mul(9, 9)\n    assert clock() < first + 60\n";
    place.append("calc/tests/test_mul.py", timed);
    let evidence = place.json(&format!("{}/evidence.json", place.mine()));
    let reason = &evidence["ungraded"]["tests/test_mul.py::test_quick"];
    assert_eq!(reason, "it measures how long the code takes");
}

#[test]
fn a_large_project_is_traced_part_by_part_and_without_its_slow_tests() {
    let place = Place::new();
    let slow = "@pytest.mark.slow\ndef test_slow(): assert calc.mul(1, 1) == 1\n";
    let many = "@pytest.mark.parametrize('n', range(500))\ndef test_many(n): assert calc.mul(n, 2) == 2 * n\n";
    let fatal = "import os\nos._exit(1)\ndef test_it(): pass\n";
    place
        .append("calc/tests/test_mul.py", &format!("{slow}{many}"))
        .write("calc/tests/test_aside.py", fatal)
        .append(
            "pipeline.toml",
            "cut.whole_lines = 10\ncut.max_lines = 16\n",
        );
    for name in ["one", "two"] {
        let code = format!("def {name}():\n    a = 1\n    return a\n");
        let test = format!("from calc.{name} import *\ndef test_it(): assert {name}() == 1\n");
        place.write(&format!("calc/calc/{name}.py"), code);
        place.write(&format!("calc/tests/test_{name}.py"), test);
    }
    let ran = place.run(&["run", "calc", "--kinds", "feature,library"]);
    ran.expect(0)
        .says("part 2 is calc/two.py")
        .says("raise [cut] whole_lines");

    let evidence = place.json(&format!("{}/evidence.json", place.tasks("output")[0]));
    assert_eq!(project_tests(&evidence).len(), MUL_TESTS + 24);
    assert!(!evidence.to_string().contains("test_two"));
}

#[test]
fn a_test_of_very_many_calls_hides_nothing_from_the_trace_of_the_next() {
    for minor in [11, 12] {
        let place = Place::new();
        let heavy = "import calc\ndef test_heavy():\n    for _ in range(40000): \
             calc.add(1, 1)\n    assert calc.mul(3, 3) == 9\n";
        place.write("calc/tests/test_heavy.py", heavy).append(
            "pipeline.toml",
            &format!("environment.python = '3.{minor}'\n"),
        );
        let evidence = place.json(&format!("{}/evidence.json", place.mine()));
        assert_eq!(project_tests(&evidence).len(), MUL_TESTS + 1);
    }
}

#[test]
fn a_cut_under_which_a_test_hangs_is_dropped() {
    let place = Place::new();
    let waits = "def test_waits():\n    while True:\n        try: calc.mul(1, 1); \
         break\n        except NotImplementedError: pass\n";
    place
        .append("calc/tests/test_mul.py", waits)
        .append("pipeline.toml", "limits.test_seconds = 3\n");
    place
        .run(&["run", "calc", "-v"])
        .expect(1)
        .says("stops the suite")
        .says("did not end within 3 s");
}

#[test]
fn a_function_that_runs_at_import_is_kept_and_one_that_is_only_listed_is_cut() {
    let place = Place::new();
    place.append("calc/calc/ops.py", "OPS = {'mul': mul}\n");
    place
        .run(&[
            "exec",
            &place.mine(),
            "--",
            "python",
            "-c",
            "from calc import *; mul",
        ])
        .expect(0);
    place.append("calc/calc/ops.py", "SIX = mul(2, 3)\n");
    place
        .run(&["run", "calc"])
        .expect(1)
        .says("no feature can be cut");
}

#[test]
fn code_that_a_project_has_vendored_is_not_cut() {
    let place = Place::new();
    place
        .write("calc/calc/_vendor/__init__.py", "")
        .write("calc/calc/_vendor/ops.py", OPS)
        .write("calc/calc/ops.py", "from calc._vendor.ops import *\n");
    let record = place.run(&["run", "calc", "--json"]).expect(1).json();
    assert_eq!(record["sources"][0]["stable_tests"], MUL_TESTS + ADD_TESTS);
    assert_eq!(record["sources"][0]["drops"], json!({}));
}

#[test]
fn the_parts_of_a_property_go_together_and_a_namesake_stays() {
    let place = Place::new();
    let class = "class Box:\n    @property\n    def size(self):\n        'Ten.'\n        return \
                 mul(2, 5)\n\n    @size.setter\n    def size(self, value):\n        self.untested \
                 = value\n\n\nclass Bag:\n    def size(self):\n        return 77\n";
    place.append("calc/calc/ops.py", class).append(
        "calc/tests/test_mul.py",
        "def test_box(): assert calc.ops.Box().size == 10\n",
    );
    place.append(
        "calc/tests/test_add.py",
        "def test_bag(): assert calc.ops.Bag().size() == 77\n",
    );
    place.write(
        "pipeline.toml",
        SETTINGS.replace("min_lines = 8", "min_lines = 14"),
    );
    let cut = place.checkout(&place.mine()).read("work/calc/ops.py");
    assert!(
        cut.contains("@size.setter")
            && !cut.contains("untested")
            && !cut.contains("mul(2, 5)")
            && cut.contains("return 77"),
        "{cut}"
    );
}

#[test]
fn a_plugin_that_collects_the_test_files_a_second_time_is_no_obstacle() {
    let place = Place::new();
    let linter = "import pytest\nclass Linted(pytest.File):\n    def collect(self): return []\n\
         def pytest_collect_file(file_path, parent): \
         return Linted.from_parent(parent, path=file_path)\n";
    let task = place.write("calc/conftest.py", linter).mine();
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["tests"]["hidden"],
        MUL_TESTS
    );
}

#[test]
fn a_fixture_that_multiplies_every_test_multiplies_the_tripwires() {
    let place = Place::new();
    let fixture = "import pytest\n@pytest.fixture(scope='session', autouse=True, params=['c', \
                   'py'])\ndef both(): pass\n";
    let task = place.write("calc/conftest.py", fixture).mine();
    // pytest cannot give such a fixture to the two unittest methods.
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["tests"]["hidden"],
        2 * (MUL_TESTS - 2)
    );
    let rigging = "import _pytest.python\n_pytest.python.Function.runtest = lambda self: None\n";
    place.checkout(&task).append("work/calc/ops.py", rigging);
    assert_eq!(
        place.grade(&task, &["--workspace", "work"])["status"],
        "tampered"
    );
}

#[test]
fn the_reason_why_pytest_stops_is_given_on_the_oldest_python_too() {
    let place = Place::new();
    place
        .write("calc/conftest.py", "open('absent.txt')")
        .append("pipeline.toml", "environment.python = '3.8'\n");
    place
        .run(&["run", "calc"])
        .expect(1)
        .says("pytest stops")
        .says("absent.txt");
}

#[test]
fn no_example_depends_on_chance() {
    let tests_draw = "sed -i 's/calc.mul(/__import__(\"uuid\").uuid4() and &/' \
                      calc/tests/test_mul.py";
    let solution_draws =
        "sed -i 's/_check(a)$/__import__(\"random\").random(); &/' calc/calc/ops.py";
    let has_example = |task: &str| {
        let statement = std::fs::read_to_string(format!("{task}/instruction.md")).unwrap();
        statement.contains("show(")
    };
    assert!(has_example(calc_task()));
    for change in [tests_draw, solution_draws] {
        let place = Place::new();
        place.shell(change);
        place.append("pipeline.toml", "gates.judged_outside = false\n");
        assert!(!has_example(&place.mine()), "{change}");
    }
}
