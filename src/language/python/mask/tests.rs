//! Source before, and source after.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::language::python::outline::Outline;

fn functions(code: &Code, names: &[&str]) -> BTreeSet<PieceId> {
    let pieces = code.pieces_of(code.number("ops.py").unwrap());
    pieces
        .filter(|(_, piece)| names.contains(&piece.qualified.as_str()) && piece.body.is_some())
        .map(|found| found.0)
        .collect()
}

fn cut_bytes(source: &[u8], names: &[&str], others: &[(&str, &str)]) -> Vec<u8> {
    let mut tree = Tree::of(others);
    tree.put("ops.py", source);
    let code = Code::read(&tree);
    cut(
        &code,
        &mut tree,
        functions(&code, names),
        &BTreeSet::new(),
        |id| code.files[id.file].path == "ops.py",
    );
    tree.bytes("ops.py").unwrap().to_vec()
}

#[track_caller]
fn check_beside(others: &[(&str, &str)], names: &[&str], before: &str, after: &str) {
    assert_eq!(
        String::from_utf8(cut_bytes(before.as_bytes(), names, others)).unwrap(),
        after
    );
}

#[track_caller]
fn check(names: &[&str], before: &str, after: &str) {
    check_beside(&[], names, before, after);
}

const STUB: &str = "def mul():\n    raise NotImplementedError\n";

#[test]
fn only_the_named_one_of_three_namesakes_goes() {
    check(
        &["A.run"],
        "class A:\n    def run(self):\n        return 1\n\
         class B:\n    def run(self):\n        return 2\ndef run(): return 3\n",
        "class A:\n    def run(self):\n        raise NotImplementedError\n\
         class B:\n    def run(self):\n        return 2\ndef run(): return 3\n",
    );
}

#[test]
fn decorators_overloads_and_the_docstring_stay() {
    let head = "@overload\ndef mul(a: int): ...\n@deco(\n    1,\n)\n\
         async def mul(a):  # noqa\n    '''Doc.'''\n";
    let body = "    # how\n    def inner():\n        return 1\n\n    return inner()\n    # why\n";
    check(
        &["mul"],
        &format!("{head}{body}\n# next\nx = 1\n"),
        &format!("{head}    raise NotImplementedError\n\n# next\nx = 1\n"),
    );
}

#[test]
fn a_body_on_the_line_of_its_signature_is_replaced_there() {
    check(
        &["mul"],
        "def mul(): return 1  # one",
        "def mul(): raise NotImplementedError",
    );
    check(
        &["mul"],
        "def mul():\n\t'doc'; return 1\n",
        "def mul():\n\t'doc'; raise NotImplementedError\n",
    );
}

#[test]
fn the_cut_file_does_not_show_how_much_was_removed() {
    let plain = "import os\n\n\ndef mul():\n    return 1\n\n\ndef add():\n    return os\n";
    let rich = "import os\nimport re\n\n_LIMIT = 3\n\n\n# Helps.\n\
         def _help():\n    return _again(re, _LIMIT)\n\n\n\
         def mul():\n    x = 1\n\n    return _help()\n\n\n\
         class _Box:\n    def get(self):\n        return _help()\n\n\n\
         def add():\n    return os\n\n\ndef _again(a, b):\n    return _Box()\n";
    assert_eq!(
        cut_bytes(rich.as_bytes(), &["mul"], &[]),
        cut_bytes(plain.as_bytes(), &["mul"], &[])
    );
}

#[test]
fn single_names_leave_an_import() {
    for (before, after) in [
        ("from m import a, b, c, d\n", "from m import b\n"),
        (
            "from m import (\n    a,  # A\n    b,  # B\n    c,\n    d,\n)\n",
            "from m import (\n    b,  # B\n)\n",
        ),
        ("import b, a, x as c, \\\n    d\n", "import b\n"),
    ] {
        check(
            &["mul"],
            &format!("{before}b\ndef mul():\n    return a, c, d\n"),
            &format!("{after}b\n{STUB}"),
        );
    }
}

#[test]
fn what_others_still_name_stays() {
    let before = "import re\ndef _help():\n    return 1\ndef mul():\n    return _help(re)\n";
    for (path, text, kept) in [
        (
            "test_x.py",
            "from ops import _help",
            "def _help():\n    raise NotImplementedError\n",
        ),
        (
            "test_x.py",
            "patch('ops._help')",
            "def _help():\n    raise NotImplementedError\n",
        ),
        (
            "ops.pyi",
            "def _help(): ...",
            "def _help():\n    raise NotImplementedError\n",
        ),
        (
            "docs.md",
            "See `_help`.",
            "def _help():\n    raise NotImplementedError\n",
        ),
        ("test_x.py", "import ops\nops.re", "import re\n"),
        ("test_x.py", "import re", ""),
    ] {
        check_beside(
            &[(path, text)],
            &["mul", "_help"],
            before,
            &format!("{kept}{STUB}"),
        );
    }
}

#[test]
fn of_a_feature_only_what_others_name_stays_as_a_stub() {
    let source = "def mul():\n    return Table().find() + shift()\ndef shift():\n    return 1\n\
                  class Table:\n    def find(self):\n        return 1\n";
    let names = ["mul", "shift", "Table.find"];
    check(&names, source, STUB);
    let with_shift = format!("{STUB}def shift():\n    raise NotImplementedError\n");
    for other in [
        ("test_a.py", "from ops import shift\n"),
        ("README.md", "Use shift.\n"),
    ] {
        check_beside(&[other], &names, source, &with_shift);
    }
}

#[test]
fn a_method_that_only_the_feature_looks_up_goes() {
    let head = "class A:\n    def run(self):\n";
    let source = format!(
        "{head}        return getattr(self, self.kind)()\n    def on_x(self):\n        return 1\n"
    );
    let mut tree = Tree::of(&[("ops.py", &source)]);
    let code = Code::read(&tree);
    let inner = functions(&code, &["A.on_x"]);
    cut(
        &code,
        &mut tree,
        functions(&code, &["A.run", "A.on_x"]),
        &inner,
        |_| true,
    );
    assert_eq!(
        tree.text("ops.py").unwrap(),
        format!("{head}        raise NotImplementedError\n")
    );
}

#[test]
fn a_file_that_only_the_feature_used_goes() {
    let is_left = |other: &str| {
        let mut tree = Tree::of(&[
            (
                "ops.py",
                "from bits import shift\ndef mul():\n    return shift()\n",
            ),
            (
                "bits.py",
                "'Bits.'\nimport os\ndef shift():\n    return os\n",
            ),
            ("other.py", other),
        ]);
        let code = Code::read(&tree);
        let with_body = code.pieces().filter(|(_, piece)| piece.body.is_some());
        cut(
            &code,
            &mut tree,
            with_body.map(|(id, _)| id).collect(),
            &BTreeSet::new(),
            |_| true,
        );
        assert_eq!(tree.text("ops.py").unwrap(), STUB);
        tree.contains("bits.py")
    };
    assert!(!is_left(""));
    assert!(is_left("import bits\n"));
}

#[test]
fn a_private_method_that_no_removed_code_calls_is_a_hook_and_stays() {
    let head = "class A:\n    x = 1\n    def _hook(self):\n";
    for body in [
        "        # _hook\n        return 1\n",
        "        return self.x._hook()\n",
    ] {
        check(
            &["A._hook"],
            &format!("{head}{body}"),
            &format!("{head}        raise NotImplementedError\n"),
        );
    }
}

#[test]
fn a_name_in_all_or_in_a_doctest_keeps_its_import() {
    for user in ["__all__ = ['re', 'mul']\n", "'''\n>>> re.escape('')\n'''\n"] {
        check(
            &["mul"],
            &format!("{user}import re\ndef mul():\n    return re\n"),
            &format!("{user}import re\n{STUB}"),
        );
    }
}

#[test]
fn no_block_is_left_empty() {
    let kept =
        "if TYPE_CHECKING:\n    import a\ntry:\n    import b\nexcept ImportError:\n    pass\n";
    check(
        &["mul", "A._help"],
        &format!(
            "{kept}class A:\n    def _help(self):\n        return 1\n\
             def mul():\n    return a, b, A()._help()\nA()\n"
        ),
        &format!(
            "{kept}class A:\n    def _help(self):\n        raise NotImplementedError\n{STUB}A()\n"
        ),
    );
}

#[test]
fn a_registered_helper_and_a_table_of_facts_stay() {
    let kept = format!(
        "_TABLE = {:?}\n@register\ndef _help():\n    return 1\n",
        [1000; 40]
    );
    check(
        &["mul"],
        &format!("{kept}def mul():\n    return _help(_TABLE)\n"),
        &format!("{kept}{STUB}"),
    );
}

#[test]
fn encodings_marks_and_line_endings_are_kept() {
    let latin = b"# coding: latin-1\r\nx = '\xE9'\r\ndef mul():\r\n    return '\xE8'";
    assert_eq!(
        cut_bytes(latin, &["mul"], &[]),
        b"# coding: latin-1\r\nx = '\xE9'\r\ndef mul():\r\n    raise NotImplementedError"
    );
    check(
        &["mul"],
        "\u{feff}import re\ndef mul():\n    return re\n",
        &format!("\u{feff}{STUB}"),
    );
}

#[test]
fn a_hidden_test_takes_its_own_helpers_and_its_emptied_class() {
    let source = "import pytest\nfrom calc import add, mul\n\nCASES = [1]\n\n\n@pytest.fixture\n\
         def six():\n    return 6\n\n\n\
         class TestMul:\n    def setup_method(self):\n        self.x = 1\n\n    def test_it(self, \
         six):\n        assert mul(CASES)\n\n\ndef test_add():\n    assert add()\n";
    let mut tree = Tree::of(&[("ops.py", source)]);
    let code = Code::read(&tree);
    hide(
        &code,
        &mut tree,
        &functions(&code, &["TestMul.test_it"]),
        &BTreeSet::from([(0, String::new())]),
    );
    assert_eq!(
        tree.text("ops.py").unwrap(),
        "from calc import add\n\n\ndef test_add():\n    assert add()\n"
    );

    hide(
        &code,
        &mut tree,
        &functions(&code, &["TestMul.test_it", "test_add"]),
        &BTreeSet::new(),
    );
    assert!(tree.is_empty());
}

/// A module of functions, methods, imports and constants that mention each other, in one of several
/// styles.
fn modules() -> impl Strategy<Value = (Vec<u8>, Vec<String>)> {
    let statement = (0..9usize, 0..8usize, 0..8usize, 0..3usize, any::<bool>());
    (prop::collection::vec(statement, 1..8), any::<[bool; 4]>()).prop_map(
        |(statements, [crlf, tabs, latin, open_end])| {
            let mut source = String::from("# coding: latin-1\n");
            let mut names = Vec::new();
            for (n, (shape, a, b, gap, is_cut)) in statements.into_iter().enumerate() {
                let (text, name) = match shape {
                    0 => (format!("import _n{n}, _m{n}"), String::new()),
                    1 => (
                        format!("from x import (\n    _m{n},\n    _n{n},\n)"),
                        String::new(),
                    ),
                    2 => (format!("# é\n_n{n} = [_n{a},\n    1]"), String::new()),
                    3 => (format!("def _n{n}(): return _n{a}"), format!("_n{n}")),
                    4 => (
                        format!(
                            "def f{n}(\n    x,\n):\n    '''é\n\n\
                             # d'''\n    _m{b}\n\n    return _n{a}\n    # e"
                        ),
                        format!("f{n}"),
                    ),
                    5 => (
                        format!("class C{n}:\n    def _n{n}(self):\n        return self._n{a}"),
                        format!("C{n}._n{n}"),
                    ),
                    6 => (
                        format!(
                            "if x:\n    def _n{n}():\n        return _n{a}\n\
                             else:\n    _n{n} = _m{b}"
                        ),
                        format!("_n{n}"),
                    ),
                    7 => (
                        format!(
                            "class _n{n}:\n    @property\n    def p(self):\n        return _n{a}"
                        ),
                        format!("_n{n}.p"),
                    ),
                    _ => (
                        format!("async def f{n}():\n    return '''\n# s\n''', _n{a}, _n{b}"),
                        format!("f{n}"),
                    ),
                };
                source += &format!("{}{text}\n", "\n".repeat(gap));
                names.extend(is_cut.then_some(name));
            }
            let source = if open_end { source.trim_end() } else { &source };
            let source = source
                .replace('\n', if crlf { "\r\n" } else { "\n" })
                .replace("    ", if tabs { "\t" } else { "  " });
            (
                if latin {
                    source.chars().map(|letter| letter as u8).collect()
                } else {
                    source.into_bytes()
                },
                names,
            )
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 200, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_cut_file_parses_and_its_solution_gives_the_original_bytes((source, names) in modules()) {
        prop_assert!(Outline::of(source.as_slice().into()).parses);
        let masked = cut_bytes(&source, &names.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
        prop_assert!(Outline::of(masked.as_slice().into()).parses, "{}", String::from_utf8_lossy(&masked));

        let [mut from, mut to] = [Tree::default(), Tree::default()];
        from.put("a é.py", &masked);
        to.put("a é.py", &source);
        let folder = tempfile::tempdir().unwrap();
        from.put("patch", crate::base::patch::between(&from, &to).unwrap().patch);
        from.write(folder.path()).unwrap();
        let mut git = std::process::Command::new("git");
        git.args(["apply", "--whitespace=nowarn", "patch"]).env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(&folder);
        prop_assert!(masked == source || git.status().unwrap().success());
        let patch = from.bytes("patch").unwrap().to_vec();
        crate::base::patch::apply(&mut from, &patch).unwrap();
        prop_assert_eq!(from.bytes("a é.py").unwrap(), &source);
        prop_assert_eq!(std::fs::read(folder.path().join("a é.py")).unwrap(), source);
    }
}
