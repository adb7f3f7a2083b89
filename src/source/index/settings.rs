//! Finds the indexes that the user's pip and uv are set to use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Result;
use url::Url;

use super::uv_config;
use crate::base::fault::fail;
use crate::base::ini::Ini;
use crate::base::text;
use crate::source::spec::without_credentials;

const DEFAULT_INDEX: &str = "https://pypi.org/simple/";

/// The user's package index. It has no `Debug`, since its URLs may hold credentials.
pub struct Index {
    main: Url,
    extra: Vec<Url>,
    pub(super) certificates: Option<PathBuf>,
    pub(super) client: OnceLock<reqwest::blocking::Client>,
}

pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Index {
    /// Reads uv's variables, then pip's, then the `uv.toml` and `pip.conf` files.
    pub fn from_user_settings() -> Result<Index> {
        Self::from_variables(&|name| {
            std::env::var(name)
                .ok()
                .filter(|value| !value.trim().is_empty())
        })
    }

    /// The variables that make uv use the same indexes and CA. They may hold credentials.
    pub fn uv_environment(&self) -> Vec<(String, String)> {
        let mut variables = vec![("UV_DEFAULT_INDEX".to_owned(), self.main.to_string())];
        if !self.extra.is_empty() {
            variables.push((
                "UV_INDEX".to_owned(),
                self.extra
                    .iter()
                    .map(Url::as_str)
                    .collect::<Vec<_>>()
                    .join(" "),
            ));
        }
        variables.extend(
            self.certificates
                .iter()
                .map(|path| ("SSL_CERT_FILE".to_owned(), path.display().to_string())),
        );
        variables
    }

    /// The same for pip, in an image's build.
    pub fn pip_environment(&self) -> Vec<(String, String)> {
        let extra = self
            .extra
            .iter()
            .map(Url::as_str)
            .collect::<Vec<_>>()
            .join(" ");
        vec![
            ("PIP_INDEX_URL".to_owned(), self.main.to_string()),
            ("PIP_EXTRA_INDEX_URL".to_owned(), extra),
        ]
    }

    /// The user's own CA bundle.
    pub fn certificates(&self) -> Result<Option<Vec<u8>>> {
        Ok(self.certificates.as_ref().map(fs_err::read).transpose()?)
    }

    /// Removes the indexes' credentials from a log.
    pub fn redact(&self, text: &str) -> String {
        let mut log = without_credentials(text);
        for url in self.urls() {
            // Without a password, the user name is the token.
            let secret = url.password().unwrap_or(url.username());
            for spelling in [secret.to_owned(), percent_decoded(secret)] {
                // Outside a URL, a very short secret cannot be told from ordinary text.
                if spelling.len() > 3 {
                    log = log.replace(&spelling, "***");
                }
            }
        }
        log
    }

    /// The indexes without their logins, in the order in which they are asked.
    pub fn describe(&self) -> String {
        self.urls()
            .map(|url| self.shown(url))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The indexes in the order that uv asks them: the extra ones first.
    pub(super) fn urls(&self) -> impl Iterator<Item = &Url> {
        self.extra.iter().chain([&self.main])
    }

    pub(super) fn from_variables(variable: Variables) -> Result<Index> {
        let configured = pip_configuration(variable);
        let of_uv = uv_config::read(variable)?;
        let first_set = |names: &[&str]| names.iter().find_map(|name| variable(name));
        let of_pip = |key: &str| configured.get(key).cloned();
        let main = first_set(&["UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL"]);
        let main = main.or(of_uv.main).or_else(|| of_pip("index_url"));
        let listed = first_set(&["UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_EXTRA_INDEX_URL"]);
        let listed = listed
            .or_else(|| of_pip("extra_index_url"))
            .unwrap_or_default();
        // As in uv, a variable adds to the file's indexes, so that their private names are not
        // asked elsewhere.
        let extra = listed
            .split_whitespace()
            .chain(of_uv.extra.iter().map(String::as_str));
        let certificates = variable("PIP_CERT")
            .or_else(|| of_pip("cert"))
            .or_else(|| variable("SSL_CERT_FILE"));
        Ok(Self {
            main: parse_url(main.as_deref().unwrap_or(DEFAULT_INDEX).trim())?,
            extra: extra.map(parse_url).collect::<Result<_>>()?,
            certificates: certificates.map(|path| {
                match path.strip_prefix("~/").zip(variable("HOME")) {
                    Some((rest, home)) => PathBuf::from(home).join(rest),
                    None => PathBuf::from(path),
                }
            }),
            client: OnceLock::new(),
        })
    }

    #[cfg(test)]
    pub fn at(url: &str) -> Index {
        Self {
            main: parse_url(url).unwrap(),
            extra: Vec::new(),
            certificates: None,
            client: OnceLock::new(),
        }
    }
}

pub(super) fn percent_decoded(text: &str) -> String {
    // The decoder is for forms, where these three marks have a meaning.
    let escaped = text
        .replace('+', "%2B")
        .replace('&', "%26")
        .replace('=', "%3D");
    url::form_urlencoded::parse(escaped.as_bytes())
        .map(|(decoded, _)| decoded)
        .collect()
}

/// The settings of the files that pip reads, where a later file wins and `[install]` wins over
/// `[global]`.
fn pip_configuration(variable: Variables) -> BTreeMap<String, String> {
    let chosen = variable("PIP_CONFIG_FILE");
    if chosen.as_deref() == Some("/dev/null") {
        return BTreeMap::new();
    }
    let shared = variable("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".to_owned());
    let mut files: Vec<_> = shared
        .split(':')
        .map(|folder| format!("{folder}/pip/pip.conf"))
        .collect();
    files.push("/etc/pip.conf".to_owned());
    if !chosen
        .as_ref()
        .is_some_and(|file| PathBuf::from(file).exists())
    {
        let in_home = |path| Some(format!("{}/{path}", variable("HOME")?));
        files.extend(
            [".pip/pip.conf", "Library/Application Support/pip/pip.conf"]
                .into_iter()
                .filter_map(in_home),
        );
        files.extend(
            variable("XDG_CONFIG_HOME")
                .or_else(|| in_home(".config"))
                .map(|top| format!("{top}/pip/pip.conf")),
        );
    }
    files.extend(variable("VIRTUAL_ENV").map(|folder| format!("{folder}/pip.conf")));
    files.extend(chosen);
    let read = |file| Some(Ini::parse(&text::lossy(&std::fs::read(file).ok()?)));
    let files: Vec<_> = files.iter().filter_map(read).collect();
    let sections = ["global", "install"]
        .into_iter()
        .flat_map(|name| files.iter().filter_map(move |file| file.section(name)));
    let mut settings: BTreeMap<_, _> = sections.flat_map(Clone::clone).collect();
    settings.retain(|_, value| !value.trim().is_empty());
    settings
}

fn parse_url(text: &str) -> Result<Url> {
    // uv lets an index have a name: `name=URL`.
    let text = text
        .split_once('=')
        .filter(|(name, _)| !name.contains('/'))
        .map_or(text, |(_, url)| url);
    let folder = format!("{}/", text.trim_end_matches('/'));
    match Url::from_directory_path(text)
        .ok()
        .or_else(|| Url::parse(&folder).ok())
    {
        Some(url) if matches!(url.scheme(), "https" | "http" | "file") => Ok(url),
        // The text is not quoted, since credentials cannot be found in an invalid URL.
        _ => fail!(
            Usage,
            "a package index is not an http, https or file URL; \
             check UV_*, PIP_*, uv.toml and pip.conf"
        ),
    }
}
