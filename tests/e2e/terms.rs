//! `taskmine export` with another network, reward or canary than the tasks were mined with.

use parquet::file::reader::{FileReader as _, SerializedFileReader};
use parquet::record::RowAccessor as _;
use serde_json::{Value, json};

use crate::export::{FORMATS, add, export};
use crate::harbor::manifest;
use crate::support::*;

/// Those of `[environment]`, `[agent]` and `[verifier]`.
fn network_modes(place: &Place, task: &str) -> Value {
    let manifest = manifest(place, task);
    json!(["environment", "agent", "verifier"].map(|phase| manifest[phase]["network_mode"].clone()))
}

#[test]
fn every_format_takes_new_terms_and_keeps_ids_and_images() {
    let place = Place::new();
    add(&place, "one", |_| ());
    let before = files(&place.path("set"));
    let terms = [
        "--agent-network",
        "Open",
        "--reward",
        "passed",
        "--canary",
        " c4n4ry ",
    ];
    for format in FORMATS {
        let ran = export(&place, format, &format!("usual/{format}")).expect(0);
        assert!(!ran.err.contains("network is open"), "{}", ran.err);
        let arguments = ["export", "set", "--format", format, "--to", format];
        place
            .run(&[&arguments[..], &terms].concat())
            .expect(0)
            .says("network is open in 1 task");
        assert!(
            place
                .read(&format!("{format}/README.md"))
                .contains("network is open in 1 task")
        );
    }
    assert!(files(&place.path("set")) == before);
    let statement = format!(
        "<!-- canary: c4n4ry -->\n\n{}",
        place.read("set/tasks/one/instruction.md")
    );

    for (file, image) in [
        ("swebench/rows.jsonl", "image"),
        ("featurebench/data/test.jsonl", "image_name"),
    ] {
        let row = place.json(file);
        let usual = place.json(&format!("usual/{file}"));
        assert_eq!(
            [&usual["agent_network"], &row["agent_network"]],
            ["closed", "open"]
        );
        assert_eq!(row["problem_statement"], statement);
        assert_eq!(
            [&row["instance_id"], &row[image]],
            [&usual["instance_id"], &usual[image]]
        );
    }

    assert!(
        place
            .read("usual/terminal-bench/tasks/one/docker-compose.yaml")
            .ends_with("network_mode: none\n")
    );
    assert!(
        place
            .read("usual/terminal-bench/README.md")
            .contains("only agents that run outside it work")
    );
    assert!(
        place
            .read("terminal-bench/tasks/one/docker-compose.yaml")
            .ends_with("network_mode: bridge\n")
    );
    let described: serde_json::Value =
        serde_norway::from_str(&place.read("terminal-bench/tasks/one/task.yaml")).unwrap();
    assert!(
        described["instruction"]
            .as_str()
            .unwrap()
            .starts_with("<!-- canary: c4n4ry -->")
    );
    assert_eq!(
        place.json("terminal-bench/tasks/one/tests/plan.json")["reward"],
        "passed"
    );

    let reader =
        SerializedFileReader::try_from(place.path("parquet/data/train.parquet").as_path()).unwrap();
    let row = reader.get_row_iter(None).unwrap().next().unwrap().unwrap();
    let column = |name: &str| {
        row.get_column_iter()
            .position(|column| column.0 == name)
            .unwrap()
    };
    let texts = ["agent_network", "reward", "problem_statement"]
        .map(|name| row.get_string(column(name)).unwrap());
    assert_eq!(texts, ["open", "passed", statement.as_str()]);

    assert_eq!(
        network_modes(&place, "usual/harbor/tasks/one"),
        json!([null, "no-network", "no-network"])
    );
    assert_eq!(
        network_modes(&place, "harbor/tasks/one"),
        json!([null, null, null])
    );
    let image = |task: &str| manifest(&place, task)["environment"]["docker_image"].take();
    assert_eq!(image("harbor/tasks/one"), image("usual/harbor/tasks/one"));
    assert_eq!(
        image("harbor/tasks/one"),
        place.json("swebench/rows.jsonl")["image"]
    );
    let evidence = place.json("harbor/tasks/one/evidence.json");
    assert_eq!(evidence["agent_network"], "open");
    assert_eq!(evidence["statement_characters"], statement.chars().count());
    place.run(&["verify", "harbor"]).expect(0);

    // It multiplies, and checks no operand.
    place
        .checkout("harbor/tasks/one")
        .append("work/calc/ops.py", "def mul(a, b): return a * b\n");
    let reward = |task: &str| {
        place.grade(task, &["--workspace", "work"])["reward"]
            .as_f64()
            .unwrap()
    };
    let partial = reward("harbor/tasks/one");
    assert_eq!(reward("usual/harbor/tasks/one"), 0.0);
    assert!(0.0 < partial && partial < 1.0, "{partial}");
}

#[test]
fn terms_can_be_changed_again_and_back_without_an_image() {
    let place = Place::new();
    let task = add(&place, "one", |_| ());
    let change = |from: &str, to: &str, [network, reward, canary]: [&str; 3]| {
        let arguments = [
            "export",
            from,
            "--format",
            "harbor",
            "--unbuilt",
            "--to",
            to,
        ];
        place.run(
            &[
                &arguments[..],
                &[
                    "--agent-network",
                    network,
                    "--reward",
                    reward,
                    "--canary",
                    canary,
                ],
            ]
            .concat(),
        )
    };
    change("set", "first", ["offline", "passed", "one"]).expect(0);
    assert_eq!(
        network_modes(&place, "first/tasks/one"),
        json!(["no-network", "no-network", "no-network"])
    );
    change("first", "second", ["open", "passed", "two"]).expect(0);
    let statement = place.read(&format!("{task}/instruction.md"));
    assert_eq!(
        place.read("second/tasks/one/instruction.md"),
        format!("<!-- canary: two -->\n\n{statement}")
    );
    change("second", "third", ["closed", "resolved", ""]).expect(0);
    assert_eq!(manifest(&place, "third/tasks/one"), manifest(&place, &task));
    assert_eq!(place.read("third/tasks/one/instruction.md"), statement);
    assert_eq!(
        place.json("third/tasks/one/tests/plan.json"),
        place.json(&format!("{task}/tests/plan.json"))
    );

    change("set", "wrong", ["allowlist", "passed", "one"])
        .expect(2)
        .says("closed");
    change("set", "wrong", ["open", "passed", "a --> b"])
        .expect(2)
        .says("canary must be one line");
}

#[test]
fn a_task_with_the_first_grader_gets_no_partial_reward() {
    let place = Place::new();
    add(&place, "new", |_| ());
    add(&place, "old", |evidence| {
        evidence["grader_version"] = 1.into()
    });
    let with = |reward| {
        place.run(&[
            "export", "set", "--format", "harbor", "--reward", reward, "--to", reward, "--json",
        ])
    };
    let ran = with("passed")
        .expect(0)
        .says("left out old: ")
        .says("mine its source into a new set");
    assert_eq!(ran.json()["exported"], json!(["new"]));
    assert_eq!(
        with("resolved").expect(0).json()["exported"],
        json!(["new", "old"])
    );
}
