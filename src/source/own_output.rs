//! Finds what taskmine and the runs of its tasks have left in a source. All of it gives answers
//! away. It goes by layout and contents, since a set can have any name and may have been moved or
//! packed.

use std::collections::{BTreeMap, BTreeSet};

use super::nested;
use super::nested::Opened;
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// A folder that has two of these is a task, in any export's layout, or a harness's record of an
/// attempt at one.
const TASK_SIGNS: [&str; 13] = [
    "evidence.json",
    "environment/repo.tar.gz",
    "solution/solution.patch",
    "tests/plan.json",
    "tests/files.tar.gz",
    "tests/taskmine_grader/__init__.py",
    "tests/taskmine_grader/places.py",
    "repo.tar.gz",
    "solution.patch",
    "trial.log",
    "agent/trajectory.json",
    "verifier/reward.txt",
    "verifier/verdict.json",
];

/// What can be told from paths alone. Each folder is empty or ends in `/`.
pub(super) struct Places {
    /// The folders whose whole contents are left out.
    folders: BTreeSet<String>,
    /// Sets that share their folder with a project's code, as after `--out .`. Only the set's own
    /// files go.
    mingled_sets: BTreeSet<String>,
}

impl Places {
    pub fn among<'a>(paths: impl Iterator<Item = &'a str>) -> Self {
        let paths: Vec<_> = paths.collect();
        let tasks = task_folders(&paths);
        let sets_of_tasks = tasks
            .iter()
            .filter_map(|task| folder_before(pattern!(r"(^|/)tasks/[^/]+/$"), task));
        let bookkeeping =
            pattern!(r"(^|/)(\.journal/(index|[0-9a-f]{32})$|\.staging/work-|agent-seed\.txt$)");
        let sets_without_tasks = paths
            .iter()
            .filter_map(|path| folder_before(bookkeeping, path));
        let sets: BTreeSet<_> = sets_of_tasks
            .chain(sets_without_tasks)
            .map(str::to_owned)
            .collect();

        let mut places = Self {
            folders: tasks,
            mingled_sets: sets.clone(),
        };
        places.folders.extend(caches(&paths));
        let is_code = |path: &str| code_files::is_code(path);
        let code: Vec<_> = paths
            .iter()
            .filter(|path| is_code(path) && !places.hold(path))
            .collect();
        let stands_alone =
            |set: &String| !set.is_empty() && !code.iter().any(|path| path.starts_with(set));
        places.folders.extend(sets.into_iter().filter(stands_alone));
        places
    }

    pub fn hold(&self, path: &str) -> bool {
        let member = pattern!(concat!(
            r"^(tasks\.jsonl|run\.json|rejected\.txt|report\.html|report\.html\.details/.*",
            r"|arrivals\.json|agent-seed\.txt|scores/[^/]*-[0-9a-f]{8}\.json|\.journal/.*|\.staging/.*)$"
        ));
        // A project keeps its empty output folder in git by such a file, and must not change when
        // that fills.
        let is_placeholder = pattern!(r"(^|/)\.(gitkeep|gitignore|keep)$").is_match(path);
        let is_below = |(folder, rest): (&str, &str)| {
            (self.folders.contains(folder) && (!is_placeholder || rest.contains('/')))
                || (self.mingled_sets.contains(folder) && member.is_match(rest))
        };
        splits(path).any(is_below) || path.contains(".taskmine-export-")
    }
}

/// The tree without any of it. An archive that holds some goes whole.
pub(super) fn without(tree: &Tree) -> Tree {
    without_at_depth(tree, 0)
}

fn without_at_depth(tree: &Tree, depth: usize) -> Tree {
    let mut places = Places::among(tree.paths());
    places.folders.extend(exports(tree));
    let is_own_file = |path: &str| {
        let bytes = tree.bytes(path).unwrap_or_default();
        match nested::open(bytes, depth) {
            Opened::Files(inner) => without_at_depth(&inner, depth + 1) != inner,
            Opened::Plain => has_own_contents(bytes),
            Opened::Closed => false,
        }
    };
    tree.filter(|path| !places.hold(path) && !is_own_file(path))
}

fn task_folders(paths: &[&str]) -> BTreeSet<String> {
    let mut signs = BTreeMap::<&str, usize>::new();
    for (folder, rest) in paths.iter().flat_map(|path| splits(path)) {
        if TASK_SIGNS.contains(&rest) {
            *signs.entry(folder).or_default() += 1;
        }
    }
    signs
        .into_iter()
        .filter(|(_, found)| *found >= 2)
        .map(|(folder, _)| folder.to_owned())
        .collect()
}

fn caches(paths: &[&str]) -> Vec<String> {
    let roots = paths
        .iter()
        .filter(|path| pattern!(r"(^|/)v\d+/scratch\.lock$").is_match(path));
    roots
        .map(|path| path.trim_end_matches("scratch.lock").to_owned())
        .collect()
}

/// An export's folder is always made by taskmine, so all in it goes.
fn exports(tree: &Tree) -> Vec<String> {
    let contents_line = pattern!(r"(?m)^## Contents\n\n\d+ tasks?, made by taskmine\.");
    let readmes = tree.paths().filter(|path| path.ends_with("/README.md"));
    let own = readmes.filter(|path| {
        tree.text(path)
            .is_some_and(|text| contents_line.is_match(&text))
    });
    own.map(|path| path.trim_end_matches("README.md").to_owned())
        .collect()
}

/// Whether a single file is a report, or data about tasks, wherever it lies.
pub fn has_own_contents(bytes: &[u8]) -> bool {
    let has = |texts: &[&str]| {
        let whole = String::from_utf8_lossy(bytes);
        texts.iter().all(|text| whole.contains(text))
    };
    match bytes
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(bytes)
        .trim_ascii_start()
    {
        [b'{' | b'[', ..] => is_data_about_tasks(&String::from_utf8_lossy(bytes)),
        [b'<', ..] => has(&[
            "<title>taskmine",
            r#"<script type="application/json" id="data">"#,
        ]),
        [b'P', b'A', b'R', b'1', ..] => has(&["task_archive", "FAIL_TO_PASS"]),
        start => start.starts_with(b"document.currentScript.details = "),
    }
}

/// Rows and predictions, a set's index, scores, a verdict, or a run's record.
fn is_data_about_tasks(json: &str) -> bool {
    let task_id_as_key_or_value = pattern!(
        r#""[a-z0-9-]+-(feature|scratch|library|backend|deploy|agent)-[a-z0-9-]*[0-9a-f]{8}(\.lv1)?""#
    );
    let telling_key = pattern!(r#""(instance_id|model_patch|content_hash|attempts|failures)"\s*:"#);
    let is_run_record = json.contains(r#""funnel""#) && json.contains(r#""tests_pass""#);
    is_run_record || (task_id_as_key_or_value.is_match(json) && telling_key.is_match(json))
}

/// Each folder above a path, with the rest of the path.
fn splits(path: &str) -> impl Iterator<Item = (&str, &str)> {
    let starts = path.match_indices('/').map(|(slash, _)| slash + 1);
    std::iter::once(0)
        .chain(starts)
        .map(|start| path.split_at(start))
}

/// The start of `path`, up to and with the slash that is the first group of `pattern`.
fn folder_before<'a>(pattern: &regex::Regex, path: &'a str) -> Option<&'a str> {
    Some(&path[..pattern.captures(path)?.get(1)?.end()])
}

#[cfg(test)]
mod tests {
    use super::*;

    const TASK: [(&str, &str); 3] = [
        ("evidence.json", ""),
        ("instruction.md", ""),
        ("solution/solution.patch", ""),
    ];

    fn set() -> Tree {
        let mut set = Tree::of(&[
            ("run.json", ""),
            ("rejected.txt", ""),
            ("scores/model-0123abcd.json", ""),
        ]);
        set.graft("tasks/any-name/", &Tree::of(&TASK));
        set
    }

    fn project() -> Tree {
        Tree::of(&[
            ("app/tasks/send.py", ""),
            (
                "app/evidence.json",
                r#"{"image": "shop-backend-api-0123abcd"}"#,
            ),
            ("scores/table.json", "{}"),
            ("deep/results/.gitkeep", ""),
        ])
    }

    #[test]
    fn a_set_goes_at_any_place_and_the_project_around_it_stays() {
        for folder in ["", "app/", "deep/results/", ".hidden/"] {
            let mut tree = project();
            tree.graft(folder, &set());
            assert_eq!(without(&tree), project(), "{folder}");
        }
    }

    #[test]
    fn what_lies_in_a_sets_own_folder_goes_with_it() {
        let mut tree = project();
        tree.graft("mined/", &set());
        tree.put("mined/my-attempt.diff", "");
        assert_eq!(without(&tree), project());
    }

    #[test]
    fn single_files_are_known_under_any_name_and_in_archives() {
        let row = r#"{"instance_id": "calc-feature-mul-0123abcd", "model_patch": ""}"#;
        let mut packed_twice = Tree::default();
        packed_twice.put("inner.tgz", set().to_tar_gz().unwrap());
        let mut tree = project();
        tree.put("a", row);
        tree.put(
            "b",
            r#"{"format_version":1,"model":"m","attempts":{"calc-library-calc-0123abcd":[]}}"#,
        );
        tree.put("c", packed_twice.to_tar().unwrap());
        tree.put("d", Tree::of(&TASK).to_tar_gz().unwrap());
        tree.put("cache/v1/scratch.lock", "");
        tree.put("cache/v1/environments/0/calc/ops.py", "");
        assert_eq!(without(&tree), project());
    }
}
