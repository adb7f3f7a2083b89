//! Finds a service that lives in a folder of its repository, with a manifest of its own.

use super::Repository;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::Settings;

/// Each costs a reading of its code.
const MAX_FOLDERS: usize = 24;

/// The folder, empty or ending in `/`. It is the top, unless that has no routes of its own, or far
/// fewer than one below it.
pub fn of_service(tree: &Tree, settings: &Settings) -> String {
    if let Some(given) = settings.environment.folder.given() {
        return pattern!(r"^\.?/*(.*?)/*$")
            .replace(given, "$1/")
            .trim_start_matches('/')
            .to_owned();
    }
    let mut folders = apart(tree);
    // A library's example is mined only by those who ask for a service.
    folders.retain(|folder| {
        !settings.run.wants_all() || !pattern!("(?i)example|sample|demo").is_match(folder)
    });
    folders.truncate(MAX_FOLDERS);
    if folders.is_empty() {
        return String::new();
    }
    let routes = |files: &Tree| {
        Repository::read(files, &settings.service)
            .map_or(0, |project| project.declared.routes.len())
    };
    let at_top =
        routes(&tree.filter(|path| !folders.iter().any(|folder| path.starts_with(folder))));
    let counted = folders
        .iter()
        .rev()
        .map(|folder| (routes(&tree.below(folder)), *folder));
    let best = counted
        .max_by_key(|(count, _)| *count)
        .filter(|(count, _)| *count > 2 * at_top);
    best.map_or("", |(_, folder)| folder).to_owned()
}

/// The folders with a manifest that the top does not build, the nearest first.
fn apart(tree: &Tree) -> Vec<&str> {
    let manifest = pattern!(
        r"^((?:[\w-][\w.-]*/){1,3})(go\.mod|pom\.xml|Cargo\.toml|package\.json|Gemfile|composer\.json)$"
    );
    let is_aside = pattern!(r"(^|/)(tests?|testdata|fixtures?|vendor|node_modules|docs?)/");
    let is_member = |name: &str| {
        tree.text(name)
            .is_some_and(|top| pattern!(r"<modules>|\[workspace\]").is_match(&top))
    };
    let found = tree
        .paths()
        .filter_map(|path| manifest.captures(path))
        .map(|found| found.extract::<2>().1);
    let mut folders = Vec::from_iter(
        found
            .filter(|[folder, name]| !is_aside.is_match(folder) && !is_member(name))
            .map(|[folder, _]| folder),
    );
    folders.sort_by_key(|folder| folder.matches('/').count());
    folders.dedup();
    folders
}

#[test]
fn the_folder_with_the_routes_is_taken_unless_the_top_has_its_own() {
    let routes = "package main\nfunc main() { http.HandleFunc(\"/a\", a) }\n";
    let mut tree = Tree::of(&[
        ("go.mod", ""),
        ("tool.go", "package main\nfunc main() {}\n"),
        ("web/api/go.mod", ""),
        ("web/api/main.go", routes),
    ]);
    let settings = Settings::of("");
    assert_eq!(of_service(&tree, &settings), "web/api/");
    tree.put("tool.go", routes);
    assert_eq!(of_service(&tree, &settings), "");
}
