//! Tells the tests' expected values from the constants that a project offers, where both stand in
//! its real code.

use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::python::needs::has_word;

/// Whether a value that only tests use is a table of theirs. A plain constant, or one that the
/// manual names, is there for the project's users, so the workspace keeps it.
pub fn holds_answers(tree: &Tree, statement: &str) -> bool {
    let head = pattern!(
        r"(?m)^\s*(?:(?:pub(?:\(\w+\))?|export|const|let|var|static|def|fn|function) +|(?:module\.)?exports\.)*(\w+)"
    );
    let Some(found) = head.captures(statement) else {
        return false;
    };
    let rest = &statement[found.get_match().end()..];
    let is_table = pattern!(r#"[\[{]|"""|'''|=\s*(\(|dict\(|`)|^\.\w+\("#).is_match(rest);
    let documents = tree
        .paths()
        .filter(|path| pattern!(r"(?i)\.(md|rst)$").is_match(path));
    is_table
        && !documents
            .filter_map(|path| tree.text(path))
            .any(|text| has_word(&text, &found[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_undocumented_tables_are_answers() {
        let tree = Tree::of(&[("docs/api.rst", ".. data:: CODES")]);
        for statement in [
            "ROWS = (\n    (2, 3, 6),\n)",
            "ROWS.append((1, 1, 1))",
            "exports.rows = [[2, 3, 6]];",
            "/// Sums.\npub const SUMS: [u8; 1] = [10];",
        ] {
            assert!(holds_answers(&tree, statement), "{statement}");
        }
        for statement in [
            "HOUR = timedelta(hours=1)",
            "CODES = {404: 'not found'}",
            "export const CODES = [404];",
            "/// See [`Status`].\n#[deprecated]\npub const NOT_FOUND: u16 = 404;",
        ] {
            assert!(!holds_answers(&tree, statement), "{statement}");
        }
    }
}
