//! A run that is killed, or loses its disk or its network, and is taken up again.

use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use crate::server::{Reply, Server};
use crate::support::*;

const RUN: [&str; 7] = ["run", "calc", "other", "--max-tasks", "1", "-j", "1"];

#[test]
fn a_killed_run_redoes_only_what_was_in_flight_and_merged_shards_give_the_same() {
    let place = Place::new();
    place.copy_calc_as("other");
    let mut child = place
        .command(&RUN)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    assert!(
        BufReader::new(child.stderr.take().unwrap())
            .lines()
            .any(|it| it.unwrap().contains("other: proving"))
    );
    child.kill().unwrap();
    child.wait().unwrap();
    place
        .run(&["merge", "output", "--out", "early"])
        .expect(0)
        .says("has not ended");

    let resumed = place
        .run(&RUN)
        .expect(0)
        .says("made other-")
        .says("2 tasks in");
    assert!(!resumed.err.contains("calc: tracing"), "{}", resumed.err);
    assert_eq!(
        files(place.tasks("output")[0].as_ref()),
        files(calc_task().as_ref())
    );
    assert!(!place.path("output/.staging").exists());
    assert!(
        !place
            .run(&RUN)
            .expect(0)
            .says("2 tasks in")
            .err
            .contains("tracing")
    );

    for shard in ["0", "1", "2"] {
        place
            .run(
                &[
                    &RUN[..],
                    &["--shard", &format!("{shard}/3"), "--out", shard],
                ]
                .concat(),
            )
            .expect(0);
    }
    place
        .write("1/rejected.txt", "\u{feff}A-1 # why\r\n")
        .write("all/rejected.txt", "b-2");
    place
        .run(&["merge", "1", "--out", "all"])
        .expect(0)
        .says("did not come: 2/3, 3/3");
    let merged = place
        .run(&["merge", "0", "1", "2", "--out", "all", "--json"])
        .expect(0)
        .json();
    assert_eq!(
        merged,
        serde_json::json!({"tasks": 2, "added": 1, "damaged": [], "warnings": []})
    );
    assert_eq!(
        files(&place.path("all/tasks")),
        files(&place.path("output/tasks"))
    );
    assert_eq!(
        place.read("all/tasks.jsonl"),
        place.read("output/tasks.jsonl")
    );
    assert_eq!(
        place.json("all/run.json")["funnel"],
        place.json("output/run.json")["funnel"]
    );
    assert_eq!(place.read("all/rejected.txt"), "b-2\na-1  # why\n");
    place
        .write("2/run.json", "{")
        .run(&["merge", "2", "--out", "cut"])
        .expect(0)
        .says("run.json in 2 is damaged");

    place.shell("echo more >>$(echo 1/tasks/*)/instruction.md; rm 2/tasks/*/tests/test.sh");
    place
        .run(&["merge", "1", "2", "--out", "all"])
        .expect(2)
        .says("differs")
        .says("test.sh is missing");
    assert_eq!(
        files(&place.path("all/tasks")),
        files(&place.path("output/tasks"))
    );
    place
        .run(&["merge", "1", "nowhere", "--out", "none"])
        .expect(2);
    assert!(!place.path("none").exists());

    // A task that was removed is made again, and a source that has changed is looked at again.
    place.shell("rm -r output/tasks/calc-* other/tests");
    place
        .run(&RUN)
        .expect(0)
        .says("made calc-")
        .says("other: skipped");
}

#[test]
fn what_a_lost_network_left_undone_is_tried_again_and_the_rest_is_not() {
    let place = Place::new();
    let status = Arc::new(AtomicU16::new(503));
    let shared = Arc::clone(&status);
    let index = Server::start(move |_| {
        Reply(shared.load(Ordering::Relaxed), vec![], "".into()).with("retry-after", 0)
    });
    place.write("text/README.md", "No code.");
    let run = || {
        let mut command = place.command(&["run", "text", "pypi:no-such-thing==1"]);
        ["PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"]
            .iter()
            .for_each(|it| _ = command.env(it, &index.address));
        Ran::of(command.env("PIP_CONFIG_FILE", "/dev/null"))
    };
    run()
        .expect(3)
        .says("check the network")
        .says("text: fetching");
    let asked = index.requests().len();
    status.store(404, Ordering::Relaxed);
    let again = run().expect(1).says("text: skipped");
    assert!(
        index.requests().len() > asked && !again.err.contains("text: fetching"),
        "{}",
        again.err
    );
}

#[test]
fn a_full_disk_is_named_and_gives_no_verdict_and_no_part_of_a_task() {
    let place = Place::new();
    let script = r#"
        "$0" run calc --max-tasks 1 --out small/set; echo "run: $? [$(ls small/set/tasks)]"
        rm -r small/set
        TASKMINE_CACHE=small "$0" grade "$1" --solution --json; echo "grade: $?"
    "#;
    let mut command = Command::new("bwrap");
    command
        .args(["--dev-bind", "/", "/", "--size", "65536", "--tmpfs"])
        .arg(place.path("small"));
    command
        .args(["sh", "-c", script, PROGRAM, calc_task()])
        .current_dir(place.path(""));
    let ran = Ran::of(
        command
            .env("TASKMINE_CACHE", shared_cache())
            .env("DOCKER_HOST", place.docker_host()),
    );
    ran.says("run: 3 []")
        .says("check the disk")
        .says("grade: 3")
        .says("is full")
        .says(r#""reward": null"#);
}
