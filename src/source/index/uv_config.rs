//! The indexes in the user's and the system's `uv.toml`. A project's own is never read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use url::Url;

use super::settings::Variables;
use crate::base::fault::fail;
use crate::base::text;

/// The indexes in uv's settings. It has no `Debug`, since its URLs may hold credentials.
#[derive(Default)]
pub struct UvIndexes {
    pub main: Option<String>,
    pub extra: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    index: Vec<Entry>,
    #[serde(flatten)]
    plain: PlainUrls,
    #[serde(default)]
    pip: PlainUrls,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct PlainUrls {
    index_url: Option<String>,
    extra_index_url: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    name: Option<String>,
    url: String,
    #[serde(default)]
    default: bool,
    /// Whether the index serves only the packages that a project pins to it.
    #[serde(default)]
    explicit: bool,
    format: Option<String>,
}

pub fn read(variable: Variables) -> Result<UvIndexes> {
    let mut found = UvIndexes::default();
    for path in files(variable) {
        let Ok(file) = toml::from_str::<File>(&text::read(&path, 1, "uv's settings")?) else {
            // The parser's message is not shown, since it quotes a line that may hold a password.
            fail!(
                Usage,
                "{} is not a valid uv.toml; correct it, or set UV_NO_CONFIG=1",
                path.display()
            );
        };
        let is_searched =
            |entry: &&Entry| !entry.explicit && entry.format.as_deref() != Some("flat");
        for entry in file.index.iter().filter(is_searched) {
            let url = entry.address(&path, variable);
            if entry.default {
                found.main.get_or_insert(url);
            } else {
                found.extra.push(url);
            }
        }
        for urls in [file.pip, file.plain] {
            found.main = found.main.or(urls.index_url);
            found.extra.extend(urls.extra_index_url);
        }
    }
    Ok(found)
}

/// The files of uv's settings, the one that wins first.
fn files(variable: Variables) -> Vec<PathBuf> {
    if let Some(chosen) = variable("UV_CONFIG_FILE") {
        return vec![chosen.into()];
    }
    if variable("UV_NO_CONFIG")
        .is_some_and(|value| !matches!(&*value.to_lowercase(), "0" | "false" | "no" | "off"))
    {
        return Vec::new();
    }
    let file_in =
        |folder: &str| Some(Path::new(folder).join("uv/uv.toml")).filter(|file| file.is_file());
    let own =
        variable("XDG_CONFIG_HOME").or_else(|| Some(format!("{}/.config", variable("HOME")?)));
    let shared = variable("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".to_owned());
    let system = shared.split(':').chain(["/etc"]).find_map(file_in);
    own.as_deref()
        .and_then(file_in)
        .into_iter()
        .chain(system)
        .collect()
}

impl Entry {
    /// The index's address, with the login that uv's variables give for its name. A folder is
    /// relative to `file`.
    fn address(&self, file: &Path, variable: Variables) -> String {
        let Ok(mut url) = Url::parse(&self.url) else {
            return file
                .with_file_name("")
                .join(&self.url)
                .to_string_lossy()
                .into_owned();
        };
        if let Some(name) = &self.name {
            let name = name
                .to_uppercase()
                .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            let value = |part: &str| {
                Some(variable(&format!("UV_INDEX_{name}_{part}"))?.replace('%', "%25"))
            };
            // Only a URL without a host refuses these, and that needs no login.
            if let Some(user) = value("USERNAME") {
                let _ = url.set_username(&user);
            }
            if let Some(password) = value("PASSWORD") {
                let _ = url.set_password(Some(&password));
            }
        }
        url.into()
    }
}
