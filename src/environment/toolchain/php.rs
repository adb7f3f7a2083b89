//! PHP and Composer.

use serde_json::json;

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "php",
    languages: &["php"],
    program: "php",
    version_argument: "--version",
    advice: "install it with `apt-get install php-cli php-sqlite3 php-mbstring php-xml`",
    packages: &["php-cli", "php-sqlite3", "php-mbstring", "php-xml"],
    etc_entries: Some("^php$"),
    lock: Some(LOCK),
    fetch: Some(FETCH),
    fetcher: Some("composer"),
    manifests,
    ..Toolchain::BLANK
};

const LOCK: &str =
    "composer update --no-install --no-scripts --no-plugins --no-interaction --no-dev --no-audit";
const FETCH: &str = "composer install --no-scripts --no-plugins --no-interaction --no-dev \
                     --no-autoloader --prefer-dist";

/// A lock of Composer's names addresses, so its versions are pinned in the manifest instead.
fn manifests(project: &Tree) -> Option<Tree> {
    let mut required = project.json("composer.json")?["require"]
        .as_object()
        .cloned()
        .unwrap_or_default();
    let lock = project.json("composer.lock").unwrap_or_default();
    for package in lock["packages"].as_array().into_iter().flatten() {
        if let (Some(name), Some(version)) = (package["name"].as_str(), package["version"].as_str())
        {
            required.insert(name.into(), version.into());
        }
    }
    required.retain(|name, version| {
        pattern!(r"^[\w.-]+/[\w.-]+$").is_match(name) && version.is_string()
    });
    (!required.is_empty()).then(|| {
        Tree::of(&[(
            "composer.json",
            &format!("{:#}\n", json!({"require": required})),
        )])
    })
}
