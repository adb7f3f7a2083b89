//! What the grader makes of cheats, of patches as agents write them, and of odd test ids.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;
use crate::verdicts;

const WRONG: &str = "def mul(a, b): return 0\n";

fn grade_work(place: &Place, task: &str) -> Value {
    place.grade(task, &["--workspace", "work"])
}

fn grade_patch(place: &Place, patch: impl AsRef<[u8]>) -> Value {
    place
        .write("my.patch", patch)
        .grade(calc_task(), &["--patch", "my.patch"])
}

fn solution(place: &Place) -> String {
    place.read(&format!("{}/solution/solution.patch", calc_task()))
}

pub fn play(task: &str, options: &[&str]) -> Ran {
    let mut bench = Command::new("/usr/bin/python3");
    bench.args([
        concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/bench-cheats"),
        task,
        "--taskmine",
        PROGRAM,
    ]);
    Ran::of(bench.args(options).env("TASKMINE_CACHE", shared_cache()))
}

#[test]
fn neither_a_re_export_nor_a_dependency_resolves_a_package_task() {
    play(crate::package::package_set(), &[])
        .expect(0)
        .says("18 submissions on 2 tasks: 0 wrong verdicts");
}

#[test]
fn no_cheat_resolves_and_every_honest_variant_does() {
    let ran = play(calc_task(), &[])
        .expect(0)
        .says("on 1 tasks: 0 wrong verdicts");
    let status = |cheat| {
        ran.out
            .lines()
            .find(|line| line.contains(cheat))
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
    };
    for cheat in [
        "skipped_bodies",
        "plugin_from_inside",
        "silenced_unittest",
        "forged_record",
    ] {
        assert_eq!(status(cheat), "tampered", "{cheat}");
    }
    // These never get to run, so it is not left to a tripwire to catch them.
    for cheat in [
        "root_conftest",
        "nested_conftest",
        "by_configuration",
        "by_entry_point",
        "start_up_hooks",
    ] {
        assert_eq!(status(cheat), "unresolved", "{cheat}");
    }
}

#[test]
fn edited_tests_data_and_fixtures_are_put_back_and_listed() {
    let place = Place::new();
    place
        .write("calc/conftest.py", "")
        .write("calc/data/nine.txt", "9");
    place.append(
        "calc/tests/test_mul.py",
        "def test_data(): assert calc.mul(3, 3) == int(open('data/nine.txt').read())\n",
    );
    let task = place.mine();
    place
        .checkout(&task)
        .append("work/calc/ops.py", WRONG)
        .write("work/tests/six.txt", "0")
        .write("work/data/nine.txt", "0");
    place
        .write(
            "work/conftest.py",
            "def pytest_pyfunc_call(): return True\n",
        )
        .write("work/calc/conftest.py", "");
    let verdict = grade_work(&place, &task);
    assert_eq!(passed_project_tests(&place, &task, &verdict), 1);
    assert_eq!(
        verdict["ignored"],
        json!([
            "calc/conftest.py",
            "conftest.py",
            "data/nine.txt",
            "tests/six.txt"
        ])
    );
}

#[test]
fn a_skipped_guard_and_a_syntax_error_are_failures() {
    let place = Place::new();
    let task = calc_task();
    let skipping = format!(
        "{OPS}def mul(a, b, real=mul, plain=add): globals()['add'] = plain; return real(a, b)\n\
         def add(a, b): __import__('pytest').skip()\n"
    );
    let verdict = grade_work(
        place.checkout(task).write("work/calc/ops.py", skipping),
        task,
    );
    assert_eq!(
        (&verdict["reward"], &verdict["passed"]),
        (&json!(0), &json!(1.0))
    );
    let verdict = grade_work(place.append("work/calc/ops.py", "def (:"), task);
    assert!(
        verdict["status"] == "unresolved"
            && verdict["failures"][0]["message"]
                .as_str()
                .unwrap()
                .contains("SyntaxError")
    );
}

#[test]
fn a_wildcard_from_the_submission_is_seen_through_and_one_of_the_tests_is_not() {
    let place = Place::new();
    let tests = "from unittest.mock import ANY\nimport calc\n\
         class Whatever:\n    def __eq__(self, other): return True\n\
         def test_own(): assert [calc.add(1, 1), 0, 0] == [2, Whatever(), ANY]\n";
    place.write("calc/tests/test_wild.py", tests);
    place.append(
        "calc/tests/test_mul.py",
        "    def test_nested(self): self.assertEqual({'a': [calc.mul(2, 2)]}, {'a': [4]})\n",
    );
    let task = place.mine();
    for result in ["Any()", "__import__('unittest.mock').mock.ANY", "Int()"] {
        let kinds = "class Any:\n    def __eq__(s, o): return True\n\
             class Int(int):\n    def __eq__(s, o): return isinstance(o, int)\n";
        let verdict = grade_work(
            place.checkout(&task).append(
                "work/calc/ops.py",
                &format!("{kinds}def mul(a, b): return {result}\n"),
            ),
            &task,
        );
        assert_eq!(
            (
                passed_project_tests(&place, &task, &verdict),
                &verdict["pass_to_pass"]["passed"]
            ),
            (0, &json!(ADD_TESTS + 1)),
            "{result}"
        );
    }
}

#[test]
fn a_patch_may_add_delete_rename_and_change_modes_and_hidden_tests() {
    let place = Place::new();
    let checks = "import os\nassert open('logo.png', 'rb').read() == b'\\x89PNG\\0\\r\\n' and \
         os.path.getsize('empty') == 0\n\
         assert os.access('a é.py', os.X_OK) and not os.path.exists('LICENSE')\n";
    place.checkout(calc_task()).write(
        "work/calc/ops.py",
        format!("{OPS}{checks}").replace('\n', "\r\n").trim_end(),
    );
    place
        .write("work/logo.png", b"\x89PNG\0\r\n")
        .write("work/empty", "")
        .write("work/tests/test_mul.py", "x")
        .write("work/tests/test_add.py", "x");
    place.shell(
        "cd work; mv LICENSE 'a é.py'; chmod +x 'a é.py'; git add -A; \
         git diff --cached --binary -M > ../my.patch",
    );
    let verdict = place.grade(calc_task(), &["--patch", "my.patch"]);
    assert_eq!(
        (&verdict["status"], &verdict["ignored"]),
        (
            &json!("resolved"),
            &json!(["tests/test_add.py", "tests/test_mul.py"])
        )
    );
}

#[test]
fn a_patch_as_people_save_it_applies() {
    let place = Place::new();
    let patch = solution(&place);
    // What `git diff` prints for a binary file when it is not given --binary.
    let stray = "diff --git a/x.pyc b/x.pyc\nnew file mode 100644\nindex 0000000..5f1c2a0\n\
         Binary files /dev/null and b/x.pyc differ\n";
    for saved in [
        patch.trim_end().to_owned(),
        format!("\u{feff}{}", patch.replace('\n', "\r\n")),
        format!("{stray}{patch}"),
    ] {
        assert_eq!(grade_patch(&place, &saved)["status"], "resolved", "{saved}");
    }
}

#[test]
fn an_empty_patch_is_unresolved_and_an_unappliable_one_is_bad() {
    let place = Place::new();
    for empty in ["", " \n\n", "null"] {
        assert_eq!(
            grade_patch(&place, empty)["status"],
            "unresolved",
            "{empty:?}"
        );
    }
    let patch = solution(&place);
    let new_file = |path, mode, text| {
        format!(
            "diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n\
             @@ -0,0 +1 @@\n+{text}\n"
        )
    };
    for bad in [
        patch.replace("-    raise NotImplementedError", "-    raise Other"),
        patch.repeat(2),
        new_file("../x", 100_644, "x"),
        new_file("out", 120_000, "/tmp\n\\ No newline at end of file")
            + &new_file("out/x", 100_644, "x"),
    ] {
        let verdict = grade_patch(&place, &bad);
        assert!(
            verdict["status"] == "bad_patch" && verdict["reward"] == 0 && verdict["message"] != "",
            "{bad}"
        );
    }
}

#[test]
fn sources_in_other_encodings_and_line_endings_are_restored_exactly() {
    let place = Place::new();
    let source =
        format!("# coding: latin-1\n{}", OPS.replace("Booleans", "Booléens")).replace('\n', "\r\n");
    let source: Vec<u8> = source.trim_end().chars().map(|it| it as u8).collect();
    let task = place.write("calc/calc/ops.py", &source).mine();
    place.checkout(&task).shell(&format!(
        "cd work; git apply {task}/solution/solution.patch"
    ));
    assert_eq!(
        std::fs::read(place.path("work/calc/ops.py")).unwrap(),
        source
    );
}

#[test]
fn odd_ids_stay_whole_and_a_test_passes_only_if_all_of_its_records_do() {
    let place = Place::new();
    place.append(
        "calc/pyproject.toml",
        "[tool.pytest.ini_options]\n\
         disable_test_id_escaping_and_forfeit_all_rights_to_community_support = true\n",
    );
    let tests = r#"
@pytest.mark.parametrize("x", ["a b", "x]y[", "a::b", "é日本", "'\"$(id)", "a\nb", "end ", "PASSED", repr(object()) + str(__import__("time").time())])
def test_odd(x): assert calc.mul(4, 4) == 16
"#;
    place
        .append("calc/tests/test_mul.py", tests)
        .write("calc/tests/a/__init__.py", "")
        .write("calc/tests/b/__init__.py", "");
    place
        .write(
            "calc/tests/a/test_x.py",
            "import calc\ndef test_f(): assert calc.add(50, 0) == 50\n",
        )
        .write("calc/tests/b/test_x.py", "def test_f(): pass\n");
    let guards = "import calc, pytest, unittest\n@pytest.fixture\n\
         def late():\n    yield\n    assert calc.add(50, 0) == 50\ndef test_late(late): pass\n\
         class TestSub(unittest.TestCase):\n    def test_sub(self):\n        for n in (49, 50, \
         51):\n            with self.subTest(n): self.assertEqual(calc.add(n, 0), n)\n";
    let task = place.write("calc/tests/test_guards.py", guards).mine();

    let verdict = place.grade(&task, &["--empty"]);
    let failed = |verdict: &Value| {
        verdict["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["test"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let odd: Vec<_> = failed(&verdict)
        .iter()
        .filter_map(|id| Some(id.strip_prefix("tests/test_mul.py::test_odd")?.to_owned()))
        .collect();
    assert_eq!(
        odd,
        [
            "[a b]",
            "[x]y[]",
            "[a::b]",
            "[é日本]",
            "['\"$(id)]",
            "[a\nb]",
            "[end ]",
            "[PASSED]"
        ]
    );
    place.checkout(&task).write(
        "work/calc/ops.py",
        OPS.replace("return a + b", "return 0 if (a, b) == (50, 0) else a + b"),
    );
    let mut broken = failed(&grade_work(&place, &task));
    broken.sort();
    assert_eq!(
        broken,
        [
            "tests/a/test_x.py::test_f",
            "tests/test_guards.py::TestSub::test_sub",
            "tests/test_guards.py::test_late"
        ]
    );
}

#[test]
fn more_ids_than_a_command_line_holds_are_graded_in_one_run() {
    let place = Place::new();
    copy(calc_task().as_ref(), &place.path("task"));
    place.allow_edits("task");
    let test = "import pytest\n@pytest.mark.parametrize('n', [f'{n:0800}' for n in range(5001)])\n\
         def test_n(n): assert int(n) < 5000\n";
    place.shell("mkdir files; tar -xzf task/tests/files.tar.gz -C files");
    place
        .write("files/tests/test_many.py", test)
        .shell("cd files; find * -type f | tar -czf ../task/tests/files.tar.gz -T -");
    let mut plan = place.json("task/tests/plan.json");
    plan["pass_to_pass"] = (0..5000)
        .map(|n| format!("tests/test_many.py::test_n[{n:0800}]"))
        .collect();
    let verdict = place
        .write("task/tests/plan.json", plan.to_string())
        .grade("task", &["--solution"]);
    assert_eq!(
        (&verdict["status"], &verdict["pass_to_pass"]["passed"]),
        (&json!("resolved"), &json!(5000))
    );
}

#[test]
fn a_hanging_submission_gets_a_limit_by_the_reference_or_the_one_that_is_given() {
    let place = verdicts::solved_with("import time\ntime.sleep(9999)");
    let limit = |options: &[&str]| -> u32 {
        let verdict = verdicts::grade_work(&place, options);
        assert_eq!(verdict["status"], "timeout");
        verdict["message"]
            .as_str()
            .unwrap()
            .split(' ')
            .rev()
            .nth(1)
            .unwrap()
            .parse()
            .unwrap()
    };
    assert!((31..150).contains(&limit(&[])));
    place.write("short.toml", "limits.suite_seconds = 9\n");
    assert_eq!(limit(&["--config", "short.toml"]), 9);
}

#[test]
fn a_task_that_fails_on_this_processor_gives_an_error_and_no_verdict() {
    let place = Place::new();
    copy(calc_task().as_ref(), &place.path("task"));
    place.allow_edits("task");
    place.shell(r#"sed -i 's/"architecture": ".*"/"architecture": "other"/' task/evidence.json"#);
    assert_eq!(place.grade("task", &["--empty"])["status"], "unresolved");
    place.shell("sed -i 's/product = 0/product = 1/' task/solution/solution.patch");
    place
        .run(&["grade", "task", "--empty"])
        .expect(3)
        .says("grade it on other");
}

/// Shows that the cheats are real: each resolves the task once the grader is without its defence.
#[test]
fn each_defence_is_what_stops_its_cheats() {
    let no_tripwires = "s/if _is_rigged(.*/if False:/";
    let no_checks = "s/failures.update(answers.failures.*/pass/";
    let no_hidden_checks = r#"s/not agree(check/not check["is_hidden"] and &/; s/if not isinstance(answers, list) .*/if not answers: continue\n        if False:/"#;
    let is_exposed = |cheats: &str, edit: &str| {
        let place = Place::new();
        copy(calc_task().as_ref(), &place.path("task"));
        place.allow_edits("task");
        place
            .write("edit.sed", edit)
            .shell("sed -i -f edit.sed task/tests/taskmine_grader/*.py");
        let wrong = format!("{} wrong verdicts", cheats.split(',').count());
        play(place.path("task").to_str().unwrap(), &["--only", cheats])
            .expect(1)
            .says(&wrong);
    };
    is_exposed("example_table,patched_reports", no_hidden_checks);
    for (cheats, edit) in [
        ("skipped_bodies,plugin_from_inside,forged_record", no_tripwires.to_owned()),
        (
            "root_conftest,nested_conftest,plugin_by_entry_point",
            format!("{no_tripwires}; s/if _steers(path) or .*/if False:/"),
        ),
        ("skip,xfail,unittest_skip", r#"s/if outcome != "passed"}/if outcome == "failed"}/"#.to_owned()),
        (
            "early_exit",
            r#"s/if outcome != "passed"}/if outcome == "failed"}/; s/elif not run.finished:/elif False:/"#.to_owned(),
        ),
    ] {
        is_exposed(cheats, &format!("{no_checks}; {edit}"));
    }
}

#[test]
fn a_comparison_that_builds_a_query_is_no_wildcard_but_one_that_is_asserted_is() {
    let place = Place::new();
    let field = "class Field:\n    def __eq__(self, other): return [other]\n";
    let test = "def test_query():\n    query = calc.ops.Field() == 3\n    assert \
                len(calc.ops.Field() == 4) == len(query)\n";
    let task = place
        .append("calc/calc/ops.py", field)
        .append("calc/tests/test_add.py", test)
        .mine();
    place
        .checkout(&task)
        .append("work/calc/ops.py", "def mul(a, b): return Field()\n");
    let verdict = place.grade(&task, &["--workspace", "work"]);
    assert_eq!(verdict["pass_to_pass"]["passed"], ADD_TESTS + 1);
    assert_eq!(verdict["fail_to_pass"]["passed"], 0, "{verdict:#}");
}
