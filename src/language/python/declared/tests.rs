//! Small repositories, and what they declare.

use proptest::test_runner::{Config as ProptestConfig, RngSeed};

use super::needs::TestNeeds;
use super::*;
use crate::base::fault::Blame;
use crate::base::tree::Tree;
use crate::config::requirement::{plain_requirement, requirement_name};

type Files<'a> = &'a [(&'a str, &'a str)];

/// The needs of the packaged project `demo` on Python 3.12.
fn needs(files: Files, extras: &[&str]) -> TestNeeds {
    let extras: Vec<_> = extras.iter().map(ToString::to_string).collect();
    test_needs(
        &Tree::of(&[&[("setup.py", "")], files].concat()),
        12,
        "Demo",
        Some(&extras),
    )
}

#[track_caller]
fn requires(files: Files, expected: &[&str]) {
    assert_eq!(needs(files, &[]).requirements, expected);
}

#[test]
fn plain_requirements_are_tidied() {
    for (line, expected) in [
        (
            " Py_YAML [A, b] ( >= 5.1 , <7 ) # why",
            "py-yaml[a,b]>=5.1,<7",
        ),
        ("a>=1.*,!=2.0.*", "a>=1,!=2.0.*"),
        (
            "a;(os_name=='nt' or 'x' not in sys_platform) and extra=='b'",
            "a; (os_name=='nt' or 'x' not in sys_platform) and extra=='b'",
        ),
    ] {
        assert_eq!(plain_requirement(line).as_deref(), Some(expected));
    }
    assert_eq!(
        requirement_name("Zope.Interface @ https://example.invalid/z.whl").as_deref(),
        Some("zope-interface")
    );
}

#[test]
fn only_an_index_requirement_is_plain() {
    let places = [
        "a @ https://example.invalid/a",
        "git+ssh://example.invalid/a",
        "./a",
        ".",
        "a/b",
        "a-1.whl",
        "a.tar.gz",
    ];
    let others = [
        "",
        "-e a",
        "--pre",
        "a --pre",
        "a\nb",
        "a\n",
        "a; os_name=='x' --pre",
        "a; (os_name=='x'",
        "a b",
        "é",
    ];
    for line in places.into_iter().chain(others) {
        assert_eq!(plain_requirement(line), None, "{line}");
    }
}

#[test]
fn pythons_follow_range_claims_and_date() {
    let claim =
        "setup(python_requires='>=3.9.*', classifiers=['Programming Language :: Python :: 3.11'])";
    let cases: [(_, _, _, &[u8]); 9] = [
        ("README", "", 2024, &[12, 11, 10, 9, 8, 13]),
        ("README", "", 2015, &[8, 9, 10, 11, 12, 13]),
        ("setup.py", claim, 2025, &[11, 10, 9, 12, 13]),
        (
            "tox.ini",
            "[tox]\nenvlist = py3{9-10}-{a,b}, py313",
            2024,
            &[10, 9, 8, 11, 12, 13],
        ),
        (
            "setup.cfg",
            "\u{feff}[Options]\r\npython-requires = >=3.12\r\n",
            2021,
            &[12, 13],
        ),
        (
            "pyproject.toml",
            "[tool.poetry.dependencies]\npython = '~2.7 || ^3.11'",
            2030,
            &[13, 12, 11],
        ),
        (
            "pyproject.toml",
            "[project]\nrequires-python = '>=3.8.1,<3.10'",
            2025,
            &[9, 8],
        ),
        (
            "pyproject.toml",
            "[project]\nrequires-python = '==3.11.4'",
            2025,
            &[11],
        ),
        (
            "pyproject.toml",
            "[project]\nrequires-python = '<3'",
            2025,
            &[],
        ),
    ];
    for (path, text, year, expected) in cases {
        assert_eq!(
            pythons(&Tree::of(&[(path, text)]), jiff::civil::date(year, 11, 1)),
            expected,
            "{text}"
        );
    }
}

#[test]
fn a_build_system_is_declared_or_implied() {
    let build = |path, text| {
        let system = build_system(&Tree::of(&[(path, text)])).unwrap()?;
        Some(
            [vec![system.backend], system.requires, system.backend_path]
                .concat()
                .join(" "),
        )
    };
    assert_eq!(build("pyproject.toml", "[tool.ruff]"), None);
    assert_eq!(build("setup.cfg", "[flake8]"), None);
    assert_eq!(
        build("pyproject.toml", "[tool.poetry]").unwrap(),
        "poetry.core.masonry.api poetry-core"
    );
    let legacy = build("setup.py", "setup(setup_requires=['pbr'])");
    assert_eq!(
        legacy.unwrap(),
        "setuptools.build_meta:__legacy__ setuptools>=40.8.0 wheel pbr"
    );
    let own = "[build-system]\nrequires = ['a', 'b @ file:///b']\nbuild-backend = 'own'\n\
         backend-path = ['.', '../x']";
    assert_eq!(build("pyproject.toml", own).unwrap(), "own a .");
}

#[test]
fn a_broken_pyproject_names_its_line() {
    let error = build_system(&Tree::of(&[("pyproject.toml", "[project]\nname = \n")])).unwrap_err();
    assert_eq!(Blame::of(&error), Blame::Broken);
    assert!(
        error.to_string().starts_with("pyproject.toml, line 2: "),
        "{error}"
    );
    requires(&[("pyproject.toml", "[")], &["pytest"]);
}

#[test]
fn requirements_files_follow_includes_and_choose_no_registry() {
    let tests = "\u{feff}-i https://example.invalid\r\n-r base.txt\r\n-c ../pins.txt\r\n\
                 -r gone.txt\r\n-e ../x\r\na==1 \\\r\n  --hash=sha256:00 # via b\r\ndemo\r\n";
    let base = "-r Test.txt\na==2\nb\nc==1; os_name=='nt'\nc==2; os_name!='nt'";
    requires(
        &[
            ("requirements/Test.txt", "-r all.txt"),
            ("requirements/all.txt", tests),
            ("requirements/base.txt", base),
            ("pins.txt", "b<3\nd==1"),
        ],
        &[
            "a==2",
            "b<3",
            "c==1; os_name=='nt'",
            "c==2; os_name!='nt'",
            "pytest",
        ],
    );
}

#[test]
fn groups_of_every_tool_are_read() {
    for text in [
        "[dependency-groups]\ntest = [{include-group = 'X_y'}]\n\
         x-y = ['a>=1', {include-group = 'test'}]\ndev = ['b']",
        "[tool.poetry.group.test.dependencies]\na = '>=1'\nb = {git = 'x'}\n\
         c = {version = '*', python = '<3.9'}",
        "[tool.pdm.dev-dependencies]\ntests = ['a>=1']",
        "[tool.uv]\ndev-dependencies = ['a>=1', 'ruff', 'inner']\nsources.inner.workspace = true",
        "[tool.hatch.envs.hatch-test]\nextra-dependencies = ['a>=1']",
        "[tool.tox.env_run_base]\ndeps = ['a>=1']",
        "[tool.tox]\nlegacy_tox_ini = '''\n[testenv]\ndeps = a>=1'''",
    ] {
        assert_eq!(
            needs(&[("pyproject.toml", text)], &[]).requirements,
            ["a>=1", "pytest"],
            "{text}"
        );
    }
}

#[test]
fn poetry_constraints_become_ranges() {
    let text = "[tool.poetry.dev-dependencies]\na = '^0.2.3'\nb = '~1.2'\n\
         c = {version = '1.*', extras = ['x']}\npytest = '^7'";
    requires(
        &[("pyproject.toml", text)],
        &["a>=0.2.3,<0.3", "b>=1.2,<1.3", "c[x]==1.*", "pytest>=7,<8"],
    );
}

#[test]
fn setup_py_literals_are_read_through_names() {
    let text = "A = ['a']\nA += more()\nB = B + B\nsetup(tests_require=A + B + ['b' '>1', f'{c}'])";
    requires(&[("setup.py", text)], &["a", "b>1", "pytest"]);
}

#[test]
fn tox_gives_the_first_ordinary_environment() {
    let text = "[tox]\nenvlist = py{311,312}-dj{main,42,50}\n[base]\ndeps = a\n  {[base]deps}\n\
         [testenv]\nextras = Fast\n\
         deps =\n {[base]deps}\n dj42: b<5\n dj50: b<6\n py{38,311}: c\n !py38-dj42: d\n \
         -r{toxinidir}/more.txt\n\
         setenv =\n MODE={env:MODE:quick}\n PIP_INDEX_URL=x\n OUT={envtmpdir}";
    let found = needs(&[("tox.ini", text), ("more.txt", "e")], &["fast", "slow"]);
    assert_eq!(found.requirements, ["a", "b<5", "d", "e", "pytest"]);
    assert_eq!(found.extras, ["fast"]);
    assert_eq!(Vec::from_iter(found.env), [("MODE".into(), "quick".into())]);
}

#[test]
fn an_extra_is_used_whole_unless_it_holds_tools() {
    let found = |text: &str, extras| {
        let found = needs(
            &[(
                "pyproject.toml",
                &format!("[project.optional-dependencies]\n{text}"),
            )],
            extras,
        );
        format!("{:?} {:?}", found.extras, found.requirements)
    };
    assert_eq!(
        found("tests = ['a']\ndev = ['b']", &["dev", "tests"]),
        r#"["tests"] ["pytest"]"#
    );
    assert_eq!(
        found("dev = ['b', 'mypy', 'demo[x]']\nx = ['c']", &["dev", "x"]),
        r#"["x"] ["b", "pytest"]"#
    );
    assert_eq!(found("", &["dev", "docs"]), r#"["dev"] ["pytest"]"#);
}

#[test]
fn other_lists_add_only_what_the_tests_import() {
    let test = ("tests/test_a.py", "import yaml, black");
    let lists = [
        ("test-requirements.txt", "a\nsphinx\npytest-randomly"),
        ("requirements-dev.txt", "b\nPyYAML<7\nblack"),
    ];
    requires(
        &[test, lists[0], lists[1]],
        &["a", "pyyaml<7", "black", "pytest"],
    );
}

#[test]
fn a_project_without_packaging_needs_its_requirements_file() {
    let tree = Tree::of(&[
        ("requirements.txt", "a\nblack\nruff"),
        ("requirements-test.txt", "b"),
        ("app.py", "import black"),
    ]);
    assert_eq!(
        test_needs(&tree, 12, "demo", None).requirements,
        ["a", "black", "b", "pytest"]
    );
}

#[test]
fn the_configuration_brings_its_plugins() {
    let text = "[pytest]\naddopts = --cov=demo -nauto -p no:randomly\nasyncio_mode = auto\n\
         required_plugins = pytest-sugar>=1";
    requires(
        &[("pytest.ini", text)],
        &[
            "pytest-sugar>=1",
            "pytest-asyncio",
            "pytest-cov",
            "pytest-xdist",
            "pytest",
        ],
    );
}

#[test]
fn guesses_are_well_known_and_certainly_used() {
    let test = "import os, reqeusts, six, yaml.nodes as n\nfrom . import toml\n\
                try:\n  import numpy\nexcept: pass\n@pytest.mark.asyncio\n\
                def test_a(mocker: M, fs): pass\ndef fs(): pass\npytest.importorskip('scipy')\n\
                import scipy";
    let found = needs(&[("tests/test_a.py", test), ("six.py", "")], &[]);
    assert_eq!(found.guesses, ["pytest-asyncio", "pytest-mock", "pyyaml"]);
}

#[test]
fn pytest_is_directed_only_when_it_would_go_wrong() {
    let test = "class A(TestCase):\n  def test_a(self): pass";
    let cases: [(Files, &[&str]); 5] = [
        (&[("tests/test_a.py", test), ("docs/conf.py", "")], &[]),
        (
            &[("tests/test_a.py", test), ("examples/test_b.py", test)],
            &["tests"],
        ),
        (
            &[
                ("tests/test_a.py", test),
                ("examples/test_b.py", test),
                ("tox.ini", "[pytest]\ntestpaths = tests"),
            ],
            &[],
        ),
        (&[("tests.py", test)], &["-o", "python_files=tests.py"]),
        (
            &[("a/tests/b.py", test), ("a/tests/util.py", "")],
            &["-o", "python_files=a/tests/b.py"],
        ),
    ];
    for (files, expected) in cases {
        assert_eq!(needs(files, &[]).pytest_args, expected, "{files:?}");
    }
}

#[test]
fn django_settings_are_found() {
    let settings = ("tests/settings.py", "INSTALLED_APPS = []");
    let found = needs(&[settings], &[]);
    assert_eq!(found.env["DJANGO_SETTINGS_MODULE"], "tests.settings");
    assert_eq!(found.requirements, ["pytest", "pytest-django", "django"]);

    let manage = (
        "web/manage.py",
        "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'app.conf')",
    );
    let found = needs(&[manage, ("web/app/conf.py", "")], &[]);
    assert_eq!(found.env["DJANGO_SETTINGS_MODULE"], "app.conf");
    assert_eq!(found.pytest_args, ["-o", "pythonpath=web"]);

    assert!(
        needs(&[settings, ("conftest.py", "settings.configure()")], &[])
            .env
            .is_empty()
    );
}

proptest::proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_requirement_causes_a_panic(
        line in r#"([a1._\[\], ;@(<=)'"-]|extra|python_version|os_name| in | and |==|~=){0,14}"#
    ) {
        crate::config::requirement::plain_requirement(&line);
    }

    #[test]
    fn no_text_causes_a_panic(text in r#"(\[testenv\]\n|\[pytest\]\n|deps=|testpaths=|-r|[\]\[{}(),:;=<^*!/\\"' \n.é1a-]){0,40}"#) {
        let files = ["tox.ini", "setup.py", "setup.cfg", "pyproject.toml", "requirements.txt", "test_a.py"];
        let tree = Tree::of(&files.map(|path| (path, text.as_str())));
        pythons(&tree, jiff::civil::Date::MIN);
        test_needs(&tree, 12, &text, Some(std::slice::from_ref(&text)));
    }
}

#[test]
fn nox_and_workflows_name_requirements() {
    let nox = "import nox\n\ndef lint(session):\n    session.install('a')\n\n\
         def tests(session):\n    session.install('-U', 'b>1', f'c=={c}')\n";
    requires(&[("noxfile.py", nox)], &["b>1", "pytest"]);
    let workflow = "run: |\n  pip install -U a ${{ matrix.b }} -r c.txt\n  pip install -i \
                    elsewhere d\n  pytest\n";
    requires(
        &[(".github/workflows/ci.yml", workflow), ("c.txt", "c")],
        &["a", "c", "pytest"],
    );
}

#[test]
fn the_project_is_the_packaged_folder_with_the_most_tests() {
    let files = [
        "a/setup.py",
        "a/a.py",
        "b/c/setup.py",
        "b/c/c.py",
        "b/c/tests/test_c.py",
        "examples/e/setup.py",
    ];
    let mut tree = Tree::of(&files.map(|path| (path, "")));
    assert_eq!(project_folder(&tree), "b/c/");
    tree.put("setup.py", "");
    assert_eq!(project_folder(&tree), "");
}

#[test]
fn a_lock_gives_only_what_comes_from_an_index() {
    let lock = "[[package]]\nname = 'a'\nversion = '1'\nsource = {registry = 'x'}\n\
        [[package]]\nname = 'b'\nversion = '2'\nsource = {git = 'x'}";
    assert_eq!(locked_versions(&Tree::of(&[("uv.lock", lock)])), ["a==1"]);
}
