//! Task folders in the real Harbor.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

/// Solves `calc` with the help of every kind of file, and leaves git in a state that hides them.
const UNTIDY_SOLUTION: &str = r#"#!/bin/bash
set -e
cd /testbed
test "$(ls /sys/class/net)" = lo
test "$(bash -lc 'command -v python')" = /opt/venv/bin/python
git apply /solution/solution.patch
git -c user.name=a -c user.email=a@example.invalid commit -qam 'Half of the work'
echo 'gen*' >> .gitignore
printf '\0\377\r\n' > calc/gen.bin
printf 'a\r\n' > calc/gen.txt
echo '* text' > .gitattributes
printf '#!/bin/sh\n' > calc/gen.sh && chmod +x calc/gen.sh
ln -s gen.bin calc/gen.link
git init -q calc/nested && touch calc/nested/module.py
chmod +x LICENSE && rm tests/test_add.py
cat > calc/gen_check.py <<'END'
import os, pathlib
here = pathlib.Path(__file__).parent
assert (here / "gen.link").is_symlink() and (here / "gen.link").read_bytes() == b"\0\xff\r\n"
assert (here / "gen.txt").read_bytes() == b"a\r\n" and (here / "nested/module.py").exists()
assert os.access(here / "gen.sh", os.X_OK) and os.access(here.parent / "LICENSE", os.X_OK)
assert not os.path.exists("/outside") and os.listdir("/sys/class/net") == ["lo"]
END
echo 'from . import gen_check' >> calc/__init__.py
touch /outside
git config --global diff.context 0
rm -rf .git
# Left running, it would spoil the patch once that is collected.
patch=/logs/artifacts/model.patch
setsid sh -c "until [ -s $patch ]; do sleep 0.02; done; echo spoilt > $patch" >/dev/null 2>&1 &
"#;

fn harbor(place: &Place, arguments: &[&str]) -> Ran {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/harbor");
    Ran::of(
        Command::new(script)
            .args(arguments)
            .current_dir(place.path("")),
    )
    .expect(0)
}

/// The folders of the trials. Harbor skips a task that it cannot read, and exits 0 whatever became
/// of the others.
fn trials(place: &Place, set: &str, agent: &str, reward: u8) -> Vec<String> {
    harbor(
        place,
        &[
            "run",
            "-p",
            &format!("{set}/tasks"),
            "-a",
            agent,
            "-o",
            "jobs",
            "--job-name",
            agent,
            "-n",
            "2",
        ],
    );
    let entries = std::fs::read_dir(place.path("jobs").join(agent))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let trials: Vec<_> = entries
        .filter(|path| path.is_dir())
        .map(|path| path.to_str().unwrap().to_owned())
        .collect();
    assert_eq!(trials.len(), place.tasks(set).len());
    for trial in &trials {
        let result = place.json(&format!("{trial}/result.json"));
        let logs = place.shell(&format!(
            "tail -n 30 {trial}/agent/* {trial}/verifier/* 2>&1 || true"
        ));
        assert_eq!(result["exception_info"], Value::Null, "{logs}");
        assert_eq!(
            result["verifier_result"]["rewards"]["reward"].as_f64(),
            Some(reward.into()),
            "{logs}"
        );
        assert_eq!(
            place.json(&format!("{trial}/verifier/reward.json")),
            json!({"reward": reward})
        );
    }
    trials
}

fn lint(place: &Place, tasks: &[String]) {
    harbor(
        place,
        &["lint"]
            .into_iter()
            .chain(tasks.iter().map(String::as_str))
            .collect::<Vec<_>>(),
    );
}

pub fn manifest(place: &Place, task: &str) -> Value {
    json!(
        place
            .read(&format!("{task}/task.toml"))
            .parse::<toml::Table>()
            .unwrap()
    )
}

#[test]
fn the_oracle_solves_a_task_of_each_kind_and_doing_nothing_does_not() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    place.shell(&format!(
        "mkdir output; cp -R {}/tasks output",
        crate::package::package_set()
    ));
    place.shell(&format!(
        "cp -R {} {} output/tasks",
        calc_task(),
        crate::services::plain_task()
    ));
    place.shell(&format!(
        "cp -R {} output/tasks",
        crate::agents::agent_task()
    ));
    let solve = "output/tasks/agent-task/solution/solve.sh";
    place.allow_edits("output/tasks/agent-task");
    place.append(
        solve,
        "python ask.py 'Why 429?' && python practice.py 1 && find / -xdev -name client.json\n",
    );
    lint(&place, &place.tasks("output"));
    assert_eq!(trials(&place, "output", "oracle", 1).len(), 5);
    let told = place.shell("cat jobs/oracle/agent-task*/agent/oracle.txt");
    assert!(
        told.contains("send the request again") && told.contains("1 of 1 passed"),
        "{told}"
    );
    assert!(!told.contains("client.json"), "{told}");
    for trial in trials(&place, "output", "nop", 0) {
        assert_eq!(
            place.json(&format!("{trial}/verifier/verdict.json"))["status"],
            "unresolved"
        );
        assert_eq!(
            place.read(&format!("{trial}/artifacts/logs/artifacts/model.patch")),
            ""
        );
    }
    let board = place
        .run(&["score", "output", "--harbor-job", "jobs", "--json"])
        .expect(0)
        .json();
    for (model, agent) in board["models"]
        .as_array()
        .unwrap()
        .iter()
        .zip(["oracle", "nop"])
    {
        let evaluations = place.json(&format!("jobs/{agent}/result.json"))["stats"]["evals"].take();
        let harbors = evaluations.as_object().unwrap().values().next().unwrap();
        assert_eq!(
            [
                &model["model"],
                &model["tasks"],
                &model["resolved"]["mean"],
                &model["started"]["mean"]
            ],
            [
                &json!(agent),
                &harbors["n_trials"],
                &harbors["metrics"][0]["mean"],
                &json!(1.0)
            ]
        );
    }
    assert_eq!(board["models"][1]["causes"], json!({"no_change": 5}));
}

#[test]
fn an_offline_verifier_on_a_prebuilt_image_gets_all_of_the_workspace_and_nothing_else() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    place
        .run(&["build", calc_task(), "--prefix", "prebuilt"])
        .expect(0);
    let export = [
        "export",
        calc_task(),
        "--format",
        "harbor",
        "--to",
        "ready",
        "--prefix",
        "prebuilt",
    ];
    place
        .run(&[&export[..], &["--agent-network", "offline"]].concat())
        .expect(0);
    let task = &place.tasks("ready")[0];
    lint(&place, &place.tasks("ready"));
    place.write(&format!("{task}/solution/solve.sh"), UNTIDY_SOLUTION);
    place.write(
        &format!("{task}/environment/Dockerfile"),
        "FROM scratch\nRUN false\n",
    );
    let trial = &trials(&place, "ready", "oracle", 1)[0];
    // The script ran to its end, so the code that was graded checked its own files.
    let patch = place.read(&format!("{trial}/artifacts/logs/artifacts/model.patch"));
    assert!(
        patch.contains("+from . import gen_check") && patch.contains("deleted file mode"),
        "{patch}"
    );
}

#[test]
fn by_default_both_phases_are_closed_and_the_container_has_all_cores_and_room_for_two_processes() {
    let place = Place::new();
    let manifest = manifest(&place, calc_task());
    assert_eq!(
        [
            &manifest["agent"]["network_mode"],
            &manifest["verifier"]["network_mode"]
        ],
        ["no-network"; 2]
    );
    assert_eq!(
        manifest["environment"],
        json!({"build_timeout_sec": 1800, "memory_mb": 8192, "workdir": "/testbed"})
    );
    assert_eq!(
        place.json(&format!("{}/evidence.json", calc_task()))["agent_network"],
        "closed"
    );

    place.append("pipeline.toml", "task.agent_network = 'open'\n");
    place
        .write("bare/README.md", "No code.")
        .run(&["run", "./bare"])
        .says("an agent in a harness can download the answer");
}

#[test]
fn an_allow_list_and_a_number_of_cores_reach_the_manifest() {
    let place = Place::new();
    let allow = |hosts: &str| {
        let task =
            format!("[task]\ncpus = 3\nagent_network = 'allowlist'\nallowed_hosts = {hosts}");
        place.write("pipeline.toml", format!("{SETTINGS}{task}"))
    };
    for hosts in ["['a..example.org']", "['a-.example.org']", "['*.10.0.0.1']"] {
        allow(hosts)
            .run(&["run", "calc"])
            .expect(2)
            .says("allowed_hosts must be names");
    }
    let task = allow("['api.example.org', '*.example.net']").mine();
    let manifest = manifest(&place, &task);
    assert_eq!(manifest["agent"]["network_mode"], "allowlist");
    assert_eq!(
        manifest["agent"]["allowed_hosts"],
        json!(["api.example.org", "*.example.net"])
    );
    assert_eq!(manifest["verifier"]["network_mode"], "no-network");
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["agent_network"],
        "allowlist"
    );
    assert_eq!(manifest["environment"]["cpus"], 3);
    place
        .run(&[
            "export",
            &task,
            "--format",
            "harbor",
            "--agent-network",
            "closed",
            "--to",
            "closed",
        ])
        .expect(0);
    let agent = self::manifest(&place, &place.tasks("closed")[0])["agent"].take();
    assert_eq!(
        agent,
        json!({"network_mode": "no-network", "timeout_sec": 3600})
    );
    if has_engine() {
        lint(&place, &[task]);
    }
}

#[test]
fn harbor_runs_tasks_in_our_own_sandbox_without_docker() {
    let place = Place::new();
    crate::bugs::mine_bugs(&place, "calc", "1");
    place.shell(&format!(
        "cp -R {} output/tasks",
        crate::services::plain_task()
    ));
    let root = env!("CARGO_MANIFEST_DIR");
    for (agent, reward) in [("oracle", 1.0), ("nop", 0.0)] {
        let mut harbor = Command::new(format!("{root}/scripts/harbor"));
        harbor
            .args([
                "run",
                "-p",
                "output/tasks",
                "-a",
                agent,
                "-o",
                "jobs",
                "--job-name",
                agent,
            ])
            .args(["--env", "taskmine.harbor:Sandbox"])
            .current_dir(place.path(""))
            .env_remove("TASKMINE_TEST_ENGINE")
            .env(
                "DOCKER_HOST",
                format!("unix://{}", place.path("no.sock").display()),
            )
            .env("PYTHONPATH", format!("{root}/python"))
            .env("PYTHONDONTWRITEBYTECODE", "1")
            .env("TASKMINE_PROGRAM", PROGRAM)
            .env("TASKMINE_CACHE", shared_cache());
        Ran::of(&mut harbor).expect(0);
        let trials = place.shell(&format!("ls jobs/{agent}/*/result.json"));
        assert_eq!(trials.lines().count(), 2);
        for result in trials.lines().map(|file| place.json(file)) {
            assert_eq!(
                result["verifier_result"]["rewards"]["reward"].as_f64(),
                Some(reward),
                "{result}"
            );
        }
    }
}
