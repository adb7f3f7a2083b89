//! The versions in the locks of pnpm and yarn, as pins that npm follows.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::base::text::pattern;
use crate::base::tree::Tree;

#[derive(Default)]
struct Locked {
    versions: BTreeMap<String, BTreeSet<String>>,
    /// The version of each `name@range`.
    by_range: BTreeMap<String, String>,
}

/// Pins each dependency of the manifest. If the lock knows them all, the other packages are pinned
/// too, where it has one version of them.
pub fn pin(project: &Tree, manifest: &mut Map<String, Value>) {
    let mut locked = Locked::default();
    locked.read_pnpm(&project.text("pnpm-lock.yaml").unwrap_or_default());
    locked.read_yarn(&project.text("yarn.lock").unwrap_or_default());
    let mut others = locked.versions.clone();
    let mut is_current = true;
    let tables = manifest
        .iter_mut()
        .filter(|(table, _)| *table != "overrides");
    for (name, range) in tables
        .filter_map(|(_, ranges)| ranges.as_object_mut())
        .flatten()
    {
        let only = others
            .remove(name)
            .and_then(only_one)
            .filter(|_| *range == "*");
        let wanted = format!("{name}@{}", range.as_str().unwrap_or_default());
        match locked.by_range.get(&wanted).cloned().or(only) {
            Some(version) => *range = version.into(),
            None => is_current = false,
        }
    }
    let pins = others
        .into_iter()
        .filter_map(|(name, versions)| Some((name, json!(only_one(versions)?))));
    let mut pins: Map<_, _> = pins.collect();
    if is_current && !pins.is_empty() {
        pins.extend(
            manifest
                .get("overrides")
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default(),
        );
        manifest.insert("overrides".into(), pins.into());
    }
}

fn only_one(mut versions: BTreeSet<String>) -> Option<String> {
    versions.pop_first().filter(|_| versions.is_empty())
}

impl Locked {
    fn read_pnpm(&mut self, lock: &str) {
        let package = pattern!(r"(?m)^  '?/?((?:@[\w.-]+/)?\w[\w.-]*)[@/](\d[\w.+-]*?)[(_':]");
        for (_, [name, version]) in package.captures_iter(lock).map(|found| found.extract()) {
            self.versions
                .entry(name.into())
                .or_default()
                .insert(version.into());
        }
        let direct =
            pattern!(r"(?m)^ +'?([@\w./-]+)'?:\s+specifier: '?(.*?)'?\s+version: (\d[\w.+-]*)");
        for (_, [name, range, version]) in direct.captures_iter(lock).map(|found| found.extract()) {
            self.by_range
                .insert(format!("{name}@{range}"), version.into());
        }
    }

    fn read_yarn(&mut self, lock: &str) {
        let entry = pattern!(r#"(?m)^(\S.*):\s+version:? "?(\d[\w.+-]*)"#);
        let wish = pattern!(r#"^"?((?:@[\w.-]+/)?\w[\w.-]*)@(?:npm:)?([^:@"]+)"?$"#);
        for (_, [wishes, version]) in entry.captures_iter(lock).map(|found| found.extract()) {
            for found in wishes.split(", ").filter_map(|one| wish.captures(one)) {
                self.versions
                    .entry(found[1].into())
                    .or_default()
                    .insert(version.into());
                self.by_range
                    .insert(format!("{}@{}", &found[1], &found[2]), version.into());
            }
        }
    }
}

#[test]
fn the_locks_of_pnpm_and_yarn_pin_versions() {
    let of_pnpm = "importers:\n  .:\n    dependencies:\n      '@x/a':\n        specifier: ^1.0.0\n        version: 1.2.0(b@2.0.0)\n\
                   packages:\n  '@x/a@1.2.0':\n  b@2.0.0:\n  c@1.0.0:\n  c@2.0.0:\n";
    let of_yarn = "\"@x/a@^1.0.0\", \"@x/a@1\":\r\n  version \"1.2.0\"\r\n\"b@npm:2\":\n  version: 2.0.0\n\
                   c@1:\n  version \"1.0.0\"\nc@2:\n  version \"2.0.0\"\n";
    for lock in [("pnpm-lock.yaml", of_pnpm), ("yarn.lock", of_yarn)] {
        let mut manifest = json!({"dependencies": {"@x/a": "^1.0.0"}});
        pin(&Tree::of(&[lock]), manifest.as_object_mut().unwrap());
        assert_eq!(
            manifest,
            json!({"dependencies": {"@x/a": "1.2.0"}, "overrides": {"b": "2.0.0"}})
        );
    }
}
