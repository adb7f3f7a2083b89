//! Finds the settings that a Django project's tests run under.

use std::collections::BTreeMap;

use super::layout::{file_name, is_aside};
use super::pattern;
use super::pytest::Config;
use crate::base::tree::Tree;

pub const VARIABLE: &str = "DJANGO_SETTINGS_MODULE";

pub struct Settings {
    pub module: String,
    /// The folder to import it from, unless that is the root or comes with the installed project.
    pub folder: Option<String>,
}

/// The module that the project names, or else the one that looks like settings for tests.
pub fn settings(
    tree: &Tree,
    config: &Config,
    variables: &BTreeMap<String, String>,
) -> Option<Settings> {
    let configured = config
        .option("--ds")
        .into_iter()
        .chain(config.words("django_settings_module"))
        .next();
    if let Some(module) = configured {
        return Some(Settings {
            module,
            folder: None,
        });
    }
    let is_conftest = |path: &&str| file_name(path) == "conftest.py" && !is_aside(path);
    let mut conftests = tree
        .paths()
        .filter(is_conftest)
        .filter_map(|path| tree.text(path));
    // Django refuses to be configured twice.
    if conftests.any(|text| text.contains("settings.configure(")) {
        return None;
    }
    let mut named: Vec<_> = variables
        .get(VARIABLE)
        .cloned()
        .into_iter()
        .chain(modules_in_scripts(tree))
        .collect();
    // `manage.py` names the settings for production, so any for tests come before them.
    named.sort_by_key(|module| !module.contains("test"));
    let (for_tests, others) =
        named.split_at(named.partition_point(|module| module.contains("test")));
    let first = |modules: &[String]| modules.iter().find_map(|module| locate(tree, module));
    first(for_tests)
        .or_else(|| find_by_contents(tree))
        .or_else(|| first(others))
}

/// The settings modules that the project's scripts name.
fn modules_in_scripts(tree: &Tree) -> Vec<String> {
    let script =
        pattern!(r"(^|/)(run_?tests\.py|conftest\.py|manage\.py|noxfile\.py|Makefile|tox\.ini)$");
    let mention = pattern!(r#"(?:DJANGO_SETTINGS_MODULE|--settings|--ds)["'\]\s,=:]+([\w.]+)"#);
    let mut modules = Vec::new();
    for path in tree
        .paths()
        .filter(|path| script.is_match(path) && !is_aside(path))
    {
        let text = tree.text(path).unwrap_or_default();
        modules.extend(
            mention
                .captures_iter(&text)
                .map(|found| found[1].to_owned()),
        );
    }
    modules
}

fn locate(tree: &Tree, module: &str) -> Option<Settings> {
    let stem = module.replace('.', "/");
    let folders = tree
        .paths()
        .filter_map(|path| stem_of(path)?.strip_suffix(&stem));
    let folder = folders
        .filter(|folder| folder.is_empty() || folder.ends_with('/'))
        .min_by_key(|folder| folder.len())?;
    Some(imported_from(folder, module.to_owned()))
}

fn find_by_contents(tree: &Tree) -> Option<Settings> {
    let content = pattern!(
        r"(?m)^(INSTALLED_APPS|DATABASES|SECRET_KEY)\b|^from \S*(settings|base)\S* import \*"
    );
    let is_named =
        |path: &&str| path.contains("settings") && path.contains("test") && !is_aside(path);
    let is_settings = |path: &&str| tree.text(path).is_some_and(|text| content.is_match(&text));
    let stem = tree
        .paths()
        .filter(is_named)
        .filter(is_settings)
        .filter_map(stem_of)
        .min_by_key(|stem| stem.len())?;
    let mut folders = stem.rmatch_indices('/').map(|(slash, _)| &stem[..=slash]);
    let folder = folders
        .find(|folder| *folder == "src/" || tree.contains(&format!("{folder}manage.py")))
        .unwrap_or_default();
    Some(imported_from(
        folder,
        stem[folder.len()..].replace('/', "."),
    ))
}

fn stem_of(path: &str) -> Option<&str> {
    path.strip_suffix("/__init__.py")
        .or(path.strip_suffix(".py"))
}

fn imported_from(folder: &str, module: String) -> Settings {
    Settings {
        module,
        folder: folder
            .strip_suffix('/')
            .filter(|folder| *folder != "src")
            .map(str::to_owned),
    }
}
