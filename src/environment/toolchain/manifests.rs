//! Manifests of taskmine's own, which name a project's dependencies and nothing else: no script, no plugin, no
//! registry and no address. Only these reach a package manager outside the sandbox, also when they come from a task.

use serde_json::{Map, Value, json};

use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Empty if the project depends on nothing. Applied to its own result, it changes nothing.
pub fn plain(toolchain: &str, tree: &Tree) -> Tree {
    let files = match toolchain {
        "node" => npm(tree),
        "go" => go(tree),
        "rust" => cargo(tree),
        "dotnet" => nuget(tree),
        "ruby" => gems(tree),
        "php" => composer(tree),
        _ => maven(tree),
    };
    let mut plain = Tree::default();
    files.into_iter().flatten().for_each(|(name, text)| plain.put(name, text));
    plain
}

type Files = Option<Vec<(&'static str, String)>>;

fn npm(tree: &Tree) -> Files {
    let is_range = |value: &Value| {
        value.as_str().is_some_and(|it| {
            pattern!(r"^(npm:@?[\w./-]+@)?([\w^~<>=*| +-][\w.^~<>=*| +-]*)?$").is_match(it)
                && !it.ends_with("gz")
                && !it.ends_with(".tar")
        })
    };
    let (package, mut plain) = (read_json(tree, "package.json")?, json!({"name": "dependencies"}));
    for key in ["dependencies", "devDependencies", "optionalDependencies", "overrides"] {
        let ranges = kept(&package[key], |name, value| is_range(value) && pattern!(r"^@?\w[\w./-]*$").is_match(name));
        if !ranges.is_empty() {
            plain[key] = ranges.into();
        }
    }
    let mut files = vec![("package.json", format!("{plain:#}\n"))];
    if let Some(mut lock) = read_json(tree, "package-lock.json") {
        forget_addresses(&mut lock);
        files.push(("package-lock.json", format!("{lock:#}\n")));
    }
    plain.as_object().is_some_and(|it| it.len() > 1).then_some(files)
}

/// Without its address, a locked package comes from the user's registry. One that is not a release goes.
fn forget_addresses(lock: &mut Value) {
    let Some(table) = lock.as_object_mut() else { return };
    table.retain(|key, value| {
        let is_address = |it: &str| pattern!(r"^(?i)(git|github|https?|file|link|workspace)[+:]").is_match(it);
        let is_foreign = value.get("version").and_then(Value::as_str).is_some_and(is_address)
            || value.get("link") == Some(&true.into());
        !(is_foreign
            || value.as_str().is_some_and(|it| key == "resolved" || is_address(it))
            || key == "funding"
            || key == "workspaces"
            || key.starts_with(['.', '/']))
    });
    table.values_mut().for_each(forget_addresses);
}

fn go(tree: &Tree) -> Files {
    let text = tree.text("go.mod").filter(|_| !tree.contains("vendor/modules.txt"))?;
    let required = pattern!(r"(?m)^\s*(?:require +)?([\w.~/-]+ v\d[\w.+-]*)\s*(//.*)?$").captures_iter(&text);
    let lines: String = required.map(|it| format!("require {}\n", &it[1])).collect();
    let version = pattern!(r"(?m)^go [\d.]+$").find(&text).map_or("", |it| it.as_str());
    let sums = tree.text("go.sum").unwrap_or_default();
    (!lines.is_empty()).then(|| vec![("go.mod", format!("module dependencies\n{version}\n{lines}")), ("go.sum", sums)])
}

fn cargo(tree: &Tree) -> Files {
    let manifest: toml::Table = tree.text("Cargo.toml")?.parse().ok()?;
    let mut plain = toml::toml! {
        [package]
        name = "dependencies"
        version = "0.0.0"
        edition = "2021"
        [workspace]
    };
    for key in ["dependencies", "dev-dependencies", "build-dependencies"] {
        let mut table = manifest.get(key).and_then(toml::Value::as_table).cloned().unwrap_or_default();
        table.retain(|_, it| it.is_str() || it.get("version").is_some() && it.get("git").is_none());
        for (_, options) in table.iter_mut().filter_map(|(name, it)| Some((name, it.as_table_mut()?))) {
            options.retain(|key, _| ["version", "features", "default-features", "package", "optional"].contains(&key));
        }
        plain.insert(key.into(), table.into());
    }
    let is_foreign =
        |lock: &String| lock.lines().any(|it| it.starts_with("source") && !it.contains("/rust-lang/crates.io-index\""));
    let lock = tree.text("Cargo.lock").filter(|it| !is_foreign(it)).map(|it| ("Cargo.lock", it));
    Some([("Cargo.toml", plain.to_string()), ("src/lib.rs", "\n".into())].into_iter().chain(lock).collect())
}

fn nuget(tree: &Tree) -> Files {
    let projects = tree.paths().filter(|it| it.ends_with(".csproj") && !pattern!("(?i)test").is_match(it));
    let text: String = projects.filter_map(|it| tree.text(it)).collect();
    let framework = pattern!(r"<TargetFramework>[\w.]+</TargetFramework>").find(&text)?.as_str();
    let references = pattern!(r#"<PackageReference Include="[\w.-]+" Version="[\w.*-]+""#).find_iter(&text);
    let items: String = references.map(|it| format!("{} />\n", it.as_str())).collect();
    let project = format!(
        "<Project Sdk=\"Microsoft.NET.Sdk\">\n<PropertyGroup>{framework}</PropertyGroup>\n<ItemGroup>\n{items}</ItemGroup>\n</Project>\n"
    );
    (!items.is_empty()).then(|| vec![("dependencies.csproj", project)])
}

/// A Gemfile is a program, so only its lock is read.
fn gems(tree: &Tree) -> Files {
    let lock =
        tree.text("Gemfile.lock").and_then(|text| Some(pattern!(r"(?ms)^GEM$.*?^$").find(&text)?.as_str().to_owned()));
    let text = lock.or(tree.text("gems.txt"))?;
    let found = pattern!(r"(?m)^(?:    )?(\w[\w.-]*) \(?(\d[\w.]*)(?:-[\w-]+)?\)?$").captures_iter(&text);
    let lines: std::collections::BTreeSet<_> = found.map(|it| format!("{} {}\n", &it[1], &it[2])).collect();
    (!lines.is_empty()).then(|| vec![("gems.txt", lines.into_iter().collect())])
}

/// A lock of Composer's names addresses, so its versions are pinned in the manifest instead.
fn composer(tree: &Tree) -> Files {
    let is_package = |name: &str, value: &Value| pattern!(r"^[\w.-]+/[\w.-]+$").is_match(name) && value.is_string();
    let mut required = kept(&read_json(tree, "composer.json")?["require"], is_package);
    let lock = read_json(tree, "composer.lock").unwrap_or_default();
    let pins =
        lock["packages"].as_array().into_iter().flatten().filter_map(|it| Some((it["name"].as_str()?, &it["version"])));
    required.extend(
        pins.filter(|(name, version)| is_package(name, version)).map(|(name, it)| (name.to_owned(), it.clone())),
    );
    (!required.is_empty()).then(|| vec![("composer.json", format!("{:#}\n", json!({"require": required})))])
}

fn maven(tree: &Tree) -> Files {
    let text = tree.text("pom.xml")?;
    let text = pattern!(r"(?s)<!--.*?-->|<build>.*</build>|<profiles>.*</profiles>|<exclusions>.*?</exclusions>")
        .replace_all(&text, "");
    let within = |tag: &str, text: &str| -> Vec<String> {
        let blocks = regex::Regex::new(&format!("(?s)<{tag}>(.*?)</{tag}>")).expect("a valid pattern");
        blocks.captures_iter(text).map(|it| it[1].to_owned()).collect()
    };
    let flat = |tag: &str, text: &str| -> String {
        let plain = |block: String| -> String {
            let values = pattern!(r"<([\w.-]+)>([\w.${},()\[\]-]+)</")
                .captures_iter(&block)
                .filter(|it| &it[1] != "systemPath" && !it[2].contains("${env"));
            format!(
                "<{tag}>{}</{tag}>\n",
                values.map(|it| format!("<{0}>{1}</{0}>", &it[1], &it[2])).collect::<String>()
            )
        };
        within(tag, text).into_iter().map(plain).collect()
    };
    let managed = flat("dependency", &within("dependencyManagement", &text).concat());
    let own = flat("dependency", &pattern!("(?s)<dependencyManagement>.*</dependencyManagement>").replace(&text, ""));
    let project = format!(
        "<project><modelVersion>4.0.0</modelVersion>\n{}<groupId>taskmine</groupId><artifactId>dependencies</artifactId><version>0</version>\n{}\
         <dependencyManagement><dependencies>\n{managed}</dependencies></dependencyManagement>\n<dependencies>\n{own}</dependencies></project>\n",
        flat("parent", &text),
        flat("properties", &text),
    );
    (!own.is_empty()).then(|| vec![("pom.xml", project)])
}

pub fn read_json(tree: &Tree, path: &str) -> Option<Value> {
    serde_json::from_str(&tree.text(path)?).ok()
}

fn kept(table: &Value, keep: impl Fn(&str, &Value) -> bool) -> Map<String, Value> {
    let entries = table.as_object().into_iter().flatten();
    entries.filter(|(name, value)| keep(name, value)).map(|(name, value)| (name.clone(), value.clone())).collect()
}
