//! Has the faults of each batch tried, until there are enough bugs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::batches::{Batch, Ground};
use crate::base::cache::program_stamp;
use crate::base::digest::Digest;
use crate::base::fault::{Blame, fail};
use crate::base::meter::Count;
use crate::base::text::count;
use crate::grading::bug::FaultLab;
use crate::graph::Role;
use crate::task::{BugTrial, Check, Fault, Mining, Stage};

/// Starting a batch costs as much as some bugs do, so it is asked for at least so many.
const LEAST_PER_BATCH: usize = 4;
/// A batch that is asked again repeats its work, so it is then asked for up to so many times more.
const GROWTH: usize = 3;
/// A fault that breaks more than one test in so many would not have been overlooked. A few it may.
const BROKEN_SHARE: usize = 3;
const FEW_TESTS: usize = 60;

#[derive(Clone)]
pub struct Bug {
    pub faults: Vec<Fault>,
    /// The units that hold them.
    pub units: BTreeSet<usize>,
    pub found: Found,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    /// The numbers of its faults in their batch.
    faults: Vec<usize>,
    pub setting: Value,
    /// The examples come first.
    pub checks: Vec<Check>,
    /// What each example shows with the bug.
    pub wrong_answers: Vec<Vec<String>>,
    pub distance: usize,
    /// The project's tests that fail with it.
    pub broken: Vec<String>,
    pub guards: Vec<String>,
    pub trial: BugTrial,
}

/// What one batch gave. A larger number of wanted bugs gives the same ones first.
#[derive(Default, Serialize, Deserialize)]
struct Catch {
    bugs: Vec<Found>,
    /// How many faults made no bug, by the reason.
    rejections: BTreeMap<String, usize>,
    is_exhausted: bool,
}

/// One bug of each batch, then a second of each, and so on.
pub fn bugs(mining: Mining, ground: &Ground, shape: &str, wanted: usize) -> Result<Vec<Bug>> {
    let batches = &ground.batches;
    if batches.is_empty() {
        fail!(
            Unsuitable,
            "its tests run no function that could have a fault"
        );
    }
    mining.progress.enter(Stage::Gates)?;
    // The gates may yet drop a few.
    let wanted = wanted.saturating_add(wanted / 10 + 1);
    let mut each = wanted.div_ceil(batches.len()).max(LEAST_PER_BATCH);
    // What one more batch may add.
    let mut gain = each;
    let mut catches = BTreeMap::<usize, Catch>::new();
    let mut waiting = spread_order(batches.len());
    loop {
        let caught: usize = catches.values().map(|catch| catch.bugs.len()).sum();
        let missing = wanted.saturating_sub(caught);
        if waiting.is_empty() {
            gain = missing.min(each.saturating_mul(GROWTH));
            each = each.saturating_add(gain);
            waiting.extend(
                catches
                    .iter()
                    .filter(|(_, catch)| !catch.is_exhausted)
                    .map(|(number, _)| *number),
            );
        }
        if missing == 0 || waiting.is_empty() {
            break;
        }
        let round = Vec::from_iter(waiting.drain(..missing.div_ceil(gain).min(waiting.len())));
        for (number, outcome) in hunt_all(mining, ground, shape, &round, each) {
            let catch = catches.entry(number).or_default();
            let has_others = batches.len() > 1 || !catch.bugs.is_empty();
            match outcome {
                // A batch that does not build or end must not cost the bugs that are caught already.
                Err(error) if Blame::of(&error) == Blame::Broken && has_others => {
                    mining.progress.note(format!(
                        "some of its functions give no more bugs: {error:#}"
                    ));
                    catch.is_exhausted = true;
                }
                outcome => *catch = outcome?,
            }
        }
    }

    let summary = summary(catches.values());
    let mut bugs = Vec::new();
    for (number, catch) in catches {
        let own = catch
            .bugs
            .into_iter()
            .map(|found| bug(&batches[number], found));
        bugs.extend(own.enumerate());
    }
    if bugs.is_empty() {
        fail!(Unsuitable, "no fault makes a task: {summary}");
    }
    mining.progress.note(format!(
        "{}; of the other faults: {summary}",
        count(bugs.len(), "bug")
    ));
    bugs.sort_by_key(|(turn, _)| *turn);
    Ok(bugs.into_iter().map(|(_, bug)| bug).collect())
}

/// Hunts in these batches side by side, and tells the user of each that ends.
fn hunt_all(
    mining: Mining,
    ground: &Ground,
    shape: &str,
    numbers: &[usize],
    wanted: usize,
) -> Vec<(usize, Result<Catch>)> {
    let tell = |done: usize| {
        mining.progress.counted(Some(Count {
            activity: "trying faults".into(),
            done: done as u64,
            total: numbers.len() as u64,
            unit: "batches".into(),
        }));
    };
    tell(0);
    let done = AtomicUsize::new(0);
    let hunt_one = |&number: &usize| {
        let outcome = hunt(mining, ground, shape, number, wanted);
        tell(done.fetch_add(1, Ordering::Relaxed) + 1);
        (number, outcome)
    };
    let outcomes = numbers.par_iter().with_max_len(1).map(hunt_one).collect();
    mining.progress.counted(None);
    outcomes
}

fn hunt(
    mining: Mining,
    ground: &Ground,
    shape: &str,
    number: usize,
    wanted: usize,
) -> Result<Catch> {
    let Mining {
        machine, settings, ..
    } = mining;
    let batch = &ground.batches[number];
    let ids = Vec::from_iter(batch.tests.iter().map(|test| test.id.clone()));
    let units = &ground.cutter.graph().units;
    let names_of = |is_private: bool| {
        let own = units
            .iter()
            .filter(|unit| (unit.role == Role::Private) == is_private);
        BTreeSet::from_iter(own.map(|unit| &unit.name))
    };
    let job = json!({
        "wanted": wanted,
        "seed": settings.cut.seed % 1000,
        "floor": settings.gates.floor_of_library(),
        "most_broken": (ground.cutter.graph().tests.len() / BROKEN_SHARE).max(FEW_TESTS),
        "order": batch.order,
        "tests": Vec::from_iter(batch.tests.iter().map(|test| json!({"id": test.id, "group": test.group}))),
        "private": &names_of(true) - &names_of(false),
    });
    let lab = FaultLab {
        machine,
        limits: settings.limits,
        tree: &ground.project,
        checks: &ground.cutter.grader(&ids, &[]),
        code: &ground.code,
        functions: &batch.suspects,
        tests: &ids,
    };
    let key = Digest::default()
        .with(program_stamp())
        .with(machine.sandbox.name())
        .with(shape)
        .with_json(&(&batch.units, &job));
    machine.cache.value("bugs", &key.hex(), || lab.run(job))
}

fn bug(batch: &Batch, found: Found) -> Bug {
    let mut faults = Vec::new();
    let mut units = BTreeSet::new();
    for (suspect, &unit) in batch.suspects.iter().zip(&batch.units) {
        for (_, fault) in suspect
            .faults
            .iter()
            .filter(|(number, _)| found.faults.contains(number))
        {
            faults.push(fault.clone());
            units.insert(unit);
        }
    }
    Bug {
        faults,
        units,
        found,
    }
}

/// However few of them are tried, the first ones in this order lie all over the project.
fn spread_order(batches: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..batches);
    order.sort_by_key(|number| number.reverse_bits());
    order
}

fn summary<'c>(catches: impl Iterator<Item = &'c Catch>) -> String {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (reason, faults) in catches.flat_map(|catch| &catch.rejections) {
        *counts.entry(reason).or_default() += faults;
    }
    Vec::from_iter(
        counts
            .iter()
            .map(|(reason, faults)| format!("{faults} {reason}")),
    )
    .join(", ")
}
