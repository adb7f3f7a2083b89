use super::*;
use crate::base::tree::Tree;
use crate::task::with_faults;

/// The file under each fault of this kind. Every fault of any kind has to parse.
fn edited(path: &str, source: &str, kind: &str) -> Vec<String> {
    let tree = Tree::of(&[(path, source)]);
    let mut texts = Vec::new();
    for fault in of(&Code::of(&tree), 0) {
        let faulty = with_faults(&tree, std::slice::from_ref(&fault)).unwrap();
        assert_eq!(Code::of(&faulty).files.len(), 1, "{fault:?}");
        let text = String::from_utf8_lossy(faulty.bytes(path).unwrap());
        texts.extend((fault.kind == kind).then(|| text.into_owned()));
    }
    texts
}

#[test]
fn each_language_has_a_boundary_and_swapped_arguments() {
    for (path, source) in [
        ("a.py", "def f(a, b):\n    return g(a, b) if a < b else a\n"),
        ("a.js", "function f(a, b) { return a < b ? g(a, b) : a }"),
        (
            "a.ts",
            "const f = (a: number, b: number) => a < b && g(a, b)",
        ),
        ("a.rs", "fn f(a: u8, b: u8) -> bool { a < b && g(a, b) }"),
        (
            "a.go",
            "package a\nfunc f(a, b int) bool { return a < b && g(a, b) }",
        ),
        (
            "A.java",
            "class A { boolean f(int a, int b) { return a < b && g(a, b); } }",
        ),
    ] {
        assert_eq!(
            edited(path, source, "boundary"),
            [source.replace("a < b", "a <= b")]
        );
        assert_eq!(
            edited(path, source, "swapped arguments"),
            [source.replace("g(a, b)", "g(b, a)")]
        );
    }
}

#[test]
fn a_lost_statement_leaves_no_gap_and_keeps_the_line_ends() {
    let source = "def f(x):\r\n    x.clear()\r\n\r\n    return x\r\n";
    assert_eq!(
        edited("a.py", source, "lost step"),
        ["def f(x):\r\n    return x\r\n"]
    );
}

#[test]
fn nothing_is_lost_that_would_leave_a_mark_or_that_nobody_could_know() {
    for body in [
        "    # Start anew.\n    x.clear()\n    return x\n",
        "    x.clear()  # anew\n    return x\n",
        "    x.append('magic')\n    return x\n",
        "    if len(x) > 70:\n        return None\n    return x\n",
        "    spare = x\n    x.append(spare)\n    return x\n",
        "    heapq.heapify(x)\n    return x\n",
        "    if x:\n        x.clear()\n    else:\n        return x\n",
    ] {
        let source = format!("import heapq\ndef f(x):\n{body}");
        for kind in ["lost step", "lost case"] {
            assert_eq!(edited("a.py", &source, kind), [""; 0]);
        }
    }
}

#[test]
fn a_copy_a_case_and_an_order_can_slip() {
    let source = "def f(x, y):\n    if not x:\n        return y\n    y = list(y)\n    y.extend(x)\n    return y\n";
    let slipped = |kind| edited("a.py", source, kind);
    assert_eq!(slipped("missing copy"), [source.replace("list(y)", "y")]);
    assert_eq!(
        slipped("lost case"),
        [source.replace("    if not x:\n        return y\n", "")]
    );
    assert_eq!(
        slipped("wrong order"),
        [source.replace(
            "y = list(y)\n    y.extend(x)",
            "y.extend(x)\n    y = list(y)"
        )]
    );
}

#[test]
fn messages_logs_and_docstrings_get_no_fault() {
    let source = "def f(a, b):\n    \"a < b\"\n    logger.info(a, b)\n    raise Error(a, b + 1)\n";
    assert_eq!(of(&Code::of(&Tree::of(&[("a.py", source)])), 0), []);
}

#[test]
fn a_plain_condition_is_inverted_and_a_field_taken_for_its_neighbour() {
    let source = "def f(self):\n    if self.low:\n        return self.high\n";
    assert_eq!(
        edited("a.py", source, "logic"),
        [source.replace("if ", "if not ")]
    );
    assert_eq!(
        edited("a.py", source, WRONG_VARIABLE),
        [source.replace("low", "high"), source.replace("high", "low")]
    );
}
