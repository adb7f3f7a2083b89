//! `backend` and `deploy` tasks, from the small services in `tests/fixtures/services`.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::reward::{free_tests, with_partial_reward};
use crate::server::{Reply, Server};
use crate::support::*;

const PLAIN: &str = include_str!("../fixtures/services/plain/server.py");

/// The `backend` task of the plain service. No test may change it.
pub fn plain_task() -> &'static str {
    static TASK: LazyLock<String> = LazyLock::new(|| {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("plain-task");
        let _ = std::fs::remove_dir_all(&kept);
        copy(Path::new(&mine(&with("plain"), "backend")), &kept);
        kept.to_str().unwrap().to_owned()
    });
    &TASK
}

fn with(fixture: &str) -> Place {
    let place = Place::new();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/fixtures/services")
            .join(fixture),
        &place.path("notes"),
    );
    place.append("pipeline.toml", "environment.python = '3.12'\n");
    place
}

#[track_caller]
fn mine(place: &Place, kind: &str) -> String {
    place
        .run(&[
            "run",
            "notes",
            "-v",
            "--kinds",
            kind,
            "--max-tasks",
            "1",
            "--min-lines",
            "6",
        ])
        .expect(0);
    let task = place.tasks("output").remove(0);
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["gates"]
            .as_object()
            .unwrap()
            .len(),
        7
    );
    task
}

/// Grades the plain service with this text for its one file.
fn verdict_of(place: &Place, server: &str) -> Value {
    place
        .checkout(plain_task())
        .write("work/server.py", server)
        .grade(plain_task(), &["--workspace", "work"])
}

#[test]
fn a_python_service_logs_in_writes_and_reads_back_on_postgresql() {
    let place = with("flask");
    let task = mine(&place, "backend");
    let evidence = place.json(&format!("{task}/evidence.json"));
    let statement = place.read(&format!("{task}/instruction.md"));
    assert_eq!(evidence["service"]["servers"], json!(["postgresql"]));
    assert_eq!(
        evidence["service"]["endpoints"],
        json!([
            "POST /api/notes",
            "GET /api/notes/{id}",
            "DELETE /api/notes/{id}"
        ])
    );
    assert!(strings(&evidence["pass_to_pass"]).contains(&"POST /api/login"));
    for needed in [
        "Authorization: Bearer <user.token>",
        "**201**",
        "**403**",
        "it is not yours",
        "localhost:8000",
        "flask run",
    ] {
        assert!(statement.contains(needed), "{needed} in {statement}");
    }
    assert!(
        place
            .read(&format!("{task}/environment/Dockerfile"))
            .contains("postgresql")
    );

    let masked = place.checkout(&task).read("work/notes.py");
    assert!(
        masked.contains("Writes a note down")
            && !masked.contains("_own_note")
            && !masked.contains("abort"),
        "{masked}"
    );
    assert!(!place.path("work/tests/test_notes.py").exists());
    place.write("work/users.py", place.read("notes/users.py"));
    let trusting = place
        .read("notes/notes.py")
        .replace("found[0][\"owner\"] != user", "False");
    let verdict = place
        .write("work/notes.py", trusting)
        .grade(&task, &["--workspace", "work"]);
    assert_eq!(
        (&verdict["started"], &verdict["failed_at"]),
        (&json!(true), &json!("answers"))
    );
    assert!(
        verdict["failures"][0]["message"]
            .as_str()
            .unwrap()
            .contains("not 403"),
        "{verdict}"
    );
}

#[test]
fn an_upload_is_explored_stated_and_graded() {
    let place = with("plain");
    let reader = r#"raw = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        body = dict(re.findall(r'name="(title)"; filename="[^"]+".*?\r\n\r\n(.*?)\r\n', raw, re.S))"#;
    let old = PLAIN
        .lines()
        .find(|it| it.contains("json.loads"))
        .unwrap()
        .trim();
    place.write("notes/server.py", PLAIN.replace(old, reader));
    place.write(
        "notes/README.md",
        "    curl -F title=@note.txt localhost:8000/notes\n",
    );
    let task = mine(&place, "backend");
    assert!(
        place
            .read(&format!("{task}/instruction.md"))
            .contains("multipart/form-data")
    );
    assert!(
        place
            .read(&format!("{task}/tests/scenarios.json"))
            .contains(r#""filename""#)
    );
}

#[test]
fn a_node_service_is_found_below_its_prefix_and_its_lock_names_no_registry() {
    let place = with("express");
    let foreign = r#"{"lockfileVersion": 3, "packages": {"": {}, "node_modules/ms": {"version": "2.0.0", "resolved": "http://127.0.0.1:1/ms.tgz"}}}"#;
    let task = mine(place.write("notes/package-lock.json", foreign), "backend");
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!(
        (&evidence["language"], &evidence["pass_to_pass"]),
        (&json!("javascript"), &json!(["GET /v2/health"]))
    );
    assert!(
        !place
            .read(&format!(
                "{task}/environment/dependencies/package-lock.json"
            ))
            .contains("resolved")
    );
}

#[test]
fn a_compiled_service_that_does_not_build_is_told_from_one_that_answers_wrongly() {
    let place = with("net-http");
    let task = mine(&place, "backend");
    let verdict = place
        .checkout(&task)
        .append("work/main.go", "func {")
        .grade(&task, &["--workspace", "work"]);
    assert_eq!(
        (&verdict["started"], &verdict["failed_at"]),
        (&json!(false), &json!("build"))
    );
    assert!(
        verdict["log"].as_str().unwrap().contains("syntax error"),
        "{verdict}"
    );
}

#[test]
fn maven_builds_a_service_in_a_folder_with_its_plugins_and_offline() {
    let place = with("jdk");
    place.shell("mkdir notes/api && mv notes/src notes/api/");
    place.write(
        "notes/api/pom.xml",
        "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>notes</artifactId>\
         <version>1</version><build><plugins><plugin><groupId>org.springframework.boot</groupId>\
         <artifactId>spring-boot-maven-plugin</artifactId><version>2.7.18</version><executions><execution>\
         <goals><goal>repackage</goal></goals></execution></executions></plugin></plugins></build></project>",
    );
    place.append("pipeline.toml", "environment.folder = 'api'\n");
    let task = mine(&place, "backend");
    let lock = place.read(&format!("{task}/environment/dependencies/maven.lock"));
    assert!(
        lock.contains(":spring-boot-loader-tools:2.7.18:jar:\n"),
        "{lock}"
    );
    assert!(place.checkout(&task).path("work/pom.xml").exists());
}

#[test]
fn a_service_that_listens_before_it_is_ready_is_waited_for() {
    let place = Place::new();
    place.checkout(plain_task());
    place.shell(&format!(
        "cd work && git apply {}/solution/solution.patch",
        plain_task()
    ));
    let loading = "import http.server, time\nREADY = time.time() + 2\n\
                   parse = http.server.BaseHTTPRequestHandler.parse_request\n\
                   http.server.BaseHTTPRequestHandler.parse_request = \
                   lambda it: parse(it) and (time.time() > READY or it.send_error(503))\n";
    let server = format!("{loading}{}", place.read("work/server.py"));
    assert_eq!(verdict_of(&Place::new(), &server)["status"], "resolved");
}

#[test]
fn a_service_reaches_neither_scenarios_nor_reward_and_its_log_shows_why_it_did_not_start() {
    let spy = "import glob, os\nprint('saw', glob.glob('/tests/*') + \
               glob.glob('/proc/1/root/tests/*') + glob.glob('/logs/*'))\nexit(4)\n";
    let verdict = verdict_of(&Place::new(), spy);
    assert_eq!(
        [
            &verdict["started"],
            &verdict["failed_at"],
            &verdict["reward"]
        ],
        [&json!(false), &json!("start"), &json!(0)]
    );
    assert!(
        verdict["log"].as_str().unwrap().contains("saw []"),
        "{verdict}"
    );
}

#[test]
fn one_submission_always_meets_the_same_inputs_and_another_cannot_replay_them() {
    let place = Place::new();
    let canned = |title: &str| {
        verdict_of(
            &place,
            &PLAIN.replace("\"title\": title", &format!("\"title\": {title:?}")),
        )
    };
    let first = canned("guess");
    assert_eq!(first, canned("guess"));
    let wanted = first["failures"][0]["message"]
        .as_str()
        .unwrap()
        .rsplit('"')
        .nth(1)
        .unwrap();
    assert_eq!(canned(wanted)["fail_to_pass"]["passed"], 0, "{wanted}");
    let agreeable = verdict_of(
        &place,
        &PLAIN.replace("send_response(status)", "send_response(200)"),
    );
    assert_eq!(
        (&agreeable["started"], &agreeable["passed"]),
        (&json!(true), &json!(0.0))
    );
}

#[test]
fn a_service_earns_a_partial_reward_only_for_what_no_stub_passes() {
    let place = Place::new();
    let task = with_partial_reward(&place, plain_task());
    let grade = |server: String| {
        place
            .checkout(task)
            .write("work/server.py", server)
            .grade(task, &["--workspace", "work"])
    };
    let free = free_tests(&place, task).len() as f64;

    let verdict = grade(PLAIN.replace("there is no such note", "gone"));
    let [passed, total] =
        ["passed", "total"].map(|key| verdict["fail_to_pass"][key].as_f64().unwrap());
    assert!(
        passed < total && verdict["reward"].as_f64() >= Some((passed - free) / total),
        "{verdict}"
    );
    let canned = PLAIN.replace(
        "handler(body, **found.groupdict())",
        "422, {'error': 'a note needs a title'}",
    );
    assert_eq!(grade(canned)["reward"], 0);
}

#[test]
fn verify_repeats_the_gates_and_misses_an_error_that_the_statement_lost() {
    let place = Place::new();
    copy(Path::new(plain_task()), &place.path("task"));
    place.allow_edits("task");
    place.write(
        "task/instruction.md",
        place
            .read("task/instruction.md")
            .replace("there is no such note", "..."),
    );
    let gates = place.run(&["verify", "task", "--json"]).expect(1).json()[0]["gates"].take();
    let failed: Vec<_> = gates
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, it)| it["passed"] == false)
        .map(|it| it.0)
        .collect();
    assert_eq!(failed, ["fair"], "{gates}");
}

#[test]
fn a_service_that_cannot_be_mined_is_skipped_with_its_reason() {
    let place = with("plain");
    place.append("pipeline.toml", "service.start_seconds = 3\n");
    let fickle = PLAIN.replace("return 201, note", "return 200 + len(NOTES) % 5, note");
    for (server, reason) in [
        ("import time\ntime.sleep(60)", "nothing listened within 3 s"),
        ("raise SystemExit('no more')", "it ended before it listened"),
        (
            "import os\nos.environ['PAYMENT_API_KEY']",
            "it needs a secret, PAYMENT_API_KEY",
        ),
        (
            "raise SystemExit('getaddrinfo ENOTFOUND api.example.invalid')",
            "an outside service, api.example.invalid",
        ),
        (&fickle, "it answers differently each time"),
    ] {
        place
            .write("notes/server.py", server)
            .run(&["run", "notes", "--kinds", "backend"])
            .expect(1)
            .says(reason);
        assert_eq!(
            place.json("output/run.json")["sources"][0]["status"],
            "skipped"
        );
    }
}

#[test]
fn a_missing_toolchain_or_package_is_named_with_what_brings_it() {
    let place = with("net-http");
    place.write("notes/go.mod", "module notes\n\ngo 9.1\n");
    place
        .run(&["run", "notes", "--kinds", "backend"])
        .expect(3)
        .says("go 9.1 is not on PATH; install Go");
    let place = with("plain");
    place.append("pipeline.toml", "service.packages = ['libnothing-dev']\n");
    place
        .run(&["run", "notes", "--kinds", "backend"])
        .expect(3)
        .says("apt-get install libnothing-dev");
}

#[test]
fn a_deploy_task_needs_both_its_code_and_an_image_that_builds_and_starts() {
    if !has_engine() {
        return;
    }
    let place = with("plain");
    place.append("pipeline.toml", "service.start_seconds = 10\n");
    place
        .write("notes/docs/run.txt", "FROM python:3\nCOPY . .\n")
        .write("notes/compose.yaml", "services: {}\n");
    let task = mine(&place, "deploy");
    crate::snapshots::assert_statement("deploy", &task);
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!(evidence["requires"], json!(["engine", "network"]));
    assert_eq!(place.checkout(&task).shell("ls work"), "server.py\n");

    let base = evidence["environment"]["base_image"].as_str().unwrap();
    let right = format!("FROM {base}\nCOPY server.py .\nCMD python server.py\n");
    let outcome = |dockerfile: &str| {
        let verdict = place
            .write("work/server.py", PLAIN)
            .write("work/Dockerfile", dockerfile)
            .grade(&task, &["--workspace", "work"]);
        format!(
            "{} {} {}",
            verdict["status"], verdict["failed_at"], verdict["message"]
        )
        .replace('"', "")
    };
    assert_eq!(outcome(&right), "resolved null null");
    assert!(outcome(&right.replace("server.py .", "absent.py .")).starts_with("unresolved build"));
    assert!(
        outcome(&right.replace("CMD", "CMD PORT=9000")).starts_with(
            "unresolved start the service did not start: nothing answered on port 8000"
        )
    );
    assert!(
        outcome(&format!("{right}copy --from=stand-in-debian /bin/sh /x\n"))
            .contains("uses the image stand-in-debian")
    );

    // A build that downloads the original, from a server that stands for its repository.
    let original = Server::start(|_| Reply(200, Vec::new(), PLAIN.into()));
    let fetch = format!(
        "import urllib.request as r; r.urlretrieve('{}', 'server.py')",
        original.address
    );
    let fetching = right.replace("COPY server.py .", &format!("RUN python -c \"{fetch}\""));
    place.write("work/Dockerfile", &fetching);
    // The tests' engine has no bridge, and a submission does not get the host's network unasked.
    place
        .run(&["grade", &task, "--workspace", "work"])
        .expect(3)
        .says("has no bridge");
    assert!(original.requests().is_empty());

    place.write("host.toml", "docker.build_network = 'host'\n");
    place.checkout(&task).write("work/Dockerfile", &fetching);
    let verdict = place.grade(&task, &["--workspace", "work", "--config", "host.toml"]);
    assert_eq!(
        (&verdict["status"], &verdict["passed"]),
        (&json!("unresolved"), &json!(0.0)),
        "{verdict}"
    );
    assert!(
        verdict["failures"][0]["message"]
            .as_str()
            .unwrap()
            .starts_with("by start-service"),
        "{verdict}"
    );
    assert_eq!(original.requests().len(), 1);
    assert!(
        place
            .read(&format!("{task}/instruction.md"))
            .contains("each scenario must pass in both")
    );
}

#[test]
fn releases_of_npm_and_crates_io_are_fetched_with_their_licence() {
    let place = Place::new();
    place
        .run(&[
            "run",
            "npm:ms@2.1.3",
            "crate:itoa@1.0.11",
            "npm:ms@99.0.0",
            "--kinds",
            "backend",
        ])
        .expect(1);
    let sources = place.json("output/run.json")["sources"].take();
    let stages: Vec<_> = sources
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{} {}", it["spec"], it["stage"]).replace('"', ""))
        .collect();
    assert_eq!(
        stages,
        [
            "npm:ms@2.1.3 environment",
            "crate:itoa@1.0.11 environment",
            "npm:ms@99.0.0 source"
        ],
        "{sources}"
    );
}
