//! The files of one project, from an index's JSON (PEP 691) or HTML (PEP 503) page.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;
use pep440_rs::Version;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::settings::percent_decoded;
use super::{Index, download};
use crate::base::fault::fail;
use crate::base::size_limits::Limits;
use crate::base::text;
use crate::base::text::pattern;

const PAGE_LIMITS: Limits = Limits {
    max_bytes: 256 << 20,
    max_files: 1,
};

#[derive(Clone)]
pub struct File {
    pub name: String,
    pub version: Version,
    pub url: Url,
    pub sha256: Option<String>,
    pub uploaded: Option<Date>,
    pub yanked: bool,
}

#[derive(Deserialize)]
struct Page {
    files: Vec<Link>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Link {
    url: String,
    filename: Option<String>,
    #[serde(default)]
    hashes: BTreeMap<String, String>,
    upload_time: Option<String>,
    /// `true`, or the reason why the file was yanked.
    #[serde(default)]
    yanked: Value,
}

impl Index {
    /// Fails as the machine's fault if the index lists `project` without upload times, for uv then
    /// sees no release of it.
    pub fn require_upload_times(&self, project: &str) -> Result<()> {
        let files = self.files(&normalize(project))?;
        if files.iter().all(|file| file.uploaded.is_none()) {
            fail!(
                Machine,
                "the package index ({}) gives no upload times for {project}, and dependencies are \
                 resolved as of a date; use an index or a mirror that gives them (PEP 700)",
                self.describe()
            );
        }
        Ok(())
    }

    /// The files on the first index that knows the project, so that no other index can shadow a
    /// private name.
    pub(super) fn files(&self, project: &str) -> Result<Vec<File>> {
        for index in self.urls() {
            let Some(page) = self.get(
                &index.join(&format!("./{project}/"))?,
                download::LISTING,
                PAGE_LIMITS,
            )?
            else {
                continue;
            };
            let text = text::lossy(&page.bytes);
            let links = match serde_json::from_str::<Page>(&text) {
                Ok(page) => page.files,
                Err(_) if !text.trim_start().starts_with('{') => html_links(&text),
                Err(error) => {
                    fail!(
                        Machine,
                        "{} is no package listing ({error}); check your pip settings",
                        self.shown(&page.url)
                    )
                }
            };
            let files: Vec<_> = links
                .into_iter()
                .filter_map(|link| link.into_file(project, &page.url))
                .collect();
            if !files.is_empty() {
                return Ok(files);
            }
        }
        fail!(
            Broken,
            "the package index has no package named {project}; check the name and your pip settings"
        )
    }
}

impl File {
    pub fn is_wheel(&self) -> bool {
        self.name.ends_with(".whl")
    }

    /// Whether an installer would choose it without being given its version.
    pub fn is_final(&self) -> bool {
        !self.yanked && !self.version.any_prerelease()
    }
}

/// A project's name as PEP 503 spells it.
pub fn normalize(name: &str) -> String {
    name.to_lowercase()
        .split(['-', '_', '.'])
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

impl Link {
    fn into_file(self, project: &str, page: &Url) -> Option<File> {
        let url = page.join(&self.url).ok()?;
        if !matches!(url.scheme(), "https" | "http")
            && (url.scheme(), page.scheme()) != ("file", "file")
        {
            return None;
        }
        let name = self
            .filename
            .or_else(|| Some(percent_decoded(url.path_segments()?.next_back()?)))?;
        let sha256 = self
            .hashes
            .get("sha256")
            .map(String::as_str)
            .or_else(|| url.fragment()?.strip_prefix("sha256="));
        Some(File {
            version: version_in(&name, project)?,
            sha256: sha256.map(str::to_lowercase),
            uploaded: self
                .upload_time
                .and_then(|time| time.get(..10)?.parse().ok()),
            yanked: !matches!(self.yanked, Value::Null | Value::Bool(false)),
            name,
            url,
        })
    }
}

/// The version in a file's name, if it is a wheel or a source archive that can be unpacked.
fn version_in(file: &str, project: &str) -> Option<Version> {
    let stem = [".tar.gz", ".tgz", ".tar", ".zip", ".whl"]
        .iter()
        .find_map(|extension| file.strip_suffix(extension))?;
    let (end, _) = stem
        .match_indices('-')
        .find(|(end, _)| normalize(&stem[..*end]) == project)?;
    let rest = &stem[end + 1..];
    if file.ends_with(".whl") {
        rest.split('-').next()?
    } else {
        rest
    }
    .parse()
    .ok()
}

fn html_links(html: &str) -> Vec<Link> {
    let anchor = pattern!(r#"(?i)<a\s((?:"[^"]*"|'[^']*'|[^'">])*)>"#);
    let attribute = pattern!(r#"([\w-]+)(?:\s*=\s*("[^"]*"|'[^']*'|\S+))?"#);
    let link = |anchor: regex::Captures| {
        let pair = |found: regex::Captures| {
            let value = found
                .get(2)
                .map_or("", |value| value.as_str())
                .trim_matches(['"', '\'']);
            (
                found[1].to_lowercase(),
                value.replace("&#43;", "+").replace("&amp;", "&"),
            )
        };
        let mut attributes: BTreeMap<_, _> =
            attribute.captures_iter(&anchor[1]).map(pair).collect();
        Some(Link {
            url: attributes.remove("href")?,
            filename: None,
            hashes: BTreeMap::new(),
            upload_time: attributes.remove("data-upload-time"),
            yanked: attributes.contains_key("data-yanked").into(),
        })
    };
    anchor.captures_iter(html).filter_map(link).collect()
}
