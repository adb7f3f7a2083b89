//! A failure of the machine or of the task is no verdict, and a submission's own failure is one.

use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::agents::agent_task;
use crate::services::plain_task;
use crate::support::*;

const RUNNER: &str = "taskmine_grader.runner";

/// Runs the command, and sends `signal` to the first of its descendants that has `word` as an
/// argument.
pub fn disturbed(mut command: Command, word: &str, signal: Signal) -> Ran {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let has_word = |process: &u32| {
        let line = std::fs::read_to_string(format!("/proc/{process}/cmdline")).unwrap_or_default();
        line.split('\0').any(|argument| argument.ends_with(word))
    };
    let hit = |process: u32| kill(Pid::from_raw(process.cast_signed()), signal).is_ok();
    while !descendants(child.id())
        .into_iter()
        .rev()
        .find(has_word)
        .is_some_and(hit)
    {
        assert!(
            child.try_wait().unwrap().is_none(),
            "it ended before {word} ran"
        );
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let output = child.wait_with_output().unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran {
        code: output.status.code().unwrap_or(-1),
        out,
        err,
    }
}

fn descendants(process: u32) -> Vec<u32> {
    let threads = std::fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let lists: String = threads
        .filter_map(|it| std::fs::read_to_string(it.path().join("children")).ok())
        .collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children
        .flat_map(|child| [vec![child], descendants(child)].concat())
        .collect()
}

/// A place whose `work` is the solved `calc` with `code` after it.
pub fn solved_with(code: &str) -> Place {
    let place = Place::new();
    place
        .checkout(calc_task())
        .write("work/calc/ops.py", format!("{OPS}{code}\n"));
    place
}

pub fn grade_work(place: &Place, options: &[&str]) -> Value {
    place.grade(calc_task(), &[&["--workspace", "work"], options].concat())
}

fn editable_task() -> Place {
    let place = Place::new();
    copy(calc_task().as_ref(), &place.path("task"));
    place.allow_edits("task");
    place
}

#[test]
fn a_solution_that_is_killed_once_still_resolves() {
    for (task, word) in [
        (calc_task(), RUNNER),
        (calc_task(), "taskmine_grader"),
        (agent_task(), "agent/main.py"),
    ] {
        disturbed(
            Place::new().command(&["grade", task, "--solution"]),
            word,
            Signal::SIGKILL,
        )
        .expect(0);
    }
}

#[test]
fn a_stall_is_no_time_out() {
    let place = Place::new();
    disturbed(
        place.command(&["grade", calc_task(), "--solution", "--timeout", "12"]),
        RUNNER,
        Signal::SIGSTOP,
    )
    .expect(0);
}

#[test]
fn a_submission_cannot_make_an_error_of_its_failure() {
    let verdict = grade_work(&solved_with("import os\nos.kill(os.getpid(), 9)"), &[]);
    assert_eq!(
        (&verdict["status"], &verdict["doubtful"]),
        (&json!("unresolved"), &Value::Null)
    );

    // This grader fails on what the submission holds, as one might on a file that it does not
    // expect.
    let place = editable_task();
    place.shell("sed -i '2i test ! -e ../testbed/unexpected || exit 1' task/tests/test.sh");
    let verdict = place
        .checkout("task")
        .write("work/unexpected", "")
        .grade("task", &["--workspace", "work"]);
    assert_eq!(
        (&verdict["status"], &verdict["reward"]),
        (&json!("tampered"), &json!(0))
    );
}

#[test]
fn a_grader_whose_runner_does_not_start_says_so() {
    let place = editable_task();
    place.write(
        "task/tests/taskmine_grader/runner.py",
        "import no_such_runner\n",
    );
    let ran = place.run(&["grade", "task", "--empty", "--json"]).expect(3);
    let verdict = ran
        .says("the test runner does not start: ModuleNotFoundError")
        .json();
    assert_eq!(
        (&verdict["status"], &verdict["reward"]),
        (&json!("error"), &Value::Null)
    );
}

#[test]
fn an_ordinary_failure_counts_only_where_the_reference_passes() {
    let place = Place::new();
    copy(plain_task().as_ref(), &place.path("task"));
    place
        .allow_edits("task")
        .shell(r#"sed -i 's/"status": 20[01]/"status": 299/' task/tests/scenarios.json"#);
    place
        .run(&["grade", "task", "--empty"])
        .expect(3)
        .says("the task's own solution fails here")
        .says("299");
}

#[test]
fn a_given_limit_is_honoured_or_named() {
    let place = solved_with("bytearray(600 << 20)");
    place.write(
        "small.toml",
        "[limits]\nmemory_megabytes = 512\ntest_seconds = 5\nsuite_seconds = 77\n",
    );
    let ran = place.run(&[
        "grade",
        calc_task(),
        "--workspace",
        "work",
        "--config",
        "small.toml",
    ]);
    ran.expect(1)
        .says("MemoryError")
        .says("test_seconds applies only to mining");
    let ran = place.run(&[
        "exec",
        calc_task(),
        "--config",
        "small.toml",
        "--",
        "sh",
        "-c",
        "ulimit -d",
    ]);
    ran.expect(0)
        .says("524288")
        .says("suite_seconds does not limit `exec`");

    // No conversation takes that long, but all of them do.
    let ran = place.run(&["grade", agent_task(), "--solution", "--timeout", "1"]);
    ran.expect(3)
        .says("did not end within 1 s")
        .says("--timeout");
}

#[test]
fn exec_ends_all_that_a_command_started_when_its_time_is_up() {
    let place = Place::new();
    for sandbox in ["bubblewrap", "none"] {
        let sleep = format!("sleep 77{}.{}", sandbox.len(), std::process::id());
        let script = format!("{sleep} & {sleep}");
        let ran = place.run(&[
            "exec",
            calc_task(),
            "--sandbox",
            sandbox,
            "--timeout",
            "1",
            "--",
            "sh",
            "-c",
            &script,
        ]);
        ran.expect(124).says("did not end within 1 s");
        wait_until("its processes have ended", || {
            processes_with(&sleep[6..]) == 0
        });
    }
}

#[test]
fn mining_sets_aside_the_tests_that_need_cores_and_none_for_a_kill() {
    let place = Place::new();
    // The path makes the source new to the cache.
    let tests = format!(
        "# {}\nimport os, pytest\n\
         @pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason='one core')\n\
         def test_affinity(): pass\ndef test_count(): assert os.cpu_count() > 1\n\
         def test_plain(): pass\n",
        place.path("").display()
    );
    place.write("calc/tests/test_machine.py", tests);
    let mining = place.command(&["run", "calc", "--max-tasks", "1"]);
    disturbed(mining, "taskmine_probe.survey", Signal::SIGKILL).expect(0);
    let evidence = place.json(&format!("{}/evidence.json", place.tasks("output")[0]));
    let own: Vec<_> = strings(&evidence["pass_to_pass"])
        .into_iter()
        .filter(|id| id.contains("machine"))
        .collect();
    assert_eq!(own, ["tests/test_machine.py::test_plain"]);
}

#[test]
fn each_grading_in_a_container_lists_a_user_of_its_own() {
    let place = Place::new();
    let runtime = concat!(env!("CARGO_MANIFEST_DIR"), "/runtime/packages");
    let user_with = |file: &str| -> u32 {
        let code = format!(
            "from taskmine_grader import account as a; a.PASSWD = a.Path('{file}'); print(a.user())"
        );
        place
            .shell(&format!(
                "PYTHONPATH={runtime} /usr/bin/python3 -B -c \"{code}\""
            ))
            .trim()
            .parse()
            .unwrap()
    };
    place.write("passwd", "nobody:x:65534:65534:::\n");
    let user = user_with("passwd");
    assert!((1000..65534).contains(&user));
    assert!(
        place
            .read("passwd")
            .starts_with(&format!("nobody:x:{user}:65534:"))
    );
    assert_eq!(user_with("no/such/passwd"), 65534);
}
