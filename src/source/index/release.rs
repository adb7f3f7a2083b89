//! Chooses a release's file, checks its hash and keeps it in the cache.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;
use pep440_rs::Version;
use serde::{Deserialize, Serialize};

use super::listing::{File, normalize};
use super::{Index, download};
use crate::base::cache::Cache;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::size_limits::Limits;
use crate::base::tree::Tree;
use crate::base::{cache, digest};
use crate::source::archive;
use crate::source::spec::without_credentials;

const WHEEL_LIMITS: Limits = Limits {
    max_bytes: 512 << 20,
    max_files: 1,
};

#[derive(Debug, Clone)]
pub struct Release {
    pub version: String,
    pub date: Date,
    pub sha256: String,
    pub tree: Tree,
}

/// What the cache knows of a download.
#[derive(Serialize, Deserialize)]
struct Receipt {
    version: String,
    sha256: String,
    date: String,
}

impl Index {
    /// A release's source archive, without its top folder.
    ///
    /// Fetches a source distribution. Without a version, it takes the newest final release that is
    /// not yanked and not uploaded after `not_after`.
    pub fn sdist(
        &self,
        cache: &Cache,
        name: &str,
        version: Option<&str>,
        not_after: Option<Date>,
        limits: Limits,
    ) -> Result<Release> {
        let name = normalize(name);
        let (version, listed) = match version.map(|text| text.parse::<Version>().map_err(|_| text))
        {
            Some(Ok(version)) => (version, None),
            Some(Err(text)) => fail!(
                Usage,
                "{text:?} is not a version; write one such as pypi:{name}==1.0.0"
            ),
            None => {
                let files = self.files(&name)?;
                let in_time = |file: &&File| {
                    file.uploaded
                        .zip(not_after)
                        .is_none_or(|(day, last)| day <= last)
                };
                let Some(newest) = newest(files.iter().filter(in_time)) else {
                    let when = not_after
                        .map(|day| format!(" up to {day}"))
                        .unwrap_or_default();
                    fail!(
                        Broken,
                        "{name} has no final release{when}; \
                         name a version, as in pypi:{name}==1.0.0rc1"
                    );
                };
                (newest.version.clone(), Some(files))
            }
        };
        let (receipt, bytes) = self.cached(cache, &format!("{name}=={version}"), || {
            let files = listed.clone().map_or_else(|| self.files(&name), Ok)?;
            let file = source_archive(&files, &name, &version)?;
            let bytes = self.download(file, limits)?;
            let date = match file.uploaded {
                Some(day) => day,
                None => archive::unpack_project(&bytes, limits)?.1,
            };
            Ok((Receipt::of(file, &bytes, date), bytes))
        })?;
        let (tree, _) = archive::unpack_project(&bytes, limits)?;
        Ok(Release {
            version: receipt.version,
            date: receipt.date.parse()?,
            sha256: receipt.sha256,
            tree,
        })
    }

    /// The day and the version of each release. None at all if a file has no day.
    pub fn releases(&self, name: &str) -> Result<Vec<(String, String)>> {
        let mut first = BTreeMap::<Version, Date>::new();
        for file in self.files(&normalize(name))? {
            let Some(day) = file.uploaded else {
                return Ok(Vec::new());
            };
            first
                .entry(file.version)
                .and_modify(|known| *known = day.min(*known))
                .or_insert(day);
        }
        Ok(first
            .into_iter()
            .map(|(version, day)| (day.to_string(), version.to_string()))
            .collect())
    }

    /// The files of a release, from a wheel or a source archive.
    pub fn smallest_archive(
        &self,
        cache: &Cache,
        name: &str,
        version: &str,
        limits: Limits,
    ) -> Result<Tree> {
        let (_, bytes) = self.cached(cache, &format!("any of {}=={version}", normalize(name)), || {
            let files = self.files(&normalize(name))?;
            let own = files.iter().filter(|file| file.version.to_string() == version);
            let Some(file) =
                own.min_by_key(|file| (!file.name.ends_with("-none-any.whl"), file.is_wheel(), &file.name))
            else {
                fail!(Broken, "the package index no longer lists {name} {version}; name its git repository");
            };
            let bytes = self.download(file, limits)?;
            Ok((Receipt::of(file, &bytes, archive::believable(file.uploaded)), bytes))
        })?;
        archive::unpack(&bytes, limits)
    }

    /// The newest final wheel whose file name is `wanted`.
    pub fn wheel(
        &self,
        cache: &Cache,
        name: &str,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<u8>> {
        let files = self.files(&normalize(name))?;
        let Some(file) = newest(
            files
                .iter()
                .filter(|file| file.is_wheel() && wanted(&file.name)),
        ) else {
            fail!(
                Broken,
                "the package index has no wheel of {name} for this machine; install {name} yourself"
            );
        };
        let (_, bytes) = self.cached(cache, &file.name, || {
            let bytes = self.download(file, WHEEL_LIMITS)?;
            Ok((
                Receipt::of(file, &bytes, archive::believable(file.uploaded)),
                bytes,
            ))
        })?;
        Ok(bytes)
    }

    fn cached(
        &self,
        cache: &Cache,
        name: &str,
        get: impl Fn() -> Result<(Receipt, Vec<u8>)>,
    ) -> Result<(Receipt, Vec<u8>)> {
        let key = self.urls().fold(Digest::default().with(name), |key, url| {
            key.with(without_credentials(url.as_str()))
        });
        let key = key.hex();
        let fill = |folder: &Path| {
            let (receipt, bytes) = get()?;
            fs_err::write(folder.join("file"), bytes)?;
            Ok(fs_err::write(
                folder.join("receipt.json"),
                serde_json::to_vec(&receipt)?,
            )?)
        };
        // The second round replaces an entry that was damaged on disk.
        for _ in 0..2 {
            let folder = cache.folder("downloads", &key, fill)?;
            match read_intact(&folder) {
                Some(download) => return Ok(download),
                None => cache::remove_folder(&folder)?,
            }
        }
        fail!(
            Machine,
            "the cache does not keep {name} intact; set TASKMINE_CACHE to a folder on another disk"
        )
    }

    fn download(&self, file: &File, limits: Limits) -> Result<Vec<u8>> {
        let Some(download) = self.get(&file.url, download::ANYTHING, limits)? else {
            fail!(
                Broken,
                "the package index lists {} but does not have it; name another version",
                file.name
            );
        };
        if file
            .sha256
            .as_ref()
            .is_some_and(|listed| *listed != digest::sha256(&download.bytes))
        {
            fail!(
                Machine,
                "{} does not match the hash that the index lists; run again, or check the index",
                file.name
            );
        }
        Ok(download.bytes)
    }
}

impl Receipt {
    fn of(file: &File, bytes: &[u8], date: Date) -> Self {
        Self {
            version: file.version.to_string(),
            sha256: digest::sha256(bytes),
            date: date.to_string(),
        }
    }
}

fn read_intact(folder: &Path) -> Option<(Receipt, Vec<u8>)> {
    let receipt: Receipt =
        serde_json::from_slice(&std::fs::read(folder.join("receipt.json")).ok()?).ok()?;
    let bytes = std::fs::read(folder.join("file")).ok()?;
    (digest::sha256(&bytes) == receipt.sha256).then_some((receipt, bytes))
}

fn newest<'a>(files: impl Iterator<Item = &'a File>) -> Option<&'a File> {
    files
        .filter(|file| file.is_final())
        .max_by_key(|file| &file.version)
}

fn source_archive<'a>(files: &'a [File], name: &str, version: &Version) -> Result<&'a File> {
    let archives = || files.iter().filter(|file| !file.is_wheel());
    let matching = archives().filter(|file| file.version == *version);
    if let Some(file) = matching.min_by_key(|file| (file.yanked, !file.name.ends_with(".tar.gz"))) {
        return Ok(file);
    }
    let other = newest(archives())
        .map(|file| format!("pypi:{name}=={} or ", file.version))
        .unwrap_or_default();
    let lacking = if files.iter().any(|file| file.version == *version) {
        "source archive for"
    } else {
        "release"
    };
    fail!(
        Broken,
        "{name} has no {lacking} {version}; name {other}its git repository"
    )
}
