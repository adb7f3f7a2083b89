//! The ignore rules that reach into a folder from the checkout around it.

use std::path::{Path, PathBuf};

use git2::Repository;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::base::text;
use crate::base::tree::Tree;

/// The nearest file of rules comes first.
#[derive(Default)]
pub struct OuterRules(Vec<Gitignore>);

impl OuterRules {
    /// The rules for `folder`, without those that ignore all of it, such as `*`. The user has named
    /// that folder.
    pub(super) fn of(repository: &Repository, top: &Path, folder: &Path) -> Self {
        let parents = folder
            .ancestors()
            .skip(1)
            .take_while(|parent| parent.starts_with(top));
        let mut files: Vec<(&Path, PathBuf)> = parents
            .map(|parent| (parent, parent.join(".gitignore")))
            .collect();
        files.push((top, repository.commondir().join("info/exclude")));
        let configured = repository
            .config()
            .and_then(|config| config.get_path("core.excludesFile"));
        files.extend(
            configured
                .ok()
                .or_else(gitconfig_excludes_path)
                .map(|file| (top, file)),
        );

        let any_file = folder.join("a-name-that-no-rule-spells-out");
        let read = |(root, file): (&Path, PathBuf)| {
            let text = text::lossy(&std::fs::read(file).unwrap_or_default());
            let picks_out_files =
                |line: &&str| !rules(root, [*line]).matched(&any_file, false).is_ignore();
            rules(root, text.lines().filter(picks_out_files))
        };
        Self(files.into_iter().map(read).collect())
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.0.iter().map(|rules| rules.matched(path, is_folder));
        matches
            .find(|found| !found.is_none())
            .is_some_and(|found| found.is_ignore())
    }
}

/// Whether the `.gitignore` files of a tree ignore a path.
pub fn ignored_by(tree: &Tree) -> impl Fn(&str) -> bool + use<> {
    let mut files = Vec::new();
    for path in tree
        .paths()
        .filter(|path| Path::new(path).ends_with(".gitignore"))
    {
        let text = tree.text(path).unwrap_or_default();
        let folder = path.trim_end_matches(".gitignore").to_owned();
        files.push((folder, rules(Path::new(""), text.lines())));
    }
    move |path| {
        files.iter().any(|(folder, rules)| {
            let below = path.strip_prefix(folder);
            below.is_some_and(|below| rules.matched_path_or_any_parents(below, false).is_ignore())
        })
    }
}

fn rules<'a>(root: &Path, lines: impl IntoIterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(root);
    for line in lines {
        // Git too passes over a line that is no pattern.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
