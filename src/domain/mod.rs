//! Invents a business from a domain pack and a seed: its policy, records, API, client and customers.

mod casting;
mod defect;
mod draw;
mod expr;
mod kit;
mod pack;
mod papers;
mod phrases;
mod policy;
mod register;
mod schema;
mod script;
mod world;

use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use include_dir::{Dir, include_dir};
use jiff::ToSpan as _;
use jiff::civil::{Date, date};

use self::defect::Defect;
use self::draw::Drawn;
pub use self::kit::Kit;
pub use self::pack::Pack;
use self::papers::Staff;
pub use self::script::{Conversation, Stage};
use self::world::Pool;
use crate::config;
use crate::digest::Digest;
use crate::fault::fail;
use crate::language::python;
use crate::text;
use crate::tree::Tree;

static PACKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/domains");
static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/domain/runtime");
pub const PACK_FILE: &str = "pack.toml";
/// Each business has its today in the year from here.
pub const FIRST_DAY: Date = date(2026, 1, 5);

pub struct Business<'a> {
    pack: &'a Pack,
    company: String,
    today: Date,
    staff: Staff,
    drawn: Drawn,
    defects: Vec<Defect>,
}

impl<'a> Business<'a> {
    fn found(pack: &'a Pack, pool: &Pool, settings: &config::Agent, seed: u64) -> Self {
        let rng = &mut stream(seed, "company");
        let company = rng.choice(&pack.companies).cloned().unwrap_or_default();
        let today = FIRST_DAY.saturating_add((7 * rng.i64(0..48) + rng.i64(1..4)).days());
        let drawn = Drawn::of(pack, pool, settings, &mut stream(seed, "rules"));
        let defects = Defect::draw(pack, &drawn.policy, pool, settings.faults, &mut stream(seed, "faults"));
        Self { pack, company, today, staff: Staff::draw(pack, rng), drawn, defects }
    }

    fn day(&self, offset: i64) -> Date {
        self.today.saturating_add(offset.days())
    }
}

/// One for each stage, so that a setting of one leaves the others as they were.
fn stream(seed: u64, stage: &str) -> Rng {
    Rng::with_seed(Digest::default().with(stage).with(seed.to_le_bytes()).number())
}

pub fn built_in(name: &str) -> Result<String> {
    match PACKS.get_file(format!("{name}/{PACK_FILE}")) {
        Some(file) => Ok(text::decode(file.contents())),
        None => {
            let names: Vec<_> = PACKS.dirs().map(|it| it.path().to_string_lossy()).collect();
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
    let file = if place.is_dir() { place.join(PACK_FILE) } else { place.into() };
    files.put(PACK_FILE, text::read(&file, 1, "a folder with a domain pack")?);
    if let Ok(license) = text::read(&place.join("LICENSE"), 1, "a licence") {
        files.put("LICENSE", license);
    }
    Ok(files)
}

/// The Python files of a folder of `runtime/`.
fn embedded(folder: &str) -> Tree {
    let mut tree = Tree::default();
    let files = RUNTIME.get_dir(folder).into_iter().flat_map(Dir::files);
    files.for_each(|it| tree.put(it.path().to_string_lossy(), it.contents()));
    tree
}

/// The code of the grader, and of what runs a command beside the business.
fn runtime() -> Tree {
    let mut tree = python::runtime::shared();
    ["taskmine_business", "taskmine_agent"].iter().for_each(|it| tree.graft("", &embedded(it)));
    tree
}

/// Runs a command, which follows as the script's arguments, beside the office whose files are at `/tests`.
pub const BESIDE: &str = r#"folder=$PWD && cd "${TASKMINE_ROOT:-}/tests" &&
    exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_agent.beside "$folder" "$@""#;

/// Of the built-in code and words that a task carries.
pub fn digest() -> String {
    let parts = [runtime(), embedded("given"), embedded("reference")];
    parts.iter().fold(Digest::default().with(phrases::TEXT), |digest, it| digest.with(it.digest())).hex()
}

/// What the gates add to a task's grader.
pub fn prover() -> Tree {
    embedded("taskmine_proof")
}
