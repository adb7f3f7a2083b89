//! `taskmine export`. `scripts/bench-harnesses` runs the same exports in the real tools.

use std::path::Path;

use parquet::file::reader::{FileReader as _, SerializedFileReader};
use parquet::record::{ListAccessor as _, RowAccessor as _};
use serde_json::{Value, json};

use crate::support::*;

pub const FORMATS: [&str; 5] = [
    "swebench",
    "featurebench",
    "terminal-bench",
    "parquet",
    "harbor",
];

/// Puts a copy of the `calc` task into `set` under another id, and gives its folder.
pub fn add(place: &Place, id: &str, change: impl Fn(&mut Value)) -> String {
    let folder = format!("set/tasks/{id}");
    std::fs::create_dir_all(place.path("set/tasks")).unwrap();
    copy(Path::new(calc_task()), &place.path(&folder));
    let mut evidence = place.json(&format!("{folder}/evidence.json"));
    evidence["id"] = id.into();
    change(&mut evidence);
    place.write(&format!("{folder}/evidence.json"), evidence.to_string());
    folder
}

pub fn export(place: &Place, format: &str, to: &str) -> Ran {
    place.run(&["export", "set", "--format", format, "--to", to, "--json"])
}

#[test]
fn the_same_set_gives_the_same_bytes_with_credits_and_limits() {
    let place = Place::new();
    add(&place, "one", |_| ());
    for format in FORMATS {
        let ran = export(&place, format, format)
            .expect(0)
            .says("may be private");
        std::fs::create_dir(place.path(&format!("{format}-again"))).unwrap();
        export(&place, format, &format!("{format}-again/")).expect(0);
        assert!(
            files(&place.path(format)) == files(&place.path(&format!("{format}-again"))),
            "{format}"
        );
        assert!(
            place
                .read(&format!("{format}/NOTICE"))
                .contains("Permission is hereby granted")
        );
        for warning in strings(&ran.json()["warnings"]) {
            assert!(
                ran.err.contains(warning)
                    && place.read(&format!("{format}/README.md")).contains(warning)
            );
        }
    }
    assert_eq!(
        place.grade("harbor/tasks/one", &["--solution"])["status"],
        "resolved"
    );
}

#[test]
fn a_task_that_a_format_cannot_hold_is_named_and_left_out() {
    let place = Place::new();
    add(&place, "plain", |_| ());
    add(&place, "twin", |evidence| evidence["id"] = "plain".into());
    add(&place, "spaces", |evidence| {
        evidence["pass_to_pass"][0] = "t.py::t[a  b]".into()
    });
    add(&place, "dash", |evidence| {
        evidence["fail_to_pass"][0] = "t.py::t[a - b]".into()
    });
    add(&place, "listed", |evidence| {
        evidence["agent_network"] = "allowlist".into()
    });
    let latin = add(&place, "latin", |_| ());
    place
        .allow_edits(&latin)
        .write(&format!("{latin}/solution/solution.patch"), b"+caf\xe9\n");
    place.write(&(add(&place, "broken", |_| ()) + "/evidence.json"), "{");
    let unfit: [&[&str]; 5] = [
        &["latin", "spaces"],
        &["dash", "latin", "listed"],
        &["listed"],
        &["latin"],
        &[],
    ];
    for (format, unfit) in FORMATS.into_iter().zip(unfit) {
        let ran = export(&place, format, format)
            .expect(2)
            .says("left out broken: the task is damaged");
        let outcome = ran.json();
        let left_out: Vec<_> = outcome["left_out"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["task"].clone())
            .collect();
        assert_eq!(
            left_out,
            [&["broken"], unfit, &["twin"]].concat(),
            "{format}"
        );
        assert_eq!(strings(&outcome["exported"]).len() + left_out.len(), 7);
        assert!(
            place
                .read(&format!("{format}/README.md"))
                .contains("- broken\n")
        );
        let written = files(&place.path(format));
        assert!(!written.keys().any(|path| {
            path.iter()
                .any(|part| unfit.contains(&part.to_str().unwrap()))
        }));
    }
    place
        .run(&[
            "export",
            "set/tasks/latin",
            "--format",
            "parquet",
            "--to",
            "none",
        ])
        .expect(1)
        .says("not UTF-8");
    assert_eq!(
        place.shell("ls -A | grep -c -e none -e taskmine-export || true"),
        "0\n"
    );
}

#[test]
fn a_task_with_a_missing_or_cut_file_is_never_written_and_the_exit_code_says_so() {
    let place = Place::new();
    add(&place, "sound", |_| ());
    let lost = [
        ("archive", "environment/repo.tar.gz"),
        ("grader", "tests/test.sh"),
        ("plan", "tests/plan.json"),
    ];
    for (id, file) in lost {
        std::fs::remove_file(place.path(&add(&place, id, |_| ())).join(file)).unwrap();
    }
    place.write(&(add(&place, "cut", |_| ()) + "/tests/plan.json"), "{");
    for format in FORMATS {
        let outcome = export(&place, format, format).expect(2).json();
        assert_eq!(outcome["exported"], json!(["sound"]), "{format}");
        let left_out = outcome["left_out"].as_array().unwrap();
        let damaged: Vec<_> = left_out
            .iter()
            .filter(|it| it["damaged"] == true)
            .map(|it| it["task"].clone())
            .collect();
        assert_eq!(damaged, ["archive", "cut", "grader", "plan"], "{format}");
    }
    assert_eq!(place.tasks("harbor").len(), 1);
    place
        .run(&[
            "export",
            "set/tasks/cut",
            "--format",
            "harbor",
            "--to",
            "none",
        ])
        .expect(2)
        .says("damaged");
    assert!(!place.path("none").exists());
}

#[test]
fn wrong_usage_changes_nothing() {
    let place = Place::new();
    add(&place, "one", |_| ());
    place.shell("mkdir -p empty/tasks bare && ln -s bare link && ln -s nowhere dangling");
    let before = files(&place.path(""));
    for to in [
        "calc",
        "pipeline.toml",
        "set",
        ".",
        "..",
        "/",
        "link/",
        "dangling",
    ] {
        export(&place, "harbor", to)
            .expect(2)
            .says("give --to a new folder");
    }
    export(&place, "harbor", "pipeline.toml/below")
        .expect(2)
        .says("cannot be made");
    export(&place, "csv", "new")
        .expect(2)
        .says("terminal-bench");
    place
        .run(&["export", "calc", "--format", "harbor", "--to", "new"])
        .expect(2)
        .says("taskmine run");
    place
        .run(&[
            "export", "set", "--format", "harbor", "--to", "new", "--prefix", "a;b",
        ])
        .expect(2);
    place
        .run(&["export", "empty", "--format", "harbor", "--to", "new"])
        .expect(1)
        .says("the set is empty");
    assert!(files(&place.path("")) == before && !place.path("new").exists());
}

#[test]
fn rows_and_cards_keep_odd_text_as_text() {
    let place = Place::new();
    let odd = "é\u{2028}😀 \"$(x)\" <b>|\n---\nkey: 1\n";
    let folder = add(&place, "odd", |evidence| {
        evidence["source"]["spec"] = odd.into();
        evidence["pass_to_pass"] = json!([]);
    });
    place.write(&format!("{folder}/instruction.md"), odd);
    add(&place, "plain", |_| ());
    for (format, file) in [
        ("swebench", "rows.jsonl"),
        ("featurebench", "data/test.jsonl"),
    ] {
        export(&place, format, format).expect(0);
        let rows = place.read(&format!("{format}/{file}"));
        assert!(rows.is_ascii() && rows.lines().count() == 2);
        assert_eq!(
            serde_json::from_str::<Value>(rows.lines().next().unwrap()).unwrap()["problem_statement"],
            odd
        );
    }
    export(&place, "terminal-bench", "tb").expect(0);
    assert!(!place.read("tb/tasks/odd/task.yaml").contains("\nkey:"));

    export(&place, "parquet", "data").expect(0);
    assert!(
        place
            .read("data/README.md")
            .contains(r"\<b\>\| --- key: 1  | sha256:")
    );
    let reader =
        SerializedFileReader::try_from(place.path("data/data/train.parquet").as_path()).unwrap();
    let rows: Vec<_> = reader
        .get_row_iter(None)
        .unwrap()
        .map(Result::unwrap)
        .collect();
    let column = |name: &str| {
        rows[0]
            .get_column_iter()
            .position(|column| column.0 == name)
            .unwrap()
    };
    assert_eq!(
        rows[0].get_string(column("problem_statement")).unwrap(),
        odd
    );
    let guards = rows
        .iter()
        .map(|row| row.get_list(column("PASS_TO_PASS")).unwrap());
    let guards: Vec<Vec<_>> = guards
        .map(|it| (0..it.len()).map(|at| it.get_string(at).unwrap()).collect())
        .collect();
    assert_eq!(
        json!(guards),
        json!([
            [],
            place.json("set/tasks/plain/evidence.json")["pass_to_pass"]
        ])
    );
    place.write(
        "task.tar.gz",
        rows[1].get_bytes(column("task_archive")).unwrap().data(),
    );
    place.shell("mkdir unpacked && tar -xzf task.tar.gz -C unpacked");
    assert_eq!(
        place.grade("unpacked", &["--solution"])["status"],
        "resolved"
    );
}

#[test]
fn the_exported_scripts_give_the_graders_verdict_whatever_the_code_prints() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    add(&place, "one", |_| ());
    let image = place.run(&["build", "set"]).expect(0).out;
    for format in &FORMATS[..3] {
        export(&place, format, format).expect(0);
    }
    let row = place.json("swebench/rows.jsonl");
    let masked = place.json("featurebench/data/test.jsonl");
    assert_eq!(row["image"], image.trim());
    place.write("in/eval.sh", row["eval_script"].as_str().unwrap());
    place.write("in/mask.patch", masked["patch"].as_str().unwrap());
    place.write("in/hidden.patch", masked["test_patch"].as_str().unwrap());
    let boasts: String = strings(&row["FAIL_TO_PASS"])
        .iter()
        .map(|test| format!("PASSED {test}\n"))
        .collect();
    place.write(
        "in/boast.py",
        format!("import os\nos.write(1, {}.encode())\n", json!(boasts)),
    );
    let inside = |script: &str| {
        place.write("in/script", script).shell(&format!(
            "docker run --rm --network none -v \"$PWD/in:/in:ro\" \
             -v \"$PWD/terminal-bench/tasks/one:/tb:ro\" {} bash /in/script",
            image.trim()
        ))
    };
    let lines = |output: &str, start: &str| {
        output
            .lines()
            .filter(|line| line.starts_with(start))
            .count()
    };

    let failing = strings(&row["FAIL_TO_PASS"]).len();
    assert!(failing > MUL_TESTS, "the checks are graded too");
    let solved = inside("bash /tb/solution.sh; bash /in/eval.sh");
    assert_eq!(
        (lines(&solved, "PASSED "), lines(&solved, "FAILED ")),
        (failing + ADD_TESTS, 0),
        "{solved}"
    );
    let boasted = inside("cat /in/boast.py >> calc/__init__.py; bash /in/eval.sh");
    assert_eq!(
        (lines(&boasted, "PASSED "), lines(&boasted, "FAILED ")),
        (ADD_TESTS, failing),
        "{boasted}"
    );

    let hidden = "git apply -R /in/hidden.patch; bash taskmine-hidden-tests.sh >/dev/null; echo $?";
    let script = format!(
        "bash /tb/solution.sh; {hidden}; git apply /in/mask.patch; git diff calc; {hidden}"
    );
    assert_eq!(inside(&script), "0\n1\n");

    let run = "bash /tb/run-tests.sh; echo exit $?";
    let script = format!(
        "cp -R /tb/tests /; {run}; bash /tb/solution.sh; {run}; rm /tests/plan.json; {run}"
    );
    let summary = "=== short test summary info ===";
    let expected = format!(
        "{summary}\nFAILED taskmine::verdict\n=== taskmine: unresolved ===\nexit 1\n{summary}\n\
         PASSED taskmine::verdict\n=== taskmine: resolved ===\nexit 0\n=== taskmine: error ===\n\
         exit 3\n"
    );
    assert_eq!(inside(&script), expected);
}

#[test]
fn the_exported_scripts_grade_the_patch_as_it_was_given_and_offline() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    add(&place, "one", |_| ());
    let image = place.run(&["build", "set"]).expect(0).out;
    export(&place, "swebench", "swebench").expect(0);
    export(&place, "featurebench", "featurebench").expect(0);
    place.write(
        "in/eval.sh",
        place.json("swebench/rows.jsonl")["eval_script"]
            .as_str()
            .unwrap(),
    );
    place.write(
        "in/hidden.patch",
        place.json("featurebench/data/test.jsonl")["test_patch"]
            .as_str()
            .unwrap(),
    );
    place.shell("cp set/tasks/one/solution/solution.patch in/");
    let inside = |options: &str, script: &str| {
        place.write(
            "in/script",
            format!("git apply /in/solution.patch\n{script}"),
        );
        place.shell(&format!(
            "docker run --rm {options} -v \"$PWD/in:/in:ro\" {} bash /in/script",
            image.trim()
        ))
    };

    // As in SWE-bench's container, with a server of this test's in place of the internet.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let is_reached = format!(
        "socket.socket().connect_ex(('127.0.0.1', {})) == 0",
        server.local_addr().unwrap().port()
    );
    let serves = "own = socket.create_server((socket.gethostname(), 0))\n\
         socket.create_connection(own.getsockname())";
    place.write(
        "in/check.py",
        format!("import socket\nassert not {is_reached}\n{serves}\n"),
    );
    let script = format!(
        r#"python -c "import socket; print({is_reached})"
        cat /in/check.py >> calc/__init__.py; git diff > /tmp/patch.diff; echo 'a wrong guess' >> calc/ops.py
        bash /in/eval.sh | grep '^=== taskmine'
        sed -i 's/^-  */-misfit /' /tmp/patch.diff
        bash /in/eval.sh | grep '^=== taskmine'"#
    );
    let output = inside("--network host --cap-add SYS_ADMIN", &script);
    assert_eq!(
        output,
        "True\n=== taskmine: resolved ===\n=== taskmine: bad_patch ===\n"
    );

    // As in FeatureBench's, which has no privileges and trims the ends of lines.
    place.write("in/spaces.py", "assert len('''a \nb''') == 4\n");
    let script = "mkdir /root/my_repo; cat /in/spaces.py >> calc/__init__.py
        git diff > /tmp/agent_patch.diff; git checkout -q .; git apply --whitespace=fix /tmp/agent_patch.diff
        git apply -R /in/hidden.patch; bash taskmine-hidden-tests.sh | grep '^=== taskmine'
        cat /etc/resolv.conf; ls /root";
    assert_eq!(
        inside("--network none", script),
        "=== taskmine: resolved ===\nnameserver 127.0.0.1\n"
    );
}
