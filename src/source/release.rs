//! Releases of npm and crates.io. The user's own npm and cargo download them, so their settings
//! hold.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};
use serde_json::Value;

use super::snapshot::Found;
use super::{archive, spec};
use crate::base::cache::Cache;
use crate::base::digest::sha256;
use crate::base::fault::fail;
use crate::base::size_limits::Limits;
use crate::base::text::pattern;
use crate::base::{process, text};

const SECONDS: u32 = 600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Registry {
    Npm,
    Crates,
}

impl Registry {
    pub fn scheme(self) -> &'static str {
        if self == Self::Npm { "npm" } else { "crate" }
    }

    pub fn read(
        self,
        name: &str,
        version: Option<&str>,
        cache: &Cache,
        limits: Limits,
    ) -> Result<Found> {
        let scratch = cache.scratch()?;
        let (file, version, published) = self.download(name, version, scratch.path())?;
        let bytes = limits.read(fs_err::File::open(file)?)?;
        let (tree, packed) = archive::unpack_project(&bytes, limits)?;
        // Both tools give the files of an archive one fixed time, so only the registry knows the
        // day.
        let release = published.iter().find(|(_, listed)| *listed == version);
        let date = release
            .and_then(|(day, _)| day.parse().ok())
            .unwrap_or(packed);
        let revision = Some(format!("sha256:{}", sha256(&bytes)));
        Ok(Found {
            tree,
            revision,
            date,
            version: Some(version),
            head: None,
        })
    }

    pub fn releases(self, name: &str, cache: &Cache) -> Result<Published> {
        Ok(self.download(name, None, cache.scratch()?.path())?.2)
    }

    fn download(self, name: &str, version: Option<&str>, folder: &Path) -> Result<Release> {
        let (file, version, mut published) =
            if self == Self::Npm { npm } else { krate }(name, version, folder)?;
        for (time, _) in published.iter_mut() {
            *time = time.chars().take(10).collect();
        }
        Ok((file, version, published))
    }
}

/// The day and the version of each release.
type Published = Vec<(String, String)>;
/// The archive, its version, and all that were published.
type Release = (PathBuf, String, Published);

fn npm(name: &str, version: Option<&str>, folder: &Path) -> Result<Release> {
    let wanted = format!("{name}@{}", version.unwrap_or("latest"));
    let ask = |words: &[&str]| -> Result<Value> {
        let output = run(
            "npm",
            &[words, &["--json", "--loglevel=error", "--ignore-scripts"]].concat(),
            folder,
            &wanted,
        )?;
        serde_json::from_str(&output).context("npm's answer is not JSON")
    };
    let version = packed_version(&ask(&["pack", &wanted])?).context("npm names no version")?;
    let file = fs_err::read_dir(folder)?
        .flatten()
        .next()
        .context("npm wrote no archive")?
        .path();
    let published = npm_releases(
        &ask(&["view", name, "time"])?,
        &ask(&["view", name, "versions"])?,
    );
    Ok((file, version, published))
}

/// npm 11 lists what it packed, and npm 12 gives it by name.
fn packed_version(packed: &Value) -> Option<String> {
    let first = packed
        .get(0)
        .or_else(|| packed.as_object()?.values().next())?;
    Some(first["version"].as_str()?.to_owned())
}

/// A version that was withdrawn keeps its time, so only those in `versions` count.
fn npm_releases(times: &Value, versions: &Value) -> Published {
    // npm 12 puts the times into a list, and npm 11 gives a sole version without one.
    let times = times.get(0).unwrap_or(times);
    let versions = versions
        .as_array()
        .map_or(std::slice::from_ref(versions), Vec::as_slice);
    let dated = |version: &str| Some((times[version].as_str()?.to_owned(), version.to_owned()));
    versions
        .iter()
        .filter_map(Value::as_str)
        .filter_map(dated)
        .collect()
}

fn krate(name: &str, version: Option<&str>, folder: &Path) -> Result<Release> {
    let wanted = version.map_or_else(|| name.to_owned(), |version| format!("{name}@{version}"));
    let output = run(
        "cargo",
        &["info", "--color=never", "--registry=crates-io", &wanted],
        folder,
        &wanted,
    )?;
    let version = pattern!(r"(?m)^version: (\S+)")
        .captures(&output)
        .context("cargo names no version")?[1]
        .to_owned();
    let home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let find = |part: &str, depth, wanted: String| {
        let files =
            walkdir::WalkDir::new(home.clone().unwrap_or_default().join("registry").join(part))
                .max_depth(depth)
                .sort_by_file_name();
        let is_it = move |entry: &walkdir::DirEntry| {
            entry.file_type().is_file()
                && entry
                    .file_name()
                    .to_string_lossy()
                    .replace('_', "-")
                    .eq_ignore_ascii_case(&wanted.replace('_', "-"))
        };
        files
            .into_iter()
            .flatten()
            .filter(is_it)
            .map(walkdir::DirEntry::into_path)
    };
    let file = find("cache", 2, format!("{name}-{version}.crate"))
        .next()
        .context("cargo downloaded no archive")?;
    let listing: String = find("index", 5, name.to_owned())
        .flat_map(std::fs::read)
        .map(|bytes| text::lossy(&bytes))
        .collect();
    let entries = listing
        .split('\0')
        .filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let published = entries.filter(|entry| entry["vers"] == *version || entry["yanked"] != true);
    let published = published
        .filter_map(|entry| {
            Some((
                entry["pubtime"].as_str()?.into(),
                entry["vers"].as_str()?.into(),
            ))
        })
        .collect();
    Ok((file, version, published))
}

fn run(program: &str, arguments: &[&str], folder: &Path, wanted: &str) -> Result<String> {
    let Some(found) = process::find(program) else {
        let package = if program == "npm" {
            "Node.js"
        } else {
            "Rust with rustup"
        };
        fail!(Machine, "{program} is not on PATH; install {package}");
    };
    let mut command = Command::new(found);
    command.args(arguments).current_dir(folder);
    let ran = process::run(command, SECONDS)?;
    let output = spec::without_credentials(&ran.output);
    if ran.ending.is_success() {
        return Ok(output);
    }
    if pattern!(r"E404|ETARGET|could not find").is_match(&output) {
        fail!(
            Broken,
            "the registry has no {wanted}; check its name and version"
        );
    }
    let cause = text::last_lines(&output, 4);
    fail!(
        Machine,
        "{program} cannot download {wanted}: {cause}; check the network and its settings"
    );
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_answers_of_npm_11_and_12_read_alike() {
        let packed = json!({"name": "calc", "version": "1.1.0"});
        for answer in [json!([packed]), json!({"calc": packed})] {
            assert_eq!(packed_version(&answer).as_deref(), Some("1.1.0"));
        }
        let times = json!({"created": "2020-01-01", "1.0.0": "2020-01-02", "1.1.0": "2021-03-04"});
        for (times, versions) in [
            (times.clone(), json!("1.1.0")),
            (json!([times]), json!(["1.1.0"])),
        ] {
            assert_eq!(
                npm_releases(&times, &versions),
                [("2021-03-04".to_owned(), "1.1.0".to_owned())]
            );
        }
    }
}
