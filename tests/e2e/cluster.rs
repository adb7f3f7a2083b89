//! `--ray`, on a real cluster of two nodes that has no network.

use std::process::Command;

use serde_json::json;

use crate::support::*;

/// The second node goes when both are at work. The user's side has a cache of its own, which stays
/// empty of work.
const SCRIPT: &str = r#"
    export TASKMINE_CACHE=$PWD/own-cache
    "$0" run calc other --max-tasks 1 --ray 127.0.0.1:6399 --out there & run=$!
    until [ "$(pgrep -cf 'taskmine-[0-9a-f-]* work$')" -ge 2 ]; do kill -0 $run || exit 1; sleep 0.1; done
    sleep 1
    kill -9 "$SECOND_NODE"
    wait $run && "$0" score there --predictions m.jsonl --ray auto --json >scores.json
"#;

#[test]
fn a_cluster_that_loses_a_node_gives_the_same_tasks_and_scores_them() {
    let place = Place::new();
    place
        .copy_calc_as("other")
        .shell("cd other; git init -q; git add .; git commit -qm first");
    place
        .append(
            "pipeline.toml",
            "[sources.other.statement]\nprompts = 'own'\n",
        )
        .write(
            "own/feature.md",
            concat!(
                "Our own words.\n\n",
                include_str!("../../prompts/feature.md")
            ),
        );
    // This also fills the nodes' cache with what they cannot download.
    place
        .run(&["run", "calc", "other", "--max-tasks", "1"])
        .expect(0);
    let tasks = place.tasks("output");
    assert_eq!(
        place.json(&format!("{}/evidence.json", tasks[1]))["age"]["by"],
        "blame"
    );
    let ids: Vec<_> = tasks
        .iter()
        .map(|it| it.rsplit('/').next().unwrap())
        .collect();
    let patches = [
        place.read(&format!("{}/solution/solution.patch", tasks[0])),
        String::new(),
    ];
    let line =
        |(id, patch)| json!({"instance_id": id, "model_name_or_path": "m", "model_patch": patch});
    place.write(
        "m.jsonl",
        json!(ids.iter().zip(patches).map(line).collect::<Vec<_>>()).to_string(),
    );

    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/ray"));
    command
        .args(["timeout", "600", "sh", "-c", SCRIPT, PROGRAM])
        .current_dir(place.path(""));
    command
        .env("TASKMINE_CACHE", shared_cache())
        .env("DOCKER_HOST", place.docker_host());
    Ran::of(&mut command)
        .expect(0)
        .says("2 cores")
        .says("Ray tries again")
        .says("made other-")
        .says("2 tasks in");
    assert_eq!(
        files(&place.path("there/tasks")),
        files(&place.path("output/tasks"))
    );
    assert!(!place.path("own-cache/v1/environments").exists());
    let attempts = &place.json("scores.json")["attempts"]["m"];
    assert_eq!(
        [
            &attempts[ids[0]][0]["outcome"],
            &attempts[ids[1]][0]["outcome"]
        ],
        ["resolved", "unresolved"]
    );
}

#[test]
fn a_wrong_address_or_shard_and_a_missing_ray_are_explained() {
    let place = Place::new();
    place
        .run(&["run", "calc", "--ray", "local"])
        .expect(2)
        .says("HOST:PORT");
    place
        .run(&["run", "calc", "--shard", "3/2"])
        .expect(2)
        .says("such as 3/10");
    place.run(&["work"]).expect(2).says("--ray");
    Ran::of(
        place
            .command(&["run", "calc", "--ray", "auto"])
            .env("PATH", "/nowhere"),
    )
    .expect(3)
    .says("pip install");
}
