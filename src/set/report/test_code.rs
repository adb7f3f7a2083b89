//! Finds a library's tests in the grader's files, by the ids of their results.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use crate::base::digest::Digest;
use crate::base::sync::Hold as _;
use crate::base::text;
use crate::base::tree::Tree;
use crate::language::python::outline::{Kind, Outline, Piece};
use crate::language::suite;
use crate::language::suite::{SuiteLanguage, TestLocation};
use crate::language::syntax::File;
use crate::task;
use crate::task::{Evidence, Grading};

/// Test files that were parsed already. The tasks of a source share theirs, and parsing each anew
/// takes minutes.
#[derive(Default)]
pub struct Parsed {
    outlines: ByContent<Outline>,
    locations: ByContent<Vec<TestLocation>>,
}

type ByContent<T> = Mutex<HashMap<String, Arc<OnceLock<Arc<T>>>>>;

/// The code of each test that has some of its own. A doctest has none.
pub fn of(
    folder: &Path,
    evidence: &Evidence,
    ids: &[&str],
    parsed: &Parsed,
) -> Result<Vec<Option<String>>> {
    let mut files = task::read_test_files(folder)?;
    let Some(language) = suite::language_named(&evidence.language) else {
        return Ok(in_python(&files, ids, parsed));
    };
    if let Grading::Suite { suite } = task::read_plan(folder, evidence)?.grading {
        for (path, module) in suite.appended {
            files.put(
                path,
                module.replace(
                    &format!("mod {}", crate::language::rust::COPY_PREFIX),
                    "mod ",
                ),
            );
        }
    }
    Ok(in_suite_language(language, &files, ids, parsed))
}

fn in_python(files: &Tree, ids: &[&str], parsed: &Parsed) -> Vec<Option<String>> {
    let mut opened = BTreeMap::new();
    let mut outline_of = |path: &str| {
        let bytes = files.bytes(path).unwrap_or_default();
        let parse = || parse_once(&parsed.outlines, path, bytes, || Outline::of(bytes.into()));
        Arc::clone(opened.entry(path.to_owned()).or_insert_with(parse))
    };
    let mut code_of = |id: &str| {
        let (path, name) = id.split_once("::")?;
        let (class, function) = name.rsplit_once("::").unwrap_or(("", name));
        let outline = outline_of(path);
        if let Some(found) = member(&outline, &class.replace("::", "."), function) {
            return Some(excerpt(&outline.source, &found.span));
        }
        // The test is imported, or inherited from another file. If several functions have its name,
        // none is shown.
        let start = format!("def {function}(");
        let defines = |path: &&str| {
            path.ends_with(".py") && files.text(path).is_some_and(|text| text.contains(&start))
        };
        let mut namesakes = Vec::new();
        for outline in files.paths().filter(defines).map(&mut outline_of) {
            let named = outline
                .pieces
                .iter()
                .filter(|piece| piece.kind == Kind::Function && piece.name == function);
            namesakes.extend(named.map(|piece| excerpt(&outline.source, &piece.span)));
        }
        namesakes.pop().filter(|_| namesakes.is_empty())
    };
    ids.iter().map(|id| code_of(id)).collect()
}

/// A function of a class or of its bases in the same file. The class of a plain function is empty.
fn member<'a>(outline: &'a Outline, class: &str, function: &str) -> Option<&'a Piece> {
    // A later definition replaces an earlier one.
    let last = |kind, name: &str| {
        outline
            .pieces
            .iter()
            .rfind(|piece| piece.kind == kind && piece.qualified == name)
    };
    let mut classes = vec![class.to_owned()];
    let mut next = 0;
    while let Some(class) = classes.get(next) {
        let name = if class.is_empty() {
            function.to_owned()
        } else {
            format!("{class}.{function}")
        };
        if let Some(found) = last(Kind::Function, &name) {
            return Some(found);
        }
        let head = last(Kind::Class, class).map_or(0..0, |piece| piece.span.start..piece.head_end);
        for base in outline
            .mentions_in(&head)
            .iter()
            .map(|mention| outline.text(&mention.span))
        {
            if !classes.contains(&base) {
                classes.push(base);
            }
        }
        next += 1;
    }
    None
}

fn in_suite_language(
    language: &dyn SuiteLanguage,
    files: &Tree,
    ids: &[&str],
    parsed: &Parsed,
) -> Vec<Option<String>> {
    let mut all = Vec::new();
    for (path, entry) in files
        .iter()
        .filter(|(path, _)| suite::is_of_language(path, language))
    {
        let find = || {
            File::read(path, &entry.bytes)
                .map(|(file, _)| language.test_locations(&file))
                .unwrap_or_default()
        };
        all.push((
            &entry.bytes,
            parse_once(&parsed.locations, path, &entry.bytes, find),
        ));
    }
    let code_of = |id: &&str| {
        let locations = all
            .iter()
            .flat_map(|(bytes, locations)| locations.iter().map(move |location| (bytes, location)));
        let fitting =
            locations.filter_map(|(bytes, location)| Some((location.fit(id)?, bytes, location)));
        let (_, bytes, location) = fitting.max_by_key(|(fit, ..)| *fit)?;
        Some(excerpt(bytes, &location.span))
    };
    ids.iter().map(code_of).collect()
}

fn parse_once<T>(
    known: &ByContent<T>,
    path: &str,
    bytes: &[u8],
    parse: impl FnOnce() -> T,
) -> Arc<T> {
    let key = Digest::default().with(path).with(bytes).hex();
    let cell = Arc::clone(known.hold().entry(key).or_default());
    Arc::clone(cell.get_or_init(|| Arc::new(parse())))
}

/// The code in `span`, moved to the margin unless a line lies further left, as one in a string may.
fn excerpt(source: &[u8], span: &Range<usize>) -> String {
    let indent = source[..span.start]
        .iter()
        .rev()
        .take_while(|byte| b" \t".contains(byte))
        .count();
    let code = text::lossy(&source[span.start - indent..span.end]);
    let margin = &code[..indent];
    if !code
        .lines()
        .all(|line| line.starts_with(margin) || line.trim().is_empty())
    {
        return code;
    }
    let lines: Vec<_> = code
        .lines()
        .map(|line| line.strip_prefix(margin).unwrap_or_default())
        .collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn python(files: &[(&str, &str)], id: &str) -> Option<String> {
        in_python(&Tree::of(files), &[id], &Parsed::default()).remove(0)
    }

    #[test]
    fn a_test_is_shown_from_its_own_class_or_a_base_with_its_decorators() {
        let text = "class A:\n    def test_x(self):\n        a\n    def test_y(self):\n        \
                    y\n\nclass C:\n    def test_y(self):\n        other\n\n\
                    class B(A, Mixin):\n    @mark(\n        1,\n    )\n    async def \
                    test_x(\n        self,\n    ):\n        b\n\n        c\n\nd = 1\n";
        let files = [
            ("t.py", text),
            ("mixins.py", "class Mixin:\n    def test_z(self): z\n"),
        ];
        assert_eq!(
            python(&files, "t.py::B::test_x").unwrap(),
            "@mark(\n    1,\n)\nasync def test_x(\n    self,\n):\n    b\n\n    c"
        );
        assert_eq!(
            python(&files, "t.py::B::test_y").unwrap(),
            "def test_y(self):\n    y"
        );
        assert_eq!(
            python(&files, "t.py::B::test_z").unwrap(),
            "def test_z(self): z"
        );
        assert_eq!(python(&files, "t.py::module.doctest"), None);
    }

    #[test]
    fn lines_at_the_margin_do_not_end_a_test() {
        let test = "    @mark('''\na''')\n    def test_x(self):\n        text = '''\n\
                    def test_x(): pass\n'''\n# a comment\n        assert f(\n1)";
        let text = format!("class A:\n{test}\n\n    def test_y(self): y\n");
        assert_eq!(python(&[("t.py", &text)], "t.py::A::test_x").unwrap(), test);
    }
}
