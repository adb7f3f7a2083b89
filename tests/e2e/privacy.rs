//! What taskmine has written into a source, and what a user keeps private there, never enters a
//! task.

use std::path::Path;

use crate::support::*;

#[test]
fn nothing_that_taskmine_writes_changes_the_task_of_its_source() {
    let place = Place::new();
    let evidence = place.json(&format!("{}/evidence.json", calc_task()));
    let task = format!(
        "calc/mined/first/tasks/{}",
        evidence["id"].as_str().unwrap()
    );
    std::fs::create_dir_all(place.path("calc/mined/first/tasks")).unwrap();
    copy(Path::new(calc_task()), &place.path(&task));

    let prediction = serde_json::json!({"instance_id": evidence["id"], "model_name_or_path": "m", "model_patch": ""});
    place.write("calc/answers.jsonl", prediction.to_string());
    place
        .run(&[
            "score",
            "calc/mined/first",
            "--predictions",
            "calc/answers.jsonl",
        ])
        .expect(0);
    place
        .run(&["report", "calc/mined/first", "--to", "calc/page.html"])
        .expect(0);
    place
        .run(&[
            "report",
            "calc/mined/first",
            "--to",
            "calc/small.html",
            "--page-megabytes",
            "0",
        ])
        .expect(0);
    for format in [
        "swebench",
        "featurebench",
        "terminal-bench",
        "parquet",
        "harbor",
    ] {
        place
            .run(&[
                "export",
                "calc/mined/first",
                "--format",
                format,
                "--to",
                &format!("calc/{format}"),
            ])
            .expect(0);
    }
    place.run(&["checkout", &task, "calc/work"]).expect(0);
    place.shell(
        "cd calc && cp swebench/rows.jsonl rows && cp parquet/data/train.parquet table && cp \
         mined/first/scores/*.json m && tar czf backup.tgz mined && tar czf backup-2.tgz -C \
         swebench .",
    );
    place.write("calc/.pypirc", "[pypi]\npassword = made-up\n");

    place
        .run(&["run", "calc", "--max-tasks", "1"])
        .expect(0)
        .says("left out as credentials: .pypirc");
    assert_eq!(
        files(place.tasks("output")[0].as_ref()),
        files(calc_task().as_ref())
    );
}
