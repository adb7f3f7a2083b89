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

use fastrand::Rng;
use jiff::ToSpan as _;
use jiff::civil::Date;

use self::defect::Defect;
use self::draw::Drawn;
pub use self::kit::Kit;
pub use self::pack::Pack;
use self::papers::Staff;
pub use self::script::{Conversation, Stage};
use self::world::Pool;
use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::config;
use crate::sandbox::runtime;
use crate::source::packs::FIRST_DAY;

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

/// The code of the grader, and of what runs a command beside the business.
fn grader_code() -> Tree {
    let mut tree = runtime::grader_base();
    tree.graft("", &runtime::packages(&["taskmine_business", "taskmine_agent"]));
    tree
}

/// Runs a command, which follows as the script's arguments, beside the office whose files are at `/tests`.
pub const BESIDE: &str = r#"folder=$PWD && cd "${TASKMINE_ROOT:-}/tests" &&
    exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_agent.beside "$folder" "$@""#;

/// Of the built-in code and words that a task carries.
pub fn digest() -> String {
    let parts = [grader_code(), runtime::packages(&["given"]), runtime::packages(&["reference"])];
    parts.iter().fold(Digest::default().with(phrases::TEXT), |digest, part| digest.with(part.digest())).hex()
}
