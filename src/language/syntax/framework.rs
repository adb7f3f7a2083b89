//! The web frameworks. Each is a description in `frameworks/`, with a fixture in
//! `tests/fixtures/routes`.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use regex::Regex;
use serde::Deserialize;

use super::Code;
use crate::base::text::{self, pattern};

const MAX_APPS: usize = 3;

static DESCRIPTIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/language/syntax/frameworks");
pub static FRAMEWORKS: LazyLock<Vec<Framework>> = LazyLock::new(|| {
    let read = |file: &include_dir::File| {
        toml::from_slice(file.contents()).expect("a description is complete")
    };
    DESCRIPTIONS.files().map(read).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Framework {
    pub title: String,
    pub languages: Vec<String>,
    /// Found in a source file of a project that uses it.
    uses: String,
    /// Finds the application in a source file. Its first group that matches is `{app}` in a start
    /// command.
    apps: Option<String>,
    /// `{file}` and `{module}` name the application's file.
    #[serde(default)]
    starts: Vec<String>,
    /// The Python packages that `starts` need.
    #[serde(default)]
    pub requirements: Vec<String>,
    /// The Debian packages that bring it to a project which declares no dependencies.
    #[serde(default)]
    pub packages: Vec<String>,
    /// The framework's names for the handlers of a `@resource`: list, create, read, replace,
    /// change, delete.
    #[serde(default)]
    pub(super) actions: Vec<String>,
    /// See `routes.rs` for the captures.
    pub(super) query: String,
}

/// The frameworks that the code uses.
pub fn used(code: &Code) -> Vec<&'static Framework> {
    let is_used = |framework: &&Framework| {
        let sign = regex::bytes::Regex::new(&framework.uses).expect("a valid pattern");
        code.files.iter().any(|file| {
            framework.languages.contains(&file.syntax.name) && sign.is_match(&file.bytes)
        })
    };
    FRAMEWORKS.iter().filter(is_used).collect()
}

/// An application object in the code. The likeliest sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct App<'a> {
    /// The number of the group in [`Framework::apps`] that found it.
    rank: usize,
    depth: usize,
    path: &'a str,
    name: String,
}

impl Framework {
    /// The commands that usually start such a service, for the applications nearest the top first.
    pub fn starts(&self, code: &Code) -> Vec<String> {
        let apps = self.find_apps(code);
        let mut commands = Vec::new();
        for template in &self.starts {
            if template.contains('{') {
                commands.extend(apps.iter().take(MAX_APPS).map(|app| app.fill(template)));
            } else {
                commands.push(template.clone());
            }
        }
        commands
    }

    fn find_apps<'c>(&self, code: &'c Code) -> Vec<App<'c>> {
        let Some(sign) = &self.apps else {
            return Vec::new();
        };
        let sign = Regex::new(sign).expect("a valid pattern");
        let mut apps = Vec::new();
        // The path goes into a command.
        for file in code
            .files
            .iter()
            .filter(|file| pattern!(r"^[\w/.-]+$").is_match(&file.path))
        {
            for found in sign.captures_iter(&text::lossy(&file.bytes)) {
                let Some(rank) = (1..found.len()).find(|&group| found.get(group).is_some()) else {
                    continue;
                };
                apps.push(App {
                    rank,
                    depth: file.path.matches('/').count(),
                    path: &file.path,
                    name: found[rank].to_owned(),
                });
            }
        }
        apps.sort();
        apps
    }
}

impl App<'_> {
    fn fill(&self, template: &str) -> String {
        let module_path = self
            .path
            .trim_start_matches("src/")
            .trim_end_matches(".py")
            .trim_end_matches("/__init__");
        template
            .replace("{file}", self.path)
            .replace("{module}", &module_path.replace('/', "."))
            .replace("{app}", &self.name)
    }
}
