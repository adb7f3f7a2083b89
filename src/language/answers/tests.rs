use super::data::Hiding;
use super::orphans::Sweep;
use crate::base::tree::Tree;

/// The files without the text between `«` and `»`, and without all that only this used.
fn swept(files: &[(&str, &str)]) -> (Tree, Tree) {
    let mut before = Tree::default();
    let mut after = Tree::default();
    for (path, text) in files {
        before.put(*path, text.replace(['«', '»'], ""));
        after.put(*path, text.split(['«', '»']).step_by(2).collect::<String>());
    }
    let paths = before.paths().map(String::from).collect();
    let is_spare = |path: &str| path.contains("cases.");
    Sweep {
        before: &before,
        files: &paths,
        may_go: &|_, _, _| true,
        is_spare: &is_spare,
    }
    .run(&mut after);
    (before, after)
}

#[test]
fn python_tables_go_however_they_are_filled_and_wherever_they_stand() {
    let test = "import os\nfrom cases import ROWS\nfrom shared import A\nos.environ['X'] = '1'\n\
         with open('a.txt') as file:\n    LINES = file.read()\nMORE = []\n\
         for line in LINES:\n    MORE.append(line)\n\
         «def test_a(golden): assert MORE == ROWS + golden + A + os.sep\n\
         »def test_b(): 'no MORE rows'\n";
    let conftest = "import pytest\n@pytest.fixture\ndef golden(): return [1]\n@pytest.fixture\n\
         def other(): pass\n";
    let (_, after) = swept(&[
        ("cases.py", "ROWS = [1]\n"),
        ("conftest.py", conftest),
        ("shared.py", "A = [2]\nB = [3]\n"),
        ("test_a.py", test),
        (
            "test_b.py",
            "from shared import B\ndef test_c(other): assert B\n",
        ),
    ]);
    assert_eq!(
        after.text("test_a.py").unwrap(),
        "import os\nos.environ['X'] = '1'\ndef test_b(): 'no MORE rows'\n"
    );
    assert_eq!(
        after.text("conftest.py").unwrap(),
        "import pytest\n@pytest.fixture\ndef other(): pass\n"
    );
    assert_eq!(after.text("shared.py").unwrap(), "B = [3]\n");
    assert!(!after.contains("cases.py"));
}

#[test]
fn javascript_and_rust_tables_go_too() {
    let script = "const rows = require('./cases');\nconst kept = 1;\n\
         describe('rows of cases', () => {\n  const own = [1];\n\
         «  it('a', () => rows + own + kept);\n»  it('b', () => kept);\n});\n";
    let rust = "#[cfg(test)]\nmod tests {\n    use super::*;\n    /// Sums.\n    const ROWS: [u8; \
         1] = [1];\n«    #[test]\n    fn a() { ROWS; }\n»    #[test]\n    fn b() {}\n}\n";
    let (_, after) = swept(&[
        ("a.test.js", script),
        ("cases.js", "module.exports = [1];\n"),
        ("lib.rs", rust),
    ]);
    let script =
        "const kept = 1;\ndescribe('rows of cases', () => {\n  it('b', () => kept);\n});\n";
    let rust = "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn b() {}\n}\n";
    assert_eq!(after, Tree::of(&[("a.test.js", script), ("lib.rs", rust)]));
}

#[test]
fn a_data_file_belongs_to_the_code_that_names_it_most_closely() {
    let script = "const load = (name) => read(`fixtures/${name}.txt`);\n\
         it('b', () => load('open') + readdirSync('all'));\n\
         «it('a', () => load('secret') + load('open') + read('golden/' + x) + \
         read('all/one.txt'));\n»";
    let other =
        "const load = (name) => read(`fixtures/${name}.txt`);\nit('b', () => load('open'));\n";
    let (before, after) = swept(&[
        ("a.test.js", &script.replace("fixtures/", "")),
        ("b.test.js", other),
    ]);
    let hiding = Hiding::new(&before, &after);
    let paths = [
        "fixtures/secret.txt",
        "golden/x.txt",
        "fixtures/open.txt",
        "fixtures/other.txt",
        "all/one.txt",
    ];
    assert_eq!(
        paths.map(|path| hiding.was_named_only_there(path)),
        [true, true, false, false, false]
    );
}

#[test]
fn a_shared_file_loses_the_sections_and_snapshots_of_hidden_tests() {
    let test = "ALL = load('all.json')\n«def test_a(snapshot): ALL['sums']\n\
         »def test_b(snapshot): ALL['signs']\n";
    let (before, mut after) = swept(&[
        ("test_a.py", test),
        ("all.json", r#"{"sums": [1], "signs": [2]}"#),
        (
            "__snapshots__/test_a.ambr",
            "# name: test_a[1]\n  1\n# ---\n# name: TestB.test_b\n  2\n# ---\n",
        ),
    ]);
    let hiding = Hiding::new(&before, &after);
    for path in before.paths() {
        hiding.trim(&mut after, path);
    }
    assert_eq!(after.text("all.json").unwrap(), "{\n  \"signs\": [2]\n}\n");
    assert_eq!(
        after.text("__snapshots__/test_a.ambr").unwrap(),
        "# name: TestB.test_b\n  2\n# ---\n"
    );
}
