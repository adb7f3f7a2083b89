//! Domain packs as files: those that are built in, and a user's own.

use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use jiff::civil::{Date, date};

use crate::base::fault::fail;
use crate::base::text;
use crate::base::tree::Tree;

static PACKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/domains");
pub const PACK_FILE: &str = "pack.toml";
/// The date of every invented business lies in the year from this day.
pub const FIRST_DAY: Date = date(2026, 1, 5);

pub fn built_in(name: &str) -> Result<String> {
    match PACKS.get_file(format!("{name}/{PACK_FILE}")) {
        Some(file) => Ok(text::lossy(file.contents())),
        None => {
            let names: Vec<_> = PACKS
                .dirs()
                .map(|folder| folder.path().to_string_lossy())
                .collect();
            fail!(
                Usage,
                "there is no domain {name:?}; name one of {}, or a folder as domain:./my-pack",
                names.join(", ")
            )
        }
    }
}

/// The pack at a source's place, with its licence if it has one.
pub fn files(place: &Path) -> Result<Tree> {
    let mut files = Tree::default();
    if place.is_relative() {
        files.put(PACK_FILE, built_in(&place.to_string_lossy())?);
        files.put("LICENSE", include_str!("../../LICENSE"));
        return Ok(files);
    }
    let file = if place.is_dir() {
        place.join(PACK_FILE)
    } else {
        place.into()
    };
    files.put(
        PACK_FILE,
        text::read(&file, 1, "a folder with a domain pack")?,
    );
    if let Ok(license) = text::read_bytes(&place.join("LICENSE"), 1, "a licence") {
        files.put("LICENSE", text::lossy(&license));
    }
    Ok(files)
}
