//! One manifest for all that the crates of a workspace depend on.

use anyhow::Result;
use toml::{Table, Value};

use crate::base::fault::Blame;
use crate::base::text::pattern;
use crate::base::tree::Tree;

const KINDS: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

pub fn needed(tree: &Tree) -> Result<Tree> {
    let read = |path: &str| {
        let parsed = tree.text(path).unwrap_or_default().parse::<Table>();
        parsed.map_err(|error| Blame::Broken.error(format!("{path} is not TOML: {}", error.message())))
    };
    let root = read("Cargo.toml")?;
    let mut all = Table::new();
    let members =
        root.get("workspace").and_then(|workspace| workspace.get("members")?.as_array()).into_iter().flatten();
    let members: Vec<_> = members
        .filter_map(Value::as_str)
        .map(|member| member.trim_start_matches("./").trim_end_matches(['*', '/']))
        .collect();
    let is_member = |path: &&str| {
        *path == "Cargo.toml" || path.ends_with("/Cargo.toml") && members.iter().any(|member| path.starts_with(member))
    };
    for manifest in tree.paths().filter(is_member).map(read) {
        let manifest = manifest?;
        let defaults = manifest
            .get("features")
            .and_then(|features| features.get("default"))
            .map(Value::to_string)
            .unwrap_or_default();
        let targets = manifest.get("target").and_then(Value::as_table).into_iter().flatten();
        let sections = targets.filter_map(|(_, target)| Some((target.as_table()?, true))).chain([(&manifest, false)]);
        for (section, is_of_one_target) in sections {
            for (name, given) in KINDS.iter().filter_map(|kind| section.get(*kind)?.as_table()).flatten() {
                let shared = root.get("workspace").and_then(|workspace| workspace.get("dependencies")?.get(name));
                let mut options = as_table(shared.filter(|_| given.get("workspace").is_some()).unwrap_or(given));
                if options.contains_key("path") {
                    continue;
                }
                // An optional one is fetched, and not built ahead.
                let is_optional = is_of_one_target || given.get("optional").is_some() && !defaults.contains(&**name);
                options.insert("optional".into(), is_optional.into());
                let version = options.get("version").and_then(Value::as_str).unwrap_or_default();
                let key = format!("{name}-{}", pattern!(r"\W+").replace_all(version, "_"));
                options.entry("package").or_insert(name.clone().into());
                all.entry(key).or_insert(options.into());
            }
        }
    }
    // Cargo takes one version of a crate under one name only.
    let line = |wanted: &Value| {
        let version = wanted.get("version").and_then(Value::as_str).unwrap_or_default();
        (
            wanted.get("package").map(Value::to_string),
            pattern!(r"(0\.)*\d+").find(version).map(|series| series.as_str().to_owned()),
        )
    };
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|_, wanted| seen.insert(line(wanted)));
    let mut manifests = tree.filter(|path| path == "Cargo.lock");
    manifests.put("Cargo.toml", Table::from_iter([("dependencies".into(), all.into())]).to_string());
    Ok(manifests)
}

fn as_table(dependency: &Value) -> Table {
    dependency.as_table().cloned().unwrap_or_else(|| Table::from_iter([("version".into(), dependency.clone())]))
}
