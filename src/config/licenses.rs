//! The licences that a user can allow.

use anyhow::Result;

use crate::base::fault::fail;

pub const PERMISSIVE: &[&str] = &[
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-2-Clause-FreeBSD",
    "BSD-2-Clause-Views",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "HPND",
    "ISC",
    "MIT",
    "MIT-0",
    "MIT-CMU",
    "PSF-2.0",
    "Python-2.0",
    "Python-2.0.1",
    "Unlicense",
    "Zlib",
];

pub fn validate(allowed: &[String], place: &str) -> Result<()> {
    let ids = || {
        spdx::identifiers::LICENSES
            .iter()
            .map(|license| license.name)
    };
    if let Some(name) = allowed
        .iter()
        .find(|name| !ids().any(|id| id.eq_ignore_ascii_case(name)))
    {
        let nearest =
            ids().min_by_key(|id| strsim::levenshtein(&id.to_lowercase(), &name.to_lowercase()));
        let nearest = spdx::imprecise_license_id(name)
            .map(|(id, _)| id.name)
            .or(nearest)
            .unwrap_or("MIT");
        fail!(
            Usage,
            "{name:?} in {place} is not an SPDX licence id; write one such as {nearest}"
        );
    }
    Ok(())
}
