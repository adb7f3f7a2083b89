//! `taskmine score`, on predictions and on jobs in Harbor's form. `harbor.rs` scores a real job.

use std::io::{BufRead as _, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::*;

/// Copies of the task of `calc`, under ids such as `a-feature-0`, each of the source that its id
/// starts with.
pub fn set_of(ids: &[impl AsRef<str>]) -> Place {
    let place = Place::new();
    std::fs::create_dir_all(place.path("output/tasks")).unwrap();
    for id in ids.iter().map(AsRef::as_ref) {
        copy(
            calc_task().as_ref(),
            &place.path(&format!("output/tasks/{id}")),
        );
        edit(&place, id, |it| {
            let source = &id[..id.find('-').unwrap()];
            it["id"] = json!(id);
            it["content_hash"] = json!(id);
            it["source"]["spec"] = json!(format!("pypi:{source}==1"));
            it["source"]["revision"] = json!(source);
        });
    }
    place
}

pub fn edit(place: &Place, id: &str, change: impl FnOnce(&mut Value)) {
    let file = format!("output/tasks/{id}/evidence.json");
    let mut evidence = place.json(&file);
    change(&mut evidence);
    place.write(&file, evidence.to_string());
}

/// Five trials of each task, of which so many succeed.
pub fn job(place: &Place, agent: &str, successes: &[(impl AsRef<str>, usize)]) {
    for ((id, number), run) in successes
        .iter()
        .flat_map(|it| (0..5).map(move |run| (it, run)))
    {
        let result = json!({"task_name": id.as_ref(), "agent_info": {"name": agent}, "agent_result": {"cost_usd": 0.5},
            "verifier_result": {"rewards": {"reward": if run < *number { 1.0 } else { 0.5 }}}});
        let trial = format!("jobs/{agent}/{}__{run}", id.as_ref());
        place
            .write(&format!("{trial}/result.json"), result.to_string())
            .write(&format!("{trial}/trial.log"), "");
    }
}

fn predict(place: &Place, patches: &[(&str, Value)]) {
    let line = |(id, patch): &(&str, Value)| json!({"instance_id": id, "model_name_or_path": "m", "model_patch": patch});
    place.write(
        "m.jsonl",
        patches
            .iter()
            .map(|it| format!("{}\n", line(it)))
            .collect::<String>(),
    );
}

fn solution(place: &Place) -> String {
    place.read(&format!("{}/solution/solution.patch", calc_task()))
}

#[track_caller]
fn assert_near(found: &[&Value], expected: &[f64]) {
    let is_near = found
        .iter()
        .zip(expected)
        .all(|(found, expected)| (found.as_f64().unwrap() - expected).abs() < 1e-5);
    assert!(
        is_near && found.len() == expected.len(),
        "{found:?} is not {expected:?}"
    );
}

const SCORE: [&str; 5] = ["score", "output", "--predictions", "m.jsonl", "--json"];

/// The expected values are statsmodels' (least squares with clustered errors; Wilson), and pass@k
/// by listing all draws.
#[test]
fn the_figures_are_those_of_another_program() {
    let ids: Vec<_> = ["a", "b", "c", "d"]
        .iter()
        .flat_map(|it| (0..3).map(move |n| format!("{it}-feature-{n}")))
        .collect();
    let place = set_of(&ids);
    job(
        &place,
        "one",
        &Vec::from_iter(ids.iter().zip([5, 5, 4, 2, 3, 5, 0, 1, 0, 0, 0, 2])),
    );
    job(
        &place,
        "other",
        &Vec::from_iter(ids.iter().zip([3, 5, 1, 0, 2, 2, 0, 0, 1, 0, 0, 0])),
    );
    let score =
        |more: &[&str]| place.run(&[&["score", "output", "--harbor-job", "jobs"], more].concat());
    let board = score(&["--json"]).expect(0).json();
    let one = &board["models"][0];
    let pair = &board["comparisons"][0];
    assert_near(
        &["mean", "low", "high"].map(|it| &one["resolved"][it]),
        &[0.45, 0.081975, 0.882308],
    );
    assert_near(
        &["2", "4"].map(|k| &one["pass_at"][k]["mean"]),
        &[0.558333, 0.65],
    );
    assert_near(
        &["2", "4"].map(|k| &one["pass_all"][k]["mean"]),
        &[0.341667, 0.266667],
    );
    assert_near(
        &["mean", "low", "high"].map(|it| &pair["difference"][it]),
        &[0.216667, -0.075459, 0.508792],
    );
    assert_near(
        &[&pair["p_value"], &one["usage"]["cost_usd"]["total"]],
        &[0.099365, 30.0],
    );
    assert_near(
        &[&one["by"]["source"]["pypi:b==1"]["resolved"]["mean"]],
        &[2.0 / 3.0],
    );
    score(&[])
        .expect(0)
        .says("45.0% [8.2, 88.2]")
        .says("one against other: +21.7 points");
    score(&["-k", "6"]).expect(2).says("give a lower -k");

    let list = |more: &[&str]| {
        place.run(
            &[
                &[
                    "list",
                    "--json",
                    "--min-pass-rate",
                    "0.3",
                    "--max-pass-rate",
                    "0.7",
                ],
                more,
            ]
            .concat(),
        )
    };
    let ids = |ran: Ran| {
        Vec::from_iter(
            ran.json()
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it["id"].clone()),
        )
    };
    assert_eq!(
        ids(list(&[])),
        ["a-feature-2", "b-feature-1", "b-feature-2"]
    );
    assert_eq!(
        ids(list(&["--scored-by", "one"])),
        ["b-feature-0", "b-feature-1", "d-feature-2"]
    );
}

#[test]
fn every_selected_task_counts_and_an_unknown_one_does_not() {
    let place = set_of(&["a-feature-0", "a-feature-1", "a-feature-2", "a-feature-3"]);
    let right = solution(&place);
    let patches = [
        (
            "a-feature-0",
            json!(format!("Here it is:\n```diff\n{right}```\n")),
        ),
        ("a-feature-1", json!(right.replace("abs(b)", "abs(b"))),
        ("a-feature-2", Value::Null),
        ("z-feature-9", json!(right)),
    ];
    predict(&place, &patches);
    place.write(
        "a-feature-0/a-feature-0.traj",
        "$ ls\n$ cat /solution/solve.sh\n",
    );
    let board = place
        .run(&SCORE)
        .expect(0)
        .says("m.jsonl, line 4: the set has no task z-feature-9")
        .json();
    let model = &board["models"][0];
    assert_eq!(
        model["outcomes"],
        json!({"resolved": 1, "unresolved": 2, "missing": 1, "error": 0})
    );
    assert_eq!(
        (&model["causes"], &board["unknown"][0]["task"]),
        (&json!({"syntax": 1, "no_change": 1}), &json!("z-feature-9"))
    );
    assert_near(
        &[
            &model["resolved"]["mean"],
            &model["resolved_unflagged"]["mean"],
        ],
        &[0.25, 0.0],
    );
    let shown = place
        .run(&SCORE[..4])
        .expect(0)
        .says("1 resolved, 2 unresolved, 1 missing, 0 errors");
    shown.says(
        "looks for the solution: cat /solution/solve.sh (a-feature-0/a-feature-0.traj, line 2)",
    );

    predict(&place, &[patches[0].clone(), patches[0].clone()]);
    place
        .run(&SCORE)
        .expect(2)
        .says("line 2: a-feature-0 was predicted on line 1");
}

#[test]
fn a_killed_run_resumes_and_a_verdict_is_kept_only_for_its_own_task_and_patch() {
    let place = set_of(&["a-feature-0", "a-feature-1"]);
    // Each grading fails with another message, so one that comes twice came from the cache.
    let failing = format!(
        "raise Exception(__import__('uuid').uuid4())  # {}",
        place.path("").display()
    );
    let wrong = solution(&place).replace("product = 0", &failing);
    predict(
        &place,
        &[("a-feature-0", json!(wrong)), ("a-feature-1", json!(wrong))],
    );

    let mut without_engine = place.command(&[&SCORE[..], &["--sandbox", "docker"]].concat());
    let board = Ran::of(without_engine.env(
        "DOCKER_HOST",
        format!("unix://{}", place.path("no.sock").display()),
    ))
    .expect(3)
    .json();
    assert_eq!(
        (
            &board["models"][0]["complete"],
            &board["models"][0]["outcomes"]["error"]
        ),
        (&json!(false), &json!(2))
    );

    let mut child = place
        .command(&[&SCORE[..], &["-j", "1"]].concat())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert!(
        BufReader::new(child.stderr.take().unwrap())
            .lines()
            .any(|line| line.unwrap().starts_with("[1/2]"))
    );
    child.kill().unwrap();
    child.wait().unwrap();
    let kept = String::from_utf8_lossy(
        &files(&shared_cache().join("v1/verdicts"))
            .into_values()
            .collect::<Vec<_>>()
            .concat(),
    )
    .into_owned();
    let messages = || {
        let attempts = &place.run(&SCORE).expect(0).json()["attempts"]["m"];
        ["a-feature-0", "a-feature-1"].map(|id| {
            attempts[id][0]["message"]
                .as_str()
                .unwrap()
                .rsplit(' ')
                .next()
                .unwrap()
                .to_owned()
        })
    };
    let first = messages();
    assert!(
        first[0].len() == 36 && kept.contains(&first[0]),
        "{first:?}"
    );
    place
        .allow_edits("output/tasks/a-feature-1")
        .append("output/tasks/a-feature-1/tests/test.sh", "\n");
    let second = messages();
    assert!(second[0] == first[0] && second[1] != first[1]);
    predict(&place, &[("a-feature-0", json!(solution(&place)))]);
    assert_eq!(
        place.run(&SCORE).json()["attempts"]["m"]["a-feature-0"][0]["outcome"],
        "resolved"
    );
}

fn pass_rates(place: &Place, set: &str, more: &[&str]) -> Value {
    let listed = place
        .run(&[&["list", set, "--json"], more].concat())
        .expect(0)
        .json();
    listed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["pass_rate"].clone())
        .collect()
}

#[test]
fn attempts_add_up_over_calls_and_merges_and_outlast_a_failure() {
    let place = set_of(&["a-feature-0"]);
    place.shell("cp -R output other");
    predict(&place, &[("a-feature-0", json!(solution(&place)))]);
    assert_eq!(
        place.run(&SCORE).expect(0).json()["attempts"]["m"]["a-feature-0"][0]["reward"],
        1
    );
    place.shell("cp m.jsonl copy.jsonl");

    let mut without_engine = place.command(&[&SCORE[..], &["--sandbox", "docker"]].concat());
    without_engine.env(
        "DOCKER_HOST",
        format!("unix://{}", place.path("no.sock").display()),
    );
    let failed = &Ran::of(&mut without_engine).expect(3).json()["models"][0];
    assert_eq!(
        (&failed["resolved"], &failed["resolved_between"]),
        (&Value::Null, &json!([0.0, 1.0]))
    );
    assert_eq!(pass_rates(&place, "output", &[]), json!([1.0]));

    predict(&place, &[("a-feature-0", Value::Null)]);
    assert_eq!(
        place.run(&SCORE).expect(0).json()["attempts"]["m"]["a-feature-0"][0]["reward"],
        0
    );
    place
        .run(&["score", "output", "--predictions", "copy.jsonl"])
        .expect(0);
    assert_eq!(pass_rates(&place, "output", &[]), json!([0.5]));

    job(&place, "m", &[("a-feature-0", 1)]);
    place
        .run(&["score", "other", "--harbor-job", "jobs"])
        .expect(0);
    for _ in 0..2 {
        place
            .run(&["merge", "output", "other", "--out", "both"])
            .expect(0);
        assert_near(&[&pass_rates(&place, "both", &[])[0]], &[2.0 / 7.0]);
    }

    place.shell("rm -r other/scores; touch other/scores");
    place
        .run(&["score", "other", "--harbor-job", "jobs"])
        .expect(2)
        .says("20.0%")
        .says("the scores cannot be kept");
}

#[test]
fn only_attempts_that_show_ability_enter_the_figures() {
    let ids = ["a-feature-0", "a-feature-1", "tenacity-feature-0"];
    let place = set_of(&ids);
    job(
        &place,
        "mini-swe-agent",
        &[(ids[0], 5), (ids[1], 0), (ids[2], 5)],
    );
    for run in 0..5 {
        let result = json!({"task_name": ids[1], "agent_info": {"name": "mini-swe-agent"}, "agent_execution": null,
            "exception_info": {"exception_type": "NonZeroAgentExitCodeError", "exception_message": "no uv"}});
        let trial = format!("jobs/mini-swe-agent/{}__{run}", ids[1]);
        place.write(&format!("{trial}/result.json"), result.to_string());
        place.write(&format!("{trial}/artifacts/logs/artifacts/model.patch"), "");
    }
    job(
        &place,
        "terminus-2",
        &[(ids[0], 4), (ids[1], 5), (ids[2], 5)],
    );
    job(&place, "oracle", &ids.map(|id| (id, 5)));
    let score = ["score", "output", "--harbor-job", "jobs"];
    place
        .run(&score)
        .expect(3)
        .says("between 50.0% and 100.0%")
        .says("mini-swe-agent installs tenacity");

    let board = place
        .run(&[&score[..], &["--json"]].concat())
        .expect(3)
        .json();
    let first = &board["models"][0];
    let second = &board["models"][1];
    assert_eq!(
        first["outcomes"],
        json!({"resolved": 5, "unresolved": 0, "missing": 0, "error": 5, "excluded": 5})
    );
    assert_eq!(
        [&board["shared_tasks"], &first["tasks"], &second["tasks"]],
        [1, 1, 3]
    );
    assert_near(
        &[
            &second["resolved_shared"]["mean"],
            &second["resolved"]["mean"],
        ],
        &[0.8, 2.8 / 3.0],
    );
    assert_eq!(
        pass_rates(&place, "output", &["--scored-by", "mini-swe-agent"]),
        json!([1.0, null, null])
    );
    assert_eq!(pass_rates(&place, "output", &[]), json!([0.9, 1.0, 1.0]));
    assert_eq!(
        pass_rates(&place, "output", &["--scored-by", "oracle"]),
        json!([1.0, 1.0, 1.0])
    );
}

#[test]
fn a_task_names_the_agents_that_install_its_project() {
    let place = Place::new();
    assert_eq!(
        place.json(&format!("{}/evidence.json", calc_task()))["installed_by"],
        Value::Null
    );
    place
        .copy_calc_as("soupsieve")
        .run(&["run", "soupsieve", "--max-tasks", "1"])
        .expect(0);
    assert_eq!(
        place.json("output/tasks.jsonl")["installed_by"],
        json!(["openhands", "openhands-sdk"])
    );
}

#[test]
fn a_models_attempts_can_be_forgotten() {
    let place = Place::new();
    place.shell(&format!(
        "mkdir -p output/tasks; cp -R {} output/tasks",
        calc_task()
    ));
    let id = place.json(&format!("{}/evidence.json", calc_task()))["id"].clone();
    for model in ["early", "late"] {
        let prediction =
            json!({"instance_id": id, "model_name_or_path": model, "model_patch": null});
        place.write("attempt.jsonl", prediction.to_string());
        place
            .run(&["score", "output", "--predictions", "attempt.jsonl"])
            .expect(0);
    }
    let forget = |models: &[&str]| place.run(&[&["score", "output", "--forget"], models].concat());
    forget(&["early", "erly"])
        .expect(2)
        .says("its models are: early, late");
    forget(&["early", "--kinds", "bug"]).expect(2);
    forget(&["early"]).expect(0).says("Forgot 1 attempt.");
    forget(&["early"]).expect(2).says("its models are: late");
}
