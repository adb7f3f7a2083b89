//! Invents a business from a domain pack and a seed: its policy, records, API, client and
//! customers.

mod api_fault;
mod cases;
mod database;
mod draw;
mod expr;
mod pack;
mod phrases;
mod policy;
mod records;
mod schema;
mod script;
mod task_files;
mod world;

use fastrand::Rng;
use jiff::ToSpan as _;
use jiff::civil::Date;

use self::api_fault::ApiFault;
use self::draw::DrawnPolicy;
pub use self::pack::Pack;
use self::records::Staff;
pub use self::script::{Conversation, Stage};
pub use self::task_files::TaskFiles;
use self::world::Pool;
use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::config;
use crate::sandbox::runtime;
use crate::source::packs::FIRST_DAY;

/// An invented company.
pub struct Business<'a> {
    pack: &'a Pack,
    company: String,
    today: Date,
    staff: Staff,
    drawn: DrawnPolicy,
    faults: Vec<ApiFault>,
}

impl<'a> Business<'a> {
    fn invent(pack: &'a Pack, pool: &Pool, settings: &config::Agent, seed: u64) -> Self {
        let rng = &mut rng_for(seed, "company");
        let company = rng.choice(&pack.companies).cloned().unwrap_or_default();
        let today = FIRST_DAY.saturating_add((7 * rng.i64(0..48) + rng.i64(1..4)).days());
        let drawn = DrawnPolicy::of(pack, pool, settings, &mut rng_for(seed, "rules"));
        let faults = ApiFault::draw(
            pack,
            &drawn.policy,
            pool,
            settings.faults,
            &mut rng_for(seed, "faults"),
        );
        Self {
            pack,
            company,
            today,
            staff: Staff::draw(pack, rng),
            drawn,
            faults,
        }
    }

    /// The date that lies `offset` days from the company's today.
    fn day(&self, offset: i64) -> Date {
        self.today.saturating_add(offset.days())
    }
}

/// Each stage has its own generator, so that a setting of one stage leaves the others as they were.
fn rng_for(seed: u64, stage: &str) -> Rng {
    Rng::with_seed(
        Digest::default()
            .with(stage)
            .with(seed.to_le_bytes())
            .number(),
    )
}

/// The code of the grader, and of what runs a command beside the business.
fn grader_code() -> Tree {
    let mut tree = runtime::grader_base();
    tree.graft(
        "",
        &runtime::packages(&["taskmine_business", "taskmine_agent"]),
    );
    tree
}

/// Runs a command, which follows as the script's arguments, beside the sidecar whose files are at
/// `/tests`.
pub const BESIDE: &str = r#"folder=$PWD && cd "${TASKMINE_ROOT:-}/tests" &&
    exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_agent.beside "$folder" "$@""#;

/// A hash of the built-in code and phrases that a task carries.
pub fn digest() -> String {
    let parts = [
        grader_code(),
        runtime::packages(&["given"]),
        runtime::packages(&["reference"]),
    ];
    let mut digest = Digest::default().with(phrases::TEXT);
    for part in parts {
        digest = digest.with(part.digest());
    }
    digest.hex()
}
