//! What a snapshot never holds: history, build leftovers, secrets, and links that leave it.

use crate::base::tree::{Mode, Tree};

const TOOL_FOLDERS: &[&str] = &[
    ".git",
    ".hg",
    ".svn",
    "__pycache__",
    ".tox",
    ".nox",
    ".eggs",
    ".venv",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    "__macosx",
    ".ds_store",
];

/// The files that mark their folder as a virtual environment.
pub const ENVIRONMENT_MARKS: [&str; 2] = ["pyvenv.cfg", "conda-meta/history"];

pub fn tidy(tree: &Tree) -> Tree {
    let marked = |path| {
        ENVIRONMENT_MARKS
            .iter()
            .find_map(|mark| str::strip_suffix(path, mark))
    };
    let environments: Vec<_> = tree
        .paths()
        .filter_map(marked)
        .filter(|folder| folder.ends_with('/'))
        .collect();
    // A project that builds itself has entry points that no build made, with no list of files.
    let is_built_metadata = |path: &str| {
        path.split_once(".egg-info/").is_some_and(|(name, _)| {
            let has = |file: &str| tree.contains(&format!("{name}.egg-info/{file}"));
            !has("entry_points.txt") || has("SOURCES.txt")
        })
    };
    let is_installed = |path: &str| environments.iter().any(|folder| path.starts_with(folder));
    let kept =
        tree.filter(|path| !is_leftover(path) && !is_built_metadata(path) && !is_installed(path));
    without_escaping_links(&kept)
}

/// Drops the symbolic links that point out of the tree.
pub fn without_escaping_links(tree: &Tree) -> Tree {
    let links: Links = tree
        .iter()
        .filter(|(_, entry)| entry.mode == Mode::Symlink)
        .map(|(path, link)| (path, &*link.bytes))
        .collect();
    tree.filter(|path| !links.contains_key(path) || stays_inside(path, &links))
}

/// Whether the path alone shows that a file or folder is no part of the project.
pub fn is_leftover(path: &str) -> bool {
    let path = path.to_lowercase();
    let by_name = |name: &str| {
        let is_sample = [".example", ".sample", ".template", ".dist"]
            .iter()
            .any(|end| name.ends_with(end));
        TOOL_FOLDERS.contains(&name)
            || [".pyc", ".pyo"].iter().any(|end| name.ends_with(end))
            || name.starts_with("._")
            || matches!(name, ".env" | ".envrc")
            || (name.starts_with(".env.") && !is_sample)
    };
    // Build folders hold copies of the code that a task removes, so they go even if they are
    // committed.
    let is_built = ["build/lib/", "build/lib.", "build/bdist."]
        .iter()
        .any(|start| path.starts_with(start))
        || (path.starts_with("dist/")
            && [".whl", ".egg", ".tar.gz", ".zip"]
                .iter()
                .any(|end| path.ends_with(end)));
    is_built || path.split('/').any(by_name)
}

type Links<'a> = std::collections::BTreeMap<&'a str, &'a [u8]>;

/// Follows a path as the kernel would, since `..` after a link starts from that link's target.
fn stays_inside(path: &str, links: &Links) -> bool {
    const MAX_HOPS: usize = 40;
    let mut ahead: Vec<_> = path.rsplit('/').collect();
    let mut place = Vec::new();
    let mut hops = 0;
    while let Some(part) = ahead.pop() {
        match part {
            "" | "." => continue,
            ".." if place.pop().is_none() => return false,
            ".." => continue,
            name => place.push(name),
        }
        if let Some(target) = links.get(&*place.join("/")) {
            let target = str::from_utf8(target).unwrap_or_default();
            hops += 1;
            if hops > MAX_HOPS
                || !(1..4096).contains(&target.len())
                || target.starts_with('/')
                || target.contains('\0')
            {
                return false;
            }
            place.pop();
            ahead.extend(target.rsplit('/'));
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leftovers_go_and_project_files_stay() {
        let kept = [
            ".env.example",
            ".gitignore",
            "PKG-INFO",
            "build/make.py",
            "lib/venv/__init__.py",
        ];
        let tools = [
            "a/.git/HEAD",
            "a/b.pyc",
            "src/a.egg-info/PKG-INFO",
            "env/pyvenv.cfg",
            "env/bin/python",
        ];
        let others = [".env", "a/.env.local", "build/lib/a.py", "dist/a.whl"];
        let files: Vec<_> = kept
            .iter()
            .chain(&tools)
            .chain(&others)
            .map(|path| (*path, ""))
            .collect();
        assert_eq!(tidy(&Tree::of(&files)).paths().collect::<Vec<_>>(), kept);
    }

    #[test]
    fn only_links_that_stay_inside_are_kept() {
        let mut tree = Tree::default();
        for (path, target) in [
            ("a/up", ".."),
            ("chain", "a/up/.."),
            ("out", "../x"),
            ("root", "/x"),
            ("loop", "loop"),
        ] {
            tree.insert(path, Mode::Symlink, target);
        }
        assert_eq!(tidy(&tree).paths().collect::<Vec<_>>(), ["a/up"]);
    }
}
