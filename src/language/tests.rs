//! What holds for every language. Above all, no file of a repository makes a reader panic.

use super::syntax::{Code, descendants};
use super::{answers, faults, manual, suite};
use crate::base::mangle;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::tree::Tree;

fn fixture(name: &str) -> Tree {
    let folder = format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"));
    crate::source::read_workspace(folder.as_ref(), OWN_LIMITS).unwrap()
}

fn read_code(tree: &Tree) -> Code {
    let code = Code::of(tree);
    for function in 0..code.functions.len() {
        let all = faults::of(&code, function);
        let last = &all[all.len().saturating_sub(1)..];
        assert!(crate::task::with_faults(tree, last).is_some());
        code.body(function);
    }
    for file in &code.files {
        answers::statements::of(file);
    }
    code
}

fn read_suite(name: &str) {
    let language = suite::language_named(name).unwrap();
    let sound = fixture(&format!("languages/{name}"));
    assert!(language.read(&sound).is_ok());
    mangle::trees(&sound, |tree| {
        if let Ok(files) = language.read(tree) {
            language.hidden(&files, tree);
        }
        let code = read_code(tree);
        for file in &code.files {
            let locations = language.test_locations(file);
            let id = |test: &suite::TestLocation| test.id_parts.concat();
            language.scripts(file, &Vec::from_iter(locations.iter().map(id)), tree);
        }
        for (number, function) in code.functions.iter().enumerate() {
            let file = code.file_of(number);
            if language.describe(file, function).is_some() {
                language.stubs(file, function);
                for node in descendants(file.node(&function.body)) {
                    language.branch(node);
                }
            }
        }
        language.tidy_tests(&sound, &mut tree.clone());
    });
}

#[test]
fn mangled_go() {
    read_suite("go");
}

#[test]
fn mangled_java() {
    read_suite("java");
}

#[test]
fn mangled_javascript() {
    read_suite("javascript");
}

#[test]
fn mangled_rust() {
    read_suite("rust");
}

#[test]
fn mangled_python() {
    mangle::trees(&fixture("calc"), |tree| {
        read_code(tree);
        let code = super::python::code::Code::read(tree);
        super::python::mask::stub_all(&code, &mut tree.clone());
        crate::source::license::detect(tree);
    });
}

#[test]
fn a_mangled_manual() {
    let page = "Title\n=====\n\n.. note:: See :func:`~a.b` and `this <https://example.org>`_.\n\n\
                # Use\n\nCall [`parse`](a.md). It is *quick*, e.g. for::\n\n    >>> parse(1)\n\n\
                ```py\nparse(2)\n```\n\n- `parse(text)`: reads it. Fixed by @someone (#12).\n";
    mangle::texts(page, |text| {
        manual::sections(text);
        manual::plain(text);
        manual::one_line(text);
        manual::gloss(text, "parse");
        manual::first_sentence(text);
        manual::without_pointers(text);
    });
}

#[test]
fn each_language_tells_an_import_a_definition_and_a_test_by_one_line() {
    let lines = [
        [
            "from thing.inner import x",
            "async def made(x):",
            "    def test_it(self):",
        ],
        [
            "const x = require('thing');",
            "export default class made {",
            "  it('works', () => {",
        ],
        ["use thing::X;", "pub struct made;", "    #[test]"],
        [
            "\tother \"example.org/someone/thing/v2\"",
            "func made() {",
            "func TestIt(t *testing.T) {",
        ],
        [
            "import static org.someone.thing.X.*;",
            "public final class made {",
            "  @Test",
        ],
    ];
    assert_eq!(lines.len(), super::LANGUAGES.len());
    let of_go = super::Language::line_forms(&super::go::Go);
    assert_eq!(
        of_go.imported_words("import other \"example.org/thing\""),
        ["thing"]
    );
    assert_eq!(
        of_go.imported_words("\t\"example.org/someone/thing/v2\""),
        ["someone", "thing", "v2"]
    );
    for (language, [import, definition, test]) in super::LANGUAGES.into_iter().zip(lines) {
        let forms = language.line_forms();
        let words = forms.imported_words(import);
        assert!(
            words.contains(&"thing") && !words.contains(&"org"),
            "{import}"
        );
        assert_eq!(&forms.definition.captures(definition).unwrap()[1], "made");
        assert!(
            forms.test.is_match(test) && !forms.test.is_match(definition),
            "{test}"
        );
    }
}
