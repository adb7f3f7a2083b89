//! Node.js and npm.

use serde_json::{Map, Value, json};

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "node",
    languages: &["javascript", "typescript"],
    program: "node",
    version_argument: "--version",
    advice: "install Node.js 20.16 or later, such as conda-forge's package nodejs",
    least_version: "20.16",
    image: Some(("node:{version}", "/usr/local")),
    shown_parts: &[
        "bin/node",
        "bin/npm",
        "bin/npx",
        "lib/node_modules/npm",
        "include/node",
    ],
    path: &["{dependencies}/node_modules/.bin", "{home}/bin"],
    variables: &[
        ("NODE_PATH", "{dependencies}/node_modules"),
        ("npm_config_update_notifier", "false"),
    ],
    // Node looks for packages in every folder above a file.
    link: Some(("node_modules", "/node_modules")),
    lock: Some(LOCK),
    fetch: Some(FETCH),
    // A script that wants to download something fails, and most such packages work without it. The
    // options are variables since npm 12 refuses those that it does not know. It also runs no
    // install script unasked.
    warm: Some(WARM),
    manifests,
    ..Toolchain::BLANK
};

const LOCK: &str = r#"npm install --package-lock-only --ignore-scripts --git=false --legacy-peer-deps --omit-lockfile-registry-resolved --no-audit --before="$DATE""#;
const FETCH: &str = "npm ci --ignore-scripts --git=false --legacy-peer-deps --no-audit --no-fund";
const WARM: &str = r#"export JOBS=2 npm_config_build_from_source=true npm_config_dangerously_allow_all_scripts=true
export npm_config_nodedir="$(dirname "$(dirname "$(command -v node)")")"
for name in $(node -p 'Object.entries(require("./package-lock.json").packages).filter(([, it]) => it.hasInstallScript).map(([path]) => path.split("node_modules/").pop()).join(" ")'); do
  npm rebuild --offline "$name" || echo "the install script of $name failed" | tee -a unbuilt.log >&2
done
find . \( -name obj.target -o -name .deps \) -prune -exec rm -rf {} +
"#;

const DEPENDENCY_TABLES: [&str; 4] = [
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "overrides",
];

fn manifests(project: &Tree) -> Option<Tree> {
    let package = project.json("package.json")?;
    let mut manifest = Map::new();
    for table in DEPENDENCY_TABLES {
        let mut ranges = package[table].as_object().cloned().unwrap_or_default();
        ranges.retain(|name, range| {
            pattern!(r"^@?\w[\w./-]*$").is_match(name) && range.as_str().is_some_and(is_range)
        });
        if !ranges.is_empty() {
            manifest.insert(table.into(), ranges.into());
        }
    }
    if manifest.is_empty() {
        return None;
    }
    if !project.contains("package-lock.json") {
        super::node_locks::pin(project, &mut manifest);
    }
    manifest.insert("name".into(), json!("dependencies"));

    let mut files = Tree::default();
    files.put("package.json", format!("{:#}\n", Value::from(manifest)));
    if let Some(mut lock) = project.json("package-lock.json") {
        forget_addresses(&mut lock);
        files.put("package-lock.json", format!("{lock:#}\n"));
    }
    Some(files)
}

/// Whether a dependency is given by its versions, and not by an address or a file.
fn is_range(text: &str) -> bool {
    let is_archive = text.ends_with("gz") || text.ends_with(".tar");
    pattern!(r"^(npm:@?[\w./-]+@)?([\w^~<>=*| +-][\w.^~<>=*| +-]*)?$").is_match(text) && !is_archive
}

/// Removes the download addresses from a lock, so that packages come from the user's registry. A
/// package that is no release is removed.
fn forget_addresses(lock: &mut Value) {
    let Some(table) = lock.as_object_mut() else {
        return;
    };
    let is_address =
        |text: &str| pattern!(r"^(?i)(git|github|https?|file|link|workspace)[+:]").is_match(text);
    table.retain(|key, value| {
        let is_no_release =
            value["version"].as_str().is_some_and(is_address) || value["link"] == true;
        let gives_address = value
            .as_str()
            .is_some_and(|text| key == "resolved" || is_address(text));
        let is_local = key == "workspaces" || key.starts_with(['.', '/']);
        !(is_no_release || gives_address || is_local || key == "funding")
    });
    table.values_mut().for_each(forget_addresses);
}
