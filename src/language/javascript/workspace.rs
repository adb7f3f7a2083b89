//! The workspaces of npm, yarn and pnpm. One that is tested from its top is one project, whose
//! members are linked to each other. In any other, each member with tests is a project.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::layout::TESTS;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub const LOCKS: [&str; 3] = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock"];
const TABLES: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];

/// Each `package.json` by its folder.
type Members = BTreeMap<String, Value>;

pub fn members(tree: &Tree) -> Members {
    let listed = tree.json("package.json").unwrap_or_default()["workspaces"].take();
    let of_pnpm = tree
        .text("pnpm-workspace.yaml")
        .and_then(|text| serde_norway::from_str::<Value>(&text).ok());
    let of_pnpm = of_pnpm.unwrap_or_default();
    let lists = [&listed, &listed["packages"], &of_pnpm["packages"]];
    let globs: Vec<_> = lists
        .into_iter()
        .filter_map(Value::as_array)
        .flatten()
        .filter_map(Value::as_str)
        .collect();
    let is_member = |folder: &&str| {
        let is_example =
            pattern!(r"(^|/)(examples?|docs?|website|fixtures?|bench\w*|playground|node_modules)/")
                .is_match(folder);
        let is_left_out = globs
            .iter()
            .filter_map(|glob| glob.strip_prefix('!'))
            .any(|glob| fits(glob, folder));
        folder.ends_with('/')
            && !is_example
            && !is_left_out
            && globs.iter().any(|glob| fits(glob, folder))
    };
    let folders = tree
        .paths()
        .filter_map(|path| path.strip_suffix("package.json"));
    let member = |folder: &str| {
        Some((
            folder.to_owned(),
            tree.json(&format!("{folder}package.json"))?,
        ))
    };
    folders.filter(is_member).filter_map(member).collect()
}

/// The folders of the members that are projects of their own, the largest first. They get their
/// neighbours from the registry, so none of those may be private.
pub fn mined_apart(tree: &Tree) -> Vec<String> {
    let members = members(tree);
    let top = tree.json("package.json").unwrap_or_default();
    let tests: Vec<_> = tree
        .paths()
        .filter(|path| pattern!(TESTS).is_match(path))
        .collect();
    let is_tested_from_top = ["vitest", "jest"]
        .iter()
        .any(|runner| !top["devDependencies"][runner].is_null())
        || tests
            .iter()
            .any(|path| pattern!("^(tests?|specs?)/").is_match(path));
    let private = members.values().filter(|member| member["private"] == true);
    let mut private = private.filter_map(|member| member["name"].as_str());
    let needs_private = private.any(|name| {
        members
            .values()
            .any(|member| !member["dependencies"][name].is_null())
    });
    if is_tested_from_top || needs_private {
        return Vec::new();
    }
    let mut folders: Vec<_> = members.into_keys().collect();
    folders.retain(|folder| tests.iter().any(|path| path.starts_with(folder)));
    let size = |folder: &String| {
        tree.below(folder)
            .iter()
            .map(|(_, entry)| entry.bytes.len())
            .sum::<usize>()
    };
    folders.sort_by_cached_key(|folder| std::cmp::Reverse(size(folder)));
    folders
}

/// The files of the package in a folder. A member gets the tools and the lock of its workspace.
pub fn member_tree(tree: &Tree, folder: &str) -> Tree {
    let mut own = tree.below(folder);
    let Some(mut package) = members(tree).remove(folder) else {
        return own;
    };
    let shared = tree.json("package.json").unwrap_or_default();
    add_missing(&mut package, "devDependencies", &shared, &BTreeSet::new());
    own.put("package.json", format!("{package:#}\n"));
    for lock in LOCKS
        .into_iter()
        .filter(|lock| !tree.contains(&format!("{folder}{lock}")))
    {
        if let Some(bytes) = tree.bytes(lock) {
            own.put(lock, bytes);
        }
    }
    own
}

/// The top `package.json` with all that the members need. No member comes from the registry.
pub fn with_members(mut package: Value, members: &Members) -> Value {
    let links = links(members);
    let names = links.keys().map(String::as_str).collect();
    for table in TABLES {
        if let Some(ranges) = package.get_mut(table).and_then(Value::as_object_mut) {
            ranges.retain(|name, _| !links.contains_key(name));
        }
        for member in members.values() {
            add_missing(&mut package, table, member, &names);
        }
    }
    package
}

/// The folder of each member, by its name.
pub fn links(members: &Members) -> BTreeMap<String, String> {
    let link = |(folder, package): (&String, &Value)| {
        let name = pattern!(r"^(@\w[\w.-]*/)?\w[\w.-]*$").find(package["name"].as_str()?)?;
        Some((name.as_str().to_owned(), folder.clone()))
    };
    members.iter().filter_map(link).collect()
}

fn add_missing(package: &mut Value, table: &str, other: &Value, left_out: &BTreeSet<&str>) {
    for (name, range) in other[table].as_object().into_iter().flatten() {
        let can_hold =
            package.is_object() && (package[table].is_object() || package[table].is_null());
        if can_hold && package[table][name].is_null() && !left_out.contains(&**name) {
            package[table][name] = range.clone();
        }
    }
}

fn fits(glob: &str, folder: &str) -> bool {
    let glob = regex::escape(glob.trim_start_matches("./").trim_end_matches('/'));
    let form = glob.replace(r"\*\*", ".+").replace(r"\*", "[^/]*");
    regex::Regex::new(&format!("^{form}/$")).is_ok_and(|form| form.is_match(folder))
}

#[test]
fn members_are_mined_apart_unless_they_are_tested_from_the_top() {
    let files = [
        ("package.json", r#"{"devDependencies": {"mocha": "10"}}"#),
        (
            "pnpm-workspace.yaml",
            "packages:\n  - 'packages/*'\n  - '!packages/old'\n",
        ),
        (
            "packages/a/package.json",
            r#"{"name": "a", "dependencies": {"b": "workspace:*", "ms": "2"}}"#,
        ),
        ("packages/a/test/a.js", ""),
        ("packages/b/package.json", r#"{"name": "b"}"#),
        ("packages/old/package.json", r#"{"name": "old"}"#),
    ];
    let mut tree = Tree::of(&files);
    assert_eq!(mined_apart(&tree), ["packages/a/"]);
    let member = member_tree(&tree, "packages/a/")
        .json("package.json")
        .unwrap();
    assert_eq!(member["devDependencies"]["mocha"], "10");

    tree.put("test/all.js", "");
    assert!(mined_apart(&tree).is_empty());
    let merged = with_members(tree.json("package.json").unwrap(), &members(&tree));
    assert_eq!(merged["dependencies"], serde_json::json!({"ms": "2"}));
}
