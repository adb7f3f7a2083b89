//! Variations of `calc` that do not work as they are, one for each repair rule, and layouts that
//! need none.

use serde_json::Value;

use crate::support::*;

const ALL_TESTS: usize = MUL_TESTS + ADD_TESTS;
const SETUP: &str = "from setuptools import Extension, setup\n";

/// The source's record after its baseline. No cut is that large, so mining ends there.
fn baseline(place: &Place) -> Value {
    place
        .run(&["run", "calc", "--json", "--min-lines", "1400"])
        .expect(1)
        .json()["sources"][0]
        .take()
}

#[track_caller]
fn is_repaired(place: &Place, rule: &str, passing: usize) -> Value {
    let settings = place.read("pipeline.toml");
    let without = baseline(place.append("pipeline.toml", "environment.max_repairs = 0\n"));
    assert!(
        without["passed_tests"].as_u64() < Some(passing as u64),
        "{without:#}"
    );
    let with = baseline(place.write("pipeline.toml", settings));
    let is_it = |step: &Value| step["rule"] == rule && step["helped"] == true;
    assert!(
        with["repairs"].as_array().unwrap().iter().any(is_it) && with["stable_tests"] == passing,
        "{with:#}"
    );
    with
}

fn with_test(text: &str) -> Place {
    let place = Place::new();
    place.write("calc/tests/test_more.py", text);
    place
}

fn with_setup(script: &str) -> Place {
    let place = Place::new();
    place
        .write("calc/pyproject.toml", "")
        .write("calc/setup.py", format!("{SETUP}{script}\n"));
    place
}

#[test]
fn missing_modules_are_installed_one_after_another_and_the_recipe_can_be_pasted() {
    let place = Place::new();
    place.append("calc/calc/__init__.py", "import six, idna\n");
    let record = is_repaired(&place, "missing module", ALL_TESTS);
    assert_eq!(record["repairs"].as_array().unwrap().len(), 2);
    let again = baseline(place.append("pipeline.toml", record["recipe"].as_str().unwrap()));
    assert!(
        again["repairs"] == Value::Array(Vec::new()) && again["stable_tests"] == ALL_TESTS,
        "{again:#}"
    );
}

#[test]
fn an_unknown_module_is_installed_only_if_the_project_names_it() {
    let place = with_test("import inflection\ndef test_it(): pass\n");
    assert_eq!(baseline(&place)["repairs"], Value::Array(Vec::new()));
    is_repaired(
        place.write("calc/docs/requirements.txt", "inflection\n"),
        "missing module",
        ALL_TESTS + 1,
    );
}

#[test]
fn a_module_off_the_path_is_put_on_it() {
    let place = with_test("import aids\ndef test_it(): pass\n");
    is_repaired(
        place.write("calc/tests/shared/aids.py", ""),
        "module off the import path",
        ALL_TESTS + 1,
    );
}

#[test]
fn a_missing_plugin_is_installed() {
    let place = Place::new();
    place.append(
        "pipeline.toml",
        "environment.pytest_args = ['--timeout=60']\n",
    );
    is_repaired(&place, "missing plugin", ALL_TESTS);
}

#[test]
fn a_missing_fixture_is_installed() {
    let place = with_test("def test_it(request): request.getfixturevalue('mocker')\n");
    is_repaired(&place, "missing fixture", ALL_TESTS + 1);
}

#[test]
fn async_tests_get_a_plugin() {
    is_repaired(
        &with_test("async def test_it(): pass\n"),
        "async tests",
        ALL_TESTS + 1,
    );
}

#[test]
fn a_missing_program_is_offered() {
    let place =
        with_test("import subprocess\ndef test_it(): subprocess.run(['perl', '-v'], check=True)\n");
    is_repaired(&place, "missing program", ALL_TESTS + 1);
}

#[test]
fn test_files_of_one_name_are_imported_apart() {
    let place = Place::new();
    is_repaired(
        place.write("calc/tests/other/test_add.py", "def test_it(): pass\n"),
        "test files of one name",
        ALL_TESTS + 1,
    );
}

#[test]
fn a_folder_whose_conftest_stops_pytest_is_ignored() {
    let place = Place::new();
    is_repaired(
        place.write("calc/timing/conftest.py", "def pytest_in_house(): pass\n"),
        "stray conftest",
        ALL_TESTS,
    );
}

#[test]
fn warnings_stop_being_errors() {
    let place = Place::new();
    place.append(
        "calc/calc/__init__.py",
        "import warnings; warnings.warn('old', DeprecationWarning)\n",
    );
    is_repaired(
        place.write("calc/pytest.ini", "[pytest]\nfilterwarnings = error\n"),
        "warnings as errors",
        ALL_TESTS,
    );
}

#[test]
fn unknown_options_are_dropped() {
    let place = Place::new();
    is_repaired(
        place.write("calc/pytest.ini", "[pytest]\naddopts = --in-house\n"),
        "unknown options",
        ALL_TESTS,
    );
}

#[test]
fn a_project_that_only_a_newer_pytest_imports_gets_an_older_one() {
    let place = Place::new();
    place.write(
        "pipeline.toml",
        SETTINGS.replace("2024-12-15", "2025-07-01"),
    );
    place.write("calc/pyproject.toml", "");
    place.write(
        "calc/setup.py",
        format!("{SETUP}setup(name='pygments', version='9', packages=['calc', 'pygments'])"),
    );
    place.write(
        "calc/pygments/__init__.py",
        "import sys, unittest.mock as m\n\
         for n in 'formatters formatters.terminal lexer lexers lexers.diff lexers.python \
         util'.split(): sys.modules[f'pygments.{n}'] = m.MagicMock()\n",
    );
    is_repaired(&place, "imported by pytest", ALL_TESTS);
}

#[test]
fn an_old_project_gets_an_old_python_unless_the_user_chose_one() {
    let place = Place::new();
    is_repaired(
        place.append("calc/calc/__init__.py", "import imp\n"),
        "wrong Python",
        ALL_TESTS,
    );
    let chosen = baseline(place.append("pipeline.toml", "environment.python = '3.12'\n"));
    assert!(
        chosen["passed_tests"] == 0 && chosen["repairs"] == Value::Array(Vec::new()),
        "{chosen:#}"
    );
}

#[test]
fn a_module_that_the_build_imports_is_installed_for_it() {
    let place = with_setup("import six\nsetup(name='calc', version='1', packages=['calc'])");
    is_repaired(&place, "missing build module", ALL_TESTS);
}

#[test]
fn a_build_that_lacks_a_header_is_skipped_and_its_dependencies_are_kept() {
    let place = with_setup(
        "setup(name='calc', packages=['calc'], install_requires=['inflection'], \
         ext_modules=[Extension('f', ['f.c'])])",
    );
    place.write("calc/f.c", "#include <absent.h>\n");
    place.append(
        "calc/calc/__init__.py",
        "import inflection, importlib.metadata as m; m.version('calc')\n",
    );
    is_repaired(&place, "missing header, tool or file", ALL_TESTS);
}

#[test]
fn a_dependency_that_does_not_build_is_replaced() {
    let place = Place::new();
    place.write("calc/requirements-test.txt", "markupsafe==1.0\n");
    is_repaired(&place, "dependency does not build", ALL_TESTS);
}

#[test]
fn conflicting_versions_are_freed() {
    let place = Place::new();
    place.write(
        "calc/requirements-test.txt",
        "six==1.4.1\npython-dateutil==2.9.0\n",
    );
    is_repaired(&place, "conflicting versions", ALL_TESTS);
}

#[test]
fn a_requirement_newer_than_the_source_moves_the_day() {
    let place = Place::new();
    place.write(
        "pipeline.toml",
        SETTINGS.replace("environment.date = '2024-12-15'\n", ""),
    );
    place
        .write("calc/requirements-test.txt", "six>=1.17\n")
        .shell("find calc -exec touch -d 2024-10-01 {} +");
    is_repaired(&place, "requirement newer than the source", ALL_TESTS);
}

#[test]
fn a_test_requirement_that_the_index_lacks_is_left_out() {
    let place = Place::new();
    place.write(
        "calc/requirements-test.txt",
        "taskmine-has-no-such-package\n",
    );
    is_repaired(&place, "requirement not on the index", ALL_TESTS);
}

#[test]
fn a_package_that_bundles_the_project_is_left_out_unless_the_tests_need_it() {
    let place = Place::new();
    place.write("calc/pyproject.toml", "").write(
        "calc/setup.py",
        format!("{SETUP}setup(name='calc', packages=['calc'])"),
    );
    place.append(
        "pipeline.toml",
        "environment.without_requirements = ['setuptools']\n",
    );
    place.append(
        "pipeline.toml",
        "environment.more_requirements = ['toolz==1.0.0']\n",
    );
    let copy =
        "import toolz.itertoolz as it, shutil; shutil.copy(it.__file__, '/testbed/words.py')";
    let task = place.mine();
    place
        .checkout(&task)
        .run(&[
            "exec",
            &task,
            "--workspace",
            "work",
            "--",
            "python",
            "-c",
            copy,
        ])
        .expect(0);
    place.write("calc/calc/words.py", place.read("work/words.py"));
    let step = baseline(&place)["repairs"][0].take();
    assert!(
        step["rule"] == "installed copy" && step["helped"] == true,
        "{step:#}"
    );
    let needed = baseline(place.append("calc/tests/test_add.py", "import toolz\n"));
    assert!(
        needed["repairs"][0]["helped"] == false && needed["stable_tests"] == ALL_TESTS,
        "{needed:#}"
    );
}

#[test]
fn a_project_in_a_subfolder_is_mined_with_the_versions_of_its_lock() {
    let place = Place::new();
    place.shell("cd calc; mkdir python; mv calc tests pyproject.toml python");
    place.write(
        "calc/python/poetry.lock",
        "[[package]]\nname = 'pytest'\nversion = '8.2.0'\n",
    );
    let task = place.mine();
    assert!(
        place
            .read(&format!("{task}/environment/requirements.lock"))
            .contains("pytest==8.2.0\n")
    );
    assert!(
        ["work/calc/ops.py", "work/LICENSE"]
            .iter()
            .all(|path| place.checkout(&task).path(path).exists())
    );
}

#[test]
fn a_namespace_package_with_a_c_extension_threads_and_subprocesses_is_mined() {
    let place = with_setup(
        "setup(name='calc', version='1', packages=['space.calc'], package_dir={'': 'src'},\n\
         ext_modules=[Extension('space.calc._fast', ['f.c'])])",
    );
    place.shell(
        "cd calc; mkdir -p src/space; mv calc src/space; \
         sed -i 's/^import calc/from space import calc/' tests/*.py",
    );
    let module = "#include <Python.h>\nstatic PyModuleDef m = {PyModuleDef_HEAD_INIT, \"_fast\"};\n\
        PyMODINIT_FUNC PyInit__fast(void) { return PyModule_Create(&m); }\n";
    place
        .write("calc/f.c", module)
        .append("calc/src/space/calc/__init__.py", "from . import _fast\n");
    let tests = "def test_thread():\n    from concurrent.futures import ThreadPoolExecutor as \
                 Pool\n    assert Pool().submit(calc.mul, 2, 2).result() == 4\n\
                 def test_child():\n    import subprocess, sys\n    \
                 subprocess.run([sys.executable, '-c', 'from space.calc import mul; \
                 mul(1, 1)'], check=True)\n";
    let task = place.append("calc/tests/test_mul.py", tests).mine();
    assert_eq!(
        project_tests(&place.json(&format!("{task}/evidence.json"))).len(),
        MUL_TESTS + 2
    );
}

#[test]
fn no_index_that_the_project_names_is_asked() {
    let place = Place::new();
    let foreign = crate::server::Server::start(|_| crate::server::Reply(404, vec![], "".into()));
    let at = &foreign.address;
    let lock = "version = 1\n[[package]]\nname = 'six'\nversion = '1.16.0'";
    place.write(
        "calc/requirements-test.txt",
        format!("-i {at}\n--extra-index-url {at}\n--find-links {at}\nsix\n"),
    );
    place.write(
        "calc/uv.lock",
        format!(
            "{lock}\nsource = {{ registry = '{at}' }}\nwheels = [{{ url = '{at}/six.whl' }}]\n"
        ),
    );
    place.write("calc/uv.toml", format!("index-url = '{at}'\n"));
    place.append(
        "calc/pyproject.toml",
        &format!("[[tool.uv.index]]\nurl = '{at}'\ndefault = true\n"),
    );
    place.write(
        "calc/tests/test_six.py",
        "import six\n\ndef test_six():\n    assert six.PY3\n",
    );
    assert_eq!(baseline(&place)["passed_tests"], ALL_TESTS + 1);
    assert_eq!(foreign.requests().len(), 0);
}
