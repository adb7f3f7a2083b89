//! Gives the graded tests their own copies of the helpers that stand among the real code. A
//! submission may then add to such a file, and still cannot change what is asserted.

use std::collections::BTreeSet;

use super::loads;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Adds the copies to `tests`, and lets those files load them.
pub fn add(tree: &Tree, helpers: &BTreeSet<String>, tests: &mut Tree) {
    for path in helpers {
        tests.put(marked(path), tree.bytes(path).unwrap_or_default());
    }
    for (path, entry) in tests.clone().iter() {
        let Ok(source) = str::from_utf8(&entry.bytes) else {
            continue;
        };
        let to_helpers = loads::specifiers(tree, path, source)
            .into_iter()
            .filter(|(_, file)| helpers.contains(file));
        let edits: Vec<_> = to_helpers
            .map(|(span, file)| (span.clone(), to_copy(&source[span], &file)))
            .collect();
        if !edits.is_empty() {
            tests.put(path, text::splice(&entry.bytes, edits));
        }
    }
}

fn marked(path: &str) -> String {
    pattern!(r"(\.[cm]?[jt]s)?$")
        .replace(path, ".taskmine$1")
        .into_owned()
}

fn to_copy(specifier: &str, file: &str) -> String {
    let is_index = |path: &str| pattern!(r"(^|/)index(\.\w+)?$").is_match(path);
    if is_index(file) && !is_index(specifier) {
        return format!("{}/index.taskmine", specifier.trim_end_matches('/'));
    }
    marked(specifier)
}

#[test]
fn every_form_of_specifier_leads_to_the_copy() {
    let test = "import a from '../src/aid.js'; require('../src/aid'); require('../src/kit'); \
         require('../src');";
    let tree = Tree::of(&[
        ("src/aid.ts", "1"),
        ("src/kit/index.js", "2"),
        ("src/index.ts", ""),
        ("test/a.ts", test),
    ]);
    let mut tests = tree.filter(|path| path.starts_with("test/"));
    add(
        &tree,
        &["src/aid.ts".into(), "src/kit/index.js".into()].into(),
        &mut tests,
    );
    let test = "import a from '../src/aid.taskmine.js'; require('../src/aid.taskmine'); \
        require('../src/kit/index.taskmine'); require('../src');";
    assert_eq!(
        tests,
        Tree::of(&[
            ("src/aid.taskmine.ts", "1"),
            ("src/kit/index.taskmine.js", "2"),
            ("test/a.ts", test)
        ])
    );
}
