//! The web frameworks. Each is a description in `frameworks/`, with a fixture in `tests/fixtures/routes`.

use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use regex::Regex;
use serde::Deserialize;

use super::Code;

static DESCRIPTIONS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/language/syntax/frameworks");
pub static FRAMEWORKS: LazyLock<Vec<Framework>> = LazyLock::new(|| {
    let read = |file: &include_dir::File| toml::from_slice(file.contents()).expect("a description is complete");
    DESCRIPTIONS.files().map(read).collect()
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Framework {
    pub title: String,
    pub languages: Vec<String>,
    /// Found in a source file of a project that uses it.
    uses: String,
    /// Finds the application in a source file. Its first group that matches is `{app}` in a start command.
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
    /// What it calls the handlers of a `@resource`: list, create, read, replace, change, delete.
    #[serde(default)]
    pub(super) actions: Vec<String>,
    /// See `routes.rs` for the captures.
    pub(super) query: String,
}

/// The frameworks that the code uses.
pub fn used(code: &Code) -> Vec<&'static Framework> {
    let is_used = |framework: &&Framework| {
        let sign = regex::bytes::Regex::new(&framework.uses).expect("a valid pattern");
        code.files.iter().any(|file| framework.languages.contains(&file.syntax.name) && sign.is_match(&file.bytes))
    };
    FRAMEWORKS.iter().filter(is_used).collect()
}

impl Framework {
    /// The commands that usually start such a service, for the applications nearest the top first.
    pub fn starts(&self, code: &Code) -> Vec<String> {
        let sign = self.apps.as_ref().map(|it| Regex::new(it).expect("a valid pattern"));
        let mut apps = Vec::new();
        for file in code.files.iter().filter(|file| crate::base::text::pattern!(r"^[\w/.-]+$").is_match(&file.path)) {
            let text = crate::base::text::lossy(&file.bytes);
            let found = sign.iter().flat_map(|sign| sign.captures_iter(&text)).collect::<Vec<_>>();
            let groups = found.iter().filter_map(|it| it.iter().enumerate().skip(1).find_map(|(n, it)| Some((n, it?))));
            apps.extend(
                groups.map(|(rank, app)| (rank, file.path.matches('/').count(), &file.path, app.as_str().to_owned())),
            );
        }
        apps.sort();
        let fill = |start: &String, (_, _, path, app): &(usize, usize, &String, String)| {
            let module = path.trim_start_matches("src/").trim_end_matches(".py").trim_end_matches("/__init__");
            start.replace("{file}", path).replace("{module}", &module.replace('/', ".")).replace("{app}", app)
        };
        let commands = |start: &String| match start.contains('{') {
            true => apps.iter().take(3).map(|app| fill(start, app)).collect(),
            false => vec![start.clone()],
        };
        self.starts.iter().flat_map(commands).collect()
    }
}
