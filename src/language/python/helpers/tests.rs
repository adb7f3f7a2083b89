use super::*;
use crate::base::tree::Tree;

const PARSE: &str = "def parse(text):\n    assert text\n    return int(text)\n";

/// Each test is the names of the functions that it calls. The files below `tests/` are the suite.
fn find(files: &[(&str, &str)], tests: &[&[&str]]) -> Vec<HelperModule> {
    let code = Code::read(&Tree::of(files));
    let (suite, sources) =
        (0..code.files.len()).partition(|&file| code.files[file].path.starts_with("tests/"));
    let call = |name: &&str| {
        (
            None,
            code.pieces()
                .find(|(_, piece)| piece.qualified == *name && piece.body.is_some())
                .unwrap()
                .0,
        )
    };
    let tests: Vec<Calls> = tests
        .iter()
        .map(|names| names.iter().map(call).collect())
        .collect();
    Helpers::find(&code, &sources, &suite, &tests).modules(&code, &[String::new()])
}

fn names(files: &[(&str, &str)], tests: &[&[&str]]) -> Vec<String> {
    let full_names = |helpers: HelperModule| {
        helpers
            .names
            .into_iter()
            .map(move |name| format!("{}.{name}", helpers.module))
    };
    find(files, tests)
        .into_iter()
        .flat_map(full_names)
        .collect()
}

#[test]
fn a_check_among_real_code_is_taken_with_what_only_it_needs() {
    let source = "import math\nimport re\nLIMIT = 9\n_SLACK = 0.1\n\
         def parse(text): return min(LIMIT, int(re.sub(' ', '', text)))\n\
         def _near(a, b): return math.fabs(a - b) < _SLACK\n\
         def agree(a, b):\n    assert _near(a, b) and a <= LIMIT\n";
    let files = [
        ("p/core.py", source),
        ("tests/test_a.py", "from p.core import agree, parse\n"),
    ];
    let found = find(&files, &[&["agree", "parse"]]).remove(0);
    assert_eq!(found.names, ["_SLACK", "_near", "agree"]);
    assert_eq!(found.borrowed, ["LIMIT"]);
    let text = "import math\n\n\n_SLACK = 0.1\n\n\
                def _near(a, b): return math.fabs(a - b) < _SLACK\n\
                def agree(a, b):\n    assert _near(a, b) and a <= LIMIT\n";
    assert_eq!(found.text, text);
}

#[test]
fn base_classes_methods_values_comparisons_and_re_exports_are_helpers() {
    let source = "import unittest\nEXPECTED = {'1': 1}\ndef same(a, b): return a == b\n\
         class Base(unittest.TestCase):\n    def gives(self, a, b): self.assertEqual(a, b)\n\
         class Table:\n    def rows(self): return []\n    def assert_empty(self): \
         assert not self.rows()\n";
    let test = "from p import Base\nfrom p.more import EXPECTED, Table, same\n\
        def test_it():\n    assert same(parse('1'), EXPECTED['1'])\n    Table().assert_empty()\n";
    let files = [
        ("p/__init__.py", "from .more import Base\n"),
        ("p/core.py", PARSE),
        ("p/more.py", source),
        ("tests/t.py", test),
    ];
    let tests: [&[&str]; 3] = [
        &["parse", "same"],
        &["parse", "Base.gives"],
        &["Table.rows", "Table.assert_empty"],
    ];
    let expected = [
        "p.Base",
        "p.more.Base",
        "p.more.EXPECTED",
        "p.more.Table.assert_empty",
        "p.more.same",
    ];
    assert_eq!(names(&files, &tests), expected);
}

#[test]
fn a_module_named_for_tests_is_theirs_unless_it_is_under_test_or_in_use() {
    let testing = "def tidy(text): return text.strip()\ndef shared(text): return text.lower()\n";
    let files = [
        (
            "p/core.py",
            "from .testing import shared\ndef parse(text): return shared(text)\n",
        ),
        ("p/testing.py", testing),
        ("tests/t.py", "from p.testing import tidy\n"),
    ];
    assert_eq!(names(&files, &[&["parse", "tidy"]]), ["p.testing.tidy"]);
    assert_eq!(names(&files, &[&["parse", "tidy"], &["tidy"]]), [""; 0]);
}

#[test]
fn real_code_that_asserts_or_compares_is_no_helper() {
    let source = "UNITS = 'hms'\ndef known(a, b): return a in UNITS\ndef fits(a, b): return a < b\n\
        def assert_email(text):\n    assert '@' in text\n";
    let test = "from p.more import UNITS, assert_email, fits, known\nfrom p.core import parse\n\
        def test_it():\n    assert not fits(parse('2'), 1)\n    assert known('h', 1)\n";
    let files = [
        ("p/core.py", PARSE),
        ("p/more.py", source),
        ("tests/t.py", test),
    ];
    assert_eq!(
        names(&files, &[&["parse", "fits"], &["known"], &["assert_email"]]),
        [""; 0]
    );
}

#[test]
fn a_value_that_is_made_from_the_projects_code_is_no_helper() {
    let files = [
        ("p/__init__.py", "from .core import *\n"),
        ("p/core.py", PARSE),
        (
            "p/cached.py",
            "import functools, p\nparse = functools.cache(p.parse)\nONE = p.parse('1')\nTWO = 2\n",
        ),
        ("tests/t.py", "from p.cached import ONE, TWO, parse\n"),
    ];
    assert_eq!(names(&files, &[&["parse"]]), ["p.cached.TWO"]);
}
