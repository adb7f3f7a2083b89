//! What a set keeps safe: a user's files and rejections, the sides of the split, and its tasks from
//! damage.

use std::collections::BTreeMap;
use std::fs::File;

use serde_json::json;

use crate::score::{edit, set_of};
use crate::subsets::{listed, rewrite};
use crate::support::*;

const RUN: [&str; 4] = ["run", "calc", "--max-tasks", "1"];

fn id_of(task: &str) -> &str {
    task.rsplit('/').next().unwrap()
}

/// A place whose set holds the task of `calc`, as if it had been mined there.
fn with_mined_task() -> (Place, String) {
    let place = Place::new();
    let id = place.json(&format!("{}/evidence.json", calc_task()))["id"]
        .as_str()
        .unwrap()
        .to_owned();
    std::fs::create_dir_all(place.path("output/tasks")).unwrap();
    copy(
        calc_task().as_ref(),
        &place.path(&format!("output/tasks/{id}")),
    );
    (place, id)
}

#[test]
fn a_folder_with_a_users_own_files_is_refused_as_a_set_and_left_as_it_is() {
    let place = set_of(&["a-feature-0"]);
    for (number, (name, contents)) in [
        ("tasks.jsonl", "{\"question\": 1}\n"),
        ("run.json", "not even JSON"),
        (".staging/work-notes/today", "mine"),
        (".journal/index", "mine"),
        ("tasks/chore/task.toml", "mine = true"),
        ("arrivals.json", "[]"),
    ]
    .into_iter()
    .enumerate()
    {
        let out = format!("own{number}");
        place.write(&format!("{out}/{name}"), contents);
        let first_part = name.split('/').next().unwrap();
        place
            .run(&["run", "calc", "--out", &out])
            .expect(2)
            .says(first_part)
            .says("give --out another folder");
        place.run(&["merge", "output", "--out", &out]).expect(2);
        assert_eq!(
            files(&place.path(&out)),
            BTreeMap::from([(name.into(), contents.into())])
        );
    }

    // Other files are in nobody's way, and a set's staging folder loses only what taskmine put
    // there.
    place
        .write("shared/notes.txt", "mine")
        .run(&["merge", "output", "--out", "shared"])
        .expect(0);
    place
        .write("shared/.staging/keep", "mine")
        .run(&["merge", "output", "--out", "shared"])
        .expect(0);
    assert_eq!(
        [
            place.read("shared/notes.txt"),
            place.read("shared/.staging/keep")
        ],
        ["mine", "mine"]
    );
    place
        .write("shared/run.json", r#"{"experiment": 7}"#)
        .run(&["merge", "output", "--out", "shared"])
        .expect(2);
}

#[test]
fn a_report_replaces_only_a_report() {
    let place = set_of(&["a-feature-0"]);
    place.run(&["report"]).expect(0);
    place.run(&["report"]).expect(0);
    place
        .write("output/report.html", "<p>Mine")
        .run(&["report"])
        .expect(2)
        .says("give --to a file");
    assert_eq!(place.read("output/report.html"), "<p>Mine");
}

#[test]
fn a_result_that_cannot_be_written_is_a_failure_of_the_machine() {
    let place = set_of(&["a-feature-0"]);
    for arguments in [
        &["list"][..],
        &["list", "--json"],
        &["report", "--json"],
        &["completions", "bash"],
    ] {
        let mut command = place.command(arguments);
        Ran::of(command.stdout(File::create("/dev/full").unwrap()))
            .expect(3)
            .says("the result cannot be written");
    }
}

#[test]
fn every_command_names_a_damaged_task_and_none_passes_it_on() {
    for (damage, file) in [
        ("rm tests/taskmine_grader/runner.py", "runner.py"),
        (
            "truncate -s 0 environment/requirements.lock",
            "requirements.lock",
        ),
        ("truncate -s -9 environment/repo.tar.gz", "repo.tar.gz"),
        (
            "sed -i 's/return/retorn/' solution/solution.patch",
            "solution.patch",
        ),
        ("sed -i '/^.verifier.$/,$d' task.toml", "task.toml"),
        ("truncate -s 0 instruction.md", "instruction.md"),
        ("rm evidence.json task.toml", "evidence.json"),
        ("rm checksums.json", "checksums.json"),
    ] {
        let place = set_of(&["a-feature-0", "b-feature-0"]);
        place.shell(&format!("cd output/tasks/b-feature-0 && {damage}"));
        place.write(
            "none.jsonl",
            json!({"instance_id": "b-feature-0", "model_patch": ""}).to_string(),
        );
        let task = "output/tasks/b-feature-0";
        for command in [
            &["list"][..],
            &["report"],
            &["score", "output", "--predictions", "none.jsonl"],
            &["grade", task, "--solution"],
            &["checkout", task, "work"],
            &["merge", "output", "--out", "merged"],
            &[
                "export",
                "output",
                "--format",
                "harbor",
                "--unbuilt",
                "--to",
                "exported",
            ],
            &["run", "calc", "--exclude", "output", "--out", "next"],
        ] {
            place
                .run(command)
                .expect(2)
                .says("b-feature-0")
                .says("is damaged")
                .says(file);
        }
        assert_eq!(
            [place.tasks("merged").len(), place.tasks("exported").len()],
            [1, 1],
            "{damage}"
        );
        place
            .write("output/rejected.txt", "b-feature-0")
            .run(&["list"])
            .expect(0)
            .says("is damaged");
    }
}

#[test]
fn an_edit_of_the_statement_or_of_a_file_without_a_checksum_is_no_damage() {
    let place = set_of(&["a-feature-0"]);
    let task = "output/tasks/a-feature-0";
    place.append(&format!("{task}/instruction.md"), "Good luck.\n");
    place
        .append(&format!("{task}/environment/Dockerfile"), "RUN true\n")
        .run(&["list"])
        .expect(2);
    let mut checksums = place.json(&format!("{task}/checksums.json"));
    checksums
        .as_object_mut()
        .unwrap()
        .remove("environment/Dockerfile");
    place
        .write(&format!("{task}/checksums.json"), checksums.to_string())
        .run(&["list"])
        .expect(0);
}

#[test]
fn mining_again_mends_a_damaged_task_and_keeps_what_it_replaces() {
    let (place, id) = with_mined_task();
    place.run(&RUN).expect(0);
    place.append(&format!("output/tasks/{id}/tests/test.sh"), "# mine\n");
    place.run(&["run", "nothing-here"]).expect(2);
    place
        .write("text/README.md", "No code.")
        .run(&["run", "text"])
        .expect(1)
        .says("did not mend")
        .says(&id);

    place.run(&RUN).expect(0).says(&format!("made {id}"));
    assert_eq!(
        files(&place.path(&format!("output/tasks/{id}"))),
        files(calc_task().as_ref())
    );
    assert!(
        place
            .read(&format!("output/damaged/{id}/tests/test.sh"))
            .ends_with("# mine\n")
    );
}

#[test]
fn a_cut_that_returns_under_a_new_id_is_not_added_twice_and_stays_rejected() {
    let (place, id) = with_mined_task();
    place.write("output/rejected.txt", format!("{id}  # unfair\n"));
    place.append("pipeline.toml", "task.agent_seconds = 60\n");
    place
        .run(&RUN)
        .expect(0)
        .says("has the same cut")
        .says("1 task in");
    assert_eq!(place.tasks("output").len(), 1);

    // Now the rejected folder is gone too, and two sources of the run have its cut.
    place.shell("rm -r output/tasks/*; cp -r calc a-fork");
    place
        .run(&[&RUN[..], &["a-fork"]].concat())
        .expect(0)
        .says("1 task in");
    let tasks = place.tasks("output");
    let new_id = id_of(&tasks[0]);
    assert!(
        tasks.len() == 1 && new_id.starts_with("calc-") && new_id != id,
        "{tasks:?}"
    );
    assert_eq!(
        place.read("output/rejected.txt"),
        format!("{id}  # unfair\n{new_id}  # the same cut as {id}: unfair\n")
    );
}

#[test]
fn a_merge_keeps_twins_and_rejects_only_those_that_the_reviewer_has_not_seen() {
    let place = set_of(&["a-feature-0", "a-feature-1", "b-feature-0", "c-feature-0"]);
    for id in ["a-feature-1", "b-feature-0"] {
        edit(&place, id, |evidence| {
            evidence["content_hash"] = json!("a-feature-0")
        });
    }
    place.shell(
        "mkdir -p later/tasks; mv output/tasks/[bc]-* later/tasks; \
         echo a-feature-0 >output/rejected.txt",
    );
    place
        .run(&["merge", "later", "--out", "output"])
        .expect(0)
        .says("4 tasks");
    assert_eq!(listed(&place, ""), ["a-feature-1", "c-feature-0"]);
}

#[test]
fn a_task_keeps_its_side_as_the_set_grows_and_one_that_shares_code_with_both_joins_neither() {
    let sources = ["a", "b", "c", "d", "e"];
    let mut ids = Vec::new();
    for (number, source) in sources.iter().enumerate() {
        ids.extend((0..=number).map(|task| format!("{source}-feature-{task}")));
    }
    let place = set_of(&[&ids[..], &["z-feature-0".into()]].concat());
    for id in ids.iter() {
        rewrite(&place, id, &[&id.replace('-', "_")]);
    }
    rewrite(&place, "z-feature-0", &["a_feature_0", "b_feature_0"]);
    place.shell(
        "for it in a b c d e z; do mkdir -p $it/tasks; mv output/tasks/$it-* $it/tasks; done",
    );

    let sides = || {
        ["train", "test"].map(|side| listed(&place, &format!("--split {side} --test-share 0.4")))
    };
    place.run(&["merge", "a", "b", "--out", "output"]).expect(0);
    let mut before = sides();
    for source in ["c", "z", "d", "e"] {
        place.run(&["merge", source, "--out", "output"]).expect(0);
        let after = sides();
        assert!(
            (0..2).all(|side| before[side].iter().all(|id| after[side].contains(id))),
            "{before:?} {after:?}"
        );
        before = after;
    }
    assert_eq!(before.each_ref().map(Vec::len), [8, 7]);
    place
        .run(&["list", "--split", "test", "--test-share", "0.4"])
        .expect(0)
        .says("left out 1 that share");

    // Neither deleting a source nor copying the set by a merge moves the others.
    place.shell("rm -r output/tasks/c-*; mv output old");
    place.run(&["merge", "old", "--out", "output"]).expect(0);
    for side in before.iter_mut() {
        side.retain(|id| !id.starts_with("c-"));
    }
    assert_eq!(sides(), before);
}

#[test]
fn tasks_that_are_copied_in_by_hand_move_none_that_a_split_has_shown() {
    let ids = ["a", "b", "c", "d", "e", "f"].map(|source| format!("{source}-feature-0"));
    let place = set_of(&ids);
    for id in ids.iter() {
        rewrite(&place, id, &[&id.replace('-', "_")]);
    }
    place.shell("mkdir later; mv output/tasks/[c-f]-* later");
    let test_sides = || {
        (0..8)
            .map(|seed| listed(&place, &format!("--split test --seed {seed}")))
            .collect::<Vec<_>>()
    };
    let before = test_sides();
    place.shell("mv later/* output/tasks");
    assert_eq!(test_sides(), before);
}

#[test]
fn agent_tasks_get_a_random_seed_that_the_set_keeps_and_no_export_holds() {
    let place = Place::new();
    copy(
        concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/library-pack").as_ref(),
        &place.path("pack"),
    );
    // A copy of an earlier release's defaults has this seed, which everybody knows.
    place.write(
        "pipeline.toml",
        "cut.seed = 0\nagent = { held = 1, noise = 0, faults = 0 }\n",
    );
    let seed_of = |set: &str| {
        let ran = place.run(&["run", "domain:./pack", "--out", set, "--kinds", "feature"]);
        let seed = place
            .read(&format!("{set}/agent-seed.txt"))
            .trim()
            .to_owned();
        ran.says(&seed);
        seed
    };
    let seed = seed_of("output");
    assert!(seed == seed_of("output") && seed != seed_of("other"));

    place.write("output/agent-seed.txt", "\u{feff} 31415926535897932\r\n");
    place
        .run(&["run", "domain:./pack"])
        .expect(0)
        .says("31415926535897932");
    place
        .run(&["run", "domain:./pack", "--seed", "31415926535897932"])
        .expect(0);
    assert_eq!(place.tasks("output").len(), 1);
    place
        .run(&["export", "output", "--format", "harbor", "--to", "exported"])
        .expect(0);
    place.run(&["report"]).expect(0);
    assert_eq!(
        place.shell("grep -rl 31415926535897932 output exported"),
        "output/agent-seed.txt\n"
    );
}
