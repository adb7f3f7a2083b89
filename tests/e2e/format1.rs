//! What users stored with the release of format 1 still opens. `tests/fixtures/format-1/README.md`
//! says what that holds.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::subsets::listed;
use crate::support::*;

const ARCHIVE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/format-1/stored.tar.gz"
);

pub fn stored() -> Place {
    let place = Place::new();
    place.shell(&format!("tar -xzf '{ARCHIVE}'"));
    place
}

fn ids(tasks: &Value) -> Vec<&str> {
    tasks
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["id"].as_str().unwrap())
        .collect()
}

/// Today's format may have more keys.
fn has_all_of(now: &Value, then: &Value) -> bool {
    match then.as_object() {
        Some(fields) => fields
            .iter()
            .all(|(key, value)| has_all_of(&now[key], value)),
        None => now == then,
    }
}

fn task_named(place: &Place, start: &str) -> String {
    place
        .tasks("output")
        .into_iter()
        .find(|task| task.contains(&format!("/tasks/{start}")))
        .unwrap()
}

#[test]
fn the_set_lists_with_every_fact_pass_rate_and_side_that_it_had() {
    let place = stored();
    let then = place.json("printed/list.json");
    let now = place.run(&["list", "--json"]).expect(0).json();
    assert_eq!(ids(&now), ids(&then));
    for (then, now) in then.as_array().unwrap().iter().zip(now.as_array().unwrap()) {
        assert_eq!(now["judged_outside"], false);
        assert_eq!([&now["format_version"], &now["grader_version"]], [2, 1]);
        for (key, value) in then
            .as_object()
            .unwrap()
            .iter()
            .filter(|(key, _)| *key != "format_version")
        {
            assert!(has_all_of(&now[key], value), "{key} of {now}");
        }
    }
    for seed in 0..3 {
        let test_side = place.json(&format!("printed/test-side-{seed}.json"));
        assert_eq!(
            listed(
                &place,
                &format!("--split test --test-share 0.3 --seed {seed}")
            ),
            ids(&test_side)
        );
    }
}

#[test]
fn each_task_grades_with_its_own_grader_and_scores_add_to_those_that_were_kept() {
    let place = stored();
    let before = files(&place.path("output/tasks"));
    let mut tasks = place.tasks("output");
    if !has_engine() {
        tasks.retain(|task| !task.contains("-deploy-"));
    }
    for task in &tasks {
        assert_eq!(place.grade(task, &["--solution"])["reward"], 1, "{task}");
    }
    let task = task_named(&place, "calc-feature");
    assert_eq!(
        place.grade(&task, &["--empty"])["fail_to_pass"],
        json!({"passed": 0, "total": MUL_TESTS})
    );

    // Its own grader reads only clean patches.
    let patch = place.read(&format!("{task}/solution/solution.patch"));
    place.write(
        "mangled.patch",
        format!(
            "\u{feff}```diff\r\n{}\r\n```",
            patch.trim_end().replace('\n', "\r\n")
        ),
    );
    assert_eq!(
        place.grade(&task, &["--patch", "mangled.patch"])["reward"],
        1
    );

    let id = task.rsplit('/').next().unwrap();
    place.write(
        "later.jsonl",
        json!({"instance_id": id, "model_patch": ""}).to_string(),
    );
    place
        .run(&["score", "output", "--predictions", "later.jsonl"])
        .expect(0);
    let rate = |tasks: Value| {
        tasks
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] == id)
            .unwrap()["pass_rate"]
            .clone()
    };
    assert_eq!(rate(place.json("printed/list.json")), 0.5);
    assert_eq!(rate(place.run(&["list", "--json"]).json()), 1.0 / 3.0);
    assert_eq!(files(&place.path("output/tasks")), before);
}

#[test]
fn the_set_reports_merges_and_exports() {
    let place = stored();
    let then = place.json("printed/list.json");
    let report = place.run(&["report", "--json"]).expect(0).json();
    assert_eq!(report["tasks"], place.tasks("output").len());
    assert!(place.read("output/report.html").contains("careful-model"));

    place.run(&["merge", "output", "--out", "merged"]).expect(0);
    assert_eq!(
        files(&place.path("merged/tasks")),
        files(&place.path("output/tasks"))
    );
    assert_eq!(
        place.run(&["list", "merged", "--json"]).json(),
        place.run(&["list", "--json"]).json()
    );

    for format in [
        "harbor",
        "parquet",
        "swebench",
        "featurebench",
        "terminal-bench",
    ] {
        let outcome = place
            .run(&[
                "export", "output", "--format", format, "--to", format, "--json",
            ])
            .expect(0)
            .json();
        assert_eq!(
            outcome["exported"],
            place.json(&format!("printed/export-{format}.json"))["exported"],
            "{format}"
        );
    }
    assert!(
        place
            .read("harbor/README.md")
            .contains("are from an older taskmine")
    );
    assert_eq!(
        ids(&place.run(&["list", "harbor", "--json"]).expect(0).json()),
        ids(&then)
    );
}

#[test]
fn damage_is_found_without_checksums() {
    let place = stored();
    let damage = [
        ("calc-feature", "rm tests/taskmine_grader/runner.py"),
        ("calc-library", ": >environment/requirements.lock"),
        ("calc-scratch", "truncate -s -9 tests/files.tar.gz"),
        ("my-pack-agent", "truncate -s 100 tests/customers.json"),
        ("notes-backend", "rm tests/taskmine_launch/servers.py"),
        (
            "spans-rs-feature",
            "truncate -s -40 solution/solution.patch",
        ),
        ("spans-ts-feature", "rm environment/repo.tar.gz"),
    ];
    for (task, command) in damage {
        place.shell(&format!("cd output/tasks/{task}-* && {command}"));
    }
    let errors = place.run(&["list"]).expect(2).err;
    let named: BTreeSet<_> = damage
        .iter()
        .map(|(task, _)| task)
        .filter(|task| errors.contains(**task))
        .collect();
    assert_eq!(
        (named.len(), errors.matches("is damaged").count()),
        (damage.len(), damage.len()),
        "{errors}"
    );
}

#[test]
fn with_the_stored_settings_and_pack_a_run_mends_one_task_and_supersedes_another() {
    let place = stored();
    let damaged = task_named(&place, "calc-feature");
    let count = place.tasks("output").len();
    let outdated = task_named(&place, "my-pack-agent");
    let old_files = files(outdated.as_ref());
    let old_scores = files(&place.path("output/scores"));
    place.write("output/rejected.txt", damaged.rsplit('/').next().unwrap());
    place.shell("truncate -s 300 output/tasks/calc-feature-*/evidence.json");

    place
        .run(&["run", "calc", "domain:./my-pack", "--seed", "3"])
        .expect(0)
        .says("made my-pack")
        .says("made calc");
    assert_eq!(place.tasks("output").len(), count);
    assert!(!place.path(&damaged).exists() && !place.path(&outdated).exists());
    let new = task_named(&place, "my-pack-agent");
    assert_eq!(
        place.json(&format!("{new}/evidence.json"))["judged_outside"],
        true
    );
    let [shelved] = &place.tasks("output/superseded")[..] else {
        panic!("one task is superseded");
    };
    assert_eq!(files(shelved.as_ref()), old_files);
    assert_eq!(files(&place.path("output/scores")), old_scores);
    let listed_then = place.json("printed/list.json");
    let shelf = place
        .run(&["list", "output/superseded", "--json"])
        .expect(0)
        .json();
    let then = listed_then
        .as_array()
        .unwrap()
        .iter()
        .find(|task| task["id"] == shelf[0]["id"]);
    assert_eq!(shelf[0]["pass_rate"], then.unwrap()["pass_rate"]);
    assert_eq!(
        listed(&place, "--kinds feature --languages python"),
        [""; 0]
    );
}
