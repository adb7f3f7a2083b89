//! Which folders hold nothing but tests. A name is only a hint, since a package may be called
//! `spec` or `testing`.

use std::collections::BTreeSet;

use super::declared::{is_in_plain_test_folder, is_in_test_folder};
use super::probe::{Call, Trace};

/// The outermost folders around `test_files` that hold nothing but tests. Each ends in `/`.
pub fn of_tests(
    trace: &Trace,
    test_files: &BTreeSet<&str>,
    shipped: &BTreeSet<String>,
) -> BTreeSet<String> {
    let usage = Usage::of(trace, test_files, shipped);
    let mut candidates = BTreeSet::new();
    for path in test_files {
        let enclosing = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
        candidates.extend(enclosing.filter(|folder| is_in_test_folder(name(folder))));
    }
    candidates.retain(|folder| !usage.holds_real_code(folder));
    let is_outermost = |folder: &str| {
        !candidates
            .iter()
            .any(|other| *other != folder && folder.starts_with(other))
    };
    candidates
        .iter()
        .filter(|folder| is_outermost(folder))
        .map(ToString::to_string)
        .collect()
}

/// How the tests use the shipped files that hold no test.
struct Usage<'a> {
    test_files: &'a BTreeSet<&'a str>,
    /// The files of which a function runs.
    run: BTreeSet<&'a str>,
    /// The calling and the called file of each call between them.
    calls: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Usage<'a> {
    fn of(trace: &'a Trace, test_files: &'a BTreeSet<&'a str>, shipped: &BTreeSet<String>) -> Self {
        let is_code = |path: &&str| {
            shipped.contains(*path) && !test_files.contains(path) && name(path) != "conftest.py"
        };
        let functions = trace
            .functions
            .iter()
            .filter(|function| !function.is_module);
        let run = functions
            .map(|function| function.path.as_str())
            .filter(is_code)
            .collect();
        let file_of = |index: usize| {
            trace
                .functions
                .get(index)
                .map(|function| function.path.as_str())
                .filter(is_code)
        };
        let files_of =
            |call: &Call| Some((file_of(call.caller_in_workspace()?)?, file_of(call.callee)?));
        Self {
            test_files,
            run,
            calls: trace.edges.iter().filter_map(files_of).collect(),
        }
    }

    fn holds_real_code(&self, folder: &str) -> bool {
        let is_own = |path: &str| {
            path.strip_prefix(folder)
                .is_some_and(|rest| !is_in_test_folder(rest))
        };
        let (own, others): (Vec<&str>, Vec<&str>) = self.run.iter().partition(|path| is_own(path));
        if own.is_empty() {
            return false;
        }
        if others.iter().all(|path| path.starts_with(folder)) {
            // No code runs anywhere else, so this folder is the project.
            return true;
        }
        if is_in_plain_test_folder(name(folder)) {
            return false;
        }
        let is_real_caller = |path: &str| !path.starts_with(folder) && !is_in_test_folder(path);
        let is_called_by_real_code = self
            .calls
            .iter()
            .any(|(caller, callee)| is_real_caller(caller) && is_own(callee));
        let mut tests_below = self
            .test_files
            .iter()
            .filter_map(|path| path.strip_prefix(folder));
        let has_own_tests = |path: &&str| {
            let has_namesake = others.iter().any(|other| name(other) == name(path));
            !has_namesake
                && self
                    .test_files
                    .iter()
                    .any(|test| name(test).strip_prefix("test_") == Some(name(path)))
        };
        is_called_by_real_code
            || tests_below.any(is_in_plain_test_folder)
            || own.iter().any(has_own_tests)
    }
}

/// The last part of a path. That of a folder keeps its `/`.
fn name(path: &str) -> &str {
    path.trim_end_matches('/')
        .rfind('/')
        .map_or(path, |slash| &path[slash + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::python::probe::TracedFunction;

    /// All files are shipped. `run` are those of which a function runs, and `edges` the calls
    /// between them.
    fn found(holders: &[&str], run: &[&str], edges: &[(isize, usize)]) -> Vec<String> {
        let functions = run
            .iter()
            .map(|&path| TracedFunction {
                path: path.to_owned(),
                first_line: 1,
                is_module: false,
                missed_lines: 0,
            })
            .collect();
        let edges = edges
            .iter()
            .map(|&(caller, callee)| Call { caller, callee })
            .collect();
        let trace = Trace {
            functions,
            edges,
            ..Trace::default()
        };
        let shipped = holders
            .iter()
            .chain(run)
            .map(|&path| path.to_owned())
            .collect();
        of_tests(&trace, &holders.iter().copied().collect(), &shipped)
            .into_iter()
            .collect()
    }

    #[test]
    fn a_package_that_is_named_like_tests_is_no_test_folder() {
        assert_eq!(
            found(
                &["api_spec/tests/test_a.py"],
                &["api_spec/a.py", "other.py"],
                &[]
            ),
            ["api_spec/tests/"]
        );
        assert_eq!(
            found(
                &["test/tests/test_a.py"],
                &["test/a.py", "test/tests/aid.py"],
                &[]
            ),
            ["test/tests/"]
        );
        assert_eq!(
            found(&["p/spec/test_a.py"], &["p/spec/a.py", "p/b.py"], &[]),
            [""; 0]
        );
        assert_eq!(
            found(
                &["p/testing/test_x.py"],
                &["p/testing/a.py", "p/b.py"],
                &[(1, 0)]
            ),
            [""; 0]
        );
    }

    #[test]
    fn helpers_do_not_make_a_test_folder_real() {
        assert_eq!(
            found(
                &["testing/test_util.py"],
                &["testing/util.py", "p/util.py"],
                &[(0, 1)]
            ),
            ["testing/"]
        );
        assert_eq!(
            found(
                &["p/tests/unit_tests/test_a.py"],
                &["p/tests/a.py", "p/b.py"],
                &[(1, 0)]
            ),
            ["p/tests/"]
        );
    }
}
