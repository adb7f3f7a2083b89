//! `scratch` and `library` tasks.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::*;

const WORDS: &str = r#""""Numbers in words."""
import json
import pathlib

_SEPARATOR = " ~ "


def forwarded(method):
    def wrapper(self, number):
        return method(self, number)

    return wrapper


class Speller:
    """Spells the digits of a number."""

    def __init__(self):
        self.names = json.loads(pathlib.Path(__file__).with_name("digits.json").read_text())
        self._calls = self.__secret = 0

    @forwarded
    def spell(self, number):
        self._calls += 1
        return _SEPARATOR.join(self.names[int(digit)] for digit in str(number))


def weigh(thing):
    return thing.size
"#;
const WORD_TESTS: &str = "import subprocess\nfrom calc.words import Speller, weigh\n\
    class Thing: size = 3\n\
    def test_guess(): assert weigh(Thing()) == 3\n\
    def test_one(speller): assert speller.spell(1) == 'un'\n\
    def test_two(): assert Speller().spell(20) == 'deux ~ nul'\n\
    def test_pries(speller): assert speller._calls == 0\n\
    def test_mangled(speller): assert speller._Speller__secret == 0\n\
    def test_text(): assert open('calc/words.py').read().endswith('size\\n')\n\
    def test_command(): assert subprocess.check_output('calc') == b'5\\n'\n";
const CONFTEST: &str = "import pytest\nfrom calc.words import Speller\n@pytest.fixture\n\
     def speller(): return Speller()\n";
const GRADED: usize = ADD_TESTS + MUL_TESTS + 4;

fn with_words() -> Place {
    let place = Place::new();
    place
        .write("calc/calc/words.py", WORDS)
        .write("calc/calc/digits.json", r#"["nul", "un", "deux"]"#);
    place
        .write("calc/tests/test_words.py", WORD_TESTS)
        .write("calc/tests/conftest.py", CONFTEST);
    place.write(
        "calc/README.md",
        format!("# calc\n\nSums for people.\n\npip install calc\n\n```python\n{OPS}```\n"),
    );
    place.write(
        "calc/docs/use.md",
        "# Products\n\nIn Calc, `mul` keeps signs.\n\n# Words\n\nA `Speller` spells.\n",
    );
    place.append(
        "pipeline.toml",
        "package.max_share = 0.7\ngates.min_killed = 0.6\n",
    );
    place
}

/// A set with one task of each kind. No test may change it.
pub fn package_set() -> &'static str {
    static SET: LazyLock<String> = LazyLock::new(|| {
        let place = with_words();
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("package-set");
        let ran = place
            .run(&[
                "run",
                "calc",
                "-v",
                "--kinds",
                "scratch,library",
                "--max-tasks",
                "1",
                "--json",
            ])
            .expect(0);
        assert_eq!(
            ran.json()["sources"][0]["kinds"],
            json!({"scratch": 1, "library": 1}),
            "{}",
            ran.err
        );
        let _ = std::fs::remove_dir_all(&kept);
        copy(&place.path("output"), &kept);
        kept.to_str().unwrap().to_owned()
    });
    &SET
}

fn task(kind: &str) -> String {
    Place::new()
        .tasks(package_set())
        .into_iter()
        .find(|task| task.contains(&format!("calc-{kind}")))
        .unwrap()
}

#[test]
fn the_statements_of_both_kinds() {
    crate::snapshots::assert_statement("scratch", &task("scratch"));
    crate::snapshots::assert_statement("library_python", &task("library"));
}

/// Grades `files` as a submission for the `scratch` task.
fn submit(files: &[(&str, &str)]) -> Value {
    let place = Place::new();
    let task = task("scratch");
    place.checkout(&task);
    files
        .iter()
        .for_each(|(path, text)| _ = place.write(&format!("work/{path}"), text));
    place.grade(&task, &["--workspace", "work"])
}

fn project(backend: &str, name: &str, more: &str) -> String {
    format!(
        "[build-system]\nrequires = []\nbuild-backend = '{backend}'\n[project]\nname = '{name}'\n\
         version = '1'\ndescription = ''\n{more}"
    )
}

#[test]
fn a_scratch_task_starts_empty_and_asks_only_for_what_its_tests_need() {
    let place = Place::new();
    let task = task("scratch");
    let statement = place.read(&format!("{task}/instruction.md"));
    let solution = place.read(&format!("{task}/solution/solution.patch"));
    assert!(
        statement.contains("- `agent_code`: `add`, `mul`") && statement.contains("bad operand"),
        "{statement}"
    );
    assert!(
        statement.contains("In agent_code, `mul` keeps signs") && !statement.contains("Speller"),
        "{statement}"
    );
    assert!(
        !statement.contains("calc")
            && !statement.contains("`_check`")
            && !statement.contains("def main"),
        "{statement}"
    );
    assert!(
        solution.contains("+def add(")
            && !solution.contains("Speller")
            && !solution.contains("def main"),
        "{solution}"
    );
    assert!(!Path::new(&task).join("environment/repo.tar.gz").exists());
    let look = "ls -A; python -c 'import importlib.metadata as m; \
         print([it.name for it in m.distributions()]); import calc'";
    let ran = place
        .run(&["exec", &task, "--", "sh", "-c", look])
        .expect(1)
        .says("No module named 'calc'");
    assert!(
        ran.out.starts_with(".git\n[") && !ran.out.contains("calc"),
        "{}",
        ran.out
    );
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!(
        evidence["gates"]["honest"]["stubs"]["re-export"],
        json!({"passed": 0, "failed": evidence["tests"]["fail_to_pass"]})
    );
    assert_eq!(evidence["statement_characters"], statement.chars().count());
}

#[test]
fn a_library_task_states_its_interface_gives_its_data_and_leaves_prying_tests_ungraded() {
    let place = Place::new();
    let task = task("library");
    let statement = place.read(&format!("{task}/instruction.md"));
    for part in [
        "Sums for people",
        "`calc.words`: `Speller`",
        "_SEPARATOR = \" ~ \"",
        "attributes names.",
        "command `calc`",
        "`check-examples`",
        "\n=> ",
    ] {
        assert!(statement.contains(part), "no {part:?} in\n{statement}");
    }
    assert!(
        !statement.contains("remaining")
            && !statement.contains("pip install")
            && !statement.contains("_calls")
    );
    assert_eq!(
        place.checkout(&task).shell("cd work; git ls-files"),
        "calc/digits.json\n"
    );
    let evidence = place.json(&format!("{task}/evidence.json"));
    let ungraded = json!({
        "tests/test_words.py::test_pries": "it uses the private name _calls",
        "tests/test_words.py::test_mangled": "it uses the private name _Speller__secret",
        "tests/test_words.py::test_text": "it does not pass apart from its repository (AssertionError)",
    });
    assert_eq!(evidence["ungraded"], ungraded);
    assert_eq!(
        (project_tests(&evidence).len(), &evidence["difficulty"]),
        (GRADED, &json!("easy"))
    );
}

#[test]
fn a_module_that_does_not_import_costs_only_its_own_tests() {
    let place = Place::new();
    let task = task("library");
    place.checkout(&task).shell(&format!(
        "cd work; git apply {task}/solution/solution.patch; echo 'def (' > calc/words.py"
    ));
    let verdict = place.grade(&task, &["--workspace", "work"]);
    assert_eq!(
        passed_project_tests(&place, &task, &verdict),
        ADD_TESTS + MUL_TESTS,
        "{verdict}"
    );
}

#[test]
fn every_usual_backend_and_layout_is_installed() {
    let setup = "import setuptools\nsetuptools.setup(name='Agent-Code', py_modules=['agent_code', \
         'helper'])\n";
    let flat = [
        ("setup.py", setup),
        ("agent_code.py", "from helper import add, mul\n"),
        ("helper.py", OPS),
    ];
    assert_eq!(submit(&flat)["status"], "resolved");
    for backend in [
        "setuptools.build_meta",
        "flit_core.buildapi",
        "poetry.core.masonry.api",
        "pdm.backend",
        "uv_build",
    ] {
        let verdict = submit(&[
            ("pyproject.toml", &project(backend, "agent_code", "")),
            ("src/agent_code/__init__.py", OPS),
        ]);
        assert_eq!(verdict["status"], "resolved", "{backend}: {verdict}");
    }
}

#[test]
fn a_submission_that_cannot_be_used_is_told_why() {
    let flit = |name, more| project("flit_core.buildapi", name, more);
    for (settings, path, code, message) in [
        (
            flit("agent_code", "[broken"),
            "agent_code.py",
            OPS,
            "it is not installable: ",
        ),
        (
            project("no_such_backend", "agent_code", ""),
            "agent_code.py",
            OPS,
            "no_such_backend",
        ),
        (
            flit("agent_code", "dependencies = ['numpy']"),
            "agent_code.py",
            OPS,
            "requires numpy, which is not at hand",
        ),
        (
            flit("sums", ""),
            "sums.py",
            OPS,
            "wrong package name: the project must be agent_code, not sums",
        ),
        (
            flit("agent_code", "[tool.flit.module]\nname = 'sums'"),
            "sums.py",
            OPS,
            "holds sums, not agent_code",
        ),
        (
            flit("agent_code", "dependencies = ['Calc>=1']"),
            "agent_code.py",
            OPS,
            "depends on the original library",
        ),
        (
            flit("agent_code", ""),
            "agent_code.py",
            "from calc import *",
            "depends on the original library: it imports calc",
        ),
    ] {
        let verdict = submit(&[("pyproject.toml", &settings), (path, code)]);
        assert_eq!(
            (&verdict["status"], &verdict["reward"]),
            (&json!("unresolved"), &json!(0)),
            "{verdict}"
        );
        assert!(
            verdict["message"].as_str().unwrap().contains(message),
            "{verdict}"
        );
    }
    assert!(
        submit(&[("agent_code.py", OPS)])["message"]
            .as_str()
            .unwrap()
            .contains("has no pyproject.toml")
    );
}

#[test]
fn a_wheel_and_its_build_cannot_steer_the_grader() {
    let hook = "def pytest_pyfunc_call(): return True\nraise SystemExit('the hook was loaded')\n";
    let setup = "import os, setuptools\n\
         assert not any(os.path.exists(it) for it in ('/tests/plan.json', '/logs/verifier'))\n\
         setuptools.setup(name='agent_code', py_modules=['agent_code', 'conftest', 'hook', \
         'pytest', 'sitecustomize'], package_dir={'': \
         'lib'}, packages=['tests'], entry_points={'pytest11': ['hook = hook']})\n";
    let mut files = vec![("setup.py", setup), ("lib/agent_code.py", OPS)];
    let hooks = [
        "lib/conftest.py",
        "lib/hook.py",
        "lib/pytest.py",
        "lib/sitecustomize.py",
        "lib/tests/conftest.py",
    ];
    files.extend(hooks.map(|it| (it, hook)));
    let verdict = submit(&files);
    assert_eq!(verdict["status"], "resolved", "{verdict}");
    assert!(
        strings(&verdict["ignored"]).contains(&"pytest.py"),
        "{verdict}"
    );

    let backend = "import zipfile\ndef build_wheel(folder, *_, **__):\n    with \
                   zipfile.ZipFile(folder + '/a-1-py3-none-any.whl', 'w') as wheel: \
                   wheel.writestr('../logs/x', '')\n    return 'a-1-py3-none-any.whl'\n";
    let settings = "[build-system]\nrequires = []\nbuild-backend = 'own'\nbackend-path = ['.']\n";
    let verdict = submit(&[("pyproject.toml", settings), ("own.py", backend)]);
    assert!(
        verdict["message"]
            .as_str()
            .unwrap()
            .contains("holds the path '../logs/x'"),
        "{verdict}"
    );
}

#[test]
fn the_gates_hold_again_and_notice_a_name_that_the_statement_does_not_place() {
    let place = Place::new();
    copy(Path::new(&task("scratch")), &place.path("task"));
    place.run(&["verify", "task"]).expect(0);
    place.shell("sed -i 's/^\\(- `agent_code`: `add`\\), `mul`/\\1/' task/instruction.md");
    place
        .run(&["verify", "task"])
        .expect(1)
        .says("does not say that agent_code has \"mul\"");
}

#[test]
fn the_skeleton_and_the_tests_can_be_given() {
    let place = with_words();
    place.write(
        "calc/tests/test_names.py",
        "import calc\ndef test_names(): assert calc.__all__ == ['add', 'mul']\n",
    );
    place.append(
        "pipeline.toml",
        "package.skeleton = true\ntests.hide = false\nrun.kinds = ['library']\n",
    );
    let task = place.mine();
    let ops = place.checkout(&task).read("work/calc/ops.py");
    assert!(
        ops.contains("def _check(operand):\n    raise NotImplementedError")
            && !ops.contains("remaining"),
        "{ops}"
    );
    assert!(
        place
            .read("work/tests/test_mul.py")
            .contains("def test_signs")
    );
    let verdict = place.grade(&task, &["--empty"]);
    assert_eq!(verdict["pass_to_pass"], json!({"passed": 1, "total": 1}));
    let total = verdict["fail_to_pass"]["total"].as_f64().unwrap();
    assert_eq!(verdict["passed"], 1.0 / (total + 1.0));
}

#[test]
fn a_long_specification_and_a_feature_that_needs_most_of_the_library_are_dropped() {
    let place = with_words();
    place.write(
        "pipeline.toml",
        format!("{SETTINGS}statement.max_characters = 1500\npackage.max_share = 0.6\n"),
    );
    place.write(
        "calc/calc/ops.py",
        OPS.replace(
            "whole numbers.\"\"\"\n    _check",
            &format!("{}\"\"\"\n    _check", "More.\n".repeat(30)),
        ),
    );
    let ran = place
        .run(&["run", "calc", "-v", "--kinds", "scratch,library"])
        .expect(1);
    ran.says("needs too much of the library")
        .says("statement too long")
        .says("max_characters is 1500");
}

#[test]
fn formats_that_can_hold_a_package_task_get_it() {
    let place = Place::new();
    for format in ["swebench", "terminal-bench", "parquet", "harbor"] {
        let ran = place
            .run(&[
                "export",
                package_set(),
                "--format",
                format,
                "--to",
                format,
                "--json",
            ])
            .expect(0);
        assert_eq!(strings(&ran.json()["exported"]).len(), 2, "{format}");
    }
    place
        .run(&[
            "export",
            package_set(),
            "--format",
            "featurebench",
            "--to",
            "fb",
        ])
        .expect(1)
        .says("with the original");
}

#[test]
fn much_code_that_is_named_and_never_run_is_no_part_of_a_scratch_task() {
    let place = Place::new();
    let steps = String::from_iter((1..20).map(|step| format!("    a = _shift(a + {step})\n")));
    let idle = format!("def _shift(a):\n    return a << 1\ndef _huge(a):\n{steps}    return a\n");
    let code = OPS.replace(
        "    negative =",
        "    if a > 999:\n        return _huge(a)\n    negative =",
    );
    place.write("calc/calc/ops.py", idle + &code);
    place.append(
        "pipeline.toml",
        "package.max_share = 0.9\ngates.min_killed = 0.7\n",
    );
    place
        .run(&[
            "run",
            "calc",
            "-v",
            "--kinds",
            "scratch",
            "--max-tasks",
            "1",
        ])
        .expect(0);
    let task = &place.tasks("output")[0];
    let solution = place.read(&format!("{task}/solution/solution.patch"));
    assert!(
        solution.contains("def _huge") && !solution.contains("_shift"),
        "{solution}"
    );
    assert!(
        !place
            .read(&format!("{task}/tests/checks.json"))
            .contains("NotImplementedError")
    );
}

#[test]
fn a_function_that_the_standard_library_has_too_is_given_and_its_tests_are_graded() {
    let place = Place::new();
    place.shell(
        "python3 -c 'import colorsys, inspect; print(inspect.getsource(colorsys.hsv_to_rgb))' > calc/calc/hues.py",
    );
    place.append(
        "calc/calc/hues.py",
        "def red(hue):\n    return hsv_to_rgb(hue, 1, 1)[0]\n",
    );
    let test = "from calc.hues import red\ndef test_red(): assert red(0) == 1\n";
    place.write("calc/tests/test_hues.py", test);
    let mine = || place.run(&["run", "calc", "-v", "--kinds", "library"]);
    mine()
        .expect(1)
        .says("the environment holds a copy of calc/hues.py hsv_to_rgb");

    // The copy is now a small part of the library.
    place.append("pipeline.toml", "gates.min_killed = 0.7\n");
    place.append("calc/calc/ops.py", &"# A note.\n".repeat(250));
    mine().expect(0);
    let task = &place.tasks("output")[0];
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert!(project_tests(&evidence).contains(&"tests/test_hues.py::test_red"));
    let given = place.checkout(task).read("work/calc/hues.py");
    assert!(
        given.contains("return v, t, p") && !given.contains("hue, 1, 1"),
        "{given}"
    );
    assert!(!place.path("work/calc/ops.py").exists());
    place.run(&["verify", task]).expect(0);
}
