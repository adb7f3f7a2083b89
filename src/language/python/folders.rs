//! Which folders hold nothing but tests. A name is only a hint, since a package may be called `spec` or `testing`.

use std::collections::BTreeSet;

use super::declared::{is_in_plain_test_folder, is_in_test_folder};
use super::probe::Trace;

/// For each of the `holders` of tests, the outermost such folder around it. Each ends in `/`.
pub fn of_tests(trace: &Trace, holders: &BTreeSet<&str>, shipped: &BTreeSet<String>) -> BTreeSet<String> {
    let is_code = |path: &&str| shipped.contains(*path) && !holders.contains(path) && name(path) != "conftest.py";
    let functions = trace.functions.iter().filter(|(.., is_module)| !is_module);
    let run: BTreeSet<_> = functions.map(|(path, ..)| path.as_str()).filter(is_code).collect();
    let path_of = |function: usize| trace.functions.get(function).map(|(path, ..)| path.as_str()).filter(is_code);
    let use_of = |&(caller, callee): &(isize, usize)| Some((path_of(usize::try_from(caller).ok()?)?, path_of(callee)?));
    let uses: BTreeSet<_> = trace.edges.iter().filter_map(use_of).collect();

    let holds_real_code = |folder: &str| {
        let is_own = |path: &str| path.strip_prefix(folder).is_some_and(|rest| !is_in_test_folder(rest));
        let (own, others): (Vec<&str>, Vec<&str>) = run.iter().partition(|path| is_own(path));
        let is_all_code = others.iter().all(|path| path.starts_with(folder));
        if own.is_empty() || is_all_code || is_in_plain_test_folder(name(folder)) {
            return !own.is_empty() && is_all_code;
        }
        let is_used =
            uses.iter().any(|(user, used)| !user.starts_with(folder) && !is_in_test_folder(user) && is_own(used));
        let mut below = holders.iter().filter_map(|path| path.strip_prefix(folder));
        let has_folder_of_tests = below.any(is_in_plain_test_folder);
        let has_own_tests = |path: &&str| {
            let is_only_one = others.iter().all(|other| name(other) != name(path));
            is_only_one && holders.iter().any(|test| name(test).strip_prefix("test_") == Some(name(path)))
        };
        is_used || has_folder_of_tests || own.iter().any(has_own_tests)
    };
    let around = holders.iter().flat_map(|path| path.match_indices('/').map(|(slash, _)| &path[..=slash]));
    let named_so: BTreeSet<_> = around.filter(|folder| is_in_test_folder(name(folder))).collect();
    let of_tests: Vec<_> = named_so.into_iter().filter(|folder| !holds_real_code(folder)).collect();
    let is_outermost = |folder: &&&str| of_tests.iter().all(|other| other == *folder || !folder.starts_with(other));
    of_tests.iter().filter(is_outermost).map(|folder| (*folder).to_owned()).collect()
}

/// The last part of a path. That of a folder keeps its `/`.
fn name(path: &str) -> &str {
    path.trim_end_matches('/').rfind('/').map_or(path, |slash| &path[slash + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// All files are shipped. `run` are those of which a function runs, and `edges` the calls between them.
    fn found(holders: &[&str], run: &[&str], edges: &[(isize, usize)]) -> Vec<String> {
        let functions = run.iter().map(|&path| (path.to_owned(), 1, false)).collect();
        let trace = Trace { functions, edges: edges.to_vec(), ..Trace::default() };
        let shipped = holders.iter().chain(run).map(|&path| path.to_owned()).collect();
        of_tests(&trace, &holders.iter().copied().collect(), &shipped).into_iter().collect()
    }

    #[test]
    fn a_package_that_is_named_like_tests_is_no_test_folder() {
        assert_eq!(found(&["api_spec/tests/test_a.py"], &["api_spec/a.py", "other.py"], &[]), ["api_spec/tests/"]);
        assert_eq!(found(&["test/tests/test_a.py"], &["test/a.py", "test/tests/aid.py"], &[]), ["test/tests/"]);
        assert_eq!(found(&["p/spec/test_a.py"], &["p/spec/a.py", "p/b.py"], &[]), [""; 0]);
        assert_eq!(found(&["p/testing/test_x.py"], &["p/testing/a.py", "p/b.py"], &[(1, 0)]), [""; 0]);
    }

    #[test]
    fn helpers_do_not_make_a_test_folder_real() {
        assert_eq!(found(&["testing/test_util.py"], &["testing/util.py", "p/util.py"], &[(0, 1)]), ["testing/"]);
        assert_eq!(found(&["p/tests/unit_tests/test_a.py"], &["p/tests/a.py", "p/b.py"], &[(1, 0)]), ["p/tests/"]);
    }
}
