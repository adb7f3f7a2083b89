//! Each bad input gets one clear message, and the other sources go on.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

#[test]
fn bad_sources_are_explained_and_the_good_one_is_mined() {
    let place = Place::new();
    place.shell(
        "for name in untested uninstallable hanging; do cp -R calc $name; done; \
         rm -r untested/tests",
    );
    place.shell("echo x > up; mkdir in; cd in; tar -Pcf ../escaping.tar ../up");
    place
        .write("uninstallable/pyproject.toml", "")
        .write("uninstallable/setup.py", "raise SystemExit('no compiler')");
    place.write("hanging/tests/conftest.py", "while True: pass");
    place.append(
        "pipeline.toml",
        "source.licenses = ['Apache-2.0']\nsources.hanging.limits.suite_seconds = 1\n",
    );
    let list = "\u{feff}# mine\r\nnot a source\r\n\r\npypi:toolz==1.0.0\r\n untested \r\n\
         uninstallable\r\nhanging\r\nescaping.tar\r\ncalc\r\n";
    let ran = place
        .write("repos.txt", list)
        .run(&["run", "--json"])
        .expect(0);

    let record = ran.json();
    assert_eq!(record, place.json("output/run.json"));
    let expected = [
        ("failed", "source", "pypi:"),
        ("skipped", "license", "BSD-3-Clause"),
        ("skipped", "baseline", "no tests"),
        ("failed", "environment", "no compiler"),
        ("failed", "baseline", "did not end within 4 s"),
        ("skipped", "source", "../up"),
    ];
    for (source, (status, stage, words)) in
        record["sources"].as_array().unwrap().iter().zip(expected)
    {
        let reason = source["reason"].as_str().unwrap();
        assert!(
            source["status"] == status && source["stage"] == stage && reason.contains(words),
            "{source:#}"
        );
        assert_eq!(ran.err.matches(reason).count(), 1);
    }
    let log = record["sources"][3]["reason"]
        .as_str()
        .unwrap()
        .rsplit("log: ")
        .next()
        .unwrap()
        .trim_end_matches(')');
    assert!(place.read(log).contains("no compiler"));
    assert_eq!(record["sources"][0]["spec"], "repos.txt, line 2");
    assert_eq!(record["sources"][6]["tasks"], 1);
}

#[test]
fn a_password_in_a_malformed_address_is_not_shown() {
    let place = Place::new();
    let ran = place.run(&[
        "run",
        "https://me:planted/secret@127.0.0.1/a",
        "no such thing",
        "--json",
    ]);
    let shown = [ran.out, ran.err, place.read("output/run.json")].concat();
    assert!(
        shown.contains("https://127.0.0.1/a") && !shown.contains("planted"),
        "{shown}"
    );
}

#[test]
fn wrong_usage_exits_with_2_before_any_work() {
    let place = Place::new();
    place.run(&["run"]).expect(2).says("there is no repos.txt");
    place.run(&["run", "no such thing"]).expect(2).says("pypi:");
    place
        .run(&["run", "calc", "--max-lines", "2"])
        .expect(2)
        .says("min_lines must not be above max_lines");
    place
        .run(&["run", "calc", "--config", "none.toml"])
        .expect(2)
        .says("none.toml");
    place
        .write("prompts/feature.md", "{% if")
        .run(&["run", "calc"])
        .expect(2)
        .says("template");
    place
        .append("pipeline.toml", "cut.max_task = 3\n")
        .run(&["run", "calc"])
        .expect(2)
        .says("line 4")
        .says("`max_tasks`");
    assert!(!place.path("output").exists());
}

#[test]
fn a_machine_without_a_sandbox_gives_an_error_and_no_verdict() {
    let place = Place::new();
    let mut command = place.command(&[
        "grade",
        calc_task(),
        "--solution",
        "--json",
        "--sandbox",
        "bubblewrap",
    ]);
    let verdict = Ran::of(command.env("PATH", "/nowhere"))
        .expect(3)
        .says("install it")
        .json();
    assert!(verdict["status"] == "error" && verdict["reward"].is_null());
}

#[test]
fn a_signal_leaves_no_process_and_no_part_of_a_task() {
    let place = Place::new();
    let marker = format!("600.{}", std::process::id());
    let test = format!(
        "import subprocess\ndef test_slow(): \
         subprocess.run(['sleep', '{marker}'], start_new_session=True)\n"
    );
    place
        .write("calc/tests/test_slow.py", test)
        .append("pipeline.toml", "limits.test_seconds = 600\n");
    for (signal, code) in [
        (Signal::SIGINT, Some(130)),
        (Signal::SIGTERM, Some(130)),
        (Signal::SIGKILL, None),
    ] {
        let mut child = place
            .command(&["run", "calc", "-q"])
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        wait_until("the test runs", || processes_with(&marker) > 0);
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), code);
        wait_until("the test has ended", || processes_with(&marker) == 0);
        assert!(place.tasks("output").is_empty());
    }
    place
        .write("output/.staging/work-1/task/instruction.md", "half")
        .shell("rm calc/tests/test_slow.py");
    place.mine();
    assert!(!place.path("output/.staging").exists());
}
